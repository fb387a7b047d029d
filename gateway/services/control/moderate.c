/* The verbs that act on players. */
#include "gateway/services/control/order.h"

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
