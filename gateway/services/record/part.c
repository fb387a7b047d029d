#include "gateway/services/record/part.h"

#include "base/alloc.h"
#include "base/clock.h"

enum { SLICE_US = 1000 };

static void flush(struct hg_recording_sink *self)
{
	if (self->batch)
		hg_recording_submit(self->batch);
	self->batch = NULL;
}

/* Returns false while the recording is paused after a loss. */
static bool begin_batch(struct hg_recording_sink *self)
{
	if (self->batch)
		return true;
	self->batch = hg_recording_new_batch(self->recording);
	/* Neither count ever falls, so their sum is different for each segment. */
	if (self->batch)
		hg_tap_begin_segment(&self->sink,
				     1 + self->batch->segment.file + self->batch->segment.losses);
	return self->batch;
}

static bool records(const struct hg_recording_sink *self, const struct hg_conn *conn)
{
	return self->recording && (!self->conn_id || self->conn_id == conn->id);
}

static bool admit(struct hg_tap_sink *sink, struct hg_tap_conn *conn, const struct hg_packet *packet)
{
	struct hg_recording_sink *self = (struct hg_recording_sink *)sink;

	(void)packet;
	if (!records(self, conn->conn) || hg_tap_state(sink, conn)->is_waiting || !begin_batch(self))
		return false;
	if (hg_tap_is_open(sink, conn) || !hg_recording_is_congested(self->recording))
		return true;
	hg_tap_state(sink, conn)->lost++;
	return false;
}

static void write_records(struct hg_tap_sink *sink, struct hg_tap_conn *conn,
			  const struct hg_tap_output *output)
{
	struct hg_recording_sink *self = (struct hg_recording_sink *)sink;
	bool is_full = hg_record_batch_add(&self->batch->content, output);

	/* A first packet goes out at once, so that connections on different workers keep their order. */
	if (output->packet && (is_full || conn->packets == 1))
		flush(self);
}

static void stop(struct hg_recording_sink *self)
{
	struct hg_tap_conn *conn;

	if (!self->recording)
		return;
	TAILQ_FOREACH(conn, &self->sink.tap->conns, entry)
		if (hg_tap_state(&self->sink, conn)->lost && begin_batch(self))
			hg_tap_mark_gap(&self->sink, conn);
	flush(self);
	hg_tap_detach(&self->sink);
	self->recording = NULL;
	self->next_waiting = NULL;
}

static void on_closed(struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	struct hg_recording_sink *self = (struct hg_recording_sink *)sink;
	struct hg_recording *recording = self->recording;

	if (conn == self->next_waiting)
		self->next_waiting = TAILQ_NEXT(conn, entry);
	if (conn->packets && records(self, conn->conn) && begin_batch(self) &&
	    (hg_tap_is_open(sink, conn) || hg_tap_state(sink, conn)->lost))
		hg_tap_close(sink, conn);
	if (self->conn_id == conn->conn->id) {
		stop(self);
		hg_recording_end(recording);
	}
}

static bool has_conn(const struct hg_recorder_part *part, uint64_t conn_id)
{
	struct hg_conn *conn = hg_inspector_next(part->worker->inspector, NULL);

	while (conn && conn->id != conn_id)
		conn = hg_inspector_next(part->worker->inspector, conn);
	return conn;
}

bool hg_recorder_part_start(struct hg_recorder_part *part, size_t slot, struct hg_recording *recording,
			    uint64_t conn_id)
{
	static const struct hg_tap_sink_type type = {
		.admit = admit, .write = write_records, .closed = on_closed, .opens_with_snapshot = true
	};
	struct hg_recording_sink *self = &part->recordings[slot];
	struct hg_tap_conn *conn;

	if (conn_id && !has_conn(part, conn_id))
		return false;
	*self = (struct hg_recording_sink){ .recording = recording, .conn_id = conn_id };
	hg_tap_attach(&part->tap, &self->sink, &type);
	TAILQ_FOREACH(conn, &part->tap.conns, entry)
		hg_tap_state(&self->sink, conn)->is_waiting = !conn_id;
	self->next_waiting = TAILQ_FIRST(&part->tap.conns);
	return true;
}

bool hg_recorder_part_open_some(struct hg_recorder_part *part, size_t slot)
{
	struct hg_recording_sink *self = &part->recordings[slot];

	for (int64_t end_us = hg_steady_us() + SLICE_US; self->next_waiting && hg_steady_us() < end_us;) {
		struct hg_tap_conn *conn = self->next_waiting;

		self->next_waiting = TAILQ_NEXT(conn, entry);
		hg_tap_state(&self->sink, conn)->is_waiting = false;
		if (admit(&self->sink, conn, NULL))
			hg_tap_open(&self->sink, conn);
		flush(self);
	}
	return self->next_waiting;
}

void hg_recorder_part_stop(struct hg_recorder_part *part, size_t slot)
{
	stop(&part->recordings[slot]);
}

bool hg_recorder_part_records(const struct hg_recorder_part *part, const struct hg_conn *conn)
{
	for (size_t slot = 0; slot < HG_RECORDINGS; slot++)
		if (records(&part->recordings[slot], conn))
			return true;
	return false;
}

static void on_tick(uv_timer_t *timer)
{
	struct hg_recorder_part *part = timer->data;

	for (size_t slot = 0; slot < HG_RECORDINGS; slot++)
		flush(&part->recordings[slot]);
	hg_flight_sink_tick(&part->flights);
}

struct hg_recorder_part *hg_recorder_part_new(struct hg_worker *worker, struct hg_visits *visits)
{
	struct hg_recorder_part *part = HG_NEW(struct hg_recorder_part);
	uv_loop_t *loop = hg_thread_loop(worker->thread);

	part->worker = worker;
	hg_tap_init(&part->tap, worker->inspector, false);
	hg_flight_sink_init(&part->flights, &part->tap, visits, loop);
	uv_timer_init(loop, &part->timer);
	part->timer.data = part;
	uv_timer_start(&part->timer, on_tick, HG_FLIGHT_TICK_MS, HG_FLIGHT_TICK_MS);
	return part;
}

static void release(uv_handle_t *timer)
{
	free(timer->data);
}

void hg_recorder_part_free(struct hg_recorder_part *part)
{
	for (size_t slot = 0; slot < HG_RECORDINGS; slot++)
		stop(&part->recordings[slot]);
	hg_tap_fini(&part->tap);
	uv_close((uv_handle_t *)&part->timer, release);
}
