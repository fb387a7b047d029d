#include "tests/support/scrape.h"

#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "gateway/services/metrics/web.h"
#include "tests/support/test.h"

uint16_t scrape_port(struct rig *rig)
{
	static const char mark[] = "metrics at http://127.0.0.1:";
	const char *line = strstr(child_log(&rig->gateway), mark);

	assert_non_null(line);
	return (uint16_t)strtoul(line + strlen(mark), NULL, 10);
}

int scrape_ask(uint16_t port, const char *request)
{
	union hg_address address = { .v4 = { .sin_family = AF_INET,
					     .sin_port = htons(port),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = HG_WEB_IDLE_S / 2 },
		   sizeof(struct timeval));
	assert_int_equal(connect(fd, &address.any, sizeof address.v4), 0);
	send(fd, request, strlen(request), MSG_NOSIGNAL);
	return fd;
}

const char *scrape_fetch(uint16_t port, const char *method_and_path)
{
	static char answer[1 << 17];

	snprintf(answer, sizeof answer, "%s HTTP/1.1\r\nHost: a\r\n\r\n", method_and_path);

	int fd = scrape_ask(port, answer);
	ssize_t got = recv(fd, answer, sizeof answer - 1, MSG_WAITALL);

	assert_true(got > 0);
	answer[got] = '\0';
	close(fd);
	return answer;
}

double scrape_value(uint16_t port, const char *series)
{
	char *start = hg_format("\n%s ", series);
	const char *line = strstr(scrape_fetch(port, "GET /metrics"), start);
	double value = line ? strtod(line + strlen(start), NULL) : -1;

	free(start);
	return value;
}

void scrape_await(struct rig *rig, const char *series, double value)
{
	uint16_t port = scrape_port(rig);

	for (uint64_t since_ns = uv_hrtime(); scrape_value(port, series) != value;)
		rig_turn(rig, since_ns, series);
}
