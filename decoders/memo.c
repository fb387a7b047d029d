#include "decoders/memo.h"

#include <sys/queue.h>

#include "base/alloc.h"
#include "base/table.h"

enum { TAGS = 1 << 16, MAX_COPIED_BYTES = 1 << 20 };

struct entry {
	TAILQ_ENTRY(entry) by_use;
	struct entry *sibling; /* the same bytes in another build */
	const struct hg_packet_type *type;
	struct hg_span frame, payload;
	uint8_t *taken; /* the payload, if it does not follow the frame */
};

struct hg_memo {
	size_t bytes, max_bytes;
	struct hg_table by_frame;
	TAILQ_HEAD(, entry) by_use;
	uint32_t tags[TAGS]; /* of recent frames, each at a place that its hash gives */
};

struct hg_memo *hg_memo_new(size_t max_bytes)
{
	struct hg_memo *memo = HG_NEW(struct hg_memo);

	memo->max_bytes = max_bytes;
	TAILQ_INIT(&memo->by_use);
	return memo;
}

void hg_memo_free(struct hg_memo *memo)
{
	for (struct entry *entry = TAILQ_FIRST(&memo->by_use), *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, by_use);
		free(entry->taken);
		free(entry);
	}
	hg_table_fini(&memo->by_frame);
	free(memo);
}

bool hg_memo_find(struct hg_memo *memo, const struct hg_packet_type *type, struct hg_span frame,
		  struct hg_span *payload, bool *is_repeat)
{
	uint64_t hash = hg_hash(frame);
	struct entry *entry = hg_table_get_hashed(&memo->by_frame, frame, hash);

	while (entry && entry->type != type)
		entry = entry->sibling;
	if (!entry) {
		*is_repeat = memo->tags[hash % TAGS] == hash >> 32;
		memo->tags[hash % TAGS] = hash >> 32;
		return false;
	}
	TAILQ_REMOVE(&memo->by_use, entry, by_use);
	TAILQ_INSERT_TAIL(&memo->by_use, entry, by_use);
	*payload = entry->payload;
	return true;
}

static size_t bytes_of(struct hg_span frame, struct hg_span payload)
{
	return sizeof(struct entry) + frame.len + payload.len;
}

static void evict(struct hg_memo *memo)
{
	struct entry *oldest = TAILQ_FIRST(&memo->by_use),
		     *first = hg_table_remove(&memo->by_frame, oldest->frame), **place = &first;

	while (*place != oldest)
		place = &(*place)->sibling;
	*place = oldest->sibling;
	if (first)
		hg_table_put(&memo->by_frame, first->frame, first);
	TAILQ_REMOVE(&memo->by_use, oldest, by_use);
	memo->bytes -= bytes_of(oldest->frame, oldest->payload);
	free(oldest->taken);
	free(oldest);
}

void hg_memo_keep(struct hg_memo *memo, const struct hg_packet_type *type, struct hg_span frame,
		  struct hg_span payload, struct hg_buf *owner)
{
	size_t bytes = bytes_of(frame, payload);

	if (bytes > memo->max_bytes / 4 * 3 || !payload.len)
		return;
	while (memo->bytes + bytes > memo->max_bytes)
		evict(memo);

	bool takes = owner && payload.len > MAX_COPIED_BYTES && owner->room == payload.len;
	struct entry *entry = hg_resize(NULL, 1, bytes - (takes ? payload.len : 0));
	uint8_t *room = (uint8_t *)(entry + 1);

	entry->type = type;
	entry->frame = hg_span(memcpy(room, frame.p, frame.len), frame.len);
	entry->taken = takes ? owner->p : NULL;
	entry->payload =
		hg_span(takes ? owner->p : memcpy(room + frame.len, payload.p, payload.len), payload.len);
	if (takes)
		*owner = (struct hg_buf){ 0 };
	entry->sibling = hg_table_put(&memo->by_frame, entry->frame, entry);
	TAILQ_INSERT_TAIL(&memo->by_use, entry, by_use);
	memo->bytes += bytes;
}
