/* Accepts connections on a listening TCP socket. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "net/listener.h"
#include "net/tcp/proxied.h"

enum { ACCEPTS_A_TURN = 32, REST_MS = 100, WARNING_INTERVAL_MS = 60000 };

struct server {
	struct hg_server base;
	uv_poll_t poll;
	uv_timer_t rest;
	int spare_fd; /* closed for a moment when descriptors run out, to accept and refuse a connection */
	uint64_t quiet_until_ms;
	struct hg_proxied_list proxied;
};

static void on_poll(uv_poll_t *poll, int status, int events);

static void take_spare(struct server *server)
{
	if (server->spare_fd < 0)
		server->spare_fd = fcntl(server->base.fd, F_DUPFD_CLOEXEC, 0);
}

static void watch(struct server *server)
{
	take_spare(server);
	uv_poll_start(&server->poll, UV_READABLE, on_poll);
}

static void on_rested(uv_timer_t *rest)
{
	watch(rest->data);
}

static void rest_a_while(struct server *server)
{
	uv_poll_stop(&server->poll);
	uv_timer_start(&server->rest, on_rested, REST_MS, 0);
}

/* Refuses a connection, which in the backlog would wait in vain and keep the loop spinning. */
static void turn_away(struct server *server, int error)
{
	uint64_t now_ms = uv_now(server->base.net->loop);

	if (now_ms >= server->quiet_until_ms) {
		server->quiet_until_ms = now_ms + WARNING_INTERVAL_MS;
		hg_log(HG_WARNING, "turning new connections away: %s", hg_socket_error(error));
	}
	if (server->spare_fd >= 0)
		close(server->spare_fd);
	server->spare_fd = -1;
	int fd = accept4(server->base.fd, NULL, NULL, SOCK_CLOEXEC);

	if (fd >= 0)
		close(fd);
	else if (errno != EAGAIN)
		rest_a_while(server);
	take_spare(server);
}

void hg_tcp_admit(struct hg_server *server, int fd, const union hg_address *peer)
{
	if (hg_net_admits(server->net, peer) != HG_ADMIT_NONE)
		hg_tcp_accept(hg_net_begin_handshake(server, peer), fd);
	else
		close(fd);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
	struct server *server = poll->data;

	(void)status, (void)events;
	for (int i = 0; i < ACCEPTS_A_TURN; i++) {
		union hg_address peer = { 0 };
		int fd = accept4(server->base.fd, &peer.any, &(socklen_t){ sizeof peer },
				 SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0) {
			if (errno == EINVAL) /* another process has shut the socket down */
				rest_a_while(server);
			else if (errno != EAGAIN && errno != ECONNABORTED)
				turn_away(server, errno);
			return;
		}
		if (hg_trusted_proxies_cover(&server->base.net->proxies, &peer))
			hg_proxied_await(&server->proxied, &server->base, fd, &peer);
		else
			hg_tcp_admit(&server->base, fd, &peer);
	}
}

static void on_rest_closed(uv_handle_t *rest)
{
	free(rest->data);
}

static void on_poll_closed(uv_handle_t *poll)
{
	struct server *server = poll->data;

	uv_close((uv_handle_t *)&server->rest, on_rest_closed);
}

static void retire(struct hg_server *base)
{
	struct server *server = (struct server *)base;

	uv_timer_stop(&server->rest);
	uv_poll_stop(&server->poll);
}

static bool expects_link(const struct hg_server *base)
{
	return ((const struct server *)base)->proxied.count;
}

static void server_free(struct hg_server *base)
{
	struct server *server = (struct server *)base;

	hg_proxied_close_all(&server->proxied);
	uv_timer_stop(&server->rest);
	uv_close((uv_handle_t *)&server->poll, on_poll_closed);
	if (!base->listener->is_shared)
		shutdown(base->fd, SHUT_RD);
	if (server->spare_fd >= 0)
		close(server->spare_fd);
}

struct hg_server *hg_tcp_serve(const struct hg_server *base)
{
	struct server *server = HG_NEW(struct server);

	server->base = *base;
	server->base.retire = retire;
	server->base.expects_link = expects_link;
	server->base.free = server_free;
	server->spare_fd = -1;
	uv_poll_init(base->net->loop, &server->poll, base->fd);
	uv_timer_init(base->net->loop, &server->rest);
	server->poll.data = server->rest.data = server;
	watch(server);
	return &server->base;
}
