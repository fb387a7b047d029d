#include "filters/moderation/moderation.h"
#include "gateway/state/strikes.h"
#include "tests/support/test.h"

#define SECOND INT64_C(1000000)

TEST(strikes_of_two_writers_add_up_until_they_are_pruned_or_forgotten)
{
	struct hg_records *records = hg_records_new();
	struct hg_strikes *one = hg_strikes_new(records), *other = hg_strikes_new(records);

	assert_true(hg_strikes_add(one, "ann", 1, SECOND) && hg_strikes_add(one, "ann", 2, SECOND));
	assert_true(hg_strikes_add(other, "ann", 4, SECOND) && hg_strikes_add(other, "ann", 8, 5 * SECOND));
	assert_true(hg_strikes_add(one, "bob", 1, 5 * SECOND));
	assert_int_equal(hg_strikes_count(one, "ann", 0), 15);
	assert_int_equal(hg_strikes_count(one, "ann", 2 * SECOND), 8);
	hg_strikes_prune(one, (HG_STRIKE_LIFETIME_S + 2) * SECOND);
	assert_int_equal(hg_strikes_count(other, "ann", 0), 8);
	hg_strikes_forget(one, "ann");
	assert_int_equal(hg_strikes_count(other, "ann", 0), 0);
	assert_int_equal(hg_strikes_count(other, "bob", 0), 1);
	for (int i = 1; i <= HG_MAX_STRIKES + 50; i++)
		hg_strikes_add(one, "cid", 1, i * SECOND);
	assert_int_equal(hg_strikes_count(one, "cid", 0), HG_MAX_STRIKES);
	hg_strikes_free(one);
	hg_strikes_free(other);
	hg_records_free(records);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(strikes_of_two_writers_add_up_until_they_are_pruned_or_forgotten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
