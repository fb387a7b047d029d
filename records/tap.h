/* The tap makes the record stream. It watches an inspector, turns each packet into a record once, and gives
 * it to the sinks that want it: recordings, the flight recorder, the dashboard's feed, the index.
 *
 * A record can only be read after those that it depends on. So each sink's stream is cut into segments that
 * stand alone, and in each the tap opens a connection before its first packet. A sink begins a new segment
 * when it starts a file or has lost records.
 *
 * The tap does no I/O, and belongs to its inspector's thread. A snapshot is only right between packets or
 * inside `admit`, where the store lacks just the packet that is recorded next. */
#pragma once

#include "filters/inspector.h"
#include "records/writer.h"

enum { HG_TAP_SINKS = 17 };

/* What one sink's stream holds of one connection. */
struct hg_sink_state {
	uint64_t segment_id; /* the latest segment in which it was opened, or 0 */
	uint64_t lost;       /* records that the sink has skipped, which the next gap record will count */
	void *data;          /* the sink's own; the tap frees it */
	unsigned identity_version;
	bool is_waiting; /* the sink's own mark for a connection whose turn to be opened has not come */
	bool is_behind;  /* the sink goes on writing it to the earlier segment, so it counts as open */
};

/* A connection, from its first packet until it closes. */
struct hg_tap_conn {
	TAILQ_ENTRY(hg_tap_conn) entry;
	struct hg_conn *conn;
	uint64_t packets; /* the present one included */

	/* private */
	char name[sizeof((struct hg_conn *)0)->name], backend[sizeof((struct hg_conn *)0)->backend];
	unsigned identity_version;
	bool is_in_snapshot; /* the latest packet was of a snapshot in the capture that is being read */
	struct hg_sink_state states[HG_TAP_SINKS];
};

/* Whole records of one connection, valid for the call. */
struct hg_tap_output {
	enum hg_tap_output_kind {
		HG_TAP_OPENING,  /* its first records in the segment, perhaps with a snapshot */
		HG_TAP_SNAPSHOT, /* a later snapshot */
		HG_TAP_PACKET,
		HG_TAP_NOTE, /* its new name or backend, a gap, a history, or its close */
	} kind;
	struct hg_span bytes;
	size_t records;
	const struct hg_packet *packet; /* or NULL */
	struct hg_shared_records
		shared; /* what `bytes` lacks of a snapshot, for a sink that encodes packets */
	const struct hg_record
		*record; /* the packet's, in place of `bytes`, for a sink that encodes packets */
};

struct hg_tap_sink;

struct hg_tap_sink_type {
	/* Whether the sink takes this packet. It may begin a segment here. */
	bool (*admit)(struct hg_tap_sink *sink, struct hg_tap_conn *conn, const struct hg_packet *packet);
	void (*write)(struct hg_tap_sink *sink, struct hg_tap_conn *conn, const struct hg_tap_output *output);
	/* The connection has ended, perhaps without a packet. The sink may call hg_tap_close() and detach. */
	void (*closed)(struct hg_tap_sink *sink, struct hg_tap_conn *conn);
	bool opens_with_snapshot, omits_schemas, encodes_packets;
};

/* A sink embeds this as its first member. Zeroed, it is not attached. */
struct hg_tap_sink {
	struct hg_tap *tap;
	uint64_t segment_id;
	bool hides_addresses; /* its owner may set this once it is attached */

	/* private */
	const struct hg_tap_sink_type *type;
	size_t slot;
	struct hg_buf schemas; /* the digests of those in the segment */
};

struct hg_tap {
	struct hg_record_writer writer;
	TAILQ_HEAD(, hg_tap_conn) conns;

	/* private */
	struct hg_chain *chain;
	struct hg_registration *registration;
	struct hg_tap_sink *sinks[HG_TAP_SINKS];
	size_t sink_count; /* the slots from here on are free */
	struct hg_buf packet, scratch;
	struct hg_shared_records shared; /* they belong to the scratch buffer */
};

/* With is_offline the inspector reads a capture: the snapshots in that are recorded too, and so is what a
 * guessed schema has read. */
void hg_tap_init(struct hg_tap *tap, struct hg_inspector *inspector, bool is_offline);
/* Detaches the sinks. Connections that are open get no close record. */
void hg_tap_fini(struct hg_tap *tap);

/* Sinks are called in the order of their slots, and take the first that is free. They start in segment 1. */
void hg_tap_attach(struct hg_tap *tap, struct hg_tap_sink *sink, const struct hg_tap_sink_type *type);
void hg_tap_detach(struct hg_tap_sink *sink);
/* Does nothing if that is the present segment. A sink never returns to an earlier one. */
void hg_tap_begin_segment(struct hg_tap_sink *sink, uint64_t segment_id);

struct hg_tap_conn *hg_tap_conn(struct hg_tap *tap, struct hg_conn *conn);

static inline struct hg_sink_state *hg_tap_state(const struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	return &conn->states[sink->slot];
}

static inline bool hg_tap_is_open(const struct hg_tap_sink *sink, struct hg_tap_conn *conn)
{
	const struct hg_sink_state *state = hg_tap_state(sink, conn);

	return state->segment_id == sink->segment_id || state->is_behind;
}

/* Each of these writes to the sink. */

/* Opens the connection in the segment, or gives its name and backend if either has changed. */
void hg_tap_open(struct hg_tap_sink *sink, struct hg_tap_conn *conn);
void hg_tap_snapshot(struct hg_tap_sink *sink, struct hg_tap_conn *conn);
/* Writes nothing unless the state counts lost records. */
void hg_tap_mark_gap(struct hg_tap_sink *sink, struct hg_tap_conn *conn);
void hg_tap_close(struct hg_tap_sink *sink, struct hg_tap_conn *conn);

/* Limits the share of a worker's time that goes to snapshots. */
struct hg_snapshot_budget {
	unsigned one_part_in;
	int64_t burst_us; /* idle time that may be saved up */
	int64_t next_us;
};

/* hg_tap_snapshot(), unless the budget is spent. Returns whether it took one. */
bool hg_tap_try_snapshot(struct hg_tap_sink *sink, struct hg_tap_conn *conn,
			 struct hg_snapshot_budget *budget);

/* Whole records of one segment, which a sink hands to another thread together. */
struct hg_record_batch {
	struct hg_buf bytes;
	size_t records, snapshot_bytes;
};

/* Returns whether the batch is now large enough to be handed on. */
bool hg_record_batch_add(struct hg_record_batch *batch, const struct hg_tap_output *output);
