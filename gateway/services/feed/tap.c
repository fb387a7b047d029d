#include "gateway/services/feed/tap.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "captures/record.h"
#include "gateway/service.h"
#include "gateway/services/record/scribe.h"
#include "gateway/services/record/tap.h"
#include "store/pings.h"
#include "store/report.h"

enum {
	TICK_MS = 40,
	STATISTICS_MS = 1000,
	FINDINGS_AT_ONCE = 16,
	PARCEL_BYTES = 128 << 10,
	KEEP_BYTES = 2 * PARCEL_BYTES
};
/* After a snapshot the worker takes none for so many times as long, however fast viewers ask. */
enum { SNAPSHOT_THRIFT = 4 };

/* A connection, from its first packet on. */
struct strand {
	TAILQ_ENTRY(strand) entry;
	struct hg_conn *conn;
	uint64_t packets[2], bytes[2], rule_hits;
	size_t findings_told; /* a new take has them all told again, and viewers skip what they have */
	struct introduction {
		uint64_t take; /* the latest in which it was opened */
		char name[sizeof((struct hg_conn *)0)->name];
	} told[HG_FEED_VIEWERS];
};

/* This worker's part in one viewer's stream. */
struct lane {
	struct hg_outbox *outbox;
	struct hg_wish wish; /* as of the latest tick */
	bool has_snapshot;   /* of wish.shown, so its packets follow */
	uint64_t lost;
	struct hg_parcel parcel;
	struct hg_schema_set written; /* in the take */
};

struct hg_feed_tap {
	struct hg_worker *worker;
	struct hg_registration *registration;
	struct hg_scribe scribe;
	struct lane lanes[HG_FEED_VIEWERS];
	size_t lane_count; /* none from here on has a viewer */
	TAILQ_HEAD(, strand) strands;
	uint64_t next_statistics_ms, next_snapshot_ns;
	atomic_bool is_waking;
	uv_timer_t timer;
};

static void flush(struct lane *lane)
{
	if (lane->parcel.bytes.len)
		hg_outbox_put(lane->outbox, lane->wish.take, &lane->parcel);
	hg_buf_clear(&lane->parcel.bytes, lane->wish.take ? KEEP_BYTES : 0);
	lane->parcel.records = lane->parcel.snapshot_bytes = 0;
}

/* Sees to it that the take has the connection, under its present name. */
static void introduce(const struct hg_feed_tap *tap, struct lane *lane, struct strand *strand)
{
	struct introduction *told = &strand->told[lane - tap->lanes];

	if (told->take == lane->wish.take && !strcmp(told->name, strand->conn->name))
		return;
	told->take = lane->wish.take;
	strand->findings_told = 0;
	memcpy(told->name, strand->conn->name, sizeof told->name);
	hg_scribe_schema_once(&lane->written, strand->conn, &lane->parcel.bytes);
	hg_scribe_identity(strand->conn, &lane->parcel.bytes);
	lane->parcel.records++;
}

static struct strand *strand_of(struct hg_feed_tap *tap, struct hg_conn *conn)
{
	struct strand *strand = hg_conn_data(conn, tap);

	if (strand)
		return strand;
	strand = HG_NEW(struct strand);
	strand->conn = conn;
	TAILQ_INSERT_TAIL(&tap->strands, strand, entry);
	hg_conn_set_data(conn, tap, strand, free);
	return strand;
}

static void watch(void *user, const struct hg_packet *packet)
{
	struct hg_feed_tap *tap = user;
	struct strand *strand = strand_of(tap, packet->conn);

	strand->packets[packet->dir]++;
	strand->bytes[packet->dir] += packet->frame.len + packet->unread_bytes;
	strand->rule_hits += packet->rule && strcmp(packet->rule, HG_RULE_LOGIN) != 0;
	for (struct lane *lane = tap->lanes; lane < tap->lanes + tap->lane_count; lane++) {
		if (lane->wish.shown != packet->conn->id)
			continue;
		lane->lost += !lane->wish.take;
		if (!lane->has_snapshot)
			continue;
		introduce(tap, lane, strand);
		hg_scribe_packet(&tap->scribe, packet, &lane->parcel.bytes);
		lane->parcel.records++;
		if (lane->parcel.bytes.len >= PARCEL_BYTES)
			flush(lane);
	}
}

static json_t *pings_of(const struct hg_shadow *shadow)
{
	json_t *pings = json_object();

	for (enum hg_ping_kind kind = 0; shadow && kind < HG_PING_KINDS; kind++) {
		int64_t us = hg_pings_latest_us(shadow, kind);

		if (us >= 0)
			json_object_set_new(pings, hg_ping_kind_name(kind), json_integer(us));
	}
	return pings;
}

static json_t *pair(const uint64_t counts[2])
{
	return json_pack("[II]", (json_int_t)counts[HG_INBOUND], (json_int_t)counts[HG_OUTBOUND]);
}

static json_t *untold_findings(struct strand *strand, const struct hg_shadow *shadow)
{
	json_t *found = json_array();

	while (shadow && strand->findings_told < shadow->findings->count &&
	       json_array_size(found) < FINDINGS_AT_ONCE)
		json_array_append_new(found,
				      hg_report_finding(&shadow->findings->all[strand->findings_told++]));
	return found;
}

static void add_statistics(struct hg_feed_tap *tap, struct strand *strand)
{
	const struct hg_conn *conn = strand->conn;
	const struct hg_shadow *shadow = hg_conn_shadow(conn);
	struct hg_error told;
	bool is_muted = hg_sanctions_match(tap->worker->gateway->sanctions, HG_MUTE, conn->ip, conn->name,
					   conn->uuid, &told);
	json_t *facts = json_pack(
		"{so so so sI sI so sb sb}", "found", untold_findings(strand, shadow), "packets",
		pair(strand->packets), "bytes", pair(strand->bytes), "rule_hits",
		(json_int_t)strand->rule_hits, "findings", (json_int_t)(shadow ? shadow->findings->count : 0),
		"ping_us", pings_of(shadow), "muted", is_muted, "recorded",
		hg_record_tap_carries(hg_service_part(tap->worker, &hg_record_service), conn));
	char *text = json_dumps(facts, JSON_COMPACT);
	struct hg_record record = { .kind = HG_RECORD_STATISTICS,
				    .conn = conn->id,
				    .time_us = hg_unix_us(),
				    .body = hg_span_of(text) };

	for (struct lane *lane = tap->lanes; lane < tap->lanes + tap->lane_count; lane++) {
		if (!lane->wish.take)
			continue;
		hg_recording_add(&lane->parcel.bytes, &record);
		lane->parcel.records++;
	}
	free(text);
	json_decref(facts);
}

static void on_closed(void *user, struct hg_conn *conn)
{
	struct hg_feed_tap *tap = user;
	struct strand *strand = hg_conn_data(conn, tap);
	struct hg_buf record = { 0 };

	if (!strand)
		return;
	/* A client that crashes on a fault leaves within the second. */
	if (tap->lane_count)
		add_statistics(tap, strand);
	for (size_t slot = 0; slot < tap->lane_count; slot++) {
		if (!record.len)
			hg_scribe_close(conn, &record);
		flush(&tap->lanes[slot]);
		hg_outbox_put_close(tap->lanes[slot].outbox, strand->told[slot].take, hg_buf_span(&record));
	}
	hg_buf_fini(&record);
	TAILQ_REMOVE(&tap->strands, strand, entry);
}

static void add_snapshot(struct hg_feed_tap *tap, struct lane *lane, const struct strand *strand)
{
	uint64_t began_ns = uv_hrtime();

	if (began_ns < tap->next_snapshot_ns)
		return;
	lane->parcel.records += hg_scribe_opening(&tap->scribe, strand->conn, &lane->parcel.bytes);
	lane->parcel.snapshot_bytes = lane->parcel.bytes.len;
	lane->has_snapshot = true;
	tap->next_snapshot_ns = began_ns + (uv_hrtime() - began_ns) * (1 + SNAPSHOT_THRIFT);
}

static void follow_wish(struct lane *lane)
{
	struct hg_wish wish = hg_outbox_wish(lane->outbox);

	if (lane->lost)
		hg_outbox_lose(lane->outbox, lane->lost);
	lane->lost = 0;
	if (wish.take != lane->wish.take) {
		flush(lane);
		lane->written.count = 0;
	}
	if (wish.take != lane->wish.take || wish.showing != lane->wish.showing)
		lane->has_snapshot = false;
	lane->wish = wish;
}

static void tend(struct hg_feed_tap *tap, struct lane *lane)
{
	struct strand *strand;

	TAILQ_FOREACH(strand, &tap->strands, entry) {
		introduce(tap, lane, strand);
		if (!lane->has_snapshot && strand->conn->id == lane->wish.shown)
			add_snapshot(tap, lane, strand);
	}
}

static void on_tick(uv_timer_t *timer)
{
	struct hg_feed_tap *tap = timer->data;
	uint64_t now_ms = uv_now(timer->loop);
	bool is_read = false;
	struct strand *strand;

	tap->lane_count = 0;
	for (size_t slot = 0; slot < HG_FEED_VIEWERS; slot++) {
		struct lane *lane = &tap->lanes[slot];

		follow_wish(lane);
		if (lane->wish.first_take)
			tap->lane_count = slot + 1;
		if (lane->wish.take) {
			tend(tap, lane);
			is_read = true;
		}
	}
	if (is_read && now_ms >= tap->next_statistics_ms) {
		tap->next_statistics_ms = now_ms - now_ms % STATISTICS_MS + STATISTICS_MS;
		TAILQ_FOREACH(strand, &tap->strands, entry)
			add_statistics(tap, strand);
	}
	for (size_t slot = 0; slot < HG_FEED_VIEWERS; slot++)
		flush(&tap->lanes[slot]);
	if (!tap->lane_count)
		uv_timer_stop(timer);
}

static void wake_there(void *arg)
{
	struct hg_feed_tap *tap = arg;

	tap->is_waking = false;
	if (!uv_is_active((uv_handle_t *)&tap->timer))
		uv_timer_start(&tap->timer, on_tick, 0, TICK_MS);
}

void hg_feed_tap_wake(struct hg_feed_tap *tap)
{
	if (!atomic_exchange(&tap->is_waking, true))
		hg_thread_post(tap->worker->thread, wake_there, tap);
}

struct hg_feed_tap *hg_feed_tap_new(struct hg_worker *worker, struct hg_outbox outboxes[HG_FEED_VIEWERS])
{
	struct hg_feed_tap *tap = HG_NEW(struct hg_feed_tap);
	/* Snapshots are taken between packets. The rank is the recorder's, so that both see a packet alike.
	 */
	struct hg_adapter adapter = { .watch = watch,
				      .closed = on_closed,
				      .rank = HG_RANK_RECORDS,
				      .inbound = true,
				      .outbound = true,
				      .user = tap };

	tap->worker = worker;
	for (size_t slot = 0; slot < HG_FEED_VIEWERS; slot++)
		tap->lanes[slot].outbox = &outboxes[slot];
	tap->registration = hg_chain_register(hg_inspector_chain(worker->inspector), &adapter);
	hg_scribe_init(&tap->scribe);
	TAILQ_INIT(&tap->strands);
	uv_timer_init(hg_thread_loop(worker->thread), &tap->timer);
	tap->timer.data = tap;
	return tap;
}

static void release(uv_handle_t *timer)
{
	struct hg_feed_tap *tap = timer->data;

	for (size_t slot = 0; slot < HG_FEED_VIEWERS; slot++) {
		hg_buf_fini(&tap->lanes[slot].parcel.bytes);
		free(tap->lanes[slot].written.schemas);
	}
	hg_scribe_fini(&tap->scribe);
	free(tap);
}

void hg_feed_tap_free(struct hg_feed_tap *tap)
{
	hg_chain_deregister(hg_inspector_chain(tap->worker->inspector), tap->registration);
	uv_close((uv_handle_t *)&tap->timer, release);
}
