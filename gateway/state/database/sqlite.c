#include "gateway/state/database/sqlite.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/table.h"

enum { BUSY_MS = 1000 };

struct sqlite {
	struct hg_sql sql;
	sqlite3 *db;
	struct hg_table statements; /* by their text, so bounded by the program's */
};

static bool fail(struct sqlite *sqlite, int code)
{
	bool is_damaged = (code & 0xff) == SQLITE_CORRUPT || (code & 0xff) == SQLITE_NOTADB;

	sqlite->sql.failure = is_damaged ? HG_SQL_DAMAGED : HG_SQL_UNAVAILABLE;
	/* A checkpoint would write into the damaged file. */
	if (is_damaged)
		sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	return hg_fail(&sqlite->sql.err, "%s",
		       code == SQLITE_ERROR ? sqlite3_errmsg(sqlite->db) : sqlite3_errstr(code));
}

/* SQLite takes $2 for a name, and numbers its parameters in the order in which they first appear. */
static void bind(sqlite3_stmt *statement, const struct hg_sql_value *params, size_t count)
{
	for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++) {
		size_t index = strtoul(sqlite3_bind_parameter_name(statement, i) + 1, NULL, 10) - 1;

		if (index < count && params[index].type == HG_SQL_INT)
			sqlite3_bind_int64(statement, i, params[index].number);
		else if (index < count && params[index].type == HG_SQL_TEXT)
			sqlite3_bind_text(statement, i, params[index].text, -1, SQLITE_STATIC);
	}
}

static void give_row(sqlite3_stmt *statement, hg_sql_row_fn *row, void *user)
{
	struct hg_sql_value columns[HG_SQL_MAX_COLUMNS] = { 0 };

	for (int i = 0; i < HG_MIN(sqlite3_column_count(statement), HG_SQL_MAX_COLUMNS); i++) {
		if (sqlite3_column_type(statement, i) == SQLITE_INTEGER)
			columns[i] = hg_sql_int(sqlite3_column_int64(statement, i));
		else
			columns[i] = hg_sql_text((const char *)sqlite3_column_text(statement, i));
	}
	row(user, columns);
}

static bool run(struct hg_sql *sql, const char *text, const struct hg_sql_value *params, size_t count,
		hg_sql_row_fn *row, void *user)
{
	struct sqlite *sqlite = (struct sqlite *)sql;
	sqlite3_stmt *statement = hg_table_get(&sqlite->statements, hg_span_of(text));
	int code;

	if (!statement) {
		code = sqlite3_prepare_v3(sqlite->db, text, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL);
		if (code)
			return fail(sqlite, code);
		hg_table_put(&sqlite->statements, hg_span_of(text), statement);
	}
	bind(statement, params, count);
	while ((code = sqlite3_step(statement)) == SQLITE_ROW)
		if (row)
			give_row(statement, row, user);

	bool ok = code == SQLITE_DONE || fail(sqlite, code);

	sql->changes = sqlite3_changes(sqlite->db);
	sqlite3_reset(statement);
	sqlite3_clear_bindings(statement);
	return ok;
}

static void close_sqlite(struct hg_sql *sql)
{
	struct sqlite *sqlite = (struct sqlite *)sql;
	size_t cursor = 0;

	for (sqlite3_stmt *statement; (statement = hg_table_next(&sqlite->statements, &cursor));)
		sqlite3_finalize(statement);
	hg_table_fini(&sqlite->statements);
	sqlite3_close(sqlite->db);
	free(sqlite);
}

static const struct hg_sql_driver driver = {
	.begin = "BEGIN IMMEDIATE",
	.shrink = "PRAGMA incremental_vacuum(4096)",
	.erase = "PRAGMA wal_checkpoint(TRUNCATE)",
	.run = run,
	.close = close_sqlite,
};

/* Debian's SQLite takes any name that starts with "file:" for a URI, whatever the flags. */
static int open_file(struct sqlite *sqlite, const char *path, int mode)
{
	char *name = hg_format("%s%s", strncmp(path, "file:", strlen("file:")) ? "" : "./", path);
	int code = sqlite3_open_v2(name, &sqlite->db, mode | SQLITE_OPEN_NOMUTEX, NULL);

	free(name);
	return code;
}

/* A connection that may write removes the log that it makes, but would also fold in one that it finds. */
struct hg_sql *hg_sqlite_inspect(const char *path)
{
	struct sqlite *sqlite = HG_NEW(struct sqlite);
	char *log = hg_format("%s-wal", path);
	struct stat status;
	int mode = stat(log, &status) ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
	int code = open_file(sqlite, path, mode);

	free(log);
	sqlite->sql.driver = &driver;
	if (!code) {
		sqlite3_busy_timeout(sqlite->db, BUSY_MS);
		code = sqlite3_exec(sqlite->db, "PRAGMA query_only = ON", NULL, NULL, NULL);
	}
	if (code)
		fail(sqlite, code);
	return &sqlite->sql;
}

struct hg_sql *hg_sqlite_open(const char *path, bool only_reads)
{
	/* What is deleted is overwritten, since `forget` promises that it is gone. */
	static const char for_writing[] = "PRAGMA journal_mode = WAL; "
					  "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; "
					  "PRAGMA journal_size_limit = 4194304; PRAGMA temp_store = MEMORY";
	/* In this mode the log's index is kept on the heap, not in a file. */
	static const char for_reading[] = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA query_only = ON";
	struct sqlite *sqlite = HG_NEW(struct sqlite);
	struct stat status;

	sqlite->sql.driver = &driver;
	/* Not by open(): closing any descriptor of the file would drop the locks that SQLite holds on it. */
	if (strcmp(path, HG_SQLITE_IN_MEMORY) != 0 && mknod(path, S_IFREG | 0600, 0) && errno != EEXIST) {
		hg_error_set(&sqlite->sql.err, "%s", strerror(errno));
		return &sqlite->sql;
	}

	int code = open_file(sqlite, path, SQLITE_OPEN_READWRITE);

	if (!code) {
		sqlite3_busy_timeout(sqlite->db, BUSY_MS);
		/* This writes, and can only be chosen before there is a first page. */
		if (!only_reads && !stat(path, &status) && !status.st_size)
			code = sqlite3_exec(sqlite->db, "PRAGMA auto_vacuum = INCREMENTAL", NULL, NULL, NULL);
	}
	if (!code)
		code = sqlite3_exec(sqlite->db, only_reads ? for_reading : for_writing, NULL, NULL, NULL);
	if (code)
		fail(sqlite, code);
	return &sqlite->sql;
}
