#include "gateway/services/record/flight.h"

#include "base/alloc.h"

enum { PAGE_BYTES = 16 << 10, FIRST_REST_MS = 2000, LAST_REST_MS = 64000 };

/* Small pages of one size, so that a leg never moves and what one frees another can use. */
struct page {
	struct page *next;
	size_t len;
	uint8_t bytes[PAGE_BYTES - 2 * sizeof(size_t)];
};

struct leg {
	struct hg_buf opening; /* empty if there is no such leg */
	struct page *first, *last;
	size_t page_bytes;
};

struct hg_flight {
	struct hg_flights *all;
	const struct hg_conn *conn;
	struct leg older, newer;
	size_t snapshot_bytes; /* of the latest, as a guess at the next */
	uint64_t due_ms, rest_ms;
};

static size_t leg_bytes(const struct leg *leg)
{
	return leg->opening.len + leg->page_bytes;
}

static void drop_leg(struct hg_flight *flight, struct leg *leg)
{
	flight->all->bytes -= leg_bytes(leg);
	for (struct page *page = leg->first, *next; page; page = next) {
		next = page->next;
		free(page);
	}
	hg_buf_fini(&leg->opening);
	*leg = (struct leg){ 0 };
}

/* Gives up the older leg, or else the only one. */
static void shed(struct hg_flight *flight, uint64_t now_ms)
{
	if (flight->older.opening.len) {
		drop_leg(flight, &flight->older);
		return;
	}
	drop_leg(flight, &flight->newer);
	flight->rest_ms = HG_MIN(HG_MAX(2 * flight->rest_ms, FIRST_REST_MS), LAST_REST_MS);
	flight->due_ms = now_ms + flight->rest_ms;
}

static bool claim(struct hg_flights *all, size_t bytes)
{
	size_t held = all->bytes;

	while (held + bytes <= all->max_bytes)
		if (atomic_compare_exchange_weak(&all->bytes, &held, held + bytes))
			return true;
	return false;
}

/* The rest is for those below their share to grow into, until the others have made way. */
static size_t ample_bytes(const struct hg_flights *all)
{
	return all->max_bytes / 4 * 3;
}

static size_t share_bytes(const struct hg_flights *all)
{
	return ample_bytes(all) / all->count;
}

/* Takes the opening. There is no older leg. If it does not fit, the present leg goes on. */
static void begin_leg(struct hg_flight *flight, struct hg_buf opening, uint64_t now_ms)
{
	flight->snapshot_bytes = opening.len;
	if (!claim(flight->all, opening.len)) {
		hg_buf_fini(&opening);
		if (hg_flight_is_resting(flight))
			shed(flight, now_ms);
		return;
	}
	opening.p = hg_resize(opening.p, opening.len, 1);
	opening.room = opening.len;
	flight->older = flight->newer;
	flight->newer = (struct leg){ .opening = opening };
	flight->due_ms = now_ms + flight->all->window_ms;
}

struct hg_flight *hg_flight_new(struct hg_flights *all, const struct hg_conn *conn, uint64_t now_ms)
{
	struct hg_flight *flight = HG_NEW(struct hg_flight);
	struct hg_buf opening = { 0 };

	*flight = (struct hg_flight){ .all = all, .conn = conn };
	all->count++;
	hg_scribe_identity(conn, &opening);
	begin_leg(flight, opening, now_ms);
	return flight;
}

void hg_flight_free(struct hg_flight *flight)
{
	drop_leg(flight, &flight->older);
	drop_leg(flight, &flight->newer);
	flight->all->count--;
	free(flight);
}

bool hg_flight_is_resting(const struct hg_flight *flight)
{
	return !flight->newer.opening.len;
}

static void add_page(struct leg *leg)
{
	struct page *page = hg_resize(NULL, 1, sizeof *page);

	page->next = NULL;
	page->len = 0;
	*(leg->last ? &leg->last->next : &leg->first) = page;
	leg->last = page;
	leg->page_bytes += sizeof *page;
}

void hg_flight_add(struct hg_flight *flight, struct hg_span records, uint64_t now_ms)
{
	struct leg *leg = &flight->newer;

	while (records.len && !hg_flight_is_resting(flight)) {
		struct page *page = leg->last;
		size_t n = page ? HG_MIN(records.len, sizeof page->bytes - page->len) : 0;

		if (n) {
			memcpy(page->bytes + page->len, records.p, n);
			page->len += n;
			records = hg_span_skip(records, n);
		} else if (claim(flight->all, sizeof *page)) {
			add_page(leg);
		} else {
			shed(flight, now_ms);
		}
	}
}

/* A snapshot is worth its cost only if about as much again can follow it. */
static bool has_room_for_leg(const struct hg_flight *flight)
{
	const struct hg_flights *all = flight->all;
	size_t need = 2 * flight->snapshot_bytes + PAGE_BYTES;
	size_t then = all->bytes - leg_bytes(&flight->older) + need;

	return then <= (need <= share_bytes(all) ? all->max_bytes : ample_bytes(all));
}

bool hg_flight_tend(struct hg_flight *flight, uint64_t now_ms)
{
	const struct hg_flights *all = flight->all;
	size_t share = share_bytes(all);

	if (all->bytes > ample_bytes(all) && leg_bytes(&flight->older) + leg_bytes(&flight->newer) > share)
		shed(flight, now_ms);

	bool is_long = all->bytes > ample_bytes(all) / 2 && leg_bytes(&flight->newer) > share / 2 &&
		       flight->newer.page_bytes > flight->snapshot_bytes + PAGE_BYTES;

	return (is_long || now_ms >= flight->due_ms) && has_room_for_leg(flight);
}

void hg_flight_renew(struct hg_flight *flight, struct hg_scribe *scribe, uint64_t now_ms)
{
	struct hg_buf opening = { 0 };

	if (!hg_flight_is_resting(flight) && now_ms >= flight->due_ms)
		flight->rest_ms = 0;
	drop_leg(flight, &flight->older);
	hg_scribe_opening(scribe, flight->conn, &opening);
	begin_leg(flight, opening, now_ms);
}

static void copy_pages(const struct leg *leg, struct hg_buf *out)
{
	for (const struct page *page = leg->first; page; page = page->next)
		hg_buf_add(out, hg_span(page->bytes, page->len));
}

void hg_flight_copy(const struct hg_flight *flight, struct hg_scribe *scribe, struct hg_buf *out)
{
	hg_scribe_schema(flight->conn, out);
	if (hg_flight_is_resting(flight)) {
		hg_scribe_opening(scribe, flight->conn, out);
		return;
	}
	hg_buf_add(out,
		   hg_buf_span(flight->older.opening.len ? &flight->older.opening : &flight->newer.opening));
	copy_pages(&flight->older, out);
	copy_pages(&flight->newer, out);
}
