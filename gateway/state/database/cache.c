#include "gateway/state/database/cache.h"

#include <inttypes.h>
#include <openssl/sha.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "gateway/state/database/sqlite.h"

struct hg_cache {
	char *path;
	struct hg_records *records;
	struct hg_sql *sql; /* NULL while the file is not open */
	bool was_loaded, has_warned;
	bool needs_erasing; /* SQLite's log may still have a record that was deleted */
};

static bool open_file(struct hg_cache *cache)
{
	if (cache->sql)
		return true;
	cache->sql = hg_sqlite_open(cache->path, false);
	return !cache->sql->err.text[0] &&
	       hg_sql_run(cache->sql,
			  "CREATE TABLE IF NOT EXISTS cached (kind TEXT NOT NULL, key TEXT NOT NULL, "
			  "value TEXT, time_us BIGINT NOT NULL, unsaved INTEGER NOT NULL, "
			  "cached_us BIGINT NOT NULL, PRIMARY KEY (kind, key))");
}

static void close_file(struct hg_cache *cache)
{
	if (cache->sql)
		cache->sql->driver->close(cache->sql);
	cache->sql = NULL;
}

/* Returns false. */
static bool note_failure(struct hg_cache *cache)
{
	if (!cache->has_warned)
		hg_log(HG_WARNING, "cannot use %s, the local copy of the database: %s%s", cache->path,
		       cache->sql->err.text,
		       cache->sql->failure == HG_SQL_DAMAGED ? "; delete it, and the next start makes another"
							     : "");
	cache->has_warned = true;
	close_file(cache);
	return false;
}

static void load_row(void *records, const struct hg_sql_value *columns)
{
	struct hg_stored_record record = { columns[0].text, columns[1].text, columns[2].text,
					   columns[3].number, columns[4].number };

	if (record.kind && record.key)
		hg_records_merge(records, &record);
}

/* A change that has waited for longer than deletions are remembered may have been undone since. It is marked
 * as saved, so that the database overrules it. */
static bool expire_unsaved(struct hg_cache *cache)
{
	if (!HG_SQL_RUN(cache->sql, "UPDATE cached SET unsaved = 0 WHERE unsaved = 1 AND cached_us < $1",
			hg_sql_int(hg_unix_us() - HG_TOMBSTONE_US)))
		return false;
	if (cache->sql->changes)
		hg_log(HG_WARNING,
		       "%" PRId64 " unsaved changes in %s are over 7 days old, and will not be written",
		       cache->sql->changes, cache->path);
	return true;
}

static bool load(struct hg_cache *cache)
{
	return (open_file(cache) && expire_unsaved(cache) &&
		cache->sql->driver->run(cache->sql, "SELECT kind, key, value, time_us, unsaved FROM cached",
					NULL, 0, load_row, cache->records)) ||
	       note_failure(cache);
}

char *hg_cache_path_in(const char *folder, const char *database_name)
{
	uint8_t digest[SHA256_DIGEST_LENGTH];
	uint64_t id = 0;

	SHA256((const uint8_t *)database_name, strlen(database_name), digest);
	for (size_t i = 0; i < sizeof id; i++)
		id = id << 8 | digest[i];
	return hg_format("%s/cache-%016" PRIx64 ".db", folder, id);
}

struct hg_cache *hg_cache_open(const char *folder, const char *database_name, struct hg_records *records)
{
	struct hg_cache *cache = HG_NEW(struct hg_cache);

	cache->path = hg_cache_path_in(folder, database_name);
	cache->records = records;
	cache->was_loaded = !access(cache->path, F_OK) && load(cache);
	hg_records_track_uncached(records);
	return cache;
}

void hg_cache_close(struct hg_cache *cache)
{
	if (!cache)
		return;
	close_file(cache);
	free(cache->path);
	free(cache);
}

const char *hg_cache_path(const struct hg_cache *cache)
{
	return cache->path;
}

bool hg_cache_was_loaded(const struct hg_cache *cache)
{
	return cache->was_loaded;
}

/* A gateway's old and new processes share the file, so neither overwrites the other's later unsaved change.
 */
static bool write_record(struct hg_sql *sql, const struct hg_stored_record *record)
{
	if (!record->value && !record->is_unsaved)
		return HG_SQL_RUN(
			sql,
			"DELETE FROM cached WHERE kind = $1 AND key = $2 AND (unsaved = 0 OR time_us <= $3)",
			hg_sql_text(record->kind), hg_sql_text(record->key), hg_sql_int(record->time_us));
	return HG_SQL_RUN(
		sql,
		"INSERT INTO cached VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (kind, key) DO UPDATE "
		"SET value = $3, time_us = $4, unsaved = $5, cached_us = $6 WHERE unsaved = 0 OR time_us <= "
		"$4",
		hg_sql_text(record->kind), hg_sql_text(record->key), hg_sql_text(record->value),
		hg_sql_int(record->time_us), hg_sql_int(record->is_unsaved), hg_sql_int(hg_unix_us()));
}

static bool write_all(struct hg_cache *cache, const struct hg_stored_record *records, size_t count)
{
	bool ok = open_file(cache) && hg_sql_run(cache->sql, cache->sql->driver->begin);

	for (size_t i = 0; ok && i < count; i++) {
		ok = write_record(cache->sql, &records[i]);
		cache->needs_erasing |= !records[i].value;
	}
	if (!ok || !hg_sql_run(cache->sql, "COMMIT"))
		return note_failure(cache);
	cache->has_warned = false;
	return true;
}

bool hg_cache_update(struct hg_cache *cache)
{
	size_t count;
	struct hg_stored_record *records = hg_records_take_uncached(cache->records, &count);
	bool ok = !count || write_all(cache, records, count);

	hg_records_finish_caching(cache->records, records, count, ok);
	/* A deletion may be that of a player whom another gateway was told to forget. */
	if (ok && cache->needs_erasing && cache->sql)
		cache->needs_erasing = !hg_sql_erase(cache->sql);
	return ok;
}

bool hg_cache_erase(struct hg_cache *cache)
{
	return hg_cache_update(cache) && (!cache->sql || hg_sql_erase(cache->sql));
}
