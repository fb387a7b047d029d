#include "decoders/frame.h"

#include "base/alloc.h"
#include "decoders/wire.h"

/* There is a framer for every stream of every player, so each keeps little. */
enum { KEEP_BYTES = 64 << 10 };

enum { MAX_POOLED_BYTES = 8 << 20 };

struct hg_pooled_frame {
	struct hg_pooled_frame **slot;
	size_t holders, len; /* len is as far as the foremost holder has come */
	uint8_t bytes[];
};

static struct hg_span held_span(const struct hg_framer *framer)
{
	return framer->pooled ? hg_span(framer->pooled->bytes, framer->pooled_bytes)
			      : hg_buf_span(&framer->held);
}

/* For a framer that holds only a header. It stays out if the pool is full. */
static void join_pool(struct hg_framer *framer, size_t frame_bytes)
{
	struct hg_pooled_frame **vacant = NULL, *frame = NULL;

	for (size_t i = 0; i < HG_COUNT(framer->pool->frames) && !frame; i++) {
		struct hg_pooled_frame **slot = &framer->pool->frames[i];

		if (!*slot)
			vacant = slot;
		else if (!memcmp((*slot)->bytes, framer->held.p, HG_FRAME_HEADER_BYTES))
			frame = *slot;
	}
	if (!frame && !vacant)
		return;
	if (!frame) {
		frame = *vacant = hg_resize(NULL, 1, sizeof *frame + frame_bytes);
		*frame = (struct hg_pooled_frame){ .slot = vacant, .len = HG_FRAME_HEADER_BYTES };
		memcpy(frame->bytes, framer->held.p, HG_FRAME_HEADER_BYTES);
	}
	frame->holders++;
	framer->pooled = frame;
	framer->pooled_bytes = HG_FRAME_HEADER_BYTES;
	framer->held.len = 0;
}

static void leave_pool(struct hg_framer *framer)
{
	if (framer->pooled && !--framer->pooled->holders) {
		*framer->pooled->slot = NULL;
		free(framer->pooled);
	}
	framer->pooled = NULL;
}

/* The bytes do not reach past the frame's end. */
static void hold(struct hg_framer *framer, struct hg_span bytes)
{
	struct hg_pooled_frame *frame = framer->pooled;
	size_t known = frame ? HG_MIN(frame->len - framer->pooled_bytes, bytes.len) : 0;

	if (frame && !memcmp(frame->bytes + framer->pooled_bytes, bytes.p, known)) {
		memcpy(frame->bytes + frame->len, bytes.p + known, bytes.len - known);
		frame->len += bytes.len - known;
		framer->pooled_bytes += bytes.len;
		return;
	}
	if (frame)
		hg_buf_add(&framer->held, held_span(framer));
	leave_pool(framer);
	hg_buf_add(&framer->held, bytes);
}

void hg_framer_fini(struct hg_framer *framer)
{
	leave_pool(framer);
	hg_buf_fini(&framer->held);
	framer->held_is_taken = false;
}

/* Reads the frame that starts these bytes. On HG_MORE, *need is how many it takes to get further. */
static enum hg_err read_frame(struct hg_span bytes, size_t max_bytes, struct hg_frame *out, size_t *need)
{
	*need = HG_FRAME_HEADER_BYTES;
	if (bytes.len < *need)
		return HG_MORE;
	*out = (struct hg_frame){ .length = hg_load_i32(bytes.p),
				  .id = hg_load_i32(bytes.p + sizeof(int32_t)) };
	if (out->length < 0)
		return HG_MALFORMED;
	if ((size_t)out->length > max_bytes)
		return HG_TOOBIG;
	*need += out->length;
	if (bytes.len < *need)
		return HG_MORE;
	out->whole = hg_span(bytes.p, *need);
	out->body = hg_span_skip(out->whole, HG_FRAME_HEADER_BYTES);
	return HG_OK;
}

enum hg_err hg_framer_next(struct hg_framer *framer, struct hg_span *in, size_t max_bytes,
			   struct hg_frame *out)
{
	struct hg_buf *held = &framer->held;
	enum hg_err result;
	size_t need;

	if (framer->held_is_taken) {
		leave_pool(framer);
		hg_buf_clear(held, KEEP_BYTES);
	}
	framer->held_is_taken = false;
	if (!held_span(framer).len && read_frame(*in, max_bytes, out, &need) == HG_OK) {
		*in = hg_span_skip(*in, need);
		return HG_OK;
	}
	while ((result = read_frame(held_span(framer), max_bytes, out, &need)) == HG_MORE && in->len) {
		size_t len = HG_MIN(need - held_span(framer).len, in->len);

		if (framer->pool && held->len == HG_FRAME_HEADER_BYTES && need > KEEP_BYTES &&
		    need <= MAX_POOLED_BYTES)
			join_pool(framer, need);
		hold(framer, hg_span(in->p, len));
		*in = hg_span_skip(*in, len);
	}
	framer->held_is_taken = result == HG_OK;
	return result;
}

size_t hg_framer_pending(const struct hg_framer *framer)
{
	return framer->held_is_taken ? 0 : held_span(framer).len;
}

bool hg_framer_peek(const struct hg_framer *framer, struct hg_frame *out)
{
	size_t need;

	if (hg_framer_pending(framer) < HG_FRAME_HEADER_BYTES)
		return false;
	read_frame(held_span(framer), SIZE_MAX, out, &need);
	out->whole = held_span(framer);
	out->body = hg_span_skip(out->whole, HG_FRAME_HEADER_BYTES);
	return true;
}

void hg_frame_write(struct hg_buf *out, int32_t id, struct hg_span body)
{
	int32_t header[] = { (int32_t)body.len, id };

	hg_buf_add(out, hg_span(header, sizeof header));
	hg_buf_add(out, body);
}

bool hg_frame_read(struct hg_span bytes, struct hg_frame *out)
{
	struct hg_framer framer = { 0 };
	bool ok = hg_framer_next(&framer, &bytes, bytes.len, out) == HG_OK && !bytes.len;

	hg_framer_fini(&framer);
	return ok;
}
