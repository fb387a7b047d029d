/* An attempt has up to three steps: refresh the session; failing that, refresh the OAuth access token if it
 * is old; and with it ask for a new session. It ends in succeed() or fail(). */
#include "gateway/auth/credentials.h"

#include <time.h>

#include "base/alloc.h"
#include "base/log.h"
#include "gateway/auth/account_store.h"

enum {
	MARGIN_S = 300, /* a session is renewed this long before it ends */
	FIRST_RETRY_S = 1,
	MAX_SLEEP_S = 60, /* also bounds how long a suspend or a step of the clock goes unnoticed */
	MOMENT_MS = 10000,
	STORE_RETRY_MS = 1000, /* renewed tokens that could not be stored are used meanwhile */
	EXERCISE_S = 86400,    /* the login is renewed daily, because an unused one lapses after 30 days */
};

#define VARIABLES "HYTALE_SERVER_SESSION_TOKEN and HYTALE_SERVER_IDENTITY_TOKEN"

struct hg_credentials {
	struct hg_auth_options options;
	struct hg_game_session *session;          /* the one in use: &renewed or &login.session */
	struct hg_game_session supplied, renewed; /* the pair as it was given, and what it has become */
	struct hg_operator_account login, seen;   /* ours, and the file as we last read or wrote it */

	struct hg_http *http;
	struct hg_http_call *call;
	uv_timer_t *timer, *store_timer;
	bool login_unsaved, supplied_unsaved;
	void (*tried)(void *user);
	void *user;

	bool renewing;
	bool follows; /* another process renews the session, and this one reads what that stores */
	int64_t due;
	int64_t retry_s; /* the last pause after a failure; 0 after a success */
	/* These two are by the loop's clock. */
	uint64_t quiet_until_ms; /* a refusal sets off no attempt before this */
	uint64_t busy_until_ms;  /* the service has asked for no attempt before this */
};

static bool is_live(const struct hg_game_session *session)
{
	return session->expires > time(NULL);
}

static bool uses_supplied(const struct hg_credentials *c)
{
	return c->session == &c->renewed;
}

static bool has_login(const struct hg_credentials *c)
{
	return c->login.oauth.refresh_token[0];
}

static struct hg_span trimmed(const char *text)
{
	return hg_text_trim(hg_span_of(text ? text : ""));
}

static bool open_supplied(struct hg_credentials *c, struct hg_span token, struct hg_span identity,
			  struct hg_error *err)
{
	if (!token.len || !identity.len)
		return hg_fail(err, "HYTALE_SERVER_%s_TOKEN is not set; set both " VARIABLES ", or neither",
			       token.len ? "IDENTITY" : "SESSION");
	if (!hg_secret_copy(c->supplied.token, token))
		return hg_fail(err, "HYTALE_SERVER_SESSION_TOKEN is not a token; copy it again, on one line");
	if (hg_secret_copy(c->supplied.identity_token, identity))
		c->supplied.expires = hg_secret_expiry(c->supplied.identity_token);
	if (!c->supplied.expires)
		return hg_fail(err, "HYTALE_SERVER_IDENTITY_TOKEN is not a token with an expiry; copy it "
				    "again, on one line");
	if (!hg_supplied_load(c->options.state_dir, &c->supplied, &c->renewed, err))
		return false;
	if (!is_live(&c->renewed))
		c->renewed = c->supplied;
	c->session = &c->renewed;
	return is_live(c->session) ||
	       hg_fail(err, VARIABLES " have expired; supply new ones, or unset both and run `hygate login`");
}

static bool open_stored(struct hg_credentials *c, struct hg_error *err)
{
	if (!hg_account_load(c->options.state_dir, &c->seen, err))
		return false;
	c->login = c->seen;
	c->session = &c->login.session;
	return has_login(c) || hg_fail(err,
				       "the gateway has no credentials in %s; run `hygate login` with the "
				       "same -c or --state-dir, or set " VARIABLES,
				       c->options.state_dir ? c->options.state_dir : "a state folder");
}

bool hg_auth_options_check(const struct hg_auth_options *options, struct hg_error *err)
{
	const char *const urls[][2] = { { "auth.session_url", options->session_url },
					{ "auth.oauth_url", options->oauth_url },
					{ "auth.account_url", options->account_url } };

	for (size_t i = 0; i < HG_COUNT(urls); i++) {
		if (!urls[i][1])
			return hg_fail(err, "%s is empty; leave it out to get the default", urls[i][0]);
		if (!hg_http_check_url(urls[i][1], err))
			return hg_fail_in(err, "%s", urls[i][0]);
	}
	return true;
}

struct hg_credentials *hg_credentials_open(const struct hg_auth_options *options, struct hg_error *err)
{
	struct hg_span token = trimmed(options->session_token), identity = trimmed(options->identity_token);
	struct hg_credentials *c = HG_NEW(struct hg_credentials);

	c->options = *options;
	if (hg_auth_options_check(options, err) &&
	    (token.len || identity.len ? open_supplied(c, token, identity, err) : open_stored(c, err)))
		return c;
	hg_credentials_free(c);
	return NULL;
}

void hg_credentials_free(struct hg_credentials *credentials)
{
	if (credentials)
		explicit_bzero(credentials, sizeof *credentials);
	free(credentials);
}

static void on_store_timer(uv_timer_t *timer);

/* Only the first failure is logged, and the success that ends them. */
static void note_store(struct hg_credentials *c, bool *unsaved, bool stored, const struct hg_error *err)
{
	if (!stored && !*unsaved)
		hg_log(HG_WARNING,
		       "the renewed credentials were not stored: %s; they are in use, and a restart would "
		       "lose them until they are stored",
		       err->text);
	else if (stored && *unsaved)
		hg_log(HG_INFO, "the renewed credentials are stored now");
	*unsaved = !stored;
	if (!stored)
		uv_timer_start(c->store_timer, on_store_timer, STORE_RETRY_MS, 0);
}

static void store_login(struct hg_credentials *c)
{
	struct hg_error err;
	bool stored = hg_account_update(c->options.state_dir, &c->seen, &c->login, &err);

	if (stored)
		c->seen = c->login;
	note_store(c, &c->login_unsaved, stored, &err);
}

static void store_supplied(struct hg_credentials *c)
{
	struct hg_error err;
	bool stored = !c->options.state_dir ||
		      hg_supplied_save(c->options.state_dir, &c->supplied, &c->renewed, &err);

	note_store(c, &c->supplied_unsaved, stored, &err);
}

static void store_unsaved(struct hg_credentials *c)
{
	if (c->login_unsaved)
		store_login(c);
	if (c->supplied_unsaved)
		store_supplied(c);
}

static void on_store_timer(uv_timer_t *timer)
{
	store_unsaved(timer->data);
}

/* Takes what `hygate login`, or another gateway, has put in the file since we last looked. */
static bool adopt_stored(struct hg_credentials *c)
{
	struct hg_operator_account stored;
	struct hg_error err;

	if (!hg_account_load(c->options.state_dir, &stored, &err)) {
		hg_log(HG_WARNING, "%s", err.text);
		return false;
	}
	if (!stored.oauth.refresh_token[0] ||
	    (!strcmp(stored.oauth.refresh_token, c->seen.oauth.refresh_token) &&
	     !strcmp(stored.session.token, c->seen.session.token)))
		return false;
	c->login = c->seen = stored;
	c->login_unsaved = false;
	hg_log(HG_INFO, "found a stored login, of %s", stored.profile.name);
	return true;
}

static void on_timer(uv_timer_t *timer);

static void schedule(struct hg_credentials *c, int64_t due)
{
	int64_t sleep_s = due - time(NULL);

	c->due = due;
	c->renewing = sleep_s <= 0;
	uv_timer_start(c->timer, on_timer, c->renewing ? 0 : 1000 * HG_MIN(sleep_s, MAX_SLEEP_S), 0);
}

static void finish(struct hg_credentials *c, int64_t pause_s)
{
	c->call = NULL;
	c->quiet_until_ms = uv_now(c->timer->loop) + MOMENT_MS;
	schedule(c, time(NULL) + pause_s);
	c->tried(c->user);
}

static void succeed(struct hg_credentials *c)
{
	int64_t left_s = c->session->expires - time(NULL);

	c->retry_s = 0;
	/* A new session that already expires within the margin would otherwise be renewed without a pause. */
	finish(c, left_s > MARGIN_S ? left_s - MARGIN_S : HG_MAX(left_s / 2, 1));
}

static void fail(struct hg_credentials *c, const struct hg_http_response *response,
		 const struct hg_error *err, const char *advice)
{
	bool live = is_live(c->session);

	c->retry_s = c->retry_s ? HG_MIN(2 * c->retry_s, MAX_SLEEP_S) : FIRST_RETRY_S;
	c->busy_until_ms = uv_now(c->timer->loop) + response->retry_after_ms;

	int64_t pause_s = HG_MAX(c->retry_s, response->retry_after_ms / 1000);

	hg_log(live ? HG_WARNING : HG_ERROR,
	       "cannot renew the gateway's session: %s; %s. %s Those who are playing stay. Next try in %d s",
	       err->text, advice, live ? "It has not expired yet." : "Nobody can join until then.",
	       (int)pause_s);
	finish(c, pause_s);
}

/* Whether the service refused the credentials, as opposed to being down, busy or unintelligible. */
static bool is_refusal(const struct hg_http_response *response)
{
	return response->status == 400 || response->status == 401 || response->status == 403;
}

static const char *advise(const struct hg_http_response *response)
{
	return is_refusal(response) ? "run `hygate login`, which needs no restart"
				    : "if this lasts, check the network and the service's status";
}

static bool take_session(struct hg_credentials *c, struct hg_game_session *into,
			 const struct hg_http_response *response, struct hg_error *err)
{
	if (!hg_game_session_read(into, response, err))
		return false;
	c->session = into;
	if (uses_supplied(c))
		store_supplied(c);
	else
		store_login(c);
	hg_log(HG_INFO, "renewed the gateway's session, for %lld s",
	       (long long)(c->session->expires - time(NULL)));
	return true;
}

static void on_new_session(void *user, const struct hg_http_response *response)
{
	struct hg_credentials *c = user;
	struct hg_error err;

	if (take_session(c, &c->login.session, response, &err)) {
		succeed(c);
		return;
	}
	if (is_refusal(response))
		c->login.oauth.access_expires = 0;
	fail(c, response, &err,
	     response->status == 403 ? HG_SESSION_FORBIDDEN ": stop a server, or run `hygate login`"
				     : advise(response));
}

static void request_session(struct hg_credentials *c)
{
	c->call = hg_game_session_request(c->http, c->options.session_url, &c->login, on_new_session, c);
}

static void request_oauth(struct hg_credentials *c, hg_http_fn *done)
{
	const char *const form[] = { "grant_type",
				     "refresh_token",
				     "client_id",
				     HG_OAUTH_CLIENT,
				     "refresh_token",
				     c->login.oauth.refresh_token,
				     NULL };
	struct hg_http_request request = { "POST", c->options.oauth_url, "/oauth2/token", .form = form };

	c->call = hg_http_send(c->http, &request, done, c);
}

/* The old refresh token is spent, so the new one is stored before anything else can go wrong. */
static bool take_oauth(struct hg_credentials *c, const struct hg_http_response *response,
		       struct hg_error *err)
{
	if (!hg_oauth_read(&c->login.oauth, response, err))
		return false;
	store_login(c);
	return true;
}

static void on_oauth(void *user, const struct hg_http_response *response)
{
	struct hg_error err;

	if (take_oauth(user, response, &err))
		request_session(user);
	else
		fail(user, response, &err, advise(response));
}

static void replace_session(struct hg_credentials *c)
{
	if (c->login.oauth.access_expires - MARGIN_S > time(NULL))
		request_session(c);
	else
		request_oauth(c, on_oauth);
}

static void on_exercised(void *user, const struct hg_http_response *response)
{
	struct hg_error err;

	if (!take_oauth(user, response, &err))
		hg_log(HG_WARNING, "cannot renew the login, which a restart may need: %s; %s", err.text,
		       advise(response));
	succeed(user);
}

/* A session that is on disk and not yet due needs no call. */
static bool use_adopted(struct hg_credentials *c)
{
	if (!adopt_stored(c) || c->login.session.expires - MARGIN_S <= time(NULL))
		return false;
	c->session = &c->login.session;
	succeed(c);
	return true;
}

static void on_refresh(void *user, const struct hg_http_response *response)
{
	struct hg_credentials *c = user;
	struct hg_error err;

	if (take_session(c, c->session, response, &err)) {
		/* A refresh token lapses after 30 days, however well the session has been kept. */
		if (has_login(c) && c->login.oauth.access_expires < time(NULL) - EXERCISE_S)
			request_oauth(c, on_exercised);
		else
			succeed(c);
		return;
	}

	/* A stored login replaces supplied tokens only once those are refused or have expired. */
	bool falls_back = !uses_supplied(c) || is_refusal(response) || !is_live(c->session);

	if (falls_back && use_adopted(c))
		return;
	/* A new session would come from the service that has just asked to be left alone. */
	if (!falls_back || !has_login(c) || response->retry_after_ms) {
		fail(c, response, &err,
		     is_refusal(response) ? "run `hygate login`, or restart with new " VARIABLES
					  : advise(response));
		return;
	}
	hg_log(HG_INFO, "%s; asking for a new session", err.text);
	replace_session(c);
}

static void read_renewed(struct hg_credentials *c)
{
	struct hg_game_session stored = { 0 };
	struct hg_error ignored;

	if (uses_supplied(c) && hg_supplied_load(c->options.state_dir, &c->supplied, &stored, &ignored) &&
	    is_live(&stored))
		c->renewed = stored;
	if ((!uses_supplied(c) || !is_live(c->session)) && adopt_stored(c))
		c->session = &c->login.session;
	explicit_bzero(&stored, sizeof stored);
	finish(c, HG_MAX(c->session->expires - MARGIN_S - time(NULL), FIRST_RETRY_S));
}

bool hg_credentials_follow(struct hg_credentials *credentials, bool follows)
{
	credentials->follows = follows;
	return !credentials->call && !credentials->login_unsaved && !credentials->supplied_unsaved;
}

static void attempt(struct hg_credentials *c)
{
	c->renewing = true;
	if (c->follows) {
		read_renewed(c);
		return;
	}
	if (!uses_supplied(c) && use_adopted(c))
		return;
	if (!uses_supplied(c) && !is_live(c->session)) {
		replace_session(c);
		return;
	}

	struct hg_http_request request = { "POST", c->options.session_url, "/game-session/refresh",
					   .bearer = c->session->token };

	c->call = hg_http_send(c->http, &request, on_refresh, c);
}

static void on_timer(uv_timer_t *timer)
{
	struct hg_credentials *c = timer->data;
	uint64_t now_ms = uv_now(timer->loop);

	if (now_ms < c->busy_until_ms)
		uv_timer_start(timer, on_timer, c->busy_until_ms - now_ms, 0);
	else if (c->renewing || c->retry_s || c->due <= time(NULL))
		attempt(c);
	else
		schedule(c, c->due);
}

static uv_timer_t *new_timer(struct hg_credentials *c, uv_loop_t *loop)
{
	uv_timer_t *timer = HG_NEW(uv_timer_t);

	uv_timer_init(loop, timer);
	timer->data = c;
	return timer;
}

void hg_credentials_start(struct hg_credentials *credentials, uv_loop_t *loop, struct hg_http *http,
			  void (*tried)(void *user), void *user)
{
	hg_account_reserve(credentials->options.state_dir);
	credentials->http = http;
	credentials->tried = tried;
	credentials->user = user;
	credentials->timer = new_timer(credentials, loop);
	credentials->store_timer = new_timer(credentials, loop);
	schedule(credentials, credentials->session->expires - MARGIN_S);
}

static void free_handle(uv_handle_t *handle)
{
	free(handle);
}

void hg_credentials_stop(struct hg_credentials *credentials)
{
	if (credentials->call)
		hg_http_cancel(credentials->call);
	store_unsaved(credentials);
	if (credentials->login_unsaved || credentials->supplied_unsaved)
		hg_log(HG_ERROR,
		       "the renewed credentials were never stored; the next start may need `hygate login`");
	uv_close((uv_handle_t *)credentials->timer, free_handle);
	uv_close((uv_handle_t *)credentials->store_timer, free_handle);
	credentials->call = NULL;
	credentials->timer = credentials->store_timer = NULL;
	credentials->renewing = false;
}

const char *hg_credentials_session_token(const struct hg_credentials *credentials)
{
	return is_live(credentials->session) ? credentials->session->token : NULL;
}

const char *hg_credentials_identity_token(const struct hg_credentials *credentials)
{
	return is_live(credentials->session) ? credentials->session->identity_token : NULL;
}

bool hg_credentials_renewing(const struct hg_credentials *credentials)
{
	return credentials->renewing;
}

void hg_credentials_refused(struct hg_credentials *credentials)
{
	if (!credentials->renewing && uv_now(credentials->timer->loop) >=
					      HG_MAX(credentials->quiet_until_ms, credentials->busy_until_ms))
		schedule(credentials, 0);
}
