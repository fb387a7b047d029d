/* A server that is open to anyone, or that closes: what the player and the operator are told. */
#include <unistd.h>

#include "tests/support/rig.h"
#include "tests/support/test.h"

/* Makes it look as if the server listened on every address too. Nothing is ever sent to this socket. */
static int expose(const struct rig *rig)
{
	struct sockaddr_in any = { .sin_family = AF_INET,
				   .sin_port = htons(hg_sim_server_url(rig->server)->port) };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){ 1 }, sizeof(int)), 0);
	assert_int_equal(bind(fd, (struct sockaddr *)&any, sizeof any), 0);
	return fd;
}

TEST(an_exposed_server_without_a_password_gets_no_players)
{
	struct rig *rig = RIG(.auth = true);
	int fd = expose(rig);

	assert_contains(rig_await_reason(rig_dial(rig, 258, "Ann")), "not set up");
	rig_await_log(rig, "gateway.backend_password");
	close(fd);
	rig_stop(rig);
}

static void assert_lets_in(struct rig *rig)
{
	int fd = expose(rig);

	rig_sync(rig_join(rig, 258, "Ann"));
	assert_null(strstr(child_log(&rig->gateway), "OPEN"));
	close(fd);
	rig_stop(rig);
}

TEST(a_password_or_a_firewall_makes_it_acceptable)
{
	assert_lets_in(RIG(.auth = true, .password = "sesame"));
	assert_lets_in(RIG(.auth = true, .args = ARGS("--set", "auth.allow_open_backend=true")));
}

TEST(the_log_names_a_kick_a_crash_and_a_version_mismatch)
{
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *bob = rig_join(rig, 20, "Bob"),
			  *cat = rig_join(rig, 100, "Cat");

	hg_sim_player_kick(ann->at_server, 0, "no digging");
	rig_await_log(rig, "kicked by the server: no digging");
	rig_await_log(rig, "closed by the server (application close 0, NoError");
	rig_send(&bob->client, "Disconnect", "{'reason':'out of memory','type':'Crash'}");
	rig_await_log(rig, "the player's game reports a crash: out of memory");
	hg_endpoint_close(cat->server.endpoint,
			  &(struct hg_close){ HG_CLOSE_APPLICATION, 6, hg_span_of("2026.1.2") });
	rig_await_log(rig, "the player has build 100");
	rig_await_log(rig, "application close 6, ServerOutdated: 2026.1.2");
	assert_int_equal(rig_await_close(&cat->client)->code, 6);
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_exposed_server_without_a_password_gets_no_players),
		cmocka_unit_test(a_password_or_a_firewall_makes_it_acceptable),
		cmocka_unit_test(the_log_names_a_kick_a_crash_and_a_version_mismatch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
