/* UDP sockets that read and write in batches: recvmmsg with GRO, and sendmmsg with GSO. */
#pragma once

#include <uv.h>

#include "net/address.h"

/* The largest datagram that we send. */
enum { HG_DATAGRAM_BYTES = 1452 };
/* What a socket asks of the kernel, in each direction. */
enum { HG_UDP_BUFFER_BYTES = 4 << 20 };

struct hg_path {
	union hg_address local, remote;
};

/* The buffers that one thread's sockets share. */
struct hg_udp_io;
struct hg_udp;

typedef void hg_datagram_fn(void *user, struct hg_path *path, struct hg_span bytes);

/* Either callback may close the socket. */
struct hg_udp_events {
	hg_datagram_fn *datagram;
	/* An errno from ICMP, after the datagrams that came before it. Connected sockets only. */
	void (*error)(void *user, int error);
};

/* `batch_read`, unless it is NULL, is called after the events of each batch of datagrams. It may close any
 * socket. */
struct hg_udp_io *hg_udp_io_new(uv_loop_t *loop, bool offload, void (*batch_read)(void *user), void *user);
void hg_udp_io_free(struct hg_udp_io *io);
/* Sends what has been committed. */
void hg_udp_io_flush(struct hg_udp_io *io);

struct hg_udp_intake {
	size_t messages, bytes; /* datagrams that arrive as one batch are one message */
};

/* What has been read since the last call. */
struct hg_udp_intake hg_udp_io_take_intake(struct hg_udp_io *io);

/* Asks for both buffers, and returns the size of the smaller that the kernel grants. */
int hg_udp_grow_buffers(int fd);
/* Sets the options of a new socket that is to be bound or connected to this address. */
void hg_udp_tune(int fd, const union hg_address *address);
/* Serves a tuned and bound socket, which stays the caller's. */
struct hg_udp *hg_udp_serve(struct hg_udp_io *io, int fd, const struct hg_udp_events *events, void *user);
/* A socket of its own to path->remote, from a foreign `source` unless that is NULL. Fills in path->local.
 * NULL and errno on failure. */
struct hg_udp *hg_udp_connect(struct hg_udp_io *io, struct hg_path *path, const union hg_address *source,
			      const struct hg_udp_events *events, void *user);
/* The size of the receive buffer that the kernel has granted. */
size_t hg_udp_buffer_bytes(const struct hg_udp *udp);
/* Raises the events of what waits in a served socket. It must not be called from one of them. */
void hg_udp_read_now(struct hg_udp *udp);
/* Leaves what arrives to another process that has the socket. */
void hg_udp_stop_reading(struct hg_udp *udp);
void hg_udp_close(struct hg_udp *udp);

/* Room for the next datagram, or NULL while the kernel's buffer is full. */
uint8_t *hg_udp_reserve(struct hg_udp *udp);
void hg_udp_commit(struct hg_udp *udp, const struct hg_path *path, size_t len);
/* Reserves and commits in one call, for a datagram that may be lost. */
void hg_udp_send(struct hg_udp *udp, const struct hg_path *path, struct hg_span bytes);
