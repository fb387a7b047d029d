#include <stdio.h>
#include <unistd.h>

#include "base/rng.h"
#include "filters/rules/quota.h"
#include "filters/rules/rules.h"
#include "filters/tracker.h"
#include "tests/support/inspected.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static struct inspected it;
static struct hg_enforcer *enforcer;
static struct hg_rules *rules;
static struct hg_tracker *tracker;

static void use_file(const char *path)
{
	struct hg_problems problems = { 0 };
	struct hg_rules *old = rules;

	rules = hg_rules_load(&path, 1, test_catalog(), &problems);
	if (!rules)
		fail_msg("%s", problems.lines[0]);
	hg_enforcer_use(enforcer, rules);
	hg_rules_free(old);
}

static void use(const char *text)
{
	use_file(scratch_write("test.rules", text));
}

static void begin(int32_t build)
{
	inspected_init(&it, build, NULL);
	tracker =
		hg_tracker_new(it.inspector, &(struct hg_shadow_limits)HG_SHADOW_LIMITS_DEFAULT, NULL, NULL);
	inspected_join(&it);
	enforcer = hg_enforcer_new(it.inspector);
}

static void end(void)
{
	hg_enforcer_free(enforcer);
	hg_rules_free(rules);
	rules = NULL;
	inspected_close(&it);
	hg_tracker_free(tracker);
	inspected_fini(&it);
}

/* What the server gets of a line, or "". */
static const char *say(const char *line)
{
	static struct hg_buf text;

	text.len = 0;
	hg_buf_printf(&text, "{'message':'%s'}", line);

	const char *out = inspected_send(&it, "ChatMessage", hg_buf_text(&text)),
		   *start = "ChatMessage {'message':'";

	text.len = 0;
	if (!strncmp(out, start, strlen(start)))
		hg_buf_add(&text, hg_span(out + strlen(start), strstr(out, "'}") - out - strlen(start)));
	return hg_buf_text(&text);
}

TEST(conditions_hold_as_the_manual_says)
{
	static const char marker[] = "{'x':0.1,'z':-3,'name':'my home','shared':true}";
	static const char tree[] = "{'message':{'messageId':'a.key','children':[{},{'rawText':'deep ad'}]}}";
	static const struct {
		const char *packet, *json, *condition;
		bool holds;
	} cases[] = {
		{ "CreateUserMarker", marker, "x == 0.1 and z <= -3 and z > -3.5", true },
		{ "CreateUserMarker", marker, "x in [0.1, 2] and z in [-3]", true },
		{ "CreateUserMarker", marker, "NAME CONTAINS \"home\" AND NOT Shared == FALSE", true },
		{ "CreateUserMarker", marker, "name == \"My home\" or name in [\"MY HOME\"]", false },
		{ "CreateUserMarker", marker, "not shared and z == 0 or name ~ \"^my\\s\"", true },
		{ "CreateUserMarker", marker, "markerImage != \"a\" or markerImage", false },
		{ "CreateUserMarker", "{'x':'NaN'}", "x != 1 and not (x < 1 or x >= 1)", true },
		{ "CreateUserMarker", marker,
		  "CreateUserMarker.shared and packet.inbound and packet.size > 10", true },
		{ "CreateUserMarker", marker, "player.name in [\"alice\"] and player.build == 258", true },
		{ "CreateUserMarker", marker, "player.uuid == \"00112233-4455-6677-8899-AABBCCDDEEFF\"",
		  true },
		{ "CreateUserMarker", marker, "player.ip in [\"::1\", \"192.0.2.0/25\"]", true },
		{ "CreateUserMarker", marker, "player.ip == \"192.0.2.128/25\"", false },
		{ "ServerMessage", tree, "message.children.rawText == \"deep ad\"", true },
		{ "ServerMessage", tree, "message contains \"ad\"", true },
		{ "ServerMessage", tree, "message contains \"key\"", false },
		{ "SetGameMode", "{'gameMode':'Creative'}", "gameMode in [\"creative\"]", true },
		{ "SetServerAccess", "{'password':'hunter2'}", "password contains \"h\"", false },
	};
	struct hg_buf text = { 0 };

	begin(258);
	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		text.len = 0;
		hg_buf_printf(&text, "drop %s if %s", cases[i].packet, cases[i].condition);
		use(hg_buf_text(&text));
		if (!*inspected_send(&it, cases[i].packet, cases[i].json) != cases[i].holds)
			fail_msg("wrong: %s", cases[i].condition);
	}
	hg_buf_fini(&text);
	end();
}

TEST(conditions_read_the_players_entity_from_the_store)
{
	begin(258);
	use("drop ChatMessage if player.health < 5 or (player.movement.Flying and player.position.y > 100)");
	assert_string_equal(say("unknown"), "unknown");
	inspected_send(&it, "UpdateEntityStatTypes", "{'types':[[3,{'id':'Health','max':20}]]}");
	inspected_send(&it, "EntityUpdates",
		       "{'updates':[{'networkId':7,'updates':[{'$type':'EntityStatsUpdate',"
		       "'entityStatUpdates':[[3,[{'op':'Init','value':9}]]]}]}]}");
	inspected_send(&it, "ClientReady", "{'readyForGameplay':true}");
	inspected_send(&it, "ClientMovement",
		       "{'absolutePosition':{'y':101},'movementStates':{'flying':true}}");
	assert_string_equal(say("high"), "");
	inspected_send(&it, "ClientMovement", "{'relativePosition':{'y':-20000}}");
	assert_string_equal(say("lower"), "lower");
	inspected_send(&it, "EntityUpdates",
		       "{'updates':[{'networkId':7,'updates':[{'$type':'EntityStatsUpdate',"
		       "'entityStatUpdates':[[3,[{'op':'Add','value':-5}]]]}]}]}");
	assert_string_equal(say("hurt"), "");
	end();
}

TEST(a_limit_is_a_sliding_window_that_outlasts_a_reload)
{
	begin(51);
	use("calm: limit ChatMessage 2 per 10s");
	assert_string_equal(say("1"), "1");
	it.now_us += 6000000;
	assert_string_equal(say("2"), "2");
	use("# moved\ncalm: limit ChatMessage 2 per 10s");
	assert_string_equal(say("3"), "");
	it.now_us += 4000000;
	assert_string_equal(say("4"), "4");
	assert_string_equal(say("5"), "");
	end();
}

/* Replaces it.conn with another of Alice's, and returns the one before. */
static struct hg_conn *connect_again(void)
{
	struct hg_conn *old = it.conn;

	it.conn = hg_conn_new(it.inspector, old->id + 1, old->ip, old->sink, &it);
	inspected_join(&it);
	return old;
}

TEST(a_limit_follows_the_player_to_later_connections)
{
	begin(258);
	use("daily: limit ChatMessage 2 per 1d");
	assert_string_equal(say("1"), "1");

	struct hg_conn *lingering = connect_again();

	assert_string_equal(say("2"), "2");
	assert_string_equal(say("3"), "");
	hg_conn_free(lingering);
	hg_conn_free(connect_again());
	use("# reloaded\ndaily: limit ChatMessage 2 per 1d");
	assert_string_equal(say("4"), "");
	it.now_us += 86400LL * 1000000;
	assert_string_equal(say("5"), "5");
	end();
}

/* Whether a visit of this player gets one event through. */
static bool visit_takes(uint8_t player, enum hg_stage stage)
{
	struct hg_conn *conn = hg_conn_new(it.inspector, 2, "192.0.2.2", NULL, NULL);

	conn->uuid[0] = player;
	conn->stage = stage;
	conn->now_us = it.now_us;

	bool taken = hg_quota_take_for_player(conn, 1, 1, 1000000);

	hg_quota_take_for_player(conn, 2, HG_ABSENT_QUOTA_BYTES / 100 / sizeof(int64_t), 1000000);
	hg_conn_free(conn);
	return taken;
}

TEST(only_known_players_are_remembered_and_only_so_many)
{
	begin(258);
	for (int i = 0; i < 2; i++) {
		assert_true(visit_takes(0, HG_STAGE_PLAY));
		assert_true(visit_takes(1, HG_STAGE_LOGIN));
	}
	for (uint8_t player = 1; player <= 110; player++)
		assert_true(visit_takes(player, HG_STAGE_PLAY));
	assert_false(visit_takes(20, HG_STAGE_PLAY));
	assert_true(visit_takes(1, HG_STAGE_PLAY));
	end();
}

TEST(a_player_who_has_left_is_forgotten_once_their_counts_lapse)
{
	begin(258);
	assert_true(visit_takes(1, HG_STAGE_PLAY));
	it.now_us += 500000;
	assert_true(visit_takes(2, HG_STAGE_PLAY));
	it.now_us += 500000;
	assert_true(visit_takes(3, HG_STAGE_PLAY));
	/* Only a clock that is set back can tell who is still remembered. */
	it.now_us -= 500000;
	assert_false(visit_takes(2, HG_STAGE_PLAY));
	assert_true(visit_takes(1, HG_STAGE_PLAY));
	end();
}

TEST(a_flood_gets_one_reply_a_second)
{
	begin(20);
	use("drop ChatMessage reply \"No.\"");
	assert_contains(inspected_send(&it, "ChatMessage", "{'message':'a'}"), "'rawText':'No.'");
	assert_string_equal(inspected_send(&it, "ChatMessage", "{'message':'a'}"), "");
	it.now_us += 1000000;
	assert_contains(inspected_send(&it, "ChatMessage", "{'message':'a'}"), "'rawText':'No.'");
	end();
}

TEST(a_reply_to_a_change_of_world_waits_for_the_new_one)
{
	begin(258);
	use("pass JoinWorld reply \"Bon voyage\"");
	assert_null(strstr(inspected_send(&it, "JoinWorld", "{}"), "ServerMessage"));
	assert_contains(inspected_send(&it, "SetClientId", "{}"), "Bon voyage");
	end();
}

TEST(set_changes_what_is_there_and_keeps_secrets_for_the_peer)
{
	begin(258);
	use("set ClientMovement.movementStates.flying = false\nset ServerInfo.fallbackServer = null\n"
	    "set SetServerAccess.access = \"lan\"\nset EntityUpdates.removed = 4");
	assert_contains(inspected_send(&it, "ClientMovement", "{'movementStates':{'flying':true}}"),
			"'flying':false");
	assert_contains(inspected_send(&it, "ClientMovement", "{}"), "'movementStates':null");
	assert_contains(inspected_send(&it, "ServerInfo", "{'fallbackServer':{}}"), "'fallbackServer':null");
	assert_contains(inspected_send(&it, "SetServerAccess", "{'password':'pw'}"),
			"'access':'LAN','password':'pw'");
	assert_contains(inspected_send(&it, "EntityUpdates", "{'removed':[1,2]}"), "'removed':[4,4]");
	end();
}

TEST(a_rule_with_several_targets_is_tested_and_counted_once)
{
	static const char *const texts[] = {
		"censor ServerInfo.serverName, ServerInfo.motd with [\"darn\"] if serverName has [\"darn\"]",
		"set ServerInfo.serverName, ServerInfo.motd = \"****\" if serverName == \"darn\"",
		"censor ServerInfo.serverName, ChatMessage.message, ServerInfo with [\"darn\"]",
	};

	begin(258);
	for (size_t i = 0; i < HG_COUNT(texts); i++) {
		use(texts[i]);
		assert_contains(inspected_send(&it, "ServerInfo", "{'serverName':'darn','motd':'darn'}"),
				"'serverName':'****','motd':'****'");
		assert_int_equal(hg_rules_at(rules, 0).hits, 1);
	}
	end();
}

TEST(censor_spares_commands_and_translation_keys)
{
	begin(100);
	use("censor ChatMessage.message, ServerMessage with [\"say\", \"chat\"]");
	assert_string_equal(say("/SAY say it"), "/SAY *** it");
	assert_string_equal(say("/warp chat"), "/warp chat");
	assert_contains(inspected_send(&it, "ServerMessage",
				       "{'message':{'rawText':'chat','messageId':'server.chat.x'}}"),
			"'rawText':'****','messageId':'server.chat.x'");
	end();
}

static const char *say_repeated(const char *unit, int count, const char *tail)
{
	struct hg_buf line = { 0 };

	while (count--)
		hg_buf_printf(&line, "%s", unit);
	hg_buf_printf(&line, "%s", tail);

	const char *out = say(hg_buf_text(&line));

	hg_buf_fini(&line);
	return out;
}

TEST(a_line_that_a_pattern_gives_up_on_is_not_let_through)
{
	static const struct {
		const char *rules, *unit;
		int count;
	} cases[] = {
		{ "drop ChatMessage if message ~ \"^(a|aa)+$\"", "a", 90 },
		{ "pass ChatMessage if not message ~ \"^(a|aa)+$\"", "a", 90 },
		/* Each of these does little at any one place, or in any one step. */
		{ "drop ChatMessage if message ~ \"(.{3,})\\1{3}\\d\"", "abcdefghijklmnop", 1000 },
		{ "drop ChatMessage if message ~ \"[a-z]+[0-9]\"", "a", 16000 },
		{ "drop ChatMessage if message ~ \"^(.+)\\1\\d\"", "a", 60000 },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		begin(20);
		use(cases[i].rules);
		assert_string_equal(say_repeated(cases[i].unit, cases[i].count, "!"), "");
		assert_string_equal(it.kick_cause, "");
		end();
	}
}

TEST(patterns_share_one_allowance_for_each_packet)
{
	static const char rule[] = "drop ChatMessage if message ~ \"[a-z]+[0-9]\"\n";
	struct hg_buf text = { 0 };

	begin(20);
	use(rule);
	for (int i = 0; i < 20; i++) {
		assert_contains(say_repeated("a", 2000, "!"), "a!");
		hg_buf_printf(&text, "%s", rule);
	}
	use(hg_buf_text(&text));
	assert_string_equal(say_repeated("a", 2000, "!"), "");
	hg_buf_fini(&text);
	end();
}

TEST(a_costly_pattern_has_room_for_a_full_chat_line)
{
	struct hg_rng rng = { 3 };
	char line[256] = "";

	for (size_t i = 0; i < sizeof line - 1; i++)
		line[i] = (char)('a' + hg_rng_below(&rng, 26));
	begin(258);
	use("drop ChatMessage if message ~ \"(.{3,})\\1{3}\"");
	assert_string_equal(say(line), line);
	end();
}

TEST(rules_that_are_skipped_for_lack_of_a_literal_could_not_have_held)
{
	static const struct {
		const char *rules, *line, *passed;
	} cases[] = {
		{ "drop ChatMessage if message ~ \"gold|gems\" or message contains \"coin\"", "a coin", "" },
		{ "drop ChatMessage if message ~ \"gold\" or message ~ \"\\d\"", "4", "" },
		{ "drop ChatMessage if not message ~ \"gold\"", "gems", "" },
		{ "drop ChatMessage if message ~ \"gold\" or player.name ~ \"(?i)ALICE\"", "gems", "" },
		{ "drop ChatMessage if message ~ \".\" and message ~ \"gems\"", "gems", "" },
		{ "drop ChatMessage if message ~ \"gold\"", "GOLD", "GOLD" },
		{ "pass ChatMessage if message ~ \"gold\"\ndrop ChatMessage", "gold", "gold" },
		{ "limit ChatMessage 1 per 1s if message ~ \"gold|gems\"", "gold gems", "gold gems" },
		{ "censor ChatMessage.message with [\"gold\"]\ndrop ChatMessage if message contains \"***\"",
		  "gold", "" },
	};

	begin(258);
	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		use(cases[i].rules);
		assert_string_equal(say(cases[i].line), cases[i].passed);
	}
	end();
}

TEST(padding_hides_nothing_from_a_pattern)
{
	begin(20);
	use_file("docs/examples/no-advertising.rules");
	it.conn->name[0] = 'E';
	assert_string_equal(say_repeated(" ", 16384, "evil.com"), "");
	assert_contains(say_repeated(" ", 16384, "hello"), "hello");
	end();
}

TEST(a_line_too_long_to_search_is_not_let_through)
{
	struct hg_buf line = { 0 };

	begin(20);
	use("pass ChatMessage if not message has [\"zebra\"]");
	hg_buf_printf(&line, "%070000d zebra", 0);
	assert_string_equal(say(hg_buf_text(&line)), "");
	assert_contains(it.kick_cause, "over 64 KiB");
	hg_buf_fini(&line);
	end();
}

static char logged[512];

/* Whether a line of so many letters from the server reaches the player. Fills `logged`. */
static bool hears(int letters)
{
	struct hg_buf json = { 0 };
	FILE *log = tmpfile();
	int saved = dup(STDERR_FILENO);

	hg_buf_printf(&json, "{'message':{'rawText':'%0*d'}}", letters, 0);
	dup2(fileno(log), STDERR_FILENO);

	bool heard = *inspected_send(&it, "ServerMessage", hg_buf_text(&json));

	dup2(saved, STDERR_FILENO);
	close(saved);
	rewind(log);
	logged[fread(logged, 1, sizeof logged - 1, log)] = 0;
	fclose(log);
	hg_buf_fini(&json);
	return heard;
}

TEST(a_servers_packet_too_long_to_search_is_dropped_with_a_line_in_the_log)
{
	static const char *const cases[][2] = {
		{ "censor ServerMessage.message with [\"zebra\"]", "over 256 KiB" },
		{ "kick ServerMessage if packet.size > 262144 and not message has [\"zebra\"]",
		  "over 256 KiB" },
		{ "kick ServerMessage if packet.size > 262144 and not message ~ \"0+[a-z]\"",
		  "too much work" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		begin(20);
		use(cases[i][0]);
		while (hg_conn_may_complain(it.conn))
			;
		assert_true(hears(200000));
		assert_false(hears(300000));
		assert_contains(logged, "dropped the server's ServerMessage: rule ");
		assert_contains(logged, cases[i][1]);
		assert_false(hears(300000));
		assert_string_equal(logged, "");
		assert_string_equal(it.kick_cause, "");
		end();
	}
}

TEST(a_log_rule_that_cannot_search_a_servers_packet_leaves_it_to_the_later_rules)
{
	begin(20);
	use("log ServerMessage if message has [\"zebra\"]\ndrop ServerMessage if packet.size > 350000");
	assert_true(hears(300000));
	assert_contains(logged, "skipped a rule on the server's ServerMessage");
	assert_false(hears(400000));
	end();
}

TEST(a_file_means_the_same_however_it_was_typed)
{
	begin(258);
	use("\xef\xbb\xbf  LIST Bad = [\r\n  \"x\", # why\r\n]\r\n\r\nDrop\xc2\xa0"
	    "chatmessage \r\n# between\r\n\tIf Message In bad");
	assert_string_equal(say("x"), "");
	assert_string_equal(say("y"), "y");
	end();
}

TEST(the_examples_do_what_they_say)
{
	begin(258);
	use_file("docs/examples/family.rules");
	assert_string_equal(say("you 1d1ot"), "you *****");
	assert_string_equal(say("write to ann@example.com"), "");
	use_file("docs/examples/flood-control.rules");
	assert_string_equal(say("aaaaaaaaaaaaaaaaaaaa"), "");
	for (int i = 1; i < 5; i++)
		assert_string_equal(say("hi"), "hi");
	assert_string_equal(say("hi"), "");
	use_file("docs/examples/no-advertising.rules");
	assert_string_equal(say("discord dot gg/x"), "discord dot gg/x");
	it.conn->name[0] = 'E';
	assert_string_equal(say("discord dot gg/x"), "");
	assert_string_equal(say("join 203.0.113.5"), "");
	assert_string_equal(say("version 0.7.4 is out"), "version 0.7.4 is out");
	end();
}

TEST(each_mistake_is_named_at_its_place)
{
	static const char *const cases[][2] = {
		{ "drop ChatMesage",
		  "1:6: no packet or category named \"ChatMesage\"; did you mean \"ChatMessage\"?" },
		{ "kick ClientMovement if movementStates.flyng",
		  "1:39: movementStates has no field named \"flyng\" in any build; did you mean "
		  "\"flying\"?" },
		{ "drop ChatMessage if message contians \"x\"",
		  "1:29: no operator named \"contians\"; did you mean \"contains\"?" },
		{ "drop ChatMessage if message = \"x\"", "1:29: write == to compare" },
		{ "drop ChatMessage if message == “x”",
		  "1:32: unexpected character “; put text between plain" },
		{ "drop ChatMessage if message > 3", "1:31: message is str" },
		{ "drop ChatMessage if (message", "1:29: expected \")\"" },
		{ "drop ChatMessage\nif message", "2:1: no action named \"if\"; indent" },
		{ "drop ChatMessage\n  drop Ping", "2:3: a rule starts a line of its own" },
		{ "drop ChatMessage.message", "1:6: drop takes a whole packet" },
		{ "drop any if Pnig.id > 1",
		  "1:13: no packet or field named \"Pnig\"; did you mean \"Ping\"?" },
		{ "drop SetGameMode if gameMode in [\"Creativ\"]",
		  "1:33: GameMode has no value named \"Creativ\"" },
		{ "log Ping if player.movement.flyng",
		  "1:13: no movement flag named \"flyng\"; did you mean \"flying\"?" },
		{ "drop Pong", "1:6: the connection depends on Pong" },
		{ "limit ChatMessage 5 per 10", "1:25: expected a time" },
		{ "set ChatMessage.message = \"\"", "1:27: the server hangs up on an empty chat line" },
		{ "set ServerInfo.maxPlayers = 1.5", "1:29: this value does not fit maxPlayers" },
		{ "set SetGameMode.gameMode = \"Toaster\"", "1:28: GameMode has no value named" },
		{ "censor ServerInfo.maxPlayers with [\"x\"]",
		  "1:8: ServerInfo.maxPlayers is i32, not text" },
		{ "list a = file \"gone\"\ndrop ChatMessage if message has a", "1:15: cannot read" },
		{ "$\n  more\nlog Ping", "1:1: unexpected character $" },
		{ "log Ping if player.ip == \"home\"", "1:26: expected an address" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		struct hg_problems problems = { 0 };

		assert_null(hg_rules_parse(hg_span_of(cases[i][0]), "r", test_catalog(), &problems));
		assert_contains(problems.lines[0], cases[i][1]);
		assert_int_equal(problems.count, 1);
		hg_problems_fini(&problems);
	}
}

TEST(any_text_is_parsed_or_refused_in_good_order)
{
	static const char *const parts[] = {
		"drop ",    "set ",      "censor ", "limit ", "list ", "ChatMessage", "ServerMessage",
		".message", ".children", " if ",    "not ",   "(",     ")",           " and ",
		" or ",     " in ",      " with ",  " == ",   " = ",   " ~ ",         "[",
		"]",        ",",         "\"",      "\"a\"",  "\\",    "5",           " per ",
		"1s",       "\n",        "\n ",     "#",      "é",     "a",           ":",
		".",
	};
	struct hg_buf text = { 0 };
	struct hg_rng rng = { 7 };

	for (int round = 0; round < 3000; round++) {
		struct hg_problems problems = { 0 };

		text.len = 0;
		hg_buf_printf(&text, "%s%s", parts[hg_rng_below(&rng, 5)],
			      round % 2 ? "ChatMessage if message" : "");
		for (unsigned n = hg_rng_below(&rng, 12); n; n--)
			hg_buf_printf(&text, "%s", parts[hg_rng_below(&rng, HG_COUNT(parts))]);

		struct hg_rules *parsed = hg_rules_parse(hg_buf_span(&text), "r", test_catalog(), &problems);

		assert_int_equal(!parsed, !!problems.count);
		hg_rules_free(parsed);
		hg_problems_fini(&problems);
	}
	hg_buf_fini(&text);
}

TEST(only_a_player_who_keeps_exhausting_a_pattern_is_kicked)
{
	begin(20);
	use("drop ChatMessage if message ~ \"(a|aa)+$\"");
	for (int i = 0; i < 8; i++) {
		assert_string_equal(say_repeated("a", 90, "!"), "");
		assert_string_equal(say("hello"), "hello");
	}
	assert_string_equal(it.kick_cause, "");
	assert_string_equal(say_repeated("a", 90, "!"), "");
	assert_contains(it.kick_cause, "too much work");
	end();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(conditions_hold_as_the_manual_says),
		cmocka_unit_test(conditions_read_the_players_entity_from_the_store),
		cmocka_unit_test(a_limit_is_a_sliding_window_that_outlasts_a_reload),
		cmocka_unit_test(a_limit_follows_the_player_to_later_connections),
		cmocka_unit_test(only_known_players_are_remembered_and_only_so_many),
		cmocka_unit_test(a_player_who_has_left_is_forgotten_once_their_counts_lapse),
		cmocka_unit_test(a_flood_gets_one_reply_a_second),
		cmocka_unit_test(a_reply_to_a_change_of_world_waits_for_the_new_one),
		cmocka_unit_test(set_changes_what_is_there_and_keeps_secrets_for_the_peer),
		cmocka_unit_test(a_rule_with_several_targets_is_tested_and_counted_once),
		cmocka_unit_test(censor_spares_commands_and_translation_keys),
		cmocka_unit_test(a_line_that_a_pattern_gives_up_on_is_not_let_through),
		cmocka_unit_test(patterns_share_one_allowance_for_each_packet),
		cmocka_unit_test(a_costly_pattern_has_room_for_a_full_chat_line),
		cmocka_unit_test(rules_that_are_skipped_for_lack_of_a_literal_could_not_have_held),
		cmocka_unit_test(padding_hides_nothing_from_a_pattern),
		cmocka_unit_test(a_line_too_long_to_search_is_not_let_through),
		cmocka_unit_test(a_servers_packet_too_long_to_search_is_dropped_with_a_line_in_the_log),
		cmocka_unit_test(a_log_rule_that_cannot_search_a_servers_packet_leaves_it_to_the_later_rules),
		cmocka_unit_test(a_file_means_the_same_however_it_was_typed),
		cmocka_unit_test(the_examples_do_what_they_say),
		cmocka_unit_test(each_mistake_is_named_at_its_place),
		cmocka_unit_test(any_text_is_parsed_or_refused_in_good_order),
		cmocka_unit_test(only_a_player_who_keeps_exhausting_a_pattern_is_kicked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
