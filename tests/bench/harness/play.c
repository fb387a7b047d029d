#include "tests/bench/harness/play.h"

#include <math.h>
#include <stdio.h>

#include "base/alloc.h"

enum { WARM_TICKS = HG_TICKS_PER_S / 3, NEAR_RADIUS = 2, JOINING_AT_ONCE = 10 };

#define MAX_LATE_SHARE 0.05

static void make_herd(struct play *play, size_t player)
{
	struct world *world = &traffic_get()->world;
	struct hg_sim_entity *herd = hg_alloc(play->entities, sizeof *herd);

	world_write_herd(world, herd, (int)play->entities, player);
	traffic_add(&play->herds[player]);
	for (size_t tick = 0; tick < WARM_TICKS + play->ticks; tick++) {
		size_t updates = world_write_tick(world, herd, (int)play->entities, (int)tick);

		traffic_add(&play->herds[player]);
		play->updates += tick < WARM_TICKS ? 0 : updates;
	}
	for (size_t i = 0; i < play->entities; i++)
		if (herd[i].changed & HG_SIM_TRANSFORM)
			play->witness = herd[i];
	free(herd);
}

static void make_movements(struct play *play, size_t player)
{
	struct hg_walker walker;

	hg_walker_init(&walker, WORLD_SEED, ~player);
	hg_walker_place(&walker, hg_pose_at_rest(WORLD_SEED, 0, 0).at);
	for (size_t tick = 0; tick < WARM_TICKS + play->ticks; tick++) {
		struct hg_point from = walker.pose.at;

		hg_walker_step(&walker, true);
		hg_motion_put_movement(&traffic_get()->world.layout.motion, traffic_begin("ClientMovement"),
				       &walker.pose, tick % HG_TICKS_PER_S ? &from : NULL);
		traffic_add(&play->movements[player]);
	}
}

void play_init(struct play *play, size_t players, size_t entities, int seconds)
{
	*play = (struct play){ .players = players,
			       .entities = entities,
			       .ticks = (size_t)seconds * HG_TICKS_PER_S,
			       .herds = hg_alloc(players, sizeof *play->herds),
			       .movements = hg_alloc(players, sizeof *play->movements) };
	for (int x = -NEAR_RADIUS; x <= NEAR_RADIUS; x++)
		for (int z = -NEAR_RADIUS; z <= NEAR_RADIUS; z++)
			traffic_add_column(&play->view, x, z);
	for (size_t i = 0; i < players; i++) {
		make_herd(play, i);
		make_movements(play, i);
	}
}

void play_fini(struct play *play)
{
	for (size_t i = 0; i < play->players; i++) {
		reel_fini(&play->herds[i]);
		reel_fini(&play->movements[i]);
	}
	reel_fini(&play->view);
	free(play->herds);
	free(play->movements);
}

/* The ticks that have been sent on one lane of a player, and those that have arrived whole. */
struct progress {
	double *sent_s; /* by tick */
	size_t sent, arrived;
};

struct round {
	const struct play *play;
	struct load *load;
	size_t first_tick;
	struct progress (*lanes)[LANES]; /* by player */
	double *delays_ms;
	size_t delays;
};

/* Where a player's stream ends with this many ticks. A herd's first part is the herd itself. */
static size_t end_of(const struct play *play, size_t player, enum lane lane, size_t ticks)
{
	return lane == LANE_DOWN ? play->herds[player].ends[ticks] : play->movements[player].ends[ticks - 1];
}

static void on_arrived(void *user, size_t player, enum lane lane)
{
	struct round *round = user;
	struct progress *it = &round->lanes[player][lane];
	size_t reached =
		end_of(round->play, player, lane, it->sent) - load_under_way(round->load, player, lane);

	while (it->arrived < it->sent && end_of(round->play, player, lane, it->arrived + 1) <= reached)
		round->delays_ms[round->delays++] = (wall_s() - it->sent_s[it->arrived++]) * 1e3;
}

static void round_init(struct round *round, const struct play *play, struct load *load, size_t first_tick)
{
	size_t ticks = WARM_TICKS + play->ticks;

	*round = (struct round){ .play = play,
				 .load = load,
				 .first_tick = first_tick,
				 .lanes = hg_alloc(play->players, sizeof *round->lanes),
				 .delays_ms = hg_alloc(2 * play->players * ticks, sizeof(double)) };
	for (size_t player = 0; player < play->players; player++)
		for (enum lane lane = LANE_UP; lane <= LANE_DOWN; lane++)
			round->lanes[player][lane] =
				(struct progress){ hg_alloc(ticks, sizeof(double)), first_tick, first_tick };
	load->arrived = on_arrived;
	load->user = round;
}

static void round_fini(struct round *round)
{
	round->load->arrived = NULL;
	for (size_t player = 0; player < round->play->players; player++)
		for (enum lane lane = LANE_UP; lane <= LANE_DOWN; lane++)
			free(round->lanes[player][lane].sent_s);
	free(round->lanes);
	free(round->delays_ms);
}

static void send_timed(struct round *round, size_t player, enum lane lane, struct hg_span frame)
{
	struct progress *it = &round->lanes[player][lane];

	it->sent_s[it->sent++] = wall_s();
	load_send(round->load, player, lane, frame);
}

static void step(void *user, size_t i)
{
	struct round *round = user;
	const struct play *play = round->play;
	size_t tick = round->first_tick + i / play->players, mover = i % play->players;

	for (size_t player = 0; !mover && player < play->players; player++)
		send_timed(round, player, LANE_DOWN, reel_part(&play->herds[player], 1 + tick));
	send_timed(round, mover, LANE_UP, reel_part(&play->movements[mover], tick));
}

/* Returns the share of sends that were late. */
static double play_ticks(struct round *round, size_t count)
{
	size_t players = round->play->players, steps = count * players;
	size_t late = load_pace(round->load, steps, (double)players * HG_TICKS_PER_S, step, round);

	round->first_tick += count;
	return (double)late / (double)steps;
}

void play_join(const struct play *play, struct trial *trial)
{
	struct round round;

	for (size_t first = 0; first < play->players; first += JOINING_AT_ONCE)
		trial_join(trial, first, HG_MIN(JOINING_AT_ONCE, play->players - first), &play->view,
			   play->herds, play->entities);
	round_init(&round, play, &trial->load, 0);
	play_ticks(&round, WARM_TICKS);
	load_settle(&trial->load);
	round_fini(&round);
}

double play_until(const struct play *play, struct load *load, const atomic_bool *stop)
{
	struct round round;

	round_init(&round, play, load, WARM_TICKS);
	do {
		if (round.first_tick == WARM_TICKS + play->ticks)
			bench_fail("the players have nothing left to send after %zu s",
				   play->ticks / HG_TICKS_PER_S);
		play_ticks(&round, 1);
	} while (!*stop);
	load_settle(load);

	double longest_ms = quantile(round.delays_ms, round.delays, 1);

	round_fini(&round);
	return longest_ms;
}

void play_run(const struct play *play, struct trial trial, struct play_result *result)
{
	struct round round;

	trial.players = play->players;
	trial_init(&trial);
	play_join(play, &trial);
	round_init(&round, play, &trial.load, WARM_TICKS);
	trial_start_clocks(&trial);
	result->late_share = fmax(result->late_share, play_ticks(&round, play->ticks));
	trial_stop_clocks(&trial);
	if (round.delays != trial.packets)
		bench_fail("%zu of %zu packets were timed", round.delays, trial.packets);
	samples_add(&result->median_ms, quantile(round.delays_ms, round.delays, 0.5));
	samples_add(&result->p99_ms, quantile(round.delays_ms, round.delays, 0.99));
	round_fini(&round);
	trial_check_entity(&trial, play->players - 1, &play->witness);
	trial_fini(&trial);
	samples_add(&result->proxy_us, trial.proxy_cpu_s * 1e6 / (double)trial.packets);
	samples_add(&result->load_us, trial.load_cpu_s * 1e6 / (double)trial.packets);

	/* By the game's clock: a proxy that falls behind must not look cheaper for taking longer. */
	double game_s = (double)play->ticks / HG_TICKS_PER_S;

	samples_add(&result->proxy_share, 100 * trial.proxy_cpu_s / game_s);
	samples_add(&result->load_share, 100 * trial.load_cpu_s / game_s);
}

bool play_is_valid(const struct play_result *result)
{
	return result->late_share <= MAX_LATE_SHARE;
}

void play_print(const char *name, const struct play_result *result)
{
	if (!result->proxy_us.count)
		return;
	printf("  %-7s %s CPU-us a packet; the generator took %.1f", name, samples_text(&result->proxy_us, 1),
	       samples_median(&result->load_us));
	if (result->late_share)
		printf(", and was a tick late with up to %.1f%%", 100 * result->late_share);
	if (!play_is_valid(result))
		printf("; NOT VALID, since late packets go together and cost less");
	putchar('\n');
}

void play_judge(const char *what, const struct play_result *these, const struct play_result *those,
		double limit)
{
	bool valid = play_is_valid(these) && play_is_valid(those);

	trial_judge(what, &these->proxy_us, &those->proxy_us, valid ? limit : 0);
}
