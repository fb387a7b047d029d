/* The database thread's connection. It is made when it is needed, brings the stored records into the copy,
 * and is dropped after a failure. For database.c only. */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "gateway/state/database/records.h"
#include "gateway/state/database/sql.h"

enum { HG_CONNECTION_RETRY_MS = 1000 };

struct hg_connection {
	char *path; /* SQLite's file, or NULL */
	char *url;  /* PostgreSQL's, or NULL; it has the password */
	char *name;
	struct hg_records *records;
	uv_async_t *wake; /* is sent when the server has news, or has gone */

	atomic_bool is_open; /* for any thread; it is set before the first record is loaded */

	struct hg_sql *sql;      /* NULL while there is no connection */
	struct hg_error trouble; /* why it cannot be written, or empty */
	bool is_damaged;
	uint64_t retry_ms; /* by the steady clock, when the next attempt after a failure is due */

	/* private */
	struct hg_news_watch *news; /* NULL unless a server is connected */
	int64_t seen_change;
};

/* With neither a path nor a URL, the database is in memory. This does not connect yet. */
void hg_connection_init(struct hg_connection *connection, const char *path, const char *url,
			struct hg_records *records, uv_async_t *wake);
/* Call hg_connection_drop() first. */
void hg_connection_fini(struct hg_connection *connection);

/* Unless it is connected, this connects, migrates and loads the records. `trouble` says why it could not. */
bool hg_connection_ensure(struct hg_connection *connection);
void hg_connection_drop(struct hg_connection *connection);
/* Call this after a statement has failed. It rolls the transaction back, sets `trouble` and returns false. */
bool hg_connection_fail(struct hg_connection *connection);

/* Merges what has been committed since the last call into the records. */
bool hg_connection_fetch(struct hg_connection *connection);
/* Sends `wake` if news came during a statement, which leaves the socket unreadable. */
void hg_connection_check_news(struct hg_connection *connection);
/* Loads the records of a file that cannot be written, since a gateway must not start without its bans. */
bool hg_connection_load_read_only(struct hg_connection *connection, struct hg_error *err);
