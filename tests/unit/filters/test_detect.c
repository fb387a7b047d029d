/* The built-in lists `address` and `contact`. In a case, each find stands between « and ». */
#include "filters/words/detect/detect.h"
#include "tests/support/test.h"

static void check(const struct hg_detector *detector, const char *expected)
{
	struct hg_buf text = { 0 }, ranges = { 0 }, shown = { 0 };
	size_t done = 0;

	for (const char *p = expected; *p; p++) {
		if (!strncmp(p, "«", 2) || !strncmp(p, "»", 2))
			p++;
		else
			hg_buf_add(&text, hg_span(p, 1));
	}
	hg_detector_find(detector, hg_buf_span(&text), &ranges);

	const struct hg_text_range *all = (const struct hg_text_range *)ranges.p;

	for (size_t i = 0; i < ranges.len / sizeof *all; done = all[i++].end)
		hg_buf_printf(&shown, "%.*s«%.*s»", (int)(all[i].start - done), text.p + done,
			      (int)(all[i].end - all[i].start), text.p + all[i].start);
	hg_buf_add(&shown, hg_span_skip(hg_buf_span(&text), done));
	assert_string_equal(hg_buf_text(&shown), expected);
	hg_buf_fini(&text);
	hg_buf_fini(&ranges);
	hg_buf_fini(&shown);
}

static void check_all(unsigned kinds, const char *const *cases)
{
	const struct hg_span except[] = { hg_span_of("Own.example.net"),
					  hg_span_of("https://discord.gg/ours/"),
					  hg_span_of("192.0.2.99:5520"), hg_span_of("help@example.org"),
					  hg_span_of("(202) 555-0199") };
	struct hg_detector *detector = hg_detector_new(kinds, except, HG_COUNT(except));

	while (*cases)
		check(detector, *cases++);
	hg_detector_free(detector);
}

#define CHECK(kinds, ...) check_all(kinds, (const char *const[]){ __VA_ARGS__, NULL })

TEST(an_address_is_found_whole_in_each_disguise)
{
	CHECK(HG_DETECT_ADDRESS, "hi. «eu.example.org:5520», bye", "«example.com-the» best",
	      "«mc dot sample dot nl» ok", "«sample [dot] fun»", "«hub . sample . club»",
	      "«www. sample. org»", "«ｓａｍｐｌｅ。ｏｒｇ»", "«sample.оrg»", "«sample.n3t»", "«пример.рф»",
	      "(«https://sample.test/a?b=1»)", "«samplecraft.gg» wp", "join «sample.top»", "«sample.co.za»",
	      "来«sample.com»玩", "«discord.gg/abc»", "«198.51.100.1» !", "«198 dot 51 dot 100 dot 1»",
	      "«[2001:db8::1]:5520»", "at «2001:db8:1::f»: come", "&c«192.0.2.1»",
	      "«a.example.com» or «b.example.com»");
}

TEST(a_bare_domain_is_told_from_a_last_gg_by_its_place)
{
	CHECK(HG_DETECT_ADDRESS, "«example.gg»", "> «example.io» is up", "come to «example.gg» now",
	      "we are on «sample.fun»", "well played.gg", "time to finish.gg", "thanks.gg", "finally.gg",
	      "niceeee.gg", "Steven.gg wp", "good at mining.gg");
}

TEST(suffixes_are_looked_up_as_libpsl_wants_them)
{
	CHECK(HG_DETECT_ADDRESS, "«play.sample.ONLINE»", "«play.sample.САЙТ»", "«play.sample.भारत»",
	      "«play.sample.vermögensberatung»", "«sample.xn--p1ai»", "«play.sample.ck»",
	      "«sample.github.io»", "play.sample.unlisted", "play.sample.xn--zzzz", "ok.thanks.np",
	      "ok.no.it works");
}

TEST(ordinary_chat_has_no_address_and_no_contact)
{
	CHECK(HG_DETECT_ADDRESS | HG_DETECT_CONTACT, "", "good game.gg", "i know.it is late",
	      "ok.fine.so be it", "Get the net. Net is here.", "the dot com years", "see setup.py",
	      "update 23.1.0.7", "1.2.0.4 is out", "40.30.20.10 go", "9.8.7.6.5", "2.500.000.000 coins",
	      "at 12:30:45", "ладно.пока", "310 100 2200", "-310 400 2200", "410.5 64.0 1200.5",
	      "1 000 000 000", "03.04.2025 10:15", "4000000001 xp", "meet @ home", "\xff.\xfe@", "+", "a.",
	      "2001:");
}

TEST(a_contact_is_found_whole_in_each_disguise)
{
	CHECK(HG_DETECT_CONTACT, "to «a.b+c@mail.example.it»!", "«ann (at) example (dot) org»",
	      "«ann at example dot org»", "«ann@gmail» ok", "vote at example.org", "«(303) 555-0101» 5 pm",
	      "«+33 6 39 98 00 01»", "«07700 900001»", "«303.555.0101»", "phone «3035550101»",
	      "«303 555 0101»");
}

TEST(an_exception_covers_subdomains_and_is_no_cover_for_another_address)
{
	CHECK(HG_DETECT_ADDRESS, "own.example.net", "https://A.own.example.net:80/rules", "«example.net»",
	      "«not-own.example.net»", "«own.example.net.example.org»", "«other.com.own.example.net»",
	      "own.example.net/«other.com»", "«оwn.example.net»", "discord.gg/ours!", "«discord.gg/ours2»",
	      "192.0.2.99", "«192.0.2.9»");
	CHECK(HG_DETECT_CONTACT, "help@example.org", "«ann@example.org»", "ann@own.example.net",
	      "202-555-0199");
}

TEST(finds_that_overlap_are_joined)
{
	CHECK(HG_DETECT_ADDRESS | HG_DETECT_CONTACT, "«example.com» «ann@example.com» «192.0.2.1»");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_address_is_found_whole_in_each_disguise),
		cmocka_unit_test(a_bare_domain_is_told_from_a_last_gg_by_its_place),
		cmocka_unit_test(suffixes_are_looked_up_as_libpsl_wants_them),
		cmocka_unit_test(ordinary_chat_has_no_address_and_no_contact),
		cmocka_unit_test(a_contact_is_found_whole_in_each_disguise),
		cmocka_unit_test(an_exception_covers_subdomains_and_is_no_cover_for_another_address),
		cmocka_unit_test(finds_that_overlap_are_joined),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
