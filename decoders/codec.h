/* From a frame's body to a checked view, and from a value to a frame. A codec is one thread's scratch
 * memory for that, and serves any schema. In steady use it allocates nothing.
 *
 * It takes what the strictest game build takes (docs/contribute/formats.md), so that a server cannot
 * read a packet differently from the filters. */
#pragma once

#include "decoders/frame.h"
#include "decoders/value.h"

enum { HG_DEFAULT_ZSTD_LEVEL = 3 };

struct hg_codec;

struct hg_codec *hg_codec_new(int zstd_level);
void hg_codec_free(struct hg_codec *codec);

/* Whether a body or payload of len bytes is within the game's limit for the packet. */
bool hg_codec_fits(const struct hg_packet_type *packet, size_t len, struct hg_error *err);

/* Gives the payload of a frame's body: the body itself, or for a compressed packet its content, which is
 * valid until the next call of this function.
 *   HG_MALFORMED  Not zstd as the game takes it, or larger than the packet's own limit.
 *   HG_TOOBIG     It says that it inflates to more than max_bytes. Nothing was inflated. */
enum hg_err hg_codec_inflate(struct hg_codec *codec, const struct hg_packet_type *packet, struct hg_span body,
			     size_t max_bytes, struct hg_span *payload, struct hg_error *err);

/* The size that a compressed body says it inflates to, or 0 if it states none. Nothing is checked. */
size_t hg_codec_stated_bytes(struct hg_span body);

/* The buffer that holds the latest content. A caller may take its memory and leave it zeroed. */
struct hg_buf *hg_codec_inflated(struct hg_codec *codec);

/* Checks a payload in one pass, in time linear in its length. err names the field's path and the reason,
 * and never quotes the payload's text.
 *   HG_MALFORMED  The game would refuse it.
 *   HG_TOOBIG     It nests too deep. */
enum hg_err hg_codec_check(struct hg_codec *codec, const struct hg_type *type, struct hg_span payload,
			   struct hg_view *view, struct hg_error *err);

/* Appends the payload's frame, compressed if the packet is. Fails if it is over the packet's limit. */
bool hg_codec_frame(struct hg_codec *codec, const struct hg_packet_type *packet, struct hg_span payload,
		    struct hg_buf *out, struct hg_error *err);
/* Encodes the value, and appends its frame. */
bool hg_codec_frame_value(struct hg_codec *codec, const struct hg_packet_type *packet,
			  const struct hg_value *value, struct hg_buf *out, struct hg_error *err);

/* The two numbers that every build's Connect starts with. False if the frame is no Connect. */
bool hg_connect_peek(const struct hg_frame *frame, int32_t *crc, int32_t *build);
