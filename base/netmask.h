/* An IP address or a range of them. IPv4 is held as mapped into IPv6. */
#pragma once

#include "base/span.h"

struct hg_netmask {
	uint8_t bytes[16];
	unsigned bits;
};

/* ADDRESS or ADDRESS/BITS. */
bool hg_netmask_parse(struct hg_span text, struct hg_netmask *out);
bool hg_netmask_covers(const struct hg_netmask *range, const struct hg_netmask *address);
