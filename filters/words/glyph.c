#include "filters/words/glyph.h"

#include <stdlib.h>
#include <utf8proc.h>

enum {
	ASCII_END = 128,
	REPLACEMENT = 0xfffd,
	TATWEEL = 0x640,
	VOICED = 0x3099,
	SEMI_VOICED = 0x309a,
	SKIN_TONE_FIRST = 0x1f3fb,
	SKIN_TONE_LAST = 0x1f3ff,
	MAX_DECOMPOSED = 20,

	/* A letter with marks: this flag, two marks by their place in its block, and the letter. */
	MARKED = 1 << 30,
	BASE_BITS = 14,
	MARK_BITS = 8,
	BLOCK_SIZE = 128,

	JAMO_LEAD = 0x1100,
	JAMO_VOWEL = 0x1161,
	JAMO_TAIL = 0x11a7,
	JAMO_LEADS = 19,
	JAMO_VOWELS = 21,
	JAMO_TAILS = 28,
	SYLLABLE_FIRST = 0xac00,
	SYLLABLE_LAST = 0xd7a3,
};

static const struct hg_looks table[] = {
#include "looks.inc"
};

static const struct hg_looks no_looks;
static const struct hg_looks like_small_l = { .code = 'I', .readings = { 'l' } };

static bool within(uint32_t code, uint32_t first, uint32_t last)
{
	return code >= first && code <= last;
}

static int compare_code(const void *code, const void *looks)
{
	return (int)*(const uint32_t *)code - (int)((const struct hg_looks *)looks)->code;
}

static const struct hg_looks *looks_of(uint32_t code)
{
	if (code < ASCII_END)
		return &table[code];

	const struct hg_looks *found = bsearch(&code, table, HG_COUNT(table), sizeof *table, compare_code);

	return found ? found : &no_looks;
}

uint32_t hg_letter_base(uint32_t letter)
{
	return letter & MARKED ? letter & ((1 << BASE_BITS) - 1) : letter;
}

bool hg_letter_is_emoji(uint32_t letter)
{
	return within(letter, 0x2190, 0x1faff) && utf8proc_get_property((int32_t)letter)->boundclass ==
							  UTF8PROC_BOUNDCLASS_EXTENDED_PICTOGRAPHIC;
}

bool hg_letter_is_unspaced(uint32_t letter)
{
	uint32_t code = hg_letter_base(letter);

	return code >= 0xe00 && (code <= 0x109f ||                 /* Thai, Lao, Tibetan, Myanmar */
				 within(code, 0x1780, 0x17ff) ||   /* Khmer */
				 within(code, 0x3005, 0x312f) ||   /* kana, Bopomofo */
				 within(code, 0x31f0, 0x9fff) ||   /* Han */
				 within(code, 0x20000, 0x3ffff) || /* rare Han */
				 hg_letter_is_emoji(code));
}

size_t hg_code_point_at(struct hg_span text, size_t at, uint32_t *code)
{
	utf8proc_int32_t decoded = text.p[at];
	utf8proc_ssize_t bytes = 1;

	if (decoded >= ASCII_END)
		bytes = utf8proc_iterate(text.p + at, (utf8proc_ssize_t)HG_MIN(text.len - at, 4), &decoded);
	*code = bytes > 0 ? (uint32_t)decoded : REPLACEMENT;
	return bytes > 0 ? (size_t)bytes : 1;
}

size_t hg_count_code_points(struct hg_span text)
{
	size_t count = 0;
	uint32_t code;

	for (size_t at = 0; at < text.len; count++)
		at += hg_code_point_at(text, at, &code);
	return count;
}

/* The combining form of a kana voicing mark, of which there are spacing and half-width ones too; or 0. */
static uint32_t voicing_of(uint32_t code)
{
	if (code == VOICED || code == 0x309b || code == 0xff9e)
		return VOICED;
	return code == SEMI_VOICED || code == 0x309c || code == 0xff9f ? SEMI_VOICED : 0;
}

static bool is_mark(uint32_t code)
{
	return within(utf8proc_category((int32_t)code), UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
}

/* Whether it takes no place of its own in a word. */
static bool is_attached(uint32_t code)
{
	if (code < ASCII_END)
		return (code < ' ' && !within(code, '\t', '\r')) || code == 0x7f;

	const utf8proc_property_t *property = utf8proc_get_property((int32_t)code);

	if (within(property->category, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP) || code == 0x85)
		return false;
	return within(property->category, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME) ||
	       within(property->category, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CF) ||
	       property->ignorable || code == TATWEEL || within(code, SKIN_TONE_FIRST, SKIN_TONE_LAST) ||
	       voicing_of(code);
}

static enum hg_glyph_kind kind_of(uint32_t code, const struct hg_looks *looks)
{
	if (within(code, 'a', 'z'))
		return HG_GLYPH_LETTER;
	if (code == ' ')
		return HG_GLYPH_SPACE;

	utf8proc_category_t category = utf8proc_category((int32_t)code);

	if (within(category, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO))
		return hg_letter_is_unspaced(code) ? HG_GLYPH_UNSPACED : HG_GLYPH_LETTER;
	if (category == UTF8PROC_CATEGORY_ND)
		return HG_GLYPH_DIGIT;
	if (within(category, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_CC))
		return HG_GLYPH_SPACE;
	if (code == '.')
		return HG_GLYPH_DOT;
	if (code < ASCII_END ? strchr(",;:?", (int)code) != NULL
			     : within(code, U'、', U'。') || within(code, U'〈', U'】'))
		return HG_GLYPH_STOP;
	return looks->readings[0] ? HG_GLYPH_SYMBOL : HG_GLYPH_OTHER;
}

static void add_part(struct hg_cluster *cluster, uint32_t code, const struct hg_looks *looks)
{
	if (looks->plain) {
		code = looks->plain;
		looks = &table[code];
	}
	cluster->parts[cluster->count++] = (struct hg_glyph){ code, kind_of(code, looks), looks };
}

/* In kana, and in the scripts from Devanagari to Khmer, a mark of the letter's own script is spelling. */
static void add_mark(struct hg_glyph *glyph, uint32_t mark)
{
	uint32_t base = hg_letter_base(glyph->letter), voicing = voicing_of(mark);
	bool syllabic = within(base, 0x900, 0x109f) || within(base, 0x1780, 0x17ff);

	if (voicing ? !within(base, U'ぁ', U'ヾ')
		    : !syllabic || mark / BLOCK_SIZE != base / BLOCK_SIZE || !is_mark(mark))
		return;

	uint32_t added = (voicing ? voicing : mark) % BLOCK_SIZE + 1;
	uint32_t held = (glyph->letter & ~MARKED) >> BASE_BITS;

	if (held == added || held >> MARK_BITS)
		return;
	glyph->letter = MARKED | (HG_MIN(held, added) << MARK_BITS | HG_MAX(held, added)) << BASE_BITS | base;
	glyph->looks = &no_looks;
}

/* Hangul may come as syllables or as their pieces. */
static bool add_jamo(struct hg_glyph *glyph, uint32_t code)
{
	uint32_t letter = glyph->letter;

	if (code - JAMO_VOWEL < JAMO_VOWELS && letter - JAMO_LEAD < JAMO_LEADS)
		letter = SYLLABLE_FIRST +
			 ((letter - JAMO_LEAD) * JAMO_VOWELS + code - JAMO_VOWEL) * JAMO_TAILS;
	else if (code - JAMO_TAIL < JAMO_TAILS && within(letter, SYLLABLE_FIRST, SYLLABLE_LAST) &&
		 !((letter - SYLLABLE_FIRST) % JAMO_TAILS))
		letter += code - JAMO_TAIL;
	else
		return false;
	glyph->letter = letter;
	glyph->looks = &no_looks;
	return true;
}

/* Whether the code point belongs to the cluster's last part, which it may then have changed. */
static bool attach(struct hg_cluster *cluster, uint32_t code)
{
	struct hg_glyph *last = cluster->count ? &cluster->parts[cluster->count - 1] : NULL;

	if (!is_attached(code))
		return last && code >= JAMO_VOWEL && add_jamo(last, code);
	if (last)
		add_mark(last, code);
	return true;
}

static void add_decomposed(struct hg_cluster *cluster, uint32_t code)
{
	const struct hg_looks *own = looks_of(code);
	utf8proc_int32_t parts[MAX_DECOMPOSED];
	int boundary = 0;
	utf8proc_ssize_t count =
		utf8proc_decompose_char((int32_t)code, parts, MAX_DECOMPOSED,
					UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD, &boundary);

	/* These stay whole: ™, which is no part of the word before it, and the Thai vowel that starts with a
	 * mark. */
	if (own->plain || count < 1 || count > HG_MAX_GLYPH_PARTS || is_attached(parts[0]) ||
	    (count > 1 && utf8proc_category((int32_t)code) == UTF8PROC_CATEGORY_SO)) {
		add_part(cluster, code, own);
		return;
	}
	for (utf8proc_ssize_t i = 0; i < count; i++)
		if (!attach(cluster, parts[i]))
			add_part(cluster, parts[i], count == 1 && own->code ? own : looks_of(parts[i]));
}

bool hg_cluster_next(struct hg_cluster *cluster, struct hg_span text)
{
	size_t at = cluster->end, bytes;
	uint32_t code;

	cluster->count = 0;
	do {
		if (at == text.len)
			return false;
		cluster->start = at;
		at += hg_code_point_at(text, at, &code);
	} while (is_attached(code));

	/* A capital I is an l only where no capital belongs, or FAIL would be "fall". */
	if (code == 'I' && cluster->start && within(text.p[cluster->start - 1], 'a', 'z'))
		add_part(cluster, 'i', &like_small_l);
	else if (code < ASCII_END)
		add_part(cluster, within(code, 'A', 'Z') ? code - 'A' + 'a' : code, &table[code]);
	else
		add_decomposed(cluster, code);

	while (at < text.len && !within(text.p[at], ' ', '~') &&
	       (bytes = hg_code_point_at(text, at, &code), attach(cluster, code)))
		at += bytes;
	cluster->end = at;
	return true;
}
