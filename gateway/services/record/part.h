/* A worker's part in the recorder: its tap, a sink for each recording, and the flight recorder's sink. All of
 * this is for the worker's thread, and not from inside an adapter. */
#pragma once

#include "gateway/services/record/flight_sink.h"
#include "gateway/services/record/recording.h"
#include "gateway/worker.h"

enum { HG_RECORDINGS = HG_TAP_SINKS - 1 };

struct hg_recorder_part {
	struct hg_worker *worker;
	struct hg_tap tap;
	struct hg_flight_sink flights;
	struct hg_recording_sink {
		struct hg_tap_sink sink;
		struct hg_recording *recording;   /* NULL if the slot is free */
		uint64_t conn_id;                 /* 0 for everyone */
		struct hg_recording_batch *batch; /* or NULL */
		struct hg_tap_conn *next_waiting; /* or NULL */
		struct hg_recording_segment segment, earlier_segment;
		struct hg_recording_batch *earlier_batch; /* for the file before a rotation, or NULL */
		uint64_t resumed_id;                      /* of the first segment after the latest loss */
		struct hg_snapshot_budget budget;         /* for opening connections in a new segment */
	} recordings[HG_RECORDINGS];
	uv_timer_t timer;
};

struct hg_recorder_part *hg_recorder_part_new(struct hg_worker *worker, struct hg_visits *visits);
/* After the connections. Submits what it holds. */
void hg_recorder_part_free(struct hg_recorder_part *part);

/* Records everyone, for conn_id 0, or one connection, at whose close it ends the recording. Returns false if
 * that connection is not here. `slot` is below HG_RECORDINGS, and not in use. A recording of everyone
 * leaves out those who are here already until hg_recorder_part_open_some() has reached them. */
bool hg_recorder_part_start(struct hg_recorder_part *part, size_t slot, struct hg_recording *recording,
			    uint64_t conn_id);
/* Takes the snapshots of waiting connections for about a millisecond. Returns whether any still wait. */
bool hg_recorder_part_open_some(struct hg_recorder_part *part, size_t slot);
/* The slot need not be in use. */
void hg_recorder_part_stop(struct hg_recorder_part *part, size_t slot);

/* Whether a recording in progress has the connection. */
bool hg_recorder_part_records(const struct hg_recorder_part *part, const struct hg_conn *conn);
