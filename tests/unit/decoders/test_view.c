#include "tests/support/test.h"
#include "tests/support/toy_schema.h"

static const char drawing[] = "03 0107c802 00000000 04000000 01026869 03 00 ac02010178 0100090001";

TEST(fields_are_read_by_path)
{
	struct hg_view draw = toy_view("Draw", drawing);

	assert_int_equal(hg_view_int(hg_view_get(draw, "at.x")), 7);
	assert_true(hg_view_float(hg_view_get(draw, "at.x")) == 7);
	assert_string_equal(hg_view_enum(hg_view_get(draw, "at.mode")), "Off");
	assert_int_equal(hg_view_int(hg_view_get(draw, "at.mode")), 200);
	assert_false(hg_view_bool(hg_view_get(draw, "at.a")));
	assert_true(hg_view_bool(hg_view_get(draw, "at.b")));
	assert_span_is(hg_view_bytes(hg_view_get(draw, "tag.text")), "hi");
	assert_int_equal(hg_view_extent(draw).len, toy_bytes(drawing).len);
}

TEST(an_element_of_a_union_is_its_member)
{
	static const char *const members[] = { "Empty", "Tag", "Point" };
	struct hg_iter it = hg_view_iter(hg_view_get(toy_view("Draw", drawing), "shapes"));

	for (size_t i = 0; i < HG_COUNT(members); i++) {
		assert_true(hg_iter_next(&it));
		assert_int_equal(it.index, i);
		assert_string_equal(it.value.type->name, members[i]);
	}
	assert_int_equal(hg_view_int(hg_view_get(it.value, "x")), 9);
	assert_false(hg_iter_next(&it));
}

TEST(a_sparse_array_counts_its_absent_elements)
{
	struct hg_view array = toy_view("str?[]", "02 02 0161");
	struct hg_iter it = hg_view_iter(array);

	assert_int_equal(hg_view_count(array), 2);
	assert_true(hg_iter_next(&it) && !hg_view_present(it.value));
	assert_true(hg_iter_next(&it));
	assert_span_is(hg_view_bytes(it.value), "a");
}

TEST(what_is_absent_or_of_another_kind_reads_as_nothing)
{
	struct hg_view draw = toy_view("Draw", drawing);
	struct hg_view views[] = { { 0 },
				   draw,
				   hg_view_get(draw, "at.nothing.x"),
				   hg_view_field(draw, hg_type_field(toy_type("Point"), "x")),
				   hg_view_get(toy_view("Point", "00 00 c8 00"), "mode") };

	for (size_t i = 0; i < HG_COUNT(views); i++) {
		struct hg_iter it = hg_view_iter(views[i]);

		assert_false(hg_view_bool(views[i]) || hg_view_int(views[i]) || hg_view_float(views[i]) != 0);
		assert_false(hg_view_bytes(views[i]).len || hg_view_count(views[i]) || hg_iter_next(&it));
		assert_string_equal(hg_view_enum(views[i]), "");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_are_read_by_path),
		cmocka_unit_test(an_element_of_a_union_is_its_member),
		cmocka_unit_test(a_sparse_array_counts_its_absent_elements),
		cmocka_unit_test(what_is_absent_or_of_another_kind_reads_as_nothing),
	};

	return cmocka_run_group_tests(tests, toy_setup, toy_teardown);
}
