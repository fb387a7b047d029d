/* Tokens, and the services' other answers. The pieces are a token's header, its claims, a key set or another
 * answer, and a whole token. Claims are checked although their signature is not good. */
#include "base/digest.h"
#include "gateway/auth/account.h"
#include "gateway/auth/keys.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/auth/signer.h"

#define ISSUER "https://sessions.test"

enum { HEADER, CLAIMS, ANSWER, WHOLE, NOW_S = 10000 };

static void assert_named(const struct hg_token_subject *subject)
{
	assert_true(!subject->name || strlen(subject->name) < HG_TOKEN_BYTES);
	assert_true(!subject->skin || strlen(subject->skin) < HG_TOKEN_BYTES);
}

/* Returns whether one of the keys has signed it. */
static bool check(struct hg_span text, const struct hg_signing_keys *keys)
{
	struct hg_token_context context = { ISSUER, NOW_S };
	struct hg_token_subject subject;
	struct hg_token token;
	struct hg_error err;
	bool parses = hg_token_parse(&token, text, &err);
	bool is_signed = parses && hg_signing_keys_verify(keys, &token, &err);

	if (parses && hg_token_check_identity(&token, context, "hytale:client", &subject, &err))
		assert_named(&subject);
	if (parses && hg_token_check_access(&token, context, "us", "print", &subject, &err))
		assert_named(&subject);
	hg_token_fini(&token);
	hg_secret_expiry(fuzz_text(text));
	return is_signed;
}

static void read_answer(json_t *json, const char *token)
{
	static struct hg_operator_account login;
	struct hg_http_response response = { .status = 200, .json = json, .summary = "POST answered" };
	struct hg_error err;

	if (json_object_get(json, "identityToken"))
		json_object_set_new(json, "identityToken", json_string(token));
	memset(&login, 0, sizeof login);
	hg_oauth_read(&login.oauth, &response, &err);
	hg_game_session_read(&login.session, &response, &err);
	hg_profile_read(&login.profile, json);
	response.status = 400;
	assert_false(hg_oauth_read(&login.oauth, &response, &err));
}

void fuzz_run(struct hg_span *pieces, size_t count)
{
	if (count <= ANSWER)
		return;

	json_t *answer = json_loadb((const char *)pieces[ANSWER].p, pieces[ANSWER].len, 0, NULL);
	uint8_t forged[HG_SIGNATURE_BYTES];
	struct hg_buf token = { 0 };
	struct hg_signing_keys keys;

	hg_signing_keys_init(&keys, ISSUER, NULL);
	hg_signing_keys_fetched(&keys, answer, 0);
	memset(forged, 0xff, sizeof forged);
	hg_base64url_encode(&token, pieces[HEADER]);
	hg_buf_printf(&token, ".");
	hg_base64url_encode(&token, pieces[CLAIMS]);
	hg_buf_printf(&token, ".");
	hg_base64url_encode(&token, hg_span(forged, sizeof forged));
	assert_false(check(hg_buf_span(&token), &keys));
	if (count > WHOLE)
		check(pieces[WHOLE], &keys);
	read_answer(json_is_object(answer) ? answer : NULL, hg_buf_text(&token));
	hg_signing_keys_fini(&keys);
	hg_buf_fini(&token);
	json_decref(answer);
}

static void seed_token(const char *changes, const char *answer, bool is_whole_too)
{
	char *token = signer_sign(1, ISSUER, NOW_S, changes);
	json_t *claims = hg_token_claims(hg_span_of(token));
	char *text = json_dumps(claims, JSON_COMPACT);

	seed_text("{'alg':'EdDSA','kid':'key1','typ':'JWT'}" FUZZ_SEPARATOR "%s" FUZZ_SEPARATOR "%s", text,
		  answer);
	if (is_whole_too)
		seed_text(FUZZ_SEPARATOR "%s", token);
	seed_end();
	free(text);
	json_decref(claims);
	free(token);
}

void fuzz_make_seeds(void)
{
	json_t *set = signer_key_set(1, 2);
	char *keys = json_dumps(set, JSON_COMPACT);

	seed_token("", keys, true);
	seed_token("'aud':['them','us'], 'nbf':9000, 'scope':'a hytale:client b'", keys, false);
	seed_token("", "{'access_token':'a','refresh_token':'r','expires_in':3600,'error':'slow_down'}",
		   false);
	seed_token("", "{'sessionToken':'s','identityToken':'i','expiresAt':'2027-01-01T00:00:00.5Z'}",
		   false);
	seed_token("", "{'uuid':'" SIGNER_UUID "','username':'Alice'}", false);
	free(keys);
	json_decref(set);
}
