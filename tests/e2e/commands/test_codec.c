#include "tests/support/process.h"
#include "tests/support/test.h"
#include "tests/support/toy_schema.h"

#define CHAT_HEX "{'id':211,'hex':'01026869'}"
#define CHAT_VALUE "{'id':211,'name':'ChatMessage','value':{'message':'hi'}}"

static struct outcome convert(const char *command, const char *input)
{
	return run_hygate(ARGS(command, "--build", "258"), toy_json(input));
}

TEST(what_decode_prints_encode_turns_back)
{
	struct outcome done = convert("decode", CHAT_HEX "\n");

	assert_int_equal(done.status, 0);
	assert_string_equal(done.out, toy_json(CHAT_VALUE "\n"));
	done = convert("encode", done.out);
	assert_int_equal(done.status, 0);
	assert_string_equal(done.out, toy_json(CHAT_HEX "\n"));
}

TEST(a_bom_crlf_blank_lines_and_no_last_newline_change_nothing)
{
	struct outcome done = convert("decode", "\xef\xbb\xbf" CHAT_HEX "\r\n\r\n \t\n" CHAT_HEX);

	assert_int_equal(done.status, 0);
	assert_string_equal(done.out, toy_json(CHAT_VALUE "\n" CHAT_VALUE "\n"));
}

TEST(hex_may_have_spaces_between_bytes_but_not_within_one)
{
	assert_contains(convert("decode", "{'id':211,'hex':' 01 02:6869 '}\n").out, "\"hi\"");
	assert_int_equal(convert("decode", "{'id':211,'hex':'0 1026869'}\n").status, 1);
}

TEST(a_whole_number_may_have_a_decimal_point)
{
	assert_contains(convert("encode", "{'id':32,'value':{'value':192.0}}\n").out, "c0000000");
	assert_int_equal(convert("encode", "{'id':32,'value':{'value':192.5}}\n").status, 1);
}

TEST(a_bad_line_gets_an_error_and_the_next_its_answer)
{
	struct outcome done = convert("decode", "\n\xff\n{'id':9999}\n{'id':211,'hex':'0101ff'}\n" CHAT_HEX);

	assert_int_equal(done.status, 1);
	assert_contains(done.out, toy_json("{'id':null,'error':'the line is not UTF-8"));
	assert_contains(done.out, "build 258 has no packet with the id 9999");
	assert_contains(
		done.out,
		toy_json("ChatMessage: message: byte 0 of the text is not valid UTF-8'}\n" CHAT_VALUE));
	assert_contains(done.log, "3 of the lines got an \"error\", the first of them line 2");
}

TEST(an_overlong_line_costs_one_error)
{
	struct hg_buf input = { 0 };
	size_t len = 65 << 20;

	memset(hg_buf_extend(&input, len), 'x', len);
	hg_buf_printf(&input, "\n%s", toy_json(CHAT_HEX));

	struct outcome done = run_hygate(ARGS("decode", "--build", "258"), hg_buf_text(&input));

	assert_contains(done.out, toy_json("longer than the limit of 64 MiB'}\n" CHAT_VALUE));
	hg_buf_fini(&input);
}

TEST(a_players_text_cannot_steer_the_terminal)
{
	assert_contains(convert("decode", "{'id':211,'hex':'01061bc29be280ae'}").out,
			"\\u001B\\u009B\\u202E");
	assert_contains(convert("decode", "{'id':211,'hex':'0103617f62'}").out, "a\\u007fb");
}

TEST(a_missing_or_unknown_build_says_which_there_are)
{
	struct outcome done = run_hygate(ARGS("encode"), NULL);

	assert_int_equal(done.status, 2);
	assert_contains(done.log, "--build N is needed");
	done = run_hygate(ARGS("encode", "--build", "7"), NULL);
	assert_int_equal(done.status, 1);
	assert_contains(done.log, "choose one of 20, 51, 100, 258");
}

TEST(a_schema_folder_adds_a_build_to_every_command)
{
	const char *folder = scratch_path("more");

	scratch_write("more/toy.json", toy_layout("", ""));
	assert_contains(run_hygate(ARGS("schema", "list", "--schema-dir", folder), NULL).out,
			"more/toy.json");
	assert_contains(run_hygate(ARGS("schema", "list", "--build", "7", "--schema-dir", folder), NULL).out,
			"Blob");
	assert_contains(
		run_hygate(ARGS("schema", "show", "shape", "--build", "7", "--schema-dir", folder), NULL).out,
		"300  Tag");
	assert_contains(run_hygate(ARGS("decode", "--build", "7", "--schema-dir", folder),
				   toy_json("{'id':3,'hex':'01AB'}"))
				.out,
			toy_json("{'data':'ab'}"));
}

TEST(schema_show_takes_any_case_and_suggests_a_name)
{
	struct outcome done = run_hygate(ARGS("schema", "show", "chatmessage"), NULL);

	assert_contains(done.out, "packet ChatMessage, build 258");
	assert_contains(done.out, "message  str(255)");
	assert_contains(run_hygate(ARGS("schema", "show", "Disconnect"), NULL).out, "build 20");
	done = run_hygate(ARGS("schema", "show", "ChatMesage"), NULL);
	assert_int_equal(done.status, 1);
	assert_contains(done.log, "did you mean \"ChatMessage\"?");
	assert_int_equal(run_hygate(ARGS("schema", "show"), NULL).status, 2);
	assert_contains(run_hygate(ARGS("schema", "lst"), NULL).log, "did you mean \"list\"?");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hex_may_have_spaces_between_bytes_but_not_within_one),
		cmocka_unit_test(a_whole_number_may_have_a_decimal_point),
		cmocka_unit_test(what_decode_prints_encode_turns_back),
		cmocka_unit_test(a_bom_crlf_blank_lines_and_no_last_newline_change_nothing),
		cmocka_unit_test(a_bad_line_gets_an_error_and_the_next_its_answer),
		cmocka_unit_test(an_overlong_line_costs_one_error),
		cmocka_unit_test(a_players_text_cannot_steer_the_terminal),
		cmocka_unit_test(a_missing_or_unknown_build_says_which_there_are),
		cmocka_unit_test(a_schema_folder_adds_a_build_to_every_command),
		cmocka_unit_test(schema_show_takes_any_case_and_suggests_a_name),
	};

	return cmocka_run_group_tests(tests, toy_setup, toy_teardown);
}
