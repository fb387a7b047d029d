/* A link is one connection, seen as numbered byte streams: QUIC, or TCP or TLS, which have stream 0 only.
 * It belongs to the thread of its hg_net.
 *
 * Any call may be made from any event, of this link or another. No call raises an event before it
 * returns. What is written leaves at the end of the loop's turn, in as few system calls as can be. */
#pragma once

#include "net/address.h"

enum {
	/* Streams in a link's whole life. */
	HG_LINK_MAX_STREAMS = 128,
	/* `drained` is raised when a stream's queue falls below this. */
	HG_LINK_LOW_BYTES = 256 << 10,
};

struct hg_link;

struct hg_close {
	enum {
		HG_CLOSE_APPLICATION, /* QUIC's application close, or the end of a TCP stream */
		HG_CLOSE_TRANSPORT,   /* the peer's QUIC transport error */
		HG_CLOSE_FAILURE,     /* no word from the peer: refused, timed out, or a fault seen here */
	} kind;
	uint64_t code;
	struct hg_span reason; /* the peer's bytes, not always text; for a failure, our own words */
};

/* Any but `data` and `closed` may be NULL. Arguments are valid for the call. */
struct hg_link_events {
	/* A dialled link has finished its handshake. Writing need not wait for this. */
	void (*ready)(void *user);
	void (*data)(void *user, int64_t stream, struct hg_span bytes);
	/* The peer has finished its half of a stream, or has reset it with this code. */
	void (*ended)(void *user, int64_t stream, bool reset, uint64_t code);
	/* The peer has asked us to stop sending on a stream. What is written to it is discarded. */
	void (*stopped)(void *user, int64_t stream, uint64_t code);
	void (*drained)(void *user, int64_t stream);
	/* The peer has moved to another address, and has proved that it receives there. */
	void (*moved)(void *user);
	/* The last event. The link is gone: do not use it, even here. */
	void (*closed)(void *user, const struct hg_close *close);
};

void hg_link_set_events(struct hg_link *link, const struct hg_link_events *events, void *user);

/* Copies the bytes into the stream's queue, which the caller bounds by watching hg_link_queued().
 * A stream of our own is opened under exactly this id, as soon as the peer allows it. Stream 0 is sent
 * first, and the others take turns. Without streams, everything goes to stream 0. */
void hg_link_write(struct hg_link *link, int64_t id, struct hg_span bytes);
/* The same, but the queue holds a large blob and does not copy it. */
struct hg_blob;
void hg_link_write_blob(struct hg_link *link, int64_t id, struct hg_blob *blob);
/* Bytes written that the peer (for TCP, the kernel) has not taken yet. */
size_t hg_link_queued(const struct hg_link *link, int64_t id);
size_t hg_link_queued_in_all(const struct hg_link *link);
/* Two hints for speed. The first names memory that each of the link's packets will touch, as
 * base/working_set.h explains. The second says that each link's packets mostly go to the other. */
void hg_link_keep_warm(struct hg_link *link, const void *block, size_t bytes);
void hg_link_pair(struct hg_link *link, struct hg_link *other);
/* What the QUIC library holds for it, data that came out of order included. */
size_t hg_link_library_bytes(const struct hg_link *link);
/* End our half of a stream: after what is queued, or at once. These three do nothing without streams. */
void hg_link_finish(struct hg_link *link, int64_t id);
void hg_link_reset(struct hg_link *link, int64_t id, uint64_t code);
/* Asks the peer to stop sending on a stream. */
void hg_link_stop(struct hg_link *link, int64_t id, uint64_t code);

/* Back-pressure. A paused stream gets no more credit, so at most one window more arrives on it. The other
 * streams flow on. */
void hg_link_pause(struct hg_link *link, int64_t id, bool paused);

/* Gives the link up: no event follows. It closes once the peer has what was written to stream 0, or
 * after 2 s. A failure goes out as a transport error. The reason is copied, or left out if over 1000 bytes.
 */
void hg_link_close(struct hg_link *link, const struct hg_close *close);

bool hg_link_has_streams(const struct hg_link *link);
/* "" if none was agreed. */
const char *hg_link_alpn(const struct hg_link *link);
/* The name that the peer of an accepted link has dialled, or "". */
const char *hg_link_server_name(const struct hg_link *link);
/* The path's recent round trip, without the time that the peer held its acknowledgements; or -1. */
int64_t hg_link_round_trip_us(const struct hg_link *link);
/* The peer's last validated address, never one that it merely claims. */
const union hg_address *hg_link_peer(const struct hg_link *link);
/* DER, or empty. Nobody vouches for it, but the peer has proved that it holds the key. */
struct hg_span hg_link_peer_certificate(const struct hg_link *link);
