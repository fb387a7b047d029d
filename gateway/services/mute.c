/* The filter that takes out a muted player's speech, ahead of any rule. */
#include "filters/rules/quota.h"
#include "gateway/service.h"

enum { REMINDER_US = 1000000 };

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
	struct hg_span line = hg_view_bytes(hg_view_get(packet->view, "message"));
	struct hg_error told;

	if (!hg_chat_speech(&hg_inspector_options(conn->inspector)->commands, line).len ||
	    !is_muted(gateway, conn, &told))
		return HG_PASS;
	if (hg_quota_take(conn, (uintptr_t)gateway, 1, REMINDER_US))
		hg_conn_tell(conn, told.text);
	packet->rule = "muted";
	return HG_DROP;
}

static bool wants(void *user, const struct hg_schema *schema, const struct hg_packet_type *type,
		  enum hg_dir dir)
{
	(void)user, (void)schema, (void)dir;
	return type->role == HG_ROLE_CHAT_MESSAGE;
}

static void *open_mutes(struct hg_gateway *gateway, struct hg_error *err)
{
	(void)err;
	return gateway;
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

const struct hg_service hg_mute_service = { .open = open_mutes, .attach = attach };
