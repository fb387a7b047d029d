/* Finding players, and reaching them on their workers. */
#include <inttypes.h>
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "gateway/services/control/order.h"

enum { TURNS = 64, TURNS_US = 300000 };

struct round {
	struct hg_worker *worker;
	uint64_t conn_id; /* or 0 for all */
	bool joined_only;
	uint64_t spared_turns; /* a bit for each remainder of a connection's id by TURNS */
	hg_visit_fn *visit;
	void *user;
	size_t visited;
};

/* A session that ends on the way keeps its memory, and its link to the next, until the loop's next turn. */
static void go_round(void *arg)
{
	struct round *round = arg;
	int64_t now_us = hg_unix_us();

	for (struct hg_session *session = NULL;
	     (session = hg_sessions_next(&round->worker->sessions, session));) {
		struct hg_conn *conn = hg_session_conn(session);

		if (round->spared_turns >> conn->id % TURNS & 1 || conn->over ||
		    (round->joined_only &&
		     (!hg_session_has_joined(session) || hg_session_state(session) == HG_SESSION_REFERRED)) ||
		    (round->conn_id && conn->id != round->conn_id))
			continue;
		/* What we send or ask happens now, however long the connection has been silent. */
		conn->now_us = now_us;
		round->visit(session, round->user);
		round->visited++;
	}
}

static size_t call_workers(struct hg_gateway *gateway, struct round round)
{
	for (size_t i = 0; i < gateway->worker_count && !(round.conn_id && round.visited); i++) {
		round.worker = &gateway->workers[i];
		hg_thread_call(round.worker->thread, go_round, &round);
	}
	return round.visited;
}

void hg_visit_sessions(struct hg_order *order, hg_visit_fn *visit, void *user)
{
	call_workers(order->gateway, (struct round){ .visit = visit, .user = user });
}

size_t hg_visit_players(struct hg_order *order, const struct hg_online *only, hg_visit_fn *visit, void *user)
{
	struct round round = {
		.conn_id = only ? only->conn_id : 0, .joined_only = true, .visit = visit, .user = user
	};
	size_t count = call_workers(order->gateway, round);

	if (only && !count)
		hg_problem(&order->problems, "%s has just left", order->request.args[0]);
	return count;
}

void hg_visit_players_in_turns(struct hg_gateway *gateway, hg_visit_fn *visit, void *user)
{
	int64_t until_us = hg_steady_us() + TURNS_US;

	for (uint64_t left = UINT64_MAX, due; left; left &= ~due) {
		due = hg_steady_us() < until_us ? left & -left : left;
		call_workers(gateway, (struct round){ .joined_only = true,
						      .spared_turns = ~due,
						      .visit = visit,
						      .user = user });
	}
}

void hg_visit_connection(struct hg_gateway *gateway, uint64_t conn_id, hg_visit_fn *visit, void *user)
{
	call_workers(gateway, (struct round){ .conn_id = conn_id, .visit = visit, .user = user });
}

struct hg_online hg_online_of_conn(const struct hg_conn *conn)
{
	static const uint8_t unknown[HG_UUID_BYTES];
	struct hg_online player = { .conn_id = conn->id };

	memcpy(player.name, conn->name, sizeof player.name);
	if (memcmp(conn->uuid, unknown, sizeof unknown) != 0)
		hg_uuid_format(conn->uuid, player.uuid);
	return player;
}

struct hg_online hg_online_of(const struct hg_session *session)
{
	return hg_online_of_conn(hg_session_conn(session));
}

struct hg_online hg_online_of_account(struct hg_gateway *gateway, const uint8_t uuid[HG_UUID_BYTES])
{
	struct hg_known_account account;
	struct hg_online player = { 0 };

	hg_uuid_format(uuid, player.uuid);
	if (hg_accounts_by_uuid(gateway->accounts, uuid, &account))
		hg_text_copy(player.name, sizeof player.name, hg_span_of(account.names[0]));
	return player;
}

json_t *hg_online_json(const struct hg_online *player)
{
	return json_pack("{s:I, s:o, s:o}", "conn", (json_int_t)player->conn_id, "player",
			 hg_order_text(player->name), "uuid", hg_order_text(player->uuid));
}

struct census {
	struct hg_online *players;
	size_t count;
};

static void count_in(struct hg_session *session, void *user)
{
	struct census *census = user;

	HG_APPEND(census->players, census->count, hg_online_of(session));
}

/* The word's form decides, so that nobody can take a name that passes for another's number or uuid. */
bool hg_online_goes_by(const struct hg_online *player, const char *word)
{
	uint8_t uuid[HG_UUID_BYTES];
	int64_t number;

	if (word[0] == '#' && hg_text_to_int(word + 1, 1, INT64_MAX, &number))
		return player->conn_id == (uint64_t)number;
	return !strcasecmp(hg_uuid_parse(hg_span_of(word), uuid) ? player->uuid : player->name, word);
}

static size_t search(struct hg_order *order, const char *word, struct hg_online *found, struct hg_error *err)
{
	struct hg_nearest nearest = { .wrong = hg_span_of(word) };
	struct census census = { 0 };
	struct hg_buf numbers = { 0 };
	size_t matches = 0, last = 0;

	hg_visit_players(order, NULL, count_in, &census);
	for (size_t i = 0; i < census.count; i++) {
		if (hg_online_goes_by(&census.players[i], word)) {
			hg_buf_printf(&numbers, "%s#%" PRIu64, matches++ ? ", " : "",
				      census.players[i].conn_id);
			last = i;
		} else if (census.players[i].name[0]) {
			hg_nearest_offer(&nearest, census.players[i].name);
		}
	}
	if (matches == 1)
		*found = census.players[last];
	else if (matches)
		hg_error_set(err, "%zu players go by \"%s\"; say which: %s", matches, word,
			     hg_buf_text(&numbers));
	else
		hg_error_set(err, "no player \"%s\" is online%s", word, hg_nearest_hint(&nearest));
	hg_buf_fini(&numbers);
	free(census.players);
	return matches;
}

size_t hg_online_count(struct hg_order *order, const char *word, struct hg_online *found)
{
	struct hg_error ignored;

	return search(order, word, found, &ignored);
}

bool hg_online_find(struct hg_order *order, const char *word, struct hg_online *found)
{
	struct hg_error err;

	if (search(order, word, found, &err) == 1)
		return true;
	hg_problem(&order->problems, "%s", err.text);
	return false;
}

bool hg_online_find_account(struct hg_order *order, const char *word, struct hg_online *found)
{
	struct hg_known_account account;
	struct hg_sanction_target target;
	struct hg_error err, ignored;
	size_t online = search(order, word, found, &err);
	bool is_uuid = hg_sanction_target_parse(word, &target, &ignored) &&
		       target.form == HG_SANCTION_ON_ACCOUNT &&
		       hg_uuid_parse(hg_span_of(hg_sanction_target_value(&target)), account.uuid);

	if (online == 1 && found->uuid[0])
		return true;
	if (!online && (is_uuid || hg_accounts_by_name(order->gateway->accounts, word, &account))) {
		*found = hg_online_of_account(order->gateway, account.uuid);
		return true;
	}
	if (online > 1)
		hg_problem(&order->problems, "%s", err.text);
	else
		hg_problem(&order->problems, "no account \"%s\" has played here%s", word,
			   strcmp(order->request.verb->name, "staff add") != 0 ? ""
									       : "; give its uuid instead");
	return false;
}
