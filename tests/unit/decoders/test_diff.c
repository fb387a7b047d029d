#include "decoders/schema/diff.h"
#include "tests/support/test.h"
#include "tests/support/toy_schema.h"

#define SAME "No difference in layout.\n"

/* The report on the toy schema with one edit, valid until the next call. */
static const char *report(const char *from, const char *to, bool backwards)
{
	static struct hg_buf out;
	struct hg_schema *edited = hg_schema_new(hg_span_of(toy_layout(from, to)), "edited", &toy.err);

	if (!edited)
		fail_msg("%s", toy.err.text);
	out.len = 0;
	hg_schema_diff(&out, backwards ? edited : toy.schema, backwards ? toy.schema : edited);
	hg_schema_free(edited);
	return hg_buf_text(&out);
}

static const char *changes(const char *from, const char *to)
{
	return strstr(report(from, to, false), "\n\n") + 2;
}

TEST(the_header_is_shown_and_is_no_difference)
{
	assert_string_equal(report("'build':7,'crc':-7", "'build':8,'crc':9", false),
			    "--- build 7, CRC -7, hytale/2, game toy (toy.json)\n"
			    "+++ build 8, CRC 9, hytale/2, game toy (edited)\n\n" SAME);
}

TEST(a_default_limit_that_is_spelt_out_is_no_difference)
{
	assert_string_equal(changes("'str?[]'", "'str(4096000)?[<=4096000]'"), SAME);
}

TEST(a_type_that_no_packet_holds_is_no_difference)
{
	assert_string_equal(
		changes("'Rest'", "'More'"),
		"- struct Rest, which no packet holds\n+ struct More, which no packet holds\n" SAME);
	assert_string_equal(changes("'enums':{", "'enums':{'Hue':{'Red':0},"),
			    "+ enum Hue, which no packet holds\n" SAME);
}

TEST(every_single_change_is_found)
{
	static const char *const cases[][3] = {
		{ "'id':5", "'id':6", "~ packet Draw\n    id: 5 -> 6\n\nIn all, 1 packet changed.\n" },
		{ "'both'", "'to_server'", "direction: both -> to_server\n" },
		{ "'Chunks'", "'Voice'", "channel: Chunks -> Voice\n" },
		{ "'compressed':true", "'compressed':false", "compressed: yes -> no\n" },
		{ "'max_size':100", "'max_size':99", "max size: 100 -> 99\n" },
		{ "'category':'toy'", "'category':'art'", "category: toy -> art\n" },
		{ "'Blob'", "'Lump'", "- packet Blob: id 3, to_client\n+ packet Lump: id 3, to_client\n" },
		{ "str(4)", "str(5)",
		  "~ struct Tag\n    ~ text: str(4), variable 0, optional (bit 0) -> str(5)," },
		{ "ascii(3)", "str(3)", "~ l: ascii(3), variable 8 -> str(3), variable 8\n" },
		{ "str?[]", "str[]", "~ d: str?[], " },
		{ "Mode[<=2]", "Mode[<=3]", "~ k: " },
		{ "map<i32,bool>", "map<i64,bool>", "~ f: " },
		{ "map<bool,i8>", "map<bool,i16>", "~ i: " },
		{ "'min':0", "'min':1", "~ x: i8, byte 1, at least 0 -> i8, byte 1, at least 1\n" },
		{ ",'min':0", "", "~ x: i8, byte 1, at least 0 -> i8, byte 1\n" },
		{ "'offset':2,'null_bit':0", "'offset':2",
		  "~ mode: Mode, byte 2, optional (bit 0) -> Mode, byte 2\n" },
		{ "'null_bit':1", "'null_bit':2", "(bit 1) -> Tag, variable 0, optional (bit 2)\n" },
		{ "bit(1)','offset':3,'bit':1", "bit(2)','offset':3,'bit':2",
		  "~ b: bit(1), byte 3 -> bit(2), byte 3\n" },
		{ "'fixed_size':28,'var_start':72", "'fixed_size':29,'var_start':73", "fields: 72 -> 73\n" },
		{ "'Off':200", "'Off':2", "~ enum Mode\n    ~ Off: 200 -> 2\n" },
		{ "'Off':200", "'Idle':200", "~ enum Mode\n    - Off: 200\n    + Idle: 200\n" },
		{ "'300':'Tag'", "'2':'Tag'", "~ union Shape\n    ~ Tag: 300 -> 2\n" },

	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		assert_contains(changes(cases[i][0], cases[i][1]), cases[i][2]);
		assert_contains(report(cases[i][0], cases[i][1], true), "\nIn all, ");
	}
}

TEST(an_enum_of_another_size_is_a_change)
{
	const char *from = "{'Wide':4},\n'enums':{";
	struct hg_schema *narrow = hg_schema_new(
		hg_span_of(toy_layout(from, "{'Wide':4},'enums':{'Hue':{'Red':0},")), "a", &toy.err);
	struct hg_schema *wide = hg_schema_new(
		hg_span_of(toy_layout(from, "{'Wide':4,'Hue':2},'enums':{'Hue':{'Red':0},")), "b", &toy.err);
	struct hg_buf out = { 0 };

	assert_true(narrow && wide);
	hg_schema_diff(&out, narrow, wide);
	assert_contains(hg_buf_text(&out), "~ enum Hue\n    size: 1 -> 2\n");
	hg_buf_fini(&out);
	hg_schema_free(narrow);
	hg_schema_free(wide);
}

TEST(what_an_insertion_pushes_aside_takes_one_line)
{
	assert_string_equal(
		changes("'fixed_size':28,'var_start':72,'fields':[\n"
			" {'name':'a','type':'fixascii(4)','offset':0},{'name':'b','type':'Wide[2]','offset':"
			"4},\n"
			" {'name':'c','type':'uuid','offset':12}",
			"'fixed_size':29,'var_start':73,'fields':[{'name':'z','type':'i8','offset':0},"
			"{'name':'a','type':'fixascii(4)','offset':1},{'name':'b','type':'Wide[2]','offset':"
			"5},"
			"{'name':'c','type':'uuid','offset':13}"),
		"~ struct Rest\n    + z: i8, byte 0\n    moved: a, b, c\n\nIn all, 1 struct changed.\n");
	assert_contains(changes("'On':1,'Off':200", "'Dim':1,'On':2,'Off':201"),
			"    + Dim: 1\n    renumbered: On, Off\n");
}

TEST(a_new_order_is_spelt_out_even_beside_an_insertion)
{
	assert_contains(changes("'On':1,'Off':200", "'Dim':0,'Off':1,'On':2"),
			"    + Dim: 0\n    ~ Off: 200 -> 1\n    ~ On: 1 -> 2\n");
}

TEST(an_opaque_packet_has_no_fields_to_compare)
{
	const char *from = "'null_bytes':0,'fixed_size':0,'var_start':0,'max_size':3000000,'fields':[\n"
			   " {'name':'data','type':'i8[]','var':0}]";
	const char *to = "'max_size':3000000,'opaque':'too odd'";

	assert_string_equal(changes(from, to),
			    "~ packet Blob\n    now opaque: too odd\n\nIn all, 1 packet changed.\n");
	assert_contains(report(from, to, true), "~ packet Blob\n    no longer opaque\n\n");
}

/* It has no pairs of fields, and clang's sanitizer objects to arithmetic on their null pointer. */
TEST(a_struct_may_keep_none_of_its_fields)
{
	const char *text = changes("'name':'data'", "'name':'bytes'");

	assert_contains(text, "    - data: i8[]");
	assert_contains(text, "    + bytes: i8[]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_header_is_shown_and_is_no_difference),
		cmocka_unit_test(a_default_limit_that_is_spelt_out_is_no_difference),
		cmocka_unit_test(a_type_that_no_packet_holds_is_no_difference),
		cmocka_unit_test(every_single_change_is_found),
		cmocka_unit_test(an_enum_of_another_size_is_a_change),
		cmocka_unit_test(what_an_insertion_pushes_aside_takes_one_line),
		cmocka_unit_test(a_new_order_is_spelt_out_even_beside_an_insertion),
		cmocka_unit_test(a_struct_may_keep_none_of_its_fields),
		cmocka_unit_test(an_opaque_packet_has_no_fields_to_compare),
	};

	return cmocka_run_group_tests(tests, toy_setup, toy_teardown);
}
