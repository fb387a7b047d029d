/* One direction of a session: it writes frames to one link, and holds the other back, stream by stream,
 * while too much is queued. */
#pragma once

#include "filters/packet.h"
#include "gateway/transport/link.h"

/* A stream's source is paused at this. A window of the source and one frame may come on top. */
enum { HG_RELAY_HIGH_BYTES = 1 << 20 };

struct hg_relay {
	struct hg_link *from, *to; /* NULL while there is none */

	/* private */
	struct hg_relay_hold {
		int64_t from, to;
	} * holds;
	size_t hold_count;
};

void hg_relay_fini(struct hg_relay *relay);

/* Writes packet->out, under its own stream id where both links have streams. */
void hg_relay_write(struct hg_relay *relay, const struct hg_packet *packet);
/* For the `drained` event of `to`. */
void hg_relay_drained(struct hg_relay *relay, int64_t stream);
