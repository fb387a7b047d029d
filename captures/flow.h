/* A flow is one connection in a capture: the game over TCP, or any QUIC that decrypts. */
#pragma once

#include <jansson.h>
#include <netinet/in.h>

#include "captures/record.h"

/* IPv4 is held as mapped into IPv6. */
struct hg_flow_end {
	uint8_t ip[16];
	uint16_t port;
};

enum { HG_FLOW_END_BYTES = INET6_ADDRSTRLEN + 8 };

/* The address alone, and with its port. Both return out. */
const char *hg_flow_ip(const struct hg_flow_end *end, char out[INET6_ADDRSTRLEN]);
const char *hg_flow_end_text(const struct hg_flow_end *end, char out[HG_FLOW_END_BYTES]);

struct hg_flow {
	struct hg_flow_end client, server;
	bool is_quic;
	bool is_recorded;  /* it has records in place of data, and of its ends only the client's address */
	uint64_t log_conn; /* of a recorded one: its number in the gateway's log */
	char alpn[64];     /* "" for TCP. It is a peer's bytes, made printable */
	bool missed_start; /* TCP: each direction begins at the first frame that was found */
	int64_t first_us;  /* Unix time of its first record */
	uint64_t stream_bytes; /* so far: both directions, each byte once */
	void *user;            /* the reader's */
};

/* Flows open in the order in which they are recognised. A flow is valid from `opened` until `closed` returns.
 */
struct hg_flow_events {
	void (*opened)(void *user, struct hg_flow *flow);
	/* The next bytes of a stream, in order and once. TCP has only stream 0. Inbound is from the client.
	 */
	void (*data)(void *user, struct hg_flow *flow, enum hg_dir dir, int64_t stream, struct hg_span bytes,
		     int64_t time_us);
	/* A stream has ended, or has lost bytes for good: what was unfinished on it is void. Data that
	 * follows on it starts at a frame. */
	void (*broken)(void *user, struct hg_flow *flow, enum hg_dir dir, int64_t stream);
	void (*closed)(void *user, struct hg_flow *flow);
	/* Of a recording, and not its closes. flow is NULL for one that concerns none. facts is its JSON, or
	 * NULL. */
	void (*record)(void *user, struct hg_flow *flow, const struct hg_record *record, const json_t *facts);
	/* Optional. Whether to pass over a recording's record of this time, even if it is a close. */
	bool (*skips)(void *user, int64_t time_us);
};
