/* `hygate ctl fidelity` against a running gateway. */
#include "tests/support/rig.h"
#include "tests/support/test.h"

static void send_cut_short(struct rig_player *player)
{
	struct hg_span whole = rig_frame(&player->client, "ChatMessage", "{'message':'my secret'}");
	uint8_t frame[64];

	memcpy(frame, whole.p, whole.len);
	frame[0] -= 2; /* the low byte of the body's length */
	rig_send_raw(&player->client, 0, hg_span(frame, whole.len - 2));
}

TEST(fidelity_sums_all_players_even_those_who_left_and_shows_nothing_of_their_packets)
{
	const char *socket = scratch_path("control.sock");
	struct rig *rig = RIG(.args = ARGS("--control", socket, "--workers", "2"));
	const char *const names[] = { "Annabel", "Bobby", "Cyril" };
	struct rig_player *player = NULL;

	for (size_t i = 0; i < HG_COUNT(names); i++) {
		player = rig_join(rig, 258, names[i]);
		rig_send(&player->client, "ChatMessage", "{'message':'my secret'}");
		send_cut_short(player);
		send_cut_short(player);
		rig_sync(player);
	}
	assert_int_equal(run_hygate(ARGS("ctl", "--control", socket, "kick", "Cyril"), NULL).status, 0);
	rig_await_close(&player->client);

	const char *out = run_hygate(ARGS("ctl", "--control", socket, "fidelity", "--json"), NULL).out;

	assert_contains(out, "{\"build\":258,\"packet\":\"ChatMessage\",\"decoded\":3,\"undecoded\":6,"
			     "\"field\":\"message\","
			     "\"reason\":\"cut short: needs N bytes at byte N, and N are left\"}");
	assert_null(strstr(out, "secret"));
	assert_null(strstr(out, "Annabel"));
	assert_contains(run_hygate(ARGS("ctl", "--control", socket, "fidelity"), NULL).out, "cut short");
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			fidelity_sums_all_players_even_those_who_left_and_shows_nothing_of_their_packets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
