/* The verbs that ask about players. */
#include "base/alloc.h"
#include "gateway/services/control/order.h"
#include "net/impair.h"
#include "store/pings.h"
#include "store/report.h"

/* Takes the facts. */
static void add_row(struct hg_order *order, const struct hg_session *session, json_t *facts)
{
	json_t *row = json_pack("{s:I, s:o}", "conn", (json_int_t)hg_session_conn(session)->id, "player",
				hg_order_text(hg_session_conn(session)->name));

	json_object_update_new(row, facts);
	json_array_append_new(order->rows, row);
}

struct place {
	json_int_t conn;
	size_t index;
};

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	if (a->conn != b->conn)
		return a->conn < b->conn ? -1 : 1;
	return (a->index > b->index) - (a->index < b->index);
}

static void sort_by_conn(struct hg_order *order)
{
	size_t count = json_array_size(order->rows);
	struct place *places = hg_alloc(count + 1, sizeof *places);
	json_t *sorted = json_array();

	for (size_t i = 0; i < count; i++)
		places[i] = (struct place){
			json_integer_value(json_object_get(json_array_get(order->rows, i), "conn")), i
		};
	qsort(places, count, sizeof *places, compare_places);
	for (size_t i = 0; i < count; i++)
		json_array_append(sorted, json_array_get(order->rows, places[i].index));
	json_decref(order->rows);
	order->rows = sorted;
	free(places);
}

/* Asks about the player that the order names, or else about everyone. */
static void ask(struct hg_order *order, hg_visit_fn *question, const char *if_nothing)
{
	const char *word = order->request.args[0];
	struct hg_online player;

	if (word && !hg_online_find(order, word, &player))
		return;
	hg_visit_players(order, word ? &player : NULL, question, order);
	sort_by_conn(order);
	if (!json_array_size(order->rows) && !order->problems.count)
		hg_error_set(&order->note, "%s", if_nothing);
}

/* NULL for a build that is not decoded, which is a problem if the order names that player. */
static const struct hg_shadow *shadow_of(struct hg_order *order, struct hg_session *session)
{
	if (hg_session_conn(session)->schema)
		return hg_tracker_catch_up(hg_session_conn(session));
	if (order->request.args[0])
		hg_problem(&order->problems,
			   "%s plays build %d, which has no schema and is relayed undecoded",
			   order->request.args[0], hg_session_conn(session)->build);
	return NULL;
}

static void list_player(struct hg_session *session, void *order)
{
	const struct hg_conn *conn = hg_session_conn(session);
	const struct hg_shadow *shadow = hg_conn_shadow(conn);
	int64_t ping_us = shadow ? hg_pings_latest_us(shadow, HG_PING_RAW) : -1;
	struct hg_online player = hg_online_of(session);
	const struct hg_link *link = hg_session_link(session);
	struct hg_error told;
	bool muted = hg_sanctions_match(((struct hg_order *)order)->gateway->sanctions, HG_MUTE, conn->ip,
					conn->name, conn->uuid, &told);

	add_row(order, session,
		json_pack("{s:o, s:s, s:s, s:i, s:o, s:I, s:b, s:b, s:s}", "uuid", hg_order_text(player.uuid),
			  "address", conn->ip, "backend", conn->backend, "build",
			  conn->schema ? conn->schema->build : conn->build, "ping",
			  ping_us < 0 ? json_null() : json_real((double)ping_us / 1000), "since",
			  (json_int_t)(hg_session_accepted_us(session) / 1000000), "muted", muted, "impaired",
			  link && hg_link_is_impaired(link), "gateway",
			  hg_peers_self(((struct hg_order *)order)->gateway->peers)->gateway));
}

void hg_verb_players(struct hg_order *order)
{
	ask(order, list_player, "Nobody is online.");
}

static void report_state(struct hg_session *session, void *order)
{
	const struct hg_shadow *shadow = shadow_of(order, session);

	if (shadow)
		add_row(order, session, hg_report_state(shadow));
}

void hg_verb_state(struct hg_order *order)
{
	ask(order, report_state, "");
}

static void report_why(struct hg_session *session, void *user)
{
	struct hg_order *order = user;
	const struct hg_shadow *shadow = shadow_of(order, session);
	struct hg_buf answer = { 0 };

	if (!shadow)
		return;
	hg_report_why(shadow, order->request.args[1], &answer);
	add_row(order, session,
		json_pack("{s:f, s:o}", "time", (double)shadow->now_us / 1e6, "text",
			  hg_order_text(hg_buf_text(&answer))));
	hg_buf_fini(&answer);
}

void hg_verb_why(struct hg_order *order)
{
	ask(order, report_why, "");
	hg_order_cite_witness(order, json_array_get(order->rows, 0));
}

static void report_findings(struct hg_session *session, void *order)
{
	const struct hg_shadow *shadow = shadow_of(order, session);

	for (size_t i = 0; shadow && i < shadow->findings->count; i++)
		add_row(order, session, hg_report_finding(&shadow->findings->all[i]));
}

void hg_verb_findings(struct hg_order *order)
{
	ask(order, report_findings, "No findings.");
}

static void report_pings(struct hg_session *session, void *order)
{
	const struct hg_shadow *shadow = shadow_of(order, session);

	if (shadow)
		add_row(order, session, hg_report_pings(shadow));
}

void hg_verb_ping(struct hg_order *order)
{
	ask(order, report_pings, "Nobody is online in a build that is decoded.");
}
