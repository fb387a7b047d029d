#include "cli/ctl/events.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/common/output.h"
#include "cli/configure.h"
#include "gateway/services/control/protocol.h"

enum { LINE_BYTES = 64 << 10 };

/* NULL at the end of the stream. */
static json_t *next_line(FILE *stream)
{
	char line[LINE_BYTES];

	return fgets(line, sizeof line, stream) ? json_loads(line, 0, NULL) : NULL;
}

static bool is_accepted(FILE *stream, struct hg_error *err)
{
	json_t *answer = next_line(stream), *errors = json_object_get(answer, "errors");
	const char *first = json_string_value(json_array_get(errors, 0));
	bool ok = (json_is_array(errors) && !first) ||
		  hg_fail(err, "%s", first ? first : "the gateway hung up before it had answered");

	json_decref(answer);
	return ok;
}

/* It can only end in a failure, which it puts in err. */
static void print_all(FILE *stream, struct hg_error *err)
{
	for (json_t *alert; (alert = next_line(stream));) {
		struct hg_buf out = { 0 };

		hg_add_json(&out, alert);

		bool is_printed = fputs(hg_buf_text(&out), stdout) >= 0 && !fflush(stdout);

		hg_buf_fini(&out);
		if (!is_printed) {
			hg_error_set(err, "cannot print an alert: %s", strerror(errno));
			return;
		}
	}
	hg_error_set(err, "the gateway hung up: it has stopped, or the alerts were read too slowly");
}

int hg_print_events(const char *path, const json_t *request)
{
	struct hg_error err;
	int fd = hg_control_dial(path, &err);

	if (fd < 0)
		return hg_failure(&err);

	/* An alert may be hours away, so reading blocks and has no time limit. */
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 0 }, sizeof(struct timeval));

	FILE *stream = fcntl(fd, F_SETFL, 0) ? NULL : fdopen(fd, "r");

	if (!stream) {
		hg_error_set(&err, "cannot read from %s: %s", path, strerror(errno));
		close(fd);
		return hg_failure(&err);
	}
	if (hg_control_send(fd, request, &err) && is_accepted(stream, &err))
		print_all(stream, &err);
	fclose(stream);
	return hg_failure(&err);
}
