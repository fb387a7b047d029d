/* A body that roams the terrain near its home, a tick at a time. Creatures and bots both are one. */
#pragma once

#include "base/rng.h"
#include "game/motion.h"

struct hg_walker {
	struct hg_pose pose;
	struct hg_point home;
	uint64_t terrain_seed;
	struct hg_rng rng;
	enum hg_move gait;
	unsigned gait_ticks;
	double turn, rise; /* radians and blocks a tick */
};

/* The pose of a body at rest on the ground there, or afloat. */
struct hg_pose hg_pose_at_rest(uint64_t terrain_seed, double x, double z);

void hg_walker_init(struct hg_walker *walker, uint64_t terrain_seed, uint64_t own_seed);
/* Puts it there, and makes that its home. */
void hg_walker_place(struct hg_walker *walker, struct hg_point at);
/* One that is not `awake` lands, and then stays where it is. */
void hg_walker_step(struct hg_walker *walker, bool awake);
