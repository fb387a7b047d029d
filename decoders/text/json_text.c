/* The form of json.c, written straight from the view. A tree of a chunk or of an EntityUpdates costs several
 * times as much as its text. */
#include "base/decimal.h"
#include "base/json_line.h"
#include "base/text.h"
#include "decoders/text/json.h"

static inline void add(struct hg_buf *out, const char *text)
{
	size_t len = strlen(text);

	memcpy(out->room - out->len >= len ? out->p + out->len : hg_buf_reserve(out, len), text, len);
	out->len += len;
}

static void add_view(struct hg_buf *out, const struct hg_type *declared, struct hg_view view);

static void add_struct(struct hg_buf *out, const struct hg_type *declared, struct hg_view view)
{
	add(out, "{");
	if (declared->kind == HG_UNION) {
		add(out, "\"" HG_JSON_MEMBER_KEY "\":");
		hg_json_line_string(out, hg_span_of(view.type->name));
	}
	for (size_t i = 0; i < view.type->field_count; i++) {
		const struct hg_field *field = &view.type->fields[i];

		if (i || declared->kind == HG_UNION)
			add(out, ",");
		add(out, "\"");
		add(out, field->name); /* A layout's names have nothing to escape. */
		add(out, "\":");
		add_view(out, field->type, hg_view_field(view, field));
	}
	add(out, "}");
}

static void add_elements(struct hg_buf *out, struct hg_view view)
{
	const struct hg_type *type = view.type;

	add(out, "[");
	for (struct hg_iter it = hg_view_iter(view); hg_iter_next(&it);) {
		if (it.index)
			add(out, ",");
		if (type->key) {
			add(out, "[");
			add_view(out, type->key, it.key);
			add(out, ",");
		}
		add_view(out, type->element, it.value);
		if (type->key)
			add(out, "]");
	}
	add(out, "]");
}

/* False, with nothing added, for the rare values, whose form only json.c knows. */
static bool add_common(struct hg_buf *out, const struct hg_type *declared, struct hg_view view)
{
	switch (view.type->kind) {
	case HG_BOOL:
		if (hg_view_bool(view))
			add(out, "true");
		else
			add(out, "false");
		return true;
	case HG_INT:
		hg_decimal_add_int(out, hg_view_int(view));
		return true;
	case HG_FLOAT:
		return hg_decimal_add_exact(out, hg_view_float(view));
	case HG_STRUCT:
		add_struct(out, declared, view);
		return true;
	case HG_ARRAY:
	case HG_MAP:
		add_elements(out, view);
		return true;
	case HG_BYTES:
		add(out, "\"");
		hg_hex_encode(out, hg_view_bytes(view));
		add(out, "\"");
		return true;
	default:
		return false;
	}
}

static void add_view(struct hg_buf *out, const struct hg_type *declared, struct hg_view view)
{
	if (!view.p) {
		add(out, "null");
	} else if (!add_common(out, declared, view)) {
		json_t *value = hg_json_from_view(view);

		hg_json_line(out, value);
		json_decref(value);
	}
}

void hg_json_add_view(struct hg_buf *out, struct hg_view view)
{
	add_view(out, view.type, view);
}
