#include "tui/playback.h"

#include <stdio.h>
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"

enum { BUDGET_US = 20000, FRAME_MS = 33, QUIET_MS = 200, IDLE_MS = 1000 };
/* A tick's packet that comes later than TICK_REACH_US is not that of the next tick. */
enum { TICK_US = 1000000 / 30, TICK_REACH_US = 2 * TICK_US };

/* All entries before the offset have been played. */
struct place {
	uint64_t offset;
	int64_t time_us;
};

struct deck {
	struct hg_source source; /* first */
	struct hg_playback playback;
	struct hg_spool *spool;
	struct hg_spool_index index;

	uint64_t offset;
	size_t findings_given, schemas_given;
	int64_t pumped_us; /* by the monotonic clock, or 0 if the replay's clock has stood since */
	uint64_t shown;
	uint64_t only_restored; /* a player, if the last seek left others out */
};

/* Whether indexing has got further. */
static bool look(struct deck *deck)
{
	struct hg_spool_index *index = &deck->index;
	bool was_finished = index->is_finished;
	uint64_t old_end = index->end;

	if (was_finished)
		return false;
	hg_spool_look(deck->spool, index);
	deck->playback.first_us = index->first_us;
	deck->playback.last_us = index->last_us;
	deck->playback.indexed = index->is_finished ? 1 : HG_MIN(index->progress, 0.99);
	deck->playback.marks_us = index->marks_us;
	deck->playback.mark_count = index->finding_count;
	snprintf(deck->source.trouble, sizeof deck->source.trouble, "%.*s",
		 (int)sizeof deck->source.trouble - 1, index->trouble.text);
	if (index->is_finished)
		snprintf(deck->source.news, sizeof deck->source.news, "%.*s",
			 (int)sizeof deck->source.news - 1, index->note.text);
	return index->is_finished || index->end != old_end;
}

/* The first entry from this offset on that is not of a key frame. */
static bool peek(const struct deck *deck, uint64_t offset, struct hg_spool_entry *out)
{
	for (; offset < deck->index.end; offset = out->end) {
		*out = hg_spool_at(deck->spool, offset);
		if (!out->is_key)
			return true;
	}
	return false;
}

/* A store that began at a key frame finds less fault than the one that saw everything. */
static void give_findings(struct deck *deck, struct hg_board *board)
{
	for (; deck->findings_given < deck->index.finding_count; deck->findings_given++) {
		const struct hg_spool_finding *next = &deck->index.findings[deck->findings_given];

		if (next->offset > deck->offset)
			break;
		hg_board_add_finding(board, &next->found);
	}
}

/* The board keeps these over a reset. */
static void give_schemas(struct deck *deck, struct hg_board *board, uint64_t end)
{
	while (deck->schemas_given < deck->index.schema_count &&
	       deck->index.schemas[deck->schemas_given] < end) {
		struct hg_spool_entry entry =
			hg_spool_at(deck->spool, deck->index.schemas[deck->schemas_given++]);

		hg_board_take(board, &entry.record);
	}
}

static void give(struct deck *deck, struct hg_board *board, const struct hg_spool_entry *entry)
{
	if (entry->record.kind == HG_RECORD_SCHEMA)
		give_schemas(deck, board, entry->end);
	else
		hg_board_take(board, &entry->record);
	deck->offset = entry->end;
	give_findings(deck, board);
}

/* The last key frame that is not after the place. */
static const struct hg_spool_key *key_before(const struct deck *deck, struct place place)
{
	size_t low = 0, high = deck->index.key_count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		const struct hg_spool_key *key = &deck->index.keys[middle];

		if (key->end <= place.offset && key->due_us <= place.time_us)
			low = middle;
		else
			high = middle;
	}
	return &deck->index.keys[low];
}

static void start_at(struct deck *deck, struct hg_board *board, const struct hg_spool_key *key)
{
	const struct hg_spool_index *index = &deck->index;
	size_t earlier = 0;

	give_schemas(deck, board, key->begin);
	hg_board_reset(board);
	while (earlier < index->finding_count && index->findings[earlier].offset <= key->begin)
		earlier++;
	for (size_t i = earlier - HG_MIN(earlier, HG_BOARD_FINDINGS); i < earlier; i++)
		hg_board_add_finding(board, &index->findings[i].found);
	deck->findings_given = earlier;
	deck->offset = key->begin;
	deck->only_restored = 0;
}

static void restore(struct deck *deck, struct hg_board *board, struct place place)
{
	const struct hg_spool_key *key = key_before(deck, place);
	uint64_t only = place.offset - key->begin > HG_DECK_SEEK_BYTES ? deck->shown : 0;

	start_at(deck, board, key);
	while (deck->offset < place.offset) {
		struct hg_spool_entry entry = hg_spool_at(deck->spool, deck->offset);
		bool is_other = only && entry.record.kind == HG_RECORD_PACKET && entry.record.conn != only;

		if (is_other)
			deck->only_restored = only;
		if (is_other || (entry.is_key && entry.begin >= key->end))
			deck->offset = entry.end;
		else
			give(deck, board, &entry);
	}
	give_findings(deck, board);
}

static void arrive(struct deck *deck, struct hg_board *board, int64_t time_us)
{
	deck->playback.at_us = time_us;
	hg_board_advance(board, time_us);
}

static void go_to(struct deck *deck, struct hg_board *board, struct place place)
{
	struct hg_spool_entry entry;

	/* A short way forward is played, which keeps the histories. */
	if (place.offset < deck->offset || place.time_us < deck->playback.at_us ||
	    place.offset - deck->offset > HG_DECK_SEEK_BYTES)
		restore(deck, board, place);
	while (peek(deck, deck->offset, &entry) && entry.end <= place.offset)
		give(deck, board, &entry);
	arrive(deck, board, place.time_us);
	deck->pumped_us = 0;
}

static struct place place_at(const struct deck *deck, int64_t time_us)
{
	struct place place = { UINT64_MAX,
			       HG_MIN(HG_MAX(time_us, deck->index.first_us), deck->index.last_us) };
	struct hg_spool_entry entry;

	place.offset = key_before(deck, place)->end;
	while (peek(deck, place.offset, &entry) && entry.due_us <= place.time_us)
		place.offset = entry.end;
	return place;
}

static void seek(struct hg_source *source, struct hg_board *board, int64_t time_us)
{
	struct deck *deck = (struct deck *)source;

	look(deck);
	go_to(deck, board, place_at(deck, time_us));
}

static bool is_stop(const struct hg_spool_entry *entry, uint64_t player, bool by_tick)
{
	return entry->record.kind == HG_RECORD_PACKET && !entry->is_key && !entry->record.snapshot &&
	       (!player || entry->record.conn == player) && (!by_tick || entry->is_tick);
}

static struct place stop_after(const struct deck *deck, struct place from, uint64_t player, bool by_tick)
{
	struct hg_spool_entry entry = { .end = from.offset };

	while (peek(deck, entry.end, &entry) && (!by_tick || entry.due_us <= from.time_us + TICK_REACH_US))
		if (is_stop(&entry, player, by_tick))
			return (struct place){ entry.end, entry.due_us };
	return by_tick ? place_at(deck, from.time_us + TICK_US) : from;
}

static struct place stop_before(const struct deck *deck, struct place from, uint64_t player, bool by_tick)
{
	struct hg_spool_entry entry = { .begin = from.offset };
	bool has_undone = false;

	while (entry.begin) {
		entry = hg_spool_before(deck->spool, entry.begin);
		if (by_tick && entry.due_us < from.time_us - TICK_REACH_US)
			break;
		if (!is_stop(&entry, player, by_tick))
			continue;
		if (has_undone || (by_tick && entry.due_us < from.time_us))
			return (struct place){ entry.end, entry.due_us };
		has_undone = true;
	}
	return by_tick ? place_at(deck, from.time_us - TICK_US) : from;
}

static void step(struct hg_source *source, struct hg_board *board, uint64_t player, bool by_tick, int count)
{
	struct deck *deck = (struct deck *)source;
	struct place place = { deck->offset, deck->playback.at_us };

	look(deck);
	for (; count > 0; count--)
		place = stop_after(deck, place, player, by_tick);
	for (; count < 0; count++)
		place = stop_before(deck, place, player, by_tick);
	go_to(deck, board, place);
}

/* Returns how long the next entry can wait. A machine that cannot keep the pace plays more slowly. */
static int play(struct deck *deck, struct hg_board *board)
{
	struct hg_playback *playback = &deck->playback;
	int64_t now_us = hg_steady_us();
	double passed_us = deck->pumped_us ? (double)(now_us - deck->pumped_us) * playback->speed : 0;
	int64_t left_us = playback->last_us - playback->at_us;
	int64_t until_us = playback->at_us + (passed_us < (double)left_us ? (int64_t)passed_us : left_us);
	struct hg_spool_entry entry;
	bool has_more;

	deck->pumped_us = now_us;
	while ((has_more = peek(deck, deck->offset, &entry)) && entry.due_us <= until_us) {
		give(deck, board, &entry);
		if (hg_steady_us() - now_us > BUDGET_US) {
			arrive(deck, board, HG_MAX(playback->at_us, entry.due_us));
			return 0;
		}
	}
	arrive(deck, board, until_us);
	if (!has_more)
		return deck->index.is_finished ? IDLE_MS : FRAME_MS;

	double wait_ms = (double)(entry.due_us - until_us) / playback->speed / 1000;

	return (int)HG_MIN(HG_MAX(wait_ms, FRAME_MS), QUIET_MS);
}

static bool pump(struct hg_source *source, struct hg_board *board)
{
	struct deck *deck = (struct deck *)source;
	struct place was = { deck->offset, deck->playback.at_us };
	bool has_changed = look(deck);

	if (deck->only_restored && deck->shown && deck->only_restored != deck->shown) {
		restore(deck, board, was);
		arrive(deck, board, was.time_us);
		has_changed = true;
	}
	if (deck->playback.is_paused) {
		deck->pumped_us = 0;
		source->wait_ms = deck->index.is_finished ? IDLE_MS : QUIET_MS;
	} else {
		source->wait_ms = play(deck, board);
	}
	return has_changed || deck->offset != was.offset || deck->playback.at_us != was.time_us;
}

static void show(struct hg_source *source, uint64_t player)
{
	struct deck *deck = (struct deck *)source;

	deck->shown = player;
	if (deck->only_restored)
		source->wait_ms = 0;
}

struct hg_source *hg_deck_new(struct hg_spool *spool, const char *title)
{
	struct deck *deck = HG_NEW(struct deck);

	deck->source = (struct hg_source){
		.pump = pump, .fd = -1, .show = show, .playback = &deck->playback, .seek = seek, .step = step
	};
	snprintf(deck->source.title, sizeof deck->source.title, "%s", title);
	deck->spool = spool;
	look(deck);
	deck->playback.at_us = deck->playback.first_us;
	deck->playback.speed = 1;
	return &deck->source;
}

void hg_deck_free(struct hg_source *source)
{
	free(source);
}
