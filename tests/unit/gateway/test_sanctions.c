#include <time.h>

#include "base/file.h"
#include "gateway/state/sanctions.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static const uint8_t bobs[HG_UUID_BYTES] = { 0xab }, others[HG_UUID_BYTES] = { 1 };
static struct hg_error told, err;

static struct hg_sanctions *open_in(const char *folder)
{
	assert_true(hg_folder_make(scratch_path(folder), &err));
	return hg_sanctions_open(scratch_path(folder), &err);
}

static bool ban(struct hg_sanctions *all, struct hg_sanction sanction)
{
	return hg_sanctions_add(all, HG_BAN, &sanction, &err);
}

static bool is_banned(struct hg_sanctions *all, const char *ip, const char *name, const uint8_t *uuid)
{
	return hg_sanctions_match(all, HG_BAN, ip, name, uuid, &told);
}

TEST(a_ban_follows_name_uuid_or_range_and_outlasts_a_restart)
{
	struct hg_sanctions *all = open_in("kept");

	assert_true(ban(
		all, (struct hg_sanction){ "Bob", "AB000000-0000-0000-0000-000000000000", "Rude", "me", 0 }));
	assert_true(
		ban(all, (struct hg_sanction){ .target = "192.0.2.128/25", .expires_s = time(NULL) + 7230 }));
	assert_true(ban(all, (struct hg_sanction){ .target = "Past", .expires_s = time(NULL) - 1 }));
	hg_sanctions_free(all);
	all = open_in("kept");
	assert_true(is_banned(all, "::1", "bOB", others));
	assert_string_equal(told.text, "You are banned from this server: Rude");
	assert_true(is_banned(all, "::1", "Renamed", bobs));
	assert_true(is_banned(all, "192.0.2.200", "", others));
	assert_contains(told.text, "for another 2 h");
	assert_false(is_banned(all, "192.0.2.100", "Past", others));
	assert_false(hg_sanctions_match(all, HG_MUTE, "::1", "Bob", bobs, &told));
	assert_false(hg_sanctions_lift(all, HG_MUTE, "Bob", &err));
	assert_true(hg_sanctions_lift(all, HG_BAN, "bob", &err));
	assert_false(is_banned(all, "::1", "Bob", bobs));
	hg_sanctions_free(all);
}

TEST(a_mistyped_range_is_not_taken_for_a_name)
{
	struct hg_sanctions *all = hg_sanctions_open(NULL, &err);

	assert_false(ban(all, (struct hg_sanction){ .target = "192.0.2.0/33" }));
	assert_false(ban(all, (struct hg_sanction){ .target = "192.0.2.*" }));
	assert_contains(err.text, "no address or range");
	hg_sanctions_free(all);
}

TEST(a_damaged_or_newer_file_is_named_and_left_alone)
{
	static const char *const texts[] = { "", "{\"format\":1,", "{\"format\":2}",
					     "{\"format\":1,\"sanctions\":[{\"kind\":\"ban\"}]}" };
	struct hg_buf kept = { 0 };

	for (size_t i = 0; i < HG_COUNT(texts); i++) {
		const char *path = scratch_write("bad/bans.json", texts[i]);

		assert_null(open_in("bad"));
		assert_contains(err.text, path);
		assert_true(hg_file_read(path, 100, &kept, &err));
		assert_span_is(hg_buf_span(&kept), texts[i]);
	}
	hg_buf_fini(&kept);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_ban_follows_name_uuid_or_range_and_outlasts_a_restart),
		cmocka_unit_test(a_mistyped_range_is_not_taken_for_a_name),
		cmocka_unit_test(a_damaged_or_newer_file_is_named_and_left_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
