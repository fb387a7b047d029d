/* The shadow store: how fast it applies entity updates, its ECS alone, and the heap that a crowd takes. */
#include <malloc.h>
#include <stdio.h>

#include "base/alloc.h"
#include "decoders/schema/catalog.h"
#include "store/entities/entities.h"
#include "store/findings.h"
#include "store/terrain/terrain.h"
#include "tests/bench/harness/bench.h"
#include "tests/bench/harness/world.h"

enum { RUNS = 5, PLAYERS = 200, APPLIES = 12000, WARMING_TICKS = 5 * HG_TICKS_PER_S };
enum { ECS_ENTITIES = 100000, ECS_PASSES = 20 };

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

/* Each shadow gets each tick in turn, as on a worker. `checker` may be NULL. */
static void play(const struct world *world, struct hg_shadow **shadows, size_t count, size_t ticks,
		 struct hg_codec *checker)
{
	struct hg_error err;

	for (size_t tick = 0; tick < ticks; tick++) {
		struct hg_observed_packet packet = world->ticks.packets[tick % TICKS];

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

		play(world, shadows, count, ticks, checked ? world->builder.codec : NULL);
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
