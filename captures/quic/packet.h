/* The layout of QUIC versions 1 and 2 (RFC 9000, sections 17 and 19, and RFC 9369): long headers, and frames.
 */
#pragma once

#include "base/span.h"

enum {
	HG_QUIC_MAX_ID_BYTES = 20,
	HG_QUIC_MIN_PACKET_BYTES = 21, /* the first byte, and enough to sample for header protection */
	HG_QUIC_MAX_PAYLOAD_BYTES = 65535,
	HG_QUIC_LONG_BIT = 0x80,
	HG_QUIC_FIXED_BIT = 0x40,
};

enum hg_quic_version { HG_QUIC_V1, HG_QUIC_V2 };
enum hg_quic_long_type { HG_QUIC_INITIAL, HG_QUIC_0RTT, HG_QUIC_HANDSHAKE, HG_QUIC_RETRY };

struct hg_quic_long {
	enum hg_quic_version version;
	enum hg_quic_long_type type;
	struct hg_span to_id, from_id;
	struct hg_span packet; /* all of it, without what is coalesced after it */
	size_t number_at;
};

/* False unless the bytes start with a whole packet of either version that has a long header. */
bool hg_quic_long_parse(struct hg_span bytes, struct hg_quic_long *out);

enum hg_quic_frame_kind {
	HG_QUIC_FRAME_OTHER,
	HG_QUIC_FRAME_CRYPTO, /* offset, bytes */
	HG_QUIC_FRAME_STREAM, /* stream, offset, bytes, is_last */
	HG_QUIC_FRAME_RESET,  /* stream, and its final size as offset */
	HG_QUIC_FRAME_NEW_ID, /* bytes */
	HG_QUIC_FRAME_CLOSE,
};

struct hg_quic_frame {
	enum hg_quic_frame_kind kind;
	uint64_t stream, offset;
	struct hg_span bytes;
	bool is_last;
};

/* Takes one frame off *rest. False at the end, and at a frame that is cut or of unknown length. */
bool hg_quic_frame_next(struct hg_span *rest, struct hg_quic_frame *out);
