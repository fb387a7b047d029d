/* A flight: one connection's recent records, in memory. It has up to two legs, each a snapshot and the
 * records that followed. A new leg replaces the older one, so that a full window is always at hand.
 *
 * When memory is short legs get shorter, then those who hold more than their share lose the older one, and
 * then both. Such a flight rests, and starts again once there is room for its snapshot. */
#pragma once

#include <stdatomic.h>

#include "gateway/services/record/scribe.h"

/* What the flights of all workers share. */
struct hg_flights {
	size_t max_bytes;
	uint64_t window_ms;
	atomic_size_t bytes, count;
};

struct hg_flight;

/* Before the connection's first packet. Times are of one steady clock. */
struct hg_flight *hg_flight_new(struct hg_flights *all, const struct hg_conn *conn, uint64_t now_ms);
void hg_flight_free(struct hg_flight *flight);

/* Then it takes no records. */
bool hg_flight_is_resting(const struct hg_flight *flight);
void hg_flight_add(struct hg_flight *flight, struct hg_span records, uint64_t now_ms);

/* A few times a second. Gives up memory if it must, and says whether a new leg is due. */
bool hg_flight_tend(struct hg_flight *flight, uint64_t now_ms);
/* Starts that leg. For this and the next, the store must hold just the packets that were added. */
void hg_flight_renew(struct hg_flight *flight, struct hg_scribe *scribe, uint64_t now_ms);
/* Appends records that stand alone. Of a resting flight, that is a snapshot of the present. */
void hg_flight_copy(const struct hg_flight *flight, struct hg_scribe *scribe, struct hg_buf *out);
