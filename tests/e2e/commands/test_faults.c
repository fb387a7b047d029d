#include <stdio.h>

#include "sim/faults.h"
#include "store/findings.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

#define SAMPLE "captures/samples/faults-258.pcapng"

enum { HEALTHY_UPDATES = 45 };

static const int builds[] = { 20, 51, 100, 258 };

/* The warnings that need no wait. */
static const unsigned prompt_faults =
	((1U << HG_FAULT_ENTITY_IN_UNLOADED_CHUNK) - 1) & ~(1U << HG_FAULT_TELEPORT_UNACKNOWLEDGED);

static void assert_names_only(const char *text, unsigned faults)
{
	for (enum hg_finding_kind kind = 0; kind < HG_FINDING_KINDS; kind++) {
		const char *name = hg_finding_name(kind);
		bool planted = faults >> hg_fault_named(name) & 1;

		if (planted != (strstr(text, name) != NULL))
			fail_msg("%s is %s in:\n%s", name, planted ? "missing" : "unexpected", text);
	}
}

TEST(every_kind_of_finding_can_be_planted)
{
	for (enum hg_finding_kind kind = 0; kind < HG_FINDING_KINDS; kind++)
		assert_int_equal(hg_fault_named(hg_finding_name(kind)) == HG_FAULTS, kind == HG_STORE_FULL);
}

TEST(a_healthy_world_raises_nothing_in_any_build)
{
	struct rig *rig = RIG(.live = true, .strict = true);
	struct rig_player *players[HG_COUNT(builds)];
	char name[16];

	for (size_t i = 0; i < HG_COUNT(builds); i++) {
		snprintf(name, sizeof name, "Ann%d", builds[i]);
		players[i] = rig_join(rig, builds[i], name);
	}
	for (size_t i = 0; i < HG_COUNT(builds); i++)
		hg_sim_player_teleport(players[i]->at_server, 70, -70);
	for (size_t i = 0; i < HG_COUNT(builds); i++) {
		RIG_UNTIL(rig, hg_bot_totals(players[i]->bot)->entity_updates >= HEALTHY_UPDATES);
		rig_await(&players[i]->client, "PlayAnimation");
		rig_await(&players[i]->client, "PlaySoundEvent3D");
		rig_await(&players[i]->client, "SpawnParticleSystem");
	}
	rig_assert_no_violations(rig);
	rig_stop_gateway(rig);
	assert_names_only(child_log(&rig->gateway), 0);
	rig_stop(rig);
}

static void assert_found(int build, unsigned faults)
{
	struct rig *rig = RIG(.live = true, .strict = true);
	struct rig_player *ann = rig_dial(rig, build, "Ann");

	hg_faults_plant(rig->server, ann->bot, faults);
	for (enum hg_fault fault = 0; fault < HG_FAULTS; fault++)
		if (faults >> fault & 1)
			rig_await_log(rig, hg_fault_name(fault));
	RIG_UNTIL(rig, hg_bot_is_playing(ann->bot));
	rig_sync(ann);
	rig_assert_no_violations(rig);
	rig_stop_gateway(rig);
	assert_names_only(child_log(&rig->gateway), faults);
	rig_stop(rig);
}

TEST(each_prompt_warning_is_found_in_every_build_and_the_game_goes_on)
{
	for (size_t i = 0; i < HG_COUNT(builds); i++)
		assert_found(builds[i], prompt_faults);
}

TEST(faults_that_were_not_planted_are_not_found)
{
	const unsigned every_other = 0x5555;

	assert_found(20, prompt_faults & every_other);
	assert_found(258, prompt_faults & ~every_other);
}

TEST(the_demo_shows_what_it_planted)
{
	struct outcome demo = run_hygate(ARGS("demo", "--seconds", "3", "--players", "2", "--fault",
					      "Stat_Before_Init", "--fault", "equipment_before_model"),
					 NULL);

	assert_int_equal(demo.status, 0);
	assert_contains(demo.out, "stat_before_init: Stat 3 (Mana) of entity 9000005");
	assert_contains(demo.out, "equipment_before_model: ");
}

TEST(an_unknown_fault_lists_the_kinds)
{
	struct outcome demo = run_hygate(ARGS("demo", "--fault", "gremlins"), NULL);

	assert_int_equal(demo.status, 2);
	assert_contains(demo.log, "gremlins");
	assert_names_only(demo.log, (1U << HG_FAULTS) - 1);
}

TEST(the_sample_answers_as_its_readme_says)
{
	assert_names_only(run_hygate(ARGS("read", SAMPLE, "--findings"), NULL).out,
			  prompt_faults &
				  ~(1U << HG_FAULT_REMOVED_AND_UPDATED | 1U << HG_FAULT_UNKNOWN_TABLE_ID |
				    1U << HG_FAULT_EQUIPMENT_BEFORE_MODEL));
	assert_contains(run_hygate(ARGS("read", SAMPLE, "--why", "Ghost"), NULL).out, "no model");
	assert_contains(run_hygate(ARGS("read", SAMPLE, "--why", "1000,64,1000"), NULL).out, "never sent");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_finding_can_be_planted),
		cmocka_unit_test(a_healthy_world_raises_nothing_in_any_build),
		cmocka_unit_test(each_prompt_warning_is_found_in_every_build_and_the_game_goes_on),
		cmocka_unit_test(faults_that_were_not_planted_are_not_found),
		cmocka_unit_test(the_demo_shows_what_it_planted),
		cmocka_unit_test(an_unknown_fault_lists_the_kinds),
		cmocka_unit_test(the_sample_answers_as_its_readme_says),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
