#include "sim/server/tracker.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "sim/server/tables.h"

/* The window of creatures that are awake goes once round in this time. */
enum { ROTA_TICKS = 20 * HG_TICKS_PER_S };

/* In blocks. The widest spiral leaves room to roam inside the terrain. */
static const double creature_spacing = 16, player_spacing = 14, widest_spiral = 360;

static const char *const models[] = { "Sheep", "Wolf", "Kweebec", "Trork", "Deer", "Skeleton" };

/* What the tracker keeps for one game build. */
struct build {
	struct hg_sim_entity_layout layout;
	const struct hg_packet_type *packet;
	const struct hg_field *removed, *updates;
	const uint8_t *(*encoded)[2]; /* this tick's updates for others, by slot and by "first" */
};

struct hg_sim_tracker {
	const struct hg_sim_options *options;
	struct build *builds;
	struct hg_sim_entity *entities; /* the creatures, then the players */
	size_t used, room;
	int32_t last_id;
	const struct hg_sim_entity *hurt; /* an entity that was hurt in this tick, or NULL */

	struct hg_arena encodings;        /* of this tick */
	struct hg_builder update_builder; /* writes them while the endpoint's builder holds the packet */
};

/* Takes the index-th point of a sunflower's spiral, which is evenly filled however many there are. */
static void spawn(struct hg_sim_tracker *tracker, struct hg_sim_entity *entity, size_t index, double spacing)
{
	uint64_t seed = tracker->options->seed;
	double radius = spacing * sqrt((double)index + 0.5), angle = (double)index * M_PI * (3 - sqrt(5));

	*entity = (struct hg_sim_entity){ .id = ++tracker->last_id, .health = HG_SIM_STAT_MAX };
	hg_walker_init(&entity->walker, seed, seed ^ (uint64_t)entity->id << 32);
	hg_walker_place(&entity->walker, hg_pose_at_rest(seed, radius * cos(angle), radius * sin(angle)).at);
}

static double spacing_for(double wanted, size_t count)
{
	return fmin(wanted, widest_spiral / sqrt((double)count));
}

struct hg_sim_tracker *hg_sim_tracker_new(const struct hg_sim_options *options)
{
	struct hg_sim_tracker *tracker = HG_NEW(struct hg_sim_tracker);

	tracker->options = options;
	hg_builder_init(&tracker->update_builder);
	tracker->used = options->creatures;
	tracker->room = options->creatures + HG_SIM_MAX_PLAYERS;
	tracker->entities = hg_alloc(tracker->room, sizeof *tracker->entities);
	tracker->builds = hg_alloc(options->catalog->count, sizeof *tracker->builds);
	for (size_t i = 0; i < options->catalog->count; i++) {
		const struct hg_schema *schema = options->catalog->schemas[i];
		struct build *build = &tracker->builds[i];

		hg_sim_entity_layout_init(&build->layout, schema);
		build->packet = hg_schema_packet_named(schema, "EntityUpdates");
		build->removed = hg_type_field(hg_schema_type(schema, "EntityUpdates"), "removed");
		build->updates = hg_type_field(hg_schema_type(schema, "EntityUpdates"), "updates");
		build->encoded = hg_alloc(tracker->room, sizeof *build->encoded);
	}
	for (size_t i = 0; i < options->creatures; i++) {
		struct hg_sim_entity *creature = &tracker->entities[i];

		spawn(tracker, creature, i, spacing_for(creature_spacing, options->creatures));
		creature->model = models[i % HG_COUNT(models)];
		snprintf(creature->name, sizeof creature->name, "%s %zu", creature->model,
			 i / HG_COUNT(models) + 1);
	}
	return tracker;
}

void hg_sim_tracker_free(struct hg_sim_tracker *tracker)
{
	for (size_t i = 0; i < tracker->options->catalog->count; i++)
		free(tracker->builds[i].encoded);
	free(tracker->builds);
	free(tracker->entities);
	hg_arena_fini(&tracker->encodings);
	hg_builder_fini(&tracker->update_builder);
	free(tracker);
}

const struct hg_motion *hg_sim_tracker_motion(const struct hg_sim_tracker *tracker, size_t schema_index)
{
	return &tracker->builds[schema_index].layout.motion;
}

struct hg_sim_entity *hg_sim_tracker_add(struct hg_sim_tracker *tracker, const char *name,
					 struct hg_sim_visible_set *visible)
{
	size_t slot = tracker->options->creatures;

	while (slot < tracker->used && tracker->entities[slot].id)
		slot++;
	assert(slot < tracker->room);
	tracker->used = HG_MAX(tracker->used, slot + 1);

	struct hg_sim_entity *entity = &tracker->entities[slot];

	spawn(tracker, entity, slot - tracker->options->creatures,
	      spacing_for(player_spacing, HG_SIM_MAX_PLAYERS));
	entity->is_player = true;
	entity->model = "Player";
	snprintf(entity->name, sizeof entity->name, "%s", name);
	visible->known = hg_alloc(tracker->room, sizeof *visible->known);
	visible->known[slot] = true;
	return entity;
}

void hg_sim_tracker_remove(struct hg_sim_entity *entity, struct hg_sim_visible_set *visible)
{
	entity->gone = true;
	free(visible->known);
	visible->known = NULL;
}

void hg_sim_tracker_introduce(struct hg_sim_tracker *tracker, const struct hg_sim_entity *own,
			      struct hg_endpoint *endpoint, size_t schema_index)
{
	const struct build *build = &tracker->builds[schema_index];
	struct hg_value *packet = hg_builder_begin(endpoint->builder, build->packet);

	hg_sim_entity_put(own, &build->layout, true, true,
			  hg_value_add(hg_value_field(packet, build->updates), NULL));
	hg_endpoint_send(endpoint);
}

void hg_sim_tracker_step(struct hg_sim_tracker *tracker, uint64_t tick)
{
	size_t creatures = tracker->options->creatures;
	size_t turn = tick % ROTA_TICKS * creatures / ROTA_TICKS;
	double awake = tracker->options->moving_share * (double)creatures;

	for (size_t i = 0; i < creatures; i++) {
		struct hg_sim_entity *creature = &tracker->entities[i];
		struct hg_walker moved = creature->walker;

		hg_walker_step(&moved, (double)((i + turn) % creatures) < awake);
		hg_sim_entity_move(creature, &moved.pose);
		creature->walker = moved;
	}
	tracker->hurt = NULL;
	for (size_t i = 0; i < tracker->used; i++) {
		struct hg_sim_entity *entity = &tracker->entities[i];

		if (!entity->id)
			continue;
		hg_sim_entity_live(entity, tick);
		if (entity->changed & HG_SIM_WOUNDS && entity->health_change < -1)
			tracker->hurt = entity;
	}
}

static struct hg_view shared_update(struct hg_sim_tracker *tracker, struct build *build, size_t slot,
				    bool first)
{
	const uint8_t **encoded = &build->encoded[slot][first];

	if (!*encoded) {
		hg_sim_entity_put(&tracker->entities[slot], &build->layout, first, false,
				  hg_builder_begin_struct(&tracker->update_builder, build->layout.update));
		*encoded = (uint8_t *)hg_arena_dup(&tracker->encodings,
						   hg_builder_payload(&tracker->update_builder));
	}
	return (struct hg_view){ build->layout.update, *encoded };
}

static bool in_range(const struct hg_sim_entity *entity, struct hg_point from, double range)
{
	struct hg_point at = entity->walker.pose.at;
	double x = at.x - from.x, y = at.y - from.y, z = at.z - from.z;

	return !entity->gone && x * x + y * y + z * z <= range * range;
}

static struct hg_value *append(struct hg_value *packet, const struct hg_field *list)
{
	return hg_value_add(hg_value_field(packet, list), NULL);
}

static void show_wound(const struct hg_sim_entity *entity, const struct hg_motion *motion,
		       struct hg_endpoint *endpoint)
{
	struct hg_value *packet = hg_endpoint_begin(endpoint, "PlayAnimation");

	hg_put_int(packet, "entityId", entity->id);
	hg_put_text(packet, "animationId", "Hurt");
	hg_put_text(packet, "slot", "Status");
	hg_endpoint_send(endpoint);

	packet = hg_endpoint_begin(endpoint, "PlaySoundEvent3D");
	hg_put_int(packet, "soundEventIndex", HG_SIM_CRY);
	hg_put_int(packet, "volumeModifier", 1);
	hg_put_int(packet, "pitchModifier", 1);
	hg_motion_put_position(motion, hg_value_get(packet, "position"), entity->walker.pose.at);
	hg_endpoint_send(endpoint);

	packet = hg_endpoint_begin(endpoint, "SpawnParticleSystem");
	hg_put_text(packet, "particleSystemId", "Impact");
	hg_put_int(packet, "scale", 1);
	hg_motion_put_position(motion, hg_value_get(packet, "position"), entity->walker.pose.at);
	hg_endpoint_send(endpoint);
}

void hg_sim_tracker_send(struct hg_sim_tracker *tracker, const struct hg_sim_entity *own,
			 struct hg_sim_visible_set *visible, int range_blocks, struct hg_endpoint *endpoint,
			 size_t schema_index)
{
	struct build *build = &tracker->builds[schema_index];
	struct hg_value *packet = hg_builder_begin(endpoint->builder, build->packet);
	bool any = hg_sim_entity_news(own, true);

	if (any)
		hg_sim_entity_put(own, &build->layout, false, true, append(packet, build->updates));
	for (size_t slot = 0; slot < tracker->used; slot++) {
		const struct hg_sim_entity *entity = &tracker->entities[slot];

		if (!entity->id || entity == own)
			continue;

		bool known = visible->known[slot], seen = in_range(entity, own->walker.pose.at, range_blocks);

		if (seen && (!known || entity->changed))
			hg_value_set_view(append(packet, build->updates),
					  shared_update(tracker, build, slot, !known));
		else if (known && !seen)
			hg_value_set_int(append(packet, build->removed), entity->id);
		else
			continue;
		visible->known[slot] = seen;
		any = true;
	}
	if (any)
		hg_endpoint_send(endpoint);
	if (tracker->hurt && visible->known[tracker->hurt - tracker->entities])
		show_wound(tracker->hurt, &build->layout.motion, endpoint);
}

void hg_sim_tracker_settle(struct hg_sim_tracker *tracker)
{
	for (size_t i = 0; i < tracker->used; i++) {
		tracker->entities[i].changed = 0;
		if (tracker->entities[i].gone)
			tracker->entities[i].id = 0;
	}
	for (size_t i = 0; i < tracker->options->catalog->count; i++)
		memset(tracker->builds[i].encoded, 0, tracker->used * sizeof *tracker->builds[i].encoded);
	hg_arena_reset(&tracker->encodings);
}
