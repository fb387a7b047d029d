#include "tests/support/auth/signer.h"

#include <openssl/evp.h>

#include "base/alloc.h"
#include "base/digest.h"
#include "gateway/auth/token.h"
#include "tests/support/test.h"

static EVP_PKEY *key_of(int number)
{
	uint8_t seed[HG_KEY_BYTES] = { number };

	return EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed, sizeof seed);
}

char *signer_sign_text(int key, const char *header, const char *claims)
{
	EVP_PKEY *private_key = key_of(key);
	EVP_MD_CTX *signer = EVP_MD_CTX_new();
	uint8_t signature[HG_SIGNATURE_BYTES];
	struct hg_buf token = { 0 };

	hg_base64url_encode(&token, hg_span_of(header));
	hg_buf_printf(&token, ".");
	hg_base64url_encode(&token, hg_span_of(claims));
	assert_true(EVP_DigestSignInit(signer, NULL, NULL, NULL, private_key));
	assert_true(EVP_DigestSign(signer, signature, &(size_t){ sizeof signature }, token.p, token.len));
	hg_buf_printf(&token, ".");
	hg_base64url_encode(&token, hg_span(signature, sizeof signature));
	hg_buf_text(&token);
	EVP_MD_CTX_free(signer);
	EVP_PKEY_free(private_key);
	return (char *)token.p;
}

static void change(json_t *claims, const char *changes)
{
	char *text = hg_format("{%s}", changes);

	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';

	json_t *object = json_loads(text, 0, NULL), *value;
	const char *name;

	assert_non_null(object);
	json_object_foreach(object, name, value) {
		if (json_is_null(value))
			json_object_del(claims, name);
		else
			json_object_set(claims, name, value);
	}
	json_decref(object);
	free(text);
}

char *signer_sign(int key, const char *issuer, int64_t issued_s, const char *changes)
{
	json_t *claims = json_pack("{s:s, s:I, s:I}", "iss", issuer, "iat", (json_int_t)issued_s, "exp",
				   (json_int_t)issued_s + 3600);

	change(claims, "'sub':'" SIGNER_UUID "', 'scope':'hytale:client', 'aud':'us', 'username':'Alice',"
		       "'profile':{'username':'Alice', 'skin':'{}'}, 'cnf':{'x5t#S256':'print'}");
	change(claims, changes);

	char *header = hg_format("{\"alg\":\"EdDSA\",\"kid\":\"key%d\"}", key), *text = json_dumps(claims, 0);
	char *token = signer_sign_text(key, header, text);

	free(header);
	free(text);
	json_decref(claims);
	return token;
}

json_t *signer_key_set(int first, int last)
{
	json_t *keys = json_array();

	for (int number = first; number <= last; number++) {
		EVP_PKEY *key = key_of(number);
		uint8_t bytes[HG_KEY_BYTES];
		struct hg_buf x = { 0 };

		assert_true(EVP_PKEY_get_raw_public_key(key, bytes, &(size_t){ sizeof bytes }));
		hg_base64url_encode(&x, hg_span(bytes, sizeof bytes));
		json_array_append_new(keys,
				      json_pack("{s:s, s:s, s:o, s:s}", "kty", "OKP", "crv", "Ed25519", "kid",
						json_sprintf("key%d", number), "x", hg_buf_text(&x)));
		hg_buf_fini(&x);
		EVP_PKEY_free(key);
	}
	return json_pack("{s:o}", "keys", keys);
}
