/* Orders that concern other processes' players. They go as letters through the database, so the same code
 * serves an old process after an upgrade and another gateway. A request has `from`, `lineage`, `number`,
 * `request`, `by`, `role`, `owner`, `chat` and `echo`. Its answer has `number`, `from` and `answer`. Other
 * letters have `bulletins`. */
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "gateway/services/bulletins.h"
#include "gateway/services/control/order.h"

enum { ANSWER_MS = 5000, POLL_US = 10000 };

/* One order's letters. The admin thread waits for one such round at a time. */
struct round {
	json_int_t number;
	struct call {
		struct hg_peer peer;
		char key[HG_LETTER_KEY_BYTES];
		json_t *answer; /* or NULL */
	} * calls;
	size_t count, answered;
};

static const char *text_at(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static void serve(struct hg_gateway *gateway, json_t *letter)
{
	json_int_t role = json_integer_value(json_object_get(letter, "role"));
	struct hg_order order = {
		.gateway = gateway,
		.role = role >= HG_STAFF_NONE && role <= HG_STAFF_ADMIN ? role : HG_STAFF_NONE,
		.is_owner = json_is_true(json_object_get(letter, "owner")),
		/* The player who gave it is elsewhere, so no connection here is theirs. */
		.conn_id = json_is_true(json_object_get(letter, "chat")) ? UINT64_MAX : 0,
		.is_forwarded = true,
		.is_echo = json_is_true(json_object_get(letter, "echo")),
		.is_foreign = strcmp(text_at(letter, "lineage"), hg_peers_self(gateway->peers)->lineage) != 0,
	};
	char key[HG_LETTER_KEY_BYTES];

	snprintf(order.by, sizeof order.by, "%s", text_at(letter, "by"));
	hg_mailbox_send(gateway->mailbox, text_at(letter, "from"),
			json_pack("{sO? ss so}", "number", json_object_get(letter, "number"), "from",
				  hg_peers_self(gateway->peers)->id, "answer",
				  hg_order_run(&order, json_object_get(letter, "request"))),
			key);
}

static void note_answer(struct round *round, const json_t *letter)
{
	if (!round || json_integer_value(json_object_get(letter, "number")) != round->number)
		return;
	for (struct call *call = round->calls; call < round->calls + round->count; call++) {
		if (!call->answer && !strcmp(call->peer.id, text_at(letter, "from"))) {
			call->answer = json_incref(json_object_get(letter, "answer"));
			round->answered++;
		}
	}
}

/* Requests are served during a wait too, or two processes that ask each other would both wait in vain. */
static void read_letters(struct hg_gateway *gateway, struct round *round)
{
	for (json_t *letter; (letter = hg_mailbox_take(gateway->mailbox)); json_decref(letter)) {
		if (json_object_get(letter, "request"))
			serve(gateway, letter);
		else if (json_object_get(letter, "bulletins"))
			hg_bulletins_read(gateway, json_object_get(letter, "bulletins"));
		else
			note_answer(round, letter);
	}
}

void hg_forward_serve(struct hg_gateway *gateway)
{
	read_letters(gateway, NULL);
}

/* False, saying why, if the database is out of reach. A letter that gets no answer is withdrawn. */
static bool ask(const struct hg_order *order, json_t *request, bool is_echo, struct round *round,
		struct hg_error *err)
{
	struct hg_gateway *gateway = order->gateway;
	const struct hg_peer *self = hg_peers_self(gateway->peers);
	int64_t start_us = hg_steady_us();
	bool ok = true;

	round->number = start_us;
	for (struct call *call = round->calls; call < round->calls + round->count; call++)
		hg_mailbox_send(gateway->mailbox, call->peer.id,
				json_pack("{ss ss sI sO ss si sb sb sb}", "from", self->id, "lineage",
					  self->lineage, "number", round->number, "request", request, "by",
					  order->by, "role", (int)order->role, "owner", order->is_owner,
					  "chat", order->conn_id != 0, "echo", is_echo),
				call->key);
	while (round->answered < round->count && hg_steady_us() - start_us < ANSWER_MS * INT64_C(1000) &&
	       (ok = hg_database_save(gateway->database, err))) {
		read_letters(gateway, round);
		hg_peers_tick(gateway->peers);
		if (round->answered < round->count)
			usleep(POLL_US);
	}
	for (struct call *call = round->calls; call < round->calls + round->count; call++)
		if (!call->answer)
			hg_mailbox_withdraw(gateway->mailbox, call->key);
	return ok;
}

static void add_sentence(struct hg_error *to, const char *prefix, const char *sentence)
{
	struct hg_error before = *to;

	if (sentence[0])
		hg_error_set(to, "%s%s%s%s", before.text, before.text[0] ? " " : "", prefix, sentence);
}

/* A note without rows, such as "Nobody is online.", says nothing about the whole. */
static void merge(struct hg_order *order, const struct call *call, bool is_echo)
{
	json_t *rows = json_object_get(call->answer, "rows"), *error;
	struct hg_error place = { "" };
	size_t i;

	if (is_echo)
		hg_error_set(&place, "On %s (pid %d): ", call->peer.gateway, (int)call->peer.pid);
	json_array_foreach(json_object_get(call->answer, "errors"), i, error)
		hg_problem(&order->problems, "%s%s", place.text,
			   json_is_string(error) ? json_string_value(error) : "it failed");
	if (json_array_size(rows) && !json_array_size(order->rows))
		order->note.text[0] = 0;
	if (json_array_size(rows) || !is_echo)
		add_sentence(&order->note, place.text, text_at(call->answer, "note"));
	add_sentence(&order->warning, place.text, text_at(call->answer, "warning"));
	json_array_extend(order->rows, rows);
}

static bool is_still_there(struct hg_peers *peers, const struct hg_peer *peer)
{
	size_t count;
	struct hg_peer *living = hg_peers_list(peers, &count);
	bool is = false;

	for (size_t i = 0; i < count; i++)
		is |= !strcmp(living[i].id, peer->id);
	free(living);
	return is;
}

/* A list that lacks a part says so. An action that has not reached everyone has failed. */
static void report_unreached(struct hg_order *order, const char *what)
{
	if (order->request.verb->reach == HG_REACH_LIST)
		add_sentence(&order->warning, "This is incomplete: ", what);
	else
		hg_problem(&order->problems, "%s", what);
}

static struct hg_peer *list_reached(const struct hg_order *order, size_t *count)
{
	return (order->request.verb->is_per_gateway ? hg_peers_list_siblings
						    : hg_peers_list)(order->gateway->peers, count);
}

void hg_forward_to_all(struct hg_order *order, json_t *request)
{
	struct round round = { 0 };
	struct hg_peer *peers = list_reached(order, &round.count);
	struct hg_error err;

	round.calls = hg_alloc(round.count + 1, sizeof *round.calls);
	for (size_t i = 0; i < round.count; i++)
		round.calls[i].peer = peers[i];

	bool is_reachable = ask(order, request, true, &round, &err);

	if (!is_reachable) {
		hg_error_prefix(&err, "the other processes and gateways were not reached");
		report_unreached(order, err.text);
	}
	for (struct call *call = round.calls; call < round.calls + round.count; call++) {
		hg_error_set(&err, "%s (pid %d) has not answered.", call->peer.gateway, (int)call->peer.pid);
		if (call->answer)
			merge(order, call, true);
		else if (is_reachable && is_still_there(order->gateway->peers, &call->peer))
			report_unreached(order, err.text);
		json_decref(call->answer);
	}
	free(round.calls);
	free(peers);
}

/* False if the order is to be carried out here after all. A ban, for one, needs no player. */
static bool ask_holder(struct hg_order *order, json_t *request)
{
	struct call call = { 0 };
	struct round round = { .calls = &call, .count = 1 };
	struct hg_online here;
	struct hg_error err;

	if (!hg_peers_locate(order->gateway->peers, order->request.args[0], &call.peer) ||
	    hg_online_count(order, order->request.args[0], &here))
		return false;
	if (order->request.verb->may_forward && !order->request.verb->may_forward(order))
		return true;
	ask(order, request, false, &round, &err);
	if (!call.answer) {
		hg_error_set(&order->warning, "The player was on %s (pid %d), which has not answered.",
			     call.peer.gateway, (int)call.peer.pid);
		return false;
	}
	merge(order, &call, false);
	json_decref(call.answer);
	return true;
}

static void ask_newest(struct hg_order *order, json_t *request)
{
	size_t count;
	struct hg_peer *siblings = hg_peers_list_siblings(order->gateway->peers, &count);
	struct call call = { 0 };
	struct hg_error err;

	for (size_t i = 0; i < count; i++)
		if (!siblings[i].is_retired)
			call.peer = siblings[i];
	free(siblings);
	if (call.peer.id[0])
		ask(order, request, false, &(struct round){ .calls = &call, .count = 1 }, &err);
	if (call.answer)
		merge(order, &call, false);
	else
		hg_problem(&order->problems, "the gateway's newest process has not answered");
	json_decref(call.answer);
}

static void add_row(json_t *sum, json_t *row, const char *key, const char *other_key)
{
	const char *name;
	json_t *value;

	json_object_foreach(row, name, value) {
		json_t *before = json_object_get(sum, name);

		if (json_is_integer(before) && strcmp(name, key) != 0 && strcmp(name, other_key) != 0)
			json_integer_set(before, (json_int_t)((uint64_t)json_integer_value(before) +
							      json_integer_value(value)));
		else if (json_is_null(before))
			json_object_set(sum, name, value);
	}
}

void hg_forward_sum_rows(struct hg_order *order, const char *key, const char *other_key)
{
	json_t *sums = json_object(), *row;
	const char *name;
	size_t i;

	json_array_foreach(order->rows, i, row) {
		json_t *pair =
			json_pack("[O?O?]", json_object_get(row, key), json_object_get(row, other_key));
		char *identity = json_dumps(pair, JSON_COMPACT);

		if (json_object_get(sums, identity))
			add_row(json_object_get(sums, identity), row, key, other_key);
		else
			json_object_set_new(sums, identity, json_deep_copy(row));
		free(identity);
		json_decref(pair);
	}
	json_array_clear(order->rows);
	json_object_foreach(sums, name, row)
		json_array_append(order->rows, row);
	json_decref(sums);
}

static void run_in_reach(struct hg_order *order, json_t *request)
{
	const struct hg_verb *verb = order->request.verb;
	const char *first = order->request.args[0];
	bool is_for_all = verb->reach == HG_REACH_ALL || !first ||
			  (verb->reach == HG_REACH_PLAYER_OR_ALL && !strcasecmp(first, "all"));
	size_t peer_count = 0;
	struct hg_error ignored;

	if (verb->reach != HG_REACH_HERE && verb->reach != HG_REACH_NEWEST)
		free(is_for_all ? list_reached(order, &peer_count)
				: hg_peers_list(order->gateway->peers, &peer_count));
	if (!peer_count) {
		verb->run(order);
		return;
	}
	/* The player may have joined a moment ago. */
	if (!is_for_all && hg_database_is_usable(order->gateway->database))
		hg_database_save(order->gateway->database, &ignored);
	if (!is_for_all && ask_holder(order, request))
		return;
	verb->run(order);
	/* An order with rows has been carried out here, even if a part of it was refused. */
	if (is_for_all && (!order->problems.count || json_array_size(order->rows)))
		hg_forward_to_all(order, request);
}

void hg_forward_run(struct hg_order *order, json_t *request)
{
	const struct hg_verb *verb = order->request.verb;

	if (order->is_forwarded) {
		verb->run(order);
		return;
	}
	if (verb->reach == HG_REACH_NEWEST && hg_peers_self(order->gateway->peers)->is_retired)
		ask_newest(order, request);
	else
		run_in_reach(order, request);
	if (verb->finish)
		verb->finish(order);
}
