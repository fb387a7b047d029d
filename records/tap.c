#include "records/tap.h"

#include <assert.h>

#include "base/alloc.h"
#include "base/clock.h"

/* Scratch space is kept up to the size of a join's largest table, since fresh pages are dear. */
enum { BATCH_BYTES = 128 << 10, KEEP_BYTES = 4 << 20 };

static struct hg_record_writer *writer_for(const struct hg_tap_sink *sink)
{
	sink->tap->writer.hides_addresses = sink->hides_addresses;
	return &sink->tap->writer;
}

static void free_conn(void *data)
{
	struct hg_tap_conn *conn = data;

	for (size_t slot = 0; slot < HG_TAP_SINKS; slot++)
		free(conn->states[slot].data);
	free(conn);
}

struct hg_tap_conn *hg_tap_conn(struct hg_tap *tap, struct hg_conn *conn)
{
	struct hg_tap_conn *tapped = hg_conn_data(conn, tap);

	if (tapped)
		return tapped;
	tapped = HG_NEW(struct hg_tap_conn);
	tapped->conn = conn;
	hg_working_set_add(&conn->working_set, tapped, sizeof *tapped);
	TAILQ_INSERT_TAIL(&tap->conns, tapped, entry);
	hg_conn_set_data(conn, tap, tapped, free_conn);
	return tapped;
}

static void forget(struct hg_tap *tap, struct hg_tap_conn *conn)
{
	TAILQ_REMOVE(&tap->conns, conn, entry);
	hg_conn_set_data(conn->conn, tap, NULL, NULL);
}

static unsigned identity_version(struct hg_tap_conn *conn)
{
	if (strcmp(conn->name, conn->conn->name) != 0 || strcmp(conn->backend, conn->conn->backend) != 0) {
		memcpy(conn->backend, conn->conn->backend, sizeof conn->backend);
		memcpy(conn->name, conn->conn->name, sizeof conn->name);
		conn->identity_version++;
	}
	return conn->identity_version;
}

/* Gives the sink what is in the scratch buffer. */
static void emit(struct hg_tap_sink *sink, struct hg_tap_conn *conn, enum hg_tap_output_kind kind,
		 size_t records)
{
	struct hg_buf *scratch = &sink->tap->scratch;

	sink->type->write(sink, conn,
			  &(struct hg_tap_output){ .kind = kind,
						   .bytes = hg_buf_span(scratch),
						   .records = records,
						   .shared = sink->tap->shared });
	hg_buf_clear(scratch, KEEP_BYTES);
	free(sink->tap->shared.p);
	sink->tap->shared = (struct hg_shared_records){ 0 };
}

/* Returns the number of records. */
static size_t add_snapshot(struct hg_tap_sink *sink, const struct hg_conn *conn)
{
	struct hg_tap *tap = sink->tap;

	return hg_record_write_snapshot(writer_for(sink), conn, &tap->scratch,
					sink->type->encodes_packets ? &tap->shared : NULL);
}

/* Schemas are told apart by digest, since a reload may put a new one at the address of an old one. */
static void add_schema(struct hg_tap_sink *sink, const struct hg_conn *conn)
{
	if (sink->type->omits_schemas || !conn->schema || !conn->schema->source.len ||
	    hg_span_contains(hg_buf_span(&sink->schemas), hg_span_of(conn->schema->digest)))
		return;
	hg_buf_printf(&sink->schemas, "%s ", conn->schema->digest);
	hg_record_write_schema(conn, &sink->tap->scratch);
}

static void add_gap(struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	struct hg_sink_state *state = hg_tap_state(sink, conn);
	struct hg_tap *tap = sink->tap;

	if (!state->lost)
		return;
	hg_record_write_identity(writer_for(sink), conn->conn, &tap->scratch);
	hg_record_write_gap(conn->conn->id, state->lost, conn->conn->now_us, &tap->scratch);
	state->lost = 0;
}

static void open_in_segment(struct hg_tap_sink *sink, struct hg_tap_conn *conn, bool with_snapshot)
{
	struct hg_sink_state *state = hg_tap_state(sink, conn);
	struct hg_tap *tap = sink->tap;
	size_t records = 1;

	state->segment_id = sink->segment_id;
	state->identity_version = identity_version(conn);
	add_schema(sink, conn->conn);
	add_gap(sink, conn);
	if (with_snapshot)
		records = add_snapshot(sink, conn->conn);
	else
		hg_record_write_identity(writer_for(sink), conn->conn, &tap->scratch);
	emit(sink, conn, HG_TAP_OPENING, records);
}

void hg_tap_open(struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	struct hg_sink_state *state = hg_tap_state(sink, conn);

	if (!hg_tap_is_open(sink, conn)) {
		open_in_segment(sink, conn, sink->type->opens_with_snapshot);
	} else if (state->identity_version != identity_version(conn)) {
		state->identity_version = conn->identity_version;
		hg_record_write_identity(writer_for(sink), conn->conn, &sink->tap->scratch);
		emit(sink, conn, HG_TAP_NOTE, 1);
	}
}

/* A later snapshot does not count as giving a new name, because readers may skip it. */
void hg_tap_snapshot(struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	if (hg_tap_is_open(sink, conn))
		emit(sink, conn, HG_TAP_SNAPSHOT, add_snapshot(sink, conn->conn));
	else
		open_in_segment(sink, conn, true);
}

bool hg_tap_try_snapshot(struct hg_tap_sink *sink, struct hg_tap_conn *conn,
			 struct hg_snapshot_budget *budget)
{
	int64_t began_us = hg_steady_us();

	if (began_us < budget->next_us)
		return false;
	hg_tap_snapshot(sink, conn);
	budget->next_us = HG_MAX(budget->next_us, began_us - budget->burst_us) +
			  (hg_steady_us() - began_us) * budget->one_part_in;
	return true;
}

void hg_tap_mark_gap(struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	add_gap(sink, conn);
	if (sink->tap->scratch.len)
		emit(sink, conn, HG_TAP_NOTE, 0);
}

void hg_tap_close(struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	add_gap(sink, conn);
	hg_record_write_close(conn->conn, &sink->tap->scratch);
	emit(sink, conn, HG_TAP_NOTE, 1);
}

/* The history of a snapshot in a capture is no packet, so the sinks get it from the store that has taken it.
 */
static void pass_on_history(struct hg_tap *tap, struct hg_tap_conn *conn)
{
	for (size_t slot = 0; conn->is_in_snapshot && slot < tap->sink_count; slot++) {
		struct hg_tap_sink *sink = tap->sinks[slot];

		if (sink && hg_tap_is_open(sink, conn) &&
		    hg_record_write_history(&tap->writer, conn->conn, &tap->scratch))
			emit(sink, conn, HG_TAP_NOTE, 1);
	}
}

/* The blocks are made once, for the first sink that needs them. */
static void write_packet(struct hg_tap_sink *sink, struct hg_tap_conn *conn, const struct hg_packet *packet)
{
	struct hg_tap *tap = sink->tap;
	struct hg_tap_output output = { .kind = HG_TAP_PACKET, .records = 1, .packet = packet };
	struct hg_record record;

	if (sink->type->encodes_packets) {
		record = hg_record_of_packet(&tap->writer, packet);
		output.record = &record;
	} else {
		if (!tap->packet.len) {
			record = hg_record_of_packet(&tap->writer, packet);
			hg_record_append(&tap->packet, &record);
		}
		output.bytes = hg_buf_span(&tap->packet);
	}
	sink->type->write(sink, conn, &output);
}

static void watch(void *user, const struct hg_packet *packet)
{
	struct hg_tap *tap = user;
	struct hg_tap_conn *conn = hg_tap_conn(tap, packet->conn);

	conn->packets++;
	if (!packet->snapshot)
		pass_on_history(tap, conn);
	conn->is_in_snapshot = packet->snapshot;
	for (size_t slot = 0; slot < tap->sink_count; slot++) {
		struct hg_tap_sink *sink = tap->sinks[slot];

		if (!sink || !sink->type->admit(sink, conn, packet))
			continue;
		hg_tap_open(sink, conn);
		write_packet(sink, conn, packet);
	}
	hg_buf_clear(&tap->packet, KEEP_BYTES);
}

static void on_closed(void *user, struct hg_conn *closed)
{
	struct hg_tap *tap = user;
	struct hg_tap_conn *conn = hg_tap_conn(tap, closed);

	pass_on_history(tap, conn);
	for (size_t slot = 0; slot < tap->sink_count; slot++)
		if (tap->sinks[slot])
			tap->sinks[slot]->type->closed(tap->sinks[slot], conn);
	forget(tap, conn);
}

void hg_tap_attach(struct hg_tap *tap, struct hg_tap_sink *sink, const struct hg_tap_sink_type *type)
{
	size_t slot = 0;

	while (slot < tap->sink_count && tap->sinks[slot])
		slot++;
	assert(slot < HG_TAP_SINKS);
	*sink = (struct hg_tap_sink){ .tap = tap, .segment_id = 1, .type = type, .slot = slot };
	tap->sinks[slot] = sink;
	tap->sink_count = HG_MAX(tap->sink_count, slot + 1);
}

void hg_tap_detach(struct hg_tap_sink *sink)
{
	struct hg_tap *tap = sink->tap;
	struct hg_tap_conn *conn;

	TAILQ_FOREACH(conn, &tap->conns, entry) {
		free(hg_tap_state(sink, conn)->data);
		*hg_tap_state(sink, conn) = (struct hg_sink_state){ 0 };
	}
	tap->sinks[sink->slot] = NULL;
	while (tap->sink_count && !tap->sinks[tap->sink_count - 1])
		tap->sink_count--;
	hg_buf_fini(&sink->schemas);
	*sink = (struct hg_tap_sink){ 0 };
}

void hg_tap_begin_segment(struct hg_tap_sink *sink, uint64_t segment_id)
{
	if (segment_id != sink->segment_id)
		hg_buf_clear(&sink->schemas, KEEP_BYTES);
	sink->segment_id = segment_id;
}

void hg_tap_init(struct hg_tap *tap, struct hg_inspector *inspector, bool is_offline)
{
	/* The rank is ahead of the store's, so that a snapshot lacks the packet that is recorded next, and a
	 * finding follows the packet that raised it. */
	struct hg_adapter adapter = { .watch = watch,
				      .closed = on_closed,
				      .rank = HG_RANK_RECORDS,
				      .inbound = true,
				      .outbound = true,
				      .snapshots = is_offline,
				      .user = tap };

	*tap = (struct hg_tap){ .chain = hg_inspector_chain(inspector) };
	tap->registration = hg_chain_register(tap->chain, &adapter);
	hg_record_writer_init(&tap->writer, is_offline);
	TAILQ_INIT(&tap->conns);
}

void hg_tap_fini(struct hg_tap *tap)
{
	while (tap->sink_count)
		hg_tap_detach(tap->sinks[tap->sink_count - 1]);
	for (struct hg_tap_conn *conn = TAILQ_FIRST(&tap->conns), *next; conn; conn = next) {
		next = TAILQ_NEXT(conn, entry);
		forget(tap, conn);
	}
	hg_chain_deregister(tap->chain, tap->registration);
	hg_record_writer_fini(&tap->writer);
	hg_buf_fini(&tap->packet);
	hg_buf_fini(&tap->scratch);
}

bool hg_record_batch_add(struct hg_record_batch *batch, const struct hg_tap_output *output)
{
	hg_buf_add(&batch->bytes, output->bytes);
	batch->records += output->records;
	if (output->kind == HG_TAP_OPENING || output->kind == HG_TAP_SNAPSHOT)
		batch->snapshot_bytes += output->bytes.len;
	return batch->bytes.len >= BATCH_BYTES;
}
