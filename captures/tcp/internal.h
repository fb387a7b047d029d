/* What the table of connections (tcp.c) and the reading of one connection (connection.c) share. */
#pragma once

#include <sys/queue.h>

#include "captures/boundary.h"
#include "captures/tcp/tcp.h"

enum hg_tcp_stage { HG_TCP_UNSURE, HG_TCP_GAME, HG_TCP_IGNORED };

/* What one end sends. */
struct hg_tcp_side {
	struct hg_tcp_conn *conn;
	bool is_seen, has_syn, has_ended;
	bool is_framed;      /* the reader knows where its frames start */
	bool has_gap;        /* so its search does not begin with its first byte */
	uint32_t first_seq;  /* at FIRST_OFFSET */
	uint64_t acked, fin; /* offsets, or 0 */
	int64_t moved_us;    /* when it last had no hole, or got on */
	struct hg_reassembly stream;
	struct hg_boundary search; /* the bytes that are in order but not framed */
};

struct hg_tcp_conn {
	struct hg_flow_end ends[2]; /* the key: in memcmp order */
	struct hg_tcp_side sides[2];
	struct hg_tcp_tracker *tracker;
	TAILQ_ENTRY(hg_tcp_conn) link;
	enum hg_tcp_stage stage;
	struct hg_tcp_side *client; /* NULL while it is not known */
	struct hg_flow flow;
	uint64_t fingerprint; /* of a game: its first frame and that frame's sequence number */
	bool is_snapped, is_reset;
	int64_t reset_us;
	size_t held_bytes, probed_bytes;
};

/* The longest silent comes first. */
struct hg_tcp_conns {
	TAILQ_HEAD(, hg_tcp_conn) list;
	size_t count;
};

/* How often something happened, and to whom first. */
struct hg_tcp_trouble {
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
	struct hg_tcp_conns games, others;
	size_t held_bytes;
	int64_t now_us, swept_us;
	struct hg_tcp_trouble gaps, missed, evicted;
	bool stops_early;
};

/* Whether the segment is of a later connection between the same ports. */
bool hg_tcp_side_starts_anew(const struct hg_tcp_side *side, const struct hg_segment *segment);
/* False if its connection is ignored. */
bool hg_tcp_side_take(struct hg_tcp_side *side, const struct hg_segment *segment);

/* Acts on what time and the latest segment have brought about. */
void hg_tcp_conn_settle(struct hg_tcp_conn *conn);
/* Frees what it holds, by giving up on its holes. */
void hg_tcp_conn_shed(struct hg_tcp_conn *conn);
/* Gives what can still be given. The entry stays, so that retransmissions start no new connection. */
void hg_tcp_conn_close(struct hg_tcp_conn *conn);
/* Frees what it holds, and raises no event. */
void hg_tcp_conn_ignore(struct hg_tcp_conn *conn);

/* Counts it, unless the snap length is to blame. */
void hg_tcp_note(struct hg_tcp_trouble *trouble, const struct hg_tcp_conn *conn);
