/* One bound, gateway.max_buffer_megabytes, on what all connections of all workers hold together: unfinished
 * frames, queues, and data that came out of order. Each worker adds up its own part many times a second. Past
 * half of the bound, senders are held back sooner. Past the bound, those who hold most are disconnected,
 * strangers before players. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <uv.h>

struct hg_worker;

/* A worker's part. Other workers read what is atomic. */
struct hg_budget {
	bool is_tight;

	/* private */
	uv_timer_t timer;
	atomic_size_t held_bytes, leaving_bytes;
	atomic_uint_fast64_t worst_rank;
};

/* On the worker's thread, while it has a net. */
void hg_budget_start(struct hg_worker *worker);
void hg_budget_stop(struct hg_worker *worker);
