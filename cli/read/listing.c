#include "cli/read/listing.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json_line.h"
#include "cli/common/output.h"
#include "cli/common/reading.h"
#include "decoders/text/json.h"
#include "decoders/text/outline.h"
#include "decoders/text/summary.h"
#include "filters/moderation/moderation.h"

enum { SUMMARY_BYTES = 100, CHAT_BYTES = 280, TREE_BYTES = 64 << 20, KEEP_BYTES = 1 << 20, INDENT = 4 };

#define DIM "2"
#define RED "1;31"

void hg_listing_fini(struct hg_listing *listing)
{
	hg_buf_fini(&listing->line);
}

static json_t *effects_json(const struct hg_packet *packet)
{
	json_t *names = json_array();

	for (enum hg_effect_kind kind = 0; kind < HG_EFFECT_KINDS; kind++)
		if (packet->effects & 1U << kind)
			json_array_append_new(names, json_string(hg_effect_name(kind)));
	return names;
}

static void add_key(struct hg_buf *line, const char *key)
{
	hg_buf_add(line, hg_span_of(","));
	hg_json_line_string(line, hg_span_of(key));
	hg_buf_add(line, hg_span_of(":"));
}

/* Releases the value. */
static void add_member(struct hg_buf *line, const char *key, json_t *value)
{
	add_key(line, key);
	hg_json_line(line, value);
	json_decref(value);
}

static void add_view(struct hg_buf *line, const char *key, struct hg_view view)
{
	add_key(line, key);
	hg_json_add_view(line, view);
}

static void add_json(struct hg_listing *listing, const struct hg_packet *packet)
{
	const struct hg_conn *conn = packet->conn;
	struct hg_span comment = hg_reading_comment(conn);
	struct hg_buf *line = &listing->line;
	json_t *head =
		json_pack("{s:f, s:I, s:o, s:s, s:I, s:i, s:s?, s:I}", "time", (double)conn->now_us / 1e6,
			  "conn", (json_int_t)conn->id, "player", hg_json_text(conn->name), "dir",
			  hg_dir_name(packet->dir), "stream", (json_int_t)packet->stream, "id", packet->id,
			  "name", packet->type ? packet->type->name : NULL, "size", (json_int_t)packet->size);

	hg_reading_add_log_conn(conn, head);
	hg_json_line(line, head);
	json_decref(head);
	line->len--; /* The object stays open for the other members. */
	if (conn->backend[0])
		add_member(line, "backend", hg_json_text(conn->backend));
	if (hg_packet_is_opaque(packet))
		add_member(line, "opaque", json_true());
	if (packet->error)
		add_member(line, "error", hg_json_text(packet->error));
	else
		add_view(line, "value", hg_packet_shown(packet, packet->original));
	add_member(line, "verdict", json_string(hg_verdict_name(packet->verdict)));
	add_member(line, "rule", hg_json_text(packet->rule));
	if (packet->effects)
		add_member(line, "effects", effects_json(packet));
	if (packet->injected)
		add_member(line, "injected", json_true());
	if (packet->verdict == HG_EDIT)
		add_view(line, "edited", hg_packet_shown(packet, packet->view));
	if (comment.len) {
		add_key(line, "comment");
		hg_json_line_string(line, hg_span(comment.p, hg_utf8_valid_bytes(comment)));
	}
	if (listing->bytes) {
		hg_buf_add(line, hg_span_of(",\"hex\":\""));
		hg_hex_encode(line, hg_packet_shown_bytes(packet));
		hg_buf_add(line, hg_span_of("\""));
	}
	hg_buf_add(line, hg_span_of("}\n"));
}

/* An empty colour is the plain one. */
static void paint(struct hg_listing *listing, const char *colour)
{
	if (listing->colour)
		hg_buf_printf(&listing->line, "\x1b[0;%sm", colour);
}

static void add_heading(struct hg_listing *listing, const struct hg_packet *packet)
{
	const struct hg_conn *conn = packet->conn;
	struct hg_buf *line = &listing->line;
	int64_t second = conn->now_us / 1000000;
	bool inbound = packet->dir == HG_INBOUND;

	if (second != listing->second || !listing->clock.text[0])
		listing->clock = hg_local_time(conn->now_us, 0);
	listing->second = second;
	paint(listing, DIM);
	hg_buf_printf(line, "%s.%03d %3" PRIu64 " ", listing->clock.text, (int)(conn->now_us / 1000 % 1000),
		      conn->id);
	paint(listing, "");
	hg_add_padded(line, conn->name[0] ? conn->name : "-", 16);
	paint(listing, inbound ? "32" : "36");
	hg_buf_add(line, hg_span_of(inbound ? " -> " : " <- "));
	if (packet->type)
		hg_add_padded(line, packet->type->name, 26);
	else
		hg_buf_printf(line, "id %-23d", packet->id);
	paint(listing, DIM);
	hg_buf_printf(line, " %7zu  ", packet->size);
}

static void add_effects(struct hg_listing *listing, const struct hg_packet *packet)
{
	const char *before = "[then ";

	paint(listing, RED);
	for (enum hg_effect_kind kind = 0; kind < HG_EFFECT_KINDS; kind++) {
		if (packet->effects & 1U << kind) {
			hg_buf_printf(&listing->line, "%s%s", before, hg_effect_name(kind));
			before = ", ";
		}
	}
	hg_buf_printf(&listing->line, "] ");
}

static void add_summary(struct hg_listing *listing, const struct hg_packet *packet)
{
	struct hg_buf *line = &listing->line;

	if (packet->injected)
		hg_buf_printf(line, "[by hygate] ");
	if (packet->verdict != HG_PASS) {
		paint(listing, packet->verdict == HG_EDIT ? "1;33" : RED);
		hg_buf_printf(line, "[%s ", hg_verdict_name(packet->verdict));
		hg_add_padded(line, packet->rule ? packet->rule : "malformed", 0);
		hg_buf_printf(line, "] ");
	}
	if (packet->effects)
		add_effects(listing, packet);
	if (hg_packet_is_opaque(packet)) {
		paint(listing, DIM);
		hg_buf_printf(line, "opaque: %s", packet->type->opaque);
		return;
	}
	paint(listing, packet->error ? RED : "");
	if (packet->error) {
		hg_buf_printf(line, "does not decode: ");
		hg_add_padded(line, packet->error, 0);
		return;
	}

	bool is_chat =
		packet->type->role == HG_ROLE_CHAT_MESSAGE || packet->type->role == HG_ROLE_SERVER_MESSAGE;

	hg_packet_summarize(packet->type, hg_packet_shown(packet, packet->original),
			    is_chat ? CHAT_BYTES : SUMMARY_BYTES, line);
	if (packet->verdict == HG_EDIT) {
		hg_buf_printf(line, " => ");
		hg_packet_summarize(packet->type, hg_packet_shown(packet, packet->view), CHAT_BYTES, line);
	}
}

static void add_lines(struct hg_listing *listing, const struct hg_packet *packet)
{
	struct hg_span comment = hg_reading_comment(packet->conn);
	struct hg_buf *line = &listing->line;

	add_heading(listing, packet);
	add_summary(listing, packet);
	if (comment.len) {
		hg_buf_printf(line, "  # ");
		hg_text_escape(line, comment);
	}
	paint(listing, "");
	hg_buf_add(line, hg_span_of("\n"));
	if (listing->tree)
		hg_view_outline(hg_packet_shown(packet, packet->original), INDENT, TREE_BYTES, line);
	if (listing->bytes)
		hg_bytes_outline(hg_packet_shown_bytes(packet), INDENT, line);
}

void hg_listing_print(struct hg_listing *listing, const struct hg_packet *packet)
{
	hg_buf_clear(&listing->line, KEEP_BYTES);
	(listing->json ? add_json : add_lines)(listing, packet);
	fwrite_unlocked(listing->line.p, 1, listing->line.len, stdout);
}
