#include "filters/rules/limit.h"

#include "base/netmask.h"
#include "base/table.h"
#include "filters/rules/quota.h"
#include "filters/rules/text_traits.h"

/* A household has a whole /64 of IPv6 addresses to choose from. */
static uint64_t address_key(const struct hg_rule *rule, const char *ip)
{
	struct hg_netmask address = { 0 };
	uint64_t parts[3] = { rule->identity };
	struct in6_addr bytes;

	hg_netmask_parse(hg_span_of(ip), &address);
	memcpy(&bytes, address.bytes, sizeof bytes);
	memcpy(parts + 1, &bytes, IN6_IS_ADDR_V4MAPPED(&bytes) ? sizeof bytes : sizeof bytes / 2);
	return hg_hash(hg_span(parts, sizeof parts));
}

struct folding {
	struct hg_tester *tester;
	const struct hg_packet *packet;
	uint64_t key;
	bool has_text;
};

/* Many players give the same command, such as /spawn, so only speech counts. */
static bool fold_text(void *user, struct hg_view view, struct hg_trail *trail)
{
	struct folding *folding = user;
	const struct hg_packet *packet = folding->packet;

	(void)trail;
	if (!hg_view_present(view) || view.type->kind != HG_TEXT)
		return false;

	struct hg_span text = hg_view_bytes(view);

	if (packet->type->role == HG_ROLE_CHAT_MESSAGE)
		text = hg_chat_message(&hg_inspector_options(packet->conn->inspector)->commands, text);
	if (!hg_tester_matcher(folding->tester, text))
		return true;
	folding->key = hg_text_fold_into(folding->key, text);
	folding->has_text |= text.len > 0;
	return false;
}

bool hg_limit_is_exceeded(const struct hg_rule *rule, struct hg_tester *tester,
			  const struct hg_packet *packet)
{
	struct folding folding = { tester, packet, rule->identity, false };
	struct hg_conn *conn = packet->conn;
	uint64_t key = rule->identity;

	if (rule->scope == HG_BY_PLAYER)
		return !hg_quota_take_for_player(conn, key, rule->count, rule->period_us);
	if (rule->scope == HG_BY_IP)
		key = address_key(rule, conn->ip);
	if (rule->scope == HG_BY_TEXT) {
		if (hg_path_walk(&(struct hg_field_path){ 0 }, packet->view, HG_REACH_TEXTS, fold_text,
				 &folding) ||
		    !folding.has_text)
			return false;
		key = folding.key;
	}
	return !hg_quota_take_shared(key, rule->count, rule->period_us, conn->now_us);
}
