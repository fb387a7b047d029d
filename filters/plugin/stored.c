/* The values that a plugin keeps over a restart. */
#include "base/alloc.h"
#include "filters/plugin/internal.h"

enum { MAX_KEY_BYTES = 256, MAX_VALUE_BYTES = 64 << 10 };

static bool check_key(struct hygate *hg, const char *key)
{
	struct hg_span text = hg_span_of(key);

	if (!hg->host->outside.store)
		return hygate_fail(hg, "there is no database to keep values in");
	return (text.len <= MAX_KEY_BYTES && hg_utf8_valid_bytes(text) == text.len) ||
	       hygate_fail(hg, "a stored key is UTF-8 of at most %d bytes", MAX_KEY_BYTES);
}

const char *hygate_stored_get(struct hygate *hg, const char *key)
{
	const struct hg_plugin_outside *outside = &hg->host->outside;

	if (!check_key(hg, key))
		return NULL;

	json_t *value = outside->load(outside->user, hygate_name(hg), key);
	char *json = value ? json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY) : NULL;
	const char *lent = json ? hg_plugin_lend(hg, hg_span_of(json), NULL) : NULL;

	if (!json)
		hygate_fail(hg, "there is no stored value \"%s\"", key);
	free(json);
	json_decref(value);
	return lent;
}

bool hygate_stored_set(struct hygate *hg, const char *key, const char *json)
{
	const struct hg_plugin_outside *outside = &hg->host->outside;
	json_error_t error;

	if (!check_key(hg, key))
		return false;
	if (json && strlen(json) > MAX_VALUE_BYTES)
		return hygate_fail(hg, "a stored value has at most %d KiB", MAX_VALUE_BYTES >> 10);

	json_t *value = json ? json_loads(json, JSON_DECODE_ANY, &error) : NULL;

	if (json && !value)
		return hygate_fail(hg, "the value cannot be stored: %s", error.text);
	return outside->store(outside->user, hygate_name(hg), key, value, &hg->error);
}
