#include "decoders/check.h"

#include <inttypes.h>

#include "base/text.h"
#include "decoders/fault.h"
#include "decoders/view.h"

/* Each step that moves returns where it ended, or NULL once it has failed. */
struct checker {
	const uint8_t *start, *end;
	unsigned depth, recursion;
	size_t empty_elements;
	struct hg_map_keys *keys;
	enum hg_err failure;
	struct hg_error *err;
};

#define REFUSE(c, ...) (hg_fault((c)->err, __VA_ARGS__), NULL)
#define OVER_LIMIT(c, ...) ((c)->failure = HG_TOOBIG, REFUSE(c, __VA_ARGS__))

static HG_COLD const uint8_t *cut_short(struct checker *c, const uint8_t *p, size_t need)
{
	return REFUSE(c, "cut short: needs %zu bytes at byte %td, and %td are left", need, p - c->start,
		      c->end - p);
}

static inline bool lacks(const struct checker *c, const uint8_t *p, size_t need)
{
	return __builtin_expect((size_t)(c->end - p) < need, 0);
}

static bool check_fixed(struct checker *c, const struct hg_type *type, const uint8_t *p);

static bool check_enum(struct checker *c, const struct hg_type *type, const uint8_t *p)
{
	int64_t number = hg_load_int(type, p);

	return hg_choice_at(type, number) || hg_fault(c->err, "%s has no value %" PRId64, type->name, number);
}

static bool check_min(struct checker *c, const struct hg_field *field, const uint8_t *p)
{
	struct hg_view view = { field->type, p };
	bool below = field->type->kind == HG_INT ? hg_view_int(view) < field->min
						 : hg_view_float(view) < (double)field->min;

	return !below ||
	       hg_fault(c->err, "%.17g is below the minimum of %" PRId64, hg_view_float(view), field->min);
}

static inline bool check_fixed_fields(struct checker *c, const struct hg_type *type, const uint8_t *p)
{
	for (size_t i = 0; i < type->checked_count; i++) {
		const struct hg_field *field = type->checked[i];

		if (hg_field_present(field, p) &&
		    !(field->has_min ? check_min(c, field, p + field->offset)
				     : check_fixed(c, field->type, p + field->offset)))
			return hg_fault_in_field(c->err, field->name);
	}
	return true;
}

static bool check_fixed_elements(struct checker *c, const struct hg_type *element, const uint8_t *p,
				 size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!check_fixed(c, element, p + i * element->size))
			return hg_fault_in_element(c->err, i);
	return true;
}

/* For a type that is not plain, and whose bytes are known to be there. */
static bool check_fixed(struct checker *c, const struct hg_type *type, const uint8_t *p)
{
	if (type->kind == HG_ENUM)
		return check_enum(c, type, p);
	if (type->kind == HG_STRUCT)
		return check_fixed_fields(c, type, p);
	return check_fixed_elements(c, type->element, p, type->limit);
}

static const uint8_t *check_long_varint(struct checker *c, const uint8_t *p, uint32_t *out)
{
	uint64_t n = 0;

	for (size_t i = 0; i < HG_MAX_VARINT_BYTES; i++) {
		if (lacks(c, p, i + 1))
			return cut_short(c, p, i + 1);
		n |= (uint64_t)(p[i] & 0x7f) << 7 * i;
		if (p[i] & 0x80)
			continue;
		if (i && !p[i])
			return REFUSE(c, "the varint at byte %td is longer than it need be", p - c->start);
		if (n > INT32_MAX)
			break;
		*out = n;
		return p + i + 1;
	}
	return REFUSE(c, "the varint at byte %td is negative or too long", p - c->start);
}

static inline const uint8_t *check_varint(struct checker *c, const uint8_t *p, uint32_t *out)
{
	if (p == c->end || *p & 0x80)
		return check_long_varint(c, p, out);
	*out = *p;
	return p + 1;
}

static inline const uint8_t *check_length(struct checker *c, const struct hg_type *type, const uint8_t *p,
					  uint32_t *out)
{
	*out = 0;
	p = check_varint(c, p, out);
	if (*out > type->limit)
		return REFUSE(c, "a length of %u is over the limit of %u", *out, type->limit);
	return p;
}

static const uint8_t *check_bytes(struct checker *c, const struct hg_type *type, const uint8_t *p)
{
	uint32_t len;

	p = check_length(c, type, p, &len);
	if (!p)
		return NULL;
	if (lacks(c, p, len))
		return cut_short(c, p, len);
	if (type->kind == HG_BYTES)
		return p + len;

	size_t good = hg_ascii_bytes(hg_span(p, len));

	if (good < len && !type->ascii)
		good += hg_utf8_valid_bytes(hg_span(p + good, len - good));
	if (good < len)
		return REFUSE(c, "byte %zu of the text is not %s", good,
			      type->ascii ? "ASCII" : "valid UTF-8");
	return p + len;
}

static const uint8_t *check_nested(struct checker *c, const struct hg_type *type, const uint8_t *p);

static inline const uint8_t *check(struct checker *c, const struct hg_type *type, const uint8_t *p)
{
	if (!type->fixed)
		return type->kind == HG_TEXT || type->kind == HG_BYTES ? check_bytes(c, type, p)
								       : check_nested(c, type, p);
	if (lacks(c, p, type->size))
		return cut_short(c, p, type->size);
	return type->plain || check_fixed(c, type, p) ? p + type->size : NULL;
}

/* p is the struct's start, and `next` is where the field must be if it is present. */
static inline const uint8_t *check_variable_field(struct checker *c, const struct hg_field *field,
						  const uint8_t *p, const uint8_t *next)
{
	bool present = hg_field_present(field, p);
	ptrdiff_t expected = present ? next - (p + field->owner->size) : -1;

	if (field->offset >= 0 && hg_load_i32(p + field->offset) != expected)
		return REFUSE(c, "its offset is %d, and must be %td%s", hg_load_i32(p + field->offset),
			      expected, present ? "" : " as it is absent");
	return present ? check(c, field->type, next) : next;
}

static const uint8_t *check_struct(struct checker *c, const struct hg_type *type, const uint8_t *p)
{
	if (lacks(c, p, type->size))
		return cut_short(c, p, type->size);
	if (!check_fixed_fields(c, type, p))
		return NULL;
	c->recursion += type->recursive;
	if (c->recursion > HG_MAX_RECURSION)
		return OVER_LIMIT(c, "%s nests more than %d levels deep", type->name, HG_MAX_RECURSION);

	const uint8_t *next = p + type->size;

	for (size_t i = 0; i < type->var_count; i++) {
		next = check_variable_field(c, type->vars[i], p, next);
		if (!next) {
			hg_fault_in_field(c->err, type->vars[i]->name);
			return NULL;
		}
	}
	c->recursion -= type->recursive;
	return next;
}

static const uint8_t *check_union(struct checker *c, const struct hg_type *type, const uint8_t *p)
{
	uint32_t id = 0;

	p = check_varint(c, p, &id);
	if (!p)
		return NULL;

	const struct hg_choice *member = hg_choice_at(type, id);

	if (!member)
		return REFUSE(c, "%s has no member with the type id %u", type->name, id);
	return check(c, member->type, p);
}

static const uint8_t *check_packed(struct checker *c, const struct hg_type *element, const uint8_t *p,
				   size_t count)
{
	size_t len = count * element->size;

	if (lacks(c, p, len))
		return cut_short(c, p, len);
	/* They cost nothing here, but whoever reads the view has to visit each. */
	c->empty_elements += element->size ? 0 : count;
	if (c->empty_elements > HG_MAX_EMPTY_ELEMENTS)
		return OVER_LIMIT(c, "more than %d elements that take no bytes", HG_MAX_EMPTY_ELEMENTS);
	return element->plain || check_fixed_elements(c, element, p, count) ? p + len : NULL;
}

static const uint8_t *check_array(struct checker *c, const struct hg_type *type, const uint8_t *p)
{
	uint32_t count;
	const uint8_t *bitmap = check_length(c, type, p, &count);

	if (!bitmap)
		return NULL;
	if (type->element->fixed && !type->sparse)
		return check_packed(c, type->element, bitmap, count);

	size_t bitmap_bytes = type->sparse ? hg_bitmap_bytes(count) : 0;

	if (lacks(c, bitmap, bitmap_bytes))
		return cut_short(c, bitmap, bitmap_bytes);
	p = bitmap + bitmap_bytes;
	for (size_t i = 0; i < count; i++) {
		if (type->sparse && !hg_bit(bitmap, i))
			continue;
		p = check(c, type->element, p);
		if (!p) {
			hg_fault_in_element(c->err, i);
			return NULL;
		}
	}
	return p;
}

static const uint8_t *check_map(struct checker *c, const struct hg_type *type, const uint8_t *p)
{
	uint32_t count;

	p = check_length(c, type, p, &count);
	for (size_t i = 0; p && i < count; i++) {
		const uint8_t *value = check(c, type->key, p);

		if (value && count > 1)
			hg_map_keys_push(c->keys, (struct hg_map_key){ p - c->start, value - p });
		p = value ? check(c, type->element, value) : NULL;
		if (!p) {
			hg_fault_in_field(c->err, value ? "value" : "key");
			hg_fault_in_element(c->err, i);
		}
	}
	if (!p || count < 2)
		return p;

	size_t repeat = hg_map_keys_pop(c->keys, type->key, c->start, count);

	return repeat == count ? p : REFUSE(c, "pair %zu has a duplicate key", repeat);
}

static const uint8_t *check_nested(struct checker *c, const struct hg_type *type, const uint8_t *p)
{
	if (++c->depth > HG_MAX_DEPTH)
		return OVER_LIMIT(c, "it nests more than %d levels deep", HG_MAX_DEPTH);
	if (type->kind == HG_STRUCT)
		p = check_struct(c, type, p);
	else if (type->kind == HG_UNION)
		p = check_union(c, type, p);
	else if (type->kind == HG_ARRAY)
		p = check_array(c, type, p);
	else
		p = check_map(c, type, p);
	c->depth--;
	return p;
}

enum hg_err hg_check(const struct hg_type *type, struct hg_span payload, struct hg_map_keys *keys,
		     struct hg_error *err)
{
	/* Offsets have 31 bits, so no value reaches further. */
	const uint8_t *end = payload.p + HG_MIN(payload.len, INT32_MAX);
	struct checker c = {
		.start = payload.p, .end = end, .keys = keys, .failure = HG_MALFORMED, .err = err
	};

	if (!hg_type_is_known(type, err))
		return HG_MALFORMED;
	if (check(&c, type, payload.p))
		return HG_OK;
	hg_fault_finish(err);
	return c.failure;
}
