#include "gateway/state/database/records.h"

#include <pthread.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/table.h"

struct entry {
	TAILQ_ENTRY(entry) in_unsaved, in_uncached;
	struct kind *kind;
	char *value; /* NULL once it is deleted */
	int64_t time_us;
	bool is_unsaved, is_uncached;
	bool is_unconfirmed; /* it was saved, and a refresh has yet to find it in the database */
	char key[];
};

struct kind {
	struct hg_table entries;
	struct watcher {
		hg_records_fn *changed;
		void *user;
	} * watchers;
	size_t watcher_count;
	char name[];
};

struct hg_records {
	pthread_mutex_t lock;
	struct hg_table kinds;
	TAILQ_HEAD(, entry) unsaved, uncached;
	bool has_cache;
	void (*notify)(void *user);
	void *user;
};

struct hg_records *hg_records_new(void)
{
	struct hg_records *records = HG_NEW(struct hg_records);

	pthread_mutex_init(&records->lock, NULL);
	TAILQ_INIT(&records->unsaved);
	TAILQ_INIT(&records->uncached);
	return records;
}

void hg_records_free(struct hg_records *records)
{
	struct kind *kind;
	struct entry *entry;

	for (size_t i = 0; (kind = hg_table_next(&records->kinds, &i));) {
		for (size_t j = 0; (entry = hg_table_next(&kind->entries, &j));) {
			free(entry->value);
			free(entry);
		}
		hg_table_fini(&kind->entries);
		free(kind->watchers);
		free(kind);
	}
	hg_table_fini(&records->kinds);
	pthread_mutex_destroy(&records->lock);
	free(records);
}

static struct kind *kind_named(struct hg_records *records, const char *name)
{
	struct kind *kind = hg_table_get(&records->kinds, hg_span_of(name));

	if (kind)
		return kind;
	kind = hg_alloc(1, sizeof *kind + strlen(name) + 1);
	memcpy(kind->name, name, strlen(name) + 1);
	hg_table_put(&records->kinds, hg_span_of(kind->name), kind);
	return kind;
}

static struct entry *find(struct hg_records *records, const char *kind, const char *key)
{
	return hg_table_get(&kind_named(records, kind)->entries, hg_span_of(key));
}

static struct entry *add(struct hg_records *records, const char *kind, const char *key)
{
	struct entry *entry = hg_alloc(1, sizeof *entry + strlen(key) + 1);

	memcpy(entry->key, key, strlen(key) + 1);
	entry->kind = kind_named(records, kind);
	hg_table_put(&entry->kind->entries, hg_span_of(entry->key), entry);
	return entry;
}

/* NULL for a deleted record, and for text that is no JSON. */
static json_t *value_of(const struct entry *entry)
{
	return entry && entry->value ? json_loads(entry->value, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
				     : NULL;
}

bool hg_records_is_transient(const char *kind)
{
	return !strcmp(kind, "process") || !strcmp(kind, "seats") || !strcmp(kind, "letter");
}

static void set_uncached(struct hg_records *records, struct entry *entry)
{
	if (!records->has_cache || entry->is_uncached || hg_records_is_transient(entry->kind->name))
		return;
	entry->is_uncached = true;
	TAILQ_INSERT_TAIL(&records->uncached, entry, in_uncached);
}

static void set_unsaved(struct hg_records *records, struct entry *entry, bool is_unsaved)
{
	entry->is_unconfirmed = false;
	if (entry->is_unsaved == is_unsaved)
		return;
	set_uncached(records, entry);
	entry->is_unsaved = is_unsaved;
	if (!is_unsaved) {
		TAILQ_REMOVE(&records->unsaved, entry, in_unsaved);
		return;
	}
	if (TAILQ_EMPTY(&records->unsaved) && records->notify)
		records->notify(records->user);
	TAILQ_INSERT_TAIL(&records->unsaved, entry, in_unsaved);
}

/* Takes the text. */
static void change(struct entry *entry, char *text, int64_t time_us)
{
	free(entry->value);
	entry->value = text;
	entry->time_us = time_us;

	json_t *value = entry->kind->watcher_count ? value_of(entry) : NULL;

	for (size_t i = 0; i < entry->kind->watcher_count; i++)
		entry->kind->watchers[i].changed(entry->kind->watchers[i].user, entry->key, value);
	json_decref(value);
}

void hg_records_watch(struct hg_records *records, const char *kind, hg_records_fn *changed, void *user)
{
	pthread_mutex_lock(&records->lock);

	struct kind *watched = kind_named(records, kind);
	const struct entry *entry;

	HG_APPEND(watched->watchers, watched->watcher_count, (struct watcher){ changed, user });
	for (size_t i = 0; (entry = hg_table_next(&watched->entries, &i));) {
		json_t *value = value_of(entry);

		if (value)
			changed(user, entry->key, value);
		json_decref(value);
	}
	pthread_mutex_unlock(&records->lock);
}

/* A change that is made now follows the one before, even if the clock has been set back or is another
 * machine's. */
static void put(struct hg_records *records, const char *kind, const char *key, json_t *value, int64_t time_us,
		bool is_now)
{
	char *text = value ? json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY) : NULL;

	json_decref(value);
	pthread_mutex_lock(&records->lock);

	struct entry *entry = find(records, kind, key);

	if (entry && is_now)
		time_us = HG_MAX(time_us, entry->time_us + 1);
	if (!entry || time_us > entry->time_us) {
		entry = entry ? entry : add(records, kind, key);
		change(entry, text, time_us);
		set_unsaved(records, entry, true);
		set_uncached(records, entry);
	} else {
		free(text);
	}
	pthread_mutex_unlock(&records->lock);
}

void hg_records_put(struct hg_records *records, const char *kind, const char *key, json_t *value)
{
	put(records, kind, key, value, hg_unix_us(), true);
}

void hg_records_put_as_of(struct hg_records *records, const char *kind, const char *key, json_t *value,
			  int64_t time_us)
{
	put(records, kind, key, value, time_us, false);
}

json_t *hg_records_get(struct hg_records *records, const char *kind, const char *key)
{
	pthread_mutex_lock(&records->lock);

	json_t *value = value_of(find(records, kind, key));

	pthread_mutex_unlock(&records->lock);
	return value;
}

void hg_records_on_unsaved(struct hg_records *records, void (*notify)(void *user), void *user)
{
	pthread_mutex_lock(&records->lock);
	records->notify = notify;
	records->user = user;
	pthread_mutex_unlock(&records->lock);
}

static bool has_value(const struct entry *entry, const char *value)
{
	return entry->value && value ? !strcmp(entry->value, value) : entry->value == value;
}

/* Of two changes with the same time the database keeps the first that it gets, so its own is the one to take.
 */
void hg_records_merge(struct hg_records *records, const struct hg_stored_record *record)
{
	pthread_mutex_lock(&records->lock);

	struct entry *entry = find(records, record->kind, record->key);

	if (!entry || entry->is_unconfirmed || record->time_us >= entry->time_us) {
		entry = entry ? entry : add(records, record->kind, record->key);
		if (!has_value(entry, record->value) || entry->time_us != record->time_us)
			set_uncached(records, entry);
		if (!has_value(entry, record->value))
			change(entry, record->value ? hg_strdup(record->value) : NULL, record->time_us);
		entry->time_us = record->time_us;
		set_unsaved(records, entry, record->is_unsaved);
	}
	pthread_mutex_unlock(&records->lock);
}

/* Only the database's thread removes an entry, so its names can be borrowed. */
static struct hg_stored_record copy_of(const struct entry *entry)
{
	return (struct hg_stored_record){ entry->kind->name, entry->key,
					  entry->value ? hg_strdup(entry->value) : NULL, entry->time_us,
					  entry->is_unsaved };
}

static void free_copies(struct hg_stored_record *copies, size_t count)
{
	for (size_t i = 0; i < count; i++)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the value is our own copy. */
		free((void *)(uintptr_t)copies[i].value);
	free(copies);
}

struct hg_stored_record *hg_records_take_unsaved(struct hg_records *records, size_t max_count, size_t *count)
{
	struct hg_stored_record *taken = NULL;

	*count = 0;
	pthread_mutex_lock(&records->lock);
	for (const struct entry *entry = TAILQ_FIRST(&records->unsaved); entry && *count < max_count;
	     entry = TAILQ_NEXT(entry, in_unsaved))
		HG_APPEND(taken, *count, copy_of(entry));
	pthread_mutex_unlock(&records->lock);
	return taken;
}

void hg_records_finish(struct hg_records *records, struct hg_stored_record *taken, size_t count,
		       bool were_saved)
{
	pthread_mutex_lock(&records->lock);
	for (size_t i = 0; i < count; i++) {
		struct entry *entry = find(records, taken[i].kind, taken[i].key);

		if (were_saved && entry->time_us == taken[i].time_us)
			set_unsaved(records, entry, false);
	}
	if (!TAILQ_EMPTY(&records->unsaved) && were_saved && records->notify)
		records->notify(records->user);
	pthread_mutex_unlock(&records->lock);
	free_copies(taken, count);
}

void hg_records_forget_deleted(struct hg_records *records, int64_t before_us)
{
	struct entry **gone = NULL, *entry;
	struct kind *kind;
	size_t count = 0;

	pthread_mutex_lock(&records->lock);
	for (size_t i = 0; (kind = hg_table_next(&records->kinds, &i));)
		for (size_t j = 0; (entry = hg_table_next(&kind->entries, &j));)
			if (!entry->value && !entry->is_unsaved && !entry->is_uncached &&
			    entry->time_us < before_us)
				HG_APPEND(gone, count, entry);
	for (size_t i = 0; i < count; i++)
		free(hg_table_remove(&gone[i]->kind->entries, hg_span_of(gone[i]->key)));
	pthread_mutex_unlock(&records->lock);
	free(gone);
}

static void visit_entries(struct hg_records *records, void (*visit)(struct hg_records *, struct entry *))
{
	struct entry *entry;
	struct kind *kind;

	pthread_mutex_lock(&records->lock);
	for (size_t i = 0; (kind = hg_table_next(&records->kinds, &i));)
		for (size_t j = 0; (entry = hg_table_next(&kind->entries, &j));)
			visit(records, entry);
	pthread_mutex_unlock(&records->lock);
}

static void mark_unconfirmed(struct hg_records *records, struct entry *entry)
{
	(void)records;
	entry->is_unconfirmed = !entry->is_unsaved;
}

/* The deletion has no time, so that any later word on the record counts. */
static void delete_unconfirmed(struct hg_records *records, struct entry *entry)
{
	if (entry->is_unconfirmed && entry->value) {
		change(entry, NULL, 0);
		set_uncached(records, entry);
	}
	entry->is_unconfirmed = false;
}

void hg_records_begin_refresh(struct hg_records *records)
{
	visit_entries(records, mark_unconfirmed);
}

void hg_records_end_refresh(struct hg_records *records)
{
	visit_entries(records, delete_unconfirmed);
}

void hg_records_track_uncached(struct hg_records *records)
{
	pthread_mutex_lock(&records->lock);
	records->has_cache = true;
	pthread_mutex_unlock(&records->lock);
}

struct hg_stored_record *hg_records_take_uncached(struct hg_records *records, size_t *count)
{
	struct hg_stored_record *taken = NULL;

	*count = 0;
	pthread_mutex_lock(&records->lock);
	for (struct entry *entry = TAILQ_FIRST(&records->uncached); entry;
	     entry = TAILQ_NEXT(entry, in_uncached)) {
		entry->is_uncached = false;
		HG_APPEND(taken, *count, copy_of(entry));
	}
	TAILQ_INIT(&records->uncached);
	pthread_mutex_unlock(&records->lock);
	return taken;
}

void hg_records_finish_caching(struct hg_records *records, struct hg_stored_record *taken, size_t count,
			       bool were_cached)
{
	pthread_mutex_lock(&records->lock);
	for (size_t i = 0; !were_cached && i < count; i++)
		set_uncached(records, find(records, taken[i].kind, taken[i].key));
	pthread_mutex_unlock(&records->lock);
	free_copies(taken, count);
}
