/* Opens a packet with a short header. It states no length, so where segmentation offload has merged datagrams
 * its end is found by trial decryption. What garbage can make that cost is bounded by a credit, which the
 * bytes that are read pay back. */
#pragma once

#include "captures/quic/keys.h"

/* One for each direction of a connection. It starts zeroed. */
struct hg_quic_search {
	size_t segment_bytes; /* of the latest merged datagrams, or 0 */
	size_t debt_bytes;
};

/* Returns the length of the packet at the start of `bytes`, or 0 if none opens. room is as large as `bytes`.
 */
size_t hg_quic_search_open(struct hg_quic_search *search, struct hg_quic_keys *keys, struct hg_span bytes,
			   size_t id_bytes, uint8_t *room, struct hg_span *plain);
