/* What one end of a connection has sent. Each packet gets the next sequence number of its stream, and the
 * packet that arrives as number n must have the bytes that were sent as number n. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "decoders/stream.h"

enum { LEDGER_STREAMS = HG_STREAM_WORLD_MAP + 1 };

/* Starts zeroed. */
struct ledger {
	struct ledger_stream {
		uint64_t sent, arrived;
		struct hg_buf on_the_way; /* an entry for each number from `first` on */
		uint64_t first;
	} streams[LEDGER_STREAMS];
};

void ledger_fini(struct ledger *ledger);

void ledger_send(struct ledger *ledger, int64_t stream, struct hg_span frame, uint64_t now_ms);
/* False if it is not the next one. */
bool ledger_arrive(struct ledger *ledger, int64_t stream, struct hg_span frame, struct hg_error *err);
/* When the oldest packet that has not arrived was sent, or UINT64_MAX. */
uint64_t ledger_oldest_ms(const struct ledger *ledger);
