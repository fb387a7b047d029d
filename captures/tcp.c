#include "captures/tcp.h"

#include <netinet/tcp.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "captures/boundary.h"

enum {
	MAX_GAMES = 4096,
	MAX_OTHERS = 16384,
	MAX_HELD_BYTES = 64 << 20,
	MAX_HOLE_BYTES = 8 << 20,
	MAX_UNSURE_BYTES = 256 << 10, /* held by one side, before its connection is known to be the game's */
	MAX_PROBED_BYTES = 8 << 20,   /* without a frame, after which it is taken to be something else */
	NEAR_BYTES = 16 << 20,        /* a sequence number further off may be of another connection */
	HOLE_US = 30000000,
	ACKED_HOLE_US = 1000000,
	RESET_US = 2000000, /* data may still be on its way for this long */
	SWEEP_US = 250000,
};

/* Offsets start here, so that there is room for bytes that come late and belong before the first. */
#define FIRST_OFFSET ((uint64_t)1 << 32)

enum stage { UNSURE, GAME, IGNORED };

/* What one end sends. */
struct side {
	struct conn *conn;
	bool is_seen, has_syn, has_ended;
	bool is_framed;      /* the reader knows where its frames start */
	bool has_gap;        /* so its search does not begin with its first byte */
	uint32_t first_seq;  /* at FIRST_OFFSET */
	uint64_t acked, fin; /* offsets, or 0 */
	int64_t moved_us;    /* when it last had no hole, or got on */
	struct hg_reassembly stream;
	struct hg_boundary search; /* the bytes that are in order but not framed */
};

struct conn {
	struct hg_flow_end ends[2]; /* the key: in memcmp order */
	struct side sides[2];
	struct hg_tcp_tracker *tracker;
	TAILQ_ENTRY(conn) link;
	enum stage stage;
	struct side *client; /* NULL while it is not known */
	struct hg_flow flow;
	bool is_snapped, is_reset;
	int64_t reset_us;
	size_t held_bytes, probed_bytes;
};

/* The longest silent comes first. */
struct conns {
	TAILQ_HEAD(, conn) list;
	size_t count;
};

/* How often something happened, and to whom first. */
struct trouble {
	size_t count;
	char client[HG_FLOW_END_BYTES];
};

struct hg_tcp_tracker {
	const struct hg_catalog *catalog;
	const struct hg_schema *assumed;
	const struct hg_flow_events *events;
	void *user;
	struct hg_codec *codec;
	struct hg_table by_ends;
	struct conns games, others;
	size_t held_bytes;
	int64_t now_us, swept_us;
	struct trouble gaps, missed, evicted;
};

static struct side *opposite(const struct side *side)
{
	return &side->conn->sides[side == side->conn->sides];
}

static const struct hg_flow_end *end_of(const struct side *side)
{
	return &side->conn->ends[side - side->conn->sides];
}

static enum hg_dir dir_of(const struct side *side)
{
	return side == side->conn->client ? HG_INBOUND : HG_OUTBOUND;
}

/* From the byte that is due next. */
static int64_t distance_to(const struct side *side, uint32_t seq)
{
	return (int32_t)(seq - side->first_seq - (uint32_t)side->stream.next);
}

static void start_side(struct side *side, uint32_t seq)
{
	if (side->is_seen)
		return;
	side->is_seen = true;
	side->first_seq = seq;
	side->stream.next = FIRST_OFFSET;
}

static void note(struct trouble *trouble, const struct conn *conn)
{
	if (!conn->is_snapped && !trouble->count++)
		hg_flow_end_text(end_of(conn->client), trouble->client);
}

static struct conns *list_of(const struct conn *conn)
{
	return conn->stage == GAME ? &conn->tracker->games : &conn->tracker->others;
}

/* Also makes it the most recent. */
static void set_stage(struct conn *conn, enum stage stage)
{
	TAILQ_REMOVE(&list_of(conn)->list, conn, link);
	list_of(conn)->count--;
	conn->stage = stage;
	TAILQ_INSERT_TAIL(&list_of(conn)->list, conn, link);
	list_of(conn)->count++;
}

static void recount(struct conn *conn)
{
	conn->tracker->held_bytes -= conn->held_bytes;
	conn->held_bytes = 0;
	for (struct side *side = conn->sides; side < conn->sides + 2; side++) {
		if (conn->stage == IGNORED) {
			hg_reassembly_fini(&side->stream);
			hg_boundary_fini(&side->search);
		}
		conn->held_bytes += side->stream.held_bytes + side->search.bytes.room;
	}
	conn->tracker->held_bytes += conn->held_bytes;
}

static void deliver(struct side *side, struct hg_span bytes)
{
	struct conn *conn = side->conn;
	const struct hg_tcp_tracker *tracker = conn->tracker;

	conn->flow.stream_bytes += bytes.len;
	if (bytes.len)
		tracker->events->data(tracker->user, &conn->flow, dir_of(side), 0, bytes, tracker->now_us);
}

/* `bytes` lie in the side's search, and start at a frame. */
static void resume(struct side *side, struct hg_span bytes)
{
	side->is_framed = true;
	deliver(side, bytes);
	hg_boundary_fini(&side->search);
}

static void seek_frame(struct side *side)
{
	const struct hg_tcp_tracker *tracker = side->conn->tracker;
	struct hg_boundary_query query = { tracker->catalog, tracker->codec, true, dir_of(side) };
	struct hg_span found = hg_boundary_find(&side->search, &query);

	if (found.len)
		resume(side, found);
}

static bool is_at_start(const struct side *side)
{
	return !side->has_gap && !side->search.has_dropped;
}

/* `frames` is what `side` has sent so far. */
static void open_flow(struct side *side, enum hg_dir dir, struct hg_span frames, bool missed_start)
{
	struct conn *conn = side->conn;
	struct hg_tcp_tracker *tracker = conn->tracker;
	struct side *other = opposite(side);

	conn->client = dir == HG_INBOUND ? side : other;
	if (missed_start && !tracker->assumed) {
		note(&tracker->missed, conn);
		set_stage(conn, IGNORED);
		return;
	}
	set_stage(conn, GAME);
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
		note(&tracker->gaps, conn);
	hg_boundary_rewind(&other->search);
	seek_frame(other);
}

/* Decides what an unsure connection is, if what this side has sent is enough. */
static void recognise(struct side *side, bool may_wait)
{
	struct conn *conn = side->conn;
	const struct hg_tcp_tracker *tracker = conn->tracker;
	struct hg_span bytes = hg_buf_span(&side->search.bytes);

	if (is_at_start(side) && (!conn->client || side == conn->client)) {
		enum hg_err result = hg_boundary_is_connect(tracker->catalog, bytes);

		if (!result)
			open_flow(side, HG_INBOUND, bytes, false);
		else if (result == HG_MALFORMED && conn->client)
			set_stage(conn, IGNORED);
		if (conn->stage != UNSURE)
			return;
	}
	if (may_wait && conn->client && is_at_start(conn->client) && bytes.len < MAX_UNSURE_BYTES)
		return;

	struct hg_boundary_query query = { .catalog = tracker->catalog, .codec = tracker->codec };
	struct hg_span found = hg_boundary_find(&side->search, &query);

	if (found.len)
		open_flow(side, query.dir, found, true);
	else if (conn->probed_bytes > MAX_PROBED_BYTES)
		set_stage(conn, IGNORED);
}

static void on_ordered(void *user, struct hg_span bytes)
{
	struct side *side = user;
	struct conn *conn = side->conn;

	side->moved_us = conn->tracker->now_us;
	if (conn->stage == IGNORED || side->has_ended)
		return;
	if (side->is_framed) {
		deliver(side, bytes);
		return;
	}
	hg_buf_add(&side->search.bytes, bytes);
	conn->probed_bytes += bytes.len;
	if (conn->stage == GAME)
		seek_frame(side);
	else
		recognise(side, true);
}

static void break_stream(struct side *side)
{
	const struct hg_tcp_tracker *tracker = side->conn->tracker;

	if (side->is_framed)
		tracker->events->broken(tracker->user, &side->conn->flow, dir_of(side), 0);
	side->is_framed = false;
	side->has_gap = true;
	hg_boundary_fini(&side->search);
}

static void skip_hole(struct side *side)
{
	if (side->conn->stage == GAME && !side->has_ended)
		note(&side->conn->tracker->gaps, side->conn);
	break_stream(side);
	hg_reassembly_skip(&side->stream, on_ordered, side);
}

static bool is_hole_hopeless(const struct side *side)
{
	const struct conn *conn = side->conn;
	int64_t patience_us = side->acked > side->stream.next ? ACKED_HOLE_US : HOLE_US;

	return side->stream.held_bytes > (conn->stage == GAME ? MAX_HOLE_BYTES : MAX_UNSURE_BYTES) ||
	       conn->tracker->now_us - side->moved_us > patience_us;
}

/* Gives what can still be given. The entry stays, so that retransmissions start no new connection. */
static void close_conn(struct conn *conn)
{
	struct hg_tcp_tracker *tracker = conn->tracker;

	for (struct side *side = conn->sides; side < conn->sides + 2; side++)
		while (conn->stage != IGNORED && side->stream.held_bytes)
			skip_hole(side);
	for (size_t i = 0; i < 2 && conn->stage == UNSURE; i++)
		recognise(&conn->sides[i], false);
	if (conn->stage == GAME) {
		for (size_t i = 0; i < 2; i++)
			if (conn->sides[i].fin > conn->sides[i].stream.next)
				note(&tracker->gaps, conn);
		tracker->events->closed(tracker->user, &conn->flow);
	}
	set_stage(conn, IGNORED);
	recount(conn);
}

static bool is_complete(const struct side *side)
{
	return side->fin && side->stream.next >= side->fin;
}

/* Acts on what time and the latest segment have brought about. */
static void settle(struct conn *conn)
{
	for (struct side *side = conn->sides; side < conn->sides + 2; side++) {
		/* Holes that are as old as the first have had their time too. */
		for (int64_t since_us = side->moved_us;
		     conn->stage != IGNORED && side->stream.held_bytes && is_hole_hopeless(side);) {
			skip_hole(side);
			if (side->acked > side->stream.next)
				side->moved_us = since_us;
		}
		if (conn->stage == GAME && is_complete(side) && !side->has_ended) {
			side->has_ended = true;
			break_stream(side);
		}
	}
	if ((is_complete(&conn->sides[0]) && is_complete(&conn->sides[1])) ||
	    (conn->is_reset && conn->tracker->now_us - conn->reset_us > RESET_US))
		close_conn(conn);
	recount(conn);
}

static void forget(struct conn *conn)
{
	struct conns *others = &conn->tracker->others;

	set_stage(conn, IGNORED);
	recount(conn);
	hg_table_remove(&conn->tracker->by_ends, hg_span(conn->ends, sizeof conn->ends));
	TAILQ_REMOVE(&others->list, conn, link);
	others->count--;
	free(conn);
}

static void evict(struct conn *conn)
{
	close_conn(conn);
	forget(conn);
}

static void remove_all(struct conns *conns, void (*remove)(struct conn *conn))
{
	for (struct conn *conn = TAILQ_FIRST(&conns->list), *next; conn; conn = next) {
		next = TAILQ_NEXT(conn, link);
		remove(conn);
	}
}

static void bound_others(struct hg_tcp_tracker *tracker)
{
	for (struct conn *conn = TAILQ_FIRST(&tracker->others.list), *next;
	     conn && (tracker->others.count > MAX_OTHERS || tracker->held_bytes > MAX_HELD_BYTES);
	     conn = next) {
		next = TAILQ_NEXT(conn, link);
		evict(conn);
	}
}

static void bound_games(struct hg_tcp_tracker *tracker)
{
	struct conn *conn = TAILQ_FIRST(&tracker->games.list);

	if (tracker->games.count > MAX_GAMES) {
		note(&tracker->evicted, conn);
		evict(conn);
		return;
	}
	for (; conn && tracker->held_bytes > MAX_HELD_BYTES; conn = TAILQ_NEXT(conn, link)) {
		for (struct side *side = conn->sides; side < conn->sides + 2; side++) {
			while (side->stream.held_bytes)
				skip_hole(side);
			hg_boundary_fini(&side->search);
		}
		recount(conn);
	}
}

/* Whether the segment is of a later connection between the same ports. */
static bool starts_anew(const struct side *side, const struct hg_segment *segment)
{
	const struct conn *conn = side->conn;

	if (segment->flags & TH_SYN) {
		if (!(segment->flags & TH_ACK) && (conn->stage == IGNORED || conn->is_reset))
			return true;
		if (side->has_syn)
			return segment->seq + 1 != side->first_seq;
		if (!side->is_seen)
			return conn->stage == IGNORED;
		return side->first_seq - (segment->seq + 1) > MAX_UNSURE_BYTES;
	}
	if (segment->seq == side->first_seq ||
	    (conn->stage != IGNORED &&
	     (!side->is_seen || llabs(distance_to(side, segment->seq)) < NEAR_BYTES)))
		return false;
	return !hg_boundary_is_connect(conn->tracker->catalog, segment->payload);
}

/* The side that sent the segment, or NULL if it is not worth an entry. */
static struct side *sender_of(struct hg_tcp_tracker *tracker, const struct hg_segment *segment)
{
	size_t from = memcmp(&segment->from, &segment->to, sizeof segment->from) > 0;
	struct hg_flow_end ends[2];

	ends[from] = segment->from;
	ends[!from] = segment->to;

	struct conn *conn = hg_table_get(&tracker->by_ends, hg_span(ends, sizeof ends));

	if (conn && !starts_anew(&conn->sides[from], segment))
		return &conn->sides[from];
	if (conn)
		evict(conn);
	if (!segment->payload.len && !(segment->flags & TH_SYN))
		return NULL;
	conn = HG_NEW(struct conn);
	memcpy(conn->ends, ends, sizeof ends);
	conn->sides[0].conn = conn->sides[1].conn = conn;
	conn->tracker = tracker;
	conn->flow.first_us = tracker->now_us;
	hg_table_put(&tracker->by_ends, hg_span(conn->ends, sizeof conn->ends), conn);
	TAILQ_INSERT_TAIL(&tracker->others.list, conn, link);
	tracker->others.count++;
	return &conn->sides[from];
}

/* Without a SYN, the first bytes that were captured need not be the first that were sent. */
static void start_earlier(struct side *side, uint64_t offset)
{
	struct hg_buf early = side->search.bytes;
	uint64_t start = side->stream.next - early.len;

	if (side->conn->stage != UNSURE || side->has_syn || !is_at_start(side) || offset >= start ||
	    start - offset > MAX_UNSURE_BYTES)
		return;
	side->search = (struct hg_boundary){ 0 };
	side->stream.next = offset;
	hg_reassembly_add(&side->stream, start, hg_buf_span(&early), on_ordered, side);
	hg_buf_fini(&early);
}

static void take_segment(struct side *side, const struct hg_segment *segment)
{
	struct conn *conn = side->conn;
	struct side *other = opposite(side);
	bool is_syn = segment->flags & TH_SYN, has_ack = segment->flags & TH_ACK,
	     was_unsure = conn->stage == UNSURE;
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
	if (was_unsure && conn->stage == GAME && !conn->flow.missed_start && has_ack)
		start_side(other, segment->ack);
}

void hg_tcp_tracker_feed(struct hg_tcp_tracker *tracker, const struct hg_segment *segment)
{
	struct side *side = sender_of(tracker, segment);

	if (!side)
		return;

	struct conn *conn = side->conn;

	set_stage(conn, conn->stage);
	if (conn->stage == IGNORED)
		return;
	conn->is_snapped |= segment->is_cut;
	if (!(segment->flags & TH_RST)) {
		/* As long as segments come, more may. */
		conn->reset_us = tracker->now_us;
		take_segment(side, segment);
	} else if (!conn->is_reset) {
		conn->is_reset = true;
		conn->reset_us = tracker->now_us;
	}
	settle(conn);
	bound_others(tracker);
	bound_games(tracker);
}

void hg_tcp_tracker_tick(struct hg_tcp_tracker *tracker, int64_t time_us)
{
	tracker->now_us = time_us;
	if (llabs(time_us - tracker->swept_us) < SWEEP_US)
		return;
	tracker->swept_us = time_us;
	for (struct conn *conn = TAILQ_FIRST(&tracker->games.list), *next; conn; conn = next) {
		next = TAILQ_NEXT(conn, link);
		settle(conn);
	}
}

void hg_tcp_tracker_finish(struct hg_tcp_tracker *tracker, struct hg_problems *notes)
{
	remove_all(&tracker->games, evict);
	remove_all(&tracker->others, evict);
	if (tracker->missed.count)
		hg_problem(
			notes,
			"Connect was missed in %zu TCP connection(s), first from %s, so the game's build is "
			"not known; give it with --build N, or start the capture before the player joins",
			tracker->missed.count, tracker->missed.client);
	if (tracker->gaps.count)
		hg_problem(
			notes,
			"TCP streams have %zu gap(s), first in the connection from %s; the packets there are "
			"lost, and reading went on at the next whole one; capture with a larger buffer "
			"(`tcpdump -B 65536`) or a narrower filter",
			tracker->gaps.count, tracker->gaps.client);
	if (tracker->evicted.count)
		hg_problem(
			notes,
			"over %d TCP connections were open at once, so the %zu longest silent were given up, "
			"first that from %s; split the capture by address",
			MAX_GAMES, tracker->evicted.count, tracker->evicted.client);
}

struct hg_tcp_tracker *hg_tcp_tracker_new(const struct hg_catalog *catalog, const struct hg_schema *assumed,
					  const struct hg_flow_events *events, void *user)
{
	struct hg_tcp_tracker *tracker = HG_NEW(struct hg_tcp_tracker);

	*tracker = (struct hg_tcp_tracker){
		.catalog = catalog, .assumed = assumed, .events = events, .user = user
	};
	tracker->codec = hg_codec_new(HG_DEFAULT_ZSTD_LEVEL);
	TAILQ_INIT(&tracker->games.list);
	TAILQ_INIT(&tracker->others.list);
	return tracker;
}

void hg_tcp_tracker_free(struct hg_tcp_tracker *tracker)
{
	if (!tracker)
		return;
	remove_all(&tracker->games, forget);
	remove_all(&tracker->others, forget);
	hg_table_fini(&tracker->by_ends);
	hg_codec_free(tracker->codec);
	free(tracker);
}
