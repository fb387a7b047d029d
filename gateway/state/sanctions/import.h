/* The import of bans.json, where hygate kept bans and mutes before it had a database. */
#pragma once

#include "base/error.h"
#include "gateway/state/database/records.h"

/* Puts the folder's bans.json, if there is one, into the records; with NULL for those it only checks the
 * file. Doing so again changes nothing, and undoes no later change. A file that is damaged, or of a later
 * format, is an error, and nothing of it is taken. Without a folder there is nothing to do. */
bool hg_bans_file_import(const char *state_dir, struct hg_records *records, struct hg_error *err);
/* Renames the file, if there is one. Call it once what was imported is saved. */
void hg_bans_file_retire(const char *state_dir);
