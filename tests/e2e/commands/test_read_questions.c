#include "captures/record.h"
#include "tests/support/inspected.h"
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

/* A recording in which entity 9 gets each of these updates in a packet of its own. */
static const char *record_updates(const char *const *updates)
{
	struct hg_buf file = { 0 }, json = { 0 };
	struct hg_record record = {
		.kind = HG_RECORD_OPEN, .conn = 1, .time_us = 1000000, .dir = HG_OUTBOUND
	};
	struct inspected game;

	inspected_init(&game, 258, NULL);
	hg_record_stream_begin(&file);
	hg_buf_printf(&json, "{\"build\":258,\"crc\":%d,\"snapshot\":true}", game.schema->crc);
	record.body = hg_buf_span(&json);
	hg_record_append(&file, &record);
	for (record.kind = HG_RECORD_PACKET; *updates; updates++) {
		json.len = 0;
		hg_buf_printf(&json, "{'updates':[{'networkId':9,%s}]}", *updates);
		record.frame = inspected_frame(&game, "EntityUpdates", hg_buf_text(&json));
		record.time_us += 1000;
		hg_record_append(&file, &record);
	}

	const char *path = scratch_write_bytes("recording", hg_buf_span(&file));

	inspected_fini(&game);
	hg_buf_fini(&file);
	hg_buf_fini(&json);
	return path;
}

#define MOVE(x) "'updates':[{'$type':'TransformUpdate','transform':{'position':{'x':" #x "}}}]"
#define NAME(text) "'updates':[{'$type':'NameplateUpdate','text':'" text "'}]"
#define STAT(value)                                                                                          \
	"'updates':[{'$type':'EntityStatsUpdate','entityStatUpdates':[[3,[{'op':'Init','value':" #value      \
	"}]]]}]"

TEST(an_entity_is_followed_from_its_naming_and_only_changes_make_rows)
{
	static const char *const rows[] = {
		"update  Transform {position={x=2.00 y=0.00 z=0.00}}  Nameplate {text=\"Dolly\"}\n",
		"update  Transform {position={x=3.00 y=0.00 z=0.00}}\n",
		"update  EntityStats [{id=3 value=5.00}]\n",
		"update  EntityStats [{id=3 value=6.00}]\n",
		"update  Nameplate {text=\"Polly\"}\n",
		"update  Nameplate removed\n",
	};
	const char *path =
		record_updates(ARGS(MOVE(1), MOVE(2), NAME("Dolly"), NAME("Dolly"), MOVE(2), MOVE(3), STAT(5),
				    STAT(5), STAT(6), NAME("Polly"), "'removed':['Nameplate']"));
	const char *out = read_well(ARGS("read", path, "--entity", "dolly"));

	for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
		assert_contains(out, " entity 9 ");
		out = strstr(out, " entity 9 ") + strlen(" entity 9 ");
		if (strncmp(out, rows[i], strlen(rows[i])) != 0)
			fail_msg("expected %s, and got %s", rows[i], out);
	}
	assert_null(strstr(out, " entity "));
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
		cmocka_unit_test(an_entity_is_followed_from_its_naming_and_only_changes_make_rows),
		cmocka_unit_test(a_script_is_tried_with_timers_on_the_captures_clock),
		cmocka_unit_test(a_moment_is_inside_the_capture_and_the_clock_runs_up_to_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
