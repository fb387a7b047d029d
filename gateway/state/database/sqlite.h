/* The driver for SQLite. */
#pragma once

#include "gateway/state/database/sql.h"

#define HG_SQLITE_IN_MEMORY ":memory:"

/* Makes the file if need be, with mode 0600. It always returns a connection, whose `err` is empty unless the
 * file cannot be used. A connection that only reads needs no room on the disk, but keeps other processes out.
 */
struct hg_sql *hg_sqlite_open(const char *path, bool only_reads);
/* The same for a look at a file that a gateway may be using. It neither makes nor changes the file. */
struct hg_sql *hg_sqlite_inspect(const char *path);
