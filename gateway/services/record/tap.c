#include "gateway/services/record/tap.h"

#include "base/alloc.h"

enum { TICK_MS = 200, BATCH_BYTES = 128 << 10, KEEP_BYTES = 1 << 20 };
/* After a flight's snapshot the worker takes none for so many times as long. */
enum { SNAPSHOT_THRIFT = 50 };

/* This worker's part in one recording. */
struct lane {
	struct hg_tape *tape; /* NULL if the slot is free */
	uint64_t conn_id;
	struct hg_batch *batch; /* or NULL */
	struct hg_take take;
	uint64_t stamp;               /* names the take, among all of this tap's */
	struct hg_schema_set written; /* in the take */
};

/* A connection, from its first packet on. */
struct strand {
	TAILQ_ENTRY(strand) entry;
	struct hg_conn *conn;
	struct hg_flight *flight;                     /* or NULL */
	char name[sizeof((struct hg_conn *)0)->name]; /* as its records have it */
	char *incident;                               /* why a dump is due, or NULL */
	bool has_packets;
	struct place {
		uint64_t stamp; /* of the take in which it was opened */
		uint64_t lost;  /* while its snapshot had to wait */
	} places[HG_RECORDINGS];
};

struct hg_record_tap {
	struct hg_worker *worker;
	struct hg_flights *flights;
	struct hg_record_folder *folder;
	struct hg_registration *registration;
	struct hg_scribe scribe;
	struct hg_buf records; /* of the present packet */
	struct lane lanes[HG_RECORDINGS];
	size_t lane_count; /* none from here on is in use */
	uint64_t last_stamp, next_snapshot_ns;
	TAILQ_HEAD(strands, strand) strands; /* whose snapshot is oldest comes first */
	uv_timer_t timer;
};

static uint64_t now_ms(const struct hg_record_tap *tap)
{
	return uv_now(tap->timer.loop);
}

static void flush(struct lane *lane)
{
	if (lane->batch)
		hg_tape_submit(lane->batch);
	lane->batch = NULL;
}

/* False while the tape takes nothing. */
static bool begin_batch(struct hg_record_tap *tap, struct lane *lane)
{
	if (lane->batch)
		return true;
	lane->batch = hg_tape_begin(lane->tape);
	if (!lane->batch)
		return false;
	if (lane->take.file != lane->batch->take.file || lane->take.losses != lane->batch->take.losses) {
		lane->take = lane->batch->take;
		lane->stamp = ++tap->last_stamp;
		lane->written.count = 0;
	}
	return true;
}

static void mark_gap(struct lane *lane, const struct hg_conn *conn, struct place *place)
{
	if (!place->lost)
		return;
	hg_scribe_identity(conn, &lane->batch->bytes);
	hg_scribe_gap(conn->id, place->lost, conn->now_us, &lane->batch->bytes);
	place->lost = 0;
}

/* Sees to it that the lane has a batch, in whose take the connection is open. False if a record is lost. */
static bool prepare(struct hg_record_tap *tap, struct lane *lane, struct strand *strand)
{
	struct place *place = &strand->places[lane - tap->lanes];

	if (!begin_batch(tap, lane))
		return false;
	if (place->stamp == lane->stamp)
		return true;
	if (hg_tape_turns_away(lane->tape)) {
		place->lost++;
		return false;
	}

	struct hg_batch *batch = lane->batch;
	size_t before = batch->bytes.len;

	hg_scribe_schema_once(&lane->written, strand->conn, &batch->bytes);
	mark_gap(lane, strand->conn, place);
	batch->records += hg_scribe_opening(&tap->scribe, strand->conn, &batch->bytes);
	batch->snapshot_bytes += batch->bytes.len - before;
	place->stamp = lane->stamp;
	return true;
}

static void flush_if_full(struct lane *lane)
{
	if (lane->batch->bytes.len >= BATCH_BYTES)
		flush(lane);
}

static bool carries(const struct lane *lane, const struct hg_conn *conn)
{
	return lane->tape && (!lane->conn_id || lane->conn_id == conn->id);
}

static struct strand *strand_of(struct hg_record_tap *tap, struct hg_conn *conn)
{
	struct strand *strand = hg_conn_data(conn, tap);

	if (strand)
		return strand;
	strand = HG_NEW(struct strand);
	strand->conn = conn;
	memcpy(strand->name, conn->name, sizeof strand->name);
	if (tap->flights->max_bytes && !conn->unknown_build)
		strand->flight = hg_flight_new(tap->flights, conn, now_ms(tap));
	TAILQ_INSERT_TAIL(&tap->strands, strand, entry);
	hg_conn_set_data(conn, tap, strand, free);
	return strand;
}

/* Made once, and only if someone takes them. */
static struct hg_span records_of(struct hg_record_tap *tap, struct strand *strand,
				 const struct hg_packet *packet)
{
	if (tap->records.len)
		return hg_buf_span(&tap->records);
	if (strcmp(strand->name, packet->conn->name) != 0) {
		memcpy(strand->name, packet->conn->name, sizeof strand->name);
		hg_scribe_identity(packet->conn, &tap->records);
	}
	hg_scribe_packet(&tap->scribe, packet, &tap->records);
	return hg_buf_span(&tap->records);
}

static void watch(void *user, const struct hg_packet *packet)
{
	struct hg_record_tap *tap = user;
	struct strand *strand = strand_of(tap, packet->conn);
	bool is_first = !strand->has_packets;

	strand->has_packets = true;
	if (strand->flight && !hg_flight_is_resting(strand->flight))
		hg_flight_add(strand->flight, records_of(tap, strand, packet), now_ms(tap));
	for (struct lane *lane = tap->lanes; lane < tap->lanes + tap->lane_count; lane++) {
		if (!carries(lane, packet->conn) || !prepare(tap, lane, strand))
			continue;
		hg_buf_add(&lane->batch->bytes, records_of(tap, strand, packet));
		lane->batch->records++;
		/* So that connections appear in the order in which they came, whatever their workers. */
		if (is_first)
			flush(lane);
		else
			flush_if_full(lane);
	}
	hg_buf_clear(&tap->records, KEEP_BYTES);
}

static void settle_incident(struct hg_record_tap *tap, struct strand *strand)
{
	struct hg_buf records = { 0 };

	if (!strand->incident)
		return;
	hg_flight_copy(strand->flight, &tap->scribe, &records);
	hg_record_folder_keep(tap->folder, strand->conn, strand->incident, records);
	free(strand->incident);
	strand->incident = NULL;
}

void hg_record_tap_incident(struct hg_record_tap *tap, struct hg_conn *conn, const char *why, bool by_rule)
{
	struct strand *strand = strand_of(tap, conn);

	if ((by_rule || tap->worker->sessions.generation->config.dump_on_warning) && strand->flight &&
	    !strand->incident && hg_record_folder_admits(tap->folder, conn))
		strand->incident = hg_strdup(why);
}

static void add_close(struct hg_record_tap *tap, struct lane *lane, struct strand *strand)
{
	struct place *place = &strand->places[lane - tap->lanes];

	if (!begin_batch(tap, lane) || (place->stamp != lane->stamp && !place->lost))
		return;
	mark_gap(lane, strand->conn, place);
	hg_scribe_close(strand->conn, &lane->batch->bytes);
	lane->batch->records++;
}

static void on_closed(void *user, struct hg_conn *conn)
{
	struct hg_record_tap *tap = user;
	struct strand *strand = hg_conn_data(conn, tap);

	for (size_t slot = 0; slot < tap->lane_count; slot++) {
		struct lane *lane = &tap->lanes[slot];
		struct hg_tape *tape = lane->tape;

		if (strand && carries(lane, conn))
			add_close(tap, lane, strand);
		if (tape && lane->conn_id == conn->id) {
			hg_record_tap_stop(tap, slot);
			hg_tape_end(tape);
		}
	}
	if (!strand)
		return;
	settle_incident(tap, strand);
	if (strand->flight)
		hg_flight_free(strand->flight);
	TAILQ_REMOVE(&tap->strands, strand, entry);
}

/* Small snapshots may share a tick; a large one has it to itself, and some of the next. */
static void renew(struct hg_record_tap *tap, struct strand *strand)
{
	uint64_t began_ns = uv_hrtime(), tick_ns = TICK_MS * UINT64_C(1000000);

	if (began_ns < tap->next_snapshot_ns)
		return;
	hg_flight_renew(strand->flight, &tap->scribe, now_ms(tap));
	tap->next_snapshot_ns = HG_MAX(tap->next_snapshot_ns, began_ns - tick_ns) +
				(uv_hrtime() - began_ns) * SNAPSHOT_THRIFT;
	TAILQ_REMOVE(&tap->strands, strand, entry);
	TAILQ_INSERT_TAIL(&tap->strands, strand, entry);
}

static void on_tick(uv_timer_t *timer)
{
	struct hg_record_tap *tap = timer->data;
	struct strand *last = TAILQ_LAST(&tap->strands, strands);

	for (size_t slot = 0; slot < tap->lane_count; slot++)
		flush(&tap->lanes[slot]);
	for (struct strand *strand = TAILQ_FIRST(&tap->strands), *next; strand; strand = next) {
		next = strand == last ? NULL : TAILQ_NEXT(strand, entry);
		settle_incident(tap, strand);
		if (strand->flight && hg_flight_tend(strand->flight, now_ms(tap)))
			renew(tap, strand);
	}
}

static struct hg_conn *find_conn(const struct hg_record_tap *tap, uint64_t conn_id)
{
	struct hg_conn *conn = hg_inspector_next(tap->worker->inspector, NULL);

	while (conn && conn->id != conn_id)
		conn = hg_inspector_next(tap->worker->inspector, conn);
	return conn;
}

bool hg_record_tap_start(struct hg_record_tap *tap, size_t slot, struct hg_tape *tape, uint64_t conn_id)
{
	struct lane *lane = &tap->lanes[slot];
	struct strand *strand;

	if (conn_id && !find_conn(tap, conn_id))
		return false;
	*lane = (struct lane){ .tape = tape, .conn_id = conn_id, .stamp = ++tap->last_stamp };
	tap->lane_count = HG_MAX(tap->lane_count, slot + 1);
	TAILQ_FOREACH(strand, &tap->strands, entry) {
		strand->places[slot].lost = 0;
		if (carries(lane, strand->conn) && prepare(tap, lane, strand))
			flush_if_full(lane);
	}
	return true;
}

void hg_record_tap_stop(struct hg_record_tap *tap, size_t slot)
{
	struct lane *lane = &tap->lanes[slot];
	struct strand *strand;

	TAILQ_FOREACH(strand, &tap->strands, entry)
		if (lane->tape && strand->places[slot].lost && begin_batch(tap, lane))
			mark_gap(lane, strand->conn, &strand->places[slot]);
	flush(lane);
	free(lane->written.schemas);
	*lane = (struct lane){ 0 };
}

bool hg_record_tap_carries(const struct hg_record_tap *tap, const struct hg_conn *conn)
{
	for (size_t slot = 0; slot < tap->lane_count; slot++)
		if (carries(&tap->lanes[slot], conn))
			return true;
	return false;
}

bool hg_record_tap_copy(struct hg_record_tap *tap, uint64_t conn_id, struct hg_buf *out)
{
	const struct hg_conn *conn = find_conn(tap, conn_id);
	const struct strand *strand = conn ? hg_conn_data(conn, tap) : NULL;

	if (!strand || !strand->flight)
		return false;
	hg_flight_copy(strand->flight, &tap->scribe, out);
	return true;
}

struct hg_record_tap *hg_record_tap_new(struct hg_worker *worker, struct hg_flights *flights,
					struct hg_record_folder *folder)
{
	struct hg_record_tap *tap = HG_NEW(struct hg_record_tap);
	/* Ahead of the store, so that a snapshot taken here lacks just the packet that is recorded next. */
	struct hg_adapter adapter = { .watch = watch,
				      .closed = on_closed,
				      .rank = HG_RANK_RECORDS,
				      .inbound = true,
				      .outbound = true,
				      .user = tap };

	*tap = (struct hg_record_tap){ .worker = worker, .flights = flights, .folder = folder };
	tap->registration = hg_chain_register(hg_inspector_chain(worker->inspector), &adapter);
	hg_scribe_init(&tap->scribe);
	TAILQ_INIT(&tap->strands);
	uv_timer_init(hg_thread_loop(worker->thread), &tap->timer);
	tap->timer.data = tap;
	uv_timer_start(&tap->timer, on_tick, TICK_MS, TICK_MS);
	return tap;
}

static void release(uv_handle_t *timer)
{
	free(timer->data);
}

void hg_record_tap_free(struct hg_record_tap *tap)
{
	for (size_t slot = 0; slot < tap->lane_count; slot++)
		hg_record_tap_stop(tap, slot);
	hg_chain_deregister(hg_inspector_chain(tap->worker->inspector), tap->registration);
	hg_scribe_fini(&tap->scribe);
	hg_buf_fini(&tap->records);
	uv_close((uv_handle_t *)&tap->timer, release);
}
