/* Players in the world. Thirty times a second the server sends each of them an EntityUpdates, all at once,
 * and each sends a ClientMovement at a moment of its own. Each sees a herd of its own, so that no frame
 * repeats. */
#pragma once

#include <stdatomic.h>

#include "tests/bench/harness/trial.h"

struct play {
	size_t players, entities, ticks;
	struct reel view, *herds, *movements; /* the last two by player */
	struct hg_sim_entity witness;         /* one that the last player sees move in the last tick */
	size_t updates;                       /* of entities, in the measured ticks */
};

struct play_result {
	struct samples proxy_us, load_us;       /* of CPU time for each packet, whichever way it went */
	struct samples proxy_share, load_share; /* of a core, in percent */
	struct samples median_ms, p99_ms;       /* from a packet's sending to its arrival */
	double late_share;                      /* of the generator's sends, in the worst run */
};

void play_init(struct play *play, size_t players, size_t entities, int seconds);
void play_fini(struct play *play);

/* Takes the players into the world, and through a third of a second of play. */
void play_join(const struct play *play, struct trial *trial);
/* Plays on from there until `stop` is set, and returns the longest delay of a packet in milliseconds. It uses
 * nothing but these arguments, so it may run on a thread of its own. */
double play_until(const struct play *play, struct load *load, const atomic_bool *stop);

void play_run(const struct play *play, struct trial trial, struct play_result *result);
/* Whether the generator kept its pace. */
bool play_is_valid(const struct play_result *result);
void play_print(const char *name, const struct play_result *result);
/* As trial_judge(), but gives no verdict on a figure that is not valid. */
void play_judge(const char *what, const struct play_result *these, const struct play_result *those,
		double limit);
