#include "gateway/auth/token.h"

#include <openssl/err.h>
#include <openssl/evp.h>

#include "base/digest.h"

enum { HEADER, CLAIMS, SIGNATURE, PARTS };

static bool split(struct hg_span text, struct hg_span parts[PARTS])
{
	size_t dots = 0;

	for (size_t i = 0; i < text.len; i++)
		dots += text.p[i] == '.';
	if (dots != PARTS - 1)
		return false;
	parts[SIGNATURE] = text;
	return hg_text_split(&parts[SIGNATURE], '.', &parts[HEADER]) &&
	       hg_text_split(&parts[SIGNATURE], '.', &parts[CLAIMS]);
}

/* A repeated key is refused, since the service and we might each believe a different one. */
static json_t *decode_object(struct hg_span part)
{
	struct hg_buf text = { 0 };
	json_t *json = NULL;

	if (hg_base64url_decode(&text, part))
		json = json_loadb(hg_buf_text(&text), text.len, JSON_REJECT_DUPLICATES, NULL);
	hg_buf_fini(&text);
	if (json_is_object(json))
		return json;
	json_decref(json);
	return NULL;
}

static bool decode_signature(struct hg_span part, uint8_t signature[HG_SIGNATURE_BYTES])
{
	struct hg_buf bytes = { 0 };
	bool ok = hg_base64url_decode(&bytes, part) && bytes.len == HG_SIGNATURE_BYTES;

	if (ok)
		memcpy(signature, bytes.p, bytes.len);
	hg_buf_fini(&bytes);
	return ok;
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static bool expect(const char *what, const char *got, const char *wanted, struct hg_error *err)
{
	if (!got)
		return hg_fail(err, "it names no %s", what);
	return !strcmp(got, wanted) || hg_fail(err, "its %s is \"%.100s\", not \"%s\"", what, got, wanted);
}

bool hg_token_parse(struct hg_token *token, struct hg_span text, struct hg_error *err)
{
	struct hg_span parts[PARTS];

	*token = (struct hg_token){ 0 };
	if (!text.len)
		return hg_fail(err, "it is empty");
	if (text.len > HG_TOKEN_BYTES)
		return hg_fail(err, "it is longer than %d bytes", HG_TOKEN_BYTES);
	if (!split(text, parts))
		return hg_fail(err, "it is not three parts with dots between them");
	token->header = decode_object(parts[HEADER]);
	token->claims = decode_object(parts[CLAIMS]);
	if (!token->header || !token->claims)
		return hg_fail(err, "its %s is not a JSON object in base64url, with each key once",
			       token->header ? "payload" : "header");
	if (!expect("algorithm", text_at(token->header, "alg"), "EdDSA", err))
		return false;
	if (json_object_get(token->header, "crit"))
		return hg_fail(err, "its header demands extensions (crit)");
	token->kid = text_at(token->header, "kid");
	if (!token->kid && json_object_get(token->header, "kid"))
		return hg_fail(err, "its kid is not a string");
	token->signed_part = hg_span(text.p, parts[HEADER].len + 1 + parts[CLAIMS].len);
	return decode_signature(parts[SIGNATURE], token->signature) ||
	       hg_fail(err, "its signature is not %d bytes in base64url", HG_SIGNATURE_BYTES);
}

void hg_token_fini(struct hg_token *token)
{
	json_decref(token->header);
	json_decref(token->claims);
	*token = (struct hg_token){ 0 };
}

json_t *hg_token_claims(struct hg_span token)
{
	struct hg_span parts[PARTS];

	return token.len <= HG_TOKEN_BYTES && split(token, parts) ? decode_object(parts[CLAIMS]) : NULL;
}

bool hg_token_signed_by(const struct hg_token *token, const uint8_t key[HG_KEY_BYTES])
{
	EVP_PKEY *public_key = EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, key, HG_KEY_BYTES);
	EVP_MD_CTX *verifier = EVP_MD_CTX_new();
	bool ok = public_key && verifier &&
		  EVP_DigestVerifyInit(verifier, NULL, NULL, NULL, public_key) == 1 &&
		  EVP_DigestVerify(verifier, token->signature, HG_SIGNATURE_BYTES, token->signed_part.p,
				   token->signed_part.len) == 1;

	EVP_MD_CTX_free(verifier);
	EVP_PKEY_free(public_key);
	ERR_clear_error(); /* libcurl reads the same queue on this thread */
	return ok;
}

/* Times are doubles, because JSON allows fractions and no sum of them can overflow. */
static bool check_times(const json_t *claims, double now_s, struct hg_error *err)
{
	static const char *const starts[] = { "nbf", "iat" };
	const json_t *expiry = json_object_get(claims, "exp");

	if (!json_is_number(expiry))
		return hg_fail(err, "it has no expiry time (exp)");
	if (now_s >= json_number_value(expiry) + HG_TOKEN_SKEW_S)
		return hg_fail(err, "it expired %.10g s ago by this machine's clock",
			       now_s - json_number_value(expiry));
	for (size_t i = 0; i < HG_COUNT(starts); i++) {
		const json_t *start = json_object_get(claims, starts[i]);

		if (start && !json_is_number(start))
			return hg_fail(err, "its %s is not a time", starts[i]);
		if (start && json_number_value(start) > now_s + HG_TOKEN_SKEW_S)
			return hg_fail(err, "its %s is %.10g s in the future by this machine's clock",
				       starts[i], json_number_value(start) - now_s);
	}
	return true;
}

static bool check_common(const json_t *claims, struct hg_token_context context,
			 struct hg_token_subject *subject, struct hg_error *err)
{
	const char *sub = text_at(claims, "sub");

	*subject = (struct hg_token_subject){ 0 };
	if (!expect("issuer", text_at(claims, "iss"), context.issuer, err))
		return false;
	if (!sub || !hg_uuid_parse(hg_span_of(sub), subject->uuid))
		return hg_fail(err, "its subject is not a UUID");
	return check_times(claims, (double)context.now_s, err);
}

static bool has_word(const char *words, const char *wanted)
{
	struct hg_span rest = hg_span_of(words ? words : ""), word;

	while (hg_text_split(&rest, ' ', &word))
		if (hg_span_is(word, wanted))
			return true;
	return false;
}

bool hg_token_check_identity(const struct hg_token *token, struct hg_token_context context, const char *scope,
			     struct hg_token_subject *subject, struct hg_error *err)
{
	const json_t *profile = json_object_get(token->claims, "profile");

	if (!check_common(token->claims, context, subject, err))
		return false;
	subject->name = text_at(profile, "username");
	subject->skin = text_at(profile, "skin");
	return has_word(text_at(token->claims, "scope"), scope) ||
	       hg_fail(err, "it lacks the scope %s", scope);
}

bool hg_token_check_access(const struct hg_token *token, struct hg_token_context context,
			   const char *audience, const char *fingerprint, struct hg_token_subject *subject,
			   struct hg_error *err)
{
	const json_t *aud = json_object_get(token->claims, "aud");
	const char *bound = text_at(json_object_get(token->claims, "cnf"), "x5t#S256");

	if (!check_common(token->claims, context, subject, err) ||
	    !expect("audience", json_string_value(json_is_array(aud) ? json_array_get(aud, 0) : aud),
		    audience, err))
		return false;
	if (!bound)
		return hg_fail(err, "it is bound to no certificate");
	if (strlen(bound) != strlen(fingerprint) || CRYPTO_memcmp(bound, fingerprint, strlen(fingerprint)))
		return hg_fail(err, "it is bound to another certificate than the one that the player showed");
	subject->name = text_at(token->claims, "username");
	return subject->name || hg_fail(err, "it has no username");
}
