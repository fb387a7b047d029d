#include "store/compare/compare.h"
#include "store/history.h"
#include "tests/support/shadowed.h"
#include "tests/support/test.h"
#include "tests/support/updates.h"

enum { ANN, BOB, CYRIL, PLAYERS };

static const char *const names[] = { "Ann", "Bob", "Cyril" };
static struct shadowed players[PLAYERS];
static struct hg_buf text;

static struct hg_compared compared(size_t who)
{
	return (struct hg_compared){ players[who].shadow, names[who], "", players[who].now_us };
}

static void wait_ms(int64_t ms)
{
	for (size_t i = 0; i < PLAYERS; i++)
		shadowed_wait(&players[i], ms);
}

static void meet(void)
{
	for (size_t i = 0; i < PLAYERS; i++) {
		shadowed_init(&players[i], 258, NULL);
		shadowed_join(&players[i]);
		shadowed_apply(&players[i], "SetChunk", "{'x':0,'y':3,'z':0}");
		shadowed_update(&players[i], 5,
				AT(3, 100, 0) "," MODEL("Sheep") "," STAT(3, "{'op':'Init','value':20}"));
	}
	wait_ms(5000);
}

static void part(void)
{
	for (size_t i = 0; i < PLAYERS; i++)
		shadowed_fini(&players[i]);
	hg_buf_fini(&text);
}

/* One key of each row, with a space after each. Releases the rows. */
static const char *column(json_t *rows, const char *key)
{
	text.len = 0;
	for (size_t i = 0; i < json_array_size(rows); i++)
		hg_buf_printf(&text, "%s ", json_string_value(json_object_get(json_array_get(rows, i), key)));
	json_decref(rows);
	return hg_buf_text(&text);
}

static const char *of_pair(const char *key)
{
	return column(hg_compare_pair(compared(ANN), compared(BOB), &text), key);
}

TEST(each_kind_differs_once_it_is_no_longer_on_its_way)
{
	meet();
	shadowed_update(&players[ANN], 5,
			AT(9, 100, 0) "," MODEL("Wolf") "," STAT(3, "{'op':'Add','value':-5}"));
	shadowed_update(&players[ANN], 6, AT(4, 100, 0));
	shadowed_apply(&players[ANN], "ServerSetBlock", "{'x':1,'y':100,'z':2,'blockId':3}");
	shadowed_withhold(&players[BOB], "no-edits", "ServerSetBlock", "{'x':1,'y':100,'z':2,'blockId':3}");
	wait_ms(900);
	assert_string_equal(of_pair("kind"), "");
	wait_ms(1000);
	assert_string_equal(of_pair("kind"), "missing_entity position health model block ");
	assert_non_null(strstr(of_pair("text"), "An update for Bob was dropped by no-edits"));
	part();
}

TEST(fluids_differ_by_kind_and_level_once_they_have_arrived)
{
	static const char water[] = "{'x':1,'y':100,'z':2,'fluidId':2,'fluidLevel':%d}";

	meet();
	shadowed_apply(&players[ANN], "ServerSetFluid", water, 8);
	shadowed_withhold(&players[BOB], "dry", "ServerSetFluid", "{'x':1,'y':100,'z':2,'fluidId':2}");
	assert_string_equal(of_pair("kind"), "");
	wait_ms(2000);
	assert_string_equal(of_pair("kind"), "fluid ");
	assert_contains(of_pair("text"), "An update for Bob was dropped by dry");
	shadowed_apply(&players[BOB], "ServerSetFluid", water, 3);
	wait_ms(2000);
	assert_contains(of_pair("text"), "(id 2) with level 3");
	shadowed_apply(&players[BOB], "ServerSetFluid", water, 8);
	wait_ms(2000);
	assert_string_equal(of_pair("kind"), "");
	shadowed_apply(&players[BOB], "SetFluids", "{'x':0,'y':3,'z':0}");
	assert_string_equal(of_pair("kind"), "");
	wait_ms(2000);
	assert_string_equal(of_pair("kind"), "fluid ");
	part();
}

static void flood(void)
{
	meet();
	for (size_t i = 0; i < PLAYERS; i++)
		shadowed_apply(&players[i], "ServerSetFluid", "{'x':1,'y':100,'z':2,'fluidId':2}");
	wait_ms(2000);
	shadowed_apply(&players[ANN], "SetFluids", "{'x':0,'y':3,'z':0}");
}

TEST(dropped_fluids_explain_a_fluid_and_no_block)
{
	flood();
	shadowed_withhold(&players[BOB], "stay-wet", "SetFluids", "{'x':0,'y':3,'z':0}");
	wait_ms(2000);
	assert_contains(of_pair("text"), "An update for Bob was dropped by stay-wet");
	shadowed_apply(&players[BOB], "SetFluids", "{'x':0,'y':3,'z':0}");
	shadowed_apply(&players[ANN], "ServerSetBlock", "{'x':1,'y':100,'z':2,'blockId':3}");
	wait_ms(2000);
	assert_string_equal(of_pair("kind"), "block ");
	assert_null(strstr(of_pair("text"), "stay-wet"));
	part();
}

TEST(a_history_keeps_that_fluids_are_on_their_way)
{
	flood();

	json_t *history = hg_history_save(players[ANN].shadow);

	hg_history_restore(players[ANN].shadow, history);
	json_decref(history);
	assert_string_equal(of_pair("kind"), "");
	wait_ms(2000);
	assert_string_equal(of_pair("kind"), "fluid ");
	part();
}

static void run_to(size_t who, int x)
{
	shadowed_apply(&players[who], "EntityUpdates",
		       "{'updates':[{'networkId':5,'updates':[{'$type':'TransformUpdate',"
		       "'transform':{'position':{'x':%d,'y':100,'z':0}}}]}]}",
		       x);
}

TEST(a_runner_may_lag_but_not_keep_an_offset)
{
	meet();
	for (int step = 0; step < 100; step++) {
		run_to(ANN, 3 + step);
		run_to(BOB, 3 + HG_MAX(step - 8, 0));
		wait_ms(100);
		assert_string_equal(of_pair("kind"), "");
	}
	for (int step = 100; step < 150; step++) {
		run_to(ANN, step);
		run_to(BOB, step + 500);
		wait_ms(100);
	}
	assert_string_equal(of_pair("kind"), "position ");
	part();
}

TEST(what_is_out_of_view_or_on_another_backend_is_no_difference)
{
	meet();
	shadowed_update(&players[ANN], 6, AT(300, 100, 0));
	shadowed_update(&players[ANN], 7, AT(150, 100, 0));
	wait_ms(5000);
	assert_string_equal(of_pair("kind"), "");
	shadowed_update(&players[ANN], 8, AT(4, 100, 0));
	wait_ms(5000);

	struct hg_compared elsewhere = compared(BOB);

	elsewhere.backend = "lobby";
	assert_string_equal(column(hg_compare_pair(compared(ANN), elsewhere, &text), "kind"), "");
	assert_string_equal(of_pair("kind"), "missing_entity ");
	part();
}

TEST(a_crowd_names_the_odd_one_out_and_a_witness)
{
	meet();
	shadowed_update(&players[ANN], 6, AT(4, 100, 0) "," NAMED("Dolly"));
	shadowed_update(&players[BOB], 6, AT(4, 100, 0) "," NAMED("Dolly"));
	wait_ms(5000);
	for (size_t who = 0; who < PLAYERS; who++) {
		struct hg_comparison *comparison = hg_comparison_new(compared(who), HG_COMPARE_NEARBY);

		for (size_t i = 1; i < PLAYERS; i++)
			hg_comparison_add(comparison, compared((who + i) % PLAYERS));
		hg_comparison_complete(comparison, players[who].shadow);
		assert_non_null(strstr(column(hg_comparison_rows(comparison, &text), "text"),
				       "Cyril is the odd one out"));
		text.len = 0;
		hg_comparison_witness(comparison, "dolly", &text);
		assert_string_equal(hg_buf_text(&text),
				    who == CYRIL ? "Ann, 0 blocks away, sees it: entity 6 (\"Dolly\").\n"
						 : "");
		hg_comparison_free(comparison);
	}
	part();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_differs_once_it_is_no_longer_on_its_way),
		cmocka_unit_test(fluids_differ_by_kind_and_level_once_they_have_arrived),
		cmocka_unit_test(dropped_fluids_explain_a_fluid_and_no_block),
		cmocka_unit_test(a_history_keeps_that_fluids_are_on_their_way),
		cmocka_unit_test(a_runner_may_lag_but_not_keep_an_offset),
		cmocka_unit_test(what_is_out_of_view_or_on_another_backend_is_no_difference),
		cmocka_unit_test(a_crowd_names_the_odd_one_out_and_a_witness),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
