/* CPU time and delay for each packet of ordinary play. docs/operate/performance.md has the method, and
 * trial.h the settings.
 *
 *   make bench T=play
 *   BENCH_CONTENDERS=full BENCH_RUNS=1 BENCH_SECONDS=5 BENCH_DURING='perf record -g -p $PID' make bench
 * T=play
 */
#include <stdio.h>

#include "tests/bench/harness/play.h"

enum { PLAYERS = 200, FEW_PLAYERS = 5, RUNS = 5, SECONDS = 2 };

static void print_delays(const struct play_result results[CONTENDERS], double limit_ms)
{
	const struct play_result *full = &results[FULL], *direct = &results[DIRECT];
	struct samples added_ms = { 0 };

	for (enum contender it = 0; it < CONTENDERS; it++)
		if (results[it].p99_ms.count)
			printf("  %-7s %s ms of delay at the 99th percentile, and %.2f at the median\n",
			       contender_names[it], samples_text(&results[it].p99_ms, 2),
			       samples_median(&results[it].median_ms));
	for (size_t run = 0; run < HG_MIN(full->p99_ms.count, direct->p99_ms.count); run++)
		samples_add(&added_ms, full->p99_ms.values[run] - direct->p99_ms.values[run]);
	trial_judge_figure("full - direct, 99th percentile", &added_ms, 2, "ms",
			   play_is_valid(full) && play_is_valid(direct) ? limit_ms : 0);
}

static void measure_many(int runs, int seconds)
{
	static struct play_result results[CONTENDERS];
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
	play_judge("full / nginx", &results[FULL], &results[NGINX], 1);
	play_judge("bare / nginx", &results[BARE], &results[NGINX], 0.7);
	play_judge("full / bare", &results[FULL], &results[BARE], 0);
	play_judge("full / other", &results[FULL], &results[OTHER], 1);
	print_delays(results, 2);
	play_fini(&play);
}

static void measure_few(int runs, int seconds)
{
	static struct play_result results[CONTENDERS];
	struct play play;

	play_init(&play, FEW_PLAYERS, ENTITIES, seconds);
	printf("The same with %d players\n", FEW_PLAYERS);
	for (int run = 0; run < runs; run++)
		for (enum contender it = 0; it < CONTENDERS; it++)
			if (it == NGINX || it == BARE ? trial_is_named(it) : trial_is_chosen(it))
				play_run(&play, (struct trial){ .contender = it }, &results[it]);
	print_delays(results, 0.3);
	play_fini(&play);
}

int main(void)
{
	int runs = trial_runs(RUNS), seconds = trial_seconds(SECONDS);

	measure_many(runs, seconds);
	measure_few(runs, seconds);
	return 0;
}
