/* Whether a player is let in: bans, modes, draining, the limits on logins and players, and a second login of
 * one account. */
#include <inttypes.h>
#include <stdio.h>

#include "gateway/session/session_internal.h"

enum {
	/* Some servers refuse an account that is still on, so the older connection gets time to close. */
	REPLACE_MS = 300,
	/* Another process must first hear of the new one. */
	REPLACE_ELSEWHERE_MS = 800,
};

static const struct hg_config *config_of(const struct hg_session *session)
{
	return &session->home->generation->config;
}

static void refuse(struct hg_session *session, enum hg_outcome outcome, const char *reason, const char *cause)
{
	hg_session_set_outcome(session, outcome);
	hg_conn_kick(session->conn, reason, "%s", cause);
}

static void refuse_as_full(struct hg_session *session)
{
	hg_session_set_outcome(session, HG_LOGIN_FULL);
	hg_conn_kick(session->conn, "The server is full.", "%" PRId64 " players are on (gateway.max_players)",
		     config_of(session)->max_players);
}

bool hg_session_enforce_bans(struct hg_session *session)
{
	struct hg_conn *conn = session->conn;
	struct hg_error told;

	if (!hg_sanctions_match(session->home->sanctions, HG_BAN, conn->ip, conn->name, conn->uuid, &told))
		return false;
	refuse(session, HG_LOGIN_BANNED, told.text, "banned");
	return true;
}

/* An account is named by its login, or with --auth none by a packet that an unknown build may never show. */
static bool enforce_modes(struct hg_session *session)
{
	const struct hg_conn *conn = session->conn;
	struct hg_error told;
	const char *mode = hg_modes_refusal(session->home->modes,
					    conn->name[0] || conn->unknown_build ? conn->uuid : NULL, &told);

	if (mode)
		refuse(session, HG_LOGIN_REFUSED, told.text, mode);
	return mode;
}

/* Each packet of a login is a chance to be refused. The first is Connect, so the player is told in their own
 * build. */
bool hg_admission_turn_away(struct hg_session *session)
{
	if (session->state != HG_SESSION_LOGIN || !hg_roster_is_draining(session->home->roster))
		return hg_session_enforce_bans(session) || (!session->login && enforce_modes(session));
	refuse(session, HG_LOGIN_FULL, "The server is about to restart. Please try again in a few minutes.",
	       "the gateway is draining");
	return true;
}

static void route_verified(void *user)
{
	struct hg_session *session = user;

	session->player = *hg_login_player(session->login);
	hg_route_read_connect(session, session->player.connect);
	hg_route_begin(session);
}

bool hg_admission_admit_unverified(struct hg_session *session, const struct hg_packet *connect)
{
	struct hg_seat replaced;

	if (!hg_roster_seat(session->home->roster, config_of(session), &session->seat, NULL,
			    hg_peers_count(session->home->peers, NULL, NULL), &replaced)) {
		refuse_as_full(session);
		return false;
	}

	/* The upstream sends a Connect that the session has already, which is one that was rewritten. */
	bool is_rewritten = hg_route_read_connect(session, connect->unmasked);

	hg_route_begin(session);
	if (!is_rewritten)
		hg_buf_add(&session->connect, connect->out);
	return !is_rewritten && !session->conn->over;
}

static void refuse_as_crowded(struct hg_session *session, const char *cause)
{
	refuse(session, HG_LOGIN_FULL, "Too many players are connecting. Please try again in a moment.",
	       cause);
}

bool hg_admission_lacks_ticket(struct hg_session *session, const struct hg_packet *packet)
{
	if (!session->seat.needs_ticket)
		return false;
	session->seat.needs_ticket = false;
	if (hg_packet_role(packet) == HG_ROLE_CONNECT &&
	    hg_ticket_is_genuine(session->home->tickets,
				 hg_view_bytes(hg_view_get(packet->unmasked, "referralData")), time(NULL)))
		return false;
	refuse_as_crowded(session,
			  "too many logins from its address are under way (auth.max_logins_per_address)");
	return true;
}

/* The login's events */

static void on_login_awaits(void *session, const char *what)
{
	hg_session_await(session, what);
}

static bool on_login_claims(void *user, const struct hg_identity *identity)
{
	struct hg_session *session = user;

	if (hg_roster_has_room(session->home->roster, config_of(session), identity->uuid,
			       hg_peers_count(session->home->peers, NULL, identity->uuid)))
		return true;
	refuse_as_full(session);
	return false;
}

/* The server is dialled only after the login has sent ServerAuthToken, so that nothing can overtake it. */
static bool on_login_verified(void *user, const struct hg_identity *identity)
{
	struct hg_session *session = user;
	struct hg_conn *conn = session->conn;
	struct hg_seat replaced;

	snprintf(conn->name, sizeof conn->name, "%s", identity->name);
	memcpy(conn->uuid, identity->uuid, HG_UUID_BYTES);
	if (hg_session_enforce_bans(session) || enforce_modes(session))
		return false;
	if (!hg_roster_seat(session->home->roster, config_of(session), &session->seat, conn->uuid,
			    hg_peers_count(session->home->peers, NULL, conn->uuid), &replaced)) {
		refuse_as_full(session);
		return false;
	}
	if (replaced.home)
		hg_sessions_kick(replaced.home, replaced.conn_id, "You logged in from somewhere else.",
				 "the same account has logged in again");
	if (hg_peers_seated_us(session->home->peers, conn->uuid))
		hg_session_after(session, REPLACE_ELSEWHERE_MS, route_verified);
	else
		hg_session_after(session, replaced.home ? REPLACE_MS : 0, route_verified);
	return true;
}

static void on_login_unverified(void *session, const char *reason, const char *cause)
{
	refuse(session, HG_LOGIN_UNVERIFIED, reason, cause);
}

static const struct hg_login_events login_events = {
	.awaits = on_login_awaits,
	.claims = on_login_claims,
	.verified = on_login_verified,
	.unverified = on_login_unverified,
};

/* The player's address */

void hg_admission_begin(struct hg_session *session)
{
	struct hg_sessions *home = session->home;
	struct hg_link *link = session->link;
	struct hg_seat evicted;
	struct hg_error err;

	if (home->auth)
		session->login = hg_login_new(&(struct hg_login_options){
			.conn = session->conn,
			.certificate = hg_link_peer_certificate(link),
			.auth = home->auth,
			.thread = home->thread,
			.events = &login_events,
			.user = session,
		});
	if (!hg_roster_enter(home->roster, config_of(session), &session->seat, hg_link_peer(link), &evicted,
			     &err))
		refuse_as_crowded(session, err.text);
	else if (evicted.home)
		hg_sessions_kick(evicted.home, evicted.conn_id, "The login took too long.",
				 "it was silent, and had to make room (auth.max_logins)");
}

void hg_admission_move(struct hg_session *session, const union hg_address *address)
{
	struct hg_error err;

	if (hg_roster_move(session->home->roster, config_of(session), &session->seat, address, &err))
		hg_session_enforce_bans(session);
	else
		refuse(session, HG_LOGIN_FULL, "Too many players are connected from your address.", err.text);
}
