#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "gateway/services/control/term.h"
#include "gateway/state/sanctions.h"
#include "gateway/state/sanctions/import.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define BOBS "ab000000-0000-0000-0000-000000000000"
#define BAN(...) hg_sanctions_add(all, HG_BAN, &(struct hg_sanction){ __VA_ARGS__ }, &err)

static const uint8_t bobs[HG_UUID_BYTES] = { 0xab }, others[HG_UUID_BYTES] = { 1 };
static struct hg_error told, err;
static struct hg_records *records;
static struct hg_sanctions *all;

static int set_up(void **state)
{
	(void)state;
	records = hg_records_new();
	all = hg_sanctions_new(records);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	hg_sanctions_free(all);
	hg_records_free(records);
	return 0;
}

static bool is_banned(const char *ip, const char *name, const uint8_t *uuid)
{
	return hg_sanctions_match(all, HG_BAN, ip, name, uuid, &told);
}

TEST(a_ban_follows_its_account_and_is_shortened_only_on_request)
{
	assert_true(BAN(.target = "Bob", .uuid = BOBS, .reason = "Rude"));
	assert_true(is_banned("::1", "Renamed", bobs));
	assert_string_equal(told.text, "You are banned from this server: Rude");
	assert_false(is_banned("::1", "Bob", others));
	assert_false(hg_sanctions_match(all, HG_MUTE, "::1", "Bob", bobs, &told));
	assert_false(BAN(.target = "AB000000000000000000000000000000", .expires_s = time(NULL) + 7230));
	assert_true(BAN(.target = BOBS, .expires_s = time(NULL) + 7230, .may_shorten = true));
	assert_true(is_banned("::1", "Renamed", bobs));
	assert_contains(told.text, "for another 2 h");
	assert_true(hg_sanctions_lift(all, HG_BAN, "bob", NULL));
	assert_false(is_banned("::1", "Bob", bobs));
}

TEST(a_pattern_matches_whole_names_and_other_text_is_refused)
{
	static const char *const bad[] = { "", "a b", "192.0.2.0/33", "192.0.2.*", "seventeen_letters" };

	assert_true(BAN(.target = "Bot_*"));
	assert_true(is_banned("::1", "BOT_7", others));
	assert_false(is_banned("::1", "MyBot_7", others));
	for (size_t i = 0; i < HG_COUNT(bad); i++)
		assert_false(BAN(.target = bad[i]));
}

TEST(ranges_inside_each_other_are_lifted_each_alone)
{
	char ip[32];

	for (int i = 0; i < 256; i++) {
		snprintf(ip, sizeof ip, "192.0.2.%d", i * 37 % 256);
		assert_true(i % 2 || BAN(.target = ip));
	}
	assert_true(BAN(.target = "192.0.2.0/24", .expires_s = time(NULL) - 1));
	assert_true(BAN(.target = "192.0.2.128/25"));
	assert_true(is_banned("192.0.2.201", "", others));
	assert_true(hg_sanctions_lift(all, HG_BAN, "::ffff:192.0.2.128/121", NULL));
	for (int i = 0; i < 256; i++) {
		snprintf(ip, sizeof ip, "192.0.2.%d", i);
		assert_int_equal(is_banned(ip, "", others), i % 2 == 0);
	}
}

TEST(a_lapsed_ban_is_deleted_only_once_the_steady_clock_agrees)
{
	json_int_t now_s = time(NULL);

	hg_records_put(
		records, "ban", "name:bob",
		json_pack("{ss sI sI}", "target", "Bob", "time", now_s - 9000, "expires", now_s - 5400));
	hg_sanctions_prune(all, hg_steady_us());

	json_t *kept = hg_records_get(records, "ban", "name:bob");

	assert_non_null(kept);
	json_decref(kept);
	hg_sanctions_prune(all, hg_steady_us() + INT64_C(3700000000));
	assert_null(hg_records_get(records, "ban", "name:bob"));
}

TEST(forgetting_an_account_deletes_only_what_has_lapsed)
{
	struct hg_sanction_target bob;

	assert_true(hg_sanction_target_parse(BOBS, &bob, &err));
	assert_true(BAN(.target = "Bob", .uuid = BOBS));
	hg_records_put(
		records, "mute", bob.key,
		json_pack("{ss ss si si}", "target", "Bob", "uuid", BOBS, "time", 1000, "expires", 2000));
	hg_sanctions_forget(all, BOBS);
	assert_null(hg_records_get(records, "mute", bob.key));
	assert_true(is_banned("::1", "Bob", bobs));
}

static void count_call(void *calls)
{
	++*(int *)calls;
}

TEST(a_ban_from_another_process_is_announced)
{
	int calls = 0;

	hg_sanctions_on_ban(all, count_call, &calls);
	hg_records_merge(records,
			 &(struct hg_stored_record){ "ban", "name:eve", "{\"target\":\"Eve\"}", 1, false });
	assert_int_equal(calls, 1);
	assert_true(is_banned("::1", "Eve", others));
}

TEST(imported_bans_keep_their_meaning_and_a_second_import_undoes_nothing)
{
	assert_true(hg_folder_make(scratch_path("old"), &err));
	scratch_write("old/bans.json", "{\"format\":1,\"sanctions\":[{\"kind\":\"ban\",\"target\":\"*\"},"
				       "{\"kind\":\"ban\",\"target\":\"Bob\",\"uuid\":\"" BOBS "\"},"
				       "{\"kind\":\"ban\",\"target\":\"Rob\",\"uuid\":\"" BOBS "\"}]}");
	assert_true(hg_bans_file_import(scratch_path("old"), records, &err));
	assert_true(is_banned("::1", "Bob", others) && is_banned("::1", "Rob", others));
	assert_true(is_banned("::1", "Renamed", bobs));
	assert_false(is_banned("::1", "Ann", others));
	assert_true(hg_sanctions_lift(all, HG_BAN, "Rob", NULL));
	assert_true(hg_bans_file_import(scratch_path("old"), records, &err));
	assert_false(is_banned("::1", "Rob", others));
	hg_bans_file_retire(scratch_path("old"));
	assert_int_equal(access(scratch_path("old/bans.json.imported"), F_OK), 0);
}

TEST(a_damaged_or_newer_file_is_named)
{
	static const char *const texts[] = { "", "{\"format\":1,", "{\"format\":2}",
					     "{\"format\":1,\"sanctions\":[{\"kind\":\"ban\"}]}" };

	assert_true(hg_folder_make(scratch_path("bad"), &err));
	for (size_t i = 0; i < HG_COUNT(texts); i++) {
		const char *path = scratch_write("bad/bans.json", texts[i]);

		assert_false(hg_bans_file_import(scratch_path("bad"), records, &err));
		assert_contains(err.text, path);
	}
}

TEST(a_duration_that_cannot_be_read_is_not_taken_for_a_reason)
{
	static const char *const unclear[] = {
		"1M spam", "7 days", "10mins", "0s", "for 2 weeks", "spam 7d"
	};
	struct hg_term term;

	for (size_t i = 0; i < HG_COUNT(unclear); i++)
		assert_false(hg_term_parse(unclear[i], &term, &err));
	assert_true(hg_term_parse("for 1h30m dug 20m down", &term, &err));
	assert_int_equal(term.duration_us / 1000000, 5400);
	assert_string_equal(term.reason, "dug 20m down");
	assert_true(hg_term_parse("2nd offence", &term, &err));
	assert_int_equal(term.duration_us, 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

TEST(a_long_ban_outlasts_a_clock_that_is_wrong_for_a_month)
{
	json_int_t now_s = time(NULL), year_s = INT64_C(365) * 86400;

	/* To the gateway, this is how a new ban of a year looks once the clock is two years ahead. */
	hg_records_put(records, "ban", "name:bob",
		       json_pack("{ss sI sI}", "target", "Bob", "time", now_s - 2 * year_s, "expires",
				 now_s - year_s));
	hg_sanctions_prune(all, hg_steady_us());
	hg_sanctions_prune(all, hg_steady_us() + year_s / 12 * 1000000);

	json_t *kept = hg_records_get(records, "ban", "name:bob");

	assert_non_null(kept);
	json_decref(kept);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_ban_follows_its_account_and_is_shortened_only_on_request),
		CASE(a_pattern_matches_whole_names_and_other_text_is_refused),
		CASE(ranges_inside_each_other_are_lifted_each_alone),
		CASE(a_lapsed_ban_is_deleted_only_once_the_steady_clock_agrees),
		CASE(forgetting_an_account_deletes_only_what_has_lapsed),
		CASE(a_ban_from_another_process_is_announced),
		CASE(imported_bans_keep_their_meaning_and_a_second_import_undoes_nothing),
		CASE(a_damaged_or_newer_file_is_named),
		CASE(a_duration_that_cannot_be_read_is_not_taken_for_a_reason),
		CASE(a_long_ban_outlasts_a_clock_that_is_wrong_for_a_month),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
