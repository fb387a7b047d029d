/* The verbs about backends. */
#include <unistd.h>

#include "base/clock.h"
#include "gateway/services/control/order.h"

/* A port that refuses says so at once. For silence the order does not wait. */
enum { VERDICT_MS = 2000, POLL_US = 5000 };

void hg_verb_backends(struct hg_order *order)
{
	size_t count;
	struct hg_backend_report *all =
		hg_health_list(order->gateway->health, &order->gateway->generation->backends, &count);
	char url[HG_URL_TEXT_BYTES];

	for (const struct hg_backend_report *backend = all; backend < all + count; backend++) {
		struct hg_backend_status status = backend->status;
		size_t players = status.players + hg_peers_count(order->gateway->peers, backend->name, NULL);

		json_array_append_new(order->rows, json_pack("{ss ss ss sI}", "backend", backend->name, "url",
							     hg_url_format(&backend->url, url), "state",
							     hg_backend_state_name(status.state), "players",
							     (json_int_t)players));
	}
	free(all);
}

/* NULL after a problem. */
static const struct hg_backend *find_backend(struct hg_order *order, const char *name)
{
	const struct hg_backend_set *set = &order->gateway->generation->backends;
	struct hg_error err;
	const struct hg_backend *backend = hg_backend_find(set, hg_span_of(name), &err);

	if (!backend)
		hg_problem(&order->problems, "%s", err.text);
	else if (!set->can_move)
		hg_problem(&order->problems,
			   "%s needs gateway.public_address, the HOST:PORT that players dial",
			   order->request.verb->name);
	return set->can_move ? backend : NULL;
}

struct moving {
	struct hg_order *order;
	const struct hg_backend *backend;
	size_t moved, there, refused;
	struct hg_error why; /* of the last refusal */
};

static void move_player(struct hg_session *session, void *user)
{
	struct moving *moving = user;
	const struct hg_conn *conn = hg_session_conn(session);
	struct hg_online player = hg_online_of(session);
	const struct hg_order *order = moving->order;
	enum hg_staff_role role = hg_online_role(order->gateway, &player);
	size_t room = moving->backend->max_players ? (size_t)moving->backend->max_players : SIZE_MAX;
	bool is_moving = false;

	if (!strcmp(conn->backend, moving->backend->name) &&
	    hg_session_state(session) == HG_SESSION_PLAYING) {
		moving->there++;
		return;
	}
	if (role && role >= order->role && !order->is_owner && conn->id != order->conn_id)
		hg_error_set(&moving->why, "%s is staff of your rank or above.", conn->name);
	else if (moving->moved + hg_health_of(order->gateway->health, moving->backend->name).seats >= room)
		hg_error_set(&moving->why, "%s is full.", moving->backend->name);
	else
		is_moving = hg_session_move(session, moving->backend, &moving->why);
	moving->moved += is_moving;
	moving->refused += !is_moving;
}

/* Players wait for the probe of a backend that is empty, and so does the answer. */
static struct hg_backend_status await_verdict(struct hg_health *health, const char *name, uint64_t since_ms)
{
	struct hg_backend_status status = hg_health_of(health, name);

	while (!status.players && !status.is_down && status.confirmed_ms < since_ms &&
	       (uint64_t)hg_steady_us() / 1000 < since_ms + VERDICT_MS) {
		usleep(POLL_US);
		status = hg_health_of(health, name);
	}
	return status;
}

void hg_verb_move(struct hg_order *order)
{
	const char *word = order->request.args[0];
	struct moving moving = { .order = order, .backend = find_backend(order, order->request.args[1]) };
	bool is_all = !strcasecmp(word, "all");
	uint64_t since_ms = hg_steady_us() / 1000;
	struct hg_online player;

	if (!moving.backend ||
	    (!is_all && !(hg_online_find(order, word, &player) &&
			  (player.conn_id == order->conn_id || hg_order_may_act_on(order, &player)))))
		return;
	hg_visit_players(order, is_all ? NULL : &player, move_player, &moving);

	const char *name = moving.backend->name;
	struct hg_backend_status status = moving.moved ? await_verdict(order->gateway->health, name, since_ms)
						       : (struct hg_backend_status){ 0 };

	if (status.is_down)
		hg_problem(&order->problems, "%s is down, so nobody was moved", name);
	else if (moving.refused)
		hg_problem(&order->problems, "%zu of %zu cannot be moved: %s", moving.refused,
			   moving.refused + moving.moved, moving.why.text);
	if (status.is_down || (!is_all && order->problems.count))
		return;

	json_t *entry = is_all ? json_object() : hg_online_json(&player);

	json_object_update_new(entry,
			       json_pack("{ss sI}", "backend", name, "players", (json_int_t)moving.moved));
	if (!is_all && moving.there)
		hg_order_done(order, entry, "%s is on %s already.", word, name);
	else
		hg_order_done(order, entry, "Moving %zu player%s to %s%s.", moving.moved,
			      moving.moved == 1 ? "" : "s", name,
			      moving.moved && !status.players && status.confirmed_ms < since_ms
				      ? ", if it answers; it has not so far"
				      : "");
}

static void evacuate(struct hg_session *session, void *user)
{
	struct moving *moving = user;

	if (strcmp(hg_session_conn(session)->backend, moving->backend->name) != 0)
		return;
	moving->moved += hg_session_state(session) < HG_SESSION_HELD;
	hg_session_evacuate(session);
}

void hg_verb_restart(struct hg_order *order)
{
	struct moving moving = { .backend = find_backend(order, order->request.args[0]) };

	if (!moving.backend)
		return;

	uint64_t since_ms = hg_steady_us() / 1000;

	hg_health_drain(order->gateway->health, moving.backend->name);
	/* The old server's certificate must be known before the operator replaces it. */
	await_verdict(order->gateway->health, moving.backend->name, since_ms);
	hg_visit_sessions(order, evacuate, &moving);
	hg_order_done(
		order,
		json_pack("{ss sI}", "backend", moving.backend->name, "players", (json_int_t)moving.moved),
		"%s takes nobody, and its players are being moved or held (players: %zu). Restart the server "
		"now; it opens again once the new one is ready.",
		moving.backend->name, moving.moved);
}
