/* The summaries of packets whose first fields say little. */
#include <inttypes.h>

#include "base/text.h"
#include "decoders/text/summary.h"

enum { IDS_SHOWN = 6, STEPS_PER_BLOCK = 10000 };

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

/* A relative position is sent in steps, and shown in blocks as an absolute one is. */
static void add_offset(struct hg_view offset, struct hg_buf *out)
{
	hg_buf_printf(out, "x=%g y=%g z=%g", hg_view_float(hg_view_get(offset, "x")) / STEPS_PER_BLOCK,
		      hg_view_float(hg_view_get(offset, "y")) / STEPS_PER_BLOCK,
		      hg_view_float(hg_view_get(offset, "z")) / STEPS_PER_BLOCK);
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
		if (!strcmp(parts[i][0], "relativePosition"))
			add_offset(part, out);
		else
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
