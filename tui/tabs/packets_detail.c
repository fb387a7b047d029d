#include "base/alloc.h"
#include "base/text.h"
#include "decoders/text/outline.h"
#include "tui/tabs/packets.h"

enum { TREE_BYTES = 128 << 10, HEX_BYTES = 16 << 10, INDENT = 2, WHEEL_ROWS = 3 };

struct hg_detail_line {
	size_t at, len;
	unsigned style;
};

void hg_put_packet_name(struct hg_buf *out, const struct hg_model_packet *kept)
{
	if (kept->type)
		hg_buf_printf(out, "%s", kept->type->name);
	else
		hg_buf_printf(out, "id %d", kept->id);
}

void hg_packet_detail_fini(struct hg_packet_detail *detail)
{
	hg_buf_fini(&detail->text);
	free(detail->lines);
	detail->lines = NULL;
	detail->line_count = detail->top = 0;
}

static void add_heading(struct hg_buf *out, const struct hg_packet *packet)
{
	hg_buf_printf(out, "Id %d, %s the player, stream %lld, %zu bytes%s%s\n", packet->id,
		      packet->dir == HG_INBOUND ? "from" : "to", (long long)packet->stream, packet->size,
		      packet->type && packet->type->compressed ? " uncompressed" : "",
		      packet->injected ? ", made by hygate" : "");
	if (packet->verdict != HG_PASS || packet->rule) {
		hg_buf_printf(out, "Verdict: %s%s", hg_verdict_name(packet->verdict),
			      packet->rule ? ", by " : "");
		hg_text_escape(out, hg_span_of(packet->rule ? packet->rule : ""));
		hg_buf_printf(out, "\n");
	}
	if (hg_packet_is_opaque(packet)) {
		hg_buf_printf(out, "Opaque: %s\n", packet->type->opaque);
	} else if (packet->error) {
		hg_buf_printf(out, "Does not decode: ");
		hg_text_escape(out, hg_span_of(packet->error));
		hg_buf_printf(out, "\n");
	}
}

static void add_bytes(struct hg_buf *out, const struct hg_packet *packet)
{
	struct hg_span bytes = hg_packet_shown_bytes(packet);
	bool is_masked = bytes.p != packet->payload.p;

	if (is_masked && !bytes.len) {
		hg_buf_printf(out, "Its bytes are not shown, since they may hold a secret\n");
		return;
	}
	if (bytes.len)
		hg_buf_printf(out, "Bytes%s\n", is_masked ? ", with any secret masked" : "");
	hg_bytes_outline(hg_span(bytes.p, HG_MIN(bytes.len, HEX_BYTES)), INDENT, out);
	if (bytes.len > HEX_BYTES)
		hg_buf_printf(out, "%*s... and %zu more\n", INDENT, "", bytes.len - HEX_BYTES);
}

static void describe(struct hg_buf *out, const struct hg_packet *packet, const struct hg_followed *followed)
{
	struct hg_buf room = { 0 };

	add_heading(out, packet);
	hg_view_outline(hg_followed_part(followed, packet, packet->original, &room), INDENT, TREE_BYTES, out);
	if (packet->verdict == HG_EDIT && hg_view_present(packet->view)) {
		hg_buf_printf(out, "As it left\n");
		hg_view_outline(hg_followed_part(followed, packet, packet->view, &room), INDENT, TREE_BYTES,
				out);
	}
	if (hg_followed_cuts(followed, packet))
		hg_buf_printf(out, "Other entities and the bytes are left out\n");
	else
		add_bytes(out, packet);
	hg_buf_fini(&room);
}

/* Returns the length in bytes of the characters that fit, which is at least one character. */
static size_t fitting(struct hg_span line, int cells)
{
	size_t at = 0;

	if (line.len <= (size_t)cells)
		return line.len;
	while (at < line.len) {
		size_t end = at + 1;

		while (end < line.len && (line.p[end] & 0xc0) == 0x80)
			end++;
		cells -= hg_text_cells(hg_span(line.p + at, end - at));
		if (cells < 0 && at)
			break;
		at = end;
	}
	return at;
}

static void lay_out(struct hg_packet_detail *detail, int columns)
{
	struct hg_span rest = hg_buf_span(&detail->text), line;

	while (hg_text_split(&rest, '\n', &line)) {
		unsigned style = line.len && line.p[0] != ' ' ? HG_CYAN : HG_PLAIN;

		for (size_t len; line.len; line = hg_span_skip(line, len)) {
			len = fitting(line, HG_MAX(columns, 1));
			HG_APPEND(detail->lines, detail->line_count,
				  (struct hg_detail_line){ (size_t)(line.p - detail->text.p), len, style });
		}
	}
}

void hg_packet_detail_draw(struct hg_packet_detail *detail, struct hg_model *model, uint64_t number,
			   const struct hg_followed *followed, struct hg_area area, bool has_focus)
{
	const struct hg_model_packet *kept = hg_model_packet(model, number);
	struct hg_buf title = { 0 };
	struct hg_packet packet;

	if (!detail->lines || detail->number != number || detail->area.columns != area.columns) {
		hg_packet_detail_fini(detail);
		detail->number = number;
		if (hg_model_decode(model, kept, &packet))
			describe(&detail->text, &packet, followed);
		lay_out(detail, area.columns);
	}

	size_t rows = (size_t)HG_MAX(area.rows - 1, 0), count = detail->line_count;

	detail->top = HG_MIN(detail->top, count > rows ? count - rows : 0);
	hg_put_packet_name(&title, kept);
	if (count > rows)
		hg_buf_printf(&title, ", lines %zu-%zu of %zu", detail->top + 1, detail->top + rows, count);
	detail->area = hg_draw_pane(area, has_focus, "%s", hg_buf_text(&title));
	hg_buf_fini(&title);
	for (size_t y = 0; y < rows && detail->top + y < count; y++) {
		const struct hg_detail_line *line = &detail->lines[detail->top + y];

		hg_draw(detail->area, (int)y, 0, line->style, hg_span(detail->text.p + line->at, line->len));
	}
}

void hg_packet_detail_key(struct hg_packet_detail *detail, struct hg_key_event key)
{
	size_t rows = 1;

	if (key.code == HG_KEY_PAGE_UP || key.code == HG_KEY_PAGE_DOWN)
		rows = (size_t)HG_MAX(detail->area.rows - 1, 1);
	else if (key.code == HG_KEY_WHEEL_UP || key.code == HG_KEY_WHEEL_DOWN)
		rows = WHEEL_ROWS;
	else if (key.code == HG_KEY_HOME || key.code == HG_KEY_END)
		rows = detail->line_count;

	switch (key.code) {
	case HG_KEY_UP:
	case HG_KEY_PAGE_UP:
	case HG_KEY_WHEEL_UP:
	case HG_KEY_HOME:
		detail->top -= HG_MIN(detail->top, rows);
		break;
	case HG_KEY_DOWN:
	case HG_KEY_PAGE_DOWN:
	case HG_KEY_WHEEL_DOWN:
	case HG_KEY_END:
		detail->top = HG_MIN(detail->top + rows, detail->line_count);
		break;
	default:
		break;
	}
}
