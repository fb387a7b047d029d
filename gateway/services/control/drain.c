/* The verbs that begin a drain, and that call off a drain or a planned restart. */
#include "gateway/services/control/order.h"
#include "store/phrases.h"

/* The key under which a connection is marked as having been told of a deadline. */
static char told;

static void announce(struct hg_session *session, void *notice)
{
	hg_conn_tell(hg_session_conn(session), notice);
	hg_conn_set_data(hg_session_conn(session), &told, &told, NULL);
}

static void retract(struct hg_session *session, void *unused)
{
	struct hg_conn *conn = hg_session_conn(session);

	(void)unused;
	if (!hg_conn_data(conn, &told))
		return;
	hg_conn_tell(conn, "The shutdown has been called off.");
	hg_conn_set_data(conn, &told, NULL, NULL);
}

void hg_verb_drain(struct hg_order *order)
{
	int64_t within_us = order->request.within_us;
	struct hg_error notice, limit = { "" };

	hg_control_drain(order->gateway, within_us);

	size_t players = hg_roster_players(order->gateway->roster);
	json_t *entry = json_pack("{s:I}", "players", (json_int_t)players);

	if (within_us) {
		struct hg_phrase time = hg_say_span(within_us);

		hg_error_set(&notice, "The server shuts down in %s.", time.text);
		hg_error_set(&limit, ", or in %s", time.text);
		hg_visit_players(order, NULL, announce, notice.text);
		json_object_set_new(entry, "within", json_real((double)within_us / 1e6));
	}
	hg_order_done(order, entry,
		      "Nobody new is admitted. The gateway exits once everyone has left%s (players: %zu).",
		      limit.text, players);
}

void hg_finish_drain(struct hg_order *order)
{
	hg_forward_sum_rows(order, "action", "by");
}

static void resume_backend(struct hg_order *order, const char *name)
{
	struct hg_error err;
	const struct hg_backend *backend =
		hg_backend_find(&order->gateway->generation->backends, hg_span_of(name), &err);

	if (!backend) {
		hg_problem(&order->problems, "%s", err.text);
		return;
	}

	size_t restarts = hg_health_resume(order->gateway->health, backend->name);

	hg_order_done(order, json_pack("{ss sI}", "backend", backend->name, "restarts", (json_int_t)restarts),
		      "The restart of %s %s.%s", backend->name,
		      restarts ? "is called off" : "was not planned",
		      hg_roster_is_draining(order->gateway->roster) ? " The gateway is still draining." : "");
}

/* A restart concerns the whole network, but a drain is each gateway's own. */
static void resume_restarts(struct hg_order *order)
{
	size_t restarts = hg_health_resume(order->gateway->health, NULL);

	hg_order_done(order, json_pack("{sb sI}", "drain", false, "restarts", (json_int_t)restarts),
		      "Restarts called off: %zu.%s", restarts,
		      hg_roster_is_draining(order->gateway->roster) ? " That gateway is still draining."
								    : "");
}

void hg_verb_resume(struct hg_order *order)
{
	bool was_draining = hg_roster_is_draining(order->gateway->roster);

	if (order->request.args[0]) {
		resume_backend(order, order->request.args[0]);
		return;
	}
	if (order->is_foreign) {
		resume_restarts(order);
		return;
	}
	if (!hg_control_resume(order->gateway)) {
		hg_problem(&order->problems, "the drain is over, and the gateway is exiting");
		return;
	}

	size_t restarts = hg_health_resume(order->gateway->health, NULL);

	hg_visit_players(order, NULL, retract, NULL);
	hg_order_done(order,
		      json_pack("{sb sI}", "drain", (int)was_draining, "restarts", (json_int_t)restarts),
		      "%s Restarts called off: %zu.",
		      was_draining ? "The drain is called off." : "There was no drain.", restarts);
}
