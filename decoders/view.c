#include "decoders/view.h"

#include "base/text.h"
#include "decoders/wire.h"

struct hg_view hg_view_get(struct hg_view view, const char *path)
{
	for (struct hg_span rest = hg_span_of(path), name; hg_text_split(&rest, '.', &name);)
		view = hg_view_field(view, hg_type_field_span(view.type, name));
	return view;
}

bool hg_view_bool(struct hg_view view)
{
	return hg_view_is(view, HG_BOOL) && *view.p & view.type->mask;
}

struct hg_span hg_view_bytes(struct hg_view view)
{
	uint32_t len;

	if (!hg_view_is(view, HG_TEXT) && !hg_view_is(view, HG_BYTES) && !hg_view_is(view, HG_UUID))
		return hg_span("", 0);
	if (view.type->fixed && view.type->kind == HG_TEXT)
		return hg_span(view.p, strnlen((const char *)view.p, view.type->size));
	if (view.type->fixed)
		return hg_span(view.p, view.type->size);

	const uint8_t *start = hg_load_varint(view.p, &len);

	return hg_span(start, len);
}

const char *hg_view_enum(struct hg_view view)
{
	return hg_view_is(view, HG_ENUM) ? hg_choice_at(view.type, hg_load_int(view.type, view.p))->name : "";
}

size_t hg_view_count(struct hg_view view)
{
	return hg_view_iter(view).count;
}

static inline const uint8_t *end_of_elements(struct hg_view view)
{
	const struct hg_type *key = view.type->key, *element = view.type->element;
	uint32_t count;
	const uint8_t *p = hg_load_varint(view.p, &count), *bitmap = view.type->sparse ? p : NULL;

	if (bitmap)
		p += hg_bitmap_bytes(count);
	else if (element->fixed && (!key || key->fixed))
		return p + (size_t)count * (element->size + (key ? key->size : 0));
	for (size_t i = 0; i < count; i++) {
		if (key)
			p = hg_view_end(hg_view_at(key, p));
		if (!bitmap || hg_bit(bitmap, i))
			p = hg_view_end(hg_view_at(element, p));
	}
	return p;
}

const uint8_t *hg_view_end_of_variable(struct hg_view view)
{
	uint32_t len;

	if (view.type->kind == HG_TEXT || view.type->kind == HG_BYTES) {
		const uint8_t *start = hg_load_varint(view.p, &len);

		return start + len;
	}
	if (view.type->kind != HG_STRUCT)
		return end_of_elements(view);
	/* Checked fields lie in order without gaps, so only the last one has to be walked. */
	for (size_t i = view.type->var_count; i--;) {
		const struct hg_field *field = view.type->vars[i];

		if (hg_field_present(field, view.p))
			return hg_view_end(hg_view_at(field->type, hg_field_start(field, view.p)));
	}
	return view.p + view.type->size;
}

struct hg_span hg_view_extent(struct hg_view view)
{
	return view.p ? hg_span(view.p, hg_view_end(view) - view.p) : hg_span("", 0);
}
