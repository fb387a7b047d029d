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

TEST(play_goes_on_past_a_looping_script)
{
	const char *path = scratch_write("loop.lua", "hygate.filter('ChatMessage', function(packet)\n"
						     "  packet.message = 'half'\n"
						     "  while true do end\n"
						     "end)");
	struct rig *rig = RIG(.args = ARGS("--plugin", path));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	for (int i = 0; i < 10; i++)
		assert_string_equal(say(ann, "{'message':'hi'}"), "hi");
	rig_await_log(rig, "loop.lua:3: stopped at its budget");
	rig_await_log(rig, "this callback is paused");
	rig_assert_no_violations(rig);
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
		cmocka_unit_test(play_goes_on_past_a_looping_script),
		cmocka_unit_test(the_example_counts_players_of_any_build_and_worker),
		cmocka_unit_test(check_finds_a_syntax_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
