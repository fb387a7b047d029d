#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "tests/support/rig.h"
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(the_old_process_keeps_its_player_and_exits_after_them, stop_newest),
		cmocka_unit_test_teardown(a_failed_start_shows_its_error_and_stopping_the_newest_stops_all,
					  stop_newest),
		cmocka_unit_test_teardown(a_deadline_reaches_every_old_process, stop_newest),
		cmocka_unit_test_teardown(the_player_of_an_old_process_that_crashed_is_told_at_once,
					  stop_newest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
