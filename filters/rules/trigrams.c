#include "filters/rules/trigrams.h"

#include <utf8proc.h>

enum { CODE_POINT_BITS = 21, LONGEST_FOLDING = 3 };

/* Two characters that are equal but for case have the same folding, so its first character can stand for
 * both. The result is negative where hg_trigram_read() fails. */
static int32_t take_folded(struct hg_span *text)
{
	int32_t c = text->p[0], folding[LONGEST_FOLDING];

	if (c < 0x80) {
		*text = hg_span_skip(*text, 1);
		return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
	}

	utf8proc_ssize_t len = utf8proc_iterate(text->p, (utf8proc_ssize_t)text->len, &c);

	if (len < 0 || utf8proc_decompose_char(c, folding, LONGEST_FOLDING,
					       UTF8PROC_CASEFOLD | UTF8PROC_REJECTNA, NULL) < 1)
		return -1;
	*text = hg_span_skip(*text, len);
	return folding[0];
}

bool hg_trigram_read(struct hg_trigram_reader *reader, struct hg_span *text, uint16_t *hash)
{
	int32_t c = take_folded(text);

	if (c < 0)
		return false;
	*hash = 0;
	if (reader->reads_skeleton && (!((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) ||
				       (reader->window & ((1U << CODE_POINT_BITS) - 1)) == (uint32_t)c))
		return true;
	reader->window = (reader->window << CODE_POINT_BITS | (uint32_t)c) & INT64_MAX;
	if (++reader->characters >= 3)
		*hash = reader->window * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HG_TRIGRAM_HASH_BITS);
	return true;
}

void hg_trigram_set_clear(struct hg_trigram_set *set)
{
	*set = (struct hg_trigram_set){ { 1 } };
}

void hg_trigram_set_fill(struct hg_trigram_set *set)
{
	memset(set, 0xff, sizeof *set);
}

static void add_trigrams(struct hg_trigram_set *set, struct hg_trigram_reader reader, struct hg_span text)
{
	uint16_t hash;

	while (text.len && hg_trigram_read(&reader, &text, &hash))
		set->words[hash / 64] |= UINT64_C(1) << hash % 64;
	if (text.len)
		hg_trigram_set_fill(set);
}

void hg_trigram_set_add(struct hg_trigram_set *set, struct hg_span text)
{
	add_trigrams(set, (struct hg_trigram_reader){ .reads_skeleton = false }, text);
	add_trigrams(set, (struct hg_trigram_reader){ .reads_skeleton = true }, text);
}
