/* Word lists and censoring. The pieces are a list's file, the file of its exceptions, and texts. */
#include "base/text.h"
#include "filters/words/words.h"
#include "tests/fuzz/fuzz.h"

static bool is_utf8(struct hg_span text)
{
	return hg_utf8_valid_bytes(text) == text.len;
}

static void search(const struct hg_words *words, struct hg_matcher *matcher, struct hg_span text)
{
	struct hg_buf out = { 0 };
	bool found = hg_words_censor(words, matcher, text, &out);

	assert_int_equal(hg_words_find(words, matcher, text), found);
	assert_true(found ? out.len && out.len <= text.len && memchr(out.p, '*', out.len) : !out.len);
	assert_true(!is_utf8(text) || is_utf8(hg_buf_span(&out)));
	out.len = 0;
	hg_text_escape(&out, text);
	assert_true(is_utf8(hg_buf_span(&out)) && (!out.len || !memchr(out.p, '\033', out.len)));
	hg_buf_fini(&out);
}

void fuzz_run(struct hg_span *pieces, size_t count)
{
	struct hg_entries listed, except;
	struct hg_error err;

	if (count < 3 || !hg_entries_read(&listed, fuzz_file("listed", pieces[0]), &err))
		return;

	bool has_except = pieces[1].len && hg_entries_read(&except, fuzz_file("except", pieces[1]), &err);
	struct hg_words *words = hg_words_new(&listed, has_except ? &except : NULL);
	struct hg_matcher *matcher = hg_matcher_new();

	hg_entries_fini(&listed);
	if (has_except)
		hg_entries_fini(&except);
	for (size_t i = 0; i < count; i++)
		search(words, matcher, pieces[i]);
	hg_matcher_free(matcher);
	hg_words_free(words);
}

/* The manual's examples are entries and disguises. */
static void seed_example(struct hg_span text)
{
	seed_file("docs/examples/rude-words.txt");
	seed_bytes(text);
	seed_next_piece();
	seed_file("docs/examples/allowed-words.txt");
	seed_next_piece();
	seed_text("d a r n, D4RRN \uff44\u0430\u0301r\u200bn \ufb01 \u4e16\u754c \U0001d41d ");
	seed_bytes(text);
	seed_text(" d*** %snrad", (char[]){ '\xe2', '\x80', '\xae', 0 });
	seed_end();
}

void fuzz_make_seeds(void)
{
	seed_each_quoted("docs/moderate/chat.md", "`", seed_example);
}
