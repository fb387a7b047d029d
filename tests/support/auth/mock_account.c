#include "tests/support/auth/mock_account.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <time.h>

struct hg_auth_options mock_account_options(const struct mock_http *mock, const char *state_dir)
{
	const char *url = mock_http_url(mock);

	return (struct hg_auth_options){ url, url, url, .state_dir = state_dir };
}

const char *mock_identity_token(int life_s)
{
	static char token[256];
	char claims[32];
	uint8_t encoded[64];

	/* 24 bytes need no padding, and these need neither of the characters that base64url changes. */
	int len = snprintf(claims, sizeof claims, "{\"exp\":%16lld}", (long long)time(NULL) + life_s);

	EVP_EncodeBlock(encoded, (const uint8_t *)claims, len);
	snprintf(token, sizeof token, "eyJhbGciOiJFZERTQSJ9.%s." MOCK_SECRET "%079dA", encoded, 0);
	return token;
}

HG_PRINTF(4)
static void answer(struct mock_http *mock, const char *path, unsigned status, const char *format, ...)
{
	char body[8192];
	va_list args;

	va_start(args, format);
	vsnprintf(body, sizeof body, format, args);
	va_end(args);
	mock_http_answer(mock, path, status, body);
}

void mock_answer_device(struct mock_http *mock, int interval_s, int expires_s)
{
	answer(mock, PATH_DEVICE, 200,
	       "{\"device_code\":\"" MOCK_SECRET "-device\",\"user_code\":\"ABCD-1234\","
	       "\"verification_uri\":\"%s/device\",\"verification_uri_complete\":\"%s/"
	       "device?code=ABCD-1234\","
	       "\"interval\":%d,\"expires_in\":%d}",
	       mock_http_url(mock), mock_http_url(mock), interval_s, expires_s);
}

void mock_answer_oauth_error(struct mock_http *mock, const char *code)
{
	answer(mock, PATH_TOKEN, 400, "{\"error\":\"%s\",\"error_description\":\"" MOCK_SECRET "\"}", code);
}

void mock_answer_oauth(struct mock_http *mock, const char *name)
{
	answer(mock, PATH_TOKEN, 200,
	       "{\"access_token\":\"" MOCK_SECRET "-access-%s\",\"refresh_token\":\"" MOCK_SECRET
	       "-refresh-%s\",\"expires_in\":3600}",
	       name, name);
}

void mock_answer_profiles(struct mock_http *mock, const char *profiles)
{
	answer(mock, PATH_PROFILES, 200, "{\"owner\":\"" ALICE_UUID "\",\"profiles\":[%s]}", profiles);
}

void mock_answer_session(struct mock_http *mock, const char *path, const char *name, int life_s)
{
	time_t end = time(NULL) + life_s;
	struct tm utc;
	char date[32];

	strftime(date, sizeof date, "%FT%TZ", gmtime_r(&end, &utc));
	answer(mock, path, 200,
	       "{\"sessionToken\":\"" MOCK_SECRET
	       "-session-%s\",\"identityToken\":\"%s\",\"expiresAt\":\"%s\"}",
	       name, mock_identity_token(life_s), date);
}
