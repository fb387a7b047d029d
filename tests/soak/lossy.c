#include "tests/soak/lossy.h"

#include <sys/queue.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "tests/support/test.h"

enum { LOST_PERCENT = 2, DELAYED_PERCENT = 3, MAX_DELAY_MS = 30, ANSWER_MS = 200, FORGET_MS = 120000 };
enum { DATAGRAM_BYTES = 2048, BUFFER_BYTES = 1 << 20 };
enum side { SENDER, TARGET };

struct held {
	uv_timer_t timer;
	LIST_ENTRY(held) entry;
	struct flow *flow;
	enum side from;
	size_t len;
	uint8_t bytes[];
};

struct flow {
	uv_poll_t poll;
	LIST_ENTRY(flow) entry;
	struct lossy *lossy;
	int fd;
	union hg_address sender, seen_as;
	enum lossy_mode mode;
	uint64_t heard_ms[2]; /* by side */
	LIST_HEAD(, held) held;
};

struct lossy {
	uv_poll_t poll;
	int fd;
	uint16_t target_port; /* 0 for none */
	struct hg_rng rng;
	struct lossy_totals *totals;
	LIST_HEAD(, flow) flows;
};

static union hg_address loopback(uint16_t port)
{
	return (union hg_address){ .v4 = { .sin_family = AF_INET,
					   .sin_port = htons(port),
					   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };
}

static int bound_socket(union hg_address *address)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof address->v4;

	assert_true(fd >= 0);
	*address = loopback(0);
	setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ BUFFER_BYTES }, sizeof(int));
	assert_int_equal(bind(fd, &address->any, size), 0);
	assert_int_equal(getsockname(fd, &address->any, &size), 0);
	return fd;
}

int lossy_socket(struct hg_url *url)
{
	union hg_address address;
	int fd = bound_socket(&address);

	*url = (struct hg_url){ HG_QUIC, "127.0.0.1", hg_address_port(&address) };
	return fd;
}

static void free_owner(uv_handle_t *first_member)
{
	free(first_member);
}

static void pass_on(const struct flow *flow, enum side from, struct hg_span bytes)
{
	if (from == SENDER)
		send(flow->fd, bytes.p, bytes.len, 0);
	else
		sendto(flow->lossy->fd, bytes.p, bytes.len, 0, &flow->sender.any, sizeof flow->sender.v4);
}

static void forget_held(struct held *held)
{
	LIST_REMOVE(held, entry);
	uv_close((uv_handle_t *)&held->timer, free_owner);
}

static void on_due(uv_timer_t *timer)
{
	struct held *held = (struct held *)timer;

	pass_on(held->flow, held->from, hg_span(held->bytes, held->len));
	forget_held(held);
}

static void hold(struct flow *flow, enum side from, struct hg_span bytes)
{
	struct held *held = hg_alloc(1, sizeof *held + bytes.len);

	held->flow = flow;
	held->from = from;
	held->len = bytes.len;
	memcpy(held->bytes, bytes.p, bytes.len);
	LIST_INSERT_HEAD(&flow->held, held, entry);
	uv_timer_init(flow->poll.loop, &held->timer);
	uv_timer_start(&held->timer, on_due, 1 + hg_rng_below(&flow->lossy->rng, MAX_DELAY_MS), 0);
}

static void take(struct flow *flow, enum side from, struct hg_span bytes)
{
	struct lossy *lossy = flow->lossy;
	uint64_t now_ms = uv_now(flow->poll.loop);
	bool only_answers =
		flow->mode == (from == SENDER ? LOSSY_SENDER_ONLY_ANSWERS : LOSSY_TARGET_ONLY_ANSWERS);
	uint32_t lot = hg_rng_below(&lossy->rng, 100);

	flow->heard_ms[from] = now_ms;
	if (flow->mode == LOSSY_CUT || (only_answers && now_ms - flow->heard_ms[!from] > ANSWER_MS))
		return;
	lossy->totals->datagrams++;
	if (lot < LOST_PERCENT) {
		lossy->totals->lost++;
	} else if (lot < LOST_PERCENT + DELAYED_PERCENT) {
		lossy->totals->delayed++;
		hold(flow, from, bytes);
	} else {
		pass_on(flow, from, bytes);
	}
}

static void on_target_readable(uv_poll_t *poll, int status, int events)
{
	struct flow *flow = (struct flow *)poll;
	uint8_t bytes[DATAGRAM_BYTES];

	(void)status, (void)events;
	for (ssize_t len; (len = recv(flow->fd, bytes, sizeof bytes, 0)) >= 0;)
		take(flow, TARGET, hg_span(bytes, (size_t)len));
}

static void close_flow(struct flow *flow)
{
	while (!LIST_EMPTY(&flow->held))
		forget_held(LIST_FIRST(&flow->held));
	LIST_REMOVE(flow, entry);
	uv_close((uv_handle_t *)&flow->poll, free_owner);
	close(flow->fd);
}

static struct flow *open_flow(struct lossy *lossy, const union hg_address *sender)
{
	struct flow *flow = HG_NEW(struct flow);
	union hg_address target = loopback(lossy->target_port);

	flow->lossy = lossy;
	flow->sender = *sender;
	flow->fd = bound_socket(&flow->seen_as);
	assert_int_equal(connect(flow->fd, &target.any, sizeof target.v4), 0);
	LIST_INSERT_HEAD(&lossy->flows, flow, entry);
	uv_poll_init(lossy->poll.loop, &flow->poll, flow->fd);
	uv_poll_start(&flow->poll, UV_READABLE, on_target_readable);
	return flow;
}

/* The kernel gives a port out again, and a new sender must not inherit the mode or target of an old one. */
static bool is_stale(const struct flow *flow, bool opens_connection)
{
	uint64_t quiet_ms = uv_now(flow->poll.loop) - flow->heard_ms[SENDER];

	return quiet_ms > FORGET_MS || (opens_connection && flow->mode != LOSSY_OPEN);
}

static struct flow *flow_of(struct lossy *lossy, const union hg_address *sender, struct hg_span datagram)
{
	bool long_header = datagram.len && *datagram.p & 0x80;

	for (struct flow *flow = LIST_FIRST(&lossy->flows), *next; flow; flow = next) {
		bool same = hg_address_equal(&flow->sender, sender);

		next = LIST_NEXT(flow, entry);
		if (is_stale(flow, same && long_header))
			close_flow(flow);
		else if (same)
			return flow;
	}
	return lossy->target_port ? open_flow(lossy, sender) : NULL;
}

static void on_sender_readable(uv_poll_t *poll, int status, int events)
{
	struct lossy *lossy = (struct lossy *)poll;
	uint8_t bytes[DATAGRAM_BYTES];
	union hg_address sender;
	socklen_t size = sizeof sender;

	(void)status, (void)events;
	for (ssize_t len; (len = recvfrom(lossy->fd, bytes, sizeof bytes, 0, &sender.any, &size)) >= 0;) {
		struct flow *flow = flow_of(lossy, &sender, hg_span(bytes, (size_t)len));

		if (flow)
			take(flow, SENDER, hg_span(bytes, (size_t)len));
	}
}

struct lossy *lossy_new(uv_loop_t *loop, int fd, const struct hg_url *target, struct lossy_totals *totals)
{
	struct lossy *lossy = HG_NEW(struct lossy);

	lossy->fd = fd;
	lossy->totals = totals;
	lossy->rng.state = totals->datagrams;
	lossy_aim(lossy, target);
	uv_poll_init(loop, &lossy->poll, fd);
	uv_poll_start(&lossy->poll, UV_READABLE, on_sender_readable);
	return lossy;
}

void lossy_close(struct lossy *lossy)
{
	while (!LIST_EMPTY(&lossy->flows))
		close_flow(LIST_FIRST(&lossy->flows));
	uv_close((uv_handle_t *)&lossy->poll, free_owner);
	close(lossy->fd);
}

void lossy_aim(struct lossy *lossy, const struct hg_url *target)
{
	lossy->target_port = target ? target->port : 0;
}

void lossy_set(struct lossy *lossy, const union hg_address *seen_as, enum lossy_mode mode)
{
	for (struct flow *flow = LIST_FIRST(&lossy->flows); flow; flow = LIST_NEXT(flow, entry))
		if (!seen_as || hg_address_equal(&flow->seen_as, seen_as))
			flow->mode = mode;
}
