#include "tests/support/process.h"
#include "tests/support/test.h"

TEST(lines_come_out_one_for_one)
{
	const char *words = scratch_write("words", "toad\n"),
		   *except = scratch_write("except", "toad hall\n");
	struct outcome outcome = run_hygate(ARGS("censor", "--words", words, "--except", except),
					    "a T0AD\r\n\ntoad hall\ntoad\nhall\n\xff toad");

	assert_int_equal(outcome.status, 0);
	assert_string_equal(outcome.out, "a ****\r\n\ntoad hall\n****\nhall\n\xff ****");
}

TEST(a_line_is_answered_before_the_input_ends)
{
	/* The feeder keeps the pipe open until the answer is in the file. */
	static const char script[] = "{ echo toad; until [ -s \"$2\" ]; do sleep 0.01; done; } | \"$HYGATE\" "
				     "censor --words \"$1\" >\"$2\"; cat \"$2\"";
	struct child child = { 0 };

	child_start_program(&child, "sh",
			    ARGS("-c", script, "sh", scratch_write("words", "toad"), scratch_path("answer")),
			    NULL);
	assert_int_equal(child_wait(&child), 0);
	assert_string_equal(child_out(&child), "****\n");
	child_fini(&child);
}

TEST(a_utf16_list_gets_advice)
{
	const char *words = scratch_write_bytes("wide", hg_span("\xff\xfet\0o\0", 6));
	struct outcome outcome = run_hygate(ARGS("censor", "--words", words), "toad\n");

	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.log, "wide:1:1:");
	assert_contains(outcome.log, "as UTF-8");
}

TEST(a_missing_list_is_named)
{
	struct outcome outcome = run_hygate(
		ARGS("censor", "--words", scratch_write("words", "toad"), "--except", scratch_path("absent")),
		"");

	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.log, "absent");
	outcome = run_hygate(ARGS("censor"), "");
	assert_int_equal(outcome.status, 2);
	assert_contains(outcome.log, "--words");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_come_out_one_for_one),
		cmocka_unit_test(a_line_is_answered_before_the_input_ends),
		cmocka_unit_test(a_utf16_list_gets_advice),
		cmocka_unit_test(a_missing_list_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
