#include "gateway/state/database/changes.h"

/* The counter's row stays locked until the commit, so changes are numbered in the order in which they appear.
 */
bool hg_change_begin(struct hg_sql *sql, int64_t *change)
{
	return HG_SQL_QUERY(sql, hg_sql_store_int, change,
			    "UPDATE counters SET value = value + 1 WHERE name = $1 RETURNING value",
			    hg_sql_text("change")) &&
	       (!sql->driver->notify || hg_sql_run(sql, sql->driver->notify));
}

bool hg_change_write(struct hg_sql *sql, int64_t change, const char *origin,
		     const struct hg_stored_record *record)
{
	return HG_SQL_RUN(sql,
			  "INSERT INTO records VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (kind, key) "
			  "DO UPDATE SET value = $3, time_us = $4, origin = $5, deleted = $6, change = $7 "
			  "WHERE records.time_us < $4",
			  hg_sql_text(record->kind), hg_sql_text(record->key), hg_sql_text(record->value),
			  hg_sql_int(record->time_us), hg_sql_text(origin), hg_sql_int(!record->value),
			  hg_sql_int(change));
}

bool hg_change_copy_history(struct hg_sql *sql, const struct hg_sql_value *columns, int64_t *bytes)
{
	if (!sql->driver->run(sql,
			      "INSERT INTO history VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON "
			      "CONFLICT DO NOTHING",
			      columns, HG_HISTORY_COLUMNS, NULL, NULL))
		return false;
	*bytes += sql->changes ? columns[HG_HISTORY_BYTES_COLUMN].number : 0;
	return true;
}

bool hg_change_count_history(struct hg_sql *sql, int64_t bytes)
{
	return HG_SQL_RUN(sql, "UPDATE counters SET value = value + $1 WHERE name = 'history_bytes'",
			  hg_sql_int(bytes));
}
