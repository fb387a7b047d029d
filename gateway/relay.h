/* One direction of a session: it writes frames to one link, and holds the other back, stream by stream,
 * while too much is queued. */
#pragma once

#include <uv.h>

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
	struct hg_pacing *pacing;
};

void hg_relay_fini(struct hg_relay *relay);

/* From now on the Chunks stream goes at so many sections a second. */
void hg_relay_pace(struct hg_relay *relay, uv_loop_t *loop, int64_t sections_per_s);

/* Writes packet->out, under its own stream id where both links have streams. */
void hg_relay_write(struct hg_relay *relay, const struct hg_packet *packet);
/* For the `drained` event of `to`. */
void hg_relay_drained(struct hg_relay *relay, int64_t stream);
/* For the `ended` event of `from`, and the `stopped` event of `to`: the other link's stream does the same. */
void hg_relay_ended(struct hg_relay *relay, int64_t stream, bool reset, uint64_t code);
void hg_relay_stopped(struct hg_relay *relay, int64_t stream, uint64_t code);
