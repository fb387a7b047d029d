/* Moving and holding. A player moves by a ClientReferral back to the gateway, with a ticket, and waits for a
 * backend in the world that they already have. Nothing else is known to work with the real client. */
#include <stdio.h>

#include "base/clock.h"
#include "gateway/backends/close_reason.h"
#include "gateway/session/session_internal.h"

enum {
	STEP_MS = 25,
	HELD_STEP_MS = 100,
	PING_MS = 1000,
	/* A probe that meets silence takes 10 s. */
	PROBE_MS = 15000,
	/* The client hangs up by itself, since a close could overtake the referral. */
	HANG_UP_MS = 20000,
	MAX_MOVES = 3,
};

enum readiness { READY, CHECKING, CLOSED };

static void step(void *user);

static uint64_t now_ms(const struct hg_session *session)
{
	return hg_timers_now_ms(session->home->timers);
}

static bool can_be_referred(const struct hg_session *session)
{
	const struct hg_conn *conn = session->conn;

	return hg_session_backends(session)->can_move && !conn->unknown_build && conn->schema &&
	       conn->schema->by_role[HG_ROLE_CLIENT_REFERRAL];
}

bool hg_move_can_hold(const struct hg_session *session)
{
	return session->route.has_world && can_be_referred(session);
}

void hg_move_fini(struct hg_move_state *move)
{
	hg_timer_stop(&move->timer);
	hg_buf_fini(&move->data);
	move->intent = HG_MOVE_NONE;
}

static void intend(struct hg_session *session, int intent, const char *target)
{
	struct hg_move_state *move = &session->move;

	hg_move_fini(move);
	move->intent = intent;
	move->since_ms = now_ms(session);
	snprintf(move->target, sizeof move->target, "%s", target);
	hg_timer_start(&move->timer, session->home->timers, 0, step, session);
}

/* False, with a sentence, for what is known without asking the backend. */
static bool is_open(const struct hg_session *session, const struct hg_backend *backend, struct hg_error *err)
{
	struct hg_backend_status status = hg_health_of(session->home->health, backend->name);
	size_t own_seats = session->route.seat && !strcmp(backend->name, session->conn->backend);

	if (!hg_session_may_enter(session, backend))
		return hg_fail(err, "%s is for staff.", backend->name);
	if (status.state != HG_BACKEND_UP)
		return hg_fail(err, "%s is %s.", backend->name,
			       status.state == HG_BACKEND_DOWN ? "down" : "about to restart");
	return !backend->max_players ||
	       status.seats + hg_route_count_elsewhere(session, backend) - own_seats <
		       (size_t)backend->max_players ||
	       hg_fail(err, "%s is full.", backend->name);
}

/* Players who are on a backend show that it is up, unless it is the one that this player has just lost. */
static enum readiness check(struct hg_session *session, const struct hg_backend *backend,
			    struct hg_error *err)
{
	struct hg_backend_status status = hg_health_of(session->home->health, backend->name);
	bool is_suspect = session->state == HG_SESSION_HELD && !strcmp(backend->name, session->conn->backend);

	if (!is_open(session, backend, err))
		return CLOSED;
	if ((status.players && !is_suspect) || status.confirmed_ms >= session->move.since_ms)
		return READY;
	hg_prober_check(&session->home->prober, backend, session->conn->schema);
	return CHECKING;
}

/* Referring */

static void give_up_waiting(void *user)
{
	hg_conn_kick(((struct hg_session *)user)->conn, "Please connect again.",
		     "it did not follow its referral");
}

static void refer(struct hg_session *session, const struct hg_backend *backend)
{
	struct hg_conn *conn = session->conn;
	const struct hg_packet_type *type = conn->schema->by_role[HG_ROLE_CLIENT_REFERRAL];
	const struct hg_url *public = &hg_session_backends(session)->public_address;
	struct hg_ticket ticket = { .moves = session->route.has_world ? 1 : session->route.moves + 1,
				    .data = session->move.data };

	if (ticket.moves > MAX_MOVES) {
		hg_conn_kick(conn, "The servers keep sending you to one another. Please tell their operator.",
			     "it was moved %d times in a row without reaching a world", MAX_MOVES);
		return;
	}

	struct hg_arena arena = { 0 };
	struct hg_value *referral = hg_value_new(&arena, type->type);
	struct hg_buf data = { 0 };
	struct hg_error err;

	memcpy(ticket.uuid, conn->uuid, HG_UUID_BYTES);
	snprintf(ticket.backend, sizeof ticket.backend, "%s", backend->name);
	hg_ticket_issue(session->home->tickets, &ticket, time(NULL), &data);
	hg_value_set_text(hg_value_get(referral, "hostTo.host"), public->host);
	hg_value_set_int(hg_value_get(referral, "hostTo.port"), (int16_t) public->port);
	hg_value_set_bytes(hg_value_get(referral, "data"), hg_buf_span(&data));
	hg_conn_log(conn, HG_INFO, "moving from %s to %s", conn->backend, backend->name);
	hg_session_explain(session, "moved to %s", backend->name);
	hg_move_fini(&session->move);
	hg_session_leave_server(session);
	hg_session_set_state(session, HG_SESSION_REFERRED);
	hg_session_set_outcome(session, HG_LOGIN_ABANDONED);
	/* The next connection may come before this one has gone, and must find its place free. */
	hg_roster_refer(session->home->roster, &session->seat);
	hg_session_after(session, HANG_UP_MS, give_up_waiting);
	if (!hg_conn_send(conn, HG_OUTBOUND, type, referral, &err))
		hg_conn_kick(conn, HG_SERVER_TROUBLE, "cannot send its referral: %s", err.text);
	hg_buf_fini(&data);
	hg_arena_fini(&arena);
}

/* Holding */

static void ping(struct hg_session *session)
{
	const struct hg_packet_type *type = session->conn->schema->by_role[HG_ROLE_PING];
	struct hg_arena arena = { 0 };
	struct hg_value *value = type ? hg_value_new(&arena, type->type) : NULL;
	struct hg_error err;

	session->move.pinged_ms = now_ms(session);
	hg_value_set_int(hg_value_get(value, "id"), (int32_t)(session->move.pinged_ms & INT32_MAX));
	hg_value_set_int(hg_value_get(value, "time.seconds"), time(NULL));
	if (value)
		hg_conn_send(session->conn, HG_OUTBOUND, type, value, &err);
	hg_arena_fini(&arena);
}

static bool hold(struct hg_session *session, const char *why)
{
	struct hg_error notice;

	if (!hg_session_leave_server(session))
		return false;
	hg_session_set_state(session, HG_SESSION_HELD);
	hg_session_after(session, 0, NULL);
	intend(session, HG_MOVE_ANYWHERE, "");
	session->move.held_ms = now_ms(session);
	hg_conn_log(session->conn, HG_INFO, "held: backend %s %s", session->conn->backend, why);
	hg_error_set(&notice,
		     "The server %s. Please stay connected: you will be taken on as soon as one is ready.",
		     why);
	hg_conn_tell(session->conn, notice.text);
	return true;
}

/* The first backend of the route that is ready, or else the player's own. That comes first once it is known
 * to be back. While one is being checked those after it wait, and *is_checking is set. */
static const struct hg_backend *find_refuge(struct hg_session *session, bool *is_checking)
{
	const struct hg_backend_set *set = hg_session_backends(session);
	const struct hg_backend *own = hg_backend_named(set, hg_span_of(session->conn->backend));
	struct hg_error err;
	enum readiness at_home = own ? check(session, own, &err) : CLOSED;

	*is_checking = at_home == CHECKING;
	if (at_home == READY)
		return own;
	for (size_t i = 0; i < set->route_count; i++) {
		enum readiness readiness =
			set->route[i] == own ? CLOSED : check(session, set->route[i], &err);

		*is_checking |= readiness == CHECKING;
		if (readiness == READY)
			return set->route[i];
		if (readiness == CHECKING && now_ms(session) - session->move.since_ms < PROBE_MS)
			break;
	}
	return NULL;
}

/* Each step */

static void fail_move(struct hg_session *session, const char *why)
{
	struct hg_error notice;

	hg_error_set(&notice, "You cannot be moved: %s", why);
	if (session->conn->stage == HG_STAGE_LOGIN) {
		hg_conn_kick(session->conn, notice.text, "its server's referral cannot be followed: %s", why);
		return;
	}
	if (session->state == HG_SESSION_HELD)
		intend(session, HG_MOVE_ANYWHERE, "");
	else
		hg_move_fini(&session->move);
	hg_conn_tell(session->conn, notice.text);
}

/* The backend to refer the player to now, if any. */
static const struct hg_backend *find_target(struct hg_session *session)
{
	struct hg_move_state *move = &session->move;
	struct hg_error err = { "that server has been removed." };
	const struct hg_backend *target =
		hg_backend_named(hg_session_backends(session), hg_span_of(move->target));
	enum readiness readiness = target ? check(session, target, &err) : CLOSED;

	if (readiness == CLOSED)
		fail_move(session, err.text);
	else if (readiness == CHECKING && now_ms(session) - move->since_ms > PROBE_MS)
		fail_move(session, "that server does not answer.");
	return readiness == READY ? target : NULL;
}

static void step(void *user)
{
	struct hg_session *session = user;
	struct hg_move_state *move = &session->move;
	bool is_held = session->state == HG_SESSION_HELD, is_checking = true;
	uint64_t hold_ms = (uint64_t)session->home->generation->config.hold_seconds * 1000;
	const struct hg_backend *next = NULL;

	hg_timer_start(&move->timer, session->home->timers, is_held ? HELD_STEP_MS : STEP_MS, step, session);
	session->conn->now_us = hg_unix_us();
	if (session->kick_check.is_pending)
		return;
	/* No client is known to take a referral between WorldSettings and JoinWorld. */
	if ((!session->route.has_world &&
	     (hg_conn_has_player(session->conn) || move->intent == HG_MOVE_ANYWHERE)) ||
	    hg_relay_is_inside_frame(&session->relays[HG_OUTBOUND]))
		return;
	if (!can_be_referred(session) && !is_held)
		hg_move_fini(move);
	else if (move->intent == HG_MOVE_TO_TARGET)
		next = find_target(session);
	else if (!is_held)
		hold(session, "is about to restart");
	else if (can_be_referred(session))
		next = find_refuge(session, &is_checking);
	if (session->conn->over)
		return;
	/* A draining gateway would not let the player back in. */
	if (hg_roster_is_draining(session->home->roster))
		next = NULL;
	if (next && hg_health_may_send(session->home->health, next->name, now_ms(session)))
		refer(session, next);
	else if (is_held && !next &&
		 now_ms(session) - move->held_ms >= hold_ms + (is_checking ? PROBE_MS : 0))
		hg_conn_kick(session->conn, "The server has not come back. Please try again later.",
			     "it was held for gateway.hold_seconds");
	else if (is_held && now_ms(session) - move->pinged_ms >= PING_MS)
		ping(session);
}

/* What sets a move off */

bool hg_session_move(struct hg_session *session, const struct hg_backend *backend, struct hg_error *err)
{
	if (!hg_session_backends(session)->can_move)
		return hg_fail(err, "moving takes gateway.public_address.");
	if (!can_be_referred(session))
		return hg_fail(err, "this build of the game is relayed undecoded.");
	if (session->state == HG_SESSION_LOGIN || session->state >= HG_SESSION_REFERRED)
		return hg_fail(err, "the player is on the way to a server already.");
	if (hg_roster_is_draining(session->home->roster))
		return hg_fail(err, "the gateway is draining, and would not let the player back in.");
	if (!is_open(session, backend, err))
		return false;
	intend(session, HG_MOVE_TO_TARGET, backend->name);
	return true;
}

void hg_session_evacuate(struct hg_session *session)
{
	if (session->upstream && can_be_referred(session))
		intend(session, HG_MOVE_ANYWHERE, "");
}

bool hg_move_survive(struct hg_session *session, const char *outage)
{
	if (outage)
		hg_health_fail(session->home->health, session->conn->backend, outage, now_ms(session));
	if (hg_route_fail_over(session))
		return true;
	if (hg_move_can_hold(session))
		return hold(session, outage ? "is stopping" : "does not answer");

	/* Nobody waits for it, but newcomers should not be sent to a backend that has died. */
	const struct hg_backend *own =
		hg_backend_named(hg_session_backends(session), hg_span_of(session->conn->backend));

	if (own && !outage && session->conn->schema)
		hg_prober_check(&session->home->prober, own, session->conn->schema);
	return false;
}

/* A backend's address never reaches a player, even if the move cannot be made. */
static bool take_referral(struct hg_session *session, struct hg_view referral)
{
	const struct hg_backend_set *set = hg_session_backends(session);
	struct hg_span host = hg_view_bytes(hg_view_get(referral, "hostTo.host"));
	const struct hg_backend *target = set->can_move ? hg_backend_named(set, host) : NULL;
	struct hg_error err;

	if (!target)
		target =
			hg_backend_at(set, host, (uint16_t)hg_view_int(hg_view_get(referral, "hostTo.port")));
	if (!target)
		return false;
	if (hg_session_move(session, target, &err))
		hg_buf_add(&session->move.data, hg_view_bytes(hg_view_get(referral, "data")));
	else
		fail_move(session, err.text);
	return true;
}

bool hg_move_take(struct hg_session *session, const struct hg_packet *packet)
{
	enum hg_role role = hg_packet_role(packet);

	if (role == HG_ROLE_CLIENT_REFERRAL)
		return take_referral(session, packet->unmasked);

	const char *outage = hg_role_is_disconnect(role)
				     ? hg_close_reason_outage(hg_view_get(packet->original, "reason"))
				     : NULL;

	return outage && hg_move_survive(session, outage);
}
