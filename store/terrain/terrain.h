/* The chunk store: the sections that a player holds, kept packed, with the edits made since. */
#pragma once

#include "base/buf.h"
#include "store/shadow.h"

enum { HG_SECTION_BLOCKS = 32 };

/* Of a block, or of a section: a block's shifted right by 5. */
struct hg_place {
	int32_t x, y, z;
};

enum hg_section_state {
	HG_SECTION_UNKNOWN, /* never sent, unloaded, or evicted */
	HG_SECTION_ABSENT,  /* known to be empty */
	HG_SECTION_LOADED,
	HG_SECTION_DAMAGED, /* sent, but its data could not be read */
};

struct hg_block_state {
	int32_t id, filler, rotation;
	int32_t fluid, fluid_level;
};

enum hg_section_state hg_terrain_section(const struct hg_shadow *shadow, struct hg_place section);
/* Whether any section of the column is known. */
bool hg_terrain_has_column(const struct hg_shadow *shadow, int32_t x, int32_t z);
/* Whether it has seen every chunk packet and has evicted nothing, so that what it lacks the client lacks. */
bool hg_terrain_is_complete(const struct hg_shadow *shadow);
/* How many are loaded. */
size_t hg_terrain_count(const struct hg_shadow *shadow);
/* False unless its section is loaded. */
bool hg_terrain_block(const struct hg_shadow *shadow, struct hg_place block, struct hg_block_state *out);
/* Visits every section that is not unknown, in no order. */
void hg_terrain_each(const struct hg_shadow *shadow,
		     void (*visit)(void *user, struct hg_place section, enum hg_section_state state),
		     void *user);

/* Appends plain sentences, a line each: its section's state, its value and its last edits. A peer's text is
 * escaped. */
void hg_terrain_why(const struct hg_shadow *shadow, struct hg_place block, struct hg_buf *out);
