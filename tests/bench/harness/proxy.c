#include "tests/bench/harness/proxy.h"

#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "tests/bench/harness/bench.h"

/* A port that was free a moment ago, since nginx cannot pick one. */
static struct hg_url free_url(int type)
{
	union hg_address address = { .v4 = { .sin_family = AF_INET,
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof address.v4;
	int fd = socket(AF_INET, type, 0);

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

void proxy_start_hygate(struct proxy *proxy, const struct hg_url *backend, int workers,
			const char *const *more)
{
	char front[HG_URL_TEXT_BYTES], back[HG_URL_TEXT_BYTES], metrics[32], count[16];
	const char *args[48] = { "run", "--auth",    "none", "--workers", count,  "--listen",
				 front, "--backend", back,   "--metrics", metrics };

	proxy->url = free_url(SOCK_DGRAM);
	proxy->metrics_port = free_url(SOCK_STREAM).port;
	snprintf(metrics, sizeof metrics, "127.0.0.1:%u", proxy->metrics_port);
	snprintf(count, sizeof count, "%d", workers);
	hg_url_format(&proxy->url, front);
	hg_url_format(backend, back);
	for (size_t at = 11; more && *more && at + 1 < HG_COUNT(args);)
		args[at++] = *more++;
	child_start(&proxy->child, args, NULL);
	wait_for(proxy, "listening on");
}

void proxy_start_nginx(struct proxy *proxy, const struct hg_url *backend)
{
	proxy->url = free_url(SOCK_DGRAM);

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

static void read_proc(const char *path, struct hg_buf *text)
{
	struct hg_error err;

	if (!hg_file_read(path, 16 << 20, text, &err))
		bench_fail("%s", err.text);
}

void proxy_start_command(struct proxy *proxy, const struct hg_url *backend, const char *command)
{
	struct hg_buf sockets = { 0 };
	char bound[32];

	proxy->url = free_url(SOCK_DGRAM);
	snprintf(bound, sizeof bound, ": %08X:%04X ", htonl(INADDR_LOOPBACK), proxy->url.port);

	char *line = hg_format("export LISTEN=127.0.0.1:%u BACKEND=127.0.0.1:%u; exec %s", proxy->url.port,
			       backend->port, command);

	child_start_program(&proxy->child, "sh", ARGS("-c", line), NULL);
	for (double limit = wall_s() + 10; !strstr(hg_buf_text(&sockets), bound); usleep(10000)) {
		if (wall_s() > limit || child_has_ended(&proxy->child))
			bench_fail("the proxy did not bind $LISTEN: %s", child_log(&proxy->child));
		read_proc("/proc/net/udp", &sockets);
	}
	hg_buf_fini(&sockets);
	free(line);
}

double proxy_resident_bytes(const struct proxy *proxy)
{
	struct hg_buf status = { 0 };
	char path[64];

	snprintf(path, sizeof path, "/proc/%d/status", (int)proxy->child.pid);
	read_proc(path, &status);

	const char *line = strstr(hg_buf_text(&status), "VmRSS:");

	if (!line)
		bench_fail("the proxy has ended");

	double bytes = 1024 * strtod(strchr(line, ':') + 1, NULL);

	hg_buf_fini(&status);
	return bytes;
}

double proxy_metric(const struct proxy *proxy, const char *name)
{
	static const char request[] = "GET /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
	enum { READ_BYTES = 16 << 10 };
	union hg_address address = { .v4 = { .sin_family = AF_INET,
					     .sin_port = htons(proxy->metrics_port),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	struct hg_buf page = { 0 };
	double sum = 0;

	if (connect(fd, &address.any, sizeof address.v4) || write(fd, request, sizeof request - 1) < 0)
		bench_fail("the gateway does not serve its metrics");
	for (ssize_t got; (got = read(fd, hg_buf_reserve(&page, READ_BYTES), READ_BYTES)) > 0;)
		page.len += (size_t)got;
	close(fd);
	if (!strstr(hg_buf_text(&page), name))
		bench_fail("the gateway has no metric %s", name);
	for (const char *line = hg_buf_text(&page); (line = strchr(line, '\n'));)
		if (!strncmp(++line, name, strlen(name)))
			sum += strtod(strchr(line, ' '), NULL);
	hg_buf_fini(&page);
	return sum;
}
