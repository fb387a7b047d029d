/* A struct of a layout file. Views trust every offset, so each is proved here to lie inside its struct. */
#include <inttypes.h>

#include "base/alloc.h"
#include "decoders/schema/compiler.h"
#include "decoders/wire.h"

enum { MAX_FIELDS = 1024, MAX_NAME_BYTES = 80 };

struct layout {
	struct hg_compiler *c;
	struct hg_type *type;
	int64_t null_bytes, fixed_size;
	uint8_t *taken; /* the bits of the fixed block that have an owner */
};

bool hg_compiler_int(struct hg_compiler *c, json_t *object, const char *key, int64_t min, int64_t max,
		     int64_t *out)
{
	json_t *json = json_object_get(object, key);

	*out = json_integer_value(json);
	return (json_is_integer(json) && *out >= min && *out <= max) ||
	       hg_fail(c->err, "\"%s\" must be a whole number from %" PRId64 " to %" PRId64, key, min, max);
}

bool hg_compiler_name_is_valid(struct hg_compiler *c, const char *name)
{
	size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

	return (len && len <= MAX_NAME_BYTES && !name[len]) ||
	       hg_fail(c->err, "a name has from 1 to %d letters, digits and underscores", MAX_NAME_BYTES);
}

const char *hg_compiler_name(struct hg_compiler *c, json_t *object, const char *key)
{
	const char *name = json_string_value(json_object_get(object, key));

	if (hg_compiler_name_is_valid(c, name ? name : "") && name)
		return hg_arena_dup(c->arena, hg_span_of(name));
	hg_error_prefix(c->err, "\"%s\"", key);
	return NULL;
}

struct hg_type_draft *hg_compiler_declare_struct(struct hg_compiler *c, const char *name, json_t *source)
{
	json_t *fields = json_object_get(source, "fields");
	struct hg_type type = { .kind = HG_STRUCT };
	int64_t size;

	if (!json_is_array(fields) || json_array_size(fields) > MAX_FIELDS) {
		hg_error_set(c->err, "\"fields\" must be an array of at most %d", MAX_FIELDS);
		return NULL;
	}
	if (!hg_compiler_int(c, source, "var_start", 0, HG_MAX_FIXED_BYTES, &size))
		return NULL;
	for (size_t i = 0; i < json_array_size(fields); i++)
		type.var_count += json_object_get(json_array_get(fields, i), "var") != NULL;
	type.fixed = !type.var_count;
	type.size = size;
	return hg_compiler_add(c, hg_span_of(name), type);
}

static bool claim(struct layout *layout, size_t at, uint8_t bits)
{
	bool was_free = !(layout->taken[at] & bits);

	layout->taken[at] |= bits;
	return was_free;
}

static bool place_fixed(struct layout *layout, json_t *source, struct hg_field *field)
{
	const struct hg_type *type = field->type;
	struct hg_error *err = layout->c->err;
	int64_t offset;

	if (!type->fixed)
		return hg_fail(err, "%s has no fixed size, so the field needs \"var\"", type->name);
	if (!hg_compiler_int(layout->c, source, "offset", layout->null_bytes, layout->fixed_size, &offset))
		return false;
	if (offset + type->size > layout->fixed_size)
		return hg_fail(err, "its %u bytes at offset %" PRId64 " end past \"fixed_size\"", type->size,
			       offset);
	for (size_t i = 0; i < type->size; i++)
		if (!claim(layout, offset + i, type->kind == HG_BOOL ? type->mask : UINT8_MAX))
			return hg_fail(err, "it overlaps another field at offset %" PRId64,
				       offset + (int64_t)i);
	field->offset = offset;
	return true;
}

static bool place_variable(struct layout *layout, json_t *source, struct hg_field *field)
{
	struct hg_type *owner = layout->type;
	int64_t var;

	if (field->type->fixed)
		return hg_fail(layout->c->err,
			       "%s has a fixed size, so the field needs \"offset\", not \"var\"",
			       field->type->name);
	if (!hg_compiler_int(layout->c, source, "var", 0, (int64_t)owner->var_count - 1, &var))
		return false;
	if (owner->vars[var])
		return hg_fail(layout->c->err, "%s has the same \"var\"", owner->vars[var]->name);
	owner->vars[var] = field;
	field->offset = owner->var_count > 1 ? layout->fixed_size + var * HG_OFFSET_BYTES : -1;
	return true;
}

static bool read_options(struct layout *layout, json_t *source, struct hg_field *field)
{
	struct hg_compiler *c = layout->c;
	int64_t bit = -1;

	if (json_object_get(source, "null_bit")) {
		if (!hg_compiler_int(c, source, "null_bit", 0, 8 * layout->null_bytes - 1, &bit))
			return false;
		if (!claim(layout, bit / 8, 1 << bit % 8))
			return hg_fail(c->err, "another field has the same \"null_bit\"");
	}
	field->null_bit = bit;
	if (json_object_get(source, "bit")) {
		if (!hg_compiler_int(c, source, "bit", 0, 7, &bit))
			return false;
		if (field->type->mask != 1 << bit)
			return hg_fail(c->err, "\"bit\" does not agree with the type %s", field->type->name);
	}
	field->has_min = json_object_get(source, "min");
	if (field->has_min && field->type->kind != HG_INT && field->type->kind != HG_FLOAT)
		return hg_fail(c->err, "only a number can have a \"min\"");
	return !field->has_min || hg_compiler_int(c, source, "min", INT64_MIN, INT64_MAX, &field->min);
}

static bool read_field(struct layout *layout, json_t *source, struct hg_field *field)
{
	const char *spelling = json_string_value(json_object_get(source, "type"));

	if (hg_type_field(layout->type, field->name))
		return hg_fail(layout->c->err, "another field has this name");
	if (!spelling)
		return hg_fail(layout->c->err, "\"type\" must be a string");
	field->owner = layout->type;
	field->type = hg_compiler_type(layout->c, hg_span_of(spelling));
	if (!field->type || !read_options(layout, source, field))
		return false;
	return json_object_get(source, "var") ? place_variable(layout, source, field)
					      : place_fixed(layout, source, field);
}

static bool read_fields(struct layout *layout, json_t *sources)
{
	struct hg_compiler *c = layout->c;
	struct hg_type *type = layout->type;
	struct hg_field *fields = hg_arena_alloc(c->arena, json_array_size(sources), sizeof *fields);

	type->fields = fields;
	type->vars = hg_arena_alloc(c->arena, type->var_count, sizeof *type->vars);
	for (size_t i = 0; i < json_array_size(sources); i++, type->field_count++) {
		json_t *source = json_array_get(sources, i);

		fields[i].name = hg_compiler_name(c, source, "name");
		if (!fields[i].name)
			return hg_fail_in(c->err, "field %zu", i + 1);
		if (!read_field(layout, source, &fields[i]))
			return hg_fail_in(c->err, "field %s", fields[i].name);
	}
	/* Or empty structs could nest into a value of any size that takes no bytes. */
	return !type->fixed || type->size || !type->field_count ||
	       hg_fail(c->err, "a struct of no bytes cannot have fields");
}

bool hg_compiler_define_struct(struct hg_compiler *c, struct hg_type_draft *draft)
{
	struct hg_type *type = &draft->type;
	struct layout layout = { .c = c, .type = type };
	int64_t table_bytes = type->var_count > 1 ? type->var_count * HG_OFFSET_BYTES : 0;

	if (!hg_compiler_int(c, draft->source, "fixed_size", 0, HG_MAX_FIXED_BYTES, &layout.fixed_size) ||
	    !hg_compiler_int(c, draft->source, "null_bytes", 0, layout.fixed_size, &layout.null_bytes))
		return false;
	if (type->size != layout.fixed_size + table_bytes)
		return hg_fail(c->err, "\"var_start\" must be %" PRId64 " for %zu variable fields",
			       layout.fixed_size + table_bytes, type->var_count);
	layout.taken = hg_alloc(layout.fixed_size + 1, 1);

	bool ok = read_fields(&layout, json_object_get(draft->source, "fields"));

	free(layout.taken);
	return ok;
}
