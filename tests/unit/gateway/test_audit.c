#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "gateway/services/audit/journal.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static struct hg_audit *open_audit(const char *name, size_t max_bytes, size_t max_files)
{
	struct hg_error err;
	struct hg_audit *audit = hg_audit_open(scratch_path(name), max_bytes, max_files, &err);

	if (!audit)
		fail_msg("%s", err.text);
	return audit;
}

static void add(struct hg_audit *audit, const char *player, int first, int last)
{
	for (int n = first; n <= last; n++)
		hg_audit_add(audit, "chat", json_pack("{sssi}", "player", player, "n", n));
}

/* Asserts that the history is an unbroken run that ends with `last`, and returns its length. */
static size_t run_ending(struct hg_audit *audit, const char *player, size_t max_entries, size_t last)
{
	json_t *found = hg_audit_history(audit, player, max_entries);
	size_t count = json_array_size(found);

	for (size_t i = 0; i < count; i++)
		assert_int_equal(json_integer_value(json_object_get(json_array_get(found, i), "n")),
				 last + 1 - count + i);
	json_decref(found);
	return count;
}

TEST(files_rotate_at_their_size_and_history_runs_across_them)
{
	struct hg_audit *audit = open_audit("turn.log", 1000, 3);
	struct stat status;

	add(audit, "Ann", 1, 200);
	add(audit, "Annabel", 1, 1);
	assert_int_equal(run_ending(audit, "ANN", 20, 200), 20);
	assert_in_range(run_ending(audit, "ann", 1000, 200), 26, 42);
	assert_int_equal(stat(scratch_path("turn.log.2"), &status), 0);
	assert_in_range(status.st_size, 1000, 1100);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_int_equal(access(scratch_path("turn.log.3"), F_OK), -1);
	hg_audit_close(audit);
}

TEST(a_burst_is_not_thinned_and_is_written_by_the_close)
{
	struct hg_audit *audit = open_audit("burst.log", 1 << 20, 16);

	add(audit, "Zoë", 1, 20000);
	hg_audit_close(audit);
	audit = open_audit("burst.log", 1 << 20, 16);
	assert_int_equal(run_ending(audit, "zoë", 30000, 20000), 20000);
	hg_audit_close(audit);
}

TEST(an_action_is_found_by_its_uuid_or_target)
{
	struct hg_audit *audit = open_audit("action.log", 1000, 2);

	hg_audit_action(audit, json_pack("{sssssi}", "uuid", "ab-cd", "target", "10.0.0.0/8", "n", 1));
	hg_audit_action(audit, json_pack("{sssi}", "reason", "ab-cd", "n", 2));
	assert_int_equal(run_ending(audit, "AB-CD", 9, 1), 1);
	assert_int_equal(run_ending(audit, "10.0.0.0/8", 9, 1), 1);
	assert_int_equal(run_ending(audit, "\xff", 9, 1), 0);
	assert_int_equal(run_ending(NULL, "ab-cd", 9, 1), 0);
	hg_audit_close(audit);
}

TEST(a_line_that_a_crash_cut_short_costs_no_other)
{
	scratch_write("torn.log", "{\"player\":\"Ann\",\"n\":1}\n{\"player\":\"Ann\",\"n");

	struct hg_audit *audit = open_audit("torn.log", 1000, 2);

	add(audit, "Ann", 2, 2);
	assert_int_equal(run_ending(audit, "Ann", 9, 2), 2);
	hg_audit_close(audit);
}

TEST(a_file_that_is_removed_is_made_again)
{
	struct hg_audit *audit = open_audit("gone.log", 1000, 2);

	assert_int_equal(unlink(scratch_path("gone.log")), 0);
	add(audit, "Ann", 1, 2);
	assert_int_equal(run_ending(audit, "Ann", 9, 2), 2);
	hg_audit_close(audit);
}

static void limit_files(rlim_t bytes)
{
	struct rlimit limit;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = HG_MIN(bytes, limit.rlim_max);
	setrlimit(RLIMIT_FSIZE, &limit);
}

TEST(entries_wait_out_a_full_disk_and_those_past_the_bound_are_counted)
{
	struct hg_audit *audit = open_audit("full.log", 1 << 30, 2);
	char *filler = hg_format("%*s", 1 << 20, ""), line[256], last[256] = "";

	limit_files(20000);
	add(audit, "Ann", 1, 1000);
	json_decref(hg_audit_history(audit, "Ann", 1));
	for (int i = 0; i < 35; i++)
		hg_audit_add(audit, "chat", json_pack("{ss}", "text", filler));
	limit_files(RLIM_INFINITY);
	assert_int_equal(run_ending(audit, "Ann", 2000, 1000), 1000);
	hg_audit_close(audit);

	FILE *file = fopen(scratch_path("full.log"), "r");

	assert_non_null(file);
	while (fgets(line, sizeof line, file))
		memcpy(last, line, sizeof last);
	assert_contains(last, "\"event\":\"lost\",\"entries\":3}");
	fclose(file);
	free(filler);
}

TEST(a_torn_log_opens_on_a_full_disk)
{
	scratch_write("both.log", "{\"player\":\"Ann\",\"n\":1}\n{\"player\":\"Ann\",\"n");
	limit_files(0);

	struct hg_audit *audit = open_audit("both.log", 1000, 2);

	add(audit, "Ann", 2, 2);
	json_decref(hg_audit_history(audit, "Ann", 1));
	limit_files(RLIM_INFINITY);
	assert_int_equal(run_ending(audit, "Ann", 9, 2), 2);
	hg_audit_close(audit);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_rotate_at_their_size_and_history_runs_across_them),
		cmocka_unit_test(a_burst_is_not_thinned_and_is_written_by_the_close),
		cmocka_unit_test(an_action_is_found_by_its_uuid_or_target),
		cmocka_unit_test(a_line_that_a_crash_cut_short_costs_no_other),
		cmocka_unit_test(a_file_that_is_removed_is_made_again),
		cmocka_unit_test(entries_wait_out_a_full_disk_and_those_past_the_bound_are_counted),
		cmocka_unit_test(a_torn_log_opens_on_a_full_disk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
