/* The player's own entity. The server does not echo it, so it follows what the client sends, as the server
 * does. */
#include <math.h>

#include "base/alloc.h"
#include "store/entities/internal.h"
#include "store/phrases.h"

enum { ACK_WITHIN_US = 5000000, READY_AFTER_US = 10000000, STEPS_PER_BLOCK = 10000 };

static const double ack_tolerance_squared = 0.001;

/* NULL while the server has not sent the entity. */
static void *own_component(const struct hg_shadow *shadow, int component)
{
	int64_t id = shadow->entities->own_id;

	return id == HG_NO_ENTITY ? NULL : hg_entity_ensure(shadow->entities, (int32_t)id, component);
}

static void set_flags(struct hg_shadow *shadow, struct hg_view states, bool by_server)
{
	struct hg_movement *movement = hg_view_present(states) ? own_component(shadow, HG_MOVEMENT) : NULL;

	if (!movement)
		return;

	uint64_t flags = movement->flags;
	const char *name;

	/* The server's packet has only some of the flags. */
	for (size_t bit = 0; by_server && (name = hg_movement_flag_name(shadow, bit)); bit++) {
		struct hg_view flag = hg_view_get(states, name);

		if (hg_view_present(flag))
			flags = (flags & ~(UINT64_C(1) << bit)) | (uint64_t)hg_view_bool(flag) << bit;
	}

	uint64_t toggled = by_server ? hg_movement_set(shadow, movement, flags, true)
				     : hg_movement_replace(shadow, movement, states);

	hg_movement_raise(shadow, hg_entities_own(shadow), movement->flags, toggled, by_server);
}

void hg_own_set_states(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	set_flags(shadow, hg_view_get(packet->view, "movementStates"), true);
}

static void pop_teleport(struct hg_entities *entities)
{
	memmove(entities->teleports, entities->teleports + 1,
		--entities->teleport_count * sizeof *entities->teleports);
}

/* Each mask has a bit for each of the three. False if that leaves one of them unknown. */
static bool merge_triple(const double sent[3], int64_t ignored, int64_t relative, bool known,
			 double values[3])
{
	for (size_t i = 0; i < 3; i++)
		if (!(ignored >> i & 1))
			values[i] = sent[i] + (relative >> i & 1 ? values[i] : 0);
	return known || !((ignored | relative) & 7);
}

/* The client adds angles as floats, and a snapshot can hold no more. */
static bool merge_angles(const double sent[3], int64_t ignored, int64_t relative, bool known,
			 double values[3])
{
	for (size_t i = 0; i < 3; i++)
		if (isnan(sent[i])) /* it is not set */
			ignored |= 1 << i;
	known = merge_triple(sent, ignored, relative, known, values);
	for (size_t i = 0; i < 3; i++) {
		volatile float rounded = (float)values[i]; /* else GCC 12 at -O2 leaves the rounding out */

		values[i] = rounded;
	}
	return known;
}

void hg_own_teleport(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_entities *entities = shadow->entities;
	const struct hg_entity_fields *fields = entities->fields;
	struct hg_view to = hg_view_get(packet->view, "modelTransform");
	int64_t ignored = hg_view_int(hg_view_get(packet->view, "ignoredTransformFields"));
	int64_t relative = hg_view_int(hg_view_get(packet->view, "relativeTransformFields"));
	struct hg_transform none = { 0 }, *own = own_component(shadow, HG_TRANSFORM);
	struct hg_teleport teleport = { .id = (int32_t)hg_view_int(hg_view_get(packet->view, "teleportId")),
					.sent_us = shadow->now_us,
					.target = { NAN, NAN, NAN } };
	double sent[3];

	if (!own)
		own = &none;
	if (hg_triple_read(&fields->position, to, sent)) {
		merge_triple(sent, ignored | relative, 0, true, teleport.target);
		if (merge_triple(sent, ignored, relative, own->has_position, own->position))
			hg_transform_jump(shadow, own, own->position);
	}
	if (hg_triple_read(&fields->body, to, sent))
		own->has_body = merge_angles(sent, ignored >> 3, relative >> 3, own->has_body, own->body);
	if (hg_triple_read(&fields->look, to, sent))
		own->has_look = merge_angles(sent, ignored >> 6, relative >> 6, own->has_look, own->look);
	if (entities->teleport_count == HG_MAX_TELEPORTS) {
		pop_teleport(entities);
		entities->teleports_in_step = false;
	}
	HG_APPEND(entities->teleports, entities->teleport_count, teleport);
}

static void check_place(struct hg_shadow *shadow, const struct hg_teleport *teleport, const double *position)
{
	double squared = 0;

	for (size_t i = 0; position && i < 3; i++)
		if (!isnan(teleport->target[i]))
			squared += (position[i] - teleport->target[i]) * (position[i] - teleport->target[i]);
	if (!(squared <= ack_tolerance_squared))
		hg_finding_raise(
			shadow, HG_TELEPORT_ACK_MISMATCH, shadow->entities->own_id,
			"Teleport %d was acknowledged %.3g blocks from its target, for which the server "
			"disconnects. Check for a "
			"modified client, or something between the two that edits ClientTeleport.",
			teleport->id, sqrt(squared));
}

static void acknowledge(struct hg_shadow *shadow, int32_t id, const double *position)
{
	struct hg_entities *entities = shadow->entities;
	bool expected = entities->teleport_count && entities->teleports[0].id == id;

	if (expected)
		check_place(shadow, &entities->teleports[0], position);
	else if (!entities->teleports_in_step)
		return; /* it may answer one from before the shadow began */
	else if (entities->teleport_count)
		hg_finding_raise(shadow, HG_TELEPORT_ACK_MISMATCH, entities->own_id,
				 "The client acknowledged teleport %d while %d was due, for which the server "
				 "disconnects. Check for a plugin "
				 "that sends ClientTeleport itself, or a modified client.",
				 id, entities->teleports[0].id);
	else
		hg_finding_raise(
			shadow, HG_TELEPORT_ACK_MISMATCH, entities->own_id,
			"The client acknowledged teleport %d while none was open, for which the server may "
			"disconnect. Check for a "
			"modified client.",
			id);
	if (entities->teleport_count)
		pop_teleport(entities);
	entities->teleports_in_step = true;
}

static bool is_on_its_mount(const struct hg_shadow *shadow, int64_t mount)
{
	const struct hg_entities *entities = shadow->entities;

	if (!mount || mount == entities->mount)
		return true;

	struct hg_view mounted =
		hg_entity_component(shadow, hg_entities_own(shadow), entities->shared->mounted);

	return hg_view_present(mounted) && hg_view_int(hg_view_get(mounted, "mountedToEntity")) == mount;
}

static void move(struct hg_shadow *shadow, struct hg_view sent, const double *absolute)
{
	const struct hg_entity_fields *fields = shadow->entities->fields;
	struct hg_transform *own = own_component(shadow, HG_TRANSFORM);
	double step[3];

	if (!own)
		return;
	hg_angles_merge(&fields->own.body, sent, own->body, &own->has_body);
	hg_angles_merge(&fields->own.look, sent, own->look, &own->has_look);
	if (!is_on_its_mount(shadow, hg_view_int(hg_view_field(sent, fields->own.mounted_to))))
		return;
	if (absolute) {
		hg_transform_move(shadow, own, absolute);
	} else if (own->has_position && hg_triple_read(&fields->own.relative, sent, step)) {
		for (size_t i = 0; i < 3; i++)
			step[i] = own->position[i] + step[i] / STEPS_PER_BLOCK;
		hg_transform_move(shadow, own, step);
	}
}

static void count_update(struct hg_shadow *shadow)
{
	struct hg_networked *networked = own_component(shadow, HG_NETWORKED);

	if (!networked)
		return;
	networked->updated_us = shadow->now_us;
	networked->updates++;
	shadow->entities->own_moves++;
}

void hg_own_move(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_entities *entities = shadow->entities;
	const struct hg_entity_fields *fields = entities->fields;
	struct hg_view ack = hg_view_field(packet->view, fields->own.ack);
	double position[3];
	const double *absolute =
		hg_triple_read(&fields->own.absolute, packet->view, position) ? position : NULL;

	if (hg_view_present(ack))
		acknowledge(shadow, (int32_t)hg_view_int(hg_view_get(ack, "teleportId")), absolute);
	if (!entities->ready)
		return;
	if (entities->own_id != HG_NO_ENTITY)
		hg_entity_prefetch(entities, (int32_t)entities->own_id,
				   1u << HG_TRANSFORM | 1u << HG_MOVEMENT);
	count_update(shadow);
	if (!entities->teleport_count)
		move(shadow, packet->view, absolute);
	set_flags(shadow, hg_view_field(packet->view, fields->own.states), false);
}

/* The client steers the NPC that it rides, so it has the mount where it says. The rider's own place
 * comes from ClientMovement alone. */
void hg_own_steer(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_entities *entities = shadow->entities;
	struct hg_view states = hg_view_get(packet->view, "movementStates");
	double position[3];

	if (!entities->mount)
		return;

	bool has_position = hg_triple_read(&entities->fields->mount.position, packet->view, position);
	struct hg_transform *mount = hg_entity_ensure(entities, entities->mount, HG_TRANSFORM);

	if (mount)
		hg_angles_merge(&entities->fields->mount.body, packet->view, mount->body, &mount->has_body);
	if (mount && has_position)
		hg_transform_move(shadow, mount, position);

	struct hg_movement *movement =
		hg_view_present(states) ? hg_entity_ensure(entities, entities->mount, HG_MOVEMENT) : NULL;

	if (movement) {
		uint64_t toggled = hg_movement_replace(shadow, movement, states);

		hg_movement_raise(shadow, hg_entity_locate(entities, entities->mount)->ref, movement->flags,
				  toggled, false);
	}
}

/* It may have held an acknowledgement. */
void hg_own_missed_move(struct hg_entities *entities)
{
	if (entities->teleport_count) {
		pop_teleport(entities);
		entities->teleports_in_step = false;
	}
}

void hg_own_tick(struct hg_shadow *shadow)
{
	struct hg_entities *entities = shadow->entities;
	struct hg_teleport *oldest = entities->teleport_count ? &entities->teleports[0] : NULL;

	entities->ready |=
		entities->own_id != HG_NO_ENTITY && shadow->now_us - entities->named_us > READY_AFTER_US;
	if (!oldest || oldest->reported || shadow->now_us - oldest->sent_us < ACK_WITHIN_US)
		return;
	oldest->reported = true;
	hg_finding_raise(
		shadow, HG_TELEPORT_UNACKNOWLEDGED, entities->own_id,
		"Teleport %d, sent at %s, has not been acknowledged for 5 s. Until it is, the server ignores "
		"where the player "
		"moves. Check the player's ping and whether their client is frozen or still loading.",
		oldest->id, hg_say_time(oldest->sent_us).text);
}

void hg_own_write_teleports(const struct hg_shadow *shadow, struct hg_snapshot *snapshot)
{
	const struct hg_entities *entities = shadow->entities;

	for (size_t i = 0; i < entities->teleport_count; i++) {
		struct hg_value *packet = hg_snapshot_begin(snapshot, "ClientTeleport");

		hg_value_set_int(hg_value_get(packet, "teleportId"), entities->teleports[i].id);
		hg_triple_write(&entities->fields->position, hg_value_get(packet, "modelTransform"),
				entities->teleports[i].target);
	}
}
