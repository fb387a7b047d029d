/* CPU time for a crowd that joins at once, and gets the same tables and chunks, and the longest pause that it
 * causes for those who play meanwhile. docs/operate/performance.md has the method, and trial.h the settings.
 */
#include <stdio.h>

#include "tests/bench/harness/play.h"

enum { PLAYERS = 50, RUNS = 5 };
/* So many send a movement every 0.67 ms, so that no longer pause goes unseen. */
enum { BYSTANDERS = 50, MAX_BURST_S = 15 };

struct bystanders {
	const struct play *play;
	struct trial trial;
	atomic_bool stop;
	double longest_ms;
};

static void play_on(void *user)
{
	struct bystanders *others = user;

	others->longest_ms = play_until(others->play, &others->trial.load, &others->stop);
}

/* The bystanders have a thread of their own, since the generator of the burst pauses for longer than the
 * gateway does. */
static double measure_pause_ms(enum contender contender, const struct play *play)
{
	struct bystanders others = { .play = play, .trial.players = BYSTANDERS };
	struct trial trial = { .contender = contender, .players = PLAYERS, .bystanders = &others.trial };
	uv_thread_t thread;

	trial_init(&trial);
	play_join(play, &others.trial);
	if (uv_thread_create(&thread, play_on, &others))
		bench_fail("no thread for the bystanders");
	trial_join(&trial, 0, PLAYERS, &traffic_get()->view, NULL, ENTITIES);
	others.stop = true;
	uv_thread_join(&thread);
	trial_fini(&trial);
	return others.longest_ms;
}

static void print_pauses(int runs)
{
	struct samples direct_ms = { 0 }, full_ms = { 0 };
	struct play play;

	play_init(&play, BYSTANDERS, ENTITIES, MAX_BURST_S);
	printf("The same burst while %d others play\n", BYSTANDERS);
	for (int run = 0; run < runs; run++) {
		if (trial_is_chosen(DIRECT))
			samples_add(&direct_ms, measure_pause_ms(DIRECT, &play));
		if (trial_is_chosen(FULL))
			samples_add(&full_ms, measure_pause_ms(FULL, &play));
	}
	trial_judge_figure("direct, their longest pause", &direct_ms, 1, "ms", 0);
	trial_judge_figure("full, their longest pause", &full_ms, 1, "ms", 5);
	play_fini(&play);
}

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
	trial_judge("full / nginx", &cpu_ms[FULL], &cpu_ms[NGINX], 0.8);
	print_pauses(runs);
	return 0;
}
