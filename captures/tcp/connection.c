/* One TCP connection: whether it is the game's, and its two streams across holes. */
#include <netinet/tcp.h>
#include <stdlib.h>

#include "captures/tcp/internal.h"
#include "decoders/wire.h"

enum {
	MAX_HOLE_BYTES = 8 << 20,
	MAX_UNSURE_BYTES = 256 << 10, /* held by one side, before its connection is known to be the game's */
	MAX_PROBED_BYTES = 8 << 20,   /* without a frame, after which it is taken to be something else */
	NEAR_BYTES = 16 << 20,        /* a sequence number further off may be of another connection */
	FRAME_HEADER_BYTES = 8,
	HOLE_US = 30000000,
	ACKED_HOLE_US = 1000000,
	RESET_US = 2000000, /* data may still be on its way for this long */
};

/* Offsets start here, so that there is room for bytes that come late and belong before the first. */
#define FIRST_OFFSET ((uint64_t)1 << 32)

static struct hg_tcp_side *opposite(const struct hg_tcp_side *side)
{
	return &side->conn->sides[side == side->conn->sides];
}

static const struct hg_flow_end *end_of(const struct hg_tcp_side *side)
{
	return &side->conn->ends[side - side->conn->sides];
}

static enum hg_dir dir_of(const struct hg_tcp_side *side)
{
	return side == side->conn->client ? HG_INBOUND : HG_OUTBOUND;
}

/* From the byte that is due next. */
static int64_t distance_to(const struct hg_tcp_side *side, uint32_t seq)
{
	return (int32_t)(seq - side->first_seq - (uint32_t)side->stream.next);
}

static void start_side(struct hg_tcp_side *side, uint32_t seq)
{
	if (side->is_seen)
		return;
	side->is_seen = true;
	side->first_seq = seq;
	side->stream.next = FIRST_OFFSET;
}

void hg_tcp_note(struct hg_tcp_trouble *trouble, const struct hg_tcp_conn *conn)
{
	if (!conn->is_snapped && !trouble->count++)
		hg_flow_end_text(end_of(conn->client), trouble->client);
}

static struct hg_tcp_conns *list_of(const struct hg_tcp_conn *conn)
{
	return conn->stage == HG_TCP_GAME ? &conn->tracker->games : &conn->tracker->others;
}

/* Also makes it the most recent. */
static void set_stage(struct hg_tcp_conn *conn, enum hg_tcp_stage stage)
{
	TAILQ_REMOVE(&list_of(conn)->list, conn, link);
	list_of(conn)->count--;
	conn->stage = stage;
	TAILQ_INSERT_TAIL(&list_of(conn)->list, conn, link);
	list_of(conn)->count++;
}

static void recount(struct hg_tcp_conn *conn)
{
	conn->tracker->held_bytes -= conn->held_bytes;
	conn->held_bytes = 0;
	for (struct hg_tcp_side *side = conn->sides; side < conn->sides + 2; side++) {
		if (conn->stage == HG_TCP_IGNORED) {
			hg_reassembly_fini(&side->stream);
			hg_boundary_fini(&side->search);
		}
		conn->held_bytes += side->stream.held_bytes + side->search.bytes.room;
	}
	conn->tracker->held_bytes += conn->held_bytes;
}

void hg_tcp_conn_ignore(struct hg_tcp_conn *conn)
{
	set_stage(conn, HG_TCP_IGNORED);
	recount(conn);
}

static void deliver(struct hg_tcp_side *side, struct hg_span bytes)
{
	struct hg_tcp_conn *conn = side->conn;
	const struct hg_tcp_tracker *tracker = conn->tracker;

	conn->flow.stream_bytes += bytes.len;
	if (bytes.len)
		tracker->events->data(tracker->user, &conn->flow, dir_of(side), 0, bytes, tracker->now_us);
}

/* `bytes` lie in the side's search, and start at a frame. */
static void resume(struct hg_tcp_side *side, struct hg_span bytes)
{
	side->is_framed = true;
	deliver(side, bytes);
	hg_boundary_fini(&side->search);
}

static void seek_frame(struct hg_tcp_side *side)
{
	const struct hg_tcp_tracker *tracker = side->conn->tracker;
	struct hg_boundary_query query = { tracker->catalog, tracker->codec, true, dir_of(side) };
	struct hg_span found = hg_boundary_find(&side->search, &query);

	if (found.len)
		resume(side, found);
}

static bool is_at_start(const struct hg_tcp_side *side)
{
	return !side->has_gap && !side->search.has_dropped;
}

/* `frames` ends at the byte that is due next. */
static uint64_t fingerprint_of(const struct hg_tcp_side *side, struct hg_span frames)
{
	uint32_t seq = side->first_seq + (uint32_t)(side->stream.next - frames.len);

	if (frames.len >= FRAME_HEADER_BYTES)
		frames.len = HG_MIN(frames.len, FRAME_HEADER_BYTES + (size_t)(uint32_t)hg_load_i32(frames.p));
	return hg_hash(frames) ^ seq;
}

static bool has_other_address(const struct hg_tcp_side *a, const struct hg_tcp_side *b)
{
	return memcmp(end_of(a)->ip, end_of(b)->ip, sizeof end_of(a)->ip) != 0;
}

/* A NAT changes addresses, and leaves the bytes and their sequence numbers alone. */
static bool is_seen_across_nat(const struct hg_tcp_conn *conn)
{
	for (const struct hg_tcp_conn *game = TAILQ_FIRST(&conn->tracker->games.list); game;
	     game = TAILQ_NEXT(game, link))
		if (game->fingerprint == conn->fingerprint &&
		    (has_other_address(game->client, conn->client) ||
		     has_other_address(opposite(game->client), opposite(conn->client))))
			return true;
	return false;
}

/* `frames` is what `side` has sent so far. */
static void open_flow(struct hg_tcp_side *side, enum hg_dir dir, struct hg_span frames, bool missed_start)
{
	struct hg_tcp_conn *conn = side->conn;
	struct hg_tcp_tracker *tracker = conn->tracker;
	struct hg_tcp_side *other = opposite(side);

	conn->client = dir == HG_INBOUND ? side : other;
	conn->fingerprint = fingerprint_of(side, frames);
	if (is_seen_across_nat(conn)) {
		set_stage(conn, HG_TCP_IGNORED);
		return;
	}
	if (missed_start && !tracker->assumed) {
		hg_tcp_note(&tracker->missed, conn);
		set_stage(conn, HG_TCP_IGNORED);
		return;
	}
	set_stage(conn, HG_TCP_GAME);
	conn->flow.client = *end_of(conn->client);
	conn->flow.server = *end_of(opposite(conn->client));
	conn->flow.missed_start = missed_start;
	tracker->events->opened(tracker->user, &conn->flow);
	resume(side, frames);
	if (!missed_start && is_at_start(other)) {
		resume(other, hg_buf_span(&other->search.bytes));
		return;
	}
	if (!missed_start)
		hg_tcp_note(&tracker->gaps, conn);
	hg_boundary_rewind(&other->search);
	seek_frame(other);
}

/* Decides what an unsure connection is, if what this side has sent is enough. */
static void recognise(struct hg_tcp_side *side, bool may_wait)
{
	struct hg_tcp_conn *conn = side->conn;
	const struct hg_tcp_tracker *tracker = conn->tracker;
	struct hg_span bytes = hg_buf_span(&side->search.bytes);

	if (is_at_start(side) && (!conn->client || side == conn->client)) {
		enum hg_err result = hg_boundary_is_connect(tracker->catalog, bytes);

		if (!result)
			open_flow(side, HG_INBOUND, bytes, false);
		else if (result == HG_MALFORMED && conn->client)
			set_stage(conn, HG_TCP_IGNORED);
		if (conn->stage != HG_TCP_UNSURE)
			return;
	}
	if (may_wait && conn->client && is_at_start(conn->client) && bytes.len < MAX_UNSURE_BYTES)
		return;

	struct hg_boundary_query query = { .catalog = tracker->catalog, .codec = tracker->codec };
	struct hg_span found = hg_boundary_find(&side->search, &query);

	if (found.len)
		open_flow(side, query.dir, found, true);
	else if (conn->probed_bytes > MAX_PROBED_BYTES)
		set_stage(conn, HG_TCP_IGNORED);
}

static void on_ordered(void *user, struct hg_span bytes)
{
	struct hg_tcp_side *side = user;
	struct hg_tcp_conn *conn = side->conn;

	side->moved_us = conn->tracker->now_us;
	if (conn->stage == HG_TCP_IGNORED || side->has_ended)
		return;
	if (side->is_framed) {
		deliver(side, bytes);
		return;
	}
	hg_buf_add(&side->search.bytes, bytes);
	conn->probed_bytes += bytes.len;
	if (conn->stage == HG_TCP_GAME)
		seek_frame(side);
	else
		recognise(side, true);
}

static void break_stream(struct hg_tcp_side *side)
{
	const struct hg_tcp_tracker *tracker = side->conn->tracker;

	if (side->is_framed)
		tracker->events->broken(tracker->user, &side->conn->flow, dir_of(side), 0);
	side->is_framed = false;
	side->has_gap = true;
	hg_boundary_fini(&side->search);
}

static void skip_hole(struct hg_tcp_side *side)
{
	if (side->conn->stage == HG_TCP_GAME && !side->has_ended)
		hg_tcp_note(&side->conn->tracker->gaps, side->conn);
	break_stream(side);
	hg_reassembly_skip(&side->stream, on_ordered, side);
}

static bool is_hole_hopeless(const struct hg_tcp_side *side)
{
	const struct hg_tcp_conn *conn = side->conn;
	int64_t patience_us = side->acked > side->stream.next ? ACKED_HOLE_US : HOLE_US;

	return side->stream.held_bytes > (conn->stage == HG_TCP_GAME ? MAX_HOLE_BYTES : MAX_UNSURE_BYTES) ||
	       conn->tracker->now_us - side->moved_us > patience_us;
}

void hg_tcp_conn_close(struct hg_tcp_conn *conn)
{
	struct hg_tcp_tracker *tracker = conn->tracker;

	for (struct hg_tcp_side *side = conn->sides; side < conn->sides + 2; side++)
		while (conn->stage != HG_TCP_IGNORED && side->stream.held_bytes)
			skip_hole(side);
	for (size_t i = 0; i < 2 && conn->stage == HG_TCP_UNSURE; i++)
		recognise(&conn->sides[i], false);
	if (conn->stage == HG_TCP_GAME) {
		for (size_t i = 0; i < 2; i++)
			if (conn->sides[i].fin > conn->sides[i].stream.next)
				hg_tcp_note(&tracker->gaps, conn);
		tracker->events->closed(tracker->user, &conn->flow);
	}
	hg_tcp_conn_ignore(conn);
}

static bool is_complete(const struct hg_tcp_side *side)
{
	return side->fin && side->stream.next >= side->fin;
}

void hg_tcp_conn_settle(struct hg_tcp_conn *conn)
{
	for (struct hg_tcp_side *side = conn->sides; side < conn->sides + 2; side++) {
		/* Holes that are as old as the first have had their time too. */
		for (int64_t since_us = side->moved_us;
		     conn->stage != HG_TCP_IGNORED && side->stream.held_bytes && is_hole_hopeless(side);) {
			skip_hole(side);
			if (side->acked > side->stream.next)
				side->moved_us = since_us;
		}
		if (conn->stage == HG_TCP_GAME && is_complete(side) && !side->has_ended) {
			side->has_ended = true;
			break_stream(side);
		}
	}
	if ((is_complete(&conn->sides[0]) && is_complete(&conn->sides[1])) ||
	    (conn->is_reset && conn->tracker->now_us - conn->reset_us > RESET_US))
		hg_tcp_conn_close(conn);
	recount(conn);
}

bool hg_tcp_side_starts_anew(const struct hg_tcp_side *side, const struct hg_segment *segment)
{
	const struct hg_tcp_conn *conn = side->conn;

	if (segment->flags & TH_SYN) {
		if (!(segment->flags & TH_ACK) && (conn->stage == HG_TCP_IGNORED || conn->is_reset))
			return true;
		if (side->has_syn)
			return segment->seq + 1 != side->first_seq;
		if (!side->is_seen)
			return conn->stage == HG_TCP_IGNORED;
		return side->first_seq - (segment->seq + 1) > MAX_UNSURE_BYTES;
	}
	if (segment->seq == side->first_seq ||
	    (conn->stage != HG_TCP_IGNORED &&
	     (!side->is_seen || llabs(distance_to(side, segment->seq)) < NEAR_BYTES)))
		return false;
	return !hg_boundary_is_connect(conn->tracker->catalog, segment->payload);
}

/* Without a SYN, the first bytes that were captured need not be the first that were sent. */
static void start_earlier(struct hg_tcp_side *side, uint64_t offset)
{
	struct hg_buf early = side->search.bytes;
	uint64_t start = side->stream.next - early.len;

	if (side->conn->stage != HG_TCP_UNSURE || side->has_syn || !is_at_start(side) || offset >= start ||
	    start - offset > MAX_UNSURE_BYTES)
		return;
	side->search = (struct hg_boundary){ 0 };
	side->stream.next = offset;
	hg_reassembly_add(&side->stream, start, hg_buf_span(&early), on_ordered, side);
	hg_buf_fini(&early);
}

static void take_segment(struct hg_tcp_side *side, const struct hg_segment *segment)
{
	struct hg_tcp_conn *conn = side->conn;
	struct hg_tcp_side *other = opposite(side);
	bool is_syn = segment->flags & TH_SYN, has_ack = segment->flags & TH_ACK,
	     was_unsure = conn->stage == HG_TCP_UNSURE;
	uint32_t seq = segment->seq + is_syn;

	if (is_syn && was_unsure)
		conn->client = has_ack ? other : side;
	if (is_syn && has_ack)
		start_side(other, segment->ack);
	if (has_ack && other->is_seen)
		other->acked = other->stream.next + distance_to(other, segment->ack);
	if (!is_syn && !segment->payload.len && !(segment->flags & TH_FIN))
		return;
	start_side(side, seq);

	uint64_t offset = side->stream.next + distance_to(side, seq);

	if (!side->stream.held_bytes)
		side->moved_us = conn->tracker->now_us;
	start_earlier(side, offset);
	side->has_syn |= is_syn && seq == side->first_seq;
	if ((segment->flags & TH_FIN) && !segment->is_cut)
		side->fin = offset + segment->payload.len;
	hg_reassembly_add(&side->stream, offset, segment->payload, on_ordered, side);
	/* The server says nothing before Connect, so this is where its stream starts. */
	if (was_unsure && conn->stage == HG_TCP_GAME && !conn->flow.missed_start && has_ack)
		start_side(other, segment->ack);
}

bool hg_tcp_side_take(struct hg_tcp_side *side, const struct hg_segment *segment)
{
	struct hg_tcp_conn *conn = side->conn;
	const struct hg_tcp_tracker *tracker = conn->tracker;

	set_stage(conn, conn->stage);
	if (conn->stage == HG_TCP_IGNORED)
		return false;
	conn->is_snapped |= segment->is_cut;
	if (!(segment->flags & TH_RST)) {
		/* As long as segments come, more may. */
		conn->reset_us = tracker->now_us;
		take_segment(side, segment);
	} else if (!conn->is_reset) {
		conn->is_reset = true;
		conn->reset_us = tracker->now_us;
	}
	hg_tcp_conn_settle(conn);
	return true;
}

void hg_tcp_conn_shed(struct hg_tcp_conn *conn)
{
	for (struct hg_tcp_side *side = conn->sides; side < conn->sides + 2; side++) {
		while (side->stream.held_bytes)
			skip_hole(side);
		hg_boundary_fini(&side->search);
	}
	recount(conn);
}
