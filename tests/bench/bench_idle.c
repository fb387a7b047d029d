/* Memory for each of 1,000 players who have joined and do nothing. docs/performance.md has the method, and
 * trial.h the settings. */
#include <stdio.h>

#include "tests/bench/harness/trial.h"

enum { PLAYERS = 1000, JOINING_AT_ONCE = 10, RUNS = 1, TARGET_KIB = 256 };

struct result {
	struct samples each_kib, first_mib, flight_kib, cpu_percent;
};

static void measure(enum contender contender, struct result *result)
{
	struct trial trial = { .contender = contender, .players = PLAYERS };
	double first_bytes = 0;

	trial_init(&trial);
	for (size_t first = 0; first < PLAYERS; first += JOINING_AT_ONCE) {
		trial_join(&trial, first, JOINING_AT_ONCE, &traffic_get()->view, NULL, ENTITIES);
		/* By now it has everything that players share. */
		if (!first)
			first_bytes = proxy_resident_bytes(&trial.proxy);
	}
	load_pace(&trial.load, 1, 1, NULL, NULL);
	trial_start_clocks(&trial);
	load_pace(&trial.load, (size_t)trial_seconds(2), 1, NULL, NULL);
	trial_stop_clocks(&trial);
	samples_add(&result->each_kib,
		    (proxy_resident_bytes(&trial.proxy) - first_bytes) / 1024 / (PLAYERS - JOINING_AT_ONCE));
	samples_add(&result->first_mib, first_bytes / (1 << 20));
	samples_add(&result->cpu_percent, 100 * trial.proxy_cpu_s / trial.wall_s);
	if (contender == FULL)
		samples_add(&result->flight_kib,
			    proxy_metric(&trial.proxy, "hygate_record_flight_bytes") / 1024 / PLAYERS);
	trial_fini(&trial);
}

int main(void)
{
	static struct result results[CONTENDERS];
	int runs = trial_runs(RUNS);

	printf("Idle: %d players with %zu sections and %d entities each, %d runs\n", PLAYERS,
	       traffic_get()->view.sections, ENTITIES, runs);
	for (int run = 0; run < runs; run++)
		for (enum contender it = NGINX; it < CONTENDERS; it++)
			if (trial_is_chosen(it))
				measure(it, &results[it]);
	for (enum contender it = NGINX; it < CONTENDERS; it++)
		if (results[it].each_kib.count)
			printf("  %-7s %s KiB each, beyond %.0f MiB with the first %d; %.1f%% of a core\n",
			       contender_names[it], samples_text(&results[it].each_kib, 0),
			       samples_median(&results[it].first_mib), JOINING_AT_ONCE,
			       samples_median(&results[it].cpu_percent));
	if (results[FULL].each_kib.count)
		printf("  full's flight recorder holds %.0f KiB for each; the target, at most %d KiB in all, "
		       "%s\n",
		       samples_median(&results[FULL].flight_kib), TARGET_KIB,
		       samples_median(&results[FULL].each_kib) <= TARGET_KIB ? "holds" : "is MISSED");
	return 0;
}
