/* What ngtcp2 does not tell about a connection's path: which address is proven, whether large datagrams
 * still pass, how long a round trip really is, and whether the peer is still there. */
#include "net/quic/quic.h"

enum {
	/* A path falls back to small datagrams when a large one goes unacknowledged this long, or 2.5 probe
	   timeouts if that is longer. Large ones are tried again after a pause that doubles. */
	MIN_STALL_MS = 500,
	FIRST_NARROW_MS = 60000,
	MAX_NARROW_MS = 32 * FIRST_NARROW_MS,
	/* A sample that comes so long after the last one replaces the round trip outright. */
	ROUND_TRIP_MEMORY_MS = 1000,
	LATE_MS = 1000,
	GRACE_MS = 5000,
	FRAME_ACK = 2,
	FRAME_ACK_ECN = 3,
};

/* Addresses */

static bool is_validated(const struct hg_quic_path_state *state, const union hg_address *address)
{
	for (size_t i = 0; i < HG_MIN(state->validated_count, HG_COUNT(state->validated)); i++)
		if (hg_address_equal(&state->validated[i], address))
			return true;
	return false;
}

void hg_quic_note_validated(struct hg_quic *quic, const ngtcp2_path *path)
{
	struct hg_quic_path_state *state = &quic->path;
	union hg_address address = { 0 };

	memcpy(&address, path->remote.addr, path->remote.addrlen);
	if (!is_validated(state, &address))
		state->validated[state->validated_count++ % HG_COUNT(state->validated)] = address;
	hg_link_touch(quic->link);
}

/* ngtcp2 sends to a new address before it is validated, and goes back to a recent one without a callback. */
static void follow_peer(struct hg_quic *quic)
{
	const ngtcp2_addr *remote = &ngtcp2_conn_get_path(quic->conn)->remote;
	struct hg_link *link = quic->link;
	union hg_address address = { 0 };

	memcpy(&address, remote->addr, remote->addrlen);
	if (hg_address_equal(&address, &quic->path.remote) || !is_validated(&quic->path, &address))
		return;
	quic->path.remote = address;
	if (link->dialled)
		link->peer = address;
	else
		hg_quic_find_player(quic, &address, &link->peer);
	if (link->events->moved)
		link->events->moved(link->user);
}

/* The size of datagrams */

/* Whether a stream has made no progress although large datagrams have left. The second probe goes out after
 * three probe timeouts, and deciding just before then makes it a small one. */
static bool is_stalled(struct hg_quic *quic, struct hg_stream *stream, uint64_t now)
{
	if (stream->queue.bytes == stream->queue.unsent || stream->reset || stream->stopped) {
		stream->unacked_since = 0;
		return false;
	}
	if (!stream->unacked_since)
		stream->unacked_since = now;
	uint64_t waited = now - stream->unacked_since;

	return waited > MIN_STALL_MS * HG_MS && quic->path.large_sent_at >= stream->unacked_since &&
	       waited > ngtcp2_conn_get_pto(quic->conn) * 5 / 2;
}

/* ngtcp2 never lowers the size that it has found, so this is the black hole detection of RFC 8899, 4.3. A
 * short outage looks the same, so large datagrams are tried again, less often each time that they fail. */
static void detect_black_hole(struct hg_quic *quic, uint64_t now)
{
	struct hg_quic_path_state *state = &quic->path;
	bool stalled = false;

	for (size_t i = 0; i < quic->link->stream_count; i++)
		stalled |= is_stalled(quic, quic->link->streams[i], now);
	if (!stalled || now < state->narrow_until)
		return;
	bool again = state->narrow_ms && now < state->narrow_until + state->narrow_ms * HG_MS;

	state->narrow_ms = again ? HG_MIN(2 * state->narrow_ms, MAX_NARROW_MS) : FIRST_NARROW_MS;
	state->narrow_until = now + state->narrow_ms * HG_MS;
}

size_t hg_quic_datagram_room(const struct hg_quic *quic, uint64_t now)
{
	return now < quic->path.narrow_until ? HG_QUIC_SAFE_DATAGRAM_BYTES : HG_DATAGRAM_BYTES;
}

void hg_quic_watch_path(struct hg_quic *quic, uint64_t now)
{
	follow_peer(quic);
	detect_black_hole(quic, now);
}

/* Round trips and silence */

/* What the datagram that this thread is reading held. ngtcp2 gives hg_quic_decrypt() no connection. */
static _Thread_local struct {
	bool authentic, has_ack;
	uint64_t ack_delay; /* in the peer's unit */
} reading;

static bool take_varint(struct hg_span *bytes, uint64_t *value)
{
	size_t len = bytes->len ? 1U << (bytes->p[0] >> 6) : 1;

	if (len > bytes->len)
		return false;
	*value = bytes->p[0] & 0x3f;
	for (size_t i = 1; i < len; i++)
		*value = *value << 8 | bytes->p[i];
	*bytes = hg_span_skip(*bytes, len);
	return true;
}

/* Peers put an ACK frame first in its packet. One that comes later gives no sample. */
static bool read_ack_delay(struct hg_span frames, uint64_t *delay)
{
	uint64_t type, largest;

	return take_varint(&frames, &type) && (type == FRAME_ACK || type == FRAME_ACK_ECN) &&
	       take_varint(&frames, &largest) && take_varint(&frames, delay);
}

int hg_quic_decrypt(uint8_t *plain, const ngtcp2_crypto_aead *aead, const ngtcp2_crypto_aead_ctx *context,
		    const uint8_t *sealed, size_t len, const uint8_t *nonce, size_t nonce_len,
		    const uint8_t *header, size_t header_len)
{
	int error = ngtcp2_crypto_decrypt_cb(plain, aead, context, sealed, len, nonce, nonce_len, header,
					     header_len);

	if (error)
		return error;
	hg_quic_note_aead(context);
	reading.authentic = true;
	reading.has_ack = !(header[0] & HG_QUIC_LONG_HEADER) &&
			  read_ack_delay(hg_span(plain, len - aead->max_overhead), &reading.ack_delay);
	return 0;
}

/* ngtcp2's own figure keeps the whole delay whenever taking it off would go below the least round trip
 * (RFC 9002, 5.3), which on a steady path is about every other time. */
static void add_sample(struct hg_quic *quic, uint64_t round_trip, uint64_t now)
{
	struct hg_quic_path_state *state = &quic->path;
	uint64_t exponent = ngtcp2_conn_get_remote_transport_params(quic->conn)->ack_delay_exponent;
	double held = (double)reading.ack_delay * (double)(NGTCP2_MICROSECONDS << exponent);
	double sample = HG_MAX((double)round_trip - held, 0.0);
	double age = (double)(now - state->sampled_at) / (double)(ROUND_TRIP_MEMORY_MS * HG_MS);
	double weight = state->sampled_at ? HG_MIN(HG_MAX(age, 0.125), 1.0) : 1.0;

	state->round_trip_ns += weight * (sample - state->round_trip_ns);
	state->sampled_at = now;
}

int hg_quic_read(struct hg_quic *quic, const ngtcp2_path *from, struct hg_span datagram, uint64_t now)
{
	ngtcp2_conn_info before, after;

	reading.authentic = reading.has_ack = false;
	ngtcp2_conn_get_conn_info(quic->conn, &before);
	hg_quic_watch_keys(quic, &quic->receiving_keys);
	int error = ngtcp2_conn_read_pkt(quic->conn, from, NULL, datagram.p, datagram.len, now);

	hg_quic_watch_keys(NULL, NULL);
	if (reading.authentic)
		quic->path.heard_at = now;
	if (error || !reading.has_ack || !quic->link->established)
		return error;
	ngtcp2_conn_get_conn_info(quic->conn, &after);
	if (after.latest_rtt && after.latest_rtt != before.latest_rtt)
		add_sample(quic, after.latest_rtt, now);
	return 0;
}

int64_t hg_quic_round_trip_us(const struct hg_link *link)
{
	const struct hg_quic *quic = link->state;
	ngtcp2_conn_info info;

	if (quic->path.sampled_at)
		return (int64_t)(quic->path.round_trip_ns / NGTCP2_MICROSECONDS);
	ngtcp2_conn_get_conn_info(quic->conn, &info);
	return info.min_rtt == UINT64_MAX ? -1 : (int64_t)(info.min_rtt / NGTCP2_MICROSECONDS);
}

uint64_t hg_quic_silence_deadline(struct hg_quic *quic, uint64_t now)
{
	const struct hg_link *link = quic->link;

	/* QUIC's idle timeout would bind the server too, and starts anew at the first keep-alive. */
	if (!link->dialled || !link->established || link->leaving)
		return HG_NEVER;
	/* If this process was itself held up, the server has not been asked, or its answers are unread. */
	if (now / HG_MS > link->timer_ms + LATE_MS)
		quic->path.grace_until = now + GRACE_MS * HG_MS;
	return HG_MAX(quic->path.heard_at + HG_SERVER_SILENCE_MS * HG_MS, quic->path.grace_until);
}
