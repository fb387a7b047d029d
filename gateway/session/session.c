#include "gateway/session/session.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "decoders/stream.h"
#include "gateway/service.h"
#include "gateway/session/close_reason.h"
#include "gateway/session/pacer.h"
#include "gateway/session/session_log.h"
#include "store/pings.h"

enum { CONNECT_MS = 20000, LAST_WORDS_MS = 2000 };
/* A backlog that we caused has this long to arrive. */
enum { BACKLOG_US = 5000000 };
/* A stream that ends is replaced though its bytes still wait, so holding each stream back is no bound. */
enum { TO_SERVER_BYTES = 16 << 20, TO_PLAYER_BYTES = 14 << 20 };

static const struct hg_close plain_close = { .kind = HG_CLOSE_APPLICATION };

static struct hg_link *player_link(const struct hg_session *session)
{
	return session->relays[HG_INBOUND].from;
}

static struct hg_link *server_link(const struct hg_session *session)
{
	return session->relays[HG_OUTBOUND].from;
}

/* source is the direction of what the link sends us. */
static void set_link(struct hg_session *session, enum hg_dir source, struct hg_link *link)
{
	session->relays[source].from = session->relays[!source].to = link;
}

static void on_freed(uv_handle_t *handle)
{
	struct hg_session *session = handle->data;

	hg_conn_free(session->conn);
	hg_login_free(session->login);
	free(session);
}

/* The memory stays until the loop's next turn, since the inspector may be further up the stack. */
static void end(struct hg_session *session, const struct hg_close *to_player,
		const struct hg_close *to_server)
{
	hg_remark_end(session);
	session->worker->logins[session->outcome] += !session->joined;
	if (session->login)
		hg_login_cancel(session->login);
	hg_roster_leave(session->worker->gateway->roster, &session->seat);
	hg_budget_release(session);
	hg_conn_end(session->conn);
	if (player_link(session))
		hg_link_close(player_link(session), to_player);
	if (server_link(session))
		hg_link_close(server_link(session), to_server);
	hg_relay_fini(&session->relays[HG_INBOUND]);
	hg_relay_fini(&session->relays[HG_OUTBOUND]);
	LIST_REMOVE(session, entry);
	uv_close((uv_handle_t *)&session->timer, on_freed);
}

static const struct hg_catalog *catalog_of(const struct hg_session *session)
{
	return hg_inspector_options(session->worker->inspector)->catalog;
}

static void on_kick(void *user, const char *reason, const char *cause)
{
	struct hg_session *session = user;
	struct hg_buf phrase = { 0 };
	struct hg_close close = hg_close_reason_make(session->conn, catalog_of(session),
						     hg_link_alpn(player_link(session)), reason, &phrase);

	if (session->outcome == HG_LOGIN_ABANDONED && !session->goodbye)
		session->outcome = session->conn->unknown_build ? HG_LOGIN_UNKNOWN_BUILD : HG_LOGIN_REFUSED;
	hg_conn_log(session->conn, HG_INFO, "disconnected: %s", cause);
	end(session, &close, &plain_close);
	hg_buf_fini(&phrase);
}

static void on_timer(uv_timer_t *timer)
{
	struct hg_session *session = timer->data;

	session->then(session);
}

void hg_session_after(struct hg_session *session, uint64_t ms, void (*then)(struct hg_session *session))
{
	session->then = then;
	uv_timer_start(&session->timer, on_timer, ms, 0);
}

static void time_out(struct hg_session *session)
{
	session->outcome = HG_LOGIN_TIMED_OUT;
	hg_conn_kick(session->conn, "The login took too long.", "no %s in time", session->awaited);
}

void hg_session_await(struct hg_session *session, const char *what, uint64_t ms)
{
	session->awaited = what;
	hg_session_after(session, ms, time_out);
}

void hg_session_refuse_as_full(struct hg_session *session)
{
	session->outcome = HG_LOGIN_FULL;
	hg_conn_kick(session->conn, "The server is full.", "%" PRId64 " players are on (gateway.max_players)",
		     session->worker->gateway->config->max_players);
}

bool hg_session_enforce_bans(struct hg_session *session)
{
	struct hg_conn *conn = session->conn;
	struct hg_error told;

	if (!hg_sanctions_match(session->worker->gateway->sanctions, HG_BAN, conn->ip,
				session->verified ? conn->name : "", conn->uuid, &told))
		return false;
	session->outcome = HG_LOGIN_BANNED;
	hg_conn_kick(conn, told.text, "banned");
	return true;
}

/* The links' events */

static void feed(struct hg_session *session, enum hg_dir dir, int64_t stream, struct hg_span bytes)
{
	hg_conn_feed(session->conn, dir, stream, bytes, hg_unix_us());
}

static void end_plainly(struct hg_session *session)
{
	hg_conn_log(session->conn, HG_INFO, "left: stream 0 ended");
	end(session, &plain_close, &plain_close);
}

static void mirror_end(struct hg_session *session, enum hg_dir dir, int64_t stream, bool reset, uint64_t code)
{
	hg_conn_end_stream(session->conn, dir, stream);
	hg_relay_ended(&session->relays[dir], stream, reset, code);
	/* That ends the game. A close usually follows, whose code is worth relaying. */
	if (stream == HG_STREAM_DEFAULT && server_link(session))
		hg_session_after(session, LAST_WORDS_MS, end_plainly);
	else if (stream == HG_STREAM_DEFAULT)
		end_plainly(session);
}

static void on_player_data(void *user, int64_t stream, struct hg_span bytes)
{
	struct hg_session *session = user;
	int64_t now_us = hg_steady_us(), stalled_us = hg_budget_stalled_us(&session->worker->budget, now_us);

	session->conn->has_backlog = hg_relay_is_holding(&session->relays[HG_INBOUND]) ||
				     now_us - HG_MAX(stalled_us, session->held_us) < BACKLOG_US;
	feed(session, HG_INBOUND, stream, bytes);
}

static void on_player_moved(void *user)
{
	struct hg_session *session = user;
	const union hg_address *address = hg_link_peer(player_link(session));
	char old[INET6_ADDRSTRLEN];
	struct hg_error err;

	memcpy(old, session->conn->ip, sizeof old);
	if (!strcmp(old, hg_address_ip(address, session->conn->ip)))
		return;
	if (hg_conn_may_complain(session->conn))
		hg_conn_log(session->conn, HG_INFO, "moved here from %s", old);
	if (!hg_roster_move(session->worker->gateway->roster, &session->seat, address, &err))
		hg_conn_kick(session->conn, "Too many players are connected from your address.", "%s",
			     err.text);
	else
		hg_session_enforce_bans(session);
}

static void on_player_ended(void *user, int64_t stream, bool reset, uint64_t code)
{
	mirror_end(user, HG_INBOUND, stream, reset, code);
}

static void on_player_stopped(void *user, int64_t stream, uint64_t code)
{
	hg_relay_stopped(&((struct hg_session *)user)->relays[HG_OUTBOUND], stream, code);
}

static void on_player_drained(void *user, int64_t stream)
{
	hg_relay_drained(&((struct hg_session *)user)->relays[HG_OUTBOUND], stream);
}

static void on_player_closed(void *user, const struct hg_close *close)
{
	struct hg_session *session = user;
	bool failed = close->kind == HG_CLOSE_FAILURE;
	enum hg_level level = session->conn->stage == HG_STAGE_CONNECT ? HG_DEBUG : HG_INFO;

	set_link(session, HG_INBOUND, NULL);
	if (failed)
		hg_conn_log(session->conn, level, "lost: %.*s", HG_SPAN_ARG(close->reason));
	else
		hg_conn_log(session->conn, level, "left");
	end(session, &plain_close, failed ? &plain_close : close);
}

static void on_server_ready(void *user)
{
	((struct hg_session *)user)->server_answered = true;
}

static void on_server_data(void *user, int64_t stream, struct hg_span bytes)
{
	feed(user, HG_OUTBOUND, stream, bytes);
}

static void on_server_ended(void *user, int64_t stream, bool reset, uint64_t code)
{
	mirror_end(user, HG_OUTBOUND, stream, reset, code);
}

static void on_server_stopped(void *user, int64_t stream, uint64_t code)
{
	hg_relay_stopped(&((struct hg_session *)user)->relays[HG_INBOUND], stream, code);
}

static void on_server_drained(void *user, int64_t stream)
{
	struct hg_session *session = user;

	if (hg_relay_is_holding(&session->relays[HG_INBOUND]))
		session->held_us = hg_steady_us();
	hg_relay_drained(&session->relays[HG_INBOUND], stream);
}

static void on_server_closed(void *user, const struct hg_close *close)
{
	struct hg_session *session = user;
	struct hg_conn *conn = session->conn;
	const struct hg_gateway *gateway = session->worker->gateway;
	static const char lost[] = "The connection to the server was lost.";
	bool failed = close->kind == HG_CLOSE_FAILURE;
	struct hg_buf description = { 0 };

	hg_close_reason_describe(conn, catalog_of(session), hg_link_alpn(player_link(session)), close,
				 &description);

	const char *how = hg_buf_text(&description);

	set_link(session, HG_OUTBOUND, NULL);
	session->outcome = HG_LOGIN_SERVER_FAILED;
	if (hg_close_reason_is_mismatch(close)) {
		hg_conn_log(
			conn, HG_WARNING,
			"the player has build %d (CRC %d), and the server another version of the game (%s)",
			conn->build, conn->crc, how);
		if (close->kind == HG_CLOSE_APPLICATION)
			end(session, close, &plain_close);
		else
			hg_conn_kick(conn, "This server runs another version of the game.",
				     "version mismatch");
	} else if (!session->server_answered) {
		bool is_silent = failed && gateway->backend.scheme == HG_QUIC &&
				 hg_span_contains(close->reason, hg_span_of("no answer"));

		hg_conn_kick(conn, "The server cannot be reached. Please try again later.",
			     "cannot reach %s: %s%s", gateway->config->backend, how,
			     is_silent ? "; a server of another version of the game than the player's may be "
					 "silent too"
				       : "");
	} else if (failed && !session->goodbye) {
		hg_conn_kick(conn, lost, "lost the server: %s", how);
	} else if (gateway->backend.scheme != HG_QUIC && !session->goodbye) {
		hg_conn_kick(conn, lost, "the server hung up");
	} else {
		if (session->has_quit)
			hg_conn_log(conn, HG_INFO, "left");
		else
			hg_conn_log(conn, HG_INFO, "closed by the server (%s)", how);
		end(session, failed ? &plain_close : close, &plain_close);
	}
	hg_buf_fini(&description);
}

static const struct hg_link_events player_events = {
	.data = on_player_data,
	.ended = on_player_ended,
	.stopped = on_player_stopped,
	.drained = on_player_drained,
	.moved = on_player_moved,
	.closed = on_player_closed,
};

static const struct hg_link_events server_events = {
	.ready = on_server_ready,
	.data = on_server_data,
	.ended = on_server_ended,
	.stopped = on_server_stopped,
	.drained = on_server_drained,
	.closed = on_server_closed,
};

/* What the inspector passes */

/* The legs agree on an ALPN apart, so the server is offered only the player's. */
void hg_session_dial(struct hg_session *session)
{
	const struct hg_gateway *gateway = session->worker->gateway;
	const struct hg_schema *schema = session->conn->schema;
	const char *alpn = hg_link_alpn(player_link(session));
	char derived[32];

	snprintf(derived, sizeof derived, "hytale/%d",
		 (schema ? schema : hg_catalog_newest(catalog_of(session)))->version);
	set_link(session, HG_OUTBOUND,
		 hg_net_dial(session->worker->net, &gateway->backend, alpn[0] ? alpn : derived,
			     &server_events, session));
}

/* Without a login of our own, the player's Connect is what dials. */
static bool seat_unverified(struct hg_session *session)
{
	struct hg_seat replaced;

	if (!hg_roster_seat(session->worker->gateway->roster, &session->seat, NULL, &replaced)) {
		hg_session_refuse_as_full(session);
		return false;
	}
	hg_session_dial(session);
	return true;
}

/* It waits for Connect, so that the player can be told in their own build. */
static bool turn_away(struct hg_session *session)
{
	if (!session->worker->gateway->draining || server_link(session))
		return hg_session_enforce_bans(session);
	session->outcome = HG_LOGIN_FULL;
	hg_conn_kick(session->conn, "The server is about to restart. Please try again in a few minutes.",
		     "the gateway is draining");
	return true;
}

static bool on_take(void *user, const struct hg_packet *packet)
{
	struct hg_session *session = user;

	if (!session->joined && packet->dir == HG_INBOUND && turn_away(session))
		return true;

	if (session->login)
		return hg_login_take(session->login, packet);
	return !server_link(session) && !seat_unverified(session);
}

static void join(struct hg_session *session)
{
	int64_t rate = session->worker->gateway->config->chunk_rate;

	session->joined = true;
	session->worker->logins[HG_LOGIN_JOINED]++;
	if (session->then == time_out)
		uv_timer_stop(&session->timer);
	if (rate < 0)
		rate = hg_pacer_rate_for(hg_link_peer(player_link(session)));
	if (rate)
		hg_relay_pace(&session->relays[HG_OUTBOUND], session->timer.loop, rate);
	hg_remark_join(session);
}

/* Each step gets its time anew. A schema that cannot tell the login's end leaves the timing to the server. */
static void time_relayed_login(struct hg_session *session, const struct hg_packet *packet)
{
	const struct hg_schema *schema = session->conn->schema;

	if (session->then != time_out)
		return;
	if (!schema || !schema->by_role[HG_ROLE_WORLD_SETTINGS])
		uv_timer_stop(&session->timer);
	else if (packet->type && hg_role_is_login(packet->type->role) &&
		 (packet->dir == HG_OUTBOUND || !session->server_answered))
		hg_session_await(session, "step of the login", HG_LOGIN_STEP_MS);
}

/* Once a second, as the game pings. */
static void measure_legs(const struct hg_session *session)
{
	struct hg_shadow *shadow = hg_conn_shadow(session->conn);

	if (!shadow || !server_link(session))
		return;
	hg_pings_add(shadow, HG_PING_PLAYER_LEG, hg_link_round_trip_us(player_link(session)));
	hg_pings_add(shadow, HG_PING_SERVER_LEG, hg_link_round_trip_us(server_link(session)));
}

void hg_session_note_goodbye(struct hg_session *session, const struct hg_packet *disconnect)
{
	struct hg_buf reason = { 0 };

	if (session->goodbye)
		return;
	session->goodbye = true;
	session->has_quit = disconnect->dir == HG_INBOUND;
	if (disconnect->injected)
		return;
	hg_close_reason_read(disconnect->view, &reason);
	if (!strcmp(hg_view_enum(hg_view_get(disconnect->view, "type")), "Crash"))
		hg_conn_log(session->conn, HG_WARNING, "the %s reports a crash: %s",
			    session->has_quit ? "player's game" : "server", hg_buf_text(&reason));
	else if (!session->has_quit)
		hg_conn_log(session->conn, HG_INFO, "kicked by the server: %s", hg_buf_text(&reason));
	hg_buf_fini(&reason);
}

static bool on_admit(void *user, int64_t stream, bool is_read)
{
	return hg_budget_admit(user, stream, is_read);
}

static void on_pass(void *user, struct hg_span bytes, bool is_last)
{
	hg_relay_write_part(&((struct hg_session *)user)->relays[HG_OUTBOUND], bytes, is_last);
}

static void on_deliver(void *user, const struct hg_packet *packet)
{
	struct hg_session *session = user;

	hg_remark_packet(session, packet);
	if (!session->joined && hg_conn_has_player(session->conn))
		join(session);
	if (!session->joined && !session->login)
		time_relayed_login(session, packet);
	if (hg_packet_role(packet) == HG_ROLE_PING)
		measure_legs(session);
	if (hg_role_is_disconnect(hg_packet_role(packet)))
		hg_session_note_goodbye(session, packet);
	hg_relay_write(&session->relays[packet->dir], packet);
	if (packet->dir == HG_INBOUND && server_link(session) &&
	    hg_link_queued_in_all(server_link(session)) > TO_SERVER_BYTES)
		hg_conn_kick(session->conn, "Your game sent more than the server takes.",
			     "over %d MiB wait for the server", TO_SERVER_BYTES >> 20);
	else if (packet->dir == HG_OUTBOUND &&
		 hg_relay_backlog(&session->relays[HG_OUTBOUND]) > TO_PLAYER_BYTES)
		hg_conn_kick(session->conn, "Your connection is too slow for this server.",
			     "over %d MiB wait for the player", TO_PLAYER_BYTES >> 20);
}

static void on_dump(void *user, const char *why)
{
	struct hg_session *session = user;

	HG_EACH_SERVICE(incident, session->worker, session->conn, why, true);
}

void hg_session_accept(void *worker, struct hg_link *link)
{
	static const struct hg_sink sink = {
		.take = on_take,
		.deliver = on_deliver,
		.kick = on_kick,
		.dump = on_dump,
		.admit = on_admit,
		.pass = on_pass,
	};
	struct hg_session *session = HG_NEW(struct hg_session);
	struct hg_gateway *gateway = ((struct hg_worker *)worker)->gateway;
	char ip[INET6_ADDRSTRLEN];
	struct hg_seat evicted;
	struct hg_error err;

	session->worker = worker;
	session->worker->accepted++;
	session->accepted_s = time(NULL);
	session->outcome = HG_LOGIN_ABANDONED;
	session->verified = !gateway->authority;
	session->seat = (struct hg_seat){ .worker = worker, .conn_id = ++gateway->last_conn_id };
	session->conn = hg_conn_new(session->worker->inspector, session->seat.conn_id,
				    hg_address_ip(hg_link_peer(link), ip), &sink, session);
	LIST_INSERT_HEAD(&session->worker->sessions, session, entry);
	uv_timer_init(hg_thread_loop(session->worker->thread), &session->timer);
	session->timer.data = session;
	for (enum hg_dir dir = HG_INBOUND; dir <= HG_OUTBOUND; dir++)
		session->relays[dir].is_tight = &session->worker->budget.is_tight;
	set_link(session, HG_INBOUND, link);
	hg_link_set_events(link, &player_events, session);
	hg_session_await(session, "Connect", CONNECT_MS);
	if (gateway->authority)
		session->login = hg_login_new(session);
	if (hg_roster_enter(gateway->roster, &session->seat, hg_link_peer(link), &evicted, &err)) {
		if (evicted.worker)
			hg_worker_kick(evicted.worker, evicted.conn_id, "The login took too long.",
				       "it was silent, and had to make room (auth.max_logins)");
		return;
	}
	session->outcome = HG_LOGIN_FULL;
	hg_conn_kick(session->conn, "Too many players are connecting. Please try again in a moment.", "%s",
		     err.text);
}
