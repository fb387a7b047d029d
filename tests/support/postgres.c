#include "tests/support/postgres.h"

#include <glob.h>
#include <libpq-fe.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "tests/support/test.h"

enum { START_MS = 60000, STEP_MS = 20, MAX_ARGS = 24 };

/* Debian keeps the server's programs off the PATH. They refuse to run as root. */
static void start_program(struct child *child, const char *name, const char *const *args)
{
	char *pattern = hg_format("/usr/lib/postgresql/*/bin/%s", name);
	const char *all[MAX_ARGS] = { "--pdeathsig=QUIT", "--reuid=65534", "--regid=65534",
				      "--clear-groups" };
	size_t count = geteuid() ? 1 : 4;
	glob_t found = { 0 };

	all[count++] = glob(pattern, 0, NULL, &found) ? name : found.gl_pathv[found.gl_pathc - 1];
	while (*args)
		all[count++] = *args++;
	all[count] = NULL;
	child_start_program(child, "setpriv", all, NULL);
	globfree(&found);
	free(pattern);
}

static void choose_port(struct postgres *postgres)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof address;
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	assert_true(fd >= 0);
	assert_false(bind(fd, (struct sockaddr *)&address, size));
	assert_false(getsockname(fd, (struct sockaddr *)&address, &size));
	snprintf(postgres->port, sizeof postgres->port, "%u", ntohs(address.sin_port));
	close(fd);
}

static const char *url_of(const struct postgres *postgres, const char *database, char *out, size_t size)
{
	snprintf(out, size, "postgresql://hygate:" POSTGRES_PASSWORD "@127.0.0.1:%s/%s", postgres->port,
		 database);
	return out;
}

void postgres_init(struct postgres *postgres)
{
	struct child initdb;
	struct hg_error err;

	*postgres = (struct postgres){ .folder = "/tmp/hygate-pg-XXXXXX" };
	assert_non_null(mkdtemp(postgres->folder));
	assert_false(!geteuid() && chown(postgres->folder, 65534, 65534));

	char *data = hg_format("%s/data", postgres->folder),
	     *secret = hg_format("%s/secret", postgres->folder);

	assert_true(hg_file_write(secret, hg_span_of(POSTGRES_PASSWORD), 0644, &err));
	start_program(&initdb, "initdb",
		      ARGS("-D", data, "--encoding=UTF8", "--locale=C", "--no-sync", "--username=hygate",
			   "--auth=scram-sha-256", "--pwfile", secret));
	if (child_wait(&initdb))
		fail_msg("initdb failed; is PostgreSQL's server installed? %s", child_log(&initdb));
	child_fini(&initdb);
	free(secret);
	free(data);
	choose_port(postgres);
	postgres_start(postgres);
}

void postgres_start(struct postgres *postgres)
{
	char *data = hg_format("%s/data", postgres->folder), url[sizeof postgres->url];

	start_program(&postgres->server, "postgres",
		      ARGS("-D", data, "-h", "127.0.0.1", "-p", postgres->port, "-k", postgres->folder));
	free(data);
	for (int ms = 0; PQping(url_of(postgres, "postgres", url, sizeof url)) != PQPING_OK; ms += STEP_MS) {
		if (ms > START_MS || child_has_ended(&postgres->server))
			fail_msg("PostgreSQL did not start: %s", child_log(&postgres->server));
		usleep(STEP_MS * 1000);
	}
}

void postgres_stop(struct postgres *postgres)
{
	if (postgres->server.pid) {
		kill(postgres->server.pid, SIGINT);
		child_wait(&postgres->server);
	}
	child_fini(&postgres->server);
}

void postgres_fini(struct postgres *postgres)
{
	struct child remover;

	postgres_stop(postgres);
	child_start_program(&remover, "rm", ARGS("-rf", postgres->folder), NULL);
	child_wait(&remover);
	child_fini(&remover);
}

int64_t postgres_number(struct postgres *postgres, const char *database, const char *statement)
{
	char url[sizeof postgres->url];
	PGconn *conn = PQconnectdb(url_of(postgres, database, url, sizeof url));
	PGresult *result = PQexec(conn, statement);

	if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
		fail_msg("%s: %s", statement, PQerrorMessage(conn));

	int64_t number = PQntuples(result) ? strtoll(PQgetvalue(result, 0, 0), NULL, 10) : 0;

	PQclear(result);
	PQfinish(conn);
	return number;
}

const char *postgres_create(struct postgres *postgres, const char *database)
{
	char *statement = hg_format("CREATE DATABASE %s", database);

	postgres_number(postgres, "postgres", statement);
	free(statement);
	return url_of(postgres, database, postgres->url, sizeof postgres->url);
}
