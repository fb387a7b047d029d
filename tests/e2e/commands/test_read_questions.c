#include "tests/support/process.h"
#include "tests/support/test.h"

#define QUIC "captures/samples/quic-258.pcapng"

static const char *read_well(const char *const *args)
{
	struct outcome outcome = run_hygate(args, NULL);

	assert_int_equal(outcome.status, 0);
	return outcome.out;
}

static void assert_refused(const char *const *args, int status, const char *why)
{
	struct outcome outcome = run_hygate(args, NULL);

	assert_int_equal(outcome.status, status);
	assert_contains(outcome.log, why);
	assert_string_equal(outcome.out, "");
}

TEST(a_filter_asks_for_the_verdict_and_a_rule_cannot)
{
	const char *rules = scratch_write("r", "ads: drop ChatMessage if message contains \"discord\"");

	assert_string_equal(read_well(ARGS("read", QUIC, "--rules", rules, "-Y", "packet.verdict == \"drop\"",
					   "-e", "player.name", "-e", "Ping.id", "-e", "packet.rule")),
			    "Bramble\t\tads\n");
	assert_refused(ARGS("read", QUIC, "-Y", "packet.verdict == \"dropped\""), 2,
		       "pass, edit, drop, kick");
	assert_refused(ARGS("read", QUIC, "--rules", scratch_write("s", "drop ChatMessage if packet.rule")),
		       1, "not for rules");
}

TEST(a_column_is_one_field_and_never_a_formula)
{
	const char *rules = scratch_write("=cmd", "drop ChatMessage");

	assert_refused(ARGS("read", QUIC, "-e", "Ping.id > 1"), 2, "not a condition");
	assert_refused(ARGS("read", QUIC, "-e", "Ping.id", "--json"), 2, "only one of");
	assert_contains(
		read_well(ARGS("read", QUIC, "--rules", rules, "-Y", "ChatMessage", "-e", "packet.rule")),
		"\n'=cmd:1\n");
}

TEST(statistics_end_with_a_total)
{
	const char *total = strstr(read_well(ARGS("read", QUIC, "--stats", "-Y", "Connect")), "Total of 2");

	assert_non_null(total);
	assert_contains(total, " 2          120\n");
}

TEST(an_entity_is_followed_for_each_player)
{
	const char *out = read_well(ARGS("read", QUIC, "--entity", "ada", "--json"));

	assert_contains(out,
			"\"player\":\"Ada\",\"entity\":7,\"event\":\"update\",\"changes\":{\"Transform\":");
	assert_contains(out, "\"player\":\"Bramble\",\"entity\":7,\"event\":\"spawn\"");
	assert_null(strstr(out, "\"entity\":8"));
	assert_refused(ARGS("read", QUIC, "--entity", "Nobody"), 1, "no player was sent");
}

TEST(a_script_is_tried_with_timers_on_the_captures_clock)
{
	const char *script = scratch_write(
		"late.lua", "local late = false\n"
			    "hygate.after(0.5, function() late = true end)\n"
			    "hygate.filter('ChatMessage', function() if late then return 'drop' end end)\n");
	const char *out = read_well(ARGS("read", QUIC, "--plugin", script, "-Y", "ChatMessage", "-e",
					 "message", "-e", "packet.verdict"));

	assert_contains(out, "Hello, everyone!\tpass\n");
	assert_contains(out, "numbskull.\tdrop\n");
	assert_refused(ARGS("read", QUIC, "--plugin", scratch_write("bad.lua", "\nif")), 1, "bad.lua:2");
}

TEST(a_moment_is_inside_the_capture_and_the_clock_runs_up_to_it)
{
	assert_contains(read_well(ARGS("read", QUIC, "--state", "--at", "1798191987.5")),
			"\"time\":1798191987.5,");
	assert_refused(ARGS("read", QUIC, "--state", "--at", "1700000000"), 1, "(1.2 s)");

	struct outcome late = run_hygate(ARGS("read", QUIC, "--state", "--at", "+1h"), NULL);

	assert_int_equal(late.status, 1);
	assert_contains(late.log, "outside the capture, which runs from");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_filter_asks_for_the_verdict_and_a_rule_cannot),
		cmocka_unit_test(a_column_is_one_field_and_never_a_formula),
		cmocka_unit_test(statistics_end_with_a_total),
		cmocka_unit_test(an_entity_is_followed_for_each_player),
		cmocka_unit_test(a_script_is_tried_with_timers_on_the_captures_clock),
		cmocka_unit_test(a_moment_is_inside_the_capture_and_the_clock_runs_up_to_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
