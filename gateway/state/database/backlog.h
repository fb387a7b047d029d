/* A file in the state folder with the rows of history that wait for the database, so that they outlast the
 * process. It has the database's own tables, and is made when it is first needed. A gateway's old and new
 * processes share it. It is for one thread. */
#pragma once

#include "gateway/state/database/database.h"

STAILQ_HEAD(hg_database_rows, hg_database_row);

struct hg_backlog;

/* Its file is named after the other one. */
struct hg_backlog *hg_backlog_new(const char *other_path);
/* Takes NULL. */
void hg_backlog_free(struct hg_backlog *backlog);

/* Writes all the rows or none, and leaves them in the queue. None if it is full, or if its file fails, of
 * which it warns once. */
bool hg_backlog_add(struct hg_backlog *backlog, const struct hg_database_rows *rows);

enum hg_backlog_result {
	HG_BACKLOG_EMPTY,
	HG_BACKLOG_MOVED,   /* it may have more */
	HG_BACKLOG_STUCK,   /* its own file fails, of which it warns once */
	HG_BACKLOG_REFUSED, /* a statement has failed at `to` */
};

/* Moves at most so many rows to the database, in a transaction of their own. */
enum hg_backlog_result hg_backlog_move(struct hg_backlog *backlog, struct hg_sql *to, size_t max_rows);
