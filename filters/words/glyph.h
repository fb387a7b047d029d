/* Text as a reader sees it: one glyph for each letter, digit or sign, without its case, style and accents.
 * Entries and messages are both read this way.
 *
 * ß is ss, ı is i and ς is σ. Arabic presentation forms, vowel marks and tatweel do not matter, nor do the
 * width of kana and an emoji's skin tone. A stray byte of invalid UTF-8 is a separator. The look-alikes are
 * Unicode's confusables and a short table of players' habits. */
#pragma once

#include "base/span.h"
#include "filters/words/looks.h"

enum { HG_MAX_GLYPH_PARTS = 4 };

enum hg_glyph_kind {
	HG_GLYPH_LETTER,
	HG_GLYPH_DIGIT,
	HG_GLYPH_UNSPACED, /* a letter of a script that is written without spaces */
	HG_GLYPH_SYMBOL,   /* no letter, but it may stand for one */
	HG_GLYPH_SPACE,
	HG_GLYPH_DOT,
	HG_GLYPH_STOP,  /* other punctuation that ends a clause */
	HG_GLYPH_OTHER, /* a stray byte too */
};

struct hg_glyph {
	uint32_t letter; /* a code point; or above them all, one together with the marks that spell it */
	enum hg_glyph_kind kind;
	const struct hg_looks *looks; /* never NULL */
};

/* One character with the marks and invisible characters that follow it. A ligature or ß has several parts. */
struct hg_cluster {
	struct hg_glyph parts[HG_MAX_GLYPH_PARTS];
	size_t count;
	size_t start, end; /* offsets in the text */
};

/* Moves on to the next cluster of any bytes. Start with a zeroed one. False at the end. */
bool hg_cluster_next(struct hg_cluster *cluster, struct hg_span text);

bool hg_letter_is_emoji(uint32_t letter);
/* Whether it needs no space around it, as an emoji or a letter of Han or Thai. */
bool hg_letter_is_unspaced(uint32_t letter);
/* Without the marks that spell it. */
uint32_t hg_letter_base(uint32_t letter);

/* Of the scripts from Devanagari to Sinhala, and without marks. */
static inline bool hg_letter_is_bare_indic(uint32_t letter)
{
	return letter >= 0x900 && letter < 0xe00;
}

/* Returns its length in bytes. A stray byte is read as U+FFFD. */
size_t hg_code_point_at(struct hg_span text, size_t at, uint32_t *code);
/* In which each stray byte counts as one. */
size_t hg_count_code_points(struct hg_span text);

/* What a run of separators amounts to so far. */
enum hg_gap { HG_GAP_NONE, HG_GAP_PLAIN, HG_GAP_DOTTED, HG_GAP_STOPPED, HG_GAP_PAUSE };

/* Punctuation and then a space make a pause: a phrase does not run across one. */
static inline enum hg_gap hg_gap_add(enum hg_gap gap, enum hg_glyph_kind kind)
{
	if (kind == HG_GLYPH_SPACE && gap >= HG_GAP_DOTTED)
		return HG_GAP_PAUSE;
	if (kind == HG_GLYPH_STOP)
		return HG_MAX(gap, HG_GAP_STOPPED);
	return kind == HG_GLYPH_DOT ? HG_MAX(gap, HG_GAP_DOTTED) : HG_MAX(gap, HG_GAP_PLAIN);
}

/* Where no spaces are written, the punctuation is enough. */
static inline bool hg_gap_is_pause(enum hg_gap gap, uint32_t letter_before)
{
	return gap == HG_GAP_PAUSE || (gap == HG_GAP_STOPPED && hg_letter_is_unspaced(letter_before));
}
