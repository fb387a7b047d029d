#include "base/alloc.h"
#include "base/digest.h"
#include "base/rng.h"
#include "gateway/auth/keys.h"
#include "tests/support/auth/signer.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define ISSUER "https://sessions.test"

enum kind { IDENTITY = 1, ACCESS = 2, BOTH = 3 };

static const struct hg_token_context AT = { ISSUER, 10000 };

static bool give(struct hg_signing_keys *keys, json_t *set, uint64_t now_ms)
{
	bool taken = hg_signing_keys_fetched(keys, set, now_ms);

	json_decref(set);
	return taken;
}

/* "good", or what is wrong, for someone who knows keys 1 and 2. */
static const char *verdict(const char *text, enum kind kind)
{
	static struct hg_error err;
	struct hg_signing_keys keys;
	struct hg_token token;
	struct hg_token_subject subject;

	hg_signing_keys_init(&keys, ISSUER, NULL);
	give(&keys, signer_key_set(1, 2), 0);

	bool ok = hg_token_parse(&token, hg_span_of(text), &err) &&
		  hg_signing_keys_verify(&keys, &token, &err) &&
		  (kind == IDENTITY ? hg_token_check_identity(&token, AT, "hytale:client", &subject, &err)
				    : hg_token_check_access(&token, AT, "us", "print", &subject, &err));

	hg_token_fini(&token);
	hg_signing_keys_fini(&keys);
	return ok ? "good" : err.text;
}

static bool knows(const struct hg_signing_keys *keys, int key)
{
	char *text = signer_sign(key, ISSUER, 0, "");
	struct hg_token token;
	struct hg_error err;
	bool ok =
		hg_token_parse(&token, hg_span_of(text), &err) && hg_signing_keys_verify(keys, &token, &err);

	hg_token_fini(&token);
	free(text);
	return ok;
}

TEST(base64url_round_trips_and_has_one_spelling)
{
	static const char *const bad[] = {
		"Z", "Zh", "Zg=", "Z===", "====", " Zm8", "Zm8\n", "+/8", "Zg==Zg"
	};
	uint8_t bytes[100];
	struct hg_rng rng = { 1 };
	struct hg_buf text = { 0 }, back = { 0 };

	for (size_t n = 0; n < sizeof bytes; n++) {
		bytes[n] = hg_rng_next(&rng);
		hg_base64url_encode(&text, hg_span(bytes, n));
		assert_true(hg_base64url_decode(&back, hg_buf_span(&text)));
		assert_true(hg_span_equal(hg_buf_span(&back), hg_span(bytes, n)));
		text.len = back.len = 0;
	}
	for (size_t i = 0; i < HG_COUNT(bad); i++)
		assert_false(hg_base64url_decode(&back, hg_span_of(bad[i])));
	assert_true(hg_base64url_decode(&back, hg_span_of("Zg==")));
	assert_true(hg_base64url_decode(&back, hg_span_of("-_8")));
	assert_span_is(hg_buf_span(&back), "f\xfb\xff");
	hg_buf_fini(&text);
	hg_buf_fini(&back);
}

TEST(a_fingerprint_is_sha256_in_base64url)
{
	char text[HG_FINGERPRINT_TEXT_BYTES];

	hg_fingerprint(hg_span_of("abc"), text);
	assert_string_equal(text, "ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0");
}

TEST(every_claim_is_checked)
{
	static const struct {
		enum kind kind;
		const char *changes, *verdict;
	} cases[] = {
		{ BOTH, "", "good" },
		{ BOTH, "'iss':null", "no issuer" },
		{ BOTH, "'iss':'" ISSUER "/'", "its issuer is" },
		{ BOTH, "'sub':null", "not a UUID" },
		{ BOTH, "'sub':'Mallory'", "not a UUID" },
		{ BOTH, "'exp':null", "no expiry" },
		{ BOTH, "'exp':'20000'", "no expiry" },
		{ BOTH, "'exp':9700", "expired 300 s ago" },
		{ BOTH, "'exp':9700.5", "good" },
		{ BOTH, "'exp':9223372036854775807", "good" },
		{ BOTH, "'nbf':10300, 'iat':10300", "good" },
		{ BOTH, "'nbf':10301", "nbf is 301 s in the future" },
		{ BOTH, "'iat':10301", "iat is 301 s in the future" },
		{ BOTH, "'nbf':'soon'", "not a time" },
		{ BOTH, "'iat':null", "good" },
		{ IDENTITY, "'scope':'openid  hytale:client offline'", "good" },
		{ IDENTITY, "'scope':'hytale:clientele xhytale:client hytale:editor'", "lacks the scope" },
		{ IDENTITY, "'scope':null", "lacks the scope" },
		{ ACCESS, "'aud':['us', 'them']", "good" },
		{ ACCESS, "'aud':['them', 'us']", "its audience is \"them\"" },
		{ ACCESS, "'aud':[]", "no audience" },
		{ ACCESS, "'aud':null", "no audience" },
		{ ACCESS, "'cnf':null", "no certificate" },
		{ ACCESS, "'cnf':{'x5t#S256':'prinT'}", "another certificate" },
		{ ACCESS, "'cnf':{'x5t#S256':'prints'}", "another certificate" },
		{ ACCESS, "'cnf':{'x5t#S256':''}", "another certificate" },
		{ ACCESS, "'username':null", "no username" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		char *text = signer_sign(2, ISSUER, AT.now_s, cases[i].changes);

		for (enum kind kind = IDENTITY; kind <= ACCESS; kind++)
			assert_contains(verdict(text, kind),
					cases[i].kind & kind ? cases[i].verdict : "good");
		free(text);
	}
}

TEST(the_header_picks_the_key_but_not_the_algorithm)
{
	/* "no issuer" is a token whose signature has passed. */
	static const struct {
		int key;
		const char *header, *claims, *verdict;
	} cases[] = {
		{ 1, "{\"alg\":\"EdDSA\"}", "{}", "no issuer" },
		{ 2, "{\"alg\":\"EdDSA\"}", "{}", "signature was not made" },
		{ 2, "{\"alg\":\"EdDSA\",\"kid\":\"key1\"}", "{}", "signature was not made" },
		{ 3, "{\"alg\":\"EdDSA\",\"kid\":\"key3\"}", "{}", "not known" },
		{ 1, "{\"alg\":\"EdDSA\",\"kid\":1}", "{}", "kid is not" },
		{ 1, "{\"alg\":\"EdDSA\",\"crit\":[\"b64\"]}", "{}", "crit" },
		{ 1, "{\"alg\":\"none\"}", "{}", "its algorithm is" },
		{ 1, "{}", "{}", "no algorithm" },
		{ 1, "{\"alg\":\"none\",\"alg\":\"EdDSA\"}", "{}", "its header is not" },
		{ 1, "{\"alg\":\"EdDSA\"}", "{\"a\":{\"b\":1,\"b\":2}}", "its payload is not" },
		{ 1, "{\"alg\":\"EdDSA\"}", "{\"username\":\"Admin\\u0000x\"}", "its payload is not" },
		{ 1, "{\"alg\":\"EdDSA\"}", "[]", "its payload is not" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		char *text = signer_sign_text(cases[i].key, cases[i].header, cases[i].claims);

		assert_contains(verdict(text, IDENTITY), cases[i].verdict);
		free(text);
	}
}

TEST(no_changed_cut_or_lengthened_token_is_good)
{
	char *text = signer_sign(1, ISSUER, AT.now_s, "");
	char *four_parts = hg_format("%s.", text), *huge = hg_format("%s%*s", text, HG_TOKEN_BYTES, "");

	assert_contains(verdict(four_parts, IDENTITY), "three parts");
	assert_contains(verdict(huge, IDENTITY), "longer than");
	for (size_t i = strlen(text); i--;) {
		text[i] ^= 1;
		assert_string_not_equal(verdict(text, IDENTITY), "good");
		text[i] ^= 1;
	}
	for (size_t i = strlen(text); i--;) {
		text[i] = 0;
		assert_string_not_equal(verdict(text, IDENTITY), "good");
	}
	free(text);
	free(four_parts);
	free(huge);
}

TEST(a_useless_fetch_keeps_the_keys_and_a_good_one_replaces_them)
{
	struct hg_signing_keys keys;
	json_t *other_curve = signer_key_set(2, 2);

	json_object_set_new(json_array_get(json_object_get(other_curve, "keys"), 0), "crv",
			    json_string("X25519"));
	hg_signing_keys_init(&keys, ISSUER, NULL);
	assert_true(give(&keys, signer_key_set(1, 1), 0));
	assert_false(give(&keys, NULL, 0));
	assert_false(give(&keys, signer_key_set(1, 0), 0));
	assert_false(give(&keys, other_curve, 0));
	assert_true(knows(&keys, 1));
	assert_true(give(&keys, signer_key_set(2, 100), 0));
	assert_true(!knows(&keys, 1) && knows(&keys, 2));
	assert_int_equal(keys.set.count, HG_MAX_KEYS);
	hg_signing_keys_fini(&keys);
}

TEST(every_fetch_but_the_first_starts_a_pause_of_10_s)
{
	struct hg_signing_keys keys;

	hg_signing_keys_init(&keys, ISSUER, NULL);
	give(&keys, NULL, 5);
	assert_int_equal(keys.next_fetch_ms, 0);
	give(&keys, NULL, 7);
	assert_int_equal(keys.next_fetch_ms, 7 + 10000);
	give(&keys, signer_key_set(1, 1), 5000);
	assert_int_equal(keys.next_fetch_ms, 5000 + 10000);
	give(&keys, NULL, 400000);
	assert_int_equal(keys.next_fetch_ms, 400000 + 10000);
	hg_signing_keys_fini(&keys);
}

TEST(keys_grow_old_until_a_fetch_succeeds)
{
	struct hg_signing_keys keys;

	hg_signing_keys_init(&keys, ISSUER, NULL);
	give(&keys, signer_key_set(1, 1), 5);
	assert_false(hg_signing_keys_are_old(&keys, 4 + HG_KEYS_OLD_MS));
	give(&keys, NULL, 4 + HG_KEYS_OLD_MS);
	assert_true(hg_signing_keys_are_old(&keys, 5 + HG_KEYS_OLD_MS));
	give(&keys, signer_key_set(2, 2), 6 + HG_KEYS_OLD_MS);
	assert_false(hg_signing_keys_are_old(&keys, 7 + HG_KEYS_OLD_MS));
	hg_signing_keys_fini(&keys);
}

TEST(the_copy_on_disk_outlives_damage_and_serves_its_own_issuer_only)
{
	static const char *const damaged[] = { "", "{\"version\":1", "{\"version\":1}", "{\"version\":2}",
					       "\xff" };
	const char *folder = scratch_path("state");
	struct hg_signing_keys keys;

	for (size_t i = 0; i < HG_COUNT(damaged); i++) {
		scratch_write("state/session-keys.json", damaged[i]);
		hg_signing_keys_init(&keys, ISSUER, folder);
		assert_int_equal(keys.set.count, 0);
		give(&keys, signer_key_set(1, 2), 0);
		hg_signing_keys_fini(&keys);
	}
	hg_signing_keys_init(&keys, ISSUER, folder);
	assert_true(knows(&keys, 1) && knows(&keys, 2));
	hg_signing_keys_fini(&keys);
	hg_signing_keys_init(&keys, "https://other.test", folder);
	assert_int_equal(keys.set.count, 0);
	hg_signing_keys_fini(&keys);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(base64url_round_trips_and_has_one_spelling),
		cmocka_unit_test(a_fingerprint_is_sha256_in_base64url),
		cmocka_unit_test(every_claim_is_checked),
		cmocka_unit_test(the_header_picks_the_key_but_not_the_algorithm),
		cmocka_unit_test(no_changed_cut_or_lengthened_token_is_good),
		cmocka_unit_test(a_useless_fetch_keeps_the_keys_and_a_good_one_replaces_them),
		cmocka_unit_test(every_fetch_but_the_first_starts_a_pause_of_10_s),
		cmocka_unit_test(keys_grow_old_until_a_fetch_succeeds),
		cmocka_unit_test(the_copy_on_disk_outlives_damage_and_serves_its_own_issuer_only),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
