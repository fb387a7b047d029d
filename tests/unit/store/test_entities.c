#include "store/entities/entities.h"
#include "tests/support/shadowed.h"
#include "tests/support/test.h"
#include "tests/support/updates.h"

static struct shadowed it;

static void join(int32_t build)
{
	shadowed_init(&it, build, NULL);
	shadowed_join(&it);
}

static struct hg_entity entity(int32_t id)
{
	struct hg_entity out;

	assert_true(hg_entity_read(it.shadow, hg_entities_find(it.shadow, id), &out));
	return out;
}

static void assert_at(int32_t id, double x, double y, double z)
{
	const double *at = entity(id).position;

	assert_non_null(at);
	if (!(hg_distance(at, (const double[]){ x, y, z }) < 1e-9))
		fail_msg("at %g, %g, %g, not %g, %g, %g", at[0], at[1], at[2], x, y, z);
}

static void end_healthy(void)
{
	assert_string_equal(shadowed_findings(&it), "");
	shadowed_fini(&it);
}

static void merge_in(int32_t build)
{
	join(build);
	shadowed_update(&it, 5,
			AT(1, 2, 3) "," NAMED("Old") "," MODEL("Fox") "," FLAGS(
				"'sleeping':true") ",{'$type':'PropUpdate'},{'$type':'CombatTextUpdate'},{'$"
						   "type':'NewSpawnUpdate'}");
	shadowed_update(&it, 5,
			"{'$type':'TransformUpdate','transform':{'lookOrientation':{'yaw':1}}}," NAMED(
				"Newer") "," NAMED("Newest"));
	assert_at(5, 1, 2, 3);
	assert_true(entity(5).transform->look[0] == 1 && !entity(5).transform->has_body);
	assert_span_is(entity(5).name, "Newest");
	assert_true(entity(5).scale == 2);
	assert_contains(shadowed_state(&it), "['Transform','MovementStates','Nameplate','Model','Prop']");
	shadowed_update(&it, 5,
			"{'$type':'ModelUpdate','model':{'scale':2},'entityScale':3}," FLAGS("'idle':true"));
	assert_true(entity(5).scale == 3);
	assert_contains(shadowed_state(&it), "'movement':['idle']");
	shadowed_apply(&it, "EntityUpdates",
		       "{'updates':[{'networkId':5,'removed':['Prop','Nameplate','MovementStates','Audio'],'"
		       "updates':[" NAMED("Back") "]}]}");
	assert_contains(shadowed_state(&it), "['Transform','Nameplate','Model']");
	assert_false(hg_view_present(
		hg_entity_component(it.shadow, hg_entities_find(it.shadow, 5), HG_NO_COMPONENT)));
	shadowed_apply(&it, "EntityUpdates", "{'removed':[5]}");
	shadowed_update(&it, 5, AT(4, 5, 6));
	assert_null(entity(5).name.p);
	end_healthy();
}

TEST(components_merge_by_their_rules)
{
	merge_in(20);
	merge_in(258);
}

#define ON_MAX(how, amount) "{'target':'Max','calculationType':'" how "','amount':" #amount "}"

TEST(stats_follow_their_operations_within_modified_bounds)
{
	static const struct {
		const char *update;
		double health, max;
	} steps[] = {
		{ STAT(3, "{'op':'Init','value':50}"), 50, 100 },
		{ STAT(3, "{'op':'Add','value':70},{'op':'Add','value':-10}"), 90, 100 },
		{ STAT(3, "{'op':'PutModifier','modifierKey':'a','modifier':" ON_MAX("Additive", 20) "}"), 90,
		  120 },
		{ STAT(3,
		       "{'op':'PutModifier','modifierKey':'b','modifier':" ON_MAX("Multiplicative", 2) "}"),
		  90, 240 },
		{ STAT(3,
		       "{'op':'PutModifier','modifierKey':'c','modifier':" ON_MAX("Multiplicative", 3) "}"),
		  90, 600 },
		{ STAT(3, "{'op':'PutModifier','modifierKey':'a','modifier':" ON_MAX("Additive", 10) "}"), 90,
		  550 },
		{ STAT(3, "{'op':'Maximize'},{'op':'RemoveModifier','modifierKey':'c'}"), 220, 220 },
		{ STAT(3, "{'op':'Reset'}"), 80, 220 },
		{ STAT(3, "{'op':'Min','value':30},{'op':'Max','value':20}"), 30, 220 },
		{ STAT(3, "{'op':'Minimize'}"), 0, 220 },
		{ STAT(3, "{'op':'Init','value':500,'modifiers':[['d'," ON_MAX("Additive", 1) "]]}"), 101,
		  101 },
		{ STAT(3, "{'op':'Set','value':-4}"), 0, 101 },
	};

	join(258);
	for (size_t i = 0; i < HG_COUNT(steps); i++) {
		shadowed_update(&it, 1, steps[i].update);
		if (entity(1).health != steps[i].health || entity(1).max_health != steps[i].max)
			fail_msg("%g of %g after %s", entity(1).health, entity(1).max_health,
				 steps[i].update);
	}
	shadowed_update(&it, 1, STAT(3, "{'op':'Remove'}"));
	assert_false(entity(1).has_health);
	end_healthy();
}

#define EFFECTS(operations) "{'$type':'EntityEffectsUpdate','entityEffectUpdates':[" operations "]}"

TEST(effects_are_refreshed_counted_down_and_removed)
{
	join(20);
	shadowed_update(&it, 1, EFFECTS("{'type':'Add','id':4,'remainingTime':1},{'type':'Add','id':6}"));
	shadowed_update(
		&it, 1,
		EFFECTS("{'type':'Add','id':4,'remainingTime':9,'debuff':true},{'type':'Remove','id':6}"));
	shadowed_wait(&it, 2000);
	assert_contains(shadowed_state(&it),
			"'effects':[{'id':4,'name':null,'remaining':7.0,'debuff':true}]");
	end_healthy();
}

TEST(the_own_entity_follows_the_client_as_the_server_does)
{
	join(20);
	shadowed_apply(&it, "ClientMovement", "{'relativePosition':{'x':5000,'z':-32768}}");
	assert_at(1, 0.5, 100, -3.2768);
	shadowed_apply(&it, "ClientMovement", "{'relativePosition':{'x':5000},'absolutePosition':{'y':9}}");
	assert_at(1, 0, 9, 0);
	shadowed_apply(&it, "ClientTeleport", "{'modelTransform':{'position':{'x':70}}}");
	shadowed_apply(&it, "ClientMovement",
		       "{'absolutePosition':{'y':8},'movementStates':{'flying':true}}");
	assert_at(1, 70, 0, 0);
	assert_contains(shadowed_state(&it), "'state':'flying'");
	shadowed_apply(&it, "ClientMovement", "{'teleportAck':{},'absolutePosition':{'x':70.01}}");
	assert_at(1, 70.01, 0, 0);
	shadowed_apply(&it, "JoinWorld", "{}");
	shadowed_apply(&it, "ClientMovement", "{'absolutePosition':{'y':8}}");
	assert_at(1, 70.01, 0, 0);
	end_healthy();
}

TEST(a_teleports_masks_keep_and_add)
{
	join(258);
	shadowed_apply(&it, "ClientTeleport", "{'modelTransform':{'bodyOrientation':{'yaw':1,'pitch':1}}}");
	shadowed_apply(
		&it, "ClientTeleport",
		"{'teleportId':1,'ignoredTransformFields':17,'relativeTransformFields':10,'modelTransform':{'"
		"position':{'x':'NaN','y':5,'z':6},'bodyOrientation':{'yaw':0.1,'pitch':'NaN'}}}");
	assert_at(1, 0, 105, 6);
	assert_true(entity(1).transform->body[0] == 1 + 0.1f && entity(1).transform->body[1] == 1);
	shadowed_apply(&it, "ClientMovement", "{'teleportAck':{},'absolutePosition':{'y':100}}");
	shadowed_apply(&it, "ClientMovement",
		       "{'teleportAck':{'teleportId':1},'absolutePosition':{'y':105,'z':6}}");
	end_healthy();
}

TEST(a_rider_moves_only_on_its_own_mount)
{
	join(258);
	shadowed_apply(&it, "ClientMovement", "{'mountedTo':9,'absolutePosition':{'x':1}}");
	assert_at(1, 0, 100, 0);
	shadowed_apply(&it, "MountNPC", "{'entityId':9}");
	shadowed_apply(&it, "ClientMovement", "{'mountedTo':9,'absolutePosition':{'x':2}}");
	shadowed_apply(&it, "DismountNPC", "{'mountEntityId':9}");
	shadowed_apply(&it, "ClientMovement", "{'mountedTo':9,'absolutePosition':{'x':3}}");
	assert_at(1, 2, 0, 0);
	shadowed_update(&it, 1, "{'$type':'MountedUpdate','mountedToEntity':9}");
	shadowed_apply(&it, "ClientMovement", "{'mountedTo':9,'absolutePosition':{'x':4}}");
	assert_at(1, 4, 0, 0);
	end_healthy();
}

TEST(steering_moves_the_mount_alone)
{
	static const int builds[] = { 20, 258 };

	for (size_t i = 0; i < HG_COUNT(builds); i++) {
		join(builds[i]);
		shadowed_update(&it, 9, AT(1, 100, 0));
		shadowed_apply(&it, "MountMovement", "{'absolutePosition':{'x':5}}");
		assert_at(9, 1, 100, 0);
		shadowed_apply(&it, "MountNPC", "{'entityId':9}");
		shadowed_apply(&it, "ClientMovement", "{'absolutePosition':{'x':1,'y':102}}");
		shadowed_apply(&it, "MountMovement",
			       "{'absolutePosition':{'x':500,'y':90},'movementStates':{'running':true}}");
		assert_at(9, 500, 90, 0);
		assert_at(1, 1, 102, 0);
		assert_string_equal(hg_movement_state(it.shadow, entity(9).movement->flags), "running");
		shadowed_apply(&it, "ClientMovement", "{'mountedTo':9,'absolutePosition':{'x':500,'y':92}}");
		shadowed_apply(&it, "MountMovement", "{'absolutePosition':{'x':501,'y':90}}");
		assert_at(9, 501, 90, 0);
		assert_at(1, 500, 92, 0);
		end_healthy();
	}
}

TEST(another_world_forgets_the_entities_and_keeps_the_tables)
{
	join(20);
	shadowed_apply(&it, "JoinWorld", "{}");
	assert_at(1, 0, 100, 0);
	shadowed_apply(&it, "JoinWorld", "{'worldUuid':'00000000-0000-0000-0000-000000000002'}");
	assert_contains(shadowed_state(&it), "'own_id':null");
	assert_contains(shadowed_state(&it), "'entities':[]");
	shadowed_update(&it, 1, AT(1, 1, 1) "," STAT(3, "{'op':'Init'}"));
	assert_true(entity(1).has_health);
	end_healthy();
}

TEST(velocity_is_derived_and_ends_with_the_movement)
{
	join(20);
	shadowed_wait(&it, 500);
	shadowed_update(&it, 1, AT(1.5, 100, 2));
	assert_true(entity(1).transform->velocity[0] == 3);
	assert_true(hg_transform_speed(it.shadow, entity(1).transform) == 5);
	shadowed_wait(&it, 1100);
	assert_true(hg_transform_speed(it.shadow, entity(1).transform) == 0);
	end_healthy();
}

TEST(positions_that_come_in_a_bunch_count_with_the_time_of_the_stall)
{
	join(20);
	shadowed_wait(&it, 1000);
	shadowed_update(&it, 1, AT(0.1, 100, 0));
	shadowed_update(&it, 1, AT(4, 100, 0));
	for (int i = 0; i < 8; i++) {
		shadowed_wait(&it, 50);
		shadowed_update(&it, 1, AT(4.2, 100, 0));
		assert_true(hg_transform_speed(it.shadow, entity(1).transform) < 4.1);
	}
	assert_true(hg_transform_speed(it.shadow, entity(1).transform) > 2);
	end_healthy();
}

/* Each event moves the entity to another archetype, under its caller's feet. */
static void note_flag(void *heard, struct hg_store *store, struct hg_ref ref, const void *data,
		      struct hg_commands *commands)
{
	const struct hg_flag_event *event = data;

	hg_buf_printf(heard, "%c%s%s ", event->started ? '+' : '-', event->flag, event->by_server ? "!" : "");
	if (hg_store_get(store, ref, HG_EFFECTS))
		hg_commands_drop(commands, ref, HG_EFFECTS);
	else
		hg_commands_put(commands, ref, HG_EFFECTS, &(struct hg_effects){ 0 });
}

TEST(flags_have_a_history_and_raise_events)
{
	struct hg_buf heard = { 0 };
	const struct hg_system system = { .event = hg_flag_changed, .handle = note_flag, .user = &heard };

	join(258);
	hg_registry_add_system(hg_entities_registry(it.common), &system);
	shadowed_apply(&it, "ClientMovement", "{'movementStates':{'sprinting':true}}");
	shadowed_apply(&it, "ClientMovement", "{'movementStates':{'sprinting':true}}");
	shadowed_update(&it, 1, FLAGS("'sliding':true"));
	shadowed_apply(&it, "SetMovementStates", "{'movementStates':{'flying':true}}");
	assert_string_equal(hg_buf_text(&heard), "+sprinting -sprinting +sliding +flying! ");

	const struct hg_movement *movement = entity(1).movement;

	assert_int_equal(movement->change_count, 3);
	assert_true(movement->changes[2].by_server);
	assert_true(hg_movement_has(it.shadow, movement->flags, "Sliding"));
	assert_false(hg_movement_has(it.shadow, movement->changes[1].flags, "flying"));
	end_healthy();
	hg_buf_fini(&heard);
}

TEST(flags_give_one_readable_state)
{
	static const char *const cases[][2] = {
		{ FLAGS("'idle':true,'onGround':true"), "idle on the ground" },
		{ FLAGS("'sprinting':true,'jumping':true"), "sprint-jumping" },
		{ FLAGS("'sliding':true,'crouching':true"), "crouch-sliding" },
		{ FLAGS("'forcedCrouching':true,'crouching':true"), "forced crouch" },
		{ FLAGS("'walking':true,'flying':true"), "flying" },
		{ FLAGS("'mounting':true,'running':true"), "riding" },
	};

	join(20);
	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		shadowed_update(&it, 1, cases[i][0]);
		assert_string_equal(hg_movement_state(it.shadow, entity(1).movement->flags), cases[i][1]);
	}
	end_healthy();
}

static void note_reason(void *heard, struct hg_store *store, struct hg_ref ref, enum hg_reason reason,
			struct hg_commands *commands)
{
	const struct hg_networked *networked = hg_store_get(store, ref, HG_NETWORKED);

	(void)commands;
	hg_buf_printf(heard, "%s %d, ", (const char *[]){ "spawn", "load", "remove", "unload" }[reason],
		      networked->id);
}

static void note_world(void *heard, struct hg_store *store, struct hg_ref ref, const void *data,
		       struct hg_commands *commands)
{
	(void)ref, (void)data, (void)commands;
	hg_buf_printf(heard, "new world with %zu", hg_store_count(store).entities);
}

TEST(systems_hear_why_entities_come_and_go)
{
	struct hg_buf heard = { 0 };
	const struct hg_system system = { .added = note_reason,
					  .removed = note_reason,
					  .event = hg_world_changed,
					  .handle = note_world,
					  .user = &heard };

	join(20);
	hg_registry_add_system(hg_entities_registry(it.common), &system);
	shadowed_update(&it, 5, AT(0, 0, 0) ",{'$type':'NewSpawnUpdate'}");
	shadowed_update(&it, 6, AT(0, 0, 0));
	shadowed_apply(&it, "EntityUpdates", "{'removed':[5]}");
	shadowed_apply(&it, "JoinWorld", "{'clearWorld':true}");
	assert_string_equal(hg_buf_text(&heard),
			    "spawn 5, load 6, remove 5, unload 1, unload 6, new world with 0");
	end_healthy();
	hg_buf_fini(&heard);
}

static void read_everything(void *calls, struct hg_store *store, struct hg_ref ref, enum hg_reason reason,
			    struct hg_commands *commands)
{
	(void)store, (void)ref, (void)commands;
	assert_int_equal(reason, HG_REASON_UNLOAD);
	assert_contains(shadowed_state(&it), "'own_id':1");
	++*(int *)calls;
}

TEST(a_system_can_read_the_whole_shadow_while_it_is_freed)
{
	int calls = 0;
	const struct hg_system system = { .removed = read_everything, .user = &calls };

	join(20);
	hg_registry_add_system(hg_entities_registry(it.common), &system);
	end_healthy();
	assert_int_equal(calls, 1);
}

TEST(ids_with_the_same_low_bits_stay_apart_while_the_store_grows)
{
	join(20);
	for (int32_t i = 1; i <= 40; i++) {
		shadowed_update(&it, i << 16, AT(1, 2, 3));
		shadowed_update(&it, 1 << 16, AT(4, 5, 6));
	}
	shadowed_apply(&it, "EntityUpdates", "{'removed':[65536]}");
	assert_int_equal(hg_entities_find(it.shadow, 1 << 16).generation, 0);
	for (int32_t i = 2; i <= 40; i++) {
		assert_int_equal(entity(i << 16).networked->id, i << 16);
		assert_at(i << 16, 1, 2, 3);
	}
	end_healthy();
}

/* A chunk grows, a removal moves the last entity into the gap, and a new component moves one elsewhere. */
TEST(updates_follow_entities_that_move_in_memory)
{
	join(258);
	for (int32_t id = 2; id <= 20; id++) {
		shadowed_update(&it, id, AT(1, 2, 3));
		shadowed_update(&it, 2, id % 2 ? AT(1, 2, 3) : AT(3, 2, 1));
		assert_at(2, id % 2 ? 1 : 3, 2, id % 2 ? 3 : 1);
	}
	shadowed_update(&it, 20, AT(4, 5, 6));
	shadowed_apply(&it, "EntityUpdates", "{'removed':[3]}");
	shadowed_update(&it, 20, AT(7, 8, 9));
	assert_at(20, 7, 8, 9);
	shadowed_update(&it, 20, NAMED("Moved") "," AT(9, 8, 7));
	assert_at(20, 9, 8, 7);
	for (int32_t id = 4; id < 20; id++)
		assert_at(id, 1, 2, 3);
	end_healthy();
}

TEST(the_flags_history_keeps_the_latest_changes)
{
	join(20);
	for (int i = 0; i < HG_MOVEMENT_CHANGES + 1; i++)
		shadowed_update(&it, 5,
				i % 2 ? AT(1, 2, 3) "," FLAGS("'idle':true")
				      : AT(1, 2, 3) "," FLAGS("'flying':true"));

	const struct hg_movement *movement = entity(5).movement;

	assert_int_equal(movement->change_count, HG_MOVEMENT_CHANGES + 1);
	assert_int_equal(movement->changes[0].toggled,
			 movement->changes[0].flags ^ movement->changes[1].flags);
	assert_true(hg_movement_has(it.shadow, movement->changes[HG_MOVEMENT_CHANGES - 1].flags, "idle"));
	end_healthy();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(components_merge_by_their_rules),
		cmocka_unit_test(stats_follow_their_operations_within_modified_bounds),
		cmocka_unit_test(effects_are_refreshed_counted_down_and_removed),
		cmocka_unit_test(the_own_entity_follows_the_client_as_the_server_does),
		cmocka_unit_test(a_teleports_masks_keep_and_add),
		cmocka_unit_test(a_rider_moves_only_on_its_own_mount),
		cmocka_unit_test(steering_moves_the_mount_alone),
		cmocka_unit_test(another_world_forgets_the_entities_and_keeps_the_tables),
		cmocka_unit_test(positions_that_come_in_a_bunch_count_with_the_time_of_the_stall),
		cmocka_unit_test(velocity_is_derived_and_ends_with_the_movement),
		cmocka_unit_test(flags_have_a_history_and_raise_events),
		cmocka_unit_test(ids_with_the_same_low_bits_stay_apart_while_the_store_grows),
		cmocka_unit_test(updates_follow_entities_that_move_in_memory),
		cmocka_unit_test(the_flags_history_keeps_the_latest_changes),
		cmocka_unit_test(flags_give_one_readable_state),
		cmocka_unit_test(systems_hear_why_entities_come_and_go),
		cmocka_unit_test(a_system_can_read_the_whole_shadow_while_it_is_freed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
