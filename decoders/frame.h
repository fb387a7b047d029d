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

/* Cuts one stream into frames. Zeroed, it is at the start of a stream. It holds one unfinished frame at
 * most, grows only as that frame's bytes arrive, and copies no frame that arrives whole. */
struct hg_framer {
	struct hg_buf held;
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
