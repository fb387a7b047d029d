/* Bytes on their way out, in blocks that never move, because ngtcp2 keeps pointers to what it has sent
 * until the peer acknowledges it. An empty queue holds no memory, and a zeroed one is empty.
 *
 *     released | sent | unsent
 *              |---- bytes ----| */
#pragma once

#include <sys/uio.h>

#include "base/blob.h"

/* One thread's spare large blocks, 4 MiB at most, which keep bulk traffic from the allocator. */
struct hg_pool {
	struct hg_queue_block *spare;
	size_t count;
};

struct hg_queue {
	struct hg_queue_block *head, *tail;
	struct hg_queue_block *cursor; /* holds the first unsent byte, or ends just before it */
	size_t head_at, cursor_at;
	size_t bytes, unsent;
};

void hg_pool_fini(struct hg_pool *pool);

void hg_queue_fini(struct hg_queue *queue, struct hg_pool *pool);
void hg_queue_add(struct hg_queue *queue, struct hg_pool *pool, struct hg_span bytes);
/* The same, but a large blob is held and not copied. */
void hg_queue_add_blob(struct hg_queue *queue, struct hg_pool *pool, struct hg_blob *blob);
/* Points up to `room` parts at the start of what is unsent, and returns how many. */
size_t hg_queue_peek(const struct hg_queue *queue, struct iovec *parts, size_t room);
void hg_queue_mark_sent(struct hg_queue *queue, size_t n);
/* Forgets the first n bytes, which were sent. */
void hg_queue_release(struct hg_queue *queue, struct hg_pool *pool, size_t n);
void hg_queue_drop_unsent(struct hg_queue *queue, struct hg_pool *pool);
