#include "gateway/services/record/flight_sink.h"

#include "base/alloc.h"

/* Snapshots get one part in this many of a worker's time. */
enum { SNAPSHOT_SHARE = 50 };

struct hg_flight_entry {
	TAILQ_ENTRY(hg_flight_entry) link;
	struct hg_tap_conn *conn;
	struct hg_flight *flight;
	struct hg_player_visit *visit; /* it owns the flight */
	bool is_named;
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
	entry->flight = hg_flight_new(&self->visits->flights);
	hg_working_set_add(&conn->conn->working_set, entry, sizeof *entry);
	hg_flight_keep_warm(entry->flight, &conn->conn->working_set);
	entry->visit = hg_visits_begin(self->visits, conn->conn->id, entry->flight);
	TAILQ_INSERT_TAIL(&self->entries, entry, link);
	hg_tap_open(&self->sink, conn);
	return entry;
}

static bool admit(struct hg_tap_sink *sink, struct hg_tap_conn *conn, const struct hg_packet *packet)
{
	struct hg_flight_entry *entry = entry_of((struct hg_flight_sink *)sink, conn);

	(void)packet;
	/* A login that is refused must not hide the last visit of the player whose name it gave. */
	if (entry && !entry->is_named && conn->conn->joined) {
		hg_visits_name(entry->visit, conn->conn);
		entry->is_named = true;
	}
	return entry && !hg_flight_is_paused(entry->flight);
}

static void write_records(struct hg_tap_sink *sink, struct hg_tap_conn *conn,
			  const struct hg_tap_output *output)
{
	const struct hg_flight_entry *entry = hg_tap_state(sink, conn)->data;
	uint64_t now_ms = uv_now(((struct hg_flight_sink *)sink)->loop);

	if (output->kind == HG_TAP_OPENING || output->kind == HG_TAP_SNAPSHOT)
		hg_flight_begin_segment(entry->flight, output->bytes, &output->shared, now_ms);
	else if (output->record)
		hg_flight_add_packet(entry->flight, output->record, output->packet->shareable, now_ms);
	else
		hg_flight_add(entry->flight, output->bytes, now_ms);
}

/* A paused flight has no history, so a snapshot of the present stands in for it. */
static void copy(struct hg_flight_sink *self, const struct hg_flight_entry *entry, struct hg_buf *out)
{
	hg_record_write_schema(entry->conn->conn, out);
	if (hg_flight_is_paused(entry->flight))
		hg_record_write_snapshot(&self->sink.tap->writer, entry->conn->conn, out, NULL);
	else
		hg_flight_copy(entry->flight, out);
}

static void save_incident(struct hg_flight_sink *self, struct hg_flight_entry *entry)
{
	struct hg_buf records = { 0 };

	if (!entry->incident)
		return;
	copy(self, entry, &records);
	hg_record_folder_keep(self->visits->folder, entry->conn->conn, entry->incident, records);
	free(entry->incident);
	entry->incident = NULL;
}

/* Gives the flight what a dump needs of the connection, which is about to be freed. */
static void complete(struct hg_flight_sink *self, const struct hg_flight_entry *entry)
{
	struct hg_buf schema = { 0 };

	if (hg_flight_is_paused(entry->flight) && self->visits->flights.max_bytes)
		hg_tap_try_snapshot(&self->sink, entry->conn, &self->budget);
	hg_tap_close(&self->sink, entry->conn);
	hg_record_write_schema(entry->conn->conn, &schema);
	hg_flight_set_preface(entry->flight, hg_buf_span(&schema));
	hg_buf_fini(&schema);
}

static void on_closed(struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	struct hg_flight_sink *self = (struct hg_flight_sink *)sink;
	struct hg_flight_entry *entry = hg_tap_state(sink, conn)->data;

	if (!entry)
		return;
	save_incident(self, entry);
	complete(self, entry);
	hg_visits_end(entry->visit, uv_now(self->loop));
	TAILQ_REMOVE(&self->entries, entry, link);
}

void hg_flight_sink_init(struct hg_flight_sink *sink, struct hg_tap *tap, struct hg_visits *visits,
			 const uv_loop_t *loop)
{
	static const struct hg_tap_sink_type type = {
		.admit = admit,
		.write = write_records,
		.closed = on_closed,
		.omits_schemas = true,
		.encodes_packets = true,
	};

	*sink = (struct hg_flight_sink){ .visits = visits, .loop = loop };
	sink->budget = (struct hg_snapshot_budget){ .one_part_in = SNAPSHOT_SHARE,
						    .burst_us = HG_FLIGHT_TICK_MS * INT64_C(1000) };
	TAILQ_INIT(&sink->entries);
	hg_tap_attach(tap, &sink->sink, &type);
}

void hg_flight_sink_tick(struct hg_flight_sink *sink)
{
	const struct hg_flight_entry *last = TAILQ_LAST(&sink->entries, hg_flight_queue);

	hg_visits_expire(sink->visits, uv_now(sink->loop));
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

bool hg_flight_sink_copy(struct hg_flight_sink *sink, uint64_t conn_id, struct hg_buf *out, double *seconds)
{
	const struct hg_flight_entry *entry = TAILQ_FIRST(&sink->entries);

	while (entry && entry->conn->conn->id != conn_id)
		entry = TAILQ_NEXT(entry, link);
	if (!entry)
		return false;
	copy(sink, entry, out);
	*seconds = hg_flight_seconds(entry->flight);
	return true;
}

void hg_flight_sink_incident(struct hg_flight_sink *sink, struct hg_conn *conn, const char *why)
{
	struct hg_flight_entry *entry = entry_of(sink, hg_tap_conn(sink->sink.tap, conn));

	if (entry && !entry->incident && sink->visits->flights.max_bytes &&
	    hg_record_folder_admits(sink->visits->folder, conn))
		entry->incident = hg_strdup(why);
}
