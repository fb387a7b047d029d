#include "tests/support/process.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "base/file.h"
#include "tests/support/test.h"

enum { MAX_ARGS = 64, OUTPUT_BYTES = 256 << 20, WAIT_MS = 60000 };

static char folder[] = "/tmp/hygate-test-XXXXXX";
static struct hg_arena paths;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

/* A child that is killed, or that writes to a terminal, would take its reports with it. */
static void send_races_to_files(void)
{
	const char *given = getenv("TSAN_OPTIONS");
	char *options = hg_format("%s log_path=%s/race", given ? given : "", folder);

	setenv("TSAN_OPTIONS", options, 1);
	free(options);
}

/* True if there are any. */
static bool print_races(void)
{
	struct hg_buf report = { 0 };
	struct hg_error err;
	glob_t files;

	if (glob(scratch_path("race.*"), 0, NULL, &files))
		return false;
	for (size_t i = 0; i < files.gl_pathc; i++)
		fputs(hg_file_read(files.gl_pathv[i], OUTPUT_BYTES, &report, &err) ? hg_buf_text(&report)
										   : err.text,
		      stderr);
	globfree(&files);
	hg_buf_fini(&report);
	return true;
}

static void remove_folder(void)
{
	bool raced = print_races();

	nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	hg_arena_fini(&paths);
	if (!raced)
		return;
	fflush(stdout);
	_exit(1);
}

const char *scratch_path(const char *name)
{
	char path[1024];

	if (!paths.blocks) {
		assert_non_null(mkdtemp(folder));
		atexit(remove_folder);
		send_races_to_files();
	}
	snprintf(path, sizeof path, "%s/%s", folder, name);
	return hg_arena_dup(&paths, hg_span_of(path));
}

const char *scratch_write_bytes(const char *name, struct hg_span bytes)
{
	const char *path = scratch_path(name);
	char *parent = hg_path_beside(path, ".");
	struct hg_error err;
	bool ok = hg_folder_make(parent, &err) && hg_file_write(path, bytes, 0600, &err);

	free(parent);
	if (!ok)
		fail_msg("%s", err.text);
	return path;
}

const char *scratch_write(const char *name, const char *text)
{
	return scratch_write_bytes(name, hg_span_of(text));
}

static const char *numbered_file(const char *text)
{
	static unsigned count;
	char name[32];

	snprintf(name, sizeof name, "child-%u", count++);
	return scratch_write(name, text);
}

void child_start(struct child *child, const char *const *args, const char *input)
{
	child_start_program(child, getenv("HYGATE"), args, input);
}

void child_start_program(struct child *child, const char *program, const char *const *args, const char *input)
{
	const char *argv[MAX_ARGS] = { program };
	const char *in_path = numbered_file(input ? input : "");
	char *plain[MAX_ARGS];

	assert_non_null(argv[0]);
	for (size_t i = 0; args[i]; i++) {
		assert_true(i + 2 < MAX_ARGS);
		argv[i + 1] = args[i];
	}
	memcpy(plain, argv, sizeof plain); /* execvp does not write to them, but is not declared so */
	*child = (struct child){ .out_path = numbered_file(""), .log_path = numbered_file("") };
	setenv("HOME", folder, 1);
	setenv("XDG_RUNTIME_DIR", folder, 1);
	unsetenv("XDG_STATE_HOME");
	child->pid = fork();
	assert_true(child->pid >= 0);
	if (child->pid)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(open(in_path, O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(open(child->out_path, O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
	dup2(open(child->log_path, O_WRONLY | O_CLOEXEC), STDERR_FILENO);
	execvp(plain[0], plain);
	_exit(127);
}

bool child_has_ended(struct child *child)
{
	int status;

	if (child->pid && waitpid(child->pid, &status, WNOHANG) == child->pid) {
		child->pid = 0;
		child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	}
	return !child->pid;
}

int child_wait(struct child *child)
{
	for (int ms = 0; !child_has_ended(child); ms++) {
		if (ms > WAIT_MS)
			fail_msg("hygate did not end: %s", child_log(child));
		usleep(1000);
	}

	const char *log = child_log(child);

	if (strstr(log, "Sanitizer") || strstr(log, ": runtime error: "))
		fail_msg("%s", log);
	return child->status;
}

static const char *content(const char *path, struct hg_buf *into)
{
	struct hg_error err;

	if (!hg_file_read(path, OUTPUT_BYTES, into, &err))
		fail_msg("%s", err.text);
	return hg_buf_text(into);
}

const char *child_out(struct child *child)
{
	return content(child->out_path, &child->out);
}

const char *child_log(struct child *child)
{
	return content(child->log_path, &child->log);
}

void child_fini(struct child *child)
{
	if (child->pid) {
		kill(child->pid, SIGKILL);
		waitpid(child->pid, NULL, 0);
	}
	hg_buf_fini(&child->out);
	hg_buf_fini(&child->log);
	child->pid = 0;
}

struct outcome run_hygate(const char *const *args, const char *input)
{
	static struct child last;

	child_fini(&last);
	child_start(&last, args, input);

	int status = child_wait(&last);

	return (struct outcome){ status, child_out(&last), child_log(&last) };
}
