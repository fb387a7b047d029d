/* What looks wrong in what a player was sent. docs/debug/sync.md describes each kind. */
#pragma once

#include "store/shadow.h"

enum hg_finding_kind {
	HG_NON_FINITE_TRANSFORM,
	HG_REMOVED_AND_UPDATED,
	HG_REMOVED_UNKNOWN_ENTITY,
	HG_SPAWN_WITHOUT_TRANSFORM,
	HG_STAT_BEFORE_INIT,
	HG_UNKNOWN_TABLE_ID,
	HG_BAD_CHUNK_DATA,
	HG_EDIT_IN_UNLOADED_CHUNK,
	HG_TELEPORT_UNACKNOWLEDGED,
	HG_TELEPORT_ACK_MISMATCH,
	HG_EQUIPMENT_BEFORE_MODEL,

	/* From here on they are information, not warnings. */
	HG_ENTITY_IN_UNLOADED_CHUNK,
	HG_ENTITY_BEYOND_VIEW,
	HG_CONFLICTING_MOVEMENT,
	HG_RAPID_UPDATES,
	HG_TICK_STALL,
	HG_STORE_FULL, /* a part has begun to evict */

	HG_FINDING_KINDS
};

enum { HG_FINDINGS_OF_A_KIND = 32 };

#define HG_NO_ENTITY INT64_MIN

/* One kind, about one entity or none. */
struct hg_finding {
	enum hg_finding_kind kind;
	int64_t entity;
	int64_t first_us, last_us;
	uint64_t count;
	char *text; /* of the first: what was seen, and what to check. It may hold a peer's text */
};

struct hg_findings {
	struct hg_finding *all; /* oldest first */
	size_t count;
	/* Optional. Hears of each new one, but not of its repeats. */
	void (*raised)(struct hg_shadow *shadow, const struct hg_finding *finding);

	/* private */
	size_t of_kind[HG_FINDING_KINDS];
};

struct hg_findings *hg_findings_new(void);
void hg_findings_free(struct hg_findings *findings);

const char *hg_finding_name(enum hg_finding_kind kind);
bool hg_finding_is_warning(enum hg_finding_kind kind);

/* At the shadow's present time; nothing during a snapshot. A repeat for the same entity is only counted, and
 * its text is not formatted. Past HG_FINDINGS_OF_A_KIND entities, the rest count toward the latest. */
void hg_finding_raise(struct hg_shadow *shadow, enum hg_finding_kind kind, int64_t entity, const char *format,
		      ...) HG_PRINTF(4);
/* Takes a finding from a snapshot's history, and copies the text. One that is known keeps the higher count.
 */
void hg_finding_adopt(struct hg_shadow *shadow, struct hg_finding finding, const char *text);
