/* Trigrams, which are runs of three characters without their letter case. A text that lacks one of a
 * literal's trigrams does not have that literal in it. They are hashed, so the converse proves nothing. */
#pragma once

#include "base/span.h"

enum { HG_TRIGRAM_HASH_BITS = 13, HG_KEY_TRIGRAMS = 8 };

/* The trigrams of some texts. */
struct hg_trigram_set {
	uint64_t words[(1 << HG_TRIGRAM_HASH_BITS) / 64];
};

/* Trigrams that a text must all have. Unused places hold 0, which is in every set. */
struct hg_trigram_key {
	uint16_t hashes[HG_KEY_TRIGRAMS];
};

/* A text is read in two ways: as it is, and as its skeleton, which has only its ASCII letters and digits and
 * none of them twice in a row. So "g.e.e.m" has the trigram "gem". */
struct hg_trigram_reader {
	bool reads_skeleton;
	/* These are 0 at the start of a text. */
	uint64_t window;
	size_t characters;
};

/* Takes one character off the text, and gives the hash of the trigram that it ends, or 0 if it ends none.
 * False if it is not UTF-8, or is so new to Unicode that its other case is not known. */
bool hg_trigram_read(struct hg_trigram_reader *reader, struct hg_span *text, uint16_t *hash);

void hg_trigram_set_clear(struct hg_trigram_set *set);
/* Afterwards it fits every key. */
void hg_trigram_set_fill(struct hg_trigram_set *set);
void hg_trigram_set_add(struct hg_trigram_set *set, struct hg_span text);

static inline bool hg_trigram_set_fits(const struct hg_trigram_set *set, const struct hg_trigram_key *key)
{
	for (size_t i = 0; i < HG_KEY_TRIGRAMS; i++)
		if (!(set->words[key->hashes[i] / 64] >> key->hashes[i] % 64 & 1))
			return false;
	return true;
}
