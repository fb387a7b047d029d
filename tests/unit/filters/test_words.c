#include "base/alloc.h"
#include "base/rng.h"
#include "base/text.h"
#include "filters/words/words.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static struct hg_words *words;
static struct hg_matcher *matcher;
static struct hg_buf out;

static struct hg_entries entries_of(const char *lines)
{
	struct hg_entries entries = { 0 };

	for (struct hg_span rest = hg_span_of(lines), line; hg_text_split(&rest, '\n', &line);)
		HG_APPEND(entries.all, entries.count, line);
	return entries;
}

static void use(const char *listed_lines, const char *except_lines)
{
	struct hg_entries listed = entries_of(listed_lines), except = entries_of(except_lines);

	hg_words_free(words);
	hg_matcher_free(matcher);
	words = hg_words_new(&listed, except.count ? &except : NULL);
	matcher = hg_matcher_new();
	hg_entries_fini(&listed);
	hg_entries_fini(&except);
}

static const char *censored(struct hg_span text)
{
	out.len = 0;

	bool found = hg_words_censor(words, matcher, text, &out);

	assert_int_equal(hg_words_find(words, matcher, text), found);
	assert_true(found ? out.len <= text.len : !out.len);
	if (!found)
		hg_buf_add(&out, text);
	return hg_buf_text(&out);
}

#define assert_becomes(text, expected) assert_string_equal(censored(hg_span_of(text)), expected)

static void assert_all_masked(const char *const *texts)
{
	for (; *texts; texts++) {
		const char *result = censored(hg_span_of(*texts));
		size_t code_points = 0;

		for (const char *c = *texts; *c; c++)
			code_points += (*c & 0xc0) != 0x80;
		if (strspn(result, "*") != code_points || result[code_points])
			fail_msg("\"%s\" became \"%s\"", *texts, result);
	}
}

static void assert_all_kept(const char *const *texts)
{
	for (; *texts; texts++)
		assert_becomes(*texts, *texts);
}

TEST(only_whole_words_match)
{
	use("toad\nape", "");
	assert_becomes("toad, (ape) and toad's", "****, (***) and ****'s");
	assert_all_kept(ARGS("", "toadstool", "grape", "to adapt", "a pen", "toad5", "tod", "gr4pe"));
}

TEST(case_accents_and_styles_do_not_matter)
{
	use("TOAD\ncrétin", "");
	assert_all_masked(ARGS("tOaD", "ťøåđ", "t\u0336o\u0336a\u0336d\u0336", "ｔｏａｄ", "ⓣⓞⓐⓓ", "🅣🅞🅐🅓",
			       "⒯⒪⒜⒟", "𝐭𝐨𝐚𝐝", "ᴛᴏᴀᴅ", "cretin", "CRE\u0301TIN"));
	assert_becomes("toad™", "****™");
}

TEST(invisible_characters_are_passed_over)
{
	use("toad", "");
	assert_all_masked(ARGS("t\u200bo\u00ada\u2060d", "to\u200fad", "to\u3164ad", "to\1ad"));
	assert_all_kept(ARGS("toad\u00adstool"));
}

TEST(look_alikes_match_in_either_direction)
{
	use("mink\nжаба\nκότα\nエロ", "");
	assert_all_masked(ARGS("мinк", "ΜΙΝK", "ж@6a", "ЖAБA", "KOTΑ", "工ロ"));
}

TEST(a_word_wholly_in_another_alphabet_is_its_own)
{
	use("bot\nсор", "");
	assert_all_kept(ARGS("вот", "cop"));
	assert_all_masked(ARGS("воt", "в0т", "cоp"));
}

TEST(plain_letters_never_stand_for_each_other)
{
	use("bum\ncorn\nfall", "");
	assert_all_kept(ARGS("burn", "com", "fail", "FAIL"));
	assert_all_masked(ARGS("faIl", "fa11", "fa|l"));
}

TEST(digits_and_symbols_stand_for_letters)
{
	use("silt\nsass\nyeti", "");
	assert_all_masked(ARGS("s117", "$!|+", "5@55", "y3t!"));
	assert_all_kept(ARGS("5117", "5 1 1 7", "$455"));
	assert_becomes("yeti!! @silt", "****!! @****");
}

TEST(letters_may_repeat_but_not_go_missing)
{
	use("goose", "");
	assert_all_masked(ARGS("gggooooosee", "go0оοse", "goo$$$e", "g o o o s e"));
	assert_all_kept(ARGS("gose", "ggosse"));
}

TEST(a_split_word_is_split_at_every_letter)
{
	use("ape\n*rot*", "");
	assert_all_masked(ARGS("a p e", "a. p. e", "a - p - e", "a|p|e", "4/p/€", "r_o_t"));
	assert_becomes("what a @-p-e", "what a *****");
	assert_becomes("what a a.p.e e", "what a ***** e");
	assert_all_kept(ARGS("a pe", "ap e", "a p elf", "for o t", "r o two"));
}

TEST(a_phrase_runs_across_separators_but_no_pause)
{
	use("go away\ni win\nwell, duh", "");
	assert_all_masked(ARGS("go   away", "go-away", "go_away", "go.away", "g o a w a y", "i. w. i. n",
			       "well, duh", "well duh"));
	assert_all_kept(ARGS("go. Away", "go, away", "ago away", "goaway", "i, win"));
}

TEST(a_star_opens_an_end)
{
	use("grump*\n*face\n*snot*", "");
	assert_all_masked(ARGS("grump", "grumpiest", "pieface", "face", "unsnotty"));
	assert_all_kept(ARGS("begrump", "faces", "it's not"));
	assert_becomes("so grumpy, eh", "so ******, eh");
}

TEST(an_exception_spares_only_what_lies_inside_it)
{
	use("toad\ngrump*\n*snot*\ntoad hall rocks", "toad hall\ngrumpus\nisno*");
	assert_all_kept(ARGS("toad hall", "T0AD-HALL", "grumpus", "isnotonic"));
	assert_becomes("toad, toad hall, toad", "****, toad hall, ****");
	assert_all_masked(ARGS("grumpuses", "toad hall rocks"));
}

TEST(overlapping_matches_are_masked_once)
{
	use("big toad\ntoad face\ntoad", "");
	assert_all_masked(ARGS("big toad face"));
}

TEST(letters_fold_as_their_languages_need)
{
	use("kılıbık\nspaß\nκακός\nكلب\n바보", "");
	assert_all_masked(ARGS("KILIBIK", "KİLİBİK", "SPASS", "spaßß", "s.p.a.ß", "ΚΑΚΟΣ", "κακοσ", "ﻛﻠﺐ",
			       "كَـلْب", "\u1107\u1161\u1107\u1169"));
	assert_all_kept(ARGS("spas", "바봉"));
}

TEST(unspaced_scripts_match_anywhere)
{
	use("傻瓜\nブタ\nบ้า\ntoad", "傻瓜相机");
	assert_becomes("你是傻瓜吗傻 瓜", "你是**吗***");
	assert_becomes("このtoadめ", "この****め");
	assert_becomes("คนบ้านะ", "คน***นะ");
	assert_all_masked(ARGS("ﾌﾞﾀ", "フ\u3099タ", "フ゛タ"));
	assert_all_kept(ARGS("傻瓜相机", "真傻，瓜呢", "フタ", "プタ", "ブダ", "บาท"));
}

TEST(signs_in_an_entry_are_spelling)
{
	use("c#\na$$\nr2d2\n*\n***\n123\n\u200b", "");
	assert_all_masked(ARGS("C#", "a$$", "R2D2"));
	assert_all_kept(ARGS("c", "a", "123", "* anything"));
}

TEST(an_empty_list_matches_nothing)
{
	use("", "");
	assert_all_kept(ARGS("", "a toad", "傻瓜"));
}

TEST(a_word_after_megabytes_of_noise_is_caught)
{
	static const char *const noises[] = { "\xff", "t", "t o ", "\u0301", "!|1$", "\xe2\x82" };
	struct hg_buf text = { 0 };

	use("toad\n*illi*\nsill", "toad hall");
	for (size_t i = 0; i < HG_COUNT(noises); i++) {
		for (text.len = 0; text.len < (i ? 1 << 16 : 4 << 20);)
			hg_buf_add(&text, hg_span_of(noises[i]));
		hg_buf_add(&text, hg_span_of(" x toad"));

		const char *result = censored(hg_buf_span(&text));

		assert_string_equal(result + out.len - 7, " x ****");
	}
	hg_buf_fini(&text);
}

/* Each 1 is an i or an l, so thousands of entries are under way at once. */
TEST(no_crowd_of_near_matches_hides_a_real_one)
{
	enum { LETTERS = 11 };
	struct hg_buf list = { 0 };

	for (unsigned n = 0; n < 1 << LETTERS; n++) {
		for (int bit = 0; bit < LETTERS; bit++)
			hg_buf_printf(&list, "%c", n >> bit & 1 ? 'i' : 'l');
		hg_buf_printf(&list, "%c\n", n == 1234 ? 'y' : 'x');
	}
	use(hg_buf_text(&list), "");
	assert_all_masked(ARGS("11111111111y"));
	assert_all_kept(ARGS("1111111111y"));
	hg_buf_fini(&list);
}

TEST(nothing_before_or_after_a_word_hides_it)
{
	static const char *const pieces[] = { "t",  "o", "a",    "d",        "7", "0",      "@",
					      "+",  "!", " ",    ".",        "ß", "\u0301", "\u200b",
					      "傻", "ﾞ", "\xff", "\xf0\x9f", "ﷺ", "\u1161", "่" };
	struct hg_rng rng = { 1 };
	struct hg_buf text = { 0 };

	use("toad\nqux\n*dot*\na dad\n傻傻", "to do");
	for (int round = 0; round < 3000; round++) {
		text.len = 0;
		for (int i = 0; i < 24; i++)
			hg_buf_add(&text, hg_span_of(i == 12 ? " qux "
							     : pieces[hg_rng_below(&rng, HG_COUNT(pieces))]));
		assert_contains(censored(hg_buf_span(&text)), " *** ");
	}
	hg_buf_fini(&text);
}

TEST(a_list_reads_the_same_however_it_was_saved)
{
	struct hg_entries entries;
	struct hg_error err;

	assert_true(hg_entries_read(&entries,
				    scratch_write("list", "\ufefftoad \r\n\r\n  # why\r\n\tgo away"), &err));
	assert_int_equal(entries.count, 2);
	assert_span_is(entries.all[0], "toad");
	assert_span_is(entries.all[1], "go away");
	hg_entries_fini(&entries);
	hg_entries_fini(&(struct hg_entries){ 0 });
}

TEST(an_indic_letter_may_repeat_ahead_of_its_marks)
{
	struct hg_buf run = { 0 };

	use("गधा\nमूर्ख\nमामा\nবোকা", "");
	assert_all_masked(ARGS("गगगधा", "गधाधा", "गधााा", "गधधधा", "मममूर्ख", "ममूररर्खख", "ममाममा", "ববোককা"));
	assert_becomes("वह गधधा है", "वह **** है");
	assert_all_kept(ARGS("गधध", "गधधी", "गधधार", "ममा", "मममा", "अममूर्ख", "गध धा"));
	/* The run is looked through once, or this would take hours. */
	for (int i = 0; i < 300000; i++)
		hg_buf_add(&run, hg_span_of("म"));
	assert_false(hg_words_find(words, matcher, hg_buf_span(&run)));
	hg_buf_add(&run, hg_span_of("मूर्ख"));
	assert_true(hg_words_find(words, matcher, hg_buf_span(&run)));
	hg_buf_fini(&run);
}

TEST(digits_and_capitals_part_the_words_of_a_name)
{
	use("toad\nape\ngo away", "");
	assert_all_kept(ARGS("Toad99", "BigToad"));
	hg_matcher_read_names(matcher, true);
	assert_becomes("xXToadXx", "xX****Xx");
	assert_becomes("9toad99", "9****99");
	assert_all_masked(ARGS("GoAway", "ToAd", "T0ad"));
	assert_all_kept(ARGS("TOADSTOOL", "Gr4pe", "Shape9"));
}

TEST(a_star_stands_for_an_inner_letter)
{
	use("toad\nжаба", "tead");
	assert_all_masked(ARGS("t*ad", "t**d", "ж*ба", "t*o*a*d"));
	assert_all_kept(ARGS("****", "toa*", "*oad", "t* ad", "7*ad"));
}

TEST(a_run_of_stars_stands_for_as_many_letters)
{
	use("toad\nturnip\ngrump*\nжаба\ngo away\n*snot*", "");
	assert_all_masked(
		ARGS("t***", "TO**", "t****p", "t*****", "g****ier", "g*******", "ж***", "go a***"));
	assert_becomes("*sigh* you t***!", "*sigh* you ****!");
	assert_all_kept(ARGS("t**", "t****", "t***s", "t***2", "(***)", "7***", "at***", "**go to**",
			     "***t***", "casn**"));
}

/* Spelt as bytes, since a compiler warns of direction controls in its source. */
#define RLE "\xe2\x80\xab"
#define PDF "\xe2\x80\xac"
#define LRO "\xe2\x80\xad"
#define RLO "\xe2\x80\xae"
#define RLM "\xe2\x80\x8f"

TEST(a_word_is_read_as_direction_controls_show_it)
{
	use("toad\ngo away\nרע", "toad hall");
	assert_becomes("a " RLO "daot" PDF " sat", "a " RLO "****" PDF " sat");
	assert_becomes(RLO "!yawa og", RLO "!*******");
	assert_becomes("t" RLO "a\u0301o" PDF "d toad", "*" RLO "***" PDF "* ****");
	assert_becomes(RLO "da" LRO "to", RLO "**" LRO "**");
	assert_becomes(RLE "ad" RLM "to", RLE "*****");
	assert_becomes(RLO "toad", RLO "****");
	assert_becomes(LRO "ער", LRO "**");
	assert_all_kept(
		ARGS("daot", RLO PDF "daot", RLE "daot", RLO "llah daot", RLO "\ndaot", RLE "ער", RLO));
}

TEST(a_colour_code_is_read_both_ways)
{
	use("toad\ncod", "");
	assert_becomes("&ctoad §4toad &#ff00aatoad fish&cod", "&c**** §4**** &#ff00aa**** fish&***");
	assert_all_masked(ARGS("to&l&6ad"));
	assert_all_kept(ARGS("&ctoads", "to&zad"));
}

TEST(korean_endings_and_emoji_match)
{
	use("바보\n🐸\n👎\n🍆💦", "");
	assert_becomes("바보야 바보ㅋㅋ 바보온달", "**야 **ㅋㅋ 바보온달");
	assert_becomes("a🐸b 👎🏽 🍆💦 🍆", "a*b ** ** 🍆");
}

TEST(quantities_faces_and_ordinary_doubles_are_no_words)
{
	use("toot\ntoms\nxx\nsot\nnoob\n4k", "");
	assert_all_kept(ARGS("700+", "70ms", "x_x", "soot"));
	assert_all_masked(ARGS("70ot", "xx", "sooot", "ssoott", "s0ot", "so0t", "nooob", "4k"));
}

TEST(an_exception_that_differs_by_an_accent_spares_its_own_spelling)
{
	use("moño\nkil*\ntoad", "mono\nkıl*\nTOAD");
	assert_all_kept(ARGS("mono", "MONO", "kıl", "kıllar", "t0ad"));
	assert_all_masked(ARGS("moño", "MON\u0303O", "m0no", "kil", "killer"));
}

TEST(a_list_reads_the_same_however_it_was_written)
{
	static const char *const files[] = {
		"toad # why\ngo away // why\n",
		"\"toad\",\n'go away',\n",
		"- toad\n2. go away\n",
		"word,count\ntoad,12\ngo away,3\n",
		"toad 12\ngo away 3\n",
		"  12 toad\n   3 go away\n",
		"toad;go away\n",
		"[\"toad\", \"go away\"]\n",
		"[\n  “toad”\n  go away\t\n]\n",
	};

	for (size_t i = 0; i < HG_COUNT(files); i++) {
		struct hg_entries entries;
		struct hg_error err;

		assert_true(hg_entries_read(&entries, scratch_write("list", files[i]), &err));
		assert_int_equal(entries.count, 2);
		assert_span_is(entries.all[0], "toad");
		assert_span_is(entries.all[1], "go away");
		hg_entries_fini(&entries);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_whole_words_match),
		cmocka_unit_test(case_accents_and_styles_do_not_matter),
		cmocka_unit_test(invisible_characters_are_passed_over),
		cmocka_unit_test(look_alikes_match_in_either_direction),
		cmocka_unit_test(a_word_wholly_in_another_alphabet_is_its_own),
		cmocka_unit_test(plain_letters_never_stand_for_each_other),
		cmocka_unit_test(digits_and_symbols_stand_for_letters),
		cmocka_unit_test(letters_may_repeat_but_not_go_missing),
		cmocka_unit_test(a_split_word_is_split_at_every_letter),
		cmocka_unit_test(a_phrase_runs_across_separators_but_no_pause),
		cmocka_unit_test(a_star_opens_an_end),
		cmocka_unit_test(an_exception_spares_only_what_lies_inside_it),
		cmocka_unit_test(overlapping_matches_are_masked_once),
		cmocka_unit_test(letters_fold_as_their_languages_need),
		cmocka_unit_test(unspaced_scripts_match_anywhere),
		cmocka_unit_test(signs_in_an_entry_are_spelling),
		cmocka_unit_test(an_empty_list_matches_nothing),
		cmocka_unit_test(a_word_after_megabytes_of_noise_is_caught),
		cmocka_unit_test(no_crowd_of_near_matches_hides_a_real_one),
		cmocka_unit_test(nothing_before_or_after_a_word_hides_it),
		cmocka_unit_test(a_list_reads_the_same_however_it_was_saved),
		cmocka_unit_test(an_indic_letter_may_repeat_ahead_of_its_marks),
		cmocka_unit_test(digits_and_capitals_part_the_words_of_a_name),
		cmocka_unit_test(a_star_stands_for_an_inner_letter),
		cmocka_unit_test(a_run_of_stars_stands_for_as_many_letters),
		cmocka_unit_test(a_word_is_read_as_direction_controls_show_it),
		cmocka_unit_test(a_colour_code_is_read_both_ways),
		cmocka_unit_test(korean_endings_and_emoji_match),
		cmocka_unit_test(quantities_faces_and_ordinary_doubles_are_no_words),
		cmocka_unit_test(an_exception_that_differs_by_an_accent_spares_its_own_spelling),
		cmocka_unit_test(a_list_reads_the_same_however_it_was_written),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
