/* One QUIC connection, seen from outside: its handshake, its keys, and the packets that wait for them. */
#pragma once

#include <sys/queue.h>

#include "captures/quic/hello.h"
#include "captures/quic/ids.h"
#include "captures/quic/notes.h"
#include "captures/quic/search.h"
#include "captures/quic/streams.h"

TAILQ_HEAD(hg_quic_conns, hg_quic_conn);

/* What all connections share. */
struct hg_quic_commons {
	struct hg_quic_sink sink;
	struct hg_quic_secrets secrets;
	struct hg_quic_id_index ids;
	struct hg_quic_conns unopened; /* that have decrypted, in order of first sight */
	size_t waiting_bytes;
	uint8_t room[HG_QUIC_MAX_PAYLOAD_BYTES];
};

/* By rising confidence that the bytes were this connection's. */
enum hg_quic_outcome { HG_QUIC_REFUSED, HG_QUIC_UNCHECKED, HG_QUIC_DECRYPTED };

struct hg_quic_conn {
	struct hg_flow flow;
	uint64_t serial; /* in order of first sight */
	struct hg_quic_hello hello;
	struct hg_quic_ids ids[2];
	bool is_open, saw_close;

	/* private */
	struct hg_quic_commons *commons;
	struct hg_quic_space {
		struct hg_quic_keys *keys;
		bool has_secret, decrypted, failed;
	} spaces[HG_QUIC_LEVELS][2];
	enum hg_quic_version version; /* the client's, and then the one that the server chose */
	uint8_t initial_id[HG_QUIC_MAX_ID_BYTES];
	size_t initial_id_bytes;
	struct hg_quic_search search[2];
	struct hg_quic_streams streams;
	STAILQ_HEAD(hg_quic_waiting_list, hg_quic_waiting) waiting;
	size_t waiting_bytes;
	bool is_queued, has_news, saw_retry, guesses_alpn, dropped_waiting;
	TAILQ_ENTRY(hg_quic_conn) in_unopened;
};

/* Whether `later` is more than span_us after `earlier`. A damaged capture may have any times. */
static inline bool hg_quic_has_passed(int64_t earlier, int64_t later, uint64_t span_us)
{
	return later > earlier && (uint64_t)later - (uint64_t)earlier > span_us;
}

/* The keys that open this packet if it is a client's first Initial, or NULL. */
struct hg_quic_keys *hg_quic_conn_probe(struct hg_quic_commons *commons, const struct hg_quic_long *header);
/* The connection is zeroed but for flow and serial. It takes the keys that the probe gave. */
void hg_quic_conn_init(struct hg_quic_conn *conn, struct hg_quic_commons *commons,
		       const struct hg_quic_long *header, struct hg_quic_keys *keys);
/* Reads what can still be read, closes the flow, and frees what the connection holds. */
enum hg_quic_trouble hg_quic_conn_end(struct hg_quic_conn *conn);

/* Reads a UDP payload. What cannot be decrypted yet is kept, within bounds. */
enum hg_quic_outcome hg_quic_conn_read(struct hg_quic_conn *conn, enum hg_dir dir, struct hg_span payload,
				       int64_t time_us);
/* The same for a payload that is probably another's: unless it decrypts, it leaves no trace. */
bool hg_quic_conn_try(struct hg_quic_conn *conn, enum hg_dir dir, struct hg_span payload, int64_t time_us);

bool hg_quic_conn_lacks_secrets(const struct hg_quic_conn *conn);
/* Looks for its secrets again, and reads the packets that waited for them. */
void hg_quic_conn_wake(struct hg_quic_conn *conn);
