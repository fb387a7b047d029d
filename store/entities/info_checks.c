/* Checks for conditions that are normal for a moment, and become informational findings only when they last.
 * Entities are checked once a second.
 *
 * A silence is reported when it ends, or after LONGEST_LOAD_US. One that ends in JoinWorld is an instance
 * loading, and is not reported. A slow tick takes over three times its length. */
#include <math.h>
#include <stdlib.h>

#include "store/entities/internal.h"
#include "store/terrain/terrain.h"

enum { CHECK_US = 1000000, STALL_US = 3000000, SLOW_TICKS = 5, USUAL_TICKS_PER_S = 30, WORLD_HEIGHT = 320 };
/* A player is in no world, and hears nothing, for up to a minute while an instance loads. */
enum { LONGEST_LOAD_US = 65000000 };
enum condition { UNLOADED, BEYOND_VIEW, CONFLICT, RAPID };

static const uint8_t lasts_s[] = { [UNLOADED] = 15, [BEYOND_VIEW] = 10, [CONFLICT] = 5, [RAPID] = 5 };

/* Returns true only in the second in which the condition has lasted long enough. */
static bool persists(struct hg_networked *networked, enum condition condition, bool now)
{
	uint8_t *seconds = &networked->condition_s[condition];

	*seconds = now ? HG_MIN(*seconds + 1, UINT8_MAX) : 0;
	return *seconds == lasts_s[condition];
}

bool hg_position_is_unloaded(const struct hg_shadow *shadow, const double position[3])
{
	if (!(fabs(position[0]) < INT32_MAX && fabs(position[2]) < INT32_MAX && position[1] >= 0 &&
	      position[1] < WORLD_HEIGHT))
		return false;

	struct hg_place section = { (int32_t)floor(position[0] / HG_SECTION_BLOCKS),
				    (int32_t)floor(position[1] / HG_SECTION_BLOCKS),
				    (int32_t)floor(position[2] / HG_SECTION_BLOCKS) };

	return hg_terrain_is_complete(shadow) && hg_terrain_section(shadow, section) == HG_SECTION_UNKNOWN;
}

static int32_t ticks_per_s(const struct hg_entities *entities)
{
	return entities->ticks_per_s > 0 ? entities->ticks_per_s : USUAL_TICKS_PER_S;
}

static void check_position(struct hg_shadow *shadow, struct hg_networked *networked, const double *position,
			   const double *own)
{
	double distance = position && own ? hg_distance(position, own) : 0;
	int32_t radius = hg_entities_view_radius(shadow);

	if (persists(networked, UNLOADED, position && hg_position_is_unloaded(shadow, position)))
		hg_finding_raise(
			shadow, HG_ENTITY_IN_UNLOADED_CHUNK, networked->id,
			"Entity %d has stood for %d s at %.0f, %.0f, %.0f, in a section that the player has "
			"not been sent. Check "
			"whether chunks arrive at all, and gateway.chunk_rate.",
			networked->id, lasts_s[UNLOADED], position ? position[0] : 0,
			position ? position[1] : 0, position ? position[2] : 0);
	if (persists(networked, BEYOND_VIEW, distance > (double)radius + HG_SECTION_BLOCKS))
		hg_finding_raise(
			shadow, HG_ENTITY_BEYOND_VIEW, networked->id,
			"Entity %d is %.0f blocks away, and has been beyond the view radius of %d for %d s "
			"without being removed. "
			"Check whether its removal was dropped, or a plugin made it.",
			networked->id, distance, radius, lasts_s[BEYOND_VIEW]);
}

static void check_activity(struct hg_shadow *shadow, struct hg_networked *networked,
			   const struct hg_movement *movement)
{
	const struct hg_entities *entities = shadow->entities;
	const char *conflict = movement ? hg_movement_conflict(shadow, movement->flags) : NULL;

	networked->updates_per_s = (float)((double)(networked->updates - networked->counted_updates) /
					   entities->check_interval_s);
	networked->counted_updates = networked->updates;

	/* A client moves at its own pace, which says nothing of the server's. */
	double sent_per_s =
		networked->updates_per_s -
		(networked->id == entities->own_id ? entities->own_moves / entities->check_interval_s : 0);

	if (persists(networked, CONFLICT, conflict))
		hg_finding_raise(
			shadow, HG_CONFLICTING_MOVEMENT, networked->id,
			"Entity %d has had %s for %d s, which should exclude each other. If its animation "
			"looks wrong, check what sets "
			"its movement flags.",
			networked->id, conflict ? conflict : "", lasts_s[CONFLICT]);
	if (persists(networked, RAPID, sent_per_s > 1.5 * ticks_per_s(entities)))
		hg_finding_raise(
			shadow, HG_RAPID_UPDATES, networked->id,
			"Entity %d is updated %.0f times a second, while the server ticks %d times. Check "
			"for a plugin that sends "
			"updates beside the server's own.",
			networked->id, sent_per_s, ticks_per_s(entities));
}

static void check_chunk(void *user, struct hg_store *store, const struct hg_chunk *chunk,
			struct hg_commands *commands)
{
	struct hg_shadow *shadow = hg_store_user(store);
	struct hg_networked *networked = hg_chunk_column(chunk, HG_NETWORKED);
	const struct hg_transform *transforms = hg_chunk_column(chunk, HG_TRANSFORM);
	const struct hg_movement *movements = hg_chunk_column(chunk, HG_MOVEMENT);
	const struct hg_transform *own = hg_store_get(store, hg_entities_own(shadow), HG_TRANSFORM);

	(void)user, (void)commands;
	for (size_t i = 0; transforms && i < chunk->count; i++)
		__builtin_prefetch(transforms[i].position);
	for (size_t i = 0; i < chunk->count; i++) {
		check_position(shadow, &networked[i],
			       transforms && transforms[i].has_position ? transforms[i].position : NULL,
			       own && own->has_position ? own->position : NULL);
		check_activity(shadow, &networked[i], movements ? &movements[i] : NULL);
	}
}

const struct hg_system hg_info_checks_system = { .query.all.words = { 1u << HG_NETWORKED },
						 .tick = check_chunk };

/* Silence is judged when it ends, or has outlasted any load. JoinWorld ends it without a finding. */
static bool check_silence(struct hg_shadow *shadow, int64_t longer_than_us)
{
	const struct hg_entities *entities = shadow->entities;
	int64_t silent_us = shadow->now_us - entities->server_seen_us;

	if (!entities->ready || !entities->server_seen_us || silent_us <= longer_than_us)
		return false;
	hg_finding_raise(
		shadow, HG_TICK_STALL, HG_NO_ENTITY,
		"The server, which pings every second, sent no ping and no entity update for %.0f s. Check "
		"its load and its garbage collection, and the network between it and the gateway.",
		(double)silent_us / 1e6);
	return true;
}

void hg_info_checks_server_seen(struct hg_shadow *shadow)
{
	check_silence(shadow, STALL_US);
	shadow->entities->server_seen_us = shadow->now_us;
}

void hg_info_checks_server_tick(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_entities *entities = shadow->entities;
	struct hg_view took = hg_view_get(packet->view, "tickDurationMicros");

	hg_info_checks_server_seen(shadow);
	if (!hg_view_present(took))
		return;
	entities->slow_ticks =
		hg_view_int(took) > 3 * 1000000 / ticks_per_s(entities) ? entities->slow_ticks + 1 : 0;
	if (entities->slow_ticks == SLOW_TICKS)
		hg_finding_raise(
			shadow, HG_TICK_STALL, HG_NO_ENTITY,
			"The server has reported %d slow ticks in a row, the latest of %.0f ms. Check its "
			"load.",
			SLOW_TICKS, (double)hg_view_int(took) / 1000);
}

void hg_info_checks_tick(struct hg_shadow *shadow)
{
	struct hg_entities *entities = shadow->entities;
	int64_t since_us = llabs(shadow->now_us - entities->checked_us);

	if (check_silence(shadow, LONGEST_LOAD_US))
		entities->server_seen_us = 0;
	if (since_us < CHECK_US)
		return;
	entities->check_interval_s = (double)since_us / 1e6;
	entities->checked_us = shadow->now_us;
	hg_store_tick(entities->store);
	entities->own_moves = 0;
}
