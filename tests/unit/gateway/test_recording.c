/* Two recordings on one path, as two processes have during an upgrade. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/runtime/rotation.h"
#include "gateway/services/record/recording.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

enum { WRITERS = 2, ROUNDS = 40 };

static void submit_a_full_file(struct hg_recording *recording)
{
	struct hg_recording_batch *batch = hg_recording_new_batch(recording);

	assert_non_null(batch);
	hg_buf_printf(&batch->content.bytes, "record");
	batch->content.records = 1;
	hg_recording_submit(batch);
}

TEST(rotations_at_the_same_instant_lose_no_file)
{
	struct hg_async_writer_options options = { .thread_name = "disk", .max_bytes = HG_DISK_QUEUE_BYTES };
	struct hg_disk disks[WRITERS] = { { .max_file_bytes = 2, .max_files = 1000 },
					  { .max_file_bytes = 2, .max_files = 1000 } };
	struct hg_recording *recordings[WRITERS];
	const char *path = scratch_path("traffic");
	struct hg_error err;

	for (size_t i = 0; i < WRITERS; i++) {
		disks[i].writer = hg_async_writer_new(&options, &err);
		recordings[i] = hg_recording_new(&disks[i], path, true, &err);
		assert_non_null(recordings[i]);
	}
	for (size_t round = 0; round < ROUNDS; round++)
		for (size_t i = 0; i < WRITERS; i++)
			submit_a_full_file(recordings[i]);
	for (size_t i = 0; i < WRITERS; i++) {
		hg_recording_free(recordings[i]);
		hg_async_writer_free(disks[i].writer);
		assert_int_equal(disks[i].lost_records, 0);
	}
	for (size_t age = 0; age < (size_t)WRITERS * ROUNDS; age++) {
		char *name = hg_rotation_name(path, age);

		assert_int_equal(access(name, F_OK), 0);
		free(name);
	}
}

static size_t file_count(const char *path)
{
	for (size_t age = 0;; age++) {
		char *name = hg_rotation_name(path, age);
		bool is_there = !access(name, F_OK);

		free(name);
		if (!is_there)
			return age;
	}
}

TEST(a_rotation_spares_the_file_that_another_process_is_writing)
{
	struct hg_async_writer_options options = { .thread_name = "disk", .max_bytes = HG_DISK_QUEUE_BYTES };
	struct hg_error err;
	struct hg_disk disk = { .writer = hg_async_writer_new(&options, &err), .max_file_bytes = 2 };

	for (size_t files = 1; files <= 3; files++) {
		const char *path = scratch_path((char[]){ (char)('0' + files), 0 });
		struct hg_recording *old = hg_recording_new(&disk, path, true, &err);
		struct hg_recording *new = hg_recording_new(&disk, path, true, &err);
		int olds_file = open(path, O_RDONLY);
		struct stat status;

		disk.max_files = (int64_t)files;
		for (size_t round = 0; round < 6; round++)
			submit_a_full_file(new);
		hg_recording_free(new);
		assert_int_equal(fstat(olds_file, &status), 0);
		assert_int_equal(status.st_nlink, 1);
		assert_int_equal(file_count(path), files + 1);
		hg_recording_free(old);
		close(olds_file);
	}
	hg_async_writer_free(disk.writer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rotations_at_the_same_instant_lose_no_file),
		cmocka_unit_test(a_rotation_spares_the_file_that_another_process_is_writing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
