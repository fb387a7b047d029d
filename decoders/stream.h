/* The game's QUIC streams. Their ids are their only labels. */
#pragma once

#include "decoders/schema/schema.h"

enum { HG_STREAM_DEFAULT = 0, HG_STREAM_CHUNKS = 3, HG_STREAM_VOICE = 4, HG_STREAM_WORLD_MAP = 7 };

/* Where the game sends this packet. Voice is on the client's first extra stream. */
static inline int64_t hg_stream_for(const struct hg_packet_type *packet, enum hg_dir dir)
{
	if (packet->channel == HG_CHANNEL_VOICE || packet->role == HG_ROLE_STREAM_OPEN ||
	    packet->role == HG_ROLE_STREAM_OPEN_RESPONSE)
		return HG_STREAM_VOICE;
	if (dir == HG_INBOUND || packet->channel == HG_CHANNEL_DEFAULT)
		return HG_STREAM_DEFAULT;
	return packet->channel == HG_CHANNEL_CHUNKS ? HG_STREAM_CHUNKS : HG_STREAM_WORLD_MAP;
}
