/* A thread that writes, behind a bounded queue, so that its callers never wait for a disk or a terminal. The
 * log, the audit log, the key log and the recorder each have one. What does not fit in the queue is refused.
 * Everything here is for any thread, but the calls that wait are not for a worker. */
#pragma once

#include "base/buf.h"
#include "base/runtime/thread.h"

enum { HG_ASYNC_WRITER_RETRY_MS = 1000 };

/* The callbacks run on the writer's thread. A writer that only takes jobs needs none. */
struct hg_async_writer_options {
	const char *thread_name;
	size_t max_bytes;
	/* Writes the front of `bytes`, and returns how many are done with. After 0, the rest stays queued and
	 * is offered again a second later. */
	size_t (*write)(void *user, struct hg_span bytes);
	/* Learns how many appends were refused since its last call, and may add a note on that to `out`,
	 * which is written next. Returns true to be called again within a second. */
	bool (*report)(void *user, size_t refused, struct hg_buf *out);
	void *user;
};

struct hg_async_writer *hg_async_writer_new(const struct hg_async_writer_options *options,
					    struct hg_error *err);
/* Waits for a last attempt to write what is queued. Takes NULL. */
void hg_async_writer_free(struct hg_async_writer *writer);

/* Copies the bytes into the queue, unless that is already full. */
void hg_async_writer_append(struct hg_async_writer *writer, struct hg_span bytes);
/* Queues a job that does its own writing, and counts `bytes` against the bound until it has run. Returns
 * false if they do not fit; a job of 0 bytes always does. Jobs run in order. */
bool hg_async_writer_submit(struct hg_async_writer *writer, size_t bytes, hg_job_fn *job, void *arg);
size_t hg_async_writer_queued_bytes(const struct hg_async_writer *writer);

/* Waits until the jobs so far have run, and the bytes so far have been offered to `write`. */
void hg_async_writer_flush(struct hg_async_writer *writer);
/* The same, but returns false once nothing has been written for patience_s. Freeing the writer would then
 * wait too. */
bool hg_async_writer_try_flush(struct hg_async_writer *writer, int patience_s);
