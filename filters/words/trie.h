/* A list as the matcher sees it: one trie of the listed and the excepted entries, with a letter an edge. */
#pragma once

#include "filters/words/words.h"

/* Entries that start where a word does, and those that start anywhere. No edge leads to node 0. */
enum { HG_ROOT_WORD, HG_ROOT_ANYWHERE, HG_ROOTS };

/* The edges between the words of a phrase, which no glyph has as its letter. */
enum { HG_EDGE_GAP = 1, HG_EDGE_PAUSE };

enum hg_list { HG_LISTED, HG_EXCEPTED, HG_LISTS };

struct hg_node {
	uint32_t parent, letter;
	uint32_t edges;          /* the hg_edge_bit of each child, which saves most lookups */
	uint8_t ends, open_ends; /* a bit for each hg_list with an entry that ends here; and ends in a * */
};

struct hg_words {
	struct hg_node *nodes;
	size_t count;
	uint32_t *slots; /* the nodes, hashed by parent and letter; at most half full */
	unsigned slot_bits;
	bool has_exceptions;
	uint8_t letters[(UINT16_MAX + 1) /
			8]; /* a bit for each in use: no other is worth trying as a reading */
};

static inline uint32_t hg_edge_bit(uint32_t letter)
{
	if (letter - 'a' < 26)
		return 1U << (letter - 'a');
	return letter <= HG_EDGE_PAUSE ? 1U << 26 : 1U << (27 + letter % 5);
}

/* Where the edge is, or would go. Only the operator chooses the keys, so the hash needs no secret. */
static inline uint32_t *hg_trie_slot(const struct hg_words *words, uint32_t parent, uint32_t letter)
{
	size_t mask = ((size_t)1 << words->slot_bits) - 1;
	size_t at = ((uint64_t)letter << 32 | parent) * 0x9e3779b97f4a7c15 >> (64 - words->slot_bits);

	for (;; at = (at + 1) & mask) {
		const struct hg_node *node = &words->nodes[words->slots[at]];

		if (!words->slots[at] || (node->parent == parent && node->letter == letter))
			return &words->slots[at];
	}
}

/* 0 if there is none. */
static inline uint32_t hg_trie_child(const struct hg_words *words, uint32_t parent, uint32_t letter)
{
	return words->nodes[parent].edges & hg_edge_bit(letter) ? *hg_trie_slot(words, parent, letter) : 0;
}
