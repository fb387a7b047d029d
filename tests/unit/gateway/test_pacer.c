#include "base/buf.h"
#include "gateway/session/pacer.h"
#include "tests/support/test.h"

static void collect(void *user, struct hg_span frame)
{
	hg_buf_add(user, frame);
}

TEST(sections_leave_at_the_rate_after_one_burst)
{
	struct hg_buf sent = { 0 };
	struct hg_pacer pacer;
	size_t at_once = 0;

	hg_pacer_init(&pacer, 360, 0);
	for (int i = 0; i < 2200; i++)
		at_once += !hg_pacer_hold(&pacer, hg_span_of("s"), true, 0);
	assert_int_equal(at_once, 40);
	for (uint64_t ms = 25; ms <= 2000; ms += 25)
		hg_pacer_release(&pacer, ms, collect, &sent);
	assert_int_equal(sent.len, 720);
	assert_int_equal(pacer.bytes, 2200 - 40 - 720);
	hg_pacer_fini(&pacer);
	hg_buf_fini(&sent);
}

TEST(other_frames_cost_nothing_and_keep_their_place)
{
	struct hg_buf sent = { 0 };
	struct hg_pacer pacer;

	hg_pacer_init(&pacer, 1, 0);
	for (const char *c = "AaBbCcDd"; *c; c++)
		if (!hg_pacer_hold(&pacer, hg_span(c, 1), *c < 'a', 0))
			collect(&sent, hg_span(c, 1));
	assert_span_is(hg_buf_span(&sent), "AaBb");
	hg_pacer_release(&pacer, 1000, collect, &sent);
	assert_span_is(hg_buf_span(&sent), "AaBbCc");
	hg_pacer_fini(&pacer);
	hg_buf_fini(&sent);
}

TEST(the_rate_goes_by_the_address_as_in_the_game)
{
	static const struct {
		const char *host;
		int64_t rate;
	} cases[] = { { "127.0.0.9", 0 },      { "::1", 0 },
		      { "192.168.1.2", 1280 }, { "::ffff:172.16.0.1", 1280 },
		      { "fd00::1", 1280 },     { "192.0.2.1", 360 },
		      { "2001:db8::1", 360 } };

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		struct hg_url url = { 0 };
		union hg_address address;
		struct hg_error err;

		memcpy(url.host, cases[i].host, strlen(cases[i].host));
		assert_true(hg_url_resolve(&url, &address, &err));
		assert_int_equal(hg_pacer_rate_for(&address), cases[i].rate);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sections_leave_at_the_rate_after_one_burst),
		cmocka_unit_test(other_frames_cost_nothing_and_keep_their_place),
		cmocka_unit_test(the_rate_goes_by_the_address_as_in_the_game),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
