#include "gateway/services/record/part.h"

#include "base/alloc.h"
#include "base/clock.h"

enum { SLICE_US = 1000 };

static void submit(struct hg_recording_batch **batch)
{
	if (*batch)
		hg_recording_submit(*batch);
	*batch = NULL;
}

static void flush(struct hg_recording_sink *self)
{
	submit(&self->earlier_batch);
	submit(&self->batch);
}

/* Neither count ever falls, so their sum is different for each segment. */
static uint64_t id_of(struct hg_recording_segment segment)
{
	return 1 + segment.file + segment.losses;
}

/* Returns false while the recording is paused after a loss. */
static bool begin_batch(struct hg_recording_sink *self)
{
	if (self->batch)
		return true;
	self->batch = hg_recording_new_batch(self->recording);
	if (self->batch && id_of(self->batch->segment) != self->sink.segment_id) {
		submit(&self->earlier_batch);
		self->earlier_segment = self->segment;
		self->segment = self->batch->segment;
		if (self->segment.losses != self->earlier_segment.losses)
			self->resumed_id = id_of(self->segment);
		hg_tap_begin_segment(&self->sink, id_of(self->segment));
	}
	return self->batch;
}

/* Whether the connection's next record can go to the file before the latest rotation. If so, it will. */
static bool stay_behind(struct hg_recording_sink *self, struct hg_sink_state *state)
{
	if (state->segment_id != id_of(self->earlier_segment))
		return false;
	if (!self->earlier_batch)
		self->earlier_batch = hg_recording_new_earlier_batch(self->recording, self->earlier_segment);
	state->is_behind = self->earlier_batch;
	return state->is_behind;
}

static bool records(const struct hg_recording_sink *self, const struct hg_conn *conn)
{
	return self->recording && (!self->conn_id || self->conn_id == conn->id);
}

/* Everyone needs a snapshot in a new segment, and all at once they would stop a full worker for a second.
 * Until a connection's turn comes, it stays in the earlier file after a rotation, and its gap goes on after a
 * loss. */
static bool admit(struct hg_tap_sink *sink, struct hg_tap_conn *conn, const struct hg_packet *packet)
{
	struct hg_recording_sink *self = (struct hg_recording_sink *)sink;
	struct hg_sink_state *state = hg_tap_state(sink, conn);

	(void)packet;
	state->is_behind = false;
	if (!records(self, conn->conn) || state->is_waiting || !begin_batch(self))
		return false;
	if (hg_tap_is_open(sink, conn))
		return true;

	bool has_room = !hg_recording_is_congested(self->recording);

	if (has_room && (!state->segment_id || hg_tap_try_snapshot(sink, conn, &self->budget)))
		return true;
	if (stay_behind(self, state) || (has_room && state->segment_id >= self->resumed_id))
		return true;
	hg_recording_count_lost(self->recording, 1);
	state->lost++;
	return false;
}

static void write_records(struct hg_tap_sink *sink, struct hg_tap_conn *conn,
			  const struct hg_tap_output *output)
{
	struct hg_recording_sink *self = (struct hg_recording_sink *)sink;
	struct hg_recording_batch **batch =
		hg_tap_state(sink, conn)->is_behind ? &self->earlier_batch : &self->batch;
	bool is_full = hg_record_batch_add(&(*batch)->content, output);

	/* A first packet goes out at once, so that connections on different workers keep their order. */
	if (output->packet && (is_full || conn->packets == 1))
		submit(batch);
}

static void stop(struct hg_recording_sink *self)
{
	struct hg_tap_conn *conn;

	if (!self->recording)
		return;
	TAILQ_FOREACH(conn, &self->sink.tap->conns, entry) {
		hg_tap_state(&self->sink, conn)->is_behind = false;
		if (hg_tap_state(&self->sink, conn)->lost && begin_batch(self))
			hg_tap_mark_gap(&self->sink, conn);
	}
	flush(self);
	hg_tap_detach(&self->sink);
	self->recording = NULL;
	self->next_waiting = NULL;
}

static void on_closed(struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	struct hg_recording_sink *self = (struct hg_recording_sink *)sink;
	struct hg_recording *recording = self->recording;
	struct hg_sink_state *state = hg_tap_state(sink, conn);

	state->is_behind = false;
	if (conn == self->next_waiting)
		self->next_waiting = TAILQ_NEXT(conn, entry);
	if (conn->packets && records(self, conn->conn) && begin_batch(self) &&
	    (hg_tap_is_open(sink, conn) || state->lost || stay_behind(self, state)))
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
	*self = (struct hg_recording_sink){ .recording = recording,
					    .conn_id = conn_id,
					    .budget = { .one_part_in = 2,
							.burst_us = 2 * (int64_t)SLICE_US } };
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
