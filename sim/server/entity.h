/* A creature or a player as the server keeps it: what happens to it, and how that is told. */
#pragma once

#include "sim/walker.h"

#define HG_SIM_HELD_ITEM "Weapon_Sword_Iron"

enum { HG_SIM_NAME_BYTES = 24 };

/* What can change. */
enum {
	HG_SIM_TRANSFORM = 1 << 0,
	HG_SIM_FLAGS = 1 << 1,
	HG_SIM_WOUNDS = 1 << 2,
	HG_SIM_POISONING = 1 << 3,
};

struct hg_sim_entity {
	int32_t id;       /* 0 in a free slot */
	bool gone;        /* it left in this tick */
	unsigned changed; /* in this tick */
	struct hg_walker walker;

	bool is_player;
	const char *model;
	char name[HG_SIM_NAME_BYTES];
	int health, health_change;
	unsigned poison_ticks;
};

/* One build's names, resolved. */
struct hg_sim_entity_layout {
	struct hg_motion motion;
	const struct hg_type *update;
	const struct hg_field *id, *components, *transform, *states;
};

void hg_sim_entity_layout_init(struct hg_sim_entity_layout *layout, const struct hg_schema *schema);

void hg_sim_entity_move(struct hg_sim_entity *entity, const struct hg_pose *to);
/* One tick of getting hurt, poisoned and healed. */
void hg_sim_entity_live(struct hg_sim_entity *entity, uint64_t tick);

/* What there is to tell of this tick. A player is not told of their own movement. */
unsigned hg_sim_entity_news(const struct hg_sim_entity *entity, bool own);
/* Fills an EntityUpdate: everything if it is the first, otherwise the news. */
void hg_sim_entity_put(const struct hg_sim_entity *entity, const struct hg_sim_entity_layout *layout,
		       bool first, bool own, struct hg_value *update);
/* Adds an operation to an EntityStatsUpdate. */
void hg_sim_put_stat(struct hg_value *stats, int stat, const char *op, int value);
