#include "gateway/services/record/flight_sink.h"

#include "base/alloc.h"

/* Snapshots get one part in this many of a worker's time. */
enum { SNAPSHOT_SHARE = 50 };

struct hg_flight_entry {
	TAILQ_ENTRY(hg_flight_entry) link;
	struct hg_tap_conn *conn;
	struct hg_flight *flight;
	char *incident; /* why a dump is due, or NULL */
};

/* NULL for a build without a schema. While the flight recorder is off, flights are merely paused, so that a
 * reload can turn it on for those who are playing. */
static struct hg_flight_entry *entry_of(struct hg_flight_sink *self, struct hg_tap_conn *conn)
{
	struct hg_sink_state *state = hg_tap_state(&self->sink, conn);

	if (state->data || conn->conn->unknown_build)
		return state->data;

	struct hg_flight_entry *entry = state->data = HG_NEW(struct hg_flight_entry);

	entry->conn = conn;
	entry->flight = hg_flight_new(self->flights);
	TAILQ_INSERT_TAIL(&self->entries, entry, link);
	hg_tap_open(&self->sink, conn);
	return entry;
}

static bool admit(struct hg_tap_sink *sink, struct hg_tap_conn *conn, const struct hg_packet *packet)
{
	const struct hg_flight_entry *entry = entry_of((struct hg_flight_sink *)sink, conn);

	(void)packet;
	return entry && !hg_flight_is_paused(entry->flight);
}

static void write_records(struct hg_tap_sink *sink, struct hg_tap_conn *conn,
			  const struct hg_tap_output *output)
{
	const struct hg_flight_entry *entry = hg_tap_state(sink, conn)->data;
	uint64_t now_ms = uv_now(((struct hg_flight_sink *)sink)->loop);

	if (output->kind == HG_TAP_OPENING || output->kind == HG_TAP_SNAPSHOT)
		hg_flight_begin_segment(entry->flight, output->bytes, now_ms);
	else
		hg_flight_add(entry->flight, output->bytes, now_ms);
}

/* A paused flight has no history, so a snapshot of the present stands in for it. */
static void copy(struct hg_flight_sink *self, const struct hg_flight_entry *entry, struct hg_buf *out)
{
	hg_record_write_schema(entry->conn->conn, out);
	if (hg_flight_is_paused(entry->flight))
		hg_record_write_snapshot(&self->sink.tap->writer, entry->conn->conn, out);
	else
		hg_flight_copy(entry->flight, out);
}

static void save_incident(struct hg_flight_sink *self, struct hg_flight_entry *entry)
{
	struct hg_buf records = { 0 };

	if (!entry->incident)
		return;
	copy(self, entry, &records);
	hg_record_folder_keep(self->folder, entry->conn->conn, entry->incident, records);
	free(entry->incident);
	entry->incident = NULL;
}

static void on_closed(struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	struct hg_flight_sink *self = (struct hg_flight_sink *)sink;
	struct hg_flight_entry *entry = hg_tap_state(sink, conn)->data;

	if (!entry)
		return;
	save_incident(self, entry);
	hg_flight_free(entry->flight);
	TAILQ_REMOVE(&self->entries, entry, link);
}

void hg_flight_sink_init(struct hg_flight_sink *sink, struct hg_tap *tap, struct hg_flights *flights,
			 struct hg_record_folder *folder, const uv_loop_t *loop)
{
	static const struct hg_tap_sink_type type = {
		.admit = admit, .write = write_records, .closed = on_closed, .omits_schemas = true
	};

	*sink = (struct hg_flight_sink){ .flights = flights, .folder = folder, .loop = loop };
	sink->budget = (struct hg_snapshot_budget){ .one_part_in = SNAPSHOT_SHARE,
						    .burst_us = HG_FLIGHT_TICK_MS * INT64_C(1000) };
	TAILQ_INIT(&sink->entries);
	hg_tap_attach(tap, &sink->sink, &type);
}

void hg_flight_sink_tick(struct hg_flight_sink *sink)
{
	const struct hg_flight_entry *last = TAILQ_LAST(&sink->entries, hg_flight_queue);

	for (struct hg_flight_entry *entry = TAILQ_FIRST(&sink->entries), *next; entry; entry = next) {
		next = entry == last ? NULL : TAILQ_NEXT(entry, link);
		save_incident(sink, entry);
		if (hg_flight_tend(entry->flight, uv_now(sink->loop)) &&
		    hg_tap_try_snapshot(&sink->sink, entry->conn, &sink->budget)) {
			TAILQ_REMOVE(&sink->entries, entry, link);
			TAILQ_INSERT_TAIL(&sink->entries, entry, link);
		}
	}
}

bool hg_flight_sink_copy(struct hg_flight_sink *sink, uint64_t conn_id, struct hg_buf *out)
{
	const struct hg_flight_entry *entry = TAILQ_FIRST(&sink->entries);

	while (entry && entry->conn->conn->id != conn_id)
		entry = TAILQ_NEXT(entry, link);
	if (entry)
		copy(sink, entry, out);
	return entry;
}

void hg_flight_sink_incident(struct hg_flight_sink *sink, struct hg_conn *conn, const char *why)
{
	struct hg_flight_entry *entry = entry_of(sink, hg_tap_conn(sink->sink.tap, conn));

	if (entry && !entry->incident && sink->flights->max_bytes &&
	    hg_record_folder_admits(sink->folder, conn))
		entry->incident = hg_strdup(why);
}
