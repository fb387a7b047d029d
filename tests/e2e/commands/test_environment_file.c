/* `check` and `doctor` take the service's tokens from the file that its unit gives to systemd. */
#include "base/alloc.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

#define SESSION "HYTALE_SERVER_SESSION_TOKEN"
#define IDENTITY "HYTALE_SERVER_IDENTITY_TOKEN"
/* Its claims are {"exp":4102444800}. */
#define TOKEN "eyJhbGciOiJFZERTQSJ9.eyJleHAiOjQxMDI0NDQ4MDB9.hunter2"
#define CLEAN SESSION "=hunter2\n" IDENTITY "=" TOKEN "\n"

static struct rig *rig;
static char config[1024];

static struct outcome run_with(const char *environment, const char *const *args)
{
	scratch_write("etc/environment", environment);

	struct outcome done = run_hygate(args, NULL);

	assert_null(strstr(done.out, "hunter2"));
	assert_null(strstr(done.log, "hunter2"));
	return done;
}

static int set_up(void **state)
{
	char backend[HG_URL_TEXT_BYTES];

	(void)state;
	rig = RIG(.auth = true);
	snprintf(config, sizeof config,
		 "[gateway]\nlisten = quic://127.0.0.1:0\nbackend = %s\nstate_dir = var\n"
		 "backend_password = open-sesame\n"
		 "[auth]\nsession_url = %s\noauth_url = %s\naccount_url = %s\n",
		 hg_url_format(hg_sim_server_url(rig->server), backend), rig->service->url, rig->service->url,
		 rig->service->url);
	return setenv("HYGATE_SERVICE_CONFIG", scratch_write("etc/hygate.conf", config), 1);
}

static int tear_down(void **state)
{
	(void)state;
	rig_stop(rig);
	return 0;
}

TEST(tokens_are_found_in_each_form_that_systemd_reads)
{
	static const char *const files[] = {
		CLEAN,
		"# caf\xe9\r\n\r\n; it's\r\n  " SESSION " = hunter2 \r\n" IDENTITY "=" TOKEN "\r\n",
		SESSION "='hunter2'\n" IDENTITY "=\"" TOKEN "\" ",
		IDENTITY "=old\n" CLEAN SESSION "=hun\\\nter2\nOTHER=\"a\\\"\n" SESSION "=\"\n",
	};

	for (size_t i = 0; i < HG_COUNT(files); i++) {
		struct outcome done = run_with(files[i], ARGS("check"));

		assert_contains(done.out, "The configuration is good");
		assert_null(strstr(done.log, "environment"));
	}
}

TEST(a_line_that_systemd_ignores_or_misreads_is_named_and_never_shown)
{
	static const char *const cases[][2] = {
		{ "#\r\nexport " CLEAN, "environment:2: systemd ignores a line that starts with `export`" },
		{ "\xef\xbb\xbf" CLEAN, "environment:1: systemd ignores a line with a byte order mark" },
		{ SESSION ": hunter2\n", "environment:1: systemd ignores this line" },
		{ SESSION "=\nhunter2.x=\n", "environment:2: systemd ignores this line" },
		{ CLEAN SESSION "=hunter2 # new\n", "environment:3: systemd takes this comment" },
		{ SESSION "=\"hunter2\n" CLEAN, "close the quote" },
		{ "# C:\\\n", "remove the backslash" },
		{ "hytale_server_session_token=hunter2\n", "in capitals" },
		{ CLEAN "NAME=caf\xe9\n", "save it as UTF-8" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		struct outcome done = run_with(cases[i][0], ARGS("check"));

		assert_contains(done.log, cases[i][1]);
		assert_int_equal(done.status, 1);
	}
}

TEST(only_the_services_configuration_brings_the_file)
{
	assert_int_equal(run_with(CLEAN, ARGS("check", "-c", scratch_path("etc/./hygate.conf"))).status, 0);
	assert_contains(run_with(CLEAN, ARGS("check", "-c", scratch_write("etc/other.conf", config))).log,
			"no credentials");
}

TEST(the_doctor_finds_the_tokens)
{
	struct child doctor;

	scratch_write("etc/environment", CLEAN);
	child_start(&doctor, ARGS("doctor"), NULL);
	RIG_UNTIL(rig, child_has_ended(&doctor));
	assert_contains(child_out(&doctor), "has a session that has not expired");
	assert_null(strstr(child_out(&doctor), "hunter2"));
	child_wait(&doctor);
	child_fini(&doctor);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tokens_are_found_in_each_form_that_systemd_reads),
		cmocka_unit_test(a_line_that_systemd_ignores_or_misreads_is_named_and_never_shown),
		cmocka_unit_test(only_the_services_configuration_brings_the_file),
		cmocka_unit_test(the_doctor_finds_the_tokens),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
