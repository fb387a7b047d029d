/* Writing to the tables of records and history, inside a transaction. */
#pragma once

#include "gateway/state/database/records.h"
#include "gateway/state/database/sql.h"

/* Gives the transaction its number, and has other processes told of it when it commits. */
bool hg_change_begin(struct hg_sql *sql, int64_t *change);
/* Does nothing if the table has a later change of that record. */
bool hg_change_write(struct hg_sql *sql, int64_t change, const char *origin,
		     const struct hg_stored_record *record);

enum { HG_HISTORY_COLUMNS = 10, HG_HISTORY_BYTES_COLUMN = 3 };

/* Takes a whole row of a history table. Unless it is there already, its size is added to *bytes. */
bool hg_change_copy_history(struct hg_sql *sql, const struct hg_sql_value *columns, int64_t *bytes);
/* Adds to the history's recorded size. */
bool hg_change_count_history(struct hg_sql *sql, int64_t bytes);
