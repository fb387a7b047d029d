/* The verbs that impose, lift and list bans and mutes. */
#include <stdio.h>
#include <time.h>

#include "base/alloc.h"
#include "gateway/services/control/order.h"
#include "gateway/services/control/term.h"
#include "gateway/services/record/recorder.h"
#include "store/phrases.h"

enum { MAX_SUBJECTS = 1000 };

/* Whom one entry of an order is about. */
struct subject {
	char text[HG_SANCTION_KEY_BYTES];
	char uuid[HG_UUID_TEXT_BYTES];    /* of the account, or "" */
	struct hg_sanction_target target; /* of the text */
	struct hg_online player;          /* zeroed unless just one such player is online */
	bool covers_name;
	size_t connections; /* that it covers */
	json_t *dump_path;  /* or NULL */
};

struct subjects {
	struct subject *items;
	size_t count;
};

static const char *uuid_of(const struct subject *subject)
{
	return subject->uuid[0] ? subject->uuid : NULL;
}

/* Without a login of ours a player can take any name, such as "0.0.0.0/0" or another's uuid. */
static bool take_player(struct hg_order *order, struct subject *subject)
{
	const struct hg_online *player = &subject->player;
	struct hg_error ignored;
	bool is_name = hg_sanction_target_parse(player->name, &subject->target, &ignored) &&
		       subject->target.form == HG_SANCTION_ON_NAME;

	if (!is_name && !hg_sanction_target_parse(player->uuid, &subject->target, &ignored)) {
		hg_problem(&order->problems, "%s has no name or uuid to go by; use the address",
			   subject->text);
		return false;
	}
	snprintf(subject->text, sizeof subject->text, "%s", is_name ? player->name : player->uuid);
	memcpy(subject->uuid, player->uuid, sizeof subject->uuid);
	return true;
}

static void find_account(struct hg_gateway *gateway, struct subject *subject)
{
	struct hg_known_account account;

	if (!hg_accounts_by_name(gateway->accounts, subject->text, &account)) {
		hg_sanctions_account_named(gateway->sanctions, subject->text, subject->uuid);
		return;
	}
	hg_uuid_format(account.uuid, subject->uuid);
	for (size_t i = 0; i < account.name_count; i++)
		if (!strcasecmp(account.names[i], subject->text))
			memcpy(subject->text, account.names[i], strlen(subject->text));
}

/* A name that several have at once, as --auth none allows, stands for no account. */
static bool resolve(struct hg_order *order, struct subject *subject, bool is_lifting)
{
	struct hg_error err;

	if (subject->text[0] == '#')
		return hg_online_find(order, subject->text, &subject->player) && take_player(order, subject);
	if (!hg_sanction_target_parse(subject->text, &subject->target, &err)) {
		/* An imported ban may be on any text, and must be possible to lift. */
		subject->target = hg_sanction_target_of_name(subject->text);
		if (!is_lifting)
			hg_problem(&order->problems, "%s", err.text);
		return is_lifting;
	}
	if (subject->target.form == HG_SANCTION_ON_ACCOUNT) {
		snprintf(subject->uuid, sizeof subject->uuid, "%.36s",
			 hg_sanction_target_value(&subject->target));
		memcpy(subject->text, subject->uuid, sizeof subject->uuid);
		hg_online_count(order, subject->uuid, &subject->player);
	} else if (subject->target.form == HG_SANCTION_ON_NAME) {
		size_t online = hg_online_count(order, subject->text, &subject->player);

		if (online == 1)
			return take_player(order, subject);
		if (!online)
			find_account(order->gateway, subject);
	}
	return true;
}

static bool is_listed(const struct subjects *subjects, const struct subject *subject)
{
	for (const struct subject *other = subjects->items; other < subjects->items + subjects->count;
	     other++)
		if (subject->uuid[0] ? !strcmp(other->uuid, subject->uuid)
				     : !strcmp(other->target.key, subject->target.key))
			return true;
	return false;
}

static void add_subject(struct hg_order *order, struct subjects *subjects, struct hg_span word,
			bool is_lifting)
{
	struct subject subject = { .covers_name = order->gateway->startup->auth_mode == HG_AUTH_NONE };

	if (word.len >= sizeof subject.text) {
		hg_problem(&order->problems, "a text of %zu bytes is no name, uuid or address", word.len);
		return;
	}
	memcpy(subject.text, word.p, word.len);
	if (resolve(order, &subject, is_lifting) && !is_listed(subjects, &subject))
		subjects->items[subjects->count++] = subject;
}

static void check_ranks(struct hg_order *order, const struct subjects *subjects)
{
	struct hg_sanction_target *targets = hg_alloc(subjects->count + 1, sizeof *targets);
	uint8_t uuid[HG_UUID_BYTES];

	for (size_t i = 0; i < subjects->count; i++)
		targets[i] = hg_uuid_parse(hg_span_of(subjects->items[i].uuid), uuid)
				     ? hg_sanction_target_of_account(uuid)
				     : subjects->items[i].target;
	hg_order_may_cover(order, targets, subjects->count);
	free(targets);
}

/* The caller frees the items. */
static struct subjects read_subjects(struct hg_order *order, bool is_lifting)
{
	const char *list = order->request.args[0];
	size_t count = 1;

	for (const char *at = list; *at; at++)
		count += *at == ',';

	struct subjects subjects = { .items = hg_alloc(HG_MIN(count, MAX_SUBJECTS), sizeof *subjects.items) };

	if (count > MAX_SUBJECTS) {
		hg_problem(&order->problems, "a list has %d entries at most", MAX_SUBJECTS);
		return subjects;
	}
	for (const char *at = list; count--; at += strcspn(at, ",") + 1)
		add_subject(order, &subjects, hg_text_trim(hg_span(at, strcspn(at, ","))), is_lifting);
	return subjects;
}

static json_t *entry_about(const struct subject *subject, bool is_saved)
{
	json_t *entry = subject->player.conn_id ? hg_online_json(&subject->player) : json_object();

	if (!subject->player.conn_id && subject->target.form == HG_SANCTION_ON_NAME)
		json_object_set_new(entry, "player", hg_order_text(subject->text));
	if (subject->uuid[0])
		json_object_set_new(entry, "uuid", json_string(subject->uuid));
	json_object_set_new(entry, "target", hg_order_text(subject->text));
	if (!is_saved)
		json_object_set_new(entry, "unsaved", json_true());
	return entry;
}

/* Each entry of a list has its own sentence, and the note is all of them if they fit. */
static void finish_note(struct hg_order *order, struct hg_buf *sentences, size_t count)
{
	if (count > 1 && sentences->len < sizeof order->note.text)
		hg_error_set(&order->note, "%s", hg_buf_text(sentences) + 1);
	else if (count > 1)
		hg_error_set(&order->note, "Done for all %zu. `bans` lists what is in force.", count);
	hg_buf_fini(sentences);
}

static struct hg_sanction sanction_on(const struct subject *subject, struct hg_sanction common)
{
	common.target = subject->text;
	common.uuid = uuid_of(subject);
	common.covers_name = subject->covers_name;
	return common;
}

static bool is_bare_name(const struct subject *subject)
{
	return subject->target.form == HG_SANCTION_ON_NAME && !subject->uuid[0] && !subject->player.conn_id;
}

/* To shorten a sanction is to lift it, which a helper may not. */
static bool lacks_right_to_shorten(const struct hg_order *order, enum hg_sanction_kind kind,
				   struct hg_sanction sanction)
{
	struct hg_sanctions *sanctions = order->gateway->sanctions;
	struct hg_error ignored;

	sanction.may_shorten = false;
	if (order->role >= HG_STAFF_MODERATOR ||
	    hg_sanctions_can_add(sanctions, kind, &sanction, 1, &ignored))
		return false;
	sanction.may_shorten = true;
	return hg_sanctions_can_add(sanctions, kind, &sanction, 1, &ignored);
}

static void check(struct hg_order *order, enum hg_sanction_kind kind, const struct subjects *subjects,
		  struct hg_sanction common)
{
	for (size_t i = 0; i < subjects->count; i++) {
		struct subject *subject = &subjects->items[i];
		struct hg_sanction sanction = sanction_on(subject, common);
		struct hg_error err;

		if (subject->target.doubt && !order->request.force)
			hg_problem(&order->problems, "%s %s; if you mean that, add --force", subject->text,
				   subject->target.doubt);
		else if (kind == HG_MUTE && is_bare_name(subject) &&
			 !hg_online_find(order, subject->text, &subject->player))
			hg_problem(&order->problems, "no single account is known as %s; give the uuid",
				   subject->text);
		else if (lacks_right_to_shorten(order, kind, sanction))
			hg_order_deny(order,
				      "%s has a longer one already, which only a moderator may shorten",
				      subject->text);
		else if (!hg_sanctions_can_add(order->gateway->sanctions, kind, &sanction, subjects->count,
					       &err))
			hg_problem(&order->problems, "%s", err.text);
	}
}

static bool covers(const struct subject *subject, const struct hg_session *session)
{
	const struct hg_conn *conn = hg_session_conn(session);

	if (subject->uuid[0] && conn->name[0] && !strcmp(hg_online_of(session).uuid, subject->uuid))
		return true;
	return (!subject->uuid[0] || subject->covers_name) &&
	       hg_sanction_target_covers(&subject->target, conn->ip, conn->name, conn->uuid);
}

static void count_covered(struct hg_session *session, void *user)
{
	struct subjects *subjects = user;

	for (size_t i = 0; i < subjects->count; i++) {
		if (covers(&subjects->items[i], session)) {
			subjects->items[i].connections++;
			return;
		}
	}
}

static void report_imposed(struct hg_order *order, enum hg_sanction_kind kind, const struct subject *subject,
			   const struct hg_sanction *common, int64_t seconds, bool is_saved)
{
	json_t *entry = entry_about(subject, is_saved);
	struct hg_error outcome = { "" };

	json_object_set_new(entry, "reason", hg_order_text(common->reason));
	json_object_set_new(entry, "expires", seconds ? json_integer(common->expires_s) : json_null());
	if (subject->dump_path)
		json_object_set_new(entry, "path", subject->dump_path);
	if (kind == HG_BAN) {
		json_object_set_new(entry, "kicked", json_integer((json_int_t)subject->connections));
		if (subject->connections)
			hg_error_set(&outcome, " Kicked: %zu.", subject->connections);
		else if (!is_bare_name(subject))
			hg_error_set(&outcome, " It applies to nobody who is online.");
		else
			hg_error_set(&outcome, " No account is known by that name, so the name is banned, "
					       "whoever has it.");
	}
	hg_order_done(order, entry, "%s %s%s%s.%s", kind == HG_BAN ? "Banned" : "Muted", subject->text,
		      seconds ? " for " : "", seconds ? hg_say_span(seconds * 1000000).text : "",
		      outcome.text);
}

static void save_dumps(struct hg_order *order, struct subject *subjects, size_t count,
		       struct hg_sanction common)
{
	struct hg_recorder *recorder = hg_service_state(order->gateway, &hg_record_service);

	for (size_t i = 0, dumps = 0; i < count; i++) {
		/* A wave of bans must not push the evidence of all earlier ones out of the folder. */
		if (dumps == HG_BAN_DUMPS_AT_ONCE) {
			hg_error_set(&order->warning,
				     "One command saves at most %d dumps, so there is none for the last %zu "
				     "of these bans, from %s on. `record dump PLAYER` can save one for five "
				     "more minutes.",
				     HG_BAN_DUMPS_AT_ONCE, count - i, subjects[i].text);
			return;
		}

		struct hg_sanction ban = sanction_on(&subjects[i], common);

		subjects[i].dump_path =
			hg_recorder_dump_banned(recorder, &ban, subjects[i].player.conn_id, false);
		dumps += subjects[i].dump_path != NULL;
	}
}

static void impose_checked(struct hg_order *order, enum hg_sanction_kind kind, struct subjects *subjects,
			   struct hg_sanction common, int64_t seconds)
{
	struct hg_buf sentences = { 0 };
	struct hg_error err;
	size_t added = 0;

	/* The workers kick as soon as a ban is added, so those whom it covers are counted before. */
	if (kind == HG_BAN)
		hg_visit_sessions(order, count_covered, subjects);
	for (size_t i = 0; i < subjects->count; i++) {
		struct hg_sanction sanction = sanction_on(&subjects->items[i], common);

		if (hg_sanctions_add(order->gateway->sanctions, kind, &sanction, &err))
			subjects->items[added++] = subjects->items[i];
		else
			hg_problem(&order->problems, "%s", err.text);
	}
	if (kind == HG_BAN)
		save_dumps(order, subjects->items, added, common);

	bool is_saved = hg_order_save(order);

	for (size_t i = 0; i < added; i++) {
		report_imposed(order, kind, &subjects->items[i], &common, seconds, is_saved);
		hg_buf_printf(&sentences, " %s", order->note.text);
	}
	finish_note(order, &sentences, added);
}

static void impose(struct hg_order *order, enum hg_sanction_kind kind)
{
	struct hg_term term = { order->request.duration_us, order->request.args[1] };
	struct hg_error err;

	if (!term.duration_us && !hg_term_parse(order->request.args[1], &term, &err)) {
		hg_problem(&order->problems, "%s", err.text);
		return;
	}

	int64_t seconds = (term.duration_us + 999999) / 1000000;
	struct subjects subjects = read_subjects(order, false);
	struct hg_sanction common = { .reason = term.reason,
				      .by = order->by,
				      .expires_s = seconds ? time(NULL) + seconds : 0,
				      .may_shorten =
					      order->request.replace && order->role >= HG_STAFF_MODERATOR };

	check_ranks(order, &subjects);
	check(order, kind, &subjects, common);
	if (!order->problems.count)
		impose_checked(order, kind, &subjects, common, seconds);
	free(subjects.items);
}

static void lift_checked(struct hg_order *order, enum hg_sanction_kind kind, const struct subjects *subjects)
{
	struct hg_buf sentences = { 0 };

	for (size_t i = 0; i < subjects->count; i++)
		hg_sanctions_lift(order->gateway->sanctions, kind, subjects->items[i].text,
				  uuid_of(&subjects->items[i]));

	bool is_saved = hg_order_save(order);

	for (size_t i = 0; i < subjects->count; i++) {
		hg_order_done(order, entry_about(&subjects->items[i], is_saved), "%s %s.",
			      kind == HG_BAN ? "Unbanned" : "Unmuted", subjects->items[i].text);
		hg_buf_printf(&sentences, " %s", order->note.text);
	}
	finish_note(order, &sentences, subjects->count);
}

static void lift(struct hg_order *order, enum hg_sanction_kind kind)
{
	struct hg_sanctions *sanctions = order->gateway->sanctions;
	const char *whole = order->request.args[0];
	struct subjects subjects;

	/* An imported name may have a comma in it. */
	if (strchr(whole, ',') && hg_sanctions_can_lift(sanctions, kind, whole, NULL)) {
		subjects = (struct subjects){ .items = HG_NEW(struct subject) };
		add_subject(order, &subjects, hg_span_of(whole), true);
	} else {
		subjects = read_subjects(order, true);
	}
	check_ranks(order, &subjects);
	for (size_t i = 0; i < subjects.count; i++)
		if (!hg_sanctions_can_lift(sanctions, kind, subjects.items[i].text,
					   uuid_of(&subjects.items[i])))
			hg_problem(&order->problems, "there is no %s of %s", kind == HG_BAN ? "ban" : "mute",
				   subjects.items[i].text);
	if (!order->problems.count)
		lift_checked(order, kind, &subjects);
	free(subjects.items);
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
	struct hg_error why;

	json_decref(order->rows);
	order->rows = hg_sanctions_list(order->gateway->sanctions);
	if (!hg_database_save(order->gateway->database, &why))
		hg_error_set(&order->note, "The latest changes are in force but unsaved: %s.", why.text);
	else if (!json_array_size(order->rows))
		hg_error_set(&order->note, "Nobody is banned or muted.");
}
