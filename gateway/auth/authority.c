#include <openssl/rand.h>

#include "base/alloc.h"
#include "base/log.h"
#include "gateway/auth/authority_internal.h"

enum { START_WAIT_MS = 10000, AUDIENCE_BYTES = 256 };

static void end_start(struct hg_authority *authority)
{
	if (!authority->starting)
		return;
	authority->starting = false;
	uv_timer_stop(&authority->timer);
	uv_sem_post(&authority->first_fetch);
}

static void on_keys(void *user, const struct hg_http_response *response)
{
	struct hg_authority *authority = user;
	bool answered = response->status == 200;
	uint64_t now_ms = uv_now(authority->timer.loop);

	authority->fetching = false;
	authority->keys_are_fresh =
		hg_keys_fetched(&authority->keys, answered ? response->json : NULL, now_ms);
	if (response->retry_after_ms)
		authority->keys.next_fetch_ms = now_ms + HG_MAX(response->retry_after_ms, HG_KEYS_PAUSE_MS);
	if (!authority->keys_are_fresh)
		hg_log(HG_WARNING, "cannot fetch the session service's keys: %s%s; %s", response->summary,
		       answered ? " without an Ed25519 key" : "",
		       authority->keys.set.count ? "going on with those fetched earlier"
						 : "nobody can log in until that works");
	end_start(authority);
	hg_authority_advance(authority);
}

bool hg_authority_fetch_keys(struct hg_authority *authority)
{
	struct hg_http_request get = { .method = "GET",
				       .base = authority->issuer,
				       .path = "/.well-known/jwks.json",
				       .no_retry = true,
				       .timeout_ms = HG_KEYS_TIMEOUT_MS };

	if (!authority->fetching && uv_now(authority->timer.loop) >= authority->keys.next_fetch_ms) {
		authority->fetching = true;
		hg_http_send(authority->http, &get, on_keys, authority);
	}
	return authority->fetching;
}

static void on_slow_start(uv_timer_t *timer)
{
	struct hg_authority *authority = timer->data;

	hg_log(HG_WARNING, "%s has not sent its keys in %d s; starting without waiting for them",
	       authority->issuer, START_WAIT_MS / 1000);
	end_start(authority);
}

static void start(void *arg)
{
	struct hg_authority *authority = arg;
	uv_loop_t *loop = hg_thread_loop(authority->thread);

	TAILQ_INIT(&authority->requests);
	authority->http = hg_http_new(loop);
	authority->starting = true;
	uv_timer_init(loop, &authority->timer);
	authority->timer.data = authority;
	uv_timer_start(&authority->timer, on_slow_start, START_WAIT_MS, 0);
	hg_authority_fetch_keys(authority);
}

/* After a restart the token in use may be the supplied one's renewal, and the supplied one long expired.
 * The copy on disk may lack the newest key, so only a fresh set can condemn a signature. */
static bool check_supplied(const struct hg_authority *authority, struct hg_error *err)
{
	const char *text = hg_credentials_identity_token(authority->credentials);
	struct hg_token token;
	struct hg_token_subject subject;
	bool ok = hg_token_parse(&token, hg_span_of(text ? text : ""), err) &&
		  hg_token_check_identity(&token, hg_authority_context(authority), "hytale:server", &subject,
					  err) &&
		  (!authority->keys_are_fresh || hg_keys_verify(&authority->keys, &token, err));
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
	struct hg_authority *authority;
	bool supplied;
	struct hg_error *err;
};

static void serve(void *arg)
{
	const struct opening *opening = arg;
	struct hg_authority *authority = opening->authority;

	authority->serving = !opening->supplied || check_supplied(authority, opening->err);
	if (authority->serving)
		hg_credentials_start(authority->credentials, hg_thread_loop(authority->thread),
				     authority->http, hg_authority_advance, authority);
}

static void stop(void *arg)
{
	struct hg_authority *authority = arg;

	if (authority->serving)
		hg_credentials_stop(authority->credentials);
	hg_http_close(authority->http);
	uv_close((uv_handle_t *)&authority->timer, NULL);
}

static bool choose_audience(struct hg_authority *authority, struct hg_error *err)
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
	authority->audience = hg_span_dup(audience);
	return true;
}

static bool prepare(struct hg_authority *authority, const struct hg_auth_options *options,
		    struct hg_error *err)
{
	struct hg_span issuer = hg_span_of(options->session_url);

	if (!hg_http_check_url(options->session_url, err))
		return hg_fail_in(err, "auth.session_url");
	while (issuer.p[issuer.len - 1] == '/')
		issuer.len--;
	authority->issuer = hg_span_dup(issuer);
	authority->credentials = hg_credentials_open(options, err);
	if (!authority->credentials || !choose_audience(authority, err))
		return false;
	hg_keys_init(&authority->keys, authority->issuer, options->state_dir);
	authority->thread = hg_thread_new("hygate-auth", err);
	return authority->thread;
}

struct hg_authority *hg_authority_new(const struct hg_auth_options *options, struct hg_span certificate,
				      struct hg_error *err)
{
	struct hg_authority *authority = HG_NEW(struct hg_authority);
	bool supplied = options->identity_token && hg_text_trim(hg_span_of(options->identity_token)).len;

	hg_fingerprint(certificate, authority->fingerprint);
	uv_sem_init(&authority->first_fetch, 0);
	if (prepare(authority, options, err)) {
		hg_thread_post(authority->thread, start, authority);
		uv_sem_wait(&authority->first_fetch);
		hg_thread_call(authority->thread, serve, &(struct opening){ authority, supplied, err });
	}
	if (authority->serving)
		return authority;
	hg_authority_free(authority);
	return NULL;
}

void hg_authority_free(struct hg_authority *authority)
{
	if (authority->thread) {
		hg_thread_post(authority->thread, stop, authority);
		hg_thread_free(authority->thread);
	}
	if (authority->credentials)
		hg_credentials_free(authority->credentials);
	hg_keys_fini(&authority->keys);
	uv_sem_destroy(&authority->first_fetch);
	free(authority->issuer);
	free(authority->audience);
	free(authority);
}
