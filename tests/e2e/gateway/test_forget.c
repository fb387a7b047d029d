/* What the audit log keeps, and what `ctl forget` leaves in the state folder. */
#include <glob.h>
#include <sqlite3.h>
#include <stdio.h>

#include "base/file.h"
#include "gateway/state/database/database.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

#define CTL(...) run_hygate(ARGS("ctl", "--state-dir", scratch_path("state"), __VA_ARGS__), NULL)

static size_t files_with(const char *pattern, const char *text)
{
	struct hg_buf bytes = { 0 };
	struct hg_error err;
	glob_t found = { 0 };
	size_t count = 0;

	glob(scratch_path(pattern), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		count += hg_file_read(found.gl_pathv[i], 64 << 20, &bytes, &err) &&
			 hg_span_contains(hg_buf_span(&bytes), hg_span_of(text));
	globfree(&found);
	hg_buf_fini(&bytes);
	return count;
}

/* The sum of the entries' counts. Every line must be JSON. */
static json_int_t audited(const char *event)
{
	FILE *file = fopen(scratch_path("state/audit.log"), "r");
	json_int_t sum = 0;
	char line[4096];

	while (fgets(line, sizeof line, file)) {
		json_t *entry = json_loads(line, 0, NULL);

		assert_non_null(entry);
		if (!strcmp(json_string_value(json_object_get(entry, "event")), event))
			sum += HG_MAX(json_integer_value(json_object_get(entry, "count")), 1);
		json_decref(entry);
	}
	fclose(file);
	return sum;
}

static void age_the_erasure(void)
{
	sqlite3 *db;

	assert_int_equal(sqlite3_open(scratch_path("state/state.db"), &db), SQLITE_OK);
	assert_int_equal(
		sqlite3_exec(db,
			     "PRAGMA secure_delete = ON; "
			     "UPDATE counters SET value = value - 60000000 WHERE name LIKE 'erasure %'; "
			     "UPDATE records SET time_us = time_us - 60000000",
			     NULL, NULL, NULL),
		SQLITE_OK);
	sqlite3_close(db);
}

TEST(forget_leaves_no_name_or_uuid_even_across_a_restart)
{
	struct rig *rig = RIG(.auth = true, .rules = "drop ChatMessage then strike\n");
	struct rig_player *gone = rig_join(rig, 258, "Zebulon");
	char uuid[HG_UUID_TEXT_BYTES];

	assert_int_equal(sscanf(CTL("whois", "Zebulon", "--json").out,
				"{\"player\":\"Zebulon\",\"uuid\":\"%36s", uuid),
			 1);
	rig_join(rig, 258, "Zebulon2");
	rig_send(&gone->client, "ChatMessage", "{'message':'quince'}");
	rig_sync(gone);
	assert_int_equal(CTL("record", "dump", "Zebulon").status, 0);
	assert_int_equal(CTL("record", "dump", "Zebulon2").status, 0);
	assert_int_equal(CTL("ban", "Zebulon", "1d").status, 0);
	rig_await_close(&gone->client);
	RIG_UNTIL(rig, files_with("state/recordings/ban-*", uuid) && audited("leave"));
	assert_int_equal(CTL("unban", "Zebulon").status, 0);
	assert_contains(CTL("forget", "zebulon").out, "2 dumps");
	assert_int_equal(files_with("state/recordings/*", uuid), 0);
	assert_int_equal(files_with("state/recordings/*", "Zebulon2"), 1);
	assert_int_equal(files_with("state/audit.log*", uuid) + files_with("state/*", "quince"), 0);
	assert_int_equal(files_with("state/audit.log*", "ebulon\""), 0);
	assert_int_equal(audited("join"), 1);
	/* These were the join, strike, chat, dump, ban, leave and unban. */
	assert_int_equal(audited("forgotten"), 7);
	rig_stop(rig);

	age_the_erasure();
	assert_int_not_equal(files_with("state/state.db*", uuid), 0);

	struct hg_records *records = hg_records_new();
	struct hg_error err;
	struct hg_database *database = hg_database_open(scratch_path("state/state.db"), records, &err);

	assert_non_null(database);
	for (int i = 0; i < 600 && files_with("state/state.db*", uuid); i++)
		sqlite3_sleep(50);
	assert_int_equal(files_with("state/state.db*", uuid), 0);
	hg_database_close(database);
	hg_records_free(records);
}

TEST(a_flood_of_strikes_adds_up_in_the_audit_log)
{
	struct rig *rig = RIG(.rules = "drop CreateUserMarker then strike 2\n");
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	json_int_t before = audited("strike");

	for (int i = 0; i < 60; i++)
		rig_send(&ann->client, "CreateUserMarker", "{}");
	rig_sync(ann);
	rig_stop(rig);
	assert_int_equal(audited("strike") - before, 120);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(forget_leaves_no_name_or_uuid_even_across_a_restart),
		cmocka_unit_test(a_flood_of_strikes_adds_up_in_the_audit_log),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
