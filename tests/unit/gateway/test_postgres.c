/* The database on a real PostgreSQL server: sharing, outages, the cache, and copying a state. */
#include <signal.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "gateway/state/database/database.h"
#include "gateway/state/database/erasure.h"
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

static bool begin_old_erasure(void *key, struct hg_sql *sql)
{
	return hg_erasure_begin(sql, key, 1);
}

TEST(an_erasure_removes_only_the_deletions_under_its_key)
{
	static const char *const keys[] = { "u1", "u1/7", "account:u1", "u12", "u12/7" };
	const char *url = postgres_create(&server, "erased");
	struct process east = start(url, NULL);
	char key[] = "u1";

	for (size_t i = 0; i < HG_COUNT(keys); i++)
		hg_records_put_as_of(east.records, "test", keys[i], NULL, hg_unix_us() - 60000000);
	put(east, "u1/8");
	assert_true(hg_database_write(east.database, begin_old_erasure, key, &err));
	stop(east);
	east = start(url, NULL);
	for (int i = 0;
	     postgres_number(&server, "erased", "SELECT count(*) FROM counters WHERE name LIKE 'erasure%'");
	     i++) {
		assert_true(i < 600);
		usleep(50000);
	}
	assert_int_equal(
		postgres_number(&server, "erased", "SELECT count(*) FROM records WHERE kind = 'test'"), 3);
	assert_true(has(east, "u1/8"));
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

static void add_chat(struct process process, const char *player, int count)
{
	struct hg_history history = { .database = process.database, .keep_us = INT64_MAX / 2 };
	json_t *entry = json_pack("{ss ss ss ss}", "time", "2020-01-01T00:00:00.000Z", "event", "chat",
				  "player", player, "text", "hello");

	for (int i = 0; i < count; i++)
		hg_history_add(&history, player[0] * 10000 + i, entry);
	json_decref(entry);
}

static bool begin_erasure(void *user, struct hg_sql *sql)
{
	(void)user;
	return hg_erasure_begin(sql, "someone", hg_unix_us());
}

TEST(a_copy_takes_the_backlog_and_the_unfinished_erasures_along)
{
	const char *url = postgres_create(&server, "behind"), *file = scratch_path("south/state.db");
	struct hg_transfer_counts counts;

	scratch_write("south/empty", "");

	struct process south = start(url, "south");

	put(south, "any");
	await_saved(south);
	assert_true(hg_database_write(south.database, begin_erasure, NULL, &err));
	postgres_stop(&server);
	add_chat(south, "Ann", 600);
	stop(south);
	postgres_start(&server);
	assert_true(hg_transfer(url, file, &counts, &err));
	assert_int_equal(counts.history_rows, 600);

	url = postgres_create(&server, "ahead");
	scratch_write("south/state.db.backlog", "This is not a database.");
	assert_false(hg_transfer(file, url, &counts, &err));
	assert_contains(err.text, "backlog");
	assert_int_equal(unlink(scratch_path("south/state.db.backlog")), 0);
	assert_true(hg_transfer(file, url, &counts, &err));
	assert_int_equal(postgres_number(&server, "ahead",
					 "SELECT count(*) FROM counters WHERE name = 'erasure someone'"),
			 1);
}

TEST(history_outlasts_a_stop_during_an_outage_and_can_still_be_forgotten)
{
	const char *url = postgres_create(&server, "backlog");
	json_t *names = json_pack("[s]", "Bob");
	int64_t forgotten;

	scratch_write("north/empty", "");

	struct process north = start(url, "north");

	put(north, "any");
	await_saved(north);
	postgres_stop(&server);
	add_chat(north, "Ann", 600);
	stop(north);
	north = start(url, "north");
	add_chat(north, "Bob", 600);
	stop(north);

	postgres_start(&server);
	north = start(url, "north");
	assert_true(hg_history_forget(&(struct hg_history){ .database = north.database },
				      &(struct hg_history_subject){ .names = names }, &forgotten, &err));
	assert_int_equal(forgotten, 600);
	stop(north);
	north = start(url, "north");
	await_saved(north);
	assert_int_equal(postgres_number(&server, "backlog", "SELECT count(*) FROM history"), 600);
	assert_int_equal(postgres_number(&server, "backlog",
					 "SELECT value - (SELECT sum(bytes) FROM history) FROM counters "
					 "WHERE name = 'history_bytes'"),
			 0);
	stop(north);
	json_decref(names);
}

TEST(records_that_take_longer_than_a_statement_may_are_loaded)
{
	const char *url = postgres_create(&server, "slow");

	stop(start(url, NULL));
	/* Each row is larger than the server's buffer, so it is sent at once. */
	postgres_number(&server, "slow",
			"DROP TABLE records; CREATE VIEW records AS SELECT 'test' kind, n::text AS key, "
			"rpad('1' || pg_sleep(1), 20000) AS value, 1 time_us, 0 deleted, n change "
			"FROM generate_series(1, 4) n ORDER BY n");

	struct process process = start(url, NULL);

	assert_non_null(process.database);
	assert_true(has(process, "4"));
	postgres_number(&server, "slow", "DROP VIEW records");
	stop(process);
}

TEST(a_host_that_cannot_be_written_is_passed_over)
{
	struct postgres standby;

	postgres_init(&standby);
	postgres_create(&standby, "several");
	postgres_number(&standby, "postgres",
			"ALTER DATABASE several SET default_transaction_read_only = on");
	postgres_create(&server, "several");

	char *url = hg_format("postgresql://hygate:" POSTGRES_PASSWORD "@127.0.0.1:%s,127.0.0.1:%s/several",
			      standby.port, server.port);
	struct process process = start(url, NULL);

	postgres_fini(&standby);
	assert_non_null(process.database);
	stop(process);
	free(url);
}

TEST(a_call_waits_for_a_database_whose_changes_are_in_force_already)
{
	struct process process = start(postgres_create(&server, "returned"), NULL);

	/* The trigger prolongs the time between loading the records and being done. */
	postgres_number(&server, "returned",
			"CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS "
			"'BEGIN PERFORM pg_sleep(1); RETURN NULL; END'; "
			"CREATE TRIGGER nap AFTER INSERT ON history EXECUTE FUNCTION nap()");
	postgres_stop(&server);
	assert_false(hg_database_save(process.database, &err));
	add_chat(process, "Ann", 1);
	hg_records_merge(process.records, &(struct hg_stored_record){ "test", "stale", "true", 1, false });
	postgres_start(&server);
	for (int i = 0; has(process, "stale"); i++) {
		assert_true(i < 3000);
		usleep(10000);
	}
	assert_true(hg_database_save(process.database, &err));
	stop(process);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_erasure_removes_only_the_deletions_under_its_key),
		cmocka_unit_test(a_change_reaches_another_process),
		cmocka_unit_test(the_cache_keeps_unsaved_changes_and_revives_nothing),
		cmocka_unit_test(a_statement_to_a_frozen_server_ends),
		cmocka_unit_test(a_history_is_copied_both_ways_and_then_searched_and_pruned),
		cmocka_unit_test(a_url_that_would_show_its_password_is_refused),
		cmocka_unit_test(a_copy_takes_the_backlog_and_the_unfinished_erasures_along),
		cmocka_unit_test(history_outlasts_a_stop_during_an_outage_and_can_still_be_forgotten),
		cmocka_unit_test(records_that_take_longer_than_a_statement_may_are_loaded),
		cmocka_unit_test(a_host_that_cannot_be_written_is_passed_over),
		cmocka_unit_test(a_call_waits_for_a_database_whose_changes_are_in_force_already),
	};

	postgres_init(&server);

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	postgres_fini(&server);
	return failures;
}
