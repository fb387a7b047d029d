#include "records/cut.h"

#include "base/alloc.h"
#include "records/blocks.h"

struct hg_cut {
	struct hg_tap_sink sink;
	struct hg_tap tap;
	struct hg_record_index *index;
	struct hg_record_reader reader;
	int64_t from_us;
	bool has_started;
	/* The connection whose snapshot is being read. The tap takes a new one when that is complete. */
	struct hg_tap_conn *restoring;
	int64_t restoring_us;
	int64_t stamp_us; /* the time of the snapshot that is being written, or 0 */
};

/* Every record gets the capture's time, even those for which the record writer asked the clock. */
static void write_records(struct hg_tap_sink *sink, struct hg_tap_conn *conn,
			  const struct hg_tap_output *output)
{
	struct hg_cut *cut = (struct hg_cut *)sink;
	int64_t time_us = cut->stamp_us ? cut->stamp_us : HG_MAX(conn->conn->now_us, cut->from_us);
	struct hg_record record;

	for (struct hg_span rest = output->bytes;
	     hg_blocks_next_record(&cut->reader, &rest, time_us, &record);)
		hg_record_index_add(cut->index, &record, false);
}

static void take_snapshot(struct hg_cut *cut, struct hg_tap_conn *conn, int64_t time_us)
{
	cut->stamp_us = time_us;
	hg_tap_snapshot(&cut->sink, conn);
	cut->stamp_us = 0;
}

static void finish_restoring(struct hg_cut *cut)
{
	if (cut->restoring)
		take_snapshot(cut, cut->restoring, cut->restoring_us);
	cut->restoring = NULL;
}

/* The packet of `present` has not reached the store, so if that is its first, it has no past. */
static void start(struct hg_cut *cut, const struct hg_tap_conn *present)
{
	struct hg_tap_conn *conn;

	cut->has_started = true;
	TAILQ_FOREACH(conn, &cut->tap.conns, entry)
		if (conn->conn->schema && conn->packets > (conn == present))
			take_snapshot(cut, conn, cut->from_us);
}

static bool admit(struct hg_tap_sink *sink, struct hg_tap_conn *conn, const struct hg_packet *packet)
{
	struct hg_cut *cut = (struct hg_cut *)sink;

	if (!conn->conn->schema || (!cut->has_started && conn->conn->now_us < cut->from_us))
		return false;
	if (!cut->has_started)
		start(cut, conn);
	if (!packet->snapshot || cut->restoring != conn)
		finish_restoring(cut);
	if (packet->snapshot) {
		cut->restoring = conn;
		cut->restoring_us = conn->conn->now_us;
	}
	/* What the rules that are being tried have sent is not a part of the capture. */
	return !packet->snapshot && (!packet->injected || packet->recorded);
}

static void on_closed(struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	finish_restoring((struct hg_cut *)sink);
	if (!hg_tap_is_open(sink, conn))
		return;
	hg_tap_open(sink, conn);
	hg_tap_close(sink, conn);
}

void hg_cut_gap(struct hg_cut *cut, const struct hg_conn *conn, const struct hg_record *gap)
{
	struct hg_record record = *gap;

	finish_restoring(cut);
	record.conn = conn ? conn->id : 0;
	if (cut->has_started)
		hg_record_index_add(cut->index, &record, false);
}

void hg_cut_start_at(struct hg_cut *cut, int64_t from_us)
{
	cut->from_us = from_us;
}

struct hg_cut *hg_cut_new(struct hg_record_index *index, struct hg_inspector *inspector)
{
	static const struct hg_tap_sink_type type = { .admit = admit,
						      .write = write_records,
						      .closed = on_closed };
	struct hg_cut *cut = HG_NEW(struct hg_cut);

	cut->index = index;
	hg_tap_init(&cut->tap, inspector, true);
	hg_tap_attach(&cut->tap, &cut->sink, &type);
	return cut;
}

void hg_cut_free(struct hg_cut *cut)
{
	struct hg_tap_conn *conn;

	finish_restoring(cut);
	/* The last packet of a connection may have been the one that named its player. */
	TAILQ_FOREACH(conn, &cut->tap.conns, entry)
		if (hg_tap_is_open(&cut->sink, conn))
			hg_tap_open(&cut->sink, conn);
	hg_tap_fini(&cut->tap);
	hg_record_reader_fini(&cut->reader);
	free(cut);
}
