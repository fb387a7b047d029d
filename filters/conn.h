/* One inspected connection: bytes go in, and what passes comes out at its sink. Adapters read the fields
 * and call the functions under "For adapters". It belongs to its inspector's thread. */
#pragma once

#include <netinet/in.h>
#include <sys/queue.h>

#include "base/log.h"
#include "base/text.h"
#include "base/working_set.h"
#include "decoders/frame.h"
#include "filters/limits.h"
#include "filters/packet.h"

enum hg_stage {
	HG_STAGE_CONNECT, /* until Connect */
	HG_STAGE_LOGIN,   /* until WorldSettings */
	HG_STAGE_SETUP,   /* until SetClientId; again from each JoinWorld */
	HG_STAGE_PLAY,    /* and all along for a build that is not decoded */
};

/* None of these may free the connection, or feed it. They may read packet->unmasked. */
struct hg_sink {
	/* Optional. Is offered each packet that the filters passed, and returns true to keep it from the
	 * peer. */
	bool (*take)(void *user, const struct hg_packet *packet);
	/* packet->out leaves in packet->dir. */
	void (*deliver)(void *user, const struct hg_packet *packet);
	/* Close the connection; nothing is delivered after this. The player has been sent `reason`, unless
	 * the build is not known. `cause` is for the log. */
	void (*kick)(void *user, const char *reason, const char *cause);
	/* Optional. See hg_conn_dump(). */
	void (*dump)(void *user, const char *why);
	/* Optional, as a pair. A large frame from the server has begun, and hg_conn_large_bytes() counts it.
	 * If no adapter reads it, `admit` may return false. Its bytes then go to `pass` as they come, and
	 * watchers see a packet without a body. Such a frame is always of stream 0. */
	bool (*admit)(void *user, int64_t stream, bool is_read);
	void (*pass)(void *user, struct hg_span bytes, bool is_last);
	/* Optional. A server's stream begins or ceases to wait (filters/inspector.h). What is fed to it
	 * meanwhile is kept, so the sink is to hold its sender back. */
	void (*wait)(void *user, int64_t stream, bool is_waiting);
};

struct hg_conn {
	struct hg_inspector *inspector;
	uint64_t id;
	char ip[INET6_ADDRSTRLEN];
	int64_t now_us; /* Unix time of the latest bytes */

	enum hg_stage stage;
	int32_t crc, build;             /* from Connect */
	const struct hg_schema *schema; /* NULL before Connect, and for a build that is not decoded */
	bool unknown_build;             /* no schema has its CRC */
	char name[64];                  /* "" until it is known */
	uint8_t uuid[HG_UUID_BYTES];
	char backend[33];      /* the name of its server, or "" */
	char language[24];     /* from Connect, such as "en-US", or "" */
	uint64_t undecoded[2]; /* packets, by direction */
	bool joined;           /* adapters have been told of its player */
	bool over;             /* kicked or ended: its bytes are ignored */
	/* Set by whoever feeds it, while the player's packets may have piled up through no fault of theirs.
	 * The rate limit then counts all the time that has passed, however long the burst. */
	bool has_backlog;
	/* It is fetched before each feed. Adapters may add what they touch for every packet. */
	struct hg_working_set working_set;

	/* private */
	LIST_ENTRY(hg_conn) entry;
	struct hg_shadow *shadow;
	struct hg_conn_datum {
		const void *key;
		void *data;
		void (*release)(void *data);
	} * data;
	size_t data_count;
	const struct hg_sink *sink;
	void *user;
	struct hg_conn_stream {
		int64_t id;
		struct hg_framer framer;
		size_t large_bytes;         /* of the large frame that has begun, or 0 */
		struct hg_waiting *waiting; /* or NULL */
	} * streams[2];
	size_t stream_count[2];
	struct hg_conn_stream *fed;       /* during hg_conn_feed(), until that stream is ended */
	struct hg_framer ended_framer;    /* of a stream that was ended while it was being fed */
	size_t unread_bytes, unread_left; /* of the body that is being passed in pieces */
	int32_t unread_id;
	double packet_tokens; /* a token bucket */
	int64_t packet_at_us;
	double inflated_bytes; /* a leaky bucket */
	int64_t inflated_at_us;
	struct hg_buf notices[HG_HELD_NOTICES]; /* payloads of chat lines that wait for the client to be in a
						   world */
	size_t notice_count;
	unsigned complaints;
	bool stops_decoding;
};

struct hg_conn *hg_conn_new(struct hg_inspector *inspector, uint64_t id, const char *ip,
			    const struct hg_sink *sink, void *user);
/* Not from inside an adapter or a sink. There, hg_conn_end() is enough until later. */
void hg_conn_free(struct hg_conn *conn);
/* From now on the sink is not called. */
void hg_conn_end(struct hg_conn *conn);

/* The next bytes of one stream, cut anywhere. Each packet that they complete is handled before this returns,
 * unless the stream waits (filters/inspector.h). */
void hg_conn_feed(struct hg_conn *conn, enum hg_dir dir, int64_t id, struct hg_span bytes, int64_t now_us);
/* What a recording says of a packet. With HG_PASS, filters judge it afresh, unless a peer did not send it. */
struct hg_recorded_verdict {
	enum hg_verdict verdict;
	const char *rule;
	struct hg_span out; /* the frame that left, if it was edited */
	bool injected, snapshot;
};

/* One whole frame of a recording, for a connection that has a schema. Anything else is ignored. */
void hg_conn_replay(struct hg_conn *conn, enum hg_dir dir, int64_t stream, struct hg_span frame,
		    const struct hg_recorded_verdict *recorded, int64_t now_us);
/* Handles at once all that the server's streams have waiting, since their end is about to be relayed. Not
 * from inside an adapter or a sink. */
void hg_conn_flush(struct hg_conn *conn, int64_t now_us);
/* What is held of frames that are not whole yet, or that wait. */
size_t hg_conn_unfinished_bytes(const struct hg_conn *conn, enum hg_dir dir);
/* The full size of the server's large frames that are being put together, or that wait. */
size_t hg_conn_large_bytes(const struct hg_conn *conn);
/* No more will come on this stream. */
void hg_conn_end_stream(struct hg_conn *conn, enum hg_dir dir, int64_t stream);
/* Forgets all streams of one direction with their unfinished and waiting frames, because their sender is
 * replaced. A frame that was being passed in pieces is never finished. Inside an adapter or a sink, the
 * present packet stays valid, and the rest of the bytes that were fed in that direction is ignored. */
void hg_conn_end_streams(struct hg_conn *conn, enum hg_dir dir);

/* For a connection that is first seen in mid-game, before it is fed. */
void hg_conn_assume(struct hg_conn *conn, const struct hg_schema *schema);
/* From the next frame on, everything is relayed undecoded. */
void hg_conn_stop_decoding(struct hg_conn *conn);

/* For adapters, and anyone else on the thread. From inside an adapter, these take effect in order once
 * the present packet is through. Watchers see what is sent; filters do not. */

/* type belongs to conn->schema. Fails if the packet does not travel that way or does not encode. */
bool hg_conn_send(struct hg_conn *conn, enum hg_dir dir, const struct hg_packet_type *type,
		  const struct hg_value *value, struct hg_error *err);
/* A chat line to the player, held until the client can take it. */
void hg_conn_tell(struct hg_conn *conn, const char *text);
/* The player reads `reason`; the rest is for the log. */
void hg_conn_kick(struct hg_conn *conn, const char *reason, const char *cause, ...) HG_PRINTF(3);

/* Asks for the connection's last minute to be saved, where there is a flight recorder. */
void hg_conn_dump(struct hg_conn *conn, const char *why);

/* What an adapter keeps for this connection, under a key of its own, or NULL. */
void *hg_conn_data(const struct hg_conn *conn, const void *key);
/* release, which may be NULL, is called when the data is replaced or the connection is freed, after `closed`.
 */
void hg_conn_set_data(struct hg_conn *conn, const void *key, void *data, void (*release)(void *data));

/* A line in the log that starts with who this is. */
void hg_conn_log(const struct hg_conn *conn, enum hg_level level, const char *format, ...) HG_PRINTF(3);

/* Whether a warning that a peer can provoke at will should still be logged. */
static inline bool hg_conn_may_complain(struct hg_conn *conn)
{
	return conn->complaints < HG_CONN_COMPLAINTS && ++conn->complaints;
}

static inline bool hg_conn_has_player(const struct hg_conn *conn)
{
	return conn->stage >= HG_STAGE_SETUP;
}
