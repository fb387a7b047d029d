/* Players who each get chunks that nobody has had before, as fast as they come. */
#pragma once

#include "tests/bench/harness/trial.h"

enum { EXPLORERS = 16 };

struct explore {
	struct reel trails[EXPLORERS];
	size_t columns, bytes; /* of all trails */
};

void explore_init(struct explore *explore);
void explore_fini(struct explore *explore);

/* Returns the finished trial, for its clocks. */
struct trial explore_run(const struct explore *explore, enum contender contender, int workers);
