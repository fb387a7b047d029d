#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "gateway/services/control/protocol.h"
#include "gateway/services/control/socket.h"
#include "gateway/state/history/history.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

#define CTL(...) run_hygate(ARGS("ctl", "--state-dir", scratch_path("state"), __VA_ARGS__), NULL)
/* A gateway with a state folder of its own, which is expected not to start. */
#define RUN_SECOND(...)                                                                                      \
	run_hygate(ARGS("run", "--auth", "none", "--listen", "quic://127.0.0.1:0", "--backend",              \
			"quic://127.0.0.1:1", "--state-dir", scratch_path("second"), __VA_ARGS__),           \
		   NULL)

static const char *ok(struct outcome outcome)
{
	if (outcome.status)
		fail_msg("status %d: %s", outcome.status, outcome.log);
	return outcome.out;
}

static void assert_fails(struct outcome outcome, int status, const char *words)
{
	assert_contains(outcome.log, words);
	assert_int_equal(outcome.status, status);
}

static const char *socket_path(void)
{
	return scratch_path("state/control.sock");
}

/* A client of our own that has sent this. */
static int send_raw(struct hg_span bytes)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	struct hg_error err;

	assert_true(fd >= 0 && hg_control_address(socket_path(), &address, &err));
	assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
	assert_int_equal(send(fd, bytes.p, bytes.len, MSG_NOSIGNAL), bytes.len);
	return fd;
}

static const char *raw_answer(const char *request)
{
	static char answer[1024];
	int fd = send_raw(hg_span_of(request));

	shutdown(fd, SHUT_WR);
	memset(answer, 0, sizeof answer);
	assert_true(read(fd, answer, sizeof answer - 1) > 0);
	close(fd);
	return answer;
}

static bool is_heard(struct rig_player *player)
{
	rig_forget(&player->server);
	rig_send(&player->client, "ChatMessage", "{'message': 'hello'}");
	rig_sync(player);
	return rig_count(&player->server, "ChatMessage");
}

TEST(bad_usage_names_the_word_and_needs_no_gateway)
{
	assert_fails(CTL("--json"), 2, "give a verb");
	assert_fails(CTL("dump", "Ann"), 2, "did you mean \"record dump\"?");
	assert_fails(CTL("playres"), 2, "no verb \"playres\"; did you mean \"players\"?");
	assert_fails(CTL("record"), 2, "start, stop, dump, list");
	assert_fails(CTL("kick"), 2, "kick needs PLAYER");
	assert_fails(CTL("kick", " "), 2, "empty");
	assert_fails(CTL("state", "Ann", "Bob"), 2, "\"Bob\"");
	assert_fails(CTL("ban", "Ann", "--for", "2"), 2, "not \"2\"");
	assert_fails(CTL("kick", "Ann", "--for", "2h"), 2, "--for goes with");
	assert_fails(CTL("say", "caf\xe9"), 2, "not UTF-8");
	assert_fails(CTL("players"), 1, socket_path());
}

TEST(help_lists_every_verb)
{
	const char *help = ok(CTL("--help"));

	for (const struct hg_verb *verb = hg_verbs; verb->name; verb++)
		assert_contains(help, strchr(verb->name, ' ') ? strchr(verb->name, ' ') + 1 : verb->name);
}

TEST(a_player_is_found_by_name_uuid_or_connection)
{
	struct rig *rig = RIG(.auth = true);
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *bob = rig_join(rig, 51, "Bob"),
			  *cy = rig_join(rig, 20, "Cy");
	char uuid[HG_UUID_TEXT_BYTES];

	assert_int_equal(
		sscanf(ok(CTL("players", "--json")), "{\"conn\":1,\"player\":\"Ann\",\"uuid\":\"%36s", uuid),
		1);
	assert_contains(ok(CTL("status")), "players      3\n");
	assert_fails(CTL("kick", "Anne"), 1, "no player \"Anne\" is online; did you mean \"Ann\"?");
	assert_fails(CTL("mute", "Zed"), 1, "give the uuid");
	ok(CTL("kick", uuid));
	assert_contains(rig_await_reason(ann), "kicked");
	ok(CTL("kick", "bOB", "take", "a break"));
	assert_string_equal(rig_await_reason(bob), "take a break");
	assert_string_equal(ok(CTL("kick", "#3")), "Kicked Cy.\n");
	rig_await_close(&cy->client);
	assert_string_equal(ok(CTL("players")), "Nobody is online.\n");
	assert_string_equal(ok(CTL("players", "--json")), "");
	assert_contains(ok(CTL("history", "bob")), "reason: take a break");
	assert_contains(ok(CTL("history", "127.0.0.1")), ": take a break\n");
	assert_contains(ok(CTL("whois", uuid, "--json")), "\"names\":[\"Ann\"]");
	assert_contains(ok(CTL("forget", "ann")), "What remains: a ban or mute in force, recordings");
	assert_fails(CTL("whois", uuid), 1, "is known");
	assert_fails(CTL("history", "Ann"), 1, "nothing about");
	assert_fails(CTL("history", "Nobody"), 1, "Nobody");
	rig_stop(rig);
}

TEST(namesakes_are_told_apart_by_connection)
{
	struct rig *rig = RIG(0);

	rig_join(rig, 51, "Twin");
	rig_join(rig, 51, "twin");
	assert_fails(CTL("kick", "Twin"), 1, "2 players go by \"Twin\"");
	ok(CTL("kick", "#2"));
	assert_contains(ok(CTL("kick", "twin", "--json")), "\"conn\":1");
	rig_stop(rig);
}

TEST(a_ban_keeps_the_uuid_and_kicks_whoever_it_applies_to)
{
	struct rig *rig = RIG(.auth = true);
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *bob = rig_join(rig, 51, "Bob");

	assert_contains(ok(CTL("ban", "ann", "--for", "2h", "no\x1b[2Jmore")), "Banned Ann for 2 h");
	assert_contains(rig_await_reason(ann), "banned from this server for another");
	assert_contains(ok(CTL("bans", "--json")), "\"target\":\"Ann\",\"uuid\":\"");
	assert_contains(ok(CTL("bans")), "no\\x1b[2Jmore\n");
	assert_true(is_heard(bob));
	assert_fails(CTL("ban", "127.0.0.300"), 1, "127.0.0.300");
	assert_contains(ok(CTL("ban", "127.0.0.0/8")), "Kicked: 1.");
	assert_contains(rig_await_reason(bob), "banned");
	ok(CTL("unban", "127.0.0.0/8"));
	ok(CTL("unban", "ANN"));
	assert_fails(CTL("unban", "Ann"), 1, "no ban of Ann");
	rig_join(rig, 258, "Ann");
	rig_stop(rig);
}

TEST(a_name_that_looks_like_a_range_bans_only_its_player)
{
	struct rig *rig = RIG(0);
	struct rig_player *sly = rig_join(rig, 51, "127.0.0.0/8"), *bob = rig_join(rig, 51, "Bob");
	char uuid[HG_UUID_TEXT_BYTES];

	assert_int_equal(sscanf(ok(CTL("ban", "#1")), "Banned %36s", uuid), 1);
	rig_await_close(&sly->client);
	assert_true(is_heard(bob));
	ok(CTL("unban", uuid));
	rig_stop(rig);
}

TEST(mute_and_say_are_in_force_on_return)
{
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	rig_forget(&ann->client);
	ok(CTL("say", "back", "in 5%s"));
	assert_contains(rig_json(rig, rig_await(&ann->client, "ServerMessage")->view), "back in 5%s");
	assert_fails(CTL("mute", "Nobody"), 1, "Nobody");
	ok(CTL("mute", "#1", "--for", "10m"));
	assert_false(is_heard(ann));
	assert_contains(ok(CTL("players", "--json")), "\"muted\":true");
	ok(CTL("unmute", "ann"));
	assert_true(is_heard(ann));
	rig_await_log(rig, "ctl unmute, by ");
	rig_stop(rig);
}

TEST(reload_reports_errors_and_rules_count_hits)
{
	struct rig *rig = RIG(.rules = "quiet: drop ChatMessage\n");
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	assert_false(is_heard(ann));
	assert_string_equal(ok(CTL("rules")), "LINE  RULE   ACTION  HITS\n1     quiet  drop    1\n");
	scratch_write("rig.rules", "drop ChatMesage\n");
	assert_fails(CTL("reload"), 1, "rig.rules:1:");
	assert_false(is_heard(ann));
	scratch_write("rig.rules", "drop ChatMessage if message has []");
	assert_contains(ok(CTL("reload")), "rig.rules:1:33: this word list is empty");
	assert_true(is_heard(ann));
	rig_stop(rig);
}

TEST(the_store_answers_questions)
{
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	rig_send(&ann->server, "EntityUpdates", "{'removed': [4242]}");
	rig_sync(ann);
	assert_contains(ok(CTL("state", "Ann")), "POSITION");
	assert_contains(ok(CTL("state", "Ann", "--json")), "\"entities\":[{");
	assert_contains(ok(CTL("why", "Ann", "4242")), "4242");
	assert_contains(ok(CTL("why", "Ann", "--", "-5000,70,4")), "-5000");
	assert_contains(ok(CTL("why", "Ann", "-5000,70,4", "--json")), "Block -5000,70,4 ");
	assert_contains(ok(CTL("why", "Ann", "-5000", "70", "-4")), "Block -5000,70,-4 ");
	assert_contains(ok(CTL("findings", "--json")), "\"entity\":4242");
	assert_contains(ok(CTL("findings", "Ann")), "warning");
	assert_contains(ok(CTL("ping", "--json")), "\"raw\":{");
	assert_contains(ok(CTL("ping", "Ann")), "\nAnn ");
	rig_stop(rig);
}

TEST(why_cites_a_player_who_sees_a_missing_entity)
{
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *bob = rig_join(rig, 258, "Bob");
	const char *appears = "{'updates': [{'networkId': 4242, 'updates': [{'$type': 'NameplateUpdate', "
			      "'text': 'Rex'}]}]}";

	rig_send(&bob->server, "EntityUpdates", appears);
	rig_sync(bob);
	assert_contains(ok(CTL("why", "Ann", "4242")), "Bob, ");
	assert_contains(ok(CTL("why", "Ann", "Rex")), "Bob, ");
	rig_send(&ann->server, "EntityUpdates", appears);
	rig_sync(ann);
	assert_null(strstr(ok(CTL("why", "Ann", "4242")), "Bob, "));
	rig_stop(rig);
}

TEST(drain_admits_nobody_and_exits_after_the_last_player)
{
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	ok(CTL("drain"));
	assert_contains(rig_await_reason(rig_dial(rig, 258, "Bob")), "restart");
	assert_true(is_heard(ann));
	assert_contains(ok(CTL("status", "--json")), "\"draining\":true");
	rig_stop_server(rig);
	RIG_UNTIL(rig, child_has_ended(&rig->gateway));
	assert_int_equal(rig->gateway.status, 0);
	assert_int_not_equal(access(socket_path(), F_OK), 0);
	rig_stop(rig);
}

TEST(bad_requests_get_an_error_and_idle_clients_lock_nobody_out)
{
	static char endless[HG_CONTROL_REQUEST_BYTES + 1];
	struct rig *rig = RIG(0);
	int idle[100];
	char byte;

	assert_contains(raw_answer("{\"version\":1,\"verb\":\"players\"}\r\n"), "\"errors\":[]");
	assert_contains(raw_answer("\xff{\n"), "one line of JSON");
	assert_contains(raw_answer("{\"version\":2,\"verb\":\"players\"}"), "speaks version 1");
	assert_contains(raw_answer("{\"version\":1,\"verb\":\"kick\",\"args\":[1]}\n"), "strings");
	assert_contains(raw_answer("{\"version\":1,\"verb\":\"drain\",\"by\":\"root\"}\n"), "not a request");
	assert_contains(raw_answer(memset(endless, '[', sizeof endless - 1)), "bytes at most");
	for (size_t i = 0; i < HG_COUNT(idle); i++)
		idle[i] = send_raw(hg_span_of("{"));
	ok(CTL("status"));
	assert_true(read(idle[0], &byte, 1) <= 0);
	rig_stop(rig);
	for (size_t i = 0; i < HG_COUNT(idle); i++)
		close(idle[i]);
}

static bool add_lines(void *user, struct hg_sql *sql)
{
	(void)user;
	return HG_SQL_RUN(
		sql,
		"WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT $1) "
		"INSERT INTO history SELECT 0, $2 - n, n, 0, 'chat', NULL, NULL, NULL, "
		"iif(n = $1 - 1, 'needle', 'hay'), json_object('event', 'chat', 'text', 'line ' || n) FROM "
		"numbers",
		hg_sql_int(INT64_C(3) * HG_HISTORY_SLICE_ROWS), hg_sql_int(hg_unix_us()));
}

TEST(a_search_reaches_the_oldest_of_many_slices)
{
	struct rig *rig = RIG(0);
	struct hg_records *records = hg_records_new();
	struct hg_error err;
	struct hg_database *database = hg_database_open(scratch_path("state/state.db"), records, &err);

	assert_true(database && hg_database_write(database, add_lines, NULL, &err));
	hg_database_close(database);
	hg_records_free(records);
	assert_contains(ok(CTL("search", "needle")), "line 11999");
	assert_fails(CTL("search", "thread"), 1, "no chat with");
	/* A client that leaves, and a gateway that stops, during a search. */
	close(send_raw(hg_span_of("{\"version\":1,\"verb\":\"search\",\"args\":[\"thread\"]}\n")));
	rig_stop(rig);
}

TEST(the_mode_ignores_the_umask)
{
	char group[64];
	struct stat file;

	snprintf(group, sizeof group, "gateway.control_group=%u", (unsigned)getegid());
	for (int shared = 0; shared < 2; shared++) {
		mode_t before = umask(shared ? 077 : 0);
		struct rig *rig = RIG(.args = shared ? ARGS("--set", group) : NULL);

		umask(before);
		assert_int_equal(stat(socket_path(), &file), 0);
		assert_int_equal(file.st_mode & 07777, shared ? 0660 : 0600);
		rig_stop(rig);
	}
	assert_fails(RUN_SECOND("--set", "gateway.control_group=no-such-group"), 1, "no-such-group");
}

TEST(only_a_stale_socket_is_replaced)
{
	const char *precious = scratch_write("precious", "text");
	struct rig *rig = RIG(0);
	struct child second = { 0 };

	assert_fails(RUN_SECOND("--control", precious), 1, precious);
	assert_int_equal(access(precious, F_OK), 0);
	assert_fails(RUN_SECOND("--control", scratch_path("missing/ctl")), 1, "missing/ctl");
	assert_fails(RUN_SECOND("--control", socket_path()), 1, socket_path());
	ok(CTL("status"));
	rig_stop(rig);

	child_start(&second,
		    ARGS("run", "--auth", "none", "--listen", "quic://127.0.0.1:0", "--backend",
			 "quic://127.0.0.1:1", "--state-dir", scratch_path("state")),
		    NULL);
	while (!strstr(child_log(&second), "listening on")) {
		assert_false(child_has_ended(&second));
		usleep(1000);
	}
	kill(second.pid, SIGKILL);
	child_wait(&second);
	child_fini(&second);
	assert_fails(CTL("status"), 1, "stale");
	rig = RIG(0);
	ok(run_hygate(
		ARGS("ctl", "status", "-c", scratch_write("hygate.conf", "[gateway]\nstate_dir = state\n")),
		NULL));
	rig_stop(rig);
}

TEST(a_default_path_that_is_too_long_costs_only_the_socket)
{
	char name[120] = { 0 };
	const char *folder = scratch_path(memset(name, 'x', sizeof name - 1));
	struct rig *rig = RIG(.args = ARGS("--state-dir", folder));

	rig_await_log(rig, "without a control socket");
	assert_fails(CTL("status", "--state-dir", folder), 1, "too long");
	assert_fails(RUN_SECOND("--control", folder), 1, "too long");
	rig_stop(rig);
}

TEST(recordings_start_stop_and_dump)
{
	const char *live = scratch_path("ann.pcapng"), *dump = scratch_path("dump.pcapng");
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	assert_fails(CTL("record", "stop"), 1, "no recording");
	assert_contains(ok(CTL("record", "start", "Ann", "--file", live)), live);
	assert_true(is_heard(ann));
	assert_contains(ok(CTL("record", "list")), live);
	assert_contains(ok(CTL("record", "stop", "Ann")), live);
	assert_contains(ok(run_hygate(ARGS("read", live), NULL)), "hello");
	assert_fails(CTL("record", "dump", "Ann", "--file", live), 1, live);
	ok(CTL("record", "dump", "Ann", "--file", dump));
	assert_contains(ok(run_hygate(ARGS("read", dump), NULL)), "hello");
	assert_contains(ok(CTL("record", "start")), "state/recordings/");
	rig_stop(rig);
}

TEST(a_chat_line_that_does_not_decode_costs_only_the_muted_their_connection)
{
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *eve = rig_join(rig, 258, "Eve");
	struct hg_buf spoilt = { 0 };

	hg_buf_add(&spoilt, rig_frame(&ann->client, "ChatMessage", "{'message':'hello'}"));
	spoilt.p[spoilt.len - 1] = 0xff;
	ok(CTL("mute", "Eve"));
	rig_send_raw(&ann->client, HG_STREAM_DEFAULT, hg_buf_span(&spoilt));
	rig_send_raw(&eve->client, HG_STREAM_DEFAULT, hg_buf_span(&spoilt));
	assert_true(hg_span_equal(rig_await(&ann->server, "ChatMessage")->frame, hg_buf_span(&spoilt)));
	assert_contains(rig_await_reason(eve), "cannot take");
	rig_await_close(&eve->server);
	assert_int_equal(rig_count(&eve->server, "ChatMessage"), 0);
	rig_sync(ann);
	hg_buf_fini(&spoilt);
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_usage_names_the_word_and_needs_no_gateway),
		cmocka_unit_test(help_lists_every_verb),
		cmocka_unit_test(a_player_is_found_by_name_uuid_or_connection),
		cmocka_unit_test(namesakes_are_told_apart_by_connection),
		cmocka_unit_test(a_ban_keeps_the_uuid_and_kicks_whoever_it_applies_to),
		cmocka_unit_test(a_name_that_looks_like_a_range_bans_only_its_player),
		cmocka_unit_test(mute_and_say_are_in_force_on_return),
		cmocka_unit_test(reload_reports_errors_and_rules_count_hits),
		cmocka_unit_test(the_store_answers_questions),
		cmocka_unit_test(why_cites_a_player_who_sees_a_missing_entity),
		cmocka_unit_test(drain_admits_nobody_and_exits_after_the_last_player),
		cmocka_unit_test(bad_requests_get_an_error_and_idle_clients_lock_nobody_out),
		cmocka_unit_test(a_search_reaches_the_oldest_of_many_slices),
		cmocka_unit_test(the_mode_ignores_the_umask),
		cmocka_unit_test(only_a_stale_socket_is_replaced),
		cmocka_unit_test(a_default_path_that_is_too_long_costs_only_the_socket),
		cmocka_unit_test(recordings_start_stop_and_dump),
		cmocka_unit_test(a_chat_line_that_does_not_decode_costs_only_the_muted_their_connection),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
