#include "filters/words/detect/folded.h"

#include <stdio.h>
#include <utf8proc.h>

#include "base/alloc.h"
#include "filters/words/glyph.h"

enum { CONTEXT_CELLS = 40 };

static char latin_of(const struct hg_glyph *glyph)
{
	if (glyph->letter - 'a' < 26)
		return (char)glyph->letter;
	for (const uint16_t *other = glyph->looks->readings; *other; other++)
		if (*other >= 'a' && *other <= 'z')
			return (char)*other;
	return 0;
}

static uint32_t code_of(const struct hg_glyph *glyph)
{
	static const uint32_t dots[] = { U'。', U'·', U'•', U'∙', U'⋅', U'・', U'●', U'۔' };

	for (size_t i = 0; i < HG_COUNT(dots); i++)
		if (glyph->letter == dots[i])
			return '.';
	if (glyph->letter >= U'‐' && glyph->letter <= U'—')
		return '-';
	return glyph->kind == HG_GLYPH_SPACE ? ' ' : hg_letter_base(glyph->letter);
}

struct hg_folded hg_fold(struct hg_span text)
{
	struct hg_buf cells = { 0 };
	uint32_t before = ' ';

	for (struct hg_cluster cluster = { 0 }; hg_cluster_next(&cluster, text);) {
		for (const struct hg_glyph *glyph = cluster.parts; glyph < cluster.parts + cluster.count;
		     glyph++) {
			struct hg_folded_char cell = { code_of(glyph), latin_of(glyph),
						       glyph->kind == HG_GLYPH_LETTER ||
							       glyph->kind == HG_GLYPH_DIGIT,
						       cluster.start, cluster.end };

			/* A colour code ends a word, so that it hides no address that follows. */
			if ((before == '&' || before == U'§') && cell.code < 128 && cell.code &&
			    strchr("0123456789abcdefklmnor", (int)cell.code))
				cell.is_alnum = false;
			if (cell.code != ' ' || before != ' ')
				hg_buf_add(&cells, hg_span(&cell, sizeof cell));
			before = cell.code;
		}
	}
	return (struct hg_folded){ (struct hg_folded_char *)cells.p,
				   cells.len / sizeof(struct hg_folded_char), text };
}

bool hg_folded_take(const struct hg_folded *text, size_t *at, const char *expected)
{
	size_t end = *at;

	for (; *expected; expected++)
		if (hg_folded_at(text, end++) != (uint32_t)*expected)
			return false;
	*at = end;
	return true;
}

struct hg_word hg_folded_word(const struct hg_folded *text, size_t at)
{
	struct hg_word word = { at, at };

	for (; at - word.start < HG_LABEL_CELLS; at++) {
		if (hg_folded_is_alnum(text, at))
			word.end = at + 1;
		else if (at == word.start || !hg_folded_is_any(text, at, "-_"))
			break;
	}
	return word;
}

const char *hg_folded_spell(const struct hg_folded *text, struct hg_word word, char out[HG_WORD_BYTES])
{
	size_t bytes = 0;

	for (size_t at = word.start; at < word.end; at++)
		bytes += (size_t)utf8proc_encode_char((int32_t)text->cells[at].code, (uint8_t *)out + bytes);
	out[bytes] = '\0';
	return out;
}

void hg_folded_append(const struct hg_folded *text, struct hg_word word, struct hg_buf *out)
{
	char letter[HG_WORD_BYTES];

	for (size_t at = word.start; at < word.end; at++)
		hg_buf_add(out, hg_span_of(hg_folded_spell(text, (struct hg_word){ at, at + 1 }, letter)));
}

bool hg_vocabulary_has(const char *vocabulary, const char *word)
{
	char spaced[HG_WORD_BYTES + 2];

	snprintf(spaced, sizeof spaced, " %s ", word);
	return strstr(vocabulary, spaced);
}

bool hg_folded_is_in(const struct hg_folded *text, struct hg_word word, const char *vocabulary)
{
	char spelled[HG_WORD_BYTES];

	return hg_vocabulary_has(vocabulary, hg_folded_spell(text, word, spelled));
}

bool hg_folded_follows(const struct hg_folded *text, size_t at, int words, const char *vocabulary)
{
	for (size_t first = at - HG_MIN(at, CONTEXT_CELLS); words && at > first;) {
		at--;
		if (!hg_folded_is_alnum(text, at) || hg_folded_is_alnum(text, at - 1))
			continue;
		if (hg_folded_is_in(text, hg_folded_word(text, at), vocabulary))
			return true;
		words--;
	}
	return false;
}

bool hg_folded_precedes(const struct hg_folded *text, size_t at, int words, const char *vocabulary)
{
	for (size_t end = at + CONTEXT_CELLS; words && at < end; at++) {
		if (!hg_folded_is_alnum(text, at) || hg_folded_is_alnum(text, at - 1))
			continue;
		if (hg_folded_is_in(text, hg_folded_word(text, at), vocabulary))
			return true;
		words--;
	}
	return false;
}

enum hg_sign_style hg_folded_take_sign(const struct hg_folded *text, size_t *at, char sign)
{
	const char *names = sign == '.' ? " dot d0t punkt punto ponto kropka точка " : " at arroba ";
	size_t end = *at;
	bool space_before = hg_folded_take(text, &end, " ");
	bool is_bracketed = hg_folded_is_any(text, end, "([{<*");

	if (is_bracketed) {
		end++;
		hg_folded_take(text, &end, " ");
	}

	struct hg_word name = hg_folded_word(text, end);
	bool is_spelled = name.end > end;

	if (is_spelled ? !hg_folded_is_in(text, name, names) : hg_folded_at(text, end) != (uint32_t)sign)
		return HG_SIGN_NONE;
	end = is_spelled ? name.end : end + 1;
	if (is_bracketed) {
		hg_folded_take(text, &end, " ");
		if (!hg_folded_is_any(text, end++, ")]}>*"))
			return HG_SIGN_NONE;
	}

	bool space_after = hg_folded_take(text, &end, " ");

	if (!hg_folded_is_alnum(text, end))
		return HG_SIGN_NONE;
	*at = end;
	if (is_bracketed)
		return HG_SIGN_BRACKETED;
	if (is_spelled)
		return HG_SIGN_SPELLED;
	return space_before ? HG_SIGN_SPACED : space_after ? HG_SIGN_SENTENCE : HG_SIGN_TIGHT;
}
