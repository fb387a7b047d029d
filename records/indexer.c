#include "records/indexer.h"

#include "base/alloc.h"
#include "records/blocks.h"
#include "records/tap.h"

/* Work measures what a seek must decode again: each packet's inflated bytes, plus PACKET_WORK. A key frame
 * follows KEY_WORK of it, or KEY_SPACING times the size of the last key frame if that is more. */
enum { PACKET_WORK = 64, KEY_WORK = 1 << 20, KEY_SPACING = 2 };

struct hg_indexer {
	struct hg_tap_sink sink;
	struct hg_tap tap;
	struct hg_record_index *index;
	struct hg_record_reader reader;
	size_t open_count;
	uint64_t work, key_bytes;
};

/* Every record gets the capture's time, even those for which the record writer asked the clock. */
static void write_records(struct hg_tap_sink *sink, struct hg_tap_conn *conn,
			  const struct hg_tap_output *output)
{
	struct hg_indexer *indexer = (struct hg_indexer *)sink;
	const struct hg_packet *packet = output->packet;
	struct hg_record record;

	for (struct hg_span rest = output->bytes;
	     hg_blocks_next_record(&indexer->reader, &rest, conn->conn->now_us, &record);) {
		record.snapshot |= packet && packet->snapshot;
		hg_record_index_add(indexer->index, &record,
				    packet && hg_packet_role(packet) == HG_ROLE_ENTITY_UPDATES);
	}
	indexer->open_count += output->kind == HG_TAP_OPENING;
	indexer->work += packet ? PACKET_WORK + packet->size : 0;
}

static bool admit(struct hg_tap_sink *sink, struct hg_tap_conn *conn, const struct hg_packet *packet)
{
	struct hg_sink_state *state = hg_tap_state(sink, conn);

	if (!conn->conn->schema)
		return false;
	if (!state->data)
		state->data = HG_NEW(bool);

	bool *was_in_snapshot = state->data;

	/* A snapshot in the capture has just emptied the store, and must empty the dashboard's too. */
	if (packet->snapshot && !*was_in_snapshot)
		hg_tap_snapshot(sink, conn);
	*was_in_snapshot = packet->snapshot;
	return true;
}

static void on_closed(struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	if (!hg_tap_is_open(sink, conn))
		return;
	hg_tap_open(sink, conn);
	hg_tap_close(sink, conn);
	((struct hg_indexer *)sink)->open_count--;
}

void hg_indexer_found(struct hg_indexer *indexer, struct hg_conn *conn, const struct hg_finding *finding)
{
	hg_record_index_add_finding(indexer->index, conn, finding);
}

void hg_indexer_gap(struct hg_indexer *indexer, const struct hg_conn *conn, const struct hg_record *gap)
{
	struct hg_record record = *gap;

	record.conn = conn ? conn->id : 0;
	if (indexer->open_count)
		hg_record_index_add(indexer->index, &record, false);
}

void hg_indexer_tend(struct hg_indexer *indexer)
{
	struct hg_tap_conn *conn;

	/* An empty key frame would take the last player off the screen at the end. */
	if (!indexer->open_count || indexer->work < HG_MAX(KEY_WORK, KEY_SPACING * indexer->key_bytes))
		return;
	hg_record_index_begin_key(indexer->index);
	TAILQ_FOREACH(conn, &indexer->tap.conns, entry)
		if (hg_tap_is_open(&indexer->sink, conn))
			hg_tap_snapshot(&indexer->sink, conn);
	indexer->key_bytes = hg_record_index_end_key(indexer->index);
	indexer->work = 0;
}

struct hg_indexer *hg_indexer_new(struct hg_record_index *index, struct hg_inspector *inspector)
{
	static const struct hg_tap_sink_type type = { .admit = admit,
						      .write = write_records,
						      .closed = on_closed };
	struct hg_indexer *indexer = HG_NEW(struct hg_indexer);

	indexer->index = index;
	hg_tap_init(&indexer->tap, inspector, true);
	hg_tap_attach(&indexer->tap, &indexer->sink, &type);
	return indexer;
}

void hg_indexer_free(struct hg_indexer *indexer)
{
	hg_tap_fini(&indexer->tap);
	hg_record_reader_fini(&indexer->reader);
	free(indexer);
}
