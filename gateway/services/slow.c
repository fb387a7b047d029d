/* The filter of slow mode, which spaces out each player's speech. */
#include "filters/rules/quota.h"
#include "gateway/service.h"
#include "store/phrases.h"

static bool concerns(void *modes, const struct hg_conn *conn)
{
	return hg_modes_speech_gap_us(modes, conn->uuid);
}

static enum hg_verdict filter(void *modes, struct hg_packet *packet)
{
	struct hg_conn *conn = packet->conn;
	int64_t gap_us = hg_modes_speech_gap_us(modes, conn->uuid);
	struct hg_span line = hg_view_bytes(hg_view_get(packet->view, "message"));
	struct hg_error told;

	if (!gap_us || !hg_chat_speech(&hg_inspector_options(conn->inspector)->commands, line).len ||
	    hg_quota_take_for_player(conn, (uintptr_t)modes, 1, gap_us))
		return HG_PASS;
	hg_error_set(&told, "Slow mode is on: you may say one line every %s.", hg_say_span(gap_us).text);
	hg_conn_tell(conn, told.text);
	packet->rule = "slow mode";
	return HG_DROP;
}

static bool wants(void *modes, const struct hg_schema *schema, const struct hg_packet_type *type,
		  enum hg_dir dir)
{
	(void)modes, (void)schema, (void)dir;
	return type->role == HG_ROLE_CHAT_MESSAGE;
}

/* The hold keeps a player's wait over a reconnect. */
static void *open_slow(struct hg_gateway *gateway, struct hg_error *err)
{
	(void)err;
	hg_quotas_hold();
	return gateway->modes;
}

static void *attach(void *modes, struct hg_worker *worker)
{
	struct hg_adapter adapter = { .filter = filter,
				      .rank = HG_RANK_MUTES,
				      .inbound = true,
				      .wants = wants,
				      .concerns = concerns,
				      .user = modes };

	return hg_chain_register(hg_inspector_chain(worker->inspector), &adapter);
}

static void close_slow(void *modes)
{
	(void)modes;
	hg_quotas_release();
}

const struct hg_service hg_slow_service = { .open = open_slow, .attach = attach, .close = close_slow };
