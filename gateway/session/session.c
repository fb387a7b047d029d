/* A session's life, and the player's side of it. */
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "decoders/stream.h"
#include "filters/tracker.h"
#include "gateway/backends/close_reason.h"
#include "gateway/session/pacer.h"
#include "gateway/session/session_internal.h"
#include "gateway/session/session_log.h"
#include "store/pings.h"

enum {
	CONNECT_MS = 20000,
	LAST_WORDS_MS = 2000,
	/* A backlog of the player's packets that the gateway caused has this long to arrive. */
	BACKLOG_MS = 5000,
	REASON_BYTES = 1024,
};
/* A stream that ends is replaced though its bytes still wait, so holding each stream back is no bound. */
enum { TO_SERVER_BYTES = 16 << 20, TO_PLAYER_BYTES = 14 << 20 };

static const struct hg_close plain_close = { .kind = HG_CLOSE_APPLICATION };

void hg_session_set_state(struct hg_session *session, enum hg_session_state state)
{
	if (session->state != HG_SESSION_CLOSING)
		session->state = state;
}

void hg_session_set_outcome(struct hg_session *session, enum hg_outcome outcome)
{
	if (!hg_session_has_joined(session))
		session->outcome = outcome;
}

/* The timer */

void hg_session_after(struct hg_session *session, uint64_t ms, void (*then)(void *session))
{
	session->awaited = NULL;
	hg_timer_stop(&session->timer);
	if (then)
		hg_timer_start(&session->timer, session->home->timers, ms, then, session);
}

static void time_out(void *user)
{
	struct hg_session *session = user;

	hg_session_set_outcome(session, HG_LOGIN_TIMED_OUT);
	hg_conn_kick(session->conn, "The login took too long.", "no %s in time", session->awaited);
}

static void await(struct hg_session *session, const char *what, uint64_t ms)
{
	hg_session_after(session, ms, time_out);
	session->awaited = what;
}

void hg_session_await(struct hg_session *session, const char *what)
{
	await(session, what, HG_LOGIN_STEP_MS);
}

static void stop_awaiting(struct hg_session *session)
{
	if (session->awaited)
		hg_timer_stop(&session->timer);
	session->awaited = NULL;
}

/* The end */

static const char ending_key;

void hg_session_explain(struct hg_session *session, const char *format, ...)
{
	char reason[REASON_BYTES];
	va_list list;

	if (session->end_reason)
		return;
	va_start(list, format);
	vsnprintf(reason, sizeof reason, format, list);
	va_end(list);
	session->end_reason = hg_strdup(reason);
}

/* A connection that stays silent, as a port scanner's does, has not tried to join. */
static void attach_ending(struct hg_session *session)
{
	enum hg_outcome outcome = session->outcome;
	bool was_silent = outcome == HG_LOGIN_TIMED_OUT && session->conn->stage == HG_STAGE_CONNECT;

	hg_session_explain(session, "left");

	size_t bytes = strlen(session->end_reason) + 1;
	struct hg_session_ending *ending = hg_alloc(1, sizeof *ending + bytes);

	ending->is_refusal = outcome != HG_LOGIN_JOINED && outcome != HG_LOGIN_ABANDONED && !was_silent;
	memcpy(ending->reason, session->end_reason, bytes);
	hg_conn_set_data(session->conn, &ending_key, ending, free);
}

const struct hg_session_ending *hg_session_ending(const struct hg_conn *conn)
{
	return hg_conn_data(conn, &ending_key);
}

static void free_session(void *user)
{
	struct hg_session *session = user;

	hg_conn_free(session->conn);
	hg_login_free(session->login);
	hg_kick_check_fini(&session->kick_check);
	hg_buf_fini(&session->connect);
	free(session->end_reason);
	free(session);
}

/* The memory stays until the next turn, since the inspector may be further up the stack. */
void hg_session_end(struct hg_session *session, const struct hg_close *to_player,
		    const struct hg_close *to_server)
{
	struct hg_sessions *home = session->home;

	hg_session_set_state(session, HG_SESSION_CLOSING);
	if (hg_session_has_joined(session))
		hg_session_log_end(session->conn);
	else
		home->logins[session->outcome]++;
	if (session->login)
		hg_login_cancel(session->login);
	hg_roster_leave(home->roster, &session->seat);
	hg_route_give_up_seat(session);
	hg_move_fini(&session->move);
	hg_timer_stop(&session->kick_check.timer);
	hg_budget_close(&session->account);
	attach_ending(session);
	hg_conn_end(session->conn);
	if (session->link)
		hg_link_close(session->link, to_player);
	hg_upstream_close(session->upstream, to_server);
	session->link = NULL;
	session->upstream = NULL;
	hg_relay_fini(&session->relays[HG_INBOUND]);
	hg_relay_fini(&session->relays[HG_OUTBOUND]);
	LIST_REMOVE(session, entry);
	hg_session_after(session, 0, free_session);
}

static void end_plainly(void *user)
{
	struct hg_session *session = user;

	hg_conn_log(session->conn, HG_INFO, "left: stream 0 ended");
	hg_session_end(session, &plain_close, &plain_close);
}

void hg_session_end_stream(struct hg_session *session, enum hg_dir dir, int64_t stream, bool reset,
			   uint64_t code)
{
	hg_conn_end_stream(session->conn, dir, stream);
	hg_relay_ended(&session->relays[dir], stream, reset, code);
	if (stream == HG_STREAM_DEFAULT)
		hg_session_explain(session, dir == HG_INBOUND ? "left" : "closed by the server");
	/* That ends the game. A close usually follows, whose code is worth relaying. */
	if (stream == HG_STREAM_DEFAULT && session->upstream)
		hg_session_after(session, LAST_WORDS_MS, end_plainly);
	else if (stream == HG_STREAM_DEFAULT)
		end_plainly(session);
}

static void note_goodbye(struct hg_session *session, const struct hg_packet *disconnect)
{
	if (session->goodbye)
		return;
	session->goodbye = disconnect->dir == HG_INBOUND ? HG_GOODBYE_BY_PLAYER : HG_GOODBYE_BY_SERVER;
	if (disconnect->injected)
		return;
	hg_session_log_disconnect(disconnect);

	struct hg_buf reason = { 0 };

	hg_close_reason_read(hg_packet_shown(disconnect, disconnect->view), &reason);
	if (disconnect->dir == HG_OUTBOUND)
		hg_session_explain(session, "kicked by the server: %s", hg_buf_text(&reason));
	else if (hg_session_is_crash(disconnect))
		hg_session_explain(session, "the game crashed: %s", hg_buf_text(&reason));
	else
		hg_session_explain(session, "left");
	hg_buf_fini(&reason);
}

/* The player's link */

static void on_data(void *user, int64_t stream, struct hg_span bytes)
{
	struct hg_session *session = user;
	int64_t arrived_us = hg_unix_us(); /* first, so that any stall which it includes is seen below */
	uint64_t now_ms = hg_timers_now_ms(session->home->timers);
	uint64_t delayed_ms = HG_MAX(hg_budget_stalled_ms(session->home->budget, now_ms), session->held_ms);

	session->conn->has_backlog = hg_relay_is_holding(&session->relays[HG_INBOUND]) ||
				     (delayed_ms && now_ms - delayed_ms < BACKLOG_MS);
	hg_conn_feed(session->conn, HG_INBOUND, stream, bytes, arrived_us);
}

static void on_ended(void *session, int64_t stream, bool reset, uint64_t code)
{
	hg_session_end_stream(session, HG_INBOUND, stream, reset, code);
}

static void on_stopped(void *user, int64_t stream, uint64_t code)
{
	hg_relay_stopped(&((struct hg_session *)user)->relays[HG_OUTBOUND], stream, code);
}

static void on_drained(void *user, int64_t stream)
{
	hg_relay_drained(&((struct hg_session *)user)->relays[HG_OUTBOUND], stream);
}

static void on_moved(void *user)
{
	struct hg_session *session = user;
	const union hg_address *address = hg_link_peer(session->link);
	char old[INET6_ADDRSTRLEN];

	memcpy(old, session->conn->ip, sizeof old);
	if (!strcmp(old, hg_address_ip(address, session->conn->ip)))
		return;
	if (hg_conn_may_complain(session->conn))
		hg_conn_log(session->conn, HG_INFO, "moved here from %s", old);
	hg_admission_move(session, address);
}

static void on_closed(void *user, const struct hg_close *close)
{
	struct hg_session *session = user;
	bool failed = close->kind == HG_CLOSE_FAILURE;
	enum hg_level level = session->conn->stage == HG_STAGE_CONNECT ? HG_DEBUG : HG_INFO;

	session->link = NULL;
	if (failed) {
		hg_conn_log(session->conn, level, "lost: %.*s", HG_SPAN_ARG(close->reason));
		hg_session_explain(session, "lost the connection: %.*s", HG_SPAN_ARG(close->reason));
	} else {
		hg_conn_log(session->conn, level, "left");
	}
	hg_session_end(session, &plain_close, failed ? &plain_close : close);
}

static const struct hg_link_events link_events = {
	.data = on_data,
	.ended = on_ended,
	.stopped = on_stopped,
	.drained = on_drained,
	.moved = on_moved,
	.closed = on_closed,
};

/* The inspector's sink */

static bool on_take(void *user, const struct hg_packet *packet)
{
	struct hg_session *session = user;
	/* By its type alone: the server might read a packet that we cannot. */
	bool of_login = packet->type && hg_role_is_login(packet->type->role);

	if (packet->dir == HG_OUTBOUND)
		return (session->login && of_login) || hg_move_take(session, packet);
	if (session->state >= HG_SESSION_HELD || session->kick_check.is_pending)
		return true;
	if (!hg_session_has_joined(session) && hg_admission_turn_away(session))
		return true;
	if (!session->login)
		return session->state == HG_SESSION_LOGIN && !hg_admission_admit_unverified(session, packet);
	if ((session->relays[HG_INBOUND].to || hg_session_has_joined(session)) && !of_login)
		return false;
	if (hg_admission_lacks_ticket(session, packet))
		return true;
	hg_roster_hear(session->home->roster, &session->seat);
	if (hg_role_is_disconnect(hg_packet_role(packet)))
		note_goodbye(session, packet);
	hg_login_take(session->login, packet);
	return true;
}

static void begin_play(struct hg_session *session)
{
	int64_t rate = session->home->generation->config.chunk_rate;

	hg_session_set_state(session, HG_SESSION_PLAYING);
	stop_awaiting(session);
	if (hg_session_has_joined(session))
		return;
	session->outcome = HG_LOGIN_JOINED;
	session->home->logins[HG_LOGIN_JOINED]++;
	session->account.is_player = true;
	if (rate < 0)
		rate = hg_pacer_rate_for(hg_link_peer(session->link));
	if (rate)
		hg_relay_pace(&session->relays[HG_OUTBOUND], session->home->timers, rate);
	hg_session_log_join(session->conn, session->home->generation->remedy);
}

/* Each step of a relayed login gets its time anew, but a player who is asked for nothing cannot extend it. A
 * schema that cannot tell the login's end leaves the timing to the server. */
static void time_relayed_login(struct hg_session *session, const struct hg_packet *packet)
{
	const struct hg_schema *schema = session->conn->schema;

	if (!schema || !schema->by_role[HG_ROLE_WORLD_SETTINGS])
		stop_awaiting(session);
	else if (session->awaited && packet->dir == HG_OUTBOUND && packet->type &&
		 hg_role_is_login(packet->type->role))
		hg_session_await(session, "step of the login");
}

/* Once a second, as the game pings. */
static void measure_legs(const struct hg_session *session)
{
	struct hg_shadow *shadow = hg_conn_shadow(session->conn);
	const struct hg_link *server = session->relays[HG_OUTBOUND].from;

	if (!shadow || !server)
		return;
	hg_pings_add(shadow, HG_PING_PLAYER_LEG, hg_link_round_trip_us(session->link));
	hg_pings_add(shadow, HG_PING_SERVER_LEG, hg_link_round_trip_us(server));
}

static void enforce_queue_bounds(struct hg_session *session, enum hg_dir dir)
{
	if (dir == HG_INBOUND && hg_relay_queued(&session->relays[dir]) > TO_SERVER_BYTES)
		hg_conn_kick(session->conn, "Your game sent more than the server takes.",
			     "over %d MiB wait for the server", TO_SERVER_BYTES >> 20);
	else if (dir == HG_OUTBOUND && hg_relay_backlog(&session->relays[dir]) > TO_PLAYER_BYTES)
		hg_conn_kick(session->conn, "Your connection is too slow for this server.",
			     "over %d MiB wait for the player", TO_PLAYER_BYTES >> 20);
}

static void note_progress(struct hg_session *session, const struct hg_packet *from_server)
{
	session->route.has_answer |= !session->login;
	if (session->state == HG_SESSION_PLAYING)
		hg_route_note_admitted(session);
	if (from_server->type && from_server->type->role == HG_ROLE_JOIN_WORLD)
		session->route.has_world = true;
}

static void on_deliver(void *user, const struct hg_packet *packet)
{
	struct hg_session *session = user;
	enum hg_role role = hg_packet_role(packet);

	if (!packet->injected)
		hg_session_log_packet(session->home->log_once, packet);
	if (session->state == HG_SESSION_ATTACHING && hg_conn_has_player(session->conn) &&
	    (!hg_session_has_joined(session) || (packet->dir == HG_OUTBOUND && !packet->injected)))
		begin_play(session);
	else if (session->state == HG_SESSION_ATTACHING && !session->login)
		time_relayed_login(session, packet);
	if (packet->dir == HG_OUTBOUND && !packet->injected)
		note_progress(session, packet);
	if (role == HG_ROLE_PING) {
		measure_legs(session);
	} else if (hg_role_is_disconnect(role)) {
		bool is_kept = hg_kick_check_take_packet(session, packet);

		note_goodbye(session, packet);
		if (is_kept)
			return;
	}
	hg_relay_write(&session->relays[packet->dir], packet);
	enforce_queue_bounds(session, packet->dir);
}

static void on_kick(void *user, const char *reason, const char *cause)
{
	struct hg_session *session = user;
	struct hg_buf phrase = { 0 };
	struct hg_close close = hg_close_reason_make(session->conn, session->home->generation->catalog,
						     hg_link_alpn(session->link), reason, &phrase);

	if (session->outcome == HG_LOGIN_ABANDONED && session->goodbye != HG_GOODBYE_BY_PLAYER)
		session->outcome = session->conn->unknown_build ? HG_LOGIN_UNKNOWN_BUILD : HG_LOGIN_REFUSED;
	hg_conn_log(session->conn, HG_INFO, "disconnected: %s", cause);
	hg_session_explain(session, "%s: %s", cause, reason);
	hg_session_end(session, &close, &plain_close);
	hg_buf_fini(&phrase);
}

static void on_dump(void *user, const char *why)
{
	struct hg_session *session = user;

	session->home->dump(session->home->user, session->conn, why);
}

static bool on_admit(void *user, int64_t stream, bool is_read)
{
	return hg_budget_admit(&((struct hg_session *)user)->account, stream, is_read);
}

static void on_pass(void *user, struct hg_span bytes, bool is_last)
{
	hg_relay_write_part(&((struct hg_session *)user)->relays[HG_OUTBOUND], bytes, is_last);
}

static void on_wait(void *user, int64_t stream, bool is_waiting)
{
	hg_relay_await_decoding(&((struct hg_session *)user)->relays[HG_OUTBOUND], stream, is_waiting);
}

const struct hg_sink hg_session_sink = {
	.take = on_take,
	.deliver = on_deliver,
	.kick = on_kick,
	.dump = on_dump,
	.admit = on_admit,
	.pass = on_pass,
	.wait = on_wait,
};

void hg_session_accept(void *sessions, struct hg_link *link)
{
	struct hg_session *session = HG_NEW(struct hg_session);
	struct hg_sessions *home = sessions;
	char ip[INET6_ADDRSTRLEN];

	*session = (struct hg_session){
		.home = home,
		.outcome = HG_LOGIN_ABANDONED,
		.accepted_us = hg_unix_us(),
		.link = link,
		.seat = { .home = home, .conn_id = hg_roster_next_id(home->roster) },
		.relays = { [HG_INBOUND] = { .from = link, .is_tight = &home->budget->is_tight },
			    [HG_OUTBOUND] = { .to = link, .is_tight = &home->budget->is_tight } },
	};
	home->accepted++;
	LIST_INSERT_HEAD(&home->all, session, entry);
	session->conn = hg_conn_new(home->inspector, session->seat.conn_id,
				    hg_address_ip(hg_link_peer(link), ip), &hg_session_sink, session);
	hg_budget_open(&session->account, home->budget, session->conn, session->relays);
	hg_link_set_events(link, &link_events, session);
	hg_session_keep_warm(session, link);
	await(session, "Connect", CONNECT_MS);
	hg_admission_begin(session);
}
