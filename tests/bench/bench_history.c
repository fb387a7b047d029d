/* Questions to a history of a million chat lines, by 1,000 players in turn. The file is in the page cache. */
#include <stdio.h>

#include "gateway/state/history/history.h"
#include "tests/bench/harness/bench.h"
#include "tests/support/process.h"

enum { ROWS = 1000000, PLAYERS = 1000, RUNS = 15, SEARCHES = 3, PAGE_ROWS = 200, GOAL_MS = 100 };

/* The indexes would be written to at random, which a larger cache makes bearable. */
static bool fill(void *user, struct hg_sql *sql)
{
	(void)user;
	return hg_sql_run(sql, "PRAGMA cache_size = -100000") &&
	       HG_SQL_RUN(sql,
			  "WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT "
			  "$1) "
			  "INSERT INTO history SELECT 0, n, n, 0, 'chat', "
			  "printf('00000000-0000-4000-8000-%012d', n % $2), NULL, 'address ' || (n % $2), "
			  "'this is line ' || n, "
			  "printf('{\"time\":\"2026-03-01T18:09:41.007Z\",\"event\":\"chat\","
			  "\"player\":\"Player%d\",\"verdict\":\"pass\",\"text\":\"This is line %d\"}', n % "
			  "$2, n) "
			  "FROM numbers",
			  hg_sql_int(ROWS), hg_sql_int(PLAYERS));
}

static double longest_slice_ms;

/* Returns the milliseconds for a player's page, or for NULL those of a search that finds nothing. */
static double ask(struct hg_history *history, const char *uuid)
{
	struct hg_history_page page = { .limit = PAGE_ROWS, .rows = json_array() };
	json_t *names = json_pack("[s]", "Player");
	struct hg_history_subject subject = { .uuid = uuid, .names = names };
	struct hg_error err;
	double start = wall_s();

	do {
		double slice_start = wall_s();

		if (uuid ? !hg_history_find(history, &subject, &page, &err)
			 : !hg_history_search(history, "nowhere", &page, &err))
			bench_fail("%s", err.text);
		if (!uuid)
			longest_slice_ms = HG_MAX(longest_slice_ms, (wall_s() - slice_start) * 1e3);
	} while (page.resume_us);

	double ms = (wall_s() - start) * 1e3;

	if (json_array_size(page.rows) != (uuid ? PAGE_ROWS : 0))
		bench_fail("got %zu rows", json_array_size(page.rows));
	json_decref(page.rows);
	json_decref(names);
	return ms;
}

int main(void)
{
	struct hg_records *records = hg_records_new();
	struct samples find_ms = { 0 }, search_ms = { 0 };
	struct hg_error err;
	struct hg_history history = { .database = hg_database_open(scratch_path("state.db"), records, &err) };
	char uuid[HG_UUID_TEXT_BYTES];

	if (!history.database || !hg_database_write(history.database, fill, NULL, &err))
		bench_fail("%s", err.text);
	/* A new connection has the usual cache. */
	hg_database_close(history.database);
	history.database = hg_database_open(scratch_path("state.db"), records, &err);
	if (!history.database)
		bench_fail("%s", err.text);
	for (int run = 0; run < RUNS; run++) {
		snprintf(uuid, sizeof uuid, "00000000-0000-4000-8000-%012d", run * PLAYERS / RUNS);
		samples_add(&find_ms, ask(&history, uuid));
	}
	for (int run = 0; run < SEARCHES; run++)
		samples_add(&search_ms, ask(&history, NULL));
	printf("A history of %d rows\n", ROWS);
	printf("a player's latest %d, ms: %s\n", PAGE_ROWS, samples_text(&find_ms, 1));
	printf("a search of all chat, ms: %s\n", samples_text(&search_ms, 0));
	printf("its longest slice, which other requests wait for, ms: %.0f\n", longest_slice_ms);
	hg_database_close(history.database);
	hg_records_free(records);
	if (samples_median(&find_ms) >= GOAL_MS)
		bench_fail("a player's history should take under %d ms", GOAL_MS);
	return 0;
}
