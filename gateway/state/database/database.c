#include "gateway/state/database/database.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/runtime/settled_clock.h"
#include "base/runtime/thread.h"
#include "gateway/state/database/backlog.h"
#include "gateway/state/database/cache.h"
#include "gateway/state/database/changes.h"
#include "gateway/state/database/connection.h"
#include "gateway/state/database/erasure.h"

enum {
	TICK_MS = 200,
	UPKEEP_RETRY_MS = 5 * HG_CONNECTION_RETRY_MS,
	/* Of one transaction, so that it keeps no other process waiting for long. */
	BATCH = 10000,
	REMOTE_BATCH = 250,
	PURGE_MS = 3600000,
};

struct task {
	hg_database_task_fn *run;
	void *user;
	uint64_t period_ms, due_ms;
};

struct hg_database {
	char *origin;
	struct hg_records *records;
	struct hg_thread *thread;
	uv_async_t wake;

	/* Any thread's. */
	pthread_mutex_t lock;
	struct hg_database_rows queued;
	size_t queued_bytes, dropped;
	struct hg_error outage; /* why it is unusable */

	atomic_bool is_unusable;

	/* The database thread's. */
	struct hg_connection connection; /* any thread may read its path, URL and name */
	struct hg_cache *cache;          /* or NULL */
	struct hg_backlog *backlog;      /* or NULL */
	uv_timer_t timer;
	struct hg_database_rows writing;
	uint64_t erase_ms; /* when the files are next erased, or 0 */
	struct task *tasks;
	size_t task_count;
};

static uint64_t now_ms(void)
{
	return hg_steady_us() / 1000;
}

static bool write_records(struct hg_database *database, const struct hg_stored_record *records, size_t count)
{
	int64_t change = 0;
	bool ok = !count || hg_change_begin(database->connection.sql, &change);

	for (size_t i = 0; ok && i < count; i++)
		ok = hg_change_write(database->connection.sql, change, database->origin, &records[i]);
	return ok;
}

static bool purge_deleted(void *user, struct hg_sql *sql, bool *has_more)
{
	int64_t before_us = hg_settled_us() - HG_TOMBSTONE_US;

	*has_more = false;
	hg_records_forget_deleted(((struct hg_database *)user)->records, before_us);
	return HG_SQL_RUN(sql, "DELETE FROM records WHERE deleted = 1 AND time_us < $1",
			  hg_sql_int(before_us));
}

static void set_usable(struct hg_database *database, bool is_usable)
{
	pthread_mutex_lock(&database->lock);
	if (!is_usable)
		database->outage = database->connection.trouble;
	database->is_unusable = !is_usable;
	pthread_mutex_unlock(&database->lock);
}

/* From any thread. A server that is away is tried by the timer alone, since each attempt may take seconds.
 * Once it answers, a call waits for the catching up, whose effects its caller may have seen already. */
static bool is_away(struct hg_database *database, struct hg_error *err)
{
	pthread_mutex_lock(&database->lock);

	bool is_away = database->connection.url && database->is_unusable && !database->connection.is_open;

	if (is_away)
		*err = database->outage;
	pthread_mutex_unlock(&database->lock);
	return is_away;
}

static void take_queued(struct hg_database *database)
{
	pthread_mutex_lock(&database->lock);
	STAILQ_CONCAT(&database->writing, &database->queued);

	size_t dropped = database->dropped;

	database->dropped = 0;
	pthread_mutex_unlock(&database->lock);
	if (dropped)
		hg_log(HG_WARNING, "%zu rows of history are lost: over %d MiB wait for %s", dropped,
		       HG_DATABASE_QUEUE_BYTES >> 20, database->connection.name);
}

/* Frees the rows that are being written, up to `kept`, which may be NULL. */
static void free_rows(struct hg_database *database, const struct hg_database_row *kept)
{
	size_t bytes = 0;

	for (struct hg_database_row *row; (row = STAILQ_FIRST(&database->writing)) != kept; free(row)) {
		STAILQ_REMOVE_HEAD(&database->writing, entry);
		bytes += row->bytes;
	}
	pthread_mutex_lock(&database->lock);
	database->queued_bytes -= bytes;
	pthread_mutex_unlock(&database->lock);
}

static size_t batch_size(const struct hg_database *database)
{
	return database->connection.url ? REMOTE_BATCH : BATCH;
}

/* Moves the rows that wait from memory to the backlog, if it takes them. */
static void defer_rows(struct hg_database *database)
{
	take_queued(database);
	if (database->backlog && !STAILQ_EMPTY(&database->writing) &&
	    hg_backlog_add(database->backlog, &database->writing))
		free_rows(database, NULL);
}

static enum hg_backlog_result move_backlog(struct hg_database *database)
{
	return database->backlog
		       ? hg_backlog_move(database->backlog, database->connection.sql, batch_size(database))
		       : HG_BACKLOG_EMPTY;
}

/* A long backlog is written a batch at a time, after whatever else waits. */
static bool catch_up(struct hg_database *database)
{
	enum hg_backlog_result result = move_backlog(database);

	if (result == HG_BACKLOG_MOVED)
		uv_async_send(&database->wake);
	return result != HG_BACKLOG_REFUSED || hg_connection_fail(&database->connection);
}

/* A job that deletes rows must find them all, or those of the backlog would appear after it. */
static bool empty_backlog(struct hg_database *database)
{
	enum hg_backlog_result result;

	do
		result = move_backlog(database);
	while (result == HG_BACKLOG_MOVED);
	if (result == HG_BACKLOG_STUCK)
		hg_error_set(&database->connection.sql->err, "its backlog cannot be used; see the log");
	return result == HG_BACKLOG_EMPTY;
}

/* Writes one transaction. *has_more says whether that has left something. */
static bool write_batch(struct hg_database *database, bool *has_more)
{
	struct hg_sql *sql = database->connection.sql;
	size_t record_count, row_count = 0, batch = batch_size(database);
	struct hg_stored_record *records = hg_records_take_unsaved(database->records, batch, &record_count);
	struct hg_database_row *row = STAILQ_FIRST(&database->writing);

	*has_more = false;
	if (!record_count && !row)
		return true;

	bool ok = hg_sql_run(sql, sql->driver->begin) && write_records(database, records, record_count);

	for (; ok && row && row_count < batch; row = STAILQ_NEXT(row, entry), row_count++)
		ok = row->write(row, sql);
	ok = ok && hg_sql_run(sql, "COMMIT");
	*has_more = row || record_count == batch;
	hg_records_finish(database->records, records, record_count, ok);
	if (!ok)
		return hg_connection_fail(&database->connection);
	free_rows(database, row);
	return true;
}

/* Takes up other processes' changes, and writes our own. The log hears when that stops or starts to work. */
static bool synchronize(struct hg_database *database)
{
	struct hg_connection *connection = &database->connection;
	bool was_troubled = connection->trouble.text[0], was_damaged = connection->is_damaged,
	     has_more = true;

	take_queued(database);

	bool ok = hg_connection_ensure(connection);

	while (ok && has_more)
		ok = (hg_connection_fetch(connection) || hg_connection_fail(connection)) &&
		     write_batch(database, &has_more);
	ok = ok && catch_up(database);
	set_usable(database, ok);
	if (ok && was_troubled)
		hg_log(HG_INFO, "%s can be used again, and every change is saved", connection->name);
	else if (!ok && (!was_troubled || was_damaged != connection->is_damaged))
		hg_log(HG_ERROR, "%s; changes are in force, but unsaved", connection->trouble.text);
	if (ok)
		connection->trouble.text[0] = 0;
	return ok;
}

static bool run_task(struct hg_database *database, struct task *task)
{
	struct hg_connection *connection = &database->connection;
	struct hg_sql *sql = connection->sql;
	bool has_more = false;
	bool ok = hg_sql_run(sql, sql->driver->begin) && task->run(task->user, sql, &has_more) &&
		  hg_sql_run(sql, "COMMIT");

	task->due_ms = now_ms() + (!ok ? UPKEEP_RETRY_MS : has_more ? 0 : task->period_ms);
	if (ok && has_more)
		uv_async_send(&database->wake);
	if (ok)
		return true;
	hg_connection_fail(connection);
	/* Upkeep that has to wait loses nothing, so only damage is trouble. */
	hg_log(connection->is_damaged ? HG_ERROR : HG_DEBUG, "%s", connection->trouble.text);
	if (!connection->is_damaged)
		connection->trouble.text[0] = 0;
	return false;
}

static bool erase(void *user, struct hg_sql *sql)
{
	struct hg_database *database = user;
	bool ok = database->cache && !hg_cache_erase(database->cache)
			  ? hg_fail(&sql->err, "its local copy cannot be written")
			  : hg_sql_erase(sql) && hg_erasure_end(sql);

	database->erase_ms = ok ? 0 : now_ms() + UPKEEP_RETRY_MS;
	return ok;
}

static bool advance_erasures(void *user, struct hg_sql *sql, bool *has_more)
{
	struct hg_database *database = user;
	bool is_due = false, ok = hg_erasure_advance(sql, hg_unix_us(), &is_due);

	*has_more = false;
	if (is_due && !database->erase_ms)
		database->erase_ms = now_ms();
	return ok;
}

static void work(struct hg_database *database)
{
	struct hg_connection *connection = &database->connection;
	bool ok = now_ms() >= connection->retry_ms && synchronize(database);

	for (size_t i = 0; ok && i < database->task_count; i++)
		if (now_ms() >= database->tasks[i].due_ms)
			ok = run_task(database, &database->tasks[i]);
	if (ok && database->erase_ms && now_ms() >= database->erase_ms && erase(database, connection->sql))
		hg_log(HG_INFO, "%s no longer holds a copy of what was deleted", connection->name);
	if (database->cache)
		hg_cache_update(database->cache);
	/* Beside a file, the backlog would take the room that the file itself is waiting for. */
	if (connection->url && database->is_unusable)
		defer_rows(database);
	hg_connection_check_news(connection);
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

	call->ok = !is_away(call->database, call->err) &&
		   (synchronize(call->database) ||
		    hg_fail(call->err, "%s", call->database->connection.trouble.text));
}

static void run_job(void *arg)
{
	struct call *call = arg;
	struct hg_database *database = call->database;
	struct hg_connection *connection = &database->connection;

	if (now_ms() >= connection->retry_ms)
		synchronize(database);
	if (is_away(database, call->err))
		return;
	if (!hg_connection_ensure(connection)) {
		*call->err = connection->trouble;
		return;
	}

	struct hg_sql *sql = connection->sql;

	call->ok = (!call->writes || (empty_backlog(database) && hg_sql_run(sql, sql->driver->begin))) &&
		   call->job(call->user, sql) && (!call->writes || hg_sql_run(sql, "COMMIT"));
	if (call->ok)
		return;
	hg_error_set(call->err, "%s: %s", connection->name, sql->err.text);
	hg_connection_fail(connection);
	hg_log(HG_ERROR, "%s", connection->is_damaged ? connection->trouble.text : call->err->text);
}

static bool call_thread(hg_job_fn *there, struct call call)
{
	if (!is_away(call.database, call.err))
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

bool hg_database_erase(struct hg_database *database, struct hg_error *err)
{
	return hg_database_save(database, err) && hg_database_read(database, erase, database, err);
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
	free(arg);
	uv_async_send(&database->wake);
}

void hg_database_schedule(struct hg_database *database, hg_database_task_fn *task, void *user,
			  uint64_t period_ms)
{
	struct scheduling *scheduling = HG_NEW(struct scheduling);

	*scheduling = (struct scheduling){ database, { task, user, period_ms, 0 } };
	hg_thread_post(database->thread, schedule, scheduling);
}

/* Opening and closing */

static bool load_cached(struct hg_database *database, struct hg_error *err)
{
	set_usable(database, false);
	return (database->cache && hg_cache_was_loaded(database->cache)) ||
	       hg_fail(err, "%s; this gateway has no local copy of it to start from",
		       database->connection.trouble.text);
}

static void begin(void *arg)
{
	struct call *call = arg;
	struct hg_database *database = call->database;
	struct hg_connection *connection = &database->connection;
	uv_loop_t *loop = hg_thread_loop(database->thread);

	uv_async_init(loop, &database->wake, on_wake);
	uv_timer_init(loop, &database->timer);
	database->wake.data = database->timer.data = database;
	call->ok = hg_connection_ensure(connection);
	if (connection->is_damaged || (!call->ok && !connection->path && !connection->url))
		*call->err = connection->trouble;
	else if (!call->ok &&
		 (call->ok = connection->url ? load_cached(database, call->err)
					     : hg_connection_load_read_only(connection, call->err)))
		hg_log(HG_WARNING, "%s; changes will be in force, and saved as soon as they can be",
		       connection->trouble.text);
	connection->is_damaged |= !call->ok;
	if (call->ok)
		uv_timer_start(&database->timer, on_timer, TICK_MS, TICK_MS);
}

static struct hg_database *open_either(const char *path, const char *url, const char *folder,
				       struct hg_records *records, struct hg_error *err)
{
	struct hg_thread *thread = hg_thread_new("hygate-database", err);

	if (!thread)
		return NULL;

	struct hg_database *database = HG_NEW(struct hg_database);
	char host[256] = "";

	gethostname(host, sizeof host - 1);
	hg_connection_init(&database->connection, path, url, records, &database->wake);
	database->cache = folder ? hg_cache_open(folder, database->connection.name, records) : NULL;
	if (database->cache || path)
		database->backlog = hg_backlog_new(path ? path : hg_cache_path(database->cache));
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
	hg_database_schedule(database, advance_erasures, database, UPKEEP_RETRY_MS);
	return database;
}

struct hg_database *hg_database_open(const char *path, struct hg_records *records, struct hg_error *err)
{
	return open_either(path, NULL, NULL, records, err);
}

struct hg_database *hg_database_connect(const char *url, const char *folder, struct hg_records *records,
					struct hg_error *err)
{
	struct hg_database *database = open_either(NULL, url, folder, records, err);
	char *former = database && folder ? hg_format("%s/state.db", folder) : NULL;

	if (former && !hg_cache_was_loaded(database->cache) && !access(former, F_OK))
		hg_log(HG_WARNING,
		       "%s is not used with state.database; `hygate state copy` takes its bans, staff and "
		       "history there",
		       former);
	free(former);
	return database;
}

static void end(void *arg)
{
	struct hg_database *database = arg;
	struct hg_connection *connection = &database->connection;
	bool has_failed = !connection->is_damaged && !synchronize(database);
	bool is_cached = database->cache && hg_cache_update(database->cache);

	if (has_failed)
		hg_log(HG_ERROR, "%s; %s", connection->trouble.text,
		       is_cached ? "unsaved changes are kept for the next start"
				 : "any changes that were unsaved are lost");
	defer_rows(database);
	if (!STAILQ_EMPTY(&database->writing))
		hg_log(HG_ERROR, "the history that still waited for %s is lost", connection->name);
	hg_connection_drop(connection);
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
	take_queued(database);
	free_rows(database, NULL);
	pthread_mutex_destroy(&database->lock);
	free(database->tasks);
	free(database->origin);
	hg_backlog_free(database->backlog);
	hg_cache_close(database->cache);
	hg_connection_fini(&database->connection);
	free(database);
}
