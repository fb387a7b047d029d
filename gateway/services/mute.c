/* The filter that takes out a muted player's chat, voice and shared map markers, ahead of any rule. */
#include "filters/rules/quota.h"
#include "filters/shown.h"
#include "gateway/service.h"

/* Voice comes in many packets a second, so it has a slower reminder. */
enum { REMINDER_US = 1000000, VOICE_REMINDER_US = 30000000 };

/* A player's only voice packet is VoiceData, which a later build may rename. */
static bool is_voice(const struct hg_packet_type *type)
{
	return strstr(type->name, "Voice");
}

/* A later build may rename CreateUserMarker or add another packet like it, so any packet about markers counts
 * unless it is known to show nothing to others. */
static bool is_marker(const struct hg_packet_type *type)
{
	if (!strcmp(type->name, "RemoveMapMarker") || !strcmp(type->name, "TeleportToWorldMapMarker"))
		return false;
	return strstr(type->name, "Marker") || hg_type_field(type->type, "shared");
}

/* A marker counts as shared unless it says that it is not. */
static bool is_private(struct hg_view marker)
{
	struct hg_view shared = hg_view_get(marker, "shared");

	return hg_view_is(shared, HG_BOOL) && !hg_view_bool(shared);
}

static bool reaches_others(const struct hg_packet *packet)
{
	if (packet->type->role == HG_ROLE_CHAT_MESSAGE)
		return !hg_packet_type_has_line(packet->type) ||
		       hg_chat_speech(&hg_inspector_options(packet->conn->inspector)->commands,
				      hg_view_bytes(hg_view_get(packet->view, "message")))
			       .len;
	return is_voice(packet->type) || !is_private(packet->view);
}

static bool is_muted(const struct hg_gateway *gateway, const struct hg_conn *conn, struct hg_error *told)
{
	return hg_sanctions_match(gateway->sanctions, HG_MUTE, conn->ip, conn->name, conn->uuid, told);
}

static bool concerns(void *user, const struct hg_conn *conn)
{
	struct hg_error told;

	return is_muted(user, conn, &told);
}

static enum hg_verdict filter(void *user, struct hg_packet *packet)
{
	const struct hg_gateway *gateway = user;
	struct hg_conn *conn = packet->conn;
	bool voice = is_voice(packet->type);
	struct hg_error told;

	if (!reaches_others(packet) || !is_muted(gateway, conn, &told))
		return HG_PASS;
	if (hg_quota_take(conn, (uintptr_t)gateway + voice, 1, voice ? VOICE_REMINDER_US : REMINDER_US))
		hg_conn_tell(conn, told.text);
	packet->rule = "muted";
	return HG_DROP;
}

static bool wants(void *user, const struct hg_schema *schema, const struct hg_packet_type *type,
		  enum hg_dir dir)
{
	(void)user, (void)schema, (void)dir;
	return type->role == HG_ROLE_CHAT_MESSAGE || is_voice(type) || is_marker(type);
}

static void *attach(void *gateway, struct hg_worker *worker)
{
	struct hg_adapter adapter = { .filter = filter,
				      .rank = HG_RANK_MUTES,
				      .inbound = true,
				      .wants = wants,
				      .concerns = concerns,
				      .user = gateway };

	return hg_chain_register(hg_inspector_chain(worker->inspector), &adapter);
}

const struct hg_service hg_mute_service = { .attach = attach };
