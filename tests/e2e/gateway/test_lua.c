#include "tests/support/test.h"

#include <signal.h>

#include "tests/support/rig.h"

#define PREFIXER(prefix)                                                                                     \
	"hygate.filter('ChatMessage', function(p) p.message = '" prefix "' .. p.message end)\n"              \
	"print('running', '" prefix "')"

static const char *say(struct rig_player *player, const char *json)
{
	rig_send(&player->client, "ChatMessage", json);
	return rig_await_text(&player->server, "ChatMessage", "message");
}

TEST(sighup_reloads_a_script_unless_it_is_faulty)
{
	struct rig *rig = RIG(.args = ARGS("--plugin", scratch_write("p.lua", PREFIXER("old"))));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	assert_string_equal(say(ann, "{'message':'!'}"), "old!");
	scratch_write("p.lua", "\nif then");
	kill(rig->gateway.pid, SIGHUP);
	rig_await_log(rig, "p.lua:2: ");
	assert_string_equal(say(ann, "{'message':'!'}"), "old!");
	scratch_write("p.lua", PREFIXER("new") " hygate.every(0.01, function() "
					       "if hygate.player('Ann') then print('has Ann') end end)");
	kill(rig->gateway.pid, SIGHUP);
	rig_await_log(rig, "has Ann");
	assert_string_equal(say(ann, "{'message':'!'}"), "new!");
	rig_stop(rig);
}

TEST(an_overrun_drops_the_line_and_pauses_the_filter_for_nobody_else)
{
	const char *path = scratch_write("loop.lua", "hygate.filter('ChatMessage', function(packet)\n"
						     "  packet.message = packet.message .. '!'\n"
						     "  while packet.message == 'loop!' do end\n"
						     "end)");
	struct rig *rig = RIG(.args = ARGS("--plugin", path, "--workers", "1"));
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *bob = rig_join(rig, 258, "Bob");

	for (int i = 0; i < 12; i++)
		rig_send(&ann->client, "ChatMessage", "{'message':'loop'}");
	rig_sync(ann);
	assert_int_equal(rig_count(&ann->server, "ChatMessage"), 0);
	assert_string_equal(say(bob, "{'message':'hi'}"), "hi!");
	rig_await_log(rig, "loop.lua:3: stopped at its budget");
	rig_await_log(rig, "this callback is paused");
	rig_assert_no_violations(rig);
	rig_stop(rig);
}

TEST(stored_values_outlast_a_restart_and_reach_a_player_by_name)
{
	const char *path = scratch_write(
		"keep.lua",
		"local s = hygate.stored hygate.filter('ChatMessage', function(p)\n"
		"if p.message == 'keep' then s.a, s.b, s.c, s.d = 'x', 1, 2.0, true s.d = nil end\n"
		"assert(not pcall(function() s.e = {} end))\n"
		"hygate.tell('bob', ('%s %s %s %s'):format(s.a, s.b, s.c, s.d)) end)");
	static const char *const lines[] = { "{'message':'keep'}", "{'message':'show'}" };

	for (size_t i = 0; i < HG_COUNT(lines); i++) {
		struct rig *rig = RIG(.args = ARGS("--plugin", path, "--workers", "2", "--state-dir",
						   scratch_path("kept")));
		struct rig_player *ann = rig_join(rig, 258, "Ann"), *bob = rig_join(rig, 258, "Bob");

		rig_forget(&bob->client);
		rig_send(&ann->client, "ChatMessage", lines[i]);
		assert_string_equal(rig_await_text(&bob->client, "ServerMessage", "message.rawText"),
				    "x 1 2.0 nil");
		rig_stop(rig);
	}
}

TEST(a_script_sees_the_rule_and_bans)
{
	const char *path = scratch_write("warden.lua", "hygate.watch('ChatMessage', function(p, player)\n"
						       "if p._rule == 'ads' and hygate.has('bad', p.message) "
						       "then player:ban(60, 'No adverts') end end)");
	struct rig *rig = RIG(.args = ARGS("--plugin", path),
			      .rules = "list bad = [\"ad\"]\nads: drop ChatMessage if message == \"ad\"");
	struct rig_player *cal = rig_join(rig, 258, "Cal");

	assert_string_equal(say(cal, "{'message':'hi'}"), "hi");
	rig_send(&cal->client, "ChatMessage", "{'message':'ad'}");
	assert_contains(rig_await_reason(cal), "No adverts");
	rig_stop(rig);
}

TEST(the_example_counts_players_of_any_build_and_worker)
{
	struct rig *rig = RIG(.args = ARGS("--plugin", "docs/examples/manners.lua", "--workers", "2"));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	rig_join(rig, 20, "Bob");
	rig_sync(ann);
	rig_forget(&ann->client);
	rig_send(&ann->client, "ChatMessage", "{'message':'/online'}");
	assert_string_equal(rig_await_text(&ann->client, "ServerMessage", "message.rawText"),
			    "Players online: 2");
	rig_assert_no_violations(rig);
	rig_stop(rig);
}

TEST(check_finds_a_syntax_error)
{
	struct outcome outcome = run_hygate(ARGS("check", "--backend", "quic://127.0.0.1:1", "--plugin",
						 scratch_write("bad.lua", "x = 1\r\nx = = 2\r\n")),
					    NULL);

	assert_int_not_equal(outcome.status, 0);
	assert_contains(outcome.log, "bad.lua:2: ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sighup_reloads_a_script_unless_it_is_faulty),
		cmocka_unit_test(an_overrun_drops_the_line_and_pauses_the_filter_for_nobody_else),
		cmocka_unit_test(stored_values_outlast_a_restart_and_reach_a_player_by_name),
		cmocka_unit_test(a_script_sees_the_rule_and_bans),
		cmocka_unit_test(the_example_counts_players_of_any_build_and_worker),
		cmocka_unit_test(check_finds_a_syntax_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
