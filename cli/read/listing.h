/* `hygate read`'s list of packets: lines for people, or JSON. */
#pragma once

#include "filters/packet.h"

/* Set the first four fields, and zero the rest. */
struct hg_listing {
	bool json, tree, bytes, colour;

	struct hg_buf line;
	int64_t second; /* whose time of day `clock` holds */
	char clock[16];
};

void hg_listing_fini(struct hg_listing *listing);
void hg_listing_print(struct hg_listing *listing, const struct hg_packet *packet);
