#include "game/motion.h"

#include <math.h>

/* A relative position is three i16 in this unit. */
static const double steps_per_block = 10000;

static const char *const flag_names[HG_MOVES] = {
	[HG_MOVE_IDLE] = "idle",           [HG_MOVE_HORIZONTAL_IDLE] = "horizontalIdle",
	[HG_MOVE_WALKING] = "walking",     [HG_MOVE_RUNNING] = "running",
	[HG_MOVE_SPRINTING] = "sprinting", [HG_MOVE_JUMPING] = "jumping",
	[HG_MOVE_FALLING] = "falling",     [HG_MOVE_IN_FLUID] = "inFluid",
	[HG_MOVE_SWIMMING] = "swimming",   [HG_MOVE_ON_GROUND] = "onGround",
	[HG_MOVE_CROUCHING] = "crouching", [HG_MOVE_SLIDING] = "sliding",
};

static struct hg_axes axes_of(const struct hg_type *type)
{
	return (struct hg_axes){ hg_type_field(type, "x"), hg_type_field(type, "y"),
				 hg_type_field(type, "z") };
}

void hg_motion_init(struct hg_motion *motion, const struct hg_schema *schema)
{
	const struct hg_type *transform = hg_schema_type(schema, "ModelTransform");
	const struct hg_type *movement = hg_schema_type(schema, "ClientMovement");

	for (size_t i = 0; i < HG_MOVES; i++)
		motion->flags[i] = hg_type_field(hg_schema_type(schema, "MovementStates"), flag_names[i]);
	motion->yaw = hg_type_field(hg_schema_type(schema, "Direction"), "yaw");
	motion->position = axes_of(hg_schema_type(schema, "Position"));
	motion->step = axes_of(hg_schema_type(schema, "HalfFloatPosition"));
	motion->transform.position = hg_type_field(transform, "position");
	motion->transform.body = hg_type_field(transform, "bodyOrientation");
	motion->transform.look = hg_type_field(transform, "lookOrientation");
	motion->movement.states = hg_type_field(movement, "movementStates");
	motion->movement.relative = hg_type_field(movement, "relativePosition");
	motion->movement.absolute = hg_type_field(movement, "absolutePosition");
	motion->movement.body = hg_type_field(movement, "bodyOrientation");
	motion->movement.look = hg_type_field(movement, "lookOrientation");
	motion->movement.ack = hg_type_field(movement, "teleportAck");
}

void hg_motion_put_flags(const struct hg_motion *motion, struct hg_value *states, unsigned flags)
{
	for (size_t i = 0; i < HG_MOVES; i++)
		if (flags >> i & 1)
			hg_value_set_bool(hg_value_field(states, motion->flags[i]), true);
}

void hg_motion_put_position(const struct hg_motion *motion, struct hg_value *position, struct hg_point at)
{
	hg_value_set_float(hg_value_field(position, motion->position.x), at.x);
	hg_value_set_float(hg_value_field(position, motion->position.y), at.y);
	hg_value_set_float(hg_value_field(position, motion->position.z), at.z);
}

static void put_yaw(const struct hg_motion *motion, struct hg_value *direction, double yaw)
{
	hg_value_set_float(hg_value_field(direction, motion->yaw), (float)yaw);
}

void hg_motion_put_transform(const struct hg_motion *motion, struct hg_value *transform,
			     const struct hg_pose *pose)
{
	hg_motion_put_position(motion, hg_value_field(transform, motion->transform.position), pose->at);
	put_yaw(motion, hg_value_field(transform, motion->transform.body), pose->yaw);
	put_yaw(motion, hg_value_field(transform, motion->transform.look), pose->yaw);
}

static bool put_step(const struct hg_motion *motion, struct hg_value *movement, struct hg_point from,
		     struct hg_point to)
{
	double x = (to.x - from.x) * steps_per_block, y = (to.y - from.y) * steps_per_block,
	       z = (to.z - from.z) * steps_per_block;

	if (!(fabs(x) < INT16_MAX && fabs(y) < INT16_MAX && fabs(z) < INT16_MAX))
		return false;

	struct hg_value *step = hg_value_field(movement, motion->movement.relative);

	hg_value_set_int(hg_value_field(step, motion->step.x), lround(x));
	hg_value_set_int(hg_value_field(step, motion->step.y), lround(y));
	hg_value_set_int(hg_value_field(step, motion->step.z), lround(z));
	return true;
}

void hg_motion_put_movement(const struct hg_motion *motion, struct hg_value *movement,
			    const struct hg_pose *pose, const struct hg_point *from)
{
	hg_motion_put_flags(motion, hg_value_field(movement, motion->movement.states), pose->flags);
	if (!from || !put_step(motion, movement, *from, pose->at))
		hg_motion_put_position(motion, hg_value_field(movement, motion->movement.absolute), pose->at);
	put_yaw(motion, hg_value_field(movement, motion->movement.body), pose->yaw);
	put_yaw(motion, hg_value_field(movement, motion->movement.look), pose->yaw);
}

static struct hg_point point_of(const struct hg_axes *axes, struct hg_view view)
{
	return (struct hg_point){ hg_view_float(hg_view_field(view, axes->x)),
				  hg_view_float(hg_view_field(view, axes->y)),
				  hg_view_float(hg_view_field(view, axes->z)) };
}

struct hg_point hg_motion_position(const struct hg_motion *motion, struct hg_view position)
{
	return point_of(&motion->position, position);
}

struct hg_view hg_motion_position_of(struct hg_view entity_updates, int64_t id)
{
	struct hg_view position = { 0 };
	struct hg_iter entity = hg_view_iter(hg_view_get(entity_updates, "updates"));

	while (!hg_view_present(position) && hg_iter_next(&entity)) {
		struct hg_iter update = hg_view_iter(hg_view_get(entity.value, "updates"));
		bool is_it = hg_view_int(hg_view_get(entity.value, "networkId")) == id;

		while (is_it && !hg_view_present(position) && hg_iter_next(&update))
			position = hg_view_get(update.value, "transform.position");
	}
	return position;
}

void hg_motion_apply(const struct hg_motion *motion, struct hg_view movement, struct hg_pose *pose)
{
	struct hg_view states = hg_view_field(movement, motion->movement.states);
	struct hg_view absolute = hg_view_field(movement, motion->movement.absolute);
	struct hg_view body = hg_view_field(movement, motion->movement.body);

	if (hg_view_present(states)) {
		pose->flags = 0;
		for (size_t i = 0; i < HG_MOVES; i++)
			pose->flags |= (unsigned)hg_view_bool(hg_view_field(states, motion->flags[i])) << i;
	}
	if (hg_view_present(absolute)) {
		pose->at = hg_motion_position(motion, absolute);
	} else {
		struct hg_point step =
			point_of(&motion->step, hg_view_field(movement, motion->movement.relative));

		pose->at.x += step.x / steps_per_block;
		pose->at.y += step.y / steps_per_block;
		pose->at.z += step.z / steps_per_block;
	}
	if (hg_view_present(body))
		pose->yaw = hg_view_float(hg_view_field(body, motion->yaw));
}
