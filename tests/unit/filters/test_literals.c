#include <utf8proc.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/rng.h"
#include "filters/rules/literals.h"
#include "tests/support/test.h"

static pcre2_code *compile(struct hg_span source)
{
	PCRE2_SIZE offset;
	int code;

	return pcre2_compile(source.p, source.len, HG_PATTERN_OPTIONS, &code, &offset, NULL);
}

static bool fits(const struct hg_literals *literals, struct hg_span text)
{
	struct hg_trigram_set set;
	bool any = !literals->count;

	hg_trigram_set_clear(&set);
	hg_trigram_set_add(&set, text);
	for (size_t i = 0; i < literals->count; i++)
		any |= hg_trigram_set_fits(&set, &literals->keys[i]);
	return any;
}

TEST(usual_patterns_rule_out_a_text_without_their_literals)
{
	static const struct {
		const char *pattern, *match, *other;
	} cases[] = {
		{ "(?i)\\bgems?\\b", "GEM", "get them" },
		{ "(?i)(buy|get) +gold", "Buy  gold", "buy gems" },
		{ "\\b(?:cheat|h[a4]cking)+\\b", "h4cking", "check" },
		{ "spam|eggs", "eggs", "ham" },
		{ "discord\\.gg/\\w+", "discord.gg/x", "discord gg/x" },
		{ "(ab|c){2,3}(?<!x)tail$", "ctcctail", "abab" },
		{ "(?i:привет)", "ПРИВЕТ", "пока" },
		{ "(?i)kiss", "\u212Ais\u017f", "miss" },
		{ "(?i)g+\\W*e+ ?m\\s*s", "GG. e m s", "games" },
		{ "word", "\xffword", "ward" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		pcre2_code *code = compile(hg_span_of(cases[i].pattern));
		struct hg_literals literals = hg_literals_of_pattern(code, hg_span_of(cases[i].pattern));

		if (!fits(&literals, hg_span_of(cases[i].match)) ||
		    fits(&literals, hg_span_of(cases[i].other)))
			fail_msg("%s", cases[i].pattern);
		free(literals.keys);
		pcre2_code_free(code);
	}
}

static void draw(struct hg_rng *rng, const char *const *pieces, size_t count, struct hg_buf *out)
{
	out->len = 0;
	for (uint32_t left = 1 + hg_rng_below(rng, 9); left--;)
		hg_buf_printf(out, "%s", pieces[hg_rng_below(rng, count)]);
}

TEST(a_text_that_matches_is_never_ruled_out)
{
	static const char *const syntax[] = {
		"aba",   "aba",   "bab",  "aab",    "a",         "b",     "A",         " ",         "é",
		"(",     "(",     ")",    ")",      ")",         "|",     "|",         "?",         "*",
		"+",     "{0}",   "{2}",  "{0,2}",  "{",         ".",     "\\.",       "\\|",       "^",
		"$",     "\\b",   "[ab]", "[|]",    "\\1",       "\\Q",   "\\E",       "\\K",       "\\x61",
		"(?i)",  "(?-i)", "(?x)", "#",      "(?:",       "(?i:",  "(?=",       "(?!",       "(?<=",
		"(?>",   "(?|",   "(?1)", "(?(1)",  "(?#a)",     "(?C1)", "(*ACCEPT)", "(*UTF)",    "(?(?=a)",
		"(aba)", "\\W",   "\\s",  "a+b+a+", "a\\W*b *a", "\\+",   "b\\.?a",    "(bab|aab)",
	};
	static const char *const letters[] = { "aba", "bab", "aab", "a", "b", "A",
					       " ",   "É",   "é",   ".", "|", "{" };
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	struct hg_buf source = { 0 }, text = { 0 };
	struct hg_rng rng = { 1 };
	size_t checked = 0;

	for (int round = 0; round < 100000; round++) {
		draw(&rng, syntax, HG_COUNT(syntax), &source);

		pcre2_code *code = compile(hg_buf_span(&source));
		struct hg_literals literals =
			code ? hg_literals_of_pattern(code, hg_buf_span(&source)) : (struct hg_literals){ 0 };

		for (int i = 0; literals.count && i < 60; i++) {
			draw(&rng, letters, HG_COUNT(letters), &text);
			if (pcre2_match(code, text.p, text.len, 0, 0, match, NULL) < 0)
				continue;
			checked++;
			if (!fits(&literals, hg_buf_span(&text)))
				fail_msg("%s matches %s", hg_buf_text(&source), hg_buf_text(&text));
		}
		free(literals.keys);
		pcre2_code_free(code);
	}
	assert_true(checked > 1000);
	hg_buf_fini(&source);
	hg_buf_fini(&text);
	pcre2_match_data_free(match);
}

static bool has_case(int32_t c)
{
	const utf8proc_property_t *about = utf8proc_get_property(c);

	return utf8proc_toupper(c) != c || utf8proc_tolower(c) != c ||
	       about->category == UTF8PROC_CATEGORY_LL || about->category == UTF8PROC_CATEGORY_LU;
}

TEST(no_separator_is_part_of_a_skeleton)
{
	pcre2_code *code = compile(hg_span_of("(?i)^a[\\W\\s]bc"));
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	struct hg_literals literals = hg_literals_of_text(hg_span_of("abc"));

	for (int32_t c = 0; c < 0x20000; c++) {
		uint8_t text[8] = "a";
		size_t len = 1 + utf8proc_encode_char(c, text + 1);

		text[len++] = 'b';
		text[len++] = 'c';
		if (pcre2_match(code, text, len, 0, 0, match, NULL) >= 0 &&
		    !fits(&literals, hg_span(text, len)))
			fail_msg("U+%04X", (unsigned)c);
	}
	free(literals.keys);
	pcre2_match_data_free(match);
	pcre2_code_free(code);
}

TEST(letters_that_pcre2_takes_for_equal_have_equal_trigrams)
{
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	const PCRE2_SIZE *found = pcre2_get_ovector_pointer(match);
	struct hg_buf all = { 0 };
	size_t pairs = 0;

	for (int32_t c = 1; c < 0x20000; c++)
		if (has_case(c))
			all.len += utf8proc_encode_char(c, hg_buf_reserve(&all, 4));
	for (size_t at = 0, len; at < all.len; at += len) {
		len = utf8proc_iterate(all.p + at, (utf8proc_ssize_t)(all.len - at), &(int32_t){ 0 });

		char *source = hg_format("(?i)%.*s", (int)len, all.p + at);
		pcre2_code *code = compile(hg_span_of(source));
		struct hg_literals literals = hg_literals_of_text(hg_span_of(source));

		pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
		for (size_t from = at + len; pcre2_match(code, all.p, all.len, from, 0, match, NULL) >= 0;
		     from = found[1], pairs++) {
			char *other = hg_format("(?i)%.*s", (int)(found[1] - found[0]), all.p + found[0]);

			if (!fits(&literals, hg_span_of(other)))
				fail_msg("%s and %s", source, other);
			free(other);
		}
		free(literals.keys);
		pcre2_code_free(code);
		free(source);
	}
	assert_true(pairs > 1000);
	hg_buf_fini(&all);
	pcre2_match_data_free(match);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(usual_patterns_rule_out_a_text_without_their_literals),
		cmocka_unit_test(a_text_that_matches_is_never_ruled_out),
		cmocka_unit_test(no_separator_is_part_of_a_skeleton),
		cmocka_unit_test(letters_that_pcre2_takes_for_equal_have_equal_trigrams),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
