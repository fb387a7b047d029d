#include "decoders/frame.h"

#include "decoders/wire.h"

/* There is a framer for every stream of every player, so each keeps little. */
enum { KEEP_BYTES = 64 << 10 };

void hg_framer_fini(struct hg_framer *framer)
{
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

	if (framer->held_is_taken)
		hg_buf_clear(held, KEEP_BYTES);
	framer->held_is_taken = false;
	if (!held->len && read_frame(*in, max_bytes, out, &need) == HG_OK) {
		*in = hg_span_skip(*in, need);
		return HG_OK;
	}
	while ((result = read_frame(hg_buf_span(held), max_bytes, out, &need)) == HG_MORE && in->len) {
		size_t len = HG_MIN(need - held->len, in->len);

		hg_buf_add(held, hg_span(in->p, len));
		*in = hg_span_skip(*in, len);
	}
	framer->held_is_taken = result == HG_OK;
	return result;
}

size_t hg_framer_pending(const struct hg_framer *framer)
{
	return framer->held_is_taken ? 0 : framer->held.len;
}

bool hg_framer_peek(const struct hg_framer *framer, struct hg_frame *out)
{
	size_t need;

	if (hg_framer_pending(framer) < HG_FRAME_HEADER_BYTES)
		return false;
	read_frame(hg_buf_span(&framer->held), SIZE_MAX, out, &need);
	out->whole = hg_buf_span(&framer->held);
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
