#include <signal.h>

#include "base/file.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

static void reload(struct rig *rig, const char *rules, const char *logged)
{
	struct hg_error err;

	assert_true(hg_file_write(rig->rules_path, hg_span_of(rules), 0600, &err));
	kill(rig->gateway.pid, SIGHUP);
	rig_await_log(rig, logged);
}

static const char *first_to_pass(struct rig_player *player)
{
	rig_send(&player->client, "ChatMessage", "{'message':'old'}");
	rig_send(&player->client, "ChatMessage", "{'message':'new'}");
	return rig_await_text(&player->server, "ChatMessage", "message");
}

TEST(sighup_takes_good_rules_and_keeps_the_old_ones_for_bad)
{
	struct rig *rig = RIG(.rules = "drop ChatMessage if message == \"old\"");
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	reload(rig, "drop ChatMessage if message == \"new\"\ndrop Nonsense", "not reloaded");
	assert_contains(child_log(&rig->gateway), ":2:6: no packet");
	assert_string_equal(first_to_pass(ann), "new");
	reload(rig, "drop ChatMessage if message == \"new\"", "reloaded (rules: 1).\n");
	assert_string_equal(first_to_pass(ann), "old");
	rig_stop(rig);
}

TEST(a_logged_packet_shows_no_secret_and_no_escape)
{
	struct rig *rig = RIG(.rules = "seen: log ChatMessage, SetServerAccess");
	struct rig_player *ann = rig_join(rig, 51, "Ann");

	rig_send(&ann->client, "SetServerAccess", "{'password':'hunter2'}");
	rig_send(&ann->client, "ChatMessage", "{'message':' /LOGIN hunter2'}");
	rig_send(&ann->client, "ChatMessage", "{'message':'\\u001b[2J'}");
	assert_string_equal(rig_await_text(&ann->server, "ChatMessage", "message"), " /LOGIN hunter2");
	rig_await_log(rig, "seen: ChatMessage message=\"\\x1b[2J\"");
	assert_contains(child_log(&rig->gateway), "message=\" /LOGIN ***\"");
	assert_null(strstr(child_log(&rig->gateway), "hunter2"));
	rig_stop(rig);
}

static struct outcome reload_with(const char *text)
{
	scratch_write("live.conf", text);
	return run_hygate(ARGS("ctl", "--state-dir", scratch_path("state"), "reload"), NULL);
}

TEST(the_configuration_is_read_again_whole_or_not_at_all)
{
	struct rig *rig = RIG(.args = ARGS("-c", scratch_write("live.conf", "[gateway]\nmax_players = 1\n")));
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	struct outcome faulty = reload_with("[gateway]\nmax_players = 2\nchunk_rate = fast\n");

	assert_int_equal(faulty.status, 1);
	assert_contains(faulty.log, "live.conf:3:");
	assert_contains(rig_await_reason(rig_dial(rig, 258, "Bob")), "full");

	/* The rig gives --workers, and a flag stays on top. */
	struct outcome good = reload_with("[gateway]\nmax_players = 2\nworkers = 7\noffload = false\n");

	assert_int_equal(good.status, 0);
	assert_contains(good.out, "take a restart: gateway.offload.");
	rig_sync(rig_join(rig, 258, "Cat"));
	rig_sync(ann);
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_configuration_is_read_again_whole_or_not_at_all),
		cmocka_unit_test(sighup_takes_good_rules_and_keeps_the_old_ones_for_bad),
		cmocka_unit_test(a_logged_packet_shows_no_secret_and_no_escape),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
