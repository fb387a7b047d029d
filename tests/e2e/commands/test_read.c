#include "base/alloc.h"
#include "base/file.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define QUIC "captures/samples/quic-258.pcapng"
#define TCP "captures/samples/tcp-51.pcapng"

static const char *read_well(const char *const *args)
{
	struct outcome outcome = run_hygate(args, NULL);

	assert_string_equal(outcome.log, "");
	assert_int_equal(outcome.status, 0);
	return outcome.out;
}

static size_t count(const char *text, const char *part)
{
	size_t n = 0;

	for (; (text = strstr(text, part)); text++)
		n++;
	return n;
}

TEST(a_filter_picks_packets_and_each_gets_one_line)
{
	const char *out =
		read_well(ARGS("read", QUIC, "-Y", "ChatMessage.message contains \"Hello\" or JoinWorld"));

	assert_contains(out,
			"1 Ada              -> ChatMessage                     18  \"Hello, everyone!\"\n");
	assert_int_equal(count(out, "<- JoinWorld"), 2);
	assert_int_equal(count(out, "\n"), 3);
	assert_null(strchr(out, '\x1b'));
}

TEST(a_filter_may_have_a_pattern)
{
	const char *out = read_well(ARGS("read", QUIC, "-Y", "ChatMessage.message ~ \"(?i)^hello, e\""));

	assert_contains(out, "Hello, everyone!");
	assert_int_equal(count(out, "\n"), 1);
}

TEST(the_tree_and_the_bytes_follow_their_packet)
{
	const char *out = read_well(ARGS("read", TCP, "-Vx", "-Y", "Connect"));

	assert_contains(out, "\n    protocolBuildNumber: 51\n");
	assert_contains(out, "\n    referralSource: null\n");
	assert_contains(out, "\n    000000  ");
}

TEST(rules_give_verdicts_and_their_replies_are_not_listed)
{
	const char *rules =
		scratch_write("r", "ads: drop ChatMessage if message contains \"discord\" reply \"Stop it\"\n"
				   "censor ChatMessage with [\"numbskull\"]");
	const char *out = read_well(ARGS("read", QUIC, "--json", "--rules", rules));

	assert_int_equal(count(out, "\"verdict\":\"drop\",\"rule\":\"ads\""), 1);
	assert_contains(out, "numbskull.\"},\"verdict\":\"edit\",\"rule\":\"r:2\",\"edited\":{\"message\":"
			     "\"Stop that, you *********.\"}");
	assert_null(strstr(out, "Stop it"));
}

TEST(statistics_have_a_line_for_each_connection_in_order)
{
	const char *out = read_well(ARGS("read", QUIC, "--stats", "--json", "-Y", "Connect"));

	assert_int_equal(count(out, "\n"), 2);
	assert_ptr_equal(strstr(out, "{\"conn\":1,\"player\":\"Ada\",\"build\":258,\"alpn\":\"hytale/3\""),
			 out);
	assert_int_equal(count(out, "\"packets\":[{\"name\":\"Connect\",\"dir\":\"to_server\",\"count\":1,"),
			 2);
	assert_contains(read_well(ARGS("read", TCP, "--stats")), "<- SetChunk ");
}

/* The sample's own lines, respelt in place: TCP's checksums are not read. */
TEST(secrets_and_escapes_are_not_shown_in_any_form)
{
	static const char *const forms[] = { "-V", "-x", "--json" };
	struct hg_buf file = { 0 };
	struct hg_error err;

	assert_true(hg_file_read(TCP, 1 << 20, &file, &err));

	static const char odd[][17] = { "/login zzzzzzzzz", "\x1b[2J\x7f\x1b]0;forged\a" };
	uint8_t *line = memmem(file.p, file.len, "Hello, everyone!", 16);

	assert_non_null(line);
	for (uint8_t *copy = line; (copy = memmem(copy, file.p + file.len - copy, "Hello, everyone!", 16));)
		memcpy(copy, odd[copy != line], sizeof odd[0] - 1);

	const char *path = scratch_write_bytes("odd.pcapng", hg_buf_span(&file));

	for (size_t i = 0; i < HG_COUNT(forms); i++) {
		const char *out =
			read_well(ARGS("read", path, forms[i], "-Y", "ChatMessage or ServerMessage"));

		assert_contains(out, "/login ***");
		assert_contains(out, "forged");
		assert_null(strstr(out, "zzz"));
		assert_null(strpbrk(out, "\x1b\x7f\a"));
	}
	hg_buf_fini(&file);
}

TEST(a_closed_pipe_ends_it_quietly)
{
	char *command = hg_format("{ \"$HYGATE\" read -V %s; echo $? >&2; } | head -n 1", QUIC);
	struct child shell;

	child_start_program(&shell, "sh", ARGS("-c", command), NULL);
	child_wait(&shell);
	assert_contains(child_out(&shell), "Connect");
	assert_string_equal(child_log(&shell), "0\n");
	child_fini(&shell);
	free(command);
}

TEST(a_full_disk_is_named)
{
	struct child shell;

	child_start_program(&shell, "sh", ARGS("-c", "\"$HYGATE\" read -V " QUIC " >/dev/full"), NULL);
	assert_int_equal(child_wait(&shell), 1);
	assert_contains(child_log(&shell), "cannot write the output: No space left");
	child_fini(&shell);
}

TEST(bad_usage_and_bad_files_say_what_is_wrong)
{
	struct outcome outcome = run_hygate(ARGS("read", QUIC, "-Y", "Ping.idd > 1"), NULL);

	assert_contains(outcome.log,
			"-Y:1:6: Ping has no field named \"idd\" in any build; did you mean \"id\"?");
	assert_int_equal(outcome.status, 2);
	assert_int_equal(run_hygate(ARGS("read"), NULL).status, 2);
	outcome = run_hygate(ARGS("read", scratch_write("nothing", "")), NULL);
	assert_contains(outcome.log, "empty");
	assert_int_equal(outcome.status, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_filter_picks_packets_and_each_gets_one_line),
		cmocka_unit_test(a_filter_may_have_a_pattern),
		cmocka_unit_test(the_tree_and_the_bytes_follow_their_packet),
		cmocka_unit_test(rules_give_verdicts_and_their_replies_are_not_listed),
		cmocka_unit_test(statistics_have_a_line_for_each_connection_in_order),
		cmocka_unit_test(secrets_and_escapes_are_not_shown_in_any_form),
		cmocka_unit_test(a_closed_pipe_ends_it_quietly),
		cmocka_unit_test(a_full_disk_is_named),
		cmocka_unit_test(bad_usage_and_bad_files_say_what_is_wrong),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
