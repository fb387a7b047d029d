#include "net/tcp/proxied.h"

#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "net/proxy/header.h"

/* So many connections may await their header, for each worker and listener. */
enum { MAX_WAITING = 1024 };

struct hg_proxied {
	struct hg_proxied_list *list;
	struct hg_server *server;
	union hg_address sender;
	int fd;
	ssize_t seen_bytes;
	uv_poll_t poll;
	uv_timer_t deadline;
	LIST_ENTRY(hg_proxied) in_list;
};

static void on_deadline_closed(uv_handle_t *deadline)
{
	free(deadline->data);
}

static void on_poll_closed(uv_handle_t *poll)
{
	uv_close((uv_handle_t *)&((struct hg_proxied *)poll->data)->deadline, on_deadline_closed);
}

/* Returns the socket. The memory lasts until the loop's next turn. */
static int release(struct hg_proxied *proxied)
{
	LIST_REMOVE(proxied, in_list);
	proxied->list->count--;
	uv_timer_stop(&proxied->deadline);
	uv_close((uv_handle_t *)&proxied->poll, on_poll_closed);
	return proxied->fd;
}

static void on_deadline(uv_timer_t *deadline)
{
	close(release(deadline->data));
}

static bool wake_at_bytes(int fd, int bytes)
{
	return !setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &bytes, sizeof bytes);
}

/* The bytes are only peeked at, since whatever is no header belongs to TLS or to the game. */
static void on_poll(uv_poll_t *poll, int status, int events)
{
	struct hg_proxied *proxied = poll->data;
	uint8_t bytes[HG_PROXY_HEADER_BYTES];
	struct hg_proxy_header header;
	ssize_t len = recv(proxied->fd, bytes, sizeof bytes, MSG_PEEK);

	(void)events;
	if (!status && len < 0 && errno == EAGAIN)
		return;
	if (status < 0 || len <= proxied->seen_bytes) { /* the balancer has hung up */
		close(release(proxied));
		return;
	}
	enum hg_proxy_result result = hg_proxy_header_parse(hg_span(bytes, len), &header);

	proxied->seen_bytes = len;
	if (result == HG_PROXY_PARTIAL && wake_at_bytes(proxied->fd, (int)len + 1))
		return;
	int fd = release(proxied);
	bool is_ready = result == HG_PROXY_ABSENT ||
			(result == HG_PROXY_FOUND && recv(fd, bytes, header.len, 0) == (ssize_t)header.len);

	if (result == HG_PROXY_INVALID)
		hg_net_warn_of_proxy(proxied->server->net, &proxied->sender, HG_BAD_HEADER_TEXT);
	if (is_ready && wake_at_bytes(fd, 1))
		hg_tcp_admit(proxied->server, fd,
			     header.source.any.sa_family ? &header.source : &proxied->sender);
	else
		close(fd);
}

void hg_proxied_await(struct hg_proxied_list *list, struct hg_server *server, int fd,
		      const union hg_address *sender)
{
	if (list->count == MAX_WAITING) {
		close(fd);
		return;
	}
	struct hg_proxied *proxied = HG_NEW(struct hg_proxied);

	*proxied = (struct hg_proxied){ .list = list, .server = server, .sender = *sender, .fd = fd };
	LIST_INSERT_HEAD(&list->all, proxied, in_list);
	list->count++;
	uv_poll_init(server->net->loop, &proxied->poll, fd);
	uv_timer_init(server->net->loop, &proxied->deadline);
	proxied->poll.data = proxied->deadline.data = proxied;
	uv_poll_start(&proxied->poll, UV_READABLE, on_poll);
	uv_timer_start(&proxied->deadline, on_deadline, HG_HANDSHAKE_MS, 0);
}

void hg_proxied_close_all(struct hg_proxied_list *list)
{
	while (!LIST_EMPTY(&list->all))
		close(release(LIST_FIRST(&list->all)));
}
