#include "gateway/services/metrics/web.h"

#include <errno.h>
#include <microhttpd.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/alloc.h"
#include "net/address.h"

enum { CONNECTION_BYTES = 16 << 10 };

struct client {
	TAILQ_ENTRY(client) entry;
	int fd; /* -1 once it is evicted */
};

struct hg_web {
	int fd;
	char *url;
	struct MHD_Daemon *daemon;
	hg_page_fn *page;
	void *user;
	TAILQ_HEAD(, client) clients; /* oldest first */
	size_t client_count;
};

static bool parse(const char *text, struct hg_url *url, struct hg_error *err)
{
	const char *colon = strrchr(text, ':');

	if (!colon || strchr(text, '/') || strchr(colon, ']'))
		return hg_fail(err,
			       "bad address \"%.300s\": write HOST:PORT, as in 127.0.0.1:9520 or [::1]:9520",
			       text);
	return hg_url_parse(text, url, err);
}

/* Updates the address with the port that it got. */
static int listen_at(union hg_address *address)
{
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	socklen_t size = hg_address_size(address);

	if (fd < 0)
		return -1;
	if (!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	    !bind(fd, &address->any, size) && !listen(fd, SOMAXCONN) &&
	    !getsockname(fd, &address->any, &size))
		return fd;

	int cause = errno;

	close(fd);
	errno = cause;
	return -1;
}

struct hg_web *hg_web_new(const char *address, int inherited, struct hg_error *err)
{
	struct hg_url url;
	union hg_address bound;

	if (!parse(address, &url, err) || !hg_url_resolve(&url, &bound, err))
		return NULL;

	int fd = inherited >= 0 ? inherited : listen_at(&bound);

	if (inherited >= 0)
		getsockname(fd, &bound.any, &(socklen_t){ sizeof bound });

	if (fd < 0) {
		hg_error_set(err, "cannot listen on %s: %s", address, strerror(errno));
		return NULL;
	}

	struct hg_web *web = HG_NEW(struct hg_web);

	web->fd = fd;
	web->url = hg_format("http://%.*s:%u", (int)(strrchr(address, ':') - address), address,
			     hg_address_port(&bound));
	TAILQ_INIT(&web->clients);
	return web;
}

static void forget(struct hg_web *web, struct client *client)
{
	TAILQ_REMOVE(&web->clients, client, entry);
	web->client_count--;
	client->fd = -1;
}

/* The library's own limit turns the newest away, and its timeout spares a client that trickles. */
static void on_connection(void *user, struct MHD_Connection *connection, void **context,
			  enum MHD_ConnectionNotificationCode event)
{
	struct hg_web *web = user;
	struct client *client = *context;

	if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
		if (client->fd >= 0)
			forget(web, client);
		free(client);
		return;
	}
	if (web->client_count == HG_WEB_CONNECTIONS) {
		shutdown(TAILQ_FIRST(&web->clients)->fd, SHUT_RDWR);
		forget(web, TAILQ_FIRST(&web->clients));
	}
	*context = client = HG_NEW(struct client);
	client->fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	TAILQ_INSERT_TAIL(&web->clients, client, entry);
	web->client_count++;
}

static enum MHD_Result on_request(void *user, struct MHD_Connection *connection, const char *path,
				  const char *method, const char *version, const char *upload,
				  size_t *upload_bytes, void **context)
{
	struct hg_web *web = user;
	struct hg_buf body = { 0 };
	bool reads = !strcmp(method, MHD_HTTP_METHOD_GET) || !strcmp(method, MHD_HTTP_METHOD_HEAD);
	unsigned status = reads ? web->page(web->user, path, &body) : MHD_HTTP_METHOD_NOT_ALLOWED;
	struct MHD_Response *response =
		MHD_create_response_from_buffer(body.len, body.p, MHD_RESPMEM_MUST_COPY);

	(void)version, (void)upload, (void)upload_bytes, (void)context;
	hg_buf_fini(&body);
	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				"text/plain; version=0.0.4; charset=utf-8");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");

	enum MHD_Result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return result;
}

bool hg_web_start(struct hg_web *web, hg_page_fn *page, void *user)
{
	web->page = page;
	web->user = user;
	/* The limit leaves room for evicted clients that the library has yet to notice. */
	web->daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, web,
		MHD_OPTION_LISTEN_SOCKET, web->fd, MHD_OPTION_CONNECTION_LIMIT, 2U * HG_WEB_CONNECTIONS,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)HG_WEB_IDLE_S, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		(size_t)CONNECTION_BYTES, MHD_OPTION_NOTIFY_CONNECTION, on_connection, web, MHD_OPTION_END);
	if (!web->daemon)
		web->fd = -1;
	return web->daemon;
}

int hg_web_fd(const struct hg_web *web)
{
	return web->fd;
}

/* This also takes the socket back from the library, which might shut it down for every process. */
void hg_web_quiesce(struct hg_web *web)
{
	if (web->daemon)
		MHD_quiesce_daemon(web->daemon);
}

void hg_web_free(struct hg_web *web)
{
	if (!web)
		return;
	if (web->daemon) {
		hg_web_quiesce(web);
		MHD_stop_daemon(web->daemon);
	}
	if (web->fd >= 0)
		close(web->fd);
	free(web->url);
	free(web);
}

const char *hg_web_url(const struct hg_web *web)
{
	return web->url;
}
