/* Writing the canonical bytes. Whether they are valid is left to the checker, which runs over the result,
 * so the two cannot disagree. */
#include <math.h>

#include "decoders/check.h"
#include "decoders/fault.h"
#include "decoders/tree.h"
#include "decoders/wire.h"

struct encoder {
	struct hg_buf *out;
	const uint8_t *read_to; /* the end of the source that was copied last */
	unsigned depth;
	bool one_nan;
	struct hg_error *err;
};

/* What to write: the opened parts of `value` over the checked bytes at p, or over the default. Either may
 * be NULL. For a union, p is at the type id, unless there is a value. */
struct source {
	const struct hg_type *type;
	const uint8_t *p;
	const struct hg_value *value;
};

static struct source source_of(const struct hg_value *value)
{
	return (struct source){ value->declared, value->base.p, value };
}

static bool is_open(struct source from)
{
	return from.value && from.value->parts;
}

/* False if the field is absent. */
static inline bool field_of(struct source from, const struct hg_field *field, struct source *out)
{
	const struct hg_value *part = is_open(from) ? from.value->parts[field - from.type->fields] : NULL;

	if (part) {
		*out = source_of(part);
		return !part->absent;
	}
	if (from.p ? !hg_field_present(field, from.p) : field->null_bit >= 0)
		return false;
	*out = (struct source){ field->type, from.p ? hg_field_start(field, from.p) : NULL, NULL };
	return true;
}

static void fill(const struct encoder *e, struct source from, uint8_t *to);

static void fill_fields(const struct encoder *e, struct source from, uint8_t *to)
{
	for (size_t i = 0; i < from.type->field_count; i++) {
		const struct hg_field *field = &from.type->fields[i];
		struct source part;

		if (!field_of(from, field, &part))
			continue;
		if (field->null_bit >= 0)
			hg_set_bit(to, field->null_bit);
		if (field->type->fixed)
			fill(e, part, to + field->offset);
	}
}

static void fill_elements(const struct encoder *e, struct source from, uint8_t *to)
{
	const struct hg_type *element = from.type->element;

	for (size_t i = 0, at = 0; i < from.type->limit; i++, at += element->size) {
		struct source part = { element, from.p ? from.p + at : NULL, NULL };

		fill(e, is_open(from) ? source_of(from.value->parts[i]) : part, to + at);
	}
}

/* Writes a fixed type over zeros. */
static void fill(const struct encoder *e, struct source from, uint8_t *to)
{
	const struct hg_type *type = from.type;
	struct hg_view view = { type, from.p };

	if (!is_open(from) && !from.p && type->plain)
		return;
	if (!is_open(from) && from.p && type->verbatim && !e->one_nan)
		memcpy(to, from.p, type->size);
	else if (type->kind == HG_STRUCT)
		fill_fields(e, from, to);
	else if (type->kind == HG_ARRAY)
		fill_elements(e, from, to);
	else if (!from.p)
		memcpy(to, &type->choices[0].number, type->size);
	else if (type->kind == HG_BOOL)
		*to |= *from.p & type->mask ? type->mask & -type->mask : 0;
	else if (type->kind == HG_FLOAT && isnan(hg_view_float(view)))
		memset(to, UINT8_MAX, type->size);
	else
		memcpy(to, from.p, type->kind == HG_TEXT ? hg_view_bytes(view).len : type->size);
}

static void put_varint(struct encoder *e, uint32_t n)
{
	uint8_t *p = hg_buf_reserve(e->out, HG_MAX_VARINT_BYTES);

	e->out->len += hg_store_varint(p, n) - p;
}

static bool put(struct encoder *e, struct source from);

static bool put_struct(struct encoder *e, struct source from)
{
	const struct hg_type *type = from.type;
	size_t start = e->out->len;

	fill_fields(e, from, hg_buf_extend(e->out, type->size));
	e->read_to = from.p ? from.p + type->size : NULL;
	for (size_t i = 0; i < type->var_count; i++) {
		const struct hg_field *field = type->vars[i];
		struct source part;
		bool present = field_of(from, field, &part);

		if (field->offset >= 0)
			hg_store_i32(e->out->p + start + field->offset,
				     present ? (int32_t)(e->out->len - start - type->size) : -1);
		if (present && !put(e, part))
			return hg_fault_in_field(e->err, field->name);
	}
	return true;
}

static bool put_union(struct encoder *e, struct source from)
{
	const struct hg_choice *member = NULL;
	uint32_t id;

	if (from.value) {
		member = hg_type_member(from.type, from.value->base.type);
	} else if (from.p) {
		from.p = hg_load_varint(from.p, &id);
		member = hg_choice_at(from.type, id);
	}
	if (!member)
		return hg_fault(e->err, "no member of %s was chosen", from.type->name);
	put_varint(e, member->number);
	from.type = member->type;
	return put(e, from);
}

/* Writes the count, and returns where the bitmap of a sparse array is. */
static size_t put_count(struct encoder *e, const struct hg_type *type, size_t count)
{
	put_varint(e, count);

	size_t bitmap = e->out->len;

	if (type->sparse)
		hg_buf_extend(e->out, hg_bitmap_bytes(count));
	return bitmap;
}

static bool put_parts(struct encoder *e, const struct hg_value *value)
{
	size_t width = value->declared->key ? 2 : 1;
	size_t bitmap = put_count(e, value->declared, value->part_count / width);

	for (size_t i = 0; i < value->part_count; i++) {
		if (value->parts[i]->absent)
			continue;
		if (value->declared->sparse)
			hg_set_bit(e->out->p + bitmap, i);
		if (!put(e, source_of(value->parts[i])))
			return hg_fault_in_element(e->err, i / width);
	}
	return true;
}

static bool copy_elements(struct encoder *e, struct hg_view view)
{
	const struct hg_type *type = view.type;
	struct hg_iter it = hg_view_iter(view);
	size_t bitmap = put_count(e, type, it.count);

	e->read_to = it.first;
	for (size_t i = 0; i < it.count; i++) {
		if (type->sparse && !hg_bit(it.bitmap, i))
			continue;
		if (type->sparse)
			hg_set_bit(e->out->p + bitmap, i);
		if ((type->key && !put(e, (struct source){ type->key, e->read_to, NULL })) ||
		    !put(e, (struct source){ type->element, e->read_to, NULL }))
			return hg_fault_in_element(e->err, i);
	}
	return true;
}

/* Text, bytes, an array or a map, none of it opened. */
static bool copy_counted(struct encoder *e, struct hg_view view)
{
	const struct hg_type *type = view.type;

	if (!view.p) {
		put_varint(e, 0);
		return true;
	}
	if (type->element && type->kind != HG_BYTES &&
	    (e->one_nan || type->sparse || !type->element->verbatim || (type->key && !type->key->verbatim)))
		return copy_elements(e, view);

	struct hg_span bytes = hg_view_extent(view);

	hg_buf_add(e->out, bytes);
	e->read_to = bytes.p + bytes.len;
	return true;
}

static bool put(struct encoder *e, struct source from)
{
	bool ok;

	if (from.type->fixed) {
		fill(e, from, hg_buf_extend(e->out, from.type->size));
		e->read_to = from.p ? from.p + from.type->size : NULL;
		return true;
	}
	/* One more than the checker allows, since it does not count a text as a level. */
	if (e->depth > HG_MAX_DEPTH)
		return hg_fault(e->err, "it nests more than %d levels deep", HG_MAX_DEPTH);
	e->depth++;
	if (from.type->kind == HG_STRUCT)
		ok = put_struct(e, from);
	else if (from.type->kind == HG_UNION)
		ok = put_union(e, from);
	else if (is_open(from))
		ok = put_parts(e, from.value);
	else
		ok = copy_counted(e, (struct hg_view){ from.type, from.p });
	e->depth--;
	return ok;
}

void hg_encode_key(const struct hg_type *type, const uint8_t *p, struct hg_buf *out)
{
	struct hg_error unused; /* what has been checked can be written */

	put(&(struct encoder){ .out = out, .one_nan = true, .err = &unused },
	    (struct source){ type, p, NULL });
}

static bool is_valid(const struct hg_type *type, struct hg_span payload, struct hg_error *err)
{
	struct hg_map_keys keys = { 0 };
	enum hg_err result = hg_check(type, payload, &keys, err);

	hg_map_keys_clear(&keys, 0);
	return result == HG_OK;
}

bool hg_value_encode(const struct hg_value *value, struct hg_buf *out, struct hg_error *err)
{
	size_t start = out->len;

	if (!value)
		return hg_fail(err, "there is no value to encode");

	bool ok = put(&(struct encoder){ .out = out, .err = err }, source_of(value)) || hg_fault_finish(err);
	bool untouched = value->base.p && !value->parts && value->base.type == value->declared;

	ok = ok && (untouched || is_valid(value->declared, hg_span_skip(hg_buf_span(out), start), err));
	if (!ok)
		out->len = start;
	return ok;
}
