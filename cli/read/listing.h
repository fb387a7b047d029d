/* `hygate read`'s list of packets: lines for people, or JSON. */
#pragma once

#include "base/runtime/local_time.h"
#include "filters/packet.h"

/* Set the first four fields, and zero the rest. */
struct hg_listing {
	bool json, tree, bytes, colour;

	struct hg_buf line;
	/* The time of day is formatted once for all the packets of a second. */
	int64_t second;
	struct hg_time_text clock;
};

void hg_listing_fini(struct hg_listing *listing);
void hg_listing_print(struct hg_listing *listing, const struct hg_packet *packet);
