/* The server's side of a session: opening an upstream, attaching it to the relays, and losing it. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "decoders/stream.h"
#include "gateway/backends/close_reason.h"
#include "gateway/session/session_internal.h"

static const struct hg_close plain_close = { .kind = HG_CLOSE_APPLICATION };

static void attach(struct hg_session *session)
{
	struct hg_link *server = hg_upstream_link(session->upstream);

	if (session->relays[HG_INBOUND].to == server)
		return;
	session->relays[HG_INBOUND].to = session->relays[HG_OUTBOUND].from = server;
	hg_link_pair(session->link, server);
	hg_session_keep_warm(session, server);
}

/* What the old server had begun to send is forgotten. False if the player has a part of it already. */
static bool detach(struct hg_session *session)
{
	bool is_whole = hg_relay_forget_source(&session->relays[HG_OUTBOUND]);

	hg_relay_forget_target(&session->relays[HG_INBOUND]);
	hg_conn_end_streams(session->conn, HG_OUTBOUND);
	return is_whole;
}

bool hg_session_leave_server(struct hg_session *session)
{
	bool is_whole = detach(session);

	hg_upstream_close(session->upstream, &plain_close);
	session->upstream = NULL;
	hg_kick_check_fini(&session->kick_check);
	hg_route_give_up_seat(session);
	return is_whole;
}

static void on_ready(void *user)
{
	struct hg_session *session = user;

	attach(session);
	hg_session_await(session, "WorldSettings from the server");
	if (session->conn->unknown_build)
		hg_conn_stop_decoding(session->conn);
}

static void on_data(void *user, int64_t stream, struct hg_span bytes)
{
	hg_conn_feed(((struct hg_session *)user)->conn, HG_OUTBOUND, stream, bytes, hg_unix_us());
}

static void on_ending(void *user)
{
	struct hg_session *session = user;

	if (!hg_upstream_link(session->upstream)) {
		hg_relay_forget_source(&session->relays[HG_OUTBOUND]);
		hg_relay_forget_target(&session->relays[HG_INBOUND]);
	}
	hg_conn_flush(session->conn, hg_unix_us());
}

static void on_ended(void *user, int64_t stream, bool reset, uint64_t code)
{
	struct hg_session *session = user;

	if (session->kick_check.is_pending && stream == HG_STREAM_DEFAULT)
		session->kick_check.has_stream_ended = true;
	else
		hg_session_end_stream(session, HG_OUTBOUND, stream, reset, code);
}

static void on_stopped(void *user, int64_t stream, uint64_t code)
{
	hg_relay_stopped(&((struct hg_session *)user)->relays[HG_INBOUND], stream, code);
}

static void on_drained(void *user, int64_t stream)
{
	struct hg_session *session = user;

	if (hg_relay_is_holding(&session->relays[HG_INBOUND]))
		session->held_ms = hg_timers_now_ms(session->home->timers);
	hg_relay_drained(&session->relays[HG_INBOUND], stream);
}

/* `how` describes the server's close. */
static void follow_close(struct hg_session *session, const struct hg_upstream_loss *loss, const char *how)
{
	static const char lost[] = "The connection to the server was lost.";
	const struct hg_close *close = loss->close;
	struct hg_conn *conn = session->conn;
	bool failed = close->kind == HG_CLOSE_FAILURE;
	char url[HG_URL_TEXT_BYTES];

	if (hg_close_reason_is_mismatch(close)) {
		hg_conn_log(
			conn, HG_WARNING,
			"the player has build %d (CRC %d), and the server another version of the game (%s)",
			conn->build, conn->crc, how);
		hg_session_explain(session, "the server runs another version of the game");
		if (close->kind == HG_CLOSE_APPLICATION)
			hg_session_end(session, close, &plain_close);
		else
			hg_conn_kick(conn, "This server runs another version of the game.",
				     "version mismatch");
	} else if (loss->kind == HG_UPSTREAM_UNREACHED) {
		bool is_silent = loss->url->scheme == HG_QUIC &&
				 hg_span_contains(close->reason, hg_span_of("no answer"));

		hg_conn_kick(conn, "The server cannot be reached. Please try again later.",
			     "cannot reach %s: %s%s", hg_url_format(loss->url, url), how,
			     is_silent ? "; a server of another version of the game than the player's may be "
					 "silent too"
				       : "");
	} else if (failed && !session->goodbye) {
		hg_conn_kick(conn, lost, "lost the server: %s", how);
	} else if (loss->url->scheme != HG_QUIC && !session->goodbye) {
		hg_conn_kick(conn, lost, "the server hung up");
	} else {
		if (session->goodbye == HG_GOODBYE_BY_PLAYER)
			hg_conn_log(conn, HG_INFO, "left");
		else
			hg_conn_log(conn, HG_INFO, "closed by the server (%s)", how);
		hg_session_explain(session, "closed by the server (%s)", how);
		hg_session_end(session, failed ? &plain_close : close, &plain_close);
	}
}

void hg_session_follow_close(struct hg_session *session, const struct hg_upstream_loss *loss)
{
	struct hg_buf how = { 0 };

	hg_close_reason_describe(session->conn, session->home->generation->catalog,
				 hg_link_alpn(session->link), loss->close, &how);
	follow_close(session, loss, hg_buf_text(&how));
	hg_buf_fini(&how);
}

/* A close that gives no stop as its reason may be a kick or a ban, so it is not survived here. */
static bool survives(struct hg_session *session, const struct hg_upstream_loss *loss)
{
	const struct hg_close *close = loss->close;
	struct hg_error why;

	if (session->goodbye || loss->kind == HG_UPSTREAM_MISCONFIGURED ||
	    (close && hg_close_reason_is_mismatch(close)))
		return false;
	if (!close)
		return hg_move_survive(session, loss->cause);
	if (loss->kind == HG_UPSTREAM_UNREACHED) {
		hg_error_set(&why, "it cannot be reached (%.*s)", HG_SPAN_ARG(close->reason));
		return hg_move_survive(session, why.text);
	}

	const char *outage = hg_close_outage(session->home->dialer.codec, session->conn->schema, close);

	return (outage || close->kind == HG_CLOSE_FAILURE || loss->url->scheme != HG_QUIC) &&
	       hg_move_survive(session, outage);
}

static void on_lost(void *user, const struct hg_upstream_loss *loss)
{
	struct hg_session *session = user;

	session->upstream = NULL;
	detach(session);
	if (survives(session, loss) || hg_kick_check_take_loss(session, loss))
		return;
	hg_session_set_outcome(session, loss->kind == HG_UPSTREAM_TIMED_OUT ? HG_LOGIN_TIMED_OUT
									    : HG_LOGIN_SERVER_FAILED);
	if (loss->kind == HG_UPSTREAM_TIMED_OUT)
		hg_conn_kick(session->conn, "The login took too long.", "%s", loss->cause);
	else if (loss->kind == HG_UPSTREAM_MISCONFIGURED)
		hg_conn_kick(session->conn, HG_SERVER_TROUBLE, "%s", loss->cause);
	else
		hg_session_follow_close(session, loss);
}

static const struct hg_upstream_events upstream_events = {
	.ready = on_ready,
	.data = on_data,
	.ending = on_ending,
	.ended = on_ended,
	.stopped = on_stopped,
	.drained = on_drained,
	.lost = on_lost,
};

void hg_session_connect(struct hg_session *session, const struct hg_backend *backend)
{
	struct hg_conn *conn = session->conn;
	const struct hg_schema *schema =
		conn->schema ? conn->schema : hg_catalog_newest(session->home->generation->catalog);
	const char *alpn = hg_link_alpn(session->link);
	char derived[32];

	if (session->state != HG_SESSION_LOGIN && !hg_session_leave_server(session)) {
		hg_conn_kick(conn, "The connection to the server was lost.",
			     "its server changed inside a frame");
		return;
	}
	hg_session_after(session, 0, NULL);
	hg_session_set_state(session, HG_SESSION_ATTACHING);
	session->goodbye = HG_GOODBYE_NONE;
	free(session->end_reason);
	session->end_reason = NULL;

	/* The two legs agree on an ALPN apart, so the server is offered only the player's. */
	snprintf(derived, sizeof derived, "hytale/%d", schema->version);
	session->upstream = hg_upstream_open(&(struct hg_upstream_options){
		.dialer = &session->home->dialer,
		.backend = backend,
		.alpn = alpn[0] ? alpn : derived,
		.schema = schema,
		.conn = conn,
		.player = session->login ? &session->player : NULL,
		.events = &upstream_events,
		.user = session,
	});
	if (session->login)
		return;
	/* The player logs in by themselves. The first time, an unchanged Connect is on its way through the
	 * inspector.
	 */
	attach(session);
	hg_session_await(session, "step of the login");
	hg_link_write(hg_upstream_link(session->upstream), 0, hg_buf_span(&session->connect));
}
