#include "gateway/services/alerts/webhook.h"

#include "base/alloc.h"
#include "base/log.h"
#include "gateway/auth/http.h"
#include "gateway/services/alerts/format.h"

enum {
	MAX_WAITING = 1000,
	CONTENT_BYTES = 2000, /* Discord's limit is in characters, and none is shorter than a byte */
	SUPPRESS_EMBEDS = 1 << 2,
	PACE_MS = 500,
	FIRST_BACKOFF_MS = 1000,
	LAST_BACKOFF_MS = 60000,
	CLOSING_MS = 2000,
};

struct hg_webhook {
	struct hg_http *http;
	char *base, *query; /* NULL while it is off */
	json_t *lines;      /* oldest first */
	size_t lost;
	struct hg_http_call *call;
	size_t posted;      /* how many of the lines that call carries */
	int64_t backoff_ms; /* 0 unless the latest post failed */
	uv_timer_t pause, deadline;
	bool is_closing;
};

static void free_webhook(uv_handle_t *deadline)
{
	struct hg_webhook *webhook = deadline->data;

	json_decref(webhook->lines);
	free(webhook->base);
	free(webhook->query);
	free(webhook);
}

static void close_deadline(uv_handle_t *pause)
{
	uv_close((uv_handle_t *)&((struct hg_webhook *)pause->data)->deadline, free_webhook);
}

static void finish(uv_timer_t *deadline)
{
	struct hg_webhook *webhook = deadline->data;

	if (json_array_size(webhook->lines))
		hg_log(HG_WARNING, "notify.webhook: stopping with %zu alerts unsent",
		       json_array_size(webhook->lines) + webhook->lost);
	hg_http_close(webhook->http);
	uv_close((uv_handle_t *)&webhook->pause, close_deadline);
}

static void finish_if_done(struct hg_webhook *webhook)
{
	if (webhook->is_closing && !json_array_size(webhook->lines))
		uv_timer_start(&webhook->deadline, finish, 0, 0);
}

static void queue(struct hg_webhook *webhook, const json_t *alert)
{
	struct hg_buf line = { 0 };

	hg_alert_describe(&line, alert, HG_ALERT_MARKDOWN);
	json_array_append_new(webhook->lines, json_string(hg_buf_text(&line)));
	hg_buf_fini(&line);
}

static void take_posted_off(struct hg_webhook *webhook)
{
	for (size_t i = 0; i < webhook->posted; i++)
		json_array_remove(webhook->lines, 0);
	webhook->backoff_ms = 0;
	if (webhook->lost) {
		json_t *lost = hg_alert_lost(webhook->lost);

		queue(webhook, lost);
		json_decref(lost);
		webhook->lost = 0;
	}
}

/* The body of a 429 has the pause in fractions of a second, and the header in whole ones. */
static int64_t asked_pause_ms(const struct hg_http_response *response)
{
	double seconds = json_number_value(json_object_get(response->json, "retry_after"));

	seconds = HG_MIN(HG_MAX(seconds, 0), HG_HTTP_MAX_RETRY_AFTER_S);
	return HG_MAX(response->retry_after_ms, (int64_t)(seconds * 1000)) + 1;
}

/* The response's summary starts with the URL, so only what follows that is logged. */
static void back_off(struct hg_webhook *webhook, const struct hg_http_response *response)
{
	const char *why = strstr(response->summary, " failed: ");

	if (!webhook->backoff_ms && !response->status)
		hg_log(HG_WARNING, "notify.webhook%s; alerts wait", why ? why : " does not answer");
	else if (!webhook->backoff_ms && response->status != 429)
		hg_log(HG_WARNING, "notify.webhook answered %ld; alerts wait", response->status);
	webhook->backoff_ms = HG_MIN(HG_MAX(2 * webhook->backoff_ms, FIRST_BACKOFF_MS), LAST_BACKOFF_MS);
}

static void post(struct hg_webhook *webhook);

static void on_pause_over(uv_timer_t *pause)
{
	post(pause->data);
}

static void on_answer(void *user, const struct hg_http_response *response)
{
	struct hg_webhook *webhook = user;
	long status = response->status;

	webhook->call = NULL;
	if (!status || hg_http_is_busy(response)) {
		back_off(webhook, response);
	} else if (status == 401 || status == 403 || status == 404) {
		/* Discord blocks an address that keeps sending such requests. */
		hg_log(HG_ERROR, "notify.webhook answered %ld, so it is off; correct the URL and reload",
		       status);
		hg_webhook_set_url(webhook, NULL);
	} else {
		if (status / 100 != 2)
			hg_log(HG_ERROR, "notify.webhook answered %ld, and %zu alerts are lost", status,
			       webhook->posted);
		take_posted_off(webhook);
	}
	uv_update_time(webhook->pause.loop);
	uv_timer_start(&webhook->pause, on_pause_over,
		       HG_MAX(asked_pause_ms(response), HG_MAX(webhook->backoff_ms, PACE_MS)), 0);
	finish_if_done(webhook);
}

static void post(struct hg_webhook *webhook)
{
	struct hg_buf content = { 0 };
	const json_t *line;

	if (webhook->call || uv_is_active((uv_handle_t *)&webhook->pause) || !json_array_size(webhook->lines))
		return;
	json_array_foreach(webhook->lines, webhook->posted, line) {
		if (content.len + 1 + json_string_length(line) > CONTENT_BYTES)
			break;
		hg_buf_printf(&content, "%s%s", content.len ? "\n" : "", json_string_value(line));
	}

	json_t *body = json_pack("{ss s{s[]} si}", "content", hg_buf_text(&content), "allowed_mentions",
				 "parse", "flags", SUPPRESS_EMBEDS);
	struct hg_http_request request = { .method = "POST",
					   .base = webhook->base,
					   .path = webhook->query,
					   .json = body,
					   .no_retry = true };

	webhook->call = hg_http_send(webhook->http, &request, on_answer, webhook);
	json_decref(body);
	hg_buf_fini(&content);
}

struct hg_webhook *hg_webhook_new(uv_loop_t *loop)
{
	struct hg_webhook *webhook = HG_NEW(struct hg_webhook);

	webhook->http = hg_http_new(loop);
	webhook->lines = json_array();
	uv_timer_init(loop, &webhook->pause);
	uv_timer_init(loop, &webhook->deadline);
	webhook->pause.data = webhook->deadline.data = webhook;
	return webhook;
}

void hg_webhook_close(struct hg_webhook *webhook)
{
	webhook->is_closing = true;
	uv_timer_start(&webhook->deadline, finish, CLOSING_MS, 0);
	finish_if_done(webhook);
}

void hg_webhook_set_url(struct hg_webhook *webhook, const char *url)
{
	size_t base_bytes = url ? strcspn(url, "?") : 0;
	struct hg_span base = hg_span(url, base_bytes);

	if (url && webhook->base && hg_span_is(base, webhook->base) &&
	    !strcmp(url + base_bytes, webhook->query))
		return;
	if (webhook->call)
		hg_http_cancel(webhook->call);
	webhook->call = NULL;
	webhook->backoff_ms = 0;
	uv_timer_stop(&webhook->pause);
	free(webhook->base);
	free(webhook->query);
	webhook->base = url ? hg_span_dup(base) : NULL;
	webhook->query = url ? hg_strdup(url + base_bytes) : NULL;
	if (!url) {
		json_array_clear(webhook->lines);
		webhook->lost = 0;
	}
	post(webhook);
}

void hg_webhook_add(struct hg_webhook *webhook, const json_t *alert)
{
	if (!webhook->base)
		return;
	if (json_array_size(webhook->lines) < MAX_WAITING)
		queue(webhook, alert);
	else
		webhook->lost++;
	post(webhook);
}
