#include "store/pings.h"
#include "tests/support/shadowed.h"
#include "tests/support/test.h"

static void pong_after(struct shadowed *it, int64_t ms, int id, const char *type)
{
	shadowed_wait(it, ms);
	shadowed_apply(it, "Pong", "{'id':%d,'type':'%s','packetQueueSize':3}", id, type);
}

TEST(each_kind_of_pong_is_timed_from_its_ping_once)
{
	struct shadowed it;

	shadowed_init(&it, 258, NULL);
	shadowed_apply(&it, "Ping", "{'id':5,'lastPingValueRaw':9000}");
	pong_after(&it, 5, 4, "Raw");
	assert_int_equal(hg_pings_latest_us(it.shadow, HG_PING_RAW), -1);
	pong_after(&it, 5, 5, "Raw");
	pong_after(&it, 5, 5, "Direct");
	pong_after(&it, 5, 5, "Tick");
	pong_after(&it, 5, 5, "Raw");
	assert_int_equal(hg_pings_latest_us(it.shadow, HG_PING_RAW), 10000);
	assert_int_equal(hg_pings_latest_us(it.shadow, HG_PING_DIRECT), 15000);
	assert_int_equal(hg_pings_latest_us(it.shadow, HG_PING_TICK), 20000);
	assert_int_equal(hg_pings_latest_us(it.shadow, HG_PING_AT_SERVER), 9000);
	assert_int_equal(hg_pings_client_queue(it.shadow), 3);
	shadowed_fini(&it);
}

TEST(figures_cover_their_window)
{
	struct shadowed it;

	shadowed_init(&it, 20, NULL);
	for (int64_t us = 1; us <= 1000; us++) {
		hg_pings_add(it.shadow, HG_PING_PLAYER_LEG, us);
		shadowed_wait(&it, 1000);
	}

	struct hg_ping_figures figures = hg_pings_over(it.shadow, HG_PING_PLAYER_LEG, 300000000);

	assert_int_equal(figures.count, 300);
	assert_int_equal(figures.min_us, 701);
	assert_int_equal(figures.average_us, 850);
	assert_int_equal(figures.p99_us, 997);
	assert_int_equal(figures.max_us, 1000);
	assert_int_equal(hg_pings_over(it.shadow, HG_PING_PLAYER_LEG, 1000000).count, 1);
	shadowed_wait(&it, 61000);
	assert_int_equal(hg_pings_over(it.shadow, HG_PING_PLAYER_LEG, 60000000).count, 0);
	shadowed_fini(&it);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_of_pong_is_timed_from_its_ping_once),
		cmocka_unit_test(figures_cover_their_window),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
