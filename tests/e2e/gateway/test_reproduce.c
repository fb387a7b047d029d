#include "base/file.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

#define CTL(...) run_hygate(ARGS("ctl", "--state-dir", scratch_path("state"), __VA_ARGS__), NULL)

static const char *ok(struct outcome outcome)
{
	if (outcome.status)
		fail_msg("status %d: %s", outcome.status, outcome.log);
	return outcome.out;
}

static void assert_refused(struct outcome outcome, const char *words)
{
	assert_contains(outcome.log, words);
	assert_int_not_equal(outcome.status, 0);
}

static bool anyone_is_impaired(void)
{
	return strstr(ok(CTL("players", "--json")), "\"impaired\":true");
}

TEST(a_delay_holds_the_round_trip_until_it_is_lifted)
{
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	assert_contains(ok(CTL("impair", "Ann", "--delay", "300ms")), "for 600 s");
	assert_true(anyone_is_impaired());

	uint64_t began = uv_hrtime();

	rig_sync(ann);
	assert_true(uv_hrtime() - began >= 300000000);
	ok(CTL("impair", "Ann", "off"));
	assert_false(anyone_is_impaired());
	rig_sync(ann);
	rig_stop(rig);
}

TEST(total_loss_ends_by_itself_and_costs_no_packet)
{
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	uint64_t began = uv_hrtime();

	ok(CTL("impair", "Ann", "--loss", "100%", "--for", "1s"));
	rig_send(&ann->client, "ChatMessage", "{'message': 'late'}");
	assert_string_equal(rig_await_text(&ann->server, "ChatMessage", "message"), "late");
	assert_true(uv_hrtime() - began >= 1000000000);
	assert_false(anyone_is_impaired());
	rig_stop(rig);
}

TEST(an_impaired_player_still_learns_why_they_were_kicked)
{
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	ok(CTL("impair", "Ann", "--delay", "10s"));
	ok(CTL("kick", "Ann", "enough"));
	assert_string_equal(rig_await_reason(ann), "enough");
	rig_stop(rig);
}

TEST(impair_refuses_what_it_cannot_do)
{
	struct rig *rig = RIG(.listen = HG_TCP, .backend = HG_TCP);

	rig_join(rig, 51, "Ann");
	assert_refused(CTL("impair", "Ann"), "needs --delay");
	assert_refused(CTL("impair", "Ann", "of"), "\"of\"");
	assert_refused(CTL("impair", "Ann", "off", "--delay", "1s"), "no flags");
	assert_refused(CTL("impair", "Ann", "--delay", "200m"), "10 s at most");
	assert_refused(CTL("impair", "Ann", "--loss", "0.05"), "such as 5%");
	assert_refused(CTL("impair", "Ann", "--loss", "101%"), "such as 5%");
	assert_refused(CTL("impair", "Ann", "--delay", "1s"), "QUIC");
	assert_false(anyone_is_impaired());
	rig_stop(rig);
}

TEST(a_packet_is_injected_in_its_own_direction_and_audited_without_secrets)
{
	struct rig *rig = RIG(0);
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	struct hg_buf audit = { 0 };
	struct hg_error err;

	rig_forget(&ann->client);
	assert_refused(CTL("inject", "Ann", "Ping"), "depends on");
	assert_refused(CTL("inject", "Ann", "ChatMessage", "{}"), "empty chat line");
	assert_refused(CTL("inject", "Ann", "ChatMesage", "{}"), "\"ChatMessage\"");
	assert_refused(CTL("inject", "Ann", "ServerInfo", "{"), "bad JSON");
	ok(CTL("inject", "Ann", "ServerInfo", "{\"motd\": \"new\"}"));
	ok(CTL("inject", "Ann", "ChatMessage", "{\"message\": \"/login hunter2\"}"));
	assert_string_equal(rig_await_text(&ann->client, "ServerInfo", "motd"), "new");
	assert_string_equal(rig_await_text(&ann->server, "ChatMessage", "message"), "/login hunter2");
	rig_stop_gateway(rig);
	assert_true(hg_file_read(scratch_path("state/audit.log"), 1 << 20, &audit, &err));
	assert_contains(hg_buf_text(&audit), "/login ***");
	assert_null(strstr(hg_buf_text(&audit), "hunter2"));
	hg_buf_fini(&audit);
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_delay_holds_the_round_trip_until_it_is_lifted),
		cmocka_unit_test(total_loss_ends_by_itself_and_costs_no_packet),
		cmocka_unit_test(an_impaired_player_still_learns_why_they_were_kicked),
		cmocka_unit_test(impair_refuses_what_it_cannot_do),
		cmocka_unit_test(a_packet_is_injected_in_its_own_direction_and_audited_without_secrets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
