/* Memory for each of 1,000 players who have joined and do nothing. docs/operate/performance.md has the
 * method, and trial.h the settings. */
#include <stdio.h>

#include "tests/bench/harness/trial.h"

enum { PLAYERS = 1000, JOINING_AT_ONCE = 10, RUNS = 1, TARGET_KIB = 200 };

struct result {
	struct samples each_kib, first_mib, flight_kib, rest_kib, cpu_percent;
};

static double flight_bytes(const struct trial *trial)
{
	return trial->contender == FULL ? proxy_metric(&trial->proxy, "hygate_record_flight_bytes") : 0;
}

static double kib_each(double bytes)
{
	return bytes / 1024 / (PLAYERS - JOINING_AT_ONCE);
}

static void measure(enum contender contender, struct result *result)
{
	struct trial trial = { .contender = contender, .players = PLAYERS };
	double first_bytes = 0, first_flight_bytes = 0;

	trial_init(&trial);
	for (size_t first = 0; first < PLAYERS; first += JOINING_AT_ONCE) {
		trial_join(&trial, first, JOINING_AT_ONCE, &traffic_get()->view, NULL, ENTITIES);
		/* By now it has everything that players share. */
		if (!first) {
			first_bytes = proxy_resident_bytes(&trial.proxy);
			first_flight_bytes = flight_bytes(&trial);
		}
	}
	load_pace(&trial.load, 1, 1, NULL, NULL);
	trial_start_clocks(&trial);
	load_pace(&trial.load, (size_t)trial_seconds(2), 1, NULL, NULL);
	trial_stop_clocks(&trial);

	double each_kib = kib_each(proxy_resident_bytes(&trial.proxy) - first_bytes);
	double flight_kib = kib_each(flight_bytes(&trial) - first_flight_bytes);

	samples_add(&result->each_kib, each_kib);
	samples_add(&result->flight_kib, flight_kib);
	samples_add(&result->rest_kib, each_kib - flight_kib);
	samples_add(&result->first_mib, first_bytes / (1 << 20));
	samples_add(&result->cpu_percent, 100 * trial.proxy_cpu_s / trial.wall_s);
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
			if (it == NGINX || it == BARE ? trial_is_named(it) : trial_is_chosen(it))
				measure(it, &results[it]);
	for (enum contender it = NGINX; it < CONTENDERS; it++)
		if (results[it].each_kib.count)
			printf("  %-7s %s KiB each, beyond %.0f MiB with the first %d; %.1f%% of a core\n",
			       contender_names[it], samples_text(&results[it].each_kib, 0),
			       samples_median(&results[it].first_mib), JOINING_AT_ONCE,
			       samples_median(&results[it].cpu_percent));
	trial_judge_figure("full, the flight recorder", &results[FULL].flight_kib, 0, "KiB each", 0);
	trial_judge_figure("full, all else", &results[FULL].rest_kib, 0, "KiB each", TARGET_KIB);
	return 0;
}
