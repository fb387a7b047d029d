/* Frames: `i32 length, i32 packet id, body`, back to back on a stream. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum { HG_FRAME_HEADER_BYTES = 8 };

struct hg_frame {
	int32_t id;
	int32_t length;       /* of the body, as the header states it */
	struct hg_span whole; /* header and body */
	struct hg_span body;
};

/* Players who join together get the same large frames at the same time. The framers of one thread that have a
 * pool keep such a frame in one buffer, for as long as their bytes agree. Zeroed, it is empty, and it is so
 * again after its framers. It has at most 8 buffers, each of a frame's stated length and at most 8 MiB. */
struct hg_frame_pool {
	struct hg_pooled_frame *frames[8];
};

/* Cuts one stream into frames. Zeroed, it is at the start of a stream. It holds one unfinished frame at
 * most, and copies no frame that arrives whole. Its own buffer grows only as that frame's bytes arrive. */
struct hg_framer {
	struct hg_frame_pool *pool; /* optional */

	/* private */
	struct hg_buf held;
	struct hg_pooled_frame *pooled; /* its first pooled_bytes then stand for `held` */
	size_t pooled_bytes;
	bool held_is_taken;
};

void hg_framer_fini(struct hg_framer *framer);

/* Takes bytes off the front of *in. Call it until it returns something other than HG_OK.
 *   HG_OK         *out is the next frame, valid until the next call and as long as the bytes of *in.
 *   HG_MORE       *in is used up.
 *   HG_MALFORMED  The header's length is negative.     For both, out->id and out->length are set,
 *   HG_TOOBIG     The header's length is over max_bytes.   and the stream cannot go on. */
enum hg_err hg_framer_next(struct hg_framer *framer, struct hg_span *in, size_t max_bytes,
			   struct hg_frame *out);

/* Bytes of the unfinished frame that it holds. */
size_t hg_framer_pending(const struct hg_framer *framer);

/* False until the header of the unfinished frame is there. Then `whole` and `body` are what has come so far.
 */
bool hg_framer_peek(const struct hg_framer *framer, struct hg_frame *out);

/* False unless the bytes are exactly one frame. */
bool hg_frame_read(struct hg_span bytes, struct hg_frame *out);
/* Appends a header and the body as it is. */
void hg_frame_write(struct hg_buf *out, int32_t id, struct hg_span body);
