/* A text as the detectors read it: one cell for each glyph, with one space for each run of spaces. Positions
 * count cells, and any position may be read: those outside the text hold 0. */
#pragma once

#include "base/buf.h"

enum { HG_LABEL_CELLS = 63, HG_WORD_BYTES = 4 * HG_LABEL_CELLS + 1 };

struct hg_folded_char {
	uint32_t code;
	char latin; /* the letter from a to z that it is or looks like; or 0 */
	bool is_alnum;
	size_t start, end; /* of its bytes */
};

struct hg_folded {
	struct hg_folded_char *cells;
	size_t count;
	struct hg_span source; /* borrowed */
};

/* Cells from `start` to before `end`. */
struct hg_word {
	size_t start, end;
};

/* The caller frees the cells. */
struct hg_folded hg_fold(struct hg_span text);

static inline uint32_t hg_folded_at(const struct hg_folded *text, size_t at)
{
	return at < text->count ? text->cells[at].code : 0;
}

static inline bool hg_folded_is_alnum(const struct hg_folded *text, size_t at)
{
	return at < text->count && text->cells[at].is_alnum;
}

static inline bool hg_folded_is_digit(const struct hg_folded *text, size_t at)
{
	return hg_folded_at(text, at) - '0' < 10;
}

static inline bool hg_folded_is_any(const struct hg_folded *text, size_t at, const char *characters)
{
	uint32_t code = hg_folded_at(text, at);

	return code && code < 128 && strchr(characters, (int)code);
}

/* Moves *at past the ASCII text if that is there. */
bool hg_folded_take(const struct hg_folded *text, size_t *at, const char *expected);
/* Letters and digits, with hyphens and underscores between them. It is empty if none starts here, and is
 * cut after HG_LABEL_CELLS. */
struct hg_word hg_folded_word(const struct hg_folded *text, size_t at);
/* Writes a word of at most HG_LABEL_CELLS as UTF-8, and returns `out`. */
const char *hg_folded_spell(const struct hg_folded *text, struct hg_word word, char out[HG_WORD_BYTES]);
void hg_folded_append(const struct hg_folded *text, struct hg_word word, struct hg_buf *out);

/* A vocabulary has a space before and after each of its words. */
bool hg_vocabulary_has(const char *vocabulary, const char *word);
bool hg_folded_is_in(const struct hg_folded *text, struct hg_word word, const char *vocabulary);
/* Whether one of the `words` words before the position, or after it, is in the vocabulary. */
bool hg_folded_follows(const struct hg_folded *text, size_t at, int words, const char *vocabulary);
bool hg_folded_precedes(const struct hg_folded *text, size_t at, int words, const char *vocabulary);

/* How a dot or an at sign is written, from the plainest on. */
enum hg_sign_style {
	HG_SIGN_NONE,
	HG_SIGN_TIGHT,     /* a.b */
	HG_SIGN_BRACKETED, /* a(.)b and a [dot] b */
	HG_SIGN_SPACED,    /* a . b and a .b */
	HG_SIGN_SPELLED,   /* a dot b */
	HG_SIGN_SENTENCE,  /* a. b */
};

/* If the sign, '.' or '@', follows and a word follows that, moves *at to that word. */
enum hg_sign_style hg_folded_take_sign(const struct hg_folded *text, size_t *at, char sign);
