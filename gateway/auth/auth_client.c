#include <openssl/rand.h>

#include "base/alloc.h"
#include "base/log.h"
#include "gateway/auth/auth_client_internal.h"

enum { START_WAIT_MS = 10000, AUDIENCE_BYTES = 256 };

static void end_start(struct hg_auth_client *client)
{
	if (!client->starting)
		return;
	client->starting = false;
	uv_timer_stop(&client->timer);
	uv_sem_post(&client->first_fetch);
}

static void on_keys(void *user, const struct hg_http_response *response)
{
	struct hg_auth_client *client = user;
	bool answered = response->status == 200;
	uint64_t now_ms = uv_now(client->timer.loop);

	client->fetching = false;
	client->keys_are_fresh =
		hg_signing_keys_fetched(&client->keys, answered ? response->json : NULL, now_ms);
	if (response->retry_after_ms)
		client->keys.next_fetch_ms = now_ms + HG_MAX(response->retry_after_ms, HG_KEYS_PAUSE_MS);
	if (!client->keys_are_fresh)
		hg_log(HG_WARNING, "cannot fetch the session service's keys: %s%s; %s", response->summary,
		       answered ? " without an Ed25519 key" : "",
		       client->keys.set.count ? "going on with those fetched earlier"
					      : "nobody can log in until that works");
	end_start(client);
	hg_auth_client_advance(client);
}

bool hg_auth_client_fetch_keys(struct hg_auth_client *client)
{
	struct hg_http_request get = { .method = "GET",
				       .base = client->issuer,
				       .path = "/.well-known/jwks.json",
				       .no_retry = true,
				       .timeout_ms = HG_KEYS_TIMEOUT_MS };

	if (!client->fetching && uv_now(client->timer.loop) >= client->keys.next_fetch_ms) {
		client->fetching = true;
		hg_http_send(client->http, &get, on_keys, client);
	}
	return client->fetching;
}

static void on_slow_start(uv_timer_t *timer)
{
	struct hg_auth_client *client = timer->data;

	hg_log(HG_WARNING, "%s has not sent its keys in %d s; starting without waiting for them",
	       client->issuer, START_WAIT_MS / 1000);
	end_start(client);
}

static void start(void *arg)
{
	struct hg_auth_client *client = arg;
	uv_loop_t *loop = hg_thread_loop(client->thread);

	TAILQ_INIT(&client->requests);
	client->http = hg_http_new(loop);
	client->starting = true;
	uv_timer_init(loop, &client->timer);
	client->timer.data = client;
	uv_timer_start(&client->timer, on_slow_start, START_WAIT_MS, 0);
	hg_auth_client_fetch_keys(client);
}

/* After a restart the token in use may be the supplied one's renewal, and the supplied one long expired.
 * The copy on disk may lack the newest key, so only a fresh set can condemn a signature. */
static bool check_supplied(const struct hg_auth_client *client, struct hg_error *err)
{
	const char *text = hg_credentials_identity_token(client->credentials);
	struct hg_token token;
	struct hg_token_subject subject;
	bool ok = hg_token_parse(&token, hg_span_of(text ? text : ""), err) &&
		  hg_token_check_identity(&token, hg_auth_client_context(client), "hytale:server", &subject,
					  err) &&
		  (!client->keys_are_fresh || hg_signing_keys_verify(&client->keys, &token, err));
	struct hg_error why;

	hg_token_fini(&token);
	if (ok)
		return true;
	why = *err;
	return hg_fail(err,
		       "HYTALE_SERVER_IDENTITY_TOKEN is not valid: %s; supply fresh tokens, or unset both "
		       "variables and run `hygate login`",
		       why.text);
}

struct opening {
	struct hg_auth_client *client;
	bool supplied;
	struct hg_error *err;
};

static void serve(void *arg)
{
	const struct opening *opening = arg;
	struct hg_auth_client *client = opening->client;

	client->serving = !opening->supplied || check_supplied(client, opening->err);
	if (client->serving)
		hg_credentials_start(client->credentials, hg_thread_loop(client->thread), client->http,
				     hg_auth_client_advance, client);
}

static void stop(void *arg)
{
	struct hg_auth_client *client = arg;

	if (client->serving)
		hg_credentials_stop(client->credentials);
	hg_http_close(client->http);
	uv_close((uv_handle_t *)&client->timer, NULL);
}

static bool choose_audience(struct hg_auth_client *client, struct hg_error *err)
{
	const char *variable = getenv("HYTALE_SERVER_AUDIENCE");
	struct hg_span audience = hg_text_trim(hg_span_of(variable ? variable : ""));
	uint8_t uuid[HG_UUID_BYTES];
	char text[HG_UUID_TEXT_BYTES];

	if (audience.len > AUDIENCE_BYTES || hg_utf8_valid_bytes(audience) != audience.len)
		return hg_fail(err, "HYTALE_SERVER_AUDIENCE must be UTF-8 text of at most %d bytes",
			       AUDIENCE_BYTES);
	if (!audience.len) {
		if (RAND_bytes(uuid, sizeof uuid) != 1)
			return hg_fail(err, "the system gives no random numbers");
		uuid[6] = (uuid[6] & 0x0f) | 0x40; /* version 4 */
		uuid[8] = (uuid[8] & 0x3f) | 0x80;
		hg_uuid_format(uuid, text);
		audience = hg_span_of(text);
	}
	client->audience = hg_span_dup(audience);
	return true;
}

static bool prepare(struct hg_auth_client *client, const struct hg_auth_options *options,
		    struct hg_error *err)
{
	struct hg_span issuer = hg_span_of(options->session_url);

	if (!hg_http_check_url(options->session_url, err))
		return hg_fail_in(err, "auth.session_url");
	while (issuer.p[issuer.len - 1] == '/')
		issuer.len--;
	client->issuer = hg_span_dup(issuer);
	client->credentials = hg_credentials_open(options, err);
	if (!client->credentials || !choose_audience(client, err))
		return false;
	hg_signing_keys_init(&client->keys, client->issuer, options->state_dir);
	client->thread = hg_thread_new("hygate-auth", err);
	return client->thread;
}

struct hg_auth_client *hg_auth_client_new(const struct hg_auth_options *options, struct hg_span certificate,
					  struct hg_error *err)
{
	struct hg_auth_client *client = HG_NEW(struct hg_auth_client);
	bool supplied = options->identity_token && hg_text_trim(hg_span_of(options->identity_token)).len;

	hg_fingerprint(certificate, client->fingerprint);
	uv_sem_init(&client->first_fetch, 0);
	if (prepare(client, options, err)) {
		hg_thread_post(client->thread, start, client);
		uv_sem_wait(&client->first_fetch);
		hg_thread_call(client->thread, serve, &(struct opening){ client, supplied, err });
	}
	if (client->serving)
		return client;
	hg_auth_client_free(client);
	return NULL;
}

struct following {
	struct hg_credentials *credentials;
	bool follows, is_at_rest;
};

static void follow(void *arg)
{
	struct following *following = arg;

	following->is_at_rest = hg_credentials_follow(following->credentials, following->follows);
}

bool hg_auth_client_follow(struct hg_auth_client *client, bool follows)
{
	struct following following = { client->credentials, follows, false };

	hg_thread_call(client->thread, follow, &following);
	return following.is_at_rest;
}

void hg_auth_client_free(struct hg_auth_client *client)
{
	if (client->thread) {
		hg_thread_post(client->thread, stop, client);
		hg_thread_free(client->thread);
	}
	if (client->credentials)
		hg_credentials_free(client->credentials);
	hg_signing_keys_fini(&client->keys);
	uv_sem_destroy(&client->first_fetch);
	free(client->issuer);
	free(client->audience);
	free(client);
}
