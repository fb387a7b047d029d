#include "captures/quic/packet.h"

#include "captures/quic/cursor.h"

enum frame_type {
	PADDING = 0x00,
	PING = 0x01,
	ACK = 0x02,
	ACK_ECN = 0x03,
	RESET_STREAM = 0x04,
	STOP_SENDING = 0x05,
	CRYPTO = 0x06,
	NEW_TOKEN = 0x07,
	STREAM = 0x08,
	MAX_DATA = 0x10,
	MAX_STREAM_DATA = 0x11,
	MAX_STREAMS_BIDI = 0x12,
	MAX_STREAMS_UNI = 0x13,
	DATA_BLOCKED = 0x14,
	STREAM_DATA_BLOCKED = 0x15,
	STREAMS_BLOCKED_BIDI = 0x16,
	STREAMS_BLOCKED_UNI = 0x17,
	NEW_CONNECTION_ID = 0x18,
	RETIRE_CONNECTION_ID = 0x19,
	PATH_CHALLENGE = 0x1a,
	PATH_RESPONSE = 0x1b,
	TRANSPORT_CLOSE = 0x1c,
	APPLICATION_CLOSE = 0x1d,
	HANDSHAKE_DONE = 0x1e,
	IMMEDIATE_ACK = 0x1f,
	DATAGRAM = 0x30,
	DATAGRAM_WITH_LENGTH = 0x31,
	ACK_FREQUENCY = 0xaf,
};

enum { STREAM_FIN = 1, STREAM_LENGTH = 2, STREAM_OFFSET = 4, STREAM_FLAGS = 7 };
enum { RESET_TOKEN_BYTES = 16, PATH_DATA_BYTES = 8 };
enum { VERSION_1 = 1, VERSION_2 = 0x6b3343cf };

static struct hg_span take_sized(struct hg_quic_cursor *in)
{
	return hg_quic_take(in, hg_quic_take_varint(in));
}

bool hg_quic_long_parse(struct hg_span bytes, struct hg_quic_long *out)
{
	struct hg_quic_cursor in = { bytes, false };
	uint64_t first = hg_quic_take_number(&in, 1);
	uint64_t version = hg_quic_take_number(&in, 4);

	if (!(first & HG_QUIC_LONG_BIT) || (version != VERSION_1 && version != VERSION_2))
		return false;
	out->version = version == VERSION_2 ? HG_QUIC_V2 : HG_QUIC_V1;
	/* Version 2 numbers each type one higher. */
	out->type = ((first >> 4) - (version == VERSION_2)) & 3;
	out->to_id = hg_quic_take_vector(&in, 1);
	out->from_id = hg_quic_take_vector(&in, 1);
	if (out->type == HG_QUIC_INITIAL)
		take_sized(&in);

	struct hg_span body = out->type == HG_QUIC_RETRY ? hg_quic_take(&in, in.rest.len) : take_sized(&in);

	out->packet = hg_span(bytes.p, bytes.len - in.rest.len);
	out->number_at = out->packet.len - body.len;
	return !in.failed && out->to_id.len <= HG_QUIC_MAX_ID_BYTES &&
	       out->from_id.len <= HG_QUIC_MAX_ID_BYTES;
}

static void skip_varints(struct hg_quic_cursor *in, uint64_t count)
{
	for (; count && !in->failed; count--)
		hg_quic_take_varint(in);
}

static void skip_frame(struct hg_quic_cursor *in, uint64_t type)
{
	switch (type) {
	case PADDING:
		while (in->rest.len && !in->rest.p[0])
			hg_quic_take(in, 1);
		break;
	case PING:
	case HANDSHAKE_DONE:
	case IMMEDIATE_ACK:
		break;
	case ACK:
	case ACK_ECN:
		skip_varints(in, 2);
		skip_varints(in, 2 * hg_quic_take_varint(in) + (type == ACK_ECN ? 4 : 1));
		break;
	case MAX_DATA:
	case MAX_STREAMS_BIDI:
	case MAX_STREAMS_UNI:
	case DATA_BLOCKED:
	case STREAMS_BLOCKED_BIDI:
	case STREAMS_BLOCKED_UNI:
	case RETIRE_CONNECTION_ID:
		skip_varints(in, 1);
		break;
	case STOP_SENDING:
	case MAX_STREAM_DATA:
	case STREAM_DATA_BLOCKED:
		skip_varints(in, 2);
		break;
	case ACK_FREQUENCY:
		skip_varints(in, 4);
		break;
	case PATH_CHALLENGE:
	case PATH_RESPONSE:
		hg_quic_take(in, PATH_DATA_BYTES);
		break;
	case NEW_TOKEN:
	case DATAGRAM_WITH_LENGTH:
		take_sized(in);
		break;
	case DATAGRAM:
		hg_quic_take(in, in->rest.len);
		break;
	default:
		in->failed = true;
	}
}

bool hg_quic_frame_next(struct hg_span *rest, struct hg_quic_frame *out)
{
	struct hg_quic_cursor in = { *rest, false };
	uint64_t type = hg_quic_take_varint(&in);

	*out = (struct hg_quic_frame){ .kind = HG_QUIC_FRAME_OTHER };
	if ((type & ~(uint64_t)STREAM_FLAGS) == STREAM) {
		out->kind = HG_QUIC_FRAME_STREAM;
		out->stream = hg_quic_take_varint(&in);
		out->offset = type & STREAM_OFFSET ? hg_quic_take_varint(&in) : 0;
		out->bytes = type & STREAM_LENGTH ? take_sized(&in) : hg_quic_take(&in, in.rest.len);
		out->is_last = type & STREAM_FIN;
	} else if (type == CRYPTO) {
		out->kind = HG_QUIC_FRAME_CRYPTO;
		out->offset = hg_quic_take_varint(&in);
		out->bytes = take_sized(&in);
	} else if (type == RESET_STREAM) {
		out->kind = HG_QUIC_FRAME_RESET;
		out->stream = hg_quic_take_varint(&in);
		skip_varints(&in, 1);
		out->offset = hg_quic_take_varint(&in);
	} else if (type == NEW_CONNECTION_ID) {
		out->kind = HG_QUIC_FRAME_NEW_ID;
		skip_varints(&in, 2);
		out->bytes = hg_quic_take_vector(&in, 1);
		hg_quic_take(&in, RESET_TOKEN_BYTES);
		in.failed |= out->bytes.len > HG_QUIC_MAX_ID_BYTES;
	} else if (type == TRANSPORT_CLOSE || type == APPLICATION_CLOSE) {
		out->kind = HG_QUIC_FRAME_CLOSE;
		skip_varints(&in, type == TRANSPORT_CLOSE ? 2 : 1);
		take_sized(&in);
	} else {
		skip_frame(&in, type);
	}
	*rest = in.rest;
	return !in.failed;
}
