/* A worker's flight recorder: the sink that keeps a flight for each connection. For that worker's thread. */
#pragma once

#include "gateway/services/record/visits.h"
#include "records/tap.h"

enum { HG_FLIGHT_TICK_MS = 200 };

struct hg_flight_sink {
	struct hg_tap_sink sink;
	struct hg_visits *visits;
	const uv_loop_t *loop;
	struct hg_snapshot_budget budget;
	TAILQ_HEAD(hg_flight_queue, hg_flight_entry) entries; /* the one with the oldest snapshot is first */
};

/* The tap must outlive its connections. */
void hg_flight_sink_init(struct hg_flight_sink *sink, struct hg_tap *tap, struct hg_visits *visits,
			 const uv_loop_t *loop);
/* Saves the dumps and takes the snapshots that are due. Not from inside an adapter. */
void hg_flight_sink_tick(struct hg_flight_sink *sink);
/* Appends records that stand alone, or returns false if the connection has no flight here. */
bool hg_flight_sink_copy(struct hg_flight_sink *sink, uint64_t conn_id, struct hg_buf *out, double *seconds);
/* Has the flight saved at the next tick, when the present packet is in it. */
void hg_flight_sink_incident(struct hg_flight_sink *sink, struct hg_conn *conn, const char *why);
