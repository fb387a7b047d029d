/* The database and the copy of its records, on real files. */
#include <sqlite3.h>

#include "base/file.h"
#include "gateway/state/accounts.h"
#include "gateway/state/database/database.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

struct process {
	struct hg_records *records;
	struct hg_database *database;
};

static struct hg_error err;

static struct process start(const char *name)
{
	struct process process = { .records = hg_records_new() };

	process.database = hg_database_open(scratch_path(name), process.records, &err);
	return process;
}

static void stop(struct process process)
{
	hg_database_close(process.database);
	hg_records_free(process.records);
}

/* 0 if there is no such record. */
static json_int_t number_in(struct process process, const char *key)
{
	json_t *value = hg_records_get(process.records, "test", key);
	json_int_t number = json_integer_value(value);

	json_decref(value);
	return number;
}

static sqlite3 *run_outside(const char *name, const char *statement)
{
	sqlite3 *db;

	assert_int_equal(sqlite3_open(scratch_path(name), &db), SQLITE_OK);
	sqlite3_busy_timeout(db, 20000);
	assert_int_equal(sqlite3_exec(db, statement, NULL, NULL, NULL), SQLITE_OK);
	return db;
}

TEST(two_processes_take_up_each_others_changes_and_the_later_one_wins)
{
	struct process one = start("shared.db"), other = start("shared.db");

	hg_records_put(one.records, "test", "a", json_integer(1));
	hg_records_put(one.records, "test", "b", json_integer(2));
	hg_records_put(one.records, "test", "b", NULL);
	hg_records_put_as_of(other.records, "test", "b", json_integer(3), 1);
	assert_true(hg_database_save(one.database, &err) && hg_database_save(other.database, &err));
	assert_int_equal(number_in(other, "a"), 1);
	assert_int_equal(number_in(other, "b"), 0);
	hg_records_put(other.records, "test", "a", json_integer(4));
	stop(other);
	stop(one);
	one = start("shared.db");
	assert_int_equal(number_in(one, "a"), 4);
	assert_int_equal(number_in(one, "b"), 0);
	stop(one);
}

TEST(a_change_is_in_force_while_the_database_is_locked_and_is_saved_afterwards)
{
	struct process process = start("locked.db");
	sqlite3 *holder = run_outside("locked.db", "BEGIN IMMEDIATE");

	hg_records_put(process.records, "test", "a", json_integer(1));
	assert_false(hg_database_save(process.database, &err));
	assert_contains(err.text, "locked");
	assert_int_equal(number_in(process, "a"), 1);
	sqlite3_close(holder);
	stop(process);
	process = start("locked.db");
	assert_int_equal(number_in(process, "a"), 1);
	stop(process);
}

static bool log_holds(const char *name, const char *text)
{
	struct hg_buf bytes = { 0 };
	bool holds = hg_file_read(scratch_path(name), 1 << 24, &bytes, &err) &&
		     hg_span_contains(hg_buf_span(&bytes), hg_span_of(text));

	hg_buf_fini(&bytes);
	return holds;
}

TEST(an_erasure_that_a_reader_blocks_fails_and_is_finished_afterwards)
{
	struct process process = start("read.db");

	hg_records_put(process.records, "test", "a", json_string("private words"));
	assert_true(hg_database_save(process.database, &err));

	sqlite3 *reader = run_outside("read.db", "BEGIN; SELECT * FROM records");

	hg_records_put(process.records, "test", "a", NULL);
	assert_false(hg_database_erase(process.database, &err));
	assert_contains(err.text, "another program");
	assert_true(log_holds("read.db-wal", "private words"));
	/* The reader stays connected, since the last connection to close would empty the log itself. */
	assert_int_equal(sqlite3_exec(reader, "COMMIT", NULL, NULL, NULL), SQLITE_OK);
	for (int i = 0; i < 600 && log_holds("read.db-wal", "private words"); i++)
		sqlite3_sleep(50);
	assert_false(log_holds("read.db-wal", "private words"));
	sqlite3_close(reader);
	stop(process);
}

static void assert_left_alone(const char *name)
{
	struct hg_buf before = { 0 }, after = { 0 };

	assert_true(hg_file_read(scratch_path(name), 1 << 20, &before, &err));

	struct process process = start(name);

	assert_null(process.database);
	assert_contains(err.text, name);
	stop(process);
	assert_true(hg_file_read(scratch_path(name), 1 << 20, &after, &err));
	assert_true(hg_span_equal(hg_buf_span(&before), hg_buf_span(&after)));
	hg_buf_fini(&before);
	hg_buf_fini(&after);
}

TEST(a_damaged_file_and_one_of_a_later_version_are_named_and_left_alone)
{
	scratch_write("damaged.db",
		      "This is no database, though it is long enough to have the header of one in it.");
	assert_left_alone("damaged.db");
	stop(start("later.db"));
	sqlite3_close(run_outside("later.db", "UPDATE counters SET value = 999 WHERE name = 'version'"));
	assert_left_alone("later.db");
}

TEST(a_name_means_the_account_that_last_had_it)
{
	static const uint8_t first[HG_UUID_BYTES] = { 1 }, second[HG_UUID_BYTES] = { 2 };
	struct hg_records *records = hg_records_new();
	struct hg_accounts *accounts = hg_accounts_new(records);
	struct hg_known_account found;

	hg_accounts_note(accounts, second, "ANN", 2000000);
	hg_accounts_note(accounts, first, "Bea", 3000000);
	hg_accounts_note(accounts, first, "Ann", 1000000);
	assert_true(hg_accounts_by_name(accounts, "ann", &found));
	assert_memory_equal(found.uuid, second, HG_UUID_BYTES);
	hg_accounts_forget(accounts, second);
	assert_true(hg_accounts_by_name(accounts, "ann", &found));
	assert_string_equal(found.names[0], "Bea");
	assert_true(found.name_count == 2 && found.first_seen_s == 1 && found.last_seen_s == 3);
	assert_false(hg_accounts_by_uuid(accounts, second, &found));
	hg_accounts_free(accounts);
	hg_records_free(records);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_means_the_account_that_last_had_it),
		cmocka_unit_test(two_processes_take_up_each_others_changes_and_the_later_one_wins),
		cmocka_unit_test(a_change_is_in_force_while_the_database_is_locked_and_is_saved_afterwards),
		cmocka_unit_test(an_erasure_that_a_reader_blocks_fails_and_is_finished_afterwards),
		cmocka_unit_test(a_damaged_file_and_one_of_a_later_version_are_named_and_left_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
