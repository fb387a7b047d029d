/* A map from address ranges to pointers: a binary trie with compressed paths, so that it has fewer than two
 * nodes for each range. A zeroed one is empty. Whoever fills it states its bound, and empties it. */
#pragma once

#include "base/netmask.h"

struct hg_netmask_trie {
	struct hg_netmask_node *root;
};

/* NULL for the value removes the range. The range's host bits are ignored. */
void hg_netmask_trie_set(struct hg_netmask_trie *trie, const struct hg_netmask *range, void *value);
/* The value of the widest range that covers the address and that `accepts` takes, or NULL. */
void *hg_netmask_trie_find(const struct hg_netmask_trie *trie, const struct hg_netmask *address,
			   bool (*accepts)(const void *value));
