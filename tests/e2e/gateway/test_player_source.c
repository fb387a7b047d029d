/* `source = player`, in network namespaces of the test's own: one for the gateway and the server, and one for
 * the player. The tests are skipped without the right to make them. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/rig.h"
#include "tests/support/test.h"

#define SETTINGS "--auth", "none", "--set", "auth.allow_open=true", "--set", "backend.main.source=player"
#define BACKEND SETTINGS, "--set", "backend.main.url=quic://127.0.0.1:5521"

static void ip(const char *commands)
{
	struct child child;

	child_start_program(&child, "ip", ARGS("-batch", "-"), commands);
	if (child_wait(&child))
		fail_msg("%s", child_log(&child));
	child_fini(&child);
}

static void enter_new_namespace(void)
{
	if (unshare(CLONE_NEWNET))
		skip();
	ip("link set lo up\n");
}

static void add_route(void)
{
	ip("route add local default dev lo table 100\nrule add from 127.0.0.1 iif lo table 100\n");
}

TEST(check_says_what_is_missing)
{
	struct child child;

	enter_new_namespace();
	struct outcome outcome = run_hygate(ARGS("check", BACKEND), NULL);

	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.log, "route add local default");
	add_route();
	outcome = run_hygate(
		ARGS("check", "--listen", "0.0.0.0:5520", BACKEND, "--set", "gateway.trusted_proxies=::1"),
		NULL);
	assert_int_equal(outcome.status, 0);
	assert_contains(outcome.log, "cannot serve players on IPv6");
	child_start_program(&child, "setpriv",
			    ARGS("--bounding-set=-net_raw,-net_admin", getenv("HYGATE"), "check", BACKEND),
			    NULL);
	assert_int_equal(child_wait(&child), 1);
	assert_contains(child_log(&child), "CAP_NET_RAW");
	child_fini(&child);
}

static void join_from_afar(enum hg_scheme scheme, int build)
{
	char commands[256], seen[INET6_ADDRSTRLEN];

	enter_new_namespace();
	add_route();
	int home = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);

	assert_true(home >= 0);
	ip("link add near type veth peer name far\naddress add 192.0.2.1/24 dev near\nlink set near up\n");
	struct rig *rig = RIG(.listen = scheme, .backend = scheme, .direct = true);
	struct hg_url front = { scheme, "192.0.2.1", 5520 };
	char url[HG_URL_TEXT_BYTES], setting[HG_URL_TEXT_BYTES + 32];
	struct child gateway;

	snprintf(setting, sizeof setting, "backend.main.url=%s", hg_url_format(&rig->url, url));
	child_start(&gateway, ARGS("run", SETTINGS, "--set", setting, "--listen", hg_url_format(&front, url)),
		    NULL);
	RIG_UNTIL(rig, strstr(child_log(&gateway), "listening on"));
	enter_new_namespace();
	int away = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);

	assert_true(away >= 0);
	assert_false(setns(home, CLONE_NEWNET));
	snprintf(commands, sizeof commands, "link set far netns /proc/%d/fd/%d\n", getpid(), away);
	ip(commands);
	assert_false(setns(away, CLONE_NEWNET));
	ip("address add 192.0.2.7/24 dev far\nlink set far up\n");
	rig->url = front;
	struct rig_player *ann = rig_join(rig, build, "Ann");

	rig_sync(ann);
	assert_string_equal(hg_address_ip(hg_link_peer(ann->server.endpoint->link), seen), "192.0.2.7");
	rig_stop(rig);
	child_fini(&gateway);
	close(home);
	close(away);
}

TEST(the_server_sees_the_players_address_over_quic)
{
	join_from_afar(HG_QUIC, 258);
}

TEST(the_server_sees_the_players_address_over_tcp)
{
	join_from_afar(HG_TCP, 51);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(check_says_what_is_missing),
		cmocka_unit_test(the_server_sees_the_players_address_over_quic),
		cmocka_unit_test(the_server_sees_the_players_address_over_tcp),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
