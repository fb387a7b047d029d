/* Counts what ngtcp2 allocates for a link, so that the gateway's memory budget covers it, and keeps the
 * link's working set up to date. */
#include <malloc.h>

#include "net/quic/quic.h"

/* A link's first block is the connection itself. The others are pools and lists, which fill from the front.
 */
enum { WARM_BYTES = 640 };

static void *counted(void *block, struct hg_link *link)
{
	size_t bytes = malloc_usable_size(block);

	if (block)
		hg_working_set_add(&link->working_set, block,
				   link->library_bytes ? HG_MIN(bytes, WARM_BYTES) : bytes);
	link->library_bytes += bytes;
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

static void on_free(void *block, void *user)
{
	struct hg_link *link = user;

	link->library_bytes -= malloc_usable_size(block);
	hg_working_set_remove(&link->working_set, block);
	free(block);
}

static void *on_realloc(void *block, size_t size, void *user)
{
	struct hg_link *link = user;
	size_t before = malloc_usable_size(block);

	hg_working_set_remove(&link->working_set, block);

	void *moved = realloc(block, size);

	if (moved)
		link->library_bytes -= before;
	return counted(moved, link);
}

ngtcp2_mem hg_quic_counted_memory(struct hg_link *link)
{
	return (ngtcp2_mem){ link, on_malloc, on_free, on_calloc, on_realloc };
}
