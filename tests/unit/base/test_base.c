#include <sys/stat.h>
#include <time.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "base/file.h"
#include "base/rng.h"
#include "base/runtime/local_time.h"
#include "base/table.h"
#include "base/text.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

TEST(escaping_spells_out_what_could_steer_a_terminal)
{
	static const char text[] = "é\x1b[0m\n\0\xff\xc2\x9b\xe2\x80\xae\xe2\x80\xac世";
	struct hg_buf out = { 0 };

	hg_text_escape(&out, hg_span(text, sizeof text - 1));
	assert_string_equal(hg_buf_text(&out), "é\\x1b[0m\\n\\x00\\xff\\u009b\\u202e\\u202c世");
	hg_buf_fini(&out);
}

TEST(a_cut_never_falls_inside_a_character)
{
	assert_span_is(hg_utf8_cut(hg_span_of("aé世"), 5), "aé");
	assert_span_is(hg_utf8_cut(hg_span_of("aé世"), 6), "aé世");
	assert_span_is(hg_utf8_cut(hg_span_of("世"), 2), "");
}

TEST(a_uuid_reads_in_either_case_and_only_whole)
{
	uint8_t uuid[HG_UUID_BYTES];
	char text[HG_UUID_TEXT_BYTES];

	assert_true(hg_uuid_parse(hg_span_of("00112233-4455-6677-8899-AABBccddeeff"), uuid));
	hg_uuid_format(uuid, text);
	assert_string_equal(text, "00112233-4455-6677-8899-aabbccddeeff");
	assert_false(hg_uuid_parse(hg_span_of("00112233-4455-6677-8899+aabbccddeeff"), uuid));
	assert_false(hg_uuid_parse(hg_span_of("00112233-4455-6677-8899-aabbccddeefg"), uuid));
}

TEST(the_nearest_name_is_suggested_only_when_it_is_near)
{
	struct hg_nearest near = { .wrong = hg_span_of("cnesor") },
			  far = { .wrong = hg_span_of("frobnicate") };
	static const char *const names[] = { "drop", "censor", "set" };

	for (size_t i = 0; i < HG_COUNT(names); i++) {
		hg_nearest_offer(&near, names[i]);
		hg_nearest_offer(&far, names[i]);
	}
	assert_string_equal(hg_nearest_hint(&near), "; did you mean \"censor\"?");
	assert_string_equal(hg_nearest_hint(&far), "");
}

TEST(a_table_agrees_with_an_array_under_random_changes)
{
	static uint32_t keys[500];
	bool in[HG_COUNT(keys)] = { 0 };
	struct hg_table table = { 0 };
	struct hg_rng rng = { 1 };
	size_t count = 0, cursor = 0;

	for (int step = 0; step < 50000; step++) {
		uint32_t k = hg_rng_below(&rng, HG_COUNT(keys));
		struct hg_span key = hg_span(&keys[k], sizeof keys[k]);
		bool add = hg_rng_below(&rng, 2);

		keys[k] = k;
		assert_ptr_equal(hg_table_get(&table, key), in[k] ? &keys[k] : NULL);
		assert_int_equal(!!(add ? hg_table_put(&table, key, &keys[k]) : hg_table_remove(&table, key)),
				 in[k]);
		in[k] = add;
	}
	for (const uint32_t *k; (k = hg_table_next(&table, &cursor)); count++)
		assert_true(in[*k]);
	assert_int_equal(count, table.count);
	hg_table_fini(&table);
}

TEST(an_arena_hands_out_zeroed_memory_after_a_reset)
{
	struct hg_arena arena = { 0 };

	memset(hg_arena_alloc(&arena, 100, 1), 0xff, 100);
	memset(hg_arena_alloc(&arena, 1 << 20, 1), 0xff, 1 << 20);
	hg_arena_reset(&arena);
	assert_int_equal(((uint8_t *)hg_arena_alloc(&arena, 100, 1))[99], 0);
	hg_arena_fini(&arena);
}

TEST(a_typed_file_loses_its_bom_and_must_be_utf8)
{
	struct hg_buf text = { 0 };
	struct hg_error err;

	assert_true(hg_file_read_text(scratch_write("a", "\xef\xbb\xbfné\n"), 100, &text, &err));
	assert_span_is(hg_buf_span(&text), "né\n");
	assert_false(hg_file_read_text(scratch_write("b", "ok\né\xe9"), 100, &text, &err));
	assert_contains(err.text, "b:2:2: this is not UTF-8");
	assert_false(hg_file_read_text(scratch_write_bytes("c", hg_span("a\0b\0", 4)), 100, &text, &err));
	assert_contains(err.text, "save the file as UTF-8");
	assert_false(hg_file_read_text(scratch_path("a"), 3, &text, &err));
	assert_contains(err.text, "larger than");
	hg_buf_fini(&text);
}

TEST(a_written_file_has_its_mode_whatever_the_umask)
{
	const char *path = scratch_path("secret");
	mode_t old = umask(0);
	struct hg_error err;
	struct stat status;

	assert_true(hg_file_write(path, hg_span_of("x"), 0600, &err));
	umask(old);
	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_false(hg_folder_make(path, &err));
	assert_contains(err.text, path);
}

TEST(local_time_follows_the_zone_and_survives_any_number)
{
	const int64_t time_us = INT64_C(1769860802125999);

	setenv("TZ", "EET-2", 1);
	tzset();
	assert_string_equal(hg_local_time(time_us, 0).text, "14:00:02");
	assert_string_equal(hg_local_time(time_us, HG_WITH_DATE | HG_WITH_MS).text,
			    "2026-01-31 14:00:02.125");
	assert_string_equal(hg_local_time(INT64_MIN, HG_WITH_MS).text, "02:00:00.000");
	assert_string_equal(hg_local_time(INT64_MAX, HG_WITH_DATE | HG_WITH_MS).text,
			    "294247-01-10 06:00:54.775");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(escaping_spells_out_what_could_steer_a_terminal),
		cmocka_unit_test(a_cut_never_falls_inside_a_character),
		cmocka_unit_test(a_uuid_reads_in_either_case_and_only_whole),
		cmocka_unit_test(the_nearest_name_is_suggested_only_when_it_is_near),
		cmocka_unit_test(a_table_agrees_with_an_array_under_random_changes),
		cmocka_unit_test(an_arena_hands_out_zeroed_memory_after_a_reset),
		cmocka_unit_test(a_typed_file_loses_its_bom_and_must_be_utf8),
		cmocka_unit_test(a_written_file_has_its_mode_whatever_the_umask),
		cmocka_unit_test(local_time_follows_the_zone_and_survives_any_number),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
