#include "base/netmask_trie.h"

#include "base/alloc.h"

/* A node without a value has two children. */
struct hg_netmask_node {
	struct hg_netmask range;
	void *value;
	struct hg_netmask_node *children[2];
};

static unsigned bit_at(const struct hg_netmask *range, unsigned index)
{
	return range->bytes[index / 8] >> (7 - index % 8) & 1;
}

static bool contains(const struct hg_netmask_node *node, const struct hg_netmask *range)
{
	return node && node->range.bits <= range->bits && hg_netmask_covers(&node->range, range);
}

/* A new node for the longest prefix that the range shares with `below`, which may be NULL. */
static struct hg_netmask_node *new_parent(struct hg_netmask_node *below, const struct hg_netmask *range)
{
	struct hg_netmask_node *node = HG_NEW(struct hg_netmask_node);
	unsigned bits = 0;

	node->range = *range;
	if (!below)
		return node;
	while (bits < range->bits && bit_at(range, bits) == bit_at(&below->range, bits))
		bits++;
	node->range.bits = bits;
	node->children[bit_at(&below->range, bits)] = below;
	return node;
}

/* Returns what takes the node's place. Each call goes at least one bit deeper, so 129 nest at most. */
static struct hg_netmask_node *set(struct hg_netmask_node *node, const struct hg_netmask *range, void *value)
{
	if (!contains(node, range)) {
		if (!value)
			return node;
		node = new_parent(node, range);
	}
	if (node->range.bits == range->bits) {
		node->value = value;
	} else {
		unsigned side = bit_at(range, node->range.bits);

		node->children[side] = set(node->children[side], range, value);
	}
	if (node->value || (node->children[0] && node->children[1]))
		return node;

	struct hg_netmask_node *child = node->children[node->children[0] ? 0 : 1];

	free(node);
	return child;
}

void hg_netmask_trie_set(struct hg_netmask_trie *trie, const struct hg_netmask *range, void *value)
{
	trie->root = set(trie->root, range, value);
}

void *hg_netmask_trie_find(const struct hg_netmask_trie *trie, const struct hg_netmask *address,
			   bool (*accepts)(const void *value))
{
	for (const struct hg_netmask_node *node = trie->root; contains(node, address);
	     node = node->children[bit_at(address, node->range.bits)]) {
		if (node->value && accepts(node->value))
			return node->value;
		if (node->range.bits == address->bits)
			break;
	}
	return NULL;
}
