/* The blocks of memory that handling one packet of a connection touches. A connection is used once a tick,
 * and by then the caches have lost it. Following its pointers would wait for memory dozens of times in a row,
 * whereas a list lets all the blocks be prefetched at once.
 *
 * The list is only a hint. No block is ever read through it, so one that is missing, or has been freed, costs
 * nothing but time. Zeroed, it is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { HG_WORKING_SET_BLOCKS = 64 };

struct hg_working_set {
	size_t count;
	uint8_t lines[HG_WORKING_SET_BLOCKS];
	const void *blocks[HG_WORKING_SET_BLOCKS];
};

/* Does nothing if the set is full. At most the block's first 16 KB count. */
void hg_working_set_add(struct hg_working_set *set, const void *block, size_t bytes);
void hg_working_set_remove(struct hg_working_set *set, const void *block);
void hg_working_set_fetch(const struct hg_working_set *set);

void hg_prefetch(const void *block, size_t bytes);
