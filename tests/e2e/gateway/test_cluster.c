/* Verbs between two gateways that share a PostgreSQL database. */
#include "base/file.h"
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

static bool west_has_audited(const char *text)
{
	struct hg_buf bytes = { 0 };
	struct hg_error err;
	bool has = hg_file_read(scratch_path("west/audit.log"), 1 << 20, &bytes, &err) &&
		   hg_span_contains(hg_buf_span(&bytes), hg_span_of(text));

	hg_buf_fini(&bytes);
	return has;
}

TEST(forget_reaches_the_audit_log_and_dumps_of_another_gateway)
{
	struct postgres server;
	struct hg_error database;

	postgres_init(&server);
	hg_error_set(&database, "state.database=%s", postgres_create(&server, "forgetful"));

	struct rig *east =
		RIG(.auth = true, .args = ARGS("--state-dir", scratch_path("east"), "--set", database.text));
	struct rig *west =
		RIG(.auth = true, .args = ARGS("--state-dir", scratch_path("west"), "--set", database.text));

	rig_join(west, 258, "Zebulon");
	RIG_UNTIL(west, strstr(CTL("east", "players").out, "Zebulon") &&
				!CTL("east", "whois", "Zebulon").status && west_has_audited("Zebulon"));
	assert_int_equal(CTL("west", "record", "dump", "Zebulon").status, 0);

	struct outcome outcome = CTL("east", "forget", "zebulon");

	assert_int_equal(outcome.status, 0);
	assert_contains(outcome.out, "1 dump.");
	assert_false(west_has_audited("Zebulon"));
	rig_stop(west);
	rig_stop(east);
	postgres_fini(&server);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(resume_leaves_another_gateways_drain_alone),
		cmocka_unit_test(forget_reaches_the_audit_log_and_dumps_of_another_gateway),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
