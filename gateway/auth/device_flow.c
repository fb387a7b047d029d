#include "gateway/auth/device_flow.h"

#include <stdio.h>
#include <strings.h>

enum {
	/* Polls are this far apart, or as the service asks. A failure doubles the interval. */
	REMOTE_INTERVAL_MS = 15000,
	LOOPBACK_INTERVAL_MS = 50,
	SLOW_DOWN_MS = 5000,
	DEFAULT_INTERVAL_S = 5,
	DEFAULT_EXPIRY_S = 900,
	MAX_WAIT_S = 3600,
	MAX_OUTAGES = 3, /* in a row, while polling, unless they take less than HG_HTTP_RETRY_MS */
};

/* Makes one call at a time, and keeps its answer. */
struct caller {
	uv_loop_t loop;
	struct hg_http *http;
	struct hg_http_response answer;
	char summary[512];
};

struct device {
	char code[HG_SECRET_BYTES];
	int64_t interval_ms, expires_ms;
};

static void keep_answer(void *user, const struct hg_http_response *response)
{
	struct caller *caller = user;

	json_decref(caller->answer.json);
	snprintf(caller->summary, sizeof caller->summary, "%s", response->summary);
	caller->answer =
		(struct hg_http_response){ response->status, json_incref(response->json), caller->summary,
					   response->retry_after_ms, response->date_s };
	uv_stop(&caller->loop);
}

/* Valid until the next call. */
static const struct hg_http_response *await_answer(struct caller *caller)
{
	uv_run(&caller->loop, UV_RUN_DEFAULT);
	return &caller->answer;
}

static const struct hg_http_response *call(struct caller *caller, struct hg_http_request request)
{
	hg_http_send(caller->http, &request, keep_answer, caller);
	return await_answer(caller);
}

static int64_t read_seconds(const json_t *object, const char *key, int64_t otherwise)
{
	const json_t *member = json_object_get(object, key);
	double seconds = json_number_value(member);

	return json_is_number(member) && seconds >= 0 ? (int64_t)HG_MIN(seconds, MAX_WAIT_S) : otherwise;
}

static bool begin(const struct hg_device_flow *flow, struct caller *caller, struct device *device,
		  struct hg_error *err)
{
	const char *const form[] = { "client_id", HG_OAUTH_CLIENT, "scope", "openid offline auth:server",
				     NULL };
	const struct hg_http_response *answer =
		call(caller, (struct hg_http_request){ "POST", flow->options->oauth_url,
						       "/oauth2/device/auth", .form = form });
	char url[HG_SECRET_BYTES], code[HG_SECRET_BYTES];

	if (answer->status != 200)
		return hg_answer_fail(answer, err);
	if (!hg_secret_copy(device->code, hg_member_text(answer->json, "device_code")) ||
	    !hg_secret_copy(code, hg_member_text(answer->json, "user_code")) ||
	    (!hg_secret_copy(url, hg_member_text(answer->json, "verification_uri_complete")) &&
	     !hg_secret_copy(url, hg_member_text(answer->json, "verification_uri"))))
		return hg_fail(err, "%s, but with no usable code and address; check auth.oauth_url",
			       answer->summary);

	int64_t interval_s = read_seconds(answer->json, "interval", DEFAULT_INTERVAL_S);
	int64_t expires_s = read_seconds(answer->json, "expires_in", DEFAULT_EXPIRY_S);

	device->interval_ms = HG_MAX(1000 * interval_s, flow->min_interval_ms);
	device->expires_ms = 1000 * expires_s;
	flow->show(flow->user, url, code, expires_s);
	return true;
}

static bool await_approval(const struct hg_device_flow *flow, struct caller *caller, struct device *device,
			   struct hg_oauth *oauth, struct hg_error *err)
{
	const char *const form[] = { "grant_type",  "urn:ietf:params:oauth:grant-type:device_code",
				     "client_id",   HG_OAUTH_CLIENT,
				     "device_code", device->code,
				     NULL };
	struct hg_http_request request = { "POST", flow->options->oauth_url, "/oauth2/token", .form = form,
					   .no_retry = true };
	int64_t pause_ms = device->interval_ms, outage_ms = 0;
	int outages = 0;

	for (int64_t waited_ms = 0; waited_ms < device->expires_ms;) {
		flow->pause(flow->user, pause_ms);
		waited_ms += pause_ms;
		outage_ms = outages ? outage_ms + pause_ms : 0;

		const struct hg_http_response *answer = call(caller, request);
		struct hg_span error = hg_member_text(answer->json, "error");
		bool is_down = !answer->status || hg_http_is_busy(answer);
		bool is_slowed = hg_span_is(error, "slow_down");

		if (hg_span_is(error, "expired_token"))
			break;
		if (hg_span_is(error, "access_denied"))
			return hg_fail(err,
				       "the request was denied; run `hygate login` again, and approve it");
		if (!is_down && !is_slowed && !hg_span_is(error, "authorization_pending"))
			return hg_oauth_read(oauth, answer, err);
		if (is_slowed)
			device->interval_ms += SLOW_DOWN_MS;
		/* An answer with Retry-After does not count as an outage. After an outage, RFC 8628, 3.5
		 * advises doubling the interval. */
		outages = is_down && !is_slowed && !answer->retry_after_ms ? outages + 1 : 0;
		if ((outages >= MAX_OUTAGES && outage_ms >= HG_HTTP_RETRY_MS) ||
		    (answer->retry_after_ms && waited_ms + answer->retry_after_ms > device->expires_ms))
			return hg_answer_fail(answer, err);
		pause_ms = HG_MAX(device->interval_ms << outages, answer->retry_after_ms);
	}
	return hg_fail(err, "the code expired before it was approved; run `hygate login` again");
}

static bool pick_profile(const struct hg_device_flow *flow, struct caller *caller,
			 struct hg_operator_account *login, struct hg_error *err)
{
	const struct hg_http_response *answer =
		call(caller,
		     (struct hg_http_request){ "GET", flow->options->account_url, "/my-account/get-profiles",
					       .bearer = login->oauth.access_token });
	const json_t *list = json_object_get(answer->json, "profiles");
	struct hg_profile profiles[HG_MAX_PROFILES];
	size_t count = json_array_size(list);

	if (answer->status != 200)
		return hg_answer_fail(answer, err);
	if (json_is_array(list) && !count)
		return hg_fail(err, "this account has no game profile; sign in with one that owns the game");
	if (count > HG_MAX_PROFILES)
		return hg_fail(err, "%s, but with more than %d profiles", answer->summary, HG_MAX_PROFILES);

	bool usable = count;

	for (size_t i = 0; usable && i < count; i++)
		usable = hg_profile_read(&profiles[i], json_array_get(list, i));
	if (!usable)
		return hg_fail(err, "%s, but with no usable \"profiles\"", answer->summary);

	const struct hg_profile *chosen = flow->choose(flow->user, profiles, count, err);

	if (chosen)
		login->profile = *chosen;
	return chosen;
}

static bool open_session(const struct hg_device_flow *flow, struct caller *caller,
			 struct hg_operator_account *login, struct hg_error *err)
{
	hg_game_session_request(caller->http, flow->options->session_url, login, keep_answer, caller);

	const struct hg_http_response *answer = await_answer(caller);

	if (answer->status == 403)
		return hg_fail(err, "%s: " HG_SESSION_FORBIDDEN, answer->summary);
	return hg_game_session_read(&login->session, answer, err);
}

bool hg_device_flow_run(const struct hg_device_flow *flow, struct hg_operator_account *login,
			struct hg_error *err)
{
	struct caller caller = { 0 };
	struct device device = { 0 };
	int failure = uv_loop_init(&caller.loop);

	if (failure)
		return hg_fail(err, "cannot make an event loop: %s", uv_strerror(failure));
	caller.http = hg_http_new(&caller.loop);
	memset(login, 0, sizeof *login);

	bool ok = begin(flow, &caller, &device, err) &&
		  await_approval(flow, &caller, &device, &login->oauth, err) &&
		  pick_profile(flow, &caller, login, err) && open_session(flow, &caller, login, err);

	json_decref(caller.answer.json);
	hg_http_close(caller.http);
	uv_run(&caller.loop, UV_RUN_DEFAULT);
	uv_loop_close(&caller.loop);
	return ok;
}

/* Only a service on loopback passes the check without TLS. */
int64_t hg_device_flow_min_interval_ms(const char *oauth_url)
{
	return strncasecmp(oauth_url, "http:", strlen("http:")) ? REMOTE_INTERVAL_MS : LOOPBACK_INTERVAL_MS;
}
