/* Seals QUIC packets as one end of a connection would. It shares no code with the capture reader. */
#pragma once

#include "base/buf.h"

enum { SEALER_AES_128 = 0x1301, SEALER_AES_256 = 0x1302, SEALER_CHACHA20 = 0x1303 };

struct sealer {
	uint16_t suite;
	uint8_t secret[48], key[32], iv[12], mask_key[32];
	bool is_odd_phase;
	uint64_t number; /* of the next packet */
	size_t number_bytes;
};

size_t sealer_secret_bytes(uint16_t suite);
struct sealer sealer_of(uint16_t suite, const uint8_t *secret);
struct sealer sealer_initial(struct hg_span id, bool is_client);
void sealer_update(struct sealer *sealer);

/* Appends a packet. The header stops before the packet number, and lacks that number's length and the key
 * phase. */
void sealer_seal(struct sealer *sealer, struct hg_buf *out, struct hg_span header, struct hg_span frames);
