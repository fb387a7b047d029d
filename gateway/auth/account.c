#include "gateway/auth/account.h"

#include <stdio.h>
#include <time.h>

#include "gateway/auth/token.h"

enum { ERROR_CODE_BYTES = 32, MAX_ACCESS_S = 86400 };

#define LAST_SECOND 253402300799.0 /* of the year 9999 */

bool hg_secret_copy(char out[HG_SECRET_BYTES], struct hg_span secret)
{
	if (!secret.len || secret.len >= HG_SECRET_BYTES)
		return false;
	for (size_t i = 0; i < secret.len; i++)
		if (secret.p[i] <= ' ' || secret.p[i] > '~')
			return false;
	memcpy(out, secret.p, secret.len);
	out[secret.len] = 0;
	return true;
}

struct hg_span hg_member_text(const json_t *object, const char *key)
{
	const json_t *member = json_object_get(object, key);

	return json_is_string(member) ? hg_span(json_string_value(member), json_string_length(member))
				      : hg_span_of("");
}

int64_t hg_secret_expiry(const char *token)
{
	json_t *claims = hg_token_claims(hg_span_of(token));
	double exp = json_number_value(json_object_get(claims, "exp"));

	json_decref(claims);
	return exp > 0 ? (int64_t)HG_MIN(exp, LAST_SECOND) : 0;
}

bool hg_profile_read(struct hg_profile *profile, const json_t *json)
{
	struct hg_span name = hg_utf8_cut(hg_member_text(json, "username"), sizeof profile->name - 1);
	uint8_t uuid[HG_UUID_BYTES];

	if (!name.len || !hg_uuid_parse(hg_member_text(json, "uuid"), uuid))
		return false;
	hg_uuid_format(uuid, profile->uuid);
	snprintf(profile->name, sizeof profile->name, "%.*s", HG_SPAN_ARG(name));
	return true;
}

bool hg_answer_fail(const struct hg_http_response *response, struct hg_error *err)
{
	const char *code = json_string_value(json_object_get(response->json, "error"));
	size_t len = code ? strspn(code, "abcdefghijklmnopqrstuvwxyz_") : 0;

	/* Only a plain code is repeated: free text might quote the token that was sent. */
	if (len && len <= ERROR_CODE_BYTES && !code[len])
		return hg_fail(err, "%s (%s)", response->summary, code);
	return hg_fail(err, "%s", response->summary);
}

static bool take_secret(char out[HG_SECRET_BYTES], const struct hg_http_response *response, const char *key,
			struct hg_error *err)
{
	return hg_secret_copy(out, hg_member_text(response->json, key)) ||
	       hg_fail(err, "%s, but with no usable \"%s\"", response->summary, key);
}

bool hg_oauth_read(struct hg_oauth *oauth, const struct hg_http_response *response, struct hg_error *err)
{
	double life_s = json_number_value(json_object_get(response->json, "expires_in"));
	bool rotates = !oauth->refresh_token[0] || hg_member_text(response->json, "refresh_token").len;
	struct hg_oauth fresh = *oauth;

	if (response->status != 200)
		return hg_answer_fail(response, err);
	if (!take_secret(fresh.access_token, response, "access_token", err) ||
	    (rotates && !take_secret(fresh.refresh_token, response, "refresh_token", err)))
		return false;
	fresh.access_expires = time(NULL) + (life_s > 0 ? (int64_t)HG_MIN(life_s, MAX_ACCESS_S) : 0);
	*oauth = fresh;
	return true;
}

/* 2026-01-31T12:00:00Z, with any fraction or offset. 0 for anything else. */
static int64_t read_time(const char *text)
{
	struct tm date = { 0 }, zone = { 0 };
	const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &date) : NULL;

	if (rest && *rest == '.')
		rest += 1 + strspn(rest + 1, "0123456789");
	rest = rest ? strptime(rest, "%z", &zone) : NULL;
	return rest && !*rest ? timegm(&date) - zone.tm_gmtoff : 0;
}

bool hg_game_session_read(struct hg_game_session *session, const struct hg_http_response *response,
			  struct hg_error *err)
{
	struct hg_game_session fresh = { 0 };

	if (response->status != 200 && response->status != 201)
		return hg_answer_fail(response, err);
	if (!take_secret(fresh.token, response, "sessionToken", err) ||
	    !take_secret(fresh.identity_token, response, "identityToken", err))
		return false;

	int64_t stated = read_time(json_string_value(json_object_get(response->json, "expiresAt")));
	int64_t claimed = hg_secret_expiry(fresh.identity_token);

	fresh.expires = stated && (!claimed || stated < claimed) ? stated : claimed;
	if (!fresh.expires)
		return hg_fail(err, "%s, but with no usable \"expiresAt\"", response->summary);
	if (fresh.expires <= time(NULL))
		return hg_fail(err, "%s, but with a session that has ended (is this machine's clock right?)",
			       response->summary);
	*session = fresh;
	return true;
}

struct hg_http_call *hg_game_session_request(struct hg_http *http, const char *session_url,
					     const struct hg_operator_account *login, hg_http_fn *done,
					     void *user)
{
	json_t *body = json_pack("{ss}", "uuid", login->profile.uuid);
	struct hg_http_request request = { "POST", session_url, "/game-session/new",
					   .bearer = login->oauth.access_token, .json = body };
	struct hg_http_call *call = hg_http_send(http, &request, done, user);

	json_decref(body);
	return call;
}
