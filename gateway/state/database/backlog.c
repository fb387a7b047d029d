#include "gateway/state/database/backlog.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "gateway/state/database/changes.h"
#include "gateway/state/database/migrations.h"
#include "gateway/state/database/sqlite.h"

enum { MAX_BYTES = 1 << 30, RETRY_US = 1000000 };

struct hg_backlog {
	char *path;
	struct hg_sql *sql; /* NULL while the file is not open */
	int64_t retry_us;   /* by the steady clock, when a file that has failed is read again */
	bool has_warned;
};

struct hg_backlog *hg_backlog_new(const char *other_path)
{
	struct hg_backlog *backlog = HG_NEW(struct hg_backlog);

	backlog->path = hg_format("%s.backlog", other_path);
	return backlog;
}

static bool open_file(struct hg_backlog *backlog)
{
	if (backlog->sql)
		return true;
	backlog->sql = hg_sqlite_open(backlog->path, false);
	return !backlog->sql->err.text[0] && hg_migrate(backlog->sql);
}

/* This also rolls the transaction back. */
static void close_file(struct hg_backlog *backlog)
{
	if (backlog->sql)
		backlog->sql->driver->close(backlog->sql);
	backlog->sql = NULL;
}

void hg_backlog_free(struct hg_backlog *backlog)
{
	if (!backlog)
		return;
	close_file(backlog);
	free(backlog->path);
	free(backlog);
}

/* Returns false. */
static bool note_failure(struct hg_backlog *backlog)
{
	if (!backlog->has_warned)
		hg_log(HG_WARNING, "cannot use %s, where history waits for the database: %s%s", backlog->path,
		       backlog->sql->err.text,
		       backlog->sql->failure == HG_SQL_DAMAGED ? "; move it away" : "");
	backlog->has_warned = true;
	backlog->retry_us = hg_steady_us() + RETRY_US;
	close_file(backlog);
	return false;
}

bool hg_backlog_add(struct hg_backlog *backlog, const struct hg_database_rows *rows)
{
	int64_t bytes = 0;

	if (!open_file(backlog) ||
	    !HG_SQL_QUERY(backlog->sql, hg_sql_store_int, &bytes,
			  "SELECT value FROM counters WHERE name = $1", hg_sql_text("history_bytes")))
		return note_failure(backlog);
	if (bytes >= MAX_BYTES)
		return false;

	struct hg_sql *sql = backlog->sql;
	bool ok = hg_sql_run(sql, sql->driver->begin);

	for (struct hg_database_row *row = STAILQ_FIRST(rows); ok && row; row = STAILQ_NEXT(row, entry))
		ok = row->write(row, sql);
	if (!ok || !hg_sql_run(sql, "COMMIT"))
		return note_failure(backlog);
	backlog->has_warned = false;
	return true;
}

struct move {
	struct hg_sql *to;
	bool has_failed; /* at the database */
	int64_t taken_bytes, added_bytes;
};

static void move_row(void *user, const struct hg_sql_value *columns)
{
	struct move *move = user;

	move->taken_bytes += columns[HG_HISTORY_BYTES_COLUMN].number;
	move->has_failed = move->has_failed || !hg_change_copy_history(move->to, columns, &move->added_bytes);
}

/* The database commits first, so a crash in between leaves rows that it will ignore, and loses none. */
static bool move_rows(struct hg_sql *from, struct move *move, size_t max_rows)
{
	struct hg_sql *to = move->to;

	if (!hg_sql_run(from, from->driver->begin))
		return false;
	move->has_failed = !hg_sql_run(to, to->driver->begin);
	if (!HG_SQL_QUERY(
		    from, move_row, move,
		    "DELETE FROM history WHERE rowid IN (SELECT rowid FROM history LIMIT $1) RETURNING *",
		    hg_sql_int((int64_t)max_rows))) {
		move->has_failed = move->has_failed || !hg_sql_run(to, "ROLLBACK");
		return false;
	}
	move->has_failed = move->has_failed || !hg_change_count_history(to, move->added_bytes) ||
			   !hg_sql_run(to, "COMMIT");
	return !move->has_failed && hg_change_count_history(from, -move->taken_bytes) &&
	       hg_sql_run(from, from->driver->shrink) && hg_sql_run(from, "COMMIT");
}

enum hg_backlog_result hg_backlog_move(struct hg_backlog *backlog, struct hg_sql *to, size_t max_rows)
{
	struct move move = { .to = to };
	int64_t has_rows = 0;

	if (!backlog->sql && access(backlog->path, F_OK))
		return HG_BACKLOG_EMPTY;
	if (hg_steady_us() < backlog->retry_us)
		return HG_BACKLOG_STUCK;
	/* The file is erased so that it has no copy of a row that `forget` deletes later. */
	if (open_file(backlog) &&
	    HG_SQL_QUERY(backlog->sql, hg_sql_store_int, &has_rows, "SELECT 1 FROM history LIMIT $1",
			 hg_sql_int(1)) &&
	    (!has_rows || (move_rows(backlog->sql, &move, max_rows) && hg_sql_erase(backlog->sql)))) {
		backlog->has_warned = false;
		return has_rows ? HG_BACKLOG_MOVED : HG_BACKLOG_EMPTY;
	}
	if (move.has_failed) {
		close_file(backlog);
		return HG_BACKLOG_REFUSED;
	}
	note_failure(backlog);
	return HG_BACKLOG_STUCK;
}
