/* The gateway behind the real nginx. Players are on 127.0.0.1, and nginx dials from another address. */
#include <unistd.h>

#include "base/alloc.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

static uint16_t free_port(struct hg_url url)
{
	struct hg_error err;

	url.port = 0;
	struct hg_listener *listener = hg_listener_new(&url, 1, &err);

	assert_non_null(listener);
	uint16_t port = hg_listener_url(listener)->port;

	hg_listener_free(listener);
	return port;
}

static void play_through_nginx(enum hg_scheme scheme, int build)
{
	struct rig *rig = RIG(.listen = scheme, .args = ARGS("--workers", "4", "--set",
							     "gateway.trusted_proxies=127.0.9.0/24"));
	const char *pid_path = scratch_path("nginx.pid");
	uint16_t port = free_port(rig->url);
	char *text = hg_format("load_module /usr/lib/nginx/modules/ngx_stream_module.so;\n"
			       "daemon off; master_process off; pid %s; error_log stderr; events {}\n"
			       "stream { server { listen 127.0.0.1:%u %s; proxy_pass 127.0.0.1:%u;\n"
			       "proxy_bind 127.0.9.9; proxy_protocol on; } }\n",
			       pid_path, port, scheme == HG_QUIC ? "udp" : "", rig->url.port);
	struct child nginx;

	unlink(pid_path);
	child_start_program(&nginx, "/usr/sbin/nginx",
			    ARGS("-e", "stderr", "-c", scratch_write("nginx.conf", text)), NULL);
	free(text);
	RIG_UNTIL(rig, !access(pid_path, F_OK));
	rig->url.port = port;
	rig_sync(rig_join(rig, build, "Ann"));
	rig_sync(rig_join(rig, build, "Bob"));
	rig_await_log(rig, "Ann (127.0.0.1)");
	rig_await_log(rig, "Bob (127.0.0.1)");
	assert_null(strstr(child_log(&rig->gateway), "127.0.9.9"));
	rig_stop(rig);
	child_fini(&nginx);
}

TEST(players_keep_their_address_over_quic)
{
	play_through_nginx(HG_QUIC, 258);
}

TEST(players_keep_their_address_over_tcp)
{
	play_through_nginx(HG_TCP, 51);
}

TEST(players_keep_their_address_over_tls)
{
	play_through_nginx(HG_TLS, 51);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(players_keep_their_address_over_quic),
		cmocka_unit_test(players_keep_their_address_over_tcp),
		cmocka_unit_test(players_keep_their_address_over_tls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
