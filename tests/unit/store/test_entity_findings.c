#include "store/entities/entities.h"
#include "tests/support/shadowed.h"
#include "tests/support/test.h"
#include "tests/support/updates.h"

#define EQUIPMENT "{'$type':'EquipmentUpdate'}"

static struct shadowed it;

static void join(void)
{
	shadowed_init(&it, 258, NULL);
	shadowed_join(&it);
}

static void end_with(const char *kinds)
{
	assert_string_equal(shadowed_findings(&it), kinds);
	shadowed_fini(&it);
}

static void plant_faults(void)
{
	shadowed_update(&it, 5, AT("NaN", 0, 0));
	shadowed_apply(&it, "EntityUpdates",
		       "{'removed':[5,6],'updates':[{'networkId':5,'updates':[" AT(0, 0, 0) "]}]}");
	shadowed_update(&it, 7, STAT(3, "{'op':'Add'}"));
	shadowed_apply(&it, "SetClientId", "{'clientId':8}");
	shadowed_update(&it, 8, EQUIPMENT);
	shadowed_apply(&it, "ClientMovement", "{'teleportAck':{'teleportId':3}}");
	shadowed_apply(&it, "ClientTeleport", "{}");
	shadowed_wait(&it, 5300);
}

TEST(each_fault_is_found)
{
	join();
	plant_faults();
	shadowed_update(&it, 1, STAT(9, "{'op':'Add'}"));
	end_with("non_finite_transform removed_unknown_entity removed_and_updated stat_before_init "
		 "spawn_without_transform equipment_before_model teleport_ack_mismatch "
		 "teleport_unacknowledged unknown_table_id ");
}

TEST(without_the_history_only_faults_that_need_none_are_found)
{
	static const char kinds[] = "non_finite_transform removed_and_updated teleport_unacknowledged ";

	shadowed_init(&it, 20, NULL);
	plant_faults();
	end_with(kinds);

	shadowed_init(&it, 20, NULL);
	shadowed_update(&it, 2, NAMED("Bob"));
	shadowed_apply(&it, "JoinWorld", "{'clearWorld':false}");
	plant_faults();
	end_with(kinds);

	join();
	struct hg_shadow *original = it.shadow;

	it.shadow = shadow_rebuilt(original);
	hg_shadow_free(original);
	plant_faults();
	end_with(kinds);

	join();
	hg_shadow_missed(it.shadow, hg_schema_packet_named(it.schema, "EntityUpdates"));
	hg_shadow_missed(it.shadow, hg_schema_packet_named(it.schema, "ClientTeleport"));
	plant_faults();
	end_with(kinds);
}

TEST(what_a_healthy_server_does_is_not_found)
{
	join();
	shadowed_update(&it, 1, AT(0, 100, 0) "," EQUIPMENT "," MODEL("Player"));
	for (int i = 0; i < 3; i++) {
		shadowed_update(&it, 5,
				AT(0, -50, 0) "," EQUIPMENT
					      "," STAT(3, "{'op':'Init'},{'op':'Add','value':999}"));
		shadowed_update(&it, 5, AT(9000, 400, 0) "," FLAGS("'idle':true,'sprinting':true"));
		shadowed_apply(&it, "ClientTeleport", "{'modelTransform':{'position':{'y':-9}}}");
		shadowed_wait(&it, 3000);
		shadowed_apply(&it, "ClientMovement", "{'teleportAck':{},'absolutePosition':{'y':-9}}");
		shadowed_apply(&it, "EntityUpdates", "{'removed':[5]}");
	}
	shadowed_update(&it, 6, AT(0, -9, 0) "," FLAGS("'walking':true,'flying':true,'horizontalIdle':true"));
	shadowed_wait(&it, 60000);
	end_with("");
}

TEST(an_acknowledgement_is_wrong_by_its_place_or_id_but_not_for_being_late)
{
	static const char *const cases[][2] = {
		{ "{'teleportAck':{},'absolutePosition':{}}", "teleport_unacknowledged " },
		{ "{'teleportAck':{},'absolutePosition':{'x':0.04}}",
		  "teleport_unacknowledged teleport_ack_mismatch " },
		{ "{'teleportAck':{'teleportId':1},'absolutePosition':{}}",
		  "teleport_unacknowledged teleport_ack_mismatch " },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		join();
		shadowed_apply(&it, "ClientTeleport", "{'modelTransform':{'position':{}}}");
		shadowed_wait(&it, 6000);
		shadowed_apply(&it, "ClientMovement", "%s", cases[i][0]);
		end_with(cases[i][1]);
	}
}

TEST(a_movement_that_could_not_be_read_may_have_been_the_acknowledgement)
{
	join();
	shadowed_apply(&it, "ClientTeleport", "{}");
	hg_shadow_missed(it.shadow, hg_schema_packet_named(it.schema, "ClientMovement"));
	shadowed_wait(&it, 6000);
	shadowed_apply(&it, "ClientMovement", "{'teleportAck':{}}");
	end_with("");
}

TEST(oddities_are_remarked_once_they_last)
{
	join();
	shadowed_apply(&it, "SetChunk", "{'y':3}");
	shadowed_update(&it, 5, AT(0, 100, 0) "," FLAGS("'swimming':true"));
	shadowed_update(&it, 6, AT(0, 900, 0));
	shadowed_update(&it, 7, AT(40, 100, 0));
	shadowed_wait(&it, 3000);
	assert_string_equal(shadowed_findings(&it), "");
	shadowed_wait(&it, 20000);
	assert_contains(it.shadow->findings->all[0].text, "swimming without inFluid");
	end_with("conflicting_movement entity_beyond_view entity_in_unloaded_chunk ");
}

TEST(updates_are_rapid_only_beyond_the_tick_rate)
{
	join();
	shadowed_apply(&it, "SetChunk", "{'y':3}");
	for (int ms = 33; ms > 0; ms -= 23) {
		assert_string_equal(shadowed_findings(&it), "");
		for (int passed = 0; passed < 8000; passed += ms) {
			shadowed_update(&it, 1, NAMED("Alice"));
			shadowed_wait(&it, ms);
		}
	}
	end_with("rapid_updates ");
}

TEST(a_silent_or_slow_server_is_a_stall)
{
	join();
	for (int i = 0; i < 10; i++) {
		shadowed_apply(&it, "NetworkTick", "{'tickDurationMicros':%d}", i % 2 ? 33000 : 500000);
		shadowed_wait(&it, 1000);
	}
	assert_string_equal(shadowed_findings(&it), "");
	shadowed_wait(&it, 3000);
	for (int i = 0; i < 5; i++)
		shadowed_apply(&it, "NetworkTick", "{'tickDurationMicros':500000}");
	assert_int_equal(it.shadow->findings->all[0].count, 2);
	end_with("tick_stall ");
}

TEST(repeats_are_counted_and_findings_bounded)
{
	join();
	for (int i = 0; i < 300; i++)
		shadowed_update(&it, 5 + i / 3, AT("Infinity", 0, 0));
	assert_int_equal(it.shadow->findings->count, HG_FINDINGS_OF_A_KIND);
	assert_int_equal(it.shadow->findings->all[0].count, 3);
	assert_int_equal(it.shadow->findings->all[HG_FINDINGS_OF_A_KIND - 1].count,
			 300 - 3 * (HG_FINDINGS_OF_A_KIND - 1));
	shadowed_fini(&it);
}

TEST(a_full_store_evicts_others_says_so_once_and_blames_nobody)
{
	shadowed_init(&it, 20, &(struct hg_shadow_limits){ 4, 4, 1 << 20 });
	shadowed_join(&it);
	for (int id = 2; id < 3000; id++)
		shadowed_update(&it, id, AT(0, 0, 0));
	shadowed_update(&it, 2, STAT(3, "{'op':'Add'}"));
	assert_int_equal(hg_store_count(hg_entities_store(it.shadow)).entities, 4);
	assert_contains(shadowed_why(&it, "1"), "it is the player");
	assert_contains(shadowed_why(&it, "3"), "may be an older one");
	assert_contains(shadowed_why(&it, "2990"), "forgotten by the store");
	shadowed_apply(&it, "EntityUpdates", "{'removed':[3,2990]}");
	assert_contains(shadowed_why(&it, "2990"), "removed by the server");
	end_with("store_full ");
}

TEST(a_stat_that_found_no_room_is_not_blamed_on_the_server)
{
	shadowed_init(&it, 20, NULL);
	shadowed_apply(&it, "JoinWorld", "{'clearWorld':true}");
	shadowed_update(&it, 5, AT(0, 0, 0));
	for (int i = 0; i <= HG_MAX_STATS; i++)
		shadowed_apply(&it, "EntityUpdates",
			       "{'updates':[{'networkId':5,'updates':[{'$type':'EntityStatsUpdate','"
			       "entityStatUpdates':[[%d,[{'op':'Init'}]]]}]}]}",
			       i);
	shadowed_update(&it, 5, STAT(0, "{'op':'Remove'}") "," STAT(64, "{'op':'Add'}"));
	end_with("store_full ");
}

TEST(why_explains_what_is_present)
{
	join();
	shadowed_apply(&it, "SetChunk", "{'y':3}");
	shadowed_update(&it, 5, AT(3, 100, 4) "," NAMED("Bob\\u001b") "," MODEL("Fox"));
	shadowed_update(&it, 6, AT(200, 100, 0));
	shadowed_update(&it, 7, "{'$type':'ItemUpdate'}");
	for (int i = 0; i < 30; i++) {
		shadowed_wait(&it, 100);
		shadowed_update(&it, 5, FLAGS("'walking':true"));
	}
	assert_contains(shadowed_why(&it, "bob"), "(0.0 s earlier), and gets 10 updates a second");
	assert_contains(shadowed_why(&it, "fox"), "5.0 blocks from the player");
	assert_null(strchr(shadowed_why(&it, "5"), '\033'));
	assert_contains(shadowed_why(&it, "6"), "8.0 blocks beyond the view radius of 192");
	assert_contains(shadowed_why(&it, "6"), "a section that is not loaded");
	assert_contains(shadowed_why(&it, "6"), "has no model");
	assert_contains(shadowed_why(&it, "7"), "never been given a position");
	assert_contains(shadowed_why(&it, "7"), "needs no model");
	assert_contains(shadowed_why(&it, "7"), "the finding spawn_without_transform");
	shadowed_fini(&it);
}

TEST(why_explains_what_is_missing)
{
	join();
	shadowed_update(&it, 5, AT(10, 100, 0) "," NAMED("Bob"));
	shadowed_update(&it, 6, AT(200, 100, 0));
	shadowed_apply(&it, "EntityUpdates", "{'removed':[5,6]}");
	shadowed_withhold(&it, "hide-staff", "EntityUpdates",
			  "{'updates':[{'networkId':7,'updates':[" NAMED("Carol") "]}]}");
	shadowed_wait(&it, 2000);
	assert_contains(shadowed_why(&it, "Bob"), "(2.0 s earlier).\nIt was then 10.0 blocks away");
	assert_contains(shadowed_why(&it, "6"), "8.0 blocks beyond");
	assert_contains(shadowed_why(&it, "Carol"), "has never reached this player");
	assert_contains(shadowed_why(&it, "Carol"), "dropped, the latest by hide-staff");
	assert_contains(shadowed_why(&it, "8"), "was ever sent");
	hg_shadow_missed(it.shadow, hg_schema_packet_named(it.schema, "EntityUpdates"));
	assert_contains(shadowed_why(&it, "8"), "not certain");
	end_with("");
}

TEST(why_in_mid_game_claims_only_what_it_saw)
{
	shadowed_init(&it, 20, NULL);
	shadowed_update(&it, 5, AT(0, 0, 0));
	shadowed_apply(&it, "EntityUpdates", "{'removed':[6]}");
	assert_contains(shadowed_why(&it, "5"), "may have been sent earlier");
	assert_contains(shadowed_why(&it, "6"), "removed by the server");
	assert_contains(shadowed_why(&it, "7"), "began in mid-game");
	end_with("");
}

TEST(silence_is_no_stall_if_it_ends_in_a_new_world)
{
	join();
	shadowed_update(&it, 1, AT(0, -9, 0));
	shadowed_apply(&it, "Ping", "{}");
	shadowed_wait(&it, 59000);
	shadowed_apply(&it, "JoinWorld", "{'clearWorld':true}");
	shadowed_apply(&it, "Ping", "{}");
	end_with("");

	join();
	shadowed_apply(&it, "Ping", "{}");
	shadowed_wait(&it, 4000);
	shadowed_update(&it, 5, AT(0, 100, 0));
	end_with("tick_stall ");
}

TEST(silence_that_outlasts_any_load_is_one_stall)
{
	join();
	shadowed_update(&it, 1, AT(0, -9, 0));
	shadowed_apply(&it, "Ping", "{}");
	shadowed_wait(&it, 70000);
	assert_string_equal(shadowed_findings(&it), "tick_stall ");
	shadowed_apply(&it, "Ping", "{}");
	assert_int_equal(it.shadow->findings->all[0].count, 1);
	end_with("tick_stall ");
}

#define BODY(yaw, pitch) "'bodyOrientation':{'yaw':" #yaw ",'pitch':" #pitch "}"
#define TURNED(yaw, pitch) "{'$type':'TransformUpdate','transform':{" BODY(yaw, pitch) "}}"

TEST(an_angle_that_is_nan_keeps_its_value_and_an_infinite_one_is_found)
{
	join();
	shadowed_update(&it, 1, TURNED(1.5, 0.25));
	shadowed_update(&it, 1, TURNED("NaN", 0.5));
	assert_contains(shadowed_state(&it), "'yaw':1.5,'pitch':0.5,");
	shadowed_apply(&it, "ClientMovement", "{" BODY(2.5, "NaN") "}");
	assert_contains(shadowed_state(&it), "'yaw':2.5,'pitch':0.5,");
	shadowed_apply(&it, "ClientTeleport", "{'modelTransform':{" BODY("NaN", 0.75) "}}");
	assert_contains(shadowed_state(&it), "'yaw':2.5,'pitch':0.75,");
	assert_string_equal(shadowed_findings(&it), "");
	shadowed_update(&it, 1, TURNED("NaN", "-Infinity"));
	end_with("non_finite_transform ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_fault_is_found),
		cmocka_unit_test(without_the_history_only_faults_that_need_none_are_found),
		cmocka_unit_test(what_a_healthy_server_does_is_not_found),
		cmocka_unit_test(an_acknowledgement_is_wrong_by_its_place_or_id_but_not_for_being_late),
		cmocka_unit_test(a_movement_that_could_not_be_read_may_have_been_the_acknowledgement),
		cmocka_unit_test(oddities_are_remarked_once_they_last),
		cmocka_unit_test(updates_are_rapid_only_beyond_the_tick_rate),
		cmocka_unit_test(a_silent_or_slow_server_is_a_stall),
		cmocka_unit_test(repeats_are_counted_and_findings_bounded),
		cmocka_unit_test(a_full_store_evicts_others_says_so_once_and_blames_nobody),
		cmocka_unit_test(a_stat_that_found_no_room_is_not_blamed_on_the_server),
		cmocka_unit_test(why_explains_what_is_present),
		cmocka_unit_test(why_explains_what_is_missing),
		cmocka_unit_test(why_in_mid_game_claims_only_what_it_saw),
		cmocka_unit_test(silence_is_no_stall_if_it_ends_in_a_new_world),
		cmocka_unit_test(silence_that_outlasts_any_load_is_one_stall),
		cmocka_unit_test(an_angle_that_is_nan_keeps_its_value_and_an_infinite_one_is_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
