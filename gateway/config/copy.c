/* Copying and comparing configurations, key by key. */
#include "gateway/config/config.h"
#include "gateway/config/kind.h"

static const void *value_in(const struct hg_config *config, const struct hg_config_key *key)
{
	return (const char *)config + key->offset;
}

static size_t size_of(const struct hg_config_key *key)
{
	switch ((enum kind)key->kind) {
	case PATHS:
	case URLS:
		return sizeof(struct hg_config_list);
	case NUMBER:
		return sizeof(int64_t);
	case SWITCH:
		return sizeof(bool);
	case CHOICE:
		return sizeof(int);
	default:
		return sizeof(const char *);
	}
}

static void own(struct hg_config *config, const char **text)
{
	if (*text)
		*text = hg_arena_dup(&config->arena, hg_span_of(*text));
}

static void copy_key(struct hg_config *to, const struct hg_config *from, const struct hg_config_key *key)
{
	void *place = memcpy((char *)to + key->offset, value_in(from, key), size_of(key));
	struct hg_config_list *list = place;

	if (key->kind < PATHS)
		own(to, place);
	for (size_t i = 0; hg_config_key_is_repeatable(key) && i < list->count; i++)
		own(to, &list->items[i]);
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static bool same_value(const struct hg_config *one, const struct hg_config *other,
		       const struct hg_config_key *key)
{
	const void *a = value_in(one, key), *b = value_in(other, key);

	if (key->kind < PATHS)
		return same_text(*(const char *const *)a, *(const char *const *)b);
	if (!hg_config_key_is_repeatable(key))
		return !memcmp(a, b, size_of(key));

	const struct hg_config_list *first = a, *second = b;
	bool same = first->count == second->count;

	for (size_t i = 0; same && i < first->count; i++)
		same = same_text(first->items[i], second->items[i]);
	return same;
}

void hg_config_copy(struct hg_config *copy, const struct hg_config *config)
{
	*copy = *config;
	copy->arena = (struct hg_arena){ 0 };
	for (const struct hg_config_key *key = hg_config_keys; key->name; key++)
		copy_key(copy, config, key);
	for (size_t i = 0; i < copy->backend_count; i++) {
		own(copy, &copy->backends[i].name);
		own(copy, &copy->backends[i].password);
		own(copy, &copy->backends[i].hosts);
	}
	for (size_t i = 0; i < copy->setting_count; i++) {
		own(copy, &copy->settings[i].plugin);
		own(copy, &copy->settings[i].key);
		own(copy, &copy->settings[i].value);
	}
}

void hg_config_keep_running(struct hg_config *config, const struct hg_config *running,
			    struct hg_buf *differed)
{
	for (const struct hg_config_key *key = hg_config_keys; key->name; key++) {
		if (key->scope != HG_KEY_RESTART || same_value(config, running, key))
			continue;
		hg_buf_printf(differed, "%s%s", differed->len ? ", " : "", key->name);
		copy_key(config, running, key);
	}
}
