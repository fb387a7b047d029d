#include "net/quic/quic.h"

#include "base/alloc.h"

enum {
	MIN_BURST_BYTES = 64 << 10,
	CLOSE_REPEATS = 2,
	MAX_REPEAT_MS = 300,
};

/* After the handshake ngtcp2 has every key, and derives the later ones itself. */
static void drop_tls(struct hg_quic *quic)
{
	ngtcp2_conn_set_tls_native_handle(quic->conn, NULL);
	gnutls_deinit(quic->tls);
	quic->tls = NULL;
}

static void drop(struct hg_link *link)
{
	struct hg_quic *quic = link->state;

	if (quic->impairer)
		hg_impairer_drop(quic->impairer);
	ngtcp2_conn_del(quic->conn);
	if (quic->tls)
		gnutls_deinit(quic->tls);
	hg_quic_retire_id(quic, NULL);
	if (quic->uplink)
		hg_uplink_leave(quic);
	hg_buf_fini(&quic->close_packet);
	hg_working_set_remove(&link->working_set, quic);
	free(quic);
}

/* Sends CONNECTION_CLOSE. Returns false if the handshake is too young for the peer to read one. */
static bool send_close(struct hg_quic *quic, ngtcp2_ccerr *close, uint64_t now)
{
	ngtcp2_path path = hg_quic_path(&quic->close_path);
	uint8_t packet[NGTCP2_MAX_UDP_PAYLOAD_SIZE];
	ngtcp2_ssize len = ngtcp2_conn_write_connection_close(quic->conn, &path, NULL, packet, sizeof packet,
							      close, now);

	if (len == NGTCP2_ERR_NOBUF) { /* a path that is not validated yet allows few bytes */
		close->reasonlen = 0;
		len = ngtcp2_conn_write_connection_close(quic->conn, &path, NULL, packet, sizeof packet,
							 close, now);
	}
	if (len <= 0)
		return false;
	hg_buf_add(&quic->close_packet, hg_span(packet, len));
	hg_udp_send(quic->udp, &quic->close_path, hg_buf_span(&quic->close_packet));
	return true;
}

static void schedule_repeat(struct hg_quic *quic, uint64_t now)
{
	quic->repeat_at = now + HG_MIN(ngtcp2_conn_get_pto(quic->conn), MAX_REPEAT_MS * HG_MS);
	quic->link->deadline = HG_NEVER;
	hg_link_wake_at(quic->link, quic->repeat_at);
}

/* The close is never acknowledged, so it is said again in case it was lost. */
static void repeat_close(struct hg_quic *quic, uint64_t now)
{
	if (now < quic->repeat_at && !quic->link->hurried) {
		hg_link_wake_at(quic->link, quic->repeat_at);
	} else if (quic->link->hurried || quic->close_repeats++ == CLOSE_REPEATS) {
		hg_link_free(quic->link);
	} else {
		/* An unvalidated address gets a close only in answer to a datagram, to prevent
		 * amplification. */
		if (quic->link->established)
			hg_udp_send(quic->udp, &quic->close_path, hg_buf_span(&quic->close_packet));
		schedule_repeat(quic, now);
	}
}

static void start_closing(struct hg_quic *quic, ngtcp2_ccerr *close, uint64_t now)
{
	if (send_close(quic, close, now) && !quic->link->hurried)
		schedule_repeat(quic, now);
	else
		hg_link_free(quic->link);
}

static void close_as_asked(struct hg_quic *quic, uint64_t now)
{
	const struct hg_close *close = &quic->link->close;
	struct hg_span reason = close->reason;
	uint64_t code = hg_quic_code(close->code);
	ngtcp2_ccerr error;

	ngtcp2_ccerr_default(&error);
	if (close->kind == HG_CLOSE_FAILURE && !code)
		code = NGTCP2_INTERNAL_ERROR;
	if (!quic->confirmed) /* QUIC has no application close for a handshake */
		ngtcp2_ccerr_set_transport_error(&error, NGTCP2_APPLICATION_ERROR, NULL, 0);
	else if (close->kind == HG_CLOSE_APPLICATION)
		ngtcp2_ccerr_set_application_error(&error, code, reason.p, reason.len);
	else
		ngtcp2_ccerr_set_transport_error(&error, code, reason.p, reason.len);
	start_closing(quic, &error, now);
}

static void report_peer_close(struct hg_quic *quic)
{
	ngtcp2_ccerr theirs = *ngtcp2_conn_get_ccerr(quic->conn);
	struct hg_link *link = quic->link;
	struct hg_close close = {
		.kind = theirs.type == NGTCP2_CCERR_TYPE_APPLICATION ? HG_CLOSE_APPLICATION
								     : HG_CLOSE_TRANSPORT,
		.code = theirs.error_code,
		.reason = hg_span(theirs.reason, theirs.reasonlen),
	};

	if (close.kind == HG_CLOSE_TRANSPORT && (close.code & ~UINT64_C(0xff)) == NGTCP2_CRYPTO_ERROR &&
	    quic->tls) {
		struct hg_error why;

		hg_quic_tls_explain(quic->tls, (uint8_t)close.code, &why);
		hg_error_prefix(&why, "the client ended it");
		hg_link_log_refusal(link, why.text);
	}
	hg_link_report(link, &close);
	hg_link_free(link);
}

/* Tells the peer and the user of a fault that was seen here. */
static void abort_connection(struct hg_quic *quic, int error, uint64_t now)
{
	uint64_t code = ngtcp2_err_infer_quic_transport_error_code(error);
	uint8_t alert = ngtcp2_conn_get_tls_alert(quic->conn);
	struct hg_error why;
	ngtcp2_ccerr close;

	if (quic->fault) {
		code = NGTCP2_PROTOCOL_VIOLATION;
		hg_error_set(&why, "%s", quic->fault);
	} else if (error == NGTCP2_ERR_CRYPTO && alert && quic->tls) {
		code = NGTCP2_CRYPTO_ERROR | alert;
		hg_quic_tls_explain(quic->tls, alert, &why);
		hg_link_log_refusal(quic->link, why.text);
	} else {
		hg_error_set(&why, "QUIC error %s", ngtcp2_strerror(error));
	}
	hg_link_report_failure(quic->link, why.text);
	ngtcp2_ccerr_default(&close);
	ngtcp2_ccerr_set_transport_error(&close, code, NULL, 0);
	start_closing(quic, &close, now);
}

/* The close tells a server that can still hear us to let the player go. */
static void give_up(struct hg_quic *quic, uint64_t now)
{
	ngtcp2_ccerr close;

	hg_link_report_failure(quic->link, HG_SILENCE_TEXT);
	ngtcp2_ccerr_default(&close);
	start_closing(quic, &close, now);
}

static void end_with_error(struct hg_quic *quic, int error, uint64_t now)
{
	switch (error) {
	case NGTCP2_ERR_DRAINING:
		if (quic->fault)
			hg_link_fail(quic->link, quic->fault);
		else
			report_peer_close(quic);
		break;
	case NGTCP2_ERR_IDLE_CLOSE:
		hg_link_fail(quic->link, HG_SILENCE_TEXT);
		break;
	case NGTCP2_ERR_RECV_VERSION_NEGOTIATION:
		hg_link_fail(quic->link, "the peer does not speak QUIC version 1");
		break;
	case NGTCP2_ERR_RETRY:
	case NGTCP2_ERR_DROP_CONN:
		hg_link_fail(quic->link, "its first packet was not usable");
		break;
	default:
		abort_connection(quic, error, now);
	}
}

/* ngtcp2's own pacer wants a timer after every write, finer than libuv's milliseconds. This one lets new
 * data leave at twice the window a round trip, in bursts of 2 ms, so it never holds back a short path. */
static void refill_budget(struct hg_quic *quic, uint64_t now)
{
	ngtcp2_conn_info info;

	ngtcp2_conn_get_conn_info(quic->conn, &info);
	double rate = 2.0 * (double)info.cwnd / (double)(info.smoothed_rtt + 1);
	double burst = HG_MAX(rate * 2 * HG_MS, (double)MIN_BURST_BYTES);
	double budget = (double)quic->budget_bytes + rate * (double)(now - quic->paced_at);

	quic->budget_bytes = (int64_t)HG_MIN(budget, burst);
	quic->paced_at = now;
}

/* Returns 0 or ngtcp2's error. *held says that more may be waiting, for the pacer or for the kernel. */
static int write_datagrams(struct hg_quic *quic, uint64_t now, bool *held)
{
	struct hg_path where = { 0 };
	ngtcp2_path path = hg_quic_path(&where);
	uint8_t *out;

	refill_budget(quic, now);
	while ((out = hg_udp_reserve(quic->udp))) {
		bool with_data = quic->budget_bytes > 0;
		ngtcp2_ssize len = hg_quic_write_datagram(quic, &path, out, with_data, now);

		if (len <= 0) {
			*held = !with_data;
			return (int)len;
		}
		if (quic->impairer)
			hg_impairer_send(quic->impairer, &where, hg_span(out, len));
		else
			hg_udp_commit(quic->udp, &where, len);
		if (len > HG_QUIC_SAFE_DATAGRAM_BYTES)
			quic->path.large_sent_at = now;
		if (with_data && quic->link->established)
			quic->budget_bytes -= len;
	}
	*held = true;
	return 0;
}

static bool is_time_to_leave(const struct hg_quic *quic, uint64_t now)
{
	const struct hg_link *link = quic->link;

	/* A close that overtook the end of the handshake would lose its code. */
	return link->leaving &&
	       (now >= link->deadline || (!hg_link_queued(link, 0) && quic->confirmed == link->established));
}

static void flush(struct hg_link *link, uint64_t now)
{
	struct hg_quic *quic = link->state;
	bool held = false;
	int error = 0;

	if (quic->close_packet.len) {
		repeat_close(quic, now);
		return;
	}
	now = uv_hrtime(); /* a new connection's clock started after the turn did */
	uint64_t silence_deadline = hg_quic_silence_deadline(quic, now);

	if (now >= silence_deadline) {
		give_up(quic, now);
		return;
	}
	/* A link's last words, such as a kick's reason, must arrive before it closes. */
	if (quic->impairer && link->leaving)
		hg_impairer_lift(quic->impairer);
	quic->holding_ack = false;
	if (ngtcp2_conn_get_expiry(quic->conn) <= now)
		error = ngtcp2_conn_handle_expiry(quic->conn, now);
	if (quic->tls && quic->confirmed && link->established)
		drop_tls(quic);
	if (!error && link->established) {
		hg_quic_watch_path(quic, now);
		hg_quic_settle_streams(quic);
	}
	if (!error) {
		hg_quic_watch_keys(quic, &quic->sending_keys);
		error = write_datagrams(quic, now, &held);
		hg_quic_watch_keys(NULL, NULL);
	}
	if (error)
		end_with_error(quic, error, now);
	else if (is_time_to_leave(quic, now))
		close_as_asked(quic, now);
	else
		hg_link_wake_at(link,
				held ? now : HG_MIN(ngtcp2_conn_get_expiry(quic->conn), silence_deadline));
}

const struct hg_carrier hg_quic_carrier = { flush, drop, hg_quic_round_trip_us };

/* ngtcp2 would acknowledge within an eighth of a round trip, which on a short path doubles the datagrams
 * of a game. One datagram of data in good order can wait, if we have nothing that may need sending again. */
static bool can_hold_ack(const struct hg_quic *quic)
{
	const struct hg_link *link = quic->link;
	bool routine = quic->holding_ack ? quic->got_ack && !quic->got_data : quic->got_data;

	if (link->dirty || !routine || !quic->confirmed || link->leaving)
		return false;
	for (size_t i = 0; i < link->stream_count; i++)
		if (link->streams[i]->queue.bytes)
			return false;
	return true;
}

bool hg_quic_receive_now(struct hg_quic *quic, struct hg_path *path, struct hg_span datagram)
{
	struct hg_link *link = quic->link;

	if (quic->close_packet.len) {
		unsigned count = ++quic->late_datagrams;

		if (!(count & (count - 1)))
			hg_udp_send(quic->udp, &quic->close_path, hg_buf_span(&quic->close_packet));
		return false;
	}
	ngtcp2_path from = hg_quic_path(path);
	uint64_t now = uv_hrtime();

	quic->got_data = quic->got_ack = false;
	int error = hg_quic_read(quic, &from, datagram, now);
	if (error) {
		end_with_error(quic, error, now);
		return error == NGTCP2_ERR_RETRY;
	}
	if (!hg_address_equal(&path->remote, &quic->path.remote) || !can_hold_ack(quic)) {
		hg_link_touch(link);
	} else if (!quic->holding_ack) {
		quic->holding_ack = true;
		hg_link_wake_at(link, now + HG_QUIC_ACK_HOLD_MS * HG_MS);
	}
	return false;
}

bool hg_quic_receive(struct hg_quic *quic, struct hg_path *path, struct hg_span datagram)
{
	if (!quic->impairer)
		return hg_quic_receive_now(quic, path, datagram);
	hg_impairer_receive(quic->impairer, path, datagram);
	return false;
}
