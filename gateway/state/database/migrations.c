#include "gateway/state/database/migrations.h"

#include <inttypes.h>

/* A released step never changes. A change of the tables is a new step, with the next version. */
static const struct {
	int64_t version;
	const char *statement;
} steps[] = {
	{ 1, "INSERT INTO counters VALUES ('change', 0)" },
	/* `change` numbers the transactions in the order of their commits. A deleted record has no value. */
	{ 1,
	  "CREATE TABLE records (kind TEXT NOT NULL, key TEXT NOT NULL, value TEXT, time_us BIGINT NOT NULL, "
	  "origin TEXT NOT NULL, deleted INTEGER NOT NULL, change BIGINT NOT NULL, PRIMARY KEY (kind, "
	  "key))" },
	{ 1, "CREATE INDEX records_by_change ON records (change)" },
	/* `entry` is the row as JSON, and the other columns serve to find and to prune it. A row that `stays`
	 * is a sanction. The counter is the sum of `bytes`. */
	{ 1, "CREATE TABLE history (stays INTEGER NOT NULL, time_us BIGINT NOT NULL, id BIGINT NOT NULL, "
	     "bytes BIGINT NOT NULL, event TEXT NOT NULL, uuid TEXT, name TEXT, ip TEXT, folded_text TEXT, "
	     "entry TEXT NOT NULL, PRIMARY KEY (stays, time_us, id))" },
	{ 1, "CREATE INDEX history_by_uuid ON history (uuid, time_us, id) WHERE uuid IS NOT NULL" },
	{ 1, "CREATE INDEX history_by_name ON history (name, time_us, id) WHERE name IS NOT NULL" },
	{ 1, "CREATE INDEX history_by_ip ON history (ip, time_us, id) WHERE ip IS NOT NULL" },
	{ 1, "INSERT INTO counters VALUES ('history_bytes', 0)" },
};

static bool read_version(struct hg_sql *sql, int64_t *version)
{
	return HG_SQL_QUERY(sql, hg_sql_store_int, version, "SELECT value FROM counters WHERE name = $1",
			    hg_sql_text("version"));
}

static bool is_known(struct hg_sql *sql, int64_t version)
{
	int64_t latest = steps[HG_COUNT(steps) - 1].version;

	if (version <= latest)
		return true;
	sql->failure = HG_SQL_DAMAGED;
	return hg_fail(&sql->err, "it is of version %" PRId64 ", and this hygate knows up to %" PRId64,
		       version, latest);
}

bool hg_migration_is_possible(struct hg_sql *sql)
{
	int64_t version = 0;

	return read_version(sql, &version) && is_known(sql, version);
}

static bool apply_steps(struct hg_sql *sql, int64_t latest)
{
	int64_t version = 0;

	if (!hg_sql_run(
		    sql,
		    "CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL)") ||
	    !read_version(sql, &version) || !is_known(sql, version))
		return false;
	for (size_t i = 0; i < HG_COUNT(steps); i++)
		if (steps[i].version > version && !hg_sql_run(sql, steps[i].statement))
			return false;
	return HG_SQL_RUN(
		sql,
		"INSERT INTO counters VALUES ('version', $1) ON CONFLICT (name) DO UPDATE SET value = $1",
		hg_sql_int(latest));
}

bool hg_migrate(struct hg_sql *sql)
{
	int64_t version = 0, latest = steps[HG_COUNT(steps) - 1].version;

	/* The usual start writes nothing, so it waits for no other process and needs no room on the disk. */
	if (read_version(sql, &version) ? version == latest : sql->failure == HG_SQL_DAMAGED)
		return version == latest;
	return hg_sql_run(sql, sql->driver->begin) && apply_steps(sql, latest) && hg_sql_run(sql, "COMMIT");
}
