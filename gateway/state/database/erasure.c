/* The counter "erasure KEY" has the time at which that erasure began. The counter "erasure" is there while
 * the files may hold a copy of something deleted. */
#include "gateway/state/database/erasure.h"

#define SECOND_US INT64_C(1000000)

/* An erasure's records are deleted within this time of its beginning. */
enum { DELETING_S = 10 };

static bool mark_files(struct hg_sql *sql)
{
	return hg_sql_run(sql, "INSERT INTO counters VALUES ('erasure', 0) ON CONFLICT DO NOTHING");
}

bool hg_erasure_begin(struct hg_sql *sql, const char *key, int64_t now_us)
{
	return mark_files(sql) && HG_SQL_RUN(sql,
					     "INSERT INTO counters VALUES ('erasure ' || $1, $2) "
					     "ON CONFLICT (name) DO UPDATE SET value = $2",
					     hg_sql_text(key), hg_sql_int(now_us));
}

static bool remove_deletions(struct hg_sql *sql, int64_t begun_us, int64_t deleted_us)
{
	return mark_files(sql) &&
	       HG_SQL_RUN(sql,
			  "DELETE FROM records WHERE deleted = 1 AND time_us < $2 AND EXISTS (SELECT 1 FROM "
			  "counters WHERE name LIKE 'erasure %' AND counters.value < $1 AND "
			  "(records.key IN (substr(name, 9), 'account:' || substr(name, 9)) OR "
			  "substr(records.key, 1, length(name) - 7) = substr(name, 9) || '/'))",
			  hg_sql_int(begun_us), hg_sql_int(deleted_us)) &&
	       HG_SQL_RUN(sql, "DELETE FROM counters WHERE name LIKE 'erasure %' AND value < $1",
			  hg_sql_int(begun_us));
}

bool hg_erasure_advance(struct hg_sql *sql, int64_t now_us, bool *is_due)
{
	int64_t deleted_us = now_us - HG_ERASURE_GRACE_S * SECOND_US;
	int64_t begun_us = deleted_us - DELETING_S * SECOND_US, ripe = 0, marks = 0;
	bool ok = HG_SQL_QUERY(sql, hg_sql_store_int, &ripe,
			       "SELECT count(*) FROM counters WHERE name LIKE 'erasure %' AND value < $1",
			       hg_sql_int(begun_us)) &&
		  (!ripe || remove_deletions(sql, begun_us, deleted_us)) &&
		  HG_SQL_QUERY(sql, hg_sql_store_int, &marks, "SELECT count(*) FROM counters WHERE name = $1",
			       hg_sql_text("erasure"));

	*is_due = marks;
	return ok;
}

bool hg_erasure_end(struct hg_sql *sql)
{
	return hg_sql_run(sql, "DELETE FROM counters WHERE name = 'erasure'");
}
