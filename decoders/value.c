#include "decoders/value.h"

#include <math.h>

#include "base/text.h"
#include "decoders/tree.h"
#include "decoders/wire.h"

static bool is(const struct hg_value *value, enum hg_kind kind)
{
	return value && value->base.type->kind == kind;
}

static struct hg_value *make(struct hg_arena *arena, const struct hg_type *type, const struct hg_view *base,
			     bool optional)
{
	struct hg_value *value = hg_arena_alloc(arena, 1, sizeof *value);

	value->declared = type;
	value->base = base && base->p ? *base : (struct hg_view){ type, NULL };
	value->arena = arena;
	value->optional = optional;
	value->absent = optional && base && !base->p;
	return value;
}

static bool rebase(struct hg_value *value, const struct hg_type *type, const uint8_t *p)
{
	value->base = (struct hg_view){ type, p };
	value->parts = NULL;
	value->part_count = value->part_room = 0;
	value->absent = false;
	return true;
}

struct hg_value *hg_value_new(struct hg_arena *arena, const struct hg_type *type)
{
	return type ? make(arena, type, NULL, false) : NULL;
}

struct hg_value *hg_value_of(struct hg_arena *arena, struct hg_view view)
{
	return view.p ? make(arena, view.type, &view, false) : NULL;
}

const struct hg_type *hg_value_type(const struct hg_value *value)
{
	return value ? value->base.type : NULL;
}

struct hg_value *hg_value_field(struct hg_value *value, const struct hg_field *field)
{
	if (!value || !field || field->owner != value->base.type)
		return NULL;
	if (!value->parts)
		value->parts = hg_arena_alloc(value->arena, field->owner->field_count, sizeof *value->parts);

	struct hg_value **part = &value->parts[field - field->owner->fields];

	if (!*part) {
		struct hg_view base = hg_view_field(value->base, field);

		*part = make(value->arena, field->type, &base, field->null_bit >= 0);
	}
	value->absent = (*part)->absent = false;
	return *part;
}

/* Follows the path without opening anything, so that one which this build lacks makes no field present. */
static bool has_path(const struct hg_value *value, struct hg_span path)
{
	struct hg_view view = value->base;

	for (struct hg_span name; hg_text_split(&path, '.', &name);) {
		const struct hg_field *field = hg_type_field_span(view.type, name);

		if (!field)
			return false;
		value = value && value->parts ? value->parts[field - view.type->fields] : NULL;
		view = value ? value->base : hg_view_field(view, field);
	}
	return true;
}

struct hg_value *hg_value_get(struct hg_value *value, const char *path)
{
	struct hg_span rest = hg_span_of(path);

	if (!value || (strchr(path, '.') && !has_path(value, rest)))
		return NULL;
	for (struct hg_span name; hg_text_split(&rest, '.', &name);)
		value = hg_value_field(value, hg_type_field_span(hg_value_type(value), name));
	return value;
}

struct hg_value *hg_value_choose(struct hg_value *value, const char *member)
{
	const struct hg_choice *choice = value ? hg_type_choice(value->declared, member) : NULL;

	if (!choice || !choice->type)
		return NULL;
	rebase(value, choice->type, NULL);
	return value;
}

size_t hg_value_count(struct hg_value *value)
{
	if (!is(value, HG_ARRAY) && !is(value, HG_MAP))
		return 0;
	if (value->parts)
		return value->part_count / (is(value, HG_MAP) ? 2 : 1);
	return value->declared->fixed ? value->declared->limit : hg_view_count(value->base);
}

static struct hg_value *append(struct hg_value *value, const struct hg_type *type, const struct hg_view *base)
{
	if (value->part_count == value->part_room) {
		struct hg_value **old = value->parts;

		value->part_room *= 2;
		value->parts = hg_arena_alloc(value->arena, value->part_room, sizeof *old);
		memcpy(value->parts, old, value->part_count * sizeof *old);
	}
	return value->parts[value->part_count++] = make(value->arena, type, base, value->declared->sparse);
}

static void open_elements(struct hg_value *value)
{
	const struct hg_type *type = value->declared;

	if (value->parts)
		return;
	value->part_room = HG_MAX(hg_value_count(value) * (type->key ? 2 : 1), 4);
	value->parts = hg_arena_alloc(value->arena, value->part_room, sizeof *value->parts);
	for (struct hg_iter it = hg_view_iter(value->base); hg_iter_next(&it);) {
		if (type->key)
			append(value, type->key, &it.key);
		append(value, type->element, &it.value);
	}
	while (type->fixed && value->part_count < type->limit)
		append(value, type->element, NULL);
}

struct hg_value *hg_value_at(struct hg_value *value, size_t index)
{
	if (index >= hg_value_count(value))
		return NULL;
	open_elements(value);

	struct hg_value *part = value->parts[is(value, HG_MAP) ? 2 * index + 1 : index];

	value->absent = part->absent = false;
	return part;
}

struct hg_value *hg_value_add(struct hg_value *value, struct hg_value **key)
{
	struct hg_value *added_key = NULL, *added = NULL;

	if ((is(value, HG_ARRAY) && !value->declared->fixed) || is(value, HG_MAP)) {
		open_elements(value);
		value->absent = false;
		if (value->declared->key)
			added_key = append(value, value->declared->key, NULL);
		added = append(value, value->declared->element, NULL);
	}
	if (key)
		*key = added_key;
	return added;
}

/* Little-endian, so a narrower integer is the start of a wider one. */
static bool set_number(struct hg_value *value, int64_t bits)
{
	memcpy(value->number, &bits, sizeof bits);
	return rebase(value, value->declared, value->number);
}

bool hg_value_set_bool(struct hg_value *value, bool to)
{
	return is(value, HG_BOOL) && set_number(value, to ? value->declared->mask : 0);
}

bool hg_value_set_int(struct hg_value *value, int64_t to)
{
	if (is(value, HG_ENUM))
		return hg_choice_at(value->declared, to) && set_number(value, to);
	if (!is(value, HG_INT))
		return hg_value_set_float(value, (double)to);
	return hg_load_int(value->declared, (const uint8_t *)&to) == to && set_number(value, to);
}

bool hg_value_set_float(struct hg_value *value, double to)
{
	float narrow = (float)to;
	int64_t bits = 0;

	if (!is(value, HG_FLOAT))
		return false;
	if (value->declared->size == sizeof to)
		memcpy(&bits, &to, sizeof to);
	else if (isfinite(to) && !isfinite(narrow))
		return false;
	else
		memcpy(&bits, &narrow, sizeof narrow);
	return set_number(value, bits);
}

static bool bytes_fit(const struct hg_type *type, struct hg_span bytes)
{
	if (type->kind != HG_TEXT)
		return type->fixed ? bytes.len == type->size : bytes.len <= type->limit;
	if (bytes.len > type->limit || (type->fixed && bytes.len && memchr(bytes.p, 0, bytes.len)))
		return false;
	return (type->ascii ? hg_ascii_bytes(bytes) : hg_utf8_valid_bytes(bytes)) == bytes.len;
}

bool hg_value_set_bytes(struct hg_value *value, struct hg_span to)
{
	if (!(is(value, HG_TEXT) || is(value, HG_BYTES) || is(value, HG_UUID)) ||
	    !bytes_fit(value->declared, to))
		return false;

	const struct hg_type *type = value->declared;
	uint8_t *p = hg_arena_alloc(value->arena, type->fixed ? type->size : HG_MAX_VARINT_BYTES + to.len, 1);

	if (to.len)
		memcpy(type->fixed ? p : hg_store_varint(p, to.len), to.p, to.len);
	return rebase(value, type, p);
}

bool hg_value_set_text(struct hg_value *value, const char *to)
{
	if (!is(value, HG_ENUM))
		return is(value, HG_TEXT) && hg_value_set_bytes(value, hg_span_of(to));

	const struct hg_choice *choice = hg_type_choice(value->declared, to);

	return choice && set_number(value, choice->number);
}

bool hg_value_set_view(struct hg_value *value, struct hg_view to)
{
	if (!value || !to.p)
		return hg_value_set_absent(value);
	return (to.type == value->declared || hg_type_member(value->declared, to.type)) &&
	       rebase(value, to.type, to.p);
}

bool hg_value_set_default(struct hg_value *value)
{
	return value && rebase(value, value->declared, NULL);
}

bool hg_value_set_absent(struct hg_value *value)
{
	if (!value || !value->optional)
		return false;
	hg_value_set_default(value);
	value->absent = true;
	return true;
}
