#include "base/alloc.h"
#include "filters/words/builtin.h"
#include "tests/support/test.h"

static const struct {
	const char *name, *rude, *harmless;
} lists[] = {
	{ "en", "ez, you n00bs", "put the hoes in the trash can and press W A S D on the grass" },
	{ "en-strong", "oh STFU", "you idiot, that was a sheet of shiitake from Scunthorpe" },
	{ "de", "du Arschloch", "der Barsch liegt unter der Tischlampe, pack ihn ein" },
	{ "es", "eres un cabron", "un cono, una pera y un pollo" },
	{ "fr", "quel connard", "un pique-nique dans un cul-de-sac" },
	{ "pt", "seu otário", "como se mata a piranha?" },
	{ "pl", "ty debilu", "podsłuchuje i szlochuje" },
	{ "ru", "ты мудак", "хулиган съел мандарин за три рубля" },
};

/* Leaves the entries in *listed, for the caller to finish. */
static struct hg_words *load(const char *name, struct hg_entries *listed)
{
	struct hg_entries except = { 0 };
	struct hg_error err;

	*listed = (struct hg_entries){ 0 };
	assert_true(hg_builtin_add(hg_span_of(name), listed, &except, &err));
	if (hg_entries_doubt(listed, &err) || hg_entries_doubt(&except, &err))
		fail_msg("%s %s", name, err.text);

	struct hg_words *words = hg_words_new(listed, &except);

	hg_entries_fini(&except);
	return words;
}

TEST(each_list_catches_abuse_and_spares_harmless_chat)
{
	struct hg_matcher *matcher = hg_matcher_new();

	for (size_t i = 0; i < HG_COUNT(lists); i++) {
		struct hg_entries listed;
		struct hg_words *words = load(lists[i].name, &listed);

		if (!hg_words_find(words, matcher, hg_span_of(lists[i].rude)))
			fail_msg("%s misses \"%s\"", lists[i].name, lists[i].rude);
		if (hg_words_find(words, matcher, hg_span_of(lists[i].harmless)))
			fail_msg("%s flags \"%s\"", lists[i].name, lists[i].harmless);
		hg_words_free(words);
		hg_entries_fini(&listed);
	}
	hg_matcher_free(matcher);
}

/* Exceptions see through repeats, so "pera" as an exception would spare the entry "perra". */
TEST(no_exception_switches_an_entry_off)
{
	struct hg_matcher *matcher = hg_matcher_new();

	for (size_t i = 0; i < HG_COUNT(lists); i++) {
		struct hg_entries listed;
		struct hg_words *words = load(lists[i].name, &listed);

		for (size_t e = 0; e < listed.count; e++)
			if (!hg_words_find(words, matcher, listed.all[e]))
				fail_msg("%s misses its entry \"%.*s\"", lists[i].name,
					 HG_SPAN_ARG(listed.all[e]));
		hg_words_free(words);
		hg_entries_fini(&listed);
	}
	hg_matcher_free(matcher);
}

TEST(an_unknown_name_adds_nothing_and_is_told_the_names)
{
	struct hg_entries listed = { 0 }, except = { 0 };
	struct hg_error err;

	assert_false(hg_builtin_add(hg_span_of("en-"), &listed, &except, &err));
	assert_int_equal(listed.count + except.count, 0);
	assert_contains(err.text, "\"en-\"");
	assert_contains(err.text, "en, en-strong, de");
}

TEST(a_lists_own_exception_gives_way_to_the_operators_entry)
{
	static const struct {
		const char *entry, *exception;
		bool is_caught;
	} cases[] = { { "cono", "zzz", true },
		      { "*Cono*", "zzz", true },
		      { "coño", "zzz", false },
		      { "cono", "cono", false } };
	struct hg_matcher *matcher = hg_matcher_new();

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		struct hg_entries listed = { 0 }, except = { 0 };
		struct hg_error err;

		assert_true(hg_builtin_add(hg_span_of("es"), &listed, &except, &err));
		HG_APPEND(listed.all, listed.count, hg_span_of(cases[i].entry));
		HG_APPEND(except.all, except.count, hg_span_of(cases[i].exception));

		struct hg_words *words = hg_words_new(&listed, &except);

		assert_int_equal(hg_words_find(words, matcher, hg_span_of("un cono")), cases[i].is_caught);
		assert_true(hg_words_find(words, matcher, hg_span_of("coño")));
		hg_words_free(words);
		hg_entries_fini(&listed);
		hg_entries_fini(&except);
	}
	hg_matcher_free(matcher);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_list_catches_abuse_and_spares_harmless_chat),
		cmocka_unit_test(no_exception_switches_an_entry_off),
		cmocka_unit_test(a_lists_own_exception_gives_way_to_the_operators_entry),
		cmocka_unit_test(an_unknown_name_adds_nothing_and_is_told_the_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
