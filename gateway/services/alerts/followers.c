#include "gateway/services/alerts/followers.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"

enum { MAX_FOLLOWERS = 16, UNREAD_BYTES = 4 << 20 };

struct hg_follower {
	LIST_ENTRY(hg_follower) entry;
	struct hg_followers *followers;
	uv_pipe_t pipe;
	bool sees_addresses;
	char ignored[64]; /* it is read from only to learn that it has gone */
};

static void free_follower(uv_handle_t *pipe)
{
	free(pipe->data);
}

static void drop(struct hg_follower *follower)
{
	if (uv_is_closing((uv_handle_t *)&follower->pipe))
		return;
	LIST_REMOVE(follower, entry);
	follower->followers->count--;
	uv_close((uv_handle_t *)&follower->pipe, free_follower);
}

static void on_written(uv_write_t *write, int status)
{
	if (status)
		drop(write->handle->data);
	free(write);
}

static void send_line(struct hg_follower *follower, const json_t *json)
{
	uv_stream_t *stream = (uv_stream_t *)&follower->pipe;
	size_t len = json_dumpb(json, NULL, 0, JSON_COMPACT);
	uv_write_t *write = hg_alloc(1, sizeof *write + len + 1);
	uv_buf_t line = uv_buf_init((char *)(write + 1), len + 1);

	json_dumpb(json, line.base, len, JSON_COMPACT);
	line.base[len] = '\n';
	if (uv_stream_get_write_queue_size(stream) > UNREAD_BYTES ||
	    uv_write(write, stream, &line, 1, on_written)) {
		free(write);
		drop(follower);
	}
}

static void give_room(uv_handle_t *pipe, size_t suggested, uv_buf_t *room)
{
	struct hg_follower *follower = pipe->data;

	(void)suggested;
	*room = uv_buf_init(follower->ignored, sizeof follower->ignored);
}

static void on_read(uv_stream_t *pipe, ssize_t count, const uv_buf_t *room)
{
	(void)room;
	if (count < 0)
		drop(pipe->data);
}

bool hg_followers_add(struct hg_followers *followers, uv_loop_t *loop, int fd, bool sees_addresses,
		      const json_t *greeting, struct hg_error *err)
{
	if (followers->count == MAX_FOLLOWERS)
		return hg_fail(err, "%d clients follow the events already", MAX_FOLLOWERS);

	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	if (copy < 0)
		return hg_fail(err, "cannot keep the connection: %s", strerror(errno));

	struct hg_follower *follower = HG_NEW(struct hg_follower);

	follower->followers = followers;
	follower->sees_addresses = sees_addresses;
	uv_pipe_init(loop, &follower->pipe, false);
	follower->pipe.data = follower;
	LIST_INSERT_HEAD(&followers->all, follower, entry);
	followers->count++;

	int failure = uv_pipe_open(&follower->pipe, copy);

	if (failure)
		close(copy);
	else
		failure = uv_read_start((uv_stream_t *)&follower->pipe, give_room, on_read);
	if (failure)
		drop(follower);
	else if (greeting)
		send_line(follower, greeting);
	return !failure || hg_fail(err, "cannot keep the connection: %s", uv_strerror(failure));
}

void hg_followers_send(struct hg_followers *followers, const json_t *alert, const json_t *without_addresses)
{
	for (struct hg_follower *follower = LIST_FIRST(&followers->all), *next; follower; follower = next) {
		next = LIST_NEXT(follower, entry);
		send_line(follower, follower->sees_addresses ? alert : without_addresses);
	}
}

/* One with a backlog may have half a line, which the new process could not finish. */
void hg_followers_hand_over(const struct hg_followers *followers, struct hg_handover *handover)
{
	const struct hg_follower *follower;
	uv_os_fd_t fd;

	LIST_FOREACH(follower, &followers->all, entry)
		if (!uv_stream_get_write_queue_size((const uv_stream_t *)&follower->pipe) &&
		    !uv_fileno((const uv_handle_t *)&follower->pipe, &fd))
			hg_handover_add(handover, "follower",
					hg_span_of(follower->sees_addresses ? "admin" : ""), fd);
}

void hg_followers_inherit(struct hg_followers *followers, uv_loop_t *loop,
			  const struct hg_handover *inherited)
{
	struct hg_error ignored; /* the client sees that it was hung up on */

	for (const struct hg_handover_item *item = NULL;
	     (item = hg_handover_next(inherited, "follower", item));)
		hg_followers_add(followers, loop, item->fd, hg_span_is(item->value, "admin"), NULL, &ignored);
}

void hg_followers_close(struct hg_followers *followers)
{
	while (!LIST_EMPTY(&followers->all))
		drop(LIST_FIRST(&followers->all));
}
