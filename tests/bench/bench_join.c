/* CPU time for a crowd that joins at once, and gets the same tables and chunks. docs/performance.md has the
 * method, and trial.h the settings. */
#include <stdio.h>

#include "tests/bench/harness/trial.h"

enum { PLAYERS = 50, RUNS = 5 };

static void measure(enum contender contender, struct samples *cpu_ms, struct samples *seconds)
{
	struct trial trial = { .contender = contender, .players = PLAYERS };

	trial_init(&trial);
	trial_start_clocks(&trial);
	trial_join(&trial, 0, PLAYERS, &traffic_get()->view, NULL, ENTITIES);
	trial_stop_clocks(&trial);
	trial_fini(&trial);
	if (contender != DIRECT)
		samples_add(cpu_ms, trial.proxy_cpu_s * 1e3 / PLAYERS);
	samples_add(seconds, trial.wall_s);
}

int main(void)
{
	static struct samples cpu_ms[CONTENDERS], seconds[CONTENDERS];
	const struct traffic *traffic = traffic_get();
	int runs = trial_runs(RUNS);

	printf("Join burst: %d players, %d runs\n", PLAYERS, runs);
	printf("  each gets %zu kB of tables and %zu sections in %zu kB, which inflate to %.1f MB\n",
	       traffic->tables.len / 1000, traffic->view.sections, traffic->view.bytes.len / 1000,
	       (double)traffic->world.join.bytes / 1e6);
	printf("  of that, the block table is %.1f MB and the item table %.1f MB\n",
	       (double)traffic->world.join.packets[0].payload.len / 1e6,
	       (double)traffic->world.join.packets[1].payload.len / 1e6);
	for (int run = 0; run < runs; run++)
		for (enum contender it = 0; it < CONTENDERS; it++)
			if (trial_is_chosen(it))
				measure(it, &cpu_ms[it], &seconds[it]);
	for (enum contender it = 0; it < CONTENDERS; it++)
		trial_print(contender_names[it], &seconds[it], 2, "s until all are in");
	for (enum contender it = 0; it < CONTENDERS; it++)
		trial_print(contender_names[it], &cpu_ms[it], 2, "CPU-ms a player");
	trial_judge("full / nginx", &cpu_ms[FULL], &cpu_ms[NGINX], 1);
	return 0;
}
