#include "base/runtime/async_writer.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/alloc.h"

enum { KEEP_BYTES = 64 << 10 };

struct hg_async_writer {
	struct hg_async_writer_options options;
	struct hg_thread *thread;
	atomic_size_t queued_bytes, writes;

	pthread_mutex_t lock; /* guards this group, and is never held during a write */
	pthread_cond_t flushed;
	struct hg_buf queue;
	size_t refused, flushes_asked, flushes_done;
	bool is_waking;

	/* Only the writer's thread uses these. */
	struct hg_buf batch;
	uv_timer_t retry;
};

struct sized_job {
	struct hg_async_writer *writer;
	size_t bytes;
	hg_job_fn *run;
	void *arg;
};

/* What cannot be written stays in the batch. */
static bool write_batch(struct hg_async_writer *writer)
{
	struct hg_span rest = hg_buf_span(&writer->batch);

	for (size_t done; rest.len && (done = writer->options.write(writer->options.user, rest));) {
		rest = hg_span_skip(rest, done);
		writer->queued_bytes -= done;
		writer->writes++;
	}
	if (rest.len)
		hg_buf_drop(&writer->batch, writer->batch.len - rest.len);
	else
		hg_buf_clear(&writer->batch, KEEP_BYTES);
	return !rest.len;
}

/* Swaps the empty batch with the queue. Returns whether `report` wants another call. */
static bool take_queue(struct hg_async_writer *writer)
{
	struct hg_buf empty = writer->batch;

	pthread_mutex_lock(&writer->lock);
	size_t refused = writer->refused, taken = writer->queue.len;

	writer->batch = writer->queue;
	writer->queue = empty;
	writer->refused = 0;
	writer->is_waking = false;
	pthread_mutex_unlock(&writer->lock);

	bool again = writer->options.report &&
		     writer->options.report(writer->options.user, refused, &writer->batch);

	writer->queued_bytes += writer->batch.len - taken;
	return again;
}

static void on_retry(uv_timer_t *timer);

static void drain(void *arg)
{
	struct hg_async_writer *writer = arg;
	bool again = !write_batch(writer);

	if (!again) {
		again = take_queue(writer);
		again |= !write_batch(writer);
	}
	if (again && !uv_is_active((uv_handle_t *)&writer->retry))
		uv_timer_start(&writer->retry, on_retry, HG_ASYNC_WRITER_RETRY_MS, 0);
}

static void on_retry(uv_timer_t *timer)
{
	drain(timer->data);
}

void hg_async_writer_append(struct hg_async_writer *writer, struct hg_span bytes)
{
	pthread_mutex_lock(&writer->lock);
	if (writer->queued_bytes < writer->options.max_bytes) {
		writer->queued_bytes += bytes.len;
		hg_buf_add(&writer->queue, bytes);
	} else if (bytes.len) {
		writer->refused++;
	}
	if (!writer->is_waking)
		hg_thread_post(writer->thread, drain, writer);
	writer->is_waking = true;
	pthread_mutex_unlock(&writer->lock);
}

static void run_job(void *arg)
{
	struct sized_job *job = arg;

	job->run(job->arg);
	job->writer->queued_bytes -= job->bytes;
	job->writer->writes++;
	free(job);
}

bool hg_async_writer_submit(struct hg_async_writer *writer, size_t bytes, hg_job_fn *job, void *arg)
{
	if (atomic_fetch_add(&writer->queued_bytes, bytes) + bytes > writer->options.max_bytes && bytes) {
		writer->queued_bytes -= bytes;
		return false;
	}

	struct sized_job *sized = HG_NEW(struct sized_job);

	*sized = (struct sized_job){ writer, bytes, job, arg };
	hg_thread_post(writer->thread, run_job, sized);
	return true;
}

size_t hg_async_writer_queued_bytes(const struct hg_async_writer *writer)
{
	return writer->queued_bytes;
}

void hg_async_writer_flush(struct hg_async_writer *writer)
{
	hg_thread_call(writer->thread, drain, writer);
}

static void drain_and_signal(void *arg)
{
	struct hg_async_writer *writer = arg;

	drain(writer);
	pthread_mutex_lock(&writer->lock);
	writer->flushes_done++;
	pthread_cond_broadcast(&writer->flushed);
	pthread_mutex_unlock(&writer->lock);
}

bool hg_async_writer_try_flush(struct hg_async_writer *writer, int patience_s)
{
	pthread_mutex_lock(&writer->lock);
	size_t ticket = ++writer->flushes_asked, writes;
	struct timespec until;

	hg_thread_post(writer->thread, drain_and_signal, writer);
	do {
		writes = writer->writes;
		clock_gettime(CLOCK_MONOTONIC, &until);
		until.tv_sec += patience_s;
		while (writer->flushes_done < ticket &&
		       !pthread_cond_clockwait(&writer->flushed, &writer->lock, CLOCK_MONOTONIC, &until))
			continue;
	} while (writer->flushes_done < ticket && writes != writer->writes);

	bool is_done = writer->flushes_done >= ticket;

	pthread_mutex_unlock(&writer->lock);
	return is_done;
}

static void start(void *arg)
{
	struct hg_async_writer *writer = arg;

	uv_timer_init(hg_thread_loop(writer->thread), &writer->retry);
	writer->retry.data = writer;
}

static void finish(void *arg)
{
	struct hg_async_writer *writer = arg;

	drain(writer);
	uv_close((uv_handle_t *)&writer->retry, NULL);
}

struct hg_async_writer *hg_async_writer_new(const struct hg_async_writer_options *options,
					    struct hg_error *err)
{
	struct hg_thread *thread = hg_thread_new(options->thread_name, err);

	if (!thread)
		return NULL;

	struct hg_async_writer *writer = HG_NEW(struct hg_async_writer);

	writer->options = *options;
	writer->thread = thread;
	pthread_mutex_init(&writer->lock, NULL);
	pthread_cond_init(&writer->flushed, NULL);
	hg_thread_post(thread, start, writer);
	return writer;
}

void hg_async_writer_free(struct hg_async_writer *writer)
{
	if (!writer)
		return;
	hg_thread_post(writer->thread, finish, writer);
	hg_thread_free(writer->thread);
	hg_buf_fini(&writer->batch);
	hg_buf_fini(&writer->queue);
	pthread_cond_destroy(&writer->flushed);
	pthread_mutex_destroy(&writer->lock);
	free(writer);
}
