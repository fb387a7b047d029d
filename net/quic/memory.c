/* Counts what ngtcp2 allocates for a link, so that the gateway's memory budget covers it. */
#include <malloc.h>

#include "net/quic/quic.h"

static void *counted(void *block, void *link)
{
	((struct hg_link *)link)->library_bytes += malloc_usable_size(block);
	return block;
}

static void *on_malloc(size_t size, void *link)
{
	return counted(malloc(size), link);
}

static void *on_calloc(size_t count, size_t size, void *link)
{
	return counted(calloc(count, size), link);
}

static void on_free(void *block, void *link)
{
	((struct hg_link *)link)->library_bytes -= malloc_usable_size(block);
	free(block);
}

static void *on_realloc(void *block, size_t size, void *link)
{
	size_t before = malloc_usable_size(block);
	void *moved = realloc(block, size);

	if (moved)
		((struct hg_link *)link)->library_bytes -= before;
	return counted(moved, link);
}

ngtcp2_mem hg_quic_counted_memory(struct hg_link *link)
{
	return (ngtcp2_mem){ link, on_malloc, on_free, on_calloc, on_realloc };
}
