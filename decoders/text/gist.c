/* The summaries of packets whose first fields say little. */
#include <inttypes.h>

#include "base/text.h"
#include "decoders/text/summary.h"

enum { IDS_SHOWN = 6 };

static void add_cut(struct hg_buf *out, size_t end, struct hg_span text)
{
	hg_buf_add(out, hg_utf8_cut(text, out->len < end ? end - out->len : 0));
}

static struct hg_view param(struct hg_view message, const char *name)
{
	for (struct hg_iter it = hg_view_iter(hg_view_get(message, "params")); hg_iter_next(&it);)
		if (hg_span_is(hg_view_bytes(it.key), name))
			return hg_view_get(it.value, "value");
	return (struct hg_view){ 0 };
}

static void add_message(struct hg_buf *out, size_t end, struct hg_view message)
{
	struct hg_view speaker = param(message, "username"), said = param(message, "message");

	add_cut(out, end, hg_view_bytes(hg_view_get(message, "rawText")));
	if (hg_view_present(speaker) && hg_view_present(said)) {
		add_cut(out, end, hg_view_bytes(speaker));
		add_cut(out, end, hg_span_of(": "));
		add_cut(out, end, hg_view_bytes(said));
	} else {
		add_cut(out, end, hg_view_bytes(hg_view_get(message, "messageId")));
		for (struct hg_iter it = hg_view_iter(hg_view_get(message, "params"));
		     out->len < end && hg_iter_next(&it);) {
			add_cut(out, end, hg_span_of(" "));
			hg_view_summarize(hg_view_get(it.value, "value"), end - out->len, out);
		}
	}
	for (struct hg_iter it = hg_view_iter(hg_view_get(message, "messageParams"));
	     out->len < end && hg_iter_next(&it);) {
		add_cut(out, end, hg_span_of(" "));
		add_message(out, end, it.value);
	}
	for (struct hg_iter it = hg_view_iter(hg_view_get(message, "children"));
	     out->len < end && hg_iter_next(&it);)
		add_message(out, end, it.value);
}

void hg_message_text(struct hg_view message, size_t max_bytes, struct hg_buf *out)
{
	add_message(out, out->len + max_bytes, message);
}

static void add_quoted_message(struct hg_view message, size_t max_bytes, struct hg_buf *out)
{
	struct hg_buf text = { 0 };

	hg_message_text(message, max_bytes, &text);
	hg_buf_add(out, hg_span_of("\""));
	hg_text_escape(out, hg_buf_span(&text));
	hg_buf_add(out, hg_span_of("\""));
	hg_buf_fini(&text);
}

static void add_ids(struct hg_view list, const char *what, struct hg_buf *out)
{
	struct hg_iter it = hg_view_iter(list);

	hg_buf_printf(out, "%zu %s:", hg_view_count(list), what);
	for (size_t i = 0; i < IDS_SHOWN && hg_iter_next(&it); i++)
		hg_buf_printf(out, " %" PRId64,
			      hg_view_int(it.value.type->kind == HG_STRUCT
						  ? hg_view_get(it.value, "networkId")
						  : it.value));
	if (hg_view_count(list) > IDS_SHOWN)
		hg_buf_add(out, hg_span_of(" ..."));
}

static void add_entities(struct hg_view view, struct hg_buf *out)
{
	struct hg_view updated = hg_view_get(view, "updates"), removed = hg_view_get(view, "removed");

	if (hg_view_count(updated))
		add_ids(updated, "updated", out);
	if (hg_view_count(updated) && hg_view_count(removed))
		hg_buf_add(out, hg_span_of("; "));
	if (hg_view_count(removed))
		add_ids(removed, "removed", out);
}

static void add_movement(struct hg_view view, size_t max_bytes, struct hg_buf *out)
{
	static const char *const parts[][2] = { { "teleportAck", "ack " },
						{ "absolutePosition", "at " },
						{ "relativePosition", "by " },
						{ "movementStates", "" } };
	size_t start = out->len;

	for (size_t i = 0; i < HG_COUNT(parts); i++) {
		struct hg_view part = hg_view_get(view, parts[i][0]);

		if (!hg_view_present(part))
			continue;
		hg_buf_add(out, hg_span_of(out->len > start ? "; " : ""));
		hg_buf_add(out, hg_span_of(parts[i][1]));
		hg_view_summarize(part, max_bytes, out);
	}
	if (out->len == start)
		hg_view_summarize(view, max_bytes, out);
}

void hg_packet_summarize(const struct hg_packet_type *type, struct hg_view view, size_t max_bytes,
			 struct hg_buf *out)
{
	switch (type->role) {
	case HG_ROLE_CHAT_MESSAGE:
		hg_view_summarize(hg_view_get(view, "message"), max_bytes, out);
		break;
	case HG_ROLE_SERVER_MESSAGE:
		add_quoted_message(hg_view_get(view, "message"), max_bytes, out);
		break;
	case HG_ROLE_SERVER_DISCONNECT:
		add_quoted_message(hg_view_get(view, "reason"), max_bytes, out);
		break;
	case HG_ROLE_ENTITY_UPDATES:
		add_entities(view, out);
		break;
	case HG_ROLE_CLIENT_MOVEMENT:
		add_movement(view, max_bytes, out);
		break;
	default:
		hg_view_summarize(view, max_bytes, out);
	}
}
