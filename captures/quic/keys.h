/* Removes packet protection (RFC 9001), for one direction of one packet number space. */
#pragma once

#include "captures/quic/packet.h"
#include "decoders/schema/schema.h"

enum { HG_QUIC_MAX_SECRET_BYTES = 48 };

struct hg_quic_keys;

/* A packet's header without its protection. Nothing vouches for it until the packet opens. */
struct hg_quic_header {
	uint8_t first;
	uint64_t number;
	size_t number_at, number_bytes;
};

/* NULL if the TLS cipher suite is unknown, or has secrets of another length. */
struct hg_quic_keys *hg_quic_keys_new(enum hg_quic_version version, uint16_t suite, struct hg_span secret);
/* id is where the client sent its first Initial, or its first after a Retry. */
struct hg_quic_keys *hg_quic_keys_new_initial(enum hg_quic_version version, struct hg_span id,
					      enum hg_dir dir);
void hg_quic_keys_free(struct hg_quic_keys *keys);

/* The bytes may go on past the packet's end. False if they are too few, or cannot be a header of these keys.
 */
bool hg_quic_keys_unmask(struct hg_quic_keys *keys, struct hg_span bytes, size_t number_at,
			 struct hg_quic_header *out);
/* Decrypts into room, which is as large as the packet. Follows key updates, to two generations either side of
 * the newest in use. A failure changes nothing. */
bool hg_quic_keys_open(struct hg_quic_keys *keys, const struct hg_quic_header *header, struct hg_span packet,
		       uint8_t *room, struct hg_span *plain);
