#include "sim/walker.h"

#include <math.h>

#include "sim/terrain.h"

/* In blocks and ticks. */
static const double speeds[HG_MOVES] = {
	[HG_MOVE_WALKING] = 0.08,
	[HG_MOVE_RUNNING] = 0.17,
	[HG_MOVE_SPRINTING] = 0.25,
	[HG_MOVE_SWIMMING] = 0.1,
};
static const double gravity = 0.035, jump_rise = 0.32, leash = 48, afloat_y = HG_TERRAIN_SEA_Y - 0.25;
static const double world_edge = 1e6;

enum { TICKS_PER_JUMP = 60, LEAST_GAIT_TICKS = 30, MORE_GAIT_TICKS = 60, SLIDE_TICKS = 15 };

static int block_of(double coordinate)
{
	return (int)floor(fmax(-world_edge, fmin(coordinate, world_edge)));
}

static double floor_at(uint64_t seed, double x, double z)
{
	return fmax(hg_terrain_height(seed, block_of(x), block_of(z)) + 1, afloat_y);
}

static unsigned flags_of(double y, double floor_y, double rise, enum hg_move gait)
{
	unsigned flags = y <= HG_TERRAIN_SEA_Y ? 1U << HG_MOVE_IN_FLUID : 0;

	if (y > floor_y)
		flags |= 1U << (rise > 0 ? HG_MOVE_JUMPING : HG_MOVE_FALLING);
	else
		flags |= 1U << (y <= afloat_y ? HG_MOVE_SWIMMING : HG_MOVE_ON_GROUND);
	if (gait == HG_MOVE_SLIDING)
		flags |= 1U << HG_MOVE_CROUCHING;
	if (gait != HG_MOVE_IDLE)
		return flags | 1U << gait;
	return flags | 1U << HG_MOVE_HORIZONTAL_IDLE | (y > floor_y ? 0 : 1U << HG_MOVE_IDLE);
}

struct hg_pose hg_pose_at_rest(uint64_t terrain_seed, double x, double z)
{
	double y = floor_at(terrain_seed, x, z);

	return (struct hg_pose){ .at = { x, y, z }, .flags = flags_of(y, y, 0, HG_MOVE_IDLE) };
}

void hg_walker_init(struct hg_walker *walker, uint64_t terrain_seed, uint64_t own_seed)
{
	*walker = (struct hg_walker){ .terrain_seed = terrain_seed, .rng = { own_seed } };
	walker->pose.yaw = (2 * hg_rng_unit(&walker->rng) - 1) * M_PI;
}

void hg_walker_place(struct hg_walker *walker, struct hg_point at)
{
	walker->pose.at = walker->home = at;
	walker->pose.flags = flags_of(at.y, floor_at(walker->terrain_seed, at.x, at.z), 0, HG_MOVE_IDLE);
	walker->rise = 0;
}

static void choose_gait(struct hg_walker *walker)
{
	static const enum hg_move gaits[] = { HG_MOVE_WALKING, HG_MOVE_RUNNING, HG_MOVE_SPRINTING };
	double to_x = walker->home.x - walker->pose.at.x, to_z = walker->home.z - walker->pose.at.z;

	walker->gait = gaits[hg_rng_below(&walker->rng, HG_COUNT(gaits))];
	walker->gait_ticks = LEAST_GAIT_TICKS + hg_rng_below(&walker->rng, MORE_GAIT_TICKS);
	walker->turn = (hg_rng_unit(&walker->rng) - 0.5) * 0.04;
	if (hypot(to_x, to_z) > leash) {
		walker->pose.yaw = atan2(-to_x, -to_z);
		walker->turn = 0;
	}
}

static void stride(struct hg_walker *walker)
{
	struct hg_pose *pose = &walker->pose;

	if (!walker->gait_ticks)
		choose_gait(walker);
	walker->gait_ticks--;

	double speed = speeds[pose->at.y <= afloat_y ? HG_MOVE_SWIMMING : walker->gait];

	pose->yaw = remainder(pose->yaw + walker->turn, 2 * M_PI);
	pose->at.x -= sin(pose->yaw) * speed;
	pose->at.z -= cos(pose->yaw) * speed;
	if (pose->flags & 1U << HG_MOVE_ON_GROUND && !hg_rng_below(&walker->rng, TICKS_PER_JUMP))
		walker->rise = jump_rise;
}

void hg_walker_step(struct hg_walker *walker, bool awake)
{
	struct hg_pose *pose = &walker->pose;

	if (!awake && pose->flags & 1U << HG_MOVE_IDLE)
		return;
	if (awake)
		stride(walker);

	double floor_y = floor_at(walker->terrain_seed, pose->at.x, pose->at.z);

	walker->rise -= gravity;
	pose->at.y += walker->rise;
	if (pose->at.y <= floor_y) {
		pose->at.y = floor_y;
		walker->rise = 0;
	}

	enum hg_move gait = pose->at.y <= afloat_y ? HG_MOVE_SWIMMING : walker->gait;

	/* A sprint ends in a slide. */
	if (gait == HG_MOVE_SPRINTING && walker->gait_ticks < SLIDE_TICKS && pose->at.y <= floor_y)
		gait = HG_MOVE_SLIDING;
	pose->flags = flags_of(pose->at.y, floor_y, walker->rise, awake ? gait : HG_MOVE_IDLE);
}
