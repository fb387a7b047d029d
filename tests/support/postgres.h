/* A real PostgreSQL server in a temporary folder, on loopback. Any failure here fails the test. */
#pragma once

#include "tests/support/process.h"

#define POSTGRES_PASSWORD "pw-7c1e5a90"

struct postgres {
	char folder[32], port[8];
	struct child server;
	char url[128];
};

/* Makes the folder, and starts the server. It ends with the test program at the latest. */
void postgres_init(struct postgres *postgres);
/* Stops it, and removes the folder. */
void postgres_fini(struct postgres *postgres);

/* Makes an empty database, and returns its URL, which is valid until the next call. */
const char *postgres_create(struct postgres *postgres, const char *database);
/* Runs a statement, and returns the first column of its first row as a number, or 0. */
int64_t postgres_number(struct postgres *postgres, const char *database, const char *statement);

/* For an outage. The data and the port stay the same. */
void postgres_stop(struct postgres *postgres);
void postgres_start(struct postgres *postgres);
