/* The gateway's own game session: where it comes from, and keeping it alive. */
#pragma once

#include "gateway/auth/http.h"

/* The strings must outlive every object that is given these options. */
struct hg_auth_options {
	const char *session_url, *oauth_url, *account_url;
	const char *state_dir;                      /* NULL keeps nothing on disk */
	const char *session_token, *identity_token; /* supplied ones, or NULL; they come before stored ones */
};

/* Whether the three URLs are fit to be sent secrets. The error names the key. */
bool hg_auth_options_check(const struct hg_auth_options *options, struct hg_error *err);

struct hg_credentials;

/* Reads the supplied or the stored credentials. No network, and nothing is written. Without any, the
 * error says to run `hygate login`. */
struct hg_credentials *hg_credentials_open(const struct hg_auth_options *options, struct hg_error *err);
/* If the credentials were started, call hg_credentials_stop() first. */
void hg_credentials_free(struct hg_credentials *credentials);

/* The rest is for the thread of this loop. From now on the session is renewed in time, at once if it has
 * lapsed, and again and again after a failure. `tried` is called after each attempt, good or bad. */
void hg_credentials_start(struct hg_credentials *credentials, uv_loop_t *loop, struct hg_http *http,
			  void (*tried)(void *user), void *user);
/* Call this before hg_http_close(). The credentials then no longer keep the loop running. */
void hg_credentials_stop(struct hg_credentials *credentials);

/* NULL while there is no live session. Valid until the loop's next turn. */
const char *hg_credentials_session_token(const struct hg_credentials *credentials);
const char *hg_credentials_identity_token(const struct hg_credentials *credentials);
/* Whether an attempt is under way, so that `tried` will follow. */
bool hg_credentials_renewing(const struct hg_credentials *credentials);
/* The service has refused the session token. Renews now, unless an attempt was made moments ago. */
void hg_credentials_refused(struct hg_credentials *credentials);
/* While it follows, it renews nothing, and reads what another process stores. True if no renewal is under way
 * and all is stored. */
bool hg_credentials_follow(struct hg_credentials *credentials, bool follows);
