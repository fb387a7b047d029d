/* A list as the matcher sees it: one trie of the listed and the excepted entries, with a letter an edge.
 * Nodes lie level by level, so the first letters of even a long list stay in the cache. A node's children
 * lie together, by hg_letter_rank, and end where those of the next node start. */
#pragma once

#include "filters/words/exact.h"
#include "filters/words/words.h"

/* Entries that start where a word does, and those that start anywhere. No edge leads to node 0. */
enum { HG_ROOT_WORD, HG_ROOT_ANYWHERE, HG_ROOTS };

/* The edges between the words of a phrase, which no glyph has as its letter. */
enum { HG_EDGE_GAP = 1, HG_EDGE_PAUSE };

enum { HG_ASCII_LETTERS = 26 };

enum hg_trie_list { HG_LISTED, HG_EXCEPTED, HG_LISTS };

struct hg_trie_node {
	uint32_t letter, first_child;
	uint32_t edges; /* the hg_edge_bit of each child */
	uint8_t ends,
		open_ends; /* a bit for each hg_trie_list with an entry that ends here; and ends in a * */
	uint8_t ascii_children;
};

struct hg_words {
	struct hg_trie_node *nodes; /* `count` of them, and then a sentinel that has only its first_child */
	size_t count;
	bool has_exceptions;
	struct hg_exact_exceptions exact;
	uint8_t letters[(UINT16_MAX + 1) /
			8]; /* a bit for each in use: no other is worth trying as a reading */
};

/* a to z, and then the rest. */
static inline uint32_t hg_letter_rank(uint32_t letter)
{
	return letter - 'a';
}

/* One each for a to z, one for both gaps, and five that all other letters share. */
static inline uint32_t hg_edge_bit(uint32_t letter)
{
	if (hg_letter_rank(letter) < HG_ASCII_LETTERS)
		return 1U << hg_letter_rank(letter);
	return 1U << (HG_ASCII_LETTERS + (letter <= HG_EDGE_PAUSE ? 0 : 1 + letter % 5));
}

static inline bool hg_trie_is_first_letter(const struct hg_words *words, uint32_t node)
{
	return node < words->nodes[HG_ROOTS].first_child;
}

/* 0 if there is none. */
__attribute__((always_inline)) static inline uint32_t hg_trie_child(const struct hg_words *words,
								    uint32_t parent, uint32_t letter)
{
	const struct hg_trie_node *node = &words->nodes[parent];
	uint32_t bit = hg_edge_bit(letter);

	if (!(node->edges & bit))
		return 0;
	if (hg_letter_rank(letter) < HG_ASCII_LETTERS)
		return node->first_child + __builtin_popcount(node->edges & (bit - 1));
	for (uint32_t low = node->first_child + node->ascii_children, high = node[1].first_child;
	     low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (words->nodes[middle].letter == letter)
			return middle;
		if (hg_letter_rank(words->nodes[middle].letter) < hg_letter_rank(letter))
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}
