#include "tests/support/captures/tap.h"

#include "base/alloc.h"

enum { READ_BYTES = 32 << 10, SOCKET_BYTES = 4 << 20 };

/* One direction of TCP. It does not read while it writes, which bounds what it holds. */
struct lane {
	struct hg_wiretap *tap;
	enum hg_dir dir;
	uv_tcp_t from;
	uv_stream_t *to;
	uv_write_t write;
	uv_shutdown_t shutdown;
	char bytes[READ_BYTES];
};

struct hg_wiretap {
	struct hg_url url;
	union hg_address server, client;
	struct hg_reel *reel;
	struct hg_reel_flow flow;
	union uv_any_handle door; /* UDP to both sides, or TCP's listener */
	uv_connect_t connect;
	struct lane lanes[2]; /* by direction */
	unsigned handles;
	bool taken;
};

static void lend(uv_handle_t *handle, size_t wanted, uv_buf_t *buf)
{
	(void)wanted;
	*buf = uv_buf_init(((struct lane *)handle->data)->bytes, READ_BYTES);
}

/* The socket has not asked for GRO, so the kernel splits what was sent with GSO. */
static void on_datagram(uv_udp_t *door, ssize_t len, const uv_buf_t *buf, const struct sockaddr *sender,
			unsigned flags)
{
	struct hg_wiretap *tap = ((struct lane *)door->data)->tap;
	union hg_address from;

	if (len <= 0 || flags & UV_UDP_PARTIAL)
		return;
	memcpy(&from.v4, sender, sizeof from.v4);

	bool back = hg_address_equal(&from, &tap->server);
	uv_buf_t datagram = uv_buf_init(buf->base, len);

	if (!back)
		tap->client = from;
	hg_reel_udp(tap->reel, &tap->flow, back ? HG_OUTBOUND : HG_INBOUND, hg_span(buf->base, len));
	uv_udp_try_send(door, &datagram, 1, back ? &tap->client.any : &tap->server.any);
}

static void on_bytes(uv_stream_t *from, ssize_t len, const uv_buf_t *buf);

static void resume(struct lane *lane)
{
	uv_read_start((uv_stream_t *)&lane->from, lend, on_bytes);
}

static void on_written(uv_write_t *write, int status)
{
	(void)status;
	resume(write->data);
}

static void on_bytes(uv_stream_t *from, ssize_t len, const uv_buf_t *buf)
{
	struct lane *lane = from->data;

	if (!len)
		return;

	uv_buf_t bytes = uv_buf_init(buf->base, HG_MAX(len, 0));

	uv_read_stop(from);
	hg_reel_tcp(lane->tap->reel, &lane->tap->flow, lane->dir, hg_span(lane->bytes, bytes.len));
	if (len < 0)
		uv_shutdown(&lane->shutdown, lane->to, NULL);
	else if (uv_write(&lane->write, lane->to, &bytes, 1, on_written))
		resume(lane);
}

static void on_connected(uv_connect_t *connect, int status)
{
	struct hg_wiretap *tap = connect->data;
	struct lane *back = &tap->lanes[HG_OUTBOUND];

	if (status) {
		uv_shutdown(&back->shutdown, back->to, NULL);
		return;
	}
	hg_reel_tcp_open(tap->reel, &tap->flow);
	resume(&tap->lanes[HG_INBOUND]);
	resume(back);
}

static void on_knock(uv_stream_t *door, int status)
{
	struct hg_wiretap *tap = ((struct lane *)door->data)->tap;

	if (status || tap->taken || uv_accept(door, (uv_stream_t *)&tap->lanes[HG_INBOUND].from))
		return;
	tap->taken = true;
	tap->connect.data = tap;
	uv_tcp_connect(&tap->connect, &tap->lanes[HG_OUTBOUND].from, &tap->server.any, on_connected);
}

static int open_udp(struct hg_wiretap *tap, uv_loop_t *loop, union hg_address *address)
{
	uv_udp_t *door = &tap->door.udp;
	int failure;

	uv_udp_init(loop, door);
	if ((failure = uv_udp_bind(door, &address->any, 0)) ||
	    (failure = uv_recv_buffer_size(&tap->door.handle, &(int){ SOCKET_BYTES })) ||
	    (failure = uv_udp_recv_start(door, lend, on_datagram)))
		return failure;
	return uv_udp_getsockname(door, &address->any, &(int){ sizeof *address });
}

static int open_tcp(struct hg_wiretap *tap, uv_loop_t *loop, union hg_address *address)
{
	uv_tcp_t *door = &tap->door.tcp;
	int failure;

	uv_tcp_init(loop, door);
	if ((failure = uv_tcp_bind(door, &address->any, 0)) ||
	    (failure = uv_listen(&tap->door.stream, 1, on_knock)))
		return failure;
	return uv_tcp_getsockname(door, &address->any, &(int){ sizeof *address });
}

static void init_lane(struct hg_wiretap *tap, uv_loop_t *loop, enum hg_dir dir, enum hg_dir other)
{
	struct lane *lane = &tap->lanes[dir];

	lane->tap = tap;
	lane->dir = dir;
	lane->to = (uv_stream_t *)&tap->lanes[other].from;
	uv_tcp_init(loop, &lane->from);
	uv_tcp_nodelay(&lane->from, true);
	lane->from.data = lane->write.data = lane;
}

struct hg_wiretap *hg_wiretap_new(uv_loop_t *loop, const struct hg_url *server, struct hg_reel *reel,
				  uint8_t client, struct hg_error *err)
{
	union hg_address address;

	if (!hg_url_resolve(server, &address, err))
		return NULL;

	struct hg_wiretap *tap = HG_NEW(struct hg_wiretap);

	tap->url = *server;
	tap->server = address;
	tap->reel = reel;
	tap->flow.client = client;
	init_lane(tap, loop, HG_INBOUND, HG_OUTBOUND);
	init_lane(tap, loop, HG_OUTBOUND, HG_INBOUND);
	address.v4.sin_port = 0;

	int failure =
		server->scheme == HG_QUIC ? open_udp(tap, loop, &address) : open_tcp(tap, loop, &address);

	tap->door.handle.data = tap->lanes;
	tap->url.port = hg_address_port(&address);
	if (!failure)
		return tap;
	hg_error_set(err, "cannot open a tap: %s", uv_strerror(failure));
	hg_wiretap_close(tap);
	return NULL;
}

const struct hg_url *hg_wiretap_url(const struct hg_wiretap *tap)
{
	return &tap->url;
}

static void on_closed(uv_handle_t *handle)
{
	struct hg_wiretap *tap = ((struct lane *)handle->data)->tap;

	if (!--tap->handles)
		free(tap);
}

void hg_wiretap_close(struct hg_wiretap *tap)
{
	tap->handles = 1 + HG_COUNT(tap->lanes);
	uv_close(&tap->door.handle, on_closed);
	for (size_t i = 0; i < HG_COUNT(tap->lanes); i++)
		uv_close((uv_handle_t *)&tap->lanes[i].from, on_closed);
}
