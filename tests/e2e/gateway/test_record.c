#include <glob.h>
#include <jansson.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

static const char *control;

#define RECORDING_RIG(rules_, live_, ...)                                                                    \
	(control = scratch_path("record.sock"),                                                              \
	 RIG(.rules = (rules_), .live = (live_), .args = ARGS("--control", control, __VA_ARGS__)))
#define CTL(...) succeed(ARGS("ctl", __VA_ARGS__, "--control", control))

static const char *succeed(const char *const *args)
{
	struct outcome done = run_hygate(args, NULL);

	if (done.status)
		fail_msg("%s gave status %d: %s", args[0], done.status, done.log);
	return done.out;
}

static const char *packets_in(const char *path)
{
	return run_hygate(ARGS("read", path, "--json", "-Y", "not SetChunk"), NULL).out;
}

/* What players typed, without the server's echo of it. */
static const char *chat_in(const char *path)
{
	return succeed(ARGS("read", path, "--json", "-Y", "ChatMessage"));
}

static bool holds(const char *path, const char *text)
{
	struct hg_buf bytes = { 0 };
	struct hg_error err;
	bool found = hg_file_read(path, 64 << 20, &bytes, &err) &&
		     hg_span_contains(hg_buf_span(&bytes), hg_span_of(text));

	hg_buf_fini(&bytes);
	return found;
}

/* What a snapshot keeps of the first line's state. The caller frees it. */
static char *world_of(const char *lines)
{
	static const char *const keys[] = { "id", "name", "model", "position", "health", "components" };
	json_t *state = json_loads(lines, JSON_DISABLE_EOF_CHECK, NULL), *entity, *world = json_array();
	size_t i;

	assert_non_null(state);
	json_array_append(world, json_object_get(state, "player"));
	json_array_append(world, json_object_get(state, "sections"));
	json_array_append(world, json_object_get(state, "inventory"));
	json_array_foreach(json_object_get(state, "entities"), i, entity)
		for (size_t k = 0; k < HG_COUNT(keys); k++)
			json_array_append(world, json_object_get(entity, keys[k]));
	assert_true(json_integer_value(json_object_get(state, "sections")) > 0);
	assert_true(json_array_size(json_object_get(state, "entities")) > 1);

	char *text = json_dumps(world, JSON_COMPACT | JSON_SORT_KEYS);

	json_decref(world);
	json_decref(state);
	return text;
}

/* The game stands still while the test does not wait, once the gateway has read what was under way. */
static char *live_world(const char *player)
{
	char *before = NULL, *now = world_of(CTL("state", player, "--json"));

	while (!before || strcmp(before, now) != 0) {
		free(before);
		before = now;
		usleep(50000);
		now = world_of(CTL("state", player, "--json"));
	}
	free(before);
	return now;
}

static void assert_world(const char *path, const char *expected)
{
	char *world = world_of(succeed(ARGS("read", path, "--state")));

	assert_string_equal(world, expected);
	free(world);
}

static void play(struct rig *rig, struct rig_player *player)
{
	uint64_t until = hg_bot_totals(player->bot)->entity_updates + 40;

	RIG_UNTIL(rig,
		  hg_bot_totals(player->bot)->entity_updates > until && hg_bot_totals(player->bot)->sections);
	rig_sync(player);
}

static void flood(struct rig_player *player, size_t kilobytes)
{
	char json[1100];

	snprintf(json, sizeof json, "{'message': {'rawText': '%01000d'}}", 0);

	struct hg_span frame = rig_frame(&player->server, "ServerMessage", json);

	for (size_t i = 1; i <= kilobytes; i++) {
		rig_send_raw(&player->server, 0, frame);
		if (i % 200 == 0)
			rig_sync(player);
	}
	rig_sync(player);
}

static void say(struct rig_player *player, const char *line)
{
	hg_bot_say(player->bot, line);
	rig_sync(player);
}

static size_t count_files(const char *pattern, char first[static 512])
{
	glob_t found;
	size_t count = glob(scratch_path(pattern), 0, NULL, &found) ? 0 : found.gl_pathc;

	snprintf(first, 512, "%s", count ? found.gl_pathv[0] : "");
	globfree(&found);
	return count;
}

TEST(a_whole_game_a_late_start_and_a_dump_all_read_back_as_the_game)
{
	const char *whole = scratch_path("whole.pcapng"), *late = scratch_path("late.pcapng"),
		   *dump = scratch_path("dump.pcapng");
	struct rig *rig = RECORDING_RIG(NULL, true, "--record", whole);
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	play(rig, ann);
	say(ann, "early");
	CTL("record", "start", "Ann", "--file", late);
	play(rig, ann);

	char *world = live_world("Ann");

	CTL("record", "dump", "Ann", "--file", dump);
	CTL("record", "stop");
	assert_world(whole, world);
	assert_world(late, world);
	assert_world(dump, world);
	assert_contains(chat_in(whole), "\"early\"");
	assert_contains(chat_in(dump), "\"early\"");
	assert_null(strstr(chat_in(late), "\"early\""));
	assert_int_equal(
		run_hygate(ARGS("ctl", "record", "start", "--file", late, "--control", control), NULL).status,
		1);
	assert_world(late, world);
	free(world);
	rig_stop(rig);
}

TEST(a_recording_of_everyone_has_them_all_once_its_command_returns)
{
	enum { PLAYERS = 24 };
	const char *path = scratch_path("all.pcapng");
	struct rig *rig = RECORDING_RIG(NULL, true, "--workers", "1");
	struct rig_player *players[PLAYERS];
	static char names[PLAYERS][16];

	for (int i = 0; i < PLAYERS; i++) {
		snprintf(names[i], sizeof names[i], "Player%02d", i);
		players[i] = rig_join(rig, 258, names[i]);
	}
	play(rig, players[PLAYERS - 1]);
	CTL("record", "start", "--file", path);
	for (int i = PLAYERS - 1; i >= 0; i--)
		say(players[i], "here");
	CTL("record", "stop");

	const char *chat = chat_in(path);

	for (int i = 0; i < PLAYERS; i++)
		assert_contains(chat, names[i]);
	rig_stop(rig);
}

TEST(one_players_recording_has_nobody_else_and_ends_with_them)
{
	const char *path = scratch_path("ann.pcapng");
	struct rig *rig = RECORDING_RIG(NULL, false, "--workers", "2");
	struct rig_player *ann = rig_join(rig, 51, "Ann"), *bob = rig_join(rig, 258, "Bob");

	CTL("record", "start", "Ann", "--file", path);
	say(ann, "from ann");
	say(bob, "from bob");
	assert_contains(CTL("record", "list"), "ann.pcapng");
	hg_bot_leave(ann->bot);
	RIG_UNTIL(rig, !strstr(CTL("record", "list"), "ann.pcapng"));
	assert_contains(packets_in(path), "from ann");
	assert_null(strstr(packets_in(path), "\"player\":\"Bob\""));
	rig_stop(rig);
}

TEST(rotated_files_stand_alone_and_are_capped)
{
	const char *path = scratch_path("turn.pcapng");
	struct rig *rig = RECORDING_RIG(NULL, true, "--record", path, "--set", "record.max_megabytes=1",
					"--set", "record.max_files=3");
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	char first[512];

	play(rig, ann);
	flood(ann, 5000);
	play(rig, ann);

	char *world = live_world("Ann");

	CTL("record", "stop");
	assert_int_equal(count_files("turn.pcapng*", first), 3);
	assert_world(path, world);
	assert_true(holds(scratch_path("turn.pcapng.2"), "\"snapshot\":true"));
	free(world_of(succeed(ARGS("read", scratch_path("turn.pcapng.2"), "--state"))));
	free(world);
	rig_stop(rig);
}

TEST(a_crowd_that_moves_to_the_next_file_by_turns_loses_nothing)
{
	enum { PLAYERS = 24, ROUNDS = 4 };
	const char *path = scratch_path("crowd.pcapng"), *older = scratch_path("crowd.pcapng.1");
	struct rig *rig = RECORDING_RIG(NULL, true, "--workers", "1", "--set", "record.max_megabytes=1",
					"--set", "record.max_files=100");
	struct rig_player *players[PLAYERS];
	static char names[PLAYERS][16];
	size_t lines = 0;
	glob_t files;

	for (int i = 0; i < PLAYERS; i++) {
		snprintf(names[i], sizeof names[i], "Player%02d", i);
		players[i] = rig_join(rig, 258, names[i]);
	}
	play(rig, players[PLAYERS - 1]);
	CTL("record", "start", "--file", path);
	for (int round = 0; round < ROUNDS; round++) {
		flood(players[0], 400);
		for (int i = 0; i < PLAYERS; i++)
			hg_bot_say(players[i]->bot, "here");
		for (int i = 0; i < PLAYERS; i++)
			rig_sync(players[i]);
	}
	CTL("record", "stop");
	rig_stop(rig);
	assert_int_equal(access(older, F_OK), 0);
	assert_int_equal(glob(scratch_path("crowd.pcapng*"), 0, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		struct outcome done =
			run_hygate(ARGS("read", files.gl_pathv[i], "--json", "-Y", "ChatMessage"), NULL);

		assert_null(strstr(done.log, "record(s)"));
		for (const char *at = done.out; (at = strstr(at, "\"here\"")); at++)
			lines++;
	}
	globfree(&files);
	assert_int_equal(lines, PLAYERS * ROUNDS);
}

static bool dump_holds(struct rig *rig, struct rig_player *player, const char *path, const char *text)
{
	play(rig, player);
	unlink(path);
	CTL("record", "dump", hg_bot_name(player->bot), "--file", path);
	return holds(path, text);
}

TEST(a_dump_is_right_after_its_window_moved_on_and_when_memory_ran_out)
{
	const char *moved = scratch_path("moved.pcapng"), *starved = scratch_path("starved.pcapng");
	struct rig *rig = RECORDING_RIG(NULL, true, "--set", "record.flight_seconds=1");
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	say(ann, "long ago");
	RIG_UNTIL(rig, !dump_holds(rig, ann, moved, "long ago"));
	unlink(moved);

	char *world = live_world("Ann");

	CTL("record", "dump", "Ann", "--file", moved);
	assert_world(moved, world);
	assert_true(holds(moved, "\"snapshot\":true"));
	free(world);
	rig_stop(rig);

	rig = RECORDING_RIG(NULL, true, "--set", "record.flight_megabytes=1");
	ann = rig_join(rig, 258, "Ann");
	say(ann, "long ago");
	play(rig, ann);
	flood(ann, 2000);
	world = live_world("Ann");
	CTL("record", "dump", "Ann", "--file", starved);
	assert_world(starved, world);
	assert_false(holds(starved, "long ago"));
	free(world);
	rig_stop(rig);
}

TEST(a_rule_dumps_once_a_minute_with_the_packet_that_set_it_off)
{
	char *setting = hg_format("record.dir=%s", scratch_path("dumps")), first[512];

	for (int i = 0; i < 100; i++) {
		snprintf(first, sizeof first, "dumps/incident-2000%04dZ-conn1.pcapng", i);
		scratch_write(first, "");
	}

	struct rig *rig =
		RECORDING_RIG("dump ChatMessage if message contains \"bug\"", false, "--set", setting);
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	say(ann, "a bug");
	rig_await_log(rig, "incident-20000000Z-conn1.pcapng, the oldest");
	rig_await_log(rig, "saved ");
	say(ann, "another bug");
	rig_stop(rig);
	assert_int_equal(count_files("dumps/*", first), 100);
	assert_int_equal(count_files("dumps/incident-*T*", first), 1);
	assert_contains(packets_in(first), "a bug");
	free(setting);
}

TEST(a_ban_by_staff_or_a_rule_saves_a_dump_and_the_player_can_still_be_dumped)
{
	char *setting = hg_format("record.dir=%s", scratch_path("banned")), first[512];
	const char *late = scratch_path("late-dump.pcapng");
	struct rig *rig = RECORDING_RIG("drop ChatMessage if message contains \"spam\" then ban 1h", false,
					"--set", setting);

	say(rig_join(rig, 258, "Ann"), "a threat");
	assert_contains(CTL("ban", "Ann", "--json"), "banned/ban-");
	RIG_UNTIL(rig, count_files("banned/ban-*", first) == 1);
	assert_contains(CTL("record", "dump", "ann", "--file", late, "--json"), "\"seconds\"");
	assert_contains(chat_in(late), "a threat");
	assert_null(strstr(CTL("ban", "Zed", "--json"), "\"path\""));

	hg_bot_say(rig_join(rig, 258, "Bob")->bot, "some spam");
	RIG_UNTIL(rig, count_files("banned/ban-*-conn2.*", first) == 1);
	assert_contains(CTL("history", "Bob", "--json"), first);
	CTL("unban", "Ann,Bob,Zed");
	rig_stop(rig);
	assert_contains(chat_in(first), "some spam");
	free(setting);
}

TEST(a_command_says_which_of_its_bans_got_no_dump)
{
	char *setting = hg_format("record.dir=%s", scratch_path("wave"));
	struct rig *rig = RECORDING_RIG(NULL, false, "--set", setting);
	static char names[102][16];
	struct hg_buf all = { 0 };

	for (size_t i = 0; i < HG_COUNT(names); i++) {
		snprintf(names[i], sizeof names[i], "Bot%03zu", i);
		rig_join(rig, 51, names[i]);
		hg_buf_printf(&all, "%s%s", i ? "," : "", names[i]);
	}

	struct outcome done = run_hygate(ARGS("ctl", "ban", hg_buf_text(&all), "--control", control), NULL);

	assert_contains(done.log, "none for the last 2 of these bans, from Bot100 on");
	CTL("record", "dump", "Bot101", "--file", scratch_path("last.pcapng"));
	hg_buf_fini(&all);
	free(setting);
	rig_stop(rig);
}

TEST(a_warning_dumps_only_when_asked_to)
{
	char *setting = hg_format("record.dir=%s", scratch_path("warned")), first[512];

	for (size_t asked = 0; asked < 2; asked++) {
		struct rig *rig =
			RECORDING_RIG(NULL, false, "--set", setting, "--set",
				      asked ? "record.dump_on_warning=true" : "record.dump_on_warning=false");
		struct rig_player *ann = rig_join(rig, 258, "Ann");

		rig_send(&ann->server, "EntityUpdates", "{'removed': [4242]}");
		rig_await_log(rig, "4242");
		rig_stop(rig);
		assert_int_equal(count_files("warned/*", first), asked);
	}
	assert_contains(run_hygate(ARGS("read", first, "--findings"), NULL).out, "removed_unknown_entity");
	free(setting);
}

TEST(a_schema_that_is_not_bundled_is_in_every_file)
{
	const char *path = scratch_path("own.pcapng"), *dump = scratch_path("own-dump.pcapng");
	struct hg_buf layout = { 0 };
	struct hg_error err;

	assert_true(hg_file_read("decoders/schemas/build-258.json", 8 << 20, &layout, &err));
	scratch_write_bytes("layouts/own.json", hg_buf_span(&layout));
	layout.len = 2000;

	struct rig *rig = RECORDING_RIG(NULL, false, "--record", path, "--schema-dir",
					scratch_path("layouts"), "--set", "record.max_megabytes=1");
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	flood(ann, 1400);
	CTL("record", "dump", "Ann", "--file", dump);
	rig_stop(rig);
	assert_true(holds(path, hg_buf_text(&layout)));
	assert_true(holds(scratch_path("own.pcapng.1"), hg_buf_text(&layout)));
	assert_true(holds(dump, hg_buf_text(&layout)));
	assert_contains(packets_in(path), "The server is shutting down.");
	hg_buf_fini(&layout);
}

TEST(no_secret_is_recorded_however_it_travels)
{
	const char *path = scratch_path("secret.pcapng"), *dump = scratch_path("secret-dump.pcapng");
	struct rig *rig = RECORDING_RIG("list bad = [\"login\"]\ncensor ChatMessage.message with bad", false,
					"--record", path);
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	struct hg_span frame = rig_frame(&ann->client, "SetServerAccess", "{'password': 'hunter2'}");
	struct hg_buf body = { 0 }, odd = { 0 };
	struct hg_frame whole;

	say(ann, "/login hunter2");
	say(ann, "/register hunter2 hunter2");
	assert_true(hg_frame_read(frame, &whole));
	hg_buf_add(&body, whole.body);
	hg_buf_add(&body, hg_span_of("hunter2"));
	hg_frame_write(&odd, whole.id, hg_buf_span(&body));                /* with trailing bytes */
	hg_frame_write(&odd, whole.id, hg_span_of("\xff\xff\xffhunter2")); /* does not decode */
	rig_send_raw(&ann->client, 0, frame);
	rig_send_raw(&ann->client, 0, hg_buf_span(&odd));
	say(ann, "hello");
	CTL("record", "dump", "Ann", "--file", dump);
	rig_stop(rig);
	assert_true(holds(path, "hello") && holds(dump, "hello"));
	assert_false(holds(path, "hunter2") || holds(dump, "hunter2"));
	assert_contains(packets_in(path), "SetServerAccess");
	hg_buf_fini(&body);
	hg_buf_fini(&odd);
}

TEST(an_unknown_build_is_recorded_without_bodies)
{
	const char *path = scratch_path("unknown.pcapng");
	struct rig *rig = RECORDING_RIG(NULL, false, "--record", path);
	struct rig_player *ann = rig_dial_mute(rig, 258);

	RIG_UNTIL(rig, ann->client.endpoint);
	rig_send(&ann->client, "Connect", "{'protocolCrc': 7, 'identityToken': 'hunter2'}");
	RIG_UNTIL(rig, holds(path, "\"crc\":7"));
	rig_stop(rig);
	assert_false(holds(path, "hunter2"));
}

static void limit_files(const struct rig *rig, rlim_t bytes)
{
	struct rlimit limit;

	assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
	limit.rlim_cur = HG_MIN(bytes, limit.rlim_max);
	assert_int_equal(prlimit(rig->gateway.pid, RLIMIT_FSIZE, &limit, NULL), 0);
}

TEST(a_full_disk_costs_a_gap_and_no_player)
{
	const char *path = scratch_path("full.pcapng");
	struct rig *rig = RECORDING_RIG(NULL, true, "--record", path);

	limit_files(rig, 30000);

	struct rig_player *ann = rig_join(rig, 258, "Ann");

	flood(ann, 200);
	rig_await_log(rig, "has a gap");
	play(rig, ann);
	limit_files(rig, RLIM_INFINITY);
	RIG_UNTIL(rig, holds(path, "\"snapshot\":true"));
	play(rig, ann);

	char *world = live_world("Ann");

	CTL("record", "stop");

	struct outcome done = run_hygate(ARGS("read", path, "--state"), NULL);
	char *recorded = world_of(done.out);

	assert_contains(done.log, "the recording has a gap");
	assert_null(strstr(done.log, "could not be read"));
	assert_string_equal(recorded, world);
	rig_assert_no_violations(rig);
	free(recorded);
	free(world);
	rig_stop(rig);
}

TEST(an_earlier_file_is_kept_and_the_new_one_is_private_and_finished)
{
	const char *path = scratch_write("again.pcapng", "earlier");
	struct rig *rig = RECORDING_RIG(NULL, false, "--record", path, "--set", "record.max_files=1");
	struct stat status;

	rig_join(rig, 258, "Ann");
	rig_stop_gateway(rig);
	assert_true(holds(scratch_path("again.pcapng.1"), "earlier"));
	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & 07777, 0600);
	assert_contains(packets_in(path), "The server is shutting down.");
	rig_stop(rig);
}

TEST(an_unwritable_path_is_an_error_at_the_start)
{
	const char *path = scratch_path("nowhere/game.pcapng");
	struct outcome done = run_hygate(ARGS("run", "--listen", "quic://127.0.0.1:0", "--backend",
					      "quic://127.0.0.1:9", "--auth", "none", "--record", path),
					 NULL);

	assert_int_equal(done.status, 1);
	assert_contains(done.log, "record.file: cannot create");
	assert_contains(done.log, path);
	/* Not even root may create a file in /sys. */
	done = run_hygate(ARGS("run", "--listen", "quic://127.0.0.1:0", "--backend", "quic://127.0.0.1:9",
			       "--auth", "none", "--record", "/sys/game.pcapng"),
			  NULL);
	assert_contains(done.log, "writes it as its own user");
}

TEST(a_password_that_the_server_copies_into_a_page_is_not_recorded)
{
	const char *path = scratch_path("page.pcapng");
	struct rig *rig = RIG(.args = ARGS("--record", path));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	rig_send(&ann->client, "ChatMessage", "{'message':'/login hunter2'}");
	rig_await(&ann->server, "ChatMessage");
	rig_send(&ann->server, "CustomPage", "{'key':'Wrong: hunter2'}");
	assert_string_equal(rig_await_text(&ann->client, "CustomPage", "key"), "Wrong: hunter2");
	rig_stop(rig);

	/* The recording masks the command too, so its reader cannot be what hides the copy. */
	assert_contains(run_hygate(ARGS("read", path, "--json", "-Y", "CustomPage"), NULL).out, "Wrong: ***");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_whole_game_a_late_start_and_a_dump_all_read_back_as_the_game),
		cmocka_unit_test(a_recording_of_everyone_has_them_all_once_its_command_returns),
		cmocka_unit_test(one_players_recording_has_nobody_else_and_ends_with_them),
		cmocka_unit_test(rotated_files_stand_alone_and_are_capped),
		cmocka_unit_test(a_crowd_that_moves_to_the_next_file_by_turns_loses_nothing),
		cmocka_unit_test(a_dump_is_right_after_its_window_moved_on_and_when_memory_ran_out),
		cmocka_unit_test(a_rule_dumps_once_a_minute_with_the_packet_that_set_it_off),
		cmocka_unit_test(a_ban_by_staff_or_a_rule_saves_a_dump_and_the_player_can_still_be_dumped),
		cmocka_unit_test(a_command_says_which_of_its_bans_got_no_dump),
		cmocka_unit_test(a_warning_dumps_only_when_asked_to),
		cmocka_unit_test(a_schema_that_is_not_bundled_is_in_every_file),
		cmocka_unit_test(no_secret_is_recorded_however_it_travels),
		cmocka_unit_test(an_unknown_build_is_recorded_without_bodies),
		cmocka_unit_test(a_full_disk_costs_a_gap_and_no_player),
		cmocka_unit_test(an_earlier_file_is_kept_and_the_new_one_is_private_and_finished),
		cmocka_unit_test(an_unwritable_path_is_an_error_at_the_start),
		cmocka_unit_test(a_password_that_the_server_copies_into_a_page_is_not_recorded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
