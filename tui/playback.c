#include "tui/playback.h"

#include <stdio.h>
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"

enum { BUDGET_US = 20000, FRAME_MS = 33, QUIET_MS = 200, IDLE_MS = 1000 };
/* A tick's packet that comes later than TICK_REACH_US is not that of the next tick. */
enum { TICK_US = 1000000 / 30, TICK_REACH_US = 2 * TICK_US };

/* All entries before the offset have been played. */
struct position {
	uint64_t offset;
	int64_t time_us;
};

struct playback {
	struct hg_source source; /* must be first, since the source's calls cast it back */
	struct hg_playback_status status;
	struct hg_record_index *index;
	struct hg_index_view view;

	uint64_t offset;
	size_t findings_applied, schemas_applied;
	int64_t pumped_us; /* the monotonic time of the last pump, or 0 after a pause or a seek */
	uint64_t shown, beside;
	uint64_t only_restored; /* the one player whom the last seek restored, or 0 if it restored all */
};

/* Takes the indexer's latest state. Returns whether indexing has got further. */
static bool poll_index(struct playback *playback)
{
	struct hg_index_view *view = &playback->view;
	bool was_finished = view->is_finished;
	uint64_t old_end = view->end;

	if (was_finished)
		return false;
	hg_record_index_view(playback->index, view);
	playback->status.first_us = view->first_us;
	playback->status.last_us = view->last_us;
	playback->status.indexed = view->is_finished ? 1 : HG_MIN(view->progress, 0.99);
	playback->status.marks_us = view->marks_us;
	playback->status.mark_count = view->finding_count;
	snprintf(playback->source.warning, sizeof playback->source.warning, "%.*s",
		 (int)sizeof playback->source.warning - 1, view->warning.text);
	if (view->is_finished)
		snprintf(playback->source.notice, sizeof playback->source.notice, "%.*s",
			 (int)sizeof playback->source.notice - 1, view->note.text);
	return view->is_finished || view->end != old_end;
}

static void add_finding(struct hg_model *model, const struct hg_index_finding *found)
{
	hg_model_add_finding(model, &(struct hg_model_finding){ found->conn, found->name, found->finding });
}

/* The first entry from this offset on that is not of a key frame. */
static bool peek(const struct playback *playback, uint64_t offset, struct hg_index_entry *out)
{
	for (; offset < playback->view.end; offset = out->end) {
		*out = hg_record_index_at(playback->index, offset);
		if (!out->is_key)
			return true;
	}
	return false;
}

/* Findings come from the index, because a store that starts at a key frame misses some that a full reading
 * raises. */
static void apply_findings(struct playback *playback, struct hg_model *model)
{
	for (; playback->findings_applied < playback->view.finding_count; playback->findings_applied++) {
		const struct hg_index_finding *next = &playback->view.findings[playback->findings_applied];

		if (next->offset > playback->offset)
			break;
		add_finding(model, next);
	}
}

/* Each schema is applied only once, because the model keeps schemas over a reset. */
static void apply_schemas(struct playback *playback, struct hg_model *model, uint64_t end)
{
	while (playback->schemas_applied < playback->view.schema_count &&
	       playback->view.schemas[playback->schemas_applied] < end) {
		struct hg_index_entry entry = hg_record_index_at(
			playback->index, playback->view.schemas[playback->schemas_applied++]);

		hg_model_apply(model, &entry.record);
	}
}

static void apply(struct playback *playback, struct hg_model *model, const struct hg_index_entry *entry)
{
	if (entry->record.kind == HG_RECORD_SCHEMA)
		apply_schemas(playback, model, entry->end);
	else
		hg_model_apply(model, &entry->record);
	playback->offset = entry->end;
	apply_findings(playback, model);
}

/* The last key frame that is not after the position. */
static const struct hg_index_key *key_before(const struct playback *playback, struct position position)
{
	size_t low = 0, high = playback->view.key_count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		const struct hg_index_key *key = &playback->view.keys[middle];

		if (key->end <= position.offset && key->due_us <= position.time_us)
			low = middle;
		else
			high = middle;
	}
	return &playback->view.keys[low];
}

static void start_at(struct playback *playback, struct hg_model *model, const struct hg_index_key *key)
{
	const struct hg_index_view *view = &playback->view;
	size_t earlier = 0;

	apply_schemas(playback, model, key->begin);
	hg_model_reset(model);
	while (earlier < view->finding_count && view->findings[earlier].offset <= key->begin)
		earlier++;
	for (size_t i = earlier - HG_MIN(earlier, HG_MODEL_FINDINGS); i < earlier; i++)
		add_finding(model, &view->findings[i]);
	playback->findings_applied = earlier;
	playback->offset = key->begin;
	playback->only_restored = 0;
}

static void restore(struct playback *playback, struct hg_model *model, struct position position)
{
	const struct hg_index_key *key = key_before(playback, position);
	uint64_t only = position.offset - key->begin > HG_PLAYBACK_SEEK_BYTES && !playback->beside
				? playback->shown
				: 0;

	start_at(playback, model, key);
	while (playback->offset < position.offset) {
		struct hg_index_entry entry = hg_record_index_at(playback->index, playback->offset);
		bool is_other =
			only &&
			(entry.record.kind == HG_RECORD_PACKET || entry.record.kind == HG_RECORD_HISTORY) &&
			entry.record.conn != only;

		if (is_other)
			playback->only_restored = only;
		if (is_other || (entry.is_key && entry.begin >= key->end))
			playback->offset = entry.end;
		else
			apply(playback, model, &entry);
	}
	apply_findings(playback, model);
}

static void set_time(struct playback *playback, struct hg_model *model, int64_t time_us)
{
	playback->status.at_us = time_us;
	hg_model_advance(model, time_us);
}

static void go_to(struct playback *playback, struct hg_model *model, struct position position)
{
	struct hg_index_entry entry;

	/* A short way forward is played, which keeps the histories. */
	if (position.offset < playback->offset || position.time_us < playback->status.at_us ||
	    position.offset - playback->offset > HG_PLAYBACK_SEEK_BYTES)
		restore(playback, model, position);
	while (peek(playback, playback->offset, &entry) && entry.end <= position.offset)
		apply(playback, model, &entry);
	set_time(playback, model, position.time_us);
	playback->pumped_us = 0;
}

static struct position position_at(const struct playback *playback, int64_t time_us)
{
	struct position position = { UINT64_MAX, HG_MIN(HG_MAX(time_us, playback->view.first_us),
							playback->view.last_us) };
	struct hg_index_entry entry;

	position.offset = key_before(playback, position)->end;
	while (peek(playback, position.offset, &entry) && entry.due_us <= position.time_us)
		position.offset = entry.end;
	return position;
}

static void seek(struct hg_source *source, struct hg_model *model, int64_t time_us)
{
	struct playback *playback = (struct playback *)source;

	poll_index(playback);
	go_to(playback, model, position_at(playback, time_us));
}

static bool is_stop(const struct hg_index_entry *entry, uint64_t player, bool by_tick)
{
	return entry->record.kind == HG_RECORD_PACKET && !entry->is_key && !entry->record.snapshot &&
	       (!player || entry->record.conn == player) && (!by_tick || entry->is_tick);
}

static struct position stop_after(const struct playback *playback, struct position from, uint64_t player,
				  bool by_tick)
{
	struct hg_index_entry entry = { .end = from.offset };

	while (peek(playback, entry.end, &entry) &&
	       (!by_tick || entry.due_us <= from.time_us + TICK_REACH_US))
		if (is_stop(&entry, player, by_tick))
			return (struct position){ entry.end, entry.due_us };
	return by_tick ? position_at(playback, from.time_us + TICK_US) : from;
}

static struct position stop_before(const struct playback *playback, struct position from, uint64_t player,
				   bool by_tick)
{
	struct hg_index_entry entry = { .begin = from.offset };
	bool has_undone = false;

	while (entry.begin) {
		entry = hg_record_index_before(playback->index, entry.begin);
		if (by_tick && entry.due_us < from.time_us - TICK_REACH_US)
			break;
		if (!is_stop(&entry, player, by_tick))
			continue;
		if (has_undone || (by_tick && entry.due_us < from.time_us))
			return (struct position){ entry.end, entry.due_us };
		has_undone = true;
	}
	return by_tick ? position_at(playback, from.time_us - TICK_US) : from;
}

static void step(struct hg_source *source, struct hg_model *model, uint64_t player, bool by_tick, int count)
{
	struct playback *playback = (struct playback *)source;
	struct position position = { playback->offset, playback->status.at_us };

	poll_index(playback);
	for (; count > 0; count--)
		position = stop_after(playback, position, player, by_tick);
	for (; count < 0; count++)
		position = stop_before(playback, position, player, by_tick);
	go_to(playback, model, position);
}

/* Returns how long the next entry can wait. A machine that cannot keep the pace plays more slowly. */
static int play(struct playback *playback, struct hg_model *model)
{
	struct hg_playback_status *status = &playback->status;
	int64_t now_us = hg_steady_us();
	double passed_us = playback->pumped_us ? (double)(now_us - playback->pumped_us) * status->speed : 0;
	int64_t left_us = status->last_us - status->at_us;
	int64_t until_us = status->at_us + (passed_us < (double)left_us ? (int64_t)passed_us : left_us);
	struct hg_index_entry entry;
	bool has_more;

	playback->pumped_us = now_us;
	while ((has_more = peek(playback, playback->offset, &entry)) && entry.due_us <= until_us) {
		apply(playback, model, &entry);
		if (hg_steady_us() - now_us > BUDGET_US) {
			set_time(playback, model, HG_MAX(status->at_us, entry.due_us));
			return 0;
		}
	}
	set_time(playback, model, until_us);
	if (!has_more)
		return playback->view.is_finished ? IDLE_MS : FRAME_MS;

	double wait_ms = (double)(entry.due_us - until_us) / status->speed / 1000;

	return (int)HG_MIN(HG_MAX(wait_ms, FRAME_MS), QUIET_MS);
}

static bool pump(struct hg_source *source, struct hg_model *model)
{
	struct playback *playback = (struct playback *)source;
	struct position was = { playback->offset, playback->status.at_us };
	bool has_changed = poll_index(playback);

	if (playback->only_restored && playback->shown &&
	    (playback->beside || playback->only_restored != playback->shown)) {
		restore(playback, model, was);
		set_time(playback, model, was.time_us);
		has_changed = true;
	}
	if (playback->status.is_paused) {
		playback->pumped_us = 0;
		source->wait_ms = playback->view.is_finished ? IDLE_MS : QUIET_MS;
	} else {
		source->wait_ms = play(playback, model);
	}
	return has_changed || playback->offset != was.offset || playback->status.at_us != was.time_us;
}

static void show(struct hg_source *source, uint64_t player)
{
	struct playback *playback = (struct playback *)source;

	playback->shown = player;
	if (playback->only_restored)
		source->wait_ms = 0;
}

static void show_beside(struct hg_source *source, uint64_t player)
{
	struct playback *playback = (struct playback *)source;

	playback->beside = player;
	show(source, playback->shown);
}

struct hg_source *hg_playback_new(struct hg_record_index *index, const char *title)
{
	struct playback *playback = HG_NEW(struct playback);

	playback->source = (struct hg_source){ .pump = pump,
					       .fd = -1,
					       .show = show,
					       .show_beside = show_beside,
					       .playback = &playback->status,
					       .seek = seek,
					       .step = step };
	snprintf(playback->source.title, sizeof playback->source.title, "%s", title);
	playback->index = index;
	poll_index(playback);
	playback->status.at_us = playback->status.first_us;
	playback->status.speed = 1;
	return &playback->source;
}

void hg_playback_free(struct hg_source *source)
{
	free(source);
}
