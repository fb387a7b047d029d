/* Players in the world. Thirty times a second the server sends each of them an EntityUpdates, all at once,
 * and each sends a ClientMovement at a moment of its own. Each sees a herd of its own, so that no frame
 * repeats. */
#pragma once

#include "tests/bench/harness/trial.h"

struct play {
	size_t players, entities, ticks;
	struct reel view, *herds, *movements; /* the last two by player */
	struct hg_sim_entity witness;         /* one that the last player sees move in the last tick */
	size_t updates;                       /* of entities, in the measured ticks */
};

/* Microseconds of CPU time for each packet, whichever way it went. */
struct play_result {
	struct samples proxy_us, load_us;
	double late_share; /* of the generator's sends, in the worst run */
};

/* The players are a multiple of ten. */
void play_init(struct play *play, size_t players, size_t entities, int seconds);
void play_fini(struct play *play);

void play_run(const struct play *play, struct trial trial, struct play_result *result);
void play_print(const char *name, const struct play_result *result);
/* As trial_judge(), but gives no verdict on a figure that is not valid. */
void play_judge(const char *what, const struct play_result *these, const struct play_result *those,
		double limit);
