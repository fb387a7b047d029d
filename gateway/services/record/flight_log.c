#include "gateway/services/record/flight_log.h"

#include "base/alloc.h"
#include "decoders/frame.h"

/* A shorter body costs less as a copy than as a blob. */
enum { MIN_SHARED_BYTES = 48 };

/* Small pages of one size, so that a log never moves and what one frees another can use. */
struct hg_flight_page {
	struct hg_flight_page *next;
	size_t len;
	uint8_t bytes[HG_FLIGHT_PAGE_BYTES - 2 * sizeof(size_t)];
};

enum { PAGE_ROOM = sizeof((struct hg_flight_page *)0)->bytes };

enum kind {
	BLOCKS, /* `len` bytes of pcapng follow */
	FRAME,  /* a frame of `len` bytes follows */
	SHARED, /* a frame's header follows, and its body is the log's next blob */
};

/* It may straddle two pages, as may the bytes that follow it. */
struct entry {
	int64_t time_us;
	uint32_t len;
	uint16_t stream;
	uint8_t kind;
	uint8_t dir : 1, is_snapshot : 1;
};

_Static_assert(sizeof(struct entry) == HG_FLIGHT_ENTRY_BYTES, "the header states this size");

/* The memory of the pages that appending so many bytes would add. */
static size_t growth_bytes(const struct hg_flight_pages *pages, size_t len)
{
	size_t room = pages->last ? PAGE_ROOM - pages->last->len : 0;

	return len <= room ? 0 : (len - room + PAGE_ROOM - 1) / PAGE_ROOM * HG_FLIGHT_PAGE_BYTES;
}

static void add_page(struct hg_flight_pages *pages)
{
	struct hg_flight_page *page = hg_resize(NULL, 1, sizeof *page);

	page->next = NULL;
	page->len = 0;
	*(pages->last ? &pages->last->next : &pages->first) = page;
	pages->last = page;
}

static void append(struct hg_flight_pages *pages, struct hg_span bytes)
{
	while (bytes.len) {
		if (!pages->last || pages->last->len == PAGE_ROOM)
			add_page(pages);

		struct hg_flight_page *page = pages->last;
		size_t n = HG_MIN(bytes.len, PAGE_ROOM - page->len);

		memcpy(page->bytes + page->len, bytes.p, n);
		page->len += n;
		bytes = hg_span_skip(bytes, n);
	}
}

static size_t free_pages(const struct hg_flight_pages *pages)
{
	size_t freed = 0;

	for (struct hg_flight_page *page = pages->first, *next; page; page = next) {
		next = page->next;
		free(page);
		freed += HG_FLIGHT_PAGE_BYTES;
	}
	return freed;
}

static size_t blob_bytes(const struct hg_blob *blob)
{
	return sizeof *blob + blob->len;
}

/* The logs together are one holder of a blob, and the first of them claims its memory. Only one thread adds a
 * given blob to logs, so no other can come to rely on a hold that is then taken back. */
static bool hold(struct hg_blob *blob, hg_flight_claim_fn *claim, void *user)
{
	if (blob->budget_holders++)
		return true;
	if (!claim(user, blob_bytes(blob))) {
		blob->budget_holders--;
		return false;
	}
	hg_blob_retain(blob);
	return true;
}

/* Returns the blob's memory if this log was the last to hold it. */
static size_t let_go(struct hg_blob *blob)
{
	size_t bytes = blob_bytes(blob);

	if (--blob->budget_holders)
		return 0;
	hg_blob_release(blob);
	return bytes;
}

static bool add_bytes(struct hg_flight_log *log, struct entry entry, struct hg_span bytes,
		      hg_flight_claim_fn *claim, void *user)
{
	size_t growth = growth_bytes(&log->entries, sizeof entry + bytes.len);

	if (growth && !claim(user, growth))
		return false;
	entry.len = bytes.len;
	append(&log->entries, hg_span(&entry, sizeof entry));
	append(&log->entries, bytes);
	log->bytes += growth;
	return true;
}

/* Leaves room for so many bytes in the last page. */
static bool reserve(struct hg_flight_log *log, struct hg_flight_pages *pages, size_t len,
		    hg_flight_claim_fn *claim, void *user)
{
	if (!growth_bytes(pages, len))
		return true;
	if (!claim(user, HG_FLIGHT_PAGE_BYTES))
		return false;
	add_page(pages);
	log->bytes += HG_FLIGHT_PAGE_BYTES;
	return true;
}

static bool add_shared(struct hg_flight_log *log, struct entry entry, const uint8_t *header,
		       struct hg_blob *blob, hg_flight_claim_fn *claim, void *user)
{
	void *address = blob;

	if (!reserve(log, &log->entries, sizeof entry + HG_FRAME_HEADER_BYTES, claim, user) ||
	    !reserve(log, &log->blobs, sizeof address, claim, user) || !hold(blob, claim, user))
		return false;
	entry.kind = SHARED;
	append(&log->blobs, hg_span(&address, sizeof address));
	log->bytes += blob_bytes(blob);
	return add_bytes(log, entry, hg_span(header, HG_FRAME_HEADER_BYTES), claim, user);
}

/* Whether an entry can hold all that the record says. */
static bool is_plain(const struct hg_record *record)
{
	return record->verdict == HG_RECORD_PASS && !record->injected && !record->rule.len &&
	       record->stream <= UINT16_MAX;
}

static bool add_as_blocks(struct hg_flight_log *log, const struct hg_record *record,
			  hg_flight_claim_fn *claim, void *user)
{
	struct hg_buf blocks = { 0 };

	hg_record_append(&blocks, record);

	bool added = add_bytes(log, (struct entry){ .kind = BLOCKS }, hg_buf_span(&blocks), claim, user);

	hg_buf_fini(&blocks);
	return added;
}

bool hg_flight_log_add(struct hg_flight_log *log, const struct hg_flight_item *item,
		       hg_flight_claim_fn *claim, void *user)
{
	const struct hg_record *record = item->record;

	if (!record)
		return add_bytes(log, (struct entry){ .kind = BLOCKS }, item->blocks, claim, user);
	if (!is_plain(record))
		return add_as_blocks(log, record, claim, user);

	struct entry entry = { .time_us = record->time_us,
			       .stream = record->stream,
			       .kind = FRAME,
			       .is_snapshot = record->snapshot,
			       .dir = record->dir };

	log->conn_id = record->conn;
	if (item->rest)
		return add_shared(log, entry, record->frame.p, item->rest, claim, user);
	/* The frame of a record that hides a secret is not the one that came. */
	if (item->body && item->body->bytes.len >= MIN_SHARED_BYTES &&
	    item->body->bytes.p == record->frame.p + HG_FRAME_HEADER_BYTES)
		return add_shared(log, entry, record->frame.p, hg_shareable_blob(item->body), claim, user);
	return add_bytes(log, entry, record->frame, claim, user);
}

struct cursor {
	const struct hg_flight_page *page;
	size_t at;
};

/* The last page is empty if what it was reserved for was refused. */
static bool has_more(struct cursor *cursor)
{
	while (cursor->page && cursor->at == cursor->page->len)
		*cursor = (struct cursor){ cursor->page->next, 0 };
	return cursor->page;
}

static void take(struct cursor *from, void *to, size_t len)
{
	for (uint8_t *rest = to; len && has_more(from);) {
		size_t n = HG_MIN(len, from->page->len - from->at);

		memcpy(rest, from->page->bytes + from->at, n);
		rest += n;
		len -= n;
		from->at += n;
	}
}

static struct hg_blob *take_blob(struct cursor *from)
{
	void *blob = NULL;

	take(from, &blob, sizeof blob);
	return blob;
}

void hg_flight_log_copy(const struct hg_flight_log *log, struct hg_buf *out)
{
	struct cursor entries = { log->entries.first, 0 }, blobs = { log->blobs.first, 0 };
	struct hg_buf frame = { 0 };

	while (has_more(&entries)) {
		struct entry entry = { 0 };

		take(&entries, &entry, sizeof entry);

		struct hg_buf *to = entry.kind == BLOCKS ? out : &frame;

		frame.len = 0;
		take(&entries, hg_buf_reserve(to, entry.len), entry.len);
		to->len += entry.len;
		if (entry.kind == SHARED)
			hg_buf_add(&frame, hg_blob_span(take_blob(&blobs)));
		if (entry.kind != BLOCKS)
			hg_record_append(out, &(struct hg_record){ .kind = HG_RECORD_PACKET,
								   .conn = log->conn_id,
								   .time_us = entry.time_us,
								   .dir = entry.dir,
								   .snapshot = entry.is_snapshot,
								   .stream = entry.stream,
								   .frame = hg_buf_span(&frame) });
	}
	hg_buf_fini(&frame);
}

size_t hg_flight_log_fini(struct hg_flight_log *log)
{
	size_t freed = 0;

	for (struct cursor blobs = { log->blobs.first, 0 }; has_more(&blobs);)
		freed += let_go(take_blob(&blobs));
	freed += free_pages(&log->entries) + free_pages(&log->blobs);
	*log = (struct hg_flight_log){ 0 };
	return freed;
}
