/* Reads what decryption needs from the start of a TLS 1.3 handshake. Zeroed, it knows nothing. */
#pragma once

#include "base/buf.h"
#include "captures/quic/secrets.h"
#include "captures/reassembly.h"

enum hg_quic_message { HG_QUIC_CLIENT_HELLO, HG_QUIC_SERVER_HELLO, HG_QUIC_EXTENSIONS, HG_QUIC_MESSAGES };

struct hg_quic_hello {
	bool has[HG_QUIC_MESSAGES];
	uint8_t random[HG_QUIC_RANDOM_BYTES];
	uint16_t suite;
	char alpn[64];     /* printable. Until the server has chosen, the likeliest of the client's offers */
	bool alpn_is_sure; /* the server has chosen, or had no choice */
	bool is_game;      /* alpn is one of the game's */

	/* private */
	struct {
		struct hg_reassembly order;
		struct hg_buf bytes;
	} partial[HG_QUIC_MESSAGES];
};

/* Frees unfinished messages. What is known stays. */
void hg_quic_hello_fini(struct hg_quic_hello *hello);
/* Takes a CRYPTO frame. Returns whether it completed a message. */
bool hg_quic_hello_add(struct hg_quic_hello *hello, enum hg_quic_level level, enum hg_dir dir,
		       uint64_t offset, struct hg_span bytes);
