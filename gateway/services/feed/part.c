#include "gateway/services/feed/part.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "captures/record.h"
#include "gateway/service.h"
#include "gateway/services/record/part.h"
#include "store/pings.h"
#include "store/report.h"

enum { TICK_MS = 40, STATISTICS_MS = 1000, FINDINGS_AT_ONCE = 16, KEEP_BYTES = 256 << 10 };
/* Snapshots get one part in this many of a worker's time, however fast viewers ask. */
enum { SNAPSHOT_SHARE = 5 };

struct counters {
	uint64_t packets[2], bytes[2], rule_hits;
	size_t findings_sent; /* a new segment has them all sent again, and viewers skip what they have */
};

/* It is attached to the tap while its outbox has a viewer. */
struct viewer_sink {
	struct hg_tap_sink sink;
	struct hg_feed_part *part;
	struct hg_outbox *outbox;
	struct hg_subscription subscription; /* as of the latest tick */
	bool has_snapshot[2];                /* of each selected connection, so its packets follow */
	uint64_t lost;
	struct hg_record_batch batch;
};

struct hg_feed_part {
	struct hg_tap_sink counter; /* takes no records, and keeps each connection's counters */
	struct hg_worker *worker;
	struct hg_tap tap;
	struct viewer_sink viewers[HG_FEED_VIEWERS];
	struct hg_snapshot_budget budget;
	uint64_t next_statistics_ms;
	atomic_bool is_waking;
	uv_timer_t timer; /* runs while there are viewers */
};

static struct counters *counters_of(const struct hg_feed_part *part, struct hg_tap_conn *conn)
{
	struct hg_sink_state *state = hg_tap_state(&part->counter, conn);

	if (!state->data) {
		state->data = HG_NEW(struct counters);
		hg_working_set_add(&conn->conn->working_set, state->data, sizeof(struct counters));
	}
	return state->data;
}

static bool count(struct hg_tap_sink *sink, struct hg_tap_conn *conn, const struct hg_packet *packet)
{
	struct counters *counters = counters_of((struct hg_feed_part *)sink, conn);

	counters->packets[packet->dir]++;
	counters->bytes[packet->dir] += packet->frame.len + packet->unread_bytes;
	counters->rule_hits += packet->rule && strcmp(packet->rule, HG_RULE_LOGIN) != 0;
	return false;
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

static json_t *unsent_findings(struct counters *counters, const struct hg_shadow *shadow)
{
	json_t *found = json_array();

	while (shadow && counters->findings_sent < shadow->findings->count &&
	       json_array_size(found) < FINDINGS_AT_ONCE)
		json_array_append_new(found,
				      hg_report_finding(&shadow->findings->all[counters->findings_sent++]));
	return found;
}

static void add_statistics(struct hg_feed_part *part, struct hg_tap_conn *tapped)
{
	const struct hg_conn *conn = tapped->conn;
	const struct hg_shadow *shadow = hg_conn_shadow(conn);
	struct counters *counters = counters_of(part, tapped);
	struct hg_error reason;
	bool is_muted = hg_sanctions_match(part->worker->gateway->sanctions, HG_MUTE, conn->ip, conn->name,
					   conn->uuid, &reason);
	bool is_recorded = hg_recorder_part_records(hg_service_part(part->worker, &hg_record_service), conn);
	json_t *facts = json_pack("{so so so sI sI so sb sb}", "found", unsent_findings(counters, shadow),
				  "packets", pair(counters->packets), "bytes", pair(counters->bytes),
				  "rule_hits", (json_int_t)counters->rule_hits, "findings",
				  (json_int_t)(shadow ? shadow->findings->count : 0), "ping_us",
				  pings_of(shadow), "muted", is_muted, "recorded", is_recorded);
	char *text = json_dumps(facts, JSON_COMPACT);
	struct hg_record record = { .kind = HG_RECORD_STATISTICS,
				    .conn = conn->id,
				    .time_us = hg_unix_us(),
				    .body = hg_span_of(text) };

	for (struct viewer_sink *viewer = part->viewers; viewer < part->viewers + HG_FEED_VIEWERS; viewer++) {
		if (!viewer->subscription.segment)
			continue;
		hg_record_append(&viewer->batch.bytes, &record);
		viewer->batch.records++;
	}
	free(text);
	json_decref(facts);
}

/* A client that crashes on a fault leaves before the next statistics are due, and its findings must show. */
static void send_last_statistics(struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	struct hg_feed_part *part = (struct hg_feed_part *)sink;

	if (conn->packets && uv_is_active((uv_handle_t *)&part->timer))
		add_statistics(part, conn);
}

static void flush(struct viewer_sink *viewer)
{
	if (viewer->batch.bytes.len)
		hg_outbox_put(viewer->outbox, viewer->subscription.segment, &viewer->batch);
	hg_buf_clear(&viewer->batch.bytes, viewer->subscription.segment ? KEEP_BYTES : 0);
	viewer->batch.records = viewer->batch.snapshot_bytes = 0;
}

static bool admit(struct hg_tap_sink *sink, struct hg_tap_conn *conn, const struct hg_packet *packet)
{
	struct viewer_sink *viewer = (struct viewer_sink *)sink;
	bool is_chat = packet->dir == HG_INBOUND && hg_packet_role(packet) == HG_ROLE_CHAT_MESSAGE;
	size_t slot = viewer->subscription.selected[1] == conn->conn->id;

	if (!is_chat && viewer->subscription.selected[slot] != conn->conn->id)
		return false;
	viewer->lost += !viewer->subscription.segment;
	/* A line of chat can be read without a snapshot. */
	return is_chat ? viewer->subscription.segment != 0 : viewer->has_snapshot[slot];
}

static void write_records(struct hg_tap_sink *sink, struct hg_tap_conn *conn,
			  const struct hg_tap_output *output)
{
	struct viewer_sink *viewer = (struct viewer_sink *)sink;

	if (output->kind == HG_TAP_OPENING)
		counters_of(viewer->part, conn)->findings_sent = 0;
	if (hg_record_batch_add(&viewer->batch, output) && output->packet)
		flush(viewer);
}

/* The close record bypasses the batch, because it must reach even a viewer whose backlog is dropped. */
static void on_closed(struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	struct viewer_sink *viewer = (struct viewer_sink *)sink;
	struct hg_buf record = { 0 };

	flush(viewer);
	hg_record_write_close(conn->conn, &record);
	hg_outbox_put_close(viewer->outbox, hg_tap_state(sink, conn)->segment_id, hg_buf_span(&record));
	hg_buf_fini(&record);
}

static void follow_subscription(struct viewer_sink *viewer)
{
	static const struct hg_tap_sink_type type = { .admit = admit,
						      .write = write_records,
						      .closed = on_closed };
	struct hg_subscription now = hg_outbox_subscription(viewer->outbox);

	if (viewer->lost)
		hg_outbox_lose(viewer->outbox, viewer->lost);
	viewer->lost = 0;
	if (now.segment != viewer->subscription.segment)
		flush(viewer);
	if (now.segment != viewer->subscription.segment || now.selection != viewer->subscription.selection)
		viewer->has_snapshot[0] = viewer->has_snapshot[1] = false;
	if (now.first_segment && !viewer->sink.tap)
		hg_tap_attach(&viewer->part->tap, &viewer->sink, &type);
	else if (!now.first_segment && viewer->sink.tap)
		hg_tap_detach(&viewer->sink);
	viewer->sink.hides_addresses = !now.sees_addresses;
	if (now.segment)
		hg_tap_begin_segment(&viewer->sink, now.segment);
	viewer->subscription = now;
}

/* A viewer learns of every connection, and gets a snapshot of those that it has selected. */
static void open_connections(struct viewer_sink *viewer)
{
	struct hg_tap_conn *conn;

	TAILQ_FOREACH(conn, &viewer->part->tap.conns, entry) {
		hg_tap_open(&viewer->sink, conn);
		for (size_t i = 0; i < HG_COUNT(viewer->has_snapshot); i++)
			if (!viewer->has_snapshot[i] && conn->conn->id == viewer->subscription.selected[i])
				viewer->has_snapshot[i] =
					hg_tap_try_snapshot(&viewer->sink, conn, &viewer->part->budget);
	}
}

static void on_tick(uv_timer_t *timer)
{
	struct hg_feed_part *part = timer->data;
	uint64_t now_ms = uv_now(timer->loop);
	bool has_viewers = false, is_read = false;
	struct hg_tap_conn *conn;

	for (struct viewer_sink *viewer = part->viewers; viewer < part->viewers + HG_FEED_VIEWERS; viewer++) {
		follow_subscription(viewer);
		has_viewers |= viewer->subscription.first_segment != 0;
		if (viewer->subscription.segment) {
			open_connections(viewer);
			is_read = true;
		}
	}
	if (is_read && now_ms >= part->next_statistics_ms) {
		part->next_statistics_ms = now_ms - now_ms % STATISTICS_MS + STATISTICS_MS;
		TAILQ_FOREACH(conn, &part->tap.conns, entry)
			add_statistics(part, conn);
	}
	for (size_t slot = 0; slot < HG_FEED_VIEWERS; slot++)
		flush(&part->viewers[slot]);
	if (!has_viewers)
		uv_timer_stop(timer);
}

static void wake_there(void *arg)
{
	struct hg_feed_part *part = arg;

	part->is_waking = false;
	if (!uv_is_active((uv_handle_t *)&part->timer))
		uv_timer_start(&part->timer, on_tick, 0, TICK_MS);
}

void hg_feed_part_wake(struct hg_feed_part *part)
{
	if (!atomic_exchange(&part->is_waking, true))
		hg_thread_post(part->worker->thread, wake_there, part);
}

struct hg_feed_part *hg_feed_part_new(struct hg_worker *worker, struct hg_outbox outboxes[HG_FEED_VIEWERS])
{
	static const struct hg_tap_sink_type counter = { .admit = count, .closed = send_last_statistics };
	struct hg_feed_part *part = HG_NEW(struct hg_feed_part);

	part->worker = worker;
	part->budget.one_part_in = SNAPSHOT_SHARE;
	for (size_t slot = 0; slot < HG_FEED_VIEWERS; slot++)
		part->viewers[slot] = (struct viewer_sink){ .part = part, .outbox = &outboxes[slot] };
	hg_tap_init(&part->tap, worker->inspector, false);
	hg_tap_attach(&part->tap, &part->counter, &counter);
	uv_timer_init(hg_thread_loop(worker->thread), &part->timer);
	part->timer.data = part;
	return part;
}

static void release(uv_handle_t *timer)
{
	free(timer->data);
}

void hg_feed_part_free(struct hg_feed_part *part)
{
	hg_tap_fini(&part->tap);
	for (size_t slot = 0; slot < HG_FEED_VIEWERS; slot++)
		hg_buf_fini(&part->viewers[slot].batch.bytes);
	uv_close((uv_handle_t *)&part->timer, release);
}
