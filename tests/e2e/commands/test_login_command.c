#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "gateway/auth/account_store.h"
#include "tests/support/auth/mock_account.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static struct mock_http *mock;
static const char *config, *state_dir, *file;

static void reset(void)
{
	static unsigned count;
	char text[512];

	if (mock)
		mock_http_free(mock);
	mock = mock_http_new();

	const char *url = mock_http_url(mock);

	snprintf(text, sizeof text, "[auth]\nsession_url = %s\noauth_url = %s\naccount_url = %s\n", url, url,
		 url);
	config = scratch_write("hygate.ini", text);
	snprintf(text, sizeof text, "state-%u/" HG_LOGIN_FILE, count++);
	file = scratch_path(text);
	*strchr(text, '/') = 0;
	state_dir = scratch_path(text);
}

/* Whatever a test has scripted comes first; after it, everything works. */
static void script(const char *profiles)
{
	mock_answer_device(mock, 0, 600);
	mock_answer_oauth(mock, "1");
	mock_answer_profiles(mock, profiles);
	mock_answer_session(mock, PATH_NEW, "1", 3600);
}

/* flag and value may be NULL. */
static struct outcome log_in(const char *flag, const char *value, int status)
{
	struct outcome outcome =
		run_hygate(ARGS("login", "-c", config, "--state-dir", state_dir, flag, value), NULL);

	if (outcome.status != status)
		fail_msg("exit status %d: %s", outcome.status, outcome.log);
	assert_null(strstr(outcome.out, MOCK_SECRET));
	assert_null(strstr(outcome.log, MOCK_SECRET));
	assert_null(strchr(outcome.out, '\x1b'));
	assert_null(strchr(outcome.log, '\x1b'));
	return outcome;
}

static void expect_stored(const char *name)
{
	struct hg_operator_account login;
	struct hg_error err;

	assert_true(hg_account_load(state_dir, &login, &err));
	assert_string_equal(login.profile.name, name);
}

TEST(a_login_is_shown_awaited_and_stored_in_private)
{
	mode_t mask = umask(0);
	struct stat status;
	struct hg_error err;

	reset();
	mock_answer_oauth_error(mock, "authorization_pending");
	script(ALICE_PROFILE);

	struct outcome outcome = log_in(NULL, NULL, 0);

	umask(mask);
	assert_contains(outcome.out, "/device?code=ABCD-1234\n");
	assert_contains(outcome.out, "    ABCD-1234\n");
	assert_contains(outcome.out, "Logged in as Alice");
	assert_int_equal(mock_http_count(mock, PATH_TOKEN), 2);
	assert_int_equal(stat(file, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_int_equal(stat(state_dir, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0700);

	struct hg_auth_options options = mock_account_options(mock, state_dir);
	struct hg_credentials *credentials = hg_credentials_open(&options, &err);

	assert_non_null(credentials);
	assert_string_equal(hg_credentials_session_token(credentials), "SECRET-session-1");
	hg_credentials_free(credentials);
}

TEST(a_failed_login_says_why_and_keeps_the_one_before)
{
	static const struct {
		const char *path;
		unsigned status;
		const char *body, *says;
	} cases[] = {
		{ PATH_TOKEN, 400, "{\"error\":\"access_denied\"}", "denied" },
		{ PATH_TOKEN, 400, "{\"error\":\"expired_token\"}", "expired" },
		{ PATH_NEW, 403, "", "limit of server sessions" },
		{ PATH_DEVICE, 404, "", "answered 404" },
		{ PATH_PROFILES, 200, "\x1b[2J", "no usable" },
		{ PATH_DEVICE, 200,
		  "{\"device_code\":\"d\",\"user_code\":\"\\u001b[2J\",\"verification_uri\":\"u\"}",
		  "no usable" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		reset();
		script(ALICE_PROFILE);
		log_in(NULL, NULL, 0);
		mock_http_answer(mock, cases[i].path, cases[i].status, cases[i].body);
		script(BOB_PROFILE);
		assert_contains(log_in(NULL, NULL, 1).log, cases[i].says);
		expect_stored("Alice");
	}
}

TEST(of_several_profiles_the_named_one_is_used_and_then_remembered)
{
	reset();
	script(ALICE_PROFILE "," BOB_PROFILE);

	struct outcome outcome = log_in(NULL, NULL, 1);

	assert_contains(outcome.log, ALICE_UUID "  Alice");
	assert_contains(outcome.log, BOB_UUID "  Bob");
	assert_contains(outcome.log, "--profile");
	assert_int_equal(access(file, F_OK), -1);
	log_in("--profile", "bob", 0);
	expect_stored("Bob");
	log_in(NULL, NULL, 0);
	expect_stored("Bob");
	log_in("--profile", ALICE_UUID, 0);
	expect_stored("Alice");
	assert_contains(log_in("--profile", "Carol", 1).log, "no profile \"Carol\"");
}

TEST(a_terminal_is_asked_until_it_names_a_profile)
{
	static const char typed[] = "7\n\n 2 \n";
	int terminal = posix_openpt(O_RDWR | O_NOCTTY);
	struct child child;

	reset();
	script(ALICE_PROFILE "," BOB_PROFILE);
	assert_true(terminal >= 0 && !grantpt(terminal) && !unlockpt(terminal));
	assert_int_equal(write(terminal, typed, strlen(typed)), strlen(typed));
	child_start_program(&child, "sh",
			    ARGS("-c", "exec \"$HYGATE\" login -c \"$1\" --state-dir \"$2\" <\"$3\"", "sh",
				 config, state_dir, ptsname(terminal)),
			    NULL);
	assert_int_equal(child_wait(&child), 0);
	expect_stored("Bob");
	child_fini(&child);
	close(terminal);
}

TEST(a_profile_name_cannot_steer_the_terminal)
{
	reset();
	script("{\"uuid\":\"" ALICE_UUID "\",\"username\":\"A\\u001b[2J\\n\"}," BOB_PROFILE);
	assert_contains(log_in(NULL, NULL, 1).log, "A\\x1b[2J\\n");
	assert_contains(log_in("--profile", ALICE_UUID, 0).out, "A\\x1b[2J\\n");
}

TEST(a_login_replaces_a_damaged_file)
{
	struct hg_error err;

	reset();
	script(ALICE_PROFILE);
	assert_true(hg_folder_make(state_dir, &err) && hg_file_write(file, hg_span_of("{"), 0644, &err));
	assert_contains(log_in(NULL, NULL, 0).log, "damaged");
	expect_stored("Alice");
}

TEST(a_bad_configuration_stops_it_before_any_call)
{
	char setting[64];

	reset();
	snprintf(setting, sizeof setting, "auth.account_url=ftp%s", strchr(mock_http_url(mock), ':'));
	assert_contains(log_in("--set", setting, 2).log, "auth.account_url");
	state_dir = config;
	assert_contains(log_in(NULL, NULL, 1).log, "cannot make the folder");
	assert_int_equal(mock_http_count(mock, PATH_DEVICE), 0);
}

TEST(a_running_gateway_stores_its_renewal_and_lets_a_login_in)
{
	enum { DUE_S = 200 };
	struct child gateway;
	struct hg_operator_account login;
	struct hg_error err;

	reset();
	mock_answer_session(mock, PATH_NEW, "due", DUE_S);
	script(ALICE_PROFILE);
	log_in(NULL, NULL, 0);
	mock_answer_session(mock, PATH_REFRESH, "renewed", 3600);
	child_start(&gateway,
		    ARGS("run", "-c", config, "--state-dir", state_dir, "--listen", "127.0.0.1:0",
			 "--backend", "127.0.0.1:1", "--workers", "1"),
		    NULL);
	for (int i = 0; i < 2000 && !strstr(child_log(&gateway), "renewed the gateway's session"); i++)
		usleep(10000);
	assert_contains(child_log(&gateway), "renewed the gateway's session");
	assert_true(hg_account_load(state_dir, &login, &err));
	assert_string_equal(login.session.token, "SECRET-session-renewed");

	script(BOB_PROFILE);
	log_in("--profile", "Bob", 0);
	expect_stored("Bob");
	kill(gateway.pid, SIGTERM);
	assert_int_equal(child_wait(&gateway), 0);
	child_fini(&gateway);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_login_is_shown_awaited_and_stored_in_private),
		cmocka_unit_test(a_failed_login_says_why_and_keeps_the_one_before),
		cmocka_unit_test(of_several_profiles_the_named_one_is_used_and_then_remembered),
		cmocka_unit_test(a_terminal_is_asked_until_it_names_a_profile),
		cmocka_unit_test(a_profile_name_cannot_steer_the_terminal),
		cmocka_unit_test(a_login_replaces_a_damaged_file),
		cmocka_unit_test(a_bad_configuration_stops_it_before_any_call),
		cmocka_unit_test(a_running_gateway_stores_its_renewal_and_lets_a_login_in),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
