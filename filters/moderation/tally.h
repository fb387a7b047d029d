/* The strikes of each offender, in memory. A zeroed tally is empty. It has no lock. */
#pragma once

#include "base/table.h"
#include "filters/moderation/moderation.h"

/* Whoever fills a tally keeps it within these. An offender's entries then reach any step. */
enum { HG_TALLY_ENTRIES = 1000000, HG_OFFENDER_ENTRIES = HG_MAX_STRIKES };

struct hg_tally_entry {
	uint64_t id;
	int64_t time_us;
	unsigned count;
};

struct hg_tally_sheet {
	char key[HG_OFFENDER_KEY_BYTES];
	struct hg_tally_entry *entries; /* the oldest first */
	size_t count;
};

struct hg_tally {
	struct hg_table sheets; /* by key */
	size_t entry_count;
};

void hg_tally_fini(struct hg_tally *tally);
/* Takes the place of the offender's entry with this id. A count of 0 only removes that. */
void hg_tally_set(struct hg_tally *tally, const char *key, struct hg_tally_entry entry);
/* NULL for an offender without entries. It is valid until the next change. */
const struct hg_tally_sheet *hg_tally_sheet(const struct hg_tally *tally, const char *key);
/* The strikes that came after this time. */
unsigned hg_tally_count(const struct hg_tally *tally, const char *key, int64_t since_us);
