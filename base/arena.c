#include "base/arena.h"

#include <assert.h>
#include <stdalign.h>

#include "base/alloc.h"

#ifdef __has_feature
#if __has_feature(address_sanitizer) && !defined(__SANITIZE_ADDRESS__)
#define __SANITIZE_ADDRESS__ 1
#endif
#endif

/* The address sanitizer is told where each allocation ends, and when. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GUARD_BYTES = alignof(max_align_t) };
#else
#define ASAN_POISON_MEMORY_REGION(p, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(p, bytes) ((void)0)
enum { GUARD_BYTES = 0 };
#endif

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
			ASAN_POISON_MEMORY_REGION(kept->bytes, kept->used);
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

	arena->bytes += need;
	need += GUARD_BYTES;
	if (!block || block->room - block->used < need) {
		size_t room = HG_MAX(need, BLOCK_BYTES);

		block = hg_resize(NULL, 1, sizeof *block + room);
		*block = (struct hg_arena_block){ .next = arena->blocks, .room = room };
		arena->blocks = block;
		ASAN_POISON_MEMORY_REGION(block->bytes, room);
	}

	uint8_t *p = block->bytes + block->used;

	block->used += need;
	ASAN_UNPOISON_MEMORY_REGION(p, count * size);
	return memset(p, 0, count * size);
}

char *hg_arena_dup(struct hg_arena *arena, struct hg_span bytes)
{
	char *copy = hg_arena_alloc(arena, bytes.len + 1, 1);

	if (bytes.len)
		memcpy(copy, bytes.p, bytes.len);
	return copy;
}
