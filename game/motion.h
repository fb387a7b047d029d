/* Poses on the wire. Movement is most of the traffic, so its fields are resolved once for each build. */
#pragma once

#include "decoders/value.h"

/* Bit numbers in hg_pose.flags. They are hygate's own, and hg_motion maps them to each build's fields. */
enum hg_move {
	HG_MOVE_IDLE,
	HG_MOVE_HORIZONTAL_IDLE,
	HG_MOVE_WALKING,
	HG_MOVE_RUNNING,
	HG_MOVE_SPRINTING,
	HG_MOVE_JUMPING,
	HG_MOVE_FALLING,
	HG_MOVE_IN_FLUID,
	HG_MOVE_SWIMMING,
	HG_MOVE_ON_GROUND,
	HG_MOVE_CROUCHING,
	HG_MOVE_SLIDING,
	HG_MOVES
};

struct hg_point {
	double x, y, z;
};

struct hg_pose {
	struct hg_point at;
	double yaw;
	unsigned flags;
};

/* The fields of a struct that holds x, y and z. */
struct hg_axes {
	const struct hg_field *x, *y, *z;
};

struct hg_motion {
	const struct hg_field *flags[HG_MOVES], *yaw;
	struct hg_axes position, step;
	struct {
		const struct hg_field *position, *body, *look;
	} transform;
	struct {
		const struct hg_field *states, *relative, *absolute, *body, *look, *ack;
	} movement;
};

void hg_motion_init(struct hg_motion *motion, const struct hg_schema *schema);

/* A MovementStates. */
void hg_motion_put_flags(const struct hg_motion *motion, struct hg_value *states, unsigned flags);
/* A Position. */
void hg_motion_put_position(const struct hg_motion *motion, struct hg_value *position, struct hg_point at);
/* A ModelTransform. */
void hg_motion_put_transform(const struct hg_motion *motion, struct hg_value *transform,
			     const struct hg_pose *pose);
/* A ClientMovement. The position is relative to `from`, unless that is NULL or too far away. */
void hg_motion_put_movement(const struct hg_motion *motion, struct hg_value *movement,
			    const struct hg_pose *pose, const struct hg_point *from);

/* A Position. */
struct hg_point hg_motion_position(const struct hg_motion *motion, struct hg_view position);
/* The first Position that an EntityUpdates gives that entity; absent if it gives none. */
struct hg_view hg_motion_position_of(struct hg_view entity_updates, int64_t id);
/* Changes what a ClientMovement changes. */
void hg_motion_apply(const struct hg_motion *motion, struct hg_view movement, struct hg_pose *pose);
