#include "tests/support/test.h"
#include "tests/support/toy_schema.h"

static enum hg_err check(const char *spelling, struct hg_span payload)
{
	struct hg_view view;

	return hg_codec_check(toy.codec, toy_type(spelling), payload, &view, &toy.err);
}

TEST(what_the_strictest_build_refuses_is_refused_with_its_path_and_reason)
{
	static const char *const cases[][3] = {
		{ "Point", "00 00 00", "cut short: needs 4 bytes at byte 0, and 3 are left" },
		{ "Point", "00 ff 00 00", "x: -1 is below the minimum of 0" },
		{ "Point", "01 00 02 00", "mode: Mode has no value 2" },
		{ "Wide[2]", "ffffffff 01000000", "[1]: Wide has no value 1" },
		{ "Mode[<=2]", "02 01 00", "[1]: Mode has no value 0" },
		{ "Mode[<=2]", "03 01 01 01", "a length of 3 is over the limit of 2" },
		{ "map<i16,f64><=1", "02", "a length of 2 is over the limit of 1" },
		{ "Tag", "01 05 6161616161", "text: a length of 5 is over the limit of 4" },
		{ "str", "0a 616161616161616161 ff", "byte 9 of the text is not valid UTF-8" },
		{ "str", "03 eda080", "byte 0 of the text is not valid UTF-8" },
		{ "str", "02 c080", "byte 0 of the text is not valid UTF-8" },
		{ "ascii(3)", "02 c3a9", "byte 0 of the text is not ASCII" },
		{ "str", "8000", "the varint at byte 0 is longer than it need be" },
		{ "str", "ffffffff0f", "the varint at byte 0 is negative or too long" },
		{ "str", "8080808080 01", "the varint at byte 0 is negative or too long" },
		{ "str?[]", "09 00", "cut short: needs 2 bytes at byte 1, and 1 are left" },
		{ "Shape", "02", "Shape has no member with the type id 2" },
		{ "Draw", "00 00000000 00000000 00000000 00",
		  "tag: its offset is 0, and must be -1 as it is absent" },
		{ "Draw", "00 00000000 ffffffff 01000000 00 00", "shapes: its offset is 1, and must be 0" },
		{ "Draw", "02 00000000 01000000 00000000 00 00", "tag: its offset is 1, and must be 0" },
		{ "Draw", "00 00000000 ffffffff 00000000 02 00 ac02 01 01 80",
		  "shapes[1].text: byte 0 of the text is not valid UTF-8" },
		{ "map<f32,i8>", "02 0000c07f 01 0100c0ff 02", "pair 1 has a duplicate key" },
		{ "map<Tag,i8>", "02 010161 01 ff0161 02", "pair 1 has a duplicate key" },
		{ "map<str,map<bool,i8>>", "01 00 02 0100 0200", "[0].value: pair 1 has a duplicate key" },
		{ "map<str,map<bool,i8>>", "02 0161 02 0000 0100 0161 00", "pair 1 has a duplicate key" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		assert_int_equal(check(cases[i][0], toy_bytes(cases[i][1])), HG_MALFORMED);
		assert_string_equal(toy.err.text, cases[i][2]);
	}
}

TEST(oddities_that_the_game_takes_are_read_and_written_back_canonical)
{
	static const char *const cases[][3] = {
		{ "Point", "fe 05 77 fd 99", "00 05 00 01" },
		{ "Draw", "fc ffffffff ffffffff 00000000 00 abcd", "00 00000000 ffffffff 00000000 00" },
		{ "fixascii(4)", "e9 00 62 63", "e9 00 00 00" },
		{ "str?[]", "02 fe 0161", "02 02 0161" },
		{ "map<i32,bool>", "02 02000000 07 01000000 00", "02 02000000 01 01000000 00" },
		{ "map<f32,i8>", "03 00000000 01 00000080 02 0100a0ff 03",
		  "03 00000000 01 00000080 02 0100a0ff 03" },
		{ "Empty", "", "" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++)
		assert_encodes_to(hg_value_of(&toy.arena, toy_view(cases[i][0], cases[i][1])), cases[i][2]);
}

TEST(an_empty_struct_is_present_even_without_a_buffer)
{
	struct hg_view view;

	assert_int_equal(hg_codec_check(toy.codec, toy_type("Empty"), hg_span(NULL, 0), &view, &toy.err),
			 HG_OK);
	assert_true(hg_view_present(view));
}

TEST(a_duplicate_is_found_among_many_keys_in_any_order)
{
	enum { PAIRS = 300000, PAIR_BYTES = 5 };
	struct hg_buf map = { 0 };

	hg_buf_add(&map, toy_bytes("e0a712"));
	for (uint32_t i = 0; i < PAIRS; i++) {
		uint32_t key = i * 2654435761U;

		memcpy(hg_buf_extend(&map, PAIR_BYTES), &key, sizeof key);
	}
	assert_int_equal(check("map<i32,bool>", hg_buf_span(&map)), HG_OK);
	memcpy(map.p + map.len - PAIR_BYTES, map.p + map.len - 1000 * PAIR_BYTES, sizeof(uint32_t));
	assert_int_equal(check("map<i32,bool>", hg_buf_span(&map)), HG_MALFORMED);
	assert_string_equal(toy.err.text, "pair 299999 has a duplicate key");
	hg_buf_fini(&map);
}

TEST(a_recursive_type_has_32_levels_and_a_long_path_keeps_its_reason)
{
	uint8_t tree[1000] = { 0 };

	memset(tree, 1, HG_MAX_RECURSION - 1);
	assert_int_equal(check("Tree", hg_span(tree, sizeof tree)), HG_OK);
	tree[HG_MAX_RECURSION - 1] = 1;
	assert_int_equal(check("Tree", hg_span(tree, sizeof tree)), HG_TOOBIG);
	assert_contains(toy.err.text, "kids[0].kids[0]: Tree nests more than 32 levels deep");
}

TEST(elements_that_take_no_bytes_are_bounded_over_the_whole_payload)
{
	assert_int_equal(check("Empty[][]", toy_bytes("02 8010 8010")), HG_OK);
	assert_int_equal(check("Empty[][]", toy_bytes("02 8010 8110")), HG_TOOBIG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_the_strictest_build_refuses_is_refused_with_its_path_and_reason),
		cmocka_unit_test(oddities_that_the_game_takes_are_read_and_written_back_canonical),
		cmocka_unit_test(an_empty_struct_is_present_even_without_a_buffer),
		cmocka_unit_test(a_duplicate_is_found_among_many_keys_in_any_order),
		cmocka_unit_test(a_recursive_type_has_32_levels_and_a_long_path_keeps_its_reason),
		cmocka_unit_test(elements_that_take_no_bytes_are_bounded_over_the_whole_payload),
	};

	return cmocka_run_group_tests(tests, toy_setup, toy_teardown);
}
