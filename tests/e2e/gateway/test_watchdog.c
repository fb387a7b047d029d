/* systemd's watchdog, against a socket that stands in for systemd's. */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/alloc.h"
#include "tests/support/hosted.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

static int notices;

static struct rig *start(const char *const *args)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	notices = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	assert_true(notices >= 0);
	snprintf(address.sun_path, sizeof address.sun_path, "%s", scratch_path("notify"));
	unlink(address.sun_path);
	assert_int_equal(bind(notices, (struct sockaddr *)&address, sizeof address), 0);
	setenv("NOTIFY_SOCKET", address.sun_path, 1);
	setenv("WATCHDOG_USEC", "400000", 1);
	return RIG(.args = args);
}

/* Since the call before. */
static bool was_fed(void)
{
	char text[4096];
	bool fed = false;

	for (ssize_t len; (len = recv(notices, text, sizeof text, 0)) > 0;)
		fed |= hg_span_is(hg_span(text, len), "WATCHDOG=1");
	return fed;
}

TEST(it_is_fed_during_a_drain)
{
	const char *control = scratch_path("control.sock");
	struct rig *rig = start(ARGS("--control", control));

	rig_join(rig, 258, "Ann");
	RIG_UNTIL(rig, was_fed());
	assert_int_equal(run_hygate(ARGS("ctl", "drain", "--control", control), NULL).status, 0);
	for (int i = 0; i < 3; i++)
		RIG_UNTIL(rig, was_fed());
	close(notices);
	rig_stop(rig);
}

TEST(it_is_not_fed_while_one_worker_is_stuck)
{
	char *setting = hg_format("plugin.stuck.while=%s", scratch_path("stuck"));
	struct rig *rig = start(
		ARGS("--workers", "2", "--plugin", built_path("tests/plugins/stuck.so"), "--set", setting));

	RIG_UNTIL(rig, was_fed());
	scratch_write("stuck", "");
	RIG_UNTIL(rig, (was_fed(), strstr(child_log(&rig->gateway), "a worker is stuck")));
	was_fed();
	usleep(500000);
	assert_false(was_fed());
	unlink(scratch_path("stuck"));
	RIG_UNTIL(rig, was_fed());
	close(notices);
	rig_stop(rig);
	free(setting);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_is_fed_during_a_drain),
		cmocka_unit_test(it_is_not_fed_while_one_worker_is_stuck),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
