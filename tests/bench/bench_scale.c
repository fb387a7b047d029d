/* Play through "full" with ten times the players, the entities or the rules. docs/contribute/benchmarks.md
 * has the method, and trial.h the settings. */
#include <stdio.h>

#include "tests/bench/harness/play.h"

enum { FEW = 20, TIMES = 10, RUNS = 5, SECONDS = 2 };

static struct play_result per_update(const struct play *play, const struct play_result *result)
{
	struct play_result scaled = *result;

	for (size_t i = 0; i < scaled.proxy_us.count; i++)
		scaled.proxy_us.values[i] *=
			2.0 * (double)(play->players * play->ticks) / (double)play->updates;
	return scaled;
}

int main(void)
{
	static struct play_result base, players, entities, rules;
	int runs = trial_runs(RUNS), seconds = trial_seconds(SECONDS);
	struct play few, many, crowded;

	if (!trial_is_chosen(FULL))
		return 0;
	play_init(&few, FEW, ENTITIES, seconds);
	play_init(&many, (size_t)TIMES * FEW, ENTITIES, seconds);
	play_init(&crowded, FEW, (size_t)TIMES * ENTITIES, seconds);
	printf("Ten times as much in play, through full: %d runs of %d s\n", runs, seconds);
	for (int run = 0; run < runs; run++) {
		play_run(&crowded, (struct trial){ .contender = FULL }, &entities);
		play_run(&few, (struct trial){ .contender = FULL }, &base);
		play_run(&many, (struct trial){ .contender = FULL }, &players);
		play_run(&many, (struct trial){ .contender = FULL, .rule_sets = TIMES }, &rules);
	}
	play_print("20 players:", &base);
	play_print("20 players, 1,000 entities:", &entities);
	play_print("200 players:", &players);
	play_print("200 players, ten times the rules:", &rules);

	struct play_result few_us = per_update(&few, &base), crowded_us = per_update(&crowded, &entities);

	play_judge("players, for each packet", &players, &base, 1.3);
	play_judge("entities, for each update", &crowded_us, &few_us, 1.3);
	play_judge("rules, for each packet", &rules, &players, 1.3);
	play_fini(&few);
	play_fini(&many);
	play_fini(&crowded);
	return 0;
}
