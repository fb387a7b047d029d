#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/decimal.h"
#include "base/rng.h"
#include "tests/support/test.h"

static void assert_as_printf(double number)
{
	struct hg_buf got = { 0 };
	char expected[400];

	snprintf(expected, sizeof expected, "%.2f", number);
	hg_decimal_add_hundredths(&got, number);
	assert_string_equal(hg_buf_text(&got), expected);
	got.len = 0;

	bool is_usual = number == 0 || (fabs(number) >= 1e-4 && fabs(number) < 1e15);

	snprintf(expected, sizeof expected, "%.17g%s", number, number == trunc(number) ? ".0" : "");
	assert_int_equal(hg_decimal_add_exact(&got, number), is_usual);
	assert_string_equal(hg_buf_text(&got), is_usual ? expected : "");
	hg_buf_fini(&got);
}

static void assert_neighbourhood(double number)
{
	double below = number, above = number;

	for (int i = 0; i < 4; i++) {
		assert_as_printf(below);
		assert_as_printf(-above);
		below = nextafter(below, 0);
		above = nextafter(above, INFINITY);
	}
}

TEST(powers_of_ten_and_ties_are_rounded_as_by_printf)
{
	for (int power = -8; power < 20; power++)
		assert_neighbourhood(pow(10, power));
	for (int i = 0; i < 2000; i++) {
		assert_neighbourhood(i / 200.0);
		assert_neighbourhood(1e14 + i / 64.0);
	}
	assert_as_printf(NAN);
	assert_as_printf(-INFINITY);
	assert_as_printf(1e300);
}

TEST(doubles_and_floats_of_every_size_are_written_as_by_printf)
{
	struct hg_rng rng = { 1 };

	for (int i = 0; i < 100000; i++) {
		double number = ldexp((double)(hg_rng_next(&rng) >> 11), (int)hg_rng_below(&rng, 80) - 72);

		assert_as_printf(number);
		assert_as_printf((float)-number);
	}
}

TEST(integers_are_written_to_their_limits)
{
	static const int64_t numbers[] = { 0, 9, 10, -1, INT64_MAX, INT64_MIN };
	char expected[32];

	for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
		struct hg_buf got = { 0 };

		snprintf(expected, sizeof expected, "%" PRId64, numbers[i]);
		hg_decimal_add_int(&got, numbers[i]);
		assert_string_equal(hg_buf_text(&got), expected);
		hg_buf_fini(&got);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(powers_of_ten_and_ties_are_rounded_as_by_printf),
		cmocka_unit_test(doubles_and_floats_of_every_size_are_written_as_by_printf),
		cmocka_unit_test(integers_are_written_to_their_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
