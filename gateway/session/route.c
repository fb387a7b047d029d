/* Choosing a backend for a login: a valid ticket's, then that of the name that was dialled, then the route.
 */
#include <stdio.h>

#include "gateway/session/session_internal.h"

/* Why nothing was found, from the least telling to the most. */
enum obstacle { FORBIDDEN, UNREACHABLE, RESTARTING, FULL };

bool hg_session_may_enter(const struct hg_session *session, const struct hg_backend *backend)
{
	return !backend->role ||
	       (session->login &&
		(int)hg_staff_role_of(session->home->staff, session->conn->uuid) >= backend->role);
}

size_t hg_route_count_elsewhere(const struct hg_session *session, const struct hg_backend *backend)
{
	return backend->max_players ? hg_peers_count(session->home->peers, backend->name,
						     session->login ? session->conn->uuid : NULL)
				    : 0;
}

static void rewrite_connect(struct hg_session *session, struct hg_view connect, struct hg_span data)
{
	const struct hg_url *public = &session->home->generation->backends.public_address;
	struct hg_arena arena = { 0 };
	struct hg_value *value = hg_value_of(&arena, connect);
	struct hg_buf payload = { 0 };
	struct hg_error err;

	hg_value_set_absent(hg_value_get(value, "referralData"));
	hg_value_set_absent(hg_value_get(value, "referralSource"));
	/* A server refuses data that has no source. */
	if (data.len) {
		hg_value_set_bytes(hg_value_get(value, "referralData"), data);
		hg_value_set_text(hg_value_get(value, "referralSource.host"), public->host);
		hg_value_set_int(hg_value_get(value, "referralSource.port"), (int16_t) public->port);
	}
	if (hg_value_encode(value, &payload, &err)) {
		hg_frame_write(&session->connect, session->conn->schema->by_role[HG_ROLE_CONNECT]->id,
			       hg_buf_span(&payload));
		session->player.connect.p = session->connect.p + HG_FRAME_HEADER_BYTES;
	} else {
		hg_conn_kick(session->conn, HG_SERVER_TROUBLE, "cannot write its Connect: %s", err.text);
	}
	hg_buf_fini(&payload);
	hg_arena_fini(&arena);
}

bool hg_route_read_connect(struct hg_session *session, struct hg_view connect)
{
	struct hg_span data = hg_view_bytes(hg_view_get(connect, "referralData"));
	struct hg_ticket ticket = { 0 };

	if (!hg_ticket_is_claimed(data))
		return false;
	if (hg_ticket_redeem(session->home->tickets, data, session->login ? session->conn->uuid : NULL,
			     time(NULL), &ticket))
		memcpy(session->route.ticketed, ticket.backend, sizeof ticket.backend);
	else
		hg_conn_log(session->conn, HG_INFO, "its ticket is not valid, so it takes the default route");
	session->route.moves = ticket.moves;
	rewrite_connect(session, connect, hg_buf_span(&ticket.data));
	hg_buf_fini(&ticket.data);
	return true;
}

void hg_route_note_admitted(struct hg_session *session)
{
	struct hg_sessions *home = session->home;

	if (session->route.seat != HG_SEAT_TAKEN)
		return;
	session->route.seat = HG_SEAT_ADMITTED;
	hg_health_admit(home->health, session->conn->backend);
	hg_health_confirm(home->health, session->conn->backend,
			  session->conn->unknown_build ? NULL : session->conn->schema,
			  hg_upstream_certificate(session->upstream), hg_timers_now_ms(home->timers));
}

void hg_route_give_up_seat(struct hg_session *session)
{
	if (session->route.seat)
		hg_health_leave(session->home->health, session->conn->backend,
				session->route.seat == HG_SEAT_ADMITTED);
	session->route.seat = HG_SEAT_NONE;
}

static size_t list_candidates(const struct hg_session *session, const struct hg_backend **out)
{
	const struct hg_backend_set *set = &session->home->generation->backends;
	size_t count = 0;

	out[count] = hg_backend_named(set, hg_span_of(session->route.ticketed));
	count += out[count] != NULL;
	out[count] = hg_backend_for_host(set, hg_link_server_name(session->link));
	count += out[count] != NULL;
	memcpy(out + count, set->route, set->route_count * sizeof *out);
	return count + set->route_count;
}

/* Takes a seat at the backend that it returns. Those that are down are tried only while none is up, since one
 * may have come back as a build that the probes do not speak. */
static const struct hg_backend *choose(struct hg_session *session, enum obstacle *obstacle)
{
	const struct hg_backend *candidates[HG_MAX_BACKENDS + 3];
	size_t count = list_candidates(session, candidates);
	uint8_t *tried = session->route.tried;
	bool any_is_up = false;

	*obstacle = FORBIDDEN;
	for (size_t i = 0; i < count || (i < 2 * count && !any_is_up); i++) {
		const struct hg_backend *backend = candidates[i < count ? i : i - count];
		struct hg_backend_status status = hg_health_of(session->home->health, backend->name);

		if (!hg_session_may_enter(session, backend))
			continue;
		any_is_up |= status.state == HG_BACKEND_UP;
		*obstacle = HG_MAX(*obstacle, status.state == HG_BACKEND_DRAINING ? RESTARTING : UNREACHABLE);
		if (tried[status.id / 8] >> status.id % 8 & 1 ||
		    !(i < count ? status.state == HG_BACKEND_UP : status.is_down))
			continue;
		if (!hg_health_enter(session->home->health, backend,
				     hg_route_count_elsewhere(session, backend))) {
			*obstacle = FULL;
			continue;
		}
		tried[status.id / 8] |= 1 << status.id % 8;
		return backend;
	}
	return NULL;
}

static void enter(struct hg_session *session, const struct hg_backend *backend)
{
	hg_session_connect(session, backend);
	/* A kick may have ended the session already, so that nothing would give the seat up later. */
	if (session->conn->over) {
		hg_health_leave(session->home->health, backend->name, false);
		return;
	}
	snprintf(session->conn->backend, sizeof session->conn->backend, "%s", backend->name);
	session->route.seat = HG_SEAT_TAKEN;
}

void hg_route_begin(struct hg_session *session)
{
	static const struct {
		enum hg_outcome outcome;
		const char *reason, *cause;
	} refusals[] = {
		[FORBIDDEN] = { HG_LOGIN_REFUSED, "You may not enter this server.",
				"no backend of the route is open to its role" },
		[UNREACHABLE] = { HG_LOGIN_SERVER_FAILED,
				  "The server cannot be reached. Please try again later.",
				  "no backend is up" },
		[RESTARTING] = { HG_LOGIN_FULL,
				 "The server is about to restart. Please try again in a few minutes.",
				 "the backend is draining" },
		[FULL] = { HG_LOGIN_FULL, "The server is full.",
			   "every backend of the route is at its max_players" },
	};
	enum obstacle obstacle;
	const struct hg_backend *backend = session->conn->over ? NULL : choose(session, &obstacle);

	if (backend) {
		enter(session, backend);
	} else if (!session->conn->over) {
		hg_session_set_outcome(session, refusals[obstacle].outcome);
		hg_conn_kick(session->conn, refusals[obstacle].reason, "%s", refusals[obstacle].cause);
	}
}

bool hg_route_fail_over(struct hg_session *session)
{
	enum obstacle obstacle;

	if (session->state != HG_SESSION_ATTACHING || session->conn->stage != HG_STAGE_LOGIN ||
	    session->route.has_answer)
		return false;

	const struct hg_backend *backend = choose(session, &obstacle);

	if (backend)
		enter(session, backend);
	return backend;
}
