/* One bound, gateway.max_buffer_megabytes, on what all connections of all workers hold together. Each worker
 * adds up its own part many times a second. Past half of the bound, senders are held back sooner.
 *
 * What the server sends can always be held back, so nobody is disconnected for it: a large frame reserves its
 * room before it is put together. What players make us hold (unfinished frames, queues, data that came out of
 * order) cannot, so past the bound those who hold most of that are disconnected, strangers before players. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <uv.h>

struct hg_session;
struct hg_worker;

/* A worker's part. Other workers read what is atomic. */
struct hg_budget {
	bool is_tight;

	/* private */
	uv_timer_t timer;
	int64_t reviewed_us, stalled_us;
	atomic_size_t inbound_bytes, outbound_bytes, leaving_bytes;
	atomic_uint_fast64_t worst_rank;
};

/* A session's part. */
struct hg_reservation {
	size_t bytes;
	bool is_waiting;
};

/* On the worker's thread, while it has a net. */
void hg_budget_start(struct hg_worker *worker);
void hg_budget_stop(struct hg_worker *worker);

/* For the `admit` of the session's sink. A frame that is read is always admitted, but if there is no room its
 * stream is held back until there is. */
bool hg_budget_admit(struct hg_session *session, int64_t stream, bool is_read);
/* When the session ends. */
void hg_budget_release(struct hg_session *session);
/* When the worker last came back from a pause in which it served nobody, by hg_steady_us(). */
int64_t hg_budget_stalled_us(struct hg_budget *budget, int64_t now_us);
