/* The share of a core that one worker takes for 1,000 players at play. docs/operate/performance.md has the
 * method, and trial.h the settings. */
#include <stdio.h>

#include "tests/bench/harness/play.h"

enum { PLAYERS = 1000, RUNS = 1, SECONDS = 2, TARGET_PERCENT = 60 };

int main(void)
{
	static struct play_result result;
	int runs = trial_runs(RUNS), seconds = trial_seconds(SECONDS);
	struct play play;

	if (!trial_is_chosen(FULL))
		return 0;
	play_init(&play, PLAYERS, ENTITIES, seconds);
	printf("Capacity: %d players at play on one worker, %d runs of %d s\n", PLAYERS, runs, seconds);
	for (int run = 0; run < runs; run++)
		play_run(&play, (struct trial){ .contender = FULL }, &result);
	play_print("full", &result);
	trial_judge_figure("delay, 99th percentile", &result.p99_ms, 1, "ms", 0);
	trial_judge_figure("the generator", &result.load_share, 0, "percent of a core", 0);
	trial_judge_figure("the gateway", &result.proxy_share, 0, "percent of a core",
			   play_is_valid(&result) ? TARGET_PERCENT : 0);
	if (!play_is_valid(&result))
		puts("  the generator cannot drive so many players here, so there is no verdict");
	play_fini(&play);
	return 0;
}
