/* The control socket, on the admin thread. It reads from all clients at once and carries out one order at a
 * time, or one part of a long one. When there are too many clients the oldest goes, so that those who hang on
 * cannot lock anyone out. */
#include "gateway/service.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/json_line.h"
#include "gateway/services/alerts/alerts.h"
#include "gateway/services/control/order.h"
#include "gateway/services/control/socket.h"
#include "gateway/services/feed/feed.h"
#include "gateway/services/upgrade/upgrade.h"

enum {
	MAX_CLIENTS = 64,
	UNREAD_BYTES = 64 << 20, /* of all answers but the latest */
	CLIENT_MS = 10000,       /* to send the request, and again to read the answer */
	WATCH_MS = 100,
	READ_BYTES = 4096,
};

struct client {
	TAILQ_ENTRY(client) entry;
	struct hg_control *control;
	uv_pipe_t pipe;
	uv_write_t write;
	uid_t uid;
	uint64_t deadline_ms;
	struct hg_buf request;
	struct hg_order *order; /* while it is unfinished */
	struct hg_buf answer;
};

struct hg_control {
	struct hg_gateway *gateway;
	char *path; /* NULL without a socket file */
	int fd;     /* the listener's, once it is started */
	bool started, drained;
	bool is_inherited;          /* the file stays the old process's until this one has started */
	uint64_t drain_deadline_ms; /* by the loop's clock, or 0 */
	uv_pipe_t listener;
	uv_async_t mail; /* another process has sent a request */
	uv_timer_t watch;
	uv_idle_t resume;             /* active while an order is unfinished */
	TAILQ_HEAD(, client) clients; /* oldest first */
	size_t client_count, unread_bytes;
};

static void free_client(uv_handle_t *handle)
{
	struct client *client = handle->data;

	if (client->order)
		json_decref(hg_order_end(client->order));
	hg_buf_fini(&client->request);
	hg_buf_fini(&client->answer);
	free(client);
}

static void drop(struct client *client)
{
	if (uv_is_closing((uv_handle_t *)&client->pipe))
		return;
	TAILQ_REMOVE(&client->control->clients, client, entry);
	client->control->client_count--;
	client->control->unread_bytes -= client->answer.len;
	uv_close((uv_handle_t *)&client->pipe, free_client);
}

static void on_written(uv_write_t *write, int status)
{
	(void)status;
	drop(write->handle->data);
}

static void make_room_for_answer(struct hg_control *control)
{
	for (struct client *client = TAILQ_FIRST(&control->clients), *next;
	     client && control->unread_bytes > UNREAD_BYTES; client = next) {
		next = TAILQ_NEXT(client, entry);
		if (client->answer.len)
			drop(client);
	}
}

/* Takes the JSON. */
static void answer(struct client *client, json_t *json)
{
	struct hg_control *control = client->control;

	make_room_for_answer(control);
	hg_json_line(&client->answer, json);
	json_decref(json);
	hg_buf_add(&client->answer, hg_span_of("\n"));
	control->unread_bytes += client->answer.len;
	uv_update_time(client->pipe.loop);
	client->deadline_ms = uv_now(client->pipe.loop) + CLIENT_MS;
	uv_read_stop((uv_stream_t *)&client->pipe);
	if (uv_write(&client->write, (uv_stream_t *)&client->pipe,
		     &(uv_buf_t){ .base = (char *)client->answer.p, .len = client->answer.len }, 1,
		     on_written))
		drop(client);
}

static void answer_if_done(struct client *client)
{
	struct hg_order *order = client->order;

	if (order->resume_at)
		return;
	client->order = NULL;
	answer(client, hg_order_end(order));
}

/* Each turn of the loop does one part of the oldest unfinished order, so new requests come in between. */
static void on_resume(uv_idle_t *resume)
{
	struct client *client = TAILQ_FIRST(&((struct hg_control *)resume->data)->clients);

	while (client && !client->order)
		client = TAILQ_NEXT(client, entry);
	if (!client) {
		uv_idle_stop(resume);
		return;
	}
	client->order->request.verb->run(client->order);
	answer_if_done(client);
}

static void begin_order(struct client *client, struct hg_span line)
{
	uv_read_stop((uv_stream_t *)&client->pipe);
	client->deadline_ms = UINT64_MAX;
	client->order = hg_order_begin(client->control->gateway, client->uid, line);
	answer_if_done(client);
	if (client->order)
		uv_idle_start(&client->control->resume, on_resume);
}

static bool asks_to_watch(struct hg_span line)
{
	json_t *json = json_loadb((const char *)line.p, line.len, JSON_REJECT_DUPLICATES, NULL);
	const char *verb;
	int version;
	bool does = json && !json_unpack(json, "{si ss!}", "version", &version, "verb", &verb) &&
		    version == HG_CONTROL_VERSION && !strcasecmp(verb, "watch");

	json_decref(json);
	return does;
}

static bool asks_for_events(struct hg_span line)
{
	json_t *json = json_loadb((const char *)line.p, line.len, JSON_REJECT_DUPLICATES, NULL);
	struct hg_request request;
	struct hg_error ignored;
	bool does = json && hg_request_read(json, &request, &ignored) && request.verb->run == hg_verb_events;

	json_decref(json);
	return does;
}

/* The request is so many bytes of what the client has sent. */
static void serve(struct client *client, size_t bytes)
{
	struct hg_control *control = client->control;
	struct hg_gateway *gateway = control->gateway;
	struct hg_span line = hg_span(client->request.p, bytes);
	struct hg_error err;
	uv_os_fd_t fd = -1;

	uv_fileno((uv_handle_t *)&client->pipe, &fd);

	bool follows = asks_for_events(line);
	bool sees_addresses = hg_order_role_of_user(client->uid) == HG_STAFF_ADMIN;

	if (!follows && !asks_to_watch(line))
		begin_order(client, line);
	else if (follows ? hg_alerts_follow(gateway, fd, sees_addresses, &err)
			 : hg_feed_admit(hg_service_state(gateway, &hg_feed_service), fd,
					 hg_span_skip(hg_buf_span(&client->request), bytes), sees_addresses,
					 &err))
		drop(client);
	else
		answer(client, json_pack("{si s[o] s[] sn}", "version", HG_CONTROL_VERSION, "errors",
					 hg_order_text(err.text), "rows", "note"));
}

static void give_room(uv_handle_t *handle, size_t suggested, uv_buf_t *room)
{
	struct client *client = handle->data;

	(void)suggested;
	*room = uv_buf_init((char *)hg_buf_reserve(&client->request, READ_BYTES), READ_BYTES);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *room)
{
	struct client *client = stream->data;
	struct hg_buf *request = &client->request;
	const uint8_t *end = count > 0 ? memchr(room->base, '\n', count) : NULL;

	request->len += HG_MAX(count, 0);
	if (end)
		serve(client, end - request->p);
	else if (request->len >= HG_CONTROL_REQUEST_BYTES || (count == UV_EOF && request->len))
		serve(client, request->len);
	else if (count < 0)
		drop(client);
}

static bool is_empty(const struct hg_gateway *gateway)
{
	return !hg_roster_players(gateway->roster) && !hg_upgrade_has_predecessors(gateway);
}

static void on_watch(uv_timer_t *timer)
{
	struct hg_control *control = timer->data;
	bool draining = hg_roster_is_draining(control->gateway->roster);
	bool is_late = control->drain_deadline_ms && uv_now(timer->loop) >= control->drain_deadline_ms;

	for (struct client *client = TAILQ_FIRST(&control->clients), *next; client; client = next) {
		next = TAILQ_NEXT(client, entry);
		if (uv_now(timer->loop) >= client->deadline_ms)
			drop(client);
	}
	if (draining && !control->drained && (is_late || is_empty(control->gateway))) {
		control->drained = true;
		hg_log(HG_INFO, "drained: %s",
		       is_late ? "the deadline has passed" : "the last player has left");
		kill(getpid(), SIGTERM);
	}
	if (!draining && !control->client_count)
		uv_timer_stop(timer);
}

static void start_watch(struct hg_control *control)
{
	if (!uv_is_active((uv_handle_t *)&control->watch))
		uv_timer_start(&control->watch, on_watch, WATCH_MS, WATCH_MS);
}

void hg_control_drain(struct hg_gateway *gateway, int64_t within_us)
{
	struct hg_control *control = hg_service_state(gateway, &hg_control_service);

	hg_roster_set_draining(gateway->roster, true);
	if (within_us)
		control->drain_deadline_ms = uv_now(hg_thread_loop(gateway->admin)) + within_us / 1000;
	start_watch(control);
}

bool hg_control_resume(struct hg_gateway *gateway)
{
	struct hg_control *control = hg_service_state(gateway, &hg_control_service);

	if (control->drained)
		return false;
	hg_roster_set_draining(gateway->roster, false);
	control->drain_deadline_ms = 0;
	return true;
}

static bool identify(struct client *client)
{
	struct ucred peer;
	socklen_t size = sizeof peer;
	uv_os_fd_t fd;

	if (uv_fileno((uv_handle_t *)&client->pipe, &fd) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return false;
	client->uid = peer.uid;
	return true;
}

static struct client *add_client(struct hg_control *control)
{
	uv_loop_t *loop = hg_thread_loop(control->gateway->admin);

	if (control->client_count == MAX_CLIENTS)
		drop(TAILQ_FIRST(&control->clients));

	struct client *client = HG_NEW(struct client);

	client->control = control;
	client->deadline_ms = uv_now(loop) + CLIENT_MS;
	uv_pipe_init(loop, &client->pipe, false);
	client->pipe.data = client;
	TAILQ_INSERT_TAIL(&control->clients, client, entry);
	control->client_count++;
	start_watch(control);
	return client;
}

static bool await_request(struct client *client)
{
	return identify(client) && !uv_read_start((uv_stream_t *)&client->pipe, give_room, on_read);
}

static void on_connection(uv_stream_t *listener, int status)
{
	if (status)
		return;

	struct client *client = add_client(listener->data);

	if (uv_accept(listener, (uv_stream_t *)&client->pipe) || !await_request(client))
		drop(client);
}

struct joining {
	struct hg_control *control;
	int fd;
};

static void join_there(void *arg)
{
	struct joining *joining = arg;
	struct client *client = add_client(joining->control);
	int failure = uv_pipe_open(&client->pipe, joining->fd);

	if (failure)
		close(joining->fd);
	if (failure || !await_request(client))
		drop(client);
	free(joining);
}

int hg_control_join(struct hg_gateway *gateway, struct hg_error *err)
{
	int fds[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds)) {
		hg_error_set(err, "cannot make a socket: %s", strerror(errno));
		return -1;
	}

	struct joining *joining = HG_NEW(struct joining);

	*joining = (struct joining){ hg_service_state(gateway, &hg_control_service), fds[1] };
	hg_thread_post(gateway->admin, join_there, joining);
	return fds[0];
}

static void on_mail(uv_async_t *mail)
{
	hg_forward_serve(((struct hg_control *)mail->data)->gateway);
}

static void notify_of_mail(void *mail)
{
	uv_async_send(mail);
}

static void begin(void *arg)
{
	struct hg_control *control = arg;
	uv_loop_t *loop = hg_thread_loop(control->gateway->admin);

	uv_timer_init(loop, &control->watch);
	uv_pipe_init(loop, &control->listener, false);
	uv_idle_init(loop, &control->resume);
	control->watch.data = control->resume.data = control->listener.data = control;
	uv_async_init(loop, &control->mail, on_mail);
	control->mail.data = control;
	hg_mailbox_on_letter(control->gateway->mailbox, notify_of_mail, &control->mail);
	control->started = true;

	/* The old process's socket is still on offer only if gateway.control has changed. */
	const struct hg_handover_item *former =
		hg_handover_next(control->gateway->extras.inherited, "control", NULL);

	if (former && former->fd >= 0)
		unlink((const char *)former->value.p);
	if (!control->path)
		return;

	int failure = uv_pipe_open(&control->listener, control->fd);

	if (!failure)
		failure = uv_listen((uv_stream_t *)&control->listener, MAX_CLIENTS / 2, on_connection);
	if (failure)
		hg_log(HG_ERROR, "cannot listen on %s: %s", control->path, uv_strerror(failure));
}

/* The file goes while we still answer on it, so that it cannot be a successor's by then. */
static void end(void *arg)
{
	struct hg_control *control = arg;

	if (control->path && (control->started || !control->is_inherited))
		unlink(control->path);
	if (!control->started) {
		if (control->path)
			close(control->fd);
		return;
	}
	while (!TAILQ_EMPTY(&control->clients))
		drop(TAILQ_FIRST(&control->clients));
	if (!uv_is_closing((uv_handle_t *)&control->listener))
		uv_close((uv_handle_t *)&control->listener, NULL);
	uv_close((uv_handle_t *)&control->watch, NULL);
	uv_close((uv_handle_t *)&control->resume, NULL);
	hg_mailbox_on_letter(control->gateway->mailbox, NULL, NULL);
	uv_close((uv_handle_t *)&control->mail, NULL);
}

static void *open_control(struct hg_gateway *gateway, struct hg_error *err)
{
	const struct hg_config *config = gateway->startup;
	char *path = hg_control_path(config);
	struct sockaddr_un address;
	bool may_lack = path && !config->control && !hg_control_address(path, &address, err);
	int fd = path ? hg_handover_take_fd(gateway->extras.inherited, "control", path) : -1;
	bool is_inherited = fd >= 0;

	if (is_inherited && !hg_control_regroup(fd, path, config->control_group, err)) {
		close(fd);
		fd = -1;
	} else if (path && !is_inherited && !may_lack) {
		errno = 0;
		fd = hg_control_listen(path, config->control_group, err);
		may_lack = fd < 0 && hg_file_lacks_room(errno);
	}
	if (path && fd < 0) {
		free(path);
		path = NULL;
		if (!may_lack)
			return NULL;
		hg_log(HG_WARNING, "running without a control socket: %s", err->text);
	}

	struct hg_control *control = HG_NEW(struct hg_control);

	*control = (struct hg_control){
		.gateway = gateway, .path = path, .fd = fd, .is_inherited = is_inherited
	};
	TAILQ_INIT(&control->clients);
	return control;
}

static void start_control(void *control)
{
	hg_thread_call(((struct hg_control *)control)->gateway->admin, begin, control);
}

static void hand_over(void *state, struct hg_handover *handover)
{
	const struct hg_control *control = state;

	if (control->path)
		hg_handover_add(handover, "control", hg_span_of(control->path), control->fd);
}

/* The clients that it has are still answered, and so are other processes' letters. */
static void retire(void *state)
{
	struct hg_control *control = state;

	uv_close((uv_handle_t *)&control->listener, NULL);
	free(control->path);
	control->path = NULL;
}

static void stop_control(void *control)
{
	hg_thread_call(((struct hg_control *)control)->gateway->admin, end, control);
}

static void close_control(void *control)
{
	free(((struct hg_control *)control)->path);
	free(control);
}

const struct hg_service hg_control_service = {
	.open = open_control,
	.start = start_control,
	.hand_over = hand_over,
	.retire = retire,
	.stop = stop_control,
	.close = close_control,
};
