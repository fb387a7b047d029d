/* One connection to a database, behind a thin driver. Statements are written once, in the SQL that SQLite and
 * PostgreSQL share, with parameters $1, $2 and so on. Foreign text is only ever a parameter. A connection
 * belongs to one thread, and a call on it ends after a few seconds without progress. */
#pragma once

#include "base/error.h"

/* A parameter or a column. Zeroed, it is NULL. Text is valid UTF-8 without a zero byte. */
struct hg_sql_value {
	enum { HG_SQL_NULL, HG_SQL_INT, HG_SQL_TEXT } type;
	int64_t number;
	const char *text;
};

static inline struct hg_sql_value hg_sql_int(int64_t number)
{
	return (struct hg_sql_value){ .type = HG_SQL_INT, .number = number };
}

/* Takes NULL. */
static inline struct hg_sql_value hg_sql_text(const char *text)
{
	return (struct hg_sql_value){ .type = text ? HG_SQL_TEXT : HG_SQL_NULL, .text = text };
}

enum { HG_SQL_MAX_COLUMNS = 24 };

/* The columns are valid for the call. It must not run another statement. */
typedef void hg_sql_row_fn(void *user, const struct hg_sql_value *columns);

struct hg_sql {
	const struct hg_sql_driver *driver;
	/* Of the last statement that failed. */
	struct hg_error err;
	enum {
		HG_SQL_UNAVAILABLE, /* locked, full or out of reach, so it is worth trying again */
		HG_SQL_DAMAGED,
	} failure;
	int64_t changes; /* rows that the last statement inserted, updated or deleted */
};

struct hg_sql_driver {
	/* Begins a transaction that will write. */
	const char *begin;
	/* NULL, or what begins a transaction that reads for as long as its rows keep coming. */
	const char *begin_long_read;
	/* Either may be NULL. Inside a transaction, `shrink` gives some free space back to the disk. Outside
	 * one, `erase` overwrites the copies of deleted rows that the database's log still has. */
	const char *shrink, *erase;
	/* NULL, or what gives the other connections news when the transaction commits. */
	const char *notify;
	/* `text` must last as long as the connection, since the prepared statement is kept under it. */
	bool (*run)(struct hg_sql *sql, const char *text, const struct hg_sql_value *params, size_t count,
		    hg_sql_row_fn *row, void *user);
	/* Both are NULL without `notify`. News, or the end of the connection, makes the socket readable,
	 * unless it came during a statement. `take_news` says whether there was any, and does not wait. */
	int (*socket)(struct hg_sql *sql);
	bool (*take_news)(struct hg_sql *sql);
	void (*close)(struct hg_sql *sql);
};

#define HG_SQL_PARAMS(...)                                                                                   \
	(const struct hg_sql_value[]){ __VA_ARGS__ },                                                        \
		sizeof((const struct hg_sql_value[]){ __VA_ARGS__ }) / sizeof(struct hg_sql_value)

/* Each runs one statement, and is false if that fails. The last arguments are its parameters. */
#define HG_SQL_QUERY(sql, row, user, text, ...)                                                              \
	(sql)->driver->run(sql, text, HG_SQL_PARAMS(__VA_ARGS__), row, user)
#define HG_SQL_RUN(sql, text, ...) HG_SQL_QUERY(sql, NULL, NULL, text, __VA_ARGS__)

static inline bool hg_sql_run(struct hg_sql *sql, const char *text)
{
	return sql->driver->run(sql, text, NULL, 0, NULL, NULL);
}

/* An hg_sql_row_fn that stores the first column in an int64_t. */
static inline void hg_sql_store_int(void *number, const struct hg_sql_value *columns)
{
	*(int64_t *)number = columns[0].number;
}

/* Runs the driver's `erase`. SQLite reports a blocked checkpoint in its row, and not as an error. */
static inline bool hg_sql_erase(struct hg_sql *sql)
{
	int64_t is_blocked = 0;

	if (sql->driver->erase &&
	    !sql->driver->run(sql, sql->driver->erase, NULL, 0, hg_sql_store_int, &is_blocked))
		return false;
	if (!is_blocked)
		return true;
	sql->failure = HG_SQL_UNAVAILABLE;
	return hg_fail(&sql->err, "another program is using it");
}
