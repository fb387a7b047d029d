/* A snapshot's history: what a shadow knows that no packet can say, as JSON. It holds what the checks rest
 * on, the findings so far, and what `why` tells of the past. docs/contribute/formats.md gives the format. */
#pragma once

#include <jansson.h>

#include "store/shadow.h"

/* Returns a new object. */
json_t *hg_history_save(const struct hg_shadow *shadow);
/* Call it after the snapshot's packets. The JSON is untrusted, and applying it twice does no harm. */
void hg_history_restore(struct hg_shadow *shadow, const json_t *history);

/* A struct is saved as a row: an array of its members' values. A later release may only append columns. */
struct hg_column {
	enum hg_column_type {
		HG_COLUMN_END,
		HG_COLUMN_BOOL,
		HG_COLUMN_INT,    /* of 4 or 8 bytes, or an unsigned one of 1 */
		HG_COLUMN_AMOUNT, /* an integer that is never negative: a time, a count or an enum */
		HG_COLUMN_REAL,   /* a float or a double; null stands for what is not finite */
		HG_COLUMN_TEXT,   /* an array of char */
	} type;
	size_t offset, bytes;
};

#define HG_COLUMN(type, owner, member)                                                                       \
	{                                                                                                    \
		HG_COLUMN_##type, offsetof(struct owner, member), sizeof((struct owner *)0)->member          \
	}

/* The columns end with a zeroed one. */
json_t *hg_row_save(const struct hg_column *columns, const void *from);
/* Amounts are clamped, so that sums of them cannot overflow. Returns how many columns there are. */
size_t hg_row_restore(const struct hg_column *columns, const json_t *row, void *into);
/* A JSON string of as much of the text as is UTF-8, or null for NULL. */
json_t *hg_history_text(const char *text);
