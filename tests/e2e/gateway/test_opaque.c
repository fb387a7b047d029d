/* The gateway has a schema with opaque packets; the players and the server know the whole build. */
#include <signal.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"
#include "tests/support/variant.h"

static const char *with_opaque(const char *folder, const char *const *packets)
{
	json_t *layout = variant_of(258);

	for (; *packets; packets++)
		variant_make_opaque(layout, *packets, "too odd");
	return variant_save(layout, folder);
}

TEST(opaque_packets_pass_as_they_came_and_rules_without_fields_work)
{
	const char *folder = with_opaque(
		"relay", ARGS("ChatMessage", "SetActiveSlot", "EntityUpdates", "Connect", "JoinWorld"));
	struct rig *rig =
		RIG(.rules = "words: log ChatMessage if not message == \"x\"\n"
			     "seen: log ChatMessage\n"
			     "drop SetActiveSlot if player.name == \"Ann\"\n",
		    .args = ARGS("--schema-dir", folder, "--set", "gateway.malformed=kick", "--reencode"));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	assert_contains(child_log(&rig->gateway), "ChatMessage is opaque, so the rule is disabled for it");
	rig_forget(&ann->client);

	struct hg_span packed = rig_send(&ann->server, "EntityUpdates", "{'removed':[]}");

	assert_true(hg_span_equal(rig_await(&ann->client, "EntityUpdates")->frame, packed));
	rig_forget(&ann->server);
	rig_send(&ann->client, "SetActiveSlot", "{}");

	struct hg_span sent = rig_send(&ann->client, "ChatMessage", "{'message':'/login hunter2'}");

	assert_true(hg_span_equal(rig_await(&ann->server, "ChatMessage")->frame, sent));
	assert_int_equal(rig_count(&ann->server, "SetActiveSlot"), 0);
	rig_await_log(rig, "seen: ChatMessage (opaque, 16 bytes)");
	rig_assert_no_violations(rig);
	rig_stop_gateway(rig);
	assert_null(strstr(child_log(&rig->gateway), "hunter2"));
	assert_null(strstr(child_log(&rig->gateway), "not decode"));
	rig_stop(rig);
}

TEST(a_players_opaque_packet_is_watched_but_does_not_get_past_a_scripts_filter)
{
	const char *script = scratch_write(
		"opaque.lua", "hygate.filter('ChatMessage', function() error('filtered') end)\n"
			      "hygate.watch('ChatMessage', function(packet, player)\n"
			      "  print('read', pcall(function() return packet.message end))\n"
			      "  print('sent', pcall(function() return player:send('NetworkTick', {}) end))\n"
			      "end)");
	struct rig *rig = RIG(.args = ARGS("--plugin", script, "--schema-dir",
					   with_opaque("lua", ARGS("ChatMessage", "NetworkTick"))));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	rig_send(&ann->client, "ChatMessage", "{'message':'hunter2'}");
	rig_await_log(rig, "NetworkTick: it is opaque in this schema (too odd)");
	rig_send(&ann->client, "SetActiveSlot", "{}");
	rig_await(&ann->server, "SetActiveSlot");
	assert_int_equal(rig_count(&ann->server, "ChatMessage"), 0);
	assert_null(strstr(child_log(&rig->gateway), "filtered"));
	assert_null(strstr(child_log(&rig->gateway), "hunter2"));
	rig_stop(rig);
}

TEST(a_recording_has_no_body_for_an_opaque_packet_that_may_hold_a_secret)
{
	const char *folder = with_opaque("secret", ARGS("ChatMessage", "SetServerAccess"));
	const char *recording = scratch_path("opaque.pcapng");
	struct rig *rig = RIG(.args = ARGS("--schema-dir", folder, "--record", recording));
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	struct hg_buf bytes = { 0 };
	struct hg_error err;

	rig_send(&ann->client, "SetServerAccess", "{'password':'hunter2'}");
	rig_send(&ann->client, "ChatMessage", "{'message':'/login hunter2'}");
	rig_await(&ann->server, "ChatMessage");
	rig_stop(rig);
	assert_true(hg_file_read(recording, 64 << 20, &bytes, &err));
	assert_false(hg_span_contains(hg_buf_span(&bytes), hg_span_of("hunter2")));
	assert_contains(run_hygate(ARGS("read", recording, "-Y", "ChatMessage"), NULL).out,
			"opaque: too odd");
	assert_contains(run_hygate(ARGS("read", recording, "--json", "-Y", "SetServerAccess"), NULL).out,
			"\"opaque\":true");
	hg_buf_fini(&bytes);
}

TEST(a_verified_login_ends_at_an_opaque_step_and_names_it)
{
	struct rig *rig =
		RIG(.auth = true, .args = ARGS("--schema-dir", with_opaque("login", ARGS("AuthToken"))));

	assert_contains(rig_await_reason(rig_dial(rig, 258, "Ann")), "not set up");
	rig_await_log(rig, "the login needs AuthToken, but it is opaque in this schema (too odd)");
	rig_stop(rig);
}

TEST(a_reload_warns_of_the_gaps_of_a_new_schema)
{
	struct rig *rig = RIG(.rules = "near: set ViewRadius.value = 3",
			      .args = ARGS("--schema-dir", variant_save(variant_of(258), "reload")));

	assert_null(strstr(child_log(&rig->gateway), "cannot serve"));
	with_opaque("reload", ARGS("ViewRadius"));
	kill(rig->gateway.pid, SIGHUP);
	rig_await_log(rig, ":1): ViewRadius is opaque, so the rule drops each one from a player");
	rig_stop(rig);
}

TEST(the_commands_say_that_it_is_opaque)
{
	const char *folder = with_opaque("commands", ARGS("ChatMessage"));
	const char *rules =
		scratch_write("check.rules", "\nrude: drop ChatMessage if message contains \"x\"\n");
	struct outcome done =
		run_hygate(ARGS("check", "--auth", "none", "--listen", "tcp://127.0.0.1:0", "--backend",
				"tcp://127.0.0.1:9", "--rules", rules, "--schema-dir", folder),
			   NULL);

	assert_int_equal(done.status, 0);
	assert_contains(done.log, "check.rules:2): ChatMessage is opaque");
	assert_contains(done.log, "refused like those of an unknown build: ChatMessage is opaque");
	for (const char *const *verb = ARGS("decode", "encode"); *verb; verb++) {
		done = run_hygate(ARGS(*verb, "--build", "258", "--schema-dir", folder),
				  "{\"id\":211,\"hex\":\"\",\"value\":{}}\n");
		assert_int_equal(done.status, 1);
		assert_contains(done.out, "ChatMessage: it is opaque in this schema (too odd)");
	}
	assert_contains(run_hygate(ARGS("schema", "show", "ChatMessage", "--schema-dir", folder), NULL).out,
			"opaque: too odd");
	assert_contains(
		run_hygate(ARGS("schema", "list", "--build", "258", "--schema-dir", folder), NULL).out,
		" (opaque)\n");
	assert_contains(run_hygate(ARGS("schema", "dissector", "--schema-dir", folder), NULL).out,
			",opaque=true}");
}

static void assert_kept_secret(json_t *layout, const char *folder, const char *connect, const char *chat)
{
	const char *recording = scratch_path("renamed.pcapng");
	struct hg_buf bytes = { 0 };
	struct hg_error err;

	folder = variant_save(layout, folder);
	unlink(recording);

	struct rig *rig = RIG(.rules = "seen: log ChatMessage\nhello: log Connect\n",
			      .args = ARGS("--schema-dir", folder, "--record", recording));
	struct rig_player *ann = rig_join(rig, 258, "Ann"), *bob = rig_dial_mute(rig, 258);
	char *json = hg_format("{'protocolCrc':%d,%s}", hg_catalog_newest(rig->catalog)->crc, connect);

	RIG_UNTIL(rig, bob->client.endpoint);
	rig_send(&bob->client, "Connect", json);
	rig_await_log(rig, "#2 (127.0.0.1): hello: Connect");
	rig_send(&ann->client, "ChatMessage", chat);
	assert_contains(rig_await_text(&ann->server, "ChatMessage", "message"), "hunter2");
	rig_await_log(rig, "seen: ChatMessage");
	rig_stop_gateway(rig);
	assert_null(strstr(child_log(&rig->gateway), "hunter2"));
	rig_stop(rig);
	assert_true(hg_file_read(recording, 64 << 20, &bytes, &err));
	assert_false(hg_span_contains(hg_buf_span(&bytes), hg_span_of("hunter2")));
	assert_contains(run_hygate(ARGS("read", recording, "--schema-dir", folder), NULL).out, "ChatMessage");
	hg_buf_fini(&bytes);
	free(json);
}

TEST(a_secret_in_a_renamed_or_reshaped_field_is_neither_logged_nor_recorded)
{
	json_t *layout = variant_of(258);

	variant_rename(variant_field(layout, "ChatMessage", "message"), "text");
	variant_rename(variant_field(layout, "Connect", "identityToken"), "proof");
	variant_rename(variant_field(layout, "Connect", "referralSource"), "wrapped");
	assert_kept_secret(layout, "renamed", "'identityToken':'hunter2','referralSource':{'host':'hunter2'}",
			   "{'message':'/login hunter2'}");

	layout = variant_of(258);
	json_object_set_new(variant_field(layout, "ChatMessage", "message"), "type",
			    json_string("i8[<=255]"));
	assert_kept_secret(layout, "reshaped", "'identityToken':'hunter2'", "{'message':'/login hunter2'}");
}

TEST(a_players_opaque_packet_does_not_get_past_a_rule_that_needs_its_fields)
{
	struct rig *rig = RIG(.rules = "slots: kick SetActiveSlot if activeSlot > 8\n",
			      .args = ARGS("--schema-dir", with_opaque("blind", ARGS("SetActiveSlot"))));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	rig_send(&ann->client, "SetActiveSlot", "{'activeSlot':9}");
	rig_send(&ann->client, "ChatMessage", "{'message':'still here'}");
	rig_await(&ann->server, "ChatMessage");
	assert_int_equal(rig_count(&ann->server, "SetActiveSlot"), 0);
	rig_await_log(rig, "dropped an opaque SetActiveSlot, which rule slots could not read");
	rig_stop(rig);
}

TEST(a_build_that_renames_chat_is_refused_or_else_keeps_its_passwords)
{
	json_t *layout = variant_of(258);

	variant_rename(variant_type(layout, "ChatMessage"), "Speak");

	const char *folder = variant_save(layout, "speak");
	struct rig *rig = RIG(.auth = true, .args = ARGS("--schema-dir", folder));

	assert_contains(rig_await_reason(rig_dial(rig, 258, "Ann")), "does not support your version");
	rig_await_log(rig, "its chat cannot be moderated");
	rig_stop(rig);

	rig = RIG(.rules = "log Speak", .args = ARGS("--schema-dir", folder));
	rig_send(&rig_join(rig, 258, "Ann")->client, "ChatMessage", "{'message':'/login hunter2'}");
	rig_await_log(rig, "/login ***");
	rig_stop(rig);
}

static void assert_mute_holds(json_t *layout, const char *folder, size_t private_markers)
{
	struct rig *rig = RIG(.args = ARGS("--schema-dir", variant_save(layout, folder)));
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	const char *state = scratch_path("state");

	assert_int_equal(run_hygate(ARGS("ctl", "--state-dir", state, "mute", "Ann"), NULL).status, 0);
	rig_send(&ann->client, "CreateUserMarker", "{'name':'rude','shared':true}");
	rig_send(&ann->client, "CreateUserMarker", "{'name':'home','shared':false}");
	rig_send(&ann->client, "RemoveMapMarker", "{'markerId':'home'}");
	rig_await(&ann->server, "RemoveMapMarker");
	assert_int_equal(rig_count(&ann->server, "CreateUserMarker"), private_markers);
	assert_int_equal(run_hygate(ARGS("ctl", "--state-dir", state, "unmute", "Ann"), NULL).status, 0);
	rig_forget(&ann->server);
	rig_send(&ann->client, "CreateUserMarker", "{'name':'kind','shared':true}");
	rig_await(&ann->server, "CreateUserMarker");
	rig_stop(rig);
}

TEST(a_mute_holds_for_markers_that_are_renamed_reshaped_or_opaque)
{
	json_t *layout = variant_of(258);

	variant_rename(variant_field(layout, "CreateUserMarker", "shared"), "visible");
	assert_mute_holds(layout, "marker-field", 0);

	layout = variant_of(258);
	json_object_set_new(variant_field(layout, "CreateUserMarker", "shared"), "type", json_string("i8"));
	assert_mute_holds(layout, "marker-type", 0);

	layout = variant_of(258);
	variant_rename(variant_type(layout, "CreateUserMarker"), "PlacePin");
	assert_mute_holds(layout, "marker-name", 1);

	layout = variant_of(258);
	variant_make_opaque(layout, "CreateUserMarker", "too odd");
	assert_mute_holds(layout, "marker-opaque", 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(opaque_packets_pass_as_they_came_and_rules_without_fields_work),
		cmocka_unit_test(a_players_opaque_packet_is_watched_but_does_not_get_past_a_scripts_filter),
		cmocka_unit_test(a_recording_has_no_body_for_an_opaque_packet_that_may_hold_a_secret),
		cmocka_unit_test(a_verified_login_ends_at_an_opaque_step_and_names_it),
		cmocka_unit_test(a_reload_warns_of_the_gaps_of_a_new_schema),
		cmocka_unit_test(the_commands_say_that_it_is_opaque),
		cmocka_unit_test(a_secret_in_a_renamed_or_reshaped_field_is_neither_logged_nor_recorded),
		cmocka_unit_test(a_players_opaque_packet_does_not_get_past_a_rule_that_needs_its_fields),
		cmocka_unit_test(a_build_that_renames_chat_is_refused_or_else_keeps_its_passwords),
		cmocka_unit_test(a_mute_holds_for_markers_that_are_renamed_reshaped_or_opaque),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
