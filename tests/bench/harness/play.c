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

struct round {
	const struct play *play;
	struct load *load;
	size_t first_tick;
};

static void step(void *user, size_t i)
{
	const struct round *round = user;
	const struct play *play = round->play;
	size_t tick = round->first_tick + i / play->players, mover = i % play->players;

	for (size_t player = 0; !mover && player < play->players; player++)
		load_send(round->load, player, LANE_DOWN, reel_part(&play->herds[player], 1 + tick));
	load_send(round->load, mover, LANE_UP, reel_part(&play->movements[mover], tick));
}

/* Returns the share of sends that were late. */
static double play_ticks(const struct play *play, struct load *load, size_t first, size_t count)
{
	size_t steps = count * play->players;
	size_t late = load_pace(load, steps, (double)play->players * HG_TICKS_PER_S, step,
				&(struct round){ play, load, first });

	return (double)late / (double)steps;
}

void play_run(const struct play *play, struct trial trial, struct play_result *result)
{
	trial.players = play->players;
	trial_init(&trial);
	for (size_t first = 0; first < play->players; first += JOINING_AT_ONCE)
		trial_join(&trial, first, JOINING_AT_ONCE, &play->view, play->herds, play->entities);
	play_ticks(play, &trial.load, 0, WARM_TICKS);
	load_settle(&trial.load);
	trial_start_clocks(&trial);
	result->late_share = fmax(result->late_share, play_ticks(play, &trial.load, WARM_TICKS, play->ticks));
	trial_stop_clocks(&trial);
	trial_check_entity(&trial, play->players - 1, &play->witness);
	trial_fini(&trial);
	samples_add(&result->proxy_us, trial.proxy_cpu_s * 1e6 / (double)trial.packets);
	samples_add(&result->load_us, trial.load_cpu_s * 1e6 / (double)trial.packets);
}

void play_print(const char *name, const struct play_result *result)
{
	if (!result->proxy_us.count)
		return;
	printf("  %-7s %s CPU-us a packet; the generator took %.1f", name, samples_text(&result->proxy_us, 1),
	       samples_median(&result->load_us));
	if (result->late_share)
		printf(", and was a tick late with up to %.1f%%", 100 * result->late_share);
	if (result->late_share > MAX_LATE_SHARE)
		printf("; NOT VALID, since late packets go together and cost less");
	putchar('\n');
}

void play_judge(const char *what, const struct play_result *these, const struct play_result *those,
		double limit)
{
	bool valid = fmax(these->late_share, those->late_share) <= MAX_LATE_SHARE;

	trial_judge(what, &these->proxy_us, &those->proxy_us, valid ? limit : 0);
}
