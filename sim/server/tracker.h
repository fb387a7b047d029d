/* The world's entities, and who has been told of which. An entity's update is encoded at most once a tick
 * for each build, however many players see it. A `schema_index` is a schema's place in the catalog.
 *
 * A tick is: step, send for each player, settle. */
#pragma once

#include "sim/server/entity.h"
#include "sim/server/server.h"

struct hg_sim_tracker;

/* Which entities one player knows. */
struct hg_sim_visible_set {
	bool *known; /* by slot */
};

struct hg_sim_tracker *hg_sim_tracker_new(const struct hg_sim_options *options);
void hg_sim_tracker_free(struct hg_sim_tracker *tracker);

const struct hg_motion *hg_sim_tracker_motion(const struct hg_sim_tracker *tracker, size_t schema_index);

/* A player's entity, at its spawn point. There is room for HG_SIM_MAX_PLAYERS, counting those that were
 * removed since the last settling. */
struct hg_sim_entity *hg_sim_tracker_add(struct hg_sim_tracker *tracker, const char *name,
					 struct hg_sim_visible_set *visible);
/* In a tick, before its step. */
void hg_sim_tracker_remove(struct hg_sim_entity *entity, struct hg_sim_visible_set *visible);
/* Sends a new player their own entity. */
void hg_sim_tracker_introduce(struct hg_sim_tracker *tracker, const struct hg_sim_entity *own,
			      struct hg_endpoint *endpoint, size_t schema_index);

void hg_sim_tracker_step(struct hg_sim_tracker *tracker, uint64_t tick);
/* One EntityUpdates, or none if nothing within range_blocks has changed. Then the animation, sound and
 * particles of a wound, one a tick at most. */
void hg_sim_tracker_send(struct hg_sim_tracker *tracker, const struct hg_sim_entity *own,
			 struct hg_sim_visible_set *visible, int range_blocks, struct hg_endpoint *endpoint,
			 size_t schema_index);
void hg_sim_tracker_settle(struct hg_sim_tracker *tracker);
