/* The streams of one QUIC connection, put in order. Nothing marks where a game packet starts, so a stream
 * that has lost bytes for good is broken off. */
#pragma once

#include "captures/flow.h"
#include "captures/quic/packet.h"

/* Where the streams of all connections go. */
struct hg_quic_sink {
	struct hg_flow_events events;
	void *user;
	size_t held_bytes; /* behind holes */
	bool stops_early;  /* at stop_us, so a recent hole may yet be filled */
	int64_t stop_us;
};

/* Set sink and flow, and zero the rest. */
struct hg_quic_streams {
	struct hg_quic_sink *sink;
	struct hg_flow *flow;
	bool has_gap;

	/* private */
	struct hg_quic_stream *all; /* oldest first */
	size_t count;
	uint64_t first_new[2][4]; /* by direction and type of stream: lower ids may have been forgotten */
};

/* Takes a STREAM or RESET_STREAM frame. The flow is open. */
void hg_quic_streams_add(struct hg_quic_streams *streams, enum hg_dir dir, const struct hg_quic_frame *frame,
			 int64_t time_us);
/* Breaks off the streams that have a hole, and frees all. */
void hg_quic_streams_end(struct hg_quic_streams *streams);
