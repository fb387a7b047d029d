#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/buf.h"
#include "gateway/services/control/protocol.h"
#include "gateway/services/control/socket.h"

enum { PATIENCE_S = 60, ANSWER_BYTES = 256 << 20, READ_BYTES = 64 << 10 };

static bool dial(int fd, const char *path, struct hg_error *err)
{
	struct timeval patience = { .tv_sec = PATIENCE_S };
	struct sockaddr_un address;

	if (!hg_control_address(path, &address, err))
		return false;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
	if (!connect(fd, (const struct sockaddr *)&address, sizeof address))
		return true;
	if (errno == ENOENT)
		return hg_fail(err,
			       "there is no socket %s; start the gateway, or give the --control, --state-dir "
			       "or -c that it runs with",
			       path);
	if (errno == ECONNREFUSED)
		return hg_fail(err,
			       "no gateway is behind %s: the socket is stale, and `hygate run` replaces it",
			       path);
	if (errno == EACCES)
		return hg_fail(err,
			       "you may not use %s; it is for the gateway's user and gateway.control_group",
			       path);
	return hg_fail(err, "cannot connect to %s: %s", path, strerror(errno));
}

bool hg_control_send(int fd, const json_t *request, struct hg_error *err)
{
	char *text = json_dumps(request, JSON_COMPACT);
	size_t len = strlen(text) + 1;
	bool ok = len <= HG_CONTROL_REQUEST_BYTES ||
		  hg_fail(err, "a request has %d bytes at most", HG_CONTROL_REQUEST_BYTES);

	text[len - 1] = '\n';
	if (ok && send(fd, text, len, MSG_NOSIGNAL) != (ssize_t)len)
		ok = hg_fail(err, "cannot send the request: %s", strerror(errno));
	free(text);
	return ok;
}

static bool receive_line(int fd, struct hg_buf *line, struct hg_error *err)
{
	while (!line->len || line->p[line->len - 1] != '\n') {
		ssize_t n = read(fd, hg_buf_reserve(line, READ_BYTES), READ_BYTES);

		if (n < 0 && errno == EINTR)
			continue;
		if (n < 0 && errno == EAGAIN)
			return hg_fail(err, "no answer in %d s; the gateway may still carry it out",
				       PATIENCE_S);
		if (n <= 0)
			return hg_fail(err, "the gateway hung up before it had answered");
		line->len += n;
		if (line->len > ANSWER_BYTES)
			return hg_fail(err, "the answer is over %d MiB", ANSWER_BYTES >> 20);
	}
	return true;
}

static json_t *exchange(int fd, const json_t *request, struct hg_error *err)
{
	struct hg_buf line = { 0 };
	json_t *answer = NULL;

	if (hg_control_send(fd, request, err) && receive_line(fd, &line, err)) {
		answer = json_loadb((const char *)line.p, line.len, JSON_ALLOW_NUL, NULL);
		if (!json_is_array(json_object_get(answer, "errors"))) {
			hg_error_set(err, "what answers there is not hygate's control socket");
			json_decref(answer);
			answer = NULL;
		}
	}
	hg_buf_fini(&line);
	return answer;
}

static int open_socket(const char *path, int flags, struct hg_error *err)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);

	if (fd < 0) {
		hg_error_set(err, "cannot make a socket for %s: %s", path, strerror(errno));
		return -1;
	}
	if (dial(fd, path, err))
		return fd;
	close(fd);
	return -1;
}

int hg_control_dial(const char *path, struct hg_error *err)
{
	return open_socket(path, SOCK_NONBLOCK, err);
}

json_t *hg_control_ask(const char *path, const json_t *request, struct hg_error *err)
{
	int fd = open_socket(path, 0, err);

	if (fd < 0)
		return NULL;

	json_t *answer = exchange(fd, request, err);

	if (!answer)
		hg_error_prefix(err, "%s", path);
	close(fd);
	return answer;
}
