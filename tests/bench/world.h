/* What a server sends to one player: a join with tables and terrain, then ticks in which a fifth of the
 * entities move. */
#pragma once

#include "sim/entity.h"
#include "sim/host.h"
#include "store/shadow.h"

enum { ENTITIES = 100, TICKS = 20 * HG_TICKS_PER_S };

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

void world_init(struct world *world, const struct hg_schema *schema);
void world_fini(struct world *world);
