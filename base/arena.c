#include "base/arena.h"

#include <assert.h>
#include <stdalign.h>

#include "base/alloc.h"

enum { BLOCK_BYTES = 64 << 10 };

struct hg_arena_block {
	struct hg_arena_block *next;
	size_t used, room;
	alignas(max_align_t) uint8_t bytes[];
};

void hg_arena_reset(struct hg_arena *arena)
{
	struct hg_arena_block *kept = NULL;

	for (struct hg_arena_block *block = arena->blocks, *next; block; block = next) {
		next = block->next;
		if (!kept && block->room == BLOCK_BYTES) {
			kept = block;
			kept->next = NULL;
			kept->used = 0;
		} else {
			free(block);
		}
	}
	*arena = (struct hg_arena){ .blocks = kept };
}

void hg_arena_fini(struct hg_arena *arena)
{
	hg_arena_reset(arena);
	free(arena->blocks);
	arena->blocks = NULL;
}

void *hg_arena_alloc(struct hg_arena *arena, size_t count, size_t size)
{
	assert(!size || count <= SIZE_MAX / 2 / size);
	size_t need = (count * size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
	struct hg_arena_block *block = arena->blocks;

	if (!block || block->room - block->used < need) {
		size_t room = HG_MAX(need, BLOCK_BYTES);

		block = hg_resize(NULL, 1, sizeof *block + room);
		*block = (struct hg_arena_block){ .next = arena->blocks, .room = room };
		arena->blocks = block;
	}
	block->used += need;
	arena->bytes += need;
	return memset(block->bytes + block->used - need, 0, need);
}

char *hg_arena_dup(struct hg_arena *arena, struct hg_span bytes)
{
	char *copy = hg_arena_alloc(arena, bytes.len + 1, 1);

	if (bytes.len)
		memcpy(copy, bytes.p, bytes.len);
	return copy;
}
