#include "captures/read_ahead.h"

#include <stdatomic.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/runtime/thread.h"

/* A batch is full at BATCH_BYTES, which its last event may overstep by one record's bytes. It also ends after
 * BATCH_RECORDS, so that the caller gets its turn in a capture of other traffic. */
enum { BATCHES = 8, BATCH_BYTES = 256 << 10, BATCH_RECORDS = 8192, CACHE_LINE_BYTES = 64 };

/* The caller sees a copy of each flow, since the reading may have changed or freed its own by then. */
struct copy {
	struct hg_flow flow;
	LIST_ENTRY(copy) link;
};

enum kind { OPENED, DATA, BROKEN, CLOSED, COMMENT };

/* In a batch, its bytes follow it. */
struct event {
	enum kind kind;
	enum hg_dir dir;
	struct copy *copy;
	int64_t stream, time_us;
	uint64_t stream_bytes;
	size_t len;
};

struct batch {
	struct hg_buf events;
	double progress;
	bool is_last;
};

struct hg_read_ahead {
	const struct hg_flow_events *events;
	void *user;
	hg_read_step_fn *step;
	void *step_user;
	struct hg_thread *thread;
	uv_sem_t vacant, filled;
	atomic_bool stops;
	struct batch batches[BATCHES];

	/* The caller's. */
	size_t taken;
	double progress;
	bool discards;
	struct hg_buf comment;

	/* The reading's. It writes these for each record, so they lie apart from what the caller reads. */
	char apart[CACHE_LINE_BYTES];
	struct batch filling;
	size_t given, records;
	bool queues, has_comment;
	LIST_HEAD(, copy) open_copies;
};

static void raise_event(struct hg_read_ahead *ahead, const struct event *event, struct hg_span bytes)
{
	if (event->kind == COMMENT) {
		ahead->comment.len = 0;
		hg_buf_add(&ahead->comment, bytes);
		return;
	}

	struct hg_flow *flow = &event->copy->flow;

	flow->stream_bytes = event->stream_bytes;
	if (event->kind == OPENED)
		ahead->events->opened(ahead->user, flow);
	else if (event->kind == DATA)
		ahead->events->data(ahead->user, flow, event->dir, event->stream, bytes, event->time_us);
	else if (event->kind == BROKEN)
		ahead->events->broken(ahead->user, flow, event->dir, event->stream);
	else
		ahead->events->closed(ahead->user, flow);
}

static void take_event(struct hg_read_ahead *ahead, const struct event *event, struct hg_span bytes)
{
	if (!ahead->discards)
		raise_event(ahead, event, bytes);
	if (event->kind == CLOSED)
		free(event->copy);
}

static void give_batch(struct hg_read_ahead *ahead)
{
	uv_sem_wait(&ahead->vacant);

	struct batch *slot = &ahead->batches[ahead->given++ % BATCHES];
	struct hg_buf used = slot->events;

	*slot = ahead->filling;
	uv_sem_post(&ahead->filled);
	ahead->filling.events = used;
	ahead->filling.events.len = ahead->records = 0;
}

static void give_event(struct hg_read_ahead *ahead, struct event event, struct hg_span bytes)
{
	if (!ahead->queues) {
		take_event(ahead, &event, bytes);
		return;
	}
	event.len = bytes.len;
	hg_buf_add(&ahead->filling.events, hg_span(&event, sizeof event));
	hg_buf_add(&ahead->filling.events, bytes);
	if (ahead->filling.events.len >= BATCH_BYTES)
		give_batch(ahead);
}

static struct event event_of(enum kind kind, const struct hg_flow *flow, enum hg_dir dir, int64_t stream)
{
	return (struct event){ .kind = kind,
			       .dir = dir,
			       .copy = flow->user,
			       .stream = stream,
			       .stream_bytes = flow->stream_bytes };
}

static void on_opened(void *user, struct hg_flow *flow)
{
	struct hg_read_ahead *ahead = user;
	struct copy *copy = HG_NEW(struct copy);

	copy->flow = *flow;
	flow->user = copy;
	LIST_INSERT_HEAD(&ahead->open_copies, copy, link);
	give_event(ahead, event_of(OPENED, flow, HG_INBOUND, 0), hg_span(NULL, 0));
}

static void on_data(void *user, struct hg_flow *flow, enum hg_dir dir, int64_t stream, struct hg_span bytes,
		    int64_t time_us)
{
	struct event event = event_of(DATA, flow, dir, stream);

	event.time_us = time_us;
	give_event(user, event, bytes);
}

static void on_broken(void *user, struct hg_flow *flow, enum hg_dir dir, int64_t stream)
{
	give_event(user, event_of(BROKEN, flow, dir, stream), hg_span(NULL, 0));
}

static void on_closed(void *user, struct hg_flow *flow)
{
	struct copy *copy = flow->user;

	LIST_REMOVE(copy, link);
	give_event(user, event_of(CLOSED, flow, HG_INBOUND, 0), hg_span(NULL, 0));
}

const struct hg_flow_events hg_read_ahead_events = { on_opened, on_data, on_broken, on_closed, NULL, NULL };

void hg_read_ahead_set_comment(struct hg_read_ahead *ahead, struct hg_span comment)
{
	if (comment.len || ahead->has_comment)
		give_event(ahead, (struct event){ .kind = COMMENT }, comment);
	ahead->has_comment = comment.len;
}

struct hg_span hg_read_ahead_comment(const struct hg_read_ahead *ahead)
{
	return hg_buf_span(&ahead->comment);
}

struct hg_read_ahead *hg_read_ahead_new(const struct hg_flow_events *events, void *user)
{
	struct hg_read_ahead *ahead = HG_NEW(struct hg_read_ahead);

	ahead->events = events;
	ahead->user = user;
	if (uv_sem_init(&ahead->vacant, BATCHES) || uv_sem_init(&ahead->filled, 0))
		abort();
	return ahead;
}

void hg_read_ahead_free(struct hg_read_ahead *ahead)
{
	ahead->discards = true;
	hg_read_ahead_stop(ahead);
	for (struct copy *copy = LIST_FIRST(&ahead->open_copies), *next; copy; copy = next) {
		next = LIST_NEXT(copy, link);
		free(copy);
	}
	for (size_t i = 0; i < BATCHES; i++)
		hg_buf_fini(&ahead->batches[i].events);
	hg_buf_fini(&ahead->filling.events);
	hg_buf_fini(&ahead->comment);
	uv_sem_destroy(&ahead->vacant);
	uv_sem_destroy(&ahead->filled);
	free(ahead);
}

static void read_on(void *arg)
{
	struct hg_read_ahead *ahead = arg;

	while (!atomic_load(&ahead->stops) && ahead->step(ahead->step_user, &ahead->filling.progress))
		if (++ahead->records == BATCH_RECORDS)
			give_batch(ahead);
	ahead->filling.is_last = true;
	give_batch(ahead);
	ahead->queues = false;
}

void hg_read_ahead_start(struct hg_read_ahead *ahead, hg_read_step_fn *step, void *user)
{
	struct hg_error err;

	ahead->thread = hg_thread_new("hg-capture", &err);
	if (!ahead->thread)
		return;
	ahead->step = step;
	ahead->step_user = user;
	ahead->queues = true;
	hg_thread_post(ahead->thread, read_on, ahead);
}

bool hg_read_ahead_is_running(const struct hg_read_ahead *ahead)
{
	return ahead->thread;
}

void hg_read_ahead_take(struct hg_read_ahead *ahead)
{
	uv_sem_wait(&ahead->filled);

	struct batch batch = ahead->batches[ahead->taken++ % BATCHES];
	struct event event;

	for (struct hg_span rest = hg_buf_span(&batch.events); rest.len;) {
		memcpy(&event, rest.p, sizeof event);
		take_event(ahead, &event, hg_span(rest.p + sizeof event, event.len));
		rest = hg_span_skip(rest, sizeof event + event.len);
	}
	ahead->progress = batch.progress;
	uv_sem_post(&ahead->vacant);
	if (batch.is_last) {
		hg_thread_free(ahead->thread);
		ahead->thread = NULL;
	}
}

double hg_read_ahead_progress(const struct hg_read_ahead *ahead)
{
	return ahead->progress;
}

void hg_read_ahead_stop(struct hg_read_ahead *ahead)
{
	atomic_store(&ahead->stops, true);
	while (ahead->thread)
		hg_read_ahead_take(ahead);
}
