#include "tests/support/canned.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <pthread.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "tests/support/test.h"

struct route {
	char *path, *body;
	const char *forbidden;
	unsigned status, count;
	struct hg_buf last;
};

struct canned {
	struct MHD_Daemon *daemon;
	char *url;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct route routes[16];
	bool stopping;
};

/* Takes the lock. */
static struct route *enter(struct canned *canned, const char *path)
{
	struct route *route = canned->routes;

	pthread_mutex_lock(&canned->lock);
	while (route->path && strcmp(route->path, path) != 0)
		if (++route == canned->routes + HG_COUNT(canned->routes))
			abort();
	if (!route->path)
		*route = (struct route){ hg_strdup(path), hg_strdup(""), .status = 404 };
	return route;
}

static void leave(struct canned *canned)
{
	pthread_cond_broadcast(&canned->changed);
	pthread_mutex_unlock(&canned->lock);
}

static enum MHD_Result note_header(void *text, enum MHD_ValueKind kind, const char *name, const char *value)
{
	(void)kind;
	hg_buf_printf(text, "%s: %s\n", name, value);
	return MHD_YES;
}

static enum MHD_Result respond(struct canned *canned, struct MHD_Connection *connection, const char *path,
			       struct hg_buf *text)
{
	struct route *route = enter(canned, path);

	route->count++;
	route->last.len = 0;
	hg_buf_add(&route->last, hg_buf_span(text));
	pthread_cond_broadcast(&canned->changed);
	while (!route->status && !canned->stopping)
		pthread_cond_wait(&canned->changed, &canned->lock);

	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(route->body), route->body, MHD_RESPMEM_MUST_COPY);
	bool forbidden = route->forbidden && strstr(hg_buf_text(text), route->forbidden);
	unsigned status = forbidden ? 403 : route->status;

	leave(canned);
	if (status / 100 == 3)
		MHD_add_response_header(response, "Location", "/elsewhere");

	enum MHD_Result result = status ? MHD_queue_response(connection, status, response) : MHD_NO;

	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result on_request(void *user, struct MHD_Connection *connection, const char *path,
				  const char *method, const char *version, const char *bytes, size_t *len,
				  void **text)
{
	(void)version;
	if (!*text) {
		*text = HG_NEW(struct hg_buf);
		hg_buf_printf(*text, "%s\n", method);
		MHD_get_connection_values(connection, MHD_HEADER_KIND, note_header, *text);
		hg_buf_printf(*text, "\n");
		return MHD_YES;
	}
	if (!*len)
		return respond(user, connection, path, *text);
	hg_buf_add(*text, hg_span(bytes, *len));
	*len = 0;
	return MHD_YES;
}

static void on_end(void *user, struct MHD_Connection *connection, void **text,
		   enum MHD_RequestTerminationCode why)
{
	(void)user, (void)connection, (void)why;
	if (*text)
		hg_buf_fini(*text);
	free(*text);
}

struct canned *canned_new(void)
{
	struct canned *canned = HG_NEW(struct canned);
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	pthread_mutex_init(&canned->lock, NULL);
	pthread_cond_init(&canned->changed, NULL);
	canned->daemon =
		MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC,
				 0, NULL, NULL, on_request, canned, MHD_OPTION_SOCK_ADDR, &address,
				 MHD_OPTION_NOTIFY_COMPLETED, on_end, NULL, MHD_OPTION_END);
	assert_non_null(canned->daemon);
	canned->url = hg_format("http://127.0.0.1:%d",
				MHD_get_daemon_info(canned->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
	return canned;
}

void canned_free(struct canned *canned)
{
	pthread_mutex_lock(&canned->lock);
	canned->stopping = true;
	leave(canned);
	MHD_stop_daemon(canned->daemon);
	for (size_t i = 0; i < HG_COUNT(canned->routes); i++) {
		free(canned->routes[i].path);
		free(canned->routes[i].body);
		hg_buf_fini(&canned->routes[i].last);
	}
	free(canned->url);
	free(canned);
}

const char *canned_url(const struct canned *canned)
{
	return canned->url;
}

void canned_set(struct canned *canned, const char *path, unsigned status, const char *body)
{
	struct route *route = enter(canned, path);

	free(route->body);
	route->body = hg_strdup(body);
	route->status = status;
	leave(canned);
}

void canned_forbid(struct canned *canned, const char *path, const char *authorization)
{
	enter(canned, path)->forbidden = authorization;
	leave(canned);
}

unsigned canned_count(struct canned *canned, const char *path)
{
	unsigned count = enter(canned, path)->count;

	leave(canned);
	return count;
}

void canned_await(struct canned *canned, const char *path, unsigned count)
{
	const struct route *route = enter(canned, path);
	struct timespec deadline = { .tv_sec = time(NULL) + 10 };
	bool late = false;

	while (route->count < count && !late)
		late = pthread_cond_timedwait(&canned->changed, &canned->lock, &deadline);
	leave(canned);
	assert_false(late);
}

const char *canned_last(struct canned *canned, const char *path)
{
	const char *text = hg_buf_text(&enter(canned, path)->last);

	leave(canned);
	return text;
}
