#include "base/working_set.h"

#include "base/alloc.h"

enum { LINE_BYTES = 64 };

static size_t lines_of(const void *block, size_t bytes)
{
	return ((uintptr_t)block % LINE_BYTES + bytes + LINE_BYTES - 1) / LINE_BYTES;
}

void hg_working_set_add(struct hg_working_set *set, const void *block, size_t bytes)
{
	if (set->count == HG_WORKING_SET_BLOCKS)
		return;
	set->blocks[set->count] = block;
	set->lines[set->count++] = HG_MIN(lines_of(block, bytes), UINT8_MAX);
}

/* The newest blocks are the shortest-lived, and they are at the end. */
void hg_working_set_remove(struct hg_working_set *set, const void *block)
{
	for (size_t i = set->count; i--;) {
		if (set->blocks[i] != block)
			continue;
		set->blocks[i] = set->blocks[--set->count];
		set->lines[i] = set->lines[set->count];
		return;
	}
}

static void prefetch_lines(const void *block, size_t lines)
{
	for (size_t line = 0; line < lines; line++)
		__builtin_prefetch((const char *)block + line * LINE_BYTES);
}

void hg_prefetch(const void *block, size_t bytes)
{
	prefetch_lines(block, lines_of(block, bytes));
}

void hg_working_set_fetch(const struct hg_working_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		prefetch_lines(set->blocks[i], set->lines[i]);
}
