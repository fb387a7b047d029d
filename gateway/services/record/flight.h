/* A flight is one connection's recent records, in memory. It has up to two segments, each a snapshot and the
 * records that followed. A new segment replaces the older one, so that a full window is always at hand.
 *
 * When memory is short, segments get shorter; then flights that hold more than their share lose the older
 * one, and then both. Such a flight is paused until there is room for its snapshot. A share follows the
 * flight's traffic, so that all keep about the same time.
 *
 * Flights hold the bodies of compressed packets by reference. The budget counts such a body once, however
 * many flights have it. A flight's own size counts it in full, since the others may let go at any time. */
#pragma once

#include <stdatomic.h>

#include "base/working_set.h"
#include "records/writer.h"

/* What the flights of all workers share. A reload may change the limits at any time. */
struct hg_flights {
	atomic_size_t max_bytes, window_ms;
	atomic_bool follows_players; /* the budget grows with the flights, and max_bytes is its ceiling */
	atomic_size_t bytes, count;
	atomic_size_t ended_bytes; /* the sizes of the flights that are kept for players who have gone */

	/* private */
	atomic_size_t active, weights; /* of the flights that have not ended */
};

/* Whether the flights that have ended must give up memory for the others, beyond what is about to be freed.
 */
bool hg_flights_need_ended_bytes(const struct hg_flights *all, size_t freeing_bytes);

/* It is paused until its first segment. All times are of one steady clock. */
struct hg_flight *hg_flight_new(struct hg_flights *all);
void hg_flight_free(struct hg_flight *flight);

/* A paused flight holds nothing and takes no records. */
bool hg_flight_is_paused(const struct hg_flight *flight);
/* `shared` has the packets that the opening lacks, and may be NULL. */
void hg_flight_begin_segment(struct hg_flight *flight, struct hg_span opening,
			     const struct hg_shared_records *shared, uint64_t now_ms);
void hg_flight_add(struct hg_flight *flight, struct hg_span records, uint64_t now_ms);
/* The same for a packet's record. A flight's packets are all of one connection. `body` may be NULL, and is
 * used only if the record's frame has those very bytes. */
void hg_flight_add_packet(struct hg_flight *flight, const struct hg_record *record, struct hg_shareable *body,
			  uint64_t now_ms);

void hg_flight_keep_warm(const struct hg_flight *flight, struct hg_working_set *set);

/* Call this a few times a second. It gives up memory if it must, and says whether a new segment is due. */
bool hg_flight_tend(struct hg_flight *flight, uint64_t now_ms);
/* Appends the older snapshot and every record since. */
void hg_flight_copy(const struct hg_flight *flight, struct hg_buf *out);
/* The time that a copy spans. */
double hg_flight_seconds(const struct hg_flight *flight);
size_t hg_flight_bytes(const struct hg_flight *flight);

/* Puts records before those of every copy. If they do not fit, the flight is paused. */
void hg_flight_set_preface(struct hg_flight *flight, struct hg_span records);
/* The flight keeps what it holds, and from now on is only read or freed. */
void hg_flight_end(struct hg_flight *flight);
