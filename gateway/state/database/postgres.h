/* The driver for PostgreSQL. No text from here has the URL's password. */
#pragma once

#include "gateway/state/database/sql.h"

/* False if it is not a URL that libpq will read as it was meant. */
bool hg_postgres_check_url(const char *url, struct hg_error *err);
/* What to call the database of a checked URL, for the caller to free. */
char *hg_postgres_name(const char *url);
/* Takes a checked URL. It always returns a connection, whose `err` is empty unless it cannot be used. */
struct hg_sql *hg_postgres_open(const char *url);
