/* A thread with a libuv loop, and the command queue through which other threads reach what it owns. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <uv.h>

#include "base/error.h"

struct hg_thread;

typedef void hg_job_fn(void *arg);

/* The signals that a thread other than the main one blocks: all but the faults. A fault that is blocked ends
 * the process without its handler, which restores the terminal. */
void hg_thread_signals(sigset_t *blocked);

/* It runs with those signals blocked. */
struct hg_thread *hg_thread_new(const char *name, struct hg_error *err);
/* Runs what was posted, and waits until the loop has no handles left. Nothing may be posted after it. */
void hg_thread_free(struct hg_thread *thread);

uv_loop_t *hg_thread_loop(struct hg_thread *thread);

/* From any thread. Jobs run in order. The queue is as bounded as the callers are: each has a stated number
 * of jobs under way. */
void hg_thread_post(struct hg_thread *thread, hg_job_fn *job, void *arg);
/* Posts and waits, so it is not for a worker. */
void hg_thread_call(struct hg_thread *thread, hg_job_fn *job, void *arg);
