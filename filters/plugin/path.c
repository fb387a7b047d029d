#include "filters/plugin/path.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

struct step {
	enum { FIELD, KEY, POSITION } form; /* name, [name], [#name] */
	struct hg_span name;
};

/* Takes one step off *rest, which is not empty. */
static bool take_step(const char **rest, bool first, struct step *step, struct hg_error *err)
{
	const char *p = *rest;

	if (*p != '[') {
		if (!first && *p++ != '.')
			return hg_fail(err, "expected . or [ after ]");
		*step = (struct step){ FIELD, hg_span(p, strcspn(p, ".[")) };
		*rest = p + step->name.len;
		return step->name.len || hg_fail(err, "a field's name is missing");
	}

	const char *close = p[1] == '"' ? "\"]" : "]";
	const char *start = p + (p[1] == '"' || p[1] == '#' ? 2 : 1), *end = strstr(start, close);

	if (!end)
		return hg_fail(err, "%s is missing", close);
	*step = (struct step){ p[1] == '#' ? POSITION : KEY, hg_span(start, end - start) };
	*rest = end + strlen(close);
	return true;
}

static bool to_int(struct hg_span digits, int64_t min, int64_t *out)
{
	char text[24];

	return snprintf(text, sizeof text, "%.*s", HG_SPAN_ARG(digits)) < (int)sizeof text &&
	       hg_text_to_int(text, min, INT64_MAX, out);
}

static const struct hg_field *field_of(const struct hg_type *type, struct hg_span name, struct hg_error *err)
{
	const struct hg_field *field = hg_type_field_span(type, name);

	if (field)
		return field;

	struct hg_nearest nearest = { .wrong = name };

	for (size_t i = 0; i < type->field_count; i++)
		hg_nearest_offer(&nearest, type->fields[i].name);
	if (type->kind == HG_UNION)
		hg_error_set(err, "this %s holds no member yet; set one as JSON, with \"$type\"", type->name);
	else
		hg_error_set(err, "%s has no field \"%.*s\"%s", type->name,
			     HG_SPAN_ARG(hg_utf8_cut(name, 80)), hg_nearest_hint(&nearest));
	return NULL;
}

struct hg_span hg_path_text(struct hg_view view, char scratch[HG_UUID_TEXT_BYTES])
{
	switch (view.type->kind) {
	case HG_ENUM:
		return hg_span_of(hg_view_enum(view));
	case HG_BOOL:
		return hg_span_of(hg_view_bool(view) ? "true" : "false");
	case HG_UUID:
		hg_uuid_format(hg_view_bytes(view).p, scratch);
		return hg_span_of(scratch);
	case HG_INT:
		return hg_span(scratch, snprintf(scratch, HG_UUID_TEXT_BYTES, "%" PRId64, hg_view_int(view)));
	case HG_FLOAT:
		return hg_span(scratch, snprintf(scratch, HG_UUID_TEXT_BYTES, "%.17g", hg_view_float(view)));
	default:
		return hg_view_bytes(view);
	}
}

/* The cursors are a stack: going back to an outer array forgets the ones inside it. */
static struct hg_iter *cursor_for(struct hg_path_cache *cache, struct hg_view view, size_t index)
{
	size_t at = 0;

	while (at < cache->used &&
	       (cache->cursors[at].of.p != view.p || cache->cursors[at].of.type != view.type))
		at++;

	bool found = at < cache->used;
	struct hg_path_cursor *cursor = &cache->cursors[HG_MIN(at, HG_PATH_CURSORS - 1)];

	if (!found || cursor->it.index != index)
		cache->used = cursor - cache->cursors + 1;
	if (!found || cursor->it.index > index) {
		*cursor = (struct hg_path_cursor){ view, hg_view_iter(view) };
		hg_iter_next(&cursor->it);
	}
	return &cursor->it;
}

const struct hg_iter *hg_path_element(struct hg_path_cache *cache, struct hg_view view, size_t index)
{
	if (index >= hg_view_count(view))
		return NULL;

	struct hg_iter *it = cursor_for(cache, view, index);

	while (it->index < index)
		hg_iter_next(it);
	return it;
}

/* The position that a step in brackets means. For a key that the map lacks, that is its count. */
static bool position_of(const struct hg_type *type, struct hg_view view, const struct step *step,
			size_t *position, struct hg_error *err)
{
	char scratch[HG_UUID_TEXT_BYTES];
	int64_t number;

	if (type->kind != HG_ARRAY && type->kind != HG_MAP)
		return hg_fail(err, "%s is neither an array nor a map", type->name);
	if (type->kind == HG_ARRAY || step->form == POSITION) {
		if (!to_int(step->name, 0, &number))
			return hg_fail(err, "expected a number from 0 in the brackets");
		*position = number;
		return true;
	}
	*position = 0;
	for (struct hg_iter it = hg_view_iter(view); hg_iter_next(&it); ++*position) {
		assert(it.key.type); /* every entry of a map has a key */

		struct hg_span key = hg_path_text(it.key, scratch);

		if (type->key->kind == HG_UUID ? hg_span_is_like(step->name, scratch)
					       : hg_span_equal(key, step->name))
			break;
	}
	return true;
}

static bool read_step(struct hg_view *view, const struct hg_type **declared, const struct step *step,
		      struct hg_path_cache *cache, struct hg_error *err)
{
	const struct hg_type *type = view->type;
	size_t position;

	/* An absent one, of which nobody can say what fields it would have. */
	if (type->kind == HG_UNION)
		return true;
	if (step->form == FIELD) {
		const struct hg_field *field = field_of(type, step->name, err);

		if (!field)
			return false;
		*view = hg_view_field(*view, field);
		*declared = field->type;
		return true;
	}
	if (!position_of(type, *view, step, &position, err))
		return false;

	const struct hg_iter *it = hg_path_element(cache, *view, position);

	*declared = type->element;
	*view = it ? it->value : (struct hg_view){ type->element, NULL };
	return true;
}

static bool is_short(const char *path, struct hg_error *err)
{
	return strnlen(path, HG_PATH_BYTES + 1) <= HG_PATH_BYTES ||
	       hg_fail(err, "%.80s...: a path has at most %d bytes", path, HG_PATH_BYTES);
}

bool hg_path_read(struct hg_view *view, const struct hg_type **declared, const char *path,
		  struct hg_path_cache *cache, struct hg_error *err)
{
	struct step step;

	if (!is_short(path, err))
		return false;
	*declared = view->type;
	for (const char *rest = path; *rest;)
		if (!take_step(&rest, rest == path, &step, err) ||
		    !read_step(view, declared, &step, cache, err))
			return hg_fail_in(err, "%.200s", path);
	return true;
}

static bool set_key(struct hg_value *key, struct hg_span text)
{
	const struct hg_type *type = hg_value_type(key);
	const struct hg_choice *choice = hg_type_choice_span(type, text);
	uint8_t uuid[HG_UUID_BYTES];
	int64_t number;

	switch (type->kind) {
	case HG_ENUM:
		return choice && hg_value_set_int(key, choice->number);
	case HG_INT:
		return to_int(text, INT64_MIN, &number) && hg_value_set_int(key, number);
	case HG_UUID:
		return hg_uuid_parse(text, uuid) && hg_value_set_bytes(key, hg_span(uuid, sizeof uuid));
	default:
		return hg_value_set_bytes(key, text);
	}
}

static struct hg_value *open_element(struct hg_value *value, struct hg_view view, const struct step *step,
				     struct hg_error *err)
{
	const struct hg_type *type = hg_value_type(value);
	size_t position, count = hg_value_count(value);
	struct hg_value *key = NULL, *added = NULL;

	if (!position_of(type, view, step, &position, err))
		return NULL;
	if (position < count)
		return hg_value_at(value, position);
	if (position == count && (type->kind == HG_ARRAY || step->form == KEY))
		added = hg_value_add(value, &key);
	if (!added) {
		hg_error_set(err, "%zu is past the end: there are %zu", position, count);
	} else if (key && !set_key(key, step->name)) {
		hg_error_set(err, "its keys are of type %s", type->key->name);
		return NULL;
	}
	return added;
}

struct hg_value *hg_path_open(struct hg_value *value, struct hg_view view, const char *path,
			      struct hg_error *err)
{
	struct hg_path_cache cache = { 0 };
	const struct hg_type *declared;
	struct step step;

	if (!is_short(path, err))
		return NULL;
	for (const char *rest = path; value && *rest;) {
		if (!take_step(&rest, rest == path, &step, err))
			value = NULL;
		else if (step.form == FIELD)
			value = hg_value_field(value, field_of(hg_value_type(value), step.name, err));
		else
			value = open_element(value, view, &step, err);
		if (value && !read_step(&view, &declared, &step, &cache, err))
			value = NULL;
	}
	if (!value)
		hg_error_prefix(err, "%.200s", path);
	return value;
}
