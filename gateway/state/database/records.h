/* The process's copy of the database's records: what workers ask about, such as bans. A record is a JSON
 * value under a kind and a key. A change is in force at once and is written later. Of two changes to one
 * record the later wins, whichever process made it and whenever it arrives. Any thread may call these, and
 * none waits for a disk. Whoever puts records of a kind bounds their number. */
#pragma once

#include <jansson.h>

#include "base/span.h"

struct hg_records;

/* `value` is NULL for a record that is gone. It is called with the copy locked, in the order of the changes,
 * on whichever thread made or fetched the change. So it must be quick, and must not call back here. */
typedef void hg_records_fn(void *user, const char *key, const json_t *value);

struct hg_records *hg_records_new(void);
void hg_records_free(struct hg_records *records);

/* Calls `changed` for each record of the kind, and from then on for each change. `kind` must last, and `user`
 * as long as records may change. */
void hg_records_watch(struct hg_records *records, const char *kind, hg_records_fn *changed, void *user);

/* Takes the value, which may be any JSON. NULL deletes the record. The key is UTF-8. */
void hg_records_put(struct hg_records *records, const char *kind, const char *key, json_t *value);
/* The same for a change that was made at an earlier time, as in an import. It does nothing if the record has
 * changed since. */
void hg_records_put_as_of(struct hg_records *records, const char *kind, const char *key, json_t *value,
			  int64_t time_us);
/* A new value, or NULL. */
json_t *hg_records_get(struct hg_records *records, const char *kind, const char *key);

/* For the database. */

/* A deletion is remembered this long, for other processes that have yet to hear of it. */
#define HG_TOMBSTONE_US (INT64_C(7) * 86400 * 1000000)

struct hg_stored_record {
	const char *kind, *key;
	const char *value; /* JSON text, or NULL if the record is deleted */
	int64_t time_us;
	bool is_unsaved;
};

/* Whether records of the kind are about running processes, and so are neither cached nor copied. */
bool hg_records_is_transient(const char *kind);

/* Called, with the copy locked, when it gets an unsaved change and had none. */
void hg_records_on_unsaved(struct hg_records *records, void (*notify)(void *user), void *user);
/* Takes up what the database or the cache has, unless the copy has something later. */
void hg_records_merge(struct hg_records *records, const struct hg_stored_record *record);
/* Copies of the oldest unsaved changes, at most so many, for hg_records_finish(). */
struct hg_stored_record *hg_records_take_unsaved(struct hg_records *records, size_t max_count, size_t *count);
/* Frees those. If they were saved, the records that have not changed again are unsaved no more. */
void hg_records_finish(struct hg_records *records, struct hg_stored_record *taken, size_t count,
		       bool were_saved);
/* Drops the memory of saved deletions from before this time. */
void hg_records_forget_deleted(struct hg_records *records, int64_t before_us);

/* Around a merge of all that the database has, these make it overrule every saved record, whatever the
 * times. A record that it no longer has is deleted. */
void hg_records_begin_refresh(struct hg_records *records);
void hg_records_end_refresh(struct hg_records *records);

/* For the cache (cache.h). After the first call, the second gives copies of the records that have changed or
 * been saved since it last gave them. The third frees those. */
void hg_records_track_uncached(struct hg_records *records);
struct hg_stored_record *hg_records_take_uncached(struct hg_records *records, size_t *count);
void hg_records_finish_caching(struct hg_records *records, struct hg_stored_record *taken, size_t count,
			       bool were_cached);
