#include "tests/bench/harness/traffic.h"

#include "base/alloc.h"
#include "sim/terrain.h"
#include "tests/bench/harness/bench.h"
#include "tests/support/inspected.h"

enum { BUILD = 258, TRAIL_WIDTH = 2 * VIEW_RADIUS + 1, TRAIL_HELD = TRAIL_WIDTH * TRAIL_WIDTH };

struct hg_span reel_part(const struct reel *reel, size_t part)
{
	size_t start = part ? reel->ends[part - 1] : 0;

	return hg_span(reel->bytes.p + start, reel->ends[part] - start);
}

void reel_fini(struct reel *reel)
{
	hg_buf_fini(&reel->bytes);
	free(reel->ends);
}

static void take_section(struct world *world, void *user)
{
	struct reel *reel = user;

	reel->sections += world->builder.packet->role == HG_ROLE_SET_CHUNK;
	hg_builder_append(&world->builder, &reel->bytes);
}

static void add_column(struct world *world, struct reel *reel, int x, int z)
{
	world_write_column(world, x, z, take_section, reel);
	HG_APPEND(reel->ends, reel->count, reel->bytes.len);
}

struct traffic *traffic_get(void)
{
	static struct traffic traffic;
	struct world *world = &traffic.world;
	struct hg_error err;

	if (world->schema)
		return &traffic;
	world_init(world, hg_catalog_by_build(test_catalog(), BUILD));
	hg_codec_free(world->builder.codec);
	world->builder.codec = hg_codec_new(HG_DEFAULT_ZSTD_LEVEL);
	for (const struct hg_observed_packet *it = world->join.packets; it->type->role != HG_ROLE_JOIN_WORLD;
	     it++)
		if (!hg_codec_frame(world->builder.codec, it->type, it->payload, &traffic.tables, &err))
			bench_fail("%s", err.text);
	for (int x = -VIEW_RADIUS; x <= VIEW_RADIUS; x++)
		for (int z = -VIEW_RADIUS; z <= VIEW_RADIUS; z++)
			add_column(world, &traffic.view, x, z);
	world_write_herd(world, world->entities, ENTITIES, 0);
	hg_builder_append(&world->builder, &traffic.herd);
	return &traffic;
}

struct hg_value *traffic_begin(const char *name)
{
	struct world *world = &traffic_get()->world;

	return hg_builder_begin_named(&world->builder, world->schema, name);
}

struct hg_span traffic_frame(void)
{
	return hg_builder_frame(&traffic_get()->world.builder);
}

void traffic_add(struct reel *reel)
{
	hg_buf_add(&reel->bytes, traffic_frame());
	HG_APPEND(reel->ends, reel->count, reel->bytes.len);
}

void traffic_add_column(struct reel *reel, int x, int z)
{
	add_column(&traffic_get()->world, reel, x, z);
}

static void add_unload(struct reel *reel, int x, int z)
{
	struct hg_value *packet = traffic_begin("UnloadChunks");

	hg_value_set_int(hg_put_element(packet, "columns"), x);
	hg_value_set_int(hg_put_element(packet, "columns"), z);
	hg_buf_add(&reel->bytes, traffic_frame());
	reel->sections -= HG_COLUMN_SECTIONS;
}

void traffic_add_trail(struct reel *reel, size_t trail, size_t bytes)
{
	for (int i = 0; reel->bytes.len < bytes; i++) {
		int x = (int)trail * TRAIL_WIDTH + i % TRAIL_WIDTH, z = VIEW_RADIUS + 1 + i / TRAIL_WIDTH;

		if (i >= TRAIL_HELD)
			add_unload(reel, x, z - TRAIL_WIDTH);
		traffic_add_column(reel, x, z);
	}
}
