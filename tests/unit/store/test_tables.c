#include "store/content.h"
#include "store/part.h"
#include "store/tables.h"
#include "tests/support/shadowed.h"
#include "tests/support/test.h"

static const int32_t builds[] = { 20, 51, 100, 258 };

static void send_blocks(struct shadowed *it, const char *how, int id, const char *name)
{
	shadowed_apply(it, "UpdateBlockTypes", "{'type':'%s','blockTypes':[[%d,{'name':'%s'}]]}", how, id,
		       name);
}

static const char *block_name(const struct shadowed *it, int32_t id)
{
	return hg_tables_name(it->shadow, HG_TABLE_BLOCKS, id);
}

TEST(init_replaces_and_updates_follow)
{
	struct shadowed it;

	shadowed_init(&it, 258, NULL);
	send_blocks(&it, "Init", 5, "Rock");
	send_blocks(&it, "AddOrUpdate", INT32_MAX, "Far");
	send_blocks(&it, "AddOrUpdate", -7, "Below");
	assert_string_equal(block_name(&it, 5), "Rock");
	assert_string_equal(block_name(&it, INT32_MAX), "Far");
	assert_string_equal(block_name(&it, -7), "Below");
	send_blocks(&it, "Remove", 5, "");
	assert_null(block_name(&it, 5));
	send_blocks(&it, "AddOrUpdate", 5, "Sand");
	assert_string_equal(block_name(&it, 5), "Sand");
	send_blocks(&it, "Init", 6, "Clay");
	assert_null(block_name(&it, 5));
	assert_null(block_name(&it, -7));
	assert_true(hg_tables_know(it.shadow, HG_TABLE_BLOCKS));
	shadowed_fini(&it);
}

TEST(a_table_that_was_not_seen_whole_is_not_known)
{
	struct shadowed it;

	shadowed_init(&it, 100, NULL);
	send_blocks(&it, "AddOrUpdate", 5, "Rock");

	struct hg_shadow *rebuilt = shadow_rebuilt(it.shadow);

	assert_false(hg_tables_know(it.shadow, HG_TABLE_BLOCKS));
	assert_false(hg_tables_know(rebuilt, HG_TABLE_BLOCKS));
	assert_string_equal(hg_tables_name(rebuilt, HG_TABLE_BLOCKS, 5), "Rock");
	send_blocks(&it, "Init", 5, "Rock");
	hg_shadow_missed(it.shadow, hg_schema_packet_named(it.schema, "UpdateBlockTypes"));
	assert_false(hg_tables_know(it.shadow, HG_TABLE_BLOCKS));
	hg_shadow_free(rebuilt);
	shadowed_fini(&it);
}

TEST(a_snapshot_rebuilds_every_table_in_every_build)
{
	for (size_t b = 0; b < HG_COUNT(builds); b++) {
		struct shadowed it;

		shadowed_init(&it, builds[b], NULL);
		send_blocks(&it, "Init", 3, "Gone");
		send_blocks(&it, "Remove", 3, "");
		send_blocks(&it, "AddOrUpdate", 700, "x");
		shadowed_apply(&it, "UpdateFluids", "{'fluids':[[700,{'id':'x'}]]}");
		shadowed_apply(&it, "UpdateEntityEffects", "{'entityEffects':[[700,{'id':'x'}]]}");
		shadowed_apply(&it, "UpdateSoundEvents", "{'soundEvents':[[700,{'id':'x'}]]}");
		shadowed_apply(&it, "UpdateEntityStatTypes",
			       "{'types':[[700,{'id':'x'}],[4,{'id':'Health','value':7,'min':-1,'max':90,"
			       "'resetBehavior':'MaxValue'}]]}");

		struct hg_shadow *rebuilt = shadow_rebuilt(it.shadow);
		const struct hg_stat_type *health = hg_tables_stat(rebuilt, hg_tables_health(rebuilt));

		for (enum hg_table_kind kind = 0; kind < HG_TABLE_KINDS; kind++) {
			assert_true(hg_tables_know(rebuilt, kind));
			assert_string_equal(hg_tables_name(rebuilt, kind, 700), "x");
			assert_null(hg_tables_name(rebuilt, kind, 3));
		}
		assert_true(health && health->initial == 7 && health->min == -1 && health->max == 90 &&
			    health->resets_to_max);
		shadowed_apply(&it, "UpdateEntityStatTypes", "{'type':'Remove','types':[[4,{}]]}");
		assert_int_equal(hg_tables_health(it.shadow), -1);
		hg_shadow_free(rebuilt);
		shadowed_fini(&it);
	}
}

TEST(players_share_a_table_but_not_its_updates)
{
	struct shadowed it;

	shadowed_init(&it, 258, NULL);
	send_blocks(&it, "Init", 5, "Rock");

	struct hg_shadow *first = it.shadow;
	size_t bytes = hg_contents_bytes(hg_shadows_contents(it.common));

	it.shadow = hg_shadow_new(it.common, it.schema, NULL);
	send_blocks(&it, "Init", 5, "Rock");
	assert_int_equal(hg_contents_bytes(hg_shadows_contents(it.common)), bytes);
	send_blocks(&it, "AddOrUpdate", 5, "Sand");
	assert_string_equal(hg_tables_name(first, HG_TABLE_BLOCKS, 5), "Rock");
	hg_shadow_free(first);
	shadowed_fini(&it);
}

TEST(endless_updates_are_bounded)
{
	struct shadowed it;
	char name[251] = "";

	memset(name, 'n', sizeof name - 1);
	shadowed_init(&it, 258, NULL);
	shadowed_apply(&it, "UpdateSoundEvents", "{'soundEvents':[]}");
	for (int id = 0; id < 7000; id++)
		shadowed_apply(&it, "UpdateSoundEvents",
			       "{'type':'AddOrUpdate','soundEvents':[[%d,{'id':'%s'}]]}", id, name);
	assert_false(hg_tables_know(it.shadow, HG_TABLE_SOUNDS));
	assert_null(hg_tables_name(it.shadow, HG_TABLE_SOUNDS, 0));
	assert_string_equal(shadowed_findings(&it), "store_full ");
	shadowed_fini(&it);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(init_replaces_and_updates_follow),
		cmocka_unit_test(a_table_that_was_not_seen_whole_is_not_known),
		cmocka_unit_test(a_snapshot_rebuilds_every_table_in_every_build),
		cmocka_unit_test(players_share_a_table_but_not_its_updates),
		cmocka_unit_test(endless_updates_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
