#include "decoders/text/json.h"

#include <math.h>

#include "base/text.h"
#include "decoders/fault.h"
#include "decoders/tree.h"
#include "decoders/wire.h"

static json_t *take_string(struct hg_buf *text)
{
	json_t *json = json_stringn_nocheck(hg_buf_text(text), text->len);

	hg_buf_fini(text);
	return json;
}

/* A fixed string may hold any bytes. The game reads a bad one as U+FFFD. */
static json_t *from_fixed_text(struct hg_view view)
{
	struct hg_buf text = { 0 };

	for (struct hg_span rest = hg_view_bytes(view); rest.len;) {
		size_t good = view.type->ascii ? hg_ascii_bytes(rest) : hg_utf8_valid_bytes(rest);

		hg_buf_add(&text, good ? hg_span(rest.p, good) : hg_span_of("\xef\xbf\xbd"));
		rest = hg_span_skip(rest, good ? good : 1);
	}
	return take_string(&text);
}

static json_t *from_bytes(struct hg_view view)
{
	struct hg_span bytes = hg_view_bytes(view);
	struct hg_buf hex = { 0 };
	char uuid[HG_UUID_TEXT_BYTES];

	if (view.type->kind == HG_UUID) {
		hg_uuid_format(bytes.p, uuid);
		return json_string_nocheck(uuid);
	}
	if (view.type->kind == HG_TEXT)
		return view.type->fixed ? from_fixed_text(view)
					: json_stringn_nocheck((const char *)bytes.p, bytes.len);
	hg_hex_encode(&hex, bytes);
	return take_string(&hex);
}

json_t *hg_json_from_float(double number)
{
	if (isfinite(number))
		return json_real(number);
	return json_string_nocheck(isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
}

static json_t *from_view(const struct hg_type *declared, struct hg_view view);

static json_t *from_struct(const struct hg_type *declared, struct hg_view view)
{
	json_t *object = json_object();

	if (declared->kind == HG_UNION)
		json_object_set_new_nocheck(object, HG_JSON_MEMBER_KEY, json_string_nocheck(view.type->name));
	for (size_t i = 0; i < view.type->field_count; i++) {
		const struct hg_field *field = &view.type->fields[i];

		json_object_set_new_nocheck(object, field->name,
					    from_view(field->type, hg_view_field(view, field)));
	}
	return object;
}

static json_t *from_elements(struct hg_view view)
{
	const struct hg_type *type = view.type;
	json_t *array = json_array();

	for (struct hg_iter it = hg_view_iter(view); hg_iter_next(&it);) {
		json_t *element = from_view(type->element, it.value);

		json_array_append_new(array,
				      type->key ? json_pack("[oo]", from_view(type->key, it.key), element)
						: element);
	}
	return array;
}

static json_t *from_view(const struct hg_type *declared, struct hg_view view)
{
	if (!view.p)
		return json_null();
	switch (view.type->kind) {
	case HG_BOOL:
		return json_boolean(hg_view_bool(view));
	case HG_INT:
		return json_integer(hg_view_int(view));
	case HG_FLOAT:
		return hg_json_from_float(hg_view_float(view));
	case HG_ENUM:
		return json_string_nocheck(hg_view_enum(view));
	case HG_STRUCT:
		return from_struct(declared, view);
	case HG_ARRAY:
	case HG_MAP:
		return from_elements(view);
	default:
		return from_bytes(view);
	}
}

json_t *hg_json_from_view(struct hg_view view)
{
	return from_view(view.type, view);
}

/* Empty unless it is a string. */
static struct hg_span text_of(json_t *json)
{
	return hg_span(json_string_value(json), json_string_length(json));
}

static bool to_float(json_t *json, struct hg_value *value, struct hg_error *err)
{
	double number = json_number_value(json);

	if (hg_span_is(text_of(json), "NaN"))
		number = NAN;
	else if (hg_span_is(text_of(json), "Infinity"))
		number = INFINITY;
	else if (hg_span_is(text_of(json), "-Infinity"))
		number = -INFINITY;
	else if (!json_is_number(json))
		return hg_fault(err, "expected a number, \"NaN\", \"Infinity\" or \"-Infinity\"");
	return hg_value_set_float(value, number) || hg_fault(err, "%g is too large for f32", number);
}

static bool to_text(json_t *json, struct hg_value *value, struct hg_error *err)
{
	const struct hg_type *type = value->declared;

	return (json_is_string(json) && hg_value_set_bytes(value, text_of(json))) ||
	       hg_fault(err, "expected a string of at most %u bytes of %s%s", type->limit,
			type->ascii ? "ASCII" : "UTF-8", type->fixed ? ", without NUL" : "");
}

/* Some programs write 192 as 192.0. From 2^53 on, such a number may have been rounded. */
static bool to_int(const json_t *json, struct hg_value *value)
{
	double real = json_real_value(json);

	if (json_is_integer(json))
		return hg_value_set_int(value, json_integer_value(json));
	return json_is_real(json) && fabs(real) < 0x1p53 && real == trunc(real) &&
	       hg_value_set_int(value, (int64_t)real);
}

static bool to_bytes(json_t *json, struct hg_value *value, struct hg_error *err)
{
	struct hg_buf bytes = { 0 };
	bool ok = json_is_string(json) && hg_hex_decode(&bytes, text_of(json)) &&
		  hg_value_set_bytes(value, hg_buf_span(&bytes));

	hg_buf_fini(&bytes);
	return ok || hg_fault(err, "expected %s %u bytes as a string of hex digits",
			      value->declared->fixed ? "exactly" : "at most", value->declared->limit);
}

static bool to_uuid(json_t *json, struct hg_value *value, struct hg_error *err)
{
	uint8_t uuid[HG_UUID_BYTES];

	return (hg_uuid_parse(text_of(json), uuid) &&
		hg_value_set_bytes(value, hg_span(uuid, sizeof uuid))) ||
	       hg_fault(err, "expected a UUID, as in \"01234567-89ab-cdef-0123-456789abcdef\"");
}

static HG_COLD bool no_such_name(const struct hg_type *type, const char *what, struct hg_span name,
				 struct hg_error *err)
{
	struct hg_nearest nearest = { .wrong = name };

	for (size_t i = 0; i < type->choice_count; i++)
		hg_nearest_offer(&nearest, type->choices[i].name);
	for (size_t i = 0; i < type->field_count; i++)
		hg_nearest_offer(&nearest, type->fields[i].name);
	name = hg_utf8_cut(name, 80);
	return hg_fault(err, "%s has no %s \"%.*s\"%s", type->name, what, HG_SPAN_ARG(name),
			hg_nearest_hint(&nearest));
}

static bool to_enum(json_t *json, struct hg_value *value, struct hg_error *err)
{
	const struct hg_type *type = value->declared;
	const struct hg_choice *choice = hg_type_choice_span(type, text_of(json));

	if (!json_is_string(json))
		return hg_fault(err, "expected a name of %s, such as \"%s\"", type->name,
				type->choices[0].name);
	return choice ? hg_value_set_int(value, choice->number)
		      : no_such_name(type, "value", text_of(json), err);
}

static bool to_value(json_t *json, struct hg_value *value, struct hg_error *err);

static bool choose_member(json_t *name, struct hg_value *value, struct hg_error *err)
{
	const struct hg_choice *member = hg_type_choice_span(value->declared, text_of(name));

	if (!name && hg_value_type(value) != value->declared)
		return true;
	if (!json_is_string(name))
		return hg_fault(err, "expected \"%s\" to name a member of %s", HG_JSON_MEMBER_KEY,
				value->declared->name);
	if (!member)
		return no_such_name(value->declared, "member", text_of(name), err);
	return member->type == hg_value_type(value) || hg_value_choose(value, member->name);
}

static bool to_struct(json_t *json, struct hg_value *value, struct hg_error *err)
{
	bool is_union = value->declared->kind == HG_UNION;
	const char *name;
	json_t *item;

	if (!json_is_object(json))
		return hg_fault(err, "expected an object");
	if (is_union && !choose_member(json_object_get(json, HG_JSON_MEMBER_KEY), value, err))
		return false;
	json_object_foreach(json, name, item) {
		const struct hg_field *field = hg_type_field(hg_value_type(value), name);

		if (is_union && !strcmp(name, HG_JSON_MEMBER_KEY))
			continue;
		if (!field)
			return no_such_name(hg_value_type(value), "field", hg_span_of(name), err);
		if (!to_value(item, hg_value_field(value, field), err))
			return hg_fault_in_field(err, name);
	}
	return true;
}

static bool add_pair(json_t *pair, struct hg_value *map, struct hg_error *err)
{
	struct hg_value *key, *value = hg_value_add(map, &key);

	if (json_array_size(pair) != 2)
		return hg_fault(err, "expected a pair, [key, value]");
	return (to_value(json_array_get(pair, 0), key, err) || hg_fault_in_field(err, "key")) &&
	       (to_value(json_array_get(pair, 1), value, err) || hg_fault_in_field(err, "value"));
}

static bool to_elements(json_t *json, struct hg_value *value, struct hg_error *err)
{
	const struct hg_type *type = value->declared;
	size_t count = json_array_size(json);

	if (!json_is_array(json) || count > type->limit || (type->fixed && count < type->limit))
		return hg_fault(err, "expected an array of %s %u %s", type->fixed ? "exactly" : "at most",
				type->limit, type->key ? "[key, value] pairs" : "elements");
	hg_value_set_default(value);
	for (size_t i = 0; i < count; i++) {
		json_t *item = json_array_get(json, i);
		bool ok = type->key     ? add_pair(item, value, err)
			  : type->fixed ? to_value(item, hg_value_at(value, i), err)
					: to_value(item, hg_value_add(value, NULL), err);

		if (!ok)
			return hg_fault_in_element(err, i);
	}
	return true;
}

/* It goes as deep as the JSON does, which jansson's parser bounds. */
static bool to_value(json_t *json, struct hg_value *value, struct hg_error *err)
{
	if (json_is_null(json))
		return hg_value_set_absent(value) || hg_fault(err, "it cannot be null");
	switch (value->declared->kind) {
	case HG_BOOL:
		return (json_is_boolean(json) && hg_value_set_bool(value, json_is_true(json))) ||
		       hg_fault(err, "expected true or false");
	case HG_INT:
		return to_int(json, value) ||
		       hg_fault(err, "expected a whole number that fits %s", value->declared->name);
	case HG_FLOAT:
		return to_float(json, value, err);
	case HG_UUID:
		return to_uuid(json, value, err);
	case HG_TEXT:
		return to_text(json, value, err);
	case HG_BYTES:
		return to_bytes(json, value, err);
	case HG_ENUM:
		return to_enum(json, value, err);
	case HG_ARRAY:
	case HG_MAP:
		return to_elements(json, value, err);
	default:
		return to_struct(json, value, err);
	}
}

bool hg_json_to_value(json_t *json, struct hg_value *value, struct hg_error *err)
{
	if (!value)
		return hg_fail(err, "there is no value to fill");
	return to_value(json, value, err) || hg_fault_finish(err);
}
