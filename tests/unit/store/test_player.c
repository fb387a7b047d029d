#include "store/player/player.h"
#include "tests/support/shadowed.h"
#include "tests/support/test.h"

#define UUID "'00112233-4455-6677-8899-aabbccddeeff'"

TEST(an_inventory_section_is_replaced_only_when_it_is_sent)
{
	struct shadowed it;

	shadowed_init(&it, 258, NULL);
	shadowed_apply(&it, "UpdatePlayerInventory",
		       "{'hotbar':{'items':[[2,{'itemId':'Sword','quantity':1}]]},'runeBag':{'items':[[0,{'"
		       "itemId':'Rune'}]]}}");
	shadowed_apply(&it, "UpdatePlayerInventory", "{'runeBag':{'capacity':4}}");
	assert_contains(shadowed_state(&it), "'hotbar':[{'slot':2,'item':'Sword','quantity':1}]");
	assert_contains(shadowed_state(&it), "'runeBag':[]");
	assert_contains(shadowed_state(&it), "'armor':null");
	shadowed_fini(&it);
}

TEST(the_player_list_outlasts_a_world_change)
{
	struct shadowed it;

	shadowed_init(&it, 20, NULL);
	shadowed_apply(&it, "AddToServerPlayerList", "{'players':[{'uuid':" UUID ",'username':'Bob'},{}]}");
	shadowed_apply(&it, "UpdateServerPlayerListPing", "{'players':[[" UUID ",42]]}");
	shadowed_apply(&it, "JoinWorld", "{'clearWorld':true}");
	assert_contains(shadowed_state(&it), UUID ":{'name':'Bob','ping':42}");
	shadowed_apply(&it, "RemoveFromServerPlayerList", "{'players':[" UUID "," UUID "]}");
	assert_null(strstr(shadowed_state(&it), "Bob"));
	shadowed_fini(&it);
}

#define NUMBERED "'00000000-0000-0000-0000-0000000000%02x'"

TEST(shadows_share_list_entries_and_change_them_apart)
{
	struct shadowed it;
	size_t cursor = 0, other_cursor = 0;

	shadowed_init(&it, 20, NULL);
	for (int i = 0; i < 20; i++)
		shadowed_apply(&it, "AddToServerPlayerList", "{'players':[{'uuid':" NUMBERED ",'ping':%d}]}",
			       i * 7 % 10, i * 7 % 10);

	struct hg_shadow *other = shadow_rebuilt(it.shadow);

	shadowed_apply(&it, "UpdateServerPlayerListPing", "{'players':[[" NUMBERED ",42]]}", 3);
	shadowed_apply(&it, "RemoveFromServerPlayerList", "{'players':[" NUMBERED "]}", 6);
	for (int i = 0; i < 10; i++) {
		const struct hg_listed_player *kept = hg_player_listed(other, &other_cursor);

		assert_int_equal(kept->ping_ms, i);
		if (i == 3)
			assert_int_equal(hg_player_listed(it.shadow, &cursor)->ping_ms, 42);
		else if (i != 6)
			assert_ptr_equal(hg_player_listed(it.shadow, &cursor), kept);
	}
	assert_null(hg_player_listed(it.shadow, &cursor));
	hg_shadow_free(other);
	shadowed_fini(&it);
}

TEST(only_the_latest_events_are_kept)
{
	struct shadowed it;

	shadowed_init(&it, 20, NULL);
	for (int i = 0; i < 100; i++)
		shadowed_apply(&it, "PlaySoundEvent3D", "{'soundEventIndex':%d,'position':{'y':7}}", i);
	shadowed_apply(&it, "SpawnParticleSystem", "{'particleSystemId':'Smoke'}");
	shadowed_apply(&it, "PlayAnimation", "{'entityId':9}");
	assert_int_equal(hg_player_event(it.shadow, 0)->entity, 9);
	assert_string_equal(hg_player_event(it.shadow, 0)->name, "");
	assert_string_equal(hg_player_event(it.shadow, 1)->name, "Smoke");
	assert_string_equal(hg_player_event(it.shadow, 2)->name, "#99");
	assert_true(hg_player_event(it.shadow, HG_RECENT_EVENTS - 1)->position[1] == 7);
	assert_null(hg_player_event(it.shadow, HG_RECENT_EVENTS));
	shadowed_fini(&it);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_inventory_section_is_replaced_only_when_it_is_sent),
		cmocka_unit_test(the_player_list_outlasts_a_world_change),
		cmocka_unit_test(shadows_share_list_entries_and_change_them_apart),
		cmocka_unit_test(only_the_latest_events_are_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
