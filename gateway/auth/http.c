#include "gateway/auth/http.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <strings.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/version.h"

enum {
	FIRST_BACKOFF_MS = 250,
	LAST_BACKOFF_MS = 2000,
	DEAD_CONNECTION_MS = 10000,
	CA_CACHE_S = 60, /* so that a change to the system's authorities needs no restart */
};

struct hg_http_call {
	struct hg_http *http;
	LIST_ENTRY(hg_http_call) link;
	CURL *easy;
	struct curl_slist *headers;
	struct hg_buf body;
	char *title;             /* "METHOD URL" */
	struct hg_error problem; /* our own error, which says more than libcurl's */
	char curl_problem[CURL_ERROR_SIZE];
	uv_timer_t retry;
	int64_t retry_until_ms, backoff_ms; /* the first is by the loop's clock, and 0 without retries */
	hg_http_fn *done;
	void *user;
};

struct watch {
	uv_poll_t poll;
	LIST_ENTRY(watch) link;
	struct hg_http *http;
	curl_socket_t socket;
};

struct hg_http {
	CURLM *multi;    /* NULL once closed */
	char *ca_file;   /* NULL for the system's */
	char *http2_url; /* of the latest call that was answered over HTTP/2, or NULL */
	uv_timer_t timer;
	LIST_HEAD(, hg_http_call) calls;
	LIST_HEAD(, watch) watches;
};

static void start_curl(void)
{
	curl_global_init(CURL_GLOBAL_DEFAULT);
}

static void start_curl_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_curl);
}

/* libcurl opens $SSLKEYLOGFILE as it starts, so the variable is hidden for that time. It is put back for the
 * commands that read captures. */
void hg_http_setup(void)
{
	const char *variable = getenv("SSLKEYLOGFILE");

	if (!variable)
		return;

	char *path = hg_strdup(variable);

	unsetenv("SSLKEYLOGFILE");
	start_curl_once();
	setenv("SSLKEYLOGFILE", path, true);
	free(path);
}

/* libcurl's constructors fail only for lack of memory, where we abort. */
static void *made(void *object)
{
	if (!object)
		abort();
	return object;
}

static bool is_loopback(const char *host)
{
	struct in_addr v4;

	return !strcasecmp(host, "localhost") || !strcmp(host, "[::1]") ||
	       (inet_pton(AF_INET, host, &v4) == 1 && ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static bool has_part(CURLU *url, CURLUPart which)
{
	char *part = NULL;
	bool has = !curl_url_get(url, which, &part, 0);

	curl_free(part);
	return has;
}

/* libcurl's own parser, so that the host which is judged is the host which is dialled. */
static bool check_url(const char *text, bool *loopback, struct hg_error *err)
{
	CURLU *url = made(curl_url());
	char *scheme = NULL, *host = NULL;
	bool ok = false;

	if (curl_url_set(url, CURLUPART_URL, text, 0) || curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) ||
	    curl_url_get(url, CURLUPART_HOST, &host, 0))
		hg_error_set(err, "\"%s\" is not a URL; write it as https://HOST", text);
	else if (has_part(url, CURLUPART_USER))
		hg_error_set(err, "the URL of %s holds a user name or a password; leave them out", host);
	else if (strpbrk(text, "?#"))
		hg_error_set(err, "the URL of %s has a ? or a #; leave out everything from there on", host);
	else if (strcmp(scheme, "https") != 0 && (strcmp(scheme, "http") != 0 || !is_loopback(host)))
		hg_error_set(err,
			     "%s would carry tokens unprotected; use https://, or http:// on loopback only",
			     text);
	else
		ok = true;
	*loopback = ok && is_loopback(host);
	curl_free(scheme);
	curl_free(host);
	curl_url_cleanup(url);
	return ok;
}

bool hg_http_check_url(const char *url, struct hg_error *err)
{
	bool loopback;

	return check_url(url, &loopback, err);
}

static void free_owner(uv_handle_t *handle)
{
	free(handle->data);
}

static void detach(struct hg_http_call *call)
{
	LIST_REMOVE(call, link);
	curl_multi_remove_handle(call->http->multi, call->easy);
	curl_easy_cleanup(call->easy);
}

static void free_call(struct hg_http_call *call)
{
	curl_slist_free_all(call->headers);
	hg_buf_fini(&call->body);
	free(call->title);
	uv_close((uv_handle_t *)&call->retry, free_owner);
}

void hg_http_cancel(struct hg_http_call *call)
{
	detach(call);
	free_call(call);
}

static const char *why_failed(const struct hg_http_call *call, CURLcode result)
{
	if (call->problem.text[0])
		return call->problem.text;
	return call->curl_problem[0] ? call->curl_problem : curl_easy_strerror(result);
}

bool hg_http_is_busy(const struct hg_http_response *response)
{
	return response->status == 429 || response->status / 100 == 5;
}

static void read_status(const struct hg_http_call *call, struct hg_http_response *response)
{
	curl_off_t seconds = 0;
	struct curl_header *date;

	if (!curl_easy_header(call->easy, "Date", 0, CURLH_HEADER, -1, &date))
		response->date_s = HG_MAX(curl_getdate(date->value, NULL), 0);
	curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &response->status);
	curl_easy_getinfo(call->easy, CURLINFO_RETRY_AFTER, &seconds);
	if (hg_http_is_busy(response) && seconds > 0)
		response->retry_after_ms = 1000 * HG_MIN(seconds, HG_HTTP_MAX_RETRY_AFTER_S);
}

static void begin_try(struct hg_http_call *call)
{
	call->body.len = 0;
	if (curl_multi_add_handle(call->http->multi, call->easy))
		abort();
}

static void on_retry(uv_timer_t *timer)
{
	begin_try(timer->data);
}

/* Whether the call will be made again. The jitter spreads out a crowd that was turned away together. */
static bool plan_retry(struct hg_http_call *call, const struct hg_http_response *response)
{
	uv_update_time(call->retry.loop);

	int64_t left_ms = call->retry_until_ms - (int64_t)uv_now(call->retry.loop);

	if (!hg_http_is_busy(response) || left_ms <= 0 || response->retry_after_ms > left_ms)
		return false;

	int64_t jitter_ms = (int64_t)(uv_hrtime() % FIRST_BACKOFF_MS);
	int64_t pause_ms = HG_MAX(call->backoff_ms, response->retry_after_ms) + jitter_ms;

	call->backoff_ms = HG_MIN(2 * call->backoff_ms, LAST_BACKOFF_MS);
	curl_multi_remove_handle(call->http->multi, call->easy);
	uv_timer_start(&call->retry, on_retry, HG_MIN(pause_ms, left_ms), 0);
	return true;
}

static void finish(struct hg_http_call *call, CURLcode result)
{
	struct hg_http_response response = { 0 };
	json_t *json = NULL;
	char *summary;

	if (result == CURLE_OK) {
		read_status(call, &response);
		if (plan_retry(call, &response))
			return;
		json = json_loadb(hg_buf_text(&call->body), call->body.len, JSON_REJECT_DUPLICATES, NULL);
		response.json = json_is_object(json) ? json : NULL;
		summary = response.retry_after_ms
				  ? hg_format("%s answered %ld and asked for a pause of %d s", call->title,
					      response.status, (int)(response.retry_after_ms / 1000))
				  : hg_format("%s answered %ld", call->title, response.status);
	} else {
		summary = hg_format("%s failed: %s", call->title, why_failed(call, result));
	}
	response.summary = summary;
	detach(call);
	call->done(call->user, &response);
	json_decref(json);
	free(summary);
	free_call(call);
}

static void note_http2(struct hg_http *http, CURL *easy)
{
	char *url = NULL;
	long version = 0;

	curl_easy_getinfo(easy, CURLINFO_HTTP_VERSION, &version);
	curl_easy_getinfo(easy, CURLINFO_EFFECTIVE_URL, &url);
	if (version != CURL_HTTP_VERSION_2_0 || !url)
		return;
	free(http->http2_url);
	http->http2_url = hg_strdup(url);
}

static void advance(struct hg_http *http, curl_socket_t socket, int events)
{
	const CURLMsg *message;
	int count;

	curl_multi_socket_action(http->multi, socket, events, &count);
	/* A callback may close the client. */
	while (http->multi && (message = curl_multi_info_read(http->multi, &count))) {
		char *call;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &call);
		note_http2(http, message->easy_handle);
		finish((struct hg_http_call *)call, message->data.result);
	}
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
	const struct watch *watch = poll->data;
	int ready =
		(events & UV_READABLE ? CURL_CSELECT_IN : 0) | (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0);

	/* After an error libcurl is to try the socket, and so learn which error it was. */
	advance(watch->http, watch->socket, status < 0 ? CURL_CSELECT_IN | CURL_CSELECT_OUT : ready);
}

static void on_timeout(uv_timer_t *timer)
{
	advance(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static void unwatch(struct watch *watch)
{
	LIST_REMOVE(watch, link);
	uv_close((uv_handle_t *)&watch->poll, free_owner);
}

static int watch_socket(CURL *easy, curl_socket_t socket, int what, void *user, void *assigned)
{
	struct hg_http *http = user;
	struct watch *watch = assigned;

	(void)easy;
	if (what == CURL_POLL_REMOVE) {
		if (watch)
			unwatch(watch);
		return 0;
	}
	if (!watch) {
		watch = HG_NEW(struct watch);
		/* An unwatched call times out. To report the failure would end every other call too. */
		if (uv_poll_init_socket(http->timer.loop, &watch->poll, socket)) {
			free(watch);
			return 0;
		}
		watch->poll.data = watch;
		watch->http = http;
		watch->socket = socket;
		LIST_INSERT_HEAD(&http->watches, watch, link);
		curl_multi_assign(http->multi, socket, watch);
	}
	uv_poll_start(&watch->poll,
		      (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0),
		      on_ready);
	return 0;
}

static int set_timer(CURLM *multi, long delay_ms, void *user)
{
	struct hg_http *http = user;

	(void)multi;
	if (delay_ms < 0)
		uv_timer_stop(&http->timer);
	else
		uv_timer_start(&http->timer, on_timeout, delay_ms, 0);
	return 0;
}

struct hg_http *hg_http_new(uv_loop_t *loop)
{
	struct hg_http *http = HG_NEW(struct hg_http);

	start_curl_once();
	uv_timer_init(loop, &http->timer);
	http->timer.data = http;
	http->multi = made(curl_multi_init());
	curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
	curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
	curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, set_timer);
	curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
	return http;
}

void hg_http_trust(struct hg_http *http, const char *ca_file)
{
	free(http->ca_file);
	http->ca_file = hg_strdup(ca_file);
}

void hg_http_close(struct hg_http *http)
{
	for (struct hg_http_call *call = LIST_FIRST(&http->calls), *next; call; call = next) {
		next = LIST_NEXT(call, link);
		hg_http_cancel(call);
	}
	/* libuv must let go of a socket before it is closed, and the clean-up does not announce them all. */
	curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, NULL);
	while (!LIST_EMPTY(&http->watches))
		unwatch(LIST_FIRST(&http->watches));
	curl_multi_cleanup(http->multi);
	http->multi = NULL;
	free(http->ca_file);
	free(http->http2_url);
	uv_close((uv_handle_t *)&http->timer, free_owner);
}

static size_t take_body(char *bytes, size_t size, size_t count, void *user)
{
	struct hg_http_call *call = user;

	if (call->body.len + size * count > HG_HTTP_BODY_BYTES) {
		hg_error_set(&call->problem, "the answer is longer than %d bytes", HG_HTTP_BODY_BYTES);
		return CURL_WRITEFUNC_ERROR;
	}
	hg_buf_add(&call->body, hg_span(bytes, size * count));
	return size * count;
}

static void add_header(struct hg_http_call *call, const char *line)
{
	call->headers = made(curl_slist_append(call->headers, line));
}

static bool add_bearer(struct hg_http_call *call, const char *bearer)
{
	for (const char *c = bearer; *c; c++)
		if (*c <= ' ' || *c > '~')
			return hg_fail(&call->problem, "the bearer token holds characters that no token has");

	char *line = hg_format("Authorization: Bearer %s", bearer);

	add_header(call, line);
	free(line);
	return true;
}

static void add_body(struct hg_http_call *call, const struct hg_http_request *request)
{
	struct hg_buf body = { 0 };

	if (request->json) {
		char *text = made(json_dumps(request->json, JSON_COMPACT | JSON_ENCODE_ANY));

		hg_buf_add(&body, hg_span_of(text));
		free(text);
	}
	for (size_t i = 0; request->form && request->form[i]; i++) {
		char *text = made(curl_easy_escape(call->easy, request->form[i], 0));

		hg_buf_printf(&body, "%s%s", !i ? "" : i % 2 ? "=" : "&", text);
		curl_free(text);
	}
	/* libcurl takes a body for a form unless it is told otherwise. An empty value removes a header. */
	if (!request->form)
		add_header(call, request->json ? "Content-Type: application/json" : "Content-Type:");
	add_header(call, "Expect:");
	curl_easy_setopt(call->easy, CURLOPT_COPYPOSTFIELDS, hg_buf_text(&body));
	hg_buf_fini(&body);
}

/* Calls share a connection, so one that has silently died must not be kept for the kernel's 15 minutes. */
static int limit_silence(void *user, curl_socket_t socket, curlsocktype purpose)
{
	unsigned limit_ms = DEAD_CONNECTION_MS;

	(void)user, (void)purpose;
	setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &limit_ms, sizeof limit_ms);
	return CURL_SOCKOPT_OK;
}

/* libcurl keeps the parsed bundle of authorities only if it has no folder of them to search as well.
 * Calls wait to share a connection only where that is known to work: libcurl 8.14 makes them wait for an
 * HTTP/1.1 server's first answer, however long that takes. */
static void share_tls(struct hg_http_call *call, struct hg_span base)
{
	const char *http2_url = call->http->http2_url;
	char *bundle = call->http->ca_file;

	if (!bundle)
		curl_easy_getinfo(call->easy, CURLINFO_CAINFO, &bundle);
	if (bundle) {
		curl_easy_setopt(call->easy, CURLOPT_CAINFO, bundle);
		curl_easy_setopt(call->easy, CURLOPT_CAPATH, NULL);
	}
	curl_easy_setopt(call->easy, CURLOPT_CA_CACHE_TIMEOUT, (long)CA_CACHE_S);
	curl_easy_setopt(call->easy, CURLOPT_PIPEWAIT,
			 (long)(http2_url && !strncasecmp(http2_url, (const char *)base.p, base.len)));
}

/* A call that is left without a URL fails on the loop's next turn, and reports its problem then. */
static void aim(struct hg_http_call *call, const struct hg_http_request *request)
{
	size_t base_len = strlen(request->base);
	bool loopback;

	if (!check_url(request->base, &loopback, &call->problem)) {
		call->title = hg_format("%s %s", request->method, request->path);
		return;
	}
	while (request->base[base_len - 1] == '/')
		base_len--;
	call->title = hg_format("%s %.*s%s", request->method, (int)base_len, request->base, request->path);
	if (!strncasecmp(request->base, "https:", strlen("https:")))
		share_tls(call, hg_span(request->base, base_len));
	if (loopback)
		curl_easy_setopt(call->easy, CURLOPT_PROXY, "");
	if (!request->bearer || add_bearer(call, request->bearer))
		curl_easy_setopt(call->easy, CURLOPT_URL, call->title + strlen(request->method) + 1);
}

struct hg_http_call *hg_http_send(struct hg_http *http, const struct hg_http_request *request,
				  hg_http_fn *done, void *user)
{
	struct hg_http_call *call = HG_NEW(struct hg_http_call);
	CURL *easy = made(curl_easy_init());

	*call = (struct hg_http_call){ .http = http, .easy = easy, .done = done, .user = user };
	uv_timer_init(http->timer.loop, &call->retry);
	call->retry.data = call;
	call->backoff_ms = FIRST_BACKOFF_MS;
	/* The loop may have stood still while its thread waited for a person. */
	uv_update_time(http->timer.loop);
	if (!request->no_retry)
		call->retry_until_ms = (int64_t)uv_now(http->timer.loop) + HG_HTTP_RETRY_MS;
	aim(call, request);
	add_header(call, "Accept: application/json");
	if (!strcmp(request->method, "POST"))
		add_body(call, request);
	curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, call->headers);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "HytaleServer/hygate-" HG_VERSION);
	curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS,
			 request->timeout_ms ? request->timeout_ms : HG_HTTP_TIMEOUT_MS);
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)DEAD_CONNECTION_MS);
	curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, limit_silence);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	/* Without this, ending a call would block the whole loop until its name look-up is over. */
	curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, call->curl_problem);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, call);
	LIST_INSERT_HEAD(&http->calls, call, link);
	begin_try(call);
	return call;
}
