#include "decoders/frame.h"
#include "gateway/services/record/flight_log.h"
#include "tests/support/test.h"

enum { BODY_BYTES = 300000 };

struct budget {
	size_t bytes, max_bytes;
};

static uint8_t frame[HG_FRAME_HEADER_BYTES + BODY_BYTES];

static bool claim(void *user, size_t bytes)
{
	struct budget *budget = user;

	if (budget->bytes + bytes > budget->max_bytes)
		return false;
	budget->bytes += bytes;
	return true;
}

static struct hg_record packet_of(size_t body_bytes)
{
	return (struct hg_record){ .kind = HG_RECORD_PACKET,
				   .conn = 7,
				   .dir = HG_OUTBOUND,
				   .frame = hg_span(frame, HG_FRAME_HEADER_BYTES + body_bytes) };
}

static struct hg_shareable body_of(const struct hg_record *record)
{
	return (struct hg_shareable){ .bytes = hg_span_skip(record->frame, HG_FRAME_HEADER_BYTES) };
}

static void assert_copy_is(const struct hg_flight_log *log, const struct hg_buf *expected)
{
	struct hg_buf copy = { 0 };

	hg_flight_log_copy(log, &copy);
	assert_true(hg_span_equal(hg_buf_span(&copy), hg_buf_span(expected)));
	hg_buf_fini(&copy);
}

TEST(a_copy_has_the_very_blocks_of_the_items_that_were_not_refused)
{
	for (size_t max_bytes = HG_FLIGHT_PAGE_BYTES; max_bytes <= 16 << 20; max_bytes *= 2) {
		struct budget budget = { .max_bytes = max_bytes };
		struct hg_flight_log log = { 0 };
		struct hg_buf expected = { 0 };

		for (uint32_t i = 0; i < 5000; i++) {
			struct hg_record record = packet_of(i % 499 ? i * 37 % 300 : BODY_BYTES);
			struct hg_shareable body = body_of(&record);
			struct hg_flight_item item = { .record = &record, .body = i % 3 ? &body : NULL };

			memcpy(frame + i % 16, &i, sizeof i);
			record.time_us = INT64_C(1) << 50 | i;
			record.dir = i % 2 ? HG_INBOUND : HG_OUTBOUND;
			record.stream = i % 11 ? i : i << 16;
			record.injected = i % 13 == 0;
			record.rule = hg_span_of(i % 17 ? "" : "a rule");
			if (i % 19 == 0) {
				record.verdict = HG_RECORD_EDIT;
				record.out = hg_span(frame, 20);
			}
			if (i % 23 == 0)
				item = (struct hg_flight_item){ .blocks = record.frame };

			bool added = hg_flight_log_add(&log, &item, claim, &budget);

			if (added && item.record)
				hg_record_append(&expected, &record);
			else if (added)
				hg_buf_add(&expected, item.blocks);
			hg_blob_release(body.blob);
		}
		assert_true(expected.len > 0);
		assert_copy_is(&log, &expected);
		assert_int_equal(log.bytes, budget.bytes);
		assert_int_equal(hg_flight_log_fini(&log), budget.bytes);
		hg_buf_fini(&expected);
	}
}

TEST(a_body_is_counted_once_and_until_the_last_log_is_gone)
{
	struct budget budget = { .max_bytes = 2 * (size_t)BODY_BYTES };
	struct hg_record record = packet_of(BODY_BYTES);
	struct hg_shareable body = body_of(&record);
	struct hg_flight_log logs[5] = { 0 };
	struct hg_buf expected = { 0 };

	hg_record_append(&expected, &record);
	for (size_t i = 0; i < HG_COUNT(logs); i++)
		assert_true(hg_flight_log_add(&logs[i],
					      &(struct hg_flight_item){ .record = &record, .body = &body },
					      claim, &budget));
	hg_blob_release(body.blob);
	for (size_t i = 0; i < HG_COUNT(logs); i++) {
		assert_true(budget.bytes > BODY_BYTES && logs[i].bytes > BODY_BYTES);
		assert_copy_is(&logs[i], &expected);
		budget.bytes -= hg_flight_log_fini(&logs[i]);
	}
	assert_int_equal(budget.bytes, 0);
	hg_buf_fini(&expected);
}

TEST(a_masked_frame_is_kept_in_place_of_the_body_that_came)
{
	static const uint8_t masked[HG_FRAME_HEADER_BYTES + 100] = "masked";
	struct budget budget = { .max_bytes = SIZE_MAX };
	struct hg_record record = packet_of(100);
	struct hg_shareable body = body_of(&record);
	struct hg_flight_log log = { 0 };
	struct hg_buf expected = { 0 };

	memset(frame, 's', record.frame.len);
	record.frame = hg_span(masked, sizeof masked);
	hg_record_append(&expected, &record);
	assert_true(hg_flight_log_add(&log, &(struct hg_flight_item){ .record = &record, .body = &body },
				      claim, &budget));
	assert_null(body.blob);
	assert_copy_is(&log, &expected);
	hg_flight_log_fini(&log);
	hg_buf_fini(&expected);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_copy_has_the_very_blocks_of_the_items_that_were_not_refused),
		cmocka_unit_test(a_body_is_counted_once_and_until_the_last_log_is_gone),
		cmocka_unit_test(a_masked_frame_is_kept_in_place_of_the_body_that_came),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
