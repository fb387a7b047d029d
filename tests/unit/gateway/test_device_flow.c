#include <stdio.h>

#include "gateway/auth/device_flow.h"
#include "tests/support/auth/mock_account.h"
#include "tests/support/test.h"

static struct mock_http *mock;
static struct hg_operator_account login;
static struct hg_error err;
static char pauses[256], shown[256];

static void show(void *user, const char *url, const char *code, int64_t expires_s)
{
	(void)user;
	snprintf(shown, sizeof shown, "%s %s %d", strrchr(url, '/'), code, (int)expires_s);
}

static void note_pause(void *user, int64_t ms)
{
	size_t len = strlen(pauses);

	(void)user;
	snprintf(pauses + len, sizeof pauses - len, "%d ", (int)(ms / 1000));
}

static const struct hg_profile *choose_last(void *user, const struct hg_profile *profiles, size_t count,
					    struct hg_error *error)
{
	(void)user, (void)error;
	return &profiles[count - 1];
}

static void reset(void)
{
	if (mock)
		mock_http_free(mock);
	mock = mock_http_new();
	pauses[0] = shown[0] = 0;
}

/* Whatever a test has scripted comes first; after it, everything works. */
static bool run_flow(void)
{
	struct hg_auth_options options = mock_account_options(mock, NULL);
	struct hg_device_flow flow = { &options, 15000, show, note_pause, choose_last, NULL };

	mock_answer_device(mock, 5, 600);
	mock_answer_oauth(mock, "1");
	mock_answer_profiles(mock, ALICE_PROFILE "," BOB_PROFILE);
	mock_answer_session(mock, PATH_NEW, "1", 3600);
	return hg_device_flow_run(&flow, &login, &err);
}

static void expect_failure(const char *part)
{
	assert_false(run_flow());
	assert_contains(err.text, part);
	assert_null(strstr(err.text, MOCK_SECRET));
}

TEST(an_approval_leads_to_a_session_for_the_chosen_profile)
{
	reset();
	assert_true(run_flow());
	assert_string_equal(shown, "/device?code=ABCD-1234 ABCD-1234 600");
	assert_string_equal(mock_http_request(mock, PATH_DEVICE, 0).body,
			    "client_id=hytale-server&scope=openid%20offline%20auth%3Aserver");
	assert_string_equal(mock_http_request(mock, PATH_TOKEN, 0).body,
			    "grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Adevice_code"
			    "&client_id=hytale-server&device_code=SECRET-device");
	assert_string_equal(mock_http_request(mock, PATH_PROFILES, 0).method, "GET");
	assert_string_equal(mock_http_request(mock, PATH_PROFILES, 0).authorization,
			    "Bearer SECRET-access-1");
	assert_string_equal(mock_http_request(mock, PATH_NEW, 0).authorization, "Bearer SECRET-access-1");
	assert_string_equal(mock_http_request(mock, PATH_NEW, 0).body, "{\"uuid\":\"" BOB_UUID "\"}");
	assert_string_equal(login.oauth.refresh_token, "SECRET-refresh-1");
	assert_string_equal(login.session.token, "SECRET-session-1");
	assert_string_equal(login.profile.name, "Bob");
}

TEST(polls_keep_to_the_floor_and_slow_down_when_told)
{
	reset();
	mock_answer_oauth_error(mock, "authorization_pending");
	mock_answer_oauth_error(mock, "slow_down");
	mock_answer_oauth_error(mock, "authorization_pending");
	mock_answer_oauth_error(mock, "slow_down");
	assert_true(run_flow());
	assert_string_equal(pauses, "15 15 20 20 25 ");
}

TEST(a_longer_interval_is_obeyed_until_the_code_runs_out)
{
	reset();
	mock_answer_device(mock, 30, 90);
	for (int i = 0; i < 4; i++)
		mock_answer_oauth_error(mock, "authorization_pending");
	expect_failure("expired");
	assert_string_equal(pauses, "30 30 30 ");
}

TEST(only_plain_http_is_spared_the_floor)
{
	assert_int_equal(hg_device_flow_min_interval_ms("https://127.0.0.1"), 15000);
	assert_in_range(hg_device_flow_min_interval_ms("http://127.0.0.1"), 1, 100);
}

TEST(any_other_error_is_final)
{
	static const char *const cases[][2] = { { "access_denied", "denied" },
						{ "expired_token", "expired" },
						{ "invalid_client", "400 (invalid_client)" },
						{ "bad " MOCK_SECRET "-device", "answered 400" } };

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		reset();
		mock_answer_oauth_error(mock, cases[i][0]);
		expect_failure(cases[i][1]);
		assert_int_equal(mock_http_count(mock, PATH_TOKEN), 1);
	}
}

TEST(polling_outlasts_a_short_outage_but_not_a_long_one)
{
	reset();
	for (int i = 0; i < 2; i++) {
		mock_http_answer(mock, PATH_TOKEN, 500, "");
		mock_http_answer(mock, PATH_TOKEN, 502, "<html>");
		mock_answer_oauth_error(mock, "authorization_pending");
	}
	assert_true(run_flow());
	assert_string_equal(pauses, "15 30 60 15 30 60 15 ");

	reset();
	for (int i = 0; i < 3; i++)
		mock_http_answer(mock, PATH_TOKEN, 500, "");
	expect_failure(PATH_TOKEN " answered 500");
}

TEST(a_bad_answer_at_any_step_names_the_step)
{
	static const char *const paths[] = { PATH_DEVICE, PATH_TOKEN, PATH_PROFILES, PATH_NEW };
	static const struct {
		unsigned status;
		const char *body;
	} answers[] = {
		{ 403, "{\"error\":\"" MOCK_SECRET "\"}" },
		{ 404, "" },
		{ 200, "<html>" MOCK_SECRET },
		{ 200, "[]" },
		{ 200, "{}" },
		{ 200, "{\"device_code\":1,\"access_token\":{},\"profiles\":[7],\"sessionToken\":null}" },
		{ 200, "{\"access_token\":\"a\\r\\nb\",\"refresh_token\":\"c\",\"profiles\":\"x\"}" },
	};

	for (size_t p = 0; p < HG_COUNT(paths); p++) {
		for (size_t a = 0; a < HG_COUNT(answers); a++) {
			reset();
			for (int i = 0; i < 3; i++)
				mock_http_answer(mock, paths[p], answers[a].status, answers[a].body);
			expect_failure(paths[p]);
		}
	}
}

TEST(an_account_without_the_game_is_told_so)
{
	reset();
	mock_answer_profiles(mock, "");
	expect_failure("no game profile");
	reset();
	mock_http_answer(mock, PATH_NEW, 403, "");
	expect_failure("limit of server sessions");
}

TEST(a_busy_service_is_waited_for_at_every_step)
{
	reset();
	mock_http_answer(mock, PATH_DEVICE, 503, "");
	for (int i = 0; i < 4; i++)
		mock_http_answer_busy(mock, PATH_TOKEN, 429, i % 2 ? "2" : "40");
	mock_http_answer(mock, PATH_PROFILES, 429, "");
	mock_http_answer(mock, PATH_NEW, 502, "");
	assert_true(run_flow());
	assert_string_equal(pauses, "15 40 15 40 15 ");

	reset();
	mock_http_answer_busy(mock, PATH_TOKEN, 429, "900");
	expect_failure("asked for a pause of 900 s");
	assert_string_equal(pauses, "15 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_approval_leads_to_a_session_for_the_chosen_profile),
		cmocka_unit_test(polls_keep_to_the_floor_and_slow_down_when_told),
		cmocka_unit_test(a_longer_interval_is_obeyed_until_the_code_runs_out),
		cmocka_unit_test(only_plain_http_is_spared_the_floor),
		cmocka_unit_test(any_other_error_is_final),
		cmocka_unit_test(polling_outlasts_a_short_outage_but_not_a_long_one),
		cmocka_unit_test(a_bad_answer_at_any_step_names_the_step),
		cmocka_unit_test(an_account_without_the_game_is_told_so),
		cmocka_unit_test(a_busy_service_is_waited_for_at_every_step),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
