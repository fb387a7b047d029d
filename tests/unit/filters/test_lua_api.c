/* Scripts check what they see with assert(), whose failure goes to the log; chat() fails on any. */
#include "tests/support/test.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "filters/plugins.h"
#include "tests/support/inspected.h"
#include "tests/support/process.h"

static struct inspected it;
static struct hg_plugins *plugins;
static struct hg_plugin_host *host;
static struct hg_problems problems;
static struct hg_buf log_text, broadcast;
static uint64_t clock_ms;
static int real_stderr = -1;

static uint64_t now_ms(void *user)
{
	(void)user;
	return clock_ms;
}

static void wake_after(void *user, uint64_t ms)
{
	(void)user, (void)ms;
}

static bool keep_broadcast(void *user, struct hg_span message)
{
	(void)user;
	broadcast.len = 0;
	hg_buf_add(&broadcast, message);
	return true;
}

static void capture_log(void)
{
	int file = open(scratch_path("log"), O_WRONLY | O_CREAT | O_TRUNC, 0600);

	real_stderr = dup(STDERR_FILENO);
	assert_true(file >= 0 && real_stderr >= 0);
	dup2(file, STDERR_FILENO);
	close(file);
}

static const char *end_capture(void)
{
	struct hg_error err;

	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	assert_true(hg_file_read(scratch_path("log"), 1 << 20, &log_text, &err));
	return hg_buf_text(&log_text);
}

/* What the statements log. */
#define LOG_OF(...) (capture_log(), __VA_ARGS__, end_capture())

static bool start_file(int build, const char *path)
{
	static const struct hg_plugin_setting settings[] = { { "t", "colour", "red" } };
	static const char *paths[1];
	const struct hg_plugin_outside outside = { 0, 1, now_ms, wake_after, keep_broadcast, .user = NULL };

	paths[0] = path;
	clock_ms = 1000;
	inspected_init(&it, build, NULL);
	plugins = hg_plugins_load(paths, 1, settings, !!strstr(path, "/t.lua"), &problems);
	host = plugins ? hg_plugin_host_new(plugins, it.inspector, &outside, &problems) : NULL;
	if (host)
		inspected_join(&it);
	return host;
}

static void start(int build, const char *script)
{
	if (!start_file(build, scratch_write("t.lua", script)))
		fail_msg("%s", problems.lines[0]);
}

static void leave(void)
{
	hg_conn_free(it.conn);
	it.conn = NULL;
}

static void stop(void)
{
	if (it.conn)
		leave();
	hg_plugin_host_free(host);
	hg_plugins_free(plugins);
	it.conn = hg_conn_new(it.inspector, 2, "", NULL, NULL);
	inspected_fini(&it);
	hg_problems_fini(&problems);
	hg_buf_fini(&log_text);
	hg_buf_fini(&broadcast);
}

/* Returns the log. */
static const char *try_chat(const char *line)
{
	char json[256];

	snprintf(json, sizeof json, "{'message':'%s'}", line);
	return LOG_OF(inspected_send(&it, "ChatMessage", json));
}

static const char *delivered(void)
{
	return hg_buf_text(&it.delivered);
}

static const char *chat(const char *line)
{
	assert_string_equal(try_chat(line), "");
	return delivered();
}

static const char *send_quietly(const char *name, const char *json)
{
	assert_string_equal(LOG_OF(inspected_send(&it, name, json)), "");
	return delivered();
}

static const char *pass_time(uint64_t ms)
{
	clock_ms += ms;
	it.delivered.len = 0;
	return LOG_OF(hg_plugin_host_tick(host));
}

#define CHAT(line) "ChatMessage {'message':'" line "'}\n"
#define ON(packets, body) "hygate.filter('" packets "', function(packet, player)\n" body "\nend)"
#define ON_CHAT(body) ON("ChatMessage", body)

TEST(a_filter_reads_edits_and_drops_in_every_build)
{
	for (size_t i = 0; i < test_catalog()->count; i++) {
		start(test_catalog()->schemas[i]->build,
		      ON_CHAT("assert(packet._name == 'ChatMessage' and packet._direction == 'inbound')"
			      "assert(player.in_world and player == hygate.player('alice'))"
			      "if packet.message == 'no' then return 'drop' end "
			      "packet.message = player.name .. ' ' .. packet.message .. ' ' .. "
			      "hygate.settings.colour "
			      "assert(packet._verdict == 'edit')"));
		assert_string_equal(chat("is"), CHAT("Alice is red"));
		assert_string_equal(chat("no"), "");
		stop();
	}
}

TEST(nested_values_read_and_assign_like_tables)
{
	start(258,
	      ON("EntityUpdates",
		 "local ids = {} for i, u in ipairs(packet.updates) do ids[i] = u.networkId end "
		 "assert(table.concat(ids, ' ') == '5 6' and #packet.updates == 2)"
		 "assert(packet.updates[0] == nil and packet.updates[3] == nil and packet.removed == nil)"
		 "local names = {} for name in pairs(packet.updates[2]) do names[#names + 1] = name end "
		 "assert(table.concat(names) == 'networkId')"
		 "local plate = packet.updates[1].updates[1]"
		 "assert(plate._type == 'NameplateUpdate' and plate.entityStatUpdates == nil)"
		 "plate.text = plate.text:upper() packet.updates[2] = packet.updates[1]"
		 "packet.updates[2].networkId = 7 packet.removed = {} packet.removed[1] = 8 / 2")
		      ON("ClientMovement", "packet.movementStates.flying = not packet.movementStates.flying "
					   "packet.velocity = { x = 1, y = 0.5 } packet.wishMovement = nil"));
	send_quietly("EntityUpdates",
		     "{'updates':[{'networkId':5,'updates':[{'$type':'NameplateUpdate','text':'a'}]},"
		     "{'networkId':6}]}");
	assert_contains(delivered(), "{'removed':[4],");
	assert_contains(delivered(),
			"{'networkId':7,'removed':null,'updates':[{'$type':'NameplateUpdate','text':'A'}]}");
	send_quietly("ClientMovement", "{'movementStates':{'flying':true},'wishMovement':{}}");
	assert_contains(delivered(), "'flying':false");
	assert_contains(delivered(), "'wishMovement':null,'velocity':{'x':1.0,'y':0.5,'z':0.0}");
	stop();
}

TEST(maps_and_unions_are_tables)
{
	start(258, ON("ServerMessage",
		      "local m = packet.message "
		      "m.params = { ['a]\"'] = { _type = 'StringParamValue', value = 'x\\n\\0' } }"
		      "m.params.b = { _type = 'IntParamValue', value = 2 }"
		      "assert(m.params['a]\"'].value == 'x\\n\\0' and m.params.c == nil and #m.params == 2)"
		      "local keys = '' for k, v in pairs(m.params) do keys = keys .. k .. v._type end "
		      "assert(keys == 'a]\"StringParamValuebIntParamValue' and packet.type == 'Chat')"
		      "assert(tostring(m.params.b):find('\"value\":2'))"));
	assert_contains(send_quietly("ServerMessage", "{'message':{}}"),
			"['b',{'$type':'IntParamValue','value':2}]");
	stop();
}

TEST(a_field_of_another_build_is_nil_and_a_misspelt_one_is_an_error)
{
	start(20, ON("ClientMovement", "local s = packet.movementStates s.fallingFar = true "
				       "assert(s.fallingFar == nil)")
			  ON_CHAT("if packet.message == 'get' then return packet.mesage end packet.messag = "
				  "'x'"));
	assert_contains(send_quietly("ClientMovement", "{'movementStates':{}}"), "ClientMovement");
	assert_contains(try_chat("get"),
			"t.lua:4: ChatMessage has no field \"mesage\"; did you mean \"message\"?");
	assert_contains(try_chat("set"), "no field \"messag\"; did you mean \"message\"?");
	stop();
}

TEST(a_failure_takes_back_only_that_calls_edits)
{
	start(258,
	      ON_CHAT("packet.message = packet.message .. '1'") "hygate.filter('ChatMessage', "
								"function(packet)\n"
								"packet.message = 'half' error('oops')\nend, "
								"{ on_error = 'pass' })" ON_CHAT(
									"packet.message = packet.message .. "
									"'3'"));
	assert_contains(try_chat("a"), "t.lua:4: oops");
	assert_string_equal(delivered(), CHAT("a13"));
	stop();

	start(258,
	      ON_CHAT("packet.message = 'half' while true do end") "hygate.watch('*', function(p) "
								   "if p._name == 'ChatMessage' then "
								   "print(p._verdict, p.message) end end)");
	assert_contains(try_chat("a"), "t: drop a");
	assert_string_equal(delivered(), "");
	stop();
}

TEST(mistakes_in_a_callback_are_explained)
{
	static const char *const cases[][2] = {
		{ ON_CHAT("return true"), "t.lua:1: a filter returns \"drop\"" },
		{ ON_CHAT("packet.message = ''"), "t.lua:2: " },
		{ ON_CHAT("packet.message = 5"), "expected a string" },
		{ ON_CHAT("packet.message = print"), "cannot hold a function" },
		{ ON_CHAT("print(packet._nmae)"), "it has _name" },
		{ ON_CHAT("print(player.nmae)"), "did you mean \"name\"?" },
		{ ON_CHAT("player.score = 1"), "player.data" },
		{ ON_CHAT("player.tell('x')"), "player expected" },
		{ ON_CHAT("local t = {} t.children = { t } player:send('ServerMessage', { message = t })"),
		  "hold itself" },
		{ ON_CHAT("assert(not player:send('ServerMesage'))"), "t.lua:2: not sent: " },
		{ ON_CHAT("hygate.shared.x = {}"), "not a table" },
		{ "hygate.watch('ChatMessage', function(p) p.message = 'x' end)", "a watcher cannot change" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		start(258, cases[i][0]);
		assert_contains(try_chat("a"), cases[i][1]);

		bool filter_failed = strstr(cases[i][0], "hygate.filter") && !strstr(cases[i][1], "not sent");

		assert_string_equal(delivered(), filter_failed ? "" : CHAT("a"));
		stop();
	}
}

TEST(a_script_that_cannot_start_says_where)
{
	static const char *const cases[][2] = {
		{ "\xef\xbb\xbf-- one\r\n\r\nx = = 1\r\n", "t.lua:3: " },
		{ "\nhygate.filter('ChatMesage', print)", "t.lua:2: " },
		{ "hygate.filter('*', print, { direction = 'in' })", "\"inbound\" or \"outbound\"" },
		{ "hygate.watch('*', print, { on_error = 'drop' })", "no option named" },
		{ "hygate.after(0 / 0, print)", "expected seconds" },
		{ "\nwhile true do end", "t.lua:2: stopped at its budget" },
		{ "\xff\xfex", "UTF-8" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		assert_false(start_file(258, scratch_write("t.lua", cases[i][0])));
		assert_contains(problems.lines[0], cases[i][1]);
		stop();
	}
}

TEST(handles_used_after_their_time_are_errors)
{
	start(258, ON_CHAT("if kept then return kept.message end kept, who = packet, player player.data.n = "
			   "1") "hygate.on_leave(function(p) print(p.name, p.data.n, p == who) end)"
				"hygate.after(1, function() print(who.connected, who.id, pcall(tostring, "
				"kept)) who:tell('x') end)");
	chat("a");
	assert_contains(try_chat("b"), "t.lua:2: this packet is from a callback that has returned");
	assert_contains(LOG_OF(leave()), "Alice 1 true");
	assert_contains(pass_time(1000), "false 1 false");
	assert_contains(hg_buf_text(&log_text), "this player has left");
	stop();
}

TEST(a_working_filter_of_the_servers_packets_is_never_paused)
{
	start(258, ON("ServerMessage", "while packet.message.rawText == 'loop' do end return 'drop'"));
	assert_string_equal(send_quietly("ServerMessage", "{'message':{'rawText':'a'}}"), "");
	for (int i = 0; i < 12; i++) {
		(void)LOG_OF(inspected_send(&it, "ServerMessage", "{'message':{'rawText':'loop'}}"));
		assert_contains(delivered(), "loop");
	}
	assert_string_equal(send_quietly("ServerMessage", "{'message':{'rawText':'a'}}"), "");
	stop();
}

TEST(a_callback_that_keeps_looping_is_paused)
{
	start(258, "hygate.filter('ChatMessage', function(p) if p.message == 'loop' then while true do end "
		   "end end)"
		   "hygate.every(1, function() print('alive') end)");
	assert_contains(try_chat("loop"), "t.lua:1: stopped at its budget");
	assert_string_equal(delivered(), "");
	assert_string_equal(chat("a"), CHAT("a"));
	try_chat("loop");
	assert_contains(try_chat("loop"), "this callback is paused");
	assert_string_equal(chat("a"), "");
	assert_contains(pass_time(1000), "alive");
	pass_time(9000);
	assert_string_equal(chat("a"), CHAT("a"));
	stop();
}

TEST(new_callbacks_bring_no_new_allowance)
{
	start(258,
	      "local n = 0 local function loop() n = n + 1 while true do end end "
	      "for _ = 1, 500 do hygate.after(1, loop) end hygate.after(5, function() print('ran', n) end)");
	assert_contains(pass_time(1000), "the script's hooks and timers are paused");
	assert_contains(pass_time(4000), "ran 10\n");
	stop();
}

TEST(reports_are_limited_and_the_rest_counted)
{
	start(258, ON_CHAT("error('oops')"));
	for (int i = 0; i < 10; i++)
		assert_int_equal(!!strstr(try_chat("a"), "oops"), i < 3);
	pass_time(10000);
	assert_contains(try_chat("a"), "oops (and 7 failures since the last report)");
	stop();
}

TEST(timers_fire_until_they_are_cancelled)
{
	start(258, "local n, t = 0 t = hygate.every(0.5, function() n = n + 1 print('tick', n, hygate.now())"
		   "if n == 2 then assert(t:cancel() and not t:cancel()) t = nil "
		   "for i = 1, 1e4 do local _ = { i } end end end)");
	assert_string_equal(pass_time(499), "");
	assert_contains(pass_time(1), "tick 1 1.5");
	assert_contains(pass_time(500), "tick 2 2.0");
	assert_string_equal(pass_time(500), "");
	stop();
}

TEST(scripts_send_to_both_sides_and_to_everyone)
{
	start(258, ON_CHAT("if packet.message == 'bye' then return nil, player:disconnect('Bye') end "
			   "player:send('ServerMessage', { message = { rawText = 'one', children = {} } })"
			   "hygate.players()[1]:send_to_server('ChatMessage', { message = 'two' })"
			   "player:tell('three\\xff') hygate.broadcast('ServerMessage', { message = { "
			   "rawText = 'all' } })"
			   "return 'drop'"));
	assert_contains(chat("a"), "'rawText':'one','messageId':null,'children':[]");
	assert_contains(delivered(), CHAT("two"));
	assert_contains(delivered(), "'three'");
	hg_plugin_host_receive(host, hg_buf_span(&broadcast));
	assert_contains(delivered(), "'rawText':'all'");
	try_chat("bye");
	assert_string_equal(it.kick_reason, "Bye");
	stop();
}

TEST(the_shared_table_keeps_types_over_a_reload)
{
	start(258, "local s = hygate.shared s.text, s.n, s.x, s.no, s.gone = '12\\0', 12, 0.1, false, 1 "
		   "s.gone = nil "
		   "hygate.on_shutdown(function() print('down') end)");
	scratch_write(
		"t.lua",
		"local s = hygate.shared "
		"assert(s.text == '12\\0' and s.x == 0.1 and s.no == false and s.gone == nil)"
		"assert(hygate.shared_add('n', 3) == 15 and not pcall(hygate.shared_add, 'text'))" ON_CHAT(
			"packet.message = s.n .. ''"));
	hg_plugins_reload(plugins, (const char *[]){ scratch_path("t.lua") }, 1, NULL, 0, &problems);
	assert_contains(LOG_OF(hg_plugin_host_refresh(host, &problems)), "down");
	assert_int_equal(problems.count, 0);
	assert_string_equal(chat("a"), CHAT("15"));
	stop();
}

TEST(the_example_does_what_it_says)
{
	assert_true(start_file(258, "docs/examples/manners.lua"));
	assert_contains(delivered(), "Welcome, Alice!");
	assert_string_equal(chat("HELLO EVERYONE"), CHAT("hello everyone"));
	assert_contains(chat("HELLO EVERYONE"), "You just said that.");
	assert_null(strstr(delivered(), "ChatMessage"));
	assert_contains(chat("/online"), "Players online: 1");
	pass_time(30000);
	assert_string_equal(chat("HELLO EVERYONE"), CHAT("hello everyone"));
	stop();
}

TEST(a_failing_filter_drops_a_players_packet_and_passes_the_servers)
{
	start(258, ON("ChatMessage, ServerMessage", "error('oops')"));
	assert_contains(try_chat("a"), "oops");
	assert_string_equal(delivered(), "");
	assert_contains(LOG_OF(inspected_send(&it, "ServerMessage", "{}")), "oops");
	assert_contains(delivered(), "ServerMessage");
	stop();
}

TEST(only_a_callback_that_asks_for_secrets_reads_a_password)
{
	start(258, ON_CHAT("print('filter', packet.message) packet.message = packet.message:gsub('!+', "
			   "'!')") "hygate.watch('ChatMessage', function(p) print('watcher', p.message) "
				   "end)"
				   "hygate.watch('ServerMessage', function(p) print(p.message.rawText) end)"
				   "hygate.filter('CustomPage', function(p) print(p.key) end)"
				   "hygate.filter('ChatMessage', function(p) print('asked', p.message == "
				   "'/login hunter2!!') end,"
				   "{ secrets = true })");

	const char *log = try_chat("/login hunter2!!");

	assert_contains(log, "filter /login ***");
	assert_contains(log, "watcher /login ***");
	assert_contains(log, "asked true");
	assert_string_equal(delivered(), CHAT("/login hunter2!!"));
	assert_contains(
		LOG_OF(inspected_send(&it, "ServerMessage", "{'message':{'rawText':'No hunter2!!'}}")),
		"No ***");
	assert_contains(LOG_OF(inspected_send(&it, "CustomPage", "{'key':'No hunter2!!'}")), "No ***");
	/* The server says this line to everyone. */
	assert_contains(try_chat(" /login rude"), "/login rude");
	stop();

	start(258, ON_CHAT("packet.message = packet.message:upper()"));
	assert_contains(try_chat("/login hunter2"), "secrets = true");
	assert_string_equal(delivered(), "");
	stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_filter_reads_edits_and_drops_in_every_build),
		cmocka_unit_test(nested_values_read_and_assign_like_tables),
		cmocka_unit_test(maps_and_unions_are_tables),
		cmocka_unit_test(a_field_of_another_build_is_nil_and_a_misspelt_one_is_an_error),
		cmocka_unit_test(a_failure_takes_back_only_that_calls_edits),
		cmocka_unit_test(mistakes_in_a_callback_are_explained),
		cmocka_unit_test(a_script_that_cannot_start_says_where),
		cmocka_unit_test(handles_used_after_their_time_are_errors),
		cmocka_unit_test(a_callback_that_keeps_looping_is_paused),
		cmocka_unit_test(a_working_filter_of_the_servers_packets_is_never_paused),
		cmocka_unit_test(new_callbacks_bring_no_new_allowance),
		cmocka_unit_test(reports_are_limited_and_the_rest_counted),
		cmocka_unit_test(timers_fire_until_they_are_cancelled),
		cmocka_unit_test(scripts_send_to_both_sides_and_to_everyone),
		cmocka_unit_test(the_shared_table_keeps_types_over_a_reload),
		cmocka_unit_test(the_example_does_what_it_says),
		cmocka_unit_test(a_failing_filter_drops_a_players_packet_and_passes_the_servers),
		cmocka_unit_test(only_a_callback_that_asks_for_secrets_reads_a_password),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
