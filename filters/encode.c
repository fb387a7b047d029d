/* Turns edited and injected packets into bytes, in the inspector's scratch memory. */
#include "filters/inspector_internal.h"

enum { KEEP_BYTES = 1 << 20 };

bool hg_inspector_encode(struct hg_inspector *inspector, const struct hg_packet_type *type,
			 const struct hg_value *value, struct hg_span *payload, struct hg_error *err)
{
	struct hg_buf *scratch = &inspector->payload;

	hg_buf_clear(scratch, KEEP_BYTES);
	if (!hg_value_encode(value, scratch, err))
		return false;
	if (scratch->len > type->max_bytes)
		return hg_fail(err, "%zu bytes is more than a %s may have", scratch->len, type->name);
	*payload = hg_span(hg_arena_dup(&inspector->arena, hg_buf_span(scratch)), scratch->len);
	return true;
}

struct hg_span hg_inspector_frame(struct hg_inspector *inspector, const struct hg_packet_type *type,
				  struct hg_span payload)
{
	struct hg_error err;

	hg_buf_clear(&inspector->frame, KEEP_BYTES);
	if (!hg_codec_frame(inspector->codec, type, payload, &inspector->frame, &err))
		hg_log(HG_ERROR, "cannot frame a %s: %s", type->name, err.text);
	return hg_buf_span(&inspector->frame);
}
