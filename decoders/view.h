/* Reading a payload in place. A view points into bytes that have passed hg_codec_check() or came from
 * hg_value_encode(), so nothing here fails or checks a bound. It is valid as long as those bytes are.
 *
 * A view may be absent: a null field, or one that this build lacks. Every call takes an absent view,
 * or one of another kind than it reads, and answers with zero, empty or absent.
 * A view is never of a union: it is of the member that is there, and `type` says which. */
#pragma once

#include "decoders/schema.h"

struct hg_view {
	const struct hg_type *type;
	const uint8_t *p; /* NULL if absent */
};

static inline bool hg_view_present(struct hg_view view)
{
	return view.p;
}

/* field belongs to view.type, or is NULL. Constant time. */
struct hg_view hg_view_field(struct hg_view view, const struct hg_field *field);
/* Looks the names up on every call: "time.seconds". Hot code resolves its fields once instead. */
struct hg_view hg_view_get(struct hg_view view, const char *path);

bool hg_view_bool(struct hg_view view);
/* The same of a struct's bool field, which is not NULL, for code that reads dozens in a row. */
static inline bool hg_view_flag(struct hg_view view, const struct hg_field *field)
{
	if (field->null_bit >= 0 || field->owner != view.type || !view.p)
		return hg_view_bool(hg_view_field(view, field));
	return view.p[field->offset] & field->type->mask;
}

/* An integer, or an enum's number. */
int64_t hg_view_int(struct hg_view view);
/* A float or an integer. */
double hg_view_float(struct hg_view view);
/* Text (valid UTF-8, except that a fixed string may hold any bytes), i8[], or a uuid's 16 bytes. */
struct hg_span hg_view_bytes(struct hg_view view);
/* An enum's name, or "". */
const char *hg_view_enum(struct hg_view view);
/* Elements of an array, absent ones included, or pairs of a map. */
size_t hg_view_count(struct hg_view view);
/* The value's own encoded bytes. Walks it, unless its type is fixed. */
struct hg_span hg_view_extent(struct hg_view view);

/* for (struct hg_iter it = hg_view_iter(array_or_map); hg_iter_next(&it);) */
struct hg_iter {
	struct hg_view key; /* of a map */
	struct hg_view value;
	size_t index;

	/* private */
	const struct hg_type *type;
	const uint8_t *next, *bitmap;
	size_t count, taken;
};

struct hg_iter hg_view_iter(struct hg_view view);
bool hg_iter_next(struct hg_iter *it);
