/* Puts one stream's pieces in order, for TCP and for QUIC. Zeroed, it expects offset 0. */
#pragma once

#include "base/span.h"

struct hg_reassembly {
	uint64_t next;     /* the offset of the next byte to be delivered */
	size_t held_bytes; /* that wait behind a hole, with their overhead. The caller bounds this */

	/* private */
	struct hg_piece *first, *last;
};

typedef void hg_ordered_fn(void *user, struct hg_span bytes);

void hg_reassembly_fini(struct hg_reassembly *stream);

/* Delivers what is now in order, without copying a piece that comes in its turn. Of bytes that come twice,
 * the first count. */
void hg_reassembly_add(struct hg_reassembly *stream, uint64_t offset, struct hg_span bytes,
		       hg_ordered_fn *deliver, void *user);
/* Gives up on the first hole, and delivers what follows it. */
void hg_reassembly_skip(struct hg_reassembly *stream, hg_ordered_fn *deliver, void *user);
