#include "net/quic/udp.h"

#include <errno.h>
#include <netinet/udp.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "net/transparent.h"

enum {
	/* The kernel's limits for one message under GSO or GRO. */
	MAX_SEGMENTS = 64,
	MAX_TRAIN_BYTES = 65000,
	INPUT_BYTES = 64 << 10,

	INPUTS = 32,
	READ_BYTES = 2 * MAX_TRAIN_BYTES,
	/* A server's packet can cost as much as a hundred new entities do. */
	CONNECTED_INPUTS = 8,
	/* After this much of one socket, the others are read. A listener carries as many players as all the
	 * connected sockets together, and with an equal share it would overflow first. */
	CONNECTED_NS = 500000,
	SERVED_NS = 2000000,
	READS_NOW = 64,
	BATCH_TRAINS = 64,
	BATCH_BYTES = 4 * MAX_TRAIN_BYTES,
};

struct control {
	alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(struct in6_pktinfo)) + CMSG_SPACE(sizeof(int))];
};

/* Datagrams for one path that leave as one message. All but the last have the same size. */
struct train {
	struct hg_path path;
	size_t at, len, segment;
};

/* What waits to leave through one socket. */
struct batch {
	struct hg_udp *udp;
	size_t first, count, len;
	struct train trains[BATCH_TRAINS];
	uint8_t data[BATCH_BYTES];
};

struct input {
	union hg_address remote;
	struct iovec part;
	struct control control;
};

struct hg_udp_io {
	uv_loop_t *loop;
	bool offload;
	void (*batch_read)(void *user);
	void *user;
	struct hg_udp_intake intake;
	/* The two batches are separate, so that connected sockets do not break up what a listener sends to
	 * many peers. */
	struct batch served, connected;
	struct mmsghdr messages[INPUTS];
	struct input inputs[INPUTS];
	uint8_t data[INPUTS][INPUT_BYTES];
};

struct hg_udp {
	struct hg_udp_io *io;
	uv_poll_t poll;
	int fd;
	bool connected, wildcard, gso, closed, send_only;
	size_t message_bytes; /* the mean size in the last read */
	union hg_address local;
	struct batch *batch;
	struct batch *backlog; /* what the kernel had no room for */
	const struct hg_udp_events *events;
	void *user;
};

static void on_poll(uv_poll_t *poll, int status, int events);

static void watch(struct hg_udp *udp)
{
	uv_poll_start(&udp->poll, (udp->send_only ? 0 : UV_READABLE) | (udp->backlog ? UV_WRITABLE : 0),
		      on_poll);
}

static void add_control(struct msghdr *message, int level, int type, const void *data, size_t len)
{
	struct cmsghdr *header = (void *)((char *)message->msg_control + message->msg_controllen);

	memset(header, 0, CMSG_SPACE(len));
	*header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(len), .cmsg_level = level, .cmsg_type = type };
	memcpy(CMSG_DATA(header), data, len);
	message->msg_controllen += CMSG_SPACE(len);
}

static struct msghdr describe(const struct hg_udp *udp, struct train *train, struct iovec *part,
			      struct control *control)
{
	struct msghdr message = { .msg_iov = part, .msg_iovlen = 1, .msg_control = control };
	const union hg_address *local = &train->path.local;

	if (!udp->connected) {
		message.msg_name = &train->path.remote;
		message.msg_namelen = hg_address_size(&train->path.remote);
	}
	if (udp->wildcard && local->any.sa_family == AF_INET) {
		struct in_pktinfo from = { .ipi_spec_dst = local->v4.sin_addr };
		add_control(&message, IPPROTO_IP, IP_PKTINFO, &from, sizeof from);
	} else if (udp->wildcard) {
		struct in6_pktinfo from = { .ipi6_addr = local->v6.sin6_addr };
		add_control(&message, IPPROTO_IPV6, IPV6_PKTINFO, &from, sizeof from);
	}
	if (part->iov_len > train->segment)
		add_control(&message, SOL_UDP, UDP_SEGMENT, &(uint16_t){ train->segment }, sizeof(uint16_t));
	return message;
}

/* Any datagram that fails here too is lost, as a path MTU probe is meant to be. */
static void send_singly(struct hg_udp *udp, struct train *train, uint8_t *data)
{
	for (size_t at = 0; at < train->len; at += train->segment) {
		struct iovec part = { data + train->at + at, HG_MIN(train->segment, train->len - at) };
		struct control control;
		struct msghdr message = describe(udp, train, &part, &control);

		(void)sendmsg(udp->fd, &message, 0);
	}
}

/* False if the kernel has no room for the rest. */
static bool transmit(struct hg_udp *udp, struct batch *batch)
{
	struct mmsghdr messages[BATCH_TRAINS];
	struct iovec parts[BATCH_TRAINS];
	struct control controls[BATCH_TRAINS];

	for (size_t i = batch->first; i < batch->count; i++) {
		parts[i] = (struct iovec){ batch->data + batch->trains[i].at, batch->trains[i].len };
		messages[i].msg_hdr = describe(udp, &batch->trains[i], &parts[i], &controls[i]);
	}
	while (batch->first < batch->count) {
		int sent = sendmmsg(udp->fd, messages + batch->first, batch->count - batch->first, 0);

		if (sent > 0) {
			batch->first += sent;
			continue;
		}
		if (errno == EAGAIN)
			return false;
		if (errno == EIO) /* the network card cannot do GSO's checksums */
			udp->gso = false;
		/* If the error was the ICMP of an earlier datagram, sending again raises it anew for the
		 * reader. */
		send_singly(udp, &batch->trains[batch->first++], batch->data);
	}
	return true;
}

static void flush(struct batch *batch)
{
	struct hg_udp *udp = batch->udp;

	if (batch->count && !transmit(udp, batch)) {
		udp->backlog = hg_resize(NULL, 1, sizeof *batch);
		memcpy(udp->backlog, batch, offsetof(struct batch, data) + batch->len);
		watch(udp);
	}
	batch->udp = NULL;
	batch->first = batch->count = batch->len = 0;
}

void hg_udp_io_flush(struct hg_udp_io *io)
{
	flush(&io->connected);
	flush(&io->served);
}

uint8_t *hg_udp_reserve(struct hg_udp *udp)
{
	struct batch *batch = udp->batch;

	if (batch->udp != udp || batch->count == BATCH_TRAINS || batch->len + HG_DATAGRAM_BYTES > BATCH_BYTES)
		flush(batch);
	batch->udp = udp;
	return udp->backlog ? NULL : batch->data + batch->len;
}

static bool can_join(const struct train *train, const struct hg_path *path, size_t len)
{
	return len <= train->segment && train->len % train->segment == 0 &&
	       train->len < MAX_SEGMENTS * train->segment && train->len + len <= MAX_TRAIN_BYTES &&
	       hg_address_equal(&train->path.remote, &path->remote) &&
	       hg_address_equal(&train->path.local, &path->local);
}

void hg_udp_commit(struct hg_udp *udp, const struct hg_path *path, size_t len)
{
	struct batch *batch = udp->batch;

	if (udp->gso && batch->count && can_join(&batch->trains[batch->count - 1], path, len))
		batch->trains[batch->count - 1].len += len;
	else
		batch->trains[batch->count++] = (struct train){ *path, batch->len, len, len };
	batch->len += len;
}

void hg_udp_send(struct hg_udp *udp, const struct hg_path *path, struct hg_span bytes)
{
	uint8_t *out = hg_udp_reserve(udp);

	if (!out)
		return;
	memcpy(out, bytes.p, bytes.len);
	hg_udp_commit(udp, path, bytes.len);
}

static void arm_input(struct hg_udp_io *io, size_t i)
{
	struct input *input = &io->inputs[i];

	input->part = (struct iovec){ io->data[i], INPUT_BYTES };
	io->messages[i].msg_hdr = (struct msghdr){
		.msg_name = &input->remote,
		.msg_namelen = sizeof input->remote,
		.msg_iov = &input->part,
		.msg_iovlen = 1,
		.msg_control = &input->control,
		.msg_controllen = sizeof input->control,
	};
}

static void deliver(struct hg_udp *udp, size_t i)
{
	struct msghdr *message = &udp->io->messages[i].msg_hdr;
	struct hg_path path = { udp->local, udp->io->inputs[i].remote };
	struct hg_span rest = hg_span(udp->io->data[i], udp->io->messages[i].msg_len);
	int segment = 0;

	for (struct cmsghdr *header = CMSG_FIRSTHDR(message); header; header = CMSG_NXTHDR(message, header)) {
		const void *data = CMSG_DATA(header);

		if (header->cmsg_level == SOL_UDP && header->cmsg_type == UDP_GRO)
			segment = *(const int *)data;
		else if (header->cmsg_level == IPPROTO_IP && header->cmsg_type == IP_PKTINFO)
			path.local.v4.sin_addr = ((const struct in_pktinfo *)data)->ipi_addr;
		else if (header->cmsg_level == IPPROTO_IPV6 && header->cmsg_type == IPV6_PKTINFO)
			path.local.v6.sin6_addr = ((const struct in6_pktinfo *)data)->ipi6_addr;
	}
	while (rest.len && !udp->closed) {
		size_t len = segment > 0 ? HG_MIN(rest.len, (size_t)segment) : rest.len;

		udp->events->datagram(udp->user, &path, hg_span(rest.p, len));
		rest = hg_span_skip(rest, len);
	}
}

/* Returns whether more may be waiting. */
static bool read_batch(struct hg_udp *udp, int *error)
{
	struct hg_udp_io *io = udp->io;
	size_t bytes = 0, most = udp->connected ? CONNECTED_INPUTS : INPUTS;
	/* Under GRO one call could bring 2 MB. */
	int wanted = (int)HG_MIN(READ_BYTES / (udp->message_bytes + 1) + 1, most);
	int count = recvmmsg(udp->fd, io->messages, wanted, 0, NULL);

	/* The kernel reports an error ahead of the queued datagrams, which may hold the peer's close. */
	if (count < 0 && errno != EAGAIN) {
		*error = errno;
		return true;
	}
	if (count <= 0)
		return false;
	for (int i = 0; i < count; i++) {
		bytes += io->messages[i].msg_len;
		deliver(udp, i);
		arm_input(io, i);
	}
	io->intake.messages += (size_t)count;
	io->intake.bytes += bytes;
	udp->message_bytes = bytes / (size_t)count;
	if (io->batch_read)
		io->batch_read(io->user);
	return count == wanted;
}

static void receive(struct hg_udp *udp)
{
	uint64_t until = uv_hrtime() + (udp->connected ? CONNECTED_NS : SERVED_NS);
	int error = 0;

	/* An error is worth more time, since it is lost unless the socket is emptied. */
	while (!udp->closed && read_batch(udp, &error))
		if (uv_hrtime() >= until + (error ? SERVED_NS : 0))
			return;
	if (error && udp->connected && !udp->closed)
		udp->events->error(udp->user, error);
}

void hg_udp_read_now(struct hg_udp *udp)
{
	int error = 0;

	for (int reads = 0; reads < READS_NOW && !udp->send_only && read_batch(udp, &error); reads++)
		continue;
}

void hg_udp_stop_reading(struct hg_udp *udp)
{
	udp->send_only = true;
	watch(udp);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
	struct hg_udp *udp = poll->data;
	struct hg_udp_io *io = udp->io;

	if (status < 0) /* libuv stops the handle at an ICMP error, which reading clears */
		watch(udp);
	if (events & UV_WRITABLE && udp->backlog && transmit(udp, udp->backlog)) {
		free(udp->backlog);
		udp->backlog = NULL;
		watch(udp);
	}
	if (status < 0 || events & UV_READABLE)
		receive(udp);
	hg_udp_io_flush(io);
}

struct hg_udp_io *hg_udp_io_new(uv_loop_t *loop, bool offload, void (*batch_read)(void *user), void *user)
{
	struct hg_udp_io *io = HG_NEW(struct hg_udp_io);

	io->loop = loop;
	io->offload = offload;
	io->batch_read = batch_read;
	io->user = user;
	for (size_t i = 0; i < INPUTS; i++)
		arm_input(io, i);
	return io;
}

struct hg_udp_intake hg_udp_io_take_intake(struct hg_udp_io *io)
{
	struct hg_udp_intake intake = io->intake;

	io->intake = (struct hg_udp_intake){ 0 };
	return intake;
}

void hg_udp_io_free(struct hg_udp_io *io)
{
	free(io);
}

static bool set_option(int fd, int level, int option, int value)
{
	return !setsockopt(fd, level, option, &value, sizeof value);
}

/* The kernel reports it doubled. */
static int granted_bytes(int fd, int option)
{
	int granted = 0;

	getsockopt(fd, SOL_SOCKET, option, &granted, &(socklen_t){ sizeof granted });
	return granted / 2;
}

int hg_udp_grow_buffers(int fd)
{
	set_option(fd, SOL_SOCKET, SO_RCVBUF, HG_UDP_BUFFER_BYTES);
	set_option(fd, SOL_SOCKET, SO_SNDBUF, HG_UDP_BUFFER_BYTES);

	int in = granted_bytes(fd, SO_RCVBUF), out = granted_bytes(fd, SO_SNDBUF);

	return HG_MIN(in, out);
}

size_t hg_udp_buffer_bytes(const struct hg_udp *udp)
{
	return (size_t)granted_bytes(udp->fd, SO_RCVBUF);
}

void hg_udp_tune(int fd, const union hg_address *address)
{
	static atomic_flag warned = ATOMIC_FLAG_INIT;
	int granted = hg_udp_grow_buffers(fd);
	bool v6 = address->any.sa_family == AF_INET6;

	if (granted < HG_UDP_BUFFER_BYTES && !atomic_flag_test_and_set(&warned))
		hg_log(HG_WARNING,
		       "the kernel grants UDP buffers of only %d KiB, so bursts may be lost; "
		       "run: sysctl -w net.core.rmem_max=%d net.core.wmem_max=%d",
		       granted >> 10, HG_UDP_BUFFER_BYTES, HG_UDP_BUFFER_BYTES);
	/* QUIC finds the path's MTU itself, and must not be fragmented. IPv6 sockets carry IPv4 too. */
	set_option(fd, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
	if (v6)
		set_option(fd, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE);
	if (hg_address_is_wildcard(address))
		set_option(fd, v6 ? IPPROTO_IPV6 : IPPROTO_IP, v6 ? IPV6_RECVPKTINFO : IP_PKTINFO, 1);
}

static struct hg_udp *udp_new(struct hg_udp_io *io, int fd, const struct hg_udp_events *events, void *user)
{
	struct hg_udp *udp = HG_NEW(struct hg_udp);

	*udp = (struct hg_udp){ .io = io, .fd = fd, .events = events, .user = user };
	getsockname(fd, &udp->local.any, &(socklen_t){ sizeof udp->local });
	udp->wildcard = hg_address_is_wildcard(&udp->local);
	if (io->offload) {
		udp->gso = set_option(fd, SOL_UDP, UDP_SEGMENT, 0);
		set_option(fd, SOL_UDP, UDP_GRO, 1);
	}
	uv_poll_init(io->loop, &udp->poll, fd);
	udp->poll.data = udp;
	watch(udp);
	return udp;
}

struct hg_udp *hg_udp_serve(struct hg_udp_io *io, int fd, const struct hg_udp_events *events, void *user)
{
	struct hg_udp *udp = udp_new(io, fd, events, user);

	udp->batch = &io->served;
	return udp;
}

struct hg_udp *hg_udp_connect(struct hg_udp_io *io, struct hg_path *path, const union hg_address *source,
			      const struct hg_udp_events *events, void *user)
{
	int fd = socket(path->remote.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t size = hg_address_size(&path->remote);

	if (fd < 0)
		return NULL;
	hg_udp_tune(fd, &path->remote);
	/* The kernel takes a wildcard for loopback, and the answers will come from there. */
	if ((source && !hg_transparent_bind(fd, source)) || connect(fd, &path->remote.any, size) ||
	    getpeername(fd, &path->remote.any, &size)) {
		int error = errno;

		close(fd);
		errno = error;
		return NULL;
	}
	struct hg_udp *udp = udp_new(io, fd, events, user);

	udp->connected = true;
	udp->batch = &io->connected;
	path->local = udp->local;
	return udp;
}

static void on_closed(uv_handle_t *poll)
{
	free(poll->data);
}

void hg_udp_close(struct hg_udp *udp)
{
	if (udp->batch->udp == udp)
		flush(udp->batch);
	free(udp->backlog);
	udp->closed = true;
	uv_close((uv_handle_t *)&udp->poll, on_closed);
	if (udp->connected)
		close(udp->fd);
}
