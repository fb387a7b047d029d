/* A run of a flight's records, in less memory than their pcapng blocks take. Most packets
 * have a short entry, and a compressed body is a reference to a blob that other players' logs may hold too.
 * The blocks are made when the log is copied. One thread adds to a log; afterwards any may copy or free it.
 */
#pragma once

#include "base/blob.h"
#include "captures/record.h"

enum { HG_FLIGHT_PAGE_BYTES = 16 << 10, HG_FLIGHT_ENTRY_BYTES = 16 };

/* Zeroed, it is empty. */
struct hg_flight_log {
	size_t bytes; /* of its pages, and of every blob that it refers to */

	/* private */
	struct hg_flight_pages {
		struct hg_flight_page *first, *last;
	} entries, blobs;
	uint64_t conn_id;
};

/* Finished blocks, or else a packet's record. */
struct hg_flight_item {
	struct hg_span blocks;
	const struct hg_record *record;
	struct hg_shareable *body; /* optional: the body of the record's frame as it came */
	struct hg_blob
		*rest; /* optional: the body of a snapshot's frame, of which the record has only the header */
};

/* Asks for memory, which is that of new pages, and of a blob that no log holds yet. */
typedef bool hg_flight_claim_fn(void *user, size_t bytes);

/* Adds the item, or returns false if the memory is refused. All packets of a log are of one connection. */
bool hg_flight_log_add(struct hg_flight_log *log, const struct hg_flight_item *item,
		       hg_flight_claim_fn *claim, void *user);
/* Appends the blocks of every item, as hg_record_append() would have made them. */
void hg_flight_log_copy(const struct hg_flight_log *log, struct hg_buf *out);
/* Leaves it empty. Returns the claimed memory that no log needs any longer. */
size_t hg_flight_log_fini(struct hg_flight_log *log);
