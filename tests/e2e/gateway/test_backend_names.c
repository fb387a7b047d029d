/* A backend's name in each place that shows it, moves by a script, and drains with a deadline. */
#include "tests/support/scrape.h"
#include "tests/support/test.h"

#define CTL(...) run_hygate(ARGS("ctl", "--state-dir", scratch_path("state"), __VA_ARGS__), NULL)

static const char *ok(struct outcome outcome)
{
	if (outcome.status)
		fail_msg("status %d: %s", outcome.status, outcome.log);
	return outcome.out;
}

static void await_notice(struct rig_player *player, const char *words)
{
	while (!strstr(rig_json(player->client.rig, rig_await(&player->client, "ServerMessage")->view),
		       words))
		continue;
}

TEST(rules_tables_metrics_the_history_and_recordings_have_the_backend)
{
	struct rig *rig =
		RIG(.rules = "drop ChatMessage if player.backend == \"main\" and message == \"a\"\n"
			     "drop ChatMessage if player.backend == \"arena\"\n",
		    .args = ARGS("--metrics", "127.0.0.1:0", "--record", scratch_path("all.pcapng")));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	rig_send(&ann->client, "ChatMessage", "{'message':'a'}");
	rig_send(&ann->client, "ChatMessage", "{'message':'b'}");
	assert_string_equal(rig_await_text(&ann->server, "ChatMessage", "message"), "b");
	assert_contains(ok(CTL("players")), "Ann     main");
	assert_contains(ok(CTL("backends")), "main     up     1");
	assert_contains(ok(CTL("history", "Ann", "--json")), "\"backend\":\"main\"");
	scrape_await(rig, "hygate_backend_players{backend=\"main\"}", 1);
	scrape_await(rig, "hygate_backend_state{backend=\"main\",state=\"up\"}", 1);
	scrape_await(rig, "hygate_backend_state{backend=\"main\",state=\"down\"}", 0);
	rig_stop_gateway(rig);
	assert_contains(ok(run_hygate(ARGS("read", scratch_path("all.pcapng"), "--json"), NULL)),
			"\"backend\":\"main\"");
	ok(run_hygate(
		ARGS("read", scratch_path("all.pcapng"), "--anonymize", "-w", scratch_path("shared.pcapng")),
		NULL));
	assert_contains(ok(run_hygate(ARGS("read", scratch_path("shared.pcapng"), "--json"), NULL)),
			"\"backend\":\"main\"");
	rig_stop(rig);
}

TEST(a_script_moves_a_player_or_learns_why_not)
{
	const char *script =
		scratch_write("move.lua", "hygate.filter('ChatMessage', function(packet, player)\n"
					  "  local moved, why = player:move(packet.message)\n"
					  "  player:tell(player.backend .. ': ' .. (why or 'fine'))\n"
					  "end)");
	const char *config = scratch_write("net.conf", "");
	struct rig *rig = RIG(.args = ARGS("-c", config, "--plugin", script, "--set",
					   "gateway.public_address=127.0.0.1:5520"));
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	char url[HG_URL_TEXT_BYTES];
	struct hg_error section;

	rig_send(&ann->client, "ChatMessage", "{'message':'mars'}");
	await_notice(ann, "main: there is no backend");
	rig_send(&ann->client, "ChatMessage", "{'message':'MAIN'}");
	await_notice(ann, "main: fine");
	rig_sync(ann);
	assert_int_equal(rig_count(&ann->client, "ClientReferral"), 0);
	hg_error_set(&section, "[backend.arena]\nurl = %s\n",
		     hg_url_format(hg_sim_server_url(rig->server), url));
	scratch_write("net.conf", section.text);
	ok(CTL("reload"));
	rig_send(&ann->client, "ChatMessage", "{'message':'arena'}");
	rig_await_log(rig, "moving from main to arena");
	rig_stop(rig);
}

TEST(a_removed_backend_is_listed_until_its_last_player_has_left)
{
	const char *config = scratch_write("removed.conf", "");
	struct rig *rig = RIG(.args = ARGS("-c", config, "--metrics", "127.0.0.1:0", "--set",
					   "gateway.public_address=127.0.0.1:5520"));
	char url[HG_URL_TEXT_BYTES];
	struct hg_error section;

	hg_error_set(&section, "[gateway]\nroute = arena\n[backend.arena]\nurl = %s\n",
		     hg_url_format(hg_sim_server_url(rig->server), url));
	scratch_write("removed.conf", section.text);
	ok(CTL("reload"));
	rig_join(rig, 258, "Ann");
	scratch_write("removed.conf", "");
	ok(CTL("reload"));
	assert_contains(ok(CTL("backends")), "arena    draining  1");
	scrape_await(rig, "hygate_backend_players{backend=\"arena\"}", 1);
	ok(CTL("kick", "Ann"));
	assert_null(strstr(ok(CTL("backends")), "arena"));
	rig_stop(rig);
}

TEST(a_drain_ends_at_its_deadline_unless_it_is_resumed)
{
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	assert_int_equal(CTL("drain", "--within", "0s").status, 2);
	ok(CTL("drain", "--within", "10m"));
	await_notice(ann, "shuts down in 10 min");
	assert_int_equal(CTL("resume", "mars").status, 1);
	assert_contains(ok(CTL("resume", "main")), "still draining");
	ok(CTL("resume"));
	await_notice(ann, "called off");
	rig_join(rig, 258, "Bob");
	ok(CTL("drain", "--within", "100ms"));
	RIG_UNTIL(rig, child_has_ended(&rig->gateway));
	assert_true(rig_await_reason(ann)[0]);
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_tables_metrics_the_history_and_recordings_have_the_backend),
		cmocka_unit_test(a_script_moves_a_player_or_learns_why_not),
		cmocka_unit_test(a_removed_backend_is_listed_until_its_last_player_has_left),
		cmocka_unit_test(a_drain_ends_at_its_deadline_unless_it_is_resumed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
