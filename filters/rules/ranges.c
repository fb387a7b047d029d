#include "filters/rules/ranges.h"

#include "base/alloc.h"

void hg_ranges_fini(struct hg_ranges *ranges)
{
	free(ranges->all);
}

/* A range may be written with any of its addresses, as in 10.1.2.3/8, but it sorts by its first. */
void hg_ranges_add(struct hg_ranges *ranges, struct hg_netmask range)
{
	for (unsigned i = range.bits / 8; i < sizeof range.bytes; i++)
		range.bytes[i] &= i == range.bits / 8 ? 0xff00 >> range.bits % 8 : 0;
	HG_APPEND(ranges->all, ranges->count, range);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct hg_netmask *a = left, *b = right;
	int order = memcmp(a->bytes, b->bytes, sizeof a->bytes);

	return order ? order : (int)a->bits - (int)b->bits;
}

/* Two ranges overlap only if one lies inside the other, so the outermost ones are disjoint. */
void hg_ranges_sort(struct hg_ranges *ranges)
{
	size_t kept = 1;

	if (!ranges->count)
		return;
	qsort(ranges->all, ranges->count, sizeof *ranges->all, compare_ranges);
	for (size_t i = 1; i < ranges->count; i++)
		if (!hg_netmask_covers(&ranges->all[kept - 1], &ranges->all[i]))
			ranges->all[kept++] = ranges->all[i];
	ranges->count = kept;
}

static int compare_to_range(const void *key, const void *element)
{
	const struct hg_netmask *address = key, *range = element;

	return hg_netmask_covers(range, address) ? 0
						 : memcmp(address->bytes, range->bytes, sizeof range->bytes);
}

bool hg_ranges_cover(const struct hg_ranges *ranges, const struct hg_netmask *address)
{
	return ranges->count &&
	       bsearch(address, ranges->all, ranges->count, sizeof *ranges->all, compare_to_range);
}
