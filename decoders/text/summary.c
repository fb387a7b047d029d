#include "decoders/text/summary.h"

#include <inttypes.h>

#include "base/text.h"

enum { ELEMENTS_SHOWN = 4 };

struct summary {
	struct hg_buf *out;
	size_t end;
};

static bool is_full(const struct summary *summary)
{
	return summary->out->len >= summary->end;
}

static void add(struct summary *summary, const char *text)
{
	hg_buf_add(summary->out, hg_span_of(text));
}

static void add_value(struct summary *summary, struct hg_view view);

static void add_fields(struct summary *summary, struct hg_view view)
{
	const char *gap = "";

	for (size_t i = 0; i < view.type->field_count; i++) {
		const struct hg_field *field = &view.type->fields[i];
		struct hg_view value = hg_view_field(view, field);
		bool is_flag = field->type->kind == HG_BOOL;

		if (!hg_view_present(value) || (is_flag && !hg_view_bool(value)))
			continue;
		add(summary, gap);
		gap = " ";
		if (is_full(summary)) {
			add(summary, "...");
			return;
		}
		add(summary, field->name);
		if (!is_flag) {
			add(summary, "=");
			add_value(summary, value);
		}
	}
}

static void add_elements(struct summary *summary, struct hg_view view)
{
	struct hg_iter it = hg_view_iter(view);
	size_t shown = 0;

	add(summary, "[");
	for (; shown < ELEMENTS_SHOWN && !is_full(summary) && hg_iter_next(&it); shown++) {
		add(summary, shown ? ", " : "");
		if (view.type->kind == HG_MAP) {
			add_value(summary, it.key);
			add(summary, ": ");
		}
		add_value(summary, it.value);
	}
	if (shown < hg_view_count(view))
		hg_buf_printf(summary->out, "%s%zu%s", shown ? ", " : "", hg_view_count(view) - shown,
			      shown ? " more" : " items");
	add(summary, "]");
}

static void add_text(struct summary *summary, struct hg_span text)
{
	struct hg_span shown = hg_utf8_cut(text, is_full(summary) ? 0 : summary->end - summary->out->len);

	add(summary, "\"");
	hg_text_escape(summary->out, shown);
	add(summary, shown.len < text.len ? "\"..." : "\"");
}

static void add_value(struct summary *summary, struct hg_view view)
{
	char uuid[HG_UUID_TEXT_BYTES];

	if (!hg_view_present(view)) {
		add(summary, "null");
		return;
	}
	switch (view.type->kind) {
	case HG_BOOL:
		add(summary, hg_view_bool(view) ? "true" : "false");
		break;
	case HG_INT:
		hg_buf_printf(summary->out, "%" PRId64, hg_view_int(view));
		break;
	case HG_FLOAT:
		hg_buf_printf(summary->out, "%g", hg_view_float(view));
		break;
	case HG_UUID:
		hg_uuid_format(hg_view_bytes(view).p, uuid);
		add(summary, uuid);
		break;
	case HG_TEXT:
		add_text(summary, hg_view_bytes(view));
		break;
	case HG_BYTES:
		hg_buf_printf(summary->out, "<%zu bytes>", hg_view_bytes(view).len);
		break;
	case HG_ENUM:
		add(summary, hg_view_enum(view));
		break;
	case HG_ARRAY:
	case HG_MAP:
		add_elements(summary, view);
		break;
	default:
		add(summary, "{");
		add_fields(summary, view);
		add(summary, "}");
	}
}

void hg_view_summarize(struct hg_view view, size_t max_bytes, struct hg_buf *out)
{
	struct summary summary = { out, out->len + max_bytes };

	if (hg_view_present(view) && view.type->kind == HG_STRUCT)
		add_fields(&summary, view);
	else
		add_value(&summary, view);
}
