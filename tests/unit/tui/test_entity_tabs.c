/* The Players, Entities and Map tabs, drawn on a screen that no terminal shows. */
#include <curses.h>
#include <locale.h>

#include "base/alloc.h"
#include "store/entities/entities.h"
#include "tests/support/shadowed.h"
#include "tests/support/test.h"
#include "tests/support/updates.h"
#include "tui/tab.h"

enum { ROWS = 21, COLUMNS = 80 };

static const struct hg_tab *const tabs[] = { &hg_players_tab, &hg_entities_tab, &hg_map_tab };
static struct shadowed it;
static struct hg_conn conns[2];
static struct hg_model_player players[2], *online[] = { &players[0], &players[1] };
static struct hg_model model;
static struct hg_source source;
static struct hg_ui_state ui;
static void *tab_state;
static char acted[128];

static void act(struct hg_source *from, enum hg_player_action action, uint64_t player, const char *reason)
{
	assert_ptr_equal(from, &source);

	size_t used = strlen(acted);

	snprintf(acted + used, sizeof acted - used, "%s%s %d %s", used ? ", " : "",
		 action == HG_ACT_KICK ? "kick" : "other", (int)player, reason);
}

static void begin(enum hg_tab_id tab)
{
	assert_non_null(setlocale(LC_CTYPE, "C"));
	if (!stdscr)
		assert_non_null(newterm("xterm", tmpfile(), tmpfile()));
	shadowed_init(&it, 258, NULL);
	shadowed_join(&it);
	shadowed_update(&it, 0, AT(30, 100, 8) "," NAMED("Wolf") "," FLAGS("'idle':true,'onGround':true"));
	shadowed_update(&it, 5, AT(-20, 100, -8) "," NAMED("Fox") "," FLAGS("'climbing':true"));
	conns[0] = (struct hg_conn){ .name = "Alice", .ip = "127.0.0.1", .shadow = it.shadow };
	conns[1] = (struct hg_conn){ .name = "Bob", .ip = "127.0.0.2" };
	for (size_t i = 0; i < 2; i++)
		players[i] = (struct hg_model_player){ .id = i + 1, .conn = &conns[i] };
	model = (struct hg_model){ .players = online, .player_count = 2, .now_us = it.now_us };
	source = (struct hg_source){ .act = act };
	ui = (struct hg_ui_state){
		.model = &model, .source = &source, .tab = tab, .player = 1, .entity = HG_NO_ENTITY
	};
	tab_state = hg_alloc(1, tabs[tab]->state_bytes);
	acted[0] = 0;
}

static void end(void)
{
	if (tabs[ui.tab]->fini)
		tabs[ui.tab]->fini(tab_state);
	free(tab_state);
	shadowed_fini(&it);
}

static const char *picture(void)
{
	static char text[ROWS * (COLUMNS + 1) + 1];

	erase();
	tabs[ui.tab]->draw(tab_state, &ui, (struct hg_area){ 0, 0, ROWS, COLUMNS });
	for (size_t y = 0; y < ROWS; y++) {
		mvinnstr((int)y, 0, text + y * (COLUMNS + 1), COLUMNS);
		text[y * (COLUMNS + 1) + COLUMNS] = '\n';
	}
	return text;
}

static void press(int code)
{
	picture();
	tabs[ui.tab]->key(tab_state, &ui, (struct hg_key_event){ .code = code });
}

static void enter(const char *keys)
{
	while (*keys)
		press(*keys++);
	press(HG_KEY_ENTER);
}

static size_t place_of(const char *text)
{
	const char *shown = picture();

	assert_contains(shown, text);
	return (size_t)(strstr(shown, text) - shown);
}

static size_t row_of(const char *text)
{
	return place_of(text) / (COLUMNS + 1);
}

TEST(the_first_screen_has_a_line_for_each_entity_with_the_own_one_first)
{
	begin(HG_TAB_PLAYERS);
	assert_int_equal(row_of("127.0.0.2"), row_of("Bob"));
	assert_int_equal(row_of("Alice (own)") + 1, row_of("Wolf"));
	assert_int_equal(row_of("Wolf"), row_of("idle on the ground"));
	assert_int_equal(row_of("Fox"), row_of("-20.0"));
	end();
}

TEST(a_kick_is_for_the_player_who_was_chosen_when_it_asked)
{
	begin(HG_TAB_PLAYERS);
	press(HG_KEY_DOWN);
	press('K');
	ui.player = 1;
	enter("spam");
	assert_string_equal(acted, "kick 2 spam");
	assert_false(ui.is_typing);
	end();
}

TEST(nothing_is_done_after_escape_to_a_successor_or_in_a_replay)
{
	begin(HG_TAB_PLAYERS);
	press('X');
	press(HG_KEY_ESCAPE);
	assert_false(ui.is_typing);
	press('X');
	conns[0].uuid[0]++;
	enter("");
	assert_contains(ui.notice, "has left");
	source.act = NULL;
	press('m');
	assert_contains(ui.notice, "running gateway");
	assert_string_equal(acted, "");
	end();
}

TEST(players_are_sorted_and_those_who_left_come_last)
{
	begin(HG_TAB_PLAYERS);
	assert_int_equal(row_of("127.0.0.1") + 1, row_of("Bob"));
	press('S');
	assert_int_equal(row_of("Bob") + 1, row_of("127.0.0.1"));
	assert_int_equal(ui.player, 1);
	players[1].is_gone = true;
	assert_int_equal(row_of("127.0.0.1") + 1, row_of("Bob"));
	press('z');
	assert_null(strstr(picture(), "Wolf"));
	press('z');
	assert_contains(picture(), "Wolf");
	end();
}

TEST(an_action_is_for_the_marked_players_and_never_for_another_in_their_place)
{
	begin(HG_TAB_PLAYERS);
	press('a');
	enter("Kraid");
	assert_string_equal(acted, "kick 1 raid, kick 2 raid");
	acted[0] = 0;
	press('u');
	press(' ');
	assert_int_equal(ui.player, 2);
	assert_contains(picture(), "* Alice");
	enter("m5m");
	assert_string_equal(acted, "other 1 5m");
	players[0].is_gone = true;
	players[0].is_marked = false;
	press('X');
	assert_false(ui.is_typing);
	assert_contains(ui.notice, "have left");
	end();
}

TEST(sorting_and_searching_keep_a_shown_entity_selected)
{
	begin(HG_TAB_ENTITIES);
	press(HG_KEY_DOWN);
	press('s');
	assert_true(row_of("Fox") < row_of("Wolf"));
	assert_int_equal(ui.entity, 0);
	strcpy(ui.searches[HG_TAB_ENTITIES].text, "CLIMB");
	assert_null(strstr(picture(), "Wolf"));
	assert_int_equal(ui.entity, 5);
	end();
}

TEST(why_offers_the_selected_entity_even_once_it_is_gone)
{
	begin(HG_TAB_ENTITIES);
	press(HG_KEY_END);
	press(HG_KEY_ENTER);
	assert_contains(picture(), "* climbing");
	shadowed_apply(&it, "EntityUpdates", "{'removed':[5]}");
	enter("w");
	assert_contains(picture(), "Why 5?");
	assert_contains(picture(), "removed");
	enter("wWolf");
	assert_contains(picture(), "is present");
	end();
}

TEST(a_click_on_the_map_selects_and_a_move_leaves_a_trail)
{
	begin(HG_TAB_MAP);

	int at = (int)place_of("@Fox");

	assert_true(row_of("@Fox") < row_of("@Wolf"));
	hg_map_tab.key(tab_state, &ui,
		       (struct hg_key_event){ HG_KEY_CLICK, at / (COLUMNS + 1), at % (COLUMNS + 1) });
	assert_contains(picture(), "Following Fox at x -20, z -8");
	for (int x = -16; x < 0; x += 2) {
		shadowed_wait(&it, 300);
		shadowed_apply(&it, "EntityUpdates",
			       "{'updates':[{'networkId':5,'updates':[" AT(% d, 100, -8) "]}]}", x);
		model.now_us = it.now_us;
		hg_map_tab.watch(tab_state, &ui);
	}
	assert_contains(picture(), "***@(Fox) ");
	press(HG_KEY_LEFT);
	assert_contains(picture(), "Panned at x -18");
	end();
}

TEST(a_crowd_hides_neither_the_player_nor_the_selected_entity_and_leaves_no_trails)
{
	begin(HG_TAB_MAP);
	shadowed_update(&it, hg_entities_own_id(it.shadow), AT(0, 100, 0));
	for (int step = 0; step < 4; step++) {
		shadowed_wait(&it, 300);
		for (int i = 1; i <= 20; i++)
			shadowed_apply(&it, "EntityUpdates",
				       "{'updates':[{'networkId':%d,'updates':[" AT(% d, 100, % d) "]}]}",
				       100 + i, i % 2 ? 2 * i : -2 * i, 12 - 4 * step);
		model.now_us = it.now_us;
		hg_map_tab.watch(tab_state, &ui);
	}
	ui.entity = 5;
	assert_contains(picture(), "[Alice] ");
	assert_contains(picture(), "@(Fox) ");
	assert_int_equal(row_of("*"), row_of("* trail"));
	end();
}

TEST(many_players_are_in_the_order_of_their_numbers_and_those_out_of_sight_are_counted)
{
	struct hg_conn bots[12];
	struct hg_model_player rows[HG_COUNT(bots)], *all[HG_COUNT(bots)];

	begin(HG_TAB_PLAYERS);
	assert_null(strstr(picture(), "are shown"));
	for (size_t i = 0; i < HG_COUNT(bots); i++) {
		bots[i] = conns[1];
		snprintf(bots[i].name, sizeof bots[i].name, "%s%zu", i % 2 ? "Bot" : "bot", i + 1);
		rows[i] = (struct hg_model_player){ .id = i + 1, .conn = &bots[i] };
		all[i] = &rows[i];
	}
	model.players = all;
	model.player_count = HG_COUNT(all);
	assert_contains(picture(), "7 of 12 rows are shown");
	press('z');
	assert_int_equal(row_of("bot9") + 1, row_of("Bot10"));
	end();
}

TEST(the_map_shows_a_section_as_soon_as_it_comes)
{
	begin(HG_TAB_MAP);
	assert_null(strstr(picture(), "''''"));
	shadowed_apply(&it, "SetChunk", "{'x':0,'y':3,'z':0}");
	assert_contains(picture(), "''''");
	shadowed_apply(&it, "ServerSetBlock", "{'x':1,'y':127,'z':22,'blockId':7}");
	hg_map_tab.watch(tab_state, &ui);
	assert_contains(picture(), "#'''");
	end();
}

/* As the dashboard draws in a paused replay: once, and again for as long as the tab asks. */
static const char *last_picture(void)
{
	const char *shown = picture();

	for (int frames = 0; ui.is_busy; frames++) {
		assert_true(frames < 1000);
		shown = picture();
	}
	return shown;
}

TEST(a_paused_map_draws_on_until_all_ground_and_every_edit_shows)
{
	begin(HG_TAB_MAP);
	for (int i = 0; i < 6 * 4 * 16; i++)
		shadowed_apply(&it, "SetChunk", "{'x':%d,'y':%d,'z':%d}", i % 6 - 3, i / 24, i / 6 % 4 - 2);
	assert_null(memchr(last_picture() + (size_t)(ROWS - 3) * (COLUMNS + 1), ' ', COLUMNS));
	assert_null(strstr(picture(), "'#'"));
	shadowed_apply(&it, "ServerSetBlock", "{'x':1,'y':127,'z':22,'blockId':7}");
	hg_map_tab.watch(tab_state, &ui);
	assert_contains(last_picture(), "'#'");
	end();
}

TEST(any_position_and_any_size_are_harmless)
{
	static const char *const odd[] = { AT('NaN', 'Infinity', '-Infinity'), AT(1e300, -1e300, 1e18),
					   AT(1999999999, 'NaN', -1999999999) };
	static const int sizes[][2] = { { 0, 0 }, { -2, 1 }, { 1, 200 }, { 60, 2 }, { 4, 1 }, { 70, 250 } };

	for (enum hg_tab_id tab = HG_TAB_PLAYERS; tab <= HG_TAB_MAP; tab++) {
		begin(tab);
		for (size_t i = 0; i < HG_COUNT(odd) * HG_COUNT(sizes); i++) {
			const int *size = sizes[i % HG_COUNT(sizes)];

			shadowed_update(&it, 1, odd[i / HG_COUNT(sizes)]);
			tabs[tab]->draw(tab_state, &ui, (struct hg_area){ 0, 0, size[0], size[1] });
			press(tab == HG_TAB_MAP ? '-' : 's');
			assert_contains(picture(), tab == HG_TAB_MAP ? "view radius" : "Wolf");
		}
		end();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_screen_has_a_line_for_each_entity_with_the_own_one_first),
		cmocka_unit_test(a_kick_is_for_the_player_who_was_chosen_when_it_asked),
		cmocka_unit_test(nothing_is_done_after_escape_to_a_successor_or_in_a_replay),
		cmocka_unit_test(players_are_sorted_and_those_who_left_come_last),
		cmocka_unit_test(an_action_is_for_the_marked_players_and_never_for_another_in_their_place),
		cmocka_unit_test(sorting_and_searching_keep_a_shown_entity_selected),
		cmocka_unit_test(why_offers_the_selected_entity_even_once_it_is_gone),
		cmocka_unit_test(a_click_on_the_map_selects_and_a_move_leaves_a_trail),
		cmocka_unit_test(
			a_crowd_hides_neither_the_player_nor_the_selected_entity_and_leaves_no_trails),
		cmocka_unit_test(
			many_players_are_in_the_order_of_their_numbers_and_those_out_of_sight_are_counted),
		cmocka_unit_test(the_map_shows_a_section_as_soon_as_it_comes),
		cmocka_unit_test(a_paused_map_draws_on_until_all_ground_and_every_edit_shows),
		cmocka_unit_test(any_position_and_any_size_are_harmless),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
