/* `hygate read --stats`: each connection's packets, counted by type. */
#pragma once

#include "captures/flow.h"
#include "filters/conn.h"

void hg_read_stats_count(const struct hg_packet *packet);
/* Appends one line of JSON, or a table. conn is NULL for QUIC that is not the game's. */
void hg_read_stats_report(struct hg_buf *out, uint64_t number, const struct hg_flow *flow,
			  const struct hg_conn *conn, bool json);
