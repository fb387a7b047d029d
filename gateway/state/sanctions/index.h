/* The bans, or the mutes, arranged for look-ups. It takes no lock itself. A zeroed one is empty. */
#pragma once

#include <jansson.h>
#include <sys/queue.h>

#include "base/netmask_trie.h"
#include "base/table.h"
#include "gateway/state/sanctions/target.h"

struct hg_sanction_entry {
	struct hg_sanction_target target;
	char *json;   /* the record */
	char *reason; /* or NULL */
	char *name;   /* that an account had when this was imposed, or NULL */
	bool covers_name;
	int64_t time_s, expires_s;
	int64_t indexed_us,
		lapsed_us; /* on the steady clock; lapsed_us is 0 until it is seen to have lapsed */

	/* private */
	LIST_ENTRY(hg_sanction_entry) link; /* among the patterns, or among the accounts of one name */
};

struct hg_sanction_index {
	struct hg_table by_key, by_name;
	struct hg_netmask_trie ranges;
	LIST_HEAD(, hg_sanction_entry) patterns;
	size_t pattern_count;
};

void hg_sanction_index_fini(struct hg_sanction_index *index);
/* Takes up a changed record, or for NULL its deletion. */
void hg_sanction_index_set(struct hg_sanction_index *index, const char *key, const json_t *record);

bool hg_sanction_is_in_force(const struct hg_sanction_entry *entry);
/* Whether one that ends at the first time outlasts one that ends at the second. 0 is never. */
bool hg_sanction_outlasts(int64_t expires_s, int64_t other_expires_s);

/* Each gives one that is in force, or NULL. */
const struct hg_sanction_entry *hg_sanction_index_get(const struct hg_sanction_index *index,
						      const struct hg_sanction_target *target);
/* The latest on an account that had this name. */
const struct hg_sanction_entry *hg_sanction_index_named(const struct hg_sanction_index *index,
							const char *name, bool must_cover_name);
const struct hg_sanction_entry *hg_sanction_index_match(const struct hg_sanction_index *index, const char *ip,
							const char *name, const uint8_t uuid[HG_UUID_BYTES]);
