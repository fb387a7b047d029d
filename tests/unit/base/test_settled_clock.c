/* The time by which old state is deleted. */
#include "base/runtime/settled_clock.h"
#include "tests/support/test.h"

#define DAY_US (INT64_C(86400) * 1000000)

static int64_t day_at(struct hg_settled_clock *clock, int64_t unix_day, int64_t steady_day)
{
	return hg_settled_clock_read(clock, unix_day * DAY_US, steady_day * DAY_US) / DAY_US;
}

TEST(a_jump_ahead_counts_only_once_it_has_lasted_a_week)
{
	struct hg_settled_clock clock = { 0 };

	assert_int_equal(day_at(&clock, 100, 0), 100);
	assert_int_equal(day_at(&clock, 901, 1), 101);
	assert_int_equal(day_at(&clock, 102, 2), 102);
	assert_int_equal(day_at(&clock, 908, 8), 108);
	assert_int_equal(day_at(&clock, 909, 9), 909);
}

TEST(a_step_back_and_its_correction_count_at_once)
{
	struct hg_settled_clock clock = { 0 };

	assert_int_equal(day_at(&clock, 100, 0), 100);
	assert_int_equal(day_at(&clock, 51, 1), 51);
	assert_int_equal(day_at(&clock, 102, 2), 102);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_jump_ahead_counts_only_once_it_has_lasted_a_week),
		cmocka_unit_test(a_step_back_and_its_correction_count_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
