#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "gateway/services/control/order.h"
#include "gateway/services/feed/feed.h"
#include "gateway/state/history/history.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

#define CTL(...) ok(run_hygate(ARGS("ctl", "--state-dir", scratch_path("state"), __VA_ARGS__), NULL))

static const char *ok(struct outcome outcome)
{
	if (outcome.status)
		fail_msg("status %d: %s", outcome.status, outcome.log);
	return outcome.out;
}

static struct rig_player *hire(struct rig *rig, const char *name, const char *role)
{
	struct rig_player *player = rig_join(rig, 258, name);

	CTL("staff", "add", name, role);
	return player;
}

static bool arrives(struct rig_player *player, const char *line)
{
	char json[256];

	snprintf(json, sizeof json, "{'message': '%s'}", line);
	rig_forget(&player->server);
	rig_send(&player->client, "ChatMessage", json);
	rig_sync(player);
	return rig_count(&player->server, "ChatMessage");
}

static bool was_told(const struct rig_player *player, const char *text)
{
	for (size_t i = 0; i < player->client.packet_count; i++)
		if (hg_span_contains(player->client.packets[i]->frame, hg_span_of(text)))
			return true;
	return false;
}

static void assert_answer(struct rig_player *player, const char *line, const char *words)
{
	rig_forget(&player->client);
	assert_false(arrives(player, line));
	RIG_UNTIL(player->client.rig, was_told(player, words));
}

TEST(hg_is_the_servers_until_there_is_staff)
{
	struct rig *rig = RIG(.auth = true);
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	assert_true(arrives(ann, "/hg players"));
	CTL("staff", "add", "ann", "Helper");
	assert_answer(ann, "/HG", "/hg mute TARGET");
	assert_answer(ann, "/hg playres", "did you mean");
	assert_answer(ann, "/hg mute Ann --fro 2h", "no flag --fro");
	assert_true(arrives(ann, "/hgx"));
	assert_contains(
		run_hygate(ARGS("ctl", "--state-dir", scratch_path("state"), "forget", "Ann"), NULL).log,
		"staff remove");
	assert_contains(
		run_hygate(ARGS("ctl", "--state-dir", scratch_path("state"), "staff", "add", "Zed", "admin"),
			   NULL)
			.log,
		"give its uuid");
	CTL("staff", "remove", "Ann");
	assert_true(arrives(ann, "/hg players"));
	rig_stop(rig);
}

TEST(a_role_bounds_the_verbs_and_whom_they_touch)
{
	struct rig *rig = RIG(.auth = true);
	struct rig_player *helper = hire(rig, "Hal", "helper"), *moderator = hire(rig, "Mo", "moderator"),
			  *admin = hire(rig, "Ada", "admin"), *eve = rig_join(rig, 51, "Eve");

	assert_answer(eve, "/hg players", "needs the role helper");
	assert_answer(helper, "/hg kick Eve", "needs the role moderator");
	assert_answer(helper, "/hg mute Eve --for 1h too loud", "Muted Eve for 1 h");
	assert_answer(helper, "/hg mute Eve 1s --replace", "only a moderator may shorten");
	assert_false(arrives(eve, "hello"));
	assert_answer(helper, "/hg warn Mo no", "only on lower roles");
	assert_answer(moderator, "/hg ban Eve,A*", "covers staff");
	assert_answer(moderator, "/hg mute 127.0.0.0/8", "covers staff");
	assert_answer(moderator, "/hg record dump Eve --file /x", "only the gateway's own user");
	assert_answer(admin, "/hg record start", "Recording everyone");
	assert_answer(moderator, "/hg record start Eve", "Recording Eve");
	assert_answer(moderator, "/hg record stop", "go on: 1");
	assert_answer(moderator, "/hg record stop", "you may not stop");
	assert_answer(admin, "/hg record stop", "recording-");
	assert_answer(moderator, "/hg unmute Eve", "Unmuted Eve");
	assert_answer(admin, "/hg staff remove Ada", "only on lower roles");
	assert_answer(helper, "/hg warn Eve manners", "counts as a strike");
	RIG_UNTIL(rig, was_told(eve, "warned: manners"));
	assert_true(arrives(eve, "hello") && arrives(admin, "hello"));
	assert_answer(helper, "/hg whois Eve", "(address)");
	assert_answer(helper, "/hg history 127.0.0.1", "only an admin");
	assert_answer(admin, "/hg whois Eve", "127.0.0.1");
	rig_stop(rig);
}

static bool add_lines(void *user, struct hg_sql *sql)
{
	(void)user;
	return HG_SQL_RUN(
		sql,
		"WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT $1) "
		"INSERT INTO history SELECT 0, $2 - n, n, 0, 'chat', NULL, NULL, NULL, "
		"iif(n = $1 - 1, 'needle', 'hay'), json_object('text', 'the oldest') FROM numbers",
		hg_sql_int(INT64_C(20) * HG_HISTORY_SLICE_ROWS), hg_sql_int(hg_unix_us()));
}

TEST(a_later_command_is_answered_during_a_search_from_chat)
{
	struct rig *rig = RIG(.auth = true);
	struct rig_player *admin = hire(rig, "Ada", "admin");
	struct hg_records *records = hg_records_new();
	struct hg_error err;
	struct hg_database *database = hg_database_open(scratch_path("state/state.db"), records, &err);

	assert_true(database && hg_database_write(database, add_lines, NULL, &err));
	hg_database_close(database);
	hg_records_free(records);
	rig_forget(&admin->client);
	rig_send(&admin->client, "ChatMessage", "{'message': '/hg search needle'}");
	rig_send(&admin->client, "ChatMessage", "{'message': '/hg rules'}");
	RIG_UNTIL(rig, was_told(admin, "the oldest"));
	assert_contains(rig_json(rig, rig_await(&admin->client, "ServerMessage")->view),
			"There are no rules");
	/* The gateway stops during this one. */
	assert_false(arrives(admin, "/hg search thread"));
	rig_stop(rig);
}

TEST(a_drain_from_chat_ends_the_gateway)
{
	struct rig *rig = RIG(.auth = true);
	struct rig_player *admin = hire(rig, "Ada", "admin");

	assert_answer(admin, "/hg drain", "Nobody new is admitted");
	rig_stop_server(rig);
	rig_await_log(rig, "drained");
	rig_stop(rig);
}

TEST(reports_reach_the_staff_within_a_limit)
{
	struct rig *rig = RIG(.auth = true);
	struct rig_player *helper = hire(rig, "Hal", "helper"), *ann = rig_join(rig, 20, "Ann");

	rig_join(rig, 258, "Eve");
	assert_answer(ann, "/hg report Nobody at all", "has played here");
	for (int i = 0; i < 3; i++)
		assert_answer(ann, "/hg report Eve burnt my house", "has gone to the staff");
	assert_answer(ann, "/hg report Eve again", "3 reports in 5 minutes");
	RIG_UNTIL(rig, was_told(helper, "burnt my house"));
	rig_await_log(rig, "report: saved");
	rig_stop(rig);
}

TEST(completion_offers_the_verbs_of_the_role)
{
	struct rig *rig = RIG(.auth = true);
	struct rig_player *helper = hire(rig, "Hal", "helper");

	rig_forget(&helper->client);
	rig_send(&helper->server, "CommandTreeSync", "{'commands': [{'name': 'home'}]}");

	const char *tree = rig_json(rig, rig_await(&helper->client, "CommandTreeSync")->view);

	assert_contains(tree, "\"home\"");
	assert_contains(tree, "\"argTypeId\":\"hygate:hg\"");
	rig_send(&helper->client, "ArgValuesRequest", "{'argTypeId': 'hygate:hg', 'partial': 'S'}");
	assert_contains(rig_json(rig, rig_await(&helper->client, "ArgValuesResponse")->view),
			"\"values\":[\"search\"]");
	rig_sync(helper);
	assert_int_equal(rig_count(&helper->server, "ArgValuesRequest"), 0);
	rig_stop(rig);
}

TEST(modes_turn_away_and_slow_down_all_but_staff)
{
	struct rig *rig = RIG(.auth = true);
	struct rig_player *helper = hire(rig, "Hal", "helper"), *ann = rig_join(rig, 258, "Ann");

	CTL("slow", "1h");
	assert_true(arrives(ann, "one") && !arrives(ann, "two") && arrives(ann, "/home"));
	assert_true(arrives(helper, "one") && arrives(helper, "two"));
	CTL("lockdown", "on");
	rig_join(rig, 258, "Ann");
	CTL("maintenance", "on", "Back at six");
	rig_join(rig, 258, "Hal");
	assert_contains(rig_await_reason(rig_dial(rig, 258, "Ann")), "Back at six");
	CTL("maintenance", "off");
	assert_contains(rig_await_reason(rig_dial(rig, 258, "Raider")), "no new players");
	assert_contains(CTL("status", "--json"), "\"maintenance\":false,\"lockdown\":true,\"slow\":3600");
	rig_stop(rig);
}

static struct hg_gateway *start_inside(struct hg_config *config, const char *backend)
{
	const char *const settings[][2] = { { "gateway.listen", "quic://127.0.0.1:0" },
					    { "gateway.backend", backend },
					    { "gateway.state_dir", scratch_path("inside") },
					    { "auth.mode", "none" } };
	struct hg_problems problems = { 0 };
	struct hg_error err;

	hg_config_init(config);
	for (size_t i = 0; i < HG_COUNT(settings); i++)
		assert_true(hg_config_set(config, settings[i][0], settings[i][1], &err));

	struct hg_gateway *gateway = hg_gateway_new(config, &(struct hg_gateway_extras){ 0 }, &problems);

	assert_true(gateway && hg_gateway_start(gateway, &problems));
	return gateway;
}

struct group_order {
	struct hg_gateway *gateway;
	const char *request, *words;
	char *answer;
};

static void answer_group(void *arg)
{
	struct group_order *order = arg;
	char *line = hg_format("{\"version\":1,\"verb\":%s}", order->request);
	json_t *answer = hg_order_end(hg_order_begin(order->gateway, geteuid() + 1, hg_span_of(line)));

	order->answer = json_dumps(answer, JSON_COMPACT);
	json_decref(answer);
	free(line);
}

/* Being another user takes root, so this gives the orders as the socket would. */
TEST(the_sockets_group_has_a_moderators_rights_and_may_reload)
{
	struct group_order orders[] = {
		{ .request = "\"drain\"", .words = "needs the role admin" },
		{ .request = "\"record start\",\"file\":\"x\"", .words = "only the gateway's own user" },
		{ .request = "\"reload\"", .words = "\"errors\":[]" },
		{ .request = "\"ban\",\"args\":[\"2001:db8::7\",\"like 203.0.113.9.\"]",
		  .words = "\"errors\":[]" },
		{ .request = "\"bans\"", .words = "\"target\":\"(address)\"" },
		{ .request = "\"bans\"", .words = "like (address)." },
	};
	struct hg_config config;
	struct hg_gateway *gateway = start_inside(&config, "127.0.0.1:1");

	for (size_t i = 0; i < HG_COUNT(orders); i++) {
		orders[i].gateway = gateway;
		hg_thread_call(gateway->admin, answer_group, &orders[i]);
		assert_contains(orders[i].answer, orders[i].words);
		free(orders[i].answer);
	}
	hg_gateway_free(gateway);
	hg_config_fini(&config);
}

static bool has_read(int fd, struct hg_buf *seen, const char *text)
{
	ssize_t count = read(fd, hg_buf_reserve(seen, 4096), 4096);

	seen->len += HG_MAX(count, 0);
	return hg_span_contains(hg_buf_span(seen), hg_span_of(text));
}

TEST(the_feed_shows_addresses_only_to_a_viewer_who_may_see_them)
{
	struct rig *rig = RIG(.direct = true);
	char url[HG_URL_TEXT_BYTES];
	struct hg_config config;
	struct hg_gateway *gateway = start_inside(&config, hg_url_format(&rig->url, url));
	struct hg_error err;

	rig->url = *hg_gateway_url(gateway, 0);
	rig_join(rig, 258, "Ann");
	for (int sees = 1; sees >= 0; sees--) {
		struct hg_buf seen = { 0 };
		int fds[2];

		assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
		assert_true(hg_feed_admit(hg_service_state(gateway, &hg_feed_service), fds[1], hg_span_of(""),
					  sees, &err));
		RIG_UNTIL(rig, has_read(fds[0], &seen, "\"Ann\""));
		assert_int_equal(hg_span_contains(hg_buf_span(&seen), hg_span_of("127.0.0.1")), sees);
		close(fds[0]);
		close(fds[1]);
		hg_buf_fini(&seen);
	}
	rig_stop(rig);
	hg_gateway_free(gateway);
	hg_config_fini(&config);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hg_is_the_servers_until_there_is_staff),
		cmocka_unit_test(a_role_bounds_the_verbs_and_whom_they_touch),
		cmocka_unit_test(a_later_command_is_answered_during_a_search_from_chat),
		cmocka_unit_test(a_drain_from_chat_ends_the_gateway),
		cmocka_unit_test(reports_reach_the_staff_within_a_limit),
		cmocka_unit_test(completion_offers_the_verbs_of_the_role),
		cmocka_unit_test(modes_turn_away_and_slow_down_all_but_staff),
		cmocka_unit_test(the_sockets_group_has_a_moderators_rights_and_may_reload),
		cmocka_unit_test(the_feed_shows_addresses_only_to_a_viewer_who_may_see_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
