#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/hosted.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

static const char *next_line(struct rig_player *player)
{
	return rig_await_text(&player->client, "ServerMessage", "message.rawText");
}

static void await_line(struct rig_player *player, const char *line)
{
	while (strcmp(next_line(player), line) != 0)
		continue;
}

TEST(the_example_serves_players_of_two_builds_on_two_workers)
{
	struct rig *rig = RIG(.args = ARGS("--plugin", built_path("docs/examples/welcome.so"), "--set",
					   "gateway.workers=2", "--set", "plugin.welcome.greeting=Hello.",
					   "--set", "plugin.welcome.notice=Be kind.", "--set",
					   "plugin.welcome.notice_seconds=1"));
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *bob = rig_join(rig, 20, "Bob");

	await_line(ann, "Hello.");
	await_line(bob, "Hello.");
	/* A reload leaves a C plugin and its table as they are. */
	kill(rig->gateway.pid, SIGHUP);
	rig_send(&bob->client, "ChatMessage", "{'message': '/online'}");
	await_line(bob, "Players online: 2");
	await_line(ann, "Be kind.");
	await_line(bob, "Be kind.");
	rig_sync(bob);
	assert_int_equal(rig_count(&bob->server, "ChatMessage"), 0);
	rig_assert_no_violations(rig);
	rig_stop(rig);
}

TEST(a_setup_that_fails_stops_the_start)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int server = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	char backend[64];

	assert_true(server >= 0);
	assert_false(bind(server, (struct sockaddr *)&address, sizeof address));
	assert_false(getsockname(server, (struct sockaddr *)&address, &(socklen_t){ sizeof address }));
	snprintf(backend, sizeof backend, "quic://127.0.0.1:%d", ntohs(address.sin_port));

	struct outcome outcome =
		run_hygate(ARGS("run", "--listen", "quic://127.0.0.1:0", "--backend", backend, "--auth",
				"none", "--plugin", built_path("docs/examples/welcome.so"), "--set",
				"plugin.welcome.notice_seconds=soon"),
			   NULL);

	close(server);
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.log, "welcome.so: setup failed: notice_seconds must be");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_example_serves_players_of_two_builds_on_two_workers),
		cmocka_unit_test(a_setup_that_fails_stops_the_start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
