#include "filters/rules/ranges.h"
#include "tests/support/test.h"

enum { RANGES = 40, FIRST_BIT = 116, ADDRESSES = 1 << (128 - FIRST_BIT) };

static struct hg_netmask netmask(unsigned number, unsigned bits)
{
	return (struct hg_netmask){ .bytes = { [10] = 0xff, 0xff, 10, 0, number >> 8, number & 255 },
				    .bits = bits };
}

/* The ranges nest, repeat, and are written with any of their addresses. */
TEST(a_set_covers_exactly_what_one_of_its_ranges_covers)
{
	uint32_t random = 1;

	for (size_t count = 0; count <= RANGES; count++) {
		struct hg_netmask written[RANGES];
		struct hg_ranges ranges = { 0 };

		for (size_t i = 0; i < count; i++) {
			random = random * 1664525 + 1013904223;
			written[i] = netmask(random >> 20, 128 - (random >> 8) % 11);
			hg_ranges_add(&ranges, written[i]);
		}
		hg_ranges_sort(&ranges);
		for (unsigned number = 0; number < ADDRESSES; number++) {
			struct hg_netmask address = netmask(number, 128);
			bool is_covered = false;

			for (size_t i = 0; i < count; i++)
				is_covered |= hg_netmask_covers(&written[i], &address);
			assert_int_equal(hg_ranges_cover(&ranges, &address), is_covered);
		}
		hg_ranges_fini(&ranges);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_set_covers_exactly_what_one_of_its_ranges_covers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
