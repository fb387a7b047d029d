/* The TLS 1.3 secrets of an NSS key log, by client random. Zeroed, it has none. */
#pragma once

#include "base/table.h"
#include "captures/quic/keys.h"

/* Beyond so many connections, the oldest are forgotten. */
enum { HG_QUIC_MAX_LOGGED = 1 << 17, HG_QUIC_RANDOM_BYTES = 32 };

enum hg_quic_level { HG_QUIC_LEVEL_INITIAL, HG_QUIC_LEVEL_HANDSHAKE, HG_QUIC_LEVEL_DATA, HG_QUIC_LEVELS };

struct hg_quic_secrets {
	uint64_t count; /* of connections, the forgotten included */

	/* private */
	struct hg_table by_random;
	struct hg_quic_logged *oldest, *newest;
};

void hg_quic_secrets_fini(struct hg_quic_secrets *secrets);
/* Skips lines that make no sense. Returns whether any did. */
bool hg_quic_secrets_add(struct hg_quic_secrets *secrets, struct hg_span lines);
/* Empty if there is none. Valid until the next add. The Initial level is never logged. */
struct hg_span hg_quic_secrets_find(const struct hg_quic_secrets *secrets,
				    const uint8_t random[HG_QUIC_RANDOM_BYTES], enum hg_quic_level level,
				    enum hg_dir dir);
