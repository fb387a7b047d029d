/* Whether the gateway could use its database. Nothing here writes to it or creates it. */
#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/doctor/doctor.h"
#include "gateway/state/database/migrations.h"
#include "gateway/state/database/postgres.h"
#include "gateway/state/database/sqlite.h"

/* A database without the table of counters is new, and the gateway makes its tables. */
static bool has_known_version(struct hg_sql *sql, const char *count_tables, bool *is_new)
{
	int64_t tables = 0;
	bool ok = HG_SQL_QUERY(sql, hg_sql_store_int, &tables, count_tables, hg_sql_text("counters"));

	*is_new = !tables;
	return ok && (!tables || hg_migration_is_possible(sql));
}

/* Since PostgreSQL 15, only a database's owner may do so by default. */
static bool may_create_tables(struct hg_sql *sql)
{
	int64_t may = 0;

	return HG_SQL_QUERY(sql, hg_sql_store_int, &may,
			    "SELECT has_schema_privilege(current_schema(), $1)::int",
			    hg_sql_text("CREATE")) &&
	       (may || hg_fail(&sql->err, "the user may not create tables, as the database's owner may"));
}

static void check_postgres(struct hg_doctor *doctor, const char *url)
{
	struct hg_error err;

	if (!hg_postgres_check_url(url, &err)) {
		hg_doctor_report(doctor, "database", false, "%s; correct state.database", err.text);
		return;
	}

	struct hg_sql *sql = hg_postgres_open(url);
	char *name = hg_postgres_name(url);
	bool is_new;

	if (!sql->err.text[0] && has_known_version(sql, "SELECT count(to_regclass($1))", &is_new) &&
	    (!is_new || may_create_tables(sql)))
		hg_doctor_report(doctor, "database", true, "%s answers", name);
	else
		hg_doctor_report(doctor, "database", false, "%s: %s; %s", name, sql->err.text,
				 sql->failure == HG_SQL_DAMAGED ? "upgrade hygate"
								: "check the server and state.database");
	free(name);
	sql->driver->close(sql);
}

static void check_sqlite(struct hg_doctor *doctor, const char *path)
{
	if (access(path, R_OK | W_OK)) {
		if (errno == ENOENT)
			hg_doctor_report(doctor, "database", true, "the gateway makes %s when it starts",
					 path);
		else
			hg_doctor_report(doctor, "database", false, "%s: %s; give it to the gateway's user",
					 path, strerror(errno));
		return;
	}

	struct hg_sql *sql = hg_sqlite_inspect(path);
	int64_t faults = 0;
	bool is_new;

	if (sql->err.text[0] ||
	    !has_known_version(sql, "SELECT count(*) FROM sqlite_master WHERE name = $1", &is_new) ||
	    !HG_SQL_QUERY(sql, hg_sql_store_int, &faults,
			  "SELECT count(*) FROM pragma_quick_check WHERE quick_check <> $1",
			  hg_sql_text("ok")) ||
	    faults)
		hg_doctor_report(
			doctor, "database", false, "%s: %s; %s", path,
			faults ? "it is damaged" : sql->err.text,
			faults || sql->failure == HG_SQL_DAMAGED
				? "restore a backup, or move it away to start without its bans and history"
				: "check the disk, and close other programs that have it open");
	else
		hg_doctor_report(doctor, "database", true, "%s is sound", path);
	sql->driver->close(sql);
}

void hg_doctor_check_database(struct hg_doctor *doctor)
{
	if (doctor->config->database) {
		check_postgres(doctor, doctor->config->database);
	} else if (doctor->config->state_dir) {
		char *path = hg_format("%s/state.db", doctor->config->state_dir);

		check_sqlite(doctor, path);
		free(path);
	}
}
