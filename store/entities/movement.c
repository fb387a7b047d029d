#include <strings.h>

#include "base/alloc.h"
#include "store/entities/internal.h"

const char hg_flag_changed[] = "flag changed";

const char *hg_movement_flag_name(const struct hg_shadow *shadow, size_t bit)
{
	const struct hg_entity_fields *fields = shadow->entities->fields;

	return bit < fields->flags.count ? fields->flags.fields[bit]->name : NULL;
}

bool hg_movement_has(const struct hg_shadow *shadow, uint64_t flags, const char *name)
{
	for (; flags; flags &= flags - 1)
		if (!strcasecmp(hg_movement_flag_name(shadow, __builtin_ctzll(flags)), name))
			return true;
	return false;
}

void hg_movement_write(const struct hg_shadow *shadow, const struct hg_movement *movement,
		       struct hg_value *states)
{
	const struct hg_entity_fields *fields = shadow->entities->fields;

	for (size_t bit = 0; bit < fields->flags.count; bit++)
		hg_value_set_bool(hg_value_field(states, fields->flags.fields[bit]),
				  movement->flags >> bit & 1);
	hg_value_set_int(hg_value_field(states, fields->extra_jumps), movement->extra_jumps);
}

void hg_movement_fini(void *user, void *value)
{
	(void)user;
	free(((struct hg_movement *)value)->changes);
}

uint64_t hg_movement_set(const struct hg_shadow *shadow, struct hg_movement *movement, uint64_t flags,
			 bool by_server)
{
	uint64_t toggled = shadow->restoring ? 0 : flags ^ movement->flags;

	/* An entity that stands still has only its first change, and any other soon fills the ring. */
	if (toggled && movement->change_count < 2)
		movement->changes =
			hg_resize(movement->changes, movement->change_count ? HG_MOVEMENT_CHANGES : 1,
				  sizeof *movement->changes);
	if (toggled)
		movement->changes[movement->change_count++ % HG_MOVEMENT_CHANGES] =
			(struct hg_movement_change){ flags, toggled, shadow->now_us, by_server };
	movement->flags = flags;
	return toggled;
}

uint64_t hg_movement_replace(const struct hg_shadow *shadow, struct hg_movement *movement,
			     struct hg_view states)
{
	movement->extra_jumps =
		(int32_t)hg_view_int(hg_view_field(states, shadow->entities->fields->extra_jumps));
	return hg_movement_set(shadow, movement, hg_flag_run_read(&shadow->entities->fields->flags, states),
			       false);
}

void hg_movement_raise(const struct hg_shadow *shadow, struct hg_ref ref, uint64_t flags, uint64_t toggled,
		       bool by_server)
{
	if (!toggled || !hg_registry_handles(shadow->entities->shared->registry, hg_flag_changed))
		return;
	for (; toggled; toggled &= toggled - 1) {
		size_t bit = __builtin_ctzll(toggled);
		struct hg_flag_event event = { hg_movement_flag_name(shadow, bit), flags >> bit & 1,
					       by_server };

		hg_store_raise(shadow->entities->store, ref, hg_flag_changed, &event);
	}
}

/* The first row whose flags are set, and whose last is not, gives the answer. */
struct row {
	const char *set, *also, *unset, *answer;
};

static const char *look_up(const struct hg_shadow *shadow, uint64_t flags, const struct row *rows)
{
	for (; rows->set; rows++)
		if (hg_movement_has(shadow, flags, rows->set) &&
		    (!rows->also || hg_movement_has(shadow, flags, rows->also)) &&
		    (!rows->unset || !hg_movement_has(shadow, flags, rows->unset)))
			break;
	return rows->answer;
}

const char *hg_movement_state(const struct hg_shadow *shadow, uint64_t flags)
{
	static const struct row states[] = {
		{ "sleeping", NULL, NULL, "sleeping" },
		{ "mounting", NULL, NULL, "riding" },
		{ "sitting", NULL, NULL, "sitting" },
		{ "mantling", NULL, NULL, "mantling" },
		{ "climbing", NULL, NULL, "climbing" },
		{ "gliding", NULL, NULL, "gliding" },
		{ "flying", NULL, NULL, "flying" },
		{ "swimJumping", NULL, NULL, "swim-jumping" },
		{ "swimming", NULL, NULL, "swimming" },
		{ "rolling", NULL, NULL, "rolling" },
		{ "sliding", "crouching", NULL, "crouch-sliding" },
		{ "sliding", NULL, NULL, "sliding" },
		{ "jumping", "sprinting", NULL, "sprint-jumping" },
		{ "jumping", NULL, NULL, "jumping" },
		{ "fallingFar", NULL, NULL, "falling far" },
		{ "falling", NULL, NULL, "falling" },
		{ "forcedCrouching", NULL, NULL, "forced crouch" },
		{ "crouching", NULL, NULL, "crouching" },
		{ "sprinting", NULL, NULL, "sprinting" },
		{ "running", NULL, NULL, "running" },
		{ "walking", NULL, NULL, "walking" },
		{ "inFluid", "onGround", NULL, "wading" },
		{ "inFluid", NULL, NULL, "floating" },
		{ "onGround", NULL, NULL, "idle on the ground" },
		{ NULL, NULL, NULL, "idle" },
	};

	return look_up(shadow, flags, states);
}

/* The server's own creatures walk or run while they fly, jump or are horizontally idle, so those are no
 * conflict. */
static const struct row conflicts[HG_CONFLICTS] = {
	{ "idle", "sprinting", NULL, "idle with sprinting" },
	{ "onGround", "falling", NULL, "onGround with falling" },
	{ "onGround", "gliding", NULL, "onGround with gliding" },
	{ "swimming", NULL, "inFluid", "swimming without inFluid" },
	{ "sleeping", "sprinting", NULL, "sleeping with sprinting" },
	{ "sleeping", "flying", NULL, "sleeping with flying" },
	{ "sitting", "sprinting", NULL, "sitting with sprinting" },
	{ "climbing", "gliding", NULL, "climbing with gliding" },
};

static uint64_t mask_of(const struct hg_entity_fields *fields, const char *name)
{
	for (size_t bit = 0; name && bit < fields->flags.count; bit++)
		if (!strcasecmp(fields->flags.fields[bit]->name, name))
			return UINT64_C(1) << bit;
	return 0;
}

void hg_movement_resolve_conflicts(struct hg_entity_fields *fields)
{
	for (size_t i = 0; i < HG_CONFLICTS; i++) {
		uint64_t set = mask_of(fields, conflicts[i].set), also = mask_of(fields, conflicts[i].also);

		fields->conflicts[i].set = set && (also || !conflicts[i].also) ? set | also : 0;
		fields->conflicts[i].unset = mask_of(fields, conflicts[i].unset);
	}
}

const char *hg_movement_conflict(const struct hg_shadow *shadow, uint64_t flags)
{
	const struct hg_entity_fields *fields = shadow->entities->fields;

	for (size_t i = 0; i < HG_CONFLICTS; i++) {
		uint64_t set = fields->conflicts[i].set;

		if (set && (flags & (set | fields->conflicts[i].unset)) == set)
			return conflicts[i].answer;
	}
	return NULL;
}
