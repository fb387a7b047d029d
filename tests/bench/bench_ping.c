/* Round trips of Ping and Pong while that player and others each get 3 MB/s of new chunks.
 * docs/contribute/benchmarks.md has the method, and trial.h the settings. */
#include <stdio.h>

#include "base/alloc.h"
#include "tests/bench/harness/trial.h"

enum { PLAYERS = 4, BYTES_PER_S = 3 * 1000 * 1000, RUNS = 5, SECONDS = 2 };
/* These have no common factor, so that pings fall on every moment of a tick. */
enum { STEPS_PER_TICK = 100, STEPS_PER_PING = 11, STEPS_PER_S = STEPS_PER_TICK * HG_TICKS_PER_S };

static struct reel trails[PLAYERS], pings, pongs;

struct round {
	struct load *load;
	size_t columns_sent[PLAYERS];
	size_t sent, answered, timed; /* pings */
	double *sent_s, *trips_ms;
};

static void make_pings(size_t count)
{
	static const char *const types[] = { "Raw", "Direct", "Tick" };

	for (size_t id = 0; id < count; id++) {
		hg_put_int(traffic_begin("Ping"), "id", (int64_t)id);
		traffic_add(&pings);
		for (size_t i = 0; i < HG_COUNT(types); i++) {
			struct hg_value *pong = traffic_begin("Pong");

			hg_put_int(pong, "id", (int64_t)id);
			hg_put_text(pong, "type", types[i]);
			hg_buf_add(&pongs.bytes, traffic_frame());
		}
		HG_APPEND(pongs.ends, pongs.count, pongs.bytes.len);
	}
}

static void send_chunks(struct round *round, size_t player, size_t tick)
{
	const struct reel *trail = &trails[player];
	size_t *next = &round->columns_sent[player], due_bytes = (tick + 1) * BYTES_PER_S / HG_TICKS_PER_S;

	while (*next < trail->count && (!*next || trail->ends[*next - 1] < due_bytes))
		load_send(round->load, player, LANE_CHUNKS, reel_part(trail, (*next)++));
}

static void step(void *user, size_t i)
{
	struct round *round = user;

	for (size_t player = 0; i % STEPS_PER_TICK == 0 && player < PLAYERS; player++)
		send_chunks(round, player, i / STEPS_PER_TICK);
	if (i % STEPS_PER_PING)
		return;
	round->sent_s[round->sent] = wall_s();
	load_send(round->load, 0, LANE_DOWN, reel_part(&pings, round->sent++));
}

/* How many of the parts that were sent have arrived whole. All have the same length. */
static size_t arrived(const struct round *round, enum lane lane, const struct reel *reel, size_t sent)
{
	return sent - (load_under_way(round->load, 0, lane) + reel->ends[0] - 1) / reel->ends[0];
}

static void on_arrived(void *user, size_t player, enum lane lane)
{
	struct round *round = user;

	(void)player, (void)lane;
	while (round->answered < arrived(round, LANE_DOWN, &pings, round->sent))
		load_send(round->load, 0, LANE_UP, reel_part(&pongs, round->answered++));
	for (; round->timed < arrived(round, LANE_UP, &pongs, round->answered); round->timed++)
		round->trips_ms[round->timed] = (wall_s() - round->sent_s[round->timed]) * 1e3;
}

static void measure(enum contender contender, size_t steps, struct samples *median_ms, struct samples *p99_ms)
{
	struct trial trial = { .contender = contender, .players = PLAYERS };
	struct round round = { .load = &trial.load,
			       .sent_s = hg_alloc(pings.count, sizeof(double)),
			       .trips_ms = hg_alloc(pings.count, sizeof(double)) };

	trial_init(&trial);
	trial_join(&trial, 0, PLAYERS, &traffic_get()->view, NULL, ENTITIES);
	trial.load.arrived = on_arrived;
	trial.load.user = &round;
	trial_start_clocks(&trial);
	load_pace(&trial.load, steps, STEPS_PER_S, step, &round);
	trial_stop_clocks(&trial);
	for (size_t i = 0; i < PLAYERS; i++)
		trial.sections += trails[i].sections;
	trial_fini(&trial);
	if (round.timed != pings.count)
		bench_fail("%zu of %zu pings were answered", round.timed, pings.count);
	samples_add(median_ms, quantile(round.trips_ms, round.timed, 0.5));
	samples_add(p99_ms, quantile(round.trips_ms, round.timed, 0.99));
	free(round.sent_s);
	free(round.trips_ms);
}

int main(void)
{
	static struct samples median_ms[CONTENDERS], p99_ms[CONTENDERS];
	int runs = trial_runs(RUNS), seconds = trial_seconds(SECONDS);
	size_t steps = (size_t)seconds * STEPS_PER_S;

	make_pings((steps + STEPS_PER_PING - 1) / STEPS_PER_PING);
	for (size_t i = 0; i < PLAYERS; i++)
		traffic_add_trail(&trails[i], i, (size_t)seconds * BYTES_PER_S);
	printf("Ping while %d players each get %d MB/s of new chunks: %d runs of %d s and %zu pings\n",
	       PLAYERS, BYTES_PER_S / 1000000, runs, seconds, pings.count);
	for (int run = 0; run < runs; run++)
		for (enum contender it = 0; it < CONTENDERS; it++)
			if (trial_is_chosen(it))
				measure(it, steps, &median_ms[it], &p99_ms[it]);
	for (enum contender it = 0; it < CONTENDERS; it++)
		trial_print(contender_names[it], &median_ms[it], 2, "ms at the median");
	for (enum contender it = 0; it < CONTENDERS; it++)
		trial_print(contender_names[it], &p99_ms[it], 2, "ms at the 99th percentile");
	trial_judge("full / nginx", &p99_ms[FULL], &p99_ms[NGINX], 1.5);
	return 0;
}
