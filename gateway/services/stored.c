#include "gateway/services/stored.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/table.h"
#include "gateway/service.h"

#define KIND "stored"

enum { MAX_KEYS = 65536, MAX_BYTES = 16 << 20 };

/* What one record takes, under its key "PLUGIN:KEY", or all of a plugin's, under "PLUGIN". */
struct usage {
	size_t keys, bytes;
	char name[];
};

/* The locks are taken in this order: `changing`, that of the records, `lock`. */
struct stored {
	pthread_mutex_t changing; /* makes a check and the change that follows it one step */
	pthread_mutex_t lock;     /* for the table */
	struct hg_table usages;
};

static struct hg_span plugin_of(const char *key)
{
	return hg_span(key, strcspn(key, ":"));
}

static size_t weight(const char *key, const json_t *value)
{
	return value ? strlen(key) + json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY) : 0;
}

static struct usage *usage_of(struct stored *stored, struct hg_span name)
{
	struct usage *usage = hg_table_get(&stored->usages, name);

	if (!usage) {
		usage = hg_alloc(1, sizeof *usage + name.len);
		hg_table_put(&stored->usages, hg_span(memcpy(usage->name, name.p, name.len), name.len),
			     usage);
	}
	return usage;
}

static void on_change(void *user, const char *key, const json_t *value)
{
	struct stored *stored = user;

	if (!strchr(key, ':'))
		return;
	pthread_mutex_lock(&stored->lock);

	struct usage *all = usage_of(stored, plugin_of(key)), *one = usage_of(stored, hg_span_of(key));

	all->keys -= one->keys;
	all->bytes -= one->bytes;
	one->keys = value != NULL;
	one->bytes = weight(key, value);
	all->keys += one->keys;
	all->bytes += one->bytes;
	if (!value)
		free(hg_table_remove(&stored->usages, hg_span_of(key)));
	pthread_mutex_unlock(&stored->lock);
}

static struct usage look_up(struct stored *stored, struct hg_span name)
{
	pthread_mutex_lock(&stored->lock);

	const struct usage *found = hg_table_get(&stored->usages, name);
	struct usage usage = found ? *found : (struct usage){ 0 };

	pthread_mutex_unlock(&stored->lock);
	return usage;
}

json_t *hg_stored_get(struct hg_gateway *gateway, const char *plugin, const char *key)
{
	char *whole = hg_format("%s:%s", plugin, key);
	json_t *value = hg_records_get(gateway->records, KIND, whole);

	free(whole);
	return value;
}

bool hg_stored_put(struct hg_gateway *gateway, const char *plugin, const char *key, json_t *value,
		   struct hg_error *err)
{
	struct stored *stored = hg_service_state(gateway, &hg_stored_service);
	char *whole = hg_format("%s:%s", plugin, key);
	size_t bytes = weight(whole, value);

	pthread_mutex_lock(&stored->changing);

	struct usage all = look_up(stored, hg_span_of(plugin)), old = look_up(stored, hg_span_of(whole));
	bool fits = bytes <= old.bytes ||
		    (all.keys < MAX_KEYS + old.keys && all.bytes + bytes <= MAX_BYTES + old.bytes);

	if (fits && (value || old.keys))
		hg_records_put(gateway->records, KIND, whole, value);
	else
		json_decref(value);
	pthread_mutex_unlock(&stored->changing);
	free(whole);
	return fits || hg_fail(err, "a plugin may store %d keys and %d MiB", MAX_KEYS, MAX_BYTES >> 20);
}

static void *open_stored(struct hg_gateway *gateway, struct hg_error *err)
{
	struct stored *stored = HG_NEW(struct stored);

	(void)err;
	pthread_mutex_init(&stored->changing, NULL);
	pthread_mutex_init(&stored->lock, NULL);
	hg_records_watch(gateway->records, KIND, on_change, stored);
	return stored;
}

static void close_stored(void *state)
{
	struct stored *stored = state;
	struct usage *usage;

	for (size_t cursor = 0; (usage = hg_table_next(&stored->usages, &cursor));)
		free(usage);
	hg_table_fini(&stored->usages);
	pthread_mutex_destroy(&stored->changing);
	pthread_mutex_destroy(&stored->lock);
	free(stored);
}

const struct hg_service hg_stored_service = { .open = open_stored, .close = close_stored };
