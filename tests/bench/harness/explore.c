#include "tests/bench/harness/explore.h"

enum { TRAIL_BYTES = 3500 * 1000 };

void explore_init(struct explore *explore)
{
	*explore = (struct explore){ 0 };
	for (size_t i = 0; i < EXPLORERS; i++) {
		traffic_add_trail(&explore->trails[i], i, TRAIL_BYTES);
		explore->columns += explore->trails[i].count;
		explore->bytes += explore->trails[i].bytes.len;
	}
}

void explore_fini(struct explore *explore)
{
	for (size_t i = 0; i < EXPLORERS; i++)
		reel_fini(&explore->trails[i]);
}

struct trial explore_run(const struct explore *explore, enum contender contender, int workers)
{
	struct trial trial = { .contender = contender, .players = EXPLORERS, .workers = workers };

	trial_init(&trial);
	trial_join(&trial, 0, EXPLORERS, &(struct reel){ 0 }, NULL, ENTITIES);
	trial_start_clocks(&trial);
	for (size_t i = 0; i < EXPLORERS; i++)
		load_send(&trial.load, i, LANE_CHUNKS, hg_buf_span(&explore->trails[i].bytes));
	trial_stop_clocks(&trial);
	for (size_t i = 0; i < EXPLORERS; i++)
		trial.sections += explore->trails[i].sections;
	trial_fini(&trial);
	return trial;
}
