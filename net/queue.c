#include "net/queue.h"

#include <assert.h>

#include "base/alloc.h"

enum {
	SMALL_BYTES = 1000, /* with its header, the most that malloc's per-thread cache takes */
	LARGE_BYTES = 32 << 10,
	MAX_SPARE = 128,
};

struct hg_queue_block {
	struct hg_queue_block *next;
	struct hg_blob *blob; /* if it has one, that holds its bytes, and it has no room */
	uint32_t len, room;
	uint8_t data[];
};

static struct hg_queue_block *block_new(struct hg_pool *pool, size_t room)
{
	struct hg_queue_block *block = pool->spare;

	if (room == LARGE_BYTES && block) {
		pool->spare = block->next;
		pool->count--;
	} else {
		block = hg_resize(NULL, 1, sizeof *block + room);
	}
	*block = (struct hg_queue_block){ .room = room };
	return block;
}

/* Frees a block, and returns the one after it. */
static struct hg_queue_block *block_free(struct hg_pool *pool, struct hg_queue_block *block)
{
	struct hg_queue_block *next = block->next;

	hg_blob_release(block->blob);
	if (block->room == LARGE_BYTES && pool->count < MAX_SPARE) {
		block->next = pool->spare;
		pool->spare = block;
		pool->count++;
	} else {
		free(block);
	}
	return next;
}

void hg_pool_fini(struct hg_pool *pool)
{
	for (struct hg_queue_block *block = pool->spare, *next; block; block = next) {
		next = block->next;
		free(block);
	}
	*pool = (struct hg_pool){ 0 };
}

void hg_queue_fini(struct hg_queue *queue, struct hg_pool *pool)
{
	while (queue->head)
		queue->head = block_free(pool, queue->head);
	*queue = (struct hg_queue){ 0 };
}

static void append(struct hg_queue *queue, struct hg_queue_block *block)
{
	if (queue->tail)
		queue->tail->next = block;
	else
		queue->head = queue->cursor = block;
	queue->tail = block;
}

/* What follows a blob is often just the header of the next. */
static void grow(struct hg_queue *queue, struct hg_pool *pool, size_t wanted)
{
	bool small = (queue->tail && queue->tail->blob ? 0 : queue->bytes) + wanted <= 4 * SMALL_BYTES;

	append(queue, block_new(pool, small ? SMALL_BYTES : LARGE_BYTES));
}

void hg_queue_add(struct hg_queue *queue, struct hg_pool *pool, struct hg_span bytes)
{
	while (bytes.len) {
		if (!queue->tail || queue->tail->len >= queue->tail->room)
			grow(queue, pool, bytes.len);
		struct hg_queue_block *tail = queue->tail;
		size_t n = HG_MIN(bytes.len, tail->room - tail->len);

		memcpy(tail->data + tail->len, bytes.p, n);
		tail->len += n;
		queue->bytes += n;
		queue->unsent += n;
		bytes = hg_span_skip(bytes, n);
	}
}

void hg_queue_add_blob(struct hg_queue *queue, struct hg_pool *pool, struct hg_blob *blob)
{
	/* A blob leaves the room in the block before it unused, which only a large one makes up for. */
	if (blob->len < LARGE_BYTES || blob->len > UINT32_MAX) {
		hg_queue_add(queue, pool, hg_blob_span(blob));
		return;
	}

	struct hg_queue_block *block = block_new(pool, 0);

	block->blob = hg_blob_retain(blob);
	block->len = blob->len;
	append(queue, block);
	queue->bytes += blob->len;
	queue->unsent += blob->len;
}

size_t hg_queue_peek(const struct hg_queue *queue, struct iovec *parts, size_t room)
{
	size_t count = 0, at = queue->cursor_at;

	for (struct hg_queue_block *block = queue->cursor; block && count < room; block = block->next, at = 0)
		if (at < block->len)
			parts[count++] =
				(struct iovec){ (block->blob ? block->blob->bytes : block->data) + at,
						block->len - at };
	return count;
}

void hg_queue_mark_sent(struct hg_queue *queue, size_t n)
{
	assert(n <= queue->unsent);
	queue->unsent -= n;
	queue->cursor_at += n;
	while (n && queue->cursor_at > queue->cursor->len) {
		queue->cursor_at -= queue->cursor->len;
		queue->cursor = queue->cursor->next;
	}
}

void hg_queue_release(struct hg_queue *queue, struct hg_pool *pool, size_t n)
{
	assert(n <= queue->bytes - queue->unsent);
	queue->bytes -= n;
	if (!queue->bytes) {
		hg_queue_fini(queue, pool);
		return;
	}
	queue->head_at += n;
	while (queue->head_at >= queue->head->len) {
		if (queue->cursor == queue->head) {
			queue->cursor = queue->head->next;
			queue->cursor_at = 0;
		}
		queue->head_at -= queue->head->len;
		queue->head = block_free(pool, queue->head);
	}
}

void hg_queue_drop_unsent(struct hg_queue *queue, struct hg_pool *pool)
{
	if (queue->unsent == queue->bytes) {
		hg_queue_fini(queue, pool);
		return;
	}
	struct hg_queue_block *last = queue->tail = queue->cursor;

	while (last->next)
		last->next = block_free(pool, last->next);
	last->len = queue->cursor_at;
	queue->bytes -= queue->unsent;
	queue->unsent = 0;
}
