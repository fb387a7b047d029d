#include "gateway/state/database/postgres.h"

#include <errno.h>
#include <inttypes.h>
#include <libpq-fe.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"

/* A server that says nothing for this long counts as away. */
enum { SILENCE_MS = 4000 };
enum { OID_INT8 = 20, OID_INT4 = 23, OID_TEXT = 25 };

/* The server gives up on a statement just before we do, and on a frozen gateway that holds the lock. */
static const char session_setup[] = "SET statement_timeout = '3500ms'; "
				    "SET idle_in_transaction_session_timeout = '10s'; LISTEN hygate";

struct postgres {
	struct hg_sql sql;
	PGconn *conn;
};

/* The URL */

static const char *option_of(const PQconninfoOption *options, const char *keyword)
{
	for (; options->keyword; options++)
		if (options->val && !strcmp(options->keyword, keyword))
			return options->val;
	return "";
}

/* Errors from libpq quote the URL, so they are not passed on. A stray @ or / would make it take a part of the
 * password for the host, the port or the database, which later errors do name. */
bool hg_postgres_check_url(const char *url, struct hg_error *err)
{
	if (strncmp(url, "postgresql://", strlen("postgresql://")) != 0 &&
	    strncmp(url, "postgres://", strlen("postgres://")) != 0)
		return hg_fail(err, "expected a URL that starts with postgresql://");

	const char *rest = strstr(url, "//") + 2, *last_at = strrchr(rest, '@');
	PQconninfoOption *options = PQconninfoParse(url, NULL);
	const char *port = options ? option_of(options, "port") : "";
	bool ok = options && (!last_at || last_at == rest + strcspn(rest, "@/?")) &&
		  !port[strspn(port, "0123456789,")];

	PQconninfoFree(options);
	return ok ||
	       hg_fail(err,
		       "the URL is malformed; expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
		       "with %%25 for a %%, %%40 for an @, %%2F for a / and %%3F for a ? in the password");
}

char *hg_postgres_name(const char *url)
{
	PQconninfoOption *options = PQconninfoParse(url, NULL);

	if (!options)
		return hg_strdup("PostgreSQL");

	const char *user = option_of(options, "user"), *port = option_of(options, "port");
	char *name =
		hg_format("postgresql://%s%s%s%s%s/%s", user, user[0] ? "@" : "", option_of(options, "host"),
			  port[0] ? ":" : "", port, option_of(options, "dbname"));

	PQconninfoFree(options);
	return name;
}

/* Statements */

/* Keeps the first line, since the others are hints. */
static bool fail(struct postgres *postgres, const char *message)
{
	postgres->sql.failure = HG_SQL_UNAVAILABLE;
	return hg_fail(&postgres->sql.err, "%.*s", (int)strcspn(message, "\n"), message);
}

/* Sends what is buffered, and waits until PQgetResult() will not block. */
static bool await_result(struct postgres *postgres)
{
	PGconn *conn = postgres->conn;

	for (;;) {
		int unsent = PQflush(conn);

		if (unsent < 0)
			return fail(postgres, PQerrorMessage(conn));
		if (!unsent && !PQisBusy(conn))
			return true;

		struct pollfd socket = { .fd = PQsocket(conn), .events = unsent ? POLLIN | POLLOUT : POLLIN };
		int ready = poll(&socket, 1, SILENCE_MS);

		if (!ready || (ready < 0 && errno != EINTR))
			return fail(postgres, "the server does not answer");
		if (!PQconsumeInput(conn))
			return fail(postgres, PQerrorMessage(conn));
	}
}

static bool send_statement(PGconn *conn, const char *text, const struct hg_sql_value *params, size_t count)
{
	char numbers[HG_SQL_MAX_COLUMNS][24];
	const char *values[HG_SQL_MAX_COLUMNS];
	Oid types[HG_SQL_MAX_COLUMNS];

	if (!count)
		return PQsendQuery(conn, text);
	count = HG_MIN(count, HG_SQL_MAX_COLUMNS);
	for (size_t i = 0; i < count; i++) {
		bool is_number = params[i].type == HG_SQL_INT;

		snprintf(numbers[i], sizeof numbers[i], "%" PRId64, params[i].number);
		types[i] = is_number ? OID_INT8 : OID_TEXT;
		values[i] = is_number ? numbers[i] : params[i].text;
	}
	return PQsendQueryParams(conn, text, (int)count, types, values, NULL, NULL, 0);
}

static void give_row(const PGresult *result, int index, hg_sql_row_fn *row, void *user)
{
	struct hg_sql_value columns[HG_SQL_MAX_COLUMNS] = { 0 };

	for (int i = 0; i < HG_MIN(PQnfields(result), HG_SQL_MAX_COLUMNS); i++) {
		const char *text = PQgetvalue(result, index, i);
		bool is_number = PQftype(result, i) == OID_INT8 || PQftype(result, i) == OID_INT4;

		if (!PQgetisnull(result, index, i))
			columns[i] = is_number ? hg_sql_int(strtoll(text, NULL, 10)) : hg_sql_text(text);
	}
	row(user, columns);
}

static bool take_result(struct postgres *postgres, PGresult *result, hg_sql_row_fn *row, void *user)
{
	if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK) {
		const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

		return fail(postgres, message ? message : PQresultErrorMessage(result));
	}
	postgres->sql.changes = strtoll(PQcmdTuples(result), NULL, 10);
	for (int i = 0; row && i < PQntuples(result); i++)
		give_row(result, i, row, user);
	return true;
}

static bool run(struct hg_sql *sql, const char *text, const struct hg_sql_value *params, size_t count,
		hg_sql_row_fn *row, void *user)
{
	struct postgres *postgres = (struct postgres *)sql;
	bool ok = true;

	/* The last statement got no answer, and its error still says so. */
	if (PQtransactionStatus(postgres->conn) == PQTRANS_ACTIVE)
		return false;
	if (!send_statement(postgres->conn, text, params, count))
		return fail(postgres, PQerrorMessage(postgres->conn));
	while (await_result(postgres)) {
		PGresult *result = PQgetResult(postgres->conn);

		if (!result)
			return ok;
		ok = ok && take_result(postgres, result, row, user);
		PQclear(result);
	}
	return false;
}

/* The connection */

static int socket_of(struct hg_sql *sql)
{
	return PQsocket(((struct postgres *)sql)->conn);
}

static bool take_news(struct hg_sql *sql)
{
	PGconn *conn = ((struct postgres *)sql)->conn;
	bool has_news = !PQconsumeInput(conn);

	for (PGnotify *notice; (notice = PQnotifies(conn)); PQfreemem(notice))
		has_news |= notice->be_pid != PQbackendPID(conn);
	return has_news;
}

static void close_postgres(struct hg_sql *sql)
{
	PQfinish(((struct postgres *)sql)->conn);
	free(sql);
}

static void ignore_notice(void *user, const char *message)
{
	(void)user, (void)message;
}

/* A server may warn during the login, which PQconnectdbParams() would print on stderr. Polling a connection
 * that was only started ignores connect_timeout, so it is PQreset() that waits for it. */
static PGconn *connect_to(const char *url)
{
	/* The URL overrides what stands before it. Of several hosts, libpq would otherwise settle for a
	 * standby. */
	const char *const keywords[] = { "connect_timeout", "application_name", "target_session_attrs",
					 "dbname",          "client_encoding",  NULL };
	const char *const values[] = { "3", "hygate", "read-write", url, "UTF8", NULL };
	PGconn *conn = PQconnectStartParams(keywords, values, true);

	PQsetNoticeProcessor(conn, ignore_notice, NULL);
	if (PQstatus(conn) != CONNECTION_BAD)
		PQreset(conn);
	return conn;
}

struct hg_sql *hg_postgres_open(const char *url)
{
	static const struct hg_sql_driver driver = {
		/* Writers take turns, as they do in SQLite, so no two deadlock or migrate at once. The lock's
		 * number is "hygate" in ASCII. */
		.begin =
			"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(114870634771557)",
		/* The timeout of a statement includes the time that its rows take to send. */
		.begin_long_read =
			"BEGIN; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '3500ms'; "
			"SET LOCAL idle_in_transaction_session_timeout = '5min'",
		.notify = "NOTIFY hygate",
		.run = run,
		.socket = socket_of,
		.take_news = take_news,
		.close = close_postgres,
	};
	struct postgres *postgres = HG_NEW(struct postgres);
	PGconn *conn = connect_to(url);
	const char *encoding = PQparameterStatus(conn, "server_encoding");

	postgres->sql.driver = &driver;
	postgres->conn = conn;
	if (PQstatus(conn) != CONNECTION_OK || PQsetnonblocking(conn, true))
		fail(postgres, PQerrorMessage(conn));
	else if (encoding && strcmp(encoding, "UTF8") != 0 && strcmp(encoding, "SQL_ASCII") != 0)
		fail(postgres,
		     "its encoding cannot hold all that players write; create it with ENCODING 'UTF8'");
	else
		hg_sql_run(&postgres->sql, session_setup);
	return &postgres->sql;
}
