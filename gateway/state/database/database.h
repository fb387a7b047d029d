/* The database, on a thread of its own. It keeps a copy of the records (records.h) in step with what is
 * stored, writes what others queue, and answers questions about the past. While it cannot be written, as on a
 * full disk, changes wait in memory and it tries again each second. */
#pragma once

#include <sys/queue.h>

#include "gateway/state/database/records.h"
#include "gateway/state/database/sql.h"

/* Rows that wait to be written. More are dropped, with a warning. */
enum { HG_DATABASE_QUEUE_BYTES = 64 << 20 };

struct hg_database;

/* Runs statements on the database's thread. It returns false as soon as one fails, and may be called again.
 */
typedef bool hg_database_fn(void *user, struct hg_sql *sql);

/* Loads the records into the copy, which outlives it. With NULL for the path, the database is in memory and
 * lasts for this run. NULL, naming the file, if that is damaged or of a later version, or if it is there and
 * cannot be read; it is then left alone. One that cannot be written is only a warning. */
struct hg_database *hg_database_open(const char *path, struct hg_records *records, struct hg_error *err);
/* The same for PostgreSQL, by a checked URL (postgres.h). If the server is away, the records come from the
 * cache in `folder`, which may be NULL. Without a cache that is an error, since no ban would be known. */
struct hg_database *hg_database_connect(const char *url, const char *folder, struct hg_records *records,
					struct hg_error *err);
/* Writes what waits, if it can, and otherwise leaves the rows in the backlog (backlog.h). Takes NULL. */
void hg_database_close(struct hg_database *database);

/* The start of a heap block that has what `write` needs. `write` gets the block. */
struct hg_database_row {
	hg_database_fn *write;
	size_t bytes; /* of the block */

	/* private */
	STAILQ_ENTRY(hg_database_row) entry;
};

/* From any thread, without waiting. The row is written inside a transaction, in order, within a fraction of a
 * second, and then freed. If the answer to a commit is lost it is written again, which must change nothing.
 * It may be written to the backlog instead, which passes on only the table of history. */
void hg_database_add(struct hg_database *database, struct hg_database_row *row);

/* From any thread, without waiting: whether the last attempt to write has worked. */
bool hg_database_is_usable(const struct hg_database *database);

/* These wait for the database, a few seconds at most, so they are not for a worker. While a server is known
 * to be away they fail at once. */

/* Writes all that waits. False, saying why, if it cannot; it is then written as soon as it can be. */
bool hg_database_save(struct hg_database *database, struct hg_error *err);
/* The same, and then it leaves no copy of what was deleted in the database's files. */
bool hg_database_erase(struct hg_database *database, struct hg_error *err);
/* Writes what waits, if it can, and then runs the job: as it is, or inside a transaction. */
bool hg_database_read(struct hg_database *database, hg_database_fn *job, void *user, struct hg_error *err);
bool hg_database_write(struct hg_database *database, hg_database_fn *job, void *user, struct hg_error *err);

/* Upkeep, such as pruning or an import. The task runs inside a transaction, at once and then every period. A
 * task that sets *has_more runs again after whatever else waits. `user` lasts until the database is closed.
 */
typedef bool hg_database_task_fn(void *user, struct hg_sql *sql, bool *has_more);
void hg_database_schedule(struct hg_database *database, hg_database_task_fn *task, void *user,
			  uint64_t period_ms);
