/* Pruning the history, and forgetting a player. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/runtime/settled_clock.h"
#include "gateway/state/database/changes.h"
#include "gateway/state/database/erasure.h"
#include "gateway/state/history/columns.h"
#include "gateway/state/history/history.h"

enum { PRUNE_MS = 2000, PRUNE_ROWS = 2000 };

struct deleted {
	int64_t rows, bytes;
};

static void count_deleted(void *user, const struct hg_sql_value *columns)
{
	struct deleted *deleted = user;

	deleted->rows++;
	deleted->bytes += columns[0].number;
}

static bool release_space(struct hg_sql *sql, const struct deleted *deleted)
{
	return hg_change_count_history(sql, -deleted->bytes) &&
	       (!sql->driver->shrink || hg_sql_run(sql, sql->driver->shrink));
}

/* Finds the last of the oldest rows that are past their days or over the size. */
struct cutoff {
	int64_t before_us, excess_bytes;
	int64_t rows, time_us, id;
};

static void advance_cutoff(void *user, const struct hg_sql_value *columns)
{
	struct cutoff *cutoff = user;

	if (columns[0].number >= cutoff->before_us && cutoff->excess_bytes <= 0)
		return;
	cutoff->rows++;
	cutoff->time_us = columns[0].number;
	cutoff->id = columns[1].number;
	cutoff->excess_bytes -= columns[2].number;
}

static bool prune(void *user, struct hg_sql *sql, bool *has_more)
{
	const struct hg_history *history = user;
	int64_t keep_us = history->keep_us;
	struct cutoff cutoff = { .before_us = keep_us ? hg_settled_us() - keep_us : INT64_MAX };
	struct deleted deleted = { 0 };

	if (!HG_SQL_QUERY(sql, hg_sql_store_int, &cutoff.excess_bytes,
			  "SELECT value - $1 FROM counters WHERE name = 'history_bytes'",
			  hg_sql_int(history->max_bytes)) ||
	    !HG_SQL_QUERY(sql, advance_cutoff, &cutoff,
			  "SELECT time_us, id, bytes FROM history WHERE stays = 0 AND time_us < $1 "
			  "ORDER BY time_us, id LIMIT $2",
			  hg_sql_int(cutoff.excess_bytes > 0 ? INT64_MAX : cutoff.before_us),
			  hg_sql_int(PRUNE_ROWS)))
		return false;
	*has_more = cutoff.rows == PRUNE_ROWS;
	return !cutoff.rows || (HG_SQL_QUERY(sql, count_deleted, &deleted,
					     "DELETE FROM history WHERE stays = 0 AND time_us <= $1 AND "
					     "(time_us < $1 OR id <= $2) RETURNING bytes",
					     hg_sql_int(cutoff.time_us), hg_sql_int(cutoff.id)) &&
				release_space(sql, &deleted));
}

void hg_history_schedule_pruning(struct hg_history *history)
{
	hg_database_schedule(history->database, prune, history, PRUNE_MS);
}

struct forgetting {
	const struct hg_history_subject *subject;
	struct deleted deleted;
};

static bool delete_subject(void *user, struct hg_sql *sql)
{
	const struct hg_history_subject *subject = ((struct forgetting *)user)->subject;
	struct deleted *deleted = &((struct forgetting *)user)->deleted;
	bool ok = HG_SQL_QUERY(sql, count_deleted, deleted,
			       "DELETE FROM history WHERE uuid = $1 RETURNING bytes",
			       hg_sql_text(subject->uuid)) &&
		  (!subject->uuid || hg_erasure_begin(sql, subject->uuid, hg_unix_us()));

	for (size_t i = 0; ok && i < json_array_size(subject->names); i++) {
		char *name = hg_history_fold(json_string_value(json_array_get(subject->names, i)));
		char *sanction = hg_format("name:%s", name ? name : "");

		ok = hg_erasure_begin(sql, sanction, hg_unix_us()) &&
		     HG_SQL_QUERY(
			     sql, count_deleted, deleted,
			     subject->uuid
				     ? "DELETE FROM history WHERE name = $1 AND uuid IS NULL RETURNING bytes"
				     : "DELETE FROM history WHERE name = $1 RETURNING bytes",
			     hg_sql_text(name));
		free(sanction);
		free(name);
	}
	return ok && release_space(sql, deleted);
}

bool hg_history_forget(struct hg_history *history, const struct hg_history_subject *subject, int64_t *count,
		       struct hg_error *err)
{
	struct forgetting forgetting = { .subject = subject };
	/* Rows that still wait would otherwise be written afterwards. */
	bool ok = hg_database_save(history->database, err) &&
		  hg_database_write(history->database, delete_subject, &forgetting, err);

	*count = forgetting.deleted.rows;
	return ok;
}
