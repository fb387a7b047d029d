/* The components of a shadow's entities. These five are merged, and so have a form of their own. Every other
 * one that the game sends is registered under the game's name and kept as it came: see hg_entity_component().
 */
#pragma once

#include "decoders/view.h"
#include "store/recent.h"

/* Their numbers in every registry that hg_entities_registry() gives. */
enum { HG_NETWORKED, HG_TRANSFORM, HG_MOVEMENT, HG_STATS, HG_EFFECTS, HG_MERGED_COMPONENTS };

enum { HG_MOVEMENT_CHANGES = 8, HG_MAX_STATS = 64, HG_MAX_MODIFIERS = 64, HG_MAX_EFFECTS = 64 };

/* Every entity has it. */
struct hg_networked {
	int32_t id;
	float updates_per_s; /* over the latest whole second */
	int64_t first_us, updated_us;
	int64_t model_us; /* when its model last changed */
	uint64_t updates;

	/* private */
	uint64_t counted_updates;
	uint8_t condition_s[4]; /* how long each condition of info_checks.c has lasted */
};

struct hg_transform {
	bool has_position, has_body, has_look;
	double position[3];
	double body[3], look[3]; /* yaw, pitch and roll, in radians */
	double velocity[3];      /* blocks a second, from its latest positions; see hg_transform_speed() */
	int64_t moved_us;
	struct hg_recent recent;
	struct hg_recent_axis recent_axes[3];

	/* private */
	double sampled[3];
	int64_t sampled_us, bunch_end_us;
};

/* A bit for each flag, by its place among the build's: see hg_movement_flag_name(). */
struct hg_movement {
	uint64_t flags;
	int32_t extra_jumps;
	uint32_t change_count; /* ever; the latest is changes[(change_count - 1) % HG_MOVEMENT_CHANGES] */
	struct hg_movement_change {
		uint64_t flags, toggled;
		int64_t time_us : 63;
		bool by_server : 1; /* SetMovementStates */
	} * changes;                /* apart from the rest, since most updates change no flag */
};

struct hg_modifier {
	char *key;
	size_t key_bytes;
	bool on_max, multiplies;
	float amount;
};

struct hg_stats {
	struct hg_stat {
		int32_t index; /* in HG_TABLE_STATS */
		float value;
		struct hg_modifier *modifiers;
		size_t modifier_count;
	} * all;
	size_t count;
	struct hg_recent health;
	struct hg_recent_axis health_axis;
};

struct hg_effects {
	struct hg_effect {
		int32_t index;     /* in HG_TABLE_EFFECTS */
		float remaining_s; /* at applied_us; the countdown is not sent */
		bool infinite, debuff;
		int64_t applied_us;
	} * all;
	size_t count;
};
