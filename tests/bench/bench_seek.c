/* Seeking in a replay: in an hour of one player's traffic, and in `hygate replay` with few players and with
 * many. */
#include <poll.h>
#include <pty.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "store/entities/entities.h"
#include "tests/bench/harness/bench.h"
#include "tests/bench/harness/world.h"
#include "tests/support/captures/indexed.h"
#include "tests/support/process.h"
#include "tui/playback.h"

enum { HOUR_TICKS = 3600 * HG_TICKS_PER_S, STRIDE = 13 };
enum { COLUMNS = 120, ROWS = 40, BAR_ROW = ROWS - 2, QUIET_MS = 100, PATIENCE_MS = 10000, CLICKS = 12 };

static const int64_t start_us = 1700000000000000;

static void frame(const struct world *world, const struct hg_observed_packet *packet, struct hg_buf *out)
{
	struct hg_error err;

	out->len = 0;
	if (!hg_codec_frame(world->builder.codec, packet->type, packet->payload, out, &err))
		bench_fail("%s", err.text);
}

static void index_play(struct indexed *indexed, const struct world *world, int64_t ticks)
{
	struct hg_conn *conn = indexed_open(indexed, 1, world->schema);
	struct hg_buf frames[TICKS] = { 0 };

	for (size_t i = 0; i < world->join.count; i++) {
		frame(world, &world->join.packets[i], frames);
		indexed_feed(indexed, conn, hg_buf_span(frames), start_us);
	}
	for (size_t tick = 0; tick < TICKS; tick++)
		frame(world, &world->ticks.packets[tick], &frames[tick]);
	for (int64_t tick = 0; tick < ticks; tick++)
		indexed_feed(indexed, conn, hg_buf_span(&frames[tick % TICKS]),
			     start_us + tick * 1000000 / HG_TICKS_PER_S);
	for (size_t tick = 0; tick < TICKS; tick++)
		hg_buf_fini(&frames[tick]);
	indexed_finish(indexed);
}

/* Each goes to just before a key frame, which is the furthest from the one that it starts at. */
static void time_seeks(struct hg_record_index *index, const struct hg_index_view *view,
		       const struct hg_catalog *catalog)
{
	struct hg_source *source = hg_playback_new(index, "bench");
	struct hg_model *model = hg_model_new(catalog);
	struct samples wall_ms = { 0 }, cpu_ms = { 0 };

	for (size_t run = 0; run < BENCH_MAX_RUNS; run++) {
		size_t key = (view->key_count - 1) * (1 + run * STRIDE % BENCH_MAX_RUNS) / BENCH_MAX_RUNS;
		double wall = wall_s(), cpu = cpu_s(0);

		source->seek(source, model, view->keys[key].due_us - 1);
		samples_add(&wall_ms, (wall_s() - wall) * 1000);
		samples_add(&cpu_ms, (cpu_s(0) - cpu) * 1000);
		if (hg_store_count(hg_entities_store(hg_conn_shadow(model->players[0]->conn))).entities <=
		    ENTITIES)
			bench_fail("a seek has lost entities");
	}
	printf("  a seek to just before a key frame: %s ms", samples_text(&wall_ms, 0));
	printf(", of CPU time %s ms\n", samples_text(&cpu_ms, 0));
	hg_model_free(model);
	hg_playback_free(source);
}

static void replay_hour(const struct hg_catalog *catalog, const struct world *world)
{
	struct indexed indexed;
	struct hg_index_view view;

	indexed_init(&indexed, catalog, HG_INDEX_BYTES);

	double start = cpu_s(0);

	index_play(&indexed, world, HOUR_TICKS);
	hg_record_index_view(indexed.index, &view);
	if (view.warning.text[0])
		bench_fail("%s", view.warning.text);
	printf("A replay of an hour, one player with %d entities: indexed in %.1f CPU-seconds, into %.0f MB "
	       "with %zu key frames\n",
	       ENTITIES, cpu_s(0) - start, (double)view.end / 1e6, view.key_count - 1);
	time_seeks(indexed.index, &view, catalog);
	hg_record_index_free(indexed.index);
}

struct viewer {
	pid_t pid;
	int terminal;
};

static bool has_output(const struct viewer *viewer, int within_ms)
{
	return poll(&(struct pollfd){ viewer->terminal, POLLIN, 0 }, 1, within_ms) > 0;
}

/* Types the keys and waits until the program is idle again. Returns the CPU time that it took. */
static double press(const struct viewer *viewer, const char *keys)
{
	double start = cpu_s(viewer->pid), before;
	char screen[4096];

	dprintf(viewer->terminal, "%s", keys);
	if (!has_output(viewer, PATIENCE_MS))
		bench_fail("hygate replay drew nothing in answer to a key");
	do {
		before = cpu_s(viewer->pid);
		while (has_output(viewer, QUIET_MS))
			if (read(viewer->terminal, screen, sizeof screen) <= 0)
				bench_fail("hygate replay has ended");
	} while (cpu_s(viewer->pid) - before > 0.002);
	return cpu_s(viewer->pid) - start;
}

static struct viewer start_viewer(const char *hygate, const char *capture)
{
	struct viewer viewer;

	viewer.pid = forkpty(&viewer.terminal, NULL, NULL, &(struct winsize){ ROWS, COLUMNS, 0, 0 });
	if (viewer.pid < 0)
		bench_fail("cannot make a terminal");
	if (!viewer.pid) {
		setenv("TERM", "xterm-256color", 1);
		execl(hygate, hygate, "replay", capture, (char *)NULL);
		_exit(127);
	}
	/* A key that is typed before the dashboard has the terminal would be lost. */
	has_output(&viewer, PATIENCE_MS);
	poll(NULL, 0, QUIET_MS);
	return viewer;
}

/* Writes a recording in which each player is sent the same, and returns its size. */
static long record_crowd(const char *path, const struct hg_catalog *catalog, const struct world *world,
			 int players)
{
	FILE *file = fopen(path, "we");
	struct hg_buf blocks = { 0 };
	struct indexed indexed;
	struct hg_index_view view;

	if (!file)
		bench_fail("cannot create %s", path);
	indexed_init(&indexed, catalog, HG_INDEX_BYTES);
	index_play(&indexed, world, TICKS);
	hg_record_index_view(indexed.index, &view);
	hg_record_stream_begin(&blocks);
	for (struct hg_index_entry entry = { 0 }; entry.end < view.end;) {
		entry = hg_record_index_at(indexed.index, entry.end);
		if (entry.is_key)
			continue;
		do
			hg_record_append(&blocks, &entry.record);
		while (entry.record.conn && ++entry.record.conn <= (uint64_t)players);
		fwrite(blocks.p, 1, blocks.len, file);
		blocks.len = 0;
	}

	long bytes = ftell(file);

	if (ferror(file) || fclose(file))
		bench_fail("cannot write %s", path);
	hg_buf_fini(&blocks);
	hg_record_index_free(indexed.index);
	return bytes;
}

/* The clicks on the time bar go from the end to the start, so that each has to restore from a key frame. */
static void replay_crowd(const char *hygate, const struct hg_catalog *catalog, const struct world *world,
			 int players)
{
	const char *capture = scratch_path("crowd.pcapng");
	long bytes = record_crowd(capture, catalog, world, players);
	struct viewer viewer = start_viewer(hygate, capture);
	struct samples cpu_ms = { 0 };
	char click[64];

	press(&viewer, " ");
	printf("hygate replay of %d players, %.0f MB: indexed in %.1f CPU-seconds\n", players,
	       (double)bytes / 1e6, cpu_s(viewer.pid));
	for (int i = 0; i < CLICKS; i++) {
		int column = COLUMNS - 20 - 4 * i;

		snprintf(click, sizeof click, "\x1b[<0;%d;%dM\x1b[<0;%d;%dm", column, BAR_ROW, column,
			 BAR_ROW);
		samples_add(&cpu_ms, press(&viewer, click) * 1000);
	}
	printf("  a click on the time bar, with its new screen: %s ms of CPU time\n",
	       samples_text(&cpu_ms, 0));
	close(viewer.terminal);
	waitpid(viewer.pid, NULL, 0);
}

int main(void)
{
	const char *hygate = getenv("HYGATE");
	static struct world world;
	struct hg_error err;
	struct hg_catalog *catalog = hg_catalog_new(NULL, &err);

	if (!catalog)
		bench_fail("%s", err.text);
	if (!hygate)
		bench_fail("HYGATE must name the binary; use `make bench T=seek`");
	setvbuf(stdout, NULL, _IOLBF, 0);
	world_init(&world, hg_catalog_by_build(catalog, 258));
	replay_hour(catalog, &world);
	replay_crowd(hygate, catalog, &world, 10);
	replay_crowd(hygate, catalog, &world, 100);
	world_fini(&world);
	hg_catalog_free(catalog);
	return 0;
}
