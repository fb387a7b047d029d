#include "decoders/text/outline.h"

#include "base/text.h"
#include "decoders/text/summary.h"

enum { BYTES_SHOWN = 32, KEY_BYTES = 80, ROW_BYTES = 16 };

struct outline {
	struct hg_buf *out;
	size_t end;
};

static bool is_full(const struct outline *outline)
{
	return outline->out->len >= outline->end;
}

static void add_children(struct outline *outline, struct hg_view view, size_t indent);

/* Ends the line that the caller has begun with a label. */
static void add_value(struct outline *outline, struct hg_view view, size_t indent)
{
	struct hg_buf *out = outline->out;
	enum hg_kind kind = hg_view_present(view) ? view.type->kind : HG_BOOL;
	struct hg_span bytes = hg_view_bytes(view);

	hg_buf_printf(out, ": ");
	if (kind == HG_STRUCT) {
		hg_text_escape(out, hg_span_of(view.type->name));
	} else if (kind == HG_ARRAY || kind == HG_MAP) {
		hg_buf_printf(out, "%zu item%s", hg_view_count(view), hg_view_count(view) == 1 ? "" : "s");
	} else if (kind == HG_BYTES) {
		hg_buf_printf(out, "%zu bytes%s", bytes.len, bytes.len ? " " : "");
		hg_hex_encode(out, hg_span(bytes.p, HG_MIN(bytes.len, BYTES_SHOWN)));
		hg_buf_printf(out, "%s", bytes.len > BYTES_SHOWN ? "..." : "");
	} else if (kind == HG_FLOAT) {
		hg_buf_printf(out, "%.*g", view.type->size == sizeof(float) ? 7 : 15, hg_view_float(view));
	} else {
		hg_view_summarize(view, is_full(outline) ? 0 : outline->end - out->len, out);
	}
	hg_buf_printf(out, "\n");
	add_children(outline, view, indent + 2);
}

static void add_children(struct outline *outline, struct hg_view view, size_t indent)
{
	bool is_struct = hg_view_present(view) && view.type->kind == HG_STRUCT;

	for (size_t i = 0; is_struct && i < view.type->field_count && !is_full(outline); i++) {
		hg_buf_printf(outline->out, "%*s%s", (int)indent, "", view.type->fields[i].name);
		add_value(outline, hg_view_field(view, &view.type->fields[i]), indent);
	}
	for (struct hg_iter it = hg_view_iter(view); !is_full(outline) && hg_iter_next(&it);) {
		hg_buf_printf(outline->out, "%*s[", (int)indent, "");
		if (view.type->kind == HG_MAP)
			hg_view_summarize(it.key, KEY_BYTES, outline->out);
		else
			hg_buf_printf(outline->out, "%zu", it.index);
		hg_buf_printf(outline->out, "]");
		add_value(outline, it.value, indent);
	}
}

void hg_view_outline(struct hg_view view, size_t indent, size_t max_bytes, struct hg_buf *out)
{
	struct outline outline = { out, out->len + max_bytes };

	add_children(&outline, view, indent);
	if (is_full(&outline))
		hg_buf_printf(out, "%*s...\n", (int)indent, "");
}

void hg_bytes_outline(struct hg_span bytes, size_t indent, struct hg_buf *out)
{
	for (size_t at = 0; at < bytes.len; at += ROW_BYTES) {
		size_t len = HG_MIN(bytes.len - at, ROW_BYTES);

		hg_buf_printf(out, "%*s%06zx ", (int)indent, "", at);
		for (size_t i = 0; i < len; i++) {
			hg_buf_add(out, hg_span_of(" "));
			hg_hex_encode(out, hg_span(bytes.p + at + i, 1));
		}
		hg_buf_printf(out, "%*s", (int)(3 * (ROW_BYTES - len) + 2), "");
		for (const uint8_t *c = bytes.p + at; c < bytes.p + at + len; c++)
			hg_buf_add(out, *c >= ' ' && *c <= '~' ? hg_span(c, 1) : hg_span_of("."));
		hg_buf_add(out, hg_span_of("\n"));
	}
}
