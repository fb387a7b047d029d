/* Prints the rows of the look-alike table (looks.h): all of ASCII, then every other character that can pass
 * for an everyday letter, in order. Two characters look alike if they share a shape. Shapes come from
 * Unicode's confusables, from the characters' names, and from the habits of players. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/uspoof.h>
#include <unicode/utf16.h>

#include "base/span.h"
#include "filters/words/looks.h"

enum { ASCII_END = 128, MAX_SHAPES = 8, MAX_UNITS = 64, MAX_TARGETS = 512 };

static const struct {
	UChar32 first, last;
	enum hg_evidence alphabet;
} everyday[] = {
	{ 'a', 'z', HG_EVIDENCE_LATIN },      { U'α', U'ω', HG_EVIDENCE_GREEK },
	{ U'а', U'я', HG_EVIDENCE_CYRILLIC }, { U'і', U'і', HG_EVIDENCE_CYRILLIC },
	{ 0x5d0, 0x5ea, HG_EVIDENCE_HEBREW }, { 0x621, 0x64a, HG_EVIDENCE_ARABIC },
	{ U'ぁ', U'ヺ', HG_EVIDENCE_KANA },
};

/* What players write that is too unlike for Unicode's list: a character, then the shapes it stands for. */
static const UChar *const habits[] = {
	u"0o",  u"1l", u"2z", u"3eE", u"4aч", u"5s", u"6bG", u"7T", u"8B", u"9g", u"@a", u"$s",
	u"!i",  u"|l", u"+T", u"€eE", u"£L",  u"¢c", u"¥Y",  u"§s", u"ĸK", u"ωw", u"μu", u"ςc",
	u"иuN", u"пn", u"шw", u"ьb",  u"яR",  u"єe", u"ɛe",  u"ðd", u"ŋn", u"ƒf", u"ɢG",
};

struct shapes {
	UChar32 all[MAX_SHAPES];
	size_t count;
};

struct target {
	UChar32 letter;
	struct shapes shapes;
};

static void check(UErrorCode status)
{
	if (U_FAILURE(status)) {
		fprintf(stderr, "make_looks: ICU failed: %s\n", u_errorName(status));
		exit(1);
	}
}

static enum hg_evidence alphabet_of(UChar32 c)
{
	c = u_foldCase(c, U_FOLD_CASE_DEFAULT);
	for (size_t i = 0; i < HG_COUNT(everyday); i++)
		if (c >= everyday[i].first && c <= everyday[i].last)
			return everyday[i].alphabet;
	return HG_EVIDENCE_SURE;
}

static bool is_mark(UChar32 c)
{
	return U_GET_GC_MASK(c) & U_GC_M_MASK;
}

/* The capital X of a name such as LATIN SMALL LETTER X WITH STROKE, LATIN LETTER SMALL CAPITAL X or
 * NEGATIVE CIRCLED LATIN CAPITAL LETTER X; or 0. */
static UChar32 named_letter(UChar32 c)
{
	static const char *const leads[] = {
		"LATIN SMALL LETTER DOTLESS ",
		"LATIN SMALL LETTER ",
		"LATIN CAPITAL LETTER ",
		"LATIN LETTER SMALL CAPITAL ",
		"LATIN CAPITAL LETTER SMALL CAPITAL ",
		"INDICATOR SYMBOL LETTER ",
	};
	UErrorCode status = U_ZERO_ERROR;
	char name[256];

	u_charName(c, U_UNICODE_CHAR_NAME, name, sizeof name, &status);
	check(status);
	for (size_t i = 0; i < HG_COUNT(leads); i++) {
		const char *at = strstr(name, leads[i]);

		if (!at)
			continue;
		at += strlen(leads[i]);
		if (!at[1] || (!strncmp(at + 1, " WITH ", 6) && !strstr(at, "LETTER")))
			return at[0];
	}
	return 0;
}

/* The one character that is left without the marks, or 0. */
static UChar32 sole_character(const UChar *text, int32_t length)
{
	UChar32 found = 0, c;

	for (int32_t i = 0; i < length;) {
		U16_NEXT(text, i, length, c);
		if (is_mark(c))
			continue;
		if (found)
			return found == 'r' && c == 'n' && i == length ? 'm' : 0;
		found = c;
	}
	return found;
}

static UChar32 skeleton_of(const USpoofChecker *checker, UChar32 c)
{
	UErrorCode status = U_ZERO_ERROR;
	UChar text[2], skeleton[MAX_UNITS];
	int32_t length = 0;

	U16_APPEND_UNSAFE(text, length, c);
	length = uspoof_getSkeleton(checker, 0, text, length, skeleton, MAX_UNITS, &status);
	check(status);
	return sole_character(skeleton, length);
}

static bool has_shape(const struct shapes *shapes, UChar32 shape)
{
	for (size_t i = 0; i < shapes->count; i++)
		if (shapes->all[i] == shape)
			return true;
	return false;
}

static void add_shape(struct shapes *shapes, UChar32 shape)
{
	UChar32 letter = shape >= ASCII_END ? named_letter(shape) : 0;

	shape = letter ? letter : shape;
	if (shape && !has_shape(shapes, shape) && shapes->count < MAX_SHAPES)
		shapes->all[shapes->count++] = shape;
}

/* Case never matters, so a letter has the shapes of both of its cases. */
static struct shapes shapes_of(const USpoofChecker *checker, UChar32 c)
{
	struct shapes shapes = { 0 };

	add_shape(&shapes, skeleton_of(checker, u_tolower(c)));
	add_shape(&shapes, skeleton_of(checker, u_toupper(c)));
	return shapes;
}

static void add_habits(struct shapes *shapes, UChar32 c)
{
	for (size_t i = 0; i < HG_COUNT(habits); i++)
		for (size_t k = 1; habits[i][0] == u_tolower(c) && habits[i][k]; k++)
			add_shape(shapes, habits[i][k]);
}

static bool share_a_shape(const struct shapes *a, const struct shapes *b)
{
	for (size_t i = 0; i < a->count; i++)
		if (has_shape(b, a->all[i]))
			return true;
	return false;
}

/* Whether decomposing it at run time leads to all that there is to know. */
static bool decomposes(UChar32 c)
{
	UErrorCode status = U_ZERO_ERROR;
	const UNormalizer2 *nfd = unorm2_getNFDInstance(&status), *nfkd = unorm2_getNFKDInstance(&status);
	UChar parts[MAX_UNITS];

	check(status);

	bool canonical = unorm2_getDecomposition(nfd, c, parts, MAX_UNITS, &status) > 0;
	int32_t length = unorm2_getDecomposition(nfkd, c, parts, MAX_UNITS, &status);

	check(status);
	return canonical || (length == 1 && parts[0] < ASCII_END);
}

/* A stroke or a ring is a letter in Hebrew, Arabic and kana too, but nobody spells those in ASCII. */
static bool may_stand_for(UChar32 c, UChar32 letter)
{
	enum hg_evidence from = alphabet_of(c), to = alphabet_of(letter);

	if (from == to || (to == HG_EVIDENCE_KANA && c < ASCII_END))
		return false;
	if (to == HG_EVIDENCE_HEBREW || to == HG_EVIDENCE_ARABIC)
		return c >> 8 == letter >> 8;
	return true;
}

static struct hg_looks looks_of(const USpoofChecker *checker, const struct target *targets, UChar32 c)
{
	struct hg_looks looks = { .code = c, .evidence = u_isdigit(c) ? HG_EVIDENCE_NUMBER : alphabet_of(c) };
	size_t count = 0;

	if (c >= ASCII_END && (looks.plain = u_tolower(named_letter(c))))
		return looks;

	struct shapes shapes = shapes_of(checker, c);

	add_habits(&shapes, c);
	for (; targets->letter && count < HG_MAX_READINGS; targets++)
		if (share_a_shape(&shapes, &targets->shapes) && may_stand_for(c, targets->letter))
			looks.readings[count++] = targets->letter;
	return looks;
}

static void find_targets(const USpoofChecker *checker, struct target *targets)
{
	for (size_t i = 0; i < HG_COUNT(everyday); i++)
		for (UChar32 c = everyday[i].first; c <= everyday[i].last; c++)
			if (u_isalpha(c) && !decomposes(c) && u_foldCase(c, U_FOLD_CASE_DEFAULT) == c)
				*targets++ = (struct target){ c, shapes_of(checker, c) };
}

static void print_row(const struct hg_looks *looks)
{
	printf("{ %#x, %d, %d, { ", looks->code, looks->plain, looks->evidence);
	for (const uint16_t *reading = looks->readings; *reading; reading++)
		printf("%#x, ", *reading);
	puts("0 } },");
}

int main(void)
{
	static struct target targets[MAX_TARGETS];
	UErrorCode status = U_ZERO_ERROR;
	USpoofChecker *checker = uspoof_open(&status);

	check(status);
	find_targets(checker, targets);
	for (UChar32 c = 0; c <= UCHAR_MAX_VALUE; c++) {
		if (c >= ASCII_END && (U_GET_GC_MASK(c) & (U_GC_C_MASK | U_GC_M_MASK) || decomposes(c)))
			continue;

		struct hg_looks looks = looks_of(checker, targets, c);

		if (c < ASCII_END || looks.plain || looks.readings[0])
			print_row(&looks);
	}
	uspoof_close(checker);
	return fflush(stdout) || ferror(stdout);
}
