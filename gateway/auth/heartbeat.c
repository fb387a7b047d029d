#include "gateway/auth/heartbeat.h"

#include "base/alloc.h"
#include "base/log.h"
#include "gateway/auth/auth_client_internal.h"

enum { PERIOD_MS = 60000, NOT_READY_MS = 2000, VERSION_BYTES = 64 };

struct hg_heartbeat {
	struct hg_auth_client *client;
	struct hg_heartbeat_options options;
	uv_timer_t timer;
	struct hg_http_call *call; /* NULL unless one is under way */
	long logged_status;        /* the last outcome that the log was told, or -1 */
};

static void beat(uv_timer_t *timer);

static const char *remedy(long status)
{
	if (status == 403)
		return "; run `hygate login` with the profile that owns the listing";
	return status == 404 ? "; check gateway.discovery_token" : "";
}

static void on_answer(void *user, const struct hg_http_response *response)
{
	struct hg_heartbeat *heartbeat = user;

	heartbeat->call = NULL;
	uv_timer_start(&heartbeat->timer, beat, HG_MAX(PERIOD_MS, response->retry_after_ms), 0);
	if (response->status == heartbeat->logged_status)
		return;
	heartbeat->logged_status = response->status;
	if (response->status == 204)
		hg_log(HG_INFO, "the official server list takes our heartbeat");
	else
		hg_log(HG_WARNING, "the official server list did not take our heartbeat: %s%s",
		       response->summary, remedy(response->status));
}

static void beat(uv_timer_t *timer)
{
	struct hg_heartbeat *heartbeat = timer->data;
	const struct hg_heartbeat_options *options = &heartbeat->options;
	const char *session = hg_credentials_session_token(heartbeat->client->credentials);
	char version[VERSION_BYTES];

	if (!session || !options->describe(options->user, version, sizeof version)) {
		uv_timer_start(timer, beat, NOT_READY_MS, 0);
		return;
	}
	json_t *body = json_pack("{ss ss ss}", "discoveryToken", options->token, "serverPatchline", "release",
				 "serverVersion", version);
	struct hg_http_request post = { .method = "POST",
					.base = options->url,
					.path = "/servers/heartbeat",
					.bearer = session,
					.json = body,
					.no_retry = true };

	heartbeat->call = hg_http_send(heartbeat->client->http, &post, on_answer, heartbeat);
	json_decref(body);
}

static void start(void *arg)
{
	struct hg_heartbeat *heartbeat = arg;

	uv_timer_init(hg_thread_loop(heartbeat->client->thread), &heartbeat->timer);
	heartbeat->timer.data = heartbeat;
	uv_timer_start(&heartbeat->timer, beat, 0, 0);
}

struct hg_heartbeat *hg_heartbeat_start(struct hg_auth_client *client,
					const struct hg_heartbeat_options *options)
{
	struct hg_heartbeat *heartbeat = HG_NEW(struct hg_heartbeat);

	*heartbeat = (struct hg_heartbeat){ .client = client, .options = *options, .logged_status = -1 };
	hg_thread_call(client->thread, start, heartbeat);
	return heartbeat;
}

static void on_closed(uv_handle_t *timer)
{
	free(timer->data);
}

static void stop(void *arg)
{
	struct hg_heartbeat *heartbeat = arg;

	if (heartbeat->call)
		hg_http_cancel(heartbeat->call);
	uv_close((uv_handle_t *)&heartbeat->timer, on_closed);
}

void hg_heartbeat_stop(struct hg_heartbeat *heartbeat)
{
	hg_thread_call(heartbeat->client->thread, stop, heartbeat);
}
