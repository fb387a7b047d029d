/* The table that a plugin's instances share. */
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "filters/plugin/internal.h"

enum { MAX_KEYS = 65536, MAX_BYTES = 16 << 20, MAX_KEY_BYTES = 256, MAX_VALUE_BYTES = 64 << 10 };

struct item {
	struct hg_span key, value; /* in `bytes`; the value has a terminator */
	char bytes[];
};

static size_t weight(const struct item *item)
{
	return item ? item->key.len + item->value.len : 0;
}

/* The next four functions need the plugin's lock. */

static const struct item *find(struct hygate *hg, const char *key)
{
	return hg_table_get(&hg->plugin->shared, hg_span_of(key));
}

static bool forget(struct hg_plugin *plugin, struct hg_span key)
{
	struct item *item = hg_table_remove(&plugin->shared, key);
	bool found = item;

	plugin->shared_bytes -= weight(item);
	free(item);
	return found;
}

static bool store(struct hygate *hg, struct hg_span key, struct hg_span value)
{
	struct hg_plugin *plugin = hg->plugin;
	const struct item *old = hg_table_get(&plugin->shared, key);

	if (key.len > MAX_KEY_BYTES || value.len > MAX_VALUE_BYTES)
		return hygate_fail(hg, "a shared key has at most %d bytes, and its value %d KiB",
				   MAX_KEY_BYTES, MAX_VALUE_BYTES >> 10);
	if ((!old && plugin->shared.count == MAX_KEYS) ||
	    plugin->shared_bytes - weight(old) + key.len + value.len > MAX_BYTES)
		return hygate_fail(hg, "the shared table is full: it holds %d keys and %d MiB", MAX_KEYS,
				   MAX_BYTES >> 20);

	struct item *item = hg_alloc(1, sizeof *item + key.len + value.len + 1);

	item->key = hg_span(memcpy(item->bytes, key.p, key.len), key.len);
	item->value = hg_span(memcpy(item->bytes + key.len, value.p, value.len), value.len);
	forget(plugin, key);
	hg_table_put(&plugin->shared, item->key, item);
	plugin->shared_bytes += weight(item);
	return true;
}

static bool add(struct hygate *hg, const char *key, int64_t amount, int64_t *sum)
{
	const struct item *item = find(hg, key);
	const char *digits = item ? (const char *)item->value.p : "0";
	char text[24];
	int64_t number;

	if ((item && strlen(digits) != item->value.len) ||
	    !hg_text_to_int(digits, INT64_MIN, INT64_MAX, &number))
		return hygate_fail(hg, "the shared value \"%s\" is not an integer", key);
	if (__builtin_add_overflow(number, amount, &number))
		return hygate_fail(hg, "the shared value \"%s\" would not fit 64 bits", key);
	if (!store(hg, hg_span_of(key), hg_span(text, snprintf(text, sizeof text, "%" PRId64, number))))
		return false;
	if (sum)
		*sum = number;
	return true;
}

const char *hygate_shared_get(struct hygate *hg, const char *key, size_t *size)
{
	pthread_mutex_lock(&hg->plugin->lock);

	const struct item *item = find(hg, key);
	const char *value = item ? hg_plugin_lend(hg, item->value, size) : NULL;

	pthread_mutex_unlock(&hg->plugin->lock);
	if (!item)
		hygate_fail(hg, "there is no shared value \"%.256s\"", key);
	return value;
}

bool hygate_shared_set(struct hygate *hg, const char *key, const char *value, size_t size)
{
	pthread_mutex_lock(&hg->plugin->lock);

	bool ok = store(hg, hg_span_of(key), hg_span(size ? value : "", size));

	pthread_mutex_unlock(&hg->plugin->lock);
	return ok;
}

bool hygate_shared_delete(struct hygate *hg, const char *key)
{
	pthread_mutex_lock(&hg->plugin->lock);

	bool found = forget(hg->plugin, hg_span_of(key));

	pthread_mutex_unlock(&hg->plugin->lock);
	return found || hygate_fail(hg, "there is no shared value \"%.256s\"", key);
}

bool hygate_shared_add(struct hygate *hg, const char *key, int64_t amount, int64_t *sum)
{
	pthread_mutex_lock(&hg->plugin->lock);

	bool ok = add(hg, key, amount, sum);

	pthread_mutex_unlock(&hg->plugin->lock);
	return ok;
}

void hg_plugin_free_shared(struct hg_plugin *plugin)
{
	struct item *item;

	for (size_t cursor = 0; (item = hg_table_next(&plugin->shared, &cursor));)
		free(item);
	hg_table_fini(&plugin->shared);
}
