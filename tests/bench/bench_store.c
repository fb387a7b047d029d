/* The shadow store: how fast it applies entity updates, its ECS alone, and the heap that a crowd takes. */
#include <malloc.h>
#include <stdio.h>

#include "base/alloc.h"
#include "decoders/catalog.h"
#include "sim/entity.h"
#include "sim/host.h"
#include "sim/tables.h"
#include "sim/terrain.h"
#include "store/entities/entities.h"
#include "store/findings.h"
#include "store/terrain/terrain.h"
#include "tests/bench/bench.h"

enum { RUNS = 5, SEED = 1, ENTITIES = 100, MOVING = ENTITIES / 5, OWN_ID = ENTITIES + 1, PLAYERS = 200 };
enum { TICKS = 20 * HG_TICKS_PER_S, APPLIES = 12000, VIEW_RADIUS = 6, BLOCK_TYPES = 5000, SOUNDS = 2000 };
enum { WARMING_TICKS = 5 * HG_TICKS_PER_S };
enum { ECS_ENTITIES = 100000, ECS_PASSES = 20 };

/* Packets, as they are once they have been inflated. */
struct script {
	struct hg_sighting *packets;
	size_t count, bytes;
};

struct world {
	const struct hg_schema *schema;
	struct hg_pen pen;
	struct hg_arena payloads;
	struct hg_sim_entity_layout layout;
	struct hg_sim_entity entities[ENTITIES];
	struct script join, ticks;
};

static struct hg_value *begin(struct world *world, const char *name)
{
	return hg_pen_begin_named(&world->pen, world->schema, name);
}

static void keep(struct world *world, struct script *script)
{
	const struct hg_packet_type *type = world->pen.packet;
	struct hg_span payload = hg_pen_payload(&world->pen);

	payload.p = (uint8_t *)hg_arena_dup(&world->payloads, payload);

	struct hg_sighting packet = {
		.type = type, .dir = HG_OUTBOUND, .view = { type->type, payload.p }, .payload = payload
	};

	HG_APPEND(script->packets, script->count, packet);
	script->bytes += payload.len;
}

static double count_components(const struct world *world, size_t ticks)
{
	size_t count = 0;

	for (size_t tick = 0; tick < ticks; tick++) {
		struct hg_view updates = hg_view_get(world->ticks.packets[tick % TICKS].view, "updates");

		for (struct hg_iter it = hg_view_iter(updates); hg_iter_next(&it);)
			count += hg_view_count(hg_view_get(it.value, "updates"));
	}
	return (double)count;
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

/* `cells` is NULL for a section with nothing in it. */
static void write_section(struct world *world, const char *name, struct hg_place at, const uint8_t *cells,
			  void (*write)(struct hg_buf *out, const uint8_t *cells))
{
	struct hg_value *packet = begin(world, name);
	struct hg_buf data = { 0 };

	hg_put_int(packet, "x", at.x);
	hg_put_int(packet, "y", at.y);
	hg_put_int(packet, "z", at.z);
	if (cells) {
		write(&data, cells);
		hg_put_bytes(packet, "data", hg_buf_span(&data));
	}
	keep(world, &world->join);
	hg_buf_fini(&data);
}

static void write_column(struct world *world, int x, int z)
{
	static uint8_t cells[HG_SECTION_CELLS];
	struct hg_relief relief;

	hg_relief_init(&relief, SEED, x, z);
	for (struct hg_place at = { x, 0, z }; at.y < HG_COLUMN_SECTIONS; at.y++) {
		bool ground = at.y < HG_TERRAIN_SECTIONS;

		write_section(world, "SetChunk", at,
			      ground && hg_relief_blocks(&relief, at.y, cells) ? cells : NULL,
			      hg_section_write_blocks);
		if (ground && hg_relief_fluids(&relief, at.y, cells))
			write_section(world, "SetFluids", at, cells, hg_section_write_fluids);
	}
}

static void write_entities(struct world *world)
{
	struct hg_value *packet = begin(world, "EntityUpdates");
	struct hg_sim_entity own = { .id = OWN_ID, .is_player = true, .model = "Player", .name = "Ada" };

	hg_sim_entity_put(&own, &world->layout, true, true, hg_put_element(packet, "updates"));
	for (int i = 0; i < ENTITIES; i++) {
		struct hg_sim_entity *entity = &world->entities[i];

		*entity = (struct hg_sim_entity){ .id = i + 1, .model = "Sheep", .health = HG_SIM_STAT_MAX };
		snprintf(entity->name, sizeof entity->name, "Sheep %d", i + 1);
		hg_walker_init(&entity->walker, SEED, i + 1);
		hg_walker_place(&entity->walker, hg_pose_at_rest(SEED, i % 10 * 8 - 40, i * 0.8 - 40).at);
		hg_sim_entity_put(entity, &world->layout, true, false, hg_put_element(packet, "updates"));
	}
	keep(world, &world->join);
}

static void write_tick(struct world *world, int tick)
{
	struct hg_value *packet = begin(world, "EntityUpdates");

	for (int i = 0; i < ENTITIES; i++) {
		struct hg_sim_entity *entity = &world->entities[i];
		struct hg_walker moved = entity->walker;

		entity->changed = 0;
		hg_walker_step(&moved, (i + tick * ENTITIES / TICKS) % ENTITIES < MOVING);
		hg_sim_entity_move(entity, &moved.pose);
		entity->walker = moved;
		hg_sim_entity_live(entity, tick);
		if (entity->changed)
			hg_sim_entity_put(entity, &world->layout, false, false,
					  hg_put_element(packet, "updates"));
	}
	keep(world, &world->ticks);
}

static void world_init(struct world *world, const struct hg_schema *schema)
{
	*world = (struct world){ .schema = schema };
	hg_pen_init(&world->pen);
	hg_sim_entity_layout_init(&world->layout, schema);
	write_table(world, "UpdateBlockTypes", "blockTypes", "name", BLOCK_TYPES);
	write_table(world, "UpdateSoundEvents", "soundEvents", "id", SOUNDS);
	write_table(world, "UpdateFluids", "fluids", "id", HG_SIM_FLUIDS);
	write_table(world, "UpdateEntityStatTypes", "types", "id", HG_SIM_STATS);
	write_table(world, "UpdateEntityEffects", "entityEffects", "id", HG_SIM_EFFECTS);
	begin(world, "JoinWorld");
	keep(world, &world->join);
	hg_put_int(begin(world, "SetClientId"), "clientId", OWN_ID);
	keep(world, &world->join);
	for (int x = -VIEW_RADIUS; x <= VIEW_RADIUS; x++)
		for (int z = -VIEW_RADIUS; z <= VIEW_RADIUS; z++)
			write_column(world, x, z);
	write_entities(world);
	for (int tick = 0; tick < TICKS; tick++)
		write_tick(world, tick);
}

static void world_fini(struct world *world)
{
	free(world->join.packets);
	free(world->ticks.packets);
	hg_arena_fini(&world->payloads);
	hg_pen_fini(&world->pen);
}

/* Each shadow gets each tick in turn, as on a worker. `checker` may be NULL. */
static void play(const struct world *world, struct hg_shadow **shadows, size_t count, size_t ticks,
		 struct hg_codec *checker)
{
	struct hg_error err;

	for (size_t tick = 0; tick < ticks; tick++) {
		struct hg_sighting packet = world->ticks.packets[tick % TICKS];

		packet.time_us = shadows[0]->now_us + 1000000 / HG_TICKS_PER_S;
		for (size_t i = 0; i < count; i++) {
			if (checker && hg_codec_check(checker, packet.type->type, packet.payload,
						      &packet.view, &err) != HG_OK)
				bench_fail("%s", err.text);
			hg_shadow_apply(shadows[i], &packet);
		}
	}
	if (shadows[0]->findings->count)
		bench_fail("the workload is not healthy: %s", shadows[0]->findings->all[0].text);
}

static struct hg_shadow *join(const struct world *world, struct hg_shadows *common)
{
	struct hg_shadow *shadow = hg_shadow_new(common, world->schema, NULL);

	for (size_t i = 0; i < world->join.count; i++)
		hg_shadow_apply(shadow, &world->join.packets[i]);
	play(world, &shadow, 1, WARMING_TICKS, NULL);
	return shadow;
}

static void time_updates(const struct world *world, struct hg_shadow **shadows, size_t count, bool checked)
{
	size_t ticks = APPLIES / count;
	double components = count_components(world, ticks) * (double)count;
	struct samples rate = { 0 };

	for (int run = 0; run < RUNS; run++) {
		double start = cpu_s(0);

		play(world, shadows, count, ticks, checked ? world->pen.codec : NULL);
		samples_add(&rate, components / (cpu_s(0) - start) / 1e6);
	}
	printf("  %3zu in turn, %-18s %s million component updates a CPU-second\n", count,
	       checked ? "checked and applied:" : "applied:", samples_text(&rate, 1));
}

static double heap_kb(void)
{
	struct mallinfo2 info = mallinfo2();

	return (double)(info.uordblks + info.hblkhd) / 1000;
}

static void measure_shadows(const struct hg_schema *schema)
{
	static struct world world;
	struct hg_shadow *shadows[PLAYERS];

	world_init(&world, schema);

	double empty_kb = heap_kb();
	struct hg_shadows *common = hg_shadows_new(&(struct hg_shadow_limits)HG_SHADOW_LIMITS_DEFAULT);

	shadows[0] = join(&world, common);

	double one_kb = heap_kb() - empty_kb;

	for (size_t i = 1; i < PLAYERS; i++)
		shadows[i] = join(&world, common);

	double all_kb = heap_kb() - empty_kb, each_kb = (all_kb - one_kb) / (PLAYERS - 1);

	printf("Shadows of build %d: %zu entities, %zu sections, %.1f MB sent at the join; a tick has %.1f "
	       "components in %zu bytes\n",
	       schema->build, hg_store_count(hg_entities_store(shadows[0])).entities,
	       hg_terrain_count(shadows[0]), (double)world.join.bytes / 1e6,
	       count_components(&world, TICKS) / TICKS, world.ticks.bytes / TICKS);
	printf("  heap of %d players in one place: %.0f kB shared and %.0f kB each, so %.0f kB a player\n",
	       PLAYERS, one_kb - each_kb, each_kb, all_kb / PLAYERS);
	for (int checked = 0; checked < 2; checked++) {
		time_updates(&world, shadows, 1, checked);
		time_updates(&world, shadows, PLAYERS, checked);
	}
	for (size_t i = 0; i < PLAYERS; i++)
		hg_shadow_free(shadows[i]);
	hg_shadows_free(common);
	world_fini(&world);
}

struct ecs {
	struct hg_store *store;
	int position, velocity, tag;
	struct hg_query moving;
	struct hg_ref refs[ECS_ENTITIES];
};

static void advance(void *user, struct hg_store *store, const struct hg_chunk *chunk,
		    struct hg_commands *commands)
{
	const struct ecs *ecs = user;
	double *positions = hg_chunk_column(chunk, ecs->position);
	const double *velocities = hg_chunk_column(chunk, ecs->velocity);

	(void)store, (void)commands;
	for (size_t i = 0; i < 3 * chunk->count; i++)
		positions[i] += velocities[i];
}

static void toggle_tag(void *user, struct hg_store *store, const struct hg_chunk *chunk,
		       struct hg_commands *commands)
{
	const struct ecs *ecs = user;
	bool tagged = hg_chunk_column(chunk, ecs->tag);
	int64_t value = 1;

	(void)store;
	for (size_t i = 0; i < chunk->count; i++)
		if (tagged ? !hg_commands_drop(commands, chunk->refs[i], ecs->tag)
			   : !hg_commands_put(commands, chunk->refs[i], ecs->tag, &value))
			bench_fail("the command buffer is full");
}

/* Each of these goes over every entity, and returns how many times. */

static int renew_entities(struct ecs *ecs)
{
	struct hg_holder holder = { .registry = hg_store_registry(ecs->store) };

	for (size_t i = 0; i < ECS_ENTITIES; i++) {
		hg_store_remove(ecs->store, ecs->refs[i], HG_REASON_REMOVE, NULL);
		hg_holder_ensure(&holder, ecs->position);
		hg_holder_ensure(&holder, ecs->velocity);
		ecs->refs[i] = hg_store_add(ecs->store, &holder, HG_REASON_SPAWN);
	}
	hg_holder_fini(&holder);
	return 1;
}

static int tag_directly(struct ecs *ecs)
{
	for (size_t i = 0; i < ECS_ENTITIES; i++)
		hg_store_ensure(ecs->store, ecs->refs[i], ecs->tag);
	for (size_t i = 0; i < ECS_ENTITIES; i++)
		hg_store_drop(ecs->store, ecs->refs[i], ecs->tag);
	return 2;
}

static int tag_by_command(struct ecs *ecs)
{
	hg_store_each(ecs->store, &ecs->moving, toggle_tag, ecs);
	hg_store_each(ecs->store, &ecs->moving, toggle_tag, ecs);
	return 2;
}

static int iterate(struct ecs *ecs)
{
	for (int pass = 0; pass < ECS_PASSES; pass++)
		hg_store_each(ecs->store, &ecs->moving, advance, ecs);
	return ECS_PASSES;
}

static int iterate_in_parallel(struct ecs *ecs)
{
	for (int pass = 0; pass < ECS_PASSES; pass++)
		hg_store_each_parallel(ecs->store, &ecs->moving, 2, advance, ecs);
	return ECS_PASSES;
}

static void time_ecs(struct ecs *ecs, const char *label, int (*work)(struct ecs *ecs))
{
	struct samples ns = { 0 };

	for (int run = 0; run < RUNS; run++) {
		double start = wall_s();
		int passes = work(ecs);

		samples_add(&ns, (wall_s() - start) * 1e9 / passes / ECS_ENTITIES);
	}
	printf("  %-40s %s ns\n", label, samples_text(&ns, 1));
}

static int add_component(struct hg_registry *registry, const char *name, size_t bytes)
{
	return hg_registry_add_component(registry, &(struct hg_data_type){ .name = name, .bytes = bytes });
}

static void measure_ecs(void)
{
	static struct ecs ecs;
	struct hg_registry *registry = hg_registry_new();

	ecs.position = add_component(registry, "position", sizeof(double[3]));
	ecs.velocity = add_component(registry, "velocity", sizeof(double[3]));
	ecs.tag = add_component(registry, "tag", sizeof(int64_t));
	ecs.moving.all = hg_mask_with(hg_mask_with(ecs.moving.all, ecs.position), ecs.velocity);
	ecs.store = hg_store_new(registry, NULL);
	renew_entities(&ecs);
	printf("The ECS alone: %zu entities, elapsed time for each\n", hg_store_count(ecs.store).entities);
	time_ecs(&ecs, "add a velocity to a position", iterate);
	time_ecs(&ecs, "the same on 2 threads", iterate_in_parallel);
	time_ecs(&ecs, "remove an entity and add one", renew_entities);
	time_ecs(&ecs, "add or remove a component", tag_directly);
	time_ecs(&ecs, "the same through a command buffer", tag_by_command);
	hg_store_free(ecs.store);
	hg_registry_free(registry);
}

int main(void)
{
	struct hg_error err;
	struct hg_catalog *catalog = hg_catalog_new(NULL, &err);

	if (!catalog)
		bench_fail("%s", err.text);
	measure_shadows(hg_catalog_by_build(catalog, 20));
	measure_shadows(hg_catalog_by_build(catalog, 258));
	measure_ecs();
	hg_catalog_free(catalog);
	return 0;
}
