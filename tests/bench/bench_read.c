/* `hygate read` against tshark on a QUIC capture of a live world, and its other outputs on captures of three
 * sizes. docs/operate/performance.md has the method. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "tests/bench/harness/bench.h"
#include "tests/bench/harness/footage.h"
#include "tests/support/process.h"

enum { RUNS = 3, MB = 1000 * 1000, FAILURES_ALLOWED = 100 };

static int need(int result, const char *what)
{
	if (result < 0)
		bench_fail("%s: %s", what, strerror(errno));
	return result;
}

struct run {
	const char *program;
	pid_t pid;
	double started_s, cpu_s, wall_s, peak_mb;
};

static int create(const char *path)
{
	return need(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), path);
}

static const char *scratch_text(const char *name)
{
	static struct hg_buf text;
	struct hg_error err;

	if (!hg_file_read(scratch_path(name), 1 << 20, &text, &err))
		bench_fail("%s", err.text);
	return hg_buf_text(&text);
}

static struct run start(const char *const *command, const char *out_path)
{
	int out = create(out_path), log = create(scratch_path("log"));
	struct run run = { command[0], .started_s = wall_s() };
	char *const *plain;

	memcpy(&plain, &command, sizeof plain); /* execvp does not write to them, but is not declared so */
	run.pid = need(fork(), "fork");
	if (!run.pid) {
		dup2(out, STDOUT_FILENO);
		dup2(log, STDERR_FILENO);
		execvp(plain[0], plain);
		perror("cannot start it");
		_exit(127);
	}
	close(out);
	close(log);
	return run;
}

static struct run finish(struct run run)
{
	struct rusage used;
	int status;

	if (wait4(run.pid, &status, 0, &used) < 0 || status)
		bench_fail("%s failed: %s", run.program, scratch_text("log"));
	run.wall_s = wall_s() - run.started_s;
	run.cpu_s = (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
		    (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
	run.peak_mb = (double)used.ru_maxrss * 1024 / 1e6;
	return run;
}

static struct run run_to(const char *out_path, const char *const *command)
{
	return finish(start(command, out_path));
}

static uint64_t count_lines(const char *path)
{
	FILE *file = fopen(path, "re");
	uint64_t count = 0;

	need(file ? 0 : -1, path);
	for (int c; (c = getc_unlocked(file)) != EOF;)
		count += c == '\n';
	fclose(file);
	return count;
}

static void check_no_notes(void)
{
	if (*scratch_text("log"))
		bench_fail("hygate met trouble in the capture: %s", scratch_text("log"));
}

static void check_hygate(const char *hygate, const char *capture, const struct footage *footage)
{
	run_to(scratch_path("listing"), ARGS(hygate, "read", capture));
	check_no_notes();

	uint64_t listed = count_lines(scratch_path("listing"));

	if (listed < footage->packets)
		bench_fail("hygate listed %" PRIu64 " packets of at least %" PRIu64, listed,
			   footage->packets);
	printf("  hygate lists %" PRIu64 " packets\n", listed);
}

/* The cheapest way to make tshark decrypt: this statistic needs no field tree. It warns of each packet that
 * does not decrypt, and is empty otherwise. */
#define TSHARK(capture) ARGS("tshark", "-n", "-r", capture, "-q", "-z", "expert,warn")

/* tshark misjudges the number of a repeated closing packet if that ends in 0xff, so a few may fail. */
static bool tshark_decrypted(void)
{
	struct hg_span rest = hg_span_of(scratch_text("out")), line;
	long failures = 0;

	while (hg_text_split(&rest, '\n', &line))
		if (hg_span_contains(line, hg_span_of("Decryption")))
			failures += strtol((const char *)line.p, NULL, 10);
	return failures <= FAILURES_ALLOWED;
}

/* Silence proves something only if tshark speaks up about a copy with one byte in 100,000 spoilt. */
static void check_tshark(const char *capture)
{
	const char *spoilt = scratch_path("spoilt.pcapng");

	run_to("/dev/null", ARGS("editcap", "-E", "0.00001", "-o", "48", "--seed", "1", capture, spoilt));
	run_to(scratch_path("out"), TSHARK(spoilt));
	if (tshark_decrypted())
		bench_fail("tshark does not try to decrypt");
}

struct contender {
	const char *name, *out_path;
	const char *const *command;
	struct samples cpu_s, wall_s, peak_mb;
};

static void measure(struct contender *contender)
{
	struct run run = run_to(contender->out_path, contender->command);

	samples_add(&contender->cpu_s, run.cpu_s);
	samples_add(&contender->wall_s, run.wall_s);
	samples_add(&contender->peak_mb, run.peak_mb);
}

static void compare(const char *hygate, const char *capture)
{
	struct contender contenders[] = {
		{ .name = "tshark", .out_path = scratch_path("out"), .command = TSHARK(capture) },
		{ .name = "read --stats",
		  .out_path = "/dev/null",
		  .command = ARGS(hygate, "read", "--stats", capture) },
	};
	struct contender *tshark = contenders, *stats = contenders + 1,
			 *end = contenders + HG_COUNT(contenders);

	for (int run = 0; run < RUNS; run++) {
		for (struct contender *it = contenders; it < end; it++)
			measure(it);
		if (!tshark_decrypted())
			bench_fail("tshark did not decrypt everything: %s", scratch_text("out"));
	}
	for (struct contender *it = contenders; it < end; it++) {
		printf("  %-12s %s CPU-s", it->name, samples_text(&it->cpu_s, 2));
		printf(", %s s", samples_text(&it->wall_s, 2));
		printf(", %.0f MB at its peak\n", samples_median(&it->peak_mb));
	}
	printf("  that is %.2f of tshark's CPU time (target: 0.3), and %.2f by the clock (target: 0.2)\n",
	       samples_median(&stats->cpu_s) / samples_median(&tshark->cpu_s),
	       samples_median(&stats->wall_s) / samples_median(&tshark->wall_s));
}

/* The time for each megabyte shows whether an output grows faster than its capture. */
static void time_outputs(const char *hygate, const char *capture, const struct footage *footage)
{
	const char *recording = scratch_path("recording");
	const struct {
		const char *name, *flag, *value;
	} outputs[] = {
		{ "read", NULL, NULL },
		{ "read -Y", "-Y", "ClientMovement.absolutePosition.x > 5 or Ping" },
		{ "read --json", "--json", NULL },
		{ "read -w", "-w", recording },
		{ "read --entity NAME", "--entity", "Player1" },
		{ "read --entity Sheep", "--entity", "Sheep" },
	};

	for (size_t i = 0; i < HG_COUNT(outputs); i++) {
		struct run run =
			run_to("/dev/null", ARGS(hygate, "read", capture, outputs[i].flag, outputs[i].value));

		check_no_notes();
		printf("  %-19s %5.2f CPU-s, %5.1f ms for each MB, %5.2f s by the clock, %3.0f MB at its "
		       "peak\n",
		       outputs[i].name, run.cpu_s, run.cpu_s * 1000 * MB / (double)footage->bytes, run.wall_s,
		       run.peak_mb);
	}
	unlink(recording);
}

int main(void)
{
	static const struct scene scenes[] = {
		{ .build = 51, .players = 1, .creatures = 600, .play_ms = 1000 },
		{ .build = 100, .players = 5, .creatures = 600, .play_ms = 2000 },
		{ .build = 258, .players = 48, .creatures = 600, .play_ms = 2000, .bytes = 100 * MB },
	};
	const char *hygate = getenv("HYGATE"), *capture = scratch_path("world.pcapng");

	if (!hygate)
		bench_fail("HYGATE must name the binary; use `make bench T=read`");
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (size_t i = 0; i < HG_COUNT(scenes); i++) {
		struct footage footage = footage_make(capture, scenes[i]);

		printf("A QUIC capture of build %d: %.1f MB, %d player(s) and %d creatures for %.0f s\n",
		       scenes[i].build, (double)footage.bytes / MB, scenes[i].players, scenes[i].creatures,
		       footage.seconds);
		printf("  %" PRIu64 " SetChunk, %" PRIu64 " EntityUpdates, %" PRIu64 " ClientMovement\n",
		       footage.sections, footage.entity_updates, footage.movements);
		check_hygate(hygate, capture, &footage);
		time_outputs(hygate, capture, &footage);
	}
	printf("The last capture against tshark, %d runs\n", RUNS);
	check_tshark(capture);
	compare(hygate, capture);
	return 0;
}
