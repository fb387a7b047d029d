/* A file in the state folder with the records of a remote database as this gateway last saw them, and with
 * the changes that it has yet to write there. Each database has a file of its own. It is for one thread. */
#pragma once

#include "gateway/state/database/records.h"

struct hg_cache;

/* The caller frees it. */
char *hg_cache_path_in(const char *folder, const char *database_name);
/* Loads the file, if there is one, into the records. */
struct hg_cache *hg_cache_open(const char *folder, const char *database_name, struct hg_records *records);
/* Takes NULL. */
void hg_cache_close(struct hg_cache *cache);
const char *hg_cache_path(const struct hg_cache *cache);
bool hg_cache_was_loaded(const struct hg_cache *cache);
/* Writes what has changed in the records. If it cannot, it warns once, and the next call tries again. */
bool hg_cache_update(struct hg_cache *cache);
/* The same, but it also fails unless its files now have no copy of what was deleted. */
bool hg_cache_erase(struct hg_cache *cache);
