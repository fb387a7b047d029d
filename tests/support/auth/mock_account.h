/* Answers of the OAuth, account and session services, for a mock_http that stands for all three. Every secret
 * in them holds MOCK_SECRET, so that a test can look for leaks. */
#pragma once

#include "gateway/auth/credentials.h"
#include "tests/support/auth/mock_http.h"

#define MOCK_SECRET "SECRET"
#define PATH_DEVICE "/oauth2/device/auth"
#define PATH_TOKEN "/oauth2/token"
#define PATH_PROFILES "/my-account/get-profiles"
#define PATH_NEW "/game-session/new"
#define PATH_REFRESH "/game-session/refresh"
#define ALICE_UUID "00112233-4455-6677-8899-aabbccddeeff"
#define BOB_UUID "ffeeddcc-bbaa-9988-7766-554433221100"
#define ALICE_PROFILE "{\"uuid\":\"" ALICE_UUID "\",\"username\":\"Alice\"}"
#define BOB_PROFILE "{\"uuid\":\"" BOB_UUID "\",\"username\":\"Bob\"}"

/* All three URLs are the mock's. */
struct hg_auth_options mock_account_options(const struct mock_http *mock, const char *state_dir);
/* An unsigned token that expires in life_s. Valid until the next call. */
const char *mock_identity_token(int life_s);

/* The user's code is ABCD-1234. */
void mock_answer_device(struct mock_http *mock, int interval_s, int expires_s);
void mock_answer_oauth_error(struct mock_http *mock, const char *code);
/* The tokens are SECRET-access-NAME and SECRET-refresh-NAME. */
void mock_answer_oauth(struct mock_http *mock, const char *name);
/* profiles is what stands between the list's brackets. */
void mock_answer_profiles(struct mock_http *mock, const char *profiles);
/* The session token is SECRET-session-NAME. */
void mock_answer_session(struct mock_http *mock, const char *path, const char *name, int life_s);
