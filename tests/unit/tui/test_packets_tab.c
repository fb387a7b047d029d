#include <curses.h>
#include <stdio.h>

#include "base/alloc.h"
#include "decoders/frame.h"
#include "tests/support/test.h"
#include "tests/support/variant.h"
#include "tui/tabs/packets.h"

static struct hg_catalog *catalog;
static struct hg_ui_state ui;
static struct hg_filter_bar bar;
static struct hg_matches matches;

static void begin_with(const char *schema_dir)
{
	struct hg_error err;
	char body[128];

	catalog = hg_catalog_new(schema_dir, &err);
	assert_non_null(catalog);
	ui = (struct hg_ui_state){ .model = hg_model_new(catalog), .player = 1 };
	matches = (struct hg_matches){ 0 };
	snprintf(body, sizeof body, "{\"build\": 258, \"crc\": %d}", hg_catalog_by_build(catalog, 258)->crc);
	for (uint64_t conn = 1; conn <= 2; conn++)
		hg_model_apply(ui.model, &(struct hg_record){ .kind = HG_RECORD_OPEN,
							      .conn = conn,
							      .body = hg_span_of(body) });
}

static void begin(void)
{
	begin_with(NULL);
}

static void end(void)
{
	hg_filter_bar_clear(&bar);
	hg_matches_fini(&matches);
	hg_model_free(ui.model);
	hg_catalog_free(catalog);
}

static void say(uint64_t player, const char *text, size_t times)
{
	const struct hg_packet_type *type =
		hg_schema_packet_named(hg_catalog_by_build(catalog, 258), "ChatMessage");
	struct hg_arena arena = { 0 };
	struct hg_value *value = hg_value_new(&arena, type->type);
	struct hg_buf body = { 0 }, frame = { 0 };
	struct hg_error err;

	assert_true(hg_value_set_text(hg_value_get(value, "message"), text));
	assert_true(hg_value_encode(value, &body, &err));
	hg_frame_write(&frame, type->id, hg_buf_span(&body));
	while (times--)
		hg_model_apply(ui.model, &(struct hg_record){ .kind = HG_RECORD_PACKET,
							      .conn = player,
							      .frame = hg_buf_span(&frame) });
	hg_buf_fini(&body);
	hg_buf_fini(&frame);
	hg_arena_fini(&arena);
}

/* Types over the bar's text, and presses one more key. */
static bool enter(const char *text, int code)
{
	ui.is_typing = true;
	bar.input.cursor = (size_t)snprintf(bar.input.text, sizeof bar.input.text, "%s", text);
	return hg_filter_bar_key(&bar, &ui, (struct hg_key_event){ .code = code });
}

static const char *completed(const char *text)
{
	enter(text, HG_KEY_TAB);
	return bar.input.text;
}

static bool search(void)
{
	return hg_matches_search(&matches, &ui, bar.selector, ui.model->packets.end);
}

TEST(tab_completes_packets_and_their_fields)
{
	begin();
	assert_string_equal(completed("not chatmes"), "not ChatMessage");
	assert_string_equal(completed("(ChatMessage."), "(ChatMessage.message");
	assert_string_equal(completed("Ping or absolutePos"), "Ping or absolutePosition");
	assert_string_equal(completed("EntityUpdates.updates.updates.movementStates.sprin"),
			    "EntityUpdates.updates.updates.movementStates.sprinting");
	end();
}

TEST(tab_leaves_quoted_unknown_and_ambiguous_words)
{
	begin();
	assert_string_equal(completed("message contains \"ChatMes"), "message contains \"ChatMes");
	assert_string_equal(completed("Nonesuch."), "Nonesuch.");
	assert_string_equal(completed("p"), "p");
	assert_string_equal(completed(""), "");
	end();
}

TEST(an_error_has_its_place_and_leaves_the_old_filter)
{
	static const char text[] = "message contains \"世界\" or ChatMesage";

	begin();
	assert_true(enter("Ping", HG_KEY_ENTER));
	assert_false(enter(text, HG_KEY_ENTER));
	assert_true(ui.is_typing);
	assert_string_equal(text + bar.error_at, "ChatMesage");
	assert_contains(bar.error.text, "did you mean \"ChatMessage\"");
	assert_false(enter("player.health < 5", HG_KEY_ENTER));
	assert_contains(bar.error.text, "hygate read");
	enter(text, HG_KEY_ESCAPE);
	assert_string_equal(bar.input.text, "Ping");
	assert_non_null(bar.selector);
	assert_true(enter(" ", HG_KEY_ENTER));
	assert_null(bar.selector);
	end();
}

TEST(a_long_search_is_spread_over_frames_and_starts_with_the_newest)
{
	begin();
	say(1, "yes", 1);
	say(2, "yes", 1);
	say(1, "no", 30000);
	say(1, "yes", 1);
	assert_true(enter("message == \"yes\"", HG_KEY_ENTER));
	hg_matches_restart(&matches, ui.model->packets.end);
	assert_false(search());
	assert_int_equal(matches.count, 1);
	assert_int_equal(hg_matches_at(&matches, 0), 30002);
	say(1, "yes", 1);
	for (int frames = 0; !search(); frames++)
		assert_true(frames < 10);
	assert_int_equal(matches.count, 3);
	assert_int_equal(hg_matches_at(&matches, 0), 0);
	assert_int_equal(hg_matches_at(&matches, 2), 30003);
	end();
}

TEST(a_packet_is_found_by_its_number_while_older_ones_go)
{
	begin();
	say(1, "old", HG_MODEL_PACKETS);
	assert_true(search());
	assert_int_equal(hg_matches_row(&matches, 700), 700);
	say(1, "new", 500);
	assert_true(search());
	assert_int_equal(matches.count, HG_MODEL_PACKETS);
	assert_int_equal(hg_matches_row(&matches, 700), 200);
	assert_int_equal(hg_matches_row(&matches, 3), 0);
	hg_model_reset(ui.model);
	assert_true(search());
	assert_int_equal(matches.count, 0);
	end();
}

static const char *drawn_row(void *tab, int y)
{
	static char text[81];

	erase();
	hg_packets_tab.draw(tab, &ui, (struct hg_area){ 0, 0, 24, 80 });
	mvinnstr(y, 0, text, 80);
	return text;
}

TEST(a_row_is_decoded_once_and_never_shows_another_packet)
{
	enum { FIRST_Y = 2 };
	void *tab = hg_alloc(1, hg_packets_tab.state_bytes);

	assert_non_null(newterm("xterm", tmpfile(), tmpfile()));
	begin();
	say(1, "first", 1);
	say(2, "other", 1);
	assert_contains(drawn_row(tab, FIRST_Y), "first");

	/* Only another decoding would see this. */
	struct hg_span frame = hg_model_packet(ui.model, 0)->frame;

	*(char *)memmem(frame.p, frame.len, "first", 5) = 'w';
	say(1, "second", 1);
	assert_contains(drawn_row(tab, FIRST_Y), "first");
	assert_contains(drawn_row(tab, FIRST_Y + 1), "second");
	ui.player = 2;
	assert_contains(drawn_row(tab, FIRST_Y), "other");
	hg_packets_tab.fini(tab);
	free(tab);
	end();
}

TEST(an_opaque_chat_line_shows_neither_fields_nor_bytes)
{
	json_t *layout = variant_of(258);
	struct hg_buf frame = { 0 };
	struct hg_packet packet;

	variant_make_opaque(layout, "ChatMessage", "odd");
	begin_with(variant_save(layout, "opaque"));
	hg_frame_write(&frame, hg_schema_packet_named(hg_catalog_by_build(catalog, 258), "ChatMessage")->id,
		       hg_span_of("/login hunter2"));
	hg_model_apply(ui.model, &(struct hg_record){
					 .kind = HG_RECORD_PACKET, .conn = 1, .frame = hg_buf_span(&frame) });
	assert_true(hg_model_decode(ui.model, hg_model_packet(ui.model, ui.model->packets.end - 1), &packet));
	assert_true(hg_packet_is_opaque(&packet));
	assert_false(hg_view_present(packet.view));
	assert_int_equal(hg_packet_shown_bytes(&packet).len, 0);
	hg_buf_fini(&frame);
	end();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_row_is_decoded_once_and_never_shows_another_packet),
		cmocka_unit_test(an_opaque_chat_line_shows_neither_fields_nor_bytes),
		cmocka_unit_test(tab_completes_packets_and_their_fields),
		cmocka_unit_test(tab_leaves_quoted_unknown_and_ambiguous_words),
		cmocka_unit_test(an_error_has_its_place_and_leaves_the_old_filter),
		cmocka_unit_test(a_long_search_is_spread_over_frames_and_starts_with_the_newest),
		cmocka_unit_test(a_packet_is_found_by_its_number_while_older_ones_go),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
