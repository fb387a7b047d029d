#include "gateway/state/database/connection.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "gateway/state/database/migrations.h"
#include "gateway/state/database/postgres.h"
#include "gateway/state/database/sqlite.h"

/* It has a descriptor of its own, since the driver may close its one while the loop still polls. */
struct hg_news_watch {
	uv_poll_t poll;
	int fd;
};

void hg_connection_init(struct hg_connection *connection, const char *path, const char *url,
			struct hg_records *records, uv_async_t *wake)
{
	*connection = (struct hg_connection){
		.path = path ? hg_strdup(path) : NULL,
		.url = url ? hg_strdup(url) : NULL,
		.name = url ? hg_postgres_name(url) : hg_strdup(path ? path : "the database"),
		.records = records,
		.wake = wake,
	};
}

void hg_connection_fini(struct hg_connection *connection)
{
	free(connection->name);
	free(connection->url);
	free(connection->path);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
	struct hg_connection *connection = poll->data;

	(void)events;
	if (status < 0 || connection->sql->driver->take_news(connection->sql))
		uv_async_send(connection->wake);
}

void hg_connection_check_news(struct hg_connection *connection)
{
	if (connection->news)
		on_readable(&connection->news->poll, 0, 0);
}

/* If this fails, changes are still fetched at each tick. */
static void watch_news(struct hg_connection *connection)
{
	struct hg_news_watch *news = HG_NEW(struct hg_news_watch);

	news->fd = fcntl(connection->sql->driver->socket(connection->sql), F_DUPFD_CLOEXEC, 0);
	if (news->fd < 0 || uv_poll_init(connection->wake->loop, &news->poll, news->fd)) {
		if (news->fd >= 0)
			close(news->fd);
		free(news);
		return;
	}
	news->poll.data = connection;
	uv_poll_start(&news->poll, UV_READABLE, on_readable);
	connection->news = news;
}

static void free_watch(uv_handle_t *poll)
{
	close(((struct hg_news_watch *)poll)->fd);
	free(poll);
}

void hg_connection_drop(struct hg_connection *connection)
{
	if (connection->news)
		uv_close((uv_handle_t *)&connection->news->poll, free_watch);
	connection->news = NULL;
	if (connection->sql)
		connection->sql->driver->close(connection->sql);
	connection->sql = NULL;
	connection->is_open = false;
}

/* Closing the connection also rolls its transaction back. */
bool hg_connection_fail(struct hg_connection *connection)
{
	const struct hg_sql *sql = connection->sql;

	connection->is_damaged = sql->failure == HG_SQL_DAMAGED;
	if (connection->is_damaged)
		hg_error_set(&connection->trouble,
			     "%s cannot be used (%s) and is left as it is; restore it from a backup, or move "
			     "it away to start with an empty one",
			     connection->name, sql->err.text);
	else
		hg_error_set(&connection->trouble, "cannot write %s: %s", connection->name, sql->err.text);
	connection->retry_ms = hg_steady_us() / 1000 + HG_CONNECTION_RETRY_MS;
	if (connection->path || connection->url)
		hg_connection_drop(connection);
	else
		hg_sql_run(connection->sql, "ROLLBACK");
	return false;
}

static void merge_row(void *user, const struct hg_sql_value *columns)
{
	struct hg_connection *connection = user;
	struct hg_stored_record record = { columns[0].text, columns[1].text, columns[2].text,
					   columns[3].number, false };

	if (record.kind && record.key)
		hg_records_merge(connection->records, &record);
	connection->seen_change = HG_MAX(connection->seen_change, columns[4].number);
}

bool hg_connection_fetch(struct hg_connection *connection)
{
	return HG_SQL_QUERY(
		connection->sql, merge_row, connection,
		"SELECT kind, key, value, time_us, change FROM records WHERE change > $1 ORDER BY change",
		hg_sql_int(connection->seen_change));
}

/* A server may have forgotten deletions while we were away, or have been restored from a backup. */
static bool refresh(struct hg_connection *connection)
{
	struct hg_sql *sql = connection->sql;

	connection->seen_change = 0;
	hg_records_begin_refresh(connection->records);
	if (!hg_sql_run(sql, sql->driver->begin_long_read) || !hg_connection_fetch(connection) ||
	    !hg_sql_run(sql, "COMMIT"))
		return false;
	hg_records_end_refresh(connection->records);
	return true;
}

bool hg_connection_ensure(struct hg_connection *connection)
{
	if (connection->sql || connection->is_damaged)
		return connection->sql;
	connection->sql =
		connection->url
			? hg_postgres_open(connection->url)
			: hg_sqlite_open(connection->path ? connection->path : HG_SQLITE_IN_MEMORY, false);
	connection->is_open = !connection->sql->err.text[0];
	if (!connection->is_open || !hg_migrate(connection->sql) ||
	    !(connection->url ? refresh(connection) : hg_connection_fetch(connection)))
		return hg_connection_fail(connection);
	if (connection->url)
		watch_news(connection);
	return true;
}

bool hg_connection_load_read_only(struct hg_connection *connection, struct hg_error *err)
{
	struct stat status;

	if (stat(connection->path, &status) || !status.st_size)
		return true;
	connection->sql = hg_sqlite_open(connection->path, true);

	int64_t tables = 0;
	bool ok =
		!connection->sql->err.text[0] &&
		HG_SQL_QUERY(connection->sql, hg_sql_store_int, &tables,
			     "SELECT count(*) FROM sqlite_master WHERE name = $1", hg_sql_text("records")) &&
		(!tables || hg_connection_fetch(connection));

	if (!ok)
		hg_error_set(err, "cannot read %s: %s", connection->path, connection->sql->err.text);
	hg_connection_drop(connection);
	return ok;
}
