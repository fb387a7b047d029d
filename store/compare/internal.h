/* What the files of this folder share. */
#pragma once

#include "store/compare/compare.h"
#include "store/recent.h"
#include "store/terrain/packed.h"
#include "store/terrain/terrain.h"

enum {
	HG_COPIED_TEXT_BYTES = 48,
	HG_MAX_DIFFERENCES = 1000, /* with one other player, and again of the rows */
	HG_MAX_SECTION_DIFFERENCES = 16,
	HG_MAX_UNPACKED = 96, /* planes of the others; the subject's may be as many again */
	HG_MAX_BLOCK_NAMES = 256,
};

/* A position, or health as the first of three numbers. */
struct hg_measure {
	bool is_known;
	double value[3];
	struct hg_range range;
	int64_t changed_us, settled_us;
};

struct hg_entity_copy {
	int32_t id;
	bool is_present, is_removed, is_player;
	int64_t since_us; /* when it came or was removed */
	int64_t model_us, withheld_us;
	double size;
	uint64_t model_hash;
	struct hg_measure position, health;
	char name[HG_COPIED_TEXT_BYTES], model[HG_COPIED_TEXT_BYTES], rule[HG_COPIED_TEXT_BYTES];
};

struct hg_section_copy {
	struct hg_place at;
	int64_t since_us;
	uint64_t digests[HG_PLANES];                /* equal digests mean equal cells, but not the reverse */
	const struct hg_unpacked *cells[HG_PLANES]; /* NULL unless they may differ from another player's */
};

struct hg_unpacked {
	uint64_t digest;
	int32_t ids[HG_CELLS];
	uint8_t details[HG_CELLS]; /* a block's rotation, or a fluid's level */
	size_t name_count;
	struct hg_block_name {
		int32_t id;
		char text[HG_COPIED_TEXT_BYTES];
	} names[HG_MAX_BLOCK_NAMES];
};

/* An edit, or a dropped packet. */
struct hg_edit_copy {
	struct hg_place at;
	enum hg_plane_kind plane;
	bool is_of_section;
	int64_t time_us;
	char rule[HG_COPIED_TEXT_BYTES]; /* "" if it was delivered */
};

/* One player's world. */
struct hg_world_copy {
	char *name; /* escaped */
	int64_t now_us, own_id;
	int64_t edits_from_us; /* earlier edits are forgotten */
	bool has_settled, knows_all;
	int32_t radius;
	double distance; /* from the subject */
	struct hg_measure place;
	struct hg_entity_copy *entities;  /* by rising id */
	struct hg_section_copy *sections; /* by place */
	struct hg_edit_copy *edits;
	size_t entity_count, section_count, edit_count;
};

struct hg_comparison {
	enum hg_compare_scope scope;
	char *backend;
	bool in_world;
	uint8_t world[16];
	struct hg_world_copy subject, *others;
	struct hg_unpacked **unpacked;
	size_t other_count, unpacked_count;
	bool is_cut;
};

enum hg_mismatch_kind { HG_DIFF_MISSING, HG_DIFF_POSITION, HG_DIFF_HEALTH, HG_DIFF_MODEL, HG_DIFF_CELL };

struct hg_mismatch {
	enum hg_mismatch_kind kind;
	int32_t entity;
	struct hg_place block;
	const struct hg_world_copy *other;
	enum hg_plane_kind plane;
};

struct hg_mismatches {
	struct hg_mismatch *all;
	size_t count;
	bool is_cut;
};

/* copy.c. The searches give NULL if there is none. */
const struct hg_entity_copy *hg_copied_entity(const struct hg_world_copy *world, int32_t id);
struct hg_section_copy *hg_copied_section(const struct hg_world_copy *world, struct hg_place at);
/* The latest edit of a block that was delivered, or the latest packet for it that was dropped. */
const struct hg_edit_copy *hg_copied_edit(const struct hg_world_copy *world, struct hg_place block,
					  enum hg_plane_kind plane, bool dropped);
int hg_place_order(const void *left, const void *right);

/* differences.c */
void hg_mismatches_find(const struct hg_world_copy *subject, const struct hg_world_copy *other,
			struct hg_mismatches *out);
/* Whether the player lacks another player's entity, though it has been in their view for a while. */
bool hg_copy_misses(const struct hg_world_copy *world, const struct hg_entity_copy *entity);
