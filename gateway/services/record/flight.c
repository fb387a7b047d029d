#include "gateway/services/record/flight.h"

#include "base/alloc.h"

enum { PAGE_BYTES = 16 << 10, FIRST_PAUSE_MS = 2000, LAST_PAUSE_MS = 64000 };

/* Small pages of one size, so that a segment never moves and what one frees another can use. */
struct page {
	struct page *next;
	size_t len;
	uint8_t bytes[PAGE_BYTES - 2 * sizeof(size_t)];
};

struct segment {
	struct hg_buf opening; /* empty if there is no such segment */
	struct page *first, *last;
	size_t page_bytes;
};

struct hg_flight {
	struct hg_flights *all;
	struct segment older, newer;
	size_t snapshot_bytes; /* of the latest, as a guess at the next */
	uint64_t began_ms;     /* of the newer segment, or of the pause */
	uint64_t pause_ms;
};

static size_t segment_bytes(const struct segment *segment)
{
	return segment->opening.len + segment->page_bytes;
}

static void drop_segment(struct hg_flight *flight, struct segment *segment)
{
	flight->all->bytes -= segment_bytes(segment);
	for (struct page *page = segment->first, *next; page; page = next) {
		next = page->next;
		free(page);
	}
	hg_buf_fini(&segment->opening);
	*segment = (struct segment){ 0 };
}

/* Gives up the older segment, or else the only one. */
static void shed(struct hg_flight *flight, uint64_t now_ms)
{
	if (flight->older.opening.len) {
		drop_segment(flight, &flight->older);
		return;
	}
	drop_segment(flight, &flight->newer);
	flight->pause_ms = HG_MIN(HG_MAX(2 * flight->pause_ms, FIRST_PAUSE_MS), LAST_PAUSE_MS);
	flight->began_ms = now_ms;
}

static bool is_due(const struct hg_flight *flight, uint64_t now_ms)
{
	return now_ms - flight->began_ms >=
	       (hg_flight_is_paused(flight) ? flight->pause_ms : flight->all->window_ms);
}

static bool claim(struct hg_flights *all, size_t bytes)
{
	size_t held = all->bytes;

	while (held + bytes <= all->max_bytes)
		if (atomic_compare_exchange_weak(&all->bytes, &held, held + bytes))
			return true;
	return false;
}

/* The last quarter lets flights below their share grow while the larger ones are being cut back. */
static size_t soft_limit_bytes(const struct hg_flights *all)
{
	return all->max_bytes / 4 * 3;
}

static size_t share_bytes(const struct hg_flights *all)
{
	return soft_limit_bytes(all) / all->count;
}

/* If the opening does not fit, the present segment goes on. */
void hg_flight_begin_segment(struct hg_flight *flight, struct hg_span opening, uint64_t now_ms)
{
	if (!hg_flight_is_paused(flight) && is_due(flight, now_ms))
		flight->pause_ms = 0;
	drop_segment(flight, &flight->older);
	flight->snapshot_bytes = opening.len;
	if (!claim(flight->all, opening.len)) {
		if (hg_flight_is_paused(flight))
			shed(flight, now_ms);
		return;
	}

	/* The copy has exactly the size that was claimed, where a growing buffer would round it up. */
	struct hg_buf copy = { .p = hg_resize(NULL, opening.len, 1),
			       .len = opening.len,
			       .room = opening.len };

	memcpy(copy.p, opening.p, opening.len);
	flight->older = flight->newer;
	flight->newer = (struct segment){ .opening = copy };
	flight->began_ms = now_ms;
}

struct hg_flight *hg_flight_new(struct hg_flights *all)
{
	struct hg_flight *flight = HG_NEW(struct hg_flight);

	flight->all = all;
	all->count++;
	return flight;
}

void hg_flight_free(struct hg_flight *flight)
{
	drop_segment(flight, &flight->older);
	drop_segment(flight, &flight->newer);
	flight->all->count--;
	free(flight);
}

bool hg_flight_is_paused(const struct hg_flight *flight)
{
	return !flight->newer.opening.len;
}

static void add_page(struct segment *segment)
{
	struct page *page = hg_resize(NULL, 1, sizeof *page);

	page->next = NULL;
	page->len = 0;
	*(segment->last ? &segment->last->next : &segment->first) = page;
	segment->last = page;
	segment->page_bytes += sizeof *page;
}

void hg_flight_add(struct hg_flight *flight, struct hg_span records, uint64_t now_ms)
{
	struct segment *segment = &flight->newer;

	while (records.len && !hg_flight_is_paused(flight)) {
		struct page *page = segment->last;
		size_t n = page ? HG_MIN(records.len, sizeof page->bytes - page->len) : 0;

		if (n) {
			memcpy(page->bytes + page->len, records.p, n);
			page->len += n;
			records = hg_span_skip(records, n);
		} else if (claim(flight->all, sizeof *page)) {
			add_page(segment);
		} else {
			shed(flight, now_ms);
		}
	}
}

/* A snapshot is worth its cost only if about as much again can follow it. */
static bool has_room_for_segment(const struct hg_flight *flight)
{
	const struct hg_flights *all = flight->all;
	size_t need = 2 * flight->snapshot_bytes + PAGE_BYTES;
	size_t then = all->bytes - segment_bytes(&flight->older) + need;

	return then <= (need <= share_bytes(all) ? all->max_bytes : soft_limit_bytes(all));
}

bool hg_flight_tend(struct hg_flight *flight, uint64_t now_ms)
{
	const struct hg_flights *all = flight->all;
	size_t share = share_bytes(all);

	if (all->bytes > soft_limit_bytes(all) &&
	    segment_bytes(&flight->older) + segment_bytes(&flight->newer) > share)
		shed(flight, now_ms);

	bool is_long = all->bytes > soft_limit_bytes(all) / 2 && segment_bytes(&flight->newer) > share / 2 &&
		       flight->newer.page_bytes > flight->snapshot_bytes + PAGE_BYTES;

	return (is_long || is_due(flight, now_ms)) && has_room_for_segment(flight);
}

static void copy_pages(const struct segment *segment, struct hg_buf *out)
{
	for (const struct page *page = segment->first; page; page = page->next)
		hg_buf_add(out, hg_span(page->bytes, page->len));
}

void hg_flight_copy(const struct hg_flight *flight, struct hg_buf *out)
{
	hg_buf_add(out,
		   hg_buf_span(flight->older.opening.len ? &flight->older.opening : &flight->newer.opening));
	copy_pages(&flight->older, out);
	copy_pages(&flight->newer, out);
}
