/* The TCP carrier, with or without TLS. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "net/carrier.h"
#include "net/tcp/path.h"
#include "net/tcp/tls.h"
#include "net/transparent.h"

enum { MAX_PARTS = 64 };

struct tcp {
	struct hg_link *link;
	struct hg_tls *tls; /* or NULL */
	uv_poll_t poll;
	int fd, watched;
	uint64_t check_at;
	bool connecting;
	bool full;     /* the kernel takes no more for now */
	bool broken;   /* what is left is read, paused or not, to reach the end */
	bool finished; /* our half is shut, and we wait for the peer's */
};

static void on_closed(uv_handle_t *poll)
{
	free(poll->data);
}

static void drop(struct hg_link *link)
{
	struct tcp *tcp = link->state;

	hg_tls_free(tcp->tls);
	uv_close((uv_handle_t *)&tcp->poll, on_closed);
	close(tcp->fd);
}

static void fail(struct tcp *tcp, int error)
{
	bool from_tls = tcp->tls && error == EPROTO;

	if (from_tls)
		hg_link_log_refusal(tcp->link, hg_tls_fault(tcp->tls));
	hg_link_fail(tcp->link, from_tls ? hg_tls_fault(tcp->tls) : hg_socket_error(error));
}

/* False if it has ended the link. */
static bool shake_hands(struct tcp *tcp)
{
	struct hg_link *link = tcp->link;
	ssize_t result = tcp->tls ? hg_tls_handshake(tcp->tls) : 1;

	if (result < 0 && errno == EAGAIN)
		return true;
	if (result < 0)
		fail(tcp, errno);
	else if (!result)
		hg_link_fail(link, "the peer hung up during the TLS handshake");
	if (result <= 0)
		return false;
	if (tcp->tls) {
		snprintf(link->alpn, sizeof link->alpn, "%.*s", HG_SPAN_ARG(hg_tls_alpn(tcp->tls)));
		snprintf(link->server_name, sizeof link->server_name, "%s", hg_tls_server_name(tcp->tls));
		hg_tls_peer_certificate(tcp->tls, &link->peer_certificate);
	}
	hg_link_establish(link);
	return true;
}

/* False if it has ended the link. */
static bool receive(struct tcp *tcp)
{
	struct hg_link *link = tcp->link;
	uint8_t *input = link->net->tcp_input;
	size_t room = sizeof link->net->tcp_input, len = 0;
	bool decrypt = tcp->tls && !tcp->finished;
	ssize_t got;

	do {
		got = decrypt ? hg_tls_read(tcp->tls, input + len, room - len)
			      : recv(tcp->fd, input, room, 0);
		len += HG_MAX(got, 0);
	} while (decrypt && got > 0 && room - len >= HG_TLS_RECORD_BYTES);
	int error = errno;

	if (len)
		link->events->data(link->user, 0, hg_span(input, len));
	if (got > 0 || (got < 0 && error == EAGAIN))
		return true;
	if (got < 0) {
		fail(tcp, error);
	} else {
		hg_link_report(link, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
		hg_link_free(link);
	}
	return false;
}

static ssize_t send_some(struct tcp *tcp, const struct hg_queue *queue)
{
	struct iovec parts[MAX_PARTS];
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = hg_queue_peek(queue, parts, MAX_PARTS) };

	if (tcp->tls)
		return hg_tls_write(tcp->tls, hg_span(parts[0].iov_base, parts[0].iov_len));
	return sendmsg(tcp->fd, &message, MSG_NOSIGNAL);
}

static void transmit(struct tcp *tcp)
{
	struct hg_link *link = tcp->link;
	struct hg_stream *stream = link->streams[0];

	while (stream->queue.unsent && !tcp->full) {
		ssize_t sent = send_some(tcp, &stream->queue);

		if (sent > 0) {
			hg_queue_mark_sent(&stream->queue, sent);
			hg_queue_release(&stream->queue, &link->net->pool, sent);
		} else if (sent < 0 && errno == EAGAIN) {
			tcp->full = true;
		} else { /* reading gets the peer's remaining data, and then the end */
			tcp->broken = stream->shut = true;
			hg_queue_fini(&stream->queue, &link->net->pool);
			shutdown(tcp->fd, SHUT_RD);
		}
	}
	hg_link_check_drained(link, stream);
}

static void on_poll(uv_poll_t *poll, int status, int events);

static void watch(struct tcp *tcp)
{
	const struct hg_link *link = tcp->link;
	bool reads = !link->streams[0]->paused || !link->established || link->leaving || tcp->broken;
	bool writes = tcp->full || (!link->established && tcp->tls && hg_tls_wants_write(tcp->tls));
	int wanted = tcp->connecting ? UV_WRITABLE : (reads ? UV_READABLE : 0) | (writes ? UV_WRITABLE : 0);

	if (wanted != tcp->watched)
		uv_poll_start(&tcp->poll, wanted, on_poll);
	tcp->watched = wanted;
}

static int allowed_silence_ms(const struct hg_link *link)
{
	return link->dialled ? HG_SERVER_SILENCE_MS : HG_CLIENT_SILENCE_MS;
}

static bool is_peer_alive(struct tcp *tcp, uint64_t now)
{
	int wait_ms = hg_tcp_check_peer(tcp->fd, allowed_silence_ms(tcp->link));

	tcp->check_at = now + wait_ms * HG_MS;
	return wait_ms > 0;
}

static void flush(struct hg_link *link, uint64_t now)
{
	struct tcp *tcp = link->state;

	if (!link->established && !tcp->connecting && !shake_hands(tcp))
		return;
	if (link->established && now >= tcp->check_at && !is_peer_alive(tcp, now)) {
		hg_link_fail(link, HG_SILENCE_TEXT);
		return;
	}
	if (link->established)
		transmit(tcp);
	bool said_all = link->leaving && !hg_link_queued(link, 0);

	if (link->leaving && (now >= link->deadline || (said_all && !link->established))) {
		hg_link_free(link);
		return;
	}
	/* close() with input unread would send a reset, which can overtake our last bytes. */
	if (said_all && !tcp->finished) {
		if (tcp->tls && !tcp->broken)
			hg_tls_finish(tcp->tls);
		shutdown(tcp->fd, SHUT_WR);
		tcp->finished = true;
	}
	watch(tcp);
	hg_link_wake_at(link, link->established ? tcp->check_at : HG_NEVER);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
	struct tcp *tcp = poll->data;
	struct hg_link *link = tcp->link;
	int error = 0;

	if (tcp->connecting) {
		getsockopt(tcp->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof error });
		/* A reset, unlike a refusal, comes after a connection, and maybe after data. */
		if (error && error != ECONNRESET && error != EPIPE) {
			fail(tcp, error);
			return;
		}
		tcp->connecting = false;
	}
	if (status < 0) { /* libuv has stopped the handle */
		tcp->broken = true;
		tcp->watched = 0;
	}
	if (events & UV_WRITABLE)
		tcp->full = false;
	if (link->established && (status < 0 || events & UV_READABLE) && !receive(tcp))
		return;
	if (!link->established || status < 0 || events & UV_WRITABLE)
		hg_link_touch(link);
}

static int64_t round_trip_us(const struct hg_link *link)
{
	return hg_tcp_round_trip_us(((struct tcp *)link->state)->fd, link->dialled);
}

static const struct hg_carrier carrier = { flush, drop, round_trip_us };

static struct tcp *tcp_new(struct hg_link *link, int fd)
{
	struct tcp *tcp = HG_NEW(struct tcp);

	tcp->link = link;
	tcp->fd = fd;
	hg_tcp_tune(fd, allowed_silence_ms(link));
	uv_poll_init(link->net->loop, &tcp->poll, fd);
	tcp->poll.data = tcp;
	link->carrier = &carrier;
	link->state = tcp;
	return tcp;
}

const char *hg_tcp_dial(struct hg_link *link, const char *host, const char *alpn)
{
	int fd = socket(link->peer.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return hg_socket_error(errno);
	struct tcp *tcp = tcp_new(link, fd);
	const union hg_address *source = hg_dial_source(link);

	tcp->connecting = true;
	if (source && !hg_transparent_bind(fd, source))
		return hg_socket_error(errno);
	if (connect(fd, &link->peer.any, hg_address_size(&link->peer)) && errno != EINPROGRESS)
		return hg_socket_error(errno);
	if (link->scheme != HG_TLS)
		return NULL;
	tcp->tls = hg_tls_client(link->net->tls, fd, host, alpn);
	return tcp->tls ? NULL : "cannot set up a TLS session";
}

void hg_tcp_accept(struct hg_link *link, int fd)
{
	struct tcp *tcp = tcp_new(link, fd);

	if (link->scheme != HG_TLS)
		return;
	tcp->tls = hg_tls_server(link->net->tls, fd);
	if (!tcp->tls)
		hg_link_fail(link, "cannot set up a TLS session");
}
