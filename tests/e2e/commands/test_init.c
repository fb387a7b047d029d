/* The commands of a first set-up: `init`, and `check` on rules alone. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static const char *content_of(const char *path)
{
	static struct hg_buf text;
	struct hg_error err;

	assert_true(hg_file_read(path, 1 << 16, &text, &err));
	return hg_buf_text(&text);
}

static struct stat status_of(const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return status;
}

TEST(init_writes_a_private_configuration_that_loads_and_prints_its_password)
{
	const char *path = scratch_path("fresh/hygate.conf");
	struct outcome made = run_hygate(ARGS("init", "-c", path, "--backend", "127.0.0.1:6000"), NULL);
	const char *entry = strstr(made.out, "\"Password\": ");
	char password[64];

	assert_int_equal(made.status, 0);
	assert_contains(made.out, "--bind 127.0.0.1:6000 --auth-mode insecure");
	assert_non_null(entry);
	assert_int_equal(sscanf(entry, "\"Password\": \"%63[0-9a-f]", password), 1);
	assert_int_equal(strlen(password), 48);
	assert_contains(content_of(path), password);
	assert_int_equal(status_of(path).st_mode & 0777, 0600);
	assert_contains(
		run_hygate(ARGS("check", "-c", path, "--auth", "none", "--listen", "127.0.0.1:0"), NULL).out,
		"is good");
	assert_null(strstr(run_hygate(ARGS("init", "-c", scratch_path("other/hygate.conf")), NULL).out,
			   password));
}

TEST(init_overwrites_nothing)
{
	const char *path = scratch_write("mine/hygate.conf", "# mine\n");
	const char *rules = scratch_write("mine/family.rules", "# mine too\n");

	assert_int_equal(run_hygate(ARGS("init", "-c", path), NULL).status, 1);
	assert_string_equal(content_of(path), "# mine\n");
	unlink(path);
	assert_contains(run_hygate(ARGS("init", "-c", path), NULL).out, "unchanged");
	assert_string_equal(content_of(rules), "# mine too\n");
}

TEST(init_refuses_a_server_on_the_gateways_own_port)
{
	const char *path = scratch_path("loop.conf");

	assert_int_equal(run_hygate(ARGS("init", "-c", path, "--backend", "127.0.0.1:5520"), NULL).status, 1);
	assert_int_equal(access(path, F_OK), -1);
}

TEST(init_lets_the_services_group_read_what_it_writes_in_the_services_folder)
{
	const char *path = scratch_path("etc/hygate.conf");
	gid_t group = geteuid() ? getegid() : 1;
	struct child init;
	char setting[4096];

	scratch_write("etc/hygate.rules", "");
	assert_int_equal(chown(scratch_path("etc"), -1, group), 0);
	snprintf(setting, sizeof setting, "HYGATE_SERVICE_CONFIG=%s", path);
	child_start_program(&init, "env", ARGS(setting, getenv("HYGATE"), "init", "-c", path), NULL);
	assert_int_equal(child_wait(&init), 0);
	assert_contains(child_out(&init), "systemctl enable");
	child_fini(&init);
	assert_contains(content_of(path), "state_dir = /var/lib/hygate");
	assert_int_equal(status_of(path).st_mode & 0777, 0640);
	assert_int_equal(status_of(path).st_gid, group);
	assert_int_equal(status_of(scratch_path("etc/family.rules")).st_gid, group);
}

TEST(rules_alone_are_checked_without_a_backend)
{
	const char *good = scratch_write("good.rules", "drop ChatMessage\n");
	struct outcome bad =
		run_hygate(ARGS("check", "--rules", scratch_write("bad.rules", "\ndrop Chat\n")), NULL);

	assert_int_equal(bad.status, 1);
	assert_contains(bad.log, "bad.rules:2:");
	assert_int_equal(run_hygate(ARGS("check", "--rules", good), NULL).status, 0);
	assert_contains(run_hygate(ARGS("check", "--rules", good, "--workers", "1"), NULL).log, "no server");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(init_writes_a_private_configuration_that_loads_and_prints_its_password),
		cmocka_unit_test(init_overwrites_nothing),
		cmocka_unit_test(init_refuses_a_server_on_the_gateways_own_port),
		cmocka_unit_test(init_lets_the_services_group_read_what_it_writes_in_the_services_folder),
		cmocka_unit_test(rules_alone_are_checked_without_a_backend),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
