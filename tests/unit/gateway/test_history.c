#include <sqlite3.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "gateway/services/history/floods.h"
#include "gateway/state/history/import.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define ANN "00000000-0000-4000-8000-00000000000a"
#define BOB "00000000-0000-4000-8000-00000000000b"
#define DAY_US (INT64_C(86400) * 1000000)

static struct hg_records *records;
static struct hg_accounts *accounts;
static struct hg_history history;
static struct hg_import *import;
static struct hg_error err;
static int64_t next_id;

static void open_history(const char *name, int64_t days, int64_t max_bytes)
{
	records = hg_records_new();
	accounts = hg_accounts_new(records);
	history.database = hg_database_open(scratch_path(name), records, &err);
	history.keep_us = days * DAY_US;
	history.max_bytes = max_bytes;
	assert_non_null(history.database);
}

static void close_history(void)
{
	hg_database_close(history.database);
	hg_import_free(import);
	import = NULL;
	hg_accounts_free(accounts);
	hg_records_free(records);
}

static json_t *entry_of(int days_ago, const char *event, const char *uuid, const char *text)
{
	time_t then = time(NULL) - (time_t)days_ago * 86400;
	struct tm utc;
	char stamp[32];

	strftime(stamp, sizeof stamp, "%FT%T.000Z", gmtime_r(&then, &utc));
	return json_pack("{ss ss ss ss ss ss ss*}", "time", stamp, "event", event, "player",
			 strcmp(uuid, ANN) ? "Bob" : "Ann", "uuid", uuid, "ip", "10.0.0.1", "text", text,
			 "action", strcmp(event, "control") ? NULL : "ban");
}

static void add(int days_ago, const char *event, const char *uuid, const char *text)
{
	json_t *entry = entry_of(days_ago, event, uuid, text);

	hg_history_add(&history, next_id++, entry);
	json_decref(entry);
}

/* The texts of an account's rows, or of those with this text, after a "+" if there are earlier ones. */
static const char *texts(const char *uuid, const char *text, int64_t limit)
{
	static struct hg_buf out;
	struct hg_history_page page = { .limit = limit, .rows = json_array() };

	do
		assert_true(uuid ? hg_history_find(&history, &(struct hg_history_subject){ .uuid = uuid },
						   &page, &err)
				 : hg_history_search(&history, text, &page, &err));
	while (page.resume_us);
	out.len = 0;
	hg_buf_printf(&out, "%s", page.is_cut ? "+" : "");
	for (size_t i = 0; i < json_array_size(page.rows); i++)
		hg_buf_printf(&out, "%s;",
			      json_string_value(json_object_get(json_array_get(page.rows, i), "text")));
	json_decref(page.rows);
	return hg_buf_text(&out);
}

static void await_texts(const char *uuid, const char *expected)
{
	for (int i = 0; i < 1000 && strcmp(texts(uuid, NULL, 99), expected) != 0; i++)
		usleep(10000);
	assert_string_equal(texts(uuid, NULL, 99), expected);
}

/* Seven lines share each time, so that equal times lie across the ends of the slices. */
static bool add_numbered_lines(void *user, struct hg_sql *sql)
{
	(void)user;
	return HG_SQL_RUN(
		sql,
		"WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT $1) "
		"INSERT INTO history SELECT 0, 1 + n / 7, n, 0, 'chat', NULL, NULL, NULL, "
		"iif((n + 2) % $2 < 3, 'edge', 'other'), json_object('text', '' || (n / $2)) FROM numbers",
		hg_sql_int(INT64_C(3) * HG_HISTORY_SLICE_ROWS), hg_sql_int(HG_HISTORY_SLICE_ROWS));
}

TEST(a_search_goes_in_slices_and_finds_each_line_once)
{
	struct hg_history_page page = { .limit = 1, .rows = json_array() };

	open_history("slices.db", 30, 1 << 20);
	assert_true(hg_database_write(history.database, add_numbered_lines, NULL, &err));
	assert_true(hg_history_search(&history, "nowhere", &page, &err));
	assert_true(page.resume_us > 0);
	json_decref(page.rows);
	assert_string_equal(texts(NULL, "nowhere", 9), "");
	assert_string_equal(texts(NULL, "edge", 9), "0;0;0;1;1;1;2;2;2;");
	assert_string_equal(texts(NULL, "edge", 8), "+0;0;1;1;1;2;2;2;");
	assert_string_equal(texts(NULL, "edge", 5), "+1;1;2;2;2;");
	close_history();
}

TEST(a_page_has_the_latest_rows_once_each_and_says_if_it_is_cut)
{
	json_t *entry = entry_of(1, "chat", ANN, "b");

	open_history("page.db", 30, 1 << 20);
	add(0, "chat", ANN, "c");
	add(2, "chat", ANN, "a");
	add(0, "chat", BOB, "x");
	hg_history_add(&history, 77, entry);
	hg_history_add(&history, 77, entry);
	assert_string_equal(texts(ANN, NULL, 3), "a;b;c;");
	assert_string_equal(texts(ANN, NULL, 2), "+b;c;");
	json_decref(entry);
	close_history();
}

TEST(a_search_is_literal_and_ignores_case_in_any_script)
{
	open_history("search.db", 30, 1 << 20);
	add(3, "chat", ANN, "100% ПРИВЕТ!");
	add(2, "chat", BOB, "1000 a_b");
	add(1, "chat", BOB, "a-b");
	add(0, "control", BOB, "100%");
	assert_string_equal(texts(NULL, "100%", 9), "100% ПРИВЕТ!;");
	assert_string_equal(texts(NULL, "привет!", 9), "100% ПРИВЕТ!;");
	assert_string_equal(texts(NULL, "A_B", 9), "1000 a_b;");
	close_history();
}

TEST(pruning_goes_by_age_and_by_size_and_spares_sanctions)
{
	open_history("prune.db", 30, 1 << 20);
	add(40, "control", ANN, "ban");
	add(40, "chat", ANN, "expired");
	add(20, "chat", ANN, "old");
	add(2, "chat", ANN, "recent");
	add(1, "chat", ANN, "latest");
	assert_string_equal(texts(ANN, NULL, 9), "ban;old;recent;latest;");
	history.keep_us = 7 * DAY_US;
	hg_history_schedule_pruning(&history);
	await_texts(ANN, "ban;recent;latest;");
	close_history();
	open_history("prune.db", 7, 600);
	hg_history_schedule_pruning(&history);
	await_texts(ANN, "ban;latest;");
	close_history();
}

static bool file_has(const char *name, const char *text)
{
	struct hg_buf bytes = { 0 };

	assert_true(hg_file_read(scratch_path(name), 16 << 20, &bytes, &err));

	bool has = hg_span_contains(hg_buf_span(&bytes), hg_span_of(text));

	hg_buf_fini(&bytes);
	return has;
}

TEST(a_forgotten_player_is_in_no_file_and_is_nobodys_neighbour)
{
	json_t *addresses = json_array(), *neighbours = json_array();
	int64_t count;

	open_history("forget.db", 30, 1 << 20);
	add(1, "join", ANN, "private words");
	add(1, "join", BOB, "other words");
	assert_true(hg_history_addresses(&history, BOB, addresses, neighbours, &err));
	assert_string_equal(json_string_value(json_array_get(neighbours, 0)), ANN);
	assert_true(hg_history_forget(&history, &(struct hg_history_subject){ .uuid = ANN }, &count, &err));
	assert_int_equal(count, 1);
	assert_true(hg_database_erase(history.database, &err));
	json_array_clear(neighbours);
	assert_true(hg_history_addresses(&history, BOB, addresses, neighbours, &err));
	assert_int_equal(json_array_size(neighbours), 0);
	assert_false(file_has("forget.db-wal", "private words"));
	assert_false(file_has("forget.db", "private words"));
	assert_true(file_has("forget.db", "other words"));
	json_decref(addresses);
	json_decref(neighbours);
	close_history();
}

static void add_line(struct hg_buf *file, const char *uuid, const char *text, bool has_id)
{
	json_t *entry = entry_of(1, "chat", uuid, text);

	if (has_id)
		json_object_set_new(entry, "id", json_string("1"));

	char *line = json_dumps(entry, JSON_COMPACT);

	hg_buf_printf(file, "%s\n", line);
	free(line);
	json_decref(entry);
}

static void open_and_import(void)
{
	open_history("import.db", 30, 1 << 20);
	import = hg_import_start(&history, accounts, scratch_path("audit.log"), 4);
	for (int i = 0; i < 1000 && !hg_import_is_done(import); i++)
		usleep(10000);
	assert_true(hg_import_is_done(import));
}

TEST(an_audit_file_is_imported_once_under_any_name_and_up_to_the_first_id)
{
	struct hg_known_account account;
	struct hg_buf file = { 0 };
	int64_t count;

	add_line(&file, ANN, "a", false);
	hg_buf_printf(&file, "{\"time\":\"torn\n");
	add_line(&file, ANN, "b", false);
	add_line(&file, BOB, "x", false);
	add_line(&file, ANN, "new", true);
	scratch_write("audit.log", hg_buf_text(&file));
	open_and_import();
	assert_string_equal(texts(ANN, NULL, 9), "a;b;");
	assert_true(hg_accounts_by_name(accounts, "ann", &account));
	assert_true(hg_history_forget(&history, &(struct hg_history_subject){ .uuid = ANN }, &count, &err));
	close_history();
	assert_int_equal(unlink(scratch_path("audit.log")), 0);
	scratch_write("audit.log.2", hg_buf_text(&file));
	open_and_import();
	assert_string_equal(texts(ANN, NULL, 9), "");
	assert_string_equal(texts(BOB, NULL, 9), "x;");
	close_history();
	hg_buf_fini(&file);
}

static uint64_t read_clock(void *now_ms)
{
	return *(uint64_t *)now_ms;
}

static void ignore_wake(void *user, uint64_t ms)
{
	(void)user, (void)ms;
}

static void collect(void *rows, json_t *entry)
{
	json_array_append_new(rows, entry);
}

TEST(a_flood_keeps_its_first_rows_and_its_count_and_hides_no_other_key)
{
	uint64_t now_ms = 1;
	struct hg_timers timers = { .now_ms = read_clock, .wake_after = ignore_wake, .user = &now_ms };
	json_t *rows = json_array();
	struct hg_floods floods = { .timers = &timers, .burst = 2, .emit = collect, .user = rows };

	hg_timers_init(&timers);
	for (int i = 0; i < 100; i++)
		hg_floods_add(&floods, "spam", json_pack("{sisisi}", "n", i, "player", i, "ip", 7));
	hg_floods_add(&floods, "threat", json_object());
	assert_int_equal(json_array_size(rows), 3);
	now_ms += HG_FLOOD_FLUSH_MS;
	hg_timers_run(&timers);
	hg_floods_add(&floods, "spam", json_pack("{si}", "count", 5));
	hg_floods_add(&floods, "spam", json_object());
	hg_floods_fini(&floods);

	char *text = json_dumps(rows, JSON_COMPACT);

	assert_contains(text,
			"\"n\":1,\"player\":1,\"ip\":7},{},{\"n\":2,\"ip\":7,\"count\":98},{\"count\":6}]");
	free(text);
	json_decref(rows);
}

TEST(rows_outlast_a_stop_while_another_program_locks_the_database)
{
	sqlite3 *other;

	open_history("locked.db", 30, 1 << 20);
	assert_int_equal(sqlite3_open(scratch_path("locked.db"), &other), SQLITE_OK);
	sqlite3_busy_timeout(other, 10000);
	assert_int_equal(sqlite3_exec(other, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
	add(0, "chat", ANN, "kept");
	close_history();
	sqlite3_close(other);
	open_history("locked.db", 30, 1 << 20);
	await_texts(ANN, "kept;");
	close_history();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_page_has_the_latest_rows_once_each_and_says_if_it_is_cut),
		cmocka_unit_test(a_search_is_literal_and_ignores_case_in_any_script),
		cmocka_unit_test(a_search_goes_in_slices_and_finds_each_line_once),
		cmocka_unit_test(pruning_goes_by_age_and_by_size_and_spares_sanctions),
		cmocka_unit_test(a_forgotten_player_is_in_no_file_and_is_nobodys_neighbour),
		cmocka_unit_test(an_audit_file_is_imported_once_under_any_name_and_up_to_the_first_id),
		cmocka_unit_test(a_flood_keeps_its_first_rows_and_its_count_and_hides_no_other_key),
		cmocka_unit_test(rows_outlast_a_stop_while_another_program_locks_the_database),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
