#include <sys/stat.h>

#include "gateway/config/config.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define LOCAL "--auth", "none", "--listen", "quic://127.0.0.1:0", "--backend", "quic://127.0.0.1:1"

static void assert_refused(struct outcome outcome, int status, const char *words)
{
	assert_contains(outcome.log, words);
	assert_int_equal(outcome.status, status);
	assert_string_equal(outcome.out, "");
}

TEST(a_file_reads_the_same_however_it_was_saved)
{
	static const char *const forms[] = {
		"[gateway]\nlisten = tcp://[::1]:1\nlisten = tls://a:2\nrules = a#b.rules\n[auth]\nmode = "
		"none\n",
		"\xef\xbb\xbf[gateway]\r\nlisten=tcp://[::1]:1\r\n\r\nlisten=tls://"
		"a:2\r\nrules=a#b.rules\r\n[auth]\r\nmode=none",
		"[gateway]\rlisten\xc2\xa0=\xc2\xa0tcp://[::1]:1\rlisten=tls://"
		"a:2\rrules=a#b.rules\r[auth]\rmode=none\r",
		"# top\n[ Gateway ] ; here\n\tListen\t=\ttcp://[::1]:1\t# one\n  listen: tls://a:2 ; two\n"
		"\trules = \"a#b.rules\" # quoted\n[AUTH]\n\tmode = None  \n",
	};

	for (size_t i = 0; i < HG_COUNT(forms); i++) {
		struct hg_problems problems = { 0 };
		struct hg_config config;

		hg_config_init(&config);
		hg_config_read(&config, scratch_write("etc/hygate.conf", forms[i]), &problems);
		assert_int_equal(problems.count, 0);
		assert_int_equal(config.listen.count, 2);
		assert_string_equal(config.listen.items[0], "tcp://[::1]:1");
		assert_string_equal(config.listen.items[1], "tls://a:2");
		assert_string_equal(config.rules.items[0], scratch_path("etc/a#b.rules"));
		assert_int_equal(config.auth_mode, HG_AUTH_NONE);
		hg_config_fini(&config);
	}
}

TEST(flags_replace_the_files_listeners)
{
	const char *path = scratch_write("open.conf", "[gateway]\nlisten = quic://0.0.0.0\n");

	assert_int_equal(run_hygate(ARGS("check", LOCAL, "-c", path), NULL).status, 0);
}

TEST(check_reports_every_mistake_in_a_file_with_its_line)
{
	const char *path =
		scratch_write("bad.conf", "[gateway]\nlisen = a\nworkers = many\ncontrol = a\ncontrol = b\n"
					  "mode = none\nnonsense\n");
	struct outcome outcome = run_hygate(ARGS("check", LOCAL, "-c", path), NULL);

	assert_refused(outcome, 1,
		       "bad.conf:2: no key named \"gateway.lisen\"; did you mean \"gateway.listen\"?");
	assert_contains(outcome.log, "bad.conf:3: gateway.workers: expected a whole number");
	assert_contains(outcome.log, "bad.conf:5: gateway.control is already set in line 4");
	assert_contains(outcome.log, "did you mean \"auth.mode\"?");
	assert_contains(outcome.log, "bad.conf:7: expected [section] or key = value");
}

TEST(every_line_of_bad_syntax_is_reported_once_and_in_order)
{
	static const char *const expected[] = {
		":1: expected [section]", ":2: only a comment may follow", ":3: expected [section]",
		":4: the \"]\" after",    ":7: only a comment may follow", ":8: expected [section]"
	};
	const char *path =
		scratch_write("syntax.conf", "one\n[auth] mode = none\nmode none\n[log\nlevel = info\n"
					     "[store]# fine\n[gateway]]\nlast");
	struct hg_problems problems = { 0 };
	struct hg_config config;

	hg_config_init(&config);
	hg_config_read(&config, path, &problems);
	assert_int_equal(problems.count, HG_COUNT(expected));
	for (size_t i = 0; i < HG_COUNT(expected); i++)
		assert_contains(problems.lines[i], expected[i]);
	hg_problems_fini(&problems);
	hg_config_fini(&config);
}

/* The scratch folder is the home folder. */
TEST(a_tilde_is_the_home_folder_in_the_file_in_flags_and_in_rules)
{
	scratch_write("words.txt", "bad\n");
	scratch_write("etc/home.rules", "drop ChatMessage if message in file \"~/words.txt\"\n");
	scratch_write("etc/home.conf", "[gateway]\nrules = ~/etc/home.rules\n");
	scratch_write("etc/~literal.rules", "");
	assert_contains(run_hygate(ARGS("check", LOCAL, "--config=~/etc/home.conf"), NULL).out, "1 rule");
	assert_contains(run_hygate(ARGS("check", LOCAL, "--set", "gateway.rules=~/etc/home.rules"), NULL).out,
			"1 rule");
	assert_contains(
		run_hygate(ARGS("check", LOCAL, "-c",
				scratch_write("etc/literal.conf", "[gateway]\nrules = ~literal.rules\n")),
			   NULL)
			.out,
		"0 rules");
	assert_contains(run_hygate(ARGS("ctl", "status", "--control=~/c.sock"), NULL).log,
			scratch_path("c.sock"));
}

TEST(a_backend_that_is_one_of_the_listeners_is_refused)
{
	static const struct {
		const char *listen, *backend;
		bool is_own;
	} cases[] = {
		{ "127.0.0.1:5520", "127.0.0.1", true },
		{ "127.0.0.1:7", "localhost:7", true },
		{ "127.0.0.1:7", "0.0.0.0:7", true },
		{ "127.0.0.1:7", "[::ffff:127.0.0.1]:7", true },
		{ "0.0.0.0:7", "127.0.0.9:7", true },
		{ "[::]", "localhost", true },
		{ "[::]:7", "[::1]:7", true },
		{ "tls://127.0.0.1:7", "tcp://127.0.0.1:7", true },
		{ "127.0.0.1:7", "127.0.0.1:8", false },
		{ "127.0.0.1:7", "127.0.0.2:7", false },
		{ "127.0.0.1:7", "tcp://127.0.0.1:7", false },
		{ "0.0.0.0:7", "[::1]:7", false },
		{ "[::]:7", "203.0.113.9:7", false },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		struct outcome outcome =
			run_hygate(ARGS("check", "--auth", "none", "--set", "auth.allow_open=true",
					"--listen", cases[i].listen, "--backend", cases[i].backend),
				   NULL);

		if (outcome.status != cases[i].is_own)
			fail_msg("%s to %s: %s", cases[i].listen, cases[i].backend, outcome.log);
		if (cases[i].is_own)
			assert_contains(outcome.log, "the gateway's own listener");
	}
}

TEST(a_bad_flag_is_bad_usage_and_names_itself)
{
	assert_refused(run_hygate(ARGS("run", "--lisen", "x"), NULL), 2, "did you mean --listen?");
	assert_refused(run_hygate(ARGS("run", "--backend"), NULL), 2, "--backend needs a value");
	assert_refused(run_hygate(ARGS("run", "--backend", "http://a"), NULL), 2, "http://a");
	assert_refused(run_hygate(ARGS("run", "--auth", "maybe"), NULL), 2, "hytale|none");
	assert_refused(run_hygate(ARGS("run", "--set", "gateway.malformed"), NULL), 2, "SECTION.KEY=VALUE");
	assert_refused(run_hygate(ARGS("rnu"), NULL), 2, "did you mean \"run\"?");
}

TEST(an_open_listener_without_a_login_must_be_allowed)
{
	assert_refused(run_hygate(ARGS("run", LOCAL, "--listen", "tcp://[::]:0"), NULL), 1,
		       "auth.allow_open");
	assert_int_equal(
		run_hygate(ARGS("check", LOCAL, "--listen", "tcp://[::]:0", "--set", "auth.allow_open=true"),
			   NULL)
			.status,
		0);
}

TEST(check_writes_nothing)
{
	struct stat status;

	assert_int_equal(run_hygate(ARGS("check", LOCAL, "--state-dir", scratch_path("state")), NULL).status,
			 0);
	assert_int_not_equal(stat(scratch_path("state"), &status), 0);
}

TEST(a_state_folder_that_cannot_be_made_is_named)
{
	const char *path = scratch_write("a-file", "");

	assert_refused(run_hygate(ARGS("run", LOCAL, "--state-dir", path), NULL), 1, path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
		cmocka_unit_test(flags_replace_the_files_listeners),
		cmocka_unit_test(check_reports_every_mistake_in_a_file_with_its_line),
		cmocka_unit_test(every_line_of_bad_syntax_is_reported_once_and_in_order),
		cmocka_unit_test(a_tilde_is_the_home_folder_in_the_file_in_flags_and_in_rules),
		cmocka_unit_test(a_backend_that_is_one_of_the_listeners_is_refused),
		cmocka_unit_test(a_bad_flag_is_bad_usage_and_names_itself),
		cmocka_unit_test(an_open_listener_without_a_login_must_be_allowed),
		cmocka_unit_test(check_writes_nothing),
		cmocka_unit_test(a_state_folder_that_cannot_be_made_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
