/* Traffic is indexed into an index, and a source plays it to a model. */
#include <stdio.h>

#include "base/alloc.h"
#include "tests/support/captures/indexed.h"
#include "tests/support/inspected.h"
#include "tests/support/shadowed.h"
#include "tests/support/test.h"
#include "tui/playback.h"

enum { TICKS = 120, TICK_US = 33000, FAULTY_TICK = 5, FILLER_BYTES = 30000, HEAVY_BYTES = 600000 };

static const int64_t start_us = 1700000000000000;

struct show {
	struct indexed indexed;
	struct inspected frames;
	struct hg_source *source;
	struct hg_model *model;
	char *states[TICKS]; /* of the last player, as the indexing store had them */
};

static int64_t time_of(int tick)
{
	return start_us + (int64_t)tick * TICK_US;
}

static char *state_of(const struct hg_conn *conn)
{
	struct shadowed it = { .shadow = shadow_rebuilt(hg_conn_shadow(conn)) };
	char *text = hg_strdup(shadowed_state(&it));

	hg_shadow_free(it.shadow);
	hg_buf_fini(&it.text);
	return text;
}

static void feed(struct show *show, struct hg_conn *conn, int64_t time_us, const char *name, char *json)
{
	indexed_feed(&show->indexed, conn, inspected_frame(&show->frames, name, json), time_us);
	free(json);
}

/* Each tick has an EntityUpdates, and a little later a packet of an id that no schema has. */
static void feed_tick(struct show *show, struct hg_conn *conn, int tick, struct hg_span filler)
{
	if (!tick)
		feed(show, conn, start_us, "JoinWorld", hg_strdup("{}"));
	feed(show, conn, time_of(tick), "EntityUpdates",
	     hg_format("{'removed':[%s],'updates':[{'networkId':%d,'updates':[{'$type':'TransformUpdate',"
		       "'transform':{'position':{'x':%d,'y':80,'z':0}}}]}]}",
		       tick == FAULTY_TICK ? "999" : "", 2 + tick % 7, tick));
	indexed_feed(&show->indexed, conn, filler, time_of(tick) + 1000);
}

static void show_init(struct show *show, int players, int ticks, size_t filler_bytes, uint64_t max_bytes)
{
	struct hg_buf body = { 0 }, filler = { 0 };
	struct hg_conn *conns[8];

	*show = (struct show){ .model = hg_model_new(test_catalog()) };
	hg_buf_extend(&body, filler_bytes);
	hg_frame_write(&filler, INT16_MAX, hg_buf_span(&body));
	hg_log_set_level(HG_ERROR);
	inspected_init(&show->frames, 258, NULL);
	indexed_init(&show->indexed, test_catalog(), max_bytes);
	for (int i = 0; i < players; i++)
		conns[i] = indexed_open(&show->indexed, i + 1, show->frames.schema);
	for (int tick = 0; tick < ticks; tick++) {
		for (int i = 0; i < players; i++)
			feed_tick(show, conns[i], tick, hg_buf_span(&filler));
		show->states[tick] = state_of(conns[players - 1]);
	}
	hg_conn_free(conns[0]);
	indexed_finish(&show->indexed);
	show->source = hg_playback_new(show->indexed.index, "test");
	show->source->playback->is_paused = true;
	hg_buf_fini(&body);
	hg_buf_fini(&filler);
}

static void show_fini(struct show *show)
{
	for (int tick = 0; tick < TICKS; tick++)
		free(show->states[tick]);
	hg_model_free(show->model);
	hg_playback_free(show->source);
	hg_record_index_free(show->indexed.index);
	inspected_fini(&show->frames);
}

static void assert_at_tick(const struct show *show, uint64_t player, int tick)
{
	const struct hg_model_player *shown = hg_model_player(show->model, player);

	assert_non_null(shown);

	char *text = state_of(shown->conn);

	assert_string_equal(text, show->states[tick]);
	assert_string_not_equal(text, show->states[tick ? tick - 1 : 1]);
	free(text);
}

TEST(a_seek_either_way_gives_the_state_and_findings_of_playing_there)
{
	struct show show;
	struct hg_index_view view;

	show_init(&show, 1, TICKS, FILLER_BYTES, HG_INDEX_BYTES);
	hg_record_index_view(show.indexed.index, &view);
	assert_true(view.key_count > 1);
	assert_int_equal(view.finding_count, 1);
	assert_int_equal(show.source->playback->marks_us[0], time_of(FAULTY_TICK));
	for (int i = 0; i < TICKS; i++) {
		int tick = i * 77 % TICKS;

		show.source->seek(show.source, show.model, time_of(tick));
		assert_at_tick(&show, 1, tick);
		assert_int_equal(show.model->findings.end - show.model->findings.first, tick >= FAULTY_TICK);
	}
	show_fini(&show);
}

TEST(steps_go_by_tick_and_by_packet_across_key_frames)
{
	struct show show;

	show_init(&show, 1, TICKS, FILLER_BYTES, HG_INDEX_BYTES);
	show.source->seek(show.source, show.model, 0);
	for (int by_tick = 0; by_tick < 2; by_tick++) {
		for (int i = 1; i < 2 * TICKS - 1; i++) {
			int tick = i < TICKS ? i : 2 * TICKS - 2 - i;

			show.source->step(show.source, show.model, 1, by_tick,
					  (i < TICKS ? 1 : -1) * (2 - by_tick));
			assert_int_equal(show.source->playback->at_us, time_of(tick));
			assert_at_tick(&show, 1, tick);
		}
	}
	show_fini(&show);
}

TEST(playing_skips_key_frames_and_stays_on_the_last_moment)
{
	struct show show;

	show_init(&show, 1, TICKS, FILLER_BYTES, HG_INDEX_BYTES);
	show.source->pump(show.source, show.model);
	assert_int_equal(show.model->player_count, 0);
	show.source->playback->is_paused = false;
	show.source->playback->speed = 1e6;
	while (show.source->playback->at_us < show.source->playback->last_us || !show.source->wait_ms)
		show.source->pump(show.source, show.model);
	assert_false(show.source->pump(show.source, show.model));
	assert_false(show.source->has_ended);
	assert_int_equal(show.model->packets.end, 1 + 2 * TICKS);
	assert_true(hg_model_player(show.model, 1)->is_gone);
	assert_at_tick(&show, 1, TICKS - 1);
	show_fini(&show);
}

TEST(a_player_whom_a_seek_left_out_is_restored_when_shown)
{
	struct show show;
	struct hg_record_index *index;
	struct hg_index_view view;
	struct hg_index_entry entry = { 0 };
	struct hg_error err;

	/* The same entries without key frames, so that the seek has far to go. */
	show_init(&show, 2, 4, HEAVY_BYTES, HG_INDEX_BYTES);
	index = hg_record_index_new(HG_INDEX_BYTES, &err);
	for (hg_record_index_view(show.indexed.index, &view); entry.end < view.end;) {
		entry = hg_record_index_at(show.indexed.index, entry.end);
		if (!entry.is_key)
			hg_record_index_add(index, &entry.record, entry.is_tick);
	}
	hg_record_index_finish(index, "");

	struct hg_source *source = hg_playback_new(index, "test");

	source->playback->is_paused = true;
	source->show(source, 1);
	source->seek(source, show.model, INT64_MAX);
	assert_int_equal(show.model->player_count, 2);
	assert_int_equal(hg_model_player(show.model, 2)->traffic.packets[HG_OUTBOUND], 0);
	source->show(source, 2);
	assert_true(source->pump(source, show.model));
	assert_at_tick(&show, 2, 3);
	hg_playback_free(source);
	hg_record_index_free(index);
	show_fini(&show);
}

TEST(a_full_index_says_so_and_plays_what_it_has)
{
	struct show show;

	show_init(&show, 1, TICKS, FILLER_BYTES, 1 << 20);
	assert_contains(show.source->warning, "at most 1 MiB");
	assert_in_range(show.source->playback->last_us, time_of(30), time_of(40));
	show.source->seek(show.source, show.model, time_of(30));
	assert_at_tick(&show, 1, 30);
	show_fini(&show);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_seek_either_way_gives_the_state_and_findings_of_playing_there),
		cmocka_unit_test(steps_go_by_tick_and_by_packet_across_key_frames),
		cmocka_unit_test(playing_skips_key_frames_and_stays_on_the_last_moment),
		cmocka_unit_test(a_player_whom_a_seek_left_out_is_restored_when_shown),
		cmocka_unit_test(a_full_index_says_so_and_plays_what_it_has),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
