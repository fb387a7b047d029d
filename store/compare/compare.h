/* Where one player's world differs from that of others who should see the same. A comparison copies what it
 * needs and keeps no pointer into a shadow, so it can be taken to each player's thread in turn.
 *
 * What is too far away for a player to be sent does not count. A block differs by its id or rotation, and a
 * fluid by its id or level. A missing player may be one whom the server hides on purpose. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "store/shadow.h"

struct hg_compared {
	const struct hg_shadow *shadow;
	const char *name;
	const char *backend; /* players are compared only if theirs are equal; NULL is "" */
	int64_t now_us;      /* the shadow's own clock counts if that is later */
};

enum hg_compare_scope {
	HG_COMPARE_PAIR,
	HG_COMPARE_NEARBY,  /* with those in the subject's view radius */
	HG_COMPARE_WITNESS, /* the same, without terrain, for hg_comparison_witness() */
};

struct hg_comparison *hg_comparison_new(struct hg_compared subject, enum hg_compare_scope scope);
/* Takes NULL. */
void hg_comparison_free(struct hg_comparison *comparison);
/* Leaves out a player who is elsewhere. */
void hg_comparison_add(struct hg_comparison *comparison, struct hg_compared other);
/* After the others: copies the subject's terrain where theirs may differ. */
void hg_comparison_complete(struct hg_comparison *comparison, const struct hg_shadow *subject);

/* A new array of rows with `time`, `kind`, `entity` or `block`, `text`, and `has`: what the subject has and
 * what the other has. A peer's text is escaped. Appends a sentence to the note if there is no row, or if
 * some are left out. */
json_t *hg_comparison_rows(const struct hg_comparison *comparison, struct hg_buf *note);
/* Appends a line on the nearest player who sees an entity of this id or name that the subject lacks. */
void hg_comparison_witness(const struct hg_comparison *comparison, const char *id_or_name,
			   struct hg_buf *out);

/* The rows for two players of this thread. */
json_t *hg_compare_pair(struct hg_compared subject, struct hg_compared other, struct hg_buf *note);
