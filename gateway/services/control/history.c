/* The verbs that ask about the past, and the one that forgets it. */
#include <arpa/inet.h>
#include <inttypes.h>

#include "base/clock.h"
#include "gateway/service.h"
#include "gateway/services/audit/redact.h"
#include "gateway/services/control/order.h"
#include "gateway/services/effects.h"
#include "gateway/services/history/events.h"
#include "gateway/services/record/recorder.h"
#include "gateway/state/sanctions/target.h"

enum { DEFAULT_ROWS = 200, DEFAULT_CHAT_ROWS = 20, MAX_CHAT_ROWS = 90, MAX_ROWS = 20000 };

#define IMPORTING "The audit files are still being imported"

/* Whom a word means. */
struct lookup {
	struct hg_history_subject subject;
	json_t *names;
	bool is_known; /* as `account` */
	struct hg_known_account account;
	char uuid[HG_UUID_TEXT_BYTES], ip[INET6_ADDRSTRLEN];
};

static struct hg_events *events_of(const struct hg_order *order)
{
	return hg_service_state(order->gateway, &hg_history_service);
}

/* Spells it as a connection's address is spelt. */
static bool read_address(const char *word, char out[INET6_ADDRSTRLEN])
{
	struct hg_netmask mask;
	struct in6_addr address;

	if (!hg_netmask_parse(hg_span_of(word), &mask) || mask.bits != 8 * sizeof address)
		return false;
	memcpy(&address, mask.bytes, sizeof address);
	return IN6_IS_ADDR_V4MAPPED(&address) ? inet_ntop(AF_INET, mask.bytes + 12, out, INET6_ADDRSTRLEN)
					      : inet_ntop(AF_INET6, &address, out, INET6_ADDRSTRLEN);
}

/* After true, the caller releases lookup->names. */
static bool look_up(struct hg_order *order, struct lookup *lookup)
{
	struct hg_accounts *accounts = order->gateway->accounts;
	const char *word = order->request.args[0];
	uint8_t uuid[HG_UUID_BYTES];
	struct hg_online player;

	if (word[0] == '#') {
		if (!hg_online_find(order, word, &player))
			return false;
		word = player.uuid[0] ? player.uuid : player.name;
	}

	struct hg_sanction_target target;
	struct hg_error ignored; /* with --auth none, any text may have been a name */
	bool is_target = hg_sanction_target_parse(word, &target, &ignored);

	*lookup = (struct lookup){ .names = json_array() };
	lookup->subject.names = lookup->names;
	if (read_address(word, lookup->ip)) {
		/* The sanctions on an address have it where others have a name. */
		word = lookup->subject.ip = lookup->ip;
	} else if (is_target && target.form == HG_SANCTION_ON_ACCOUNT &&
		   hg_uuid_parse(hg_span_of(hg_sanction_target_value(&target)), uuid)) {
		lookup->is_known = hg_accounts_by_uuid(accounts, uuid, &lookup->account);
		hg_uuid_format(uuid, lookup->uuid);
	} else if (is_target &&
		   (target.form == HG_SANCTION_ON_RANGE || target.form == HG_SANCTION_ON_PATTERN)) {
		hg_error_set(
			&order->warning,
			"\"%s\" stands only for the sanctions on it, not for the players that it covers.",
			word);
	} else if (hg_accounts_by_name(accounts, word, &lookup->account)) {
		lookup->is_known = true;
		hg_uuid_format(lookup->account.uuid, lookup->uuid);
	}
	if (lookup->uuid[0])
		lookup->subject.uuid = lookup->uuid;
	else
		json_array_append_new(lookup->names, hg_order_text(word));
	for (size_t i = 0; i < lookup->account.name_count; i++)
		json_array_append_new(lookup->names, hg_order_text(lookup->account.names[i]));
	return true;
}

static int64_t max_rows(const struct hg_order *order)
{
	return order->conn_id ? MAX_CHAT_ROWS : MAX_ROWS;
}

static struct hg_history_page page_of(const struct hg_order *order)
{
	const struct hg_request *request = &order->request;
	int64_t default_rows = order->conn_id ? DEFAULT_CHAT_ROWS : DEFAULT_ROWS;

	return (struct hg_history_page){
		.since_us = request->since_us ? hg_unix_us() - request->since_us : INT64_MIN,
		.limit = request->limit ? HG_MIN(request->limit, max_rows(order)) : default_rows,
		.rows = order->rows,
		.resume_us = order->resume_at,
	};
}

static void report_page(struct hg_order *order, const struct hg_history_page *page, bool is_known,
			const char *nothing)
{
	bool is_whole = hg_import_is_done(events_of(order)->import);

	if (page->is_cut)
		hg_error_set(&order->warning, "These are the latest %" PRId64 " rows; %s.", page->limit,
			     page->limit < max_rows(order) ? "--limit shows earlier ones"
							   : "no answer has more");
	else if (!is_whole)
		hg_error_set(&order->warning, IMPORTING ", so rows may be missing.");
	if (json_array_size(page->rows))
		return;

	const char *when = order->request.since_us ? " in that time" : "";

	if (is_known)
		hg_error_set(&order->note, "The history has %s \"%s\"%s.", nothing, order->request.args[0],
			     when);
	else
		hg_problem(&order->problems, "the history has %s \"%s\"%s", nothing, order->request.args[0],
			   when);
}

void hg_verb_history(struct hg_order *order)
{
	struct hg_history_page page = page_of(order);
	struct lookup lookup;
	struct hg_error err;

	if (!look_up(order, &lookup))
		return;
	if (lookup.subject.ip && order->role < HG_STAFF_ADMIN)
		hg_order_deny(order, "only an admin may look up an address");
	else if (hg_history_find(&events_of(order)->history, &lookup.subject, &page, &err))
		report_page(order, &page, lookup.is_known, "nothing about");
	else
		hg_problem(&order->problems, "%s", err.text);
	json_decref(lookup.names);
}

void hg_verb_search(struct hg_order *order)
{
	struct hg_history_page page = page_of(order);
	const char *text = order->request.args[0];
	struct hg_error err;

	if (strlen(text) > HG_EVENT_TEXT_BYTES)
		hg_problem(&order->problems, "the text to find has %d bytes at most", HG_EVENT_TEXT_BYTES);
	else if (!hg_history_search(&events_of(order)->history, text, &page, &err))
		hg_problem(&order->problems, "%s", err.text);
	else if (!page.resume_us)
		report_page(order, &page, false, "no chat with");
	order->resume_at = order->problems.count ? 0 : page.resume_us;
}

/* A new array with each known account's latest name. */
static json_t *names_of(struct hg_accounts *accounts, const json_t *uuids)
{
	json_t *names = json_array();
	struct hg_known_account account;
	uint8_t uuid[HG_UUID_BYTES];

	for (size_t i = 0; i < json_array_size(uuids); i++)
		if (hg_uuid_parse(hg_span_of(json_string_value(json_array_get(uuids, i))), uuid) &&
		    hg_accounts_by_uuid(accounts, uuid, &account))
			json_array_append_new(names, hg_order_text(account.names[0]));
	return names;
}

static void describe(struct hg_order *order, const struct lookup *lookup)
{
	json_t *addresses = json_array(), *neighbours = json_array();
	const struct hg_known_account *account = &lookup->account;
	struct hg_online player;
	struct hg_error err;
	int64_t last_seen_s =
		hg_online_count(order, lookup->uuid, &player) ? time(NULL) : account->last_seen_s;

	if (hg_history_addresses(&events_of(order)->history, lookup->uuid, addresses, neighbours, &err))
		json_array_append_new(order->rows, json_pack("{so ss sO sI sI sO so}", "player",
							     hg_order_text(account->names[0]), "uuid",
							     lookup->uuid, "names", lookup->names,
							     "first_seen", (json_int_t)account->first_seen_s,
							     "last_seen", (json_int_t)last_seen_s,
							     "addresses", addresses, "shares_address_with",
							     names_of(order->gateway->accounts, neighbours)));
	else
		hg_problem(&order->problems, "%s", err.text);
	if (HG_MAX(json_array_size(addresses), json_array_size(neighbours)) == HG_HISTORY_LIST_ITEMS)
		hg_error_set(&order->warning, "A list has only its latest %d entries.",
			     HG_HISTORY_LIST_ITEMS);
	json_decref(addresses);
	json_decref(neighbours);
}

void hg_verb_whois(struct hg_order *order)
{
	struct lookup lookup;

	if (!look_up(order, &lookup))
		return;
	if (!hg_import_is_done(events_of(order)->import))
		hg_error_set(&order->warning, IMPORTING ", so more may be known soon.");
	if (lookup.is_known)
		describe(order, &lookup);
	else if (lookup.subject.ip)
		hg_problem(&order->problems, "whois takes a player; `history %s` shows who came from there",
			   lookup.ip);
	else
		hg_problem(&order->problems, "no player \"%s\" is known", order->request.args[0]);
	json_decref(lookup.names);
}

struct forgotten {
	int64_t rows, entries, dumps;
};

static json_t *counts_of(struct forgotten count)
{
	return json_pack("{sI sI sI}", "rows", (json_int_t)count.rows, "audit_entries",
			 (json_int_t)count.entries, "dumps", (json_int_t)count.dumps);
}

/* The audit entry and the log's line have only the counts, or they would remember the player. */
static void report_forgotten(struct hg_order *order, const struct lookup *lookup, struct forgotten count)
{
	const char *word = order->request.args[0];
	struct hg_online player;
	struct hg_error counts;
	bool is_shared = order->gateway->startup->database;

	hg_error_set(&counts, "%" PRId64 " row%s of history, %" PRId64 " audit entr%s and %" PRId64 " dump%s",
		     count.rows, count.rows == 1 ? "" : "s", count.entries, count.entries == 1 ? "y" : "ies",
		     count.dumps, count.dumps == 1 ? "" : "s");
	hg_order_done(order, counts_of(count), "Forgot a player, with %s.", counts.text);
	json_object_update_new(json_array_get(order->rows, json_array_size(order->rows) - 1),
			       json_pack("{so so}", "player",
					 hg_order_text(lookup->is_known ? lookup->account.names[0] : word),
					 "uuid", hg_order_text(lookup->uuid)));
	hg_error_set(
		&order->note,
		"Forgot %s: %s. What remains: a ban or mute in force, recordings, dumps saved with --file, "
		"the gateway's log, what scripts have stored, and mentions in other players' entries and "
		"dumps.%s%s",
		word, counts.text,
		is_shared ? " A gateway that is stopped keeps its audit log and dumps." : "",
		lookup->is_known && hg_online_count(order, lookup->uuid, &player)
			? " The player is online, and what they do from now on is kept."
			: "");
}

/* Each gateway has its own audit log and dumps. The others find the player's names in the account, so they
 * are asked before it goes. */
static void forget_elsewhere(struct hg_order *order, const struct lookup *lookup, struct forgotten *count)
{
	const char *word =
		lookup->uuid[0] ? lookup->uuid : json_string_value(json_array_get(lookup->names, 0));
	json_t *request = json_pack("{si ss s[s?]}", "version", HG_CONTROL_VERSION, "verb", "forget", "args",
				    word),
	       *row;
	size_t i;

	hg_forward_to_all(order, request);
	json_array_foreach(order->rows, i, row) {
		count->rows += json_integer_value(json_object_get(row, "rows"));
		count->entries += json_integer_value(json_object_get(row, "audit_entries"));
		count->dumps += json_integer_value(json_object_get(row, "dumps"));
	}
	json_array_clear(order->rows);
	if (order->problems.count)
		hg_problem(&order->problems, "to finish, run `forget %s` on that gateway", word ? word : "");
	json_decref(request);
}

/* The account goes last, so that after a failure its name still finds what is left. */
static void forget(struct hg_order *order, const struct lookup *lookup)
{
	struct hg_gateway *gateway = order->gateway;
	struct hg_history *history = &events_of(order)->history;
	struct forgotten count;
	struct hg_error err;

	if (!hg_history_forget(history, &lookup->subject, &count.rows, &err) ||
	    !hg_audit_redact(hg_service_state(gateway, &hg_audit_service), gateway->startup->audit_files,
			     &lookup->subject, &count.entries, &err) ||
	    !hg_recorder_forget(hg_service_state(gateway, &hg_record_service), &lookup->subject, &count.dumps,
				&err)) {
		hg_problem(&order->problems, "%s; run `forget` again once that is fixed", err.text);
		return;
	}
	if (order->is_echo) {
		hg_effects_forget(gateway, lookup->uuid);
		json_array_append_new(order->rows, counts_of(count));
		return;
	}
	if (gateway->startup->database)
		forget_elsewhere(order, lookup, &count);
	if (!count.rows && !count.entries && !count.dumps && !lookup->is_known) {
		hg_problem(&order->problems, "the database has nothing about \"%s\"", order->request.args[0]);
		return;
	}
	if (lookup->is_known)
		hg_accounts_forget(gateway->accounts, lookup->account.uuid);
	hg_effects_forget(gateway, lookup->uuid);
	hg_sanctions_forget(gateway->sanctions, lookup->uuid);
	if (!hg_database_erase(history->database, &err))
		hg_problem(&order->problems, "%s; the rest is deleted as soon as that is fixed", err.text);
	report_forgotten(order, lookup, count);
}

void hg_verb_forget(struct hg_order *order)
{
	struct lookup lookup;

	/* A gateway's processes share their files, so one of them is enough. */
	if (order->is_echo && (!order->is_foreign || hg_peers_self(order->gateway->peers)->is_retired))
		return;
	if (!look_up(order, &lookup))
		return;
	if (lookup.subject.ip)
		hg_problem(&order->problems, "forget takes a player, not an address");
	else if (lookup.is_known && hg_staff_role_of(order->gateway->staff, lookup.account.uuid))
		hg_problem(&order->problems,
			   "%s is on the staff; take the role away first, with `staff remove`",
			   order->request.args[0]);
	else if (!hg_import_is_done(events_of(order)->import))
		hg_problem(&order->problems,
			   "the audit files are still being imported, which would bring the "
			   "player back; try again in a minute");
	else
		forget(order, &lookup);
	json_decref(lookup.names);
}
