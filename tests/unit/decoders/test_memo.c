#include <stdio.h>

#include "decoders/memo.h"
#include "tests/support/test.h"

/* The memo does not read a header. */
#define FRAME(body) hg_span_of("-header-" body)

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

	assert_span_is(see(memo, &in_one_build, FRAME("frame"), "one"), "");
	assert_span_is(see(memo, &in_one_build, FRAME("frame"), "one"), "");
	assert_span_is(see(memo, &in_another, FRAME("frame"), "another"), "");
	assert_span_is(see(memo, &in_one_build, FRAME("frame"), "-"), "one");
	assert_span_is(see(memo, &in_another, FRAME("frame"), "-"), "another");
	hg_memo_free(memo);
}

TEST(what_is_used_stays_while_the_rest_makes_room)
{
	struct hg_memo *memo = hg_memo_new(1024);
	int32_t first[3] = { 0 };

	hg_memo_keep(memo, &in_one_build, FRAME("busy"), hg_span_of("kept"), NULL);
	hg_memo_keep(memo, &in_another, FRAME("busy"), hg_span_of("idle"), NULL);
	for (int32_t i = 0; i < 100; i++) {
		int32_t frame[] = { 0, 0, i };

		hg_memo_keep(memo, &in_one_build, hg_span(frame, sizeof frame), hg_span_of("passing"), NULL);
		assert_span_is(see(memo, &in_one_build, FRAME("busy"), "-"), "kept");
	}
	assert_span_is(see(memo, &in_one_build, hg_span(first, sizeof first), "-"), "");
	assert_span_is(see(memo, &in_another, FRAME("busy"), "-"), "");
	hg_memo_free(memo);
}

TEST(a_large_payload_is_taken_from_its_buffer_and_not_copied)
{
	enum { BYTES = 6 << 20 };
	struct hg_memo *memo = hg_memo_new(16 << 20);
	struct hg_buf owner = { 0 };
	struct hg_span payload = hg_span(hg_buf_extend(&owner, BYTES), BYTES);

	hg_memo_keep(memo, &in_one_build, FRAME("table"), payload, &owner);
	assert_null(owner.p);
	assert_ptr_equal(see(memo, &in_one_build, FRAME("table"), "-").p, payload.p);
	hg_memo_free(memo);
}

TEST(those_who_keep_a_repeated_body_share_a_copy_that_outlasts_the_memo)
{
	struct hg_memo *memo = hg_memo_new(4096);
	struct hg_span frame = FRAME("frame");
	struct hg_blob *kept[3];

	for (size_t i = 0; i < HG_COUNT(kept); i++) {
		see(memo, &in_one_build, frame, "one");
		assert_null(hg_memo_body(memo, FRAME("other")));
		kept[i] = hg_blob_retain(hg_shareable_blob(hg_memo_body(memo, frame)));
		hg_memo_end_frame(memo);
		assert_null(hg_memo_body(memo, frame));
	}
	hg_memo_free(memo);
	assert_ptr_equal(kept[1], kept[2]);
	for (size_t i = 0; i < HG_COUNT(kept); i++) {
		assert_span_is(hg_blob_span(kept[i]), "frame");
		hg_blob_release(kept[i]);
	}
}

TEST(new_frames_are_kept_at_once_only_while_most_frames_repeat)
{
	struct hg_memo *memo = hg_memo_new(1 << 20);
	int32_t kept = 0;

	for (int i = 0; i < 10; i++)
		see(memo, &in_one_build, FRAME("same"), "same");
	for (int32_t i = 0; i < 100; i++) {
		int32_t frame[] = { 0, 0, i };
		struct hg_span payload;
		bool is_repeat;

		assert_false(hg_memo_find(memo, &in_one_build, hg_span(frame, sizeof frame), &payload,
					  &is_repeat));
		kept += is_repeat;
	}
	assert_int_equal(kept, 2);
	hg_memo_free(memo);
}

TEST(frames_that_differ_in_any_one_byte_are_told_apart)
{
	struct hg_memo *memo = hg_memo_new(1 << 20);
	uint8_t frame[300] = { 0 };

	for (int round = 0; round < 3; round++)
		for (size_t at = 8; at < sizeof frame; at++) {
			char name[8];

			snprintf(name, sizeof name, "%zu", at);
			frame[at] = 1;
			if (round)
				assert_span_is(see(memo, &in_one_build, hg_span(frame, sizeof frame), "-"),
					       name);
			else
				hg_memo_keep(memo, &in_one_build, hg_span(frame, sizeof frame),
					     hg_span_of(name), NULL);
			hg_memo_end_frame(memo);
			frame[at] = 0;
		}
	hg_memo_free(memo);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_frame_is_kept_from_its_second_time_and_for_its_own_build),
		cmocka_unit_test(a_large_payload_is_taken_from_its_buffer_and_not_copied),
		cmocka_unit_test(what_is_used_stays_while_the_rest_makes_room),
		cmocka_unit_test(those_who_keep_a_repeated_body_share_a_copy_that_outlasts_the_memo),
		cmocka_unit_test(new_frames_are_kept_at_once_only_while_most_frames_repeat),
		cmocka_unit_test(frames_that_differ_in_any_one_byte_are_told_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
