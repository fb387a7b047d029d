#include "cli/schema/java.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>
#include <uv.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

enum {
	OLDEST_JAVA = 17,
	MAX_SECONDS = 300,
	MAX_OUTPUT_BYTES = 1 << 20,
	MAX_REPORT_BYTES = 256 << 20,
};

/* The importer's source, which a JDK compiles as it starts, or its jar: see cli/build.mk. */
__asm__(".pushsection .rodata\n"
	"hg_importer: .incbin \"" HG_IMPORTER_FOLDER "/" HG_IMPORTER "\"\n"
	"hg_importer_end:\n"
	".popsection");
extern const char hg_importer[] __attribute__((visibility("hidden")));
extern const char hg_importer_end[] __attribute__((visibility("hidden")));

struct job {
	char folder[PATH_MAX]; /* for the importer, its report, and whatever the JVM unpacks */
	struct hg_buf output;  /* of the last program, both streams */
};

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };

struct child {
	uv_process_t process;
	uv_timer_t deadline;
	uv_signal_t interrupts[HG_COUNT(stop_signals)];
	bool succeeded;
	const char *stopped; /* why we ended it */
};

static void stop(struct child *child, const char *why)
{
	child->stopped = why;
	uv_process_kill(&child->process, SIGKILL);
}

static void on_deadline(uv_timer_t *timer)
{
	stop(timer->loop->data, "took more than five minutes");
}

static void on_interrupt(uv_signal_t *handle, int number)
{
	(void)number;
	stop(handle->loop->data, "was interrupted");
}

static void on_end(uv_process_t *process, int64_t status, int number)
{
	((struct child *)process->loop->data)->succeeded = !status && !number;
	uv_stop(process->loop);
}

static void close_handle(uv_handle_t *handle, void *unused)
{
	(void)unused;
	uv_close(handle, NULL);
}

/* Returns libuv's error if the program did not start. */
static int wait_for(struct child *child, const char **argv, int output)
{
	uv_stdio_container_t stdio[] = { { .flags = UV_IGNORE },
					 { .flags = UV_INHERIT_FD, .data.fd = output },
					 { .flags = UV_INHERIT_FD, .data.fd = output } };
	uv_process_options_t options = { .exit_cb = on_end,
					 .file = argv[0],
					 .args = (char **)(uintptr_t)argv, /* NOLINT: libuv only reads them */
					 .stdio = stdio,
					 .stdio_count = HG_COUNT(stdio) };
	uv_loop_t loop;
	int failure = uv_loop_init(&loop);

	if (failure)
		return failure;
	loop.data = child;
	failure = uv_spawn(&loop, &child->process, &options);
	if (!failure) {
		uv_timer_init(&loop, &child->deadline);
		uv_timer_start(&child->deadline, on_deadline, MAX_SECONDS * UINT64_C(1000), 0);
		for (size_t i = 0; i < HG_COUNT(stop_signals); i++) {
			uv_signal_init(&loop, &child->interrupts[i]);
			uv_signal_start(&child->interrupts[i], on_interrupt, stop_signals[i]);
		}
		uv_run(&loop, UV_RUN_DEFAULT);
	}
	uv_walk(&loop, close_handle, NULL);
	uv_run(&loop, UV_RUN_DEFAULT);
	uv_loop_close(&loop);
	return failure;
}

static bool run(struct job *job, const char **argv, struct hg_error *err)
{
	char *path = hg_format("%s/output", job->folder);
	int output = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	struct child child = { 0 };
	int failure = output < 0 ? uv_translate_sys_error(errno) : wait_for(&child, argv, output);

	if (output >= 0)
		close(output);
	if (!hg_file_read(path, MAX_OUTPUT_BYTES, &job->output, err))
		job->output.len = 0;
	free(path);
	if (failure)
		return hg_fail(err, "cannot run %s: %s", argv[0], uv_strerror(failure));
	if (child.stopped)
		return hg_fail(err, "%s %s", argv[0], child.stopped);
	return child.succeeded || hg_fail(err, "%s failed: %.500s", argv[0], hg_buf_text(&job->output));
}

/* 8 for "1.8.0_402", 25 for "25.0.2"; 0 on failure. */
static long version_of(struct job *job, const char *java, struct hg_error *err)
{
	static const char before[] = "version \"";

	if (!run(job, (const char *[]){ java, "-version", NULL }, err))
		return 0;

	const char *text = strstr(hg_buf_text(&job->output), before);
	const char *number = text ? text + strlen(before) : "";
	long version = strtol(strncmp(number, "1.", 2) ? number : number + 2, NULL, 10);

	if (version > 0)
		return version;
	hg_error_set(err, "%s is not Java: it gives no version", java);
	return 0;
}

/* The caller frees it. */
static char *choose(struct job *job, const char *given, struct hg_error *err)
{
	const char *home = getenv("JAVA_HOME");
	char *java = hg_format("%s", given ? given : "java");
	long version = version_of(job, java, err);

	if (!given && home && home[0]) {
		char *other = hg_format("%s/bin/java", home);
		struct hg_error ignored;
		long other_version = version_of(job, other, &ignored);

		free(other_version > version ? java : other);
		java = other_version > version ? other : java;
		version = HG_MAX(version, other_version);
	}
	if (version >= OLDEST_JAVA)
		return java;
	if (version)
		hg_error_set(err, "%s is Java %ld, which is too old; give the server's own with --java PATH",
			     java, version);
	else
		hg_error_prefix(err,
				"the import needs Java; install the server's, or give it with --java PATH");
	free(java);
	return NULL;
}

static bool can_compile(struct job *job, const char *java, struct hg_error *err)
{
	return run(job, (const char *[]){ java, "--list-modules", NULL }, err) &&
	       (strstr(hg_buf_text(&job->output), "jdk.compiler") ||
		hg_fail(err,
			"%s is a JRE, and this hygate needs a JDK to import; give one with --java PATH, or "
			"use "
			"hygate's Debian package or `make JAVAC=javac`, which need none",
			java));
}

static json_t *read_report(const char *path, struct hg_error *err)
{
	struct hg_buf text = { 0 };
	json_t *report = NULL;
	json_error_t why;

	if (hg_file_read(path, MAX_REPORT_BYTES, &text, err)) {
		report = json_loadb(hg_buf_text(&text), text.len, JSON_ALLOW_NUL, &why);
		if (!report)
			hg_error_set(err, "cannot read the importer's report: %s", why.text);
	}
	hg_buf_fini(&text);
	return report;
}

static json_t *import(struct job *job, const char *java, const char *jar, struct hg_error *err)
{
	bool compiled = strcmp(HG_IMPORTER, "importer.jar") == 0;
	char *importer = hg_format("%s/" HG_IMPORTER, job->folder),
	     *path = hg_format("%s/report", job->folder);
	char *tmpdir = hg_format("-Djava.io.tmpdir=%s", job->folder);
	/* The importer reads the messages of exceptions, which the JIT would otherwise leave out. */
	const char *argv[] = { java,
			       "-XX:+IgnoreUnrecognizedVMOptions",
			       "-XX:-OmitStackTraceInFastThrow",
			       "-XX:TieredStopAtLevel=1",
			       "-XX:+UseSerialGC",
			       "-Xmn48m",
			       "-Xms96m",
			       "-Xmx512m",
			       "--enable-native-access=ALL-UNNAMED",
			       tmpdir,
			       compiled ? "-jar" : "--source=17",
			       importer,
			       jar,
			       path,
			       NULL };
	struct hg_span program = hg_span(hg_importer, (uintptr_t)hg_importer_end - (uintptr_t)hg_importer);
	bool ok = (compiled || can_compile(job, java, err)) && hg_file_write(importer, program, 0600, err) &&
		  run(job, argv, err);
	json_t *report = ok ? read_report(path, err) : NULL;

	free(tmpdir);
	free(path);
	free(importer);
	return report;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

json_t *hg_java_import(const char *java, const char *jar, struct hg_error *err)
{
	struct job job = { 0 };
	char parent[PATH_MAX] = "";

	uv_os_tmpdir(parent, &(size_t){ sizeof parent });
	snprintf(job.folder, sizeof job.folder, "%s/hygate-import-XXXXXX", parent);
	if (!mkdtemp(job.folder)) {
		hg_error_set(err, "cannot make a folder in %s: %s", parent, strerror(errno));
		return NULL;
	}
	/* In the C locale the JVM cannot open a path that is not ASCII. */
	setenv("LC_ALL", "C.UTF-8", 1);
	/* A game host sets these for the server, whose heap and collector clash with the importer's. */
	unsetenv("JAVA_TOOL_OPTIONS");
	unsetenv("JDK_JAVA_OPTIONS");
	unsetenv("_JAVA_OPTIONS");

	char *chosen = choose(&job, java, err);
	json_t *report = chosen ? import(&job, chosen, jar, err) : NULL;

	nftw(job.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	hg_buf_fini(&job.output);
	free(chosen);
	return report;
}
