#include "captures/fragments.h"

#include <stdlib.h>

enum { MAX_PACKET_BYTES = 65535, MAX_HELD_BYTES = 256 << 10, LIFE_US = 30000000 };

void hg_fragments_fini(struct hg_fragments *fragments)
{
	for (size_t i = 0; i < HG_MAX_FRAGMENTED; i++) {
		hg_reassembly_fini(&fragments->packets[i].pieces);
		hg_buf_fini(&fragments->packets[i].bytes);
	}
	hg_buf_fini(&fragments->joined);
}

static struct hg_fragmented *packet_for(struct hg_fragments *fragments, const struct hg_fragment_key *key,
					int64_t time_us)
{
	struct hg_fragmented *oldest = fragments->packets;

	for (size_t i = 0; i < HG_MAX_FRAGMENTED; i++) {
		struct hg_fragmented *packet = &fragments->packets[i];

		if (packet->serial && !memcmp(&packet->key, key, sizeof *key) &&
		    llabs(time_us - packet->first_us) < LIFE_US)
			return packet;
		if (packet->serial < oldest->serial)
			oldest = packet;
	}
	hg_reassembly_fini(&oldest->pieces);
	hg_buf_fini(&oldest->bytes);
	*oldest = (struct hg_fragmented){ .key = *key, .serial = ++fragments->serial, .first_us = time_us };
	return oldest;
}

static void append(void *buf, struct hg_span bytes)
{
	hg_buf_add(buf, bytes);
}

struct hg_span hg_fragments_add(struct hg_fragments *fragments, const struct hg_fragment_key *key,
				size_t offset, struct hg_span bytes, bool is_last, int64_t time_us)
{
	struct hg_fragmented *packet = packet_for(fragments, key, time_us);

	if (offset + bytes.len > MAX_PACKET_BYTES || packet->pieces.held_bytes > MAX_HELD_BYTES) {
		packet->serial = 0;
		return hg_span(NULL, 0);
	}
	if (is_last)
		packet->total_bytes = offset + bytes.len;
	hg_reassembly_add(&packet->pieces, offset, bytes, append, &packet->bytes);
	if (!packet->total_bytes || packet->bytes.len < packet->total_bytes)
		return hg_span(NULL, 0);
	packet->serial = 0;
	hg_buf_fini(&fragments->joined);
	fragments->joined = packet->bytes;
	packet->bytes = (struct hg_buf){ 0 };
	return hg_span(fragments->joined.p, packet->total_bytes);
}
