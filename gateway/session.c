#include "gateway/session.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "decoders/stream.h"
#include "gateway/farewell.h"
#include "gateway/once.h"

enum { CONNECT_MS = 20000, LAST_WORDS_MS = 2000 };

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
	hg_relay_fini(&session->relays[HG_INBOUND]);
	hg_relay_fini(&session->relays[HG_OUTBOUND]);
	free(session);
}

/* The memory stays until the loop's next turn, since the inspector may be further up the stack. */
static void end(struct hg_session *session, const struct hg_close *to_player,
		const struct hg_close *to_server)
{
	const struct hg_conn *conn = session->conn;

	if (conn->undecoded[HG_INBOUND] || conn->undecoded[HG_OUTBOUND])
		hg_conn_log(conn, HG_INFO,
			    "packets that did not decode: %" PRIu64 " from the player, %" PRIu64
			    " from the server",
			    conn->undecoded[HG_INBOUND], conn->undecoded[HG_OUTBOUND]);
	hg_conn_end(session->conn);
	if (player_link(session))
		hg_link_close(player_link(session), to_player);
	if (server_link(session))
		hg_link_close(server_link(session), to_server);
	set_link(session, HG_INBOUND, NULL);
	set_link(session, HG_OUTBOUND, NULL);
	LIST_REMOVE(session, entry);
	uv_close((uv_handle_t *)&session->deadline, on_freed);
}

static void on_kick(void *user, const char *reason, const char *cause)
{
	struct hg_session *session = user;
	struct hg_buf phrase = { 0 };
	struct hg_close close = hg_farewell(session->conn, session->worker->gateway->catalog,
					    hg_link_alpn(player_link(session)), reason, &phrase);

	hg_conn_log(session->conn, HG_INFO, "disconnected: %s", cause);
	end(session, &close, &plain_close);
	hg_buf_fini(&phrase);
}

static void on_deadline(uv_timer_t *timer)
{
	struct hg_session *session = timer->data;

	hg_conn_kick(session->conn, "Timed out.", "no %s in time", session->awaited);
}

static void await(struct hg_session *session, const char *what, uint64_t ms)
{
	session->awaited = what;
	uv_timer_start(&session->deadline, on_deadline, ms, 0);
}

/* The links' events */

static void feed(struct hg_session *session, enum hg_dir dir, int64_t stream, struct hg_span bytes)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	hg_conn_feed(session->conn, dir, stream, bytes, now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000);
}

static void on_last_words_over(uv_timer_t *timer)
{
	struct hg_session *session = timer->data;

	hg_conn_log(session->conn, HG_INFO, "left: stream 0 ended");
	end(session, &plain_close, &plain_close);
}

static void mirror_end(struct hg_session *session, enum hg_dir dir, int64_t stream, bool reset, uint64_t code)
{
	struct hg_link *to = session->relays[dir].to;

	hg_conn_end_stream(session->conn, dir, stream);
	if (to && reset)
		hg_link_reset(to, stream, code);
	else if (to)
		hg_link_finish(to, stream);
	/* That ends the game. A close usually follows, whose code is worth relaying. */
	if (stream == HG_STREAM_DEFAULT)
		uv_timer_start(&session->deadline, on_last_words_over, LAST_WORDS_MS, 0);
}

static void mirror_stop(struct hg_session *session, enum hg_dir dir, int64_t stream, uint64_t code)
{
	if (session->relays[dir].from)
		hg_link_stop(session->relays[dir].from, stream, code);
	hg_relay_drained(&session->relays[dir], stream);
}

static void on_player_data(void *user, int64_t stream, struct hg_span bytes)
{
	feed(user, HG_INBOUND, stream, bytes);
}

static void on_player_ended(void *user, int64_t stream, bool reset, uint64_t code)
{
	mirror_end(user, HG_INBOUND, stream, reset, code);
}

static void on_player_stopped(void *user, int64_t stream, uint64_t code)
{
	mirror_stop(user, HG_OUTBOUND, stream, code);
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
	mirror_stop(user, HG_INBOUND, stream, code);
}

static void on_server_drained(void *user, int64_t stream)
{
	hg_relay_drained(&((struct hg_session *)user)->relays[HG_INBOUND], stream);
}

static void on_server_closed(void *user, const struct hg_close *close)
{
	struct hg_session *session = user;
	const struct hg_gateway *gateway = session->worker->gateway;
	static const char lost[] = "The connection to the server was lost.";

	set_link(session, HG_OUTBOUND, NULL);
	if (!session->server_answered) {
		hg_conn_kick(session->conn, "The server cannot be reached. Please try again later.",
			     "cannot reach %s: %.*s (code %" PRIu64 ")", gateway->config->backend,
			     HG_SPAN_ARG(close->reason), close->code);
	} else if (close->kind == HG_CLOSE_FAILURE && !session->goodbye) {
		hg_conn_kick(session->conn, lost, "lost the server: %.*s", HG_SPAN_ARG(close->reason));
	} else if (gateway->backend.scheme != HG_QUIC && !session->goodbye) {
		hg_conn_kick(session->conn, lost, "the server hung up");
	} else {
		hg_conn_log(session->conn, HG_INFO, "closed by the server (code %" PRIu64 ")", close->code);
		end(session, close->kind == HG_CLOSE_FAILURE ? &plain_close : close, &plain_close);
	}
}

static const struct hg_link_events player_events = {
	.data = on_player_data,
	.ended = on_player_ended,
	.stopped = on_player_stopped,
	.drained = on_player_drained,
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
static void dial(struct hg_session *session)
{
	const struct hg_gateway *gateway = session->worker->gateway;
	const struct hg_schema *schema = session->conn->schema;
	const char *alpn = hg_link_alpn(player_link(session));
	char derived[32];

	snprintf(derived, sizeof derived, "hytale/%d",
		 (schema ? schema : hg_catalog_newest(gateway->catalog))->version);
	set_link(session, HG_OUTBOUND,
		 hg_net_dial(session->worker->net, &gateway->backend, alpn[0] ? alpn : derived,
			     &server_events, session));
	uv_timer_stop(&session->deadline);
}

static void announce(struct hg_session *session)
{
	const struct hg_conn *conn = session->conn;
	char uuid[HG_UUID_TEXT_BYTES];

	session->announced = true;
	hg_uuid_format(conn->uuid, uuid);
	if (conn->schema)
		hg_conn_log(conn, HG_INFO, "joined (uuid %s, build %d)", uuid, conn->schema->build);
	else
		hg_conn_log(conn, HG_WARNING,
			    "no schema has CRC %d (build %d), so this connection is relayed undecoded and "
			    "none of "
			    "the %zu rules is enforced on it; put a schema for it in gateway.schema_dir",
			    conn->crc, conn->build, hg_gateway_rule_count(session->worker->gateway));
}

static void report_undecoded(const struct hg_session *session, const struct hg_packet *packet)
{
	const char *name = packet->type ? packet->type->name : "packet";
	const char *sender = packet->dir == HG_INBOUND ? "player" : "server";

	if (hg_once_first(session->worker->gateway->once, "%d %s %s", session->conn->crc, sender, name))
		hg_conn_log(session->conn, HG_WARNING,
			    "passed on the %s's %s (id %d), which does not decode: %s; this is logged once",
			    sender, name, packet->id, packet->error);
}

static void on_deliver(void *user, const struct hg_packet *packet)
{
	struct hg_session *session = user;
	enum hg_role role = hg_packet_role(packet);

	if (packet->error)
		report_undecoded(session, packet);
	if (!session->announced && hg_conn_has_player(session->conn))
		announce(session);
	if (role == HG_ROLE_DISCONNECT || role == HG_ROLE_CLIENT_DISCONNECT ||
	    role == HG_ROLE_SERVER_DISCONNECT)
		session->goodbye = true;
	if (packet->dir == HG_INBOUND && !server_link(session) && !session->conn->over)
		dial(session);
	hg_relay_write(&session->relays[packet->dir], packet);
}

void hg_session_accept(void *worker, struct hg_link *link)
{
	static const struct hg_sink sink = { .deliver = on_deliver, .kick = on_kick };
	struct hg_session *session = HG_NEW(struct hg_session);
	char ip[INET6_ADDRSTRLEN];

	session->worker = worker;
	session->conn = hg_conn_new(session->worker->inspector, ++session->worker->gateway->last_conn_id,
				    hg_address_ip(hg_link_peer(link), ip), &sink, session);
	LIST_INSERT_HEAD(&session->worker->sessions, session, entry);
	uv_timer_init(hg_thread_loop(session->worker->thread), &session->deadline);
	session->deadline.data = session;
	set_link(session, HG_INBOUND, link);
	hg_link_set_events(link, &player_events, session);
	await(session, "Connect", CONNECT_MS);
}
