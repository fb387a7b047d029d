/* Reading a payload in place. A view points into bytes that have passed hg_codec_check() or came from
 * hg_value_encode(), so nothing here fails or checks a bound. It is valid as long as those bytes are.
 *
 * A view may be absent: a null field, or one that this build lacks. Every call takes an absent view,
 * or one of another kind than it reads, and answers with zero, empty or absent.
 * A view is never of a union: it is of the member that is there, and `type` says which. */
#pragma once

#include "decoders/wire.h"

struct hg_view {
	const struct hg_type *type;
	const uint8_t *p; /* NULL if absent */
};

static inline bool hg_view_present(struct hg_view view)
{
	return view.p;
}

static inline bool hg_view_is(struct hg_view view, enum hg_kind kind)
{
	return view.p && view.type->kind == kind;
}

/* For decoders/ alone. Of a union, its member. */
static inline struct hg_view hg_view_at(const struct hg_type *type, const uint8_t *p)
{
	uint32_t id;

	if (type->kind != HG_UNION)
		return (struct hg_view){ type, p };
	p = hg_load_varint(p, &id);
	return (struct hg_view){ hg_choice_at(type, id)->type, p };
}

/* field belongs to view.type, or is NULL. Constant time. */
static inline struct hg_view hg_view_field(struct hg_view view, const struct hg_field *field)
{
	if (!field)
		return (struct hg_view){ 0 };
	if (!view.p || field->owner != view.type || !hg_field_present(field, view.p))
		return (struct hg_view){ field->type, NULL };
	return hg_view_at(field->type, hg_field_start(field, view.p));
}

/* Looks the names up on every call: "time.seconds". Hot code resolves its fields once instead. */
struct hg_view hg_view_get(struct hg_view view, const char *path);

bool hg_view_bool(struct hg_view view);

/* An integer, or an enum's number. */
static inline int64_t hg_view_int(struct hg_view view)
{
	return hg_view_is(view, HG_INT) || hg_view_is(view, HG_ENUM) ? hg_load_int(view.type, view.p) : 0;
}

/* A float or an integer. */
static inline double hg_view_float(struct hg_view view)
{
	float narrow;
	double wide;

	if (!hg_view_is(view, HG_FLOAT))
		return hg_view_is(view, HG_INT) ? (double)hg_load_int(view.type, view.p) : 0;
	if (view.type->size == sizeof narrow) {
		memcpy(&narrow, view.p, sizeof narrow);
		return narrow;
	}
	memcpy(&wide, view.p, sizeof wide);
	return wide;
}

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
	const uint8_t *first, *bitmap;
	struct hg_view last; /* the latest element that was present, which is walked only to find the next */
	size_t count, taken;
};

/* For decoders/ alone. What follows a value that is present. */
const uint8_t *hg_view_end_of_variable(struct hg_view view);

static inline const uint8_t *hg_view_end(struct hg_view view)
{
	return view.type->fixed ? view.p + view.type->size : hg_view_end_of_variable(view);
}

/* These two are always inlined, so that a loop keeps its iterator in registers. */
__attribute__((always_inline)) static inline struct hg_iter hg_view_iter(struct hg_view view)
{
	if (!hg_view_is(view, HG_ARRAY) && !hg_view_is(view, HG_MAP))
		return (struct hg_iter){ 0 };

	uint32_t count = view.type->limit;
	const uint8_t *p = view.type->fixed ? view.p : hg_load_varint(view.p, &count);

	return (struct hg_iter){
		.type = view.type,
		.count = count,
		.bitmap = view.type->sparse ? p : NULL,
		.first = view.type->sparse ? p + hg_bitmap_bytes(count) : p,
	};
}

__attribute__((always_inline)) static inline bool hg_iter_next(struct hg_iter *it)
{
	if (it->taken == it->count)
		return false;
	it->index = it->taken++;
	if (it->bitmap && !hg_bit(it->bitmap, it->index)) {
		it->value = (struct hg_view){ it->type->element, NULL };
		return true;
	}

	const uint8_t *p = it->last.p ? hg_view_end(it->last) : it->first;

	if (it->type->key) {
		it->key = hg_view_at(it->type->key, p);
		p = hg_view_end(it->key);
	}

	struct hg_view value = hg_view_at(it->type->element, p);

	it->value = value;
	it->last = value;
	return true;
}
