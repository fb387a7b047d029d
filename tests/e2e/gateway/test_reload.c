#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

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

static void say(struct rig_player *player, const char *json)
{
	rig_send(&player->client, "ChatMessage", json);
	rig_await_text(&player->server, "ChatMessage", "message");
}

static const char *chat_in(const char *name)
{
	return run_hygate(ARGS("read", scratch_path(name), "--json", "-Y", "ChatMessage"), NULL).out;
}

TEST(record_file_starts_moves_and_stops_a_recording_and_rotates_none)
{
	struct rig *rig = RIG(.args = ARGS("-c", scratch_write("live.conf", "")));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	assert_int_equal(reload_with("[record]\nfile = a.pcapng\n").status, 0);
	say(ann, "{'message':'first'}");
	assert_int_equal(reload_with("[record]\nfile = ./a.pcapng\nmax_files = 3\n").status, 0);
	assert_contains(reload_with("[record]\nfile = missing/b.pcapng\n").log, "record.file: cannot create");
	say(ann, "{'message':'second'}");
	assert_int_equal(reload_with("[record]\nfile = b.pcapng\n").status, 0);
	say(ann, "{'message':'third'}");
	assert_int_equal(reload_with("").status, 0);
	say(ann, "{'message':'fourth'}");
	rig_stop(rig);
	assert_contains(chat_in("a.pcapng"), "first");
	assert_contains(chat_in("a.pcapng"), "second");
	assert_null(strstr(chat_in("a.pcapng"), "third"));
	assert_contains(chat_in("b.pcapng"), "third");
	assert_null(strstr(chat_in("b.pcapng"), "fourth"));
	assert_int_equal(access(scratch_path("a.pcapng.1"), F_OK), -1);
}

static off_t size_of(const char *name)
{
	struct stat status;

	assert_int_equal(stat(scratch_path(name), &status), 0);
	return status.st_size;
}

TEST(the_key_log_the_flight_recorder_and_its_folder_follow_a_reload)
{
	struct rig *rig =
		RIG(.args = ARGS("-c", scratch_write("live.conf", "[record]\nflight_megabytes = 0\n")));
	const char *const *dump = ARGS("ctl", "--state-dir", scratch_path("state"), "record", "dump", "Ann");

	rig_join(rig, 258, "Ann");
	assert_contains(run_hygate(dump, NULL).log, "the flight recorder is off");
	assert_int_equal(reload_with("[record]\nkeylog = a.keys\ndir = dumps\n").status, 0);
	assert_contains(run_hygate(dump, NULL).out, "dumps/dump-");
	rig_sync(rig_join(rig, 258, "Bob"));
	RIG_UNTIL(rig, size_of("a.keys") > 0);
	assert_int_equal(reload_with("[record]\nkeylog = b.keys\n").status, 0);
	assert_int_equal(reload_with("").status, 0);
	rig_sync(rig_join(rig, 258, "Cat"));
	rig_stop(rig);
	assert_int_equal(size_of("b.keys"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_configuration_is_read_again_whole_or_not_at_all),
		cmocka_unit_test(record_file_starts_moves_and_stops_a_recording_and_rotates_none),
		cmocka_unit_test(the_key_log_the_flight_recorder_and_its_folder_follow_a_reload),
		cmocka_unit_test(sighup_takes_good_rules_and_keeps_the_old_ones_for_bad),
		cmocka_unit_test(a_logged_packet_shows_no_secret_and_no_escape),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
