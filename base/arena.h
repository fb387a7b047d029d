/* Many small allocations with one lifetime. A zeroed hg_arena is empty. Nothing in it ever moves. */
#pragma once

#include "base/span.h"

struct hg_arena {
	struct hg_arena_block *blocks;
	size_t bytes; /* handed out since the last reset, for a caller that bounds it */
};

void hg_arena_fini(struct hg_arena *arena);
/* Ends every allocation, and keeps one block so that steady use allocates nothing. */
void hg_arena_reset(struct hg_arena *arena);
/* Zeroed, and aligned for any type. */
__attribute__((returns_nonnull)) void *hg_arena_alloc(struct hg_arena *arena, size_t count, size_t size);
/* A copy with a terminator after it. */
__attribute__((returns_nonnull)) char *hg_arena_dup(struct hg_arena *arena, struct hg_span bytes);
