/* The database on a real PostgreSQL server: sharing, outages, the cache, and copying a state. */
#include <signal.h>
#include <unistd.h>

#include "base/alloc.h"
#include "gateway/state/database/database.h"
#include "gateway/state/database/postgres.h"
#include "gateway/state/database/transfer.h"
#include "gateway/state/history/history.h"
#include "tests/support/postgres.h"
#include "tests/support/test.h"

struct process {
	struct hg_records *records;
	struct hg_database *database;
};

static struct postgres server;
static struct hg_error err;

static struct process start(const char *url, const char *folder)
{
	struct process process = { .records = hg_records_new() };

	process.database =
		hg_database_connect(url, folder ? scratch_path(folder) : NULL, process.records, &err);
	return process;
}

static void stop(struct process process)
{
	hg_database_close(process.database);
	hg_records_free(process.records);
}

static bool has(struct process process, const char *key)
{
	json_t *value = hg_records_get(process.records, "test", key);
	bool is_there = value;

	json_decref(value);
	return is_there;
}

static void put(struct process process, const char *key)
{
	hg_records_put(process.records, "test", key, json_true());
}

static void await_saved(struct process process)
{
	for (int i = 0; !hg_database_save(process.database, &err); i++) {
		assert_true(i < 3000);
		usleep(10000);
	}
}

TEST(a_change_reaches_another_process)
{
	const char *url = postgres_create(&server, "shared"), *key = "'); DROP TABLE records; -- $1";
	struct process east = start(url, NULL), west = start(url, NULL);

	put(east, key);
	for (int i = 0; !has(west, key); i++) {
		assert_true(i < 3000);
		usleep(10000);
	}
	stop(east);
	stop(west);
}

TEST(the_cache_keeps_unsaved_changes_and_revives_nothing)
{
	const char *url = postgres_create(&server, "cached");

	scratch_write("east/empty", "");

	struct process east = start(url, "east");

	put(east, "lifted");
	await_saved(east);
	stop(east);
	/* This is how a deletion looks once it has been forgotten. */
	postgres_number(&server, "cached", "DELETE FROM records");
	postgres_stop(&server);

	east = start(url, "east");
	assert_true(has(east, "lifted"));
	put(east, "unsaved");
	assert_false(hg_database_save(east.database, &err));
	assert_null(strstr(err.text, POSTGRES_PASSWORD));
	stop(east);

	char *other_url = hg_format("%s_other", url);
	struct process other = start(other_url, "east");

	assert_null(other.database);
	assert_contains(err.text, "no local copy");
	stop(other);
	free(other_url);

	east = start(url, "east");
	postgres_start(&server);
	await_saved(east);
	assert_false(has(east, "lifted"));
	assert_int_equal(
		postgres_number(&server, "cached", "SELECT count(*) FROM records WHERE key = 'unsaved'"), 1);
	stop(east);
}

TEST(a_statement_to_a_frozen_server_ends)
{
	struct hg_sql *sql = hg_postgres_open(postgres_create(&server, "frozen"));
	int64_t pid = 0;

	assert_true(HG_SQL_QUERY(sql, hg_sql_store_int, &pid, "SELECT pg_backend_pid() + $1", hg_sql_int(0)));
	assert_true(pid > 1);
	kill((pid_t)pid, SIGSTOP);

	bool ok = hg_sql_run(sql, "SELECT 1");

	kill((pid_t)pid, SIGCONT);
	assert_false(ok);
	assert_contains(sql->err.text, "does not answer");
	sql->driver->close(sql);
}

static bool fill_history(void *user, struct hg_sql *sql)
{
	(void)user;
	return hg_sql_run(sql,
			  "INSERT INTO history SELECT 0, n, n, 10, 'join', 'u' || n % 2, NULL, '10.0.0.1', "
			  "NULL, '{}' FROM generate_series(1, 2500) n");
}

TEST(a_history_is_copied_both_ways_and_then_searched_and_pruned)
{
	const char *url = postgres_create(&server, "source"), *file = scratch_path("new/state.db");
	struct process process = start(url, NULL);
	struct hg_transfer_counts counts;

	put(process, "kept");
	assert_true(hg_database_write(process.database, fill_history, NULL, &err));
	stop(process);
	assert_true(hg_transfer(url, file, &counts, &err));
	url = postgres_create(&server, "target");
	assert_true(hg_transfer(file, url, &counts, &err) && hg_transfer(file, url, &counts, &err));
	assert_int_equal(counts.history_rows, 2500);
	assert_int_equal(
		postgres_number(&server, "target", "SELECT value FROM counters WHERE name = 'history_bytes'"),
		25000);
	assert_false(hg_transfer(scratch_path("absent.db"), url, &counts, &err));

	process = start(url, NULL);
	assert_true(has(process, "kept"));

	struct hg_history history = { .database = process.database };
	json_t *addresses = json_array(), *neighbours = json_array();
	int64_t forgotten;

	assert_true(hg_history_addresses(&history, "u0", addresses, neighbours, &err));
	assert_string_equal(json_string_value(json_array_get(neighbours, 0)), "u1");
	assert_true(
		hg_history_forget(&history, &(struct hg_history_subject){ .uuid = "u0" }, &forgotten, &err));
	assert_int_equal(forgotten, 1250);
	hg_history_schedule_pruning(&history);
	for (int i = 0; postgres_number(&server, "target", "SELECT count(*) FROM history"); i++) {
		assert_true(i < 600);
		usleep(50000);
	}
	json_decref(addresses);
	json_decref(neighbours);
	stop(process);
}

TEST(a_url_that_would_show_its_password_is_refused)
{
	static const char *const urls[] = { "postgresql://u:a@secret@127.0.0.1/d",
					    "postgresql://u:1/secret@127.0.0.1/d",
					    "postgresql://u:secret%zz@127.0.0.1/d", "postgresql://u:secret/d",
					    "mysql://u:secret@127.0.0.1/d" };

	for (size_t i = 0; i < HG_COUNT(urls); i++) {
		assert_false(hg_postgres_check_url(urls[i], &err));
		assert_null(strstr(err.text, "secret"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_change_reaches_another_process),
		cmocka_unit_test(the_cache_keeps_unsaved_changes_and_revives_nothing),
		cmocka_unit_test(a_statement_to_a_frozen_server_ends),
		cmocka_unit_test(a_history_is_copied_both_ways_and_then_searched_and_pruned),
		cmocka_unit_test(a_url_that_would_show_its_password_is_refused),
	};

	postgres_init(&server);

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	postgres_fini(&server);
	return failures;
}
