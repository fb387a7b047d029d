#include <stdatomic.h>

#include "base/runtime/async_writer.h"
#include "tests/support/test.h"

struct disk {
	atomic_bool is_full;
	struct hg_buf content;
};

static size_t write_a_byte(void *user, struct hg_span bytes)
{
	struct disk *disk = user;

	if (disk->is_full)
		return 0;
	hg_buf_add(&disk->content, hg_span(bytes.p, 1));
	return 1;
}

static bool note_refusals(void *user, size_t refused, struct hg_buf *out)
{
	(void)user;
	if (refused)
		hg_buf_printf(out, "[%zu]", refused);
	return false;
}

static struct hg_async_writer *new_writer(struct disk *disk)
{
	struct hg_async_writer_options options = { "test", 8, write_a_byte, note_refusals, disk };
	struct hg_error err;

	return hg_async_writer_new(&options, &err);
}

TEST(bytes_wait_out_a_failure_and_those_past_the_bound_are_counted)
{
	struct disk disk = { .is_full = true };
	struct hg_async_writer *writer = new_writer(&disk);

	hg_async_writer_append(writer, hg_span_of("abcd"));
	hg_async_writer_flush(writer);
	for (int i = 0; i < 3; i++)
		hg_async_writer_append(writer, hg_span_of("efgh"));
	assert_int_equal(hg_async_writer_queued_bytes(writer), 8);
	disk.is_full = false;
	hg_async_writer_flush(writer);
	assert_int_equal(hg_async_writer_queued_bytes(writer), 0);
	hg_async_writer_free(writer);
	assert_string_equal(hg_buf_text(&disk.content), "abcdefgh[2]");
	hg_buf_fini(&disk.content);
}

static void wait_for(void *semaphore)
{
	uv_sem_wait(semaphore);
}

TEST(a_job_counts_against_the_bound_until_it_has_run)
{
	struct disk disk = { 0 };
	struct hg_async_writer *writer = new_writer(&disk);
	uv_sem_t go;

	uv_sem_init(&go, 0);
	assert_true(hg_async_writer_submit(writer, 6, wait_for, &go));
	assert_false(hg_async_writer_submit(writer, 3, wait_for, &go));
	assert_false(hg_async_writer_try_flush(writer, 0));
	uv_sem_post(&go);
	hg_async_writer_flush(writer);
	assert_int_equal(hg_async_writer_queued_bytes(writer), 0);
	hg_async_writer_free(writer);
	uv_sem_destroy(&go);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bytes_wait_out_a_failure_and_those_past_the_bound_are_counted),
		cmocka_unit_test(a_job_counts_against_the_bound_until_it_has_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
