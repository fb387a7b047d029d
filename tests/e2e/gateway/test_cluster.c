/* Verbs between two gateways that share a PostgreSQL database. */
#include "tests/support/postgres.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

#define CTL(gateway, ...) run_hygate(ARGS("ctl", "--state-dir", scratch_path(gateway), __VA_ARGS__), NULL)

TEST(resume_leaves_another_gateways_drain_alone)
{
	struct postgres server;
	struct hg_error database;

	postgres_init(&server);
	hg_error_set(&database, "state.database=%s", postgres_create(&server, "network"));

	struct rig *east = RIG(.args = ARGS("--state-dir", scratch_path("east"), "--set", database.text));
	struct rig *west = RIG(.args = ARGS("--state-dir", scratch_path("west"), "--set", database.text));

	rig_join(west, 258, "Ann");
	RIG_UNTIL(west, strstr(CTL("east", "players").out, "Ann"));
	assert_int_equal(CTL("west", "drain").status, 0);
	assert_int_equal(CTL("east", "resume").status, 0);
	assert_contains(CTL("west", "status", "--json").out, "\"draining\":true");
	assert_int_equal(CTL("west", "resume").status, 0);
	assert_contains(CTL("west", "status", "--json").out, "\"draining\":false");
	rig_stop(west);
	rig_stop(east);
	postgres_fini(&server);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(resume_leaves_another_gateways_drain_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
