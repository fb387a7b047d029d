#include "gateway/services/record/flight.h"

#include "base/alloc.h"
#include "gateway/services/record/flight_log.h"

enum { FIRST_PAUSE_MS = 2000, LAST_PAUSE_MS = 64000 };

enum {
	/* A budget that follows the players has this much, and for each a window of the highest fair rate. */
	BASE_BYTES = 64 << 20,
	MIN_BUDGETED_S = 60,
	/* Rates are in bytes a second. Traffic above the highest is a flood, and earns no larger share. */
	MIN_RATE = 4 << 10,
	MAX_FAIR_RATE = 256 << 10,
	RATE_MEMORY_MS = 4000,
};

struct segment {
	struct hg_buf opening;             /* empty if there is no such segment */
	struct hg_flight_log opening_rest; /* from its first shared packet on */
	struct hg_flight_log log;
	uint64_t began_ms;
};

struct hg_flight {
	struct hg_flights *all;
	struct segment older, newer;
	size_t snapshot_bytes; /* of the latest, as a guess at the next */
	uint64_t began_ms;     /* of the newer segment, or of the pause */
	uint64_t pause_ms;
	uint64_t latest_ms; /* of the latest record */
	struct hg_buf preface;

	size_t rate, unrated_bytes;
	uint64_t rated_ms;
	size_t weight; /* the rate as far as it counts for the share; 0 once the flight has ended */
};

static size_t segment_bytes(const struct segment *segment)
{
	return segment->opening.len + segment->opening_rest.bytes + segment->log.bytes;
}

static void drop_segment(struct hg_flight *flight, struct segment *segment)
{
	flight->all->bytes -= segment->opening.len + hg_flight_log_fini(&segment->opening_rest) +
			      hg_flight_log_fini(&segment->log);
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

static size_t budget_bytes(const struct hg_flights *all)
{
	size_t each = MAX_FAIR_RATE * HG_MAX(all->window_ms / 1000, MIN_BUDGETED_S), most = all->max_bytes;
	size_t wanted = BASE_BYTES + all->count * each;

	return all->follows_players ? HG_MIN(wanted, most) : most;
}

/* The last quarter lets flights below their share grow while the larger ones are being cut back. */
static size_t soft_limit_bytes(const struct hg_flights *all)
{
	return budget_bytes(all) / 4 * 3;
}

static size_t ended_share_bytes(const struct hg_flights *all)
{
	return soft_limit_bytes(all) / 3;
}

bool hg_flights_need_ended_bytes(const struct hg_flights *all, size_t freeing_bytes)
{
	return all->bytes > soft_limit_bytes(all) + freeing_bytes &&
	       all->ended_bytes > ended_share_bytes(all);
}

/* A quarter is shared equally, because a quiet player needs room for snapshots too. */
static size_t share_bytes(const struct hg_flight *flight)
{
	const struct hg_flights *all = flight->all;
	size_t soft = soft_limit_bytes(all), ended = all->ended_bytes, allowed = ended_share_bytes(all);
	size_t quarter = (soft - HG_MIN(HG_MIN(ended, allowed), soft)) / 4;

	return quarter / all->active + 3 * quarter * flight->weight / all->weights;
}

size_t hg_flight_bytes(const struct hg_flight *flight)
{
	return flight->preface.len + segment_bytes(&flight->older) + segment_bytes(&flight->newer);
}

/* A flight above its share never gets the last quarter, so a flood cannot make another's claim fail. */
static bool claim_beside(const struct hg_flight *flight, size_t pending_bytes, size_t bytes)
{
	struct hg_flights *all = flight->all;
	size_t limit = hg_flight_bytes(flight) + pending_bytes + bytes <= share_bytes(flight)
			       ? budget_bytes(all)
			       : soft_limit_bytes(all);
	size_t held = all->bytes;

	while (held + bytes <= limit)
		if (atomic_compare_exchange_weak(&all->bytes, &held, held + bytes))
			return true;
	return false;
}

static bool claim(void *flight, size_t bytes)
{
	return claim_beside(flight, 0, bytes);
}

/* No flight outweighs all the others together. */
static void weigh(struct hg_flight *flight, uint64_t now_ms)
{
	size_t others = flight->all->weights - flight->weight;

	flight->rate = (flight->rate * RATE_MEMORY_MS + flight->unrated_bytes * 1000) /
		       (RATE_MEMORY_MS + now_ms - flight->rated_ms);
	flight->unrated_bytes = 0;
	flight->rated_ms = now_ms;

	size_t weight = HG_MAX(HG_MIN(HG_MIN(flight->rate, MAX_FAIR_RATE), others), MIN_RATE);

	flight->all->weights += weight - flight->weight;
	flight->weight = weight;
}

/* The copy has exactly the size that was claimed, where a growing buffer would round it up. */
static struct hg_buf exact_copy(struct hg_span bytes)
{
	return (struct hg_buf){ .p = memcpy(hg_resize(NULL, bytes.len, 1), bytes.p, bytes.len),
				.len = bytes.len,
				.room = bytes.len };
}

/* A segment that is not yet part of its flight. */
struct draft {
	const struct hg_flight *flight;
	struct segment segment;
};

static bool claim_for_draft(void *user, size_t bytes)
{
	const struct draft *draft = user;

	return claim_beside(draft->flight, segment_bytes(&draft->segment), bytes);
}

static bool write_opening(struct draft *draft, struct hg_span opening, const struct hg_shared_records *shared)
{
	struct hg_flight_log *rest = &draft->segment.opening_rest;
	size_t count = shared ? shared->count : 0, first_bytes = count ? shared->p[0].at : opening.len;

	if (!claim_for_draft(draft, first_bytes))
		return false;
	draft->segment.opening = exact_copy(hg_span(opening.p, first_bytes));
	for (size_t i = 0; i < count; i++) {
		const struct hg_shared_record *one = &shared->p[i];
		struct hg_span blocks =
			hg_span(opening.p + one->at, (i + 1 < count ? one[1].at : opening.len) - one->at);
		struct hg_record record = one->record;

		record.frame = hg_span(one->header, sizeof one->header);
		if (!hg_flight_log_add(rest, &(struct hg_flight_item){ .record = &record, .rest = one->body },
				       claim_for_draft, draft) ||
		    (blocks.len && !hg_flight_log_add(rest, &(struct hg_flight_item){ .blocks = blocks },
						      claim_for_draft, draft)))
			return false;
	}
	return true;
}

static size_t opening_bytes(struct hg_span opening, const struct hg_shared_records *shared)
{
	size_t bytes = opening.len;

	for (size_t i = 0; shared && i < shared->count; i++)
		bytes += HG_FLIGHT_ENTRY_BYTES + sizeof shared->p[i].header + shared->p[i].body->len;
	return bytes;
}

/* If the opening does not fit, the present segment goes on. */
void hg_flight_begin_segment(struct hg_flight *flight, struct hg_span opening,
			     const struct hg_shared_records *shared, uint64_t now_ms)
{
	struct draft draft = { flight, { .began_ms = now_ms } };

	if (!hg_flight_is_paused(flight) && is_due(flight, now_ms))
		flight->pause_ms = 0;
	drop_segment(flight, &flight->older);
	flight->snapshot_bytes = opening_bytes(opening, shared);
	if (!write_opening(&draft, opening, shared)) {
		drop_segment(flight, &draft.segment);
		if (hg_flight_is_paused(flight))
			shed(flight, now_ms);
		return;
	}
	flight->older = flight->newer;
	flight->newer = draft.segment;
	flight->began_ms = flight->latest_ms = now_ms;
}

struct hg_flight *hg_flight_new(struct hg_flights *all)
{
	struct hg_flight *flight = HG_NEW(struct hg_flight);

	flight->all = all;
	flight->weight = MIN_RATE;
	all->weights += flight->weight;
	all->active++;
	all->count++;
	return flight;
}

void hg_flight_set_preface(struct hg_flight *flight, struct hg_span records)
{
	if (!records.len)
		return;
	if (claim(flight, records.len)) {
		flight->preface = exact_copy(records);
		return;
	}
	drop_segment(flight, &flight->older);
	drop_segment(flight, &flight->newer);
}

void hg_flight_end(struct hg_flight *flight)
{
	if (!flight->weight)
		return;
	flight->all->active--;
	flight->all->weights -= flight->weight;
	flight->weight = 0;
}

void hg_flight_free(struct hg_flight *flight)
{
	drop_segment(flight, &flight->older);
	drop_segment(flight, &flight->newer);
	hg_flight_end(flight);
	flight->all->bytes -= flight->preface.len;
	hg_buf_fini(&flight->preface);
	flight->all->count--;
	free(flight);
}

bool hg_flight_is_paused(const struct hg_flight *flight)
{
	return !flight->newer.opening.len;
}

static void add(struct hg_flight *flight, const struct hg_flight_item *item, size_t bytes, uint64_t now_ms)
{
	flight->unrated_bytes += bytes;
	flight->latest_ms = now_ms;
	while (!hg_flight_is_paused(flight) && !hg_flight_log_add(&flight->newer.log, item, claim, flight))
		shed(flight, now_ms);
}

void hg_flight_add(struct hg_flight *flight, struct hg_span records, uint64_t now_ms)
{
	add(flight, &(struct hg_flight_item){ .blocks = records }, records.len, now_ms);
}

void hg_flight_add_packet(struct hg_flight *flight, const struct hg_record *record, struct hg_shareable *body,
			  uint64_t now_ms)
{
	/* A body that repeats claims nothing, but a copy of the flight has it each time, and must stay
	 * bounded. */
	while (body && !hg_flight_is_paused(flight) &&
	       hg_flight_bytes(flight) + body->bytes.len > soft_limit_bytes(flight->all))
		shed(flight, now_ms);
	add(flight, &(struct hg_flight_item){ .record = record, .body = body },
	    HG_FLIGHT_ENTRY_BYTES + record->frame.len + record->out.len, now_ms);
}

void hg_flight_keep_warm(const struct hg_flight *flight, struct hg_working_set *set)
{
	hg_working_set_add(set, flight, sizeof *flight);
}

/* A snapshot is worth its cost only if about as much again can follow it. */
static bool has_room_for_segment(const struct hg_flight *flight)
{
	const struct hg_flights *all = flight->all;
	size_t need = 2 * flight->snapshot_bytes + HG_FLIGHT_PAGE_BYTES;
	size_t held = all->bytes, then = held - HG_MIN(segment_bytes(&flight->older), held) + need;

	return then <= (need <= share_bytes(flight) ? budget_bytes(all) : soft_limit_bytes(all));
}

bool hg_flight_tend(struct hg_flight *flight, uint64_t now_ms)
{
	weigh(flight, now_ms);

	const struct hg_flights *all = flight->all;
	size_t share = share_bytes(flight);

	if (all->bytes > soft_limit_bytes(all) && hg_flight_bytes(flight) > share)
		shed(flight, now_ms);

	size_t held = all->bytes;
	bool is_long = HG_MAX(held, hg_flight_bytes(flight)) > soft_limit_bytes(all) / 2 &&
		       segment_bytes(&flight->newer) > share / 2 &&
		       flight->newer.log.bytes > flight->snapshot_bytes + HG_FLIGHT_PAGE_BYTES;

	return (is_long || is_due(flight, now_ms)) && has_room_for_segment(flight);
}

static const struct segment *oldest(const struct hg_flight *flight)
{
	return flight->older.opening.len ? &flight->older : &flight->newer;
}

double hg_flight_seconds(const struct hg_flight *flight)
{
	return hg_flight_is_paused(flight) ? 0
					   : (double)(flight->latest_ms - oldest(flight)->began_ms) / 1000;
}

void hg_flight_copy(const struct hg_flight *flight, struct hg_buf *out)
{
	hg_buf_add(out, hg_buf_span(&flight->preface));
	hg_buf_add(out, hg_buf_span(&oldest(flight)->opening));
	hg_flight_log_copy(&oldest(flight)->opening_rest, out);
	hg_flight_log_copy(&flight->older.log, out);
	hg_flight_log_copy(&flight->newer.log, out);
}
