#include "captures/tcp/tcp.h"

#include <netinet/tcp.h>

#include "base/alloc.h"
#include "captures/tcp/internal.h"

enum { MAX_GAMES = 4096, MAX_OTHERS = 16384, MAX_HELD_BYTES = 64 << 20, SWEEP_US = 250000 };

static void forget(struct hg_tcp_conn *conn)
{
	struct hg_tcp_conns *others = &conn->tracker->others;

	hg_tcp_conn_ignore(conn);
	hg_table_remove(&conn->tracker->by_ends, hg_span(conn->ends, sizeof conn->ends));
	TAILQ_REMOVE(&others->list, conn, link);
	others->count--;
	free(conn);
}

static void evict(struct hg_tcp_conn *conn)
{
	hg_tcp_conn_close(conn);
	forget(conn);
}

static void remove_all(struct hg_tcp_conns *conns, void (*remove)(struct hg_tcp_conn *conn))
{
	for (struct hg_tcp_conn *conn = TAILQ_FIRST(&conns->list), *next; conn; conn = next) {
		next = TAILQ_NEXT(conn, link);
		remove(conn);
	}
}

static void bound_others(struct hg_tcp_tracker *tracker)
{
	for (struct hg_tcp_conn *conn = TAILQ_FIRST(&tracker->others.list), *next;
	     conn && (tracker->others.count > MAX_OTHERS || tracker->held_bytes > MAX_HELD_BYTES);
	     conn = next) {
		next = TAILQ_NEXT(conn, link);
		evict(conn);
	}
}

static void bound_games(struct hg_tcp_tracker *tracker)
{
	struct hg_tcp_conn *conn = TAILQ_FIRST(&tracker->games.list);

	if (tracker->games.count > MAX_GAMES) {
		hg_tcp_note(&tracker->evicted, conn);
		evict(conn);
		return;
	}
	for (; conn && tracker->held_bytes > MAX_HELD_BYTES; conn = TAILQ_NEXT(conn, link))
		hg_tcp_conn_shed(conn);
}

/* The side that sent the segment, or NULL if it is not worth an entry. */
static struct hg_tcp_side *sender_of(struct hg_tcp_tracker *tracker, const struct hg_segment *segment)
{
	size_t from = memcmp(&segment->from, &segment->to, sizeof segment->from) > 0;
	struct hg_flow_end ends[2];

	ends[from] = segment->from;
	ends[!from] = segment->to;

	struct hg_tcp_conn *conn = hg_table_get(&tracker->by_ends, hg_span(ends, sizeof ends));

	if (conn && !hg_tcp_side_starts_anew(&conn->sides[from], segment))
		return &conn->sides[from];
	if (conn)
		evict(conn);
	if (!segment->payload.len && !(segment->flags & TH_SYN))
		return NULL;
	conn = HG_NEW(struct hg_tcp_conn);
	memcpy(conn->ends, ends, sizeof ends);
	conn->sides[0].conn = conn->sides[1].conn = conn;
	conn->tracker = tracker;
	conn->flow.first_us = tracker->now_us;
	hg_table_put(&tracker->by_ends, hg_span(conn->ends, sizeof conn->ends), conn);
	TAILQ_INSERT_TAIL(&tracker->others.list, conn, link);
	tracker->others.count++;
	return &conn->sides[from];
}

void hg_tcp_tracker_feed(struct hg_tcp_tracker *tracker, const struct hg_segment *segment)
{
	struct hg_tcp_side *side = sender_of(tracker, segment);

	if (!side || !hg_tcp_side_take(side, segment))
		return;
	bound_others(tracker);
	bound_games(tracker);
}

void hg_tcp_tracker_tick(struct hg_tcp_tracker *tracker, int64_t time_us)
{
	tracker->now_us = time_us;
	if (llabs(time_us - tracker->swept_us) < SWEEP_US)
		return;
	tracker->swept_us = time_us;
	for (struct hg_tcp_conn *conn = TAILQ_FIRST(&tracker->games.list), *next; conn; conn = next) {
		next = TAILQ_NEXT(conn, link);
		hg_tcp_conn_settle(conn);
	}
}

void hg_tcp_tracker_stop_early(struct hg_tcp_tracker *tracker)
{
	tracker->stops_early = true;
}

void hg_tcp_tracker_finish(struct hg_tcp_tracker *tracker, struct hg_problems *notes)
{
	size_t gaps_given_up = tracker->gaps.count;

	remove_all(&tracker->games, evict);
	remove_all(&tracker->others, evict);
	if (tracker->stops_early)
		tracker->gaps.count = gaps_given_up;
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
