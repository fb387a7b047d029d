#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/runtime/rotation.h"
#include "gateway/services/audit/audit.h"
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

static void add_one(struct hg_audit *audit, json_t *entry)
{
	hg_audit_add(audit, entry);
	json_decref(entry);
}

static void add(struct hg_audit *audit, int first, int last)
{
	for (int n = first; n <= last; n++)
		add_one(audit, json_pack("{sssi}", "player", "Zoë", "n", n));
}

/* Asserts that the files hold an unbroken run of numbers that ends with `last`, and returns its length. */
static size_t run_ending(struct hg_audit *audit, json_int_t last)
{
	json_int_t previous = 0;
	size_t count = 0;
	char line[256];

	hg_audit_flush(audit);
	for (size_t age = 16; age--;) {
		char *name = hg_rotation_name(hg_audit_path(audit), age);
		FILE *file = fopen(name, "r");

		while (file && fgets(line, sizeof line, file)) {
			json_t *entry = json_loads(line, 0, NULL);
			json_int_t n = json_integer_value(json_object_get(entry, "n"));

			json_decref(entry);
			if (n && count++)
				assert_int_equal(n, previous + 1);
			previous = n ? n : previous;
		}
		if (file)
			fclose(file);
		free(name);
	}
	assert_int_equal(previous, last);
	return count;
}

TEST(files_rotate_at_their_size)
{
	struct hg_audit *audit = open_audit("turn.log", 1000, 3);
	struct stat status;

	add(audit, 1, 200);
	assert_in_range(run_ending(audit, 200), 60, 105);
	assert_int_equal(stat(scratch_path("turn.log.2"), &status), 0);
	assert_in_range(status.st_size, 1000, 1100);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_int_equal(access(scratch_path("turn.log.3"), F_OK), -1);
	hg_audit_close(audit);
}

TEST(a_burst_is_not_thinned_and_is_written_by_the_close)
{
	struct hg_audit *audit = open_audit("burst.log", 1 << 20, 16);

	add(audit, 1, 20000);
	hg_audit_close(audit);
	audit = open_audit("burst.log", 1 << 20, 16);
	assert_int_equal(run_ending(audit, 20000), 20000);
	hg_audit_close(audit);
}

TEST(a_line_that_a_crash_cut_short_costs_no_other)
{
	scratch_write("torn.log", "{\"player\":\"Ann\",\"n\":1}\n{\"player\":\"Ann\",\"n");

	struct hg_audit *audit = open_audit("torn.log", 1000, 2);

	add(audit, 2, 2);
	assert_int_equal(run_ending(audit, 2), 2);
	hg_audit_close(audit);
}

TEST(a_file_that_is_removed_is_made_again)
{
	struct hg_audit *audit = open_audit("gone.log", 1000, 2);

	assert_int_equal(unlink(scratch_path("gone.log")), 0);
	add(audit, 1, 2);
	assert_int_equal(run_ending(audit, 2), 2);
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
	add(audit, 1, 1000);
	hg_audit_flush(audit);
	for (int i = 0; i < 35; i++)
		add_one(audit, json_pack("{ss}", "text", filler));
	limit_files(RLIM_INFINITY);
	assert_int_equal(run_ending(audit, 1000), 1000);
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

	add(audit, 2, 2);
	hg_audit_flush(audit);
	limit_files(RLIM_INFINITY);
	assert_int_equal(run_ending(audit, 2), 2);
	hg_audit_close(audit);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_rotate_at_their_size),
		cmocka_unit_test(a_burst_is_not_thinned_and_is_written_by_the_close),
		cmocka_unit_test(a_line_that_a_crash_cut_short_costs_no_other),
		cmocka_unit_test(a_file_that_is_removed_is_made_again),
		cmocka_unit_test(entries_wait_out_a_full_disk_and_those_past_the_bound_are_counted),
		cmocka_unit_test(a_torn_log_opens_on_a_full_disk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
