#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "gateway/auth/account_store.h"
#include "gateway/auth/credentials.h"
#include "tests/support/auth/mock_account.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

enum { LAPSED_S = -10, DUE_S = 200, HOUR_S = 3600 };

static struct mock_http *mock;
static struct hg_auth_options options;
static struct hg_credentials *credentials;
static struct hg_http *http;
static struct hg_error err;
static uv_loop_t loop;
static char folder[32], supplied_identity[256];
static struct hg_buf logged;

static void stop(void)
{
	if (!credentials)
		return;
	hg_credentials_stop(credentials);
	hg_http_close(http);
	uv_run(&loop, UV_RUN_DEFAULT);
	assert_int_equal(uv_loop_close(&loop), 0);
	hg_credentials_free(credentials);
	credentials = NULL;
}

static void reset(void)
{
	static unsigned count;

	stop();
	if (mock)
		mock_http_free(mock);
	mock = mock_http_new();
	snprintf(folder, sizeof folder, "state-%u", count++);
	options = mock_account_options(mock, scratch_path(folder));
}

static void on_tried(void *user)
{
	uv_stop(user);
}

/* Also a restart. */
static void start(void)
{
	stop();
	credentials = hg_credentials_open(&options, &err);
	if (!credentials)
		fail_msg("%s", err.text);
	uv_loop_init(&loop);
	http = hg_http_new(&loop);
	hg_credentials_start(credentials, &loop, http, on_tried, &loop);
}

/* Runs the next attempt to its end, and returns what it logged. */
static const char *attempt(void)
{
	const char *path = scratch_write("log", "");
	int saved = dup(STDERR_FILENO), file = open(path, O_WRONLY | O_CLOEXEC);

	dup2(file, STDERR_FILENO);
	uv_run(&loop, UV_RUN_DEFAULT);
	dup2(saved, STDERR_FILENO);
	close(saved);
	close(file);
	assert_true(hg_file_read(path, 1 << 20, &logged, &err));
	assert_null(strstr(hg_buf_text(&logged), MOCK_SECRET));
	return hg_buf_text(&logged);
}

static void store(const char *name, int session_s, int access_s)
{
	struct hg_operator_account login = { .profile = { ALICE_UUID, "Alice" } };

	snprintf(login.oauth.refresh_token, HG_SECRET_BYTES, MOCK_SECRET "-refresh-%s", name);
	snprintf(login.oauth.access_token, HG_SECRET_BYTES, MOCK_SECRET "-access-%s", name);
	snprintf(login.session.token, HG_SECRET_BYTES, MOCK_SECRET "-session-%s", name);
	snprintf(login.session.identity_token, HG_SECRET_BYTES, "%s", mock_identity_token(session_s));
	login.oauth.access_expires = time(NULL) + access_s;
	login.session.expires = time(NULL) + session_s;
	assert_true(hg_account_save(options.state_dir, &login, &err));
}

static const struct hg_operator_account *stored(void)
{
	static struct hg_operator_account login;

	assert_true(hg_account_load(options.state_dir, &login, &err));
	return &login;
}

static const char *write_state(const char *name, const char *text)
{
	char path[64];

	snprintf(path, sizeof path, "%s/%s", folder, name);
	return scratch_write(path, text);
}

static void supply(const char *token, int life_s)
{
	snprintf(supplied_identity, sizeof supplied_identity, "%s", mock_identity_token(life_s));
	options.session_token = token;
	options.identity_token = supplied_identity;
}

static void expect_session(const char *token)
{
	assert_non_null(hg_credentials_session_token(credentials));
	assert_non_null(hg_credentials_identity_token(credentials));
	assert_string_equal(hg_credentials_session_token(credentials), token);
}

static void expect_no_open(const char *part)
{
	assert_null(hg_credentials_open(&options, &err));
	assert_contains(err.text, part);
	assert_null(strstr(err.text, MOCK_SECRET));
}

TEST(without_credentials_the_error_says_to_log_in)
{
	reset();
	expect_no_open("hygate login");
	assert_int_equal(access(options.state_dir, F_OK), -1);
	options.state_dir = NULL;
	expect_no_open("hygate login");
}

TEST(a_url_that_is_unfit_names_its_key)
{
	static char url[64];

	reset();
	store("0", HOUR_S, HOUR_S);
	snprintf(url, sizeof url, "ftp%s", strchr(mock_http_url(mock), ':'));
	options.oauth_url = url;
	expect_no_open("auth.oauth_url");
	options.session_url = NULL;
	expect_no_open("auth.session_url is empty");
}

TEST(a_damaged_or_newer_file_is_an_error)
{
	static const char *const cases[][2] = {
		{ "", "damaged" },
		{ "{\"format\":1,\"oauth\":{\"refresh_token\":\"" MOCK_SECRET, "damaged" },
		{ "[]", "damaged" },
		{ "{\"format\":1}", "damaged" },
		{ "{\"format\":2}", "newer hygate" },
	};

	reset();
	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		const char *path = write_state(HG_LOGIN_FILE, cases[i][0]);

		expect_no_open(cases[i][1]);
		assert_contains(err.text, path);
	}
}

TEST(a_session_ends_at_the_earlier_of_its_two_times)
{
	static const struct {
		const char *stated;
		int64_t expires;
	} cases[] = {
		{ "2090-01-01T00:00:00Z", 3786912000 },
		{ "2090-01-01T00:00:00.123456789Z", 3786912000 },
		{ "2090-01-01T01:30:00+01:30", 3786912000 },
		{ "2200-01-01T00:00:00Z", 0 }, /* 0 for the token's own */
		{ "tomorrow", 0 },
	};
	const char *token = mock_identity_token(INT32_MAX);
	struct hg_game_session session;

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		json_t *json = json_pack("{ss ss ss}", "sessionToken", "s", "identityToken", token,
					 "expiresAt", cases[i].stated);

		assert_true(hg_game_session_read(&session, &(struct hg_http_response){ 201, json, "", 0, 0 },
						 &err));
		assert_int_equal(session.expires,
				 cases[i].expires ? cases[i].expires : hg_secret_expiry(token));
		json_decref(json);
	}
}

TEST(a_session_is_renewed_300_s_early_and_survives_a_restart)
{
	reset();
	store("0", 302, HOUR_S);
	mock_answer_session(mock, PATH_REFRESH, "1", HOUR_S);
	start();
	assert_false(hg_credentials_renewing(credentials));
	expect_session("SECRET-session-0");
	attempt();
	expect_session("SECRET-session-1");
	assert_string_equal(mock_http_request(mock, PATH_REFRESH, 0).authorization,
			    "Bearer SECRET-session-0");
	assert_string_equal(mock_http_request(mock, PATH_REFRESH, 0).body, "");
	start();
	assert_false(hg_credentials_renewing(credentials));
	expect_session("SECRET-session-1");
	assert_int_equal(mock_http_count(mock, PATH_TOKEN), 0);
}

TEST(a_short_session_is_not_renewed_without_a_pause)
{
	reset();
	store("0", DUE_S, HOUR_S);
	mock_answer_session(mock, PATH_REFRESH, "1", DUE_S);
	start();
	attempt();
	assert_false(hg_credentials_renewing(credentials));
}

TEST(a_failed_refresh_falls_back_on_oauth)
{
	static const unsigned statuses[] = { 403, 404, 200 };

	for (size_t i = 0; i < HG_COUNT(statuses); i++) {
		reset();
		store("0", DUE_S, HOUR_S);
		mock_http_answer(mock, PATH_REFRESH, statuses[i], "garbage");
		mock_answer_session(mock, PATH_NEW, "1", HOUR_S);
		start();
		attempt();
		expect_session("SECRET-session-1");
		assert_string_equal(mock_http_request(mock, PATH_NEW, 0).authorization,
				    "Bearer SECRET-access-0");
		assert_contains(mock_http_request(mock, PATH_NEW, 0).body, ALICE_UUID);
	}
}

TEST(a_rotated_refresh_token_is_stored_even_if_the_session_fails)
{
	reset();
	store("0", LAPSED_S, DUE_S);
	mock_answer_oauth(mock, "1");
	mock_http_answer(mock, PATH_NEW, 403, "");
	start();
	assert_true(hg_credentials_renewing(credentials));
	assert_contains(attempt(), "limit of server sessions");
	assert_null(hg_credentials_session_token(credentials));
	assert_null(hg_credentials_identity_token(credentials));
	assert_string_equal(
		mock_http_request(mock, PATH_TOKEN, 0).body,
		"grant_type=refresh_token&client_id=hytale-server&refresh_token=SECRET-refresh-0");
	assert_string_equal(mock_http_request(mock, PATH_NEW, 0).authorization, "Bearer SECRET-access-1");
	assert_string_equal(stored()->oauth.refresh_token, "SECRET-refresh-1");
}

TEST(an_idle_refresh_token_is_kept_from_lapsing)
{
	reset();
	store("0", DUE_S, -25 * HOUR_S);
	mock_answer_session(mock, PATH_REFRESH, "1", HOUR_S);
	mock_answer_oauth(mock, "1");
	start();
	attempt();
	assert_string_equal(stored()->oauth.refresh_token, "SECRET-refresh-1");
	assert_string_equal(stored()->session.token, "SECRET-session-1");
}

TEST(failures_back_off_and_keep_the_live_session)
{
	reset();
	store("0", DUE_S, HOUR_S);
	mock_http_answer(mock, PATH_REFRESH, 404, "");
	mock_http_answer(mock, PATH_NEW, 404, "");
	mock_answer_session(mock, PATH_NEW, "ended", LAPSED_S);
	start();
	assert_contains(attempt(), "Next try in 1 s");
	assert_contains(attempt(), "Next try in 2 s");
	assert_contains(hg_buf_text(&logged), "clock");
	expect_session("SECRET-session-0");
	mock_answer_session(mock, PATH_REFRESH, "1", HOUR_S);
	attempt();
	expect_session("SECRET-session-1");
}

TEST(dead_credentials_give_way_to_a_fresh_login)
{
	reset();
	store("0", LAPSED_S, LAPSED_S);
	mock_answer_oauth_error(mock, "invalid_grant");
	start();
	assert_contains(attempt(), "(invalid_grant); run `hygate login`");
	store("1", HOUR_S, HOUR_S);
	attempt();
	expect_session("SECRET-session-1");
	assert_int_equal(mock_http_count(mock, PATH_TOKEN), 1);
}

TEST(a_renewal_overwrites_neither_a_newer_login_nor_a_newer_format)
{
	struct hg_buf text = { 0 };

	reset();
	store("0", DUE_S, HOUR_S);

	struct hg_operator_account seen = *stored();

	mock_answer_session(mock, PATH_REFRESH, "1", HOUR_S);
	start();
	store("2", HOUR_S, HOUR_S);
	assert_false(hg_account_update(options.state_dir, &seen, &seen, &err));
	assert_string_equal(stored()->oauth.refresh_token, "SECRET-refresh-2");

	const char *path = write_state(HG_LOGIN_FILE, "{\"format\":2}");

	assert_contains(attempt(), "not stored");
	expect_session("SECRET-session-1");
	assert_true(hg_file_read(path, 100, &text, &err));
	assert_string_equal(hg_buf_text(&text), "{\"format\":2}");
	hg_buf_fini(&text);
}

TEST(a_refusal_renews_at_once_but_not_twice)
{
	reset();
	store("0", HOUR_S, HOUR_S);
	mock_answer_session(mock, PATH_REFRESH, "1", HOUR_S);
	start();
	hg_credentials_refused(credentials);
	assert_true(hg_credentials_renewing(credentials));
	attempt();
	expect_session("SECRET-session-1");
	hg_credentials_refused(credentials);
	assert_false(hg_credentials_renewing(credentials));
}

TEST(stopping_in_mid_call_leaves_nothing_on_the_loop)
{
	reset();
	store("0", DUE_S, HOUR_S);
	start();
	uv_run(&loop, UV_RUN_NOWAIT);
	stop();
}

TEST(supplied_tokens_need_each_other_and_must_be_usable)
{
	reset();
	store("0", HOUR_S, HOUR_S);
	options.session_token = "SECRET-session";
	expect_no_open("HYTALE_SERVER_IDENTITY_TOKEN is not set");
	options.identity_token = MOCK_SECRET;
	expect_no_open("HYTALE_SERVER_IDENTITY_TOKEN is not a token");
	supply("", HOUR_S);
	expect_no_open("HYTALE_SERVER_SESSION_TOKEN is not set");
	supply("SECRET\nsession", HOUR_S);
	expect_no_open("HYTALE_SERVER_SESSION_TOKEN is not a token");
	supply("SECRET-session", LAPSED_S);
	expect_no_open("have expired");
	supply(" SECRET-session\r\n", HOUR_S);
	start();
	expect_session("SECRET-session");
}

TEST(a_renewed_pair_survives_a_restart_beside_the_login)
{
	char path[256];
	struct stat status;

	reset();
	store("0", HOUR_S, HOUR_S);
	supply("SECRET-session-a", DUE_S);
	mock_answer_session(mock, PATH_REFRESH, "b", HOUR_S);
	start();
	attempt();
	assert_string_equal(mock_http_request(mock, PATH_REFRESH, 0).authorization,
			    "Bearer SECRET-session-a");
	start();
	expect_session("SECRET-session-b");
	snprintf(path, sizeof path, "%s/supplied-session.json", options.state_dir);
	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);

	options.session_token = "SECRET-session-other";
	start();
	expect_session("SECRET-session-other");
	options.session_token = options.identity_token = NULL;
	start();
	expect_session("SECRET-session-0");
}

TEST(supplied_tokens_need_no_state_folder)
{
	reset();
	options.state_dir = NULL;
	supply("SECRET-session-a", DUE_S);
	mock_answer_session(mock, PATH_REFRESH, "b", HOUR_S);
	start();
	assert_null(strstr(attempt(), "warning"));
	expect_session("SECRET-session-b");
}

TEST(supplied_tokens_give_way_only_when_refused_and_to_a_login_that_works)
{
	reset();
	store("0", HOUR_S, HOUR_S);
	supply("SECRET-session-a", DUE_S);
	mock_http_answer(mock, PATH_REFRESH, 404, "");
	mock_http_answer(mock, PATH_REFRESH, 403, "");
	start();
	attempt();
	expect_session("SECRET-session-a");

	store("1", LAPSED_S, LAPSED_S);
	mock_answer_oauth_error(mock, "invalid_grant");
	start();
	assert_contains(attempt(), "hygate login");
	expect_session("SECRET-session-a");

	store("2", HOUR_S, HOUR_S);
	attempt();
	expect_session("SECRET-session-2");
	stop();
}

TEST(a_renewal_outlasts_a_busy_service_and_keeps_to_its_pause)
{
	reset();
	store("0", DUE_S, HOUR_S);
	mock_http_answer(mock, PATH_REFRESH, 503, "");
	mock_http_answer_busy(mock, PATH_REFRESH, 429, "120");
	start();
	assert_contains(attempt(), "Next try in 120 s");
	assert_int_equal(mock_http_count(mock, PATH_REFRESH), 2);
	assert_int_equal(mock_http_count(mock, PATH_NEW), 0);
	expect_session("SECRET-session-0");
}

TEST(what_was_renewed_on_a_full_disk_is_stored_once_there_is_room)
{
	struct rlimit usual;

	reset();
	store("0", LAPSED_S, LAPSED_S);
	mock_answer_oauth(mock, "1");
	mock_answer_session(mock, PATH_NEW, "1", HOUR_S);
	start();
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, usual.rlim_max });
	attempt();
	setrlimit(RLIMIT_FSIZE, &usual);
	expect_session("SECRET-session-1");
	assert_string_equal(stored()->oauth.refresh_token, "SECRET-refresh-0");
	for (int turns = 0; strcmp(stored()->oauth.refresh_token, "SECRET-refresh-1") != 0; turns++) {
		assert_true(turns < 1000);
		uv_run(&loop, UV_RUN_NOWAIT);
		uv_sleep(10);
	}
	assert_string_equal(stored()->session.token, "SECRET-session-1");
	stop();
}

static void fill_disk(void)
{
	static const char block[4096];
	char path[64];

	snprintf(path, sizeof path, "%s/filler", folder);

	int fd = open(scratch_path(path), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	assert_true(fd >= 0);
	while (write(fd, block, sizeof block) > 0)
		continue;
	close(fd);
}

TEST(what_was_renewed_on_a_full_disk_outlasts_a_restart)
{
	struct hg_game_session supplied = { "given", "pair", 1 }, renewed = { "first", "pair", 2 }, loaded;

	reset();
	assert_true(hg_folder_make(options.state_dir, &err));
	/* The small disk exists for this program alone. Not every user may mount one. */
	if (unshare(CLONE_NEWNS) || mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("tmpfs", options.state_dir, "tmpfs", 0, "size=512k"))
		skip();
	store("0", LAPSED_S, LAPSED_S);
	mock_answer_oauth(mock, "1");
	mock_answer_session(mock, PATH_NEW, "1", HOUR_S);
	start();
	fill_disk();
	assert_null(strstr(attempt(), "not stored"));
	start();
	expect_session("SECRET-session-1");
	assert_string_equal(stored()->oauth.refresh_token, "SECRET-refresh-1");
	stop();

	/* A new file, then one that needs another block, then a shorter one. */
	for (size_t i = 0; i < 4; i++) {
		memset(renewed.token, 0, sizeof renewed.token);
		memset(renewed.token, 'a', i == 1 ? 8000 : 10 + i);
		fill_disk();
		assert_true(hg_supplied_save(options.state_dir, &supplied, &renewed, &err));
		assert_true(hg_supplied_load(options.state_dir, &supplied, &loaded, &err));
		assert_string_equal(loaded.token, renewed.token);
	}
	assert_false(umount(options.state_dir));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_credentials_the_error_says_to_log_in),
		cmocka_unit_test(a_url_that_is_unfit_names_its_key),
		cmocka_unit_test(a_damaged_or_newer_file_is_an_error),
		cmocka_unit_test(a_session_ends_at_the_earlier_of_its_two_times),
		cmocka_unit_test(a_session_is_renewed_300_s_early_and_survives_a_restart),
		cmocka_unit_test(a_short_session_is_not_renewed_without_a_pause),
		cmocka_unit_test(a_failed_refresh_falls_back_on_oauth),
		cmocka_unit_test(a_rotated_refresh_token_is_stored_even_if_the_session_fails),
		cmocka_unit_test(an_idle_refresh_token_is_kept_from_lapsing),
		cmocka_unit_test(failures_back_off_and_keep_the_live_session),
		cmocka_unit_test(dead_credentials_give_way_to_a_fresh_login),
		cmocka_unit_test(a_renewal_overwrites_neither_a_newer_login_nor_a_newer_format),
		cmocka_unit_test(a_refusal_renews_at_once_but_not_twice),
		cmocka_unit_test(stopping_in_mid_call_leaves_nothing_on_the_loop),
		cmocka_unit_test(supplied_tokens_need_each_other_and_must_be_usable),
		cmocka_unit_test(a_renewed_pair_survives_a_restart_beside_the_login),
		cmocka_unit_test(supplied_tokens_need_no_state_folder),
		cmocka_unit_test(supplied_tokens_give_way_only_when_refused_and_to_a_login_that_works),
		cmocka_unit_test(a_renewal_outlasts_a_busy_service_and_keeps_to_its_pause),
		cmocka_unit_test(what_was_renewed_on_a_full_disk_is_stored_once_there_is_room),
		cmocka_unit_test(what_was_renewed_on_a_full_disk_outlasts_a_restart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
