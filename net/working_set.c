/* A link is used once a tick, and by then the caches have lost it. Following its pointers through ngtcp2
 * would wait for memory some fifty times in a row. So a link lists the blocks that a packet touches, and asks
 * for all of them at once. The list is a hint: a block that is missing or stale costs only time. */
#include "net/carrier.h"

enum { LINE_BYTES = 64, FRESH_MS = 2 };

void hg_link_keep_warm(struct hg_link *link, const void *block, size_t bytes)
{
	struct hg_working_set *set = &link->working_set;

	if (set->count == HG_WORKING_SET_BLOCKS)
		return;
	set->blocks[set->count] = block;
	set->lines[set->count++] =
		HG_MIN(((uintptr_t)block % LINE_BYTES + bytes + LINE_BYTES - 1) / LINE_BYTES, UINT8_MAX);
}

void hg_link_let_cool(struct hg_link *link, const void *block)
{
	struct hg_working_set *set = &link->working_set;

	for (size_t i = 0; i < set->count; i++) {
		if (set->blocks[i] != block)
			continue;
		set->blocks[i] = set->blocks[--set->count];
		set->lines[i] = set->lines[set->count];
		return;
	}
}

static void prefetch(const void *block, size_t lines)
{
	for (size_t line = 0; line < lines; line++)
		__builtin_prefetch((const char *)block + line * LINE_BYTES);
}

void hg_link_warm(struct hg_link *link)
{
	struct hg_working_set *set = &link->working_set;

	prefetch(link, (offsetof(struct hg_link, working_set) + sizeof *set) / LINE_BYTES + 2);

	uint64_t now_ms = uv_now(link->net->loop);

	if (now_ms - set->fetched_ms < FRESH_MS)
		return;
	set->fetched_ms = now_ms;
	for (size_t i = 0; i < set->count; i++)
		prefetch(set->blocks[i], set->lines[i]);
}
