#include "cli/read/stats.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "cli/common/output.h"
#include "cli/common/reading.h"

struct hg_read_count {
	const struct hg_packet_type *type; /* NULL for unknown ids */
	enum hg_dir dir;
	uint64_t packets, bytes, payload_bytes, undecoded, stopped;
};

static const char counts_key;

/* Each packet type has a counter for each direction, after the two for unknown ids. */
static size_t slots_of(const struct hg_schema *schema)
{
	return 2 * (schema->packet_count + 1);
}

void hg_read_stats_count(const struct hg_packet *packet)
{
	struct hg_read_count *counts = hg_conn_data(packet->conn, &counts_key);

	if (!counts) {
		counts = hg_alloc(slots_of(packet->conn->schema), sizeof *counts);
		hg_conn_set_data(packet->conn, &counts_key, counts, free);
	}

	struct hg_read_count *count = &counts[2 * (packet->type ? packet->type->index + 1 : 0) + packet->dir];

	count->type = packet->type;
	count->dir = packet->dir;
	count->packets++;
	count->bytes += packet->frame.len;
	count->payload_bytes += packet->size;
	count->undecoded += packet->error && !hg_packet_is_opaque(packet);
	count->stopped += !hg_packet_is_delivered(packet);
}

static int largest_first(const void *left, const void *right)
{
	const struct hg_read_count *a = left, *b = right;

	if (a->bytes != b->bytes)
		return a->bytes < b->bytes ? 1 : -1;
	return (a->type ? a->type->id : -1) - (b->type ? b->type->id : -1);
}

static const char *name_of(const struct hg_read_count *count)
{
	return count->type ? count->type->name : "(unknown id)";
}

static void add_json(struct hg_buf *out, uint64_t number, const struct hg_flow *flow,
		     const struct hg_conn *conn, const struct hg_read_count *counts)
{
	char client[HG_FLOW_END_BYTES], server[HG_FLOW_END_BYTES];
	json_t *types = json_array();

	for (const struct hg_read_count *count = counts; count && count->packets; count++)
		json_array_append_new(
			types,
			json_pack("{s:s?, s:s, s:I, s:I, s:I, s:I, s:I}", "name",
				  count->type ? count->type->name : NULL, "dir", hg_dir_name(count->dir),
				  "count", (json_int_t)count->packets, "bytes", (json_int_t)count->bytes,
				  "payload_bytes", (json_int_t)count->payload_bytes, "undecoded",
				  (json_int_t)count->undecoded, "stopped", (json_int_t)count->stopped));

	json_t *row = json_pack("{s:I, s:o, s:o, s:o, s:s, s:s?, s:f, s:I, s:o}", "conn", (json_int_t)number,
				"player", hg_json_text(conn ? conn->name : NULL), "build",
				conn ? json_integer(conn->schema->build) : json_null(), "alpn",
				hg_json_text(flow->alpn), "client",
				(flow->is_recorded ? hg_flow_ip(&flow->client, client)
						   : hg_flow_end_text(&flow->client, client)),
				"server", flow->is_recorded ? NULL : hg_flow_end_text(&flow->server, server),
				"time", (double)flow->first_us / 1e6, "stream_bytes",
				(json_int_t)flow->stream_bytes, "packets", types);

	hg_reading_add_log_conn(conn, row);
	hg_add_json(out, row);
}

static void add_counts(struct hg_buf *out, const struct hg_read_count *counts)
{
	if (counts)
		hg_buf_printf(out, "     %-32s %9s %12s %12s\n", "Packet", "Count", "Bytes", "Inflated");
	for (const struct hg_read_count *count = counts; count && count->packets; count++) {
		hg_buf_printf(out, "  %s %-32s %9" PRIu64 " %12" PRIu64,
			      count->dir == HG_INBOUND ? "->" : "<-", name_of(count), count->packets,
			      count->bytes);
		if (count->type && count->type->compressed)
			hg_buf_printf(out, " %12" PRIu64, count->payload_bytes);
		if (count->undecoded)
			hg_buf_printf(out, "  (%" PRIu64 " did not decode)", count->undecoded);
		if (count->stopped)
			hg_buf_printf(out, "  (%" PRIu64 " stopped)", count->stopped);
		hg_buf_printf(out, "\n");
	}
}

static void add_table(struct hg_buf *out, uint64_t number, const struct hg_flow *flow,
		      const struct hg_conn *conn, const struct hg_read_count *counts)
{
	char client[HG_FLOW_END_BYTES], server[HG_FLOW_END_BYTES];

	hg_buf_printf(out, "%sConnection %" PRIu64 ": ", number > 1 ? "\n" : "", number);
	hg_add_padded(out, !conn ? "not read as the game" : conn->name[0] ? conn->name : "no name", 0);
	hg_reading_say_log_conn(conn, out);
	if (conn)
		hg_buf_printf(out, ", build %d, %.1f s", conn->schema->build,
			      (double)(conn->now_us - flow->first_us) / 1e6);
	if (flow->is_recorded)
		hg_buf_printf(out, "\n  recorded from %s, %" PRIu64 " stream bytes\n",
			      hg_flow_ip(&flow->client, client), flow->stream_bytes);
	else
		hg_buf_printf(out, "\n  %s to %s, %s%s, %" PRIu64 " stream bytes\n",
			      hg_flow_end_text(&flow->client, client),
			      hg_flow_end_text(&flow->server, server), flow->is_quic ? "QUIC " : "TCP",
			      flow->alpn, flow->stream_bytes);
	add_counts(out, counts);
}

void hg_read_stats_report(struct hg_buf *out, uint64_t number, const struct hg_flow *flow,
			  const struct hg_conn *conn, bool json)
{
	const struct hg_read_count *counts = conn ? hg_conn_data(conn, &counts_key) : NULL;
	struct hg_read_count *sorted = NULL;
	size_t used = 0;

	for (size_t i = 0; counts && i < slots_of(conn->schema); i++)
		if (counts[i].packets)
			HG_APPEND(sorted, used, counts[i]);
	if (used) {
		qsort(sorted, used, sizeof *sorted, largest_first);
		HG_APPEND(sorted, used, (struct hg_read_count){ 0 });
	}
	(json ? add_json : add_table)(out, number, flow, conn, sorted);
	free(sorted);
}

void hg_read_totals_add(struct hg_read_totals *totals, const struct hg_conn *conn)
{
	const struct hg_read_count *counts = hg_conn_data(conn, &counts_key);

	totals->connections++;
	for (size_t i = 0; counts && i < slots_of(conn->schema); i++) {
		const struct hg_read_count *count = &counts[i];
		size_t at = 0;

		if (!count->packets)
			continue;
		while (at < totals->count && (totals->counts[at].dir != count->dir ||
					      strcmp(name_of(&totals->counts[at]), name_of(count)) != 0))
			at++;
		if (at == totals->count)
			HG_APPEND(totals->counts, totals->count,
				  ((struct hg_read_count){ .type = count->type, .dir = count->dir }));

		struct hg_read_count *sum = &totals->counts[at];

		sum->packets += count->packets;
		sum->bytes += count->bytes;
		sum->payload_bytes += count->payload_bytes;
		sum->undecoded += count->undecoded;
		sum->stopped += count->stopped;
	}
}

void hg_read_totals_finish(struct hg_read_totals *totals)
{
	struct hg_buf out = { 0 };

	if (totals->connections > 1 && totals->count) {
		qsort(totals->counts, totals->count, sizeof *totals->counts, largest_first);
		HG_APPEND(totals->counts, totals->count, (struct hg_read_count){ 0 });
		add_counts(&out, totals->counts);
		printf("\nTotal of %zu connections\n%s", totals->connections, hg_buf_text(&out));
	}
	hg_buf_fini(&out);
	free(totals->counts);
	*totals = (struct hg_read_totals){ 0 };
}
