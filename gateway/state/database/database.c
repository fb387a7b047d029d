#include "gateway/state/database/database.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/runtime/thread.h"
#include "gateway/state/database/migrations.h"
#include "gateway/state/database/sqlite.h"

enum {
	TICK_MS = 200,
	RETRY_MS = 1000,
	/* Of one transaction, so that it keeps no other process waiting for long. */
	BATCH = 10000,
	PURGE_MS = 3600000,
};
/* A deletion is remembered this long, for other processes that have yet to hear of it. */
#define TOMBSTONE_US (INT64_C(7) * 86400 * 1000000)

STAILQ_HEAD(rows, hg_database_row);

struct task {
	hg_database_task_fn *run;
	void *user;
	uint64_t period_ms, due_ms;
};

struct hg_database {
	char *path; /* NULL in memory */
	char *origin;
	struct hg_records *records;
	struct hg_thread *thread;
	uv_async_t wake;

	/* Any thread's. */
	pthread_mutex_t lock;
	struct rows queued;
	size_t queued_bytes, dropped;

	atomic_bool is_unusable;

	/* The database thread's. */
	struct hg_sql *sql; /* NULL while there is no connection */
	uv_timer_t timer;
	struct rows writing;
	int64_t seen_change;
	struct hg_error trouble; /* why it cannot be written, or empty */
	bool is_damaged;
	uint64_t retry_ms;
	struct task *tasks;
	size_t task_count;
};

static const char *name_of(const struct hg_database *database)
{
	return database->path ? database->path : "the database";
}

static uint64_t now_ms(void)
{
	return hg_steady_us() / 1000;
}

static void disconnect(struct hg_database *database)
{
	if (database->sql)
		database->sql->driver->close(database->sql);
	database->sql = NULL;
}

/* Closing the connection also rolls its transaction back. Returns false. */
static bool note_failure(struct hg_database *database)
{
	const struct hg_sql *sql = database->sql;

	database->is_damaged = sql->failure == HG_SQL_DAMAGED;
	if (database->is_damaged)
		hg_error_set(&database->trouble,
			     "%s cannot be used (%s) and is left as it is; restore it from a backup, or move "
			     "it away to "
			     "start with an empty one",
			     name_of(database), sql->err.text);
	else
		hg_error_set(&database->trouble, "cannot write %s: %s", name_of(database), sql->err.text);
	database->retry_ms = now_ms() + RETRY_MS;
	if (database->path)
		disconnect(database);
	else
		hg_sql_run(database->sql, "ROLLBACK");
	return false;
}

/* Records */

static void merge_row(void *user, const struct hg_sql_value *columns)
{
	struct hg_database *database = user;
	struct hg_stored_record record = { columns[0].text, columns[1].text, columns[2].text,
					   columns[3].number };

	if (record.kind && record.key)
		hg_records_merge(database->records, &record);
	database->seen_change = HG_MAX(database->seen_change, columns[4].number);
}

static bool fetch_changes(struct hg_database *database)
{
	return HG_SQL_QUERY(
		database->sql, merge_row, database,
		"SELECT kind, key, value, time_us, change FROM records WHERE change > $1 ORDER BY change",
		hg_sql_int(database->seen_change));
}

/* The counter's row stays locked until the commit, so changes are numbered in the order in which they appear.
 */
static bool write_records(struct hg_database *database, const struct hg_stored_record *records, size_t count)
{
	struct hg_sql *sql = database->sql;
	int64_t change = 0;
	bool ok =
		!count || (hg_sql_run(sql, "UPDATE counters SET value = value + 1 WHERE name = 'change'") &&
			   HG_SQL_QUERY(sql, hg_sql_store_int, &change,
					"SELECT value FROM counters WHERE name = $1", hg_sql_text("change")));

	for (const struct hg_stored_record *record = records; ok && record < records + count; record++)
		ok = HG_SQL_RUN(sql,
				"INSERT INTO records VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (kind, "
				"key) DO UPDATE "
				"SET value = $3, time_us = $4, origin = $5, deleted = $6, change = $7 "
				"WHERE records.time_us < $4",
				hg_sql_text(record->kind), hg_sql_text(record->key),
				hg_sql_text(record->value), hg_sql_int(record->time_us),
				hg_sql_text(database->origin), hg_sql_int(!record->value),
				hg_sql_int(change));
	return ok;
}

static bool purge_deleted(void *user, struct hg_sql *sql, bool *has_more)
{
	int64_t before_us = hg_unix_us() - TOMBSTONE_US;

	*has_more = false;
	hg_records_forget_deleted(((struct hg_database *)user)->records, before_us);
	return HG_SQL_RUN(sql, "DELETE FROM records WHERE deleted = 1 AND time_us < $1",
			  hg_sql_int(before_us));
}

/* The connection */

static bool ensure_connected(struct hg_database *database)
{
	if (database->sql || database->is_damaged)
		return database->sql;
	database->sql = hg_sqlite_open(database->path ? database->path : HG_SQLITE_IN_MEMORY, false);
	return (!database->sql->err.text[0] && hg_migrate(database->sql) && fetch_changes(database)) ||
	       note_failure(database);
}

/* Writes one transaction. *has_more says whether that has left something. */
static bool write_batch(struct hg_database *database, bool *has_more)
{
	struct hg_sql *sql = database->sql;
	size_t record_count, row_count = 0, bytes = 0;
	struct hg_stored_record *records = hg_records_take_unsaved(database->records, BATCH, &record_count);
	struct hg_database_row *row = STAILQ_FIRST(&database->writing);

	*has_more = false;
	if (!record_count && !row)
		return true;

	bool ok = hg_sql_run(sql, sql->driver->begin) && write_records(database, records, record_count);

	for (; ok && row && row_count < BATCH; row = STAILQ_NEXT(row, entry), row_count++)
		ok = row->write(row, sql);
	ok = ok && hg_sql_run(sql, "COMMIT");
	*has_more = row || record_count == BATCH;
	hg_records_finish(database->records, records, record_count, ok);
	if (!ok)
		return note_failure(database);
	while (row_count--) {
		row = STAILQ_FIRST(&database->writing);
		STAILQ_REMOVE_HEAD(&database->writing, entry);
		bytes += row->bytes;
		free(row);
	}
	pthread_mutex_lock(&database->lock);
	database->queued_bytes -= bytes;
	pthread_mutex_unlock(&database->lock);
	return true;
}

/* Takes up other processes' changes, and writes our own. The log hears when that stops or starts to work. */
static bool synchronize(struct hg_database *database)
{
	bool was_troubled = database->trouble.text[0], was_damaged = database->is_damaged, has_more = true;

	pthread_mutex_lock(&database->lock);
	STAILQ_CONCAT(&database->writing, &database->queued);

	size_t dropped = database->dropped;

	database->dropped = 0;
	pthread_mutex_unlock(&database->lock);
	if (dropped)
		hg_log(HG_WARNING, "%zu rows of history are lost: over %d MiB wait for %s", dropped,
		       HG_DATABASE_QUEUE_BYTES >> 20, name_of(database));

	bool ok = ensure_connected(database) && (fetch_changes(database) || note_failure(database));

	while (ok && has_more)
		ok = write_batch(database, &has_more);
	database->is_unusable = !ok;
	if (ok && was_troubled)
		hg_log(HG_INFO, "%s can be used again, and every change is saved", name_of(database));
	else if (!ok && (!was_troubled || was_damaged != database->is_damaged))
		hg_log(HG_ERROR, "%s; changes are in force, but unsaved", database->trouble.text);
	if (ok)
		database->trouble.text[0] = 0;
	return ok;
}

static bool run_task(struct hg_database *database, struct task *task)
{
	struct hg_sql *sql = database->sql;
	bool has_more = false;
	bool ok = hg_sql_run(sql, sql->driver->begin) && task->run(task->user, sql, &has_more) &&
		  hg_sql_run(sql, "COMMIT");

	task->due_ms = now_ms() + (!ok ? 5 * RETRY_MS : has_more ? 0 : task->period_ms);
	if (ok && has_more)
		uv_async_send(&database->wake);
	if (ok)
		return true;
	note_failure(database);
	/* Upkeep that has to wait loses nothing, so only damage is trouble. */
	hg_log(database->is_damaged ? HG_ERROR : HG_DEBUG, "%s", database->trouble.text);
	if (!database->is_damaged)
		database->trouble.text[0] = 0;
	return false;
}

static void work(struct hg_database *database)
{
	bool ok = now_ms() >= database->retry_ms && synchronize(database);

	for (size_t i = 0; ok && i < database->task_count; i++)
		if (now_ms() >= database->tasks[i].due_ms)
			ok = run_task(database, &database->tasks[i]);
}

static void on_timer(uv_timer_t *timer)
{
	work(timer->data);
}

static void on_wake(uv_async_t *wake)
{
	work(wake->data);
}

static void on_unsaved(void *database)
{
	uv_async_send(&((struct hg_database *)database)->wake);
}

/* Calls from other threads */

struct call {
	struct hg_database *database;
	hg_database_fn *job;
	void *user;
	bool writes, ok;
	struct hg_error *err;
};

static void save(void *arg)
{
	struct call *call = arg;

	call->ok = synchronize(call->database) || hg_fail(call->err, "%s", call->database->trouble.text);
}

static void run_job(void *arg)
{
	struct call *call = arg;
	struct hg_database *database = call->database;

	if (now_ms() >= database->retry_ms)
		synchronize(database);
	if (!ensure_connected(database)) {
		*call->err = database->trouble;
		return;
	}

	struct hg_sql *sql = database->sql;

	call->ok = (!call->writes || hg_sql_run(sql, sql->driver->begin)) && call->job(call->user, sql) &&
		   (!call->writes || hg_sql_run(sql, "COMMIT"));
	if (call->ok)
		return;
	hg_error_set(call->err, "%s: %s", name_of(database), sql->err.text);
	note_failure(database);
	hg_log(HG_ERROR, "%s", database->is_damaged ? database->trouble.text : call->err->text);
}

static bool call_thread(hg_job_fn *there, struct call call)
{
	hg_thread_call(call.database->thread, there, &call);
	return call.ok;
}

bool hg_database_is_usable(const struct hg_database *database)
{
	return !database->is_unusable;
}

bool hg_database_save(struct hg_database *database, struct hg_error *err)
{
	return call_thread(save, (struct call){ .database = database, .err = err });
}

bool hg_database_read(struct hg_database *database, hg_database_fn *job, void *user, struct hg_error *err)
{
	return call_thread(run_job,
			   (struct call){ .database = database, .job = job, .user = user, .err = err });
}

bool hg_database_write(struct hg_database *database, hg_database_fn *job, void *user, struct hg_error *err)
{
	return call_thread(
		run_job,
		(struct call){ .database = database, .job = job, .user = user, .writes = true, .err = err });
}

static bool erase(void *user, struct hg_sql *sql)
{
	(void)user;
	return !sql->driver->erase || hg_sql_run(sql, sql->driver->erase);
}

bool hg_database_erase(struct hg_database *database, struct hg_error *err)
{
	return hg_database_save(database, err) && hg_database_read(database, erase, NULL, err);
}

void hg_database_add(struct hg_database *database, struct hg_database_row *row)
{
	pthread_mutex_lock(&database->lock);
	if (database->queued_bytes + row->bytes > HG_DATABASE_QUEUE_BYTES) {
		database->dropped++;
		free(row);
	} else {
		database->queued_bytes += row->bytes;
		STAILQ_INSERT_TAIL(&database->queued, row, entry);
	}
	pthread_mutex_unlock(&database->lock);
}

struct scheduling {
	struct hg_database *database;
	struct task task;
};

static void schedule(void *arg)
{
	struct hg_database *database = ((struct scheduling *)arg)->database;

	HG_APPEND(database->tasks, database->task_count, ((struct scheduling *)arg)->task);
	uv_async_send(&database->wake);
}

void hg_database_schedule(struct hg_database *database, hg_database_task_fn *task, void *user,
			  uint64_t period_ms)
{
	hg_thread_call(database->thread, schedule,
		       &(struct scheduling){ database, { task, user, period_ms, 0 } });
}

/* Opening and closing */

/* A gateway must not start without its bans, so a file that cannot be written is at least read. */
static bool load_read_only(struct hg_database *database, struct hg_error *err)
{
	struct stat status;

	if (stat(database->path, &status) || !status.st_size)
		return true;
	database->sql = hg_sqlite_open(database->path, true);

	int64_t tables = 0;
	bool ok =
		!database->sql->err.text[0] &&
		HG_SQL_QUERY(database->sql, hg_sql_store_int, &tables,
			     "SELECT count(*) FROM sqlite_master WHERE name = $1", hg_sql_text("records")) &&
		(!tables || fetch_changes(database));

	if (!ok)
		hg_error_set(err, "cannot read %s: %s", database->path, database->sql->err.text);
	disconnect(database);
	return ok;
}

static void begin(void *arg)
{
	struct call *call = arg;
	struct hg_database *database = call->database;
	uv_loop_t *loop = hg_thread_loop(database->thread);

	uv_async_init(loop, &database->wake, on_wake);
	uv_timer_init(loop, &database->timer);
	database->wake.data = database->timer.data = database;
	call->ok = ensure_connected(database);
	if (database->is_damaged || (!call->ok && !database->path))
		*call->err = database->trouble;
	else if (!call->ok && (call->ok = load_read_only(database, call->err)))
		hg_log(HG_WARNING, "%s; changes will be in force, and saved as soon as they can be",
		       database->trouble.text);
	database->is_damaged |= !call->ok;
	if (call->ok)
		uv_timer_start(&database->timer, on_timer, TICK_MS, TICK_MS);
}

struct hg_database *hg_database_open(const char *path, struct hg_records *records, struct hg_error *err)
{
	struct hg_thread *thread = hg_thread_new("hygate-database", err);

	if (!thread)
		return NULL;

	struct hg_database *database = HG_NEW(struct hg_database);
	char host[256] = "";

	gethostname(host, sizeof host - 1);
	database->path = path ? hg_strdup(path) : NULL;
	database->origin = hg_format("%s/%d", host, (int)getpid());
	database->records = records;
	database->thread = thread;
	pthread_mutex_init(&database->lock, NULL);
	STAILQ_INIT(&database->queued);
	STAILQ_INIT(&database->writing);
	if (!call_thread(begin, (struct call){ .database = database, .err = err })) {
		hg_database_close(database);
		return NULL;
	}
	hg_records_on_unsaved(records, on_unsaved, database);
	hg_database_schedule(database, purge_deleted, database, PURGE_MS);
	return database;
}

static void end(void *arg)
{
	struct hg_database *database = arg;

	if (!database->is_damaged && !synchronize(database))
		hg_log(HG_ERROR, "%s; any changes that were unsaved are lost", database->trouble.text);
	disconnect(database);
	uv_close((uv_handle_t *)&database->wake, NULL);
	uv_close((uv_handle_t *)&database->timer, NULL);
}

void hg_database_close(struct hg_database *database)
{
	if (!database)
		return;
	hg_records_on_unsaved(database->records, NULL, NULL);
	hg_thread_call(database->thread, end, database);
	hg_thread_free(database->thread);
	STAILQ_CONCAT(&database->writing, &database->queued);
	for (struct hg_database_row *row; (row = STAILQ_FIRST(&database->writing));) {
		STAILQ_REMOVE_HEAD(&database->writing, entry);
		free(row);
	}
	pthread_mutex_destroy(&database->lock);
	free(database->tasks);
	free(database->origin);
	free(database->path);
	free(database);
}
