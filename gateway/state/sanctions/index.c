#include "gateway/state/sanctions/index.h"

#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"

struct namesakes {
	struct hg_sanction_target name;
	LIST_HEAD(, hg_sanction_entry) entries;
};

static struct namesakes *namesakes_of(const struct hg_sanction_index *index, const char *name)
{
	struct hg_sanction_target target = hg_sanction_target_of_name(name);

	return hg_table_get(&index->by_name, hg_span_of(target.key));
}

static void link_entry(struct hg_sanction_index *index, struct hg_sanction_entry *entry)
{
	if (entry->target.form == HG_SANCTION_ON_RANGE) {
		hg_netmask_trie_set(&index->ranges, &entry->target.range, entry);
	} else if (entry->target.form == HG_SANCTION_ON_PATTERN) {
		LIST_INSERT_HEAD(&index->patterns, entry, link);
		index->pattern_count++;
	} else if (entry->name) {
		struct namesakes *namesakes = namesakes_of(index, entry->name);

		if (!namesakes) {
			namesakes = HG_NEW(struct namesakes);
			namesakes->name = hg_sanction_target_of_name(entry->name);
			hg_table_put(&index->by_name, hg_span_of(namesakes->name.key), namesakes);
		}
		LIST_INSERT_HEAD(&namesakes->entries, entry, link);
	}
}

static void free_entry(struct hg_sanction_index *index, struct hg_sanction_entry *entry)
{
	if (entry->target.form == HG_SANCTION_ON_RANGE) {
		hg_netmask_trie_set(&index->ranges, &entry->target.range, NULL);
	} else if (entry->target.form == HG_SANCTION_ON_PATTERN) {
		LIST_REMOVE(entry, link);
		index->pattern_count--;
	} else if (entry->name) {
		struct namesakes *namesakes = namesakes_of(index, entry->name);

		LIST_REMOVE(entry, link);
		if (LIST_EMPTY(&namesakes->entries))
			free(hg_table_remove(&index->by_name, hg_span_of(namesakes->name.key)));
	}
	free(entry->json);
	free(entry->reason);
	free(entry->name);
	free(entry);
}

void hg_sanction_index_fini(struct hg_sanction_index *index)
{
	struct hg_sanction_entry *entry;

	for (size_t i = 0; (entry = hg_table_next(&index->by_key, &i));)
		free_entry(index, entry);
	hg_table_fini(&index->by_key);
	hg_table_fini(&index->by_name);
}

void hg_sanction_index_set(struct hg_sanction_index *index, const char *key, const json_t *record)
{
	struct hg_sanction_entry *entry = hg_table_remove(&index->by_key, hg_span_of(key));
	const char *typed = json_string_value(json_object_get(record, "target")),
		   *reason = json_string_value(json_object_get(record, "reason"));
	struct hg_sanction_target target;

	if (entry)
		free_entry(index, entry);
	if (!typed || !hg_sanction_target_of_key(key, &target))
		return;

	bool has_name = target.form == HG_SANCTION_ON_ACCOUNT &&
			strcasecmp(typed, hg_sanction_target_value(&target)) != 0;

	entry = HG_NEW(struct hg_sanction_entry);
	*entry = (struct hg_sanction_entry){
		.target = target,
		.json = json_dumps(record, JSON_COMPACT),
		.reason = reason ? hg_strdup(reason) : NULL,
		.name = has_name ? hg_strdup(typed) : NULL,
		.covers_name = json_is_true(json_object_get(record, "covers_name")),
		.time_s = HG_MAX(json_integer_value(json_object_get(record, "time")), 0),
		.expires_s = json_integer_value(json_object_get(record, "expires")),
		.indexed_us = hg_steady_us(),
	};
	hg_table_put(&index->by_key, hg_span_of(entry->target.key), entry);
	link_entry(index, entry);
}

bool hg_sanction_outlasts(int64_t expires_s, int64_t other_expires_s)
{
	return other_expires_s && (!expires_s || expires_s > other_expires_s);
}

bool hg_sanction_is_in_force(const struct hg_sanction_entry *entry)
{
	return !entry->expires_s || entry->expires_s > time(NULL);
}

const struct hg_sanction_entry *hg_sanction_index_get(const struct hg_sanction_index *index,
						      const struct hg_sanction_target *target)
{
	const struct hg_sanction_entry *entry = hg_table_get(&index->by_key, hg_span_of(target->key));

	return entry && hg_sanction_is_in_force(entry) ? entry : NULL;
}

const struct hg_sanction_entry *hg_sanction_index_named(const struct hg_sanction_index *index,
							const char *name, bool must_cover_name)
{
	const struct namesakes *namesakes = namesakes_of(index, name);
	const struct hg_sanction_entry *latest = NULL;

	for (const struct hg_sanction_entry *entry = namesakes ? LIST_FIRST(&namesakes->entries) : NULL;
	     entry; entry = LIST_NEXT(entry, link))
		if (hg_sanction_is_in_force(entry) && (entry->covers_name || !must_cover_name) &&
		    (!latest || entry->time_s > latest->time_s))
			latest = entry;
	return latest;
}

static const struct hg_sanction_entry *match_player(const struct hg_sanction_index *index, const char *name,
						    const uint8_t uuid[HG_UUID_BYTES])
{
	struct hg_sanction_target by_account = hg_sanction_target_of_account(uuid),
				  by_name = hg_sanction_target_of_name(name);
	const struct hg_sanction_entry *found = hg_sanction_index_get(index, &by_account);

	if (!found)
		found = hg_sanction_index_get(index, &by_name);
	if (!found)
		found = hg_sanction_index_named(index, name, true);
	for (const struct hg_sanction_entry *entry = LIST_FIRST(&index->patterns); entry && !found;
	     entry = LIST_NEXT(entry, link))
		if (hg_sanction_target_covers(&entry->target, "", name, uuid) &&
		    hg_sanction_is_in_force(entry))
			found = entry;
	return found;
}

static bool accepts(const void *entry)
{
	return hg_sanction_is_in_force(entry);
}

const struct hg_sanction_entry *hg_sanction_index_match(const struct hg_sanction_index *index, const char *ip,
							const char *name, const uint8_t uuid[HG_UUID_BYTES])
{
	const struct hg_sanction_entry *found =
		name[0] && index->by_key.count ? match_player(index, name, uuid) : NULL;
	struct hg_netmask address;

	if (!found && index->ranges.root && hg_netmask_parse(hg_span_of(ip), &address))
		found = hg_netmask_trie_find(&index->ranges, &address, accepts);
	return found;
}
