/* What the gateway knows of its own account, and reading that from the services' answers. These are plain
 * values. A text that is not known is empty, and times are Unix seconds. */
#pragma once

#include "base/text.h"
#include "gateway/auth/http.h"

enum { HG_SECRET_BYTES = 8192 + 1, HG_PROFILE_NAME_BYTES = 64 + 1 };

struct hg_game_session {
	char token[HG_SECRET_BYTES], identity_token[HG_SECRET_BYTES];
	int64_t expires;
};

struct hg_oauth {
	char refresh_token[HG_SECRET_BYTES], access_token[HG_SECRET_BYTES];
	int64_t access_expires;
};

struct hg_profile {
	char uuid[HG_UUID_TEXT_BYTES];
	char name[HG_PROFILE_NAME_BYTES]; /* foreign text */
};

struct hg_operator_account {
	struct hg_oauth oauth;
	struct hg_profile profile;
	struct hg_game_session session;
};

/* False, with out left alone, unless it is 1 to 8192 visible ASCII characters, and so fit for a header. */
bool hg_secret_copy(char out[HG_SECRET_BYTES], struct hg_span secret);
/* Empty unless the member is a string. */
struct hg_span hg_member_text(const json_t *object, const char *key);
/* The token's `exp`, unverified, or 0. */
int64_t hg_secret_expiry(const char *token);
/* From an object with `uuid` and `username`. */
bool hg_profile_read(struct hg_profile *profile, const json_t *json);

/* These take an answer of any status, and change nothing if it is of no use. No error holds a secret. */

/* Sets err to the call and its status, with the OAuth error code if there is one. Returns false. */
bool hg_answer_fail(const struct hg_http_response *response, struct hg_error *err);
/* From /oauth2/token. An answer without a refresh token keeps the present one. */
bool hg_oauth_read(struct hg_oauth *oauth, const struct hg_http_response *response, struct hg_error *err);
/* From /game-session/new or /game-session/refresh. */
bool hg_game_session_read(struct hg_game_session *session, const struct hg_http_response *response,
			  struct hg_error *err);

/* Asks for a new session for the login's profile, with its access token. */
struct hg_http_call *hg_game_session_request(struct hg_http *http, const char *session_url,
					     const struct hg_operator_account *login, hg_http_fn *done,
					     void *user);
/* What to tell the operator when that is answered with 403. */
#define HG_SESSION_FORBIDDEN "the account may not own the game, or may be at its limit of server sessions"
#define HG_OAUTH_CLIENT "hytale-server"
