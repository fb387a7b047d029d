#include "base/buf.h"
#include "base/rng.h"
#include "captures/reassembly.h"
#include "tests/support/test.h"

static void collect(void *user, struct hg_span bytes)
{
	hg_buf_add(user, bytes);
}

TEST(pieces_in_any_order_and_overlap_give_each_byte_once)
{
	uint8_t whole[300];
	struct hg_rng rng = { 3 };

	for (int round = 0; round < 200; round++) {
		struct hg_reassembly stream = { 0 };
		struct hg_buf out = { 0 };

		for (size_t i = 0; i < sizeof whole; i++)
			whole[i] = hg_rng_next(&rng);
		while (stream.next < sizeof whole) {
			size_t at = hg_rng_below(&rng, sizeof whole), len = hg_rng_below(&rng, 60);

			hg_reassembly_add(&stream, at, hg_span(whole + at, HG_MIN(len, sizeof whole - at)),
					  collect, &out);
		}
		assert_true(hg_span_equal(hg_buf_span(&out), hg_span(whole, sizeof whole)));
		assert_int_equal(stream.held_bytes, 0);
		hg_buf_fini(&out);
	}
}

TEST(the_first_of_two_versions_counts_and_a_hole_can_be_skipped)
{
	struct hg_reassembly stream = { 0 };
	struct hg_buf out = { 0 };

	hg_reassembly_add(&stream, 2, hg_span_of("cd"), collect, &out);
	hg_reassembly_add(&stream, 9, hg_span_of("z"), collect, &out);
	hg_reassembly_add(&stream, 0, hg_span_of("ABCDE"), collect, &out);
	assert_span_is(hg_buf_span(&out), "ABcdE");
	hg_reassembly_skip(&stream, collect, &out);
	assert_span_is(hg_buf_span(&out), "ABcdEz");
	hg_buf_fini(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pieces_in_any_order_and_overlap_give_each_byte_once),
		cmocka_unit_test(the_first_of_two_versions_counts_and_a_hole_can_be_skipped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
