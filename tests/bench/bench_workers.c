/* Two workers against one, on chunks that never repeat: the work that costs the gateway most for what it
 * costs the load generator. docs/contribute/benchmarks.md has the method, and trial.h the settings. */
#include <stdio.h>
#include <unistd.h>

#include "tests/bench/harness/explore.h"

enum { RUNS = 5 };

int main(void)
{
	static struct {
		struct samples mb_per_s, cpu_ms, proxy_cores, load_cores;
	} results[2];
	int runs = trial_runs(RUNS);
	struct explore explore;

	if (!trial_is_chosen(FULL))
		return 0;
	explore_init(&explore);
	printf("Two workers against one: %d players get new chunks, on %ld cores, %d runs\n", EXPLORERS,
	       sysconf(_SC_NPROCESSORS_ONLN), runs);
	for (int run = 0; run < runs; run++) {
		for (int i = 0; i < 2; i++) {
			struct trial trial = explore_run(&explore, FULL, i + 1);
			double mb = (double)trial.bytes / 1e6;

			samples_add(&results[i].mb_per_s, mb / trial.wall_s);
			samples_add(&results[i].cpu_ms, trial.proxy_cpu_s * 1e3 / mb);
			samples_add(&results[i].proxy_cores, trial.proxy_cpu_s / trial.wall_s);
			samples_add(&results[i].load_cores, trial.load_cpu_s / trial.wall_s);
		}
	}
	for (int i = 0; i < 2; i++)
		printf("  %-7s %s MB/s; the gateway took %.2f cores and the generator %.2f\n",
		       i ? "two" : "one", samples_text(&results[i].mb_per_s, 0),
		       samples_median(&results[i].proxy_cores), samples_median(&results[i].load_cores));
	trial_judge("two / one, MB/s", &results[1].mb_per_s, &results[0].mb_per_s, 0);
	trial_judge("two / one, CPU time", &results[1].cpu_ms, &results[0].cpu_ms, 0);
	explore_fini(&explore);
	return 0;
}
