/* The local copy of a remote database's records. */
#include "base/alloc.h"
#include "base/file.h"
#include "gateway/state/database/cache.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static bool is_on_disk(const struct hg_cache *cache, const char *text)
{
	static const char *const endings[] = { "", "-wal" };
	bool is_found = false;

	for (size_t i = 0; i < HG_COUNT(endings); i++) {
		char *path = hg_format("%s%s", hg_cache_path(cache), endings[i]);
		struct hg_buf bytes = { 0 };
		struct hg_error err;

		assert_true(hg_file_read(path, 1 << 20, &bytes, &err));
		is_found |= hg_span_contains(hg_buf_span(&bytes), hg_span_of(text));
		hg_buf_fini(&bytes);
		free(path);
	}
	return is_found;
}

TEST(what_another_gateway_deletes_leaves_no_copy)
{
	struct hg_records *records = hg_records_new();
	struct hg_cache *cache = hg_cache_open(scratch_path("."), "postgresql://db/hygate", records);

	hg_records_merge(records, &(struct hg_stored_record){ "account", "u1", "\"Annabel\"", 1, false });
	assert_true(hg_cache_update(cache));
	assert_true(is_on_disk(cache, "Annabel"));
	hg_records_merge(records, &(struct hg_stored_record){ "account", "u1", NULL, 2, false });
	assert_true(hg_cache_update(cache));
	assert_false(is_on_disk(cache, "Annabel"));
	hg_cache_close(cache);
	hg_records_free(records);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_another_gateway_deletes_leaves_no_copy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
