#include "base/buf.h"
#include "net/queue.h"
#include "tests/support/test.h"

static uint8_t pattern[100000];

static struct hg_blob *blob_of(size_t len)
{
	for (size_t i = 0; i < sizeof pattern; i++)
		pattern[i] = (uint8_t)(i % 251);
	return hg_blob_new(hg_span(pattern, len));
}

TEST(copies_and_blobs_leave_in_the_order_that_they_came)
{
	struct hg_blob *blobs[] = { blob_of(sizeof pattern), blob_of(100) };
	struct hg_buf written = { 0 }, sent = { 0 };
	struct hg_queue queue = { 0 };
	struct hg_pool pool = { 0 };
	struct iovec part;

	for (size_t i = 0; i < 40; i++) {
		struct hg_span bytes = hg_span(pattern + i, i % 3 * i * 500);

		hg_queue_add(&queue, &pool, bytes);
		hg_buf_add(&written, bytes);
		hg_queue_add_blob(&queue, &pool, blobs[i % 5 == 0]);
		hg_buf_add(&written, hg_blob_span(blobs[i % 5 == 0]));
		for (size_t n = 0; (n < 50 || i == 39) && hg_queue_peek(&queue, &part, 1); n++) {
			size_t len = HG_MIN(part.iov_len, 1400);

			hg_buf_add(&sent, hg_span(part.iov_base, len));
			hg_queue_mark_sent(&queue, len);
			if (n % 7 == 0)
				hg_queue_release(&queue, &pool, queue.bytes - queue.unsent);
		}
	}
	assert_true(hg_span_equal(hg_buf_span(&sent), hg_buf_span(&written)));
	hg_queue_release(&queue, &pool, queue.bytes);
	for (size_t i = 0; i < HG_COUNT(blobs); i++) {
		assert_int_equal(blobs[i]->holders, 1);
		hg_blob_release(blobs[i]);
	}
	hg_buf_fini(&written);
	hg_buf_fini(&sent);
	hg_pool_fini(&pool);
}

TEST(a_large_blob_is_not_copied_and_is_held_until_what_was_sent_is_released)
{
	struct hg_blob *blob = blob_of(sizeof pattern);
	struct hg_queue queue = { 0 };
	struct hg_pool pool = { 0 };
	struct iovec part;

	hg_queue_add_blob(&queue, &pool, blob);
	hg_queue_add_blob(&queue, &pool, blob);
	assert_int_equal(hg_queue_peek(&queue, &part, 1), 1);
	assert_ptr_equal(part.iov_base, blob->bytes);
	hg_queue_mark_sent(&queue, 1000);
	hg_queue_drop_unsent(&queue, &pool);
	assert_int_equal(blob->holders, 2);
	hg_queue_release(&queue, &pool, 1000);
	assert_int_equal(blob->holders, 1);
	hg_blob_release(blob);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(copies_and_blobs_leave_in_the_order_that_they_came),
		cmocka_unit_test(a_large_blob_is_not_copied_and_is_held_until_what_was_sent_is_released),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
