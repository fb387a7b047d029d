#include "decoders/memo.h"
#include "tests/support/test.h"

static const struct hg_packet_type in_one_build, in_another;

/* As the inspector does. Returns the payload that was remembered, or "". */
static struct hg_span see(struct hg_memo *memo, const struct hg_packet_type *type, struct hg_span frame,
			  const char *payload)
{
	struct hg_span found;
	bool is_repeat;

	if (hg_memo_find(memo, type, frame, &found, &is_repeat))
		return found;
	if (is_repeat)
		hg_memo_keep(memo, type, frame, hg_span_of(payload), NULL);
	return hg_span_of("");
}

TEST(a_frame_is_kept_from_its_second_time_and_for_its_own_build)
{
	struct hg_memo *memo = hg_memo_new(4096);

	assert_span_is(see(memo, &in_one_build, hg_span_of("frame"), "one"), "");
	assert_span_is(see(memo, &in_one_build, hg_span_of("frame"), "one"), "");
	assert_span_is(see(memo, &in_another, hg_span_of("frame"), "another"), "");
	assert_span_is(see(memo, &in_one_build, hg_span_of("frame"), "-"), "one");
	assert_span_is(see(memo, &in_another, hg_span_of("frame"), "-"), "another");
	hg_memo_free(memo);
}

TEST(what_is_used_stays_while_the_rest_makes_room)
{
	struct hg_memo *memo = hg_memo_new(1024);
	int first = 0;

	hg_memo_keep(memo, &in_one_build, hg_span_of("busy"), hg_span_of("kept"), NULL);
	hg_memo_keep(memo, &in_another, hg_span_of("busy"), hg_span_of("idle"), NULL);
	for (int i = first; i < 100; i++) {
		hg_memo_keep(memo, &in_one_build, hg_span(&i, sizeof i), hg_span_of("passing"), NULL);
		assert_span_is(see(memo, &in_one_build, hg_span_of("busy"), "-"), "kept");
	}
	assert_span_is(see(memo, &in_one_build, hg_span(&first, sizeof first), "-"), "");
	assert_span_is(see(memo, &in_another, hg_span_of("busy"), "-"), "");
	hg_memo_free(memo);
}

TEST(a_large_payload_is_taken_from_its_buffer_and_not_copied)
{
	enum { BYTES = 6 << 20 };
	struct hg_memo *memo = hg_memo_new(16 << 20);
	struct hg_buf owner = { 0 };
	struct hg_span payload = hg_span(hg_buf_extend(&owner, BYTES), BYTES);

	hg_memo_keep(memo, &in_one_build, hg_span_of("table"), payload, &owner);
	assert_null(owner.p);
	assert_ptr_equal(see(memo, &in_one_build, hg_span_of("table"), "-").p, payload.p);
	hg_memo_free(memo);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_frame_is_kept_from_its_second_time_and_for_its_own_build),
		cmocka_unit_test(a_large_payload_is_taken_from_its_buffer_and_not_copied),
		cmocka_unit_test(what_is_used_stays_while_the_rest_makes_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
