/* A record's key is OFFENDER/ID, and its value is {"time": MICROSECONDS, "count": N}. */
#include "gateway/state/strikes.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "base/alloc.h"
#include "filters/moderation/tally.h"

#define KIND "strike"

/* An offender's strikes within one such slot of time share a record, so that a flood makes few records. */
enum { SLOT_US = 100000 };

struct key {
	char text[HG_OFFENDER_KEY_BYTES + sizeof "/0123456789abcdef"];
};

/* The locks are taken in this order: `changing`, that of the records, `lock`. */
struct hg_strikes {
	struct hg_records *records;
	pthread_mutex_t changing; /* held from reading an entry until its record is put */
	pthread_rwlock_t lock;    /* of the tally */
	struct hg_tally tally;
};

static struct key key_of(const char *offender, uint64_t id)
{
	struct key key;

	snprintf(key.text, sizeof key.text, "%s/%016" PRIx64, offender, id);
	return key;
}

static void on_change(void *user, const char *key, const json_t *value)
{
	struct hg_strikes *strikes = user;
	const char *slash = strrchr(key, '/');
	char offender[HG_OFFENDER_KEY_BYTES] = "";
	json_int_t count = json_integer_value(json_object_get(value, "count"));

	if (!slash || (size_t)(slash - key) >= sizeof offender)
		return;
	memcpy(offender, key, slash - key);
	pthread_rwlock_wrlock(&strikes->lock);
	hg_tally_set(&strikes->tally, offender,
		     (struct hg_tally_entry){ strtoull(slash + 1, NULL, 16),
					      json_integer_value(json_object_get(value, "time")),
					      (unsigned)HG_MIN(HG_MAX(count, 0), INT32_MAX) });
	pthread_rwlock_unlock(&strikes->lock);
}

struct hg_strikes *hg_strikes_new(struct hg_records *records)
{
	struct hg_strikes *strikes = HG_NEW(struct hg_strikes);

	strikes->records = records;
	pthread_mutex_init(&strikes->changing, NULL);
	pthread_rwlock_init(&strikes->lock, NULL);
	hg_records_watch(records, KIND, on_change, strikes);
	return strikes;
}

void hg_strikes_free(struct hg_strikes *strikes)
{
	hg_tally_fini(&strikes->tally);
	pthread_mutex_destroy(&strikes->changing);
	pthread_rwlock_destroy(&strikes->lock);
	free(strikes);
}

/* The hash has a secret of this process, so no other process comes to the same id. */
static uint64_t id_at(const struct hg_strikes *strikes, int64_t now_us)
{
	uint64_t seed[] = { (uintptr_t)strikes, (uint64_t)(now_us / SLOT_US) };

	return hg_hash(hg_span(seed, sizeof seed));
}

bool hg_strikes_add(struct hg_strikes *strikes, const char *offender, unsigned count, int64_t now_us)
{
	uint64_t id = id_at(strikes, now_us);
	json_int_t earlier = 0;
	struct key oldest = { "" };

	pthread_mutex_lock(&strikes->changing);
	pthread_rwlock_rdlock(&strikes->lock);

	const struct hg_tally_sheet *sheet = hg_tally_sheet(&strikes->tally, offender);

	for (size_t i = 0; sheet && i < sheet->count; i++)
		if (sheet->entries[i].id == id)
			earlier = sheet->entries[i].count;
	if (!earlier && sheet && sheet->count >= HG_OFFENDER_ENTRIES)
		oldest = key_of(offender, sheet->entries[0].id);

	bool has_room = earlier || oldest.text[0] || strikes->tally.entry_count < HG_TALLY_ENTRIES;

	pthread_rwlock_unlock(&strikes->lock);
	if (oldest.text[0])
		hg_records_put(strikes->records, KIND, oldest.text, NULL);
	if (has_room)
		hg_records_put(strikes->records, KIND, key_of(offender, id).text,
			       json_pack("{sI sI}", "time", (json_int_t)now_us, "count", earlier + count));
	pthread_mutex_unlock(&strikes->changing);
	return has_room;
}

unsigned hg_strikes_count(struct hg_strikes *strikes, const char *offender, int64_t since_us)
{
	pthread_rwlock_rdlock(&strikes->lock);

	unsigned count = hg_tally_count(&strikes->tally, offender, since_us);

	pthread_rwlock_unlock(&strikes->lock);
	return count;
}

struct keys {
	struct key *all;
	size_t count;
};

static void collect(struct keys *keys, const struct hg_tally_sheet *sheet, int64_t before_us)
{
	for (size_t i = 0; sheet && i < sheet->count && sheet->entries[i].time_us < before_us; i++)
		HG_APPEND(keys->all, keys->count, key_of(sheet->key, sheet->entries[i].id));
}

static void delete_all(struct hg_strikes *strikes, struct keys keys)
{
	for (size_t i = 0; i < keys.count; i++)
		hg_records_put(strikes->records, KIND, keys.all[i].text, NULL);
	free(keys.all);
}

void hg_strikes_forget(struct hg_strikes *strikes, const char *offender)
{
	struct keys keys = { 0 };

	pthread_rwlock_rdlock(&strikes->lock);
	collect(&keys, hg_tally_sheet(&strikes->tally, offender), INT64_MAX);
	pthread_rwlock_unlock(&strikes->lock);
	delete_all(strikes, keys);
}

void hg_strikes_prune(struct hg_strikes *strikes, int64_t now_us)
{
	const struct hg_tally_sheet *sheet;
	struct keys keys = { 0 };

	pthread_rwlock_rdlock(&strikes->lock);
	for (size_t i = 0; (sheet = hg_table_next(&strikes->tally.sheets, &i));)
		collect(&keys, sheet, now_us - HG_STRIKE_LIFETIME_S * INT64_C(1000000));
	pthread_rwlock_unlock(&strikes->lock);
	delete_all(strikes, keys);
}
