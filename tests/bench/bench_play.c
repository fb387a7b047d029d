/* CPU time for each packet of ordinary play. docs/performance.md has the method, and trial.h the settings.
 *
 *   make bench T=play
 *   BENCH_CONTENDERS=full BENCH_RUNS=1 BENCH_SECONDS=5 BENCH_DURING='perf record -g -p $PID' make bench
 * T=play
 */
#include <stdio.h>

#include "tests/bench/harness/play.h"

enum { PLAYERS = 200, RUNS = 5, SECONDS = 2 };

int main(void)
{
	static struct play_result results[CONTENDERS];
	int runs = trial_runs(RUNS), seconds = trial_seconds(SECONDS);
	struct play play;

	play_init(&play, PLAYERS, ENTITIES, seconds);
	printf("Play: %d players, %d entities in view, %d runs of %d s\n", PLAYERS, ENTITIES, runs, seconds);
	printf("  an EntityUpdates tells of %.1f entities in %zu bytes, and a ClientMovement has %zu\n",
	       (double)play.updates / (double)(PLAYERS * play.ticks),
	       (play.herds->bytes.len - play.herds->ends[0]) / play.movements->count,
	       play.movements->bytes.len / play.movements->count);
	for (int run = 0; run < runs; run++)
		for (enum contender it = 0; it < CONTENDERS; it++)
			if (trial_is_chosen(it))
				play_run(&play, (struct trial){ .contender = it }, &results[it]);
	for (enum contender it = 0; it < CONTENDERS; it++)
		play_print(contender_names[it], &results[it]);
	play_judge("full / bare", &results[FULL], &results[BARE], 1.3);
	play_judge("bare / nginx", &results[BARE], &results[NGINX], 2);
	play_judge("full / other", &results[FULL], &results[OTHER], 1);
	play_fini(&play);
	return 0;
}
