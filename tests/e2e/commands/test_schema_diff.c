#include "tests/support/process.h"
#include "tests/support/test.h"
#include "tests/support/toy_schema.h"

static struct outcome diff(const char *a, const char *b)
{
	return run_hygate(ARGS("schema", "diff", a, b), NULL);
}

TEST(two_builds_differ_and_the_status_is_0)
{
	struct outcome done = diff("20", "51");

	assert_int_equal(done.status, 0);
	assert_contains(done.out, "--- build 20, ");
	assert_contains(done.out, "\n- packet Disconnect: ");
	assert_contains(done.out, "\n+ packet ClientDisconnect: id 1, to_server\n");
	assert_contains(done.out, "\nIn all, ");
}

TEST(a_build_equals_its_own_file)
{
	struct outcome done = diff("258", "decoders/schemas/build-258.json");

	assert_int_equal(done.status, 0);
	assert_contains(done.out, "(decoders/schemas/build-258.json)\n\nNo difference in layout.\n");
}

TEST(a_bundled_schema_can_be_named_though_a_file_replaces_it)
{
	scratch_write("more/toy.json", toy_layout("'build':7,'crc':-7", "'build':51,'crc':1080406952"));

	struct outcome done = run_hygate(
		ARGS("schema", "diff", "bundled:51", "51", "--schema-dir", scratch_path("more")), NULL);

	assert_int_equal(done.status, 0);
	assert_contains(done.out, "\n- packet Connect: ");
	assert_contains(done.out, "\n+ packet Draw: ");
}

TEST(a_side_that_cannot_be_found_is_named)
{
	const char *const cases[][2] = {
		{ "7", "no schema for build 7; choose one of 20, 51" },
		{ "bundled:7", "no bundled schema for build 7; choose one of 20, 51" },
		{ "missing.json", "missing.json" },
		{ scratch_write("broken.json", "{"), "broken.json" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		struct outcome done = diff("51", cases[i][0]);

		assert_int_equal(done.status, 1);
		assert_string_equal(done.out, "");
		assert_contains(done.log, cases[i][1]);
	}
	assert_int_equal(run_hygate(ARGS("schema", "diff", "51"), NULL).status, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_builds_differ_and_the_status_is_0),
		cmocka_unit_test(a_build_equals_its_own_file),
		cmocka_unit_test(a_bundled_schema_can_be_named_though_a_file_replaces_it),
		cmocka_unit_test(a_side_that_cannot_be_found_is_named),
	};

	return cmocka_run_group_tests(tests, toy_setup, toy_teardown);
}
