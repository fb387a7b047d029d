#include "decoders/decoding.h"

#include "base/alloc.h"

struct hg_decoding *hg_decoding_new(const struct hg_packet_type *type, struct hg_span body, size_t max_bytes)
{
	struct hg_decoding *decoding = HG_NEW(struct hg_decoding);

	decoding->type = type;
	decoding->max_bytes = max_bytes;
	hg_buf_add(&decoding->body, body);
	return decoding;
}

void hg_decoding_free(struct hg_decoding *decoding)
{
	if (!decoding)
		return;
	if (decoding->derived)
		decoding->free_derived(decoding->derived);
	hg_codec_free(decoding->codec);
	hg_buf_fini(&decoding->body);
	free(decoding);
}

void hg_decoding_run(struct hg_decoding *decoding)
{
	decoding->codec = hg_codec_new(HG_DEFAULT_ZSTD_LEVEL);
	decoding->payload = hg_buf_span(&decoding->body);
	decoding->result = hg_codec_inflate(decoding->codec, decoding->type, decoding->payload,
					    decoding->max_bytes, &decoding->payload, &decoding->err);
	if (!decoding->result)
		decoding->result = hg_codec_check(decoding->codec, decoding->type->type, decoding->payload,
						  &decoding->view, &decoding->err);
	if (!decoding->result && decoding->derive)
		decoding->derived = decoding->derive(decoding->type, decoding->view);
}
