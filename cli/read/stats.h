/* `hygate read --stats`: each connection's packets, counted by type.
 *
 * The counts obey -Y. `stream_bytes` covers both directions, without retransmissions, and `alpn` is null for
 * TCP. A QUIC connection that decrypts but is not the game's gets a row too. */
#pragma once

#include "captures/flow.h"
#include "filters/conn.h"

/* The counts of the connections that were reported, by packet name and direction. It starts zeroed. */
struct hg_read_totals {
	struct hg_read_count *counts;
	size_t count, connections;
};

void hg_read_stats_count(const struct hg_packet *packet);
void hg_read_totals_add(struct hg_read_totals *totals, const struct hg_conn *conn);
/* Prints their table if there were several connections, and frees them. The schemas must still last. */
void hg_read_totals_finish(struct hg_read_totals *totals);
/* Appends one line of JSON, or a table. conn is NULL for QUIC that is not the game's. */
void hg_read_stats_report(struct hg_buf *out, uint64_t number, const struct hg_flow *flow,
			  const struct hg_conn *conn, bool json);
