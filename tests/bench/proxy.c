#include "tests/bench/proxy.h"

#include <unistd.h>

#include "base/alloc.h"
#include "tests/bench/bench.h"

/* A port that was free a moment ago, since nginx cannot pick one. */
static struct hg_url free_url(void)
{
	union hg_address address = { .v4 = { .sin_family = AF_INET,
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof address.v4;
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (bind(fd, &address.any, size) || getsockname(fd, &address.any, &size))
		bench_fail("no free port on loopback");
	close(fd);
	return (struct hg_url){ HG_QUIC, "127.0.0.1", hg_address_port(&address) };
}

static void wait_for(struct proxy *proxy, const char *words)
{
	for (int ms = 0; !strstr(child_log(&proxy->child), words); ms++) {
		if (ms > 10000 || child_has_ended(&proxy->child))
			bench_fail("the proxy did not start: %s", child_log(&proxy->child));
		usleep(1000);
	}
}

void proxy_start_hygate(struct proxy *proxy, const struct hg_url *backend, const char *const *more)
{
	char front[HG_URL_TEXT_BYTES], back[HG_URL_TEXT_BYTES];
	const char *args[48] = { "run",      "--auth", "none",      "--workers", "1",
				 "--listen", front,    "--backend", back };

	proxy->url = free_url();
	hg_url_format(&proxy->url, front);
	hg_url_format(backend, back);
	for (size_t at = 9; more && *more && at + 1 < HG_COUNT(args);)
		args[at++] = *more++;
	child_start(&proxy->child, args, NULL);
	wait_for(proxy, "listening on");
}

void proxy_start_nginx(struct proxy *proxy, const struct hg_url *backend)
{
	proxy->url = free_url();

	char *text = hg_format("load_module /usr/lib/nginx/modules/ngx_stream_module.so;\n"
			       "daemon off; master_process off; error_log stderr notice; pid %s;\n"
			       "events { worker_connections 8192; }\n"
			       "stream { server { listen 127.0.0.1:%u udp rcvbuf=4m sndbuf=4m;\n"
			       "  proxy_pass 127.0.0.1:%u; } }\n",
			       scratch_path("nginx.pid"), proxy->url.port, backend->port);

	child_start_program(&proxy->child, "/usr/sbin/nginx",
			    ARGS("-e", "stderr", "-c", scratch_write("nginx.conf", text)), NULL);
	free(text);
	wait_for(proxy, "event method");
}
