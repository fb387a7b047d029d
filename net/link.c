#include <errno.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/rate.h"
#include "net/carrier.h"

/* A close waits LINGER_MS for stream 0 to be acknowledged, and leaves a longer reason out. Handshakes that
 * TLS refuses past a worker's burst are logged only at the debug level. */
enum { LINGER_MS = 2000, MAX_REASON_BYTES = 1000, REFUSAL_LOG_BURST = 5, REFUSAL_LOG_INTERVAL_MS = 10000 };
/* As many as the game uses. */
enum { WARM_STREAMS = 4 };

static void ignore_data(void *user, int64_t stream, struct hg_span bytes)
{
	(void)user, (void)stream, (void)bytes;
}

static void ignore_close(void *user, const struct hg_close *close)
{
	(void)user, (void)close;
}

static const struct hg_link_events nobody = { .data = ignore_data, .closed = ignore_close };

struct hg_link *hg_link_new(struct hg_net *net, enum hg_scheme scheme, bool dialled)
{
	struct hg_link *link = HG_NEW(struct hg_link);

	link->net = net;
	link->scheme = scheme;
	link->dialled = dialled;
	link->events = &nobody;
	link->deadline = HG_NEVER;
	hg_alarm_add(link);
	hg_link_stream(link, 0);
	LIST_INSERT_HEAD(&net->links, link, in_net);
	return link;
}

enum { HOT_BYTES = offsetof(struct hg_link, working_set) + sizeof(struct hg_working_set) };

void hg_link_warm(struct hg_link *link)
{
	static _Thread_local uintptr_t latest; /* bulk brings many datagrams of one link in a row */

	if (latest == (uintptr_t)link)
		return;
	latest = (uintptr_t)link;
	hg_prefetch(link, HOT_BYTES);
	hg_working_set_fetch(&link->working_set);
}

void hg_link_keep_warm(struct hg_link *link, const void *block, size_t bytes)
{
	hg_working_set_add(&link->working_set, block, bytes);
}

void hg_link_pair(struct hg_link *link, struct hg_link *other)
{
	hg_link_keep_warm(link, other, HOT_BYTES);
	hg_link_keep_warm(other, link, HOT_BYTES);
	hg_link_keep_warm(link, other->streams[0], sizeof **other->streams);
	hg_link_keep_warm(other, link->streams[0], sizeof **link->streams);
}

static void uncork(struct hg_link *link)
{
	if (link->corked)
		LIST_REMOVE(link, in_corked);
	link->corked = false;
}

static void untouch(struct hg_link *link)
{
	uncork(link);
	if (!link->dirty)
		return;
	link->dirty = false;
	TAILQ_REMOVE(&link->net->dirty, link, in_dirty);
	link->net->dirty_count--;
}

void hg_link_touch(struct hg_link *link)
{
	if (link->dirty || link->gone)
		return;
	uncork(link);
	if (link->net->is_corking) {
		link->corked = true;
		LIST_INSERT_HEAD(&link->net->corked, link, in_corked);
		return;
	}
	link->dirty = true;
	TAILQ_INSERT_TAIL(&link->net->dirty, link, in_dirty);
	link->net->dirty_count++;
	hg_net_wake(link->net);
}

void hg_link_take_turn(struct hg_link *link)
{
	uint64_t now = uv_hrtime();

	untouch(link);
	if (!link->carrier)
		hg_dial_proceed(link, now);
	else if (!link->established && !link->leaving && now >= link->deadline)
		hg_link_fail(link, "no answer in time");
	else
		link->carrier->flush(link, now);
}

static void drop_carrier(struct hg_link *link)
{
	if (link->carrier)
		link->carrier->drop(link);
	link->carrier = NULL;
	link->state = NULL;
}

static void start_leaving(struct hg_link *link)
{
	link->net->leaving_count += !link->leaving && !link->gone;
	link->leaving = true;
	link->events = &nobody;
}

void hg_link_free(struct hg_link *link)
{
	drop_carrier(link);
	hg_dial_free(link->dial);
	hg_net_end_handshake(link);
	for (size_t i = 0; i < link->stream_count; i++) {
		hg_queue_fini(&link->streams[i]->queue, &link->net->pool);
		hg_queue_fini(&link->streams[i]->backlog, &link->net->pool);
		free(link->streams[i]);
	}
	free(link->streams);
	hg_buf_fini(&link->close_reason);
	hg_buf_fini(&link->peer_certificate);
	untouch(link);
	hg_backlog_forget(link);
	link->gone = true;
	LIST_REMOVE(link, in_net);
	LIST_INSERT_HEAD(&link->net->gone, link, in_net);
	link->net->leaving_count -= link->leaving;
	hg_alarm_remove(link);
	hg_net_wake(link->net);
}

void hg_link_establish(struct hg_link *link)
{
	link->established = true;
	hg_dial_free(link->dial);
	link->dial = NULL;
	hg_net_end_handshake(link);
	hg_link_touch(link);
	if (link->leaving)
		return;
	link->deadline = HG_NEVER;
	if (link->dialled) {
		if (link->events->ready)
			link->events->ready(link->user);
	} else if (link->net->closing) {
		hg_link_close(link, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	} else {
		link->server->accept(link->server->user, link);
	}
}

void hg_link_report(struct hg_link *link, const struct hg_close *close)
{
	for (size_t i = 0; i < link->stream_count; i++)
		hg_backlog_drain(link, link->streams[i]);

	const struct hg_link_events *events = link->events;

	start_leaving(link);
	events->closed(link->user, close);
}

/* No user knows of an accepted link until its handshake is done. */
static bool is_stranger(const struct hg_link *link)
{
	return !link->dialled && !link->established && !link->leaving;
}

void hg_link_log_refusal(struct hg_link *link, const char *why)
{
	char ip[INET6_ADDRSTRLEN];

	if (is_stranger(link) && hg_rate_allows(&link->net->refusal_log_busy_until,
						REFUSAL_LOG_INTERVAL_MS * HG_MS, REFUSAL_LOG_BURST))
		hg_log(HG_WARNING, "TLS refused the handshake with %s: %s", hg_address_ip(&link->peer, ip),
		       why);
}

void hg_link_report_failure(struct hg_link *link, const char *why)
{
	char ip[INET6_ADDRSTRLEN];

	if (is_stranger(link))
		hg_log(HG_DEBUG, "handshake with %s failed: %s", hg_address_ip(&link->peer, ip), why);
	hg_link_report(link, &(struct hg_close){ .kind = HG_CLOSE_FAILURE, .reason = hg_span_of(why) });
}

void hg_link_fail(struct hg_link *link, const char *why)
{
	if (link->dial && hg_dial_has_more(link->dial)) {
		drop_carrier(link);
		hg_link_touch(link);
		return;
	}
	hg_link_report_failure(link, why);
	hg_link_free(link);
}

const char *hg_socket_error(int error)
{
	if (error == EMFILE || error == ENFILE)
		return "out of file descriptors; raise the limit (ulimit -n)";
	return uv_strerror(uv_translate_sys_error(error));
}

struct hg_stream *hg_link_find_stream(const struct hg_link *link, int64_t id)
{
	if (!hg_link_has_streams(link))
		id = 0;
	for (size_t i = 0; i < link->stream_count; i++)
		if (link->streams[i]->id == id)
			return link->streams[i];
	return NULL;
}

struct hg_stream *hg_link_stream(struct hg_link *link, int64_t id)
{
	struct hg_stream *stream = hg_link_find_stream(link, id);

	/* An id also opens the lower ones of its kind, and there are four kinds. */
	if (stream || id < 0 || id / 4 >= HG_LINK_MAX_STREAMS || link->stream_count == HG_LINK_MAX_STREAMS)
		return stream;
	stream = HG_NEW(struct hg_stream);
	stream->id = id;
	stream->shut = hg_stream_is_uni(id) && !hg_link_opens(link, id);
	hg_working_set_remove(&link->working_set, link->streams);
	HG_APPEND(link->streams, link->stream_count, stream);
	hg_working_set_add(&link->working_set, link->streams, link->stream_count * sizeof(void *));
	if (link->stream_count <= WARM_STREAMS)
		hg_working_set_add(&link->working_set, stream, sizeof *stream);
	return stream;
}

bool hg_link_opens(const struct hg_link *link, int64_t id)
{
	return (id & 1) != link->dialled;
}

static size_t queued(const struct hg_stream *stream)
{
	return stream->reset || stream->stopped ? 0 : stream->queue.bytes;
}

void hg_link_check_drained(struct hg_link *link, struct hg_stream *stream)
{
	if (!stream->high || queued(stream) >= HG_LINK_LOW_BYTES)
		return;
	stream->high = false;
	if (link->events->drained)
		link->events->drained(link->user, stream->id);
}

void hg_link_set_events(struct hg_link *link, const struct hg_link_events *events, void *user)
{
	link->events = events;
	link->user = user;
}

/* NULL if we have no sending half of such a stream. */
static struct hg_stream *sending_stream(struct hg_link *link, int64_t id)
{
	if (hg_link_has_streams(link) && hg_stream_is_uni(id) && !hg_link_opens(link, id))
		return NULL;
	return hg_link_stream(link, id);
}

static struct hg_stream *receiving_stream(struct hg_link *link, int64_t id)
{
	if (hg_link_has_streams(link) && hg_stream_is_uni(id) && hg_link_opens(link, id))
		return NULL;
	return hg_link_stream(link, id);
}

static void note_written(struct hg_link *link, struct hg_stream *stream)
{
	stream->high |= stream->queue.bytes >= HG_LINK_LOW_BYTES;
	hg_link_touch(link);
}

void hg_link_write(struct hg_link *link, int64_t id, struct hg_span bytes)
{
	struct hg_stream *stream = sending_stream(link, id);

	if (!stream || stream->shut || !bytes.len)
		return;
	hg_queue_add(&stream->queue, &link->net->pool, bytes);
	note_written(link, stream);
}

void hg_link_write_blob(struct hg_link *link, int64_t id, struct hg_blob *blob)
{
	struct hg_stream *stream = sending_stream(link, id);

	if (!stream || stream->shut)
		return;
	hg_queue_add_blob(&stream->queue, &link->net->pool, blob);
	note_written(link, stream);
}

size_t hg_link_queued(const struct hg_link *link, int64_t id)
{
	const struct hg_stream *stream = hg_link_find_stream(link, id);

	return stream ? queued(stream) : 0;
}

size_t hg_link_queued_in_all(const struct hg_link *link)
{
	size_t bytes = 0;

	for (size_t i = 0; i < link->stream_count; i++)
		bytes += link->streams[i]->queue.bytes;
	return bytes;
}

size_t hg_link_library_bytes(const struct hg_link *link)
{
	return link->library_bytes;
}

void hg_link_finish(struct hg_link *link, int64_t id)
{
	struct hg_stream *stream = hg_link_has_streams(link) ? sending_stream(link, id) : NULL;

	if (!stream || stream->shut)
		return;
	stream->finish = stream->shut = true;
	hg_link_touch(link);
}

void hg_link_reset(struct hg_link *link, int64_t id, uint64_t code)
{
	struct hg_stream *stream = hg_link_has_streams(link) ? sending_stream(link, id) : NULL;

	if (!stream || stream->reset)
		return;
	stream->reset = stream->shut = true;
	stream->reset_code = code;
	hg_queue_drop_unsent(&stream->queue, &link->net->pool);
	hg_link_touch(link);
}

void hg_link_stop(struct hg_link *link, int64_t id, uint64_t code)
{
	struct hg_stream *stream = hg_link_has_streams(link) ? receiving_stream(link, id) : NULL;

	if (!stream || stream->stop)
		return;
	stream->stop = true;
	stream->stop_code = code;
	hg_link_touch(link);
}

void hg_link_pause(struct hg_link *link, int64_t id, bool paused)
{
	struct hg_stream *stream = receiving_stream(link, id);

	if (!stream || stream->paused == paused)
		return;
	stream->paused = paused;
	hg_link_touch(link);
}

void hg_link_close(struct hg_link *link, const struct hg_close *close)
{
	if (link->leaving)
		return;
	start_leaving(link);
	if (close->reason.len <= MAX_REASON_BYTES)
		hg_buf_add(&link->close_reason, close->reason);
	link->close = (struct hg_close){ close->kind, close->code, hg_buf_span(&link->close_reason) };
	link->deadline = uv_hrtime() + LINGER_MS * HG_MS;
	hg_link_touch(link);
}

bool hg_link_has_streams(const struct hg_link *link)
{
	return link->scheme == HG_QUIC;
}

const char *hg_link_alpn(const struct hg_link *link)
{
	return link->alpn;
}

const char *hg_link_server_name(const struct hg_link *link)
{
	return link->server_name;
}

int64_t hg_link_round_trip_us(const struct hg_link *link)
{
	return link->established ? link->carrier->round_trip_us(link) : -1;
}

const union hg_address *hg_link_peer(const struct hg_link *link)
{
	return &link->peer;
}

struct hg_span hg_link_peer_certificate(const struct hg_link *link)
{
	return hg_buf_span(&link->peer_certificate);
}
