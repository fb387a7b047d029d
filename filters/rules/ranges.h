/* A set of address ranges, in which an address is found by binary search. */
#pragma once

#include "base/netmask.h"

/* Zeroed, it is empty. */
struct hg_ranges {
	struct hg_netmask *all;
	size_t count;
};

void hg_ranges_fini(struct hg_ranges *ranges);

void hg_ranges_add(struct hg_ranges *ranges, struct hg_netmask range);
/* Call it after the last addition and before the first look-up. */
void hg_ranges_sort(struct hg_ranges *ranges);
bool hg_ranges_cover(const struct hg_ranges *ranges, const struct hg_netmask *address);
