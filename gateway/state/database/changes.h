/* Writing to the table of records, inside a transaction. */
#pragma once

#include "gateway/state/database/records.h"
#include "gateway/state/database/sql.h"

/* Gives the transaction its number, and has other processes told of it when it commits. */
bool hg_change_begin(struct hg_sql *sql, int64_t *change);
/* Does nothing if the table has a later change of that record. */
bool hg_change_write(struct hg_sql *sql, int64_t change, const char *origin,
		     const struct hg_stored_record *record);
