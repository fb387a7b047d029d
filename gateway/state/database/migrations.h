/* The database's tables, and the steps from each version of them to the next. */
#pragma once

#include "gateway/state/database/sql.h"

/* Brings the database up to this release's version, in one transaction. One of a later version counts as
 * damaged, so that it is left alone. */
bool hg_migrate(struct hg_sql *sql);
/* Only reads. False if the version cannot be read, or is a later one. */
bool hg_migration_is_possible(struct hg_sql *sql);
