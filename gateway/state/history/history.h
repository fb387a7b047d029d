/* The history: what players said and what became of them, as rows in the database. A row is an entry in the
 * form of the audit log's (docs/operate/logs.md). A sanction stays for good, and every other row is pruned.
 */
#pragma once

#include <stdatomic.h>

#include "gateway/state/accounts.h"
#include "gateway/state/database/database.h"

/* It lasts until the database is closed. Any thread may change the limits. */
struct hg_history {
	struct hg_database *database;
	_Atomic int64_t keep_us, max_bytes;
};

/* Prunes now, and every few seconds from now on. */
void hg_history_schedule_pruning(struct hg_history *history);

/* From any thread, without waiting. Of two entries with one `time`, the one with the lower id comes first,
 * and if the ids are equal too, the second is ignored. So is one that would be pruned at once. */
void hg_history_add(struct hg_history *history, int64_t id, const json_t *entry);
/* The same at once, for a task on the database's thread. */
bool hg_history_insert(struct hg_history *history, struct hg_sql *sql, int64_t id, const json_t *entry);
/* An entry's `time` in Unix microseconds. False if it has none. */
bool hg_history_time(const json_t *entry, int64_t *time_us);
/* hg_accounts_note(), unless the name or the uuid was never learnt. */
void hg_history_note_account(struct hg_accounts *accounts, const uint8_t uuid[HG_UUID_BYTES],
			     const char *name, int64_t time_us);

/* The rest waits for the database, so it is not for a worker. */

/* Whose rows are meant: an address's, an account's, or with neither those that only have a name. */
struct hg_history_subject {
	const char *ip, *uuid;
	const json_t *names; /* an array; of an account, these add the rows that name no account */
};

/* Whether an entry is one that hg_history_forget() would delete. Takes NULL. */
bool hg_history_is_about(const json_t *entry, const struct hg_history_subject *subject);

/* The latest rows from a time on. */
struct hg_history_page {
	int64_t since_us, limit;

	json_t *rows;      /* the caller's empty array, which is filled with the oldest first */
	bool is_cut;       /* there are earlier rows */
	int64_t resume_us; /* a search has yet to read the rows before this time; 0 at its start and end */
};

bool hg_history_find(struct hg_history *history, const struct hg_history_subject *subject,
		     struct hg_history_page *page, struct hg_error *err);

enum { HG_HISTORY_SLICE_ROWS = 4000 };

/* Chat that has this valid UTF-8 in it, in any letter case. So that nothing else waits for long, one call
 * reads about HG_HISTORY_SLICE_ROWS rows. Call it again with the same page while page->resume_us is not 0. */
bool hg_history_search(struct hg_history *history, const char *text, struct hg_history_page *page,
		       struct hg_error *err);

enum { HG_HISTORY_LIST_ITEMS = 1000 };

/* Fills two arrays, each with its latest HG_HISTORY_LIST_ITEMS at most: the addresses that an account has
 * played from, and the uuids of the other accounts that have played from one of them. */
bool hg_history_addresses(struct hg_history *history, const char *uuid, json_t *addresses, json_t *neighbours,
			  struct hg_error *err);

/* Deletes a player's rows, sanctions included, and counts them. It begins the erasure (erasure.h) of their
 * records, which the caller then deletes. */
bool hg_history_forget(struct hg_history *history, const struct hg_history_subject *subject, int64_t *count,
		       struct hg_error *err);
