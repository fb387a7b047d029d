/* Seeking in a replay of an hour of one player's traffic. */
#include <stdio.h>

#include "base/alloc.h"
#include "store/entities/entities.h"
#include "tests/bench/harness/bench.h"
#include "tests/bench/harness/world.h"
#include "tests/support/captures/indexed.h"
#include "tui/playback.h"

enum { HOUR_TICKS = 3600 * HG_TICKS_PER_S, STRIDE = 13 };

static const int64_t start_us = 1700000000000000;

static void frame(const struct world *world, const struct hg_observed_packet *packet, struct hg_buf *out)
{
	struct hg_error err;

	out->len = 0;
	if (!hg_codec_frame(world->builder.codec, packet->type, packet->payload, out, &err))
		bench_fail("%s", err.text);
}

static void index_hour(struct indexed *indexed, const struct world *world)
{
	struct hg_conn *conn = indexed_open(indexed, 1, world->schema);
	struct hg_buf frames[TICKS] = { 0 };

	for (size_t i = 0; i < world->join.count; i++) {
		frame(world, &world->join.packets[i], frames);
		indexed_feed(indexed, conn, hg_buf_span(frames), start_us);
	}
	for (size_t tick = 0; tick < TICKS; tick++)
		frame(world, &world->ticks.packets[tick], &frames[tick]);
	for (int64_t tick = 0; tick < HOUR_TICKS; tick++)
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

int main(void)
{
	static struct world world;
	struct hg_error err;
	struct hg_catalog *catalog = hg_catalog_new(NULL, &err);
	struct indexed indexed;
	struct hg_index_view view;

	if (!catalog)
		bench_fail("%s", err.text);
	world_init(&world, hg_catalog_by_build(catalog, 258));
	indexed_init(&indexed, catalog, HG_INDEX_BYTES);

	double start = cpu_s(0);

	index_hour(&indexed, &world);
	hg_record_index_view(indexed.index, &view);
	if (view.warning.text[0])
		bench_fail("%s", view.warning.text);
	printf("A replay of an hour, one player with %d entities: indexed in %.1f CPU-seconds, into %.0f MB "
	       "with %zu key frames\n",
	       ENTITIES, cpu_s(0) - start, (double)view.end / 1e6, view.key_count - 1);
	time_seeks(indexed.index, &view, catalog);
	hg_record_index_free(indexed.index);
	world_fini(&world);
	hg_catalog_free(catalog);
	return 0;
}
