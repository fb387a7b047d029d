#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/process.h"
#include "tests/support/test.h"

static size_t files_at_home(void)
{
	DIR *home = opendir(scratch_path("."));
	size_t count = 0;

	assert_non_null(home);
	for (struct dirent *entry; (entry = readdir(home));)
		count += strncmp(entry->d_name, "child-", strlen("child-")) != 0;
	closedir(home);
	return count;
}

TEST(the_demo_shows_every_build_playing_and_a_line_blocked)
{
	size_t files = files_at_home();

	setenv("TMPDIR", scratch_path("."), 1);

	struct outcome demo =
		run_hygate(ARGS("demo", "--seconds", "1", "--players", "5", "--seed", "9"), NULL);

	assert_string_equal(demo.log, "");
	assert_int_equal(demo.status, 0);
	assert_contains(demo.out, "5 of 5 bots played");
	assert_contains(demo.out, "5 of 5 players were verified");
	assert_contains(demo.out, "build 20 ");
	assert_contains(demo.out, "build 258 ");
	assert_contains(demo.out, "ClientMovement");
	assert_contains(demo.out, "SetChunk");
	assert_contains(demo.out, "came back to 5 of 5 players");
	assert_contains(demo.out, "blocked  Ada: Have you heard the banned_word?");
	assert_contains(demo.out, "The server never got it.");
	assert_int_equal(files_at_home(), files);
}

TEST(a_bot_moves_to_the_second_world)
{
	struct outcome demo = run_hygate(ARGS("demo", "--seconds", "6", "--players", "2"), NULL);

	assert_int_equal(demo.status, 0);
	assert_contains(demo.out, "with /server: 1\n");
}

TEST(ctrl_c_ends_it_with_the_summary)
{
	struct child demo;

	child_start(&demo, ARGS("demo", "--seconds", "600"), NULL);
	while (!strstr(child_out(&demo), "Ctrl-C") && !child_has_ended(&demo))
		usleep(1000);
	assert_true(demo.pid);
	kill(demo.pid, SIGINT);
	assert_int_equal(child_wait(&demo), 0);
	assert_contains(child_out(&demo), "bots played");
	assert_contains(child_out(&demo), "Next");
	child_fini(&demo);
}

TEST(stand_ins_that_fall_behind_are_named_as_the_cause)
{
	struct child demo;

	child_start(&demo, ARGS("demo", "--seconds", "1", "--players", "1000"), NULL);
	while (!strstr(child_out(&demo), "Ctrl-C") && !child_has_ended(&demo))
		usleep(1000);
	assert_true(demo.pid);
	/* On any machine, it gets a twentieth of the time. */
	for (int i = 0; i < 8; i++) {
		kill(demo.pid, SIGSTOP);
		usleep(190000);
		kill(demo.pid, SIGCONT);
		usleep(10000);
	}
	kill(demo.pid, SIGINT);
	child_wait(&demo);
	assert_contains(child_out(&demo), "fell behind");
	assert_contains(child_out(&demo), "of 1000 bots. Give fewer --players");
	child_fini(&demo);
}

TEST(a_bad_number_is_bad_usage)
{
	struct outcome demo = run_hygate(ARGS("demo", "--players", "0"), NULL);

	assert_int_equal(demo.status, 2);
	assert_contains(demo.log, "--players");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_demo_shows_every_build_playing_and_a_line_blocked),
		cmocka_unit_test(a_bot_moves_to_the_second_world),
		cmocka_unit_test(ctrl_c_ends_it_with_the_summary),
		cmocka_unit_test(stand_ins_that_fall_behind_are_named_as_the_cause),
		cmocka_unit_test(a_bad_number_is_bad_usage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
