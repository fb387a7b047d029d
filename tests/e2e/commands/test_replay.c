#include <jansson.h>
#include <signal.h>
#include <stdio.h>

#include "tests/support/rig.h"
#include "tests/support/test.h"

#define QUIC "captures/samples/quic-258.pcapng"
#define TCP "captures/samples/tcp-51.pcapng"

#define SERVER(...) RIG(.direct = true, .strict = true, __VA_ARGS__)

static struct child replay;

static void start(const struct hg_url *url, const char *const *args)
{
	char to[HG_URL_TEXT_BYTES];
	const char *all[16] = { "replay", "--to", hg_url_format(url, to) };

	for (size_t i = 0; args[i]; i++)
		all[3 + i] = args[i];
	child_fini(&replay);
	child_start(&replay, all, NULL);
}

static int finish(struct rig *rig)
{
	RIG_UNTIL(rig, child_has_ended(&replay));
	return child_wait(&replay);
}

static const char *play_well(struct rig *rig, const char *const *args)
{
	start(&rig->url, args);

	int status = finish(rig);

	assert_string_equal(child_log(&replay), "");
	assert_int_equal(status, 0);
	rig_assert_no_violations(rig);
	return child_out(&replay);
}

static void play_badly(struct rig *rig, const char *const *args, const char *why)
{
	start(&rig->url, args);
	assert_int_equal(finish(rig), 1);
	assert_contains(child_log(&replay), why);
	assert_string_equal(child_out(&replay), "");
}

static const struct hg_sim_totals *totals(struct rig *rig)
{
	return hg_sim_server_totals(rig->server);
}

/* The rig taps a connection only for a player that it waits for, so one is made and then sent away. */
static struct rig_player *tap_next_connection(struct rig *rig)
{
	struct rig_player *player = rig_dial_mute(rig, 258);

	RIG_UNTIL(rig, player->at_server);
	hg_bot_leave(player->bot);
	rig_await_close(&player->server);
	player->at_server = NULL;
	player->server.closed = false;
	return player;
}

/* Starts a replay of Ada, slow enough for the test to act as her server. */
static struct rig_player *meet_ada(struct rig *rig)
{
	struct rig_player *ada = tap_next_connection(rig);

	start(&rig->url, ARGS(QUIC, "--conn", "1", "--speed", "0.01"));
	RIG_UNTIL(rig, totals(rig)->teleports_acknowledged);
	rig_forget(&ada->server);
	return ada;
}

static double number_in(const char *line, const char *key)
{
	json_t *row = json_loads(line, JSON_DISABLE_EOF_CHECK, NULL);
	double number = json_number_value(json_object_get(row, key));

	assert_non_null(json_object_get(row, key));
	json_decref(row);
	return number;
}

TEST(every_connection_is_played_at_its_own_pace_and_the_chat_arrives)
{
	struct rig *rig = SERVER(.live = true);
	const char *out = play_well(rig, ARGS(QUIC, "--json"));

	assert_int_equal(totals(rig)->joins, 2);
	assert_int_equal(totals(rig)->chat_lines, 5);
	assert_true(totals(rig)->pongs >= 3);
	assert_contains(out, "\"Bramble\"");
	assert_contains(out, "99a563ab-2f6e-21e9-6998-f9fddd2a2bab");
	assert_true(number_in(out, "sent") > 10);
	assert_true(number_in(out, "sent") == number_in(out, "scripted"));
	assert_true(number_in(out, "seconds") > 1.2);
	rig_stop(rig);
}

TEST(a_capture_plays_over_any_transport_and_gets_the_same_chat)
{
	for (enum hg_scheme scheme = HG_QUIC; scheme <= HG_TLS; scheme++) {
		struct rig *rig = SERVER(.live = true, .listen = scheme, .backend = scheme);
		const char *out = play_well(rig, ARGS(TCP, "--speed", "100x"));

		assert_contains(out, "connection 1, Cinder, build 51: sent ");
		assert_contains(out, "recorded     live  packets from the server\n");
		assert_contains(out, "no difference in chat lines");
		assert_null(strstr(out, "ending"));
		assert_int_equal(totals(rig)->chat_lines, 3);
		rig_stop(rig);
	}
}

TEST(copies_are_players_of_their_own)
{
	struct rig *rig = SERVER();
	const char *out =
		play_well(rig, ARGS(QUIC, "--conn", "2", "--clients", "3", "--speed", "50", "--json"));
	const char *uuid = out;
	char first[48];

	assert_int_equal(totals(rig)->joins, 3);
	assert_int_equal(totals(rig)->chat_lines, 9);
	assert_contains(out, "\"Bramble_2\"");
	assert_contains(out, "\"Bramble_3\"");
	assert_null(strstr(out, "\"Ada\""));
	for (int i = 0; i < 3; i++) {
		assert_non_null(uuid = strstr(uuid, "\"uuid\""));
		snprintf(first, sizeof first, "%.44s", uuid++);
		assert_null(strstr(uuid, first));
	}
	rig_stop(rig);
}

TEST(rules_decide_what_is_sent_and_the_summary_shows_the_difference)
{
	struct rig *rig = SERVER(.live = true);
	const char *rules = scratch_write(
		"replay.rules", "drop ChatMessage if message contains \"banned_word\"\n"
				"set ChatMessage.message = \"Dry.\" if message contains \"water\"\n");
	const char *out = play_well(rig, ARGS(TCP, "--rules", rules, "--speed", "50"));

	assert_int_equal(totals(rig)->chat_lines, 2);
	assert_contains(out, "3        2  ServerMessage\n");
	assert_contains(out, "1        0  Cinder: Have you heard the banned_word?\n");
	assert_contains(out, "0        1  Cinder: Dry.\n");
	assert_null(strstr(out, "Hello"));
	rig_stop(rig);
}

TEST(a_password_comes_from_a_file_or_the_environment)
{
	struct rig *rig = SERVER(.password = "open sesame");

	play_badly(rig, ARGS(TCP), "--password-file");
	play_badly(rig, ARGS(TCP, "--password-file", scratch_write("wrong", "barley")),
		   "rejects the password");
	play_badly(rig, ARGS(TCP, "--password-file", scratch_write("empty", "\n")), "on one line");
	play_well(rig,
		  ARGS(TCP, "--speed", "50", "--password-file", scratch_write("right", "open sesame\r\n")));
	setenv("HYGATE_REPLAY_PASSWORD", "open sesame", true);
	play_well(rig, ARGS(QUIC, "--speed", "50"));
	unsetenv("HYGATE_REPLAY_PASSWORD");
	assert_int_equal(totals(rig)->joins, 3);
	rig_stop(rig);
}

TEST(a_relative_teleport_and_a_new_world_are_answered_and_ctrl_c_gives_the_summary)
{
	struct rig *rig = RIG(.direct = true);
	struct rig_player *ada = meet_ada(rig);
	struct hg_view ack;

	rig_send(&ada->server, "ClientTeleport",
		 "{'teleportId': 7, 'modelTransform': {'position': {'x': 10, 'y': 20, 'z': 30}}}");
	rig_send(&ada->server, "ClientTeleport",
		 "{'teleportId': 8, 'ignoredTransformFields': 1, 'relativeTransformFields': 2,"
		 " 'modelTransform': {'position': {'x': 1, 'y': 2, 'z': 3}}}");
	do
		ack = rig_await(&ada->server, "ClientMovement")->view;
	while (hg_view_int(hg_view_get(ack, "teleportAck.teleportId")) != 8);
	assert_int_equal(hg_view_float(hg_view_get(ack, "absolutePosition.x")), 10);
	assert_int_equal(hg_view_float(hg_view_get(ack, "absolutePosition.y")), 22);
	assert_int_equal(hg_view_float(hg_view_get(ack, "absolutePosition.z")), 3);

	rig_send(&ada->server, "JoinWorld", "{}");
	assert_true(
		hg_view_bool(hg_view_get(rig_await(&ada->server, "ClientReady")->view, "readyForChunks")));

	kill(replay.pid, SIGINT);
	rig_await(&ada->server, "ClientDisconnect");
	assert_int_equal(finish(rig), 0);
	assert_contains(child_out(&replay), "1        2  JoinWorld\n");
	rig_stop(rig);
}

TEST(a_kick_is_a_result_and_the_servers_text_is_escaped)
{
	struct rig *rig = SERVER();
	struct rig_player *ada = meet_ada(rig);

	rig_send(&ada->server, "ServerMessage", "{'message': {'rawText': 'red \\u001b[31m'}}");
	hg_sim_player_kick(ada->at_server, HG_GAME_NO_ERROR, "Out \x1b[2J you go");
	assert_int_equal(finish(rig), 0);
	assert_contains(child_out(&replay), "live ending: disconnected: Out ");
	assert_contains(child_out(&replay), "0        1  red ");
	assert_null(strchr(child_out(&replay), '\x1b'));
	rig_stop(rig);
}

TEST(a_server_that_authenticates_or_is_not_there_is_a_failure)
{
	struct rig *rig = RIG(.auth = true);

	play_badly(rig, ARGS(QUIC), "--auth-mode insecure");
	rig_stop(rig);

	rig = SERVER(.listen = HG_TCP, .backend = HG_TCP);
	play_badly(rig, ARGS(QUIC, "--conn", "9"), "connection 9");
	play_badly(rig, ARGS(QUIC, "--clients", "1000"), "fewer --clients");
	play_badly(rig, ARGS(scratch_path("missing.pcapng")), "missing.pcapng");
	rig_stop_server(rig);
	play_badly(rig, ARGS(TCP), "cannot play Cinder at tcp://127.0.0.1:");
	rig_stop(rig);
}

TEST(a_recorded_game_replays_without_its_secrets_and_within_the_rate_limit)
{
	enum { ROUNDS = 8, LINES = 100 };
	const char *path = scratch_path("game.pcapng");
	struct rig *rig =
		RIG(.live = true, .auth = true, .rules = "drop ChatMessage if message contains \"rude\"",
		    .args = ARGS("--record", path));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	rig_send(&ann->client, "ChatMessage", "{'message': '/login hunter2'}");
	rig_send(&ann->client, "SetServerAccess", "{'password': 'hunter2'}");
	rig_send(&ann->client, "ChatMessage", "{'message': 'rude'}");
	rig_send(&ann->client, "StreamOpen", "{'type': 'Voice'}");
	rig_send(&ann->client, "VoiceData", "{}");
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t until_ms = uv_now(&rig->loop) + LINES;

		for (int i = 0; i < LINES; i++)
			rig_send(&ann->client, "ChatMessage", "{'message': 'again'}");
		rig_sync(ann);
		RIG_UNTIL(rig, uv_now(&rig->loop) > until_ms);
	}
	rig_stop(rig);

	rig = SERVER(.live = true);
	ann = tap_next_connection(rig);

	const char *out = play_well(rig, ARGS(path, "--speed", "1000"));

	assert_contains(out, ", Ann, build 258: sent ");
	assert_contains(out, "left out for holding a secret: 2\n");
	assert_null(strstr(out, "Ann: again"));
	assert_int_equal(totals(rig)->chat_lines, ROUNDS * LINES);
	assert_int_equal(rig_count(&ann->server, "SetServerAccess"), 0);
	assert_int_equal(rig_await(&ann->server, "VoiceData")->stream, HG_STREAM_VOICE);
	rig_stop(rig);
}

TEST(a_recording_that_begins_in_mid_game_logs_in_as_its_player)
{
	const char *path = scratch_path("late.pcapng"), *socket = scratch_path("late.sock");
	struct rig *rig = RIG(.live = true, .args = ARGS("--control", socket));
	struct rig_player *bob = rig_join(rig, 20, "Bob");

	hg_bot_say(bob->bot, "before");
	while (!strstr(rig_json(rig, rig_await(&bob->client, "ServerMessage")->view), "before"))
		continue;
	assert_int_equal(
		run_hygate(ARGS("ctl", "--control", socket, "record", "start", "--file", path), NULL).status,
		0);
	rig_sync(bob);
	hg_bot_say(bob->bot, "after");
	while (!strstr(rig_json(rig, rig_await(&bob->client, "ServerMessage")->view), "after"))
		continue;
	rig_stop(rig);

	rig = SERVER(.live = true);

	const char *out = play_well(rig, ARGS(path));

	assert_contains(out, ", Bob, build 20: sent ");
	assert_contains(out, "no difference in chat lines");
	assert_null(strstr(out, "JoinWorld"));
	assert_int_equal(totals(rig)->chat_lines, 1);
	rig_stop(rig);
}

TEST(bad_usage_says_what_would_do)
{
	static const char *const speeds[] = { "0", "-1", "nan", "fast", "", "2y" };
	struct outcome outcome = run_hygate(ARGS("replay", QUIC, "--clients", "2"), NULL);
	struct rig *rig = SERVER();

	assert_int_equal(outcome.status, 2);
	assert_contains(outcome.log, "--clients needs --to");
	outcome = run_hygate(ARGS("replay", QUIC, "--build", "258"), NULL);
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.log, "hygate read");
	for (size_t i = 0; i < HG_COUNT(speeds); i++) {
		start(&rig->url, ARGS(QUIC, "--speed", speeds[i]));
		assert_int_equal(finish(rig), 2);
		assert_contains(child_log(&replay), "--speed takes a number");
	}
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_connection_is_played_at_its_own_pace_and_the_chat_arrives),
		cmocka_unit_test(a_capture_plays_over_any_transport_and_gets_the_same_chat),
		cmocka_unit_test(copies_are_players_of_their_own),
		cmocka_unit_test(rules_decide_what_is_sent_and_the_summary_shows_the_difference),
		cmocka_unit_test(a_password_comes_from_a_file_or_the_environment),
		cmocka_unit_test(
			a_relative_teleport_and_a_new_world_are_answered_and_ctrl_c_gives_the_summary),
		cmocka_unit_test(a_kick_is_a_result_and_the_servers_text_is_escaped),
		cmocka_unit_test(a_server_that_authenticates_or_is_not_there_is_a_failure),
		cmocka_unit_test(a_recorded_game_replays_without_its_secrets_and_within_the_rate_limit),
		cmocka_unit_test(a_recording_that_begins_in_mid_game_logs_in_as_its_player),
		cmocka_unit_test(bad_usage_says_what_would_do),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
