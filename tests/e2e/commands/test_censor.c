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

TEST(lists_join_and_every_exception_covers_them_all)
{
	struct outcome outcome = run_hygate(
		ARGS("censor", "--words", scratch_write("words", "toad\n"), "--words", "builtin:EN",
		     "--words", "builtin:de", "--except", scratch_write("first", "toad hall\n"), "--except",
		     scratch_write("second", "idiot proof\n")),
		"toad, stfu, Depp\ntoad hall is idiot proof, trash can and all\n");

	assert_int_equal(outcome.status, 0);
	assert_string_equal(outcome.out, "****, ****, ****\ntoad hall is idiot proof, trash can and all\n");
	outcome = run_hygate(ARGS("censor", "--words", "builtin:english"), "");
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.log, "\"english\"; the names are en, ");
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

TEST(a_list_that_cannot_be_meant_gets_a_warning)
{
	static const char *const cases[][2] = {
		{ "# none yet\n\n", "is empty" },
		{ "toad\n1488\n", "has \"1488\", which never matches" },
		{ "toad, frog\n", "is read as two entries" },
		{ "toad;frog\n", NULL },
		{ "toad\n\"well, well\"\n\xe5\x82\xbb\n*face\n", NULL },
	};
	const char *rules = scratch_write("rules", "list none = []\nlist bad = file \"words\"\n"
						   "drop ChatMessage if message has bad or player.name in "
						   "none\ncensor ChatMessage.message with bad");

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		const char *const *commands[] = {
			ARGS("censor", "--words", scratch_write("words", cases[i][0])),
			ARGS("check", "--auth", "none", "--listen", "127.0.0.1:0", "--backend", "127.0.0.1:1",
			     "--rules", rules),
			ARGS("read", "captures/samples/tcp-51.pcapng", "--rules", rules),
		};

		for (size_t c = 0; c < HG_COUNT(commands); c++) {
			struct outcome outcome = run_hygate(commands[c], "");

			assert_int_equal(outcome.status, 0);
			if (!cases[i][1]) {
				assert_string_equal(outcome.log, "");
				continue;
			}
			assert_contains(outcome.log, cases[i][1]);
			assert_contains(outcome.log, c ? "rules:2:12: this word list" : "words ");
			assert_string_equal(strchr(outcome.log, '\n'), "\n");
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_come_out_one_for_one),
		cmocka_unit_test(lists_join_and_every_exception_covers_them_all),
		cmocka_unit_test(a_line_is_answered_before_the_input_ends),
		cmocka_unit_test(a_utf16_list_gets_advice),
		cmocka_unit_test(a_missing_list_is_named),
		cmocka_unit_test(a_list_that_cannot_be_meant_gets_a_warning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
