/* What the files of the chunk store share. A player has columns, a column has sections, and a section has two
 * planes, blocks and fluids: each is packed data and a patch of mass edits, which players share, with this
 * player's latest few edits over them. */
#pragma once

#include <sys/queue.h>

#include "store/content.h"
#include "store/part.h"
#include "store/tables.h"
#include "store/terrain/planes.h"
#include "store/terrain/terrain.h"

/* A player has thousands, so it takes 16 bytes. */
struct hg_section {
	int32_t y;
	uint32_t pair;         /* see planes.h */
	int64_t since_us : 62; /* 0 if it came in a snapshot without history */
	uint64_t state : 2;    /* an enum hg_section_state; unknown while it has only fluids */
};

struct hg_terrain_column {
	int32_t xz[2];
	TAILQ_ENTRY(hg_terrain_column) by_age;
	struct hg_section *sections; /* by rising y; never empty */
	size_t count;
};

enum hg_note_kind {
	HG_NOTE_EDITED,
	HG_NOTE_EDIT_LOST, /* it came for a section that was not there */
	HG_NOTE_EDIT_DROPPED,
	HG_NOTE_UNLOADED,
	HG_NOTE_EVICTED,
	HG_NOTE_DROPPED,
};

enum hg_scope { HG_OF_BLOCK, HG_OF_SECTION, HG_OF_COLUMN, HG_OF_WORLD };

/* Something that happened, for hg_terrain_why(). */
struct hg_note {
	int64_t time_us;
	const struct hg_packet_type *packet; /* NULL for an eviction */
	char *rule;
	struct hg_place place; /* of a block if that is the scope, else of a section */
	struct hg_cell cell;
	uint8_t kind, scope, plane;
};

enum { HG_MAX_NOTES = 512 }; /* of blocks, and again of sections */

/* The latest notes. */
struct hg_notes {
	struct hg_note *ring;
	size_t count, oldest;
	bool overflowed; /* some are missing; never while there are none */
};

/* How much of the session the store has seen. */
enum hg_coverage { HG_NOTHING_YET, HG_COMPLETE, HG_PARTIAL };

struct hg_terrain {
	const struct hg_terrain_fields *fields;
	struct hg_table columns;
	struct hg_plane_pool *pool;
	/* The columns are ordered by when each was last sent a section, oldest first. */
	TAILQ_HEAD(hg_terrain_columns, hg_terrain_column) by_age;
	size_t sections, loaded, edits;
	enum hg_coverage coverage;
	bool reported_full;
	struct hg_notes of_blocks, of_sections;
};

/* The names that differ between the two planes. */
struct hg_plane_names {
	const char *noun;
	enum hg_table_kind table;
	const char *set, *edit_one, *edit_many; /* packets */
	const char *layers[HG_LAYERS];          /* the fields of an edit */
};

extern const struct hg_plane_names hg_plane_names[HG_PLANES];

#define HG_PLACE_ARGS(place) (place).x, (place).y, (place).z

static inline struct hg_place hg_section_around(struct hg_place block)
{
	return (struct hg_place){ block.x >> 5, block.y >> 5, block.z >> 5 };
}

static inline unsigned hg_cell_index(struct hg_place block)
{
	return (block.y & 31) << 10 | (block.z & 31) << 5 | (block.x & 31);
}

static inline const struct hg_plane *
hg_section_plane(const struct hg_terrain *terrain, const struct hg_section *section, enum hg_plane_kind kind)
{
	return &hg_planes_get(terrain->pool, section->pair)[kind];
}

static inline const struct hg_packed *hg_plane_packed(const struct hg_plane *plane)
{
	return hg_section_data_packed(plane->content);
}

static inline struct hg_edits hg_plane_patch(const struct hg_plane *plane)
{
	struct hg_span bytes = plane->patch ? plane->patch->bytes : hg_span(NULL, 0);

	return (struct hg_edits){ (const void *)bytes.p, bytes.len / sizeof(struct hg_edit) };
}

static inline struct hg_edits hg_plane_overlay(const struct hg_plane *plane)
{
	return plane->overlay ? (struct hg_edits){ plane->overlay->edits, plane->overlay->count }
			      : (struct hg_edits){ 0 };
}

/* sections.c. A pointer to a section lasts until the next call that changes any. */

struct hg_section *hg_sections_find(const struct hg_terrain *terrain, struct hg_place at);
struct hg_cell hg_plane_cell(const struct hg_plane *plane, unsigned index);
/* Replaces a plane; data.p is NULL for all zero. Returns what was read, or NULL if it is not kept. */
const struct hg_packed *hg_sections_load(struct hg_shadow *shadow, struct hg_place at,
					 enum hg_plane_kind kind, struct hg_span data,
					 const struct hg_observed_packet *packet);
void hg_sections_set_absent(struct hg_shadow *shadow, struct hg_place at);
/* False, with nothing done, if there is no plane to edit. */
bool hg_sections_edit(struct hg_shadow *shadow, struct hg_place at, enum hg_plane_kind kind,
		      const struct hg_edit *edits, size_t count);
/* A section, its column, or all. */
void hg_sections_drop(struct hg_shadow *shadow, struct hg_place at, enum hg_scope scope);

/* why.c */

/* Adds the note with the shadow's time, and copies the rule, which may be NULL. */
void hg_notes_add(struct hg_shadow *shadow, struct hg_note note, const char *rule);
void hg_notes_clear(struct hg_terrain *terrain);
/* The latest note about a section, or one of the scopes around it, among the kinds in this bit mask. */
const struct hg_note *hg_notes_latest(const struct hg_terrain *terrain, struct hg_place section,
				      unsigned kinds);

/* snapshot.c */

void hg_terrain_snapshot(const struct hg_shadow *shadow, struct hg_snapshot *snapshot);
