#include "store/terrain/patch.h"

#include "base/alloc.h"

enum { WORD_BITS = 64, WORDS = HG_CELLS / WORD_BITS };

struct hg_edit *hg_patch_merge(const struct hg_edits *lists, size_t list_count, size_t *count)
{
	uint64_t edited[WORDS] = { 0 };
	uint16_t *places = hg_resize(NULL, HG_CELLS, sizeof *places); /* set for the edited cells only */

	for (size_t i = 0; i < list_count; i++)
		for (size_t j = 0; j < lists[i].count; j++)
			edited[lists[i].p[j].index / WORD_BITS] |= UINT64_C(1)
								   << lists[i].p[j].index % WORD_BITS;

	size_t total = 0;

	for (size_t word = 0; word < WORDS; word++)
		for (uint64_t bits = edited[word]; bits; bits &= bits - 1)
			places[word * WORD_BITS + __builtin_ctzll(bits)] = (uint16_t)total++;

	struct hg_edit *patch = hg_resize(NULL, total + 1, sizeof *patch);

	for (size_t i = 0; i < list_count; i++)
		for (size_t j = 0; j < lists[i].count; j++)
			patch[places[lists[i].p[j].index]] = lists[i].p[j];
	free(places);
	*count = total;
	return patch;
}

static int by_index(const void *index, const void *edit)
{
	return (int)*(const unsigned *)index - (int)((const struct hg_edit *)edit)->index;
}

const struct hg_edit *hg_patch_find(struct hg_edits patch, unsigned index)
{
	return patch.count ? bsearch(&index, patch.p, patch.count, sizeof *patch.p, by_index) : NULL;
}
