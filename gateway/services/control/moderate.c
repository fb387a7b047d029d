/* The verbs that act on players. */
#include <time.h>

#include "base/netmask.h"
#include "gateway/services/audit/audit.h"
#include "gateway/services/control/order.h"
#include "store/phrases.h"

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

static json_t *entry_about(const struct subject *subject)
{
	json_t *entry = subject->player.conn_id ? hg_online_json(&subject->player) : json_object();

	if (!subject->player.conn_id && !subject->is_range)
		json_object_set_new(entry, subject->is_uuid ? "uuid" : "player",
				    hg_order_text(subject->target));
	json_object_set_new(entry, "target", hg_order_text(subject->target));
	return entry;
}

/* An exit status of 0 promises that the change outlasts a restart, so this is a problem beside the result. */
static void report_unsaved(struct hg_order *order, json_t *entry)
{
	const char *why = hg_sanctions_unsaved(order->gateway->sanctions);

	if (!why)
		return;
	json_object_set_new(entry, "unsaved", json_true());
	hg_problem(&order->problems,
		   "the change is in force but unsaved: %s; it is saved as soon as that is fixed, and a "
		   "restart before then undoes it",
		   why);
}

static void enforce_bans(struct hg_session *session, void *kicked)
{
	*(size_t *)kicked += hg_session_enforce_bans(session);
}

static void impose(struct hg_order *order, enum hg_sanction_kind kind)
{
	int64_t seconds = (order->request.duration_us + 999999) / 1000000;
	struct subject subject;
	struct hg_error err;
	size_t kicked = 0;

	if (!resolve(order, kind == HG_BAN, &subject))
		return;

	struct hg_sanction sanction = {
		.target = subject.target,
		.uuid = subject.player.uuid[0] ? subject.player.uuid : NULL,
		.reason = order->request.args[1],
		.by = order->by,
		.expires_s = seconds ? time(NULL) + seconds : 0,
	};

	if (!hg_sanctions_add(order->gateway->sanctions, kind, &sanction, &err)) {
		hg_problem(&order->problems, "%s", err.text);
		return;
	}

	json_t *entry = entry_about(&subject);
	struct hg_error outcome = { "" };

	json_object_set_new(entry, "reason", hg_order_text(sanction.reason));
	json_object_set_new(entry, "expires", seconds ? json_integer(sanction.expires_s) : json_null());
	if (kind == HG_BAN) {
		hg_visit_sessions(order, enforce_bans, &kicked);
		json_object_set_new(entry, "kicked", json_integer((json_int_t)kicked));
		hg_error_set(&outcome, kicked ? " Kicked: %zu." : " It applies to nobody who is online.",
			     kicked);
	}
	report_unsaved(order, entry);
	hg_order_done(order, entry, "%s %s%s%s.%s", kind == HG_BAN ? "Banned" : "Muted", subject.target,
		      seconds ? " for " : "", seconds ? hg_say_span(seconds * 1000000).text : "",
		      outcome.text);
}

/* One on a player who is online may be under their name, or under their uuid and an earlier name. */
static void lift(struct hg_order *order, enum hg_sanction_kind kind)
{
	struct hg_sanctions *sanctions = order->gateway->sanctions;
	struct hg_error err, ignored;
	struct subject subject;

	if (!resolve(order, true, &subject))
		return;

	bool lifted = hg_sanctions_lift(sanctions, kind, subject.target, &err);

	if (subject.player.conn_id) {
		lifted |= hg_sanctions_lift(sanctions, kind, subject.player.uuid, &ignored);
		lifted |= hg_sanctions_lift(sanctions, kind, safe_target(&subject.player), &ignored);
	}
	if (!lifted) {
		hg_problem(&order->problems, "%s", err.text);
		return;
	}

	json_t *entry = entry_about(&subject);

	report_unsaved(order, entry);
	hg_order_done(order, entry, "%s %s.", kind == HG_BAN ? "Unbanned" : "Unmuted", subject.target);
}

void hg_verb_ban(struct hg_order *order)
{
	impose(order, HG_BAN);
}

void hg_verb_mute(struct hg_order *order)
{
	impose(order, HG_MUTE);
}

void hg_verb_unban(struct hg_order *order)
{
	lift(order, HG_BAN);
}

void hg_verb_unmute(struct hg_order *order)
{
	lift(order, HG_MUTE);
}

void hg_verb_bans(struct hg_order *order)
{
	const char *unsaved = hg_sanctions_unsaved(order->gateway->sanctions);

	json_decref(order->rows);
	order->rows = hg_sanctions_list(order->gateway->sanctions);
	if (unsaved)
		hg_error_set(&order->note, "The latest changes are in force but unsaved: %s.", unsaved);
	else if (!json_array_size(order->rows))
		hg_error_set(&order->note, "Nobody is banned or muted.");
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
