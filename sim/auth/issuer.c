#include "sim/auth/issuer.h"

#include <assert.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <time.h>

#include "base/alloc.h"
#include "base/digest.h"

#define KEY_ID "stand-in"
#define HEADER "{\"alg\":\"EdDSA\",\"kid\":\"" KEY_ID "\",\"typ\":\"JWT\"}"

/* These keep one kind of token from passing for another. */
#define SCOPE_SESSION "stand-in:session"
#define SCOPE_GRANT "stand-in:grant"
#define SCOPE_ACCESS "stand-in:access"

enum { KEY_BYTES = 32, SIGNATURE_BYTES = 64 };

struct hg_issuer {
	const char *url;
	EVP_PKEY *key;
};

static struct hg_issuer *with_key(const char *url, EVP_PKEY *key, struct hg_error *err)
{
	if (!key) {
		hg_error_set(err, "OpenSSL cannot make an Ed25519 key");
		return NULL;
	}

	struct hg_issuer *issuer = HG_NEW(struct hg_issuer);

	issuer->url = url;
	issuer->key = key;
	return issuer;
}

struct hg_issuer *hg_issuer_new(const char *url, struct hg_error *err)
{
	return with_key(url, EVP_PKEY_Q_keygen(NULL, NULL, "ED25519"), err);
}

struct hg_issuer *hg_issuer_new_shared(const char *url, struct hg_error *err)
{
	uint8_t key[SHA256_DIGEST_LENGTH];

	SHA256((const uint8_t *)url, strlen(url), key);
	return with_key(url, EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, key, sizeof key), err);
}

void hg_issuer_free(struct hg_issuer *issuer)
{
	EVP_PKEY_free(issuer->key);
	free(issuer);
}

json_t *hg_issuer_key_set(const struct hg_issuer *issuer)
{
	uint8_t key[KEY_BYTES];
	size_t len = sizeof key;
	struct hg_buf x = { 0 };

	EVP_PKEY_get_raw_public_key(issuer->key, key, &len);
	hg_base64url_encode(&x, hg_span(key, len));

	json_t *set = json_pack("{s:[{ss ss ss ss}]}", "keys", "kty", "OKP", "crv", "Ed25519", "kid", KEY_ID,
				"x", hg_buf_text(&x));

	hg_buf_fini(&x);
	return set;
}

/* Takes the claims, and adds those that every token has. */
static char *sign(const struct hg_issuer *issuer, const char *scope, json_t *claims)
{
	json_int_t now = time(NULL);
	uint8_t signature[SIGNATURE_BYTES];
	size_t len = sizeof signature;
	struct hg_buf token = { 0 };
	EVP_MD_CTX *context = EVP_MD_CTX_new();

	json_object_update_new(claims, json_pack("{ss ss sI sI}", "iss", issuer->url, "scope", scope, "iat",
						 now, "exp", now + HG_ISSUER_TOKEN_LIFE_S));

	char *payload = json_dumps(claims, JSON_COMPACT);

	assert(payload);
	hg_base64url_encode(&token, hg_span_of(HEADER));
	hg_buf_printf(&token, ".");
	hg_base64url_encode(&token, hg_span_of(payload));

	bool ok = EVP_DigestSignInit(context, NULL, NULL, NULL, issuer->key) == 1 &&
		  EVP_DigestSign(context, signature, &len, token.p, token.len) == 1;

	assert(ok);
	hg_buf_printf(&token, ".");
	hg_base64url_encode(&token, hg_span(signature, len));
	hg_buf_text(&token);
	EVP_MD_CTX_free(context);
	free(payload);
	json_decref(claims);
	return (char *)token.p;
}

static bool is_signed(const struct hg_issuer *issuer, struct hg_span text, struct hg_span signature)
{
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	struct hg_buf bytes = { 0 };
	bool ok = hg_base64url_decode(&bytes, signature) && bytes.len == SIGNATURE_BYTES &&
		  EVP_DigestVerifyInit(context, NULL, NULL, NULL, issuer->key) == 1 &&
		  EVP_DigestVerify(context, bytes.p, bytes.len, text.p, text.len) == 1;

	hg_buf_fini(&bytes);
	EVP_MD_CTX_free(context);
	return ok;
}

static bool claims_text(const json_t *claims, const char *name, const char *text)
{
	const char *claim = json_string_value(json_object_get(claims, name));

	return claim && !strcmp(claim, text);
}

static bool claims_account(const json_t *claims, const struct hg_game_profile *account)
{
	char uuid[HG_UUID_TEXT_BYTES];

	hg_uuid_format(account->uuid, uuid);
	return claims_text(claims, "sub", uuid);
}

/* The claims of a live token of ours with this scope, or NULL. */
static json_t *verify(const struct hg_issuer *issuer, struct hg_span token, const char *scope)
{
	struct hg_span rest = token, header, payload;
	struct hg_buf bytes = { 0 };
	json_t *claims = NULL;

	if (hg_text_split(&rest, '.', &header) && hg_text_split(&rest, '.', &payload) &&
	    is_signed(issuer, hg_span(token.p, header.len + 1 + payload.len), rest) &&
	    hg_base64url_decode(&bytes, payload))
		claims = json_loads(hg_buf_text(&bytes), 0, NULL);
	hg_buf_fini(&bytes);
	if (claims_text(claims, "scope", scope) &&
	    json_integer_value(json_object_get(claims, "exp")) > time(NULL))
		return claims;
	json_decref(claims);
	return NULL;
}

char *hg_issuer_session(const struct hg_issuer *issuer, const struct hg_game_profile *account)
{
	char uuid[HG_UUID_TEXT_BYTES];

	hg_uuid_format(account->uuid, uuid);
	return sign(issuer, SCOPE_SESSION " " HG_SCOPE_SERVER, json_pack("{ss}", "sub", uuid));
}

bool hg_issuer_is_session(const struct hg_issuer *issuer, struct hg_span token,
			  const struct hg_game_profile *account)
{
	json_t *claims = verify(issuer, token, SCOPE_SESSION " " HG_SCOPE_SERVER);
	bool ok = claims_account(claims, account);

	json_decref(claims);
	return ok;
}

char *hg_issuer_identity(const struct hg_issuer *issuer, const struct hg_game_profile *account,
			 const char *scope, const char *skin)
{
	char uuid[HG_UUID_TEXT_BYTES];

	hg_uuid_format(account->uuid, uuid);
	return sign(
		issuer, scope,
		json_pack("{ss s{ss ss*}}", "sub", uuid, "profile", "username", account->name, "skin", skin));
}

char *hg_issuer_grant(const struct hg_issuer *issuer, struct hg_span identity_token, const char *scope,
		      const char *audience)
{
	json_t *identity = verify(issuer, identity_token, scope);
	char *grant = NULL;

	if (identity)
		grant = sign(issuer, SCOPE_GRANT,
			     json_pack("{sO ss}", "sub", json_object_get(identity, "sub"), "aud", audience));
	json_decref(identity);
	return grant;
}

char *hg_issuer_redeem(const struct hg_issuer *issuer, struct hg_span grant,
		       const struct hg_game_profile *account, const char *fingerprint)
{
	json_t *claims = verify(issuer, grant, SCOPE_GRANT);

	if (!claims_account(claims, account)) {
		json_decref(claims);
		return NULL;
	}
	json_object_update_new(
		claims, json_pack("{ss s{ss}}", "username", account->name, "cnf", "x5t#S256", fingerprint));
	return sign(issuer, SCOPE_ACCESS, claims);
}

bool hg_issuer_is_access(const struct hg_issuer *issuer, struct hg_span token, const char *audience,
			 const char *fingerprint)
{
	json_t *claims = verify(issuer, token, SCOPE_ACCESS);
	bool ok = claims_text(claims, "aud", audience) &&
		  claims_text(json_object_get(claims, "cnf"), "x5t#S256", fingerprint);

	json_decref(claims);
	return ok;
}
