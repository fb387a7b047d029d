#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"
#include "tests/support/updates.h"

#define QUIC "captures/samples/quic-258.pcapng"

static const char *output_of(const char *const *args)
{
	struct outcome outcome = run_hygate(args, NULL);

	assert_string_equal(outcome.log, "");
	assert_int_equal(outcome.status, 0);
	return outcome.out;
}

TEST(a_written_file_is_private_and_is_never_overwritten)
{
	const char *path = scratch_path("whole.pcapng");
	struct stat file;

	output_of(ARGS("read", QUIC, "-w", path));
	assert_int_equal(stat(path, &file), 0);
	assert_int_equal(file.st_mode & 0777, 0600);
	assert_int_equal(run_hygate(ARGS("read", QUIC, "-w", path, "--anonymize"), NULL).status, 1);
	assert_contains(output_of(ARGS("read", path, "-Y", "ChatMessage")), "Hello, everyone!");
}

TEST(a_refusal_leaves_no_file)
{
	static const char *const wrong[][2] = {
		{ "--player", "Nobody" }, { "--from", "+9h" }, { "--from", "soon" }, { "-Y", "Ping" }
	};
	const char *path = scratch_path("none.pcapng");

	for (size_t i = 0; i < HG_COUNT(wrong); i++) {
		assert_true(
			run_hygate(ARGS("read", QUIC, "-w", path, wrong[i][0], wrong[i][1]), NULL).status);
		assert_int_equal(access(path, F_OK), -1);
	}
	assert_contains(
		run_hygate(ARGS("read", QUIC, "-w", path, "--player", "Nobody", "--player", "Ada"), NULL).log,
		"named \"Nobody\"");
	assert_int_equal(access(path, F_OK), -1);
	assert_int_equal(run_hygate(ARGS("read", QUIC, "--anonymize"), NULL).status, 2);
}

TEST(a_cut_lacks_the_login_but_knows_the_player)
{
	const char *path = scratch_path("cut.pcapng"), *again = scratch_path("again.pcapng");

	output_of(ARGS("read", QUIC, "-w", path, "--from", "+1s", "--player", "ada"));
	assert_string_equal(output_of(ARGS("read", path, "-Y", "Connect")), "");
	assert_contains(output_of(ARGS("read", path, "--state")), "\"Ada\"");
	output_of(ARGS("read", path, "-w", again));

	json_t *before = json_loads(output_of(ARGS("read", path, "--state")), 0, NULL);
	json_t *after = json_loads(output_of(ARGS("read", again, "--state")), 0, NULL);

	assert_true(json_equal(before, after));
	json_decref(before);
	json_decref(after);
}

TEST(an_anonymised_file_has_aliases_and_no_chat)
{
	const char *path = scratch_path("shared.pcapng");

	output_of(ARGS("read", QUIC, "-w", path, "--anonymize"));

	const char *out = output_of(ARGS("read", path, "--json"));

	assert_contains(out, "\"Player1\"");
	assert_contains(out, "[removed]");
	assert_null(strstr(out, "\"Ada\""));
	assert_null(strstr(out, "Hello, everyone!"));
	assert_null(strstr(out, "\"error\""));
}

static bool file_holds(const char *path, const char *text)
{
	struct hg_buf bytes = { 0 };
	struct hg_error err;

	assert_true(hg_file_read(path, 64 << 20, &bytes, &err));

	bool holds = hg_span_contains(hg_buf_span(&bytes), hg_span_of(text));

	hg_buf_fini(&bytes);
	return holds;
}

TEST(a_name_that_only_a_snapshots_history_holds_is_anonymised)
{
	const char *whole = scratch_path("all.pcapng"), *cut = scratch_path("late.pcapng");
	const char *shared = scratch_path("nameless.pcapng");
	struct rig *rig = RIG(.args = ARGS("--record", whole));
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	char from[32];

	rig_send(&ann->server, "EntityUpdates",
		 "{'updates':[{'networkId':900,'updates':[{'$type':'PlayerSkinUpdate'}," NAMED(
			 "Zebulon") "]}]}");
	rig_send(&ann->server, "EntityUpdates",
		 "{'updates':[{'networkId':901,'updates':[" NAMED("Fluffy") "]}]}");
	rig_send(&ann->server, "EntityUpdates", "{'removed':[900,901]}");
	rig_sync(ann);

	time_t later = time(NULL) + 1;

	RIG_UNTIL(rig, time(NULL) >= later);
	strftime(from, sizeof from, "%FT%TZ", gmtime(&later));
	rig_sync(ann);
	rig_stop(rig);
	output_of(ARGS("read", whole, "-w", cut, "--from", from));
	assert_null(strstr(output_of(ARGS("read", cut, "--json")), "Zebulon"));
	assert_true(file_holds(cut, "Zebulon") && file_holds(cut, "Fluffy"));
	output_of(ARGS("read", cut, "-w", shared, "--anonymize"));
	assert_false(file_holds(shared, "Zebulon") || file_holds(shared, "Fluffy"));
}

TEST(free_text_is_replaced_and_equal_texts_stay_equal)
{
	const char *whole = scratch_path("texts.pcapng"), *shared = scratch_path("textless.pcapng");
	struct rig *rig = RIG(.args = ARGS("--record", whole));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	rig_send(&ann->server, "ServerInfo", "{'serverName':'Quince Lane','motd':'Quince Lane'}");
	rig_send(&ann->server, "CustomPage", "{'commands':[{'type':'Set','text':'Quince lives here'}]}");
	rig_send(&ann->server, "ServerTags", "{'tags':[['Quince',1]]}");
	rig_send(
		&ann->server, "EntityUpdates",
		"{'updates':[{'networkId':900,'updates':[{'$type':'ModelUpdate','model':{'assetId':'Bear_"
		"Grizzly'}}," NAMED("Bear 7") "]},"
					      "{'networkId':901,'updates':[" NAMED(
						      "Quince the Bear") "]},"
									 "{'networkId':902,'updates':[" NAMED(
										 "Bear 5550123") "]}]}");
	rig_send(&ann->client, "CustomPageEvent", "{'type':'Data','data':'{\\\"sign\\\":\\\"Quince\\\"}'}");
	rig_sync(ann);
	rig_stop(rig);
	output_of(ARGS("read", whole, "-w", shared, "--anonymize"));
	assert_contains(output_of(ARGS("read", whole, "--json", "-Y", "CustomPageEvent")), "Quince");
	assert_null(strstr(output_of(ARGS("read", shared, "--json")), "Quince"));
	assert_contains(output_of(ARGS("read", shared, "--json", "-Y", "CustomPageEvent")), "\"{}\"");
	assert_contains(output_of(ARGS("read", shared, "--state")), "Bear 7");
	assert_null(strstr(output_of(ARGS("read", shared, "--state")), "Bear 555"));

	/* The first ServerInfo is the join's, whose two texts differ. */
	assert_contains(output_of(ARGS("read", shared, "-Y", "ServerInfo", "-e", "serverName", "-e", "motd")),
			"[text 1]\t[text 2]\n[text 4]\t[text 4]\n");
}

TEST(a_pipe_is_not_anonymised_from_the_names_of_its_start_alone)
{
	const char *path = scratch_path("piped.pcapng");

	assert_contains(run_hygate(ARGS("read", "-", "-w", path, "--at", "+1s", "--anonymize"), NULL).log,
			"save the pipe's output to a file");
	assert_int_equal(access(path, F_OK), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(free_text_is_replaced_and_equal_texts_stay_equal),
		cmocka_unit_test(a_pipe_is_not_anonymised_from_the_names_of_its_start_alone),
		cmocka_unit_test(a_written_file_is_private_and_is_never_overwritten),
		cmocka_unit_test(a_refusal_leaves_no_file),
		cmocka_unit_test(a_cut_lacks_the_login_but_knows_the_player),
		cmocka_unit_test(an_anonymised_file_has_aliases_and_no_chat),
		cmocka_unit_test(a_name_that_only_a_snapshots_history_holds_is_anonymised),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
