/* One direction of a session: it writes frames to one link, and holds the other back, stream by stream,
 * while too much is queued. */
#pragma once

#include "base/runtime/timers.h"
#include "filters/packet.h"
#include "net/link.h"

/* A stream's source is paused at this. A window of the source and one frame may come on top. */
enum { HG_RELAY_HIGH_BYTES = 1 << 20 };

struct hg_relay {
	struct hg_link *from, *to; /* NULL while there is none */
	const bool *is_tight;      /* memory is short, so a source is paused at HG_LINK_LOW_BYTES already */

	/* private */
	struct hg_relay_hold {
		int64_t from, to;
	} * holds;
	size_t hold_count;
	bool from_had_streams;  /* for the last packets of a source that is gone */
	bool is_inside_frame;   /* stream 0 has been given a part of a frame */
	struct hg_buf deferred; /* whole frames for stream 0, which wait for the end of that one */
	size_t giant_bytes;     /* of the giant frames that may still be queued */
	struct hg_pacing *pacing;
};

void hg_relay_fini(struct hg_relay *relay);

/* `from` is gone, or `to`. The first returns false if `to` has got only a part of a frame, and cannot go on.
 */
bool hg_relay_forget_source(struct hg_relay *relay);
void hg_relay_forget_target(struct hg_relay *relay);

/* From now on the Chunks stream goes at so many sections a second. */
void hg_relay_pace(struct hg_relay *relay, struct hg_timers *timers, int64_t sections_per_s);

/* Writes packet->out, under its own stream id where both links have streams. */
void hg_relay_write(struct hg_relay *relay, const struct hg_packet *packet);
/* Writes the next part of a frame from stream 0 to stream 0. */
void hg_relay_write_part(struct hg_relay *relay, struct hg_span bytes, bool is_last);
/* Holds a stream of `from` back until hg_relay_has_room(). */
void hg_relay_await_room(struct hg_relay *relay, int64_t stream);
void hg_relay_has_room(struct hg_relay *relay);
/* Holds a stream of `from` back while it waits in the inspector, or lets it go on. */
void hg_relay_await_decoding(struct hg_relay *relay, int64_t stream, bool is_waiting);

static inline bool hg_relay_is_inside_frame(const struct hg_relay *relay)
{
	return relay->is_inside_frame;
}

static inline bool hg_relay_is_holding(const struct hg_relay *relay)
{
	return relay->hold_count;
}

/* What waits for `to`, in its queues and in the pacer. */
size_t hg_relay_queued(const struct hg_relay *relay);
/* The same without frames of over 4 MiB, one of which may be larger than any bound on a queue. */
size_t hg_relay_backlog(struct hg_relay *relay);
/* For the `drained` event of `to`. */
void hg_relay_drained(struct hg_relay *relay, int64_t stream);
/* For the `ended` event of `from`, and the `stopped` event of `to`: the other link's stream does the same. */
void hg_relay_ended(struct hg_relay *relay, int64_t stream, bool reset, uint64_t code);
void hg_relay_stopped(struct hg_relay *relay, int64_t stream, uint64_t code);
