#include "net/quic/quic.h"

/* A datagram spans no more blocks of a queue than this. */
enum { MAX_PARTS = 3 };

static int refuse_stream(struct hg_quic *quic)
{
	quic->fault = "the peer opened too many streams";
	return NGTCP2_ERR_CALLBACK_FAILURE;
}

static int on_open(ngtcp2_conn *conn, int64_t id, void *user)
{
	struct hg_quic *quic = user;
	struct hg_stream *stream = hg_link_stream(quic->link, id);

	(void)conn;
	if (!stream)
		return refuse_stream(quic);
	stream->open = true;
	return 0;
}

static void end_stream(struct hg_link *link, struct hg_stream *stream, bool reset, uint64_t code)
{
	if (stream->ended)
		return;
	hg_backlog_drain(link, stream);
	stream->ended = true;
	hg_link_touch(link);
	if (link->events->ended)
		link->events->ended(link->user, stream->id, reset, code);
}

static int on_data(ngtcp2_conn *conn, uint32_t flags, int64_t id, uint64_t offset, const uint8_t *data,
		   size_t len, void *user, void *stream_user)
{
	struct hg_quic *quic = user;
	struct hg_link *link = quic->link;
	struct hg_stream *stream = hg_link_stream(link, id);

	(void)offset, (void)stream_user;
	if (!stream)
		return refuse_stream(quic);
	quic->got_data = true;
	ngtcp2_conn_extend_max_offset(conn, len);
	if (len && !stream->ended && !hg_backlog_deliver(link, stream, hg_span(data, len)))
		len = 0;
	if (stream->paused)
		stream->owed_bytes += len;
	else if (ngtcp2_conn_extend_max_stream_offset(conn, id, len))
		return NGTCP2_ERR_CALLBACK_FAILURE;
	if (flags & NGTCP2_STREAM_DATA_FLAG_FIN)
		end_stream(link, stream, false, 0);
	return 0;
}

static int on_reset(ngtcp2_conn *conn, int64_t id, uint64_t size, uint64_t code, void *user,
		    void *stream_user)
{
	struct hg_quic *quic = user;
	struct hg_stream *stream = hg_link_stream(quic->link, id);

	(void)conn, (void)size, (void)stream_user;
	if (!stream)
		return refuse_stream(quic);
	/* ngtcp2 keeps no stream that begins with its reset, and itself allows the peer another. */
	if (!stream->open && !hg_link_opens(quic->link, id) && !stream->closed) {
		stream->closed = stream->replaced = stream->shut = true;
		hg_queue_fini(&stream->queue, &quic->link->net->pool);
		quic->granted_streams++;
	}
	end_stream(quic->link, stream, true, code);
	return 0;
}

static int on_acked(ngtcp2_conn *conn, int64_t id, uint64_t offset, uint64_t len, void *user,
		    void *stream_user)
{
	struct hg_quic *quic = user;
	struct hg_stream *stream = hg_link_find_stream(quic->link, id);

	(void)conn, (void)offset, (void)stream_user;
	quic->got_ack = true;
	stream->unacked_since = 0;
	hg_queue_release(&stream->queue, &quic->link->net->pool, len);
	hg_link_check_drained(quic->link, stream);
	return 0;
}

/* ngtcp2 answers STOP_SENDING without a callback. It shows when a write is refused or the stream closes. */
static void note_stopped(struct hg_link *link, struct hg_stream *stream)
{
	stream->stopped = stream->shut = true;
	hg_queue_drop_unsent(&stream->queue, &link->net->pool);
	hg_link_touch(link);
}

static int on_close(ngtcp2_conn *conn, uint32_t flags, int64_t id, uint64_t code, void *user,
		    void *stream_user)
{
	struct hg_link *link = ((struct hg_quic *)user)->link;
	struct hg_stream *stream = hg_link_find_stream(link, id);

	(void)conn, (void)flags, (void)stream_user;
	if (!stream)
		return 0;
	bool sends = !hg_stream_is_uni(id) || hg_link_opens(link, id);

	if (sends && !stream->reset && (!stream->fin_sent || stream->queue.bytes))
		note_stopped(link, stream);
	stream->stopped_code = code;
	stream->closed = stream->shut = true;
	hg_queue_fini(&stream->queue, &link->net->pool);
	hg_link_touch(link);
	return 0;
}

void hg_quic_set_stream_callbacks(ngtcp2_callbacks *callbacks)
{
	callbacks->stream_open = on_open;
	callbacks->recv_stream_data = on_data;
	callbacks->stream_reset = on_reset;
	callbacks->acked_stream_data_offset = on_acked;
	callbacks->stream_close = on_close;
}

/* Ids come in order, so the lower ones are opened too. The peer does not see them until they carry data. */
static bool open_up_to(struct hg_quic *quic, int64_t id)
{
	bool uni = hg_stream_is_uni(id);
	int64_t opened;

	while (quic->next_id[uni] <= id) {
		if (uni ? ngtcp2_conn_open_uni_stream(quic->conn, &opened, NULL)
			: ngtcp2_conn_open_bidi_stream(quic->conn, &opened, NULL))
			return false;
		quic->next_id[uni] = opened + 4;
	}
	return true;
}

/* Allows the peer a new stream in place of one that has ended. */
static void replace(struct hg_quic *quic, struct hg_stream *stream)
{
	const struct hg_link *link = quic->link;
	bool uni = hg_stream_is_uni(stream->id);
	size_t ours = 0;

	if (stream->replaced || stream->paused || hg_link_opens(link, stream->id) || !stream->closed)
		return;
	stream->replaced = true;
	for (size_t i = 0; i < link->stream_count; i++)
		ours += hg_link_opens(link, link->streams[i]->id);
	if (quic->granted_streams + ours >= HG_LINK_MAX_STREAMS)
		return;
	quic->granted_streams++;
	if (uni)
		ngtcp2_conn_extend_max_streams_uni(quic->conn, 1);
	else
		ngtcp2_conn_extend_max_streams_bidi(quic->conn, 1);
}

/* These calls fail only for want of memory, and then the stream merely stays as it is. */
static void pass_on_requests(struct hg_quic *quic, struct hg_stream *stream)
{
	if (stream->reset && !stream->reset_sent) {
		stream->reset_sent = true;
		ngtcp2_conn_shutdown_stream_write(quic->conn, 0, stream->id,
						  hg_quic_code(stream->reset_code));
	}
	if (stream->stop && !stream->stop_sent) {
		stream->stop_sent = true;
		ngtcp2_conn_shutdown_stream_read(quic->conn, 0, stream->id, hg_quic_code(stream->stop_code));
	}
	if (stream->owed_bytes && (!stream->paused || quic->link->leaving)) {
		ngtcp2_conn_extend_max_stream_offset(quic->conn, stream->id, stream->owed_bytes);
		stream->owed_bytes = 0;
	}
}

/* The code comes only with the close: a round trip later for a unidirectional stream, but perhaps never for
 * a bidirectional one. */
static void report_stopped(struct hg_link *link, struct hg_stream *stream)
{
	if (!stream->stopped || stream->stop_reported || (hg_stream_is_uni(stream->id) && !stream->closed))
		return;
	stream->stop_reported = true;
	if (link->events->stopped)
		link->events->stopped(link->user, stream->id, stream->stopped_code);
}

void hg_quic_settle_streams(struct hg_quic *quic)
{
	struct hg_link *link = quic->link;

	for (size_t i = 0; i < link->stream_count; i++) {
		struct hg_stream *stream = link->streams[i];

		report_stopped(link, stream);
		hg_link_check_drained(link, stream);
		if (!stream->open && hg_link_opens(link, stream->id))
			stream->open = open_up_to(quic, stream->id);
		if (stream->open && !stream->closed)
			pass_on_requests(quic, stream);
		replace(quic, stream);
		stream->blocked = false;
	}
}

static bool has_output(const struct hg_stream *stream)
{
	return (stream->queue.unsent || (stream->finish && !stream->fin_sent)) && stream->open &&
	       !stream->blocked && !stream->reset && !stream->stopped && !stream->closed;
}

static struct hg_stream *next_stream(struct hg_quic *quic)
{
	const struct hg_link *link = quic->link;

	if (has_output(link->streams[0]))
		return link->streams[0];
	for (size_t left = link->stream_count - 1; left; left--) {
		if (++quic->rotation >= link->stream_count)
			quic->rotation = 1;
		if (has_output(link->streams[quic->rotation]))
			return link->streams[quic->rotation];
	}
	return NULL;
}

static ngtcp2_ssize write_stream(struct hg_quic *quic, struct hg_stream *stream, ngtcp2_path *path,
				 uint8_t *out, uint64_t now)
{
	struct iovec parts[MAX_PARTS];
	ngtcp2_vec vecs[MAX_PARTS];
	size_t count = hg_queue_peek(&stream->queue, parts, MAX_PARTS), offered = 0;
	ngtcp2_ssize taken = -1;

	for (size_t i = 0; i < count; i++) {
		vecs[i] = (ngtcp2_vec){ parts[i].iov_base, parts[i].iov_len };
		offered += parts[i].iov_len;
	}
	bool fin = stream->finish && offered == stream->queue.unsent;
	uint32_t flags = NGTCP2_WRITE_STREAM_FLAG_MORE | (fin ? NGTCP2_WRITE_STREAM_FLAG_FIN : 0);
	ngtcp2_ssize len =
		ngtcp2_conn_writev_stream(quic->conn, path, NULL, out, hg_quic_datagram_room(quic, now),
					  &taken, flags, stream->id, vecs, count, now);

	if (taken >= 0) {
		hg_queue_mark_sent(&stream->queue, taken);
		if (!stream->unacked_since)
			stream->unacked_since = now;
		stream->fin_sent = fin && !stream->queue.unsent;
	}
	return len;
}

ngtcp2_ssize hg_quic_write_datagram(struct hg_quic *quic, ngtcp2_path *path, uint8_t *out, bool with_data,
				    uint64_t now)
{
	struct hg_stream *stream;

	while (with_data && (stream = next_stream(quic))) {
		ngtcp2_ssize len = write_stream(quic, stream, path, out, now);

		if (len == NGTCP2_ERR_STREAM_DATA_BLOCKED)
			stream->blocked = true;
		else if (len == NGTCP2_ERR_STREAM_SHUT_WR)
			note_stopped(quic->link, stream);
		else if (len == NGTCP2_ERR_STREAM_NOT_FOUND) /* the peer stopped it before we ever used it */
			on_close(quic->conn, 0, stream->id, 0, quic, NULL);
		else if (len != NGTCP2_ERR_WRITE_MORE)
			return len;
	}
	return ngtcp2_conn_write_pkt(quic->conn, path, NULL, out, hg_quic_datagram_room(quic, now), now);
}
