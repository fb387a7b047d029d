/* The verbs that act on players. */
#include "base/alloc.h"
#include "gateway/services/control/order.h"
#include "gateway/services/effects.h"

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

	if (!hg_order_fits(order, "a reason", reason, HG_SANCTION_TEXT_BYTES) ||
	    !hg_online_find(order, word, &player) || !hg_order_may_act_on(order, &player) ||
	    !hg_visit_players(order, &player, kick, order))
		return;

	json_t *entry = hg_online_json(&player);

	json_object_set_new(entry, "reason", hg_order_text(reason));
	hg_order_done(order, entry, "Kicked %s.", player.name[0] ? player.name : word);
}

static void tell(struct hg_session *session, void *line)
{
	hg_conn_tell(hg_session_conn(session), line);
}

void hg_verb_say(struct hg_order *order)
{
	const char *text = order->request.args[0];

	if (!hg_order_fits(order, "a chat line", text, HG_NOTICE_BYTES))
		return;

	char *line = hg_strdup(text);
	size_t count = hg_visit_players(order, NULL, tell, line);

	free(line);
	hg_order_done(order, json_pack("{s:s, s:I}", "text", text, "players", (json_int_t)count),
		      "Said to %zu player%s: %s", count, count == 1 ? "" : "s", text);
}

/* The line names its source, so that a helper cannot pass for the server or for another player. */
void hg_verb_tell(struct hg_order *order)
{
	const char *word = order->request.args[0], *text = order->request.args[1];
	char *line = order->conn_id ? hg_format("[Staff] %s: %s", order->by, text) : hg_strdup(text);
	struct hg_online player;

	if (hg_order_fits(order, "a chat line", line, HG_NOTICE_BYTES) &&
	    hg_online_find(order, word, &player) && hg_visit_players(order, &player, tell, line)) {
		json_t *entry = hg_online_json(&player);

		json_object_set_new(entry, "text", hg_order_text(text));
		hg_order_done(order, entry, "Told %s: %s", player.name[0] ? player.name : word, text);
	}
	free(line);
}

static void strike(struct hg_order *order, const struct hg_online *player, const char *reason)
{
	uint8_t uuid[HG_UUID_BYTES] = { 0 };

	hg_uuid_parse(hg_span_of(player->uuid), uuid);

	unsigned effects = hg_effects_strike(order->gateway, uuid, player->name, 1,
					     &(struct hg_cause){ .by = order->by, .reason = reason });

	if (!effects) {
		hg_problem(&order->problems, "the warning was shown, but no strike could be added");
		return;
	}

	json_t *entry = hg_online_json(player);

	json_object_set_new(entry, "reason", hg_order_text(reason));
	hg_order_save(order);
	hg_order_done(order, entry, "Warned %s, which counts as a strike%s.", player->name,
		      effects & 1U << HG_EFFECT_BAN    ? " and has led to a ban"
		      : effects & 1U << HG_EFFECT_MUTE ? " and has led to a mute"
						       : "");
}

void hg_verb_warn(struct hg_order *order)
{
	const char *reason = order->request.args[1];
	char *line = hg_format("You have been warned: %s", reason);
	struct hg_online player;

	if (hg_order_fits(order, "a reason", reason, HG_SANCTION_TEXT_BYTES) &&
	    hg_online_find(order, order->request.args[0], &player) && hg_order_may_act_on(order, &player) &&
	    hg_visit_players(order, &player, tell, line))
		strike(order, &player, reason);
	free(line);
}
