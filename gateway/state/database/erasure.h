/* Erasures that are not finished. They are kept in the database, so that whichever process runs next finishes
 * them. An erasure ends when the deletions of its records, which hold their keys, are gone, and the
 * database's files have no copy of anything that was deleted. */
#pragma once

#include "gateway/state/database/sql.h"

/* How long other processes have to hear of a deletion. A gateway that is away for longer reads all records
 * anew when it is back. */
enum { HG_ERASURE_GRACE_S = 30 };

/* Inside a transaction, before the records are deleted. It covers the keys KEY, KEY/... and account:KEY. */
bool hg_erasure_begin(struct hg_sql *sql, const char *key, int64_t now_us);
/* Inside a transaction. Removes the deletions whose grace is over, and says whether the files are to be
 * erased.
 */
bool hg_erasure_advance(struct hg_sql *sql, int64_t now_us, bool *is_due);
/* After the files were erased. */
bool hg_erasure_end(struct hg_sql *sql);
