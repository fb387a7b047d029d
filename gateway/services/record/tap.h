/* A worker's tap: the watcher that feeds the tapes and the flights. All of this is for the worker's thread,
 * and but for hg_record_tap_incident() not from inside an adapter. */
#pragma once

#include "gateway/services/record/flight.h"
#include "gateway/services/record/folder.h"
#include "gateway/services/record/tape.h"
#include "gateway/worker.h"

enum { HG_RECORDINGS = 16 };

struct hg_record_tap *hg_record_tap_new(struct hg_worker *worker, struct hg_flights *flights,
					struct hg_record_folder *folder);
/* After the connections. Submits what it holds. */
void hg_record_tap_free(struct hg_record_tap *tap);

/* Feeds the tape with everyone, for conn_id 0, or with one connection, at whose close it ends the tape. False
 * if that connection is not here. `slot` is below HG_RECORDINGS, and not in use. */
bool hg_record_tap_start(struct hg_record_tap *tap, size_t slot, struct hg_tape *tape, uint64_t conn_id);
/* The slot need not be in use. */
void hg_record_tap_stop(struct hg_record_tap *tap, size_t slot);

/* Whether a recording in progress has the connection. */
bool hg_record_tap_carries(const struct hg_record_tap *tap, const struct hg_conn *conn);

/* Appends the connection's flight. False if it has none here. */
bool hg_record_tap_copy(struct hg_record_tap *tap, uint64_t conn_id, struct hg_buf *out);
/* Has the flight saved in a moment, once the present packet is in it. */
void hg_record_tap_incident(struct hg_record_tap *tap, struct hg_conn *conn, const char *why, bool by_rule);
