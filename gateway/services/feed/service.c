/* The feed's thread: the viewers' sockets. */
#include "gateway/service.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "gateway/services/feed/part.h"

/* A viewer that sends a longer line is disconnected. One that has not read for FROZEN_MS makes room for a
 * newcomer. */
enum { LINE_BYTES = 256, FROZEN_MS = 10000, SAMPLE_MS = 500 };

struct viewer {
	struct hg_feed *feed;
	struct hg_outbox *outbox;
	uv_pipe_t pipe;
	uv_write_t write;
	struct hg_buf sending; /* empty unless a write is under way */
	char input[LINE_BYTES], line[LINE_BYTES];
	size_t line_bytes;
	uint64_t read_ms; /* when it was last seen to read, or to have nothing left to read */
	/* What waited for it at the latest sample, in the kernel and in libuv. */
	int socket_bytes;
	size_t queued_bytes;
};

struct hg_feed {
	struct hg_gateway *gateway;
	struct hg_thread *thread;
	uv_async_t wake;
	uv_timer_t sampler; /* runs while there are viewers */
	struct hg_outbox outboxes[HG_FEED_VIEWERS];
	struct viewer *viewers[HG_FEED_VIEWERS]; /* NULL where the slot is free */
};

struct admission {
	struct hg_feed *feed;
	int fd;
	struct hg_span early;
	bool sees_addresses;
	struct hg_error *err;
	bool ok;
};

static void free_viewer(uv_handle_t *pipe)
{
	struct viewer *viewer = pipe->data;

	hg_buf_fini(&viewer->sending);
	free(viewer);
}

static bool is_dropped(const struct viewer *viewer)
{
	return uv_is_closing((const uv_handle_t *)&viewer->pipe);
}

static void drop(struct viewer *viewer)
{
	if (is_dropped(viewer))
		return;
	hg_outbox_close(viewer->outbox);
	viewer->feed->viewers[viewer->outbox - viewer->feed->outboxes] = NULL;
	uv_close((uv_handle_t *)&viewer->pipe, free_viewer);
}

/* A write that completes proves nothing, since the socket's buffer takes minutes of a quiet feed. Only a
 * backlog that shrinks shows that the viewer reads, so it is sampled on both sides of each write. */
static void sample_backlog(struct viewer *viewer)
{
	size_t queued_bytes = uv_stream_get_write_queue_size((uv_stream_t *)&viewer->pipe);
	int socket_bytes = 0;
	uv_os_fd_t fd;

	if (!uv_fileno((uv_handle_t *)&viewer->pipe, &fd))
		ioctl(fd, SIOCOUTQ, &socket_bytes);
	if ((!socket_bytes && !queued_bytes) || socket_bytes < viewer->socket_bytes ||
	    queued_bytes < viewer->queued_bytes)
		viewer->read_ms = uv_now(viewer->pipe.loop);
	viewer->socket_bytes = socket_bytes;
	viewer->queued_bytes = queued_bytes;
}

static void on_sample(uv_timer_t *sampler)
{
	struct hg_feed *feed = sampler->data;
	bool has_viewers = false;

	for (size_t slot = 0; slot < HG_FEED_VIEWERS; slot++) {
		if (feed->viewers[slot]) {
			sample_backlog(feed->viewers[slot]);
			has_viewers = true;
		}
	}
	if (!has_viewers)
		uv_timer_stop(sampler);
}

static void on_written(uv_write_t *write, int status)
{
	struct viewer *viewer = write->handle->data;

	hg_buf_fini(&viewer->sending);
	if (status)
		drop(viewer);
	else if (!is_dropped(viewer))
		uv_async_send(&viewer->feed->wake);
}

static void send_more(struct viewer *viewer)
{
	if (viewer->sending.len)
		return;
	viewer->sending = hg_outbox_take(viewer->outbox);

	uv_buf_t bytes = { .base = (char *)viewer->sending.p, .len = viewer->sending.len };

	if (!bytes.len)
		return;
	sample_backlog(viewer);
	if (uv_write(&viewer->write, (uv_stream_t *)&viewer->pipe, &bytes, 1, on_written))
		drop(viewer);
	else
		sample_backlog(viewer);
}

static void on_wake(uv_async_t *wake)
{
	struct hg_feed *feed = wake->data;

	for (size_t slot = 0; slot < HG_FEED_VIEWERS; slot++)
		if (feed->viewers[slot])
			send_more(feed->viewers[slot]);
}

static void refuse_line(struct viewer *viewer)
{
	hg_log(HG_WARNING, "a viewer was disconnected: after `watch`, each line must be like {\"show\":12}");
	drop(viewer);
}

static void handle_line(struct viewer *viewer)
{
	struct hg_span line = hg_text_trim(hg_span(viewer->line, viewer->line_bytes));

	viewer->line_bytes = 0;
	if (!line.len)
		return;

	json_t *json = json_loadb((const char *)line.p, line.len, JSON_REJECT_DUPLICATES, NULL);
	json_int_t conn_id, beside = 0;

	if (json && !json_unpack(json, "{sI s?I!}", "show", &conn_id, "beside", &beside) && conn_id >= 0 &&
	    beside >= 0)
		hg_outbox_select(viewer->outbox, conn_id, beside);
	else
		refuse_line(viewer);
	json_decref(json);
}

static void handle_input(struct viewer *viewer, struct hg_span bytes)
{
	for (size_t i = 0; i < bytes.len && !is_dropped(viewer); i++) {
		if (bytes.p[i] == '\n')
			handle_line(viewer);
		else if (viewer->line_bytes == LINE_BYTES)
			refuse_line(viewer);
		else
			viewer->line[viewer->line_bytes++] = (char)bytes.p[i];
	}
}

static void on_alloc(uv_handle_t *pipe, size_t suggested, uv_buf_t *room)
{
	struct viewer *viewer = pipe->data;

	(void)suggested;
	*room = uv_buf_init(viewer->input, sizeof viewer->input);
}

static void on_read(uv_stream_t *pipe, ssize_t count, const uv_buf_t *room)
{
	if (count < 0)
		drop(pipe->data);
	else
		handle_input(pipe->data, hg_span(room->base, count));
}

static void add_viewer(struct hg_feed *feed, size_t slot, int fd, struct hg_span early, bool sees_addresses)
{
	struct viewer *viewer = feed->viewers[slot] = HG_NEW(struct viewer);

	viewer->feed = feed;
	viewer->outbox = &feed->outboxes[slot];
	uv_pipe_init(hg_thread_loop(feed->thread), &viewer->pipe, false);
	viewer->pipe.data = viewer;
	if (uv_pipe_open(&viewer->pipe, fd)) {
		close(fd);
		drop(viewer);
		return;
	}
	viewer->read_ms = uv_now(viewer->pipe.loop);
	if (!uv_is_active((uv_handle_t *)&feed->sampler))
		uv_timer_start(&feed->sampler, on_sample, SAMPLE_MS, SAMPLE_MS);
	hg_outbox_open(viewer->outbox, sees_addresses);
	/* At once, so that the stream's header is never in a backlog that is dropped. */
	send_more(viewer);
	if (uv_read_start((uv_stream_t *)&viewer->pipe, on_alloc, on_read))
		drop(viewer);
	handle_input(viewer, early);
	for (size_t i = 0; i < feed->gateway->worker_count; i++)
		hg_feed_part_wake(hg_service_part(&feed->gateway->workers[i], &hg_feed_service));
}

/* A free slot, or else that of the viewer that has been frozen longest, or else HG_FEED_VIEWERS. */
static size_t make_room(struct hg_feed *feed)
{
	size_t idlest = 0;

	for (size_t slot = 0; slot < HG_FEED_VIEWERS; slot++) {
		if (!feed->viewers[slot])
			return slot;
		sample_backlog(feed->viewers[slot]);
		if (feed->viewers[slot]->read_ms < feed->viewers[idlest]->read_ms)
			idlest = slot;
	}
	if (uv_now(feed->sampler.loop) - feed->viewers[idlest]->read_ms < FROZEN_MS)
		return HG_FEED_VIEWERS;
	hg_log(HG_INFO, "a viewer that had stopped reading was disconnected, to make room for a new one");
	drop(feed->viewers[idlest]);
	return idlest;
}

static void admit_there(void *arg)
{
	struct admission *admission = arg;
	struct hg_feed *feed = admission->feed;
	size_t slot = make_room(feed);

	if (slot == HG_FEED_VIEWERS) {
		hg_error_set(admission->err, "%d viewers are watching, which is the most; close one",
			     HG_FEED_VIEWERS);
		return;
	}

	int fd = fcntl(admission->fd, F_DUPFD_CLOEXEC, 0);

	admission->ok = fd >= 0 || hg_fail(admission->err, "cannot take a viewer: %s", strerror(errno));
	if (admission->ok)
		add_viewer(feed, slot, fd, admission->early, admission->sees_addresses);
}

bool hg_feed_admit(struct hg_feed *feed, int fd, struct hg_span early, bool sees_addresses,
		   struct hg_error *err)
{
	struct admission admission = { feed, fd, early, sees_addresses, err, false };

	hg_thread_call(feed->thread, admit_there, &admission);
	return admission.ok;
}

static void begin(void *arg)
{
	struct hg_feed *feed = arg;

	uv_async_init(hg_thread_loop(feed->thread), &feed->wake, on_wake);
	uv_timer_init(hg_thread_loop(feed->thread), &feed->sampler);
	feed->wake.data = feed->sampler.data = feed;
}

static void drop_viewers(void *arg)
{
	struct hg_feed *feed = arg;

	for (size_t slot = 0; slot < HG_FEED_VIEWERS; slot++)
		if (feed->viewers[slot])
			drop(feed->viewers[slot]);
}

/* A dashboard that stayed with an old process would miss every newcomer. */
static void retire(void *feed)
{
	hg_thread_call(((struct hg_feed *)feed)->thread, drop_viewers, feed);
}

static void end(void *arg)
{
	struct hg_feed *feed = arg;

	drop_viewers(feed);
	uv_close((uv_handle_t *)&feed->wake, NULL);
	uv_close((uv_handle_t *)&feed->sampler, NULL);
}

static void *open_feed(struct hg_gateway *gateway, struct hg_error *err)
{
	struct hg_thread *thread = hg_thread_new("hygate-feed", err);

	if (!thread)
		return NULL;

	struct hg_feed *feed = HG_NEW(struct hg_feed);

	feed->gateway = gateway;
	feed->thread = thread;
	for (size_t slot = 0; slot < HG_FEED_VIEWERS; slot++)
		hg_outbox_init(&feed->outboxes[slot], &feed->wake);
	hg_thread_call(thread, begin, feed);
	return feed;
}

static void *attach(void *feed, struct hg_worker *worker)
{
	return hg_feed_part_new(worker, ((struct hg_feed *)feed)->outboxes);
}

static void detach(void *part)
{
	hg_feed_part_free(part);
}

static void close_feed(void *state)
{
	struct hg_feed *feed = state;

	hg_thread_call(feed->thread, end, feed);
	hg_thread_free(feed->thread);
	for (size_t slot = 0; slot < HG_FEED_VIEWERS; slot++)
		hg_outbox_fini(&feed->outboxes[slot]);
	free(feed);
}

/* It calls on the workers only for the control service, so it starts and stops with that. */
const struct hg_service hg_feed_service = {
	.open = open_feed,
	.attach = attach,
	.retire = retire,
	.detach = detach,
	.close = close_feed,
};
