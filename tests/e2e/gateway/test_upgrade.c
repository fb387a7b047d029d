#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "gateway/services/control/protocol.h"
#include "tests/support/scrape.h"
#include "tests/support/terminal/tmux.h"
#include "tests/support/test.h"

#define CTL(...) run_hygate(ARGS("ctl", "--state-dir", scratch_path("state"), __VA_ARGS__), NULL)

static pid_t newest;

static struct rig *start(void)
{
	return RIG(.rules = "", .args = ARGS("--state-dir", scratch_path("state")));
}

static pid_t pid_in(struct outcome outcome)
{
	if (outcome.status)
		fail_msg("status %d: %s", outcome.status, outcome.log);

	json_t *row = json_loads(outcome.out, 0, NULL);
	pid_t pid = (pid_t)json_integer_value(json_object_get(row, "pid"));

	json_decref(row);
	assert_true(pid > 0);
	return pid;
}

/* A new process is no child of the test, and would outlive it. */
static int stop_newest(void **state)
{
	int folder = open(scratch_path("state"), O_RDONLY | O_CLOEXEC);

	(void)state;
	if (newest) {
		kill(newest, SIGTERM);
		flock(folder, LOCK_EX); /* waits until it has stopped */
	}
	close(folder);
	newest = 0;
	return 0;
}

static void the_old_process_keeps_its_player_and_exits_after_them(void **state)
{
	struct rig *rig = start();
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	(void)state;
	newest = pid_in(CTL("upgrade", "--json"));
	assert_int_not_equal(newest, rig->gateway.pid);
	assert_int_equal(pid_in(CTL("status", "--json")), newest);

	struct rig_player *bob = rig_join(rig, 258, "Bob");

	rig_sync(ann);
	assert_contains(CTL("players").out, "Ann");
	assert_int_equal(CTL("kick", "Ann").status, 0);
	RIG_UNTIL(rig, child_has_ended(&rig->gateway));
	assert_int_equal(rig->gateway.status, 0);
	rig_sync(bob);
	assert_int_equal(pid_in(CTL("status", "--json")), newest);
	rig_stop(rig);
}

static void a_failed_start_shows_its_error_and_stopping_the_newest_stops_all(void **state)
{
	struct rig *rig = start();
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	(void)state;
	assert_int_equal(rename(rig->rules_path, scratch_path("away")), 0);

	struct outcome failed = CTL("upgrade");

	assert_int_equal(failed.status, 1);
	assert_contains(failed.log, rig->rules_path);
	assert_int_equal(pid_in(CTL("status", "--json")), rig->gateway.pid);
	rig_sync(rig_join(rig, 258, "Bob"));
	assert_int_equal(rename(scratch_path("away"), rig->rules_path), 0);
	newest = pid_in(CTL("upgrade", "--json"));
	newest = pid_in(CTL("upgrade", "--json"));
	rig_sync(ann);
	kill(newest, SIGTERM);
	assert_contains(rig_await_reason(ann), "shutting down");
	RIG_UNTIL(rig, child_has_ended(&rig->gateway));
	assert_int_equal(rig->gateway.status, 0);
	rig_stop(rig);
}

static void a_deadline_reaches_every_old_process(void **state)
{
	struct rig *rig = start();
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	(void)state;
	newest = pid_in(CTL("upgrade", "--json"));
	newest = pid_in(CTL("upgrade", "--within", "1s", "--json"));
	assert_contains(rig_await_reason(ann), "upgraded");
	RIG_UNTIL(rig, child_has_ended(&rig->gateway));
	rig_stop(rig);
}

static void the_player_of_an_old_process_that_crashed_is_told_at_once(void **state)
{
	struct rig *rig = start();
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	(void)state;
	newest = pid_in(CTL("upgrade", "--json"));
	kill(rig->gateway.pid, SIGKILL);
	RIG_UNTIL(rig, child_has_ended(&rig->gateway));
	rig->gateway.status = 0; /* rig_stop() would fail on the signal */
	rig_send(&ann->client, "ChatMessage", "{'message': 'anyone?'}");
	assert_span_is(rig_await_close(&ann->client)->reason, "the peer no longer knows this connection");
	rig_sync(rig_join(rig, 258, "Bob"));
	rig_stop(rig);
}

/* The pid of the process that answers, once that is another than this one. */
static pid_t await_replacement(struct rig *rig, pid_t crashed)
{
	struct outcome status;

	RIG_UNTIL(rig, !(status = CTL("status", "--json")).status && pid_in(status) != crashed);
	return pid_in(status);
}

static void old_processes_outlast_a_crash_of_the_newest_and_replace_it(void **state)
{
	struct rig *rig = RIG(.rules = "",
			      .args = ARGS("--state-dir", scratch_path("state"), "--metrics", "127.0.0.1:0"));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	(void)state;
	newest = pid_in(CTL("upgrade", "--json"));

	struct rig_player *bob = rig_join(rig, 258, "Bob");

	newest = pid_in(CTL("upgrade", "--json"));
	kill(newest, SIGKILL);
	newest = await_replacement(rig, newest);
	rig_sync(ann);
	rig_sync(bob);

	/* Now the first process is the latest survivor, and its first attempt fails. */
	assert_int_equal(CTL("kick", "Bob").status, 0);
	rig_await_log(rig, "its last player has left");
	assert_int_equal(rename(rig->rules_path, scratch_path("away")), 0);
	kill(newest, SIGKILL);
	rig_await_log(rig, "nobody can join");
	assert_int_equal(rename(scratch_path("away"), rig->rules_path), 0);
	newest = await_replacement(rig, newest);
	rig_sync(ann);
	rig_sync(rig_join(rig, 258, "Cy"));
	assert_contains(CTL("players").out, "Ann");
	kill(newest, SIGTERM);
	assert_contains(rig_await_reason(ann), "shutting down");
	rig_stop(rig);
}

static void await_told(struct rig_player *player, const char *text)
{
	while (!hg_span_contains(rig_await(&player->client, "ServerMessage")->frame, hg_span_of(text)))
		continue;
}

static void say(struct rig_player *player, const char *line)
{
	char json[256];

	snprintf(json, sizeof json, "{'message': '%s'}", line);
	rig_send(&player->client, "ChatMessage", json);
}

static void staff_on_an_old_process_hear_of_and_act_on_the_whole_gateway(void **state)
{
	static const char script[] =
		"hygate.watch('ChatMessage', function() hygate.tell('ada', 'poked') end)";
	struct hg_error err;

	(void)state;
	assert_true(hg_file_write(scratch_path("poke.lua"), hg_span_of(script), 0600, &err));

	struct rig *rig =
		RIG(.auth = true, .rules = "",
		    .args = ARGS("--state-dir", scratch_path("state"), "--plugin", scratch_path("poke.lua")));
	struct rig_player *ada = rig_join(rig, 258, "Ada");

	assert_int_equal(CTL("staff", "add", "Ada", "admin").status, 0);
	newest = pid_in(CTL("upgrade", "--json"));

	struct rig_player *bob = rig_join(rig, 258, "Bob");

	assert_int_equal(CTL("report", "Bob", "Burnt my house").status, 0);
	await_told(ada, "Burnt my house");
	say(bob, "hello");
	await_told(ada, "poked");
	assert_true(hg_file_write(rig->rules_path, hg_span_of("drop ChatMessage if message == \"x\""), 0600,
				  &err));
	say(ada, "/hg reload");
	RIG_UNTIL(rig, strstr(CTL("status", "--json").out, "\"rules\":1"));
	say(ada, "/hg drain --within 1h");
	await_told(bob, "shuts down in");
	assert_contains(CTL("status", "--json").out, "\"draining\":true");
	assert_int_equal(CTL("resume").status, 0);
	await_told(ada, "called off");
	rig_stop(rig);
}

static void a_report_reaches_a_player_on_another_process_within_the_limit(void **state)
{
	struct rig *rig = RIG(.auth = true, .args = ARGS("--state-dir", scratch_path("state")));

	(void)state;
	rig_join(rig, 258, "Ann");
	assert_int_equal(CTL("staff", "add", "Ann", "helper").status, 0);
	newest = pid_in(CTL("upgrade", "--json"));

	struct rig_player *eve = rig_join(rig, 258, "Eve");

	for (int i = 0; i < 3; i++) {
		say(eve, "/hg report Ann burnt my house");
		await_told(eve, "has gone to the staff");
	}
	say(eve, "/hg report Ann again");
	await_told(eve, "3 reports in 5 minutes");
	rig_stop(rig);
}

static void move_all_reaches_other_processes_though_one_player_is_refused(void **state)
{
	struct rig *rig = RIG(.auth = true, .args = ARGS("--state-dir", scratch_path("state"), "-c",
							 scratch_write("net.conf", "")));
	char url[HG_URL_TEXT_BYTES];
	struct hg_error config;

	(void)state;
	hg_error_set(&config,
		     "[gateway]\npublic_address = 127.0.0.1:%u\nroute = main\n[backend.arena]\nurl = %s\n",
		     rig->url.port, hg_url_format(hg_sim_server_url(rig->server), url));
	scratch_write("net.conf", config.text);
	assert_int_equal(CTL("reload").status, 0);

	struct rig_player *bob = rig_join(rig, 258, "Bob");

	newest = pid_in(CTL("upgrade", "--json"));

	struct rig_player *mo = rig_join(rig, 258, "Mo");

	rig_join(rig, 258, "Ada");
	assert_int_equal(CTL("staff", "add", "Mo", "moderator").status, 0);
	assert_int_equal(CTL("staff", "add", "Ada", "admin").status, 0);
	say(mo, "/hg move all arena");
	rig_await(&bob->client, "ClientReferral");
	rig_stop(rig);
}

static void figures_include_old_processes_or_say_that_they_do_not(void **state)
{
	struct rig *rig = RIG(.rules = "all: drop ChatMessage",
			      .args = ARGS("--state-dir", scratch_path("state"), "--metrics", "127.0.0.1:0"));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	(void)state;
	scrape_await(rig, "hygate_connections_accepted_total", 1);
	newest = pid_in(CTL("upgrade", "--json"));
	scrape_await(rig, "hygate_players", 1);
	say(ann, "one");
	scrape_await(rig, "hygate_verdicts_total{rule=\"all\",verdict=\"drop\"}", 1);

	struct rig_player *bob = rig_join(rig, 258, "Bob");

	say(bob, "two");
	rig_sync(ann);
	rig_sync(bob);
	scrape_await(rig, "hygate_players", 2);
	scrape_await(rig, "hygate_verdicts_total{rule=\"all\",verdict=\"drop\"}", 2);
	scrape_await(rig, "hygate_connections_accepted_total", 1);
	scrape_await(rig, "hygate_old_process_players", 1);
	assert_contains(CTL("status", "--json").out, "\"old_process_players\":1");
	assert_contains(CTL("rules", "--json").out, "\"hits\":2");
	assert_contains(CTL("fidelity", "--json").out, "\"packet\":\"ChatMessage\",\"decoded\":2");
	assert_contains(CTL("compare", "Bob", "Ann").log, "only players of one process");
	assert_contains(CTL("compare", "Bob").log, "left out: 1");

	struct tmux *top = TMUX(.args = ARGS("top", "--state-dir", scratch_path("state")), .rig = rig);

	tmux_await(top, "Not shown: 1 online");
	say(ann, "last");
	rig_sync(ann);
	assert_int_equal(CTL("kick", "Ann").status, 0);
	tmux_await_gone(top, "Not shown");
	scrape_await(rig, "hygate_verdicts_total{rule=\"all\",verdict=\"drop\"}", 3);
	tmux_quit(top);
	rig_stop(rig);
}

static bool has_heard(int fd, struct hg_buf *heard, const char *text)
{
	ssize_t count = read(fd, hg_buf_reserve(heard, 4096), 4096);

	heard->len += HG_MAX(count, 0);
	return strstr(hg_buf_text(heard), text);
}

static void events_go_on_after_an_upgrade_and_include_the_old_process(void **state)
{
	struct rig *rig = start();
	json_t *request = json_pack("{si ss}", "version", HG_CONTROL_VERSION, "verb", "events");
	struct hg_buf heard = { 0 };
	struct hg_error err;

	(void)state;
	rig_join(rig, 258, "Eve");

	int fd = hg_control_dial(scratch_path("state/control.sock"), &err);

	assert_true(hg_control_send(fd, request, &err));
	RIG_UNTIL(rig, has_heard(fd, &heard, "errors"));
	newest = pid_in(CTL("upgrade", "--json"));
	/* The old process raises this alert just before it exits. */
	assert_int_equal(CTL("ban", "Eve", "Burnt my house").status, 0);
	RIG_UNTIL(rig, has_heard(fd, &heard, "Burnt my house"));
	close(fd);
	hg_buf_fini(&heard);
	json_decref(request);
	rig_stop(rig);
}

static void assert_recorded(const char *name, pid_t pid, const char *line)
{
	char file[64];

	snprintf(file, sizeof file, pid ? "%s-%d.pcapng" : "%s.pcapng", name, (int)pid);
	assert_contains(run_hygate(ARGS("read", scratch_path(file), "--json"), NULL).out, line);
}

static void a_recording_of_everyone_covers_every_process(void **state)
{
	struct rig *rig = start();
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	(void)state;
	assert_int_equal(CTL("record", "start", "--file", scratch_path("before.pcapng")).status, 0);
	newest = pid_in(CTL("upgrade", "--json"));
	assert_int_equal(CTL("record", "start", "--file", scratch_path("after.pcapng")).status, 0);

	struct rig_player *bob = rig_join(rig, 258, "Bob");

	say(ann, "from Ann");
	say(bob, "from Bob");
	rig_sync(ann);
	rig_sync(bob);
	assert_contains(CTL("record", "list").out, "before.pcapng");
	assert_int_equal(CTL("record", "stop").status, 0);
	assert_recorded("before", 0, "from Ann");
	assert_recorded("before", newest, "from Bob");
	assert_recorded("after", rig->gateway.pid, "from Ann");
	assert_recorded("after", 0, "from Bob");
	assert_int_equal(CTL("record", "start", "Ann").status, 0);
	assert_int_equal(CTL("record", "stop").status, 0);
	assert_contains(CTL("record", "stop").log, "no recording to stop");
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(the_old_process_keeps_its_player_and_exits_after_them, stop_newest),
		cmocka_unit_test_teardown(a_failed_start_shows_its_error_and_stopping_the_newest_stops_all,
					  stop_newest),
		cmocka_unit_test_teardown(a_deadline_reaches_every_old_process, stop_newest),
		cmocka_unit_test_teardown(the_player_of_an_old_process_that_crashed_is_told_at_once,
					  stop_newest),
		cmocka_unit_test_teardown(old_processes_outlast_a_crash_of_the_newest_and_replace_it,
					  stop_newest),
		cmocka_unit_test_teardown(staff_on_an_old_process_hear_of_and_act_on_the_whole_gateway,
					  stop_newest),
		cmocka_unit_test_teardown(a_report_reaches_a_player_on_another_process_within_the_limit,
					  stop_newest),
		cmocka_unit_test_teardown(move_all_reaches_other_processes_though_one_player_is_refused,
					  stop_newest),
		cmocka_unit_test_teardown(figures_include_old_processes_or_say_that_they_do_not, stop_newest),
		cmocka_unit_test_teardown(events_go_on_after_an_upgrade_and_include_the_old_process,
					  stop_newest),
		cmocka_unit_test_teardown(a_recording_of_everyone_covers_every_process, stop_newest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
