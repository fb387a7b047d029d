/* Copying a state from one database to another, of either kind. */
#pragma once

#include "base/error.h"

struct hg_transfer_counts {
	int64_t records, history_rows;
};

/* Each place is a PostgreSQL URL or the path of an SQLite file. The target is made if need be, and gets all
 * or nothing. What it already has stays, unless the source has a later change of the same record. */
bool hg_transfer(const char *from, const char *to, struct hg_transfer_counts *counts, struct hg_error *err);
