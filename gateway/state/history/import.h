/* Imports the audit files that a release without a database wrote, in the background. It learns the known
 * accounts from them too. Its progress is stored with the rows, so each line is imported once however often
 * the gateway is killed. An entry with an `id` is in the history already, and ends its file's import. */
#pragma once

#include "gateway/state/history/history.h"

struct hg_import;

/* Opens `path` and its rotated files, max_files in all, so that a later rotation does not matter. */
struct hg_import *hg_import_start(struct hg_history *history, struct hg_accounts *accounts, const char *path,
				  size_t max_files);
/* From any thread. It takes NULL, which is done. */
bool hg_import_is_done(const struct hg_import *import);
/* After the database is closed. Takes NULL. */
void hg_import_free(struct hg_import *import);
