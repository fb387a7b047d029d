#include "decoders/codec.h"

#include <zstd.h>

#include "base/alloc.h"
#include "decoders/check.h"
#include "decoders/wire.h"

/* Scratch memory past this is given back after the packet that needed it. */
enum { KEEP_BYTES = 1 << 20 };

/* Connect chooses the schema, so it has to be read without one. These hold in every build. */
enum { CONNECT_ID = 0, CONNECT_CRC_AT = 1, CONNECT_BUILD_AT = 5 };

struct hg_codec {
	int zstd_level;
	ZSTD_CCtx *compressor;
	ZSTD_DCtx *decompressor;
	struct hg_buf inflated, encoded;
	struct hg_map_keys keys;
};

struct hg_codec *hg_codec_new(int zstd_level)
{
	struct hg_codec *codec = HG_NEW(struct hg_codec);

	codec->zstd_level = zstd_level;
	codec->compressor = ZSTD_createCCtx();
	codec->decompressor = ZSTD_createDCtx();
	if (!codec->compressor || !codec->decompressor)
		abort();
	return codec;
}

void hg_codec_free(struct hg_codec *codec)
{
	if (!codec)
		return;
	ZSTD_freeCCtx(codec->compressor);
	ZSTD_freeDCtx(codec->decompressor);
	hg_buf_fini(&codec->inflated);
	hg_buf_fini(&codec->encoded);
	hg_map_keys_clear(&codec->keys, 0);
	free(codec);
}

bool hg_codec_fits(const struct hg_packet_type *packet, size_t len, struct hg_error *err)
{
	return len <= packet->max_bytes ||
	       hg_fail(err, "%zu bytes are over the game's limit of %u for this packet", len,
		       packet->max_bytes);
}

static uint32_t magic_of(struct hg_span bytes)
{
	return bytes.len < sizeof(uint32_t) ? 0 : hg_load_i32(bytes.p);
}

size_t hg_codec_stated_bytes(struct hg_span body)
{
	unsigned long long stated = ZSTD_getFrameContentSize(body.p, body.len);

	return stated >= ZSTD_CONTENTSIZE_ERROR ? 0 : HG_MIN(stated, SIZE_MAX);
}

/* Cuts *body down to its zstd frame, and gives the content size that this states. */
static bool read_zstd_header(struct hg_span *body, size_t *content_bytes, struct hg_error *err)
{
	if (magic_of(*body) != ZSTD_MAGICNUMBER)
		return hg_fail(err, "the body is not zstd");

	size_t len = ZSTD_findFrameCompressedSize(body->p, body->len);

	if (ZSTD_isError(len))
		return hg_fail(err, "the zstd frame is damaged: %s", ZSTD_getErrorName(len));
	for (struct hg_span rest = hg_span_skip(*body, len); rest.len;) {
		bool skippable = (magic_of(rest) & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
		size_t skip = skippable ? ZSTD_findFrameCompressedSize(rest.p, rest.len) : 0;

		if (!skippable || ZSTD_isError(skip))
			return hg_fail(err, "%zu bytes of junk follow the zstd frame", rest.len);
		rest = hg_span_skip(rest, skip);
	}

	unsigned long long stated = ZSTD_getFrameContentSize(body->p, len);

	if (stated >= ZSTD_CONTENTSIZE_ERROR)
		return hg_fail(err, "the zstd header does not state the content size");
	body->len = len;
	*content_bytes = HG_MIN(stated, SIZE_MAX);
	return true;
}

enum hg_err hg_codec_inflate(struct hg_codec *codec, const struct hg_packet_type *packet, struct hg_span body,
			     size_t max_bytes, struct hg_span *payload, struct hg_error *err)
{
	size_t len;

	hg_buf_clear(&codec->inflated, KEEP_BYTES);
	if (!hg_codec_fits(packet, body.len, err))
		return HG_MALFORMED;
	if (!packet->compressed || !body.len) {
		*payload = body;
		return HG_OK;
	}
	if (!read_zstd_header(&body, &len, err) || !hg_codec_fits(packet, len, err))
		return HG_MALFORMED;
	if (len > max_bytes) {
		hg_error_set(err, "it inflates to %zu bytes, over the limit of %zu", len, max_bytes);
		return HG_TOOBIG;
	}

	/* A large content gets a buffer of its own size, which is fit to be taken. */
	if (len > KEEP_BYTES)
		hg_buf_fini(&codec->inflated);

	uint8_t *content = hg_buf_reserve(&codec->inflated, len);
	size_t got = ZSTD_decompressDCtx(codec->decompressor, content, len, body.p, body.len);

	if (got != len) {
		hg_error_set(err, "the zstd frame does not hold the %zu bytes that it states: %s", len,
			     ZSTD_getErrorName(got));
		return HG_MALFORMED;
	}
	*payload = hg_span(content, len);
	return HG_OK;
}

struct hg_buf *hg_codec_inflated(struct hg_codec *codec)
{
	return &codec->inflated;
}

enum hg_err hg_codec_check(struct hg_codec *codec, const struct hg_type *type, struct hg_span payload,
			   struct hg_view *view, struct hg_error *err)
{
	/* An empty payload can be a valid struct, whose view must not look absent. */
	if (!payload.p)
		payload = hg_span("", 0);

	enum hg_err result = hg_check(type, payload, &codec->keys, err);

	hg_map_keys_clear(&codec->keys, KEEP_BYTES);
	*view = (struct hg_view){ type, result == HG_OK ? payload.p : NULL };
	return result;
}

bool hg_codec_frame(struct hg_codec *codec, const struct hg_packet_type *packet, struct hg_span payload,
		    struct hg_buf *out, struct hg_error *err)
{
	if (!hg_codec_fits(packet, payload.len, err))
		return false;
	if (!packet->compressed || !payload.len) {
		hg_frame_write(out, packet->id, payload);
		return true;
	}

	size_t room = ZSTD_compressBound(payload.len);
	uint8_t *frame = hg_buf_reserve(out, HG_FRAME_HEADER_BYTES + room);
	size_t len = ZSTD_compressCCtx(codec->compressor, frame + HG_FRAME_HEADER_BYTES, room, payload.p,
				       payload.len, codec->zstd_level);

	if (ZSTD_isError(len))
		return hg_fail(err, "cannot compress it: %s", ZSTD_getErrorName(len));
	if (!hg_codec_fits(packet, len, err))
		return hg_fail_in(err, "compressed");
	hg_store_i32(frame, len);
	hg_store_i32(frame + sizeof(int32_t), packet->id);
	out->len += HG_FRAME_HEADER_BYTES + len;
	return true;
}

bool hg_codec_frame_value(struct hg_codec *codec, const struct hg_packet_type *packet,
			  const struct hg_value *value, struct hg_buf *out, struct hg_error *err)
{
	bool ok = hg_value_encode(value, &codec->encoded, err) &&
		  hg_codec_frame(codec, packet, hg_buf_span(&codec->encoded), out, err);

	hg_buf_clear(&codec->encoded, KEEP_BYTES);
	return ok;
}

bool hg_connect_peek(const struct hg_frame *frame, int32_t *crc, int32_t *build)
{
	if (frame->id != CONNECT_ID || frame->body.len < CONNECT_BUILD_AT + sizeof *build)
		return false;
	*crc = hg_load_i32(frame->body.p + CONNECT_CRC_AT);
	*build = hg_load_i32(frame->body.p + CONNECT_BUILD_AT);
	return true;
}
