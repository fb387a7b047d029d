#include <pthread.h>
#include <stdio.h>

#include "tests/support/hosted.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static struct hosted h;
static struct hg_buf notes;

static void assert_notes(const char *expected)
{
	assert_string_equal(hg_buf_text(&notes), expected);
	notes.len = 0;
}

static void start_playing(const char *other)
{
	hosted_init(&h, 258, other);
	inspected_join(&h.it);
	hosted_delivered(&h);
}

static const char *chat(const char *line)
{
	char json[128];

	snprintf(json, sizeof json, "{'message':'%s'}", line);
	return inspected_send(&h.it, "ChatMessage", json);
}

static void assert_load_fails(const char *path, const struct hg_plugin_setting *setting, const char *why)
{
	const char *paths[] = { built_path("tests/plugins/probe.so"), path };
	struct hg_problems problems = { 0 };

	assert_null(hg_plugins_load(paths, path ? 2 : 1, setting, !!setting, &problems));
	assert_int_equal(problems.count, 1);
	assert_contains(problems.lines[0], why);
	hg_problems_fini(&problems);
}

TEST(each_reason_not_to_load_has_its_message)
{
	assert_load_fails(scratch_path("none.so"), NULL, "none.so: No such file");
	assert_load_fails(scratch_write("text.so", "hello"), NULL, "a plugin is a shared object");
	assert_load_fails(built_path("tests/plugins/stranger.so"), NULL, "does not define hygate_plugin");
	assert_load_fails(built_path("tests/plugins/future.so"), NULL, "upgrade hygate");
	assert_load_fails(scratch_write("Probe.LUA", ""), NULL, "already loaded");
	assert_load_fails(scratch_write("a b.lua", ""), NULL, "a plugin's name has");
	assert_load_fails(NULL, &(struct hg_plugin_setting){ "prob", "k", "v" }, "did you mean \"probe\"");
}

TEST(a_failing_setup_shuts_the_earlier_plugins_down)
{
	const char *paths[] = { built_path("tests/plugins/probe.so"),
				built_path("docs/examples/welcome.so") };
	struct hg_plugin_setting setting = { "welcome", "notice_seconds", "soon" };
	struct hg_problems problems = { 0 };
	struct hg_plugins *plugins = hg_plugins_load(paths, 2, &setting, 1, &problems);
	int before = probe_shutdowns();
	struct inspected it;

	inspected_init(&it, 258, NULL);
	assert_null(hg_plugin_host_new(plugins, it.inspector, &(struct hg_plugin_outside){ 0 }, &problems));
	assert_contains(problems.lines[0], "welcome.so: setup failed: notice_seconds must be");
	assert_int_equal(probe_shutdowns(), before + 1);
	inspected_join(&it);
	inspected_fini(&it);
	hg_plugins_free(plugins);
	hg_problems_fini(&problems);
}

TEST(the_example_greets_and_counts_players_of_all_workers)
{
	struct hosted other;

	hosted_init(&h, 258, built_path("docs/examples/welcome.so"));
	hosted_init_beside(&other, 20, &h);
	inspected_join(&other.it);
	inspected_join(&h.it);
	assert_contains(hosted_delivered(&h), "Welcome!");
	assert_contains(chat("/online"), "Players online: 2");
	assert_null(strstr(chat("/online"), "ChatMessage"));
	assert_contains(chat("hello"), "ChatMessage");
	hosted_fini(&other);
	hosted_fini(&h);
}

static void note_packet(struct hygate *hg, const struct hygate_packet *packet, void *user)
{
	(void)hg, (void)user;
	hg_buf_printf(&notes, "%s%s:%d ", hygate_packet_is_injected(packet) ? "+" : "",
		      hygate_packet_name(packet), hygate_packet_verdict(packet));
}

static void note_rule(void *user, const struct hg_packet *packet)
{
	(void)user;
	if (packet->rule)
		hg_buf_printf(&notes, "by %s ", packet->rule);
}

static enum hygate_verdict drop_once(struct hygate *hg, struct hygate_packet *packet, void *user)
{
	(void)packet;
	assert_true(hygate_deregister(hg, *(hygate_handle *)user));
	assert_true(
		hygate_register_watcher(hg, HYGATE_INBOUND, " connection, ChatMessage", note_packet, NULL));
	return HYGATE_DROP;
}

TEST(a_filter_may_replace_itself_and_is_named_in_its_verdict)
{
	start_playing(NULL);

	hygate_handle handle =
		hygate_register_filter(h.hg, HYGATE_INBOUND, "ChatMessage", drop_once, &handle);

	hg_chain_register(h.it.chain, &(struct hg_adapter){ .watch = note_rule, .inbound = true });
	assert_string_equal(chat("one"), "");
	assert_contains(chat("two"), "two");
	inspected_send(&h.it, "Pong", "{}");
	inspected_send(&h.it, "ClientMovement", "{}");
	assert_notes("by probe ChatMessage:0 Pong:0 ");
	assert_refused(h.hg, hygate_deregister(h.hg, handle), "nothing is registered");
	hosted_fini(&h);
}

static void note_timer(struct hygate *hg, void *user)
{
	(void)hg;
	hg_buf_printf(&notes, "%s ", (char *)user);
}

TEST(registrations_are_checked_and_bounded)
{
	int watchers = 0, timers = 0;

	start_playing(NULL);
	assert_refused(h.hg,
		       hygate_register_watcher(h.hg, HYGATE_INBOUND, "Pong,ChatMesage", note_packet, NULL),
		       "did you mean \"ChatMessage\"");
	assert_refused(h.hg, hygate_register_watcher(h.hg, HYGATE_OUTBOUND, "ChatMessage", note_packet, NULL),
		       "never outbound");
	assert_refused(h.hg, hygate_register_watcher(h.hg, 0, NULL, note_packet, NULL),
		       "direction is missing");
	assert_refused(h.hg, hygate_on_join(h.hg, NULL, NULL), "NULL");
	assert_refused(h.hg, hygate_every(h.hg, 0, note_timer, NULL), "at least 1 ms");
	while (hygate_register_watcher(h.hg, HYGATE_INBOUND, NULL, note_packet, NULL))
		watchers++;
	while (hygate_after(h.hg, 1, note_timer, NULL))
		timers++;
	assert_int_equal(watchers, 256);
	assert_int_equal(timers, 16384);
	assert_string_equal(hygate_setting(h.hg, "colour", NULL), "green");
	assert_null(hygate_setting_key(h.hg, 1));
	hosted_fini(&h);
}

static void cancel_itself(struct hygate *hg, void *user)
{
	assert_true(hygate_deregister(hg, *(hygate_handle *)user) && hygate_tell(hg, ALICE, "tick"));
	assert_string_equal(hosted_delivered(&h), "");
}

TEST(timers_fire_in_order_and_skip_what_they_missed)
{
	static char slow[] = "slow", fast[] = "fast", never[] = "never";

	start_playing(NULL);
	hygate_after(h.hg, 25, note_timer, slow);
	hygate_deregister(h.hg, hygate_after(h.hg, 5, note_timer, never));

	hygate_handle repeating = hygate_every(h.hg, 10, note_timer, fast);

	for (int i = 0; i < 30; i++)
		hosted_wait(&h, 1);
	assert_notes("fast fast slow fast ");
	hosted_wait(&h, 1005);
	assert_notes("fast ");
	assert_int_equal(h.wake_ms, h.now_ms + 5);
	hygate_deregister(h.hg, repeating);
	repeating = hygate_every(h.hg, 10, cancel_itself, &repeating);
	hosted_wait(&h, 10);
	assert_contains(hosted_delivered(&h), "tick");
	assert_int_equal(h.wake_ms, UINT64_MAX);
	hosted_fini(&h);
}

static void note_release(struct hygate *hg, void *data)
{
	(void)hg;
	hg_buf_printf(&notes, "released %s ", (char *)data);
}

static void note_hook(struct hygate *hg, hygate_player player, void *user)
{
	const char *data = hygate_player_data(hg, player);

	hg_buf_printf(&notes, "%s %s %s ", (char *)user, hygate_player_name(hg, player), data ? data : "-");
}

TEST(a_player_who_has_left_is_an_error_and_their_data_is_released)
{
	static char join[] = "join", leave[] = "leave", one[] = "one", two[] = "two";

	hosted_init(&h, 20, NULL);
	hygate_on_join(h.hg, note_hook, join);
	hygate_on_leave(h.hg, note_hook, leave);
	assert_int_equal(hygate_player_next(h.hg, 0), 0);
	inspected_join(&h.it);
	assert_int_equal(hygate_player_next(h.hg, 0), ALICE);
	assert_int_equal(hygate_player_next(h.hg, ALICE), 0);
	assert_int_equal(hygate_player_find(h.hg, "aLICE"), ALICE);
	assert_int_equal(hygate_player_find(h.hg, hygate_player_uuid(h.hg, ALICE)), ALICE);
	assert_int_equal(hygate_player_build(h.hg, ALICE), 20);
	assert_string_equal(hygate_player_ip(h.hg, ALICE), "192.0.2.1");
	hygate_player_set_data(h.hg, ALICE, one, note_release);
	hygate_player_set_data(h.hg, ALICE, two, note_release);
	hygate_player_set_data(h.hg, ALICE, two, note_release);
	assert_true(hygate_disconnect(h.hg, ALICE, "Bye."));
	assert_string_equal(h.it.kick_cause, "plugin probe: Bye.");
	assert_refused(h.hg, hygate_tell(h.hg, ALICE, "x"), "is disconnected");
	hg_conn_free(h.it.conn);
	assert_notes("join Alice - released one leave Alice two released two ");
	assert_refused(h.hg, hygate_player_name(h.hg, ALICE), "has left");
	assert_refused(h.hg, hygate_player_set_data(h.hg, ALICE, one, note_release), "has left");

	h.it.conn = hg_conn_new(h.it.inspector, 2, "192.0.2.2", NULL, NULL);
	hygate_player_set_data(h.hg, 2, one, note_release);
	hosted_fini(&h);
	assert_notes("released one ");
}

TEST(sending_refuses_what_would_break_the_connection)
{
	static const char *const refused[][3] = {
		{ "Pong", NULL, "cannot make one" },
		{ "ClientMovement", "{\"teleportAck\":{}}", "cannot make one" },
		{ "ChatMessage", NULL, "empty chat line" },
		{ "ChatMessage", "{\"mesage\":\"x\"}", "did you mean \"message\"" },
		{ "ChatMesage", NULL, "did you mean \"ChatMessage\"" },
		{ "ServerMessage", NULL, "not sent to the server" },
		{ "Disconnect", NULL, "build 258 has no Disconnect" },
	};

	hosted_init(&h, 258, NULL);
	assert_false(hygate_send(h.hg, ALICE, HYGATE_OUTBOUND, "ServerInfo", NULL));
	inspected_join(&h.it);
	hosted_delivered(&h);
	hygate_register_watcher(h.hg, HYGATE_INBOUND, NULL, note_packet, NULL);
	for (size_t i = 0; i < HG_COUNT(refused); i++)
		assert_refused(h.hg, hygate_send(h.hg, ALICE, HYGATE_INBOUND, refused[i][0], refused[i][1]),
			       refused[i][2]);
	assert_refused(h.hg, hygate_broadcast(h.hg, "Ping", NULL), "cannot make one");
	assert_refused(h.hg, hygate_tell(h.hg, ALICE, ""), "empty");
	assert_true(hygate_send(h.hg, ALICE, HYGATE_INBOUND, "ChatMessage", "{\"message\":\"hi\"}"));
	assert_string_equal(hosted_delivered(&h), "ChatMessage {'message':'hi'}\n");
	assert_notes("+ChatMessage:0 ");
	hosted_fini(&h);
}

static enum hygate_verdict tell_twice(struct hygate *hg, struct hygate_packet *packet, void *user)
{
	(void)packet, (void)user;
	assert_true(hygate_tell(hg, ALICE, "told"));
	assert_true(hygate_send(hg, ALICE, HYGATE_OUTBOUND, "ServerMessage",
				"{\"message\":{\"link\":\"sent\"}}"));
	return HYGATE_PASS;
}

TEST(messages_wait_while_the_client_changes_worlds)
{
	int held = 2;

	start_playing(NULL);
	hygate_register_filter(h.hg, HYGATE_OUTBOUND, "JoinWorld", tell_twice, NULL);
	assert_null(strstr(inspected_send(&h.it, "JoinWorld", "{}"), "ServerMessage"));
	assert_false(hygate_player_in_world(h.hg, ALICE));
	while (hygate_send(h.hg, ALICE, HYGATE_OUTBOUND, "ServerMessage", NULL))
		held++;
	assert_int_equal(held, 16);

	const char *out = inspected_send(&h.it, "SetClientId", "{}");

	assert_ptr_equal(strstr(out, "SetClientId"), out);
	assert_contains(out, "'rawText':'told'");
	assert_contains(out, "'link':'sent'");
	hosted_fini(&h);
}

static void echo_to_everyone(struct hygate *hg, const struct hygate_packet *packet, void *user)
{
	(void)packet, (void)user;
	assert_refused(h.hg, hygate_tell_everyone(hg, "again"), "never end");
	hg_buf_printf(&notes, "refused ");
}

TEST(a_broadcast_is_encoded_for_each_build_and_cannot_loop)
{
	struct hosted old;

	start_playing(NULL);
	hosted_init_beside(&old, 20, &h);
	inspected_join(&old.it);
	hygate_register_watcher(h.hg, HYGATE_OUTBOUND, "ServerMessage", echo_to_everyone, NULL);
	assert_true(hygate_broadcast(h.hg, "ServerMessage", "{\"message\":{\"rawText\":\"all\"}}"));
	hg_plugin_host_receive(h.host, hg_buf_span(&h.broadcast));
	hg_plugin_host_receive(old.host, hg_buf_span(&h.broadcast));
	assert_contains(hosted_delivered(&h), "'rawText':'all'");
	assert_contains(hosted_delivered(&old), "'rawText':'all'");
	assert_notes("refused ");

	assert_true(hygate_broadcast(h.hg, "ServerInfo", "{\"fallbackServer\":null}"));
	hg_plugin_host_receive(old.host, hg_buf_span(&h.broadcast));
	assert_string_equal(hosted_delivered(&old), "");
	assert_true(hygate_tell_everyone(h.hg, "line"));
	hg_plugin_host_receive(old.host, hg_buf_span(&h.broadcast));
	assert_contains(hosted_delivered(&old), "'rawText':'line'");
	hosted_fini(&old);
	hosted_fini(&h);
}

static void *count_up(void *hg)
{
	for (int i = 0; i < 20000; i++)
		hygate_shared_add(hg, "n", 1, NULL);
	return NULL;
}

TEST(the_shared_table_is_atomic_and_bounded)
{
	static const char big[64 << 10];
	struct hosted other;
	pthread_t thread;
	char key[16];
	int stored = 0;

	start_playing(NULL);
	hosted_init_beside(&other, 258, &h);
	pthread_create(&thread, NULL, count_up, other.hg);
	count_up(h.hg);
	pthread_join(thread, NULL);
	assert_string_equal(hygate_shared_get(other.hg, "n", NULL), "40000");
	assert_refused(h.hg, hygate_shared_add(h.hg, "n", INT64_MAX, NULL), "64 bits");
	assert_true(hygate_shared_set(h.hg, "n", "x", 1));
	assert_refused(h.hg, hygate_shared_add(h.hg, "n", 1, NULL), "not an integer");
	do
		snprintf(key, sizeof key, "%d", stored);
	while (hygate_shared_set(h.hg, key, big, sizeof big) && ++stored < 1000);
	assert_int_equal(stored, 255);
	assert_contains(hygate_error(h.hg), "is full");
	assert_true(hygate_shared_delete(h.hg, "0") && hygate_shared_set(h.hg, key, big, sizeof big));
	assert_null(hygate_shared_get(h.hg, "0", NULL));
	hosted_fini(&other);
	hosted_fini(&h);
}

static size_t reload(const char *script)
{
	struct hg_problems problems = { 0 };

	scratch_write("s.lua", script);
	hosted_reload(&h, scratch_path("s.lua"), &problems);

	size_t count = problems.count;

	hg_problems_fini(&problems);
	return count;
}

TEST(a_script_is_replaced_only_by_one_that_sets_up)
{
	start_playing(scratch_write("s.lua", "hygate.every(10, function() hygate.tell_everyone('old') end)"));
	assert_int_equal(reload("not lua"), 1);
	assert_int_equal(reload("hygate.every(1, function() hygate.tell_everyone('bad') end) error('no')"),
			 1);
	hosted_wait(&h, 5);
	assert_int_equal(h.broadcast.len, 0);
	hosted_wait(&h, 100000);
	assert_true(hg_span_contains(hg_buf_span(&h.broadcast), hg_span_of("old")));
	assert_int_equal(reload(""), 0);
	h.broadcast.len = 0;
	hosted_wait(&h, 100000);
	assert_int_equal(h.broadcast.len, 0);
	hosted_fini(&h);
}

/* Reloads with these scripts or shared objects, and returns whether a restart is needed. */
static bool reload_with(const char *first, const char *second, const char *third, const char *word,
			size_t problem_count)
{
	const struct hg_plugin_setting settings[] = { { "probe", "colour", "green" }, { "b", "word", word } };
	struct hg_problems problems = { 0 };
	bool needs_restart = hg_plugins_reload(h.plugins, (const char *[]){ first, second, third },
					       1 + !!second + !!third, settings, 1 + !!word, &problems);

	hg_plugin_host_refresh(h.host, &problems);
	assert_int_equal(problems.count, problem_count);
	hg_problems_fini(&problems);
	return needs_restart;
}

#define APPENDS(what) "hygate.filter('ChatMessage', function(p) p.message = p.message .. " what " end)"
#define assert_said(text)                                                                                    \
	assert_contains(inspected_send(&h.it, "ChatMessage", "{'message':'>'}"), "'" text "'")

TEST(scripts_come_go_change_places_and_get_new_settings)
{
	const char *probe = built_path("tests/plugins/probe.so");
	const char *a = scratch_write("a.lua", APPENDS("'a'"));
	const char *b = scratch_write("b.lua", APPENDS("hygate.settings.word"));

	start_playing(NULL);
	assert_false(reload_with(probe, a, b, "1", 0));
	assert_said(">a1");
	assert_false(reload_with(b, probe, a, "2", 0));
	assert_said(">2a");
	/* A script that no longer compiles keeps its old version and settings, in its new place. */
	scratch_write("b.lua", "not lua");
	assert_false(reload_with(a, b, probe, "3", 1));
	assert_said(">a2");
	/* A section without its script, or a name given twice, changes nothing. */
	assert_false(reload_with(probe, a, NULL, "3", 1));
	assert_false(reload_with(probe, a, a, NULL, 1));
	assert_said(">a2");
	assert_false(reload_with(probe, NULL, NULL, NULL, 0));
	assert_said(">");
	hosted_fini(&h);
}

TEST(a_change_of_shared_objects_waits_for_a_restart)
{
	const char *probe = built_path("tests/plugins/probe.so");
	const char *a = scratch_write("a.lua", APPENDS("'a'"));
	struct hg_problems problems = { 0 };

	start_playing(NULL);

	int shutdowns = probe_shutdowns();

	assert_true(reload_with(a, NULL, NULL, NULL, 0));
	assert_said(">a");
	assert_true(reload_with(probe, "new.so", NULL, "for the new one", 0));
	assert_said(">");
	assert_true(hg_plugins_reload(h.plugins, &probe, 1, NULL, 0, &problems));
	hg_plugin_host_refresh(h.host, &problems);
	assert_string_equal(hygate_setting(h.hg, "colour", NULL), "green");
	assert_int_equal(probe_shutdowns(), shutdowns);
	hosted_fini(&h);
}

static void take_5_ms(struct hygate *hg, void *user)
{
	(void)hg;
	h.now_ms += 5;
	++*(int *)user;
}

TEST(busy_timers_share_a_budget_and_starve_no_other_plugin)
{
	static const char script[] = "hygate.every(0.1, function() hygate.players()[1]:tell('tick') end)";
	int calls[100] = { 0 }, total = 0, ticks = 0;

	start_playing(scratch_write("modest.lua", script));
	for (size_t i = 0; i < HG_COUNT(calls); i++)
		hygate_every(h.hg, 10, take_5_ms, &calls[i]);
	for (uint64_t end_ms = h.now_ms + 10000; h.now_ms < end_ms;) {
		uint64_t before_ms = h.now_ms;

		hosted_wait(&h, 1);
		assert_in_range(h.now_ms - before_ms, 1, 50);
		ticks += strstr(hosted_delivered(&h), "tick") != NULL;
	}
	for (size_t i = 0; i < HG_COUNT(calls); i++) {
		assert_in_range(calls[i], 4, 6);
		total += calls[i];
	}
	assert_in_range(total * 5, 2400, 2600);
	assert_in_range(ticks, 98, 100);
	hosted_fini(&h);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_reason_not_to_load_has_its_message),
		cmocka_unit_test(a_failing_setup_shuts_the_earlier_plugins_down),
		cmocka_unit_test(the_example_greets_and_counts_players_of_all_workers),
		cmocka_unit_test(a_filter_may_replace_itself_and_is_named_in_its_verdict),
		cmocka_unit_test(registrations_are_checked_and_bounded),
		cmocka_unit_test(timers_fire_in_order_and_skip_what_they_missed),
		cmocka_unit_test(a_player_who_has_left_is_an_error_and_their_data_is_released),
		cmocka_unit_test(sending_refuses_what_would_break_the_connection),
		cmocka_unit_test(messages_wait_while_the_client_changes_worlds),
		cmocka_unit_test(a_broadcast_is_encoded_for_each_build_and_cannot_loop),
		cmocka_unit_test(the_shared_table_is_atomic_and_bounded),
		cmocka_unit_test(a_script_is_replaced_only_by_one_that_sets_up),
		cmocka_unit_test(busy_timers_share_a_budget_and_starve_no_other_plugin),
		cmocka_unit_test(scripts_come_go_change_places_and_get_new_settings),
		cmocka_unit_test(a_change_of_shared_objects_waits_for_a_restart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
