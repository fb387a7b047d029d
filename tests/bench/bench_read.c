/* `hygate read` against tshark on a QUIC capture of a live world, and its memory at ten times the size.
 * docs/performance.md has the method. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "tests/bench/harness/bench.h"
#include "tests/support/captures/studio.h"
#include "tests/support/process.h"

enum { RUNS = 3, CAPTURE_BYTES = 100 * 1000 * 1000, TIMES = 10, FAILURES_ALLOWED = 100 };
enum { BUILD = 258, PLAYERS = 48, CREATURES = 600, VIEW_RADIUS = 8 };

/* The capture. It is made in a child, because a program's peak memory starts at that of its parent. */

struct footage {
	uint64_t bytes, packets, sections, entity_updates, movements;
	double seconds;
};

static void film(FILE *capture, uint64_t bytes, struct footage *footage)
{
	static struct hg_studio studio;
	struct hg_error err;
	struct hg_catalog *catalog = hg_catalog_new(NULL, &err);
	double start = wall_s();
	char name[17];

	if (!catalog)
		bench_fail("%s", err.text);

	struct hg_sim_options world = hg_sim_defaults(catalog);
	struct hg_bot_options bot = { .schema = hg_catalog_by_build(catalog, BUILD),
				      .name = name,
				      .skim = true };

	world.creatures = CREATURES;
	world.view_radius = VIEW_RADIUS;
	if (!hg_studio_init(&studio, &world, capture, &err))
		bench_fail("%s", err.text);
	for (int i = 0; i < PLAYERS; i++) {
		snprintf(name, sizeof name, "Player%d", i + 1);
		if (!hg_studio_join(&studio, bot, &err))
			bench_fail("%s", err.text);
	}
	while (studio.reel.bytes < bytes && hg_bot_is_playing(studio.bots[0]))
		hg_studio_play(&studio, 20);

	*footage = (struct footage){ .movements = hg_sim_server_totals(studio.server)->movements };
	footage->packets = footage->movements;
	for (size_t i = 0; i < studio.bot_count; i++) {
		footage->packets += hg_bot_endpoint(studio.bots[i])->packets_in;
		footage->sections += hg_bot_totals(studio.bots[i])->sections;
		footage->entity_updates += hg_bot_totals(studio.bots[i])->entity_updates;
	}
	if (!hg_studio_fini(&studio, &err))
		bench_fail("%s", err.text);
	footage->bytes = studio.reel.bytes;
	footage->seconds = wall_s() - start;
}

static int need(int result, const char *what)
{
	if (result < 0)
		bench_fail("%s: %s", what, strerror(errno));
	return result;
}

/* Closes fd. Returns once the capture is complete. */
static struct footage film_into(int fd, uint64_t bytes)
{
	struct footage *shared =
		mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status;

	need(shared == MAP_FAILED ? -1 : 0, "mmap");

	pid_t pid = need(fork(), "fork");

	if (!pid) {
		film(fdopen(fd, "w"), bytes, shared);
		_exit(0);
	}
	close(fd);
	if (waitpid(pid, &status, 0) < 0 || status)
		bench_fail("the capture could not be made");
	return *shared;
}

/* The readers */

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

static struct run start(const char *const *command, int input, const char *out_path)
{
	int out = create(out_path), log = create(scratch_path("log"));
	struct run run = { command[0], .started_s = wall_s() };
	char *const *plain;

	memcpy(&plain, &command, sizeof plain); /* execvp does not write to them, but is not declared so */
	run.pid = need(fork(), "fork");
	if (!run.pid) {
		dup2(input, STDIN_FILENO);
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
	return finish(start(command, STDIN_FILENO, out_path));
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

/* Returns hygate's peak memory for the listing. */
static double compare(const char *hygate, const char *capture)
{
	struct contender contenders[] = {
		{ .name = "tshark", .out_path = scratch_path("out"), .command = TSHARK(capture) },
		{ .name = "read --stats",
		  .out_path = "/dev/null",
		  .command = ARGS(hygate, "read", "--stats", capture) },
		{ .name = "read", .out_path = "/dev/null", .command = ARGS(hygate, "read", capture) },
	};
	struct contender *tshark = contenders, *end = contenders + HG_COUNT(contenders);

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
	for (struct contender *it = tshark + 1; it < end; it++)
		printf("  %s takes %.3f of tshark's CPU time (target: at most 0.100)\n", it->name,
		       samples_median(&it->cpu_s) / samples_median(&tshark->cpu_s));
	return samples_median(&end[-1].peak_mb);
}

/* The same players, for longer. It goes through a pipe as it is played, and never reaches the disk. */
static void read_longer(const char *hygate, uint64_t bytes, double short_peak_mb)
{
	int ends[2];

	need(pipe2(ends, O_CLOEXEC), "pipe");

	struct run run = start(ARGS(hygate, "read", "-"), ends[0], "/dev/null");

	close(ends[0]);

	struct footage footage = film_into(ends[1], bytes);

	run = finish(run);
	check_no_notes();
	printf("  read - of %.0f MB: %.2f CPU-s, %.0f MB at its peak, %.2f times that of the short capture\n",
	       (double)footage.bytes / 1e6, run.cpu_s, run.peak_mb, run.peak_mb / short_peak_mb);
}

int main(void)
{
	const char *hygate = getenv("HYGATE"), *capture = scratch_path("world.pcapng");

	if (!hygate)
		bench_fail("HYGATE must name the binary; use `make bench T=read`");
	setvbuf(stdout, NULL, _IOLBF, 0);

	struct footage footage = film_into(create(capture), CAPTURE_BYTES);

	printf("Reading a QUIC capture: %.0f MB, %d players and %d creatures for %.0f s, %d runs\n",
	       (double)footage.bytes / 1e6, PLAYERS, CREATURES, footage.seconds, RUNS);
	printf("  %" PRIu64 " SetChunk, %" PRIu64 " EntityUpdates, %" PRIu64 " ClientMovement\n",
	       footage.sections, footage.entity_updates, footage.movements);
	check_tshark(capture);
	check_hygate(hygate, capture, &footage);
	read_longer(hygate, TIMES * footage.bytes, compare(hygate, capture));
	return 0;
}
