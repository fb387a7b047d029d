#include "tests/bench/harness/world.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "sim/server/tables.h"
#include "sim/terrain.h"
#include "store/terrain/terrain.h"
#include "tests/bench/harness/assets.h"

enum { SOUNDS = 2000 };

/* An array that hygate never looks into. Its length is the game's. It holds runs of one value, as many as
 * bring a compressed join to the 3 MB of a real one. */
struct filler {
	const char *field;
	uint32_t least_bytes, most_bytes, mean_run;
};

static const struct filler light = { "globalLight", 16000, 32000, 48 },
			   environments = { "environments", 2000, 7000, 36 },
			   tints = { "tintmap", 2000, 3000, 8 };

static struct hg_value *begin(struct world *world, const char *name)
{
	return hg_builder_begin_named(&world->builder, world->schema, name);
}

static void keep(struct world *world, void *into)
{
	struct script *script = into;
	const struct hg_packet_type *type = world->builder.packet;
	struct hg_span payload = hg_builder_payload(&world->builder);

	payload.p = (uint8_t *)hg_arena_dup(&world->payloads, payload);

	struct hg_observed_packet packet = {
		.type = type, .dir = HG_OUTBOUND, .view = { type->type, payload.p }, .payload = payload
	};

	HG_APPEND(script->packets, script->count, packet);
	script->bytes += payload.len;
}

static void write_table(struct world *world, const char *name, const char *map, const char *key, int count)
{
	struct hg_value *packet = begin(world, name);
	char text[64];

	hg_put_text(packet, "type", "Init");
	hg_put_int(packet, "maxId", count);
	for (int id = 0; id < count; id++) {
		struct hg_value *entry = hg_put_numbered(packet, map, id);

		snprintf(text, sizeof text, "Some_Asset_Of_The_Game_%d", id);
		hg_put_text(entry, key, id == HG_SIM_HEALTH ? "Health" : text);
		hg_put_int(entry, "max", HG_SIM_STAT_MAX);
	}
	keep(world, &world->join);
}

static void put_filler(struct hg_value *packet, const struct filler *filler, struct hg_rng *rng)
{
	size_t len = filler->least_bytes + hg_rng_below(rng, filler->most_bytes - filler->least_bytes);
	struct hg_buf bytes = { 0 };

	while (bytes.len < len) {
		size_t run = 1 + hg_rng_below(rng, 2 * filler->mean_run);

		memset(hg_buf_extend(&bytes, run), (int)hg_rng_below(rng, 16), run);
	}
	hg_put_bytes(packet, filler->field, hg_span(bytes.p, len));
	hg_buf_fini(&bytes);
}

static struct hg_value *begin_at(struct world *world, const char *name, struct hg_place at)
{
	struct hg_value *packet = begin(world, name);

	hg_put_int(packet, "x", at.x);
	hg_put_int(packet, "y", at.y);
	hg_put_int(packet, "z", at.z);
	return packet;
}

static void put_cells(struct hg_value *packet, const uint8_t *cells,
		      void (*write)(struct hg_buf *out, const uint8_t *cells))
{
	struct hg_buf data = { 0 };

	write(&data, cells);
	hg_put_bytes(packet, "data", hg_buf_span(&data));
	hg_buf_fini(&data);
}

void world_write_column(struct world *world, int x, int z, void (*take)(struct world *, void *), void *user)
{
	static uint8_t cells[HG_SECTION_CELLS];
	struct hg_place at = { x, 0, z };
	struct hg_relief relief;

	hg_relief_init(&relief, WORLD_SEED, x, z);

	struct hg_rng rng = { ~relief.salt };
	struct hg_value *packet = begin_at(world, "SetColumn", at);

	if (packet) {
		struct hg_value *heights = hg_value_get(packet, "heightmap");

		for (size_t i = 0; i < HG_COUNT(relief.heights); i++)
			hg_value_set_int(i < hg_value_count(heights) ? hg_value_at(heights, i)
								     : hg_value_add(heights, NULL),
					 relief.heights[i]);
		put_filler(packet, &tints, &rng);
		take(world, user);
	}
	for (; at.y < HG_COLUMN_SECTIONS; at.y++) {
		bool ground = at.y < HG_TERRAIN_SECTIONS;

		packet = begin_at(world, "SetChunk", at);
		if (ground && hg_relief_blocks(&relief, at.y, cells)) {
			put_cells(packet, cells, hg_section_write_blocks);
			put_filler(packet, &light, &rng);
		}
		take(world, user);
		put_filler(begin_at(world, "SetChunkEnvironments", at), &environments, &rng);
		take(world, user);
		if (ground && hg_relief_fluids(&relief, at.y, cells)) {
			put_cells(begin_at(world, "SetFluids", at), cells, hg_section_write_fluids);
			take(world, user);
		}
	}
}

void world_write_herd(struct world *world, struct hg_sim_entity *herd, int count, uint64_t seed)
{
	struct hg_value *packet = begin(world, "EntityUpdates");
	struct hg_sim_entity own = { .id = count + 1, .is_player = true, .model = "Player", .name = "Ada" };

	hg_sim_entity_put(&own, &world->layout, true, true, hg_put_element(packet, "updates"));
	for (int i = 0; i < count; i++) {
		struct hg_sim_entity *entity = &herd[i];

		*entity = (struct hg_sim_entity){ .id = i + 1, .model = "Sheep", .health = HG_SIM_STAT_MAX };
		snprintf(entity->name, sizeof entity->name, "Sheep %d", i + 1);
		hg_walker_init(&entity->walker, WORLD_SEED, seed << 32 | (uint64_t)entity->id);
		hg_walker_place(&entity->walker,
				hg_pose_at_rest(WORLD_SEED, i % 10 * 8 - 40, i * 80.0 / count - 40).at);
		hg_sim_entity_put(entity, &world->layout, true, false, hg_put_element(packet, "updates"));
	}
}

size_t world_write_tick(struct world *world, struct hg_sim_entity *herd, int count, int tick)
{
	struct hg_value *packet = begin(world, "EntityUpdates");
	size_t updates = 0;

	for (int i = 0; i < count; i++) {
		struct hg_sim_entity *entity = &herd[i];
		struct hg_walker moved = entity->walker;

		entity->changed = 0;
		hg_walker_step(&moved, (i + tick * count / TICKS) % count < count / 5);
		hg_sim_entity_move(entity, &moved.pose);
		entity->walker = moved;
		hg_sim_entity_live(entity, tick);
		if (!entity->changed)
			continue;
		hg_sim_entity_put(entity, &world->layout, false, false, hg_put_element(packet, "updates"));
		updates++;
	}
	return updates;
}

void world_init(struct world *world, const struct hg_schema *schema)
{
	*world = (struct world){ .schema = schema };
	hg_builder_init(&world->builder);
	hg_sim_entity_layout_init(&world->layout, schema);
	assets_put_blocks(begin(world, "UpdateBlockTypes"));
	keep(world, &world->join);
	assets_put_items(begin(world, "UpdateItems"));
	keep(world, &world->join);
	write_table(world, "UpdateSoundEvents", "soundEvents", "id", SOUNDS);
	write_table(world, "UpdateFluids", "fluids", "id", HG_SIM_FLUIDS);
	write_table(world, "UpdateEntityStatTypes", "types", "id", HG_SIM_STATS);
	write_table(world, "UpdateEntityEffects", "entityEffects", "id", HG_SIM_EFFECTS);
	begin(world, "JoinWorld");
	keep(world, &world->join);
	hg_put_int(begin(world, "SetClientId"), "clientId", ENTITIES + 1);
	keep(world, &world->join);
	for (int x = -VIEW_RADIUS; x <= VIEW_RADIUS; x++)
		for (int z = -VIEW_RADIUS; z <= VIEW_RADIUS; z++)
			world_write_column(world, x, z, keep, &world->join);
	world_write_herd(world, world->entities, ENTITIES, 0);
	keep(world, &world->join);
	for (int tick = 0; tick < TICKS; tick++) {
		world_write_tick(world, world->entities, ENTITIES, tick);
		keep(world, &world->ticks);
	}
}

void world_fini(struct world *world)
{
	free(world->join.packets);
	free(world->ticks.packets);
	hg_arena_fini(&world->payloads);
	hg_builder_fini(&world->builder);
}
