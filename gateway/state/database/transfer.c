#include "gateway/state/database/transfer.h"

#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "gateway/state/database/backlog.h"
#include "gateway/state/database/cache.h"
#include "gateway/state/database/changes.h"
#include "gateway/state/database/migrations.h"
#include "gateway/state/database/postgres.h"
#include "gateway/state/database/sqlite.h"

enum { PAGE_ROWS = 1000 };

struct end {
	char *name;
	struct hg_sql *sql;
};

struct transfer {
	struct hg_sql *from, *to;
	struct hg_transfer_counts *counts;
	bool has_failed; /* at the target */
	int64_t change, history_bytes;

	/* The rows of this page, and the primary key of the last one. */
	size_t page_rows;
	char *kind, *key;
	int64_t stays, time_us, id;
};

static void copy_record(void *user, const struct hg_sql_value *columns)
{
	struct transfer *transfer = user;
	struct hg_stored_record record = { columns[0].text, columns[1].text, columns[2].text,
					   columns[3].number, false };

	if (transfer->has_failed || !record.kind || !record.key)
		return;
	transfer->page_rows++;
	free(transfer->kind);
	free(transfer->key);
	transfer->kind = hg_strdup(record.kind);
	transfer->key = hg_strdup(record.key);
	if (hg_records_is_transient(record.kind))
		return;
	transfer->has_failed = !hg_change_write(transfer->to, transfer->change, columns[4].text, &record);
	transfer->counts->records += record.value != NULL;
}

static bool copy_record_page(struct transfer *transfer)
{
	char *kind = hg_strdup(transfer->kind ? transfer->kind : ""),
	     *key = hg_strdup(transfer->key ? transfer->key : "");
	bool ok = HG_SQL_QUERY(
		transfer->from, copy_record, transfer,
		"SELECT kind, key, value, time_us, origin FROM records WHERE (kind, key) > ($1, $2) "
		"ORDER BY kind, key LIMIT $3",
		hg_sql_text(kind), hg_sql_text(key), hg_sql_int(PAGE_ROWS));

	free(kind);
	free(key);
	return ok;
}

static void copy_history_row(void *user, const struct hg_sql_value *columns)
{
	struct transfer *transfer = user;

	if (transfer->has_failed)
		return;
	transfer->page_rows++;
	transfer->stays = columns[0].number;
	transfer->time_us = columns[1].number;
	transfer->id = columns[2].number;
	transfer->has_failed = !hg_change_copy_history(transfer->to, columns, &transfer->history_bytes);
	transfer->counts->history_rows++;
}

static bool copy_history_page(struct transfer *transfer)
{
	return HG_SQL_QUERY(transfer->from, copy_history_row, transfer,
			    "SELECT * FROM history WHERE (stays, time_us, id) > ($1, $2, $3) "
			    "ORDER BY stays, time_us, id LIMIT $4",
			    hg_sql_int(transfer->stays), hg_sql_int(transfer->time_us),
			    hg_sql_int(transfer->id), hg_sql_int(PAGE_ROWS));
}

/* These counters say how far each audit file has been read into the history, and which erasures (erasure.h)
 * are still to be finished. */
static void copy_counter(void *user, const struct hg_sql_value *columns)
{
	struct transfer *transfer = user;

	transfer->has_failed =
		transfer->has_failed ||
		!HG_SQL_RUN(transfer->to, "INSERT INTO counters VALUES ($1, $2) ON CONFLICT DO NOTHING",
			    columns[0], columns[1]);
}

static bool copy_counters(struct transfer *transfer)
{
	return HG_SQL_QUERY(transfer->from, copy_counter, transfer,
			    "SELECT name, value FROM counters WHERE name LIKE $1 OR name LIKE $2",
			    hg_sql_text("import %"), hg_sql_text("erasure%"));
}

/* The connection that has failed, or NULL. */
static struct hg_sql *copy_all(struct transfer *transfer)
{
	static bool (*const tables[])(struct transfer *) = { copy_record_page, copy_history_page,
							     copy_counters };
	struct hg_sql *to = transfer->to;

	if (!hg_sql_run(to, to->driver->begin) || !hg_change_begin(to, &transfer->change))
		return to;
	for (size_t i = 0; i < HG_COUNT(tables); i += transfer->page_rows < PAGE_ROWS) {
		transfer->page_rows = 0;
		if (!tables[i](transfer))
			return transfer->from;
		if (transfer->has_failed)
			return to;
	}

	return hg_change_count_history(to, transfer->history_bytes) && hg_sql_run(to, "COMMIT") ? NULL : to;
}

/* A mistyped URL must not be taken for a path, which errors would show with its password. */
static bool is_url(const char *place)
{
	return strstr(place, ":/") || strstr(place, "password=") ||
	       (strchr(place, ':') && strchr(place, '@'));
}

static bool prepare_file(const char *path, bool is_source, struct hg_error *err)
{
	if (is_source)
		return !access(path, R_OK) || hg_fail(err, "%s: %s", path, strerror(errno));

	char *folder = hg_path_beside(path, ".");
	bool ok = hg_folder_make(folder, err);

	free(folder);
	return ok;
}

static bool open_end(struct end *end, const char *place, bool is_source, struct hg_error *err)
{
	if (is_url(place) ? !hg_postgres_check_url(place, err) : !prepare_file(place, is_source, err))
		return hg_fail_in(err, "%s", is_source ? "FROM" : "TO");
	end->name = is_url(place) ? hg_postgres_name(place) : hg_strdup(place);
	end->sql = is_url(place) ? hg_postgres_open(place) : hg_sqlite_open(place, false);
	if (!end->sql->err.text[0] && is_source && !hg_sql_run(end->sql, "SELECT 1 FROM records LIMIT 1"))
		return hg_fail(err, "%s has no state of hygate's: %s", end->name, end->sql->err.text);
	return (!end->sql->err.text[0] && hg_migrate(end->sql)) ||
	       hg_fail(err, "%s: %s", end->name, end->sql->err.text);
}

static void close_end(struct end *end)
{
	if (end->sql)
		end->sql->driver->close(end->sql);
	free(end->name);
}

/* Gives the source the rows that wait for it, as its gateway would at the next start. The backlog of a
 * PostgreSQL database is in a state folder, and the only one known here is the target's. */
static bool empty_backlog(const struct end *source, const char *from, const char *to, struct hg_error *err)
{
	if (is_url(from) && is_url(to))
		return true;

	char *folder = is_url(from) ? hg_path_beside(to, ".") : NULL;
	char *path = folder ? hg_cache_path_in(folder, source->name) : hg_strdup(from);
	struct hg_backlog *backlog = hg_backlog_new(path);
	enum hg_backlog_result result;

	do
		result = hg_backlog_move(backlog, source->sql, PAGE_ROWS);
	while (result == HG_BACKLOG_MOVED);
	hg_backlog_free(backlog);
	free(path);
	free(folder);
	return result == HG_BACKLOG_EMPTY ||
	       hg_fail(err,
		       "%s: nothing was copied, because the history in its backlog would be left behind: %s",
		       source->name,
		       result == HG_BACKLOG_STUCK ? "that file cannot be used" : source->sql->err.text);
}

bool hg_transfer(const char *from, const char *to, struct hg_transfer_counts *counts, struct hg_error *err)
{
	struct end source = { 0 }, target = { 0 };
	bool ok = (strcmp(from, to) != 0 || hg_fail(err, "FROM and TO are the same")) &&
		  open_end(&source, from, true, err) && empty_backlog(&source, from, to, err) &&
		  open_end(&target, to, false, err);
	struct transfer transfer = { .from = source.sql, .to = target.sql, .counts = counts, .stays = -1 };

	*counts = (struct hg_transfer_counts){ 0 };

	const struct hg_sql *failed = ok ? copy_all(&transfer) : NULL;

	if (failed)
		ok = hg_fail(err, "%s: %s", failed == source.sql ? source.name : target.name,
			     failed->err.text);
	free(transfer.kind);
	free(transfer.key);
	close_end(&source);
	close_end(&target);
	return ok;
}
