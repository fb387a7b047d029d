#include "decoders/text/json.h"
#include "tests/support/test.h"
#include "tests/support/toy_schema.h"

static struct hg_value *make(const char *spelling)
{
	return hg_value_new(&toy.arena, toy_type(spelling));
}

static void assert_does_not_encode(const struct hg_value *value, const char *reason)
{
	struct hg_buf out = { 0 };

	hg_buf_printf(&out, "kept");
	assert_false(hg_value_encode(value, &out, &toy.err));
	assert_contains(toy.err.text, reason);
	assert_span_is(hg_buf_span(&out), "kept");
	hg_buf_fini(&out);
}

static bool fill(struct hg_value *value, const char *text)
{
	json_t *json = json_loads(toy_json(text), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);

	assert_non_null(json);

	bool ok = hg_json_to_value(json, value, &toy.err);

	json_decref(json);
	return ok;
}

TEST(a_new_value_is_zero_absent_or_the_first_of_its_enum)
{
	assert_encodes_to(make("Draw"), "00 00000000 ffffffff 00000000 00");
	assert_encodes_to(make("Wide[2]"), "ffffffff ffffffff");
}

TEST(an_edit_moves_the_offsets_and_keeps_the_rest)
{
	struct hg_value *draw = hg_value_of(
		&toy.arena, toy_view("Draw", "03 0107c802 00000000 03000000 010168 01 ac02010178"));

	assert_true(hg_value_set_text(hg_value_get(draw, "tag.text"), "four"));
	assert_true(hg_value_set_bool(hg_value_get(draw, "at.a"), true));
	assert_true(hg_value_set_absent(hg_value_get(draw, "at.mode")));
	assert_true(
		hg_value_set_view(hg_value_add(hg_value_get(draw, "shapes"), NULL), toy_view("Empty", "")));
	assert_encodes_to(draw, "03 00070003 00000000 06000000 0104666f7572 02 ac02010178 00");
	assert_true(hg_value_set_absent(hg_value_get(draw, "tag")));
	assert_non_null(hg_value_choose(hg_value_at(hg_value_get(draw, "shapes"), 0), "Point"));
	assert_encodes_to(draw, "01 00070003 ffffffff 00000000 02 0100000000 00");
}

TEST(a_setter_that_refuses_changes_nothing)
{
	struct hg_value *point = hg_value_of(&toy.arena, toy_view("Point", "01 07 01 00"));
	struct hg_value *x = hg_value_get(point, "x"), *mode = hg_value_get(point, "mode");

	assert_false(hg_value_set_int(x, 128) || hg_value_set_float(x, 1) || hg_value_set_text(x, "1"));
	assert_false(hg_value_set_absent(x) || hg_value_set_view(x, toy_view("Mode", "01")));
	assert_false(hg_value_set_int(mode, 2) || hg_value_set_text(mode, "Maybe"));
	assert_encodes_to(point, "01 07 01 00");
	assert_false(hg_value_set_float(make("f32"), 1e39) || hg_value_set_text(make("str"), "\xff"));
	assert_false(hg_value_add(make("Wide[2]"), NULL) || hg_value_at(make("Wide[2]"), 2));
}

TEST(a_path_that_the_build_lacks_makes_nothing_present)
{
	struct hg_value *draw = make("Draw");

	assert_false(hg_value_set_int(hg_value_get(draw, "at.z"), 1));
	assert_encodes_to(draw, "00 00000000 ffffffff 00000000 00");
}

TEST(what_the_checker_would_refuse_does_not_encode)
{
	struct hg_value *draw = make("Draw"), *map = make("map<i32,bool>"), *modes = make("Mode[<=2]");
	struct hg_value *tree = make("Tree"), *key;

	hg_value_set_int(hg_value_get(draw, "at.x"), -1);
	assert_does_not_encode(draw, "at.x: -1 is below the minimum");
	hg_value_add(hg_value_get(draw, "shapes"), NULL);
	assert_does_not_encode(draw, "shapes[0]: no member of Shape was chosen");
	for (int i = 0; i < 3; i++) {
		hg_value_add(map, &key);
		hg_value_add(modes, NULL);
	}
	assert_does_not_encode(map, "duplicate key");
	assert_does_not_encode(modes, "over the limit of 2");
	key = tree;
	for (int i = 0; i < 100000; i++)
		key = hg_value_add(hg_value_get(key, "kids"), NULL);
	assert_does_not_encode(tree, "kids: it nests more than 256 levels deep");
	assert_does_not_encode(NULL, "no value");
}

TEST(json_changes_only_the_fields_that_it_names)
{
	struct hg_value *draw =
		hg_value_of(&toy.arena, toy_view("Draw", "01 0107c802 ffffffff 00000000 02 00 00"));

	assert_true(fill(draw, "{'at':{'x':1},'shapes':[{'$type':'Tag','text':'a'}]}"));
	assert_encodes_to(draw, "01 0101c802 ffffffff 00000000 01 ac02010161");
}

TEST(json_that_does_not_fit_names_the_field_and_the_fix)
{
	static const char *const cases[][3] = {
		{ "Draw", "{'shape':[]}", "Draw has no field \"shape\"; did you mean \"shapes\"?" },
		{ "Draw", "{'shapes':null}", "shapes: it cannot be null" },
		{ "Draw", "{'shapes':[{}]}", "shapes[0]: expected \"$type\" to name a member of Shape" },
		{ "Draw", "{'at':{'mode':'off'}}",
		  "at.mode: Mode has no value \"off\"; did you mean \"Off\"?" },
		{ "Draw", "{'at':{'x':1.5}}", "at.x: expected a whole number that fits i8" },
		{ "Rest", "{'a':'a\\u0000'}",
		  "a: expected a string of at most 4 bytes of ASCII, without NUL" },
		{ "Rest", "{'b':['Low']}", "b: expected an array of exactly 2 elements" },
		{ "Rest", "{'f':[[1,2]]}", "f[0].value: expected true or false" },
		{ "Rest", "{'f':[[1]]}", "f[0]: expected a pair, [key, value]" },
		{ "Rest", "{'j':'010203'}", "j: expected at most 2 bytes as a string of hex digits" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		assert_false(fill(make(cases[i][0]), cases[i][1]));
		assert_string_equal(toy.err.text, cases[i][2]);
	}
}

TEST(a_stray_byte_in_a_fixed_string_is_a_replacement_character_in_json)
{
	json_t *json = hg_json_from_view(toy_view("fixascii(4)", "61 e9 00 62"));

	assert_string_equal(json_string_value(json), "a\ufffd");
	json_decref(json);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_value_is_zero_absent_or_the_first_of_its_enum),
		cmocka_unit_test(an_edit_moves_the_offsets_and_keeps_the_rest),
		cmocka_unit_test(a_setter_that_refuses_changes_nothing),
		cmocka_unit_test(a_path_that_the_build_lacks_makes_nothing_present),
		cmocka_unit_test(what_the_checker_would_refuse_does_not_encode),
		cmocka_unit_test(json_changes_only_the_fields_that_it_names),
		cmocka_unit_test(json_that_does_not_fit_names_the_field_and_the_fix),
		cmocka_unit_test(a_stray_byte_in_a_fixed_string_is_a_replacement_character_in_json),
	};

	return cmocka_run_group_tests(tests, toy_setup, toy_teardown);
}
