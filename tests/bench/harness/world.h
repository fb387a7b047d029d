/* What a server sends to one player: a join with tables and terrain, then ticks in which a fifth of the
 * entities move. */
#pragma once

#include "game/io/host.h"
#include "sim/server/entity.h"
#include "store/shadow.h"

enum { WORLD_SEED = 1, VIEW_RADIUS = 6, ENTITIES = 100, TICKS = 20 * HG_TICKS_PER_S };

/* Packets, as they are once they have been inflated. */
struct script {
	struct hg_observed_packet *packets;
	size_t count, bytes;
};

struct world {
	const struct hg_schema *schema;
	struct hg_builder builder;
	struct hg_arena payloads;
	struct hg_sim_entity_layout layout;
	struct hg_sim_entity entities[ENTITIES];
	struct script join, ticks;
};

void world_init(struct world *world, const struct hg_schema *schema);
void world_fini(struct world *world);

/* Calls `take` each time that the builder holds one of the column's packets. */
void world_write_column(struct world *world, int x, int z, void (*take)(struct world *, void *), void *user);
/* These leave an EntityUpdates in the builder. The first makes the herd, and shows it with the player, whose
 * id is count + 1. The second returns how many entities it tells of. */
void world_write_herd(struct world *world, struct hg_sim_entity *herd, int count, uint64_t seed);
size_t world_write_tick(struct world *world, struct hg_sim_entity *herd, int count, int tick);
