/* Opens and frees a connection, and cuts its streams into frames for the inspector. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "decoders/stream.h"
#include "filters/inspector_internal.h"

/* One step takes so many of the bytes that have waited. As new chunks they cost about 0.1 ms. */
enum { STEP_BYTES = 8 << 10 };

/* A server's stream that has stopped at a postponed frame, until it has caught up with what came since. */
struct hg_waiting {
	TAILQ_ENTRY(hg_waiting) entry;
	struct hg_conn *conn;
	int64_t stream;

	struct hg_postponed postponed; /* zeroed once the frame is handled */
	struct hg_frame frame;         /* lies in the stream's framer, or in `copy` */
	struct hg_buf copy;
	bool is_being_decoded; /* the inspector's `decoding` is of this frame */

	struct hg_buf later; /* the bytes after it */
	size_t later_taken;
};

struct hg_conn *hg_conn_new(struct hg_inspector *inspector, uint64_t id, const char *ip,
			    const struct hg_sink *sink, void *user)
{
	struct hg_conn *conn = HG_NEW(struct hg_conn);

	*conn = (struct hg_conn){ .inspector = inspector, .id = id, .sink = sink, .user = user };
	snprintf(conn->ip, sizeof conn->ip, "%s", ip);
	LIST_INSERT_HEAD(&inspector->conns, conn, entry);
	hg_inspector_announce(conn, false, true);
	return conn;
}

void hg_conn_free(struct hg_conn *conn)
{
	assert(!conn->inspector->busy);
	hg_conn_end(conn);
	if (conn->joined)
		hg_inspector_announce(conn, true, false);
	hg_inspector_announce(conn, false, false);
	LIST_REMOVE(conn, entry);
	while (conn->data_count)
		hg_conn_set_data(conn, conn->data[0].key, NULL, NULL);
	free(conn->data);
	for (enum hg_dir dir = HG_INBOUND; dir <= HG_OUTBOUND; dir++) {
		hg_conn_end_streams(conn, dir);
		free(conn->streams[dir]);
	}
	for (size_t i = 0; i < conn->notice_count; i++)
		hg_buf_fini(&conn->notices[i]);
	free(conn);
}

static struct hg_conn_stream *find_stream(struct hg_conn *conn, enum hg_dir dir, int64_t id)
{
	for (size_t i = 0; i < conn->stream_count[dir]; i++)
		if (conn->streams[dir][i].id == id)
			return &conn->streams[dir][i];
	return NULL;
}

static void free_waiting(struct hg_waiting *waiting)
{
	TAILQ_REMOVE(&waiting->conn->inspector->waiting, waiting, entry);
	hg_buf_fini(&waiting->copy);
	hg_buf_fini(&waiting->later);
	free(waiting);
}

/* The packet in hand may lie in the memory of the stream that is being fed, so whoever feeds it frees that.
 */
static void release_stream(struct hg_conn *conn, struct hg_conn_stream *stream)
{
	if (conn->fed && stream == conn->fed) {
		conn->ended_framer = stream->framer;
		conn->fed = NULL;
		return;
	}
	hg_framer_fini(&stream->framer);
	if (stream->waiting)
		free_waiting(stream->waiting);
}

void hg_conn_end_stream(struct hg_conn *conn, enum hg_dir dir, int64_t stream)
{
	struct hg_conn_stream *ended = find_stream(conn, dir, stream);

	if (!ended)
		return;

	struct hg_conn_stream *last = &conn->streams[dir][--conn->stream_count[dir]];

	release_stream(conn, ended);
	*ended = *last;
	if (conn->fed == last)
		conn->fed = ended;
}

void hg_conn_end_streams(struct hg_conn *conn, enum hg_dir dir)
{
	while (conn->stream_count[dir])
		release_stream(conn, &conn->streams[dir][--conn->stream_count[dir]]);
	if (dir == HG_OUTBOUND)
		conn->unread_left = 0;
}

static size_t max_frame_bytes(const struct hg_conn *conn, enum hg_dir dir)
{
	if (dir == HG_OUTBOUND || conn->inspector->options.is_observer)
		return HG_SERVER_FRAME_BYTES;
	return hg_conn_has_player(conn) ? HG_PLAYER_FRAME_BYTES : HG_LOGIN_FRAME_BYTES;
}

static size_t framers_bytes(const struct hg_conn *conn, enum hg_dir dir)
{
	size_t bytes = 0;

	for (size_t i = 0; i < conn->stream_count[dir]; i++)
		bytes += hg_framer_pending(&conn->streams[dir][i].framer);
	return bytes;
}

size_t hg_conn_unfinished_bytes(const struct hg_conn *conn, enum hg_dir dir)
{
	size_t bytes = framers_bytes(conn, dir);

	for (size_t i = 0; i < conn->stream_count[dir]; i++) {
		const struct hg_waiting *waiting = conn->streams[dir][i].waiting;

		if (waiting)
			bytes += waiting->frame.whole.len + waiting->later.len;
	}
	return bytes;
}

size_t hg_conn_large_bytes(const struct hg_conn *conn)
{
	size_t bytes = 0;

	for (size_t i = 0; i < conn->stream_count[HG_OUTBOUND]; i++) {
		const struct hg_conn_stream *stream = &conn->streams[HG_OUTBOUND][i];
		size_t waiting_bytes = stream->waiting ? stream->waiting->frame.body.len : 0;

		bytes += waiting_bytes > HG_LARGE_FRAME_BYTES ? waiting_bytes : stream->large_bytes;
	}
	return bytes;
}

static const char *const senders[] = { [HG_INBOUND] = "the player", [HG_OUTBOUND] = "the server" };
static const char *const excuses[] = {
	[HG_INBOUND] = "Your game sent data that this server cannot take.",
	[HG_OUTBOUND] = "The server sent data that cannot be relayed.",
};

/* Finds or adds the stream. Returns NULL after a kick. */
static struct hg_conn_stream *stream_for(struct hg_conn *conn, enum hg_dir dir, int64_t id)
{
	struct hg_conn_stream *stream = find_stream(conn, dir, id);

	if (stream)
		return stream;
	if (conn->stream_count[dir] == HG_CONN_STREAMS) {
		hg_conn_kick(conn, excuses[dir], "%s has more than %d streams", senders[dir],
			     HG_CONN_STREAMS);
		return NULL;
	}
	if (dir == HG_INBOUND ? id && !hg_conn_has_player(conn) && !conn->inspector->options.is_observer
			      : conn->stage == HG_STAGE_CONNECT) {
		hg_conn_kick(conn, excuses[dir], "%s used stream %" PRId64 " before the login", senders[dir],
			     id);
		return NULL;
	}

	struct hg_frame_pool *pool = dir == HG_OUTBOUND ? &conn->inspector->frame_pool : NULL;

	HG_APPEND(conn->streams[dir], conn->stream_count[dir],
		  (struct hg_conn_stream){ .id = id, .framer.pool = pool });
	return &conn->streams[dir][conn->stream_count[dir] - 1];
}

/* The server applies this limit too, but never sees what the filters drop. False after a kick. */
static bool keeps_rate(struct hg_conn *conn)
{
	int64_t per_s = conn->inspector->options.packets_per_s, burst = (per_s + 3) / 4;

	if (!per_s)
		return true;
	conn->packet_tokens += (double)per_s * (double)HG_MAX(conn->now_us - conn->packet_at_us, 0) / 1e6;
	if (!conn->has_backlog || !conn->packet_at_us)
		conn->packet_tokens = HG_MIN(conn->packet_tokens, (double)burst);
	conn->packet_at_us = conn->now_us;
	if (--conn->packet_tokens >= 0)
		return true;
	hg_conn_kick(conn, "Your game sent too many packets.",
		     "over %" PRId64 " packets a second, or %" PRId64
		     " at once (gateway.max_packets_per_second)",
		     per_s, burst);
	return false;
}

static bool is_read(const struct hg_conn *conn, int64_t stream, int32_t id)
{
	const struct hg_packet_type *type = conn->schema ? hg_schema_packet(conn->schema, id) : NULL;

	if (stream != HG_STREAM_DEFAULT || !hg_conn_has_player(conn) || conn->inspector->options.reencode)
		return true;
	return type && (type->role != HG_ROLE_NONE || type->channel != HG_CHANNEL_DEFAULT ||
			hg_chain_route(conn->inspector->chain, conn->schema, type, HG_OUTBOUND)->is_read);
}

static void admit_large_frame(struct hg_conn *conn)
{
	struct hg_conn_stream *stream = conn->fed;
	struct hg_frame frame;

	if (stream->large_bytes || !conn->sink->admit || !hg_framer_peek(&stream->framer, &frame) ||
	    frame.length <= HG_LARGE_FRAME_BYTES)
		return;
	stream->large_bytes = frame.length;
	if (conn->sink->admit(conn->user, stream->id, is_read(conn, stream->id, frame.id)) || !conn->fed)
		return;
	conn->fed->large_bytes = 0;
	conn->unread_id = frame.id;
	conn->unread_bytes = frame.length;
	conn->unread_left = frame.length - frame.body.len;
	conn->sink->pass(conn->user, frame.whole, false);
	if (conn->fed)
		hg_framer_fini(&conn->fed->framer);
}

/* Returns the bytes that follow the frame. */
static struct hg_span pass_unread(struct hg_conn *conn, struct hg_span bytes)
{
	size_t len = HG_MIN(bytes.len, conn->unread_left);
	bool is_last = len == conn->unread_left;

	conn->unread_left -= len;
	conn->sink->pass(conn->user, hg_span(bytes.p, len), is_last);
	if (is_last)
		hg_inspector_note_unread(conn);
	return hg_span_skip(bytes, len);
}

/* Stops the stream that is being fed at this frame, behind all other streams that wait. */
static void wait_at(struct hg_conn *conn, const struct hg_frame *frame, bool is_in_framer,
		    struct hg_postponed postponed)
{
	struct hg_inspector *inspector = conn->inspector;
	struct hg_waiting *waiting = conn->fed->waiting;

	if (waiting) {
		TAILQ_REMOVE(&inspector->waiting, waiting, entry);
	} else {
		waiting = conn->fed->waiting = HG_NEW(struct hg_waiting);
		*waiting = (struct hg_waiting){ .conn = conn, .stream = conn->fed->id };
		if (conn->sink->wait)
			conn->sink->wait(conn->user, waiting->stream, true);
	}
	TAILQ_INSERT_TAIL(&inspector->waiting, waiting, entry);
	waiting->postponed = postponed;
	waiting->frame = *frame;
	if (!is_in_framer) {
		hg_buf_add(&waiting->copy, frame->whole);
		waiting->frame.whole = hg_buf_span(&waiting->copy);
		waiting->frame.body = hg_span_skip(waiting->frame.whole, HG_FRAME_HEADER_BYTES);
	}
	inspector->wake(inspector->wake_user);
}

/* Handles the frames of the stream that is being fed. Returns the bytes that follow a postponed one. */
static struct hg_span take_frames(struct hg_conn *conn, enum hg_dir dir, int64_t id, struct hg_span bytes,
				  bool may_wait)
{
	if (conn->fed && conn->unread_left && dir == HG_OUTBOUND && id == HG_STREAM_DEFAULT)
		bytes = pass_unread(conn, bytes);
	while (conn->fed && !conn->over) {
		size_t max_bytes = max_frame_bytes(conn, dir), offered = bytes.len;
		struct hg_frame frame;
		enum hg_err result = hg_framer_next(&conn->fed->framer, &bytes, max_bytes, &frame);

		if (result == HG_OK) {
			struct hg_postponed postponed = { 0 };

			conn->fed->large_bytes = 0;
			if ((dir == HG_INBOUND && !keeps_rate(conn)) ||
			    hg_inspector_handle(conn, dir, id, &frame, NULL, may_wait ? &postponed : NULL))
				continue;
			wait_at(conn, &frame, offered - bytes.len < frame.whole.len, postponed);
			return bytes;
		}
		if (result != HG_MORE)
			hg_conn_kick(conn, excuses[dir],
				     "%s announced a frame of %d bytes (id %d); the limit is %zu",
				     senders[dir], frame.length, frame.id, max_bytes);
		else if (framers_bytes(conn, dir) > max_bytes + HG_FRAME_HEADER_BYTES)
			hg_conn_kick(conn, excuses[dir], "%s has over %zu bytes of unfinished frames",
				     senders[dir], max_bytes);
		else if (dir == HG_OUTBOUND)
			admit_large_frame(conn);
		break;
	}
	return hg_span(NULL, 0);
}

static void finish_feeding(struct hg_conn *conn)
{
	conn->fed = NULL;
	if (conn->ended_framer.held.p) /* a framer in a pool has held a header there too */
		hg_framer_fini(&conn->ended_framer);
}

void hg_conn_feed(struct hg_conn *conn, enum hg_dir dir, int64_t id, struct hg_span bytes, int64_t now_us)
{
	hg_working_set_fetch(&conn->working_set);
	hg_prefetch(conn->streams[dir], conn->stream_count[dir] * sizeof **conn->streams);
	hg_prefetch(conn->data, conn->data_count * sizeof *conn->data);
	conn->now_us = now_us;
	conn->fed = conn->over ? NULL : stream_for(conn, dir, id);
	if (conn->fed && !conn->fed->waiting)
		bytes = take_frames(conn, dir, id, bytes, conn->inspector->wake);
	if (conn->fed && conn->fed->waiting)
		hg_buf_add(&conn->fed->waiting->later, bytes);
	finish_feeding(conn);
}

/* Handles the postponed frame, or else the next of the later bytes. False if that frame is still postponed.
 * The stream may cease to wait, which frees `waiting`. */
static bool step(struct hg_waiting *waiting, bool may_wait, int64_t now_us)
{
	struct hg_conn *conn = waiting->conn;
	struct hg_span piece = hg_span_skip(hg_buf_span(&waiting->later), waiting->later_taken);

	conn->now_us = now_us;
	conn->fed = find_stream(conn, HG_OUTBOUND, waiting->stream);
	if (!conn->over && waiting->postponed.type) {
		if (!hg_inspector_handle(conn, HG_OUTBOUND, waiting->stream, &waiting->frame, NULL,
					 may_wait ? &waiting->postponed : NULL)) {
			finish_feeding(conn);
			return false;
		}
		waiting->postponed = (struct hg_postponed){ 0 };
		waiting->frame = (struct hg_frame){ 0 };
		hg_buf_fini(&waiting->copy);
	} else {
		/* Even with no bytes, this makes the framer let go of the frame before. */
		piece.len = HG_MIN(piece.len, STEP_BYTES);
		waiting->later_taken +=
			piece.len - take_frames(conn, HG_OUTBOUND, waiting->stream, piece, may_wait).len;
		if (!waiting->postponed.type && waiting->later_taken == waiting->later.len && conn->fed) {
			conn->fed->waiting = NULL;
			if (!conn->over && conn->sink->wait)
				conn->sink->wait(conn->user, waiting->stream, false);
		}
	}
	if (conn->fed && conn->over)
		conn->fed->waiting = NULL;
	if (!conn->fed || !conn->fed->waiting)
		free_waiting(waiting);
	finish_feeding(conn);
	return true;
}

static void begin_decoding(struct hg_inspector *inspector, struct hg_waiting *waiting)
{
	waiting->is_being_decoded = true;
	inspector->decoding =
		hg_decoding_new(waiting->postponed.type, waiting->frame.body, HG_SERVER_PAYLOAD_BYTES);
	if (inspector->tracker)
		hg_tracker_prepare(inspector->decoding);
}

bool hg_inspector_resume(struct hg_inspector *inspector, int64_t now_us, struct hg_decoding **decoding)
{
	struct hg_waiting *waiting = TAILQ_FIRST(&inspector->waiting);
	bool has_work = waiting;

	inspector->decoded = inspector->decoding;
	inspector->decoding = NULL;
	if (has_work) {
		waiting->postponed.decoded = waiting->is_being_decoded ? inspector->decoded : NULL;
		waiting->is_being_decoded = false;
		if (!step(waiting, true, now_us))
			begin_decoding(inspector, waiting);
	}
	hg_decoding_free(inspector->decoded);
	inspector->decoded = NULL;
	*decoding = inspector->decoding;
	return has_work;
}

static struct hg_waiting *any_waiting(const struct hg_conn *conn)
{
	struct hg_waiting *waiting = NULL;

	for (size_t i = 0; i < conn->stream_count[HG_OUTBOUND] && !waiting; i++)
		waiting = conn->streams[HG_OUTBOUND][i].waiting;
	return waiting; /* NOLINT(clang-analyzer-unix.Malloc): no stream points to one that step() freed */
}

void hg_conn_flush(struct hg_conn *conn, int64_t now_us)
{
	for (struct hg_waiting *waiting; (waiting = any_waiting(conn));)
		step(waiting, false, now_us);
}

void hg_conn_replay(struct hg_conn *conn, enum hg_dir dir, int64_t stream, struct hg_span frame,
		    const struct hg_recorded_verdict *recorded, int64_t now_us)
{
	struct hg_frame whole;

	conn->now_us = now_us;
	if (!conn->over && hg_frame_read(frame, &whole))
		hg_inspector_handle(conn, dir, stream, &whole, recorded, NULL);
}
