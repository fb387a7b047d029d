#include "filters/packet.h"

#include "decoders/secret.h"
#include "filters/echo.h"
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

struct hg_view hg_packet_view_of(const struct hg_packet *packet, const struct hg_value *value)
{
	struct hg_span payload = { 0 };
	struct hg_error err;

	hg_inspector_encode(packet->conn->inspector, packet->type, value, &payload, &err);
	return (struct hg_view){ packet->type->type, payload.p };
}

void hg_packet_set_view(struct hg_packet *packet, struct hg_view unmasked)
{
	packet->view = packet->unmasked = unmasked;
	if (packet->type->role == HG_ROLE_CHAT_MESSAGE)
		hg_echo_expect(packet->conn, hg_view_bytes(hg_view_get(unmasked, "message")));
	else if (packet->type->privacy == HG_PRIVACY_FORM)
		hg_echo_expect_form(packet->conn, hg_view_bytes(hg_view_get(unmasked, "data")));
	/* The reason for a disconnect goes to the log and the history, whoever reads it. */
	if (hg_role_is_disconnect(packet->type->role))
		packet->view = hg_packet_shown(packet, unmasked);
	if (!hg_packet_type_has_secrets(packet->type))
		return;

	struct hg_value *masked = hg_value_of(&packet->conn->inspector->arena, packet->view);

	hg_mask_secrets(packet->type, packet->view, masked);
	packet->view = hg_packet_view_of(packet, masked);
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
