#include "filters/packet.h"

#include <stdio.h>

#include "decoders/secret.h"
#include "filters/inspector_internal.h"

bool hg_packet_type_is_protected(const struct hg_packet_type *type)
{
	return hg_role_is_login(type->role) || type->role == HG_ROLE_PING || type->role == HG_ROLE_PONG ||
	       type->role == HG_ROLE_CLIENT_TELEPORT || type->role == HG_ROLE_CLIENT_READY;
}

bool hg_packet_type_may_acknowledge(const struct hg_packet_type *type)
{
	return type->role == HG_ROLE_CLIENT_MOVEMENT || type->role == HG_ROLE_CUSTOM_PAGE_EVENT;
}

bool hg_packet_is_protected(const struct hg_packet *packet)
{
	if (packet->type->opaque && hg_packet_type_may_acknowledge(packet->type))
		return true;
	switch (packet->type->role) {
	case HG_ROLE_CLIENT_MOVEMENT:
		return hg_view_present(hg_view_get(packet->original, "teleportAck"));
	case HG_ROLE_CUSTOM_PAGE_EVENT:
		return !strcmp(hg_view_enum(hg_view_get(packet->original, "type")), "Acknowledge");
	default:
		return hg_packet_type_is_protected(packet->type);
	}
}

/* The view is absent if the value does not encode, so its secrets stay hidden then too. */
static struct hg_view view_of(const struct hg_packet *packet, const struct hg_value *value)
{
	struct hg_span payload = { 0 };
	struct hg_error err;

	hg_inspector_encode(packet->conn->inspector, packet->type, value, &payload, &err);
	return (struct hg_view){ packet->type->type, payload.p };
}

void hg_packet_set_view(struct hg_packet *packet, struct hg_view unmasked)
{
	packet->view = packet->unmasked = unmasked;
	if (!hg_packet_type_has_secrets(packet->type))
		return;

	struct hg_value *masked = hg_value_of(&packet->conn->inspector->arena, unmasked);

	hg_mask_secrets(packet->type, unmasked, masked);
	packet->view = view_of(packet, masked);
}

struct hg_view hg_packet_shown(const struct hg_packet *packet, struct hg_view view)
{
	struct hg_inspector *inspector = packet->conn->inspector;

	if (hg_packet_role(packet) != HG_ROLE_CHAT_MESSAGE)
		return view;

	const struct hg_field *message = hg_type_field(packet->type->type, "message");

	/* With no line to look at, any of it may be a password. */
	if (!message || message->type->kind != HG_TEXT)
		return (struct hg_view){ view.type, NULL };

	struct hg_span line = hg_view_bytes(hg_view_field(view, message));
	size_t hidden = hg_chat_secret(&inspector->options.commands, line).len;

	if (!hidden)
		return view;

	struct hg_value *shown = hg_value_of(&inspector->arena, view);
	char text[128];

	snprintf(text, sizeof text, "%.*s ***",
		 HG_SPAN_ARG(hg_utf8_cut(hg_span(line.p, line.len - hidden), 100)));
	if (!hg_value_set_text(hg_value_get(shown, "message"), text))
		hg_value_set_default(hg_value_get(shown, "message"));
	return view_of(packet, shown);
}

struct hg_span hg_packet_shown_bytes(const struct hg_packet *packet)
{
	struct hg_view shown = hg_packet_shown(packet, packet->original);

	if (hg_view_present(shown))
		return shown.p == packet->payload.p ? packet->payload : hg_view_extent(shown);
	if (packet->type &&
	    (hg_packet_type_has_secrets(packet->type) || packet->type->role == HG_ROLE_CHAT_MESSAGE))
		return hg_span("", 0);
	return packet->payload;
}

struct hg_value *hg_packet_edit(struct hg_packet *packet)
{
	if (!packet->edit && !hg_packet_is_protected(packet))
		packet->edit = hg_value_of(&packet->conn->inspector->arena, packet->unmasked);
	return packet->edit;
}

static bool encode_edit(struct hg_packet *packet, struct hg_error *err)
{
	struct hg_inspector *inspector = packet->conn->inspector;
	struct hg_span payload;

	if (!hg_inspector_encode(inspector, packet->type, packet->edit, &payload, err))
		return false;

	struct hg_view view = { packet->type->type, payload.p };

	if (packet->type->role == HG_ROLE_CHAT_MESSAGE && !hg_view_bytes(hg_view_get(view, "message")).len)
		return hg_fail(err, "the server hangs up on an empty chat line");
	hg_packet_set_view(packet, view);
	return true;
}

bool hg_packet_commit(struct hg_packet *packet)
{
	struct hg_error err;

	if (packet->edit && hg_packet_is_delivered(packet)) {
		packet->verdict = encode_edit(packet, &err) ? HG_EDIT : HG_DROP;
		if (packet->verdict == HG_DROP && hg_conn_may_complain(packet->conn))
			hg_conn_log(packet->conn, HG_WARNING, "dropped a %s that could not be edited: %s",
				    packet->type->name, err.text);
	}
	packet->edit = NULL;
	return hg_packet_is_delivered(packet);
}
