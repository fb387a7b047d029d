/* The verbs that act on players. */
#include "base/netmask.h"
#include "gateway/services/audit/audit.h"
#include "gateway/services/control/order.h"

enum { HISTORY_ENTRIES = 200 };

static bool fits(struct hg_order *order, const char *what, const char *text, size_t max_bytes)
{
	if (!text || strlen(text) <= max_bytes)
		return true;
	hg_problem(&order->problems, "%s has %zu bytes at most, and this has %zu", what, max_bytes,
		   strlen(text));
	return false;
}

static void kick(struct hg_session *session, void *user)
{
	const struct hg_order *order = user;
	const char *reason = order->request.args[1];

	hg_conn_kick(hg_session_conn(session), reason ? reason : "You were kicked by a moderator.",
		     "kicked by %s", order->by);
}

void hg_verb_kick(struct hg_order *order)
{
	const char *word = order->request.args[0], *reason = order->request.args[1];
	struct hg_online player;

	if (!fits(order, "a reason", reason, HG_SANCTION_TEXT_BYTES) ||
	    !hg_online_find(order, word, &player) || !hg_visit_players(order, &player, kick, order))
		return;

	json_t *entry = hg_online_json(&player);

	json_object_set_new(entry, "reason", hg_order_text(reason));
	hg_order_done(order, entry, "Kicked %s.", player.name[0] ? player.name : word);
}

static void tell(struct hg_session *session, void *user)
{
	hg_conn_tell(hg_session_conn(session), ((struct hg_order *)user)->request.args[0]);
}

void hg_verb_say(struct hg_order *order)
{
	const char *text = order->request.args[0];

	if (!fits(order, "a chat line", text, HG_NOTICE_BYTES))
		return;

	size_t count = hg_visit_players(order, NULL, tell, order);

	hg_order_done(order, json_pack("{s:s, s:I}", "text", text, "players", (json_int_t)count),
		      "Said to %zu player%s: %s", count, count == 1 ? "" : "s", text);
}

/* Whom a ban or a mute is about. */
struct subject {
	const char *target;
	bool is_uuid, is_range;
	struct hg_online player; /* zeroed unless just one such player is online */
};

/* Without a login of ours a player can take any name, such as "0.0.0.0/0" or another's uuid. */
static const char *safe_target(const struct hg_online *player)
{
	uint8_t uuid[HG_UUID_BYTES];
	bool plain = player->name[0] && !strpbrk(player->name, "./:#") &&
		     !hg_uuid_parse(hg_span_of(player->name), uuid);

	return plain ? player->name : player->uuid;
}

static bool resolve(struct hg_order *order, bool name_may_be_absent, struct subject *subject)
{
	const char *word = order->request.args[0];
	uint8_t uuid[HG_UUID_BYTES];
	struct hg_netmask range;

	*subject = (struct subject){ .target = word,
				     .is_uuid = hg_uuid_parse(hg_span_of(word), uuid),
				     .is_range = hg_netmask_parse(hg_span_of(word), &range) };
	if (subject->is_range)
		return true;
	if (word[0] != '#' && (name_may_be_absent || subject->is_uuid)) {
		hg_online_count(order, word, &subject->player);
	} else if (!hg_online_find(order, word, &subject->player)) {
		if (word[0] != '#')
			hg_problem(&order->problems,
				   "for a player who has left, give the uuid from the log's \"joined\" line");
		return false;
	}
	if (subject->player.conn_id && !subject->is_uuid)
		subject->target = safe_target(&subject->player);
	if (!subject->target[0])
		hg_problem(&order->problems, "%s has no name or uuid to go by; use the address", word);
	return subject->target[0];
}

void hg_verb_history(struct hg_order *order)
{
	struct subject subject;

	if (!resolve(order, true, &subject))
		return;
	json_decref(order->rows);
	order->rows = hg_audit_history(hg_service_state(order->gateway, &hg_audit_service), subject.target,
				       HISTORY_ENTRIES);
	if (!hg_service_state(order->gateway, &hg_audit_service))
		hg_problem(&order->problems, "this gateway keeps no audit log");
	else if (!json_array_size(order->rows) && !subject.player.conn_id)
		hg_problem(&order->problems, "the audit log has nothing about \"%s\"", subject.target);
}
