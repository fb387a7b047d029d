/* `hygate doctor` against the stand-in server. */
#include <unistd.h>

#include "base/alloc.h"
#include "tests/support/postgres.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

#define PASSWORD "gateway.backend_password=open-sesame"
#define DOCTOR(rig, state, ...) doctor(rig, state, ARGS(__VA_ARGS__))

static char errors[1024]; /* what the last run wrote to stderr */

/* The stand-in runs on the rig's loop, which must turn meanwhile. The result is valid until the next call. */
static const char *doctor(struct rig *rig, const char *state, const char *const *more)
{
	static char out[8192];
	char backend[HG_URL_TEXT_BYTES], listen[HG_URL_TEXT_BYTES];
	const char *args[24] = { "doctor",      "--json",
				 "--auth",      "none",
				 "--state-dir", scratch_path(state),
				 "--backend",   hg_url_format(hg_sim_server_url(rig->server), backend),
				 "--listen",    hg_url_format(&rig->url, listen) };
	struct child child;

	for (size_t i = 0; more[i]; i++)
		args[10 + i] = more[i];
	child_start(&child, args, NULL);
	RIG_UNTIL(rig, child_has_ended(&child));
	snprintf(out, sizeof out, "%s", child_out(&child));
	snprintf(errors, sizeof errors, "%s", child_log(&child));
	assert_int_equal(child_wait(&child), strstr(out, "\"ok\":false") != NULL);
	assert_null(strstr(out, "open-sesame"));
	child_fini(&child);
	return out;
}

TEST(a_healthy_set_up_passes_beside_its_gateway_and_no_player_appears)
{
	struct rig *rig = RIG(.password = "open-sesame");
	const char *out = DOCTOR(rig, "state", "--set", PASSWORD);

	assert_contains(out, "\"check\":\"backend main\",\"ok\":true");
	assert_contains(out, "takes the password");
	assert_contains(out, "the running gateway listens on");
	assert_contains(out, "state.db is sound");
	assert_int_equal(hg_sim_server_playing(rig->server), 0);
	rig_stop(rig);
}

TEST(each_mistake_has_its_line_and_no_state_is_made)
{
	struct rig *rig = RIG(.password = "another");
	const char *out = DOCTOR(rig, "absent", "--set", PASSWORD, "--rules",
				 scratch_write("bad.rules", "drop ChatMesage\n"));

	assert_contains(out, "\"check\":\"rules\",\"ok\":false");
	assert_contains(out, "does not take gateway.backend_password");
	assert_contains(out, "\"check\":\"port\",\"ok\":false");
	assert_int_equal(access(scratch_path("absent"), F_OK), -1);
	scratch_write("damaged/state.db", "This is not a database, though it has the name of one.\n");
	assert_contains(DOCTOR(rig, "damaged", "--set", PASSWORD), "restore a backup");
	rig_stop(rig);
}

/* Nothing but the report may be printed, and it must not have the password. */
static void expect_database(struct rig *rig, const struct postgres *server, const char *login, bool is_ok,
			    const char *words)
{
	char *setting = hg_format("state.database=postgresql://%s@127.0.0.1:%s/clinic", login, server->port);
	const char *out = DOCTOR(rig, "state", "--set", setting);

	assert_contains(out,
			is_ok ? "\"check\":\"database\",\"ok\":true" : "\"check\":\"database\",\"ok\":false");
	assert_contains(out, words);
	assert_null(strstr(out, strchr(login, ':') + 1));
	assert_string_equal(errors, "");
	free(setting);
}

TEST(each_state_of_a_postgresql_server_has_its_line)
{
	struct postgres server;
	const char *owner = "hygate:" POSTGRES_PASSWORD;

	postgres_init(&server);

	struct rig *rig = RIG(.password = "open-sesame");

	expect_database(rig, &server, owner, false, "does not exist");
	postgres_create(&server, "clinic");
	/* This makes the server warn during each login. */
	postgres_number(&server, "postgres", "ALTER DATABASE clinic SET default_tablespace = 'absent'");
	expect_database(rig, &server, owner, true, "/clinic answers");
	assert_int_equal(postgres_number(&server, "clinic", "SELECT count(to_regclass('counters'))"), 0);
	expect_database(rig, &server, "hygate:mistyped", false, "password authentication failed");
	postgres_number(
		&server, "clinic",
		"CREATE ROLE guest LOGIN PASSWORD 'visiting'; REVOKE CREATE ON SCHEMA public FROM PUBLIC");
	expect_database(rig, &server, "guest:visiting", false, "may not create tables");
	postgres_number(&server, "clinic", "CREATE TABLE counters AS SELECT 'version' AS name, 999 AS value");
	expect_database(rig, &server, owner, false, "upgrade hygate");
	postgres_stop(&server);
	expect_database(rig, &server, owner, false, "Connection refused");
	rig_stop(rig);
	postgres_fini(&server);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_healthy_set_up_passes_beside_its_gateway_and_no_player_appears),
		cmocka_unit_test(each_mistake_has_its_line_and_no_state_is_made),
		cmocka_unit_test(each_state_of_a_postgresql_server_has_its_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
