#include "decoders/memo.h"

#include <sys/queue.h>

#include "base/alloc.h"
#include "base/table.h"
#include "decoders/frame.h"

enum { TAGS = 1 << 16, MAX_COPIED_BYTES = 1 << 20 };
enum { GUESSES = 1 << 15, SAMPLE_BYTES = 64 };
/* So many bytes that are found pay for one that is kept on its first sight, and little can be saved up. */
enum { FIRST_SIGHT_PRICE = 4, MAX_CREDIT_BYTES = 1 << 20 };

struct entry {
	TAILQ_ENTRY(entry) by_use;
	struct entry *sibling; /* the same bytes in another build */
	const struct hg_packet_type *type;
	struct hg_blob *body;
	uint64_t hash;
	uint64_t queued_at; /* kept_bytes when it last went to the end of the queue */
	struct hg_span payload;
	uint8_t *taken; /* the payload, if it does not follow the entry */
};

struct hg_memo {
	size_t bytes, max_bytes, credit_bytes;
	uint64_t kept_bytes; /* of all entries so far */
	struct hg_table by_body;
	struct hg_shareable present; /* the body of the frame that was looked up last */
	bool borrows_blob; /* the present frame has that of an entry, which saves two atomic operations */
	TAILQ_HEAD(, entry) by_use;
	uint32_t tags[TAGS];            /* of recent frames, each at a place that its hash gives */
	struct entry *guesses[GUESSES]; /* each at the place that a sample of its body gives, or NULL */
};

struct hg_memo *hg_memo_new(size_t max_bytes)
{
	struct hg_memo *memo = HG_NEW(struct hg_memo);

	memo->max_bytes = max_bytes;
	TAILQ_INIT(&memo->by_use);
	return memo;
}

static void free_entry(struct entry *entry)
{
	hg_blob_release(entry->body);
	free(entry->taken);
	free(entry);
}

void hg_memo_free(struct hg_memo *memo)
{
	for (struct entry *entry = TAILQ_FIRST(&memo->by_use), *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, by_use);
		free_entry(entry);
	}
	hg_memo_end_frame(memo);
	hg_table_fini(&memo->by_body);
	free(memo);
}

struct hg_shareable *hg_memo_body(struct hg_memo *memo, struct hg_span frame)
{
	struct hg_span body = memo->present.bytes;

	return body.p && body.len + HG_FRAME_HEADER_BYTES == frame.len &&
			       body.p == frame.p + HG_FRAME_HEADER_BYTES
		       ? &memo->present
		       : NULL;
}

void hg_memo_end_frame(struct hg_memo *memo)
{
	if (!memo->borrows_blob)
		hg_blob_release(memo->present.blob);
	memo->borrows_blob = false;
	memo->present = (struct hg_shareable){ 0 };
}

static struct entry **guess_for(struct hg_memo *memo, struct hg_span body)
{
	struct hg_span sample = hg_span_skip(body, body.len / 2);

	sample.len = HG_MIN(sample.len, SAMPLE_BYTES);
	return &memo->guesses[(hg_hash(sample) + body.len) % GUESSES];
}

/* Makes the frame the present one, and returns its entry or NULL. A right guess saves hashing the whole body.
 * A peer can make guesses wrong, but that costs only one more comparison. */
static struct entry *look_up(struct hg_memo *memo, const struct hg_packet_type *type, struct hg_span frame)
{
	struct hg_span body = hg_span_skip(frame, HG_FRAME_HEADER_BYTES);
	struct entry **guess = guess_for(memo, body), *entry = *guess;
	bool is_right = entry && entry->type == type && hg_span_equal(hg_blob_span(entry->body), body);
	uint64_t hash = is_right ? entry->hash : hg_hash(body);

	if (!is_right)
		entry = hg_table_get_hashed(&memo->by_body, body, hash);
	hg_memo_end_frame(memo);
	memo->present = (struct hg_shareable){ body, hash, entry ? entry->body : NULL };
	memo->borrows_blob = entry;
	while (entry && entry->type != type)
		entry = entry->sibling;
	if (entry)
		*guess = entry;
	return entry;
}

/* While most frames are found, as when a crowd joins, a new one is about to come again. Keeping it at once
 * saves inflating it a second time. */
static bool is_likely_to_repeat(struct hg_memo *memo)
{
	uint64_t hash = memo->present.hash;
	size_t price = FIRST_SIGHT_PRICE * memo->present.bytes.len;

	if (memo->tags[hash % TAGS] == hash >> 32)
		return true;
	memo->tags[hash % TAGS] = hash >> 32;
	if (price > memo->credit_bytes)
		return false;
	memo->credit_bytes -= price;
	return true;
}

bool hg_memo_find(struct hg_memo *memo, const struct hg_packet_type *type, struct hg_span frame,
		  struct hg_span *payload, bool *is_repeat)
{
	struct entry *entry = look_up(memo, type, frame);

	if (!entry) {
		*is_repeat = is_likely_to_repeat(memo);
		return false;
	}
	memo->credit_bytes = HG_MIN(memo->credit_bytes + entry->body->len, MAX_CREDIT_BYTES);
	/* Moving an entry touches three others, and one near the queue's end is in no danger. */
	if (memo->kept_bytes - entry->queued_at > memo->max_bytes / 8) {
		TAILQ_REMOVE(&memo->by_use, entry, by_use);
		TAILQ_INSERT_TAIL(&memo->by_use, entry, by_use);
		entry->queued_at = memo->kept_bytes;
	}
	*payload = entry->payload;
	return true;
}

static size_t bytes_of(size_t body_bytes, struct hg_span payload)
{
	return sizeof(struct entry) + sizeof(struct hg_blob) + body_bytes + payload.len;
}

/* Returns the entry that it replaces, or NULL. */
static struct entry *put(struct hg_memo *memo, struct entry *entry)
{
	return hg_table_put_hashed(&memo->by_body, hg_blob_span(entry->body), entry->hash, entry);
}

static void evict(struct hg_memo *memo)
{
	struct entry *oldest = TAILQ_FIRST(&memo->by_use);
	struct entry *first =
		hg_table_remove_hashed(&memo->by_body, hg_blob_span(oldest->body), oldest->hash);
	struct entry **place = &first, **guess = guess_for(memo, hg_blob_span(oldest->body));

	if (*guess == oldest)
		*guess = NULL;
	while (*place != oldest)
		place = &(*place)->sibling;
	*place = oldest->sibling;
	if (first)
		put(memo, first);
	TAILQ_REMOVE(&memo->by_use, oldest, by_use);
	memo->bytes -= bytes_of(oldest->body->len, oldest->payload);
	free_entry(oldest);
}

void hg_memo_keep(struct hg_memo *memo, const struct hg_packet_type *type, struct hg_span frame,
		  struct hg_span payload, struct hg_buf *owner)
{
	if (!hg_memo_body(memo, frame))
		look_up(memo, type, frame);

	size_t bytes = bytes_of(memo->present.bytes.len, payload);

	if (bytes > memo->max_bytes / 4 * 3 || !payload.len)
		return;
	/* The lender may be evicted now. */
	if (memo->borrows_blob)
		hg_blob_retain(memo->present.blob);
	memo->borrows_blob = false;
	while (memo->bytes + bytes > memo->max_bytes)
		evict(memo);

	bool takes = owner && payload.len > MAX_COPIED_BYTES && owner->room == payload.len;
	struct entry *entry = hg_resize(NULL, 1, sizeof *entry + (takes ? 0 : payload.len));

	entry->type = type;
	entry->body = hg_blob_retain(hg_shareable_blob(&memo->present));
	entry->hash = memo->present.hash;
	entry->taken = takes ? owner->p : NULL;
	entry->payload = hg_span(takes ? owner->p : memcpy(entry + 1, payload.p, payload.len), payload.len);
	if (takes)
		*owner = (struct hg_buf){ 0 };
	entry->sibling = put(memo, entry);
	TAILQ_INSERT_TAIL(&memo->by_use, entry, by_use);
	memo->bytes += bytes;
	entry->queued_at = memo->kept_bytes += bytes;
}
