/* The player's half of a verified login. */
#include "tests/fake/world.h"
#include "tests/support/test.h"

TEST(the_server_is_not_dialled_for_a_player_whom_the_service_refuses)
{
	for (int accepted = 0; accepted < 2; accepted++) {
		fake_start(258, NULL);

		struct hg_link *player = fake_accept();

		fake_send(player, "Connect", "{'identityToken':'token'}");
		if (accepted) {
			fake_answer(NULL);
			fake_send(player, "AuthToken", "{}");
		}
		fake_answer("No.");
		fake_wait(1000);
		assert_true(player->was_closed);
		assert_int_equal(world.link_count, 1);
		assert_int_equal(world.sessions.logins[HG_LOGIN_UNVERIFIED], 1);
		fake_stop();
	}
}

TEST(a_packet_out_of_turn_ends_the_login_and_its_question)
{
	static const char *const packets[] = { "Connect", "AuthToken", "ChatMessage",
					       "InsecurePlayerOptions" };

	for (size_t i = 0; i < HG_COUNT(packets); i++) {
		fake_start(258, NULL);

		struct hg_link *player = fake_accept();

		fake_send(player, "Connect", "{'identityToken':'token'}");
		fake_send(player, packets[i], "{}");
		assert_true(player->was_closed);
		assert_null(world.asker.done);
		fake_stop();
	}
}

TEST(no_login_packet_crosses_once_the_player_is_in)
{
	fake_start(258, NULL);

	struct hg_link *player = fake_verify(), *server = fake_server();

	fake_admit(server);
	fake_next(player, "WorldSettings");
	fake_send(server, "AuthGrant", "{}");
	assert_int_equal(player->streams[0].written.len, 0);
	fake_send(player, "InsecurePlayerOptions", "{'username':'Admin'}");
	assert_int_equal(server->streams[0].written.len, 0);
	assert_true(player->was_closed);
	fake_stop();
}

TEST(silence_ends_after_20_s)
{
	fake_start(258, NULL);

	struct hg_link *player = fake_accept();

	fake_wait(19999);
	assert_false(player->was_closed);
	fake_wait(1);
	assert_true(player->was_closed);
	fake_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_server_is_not_dialled_for_a_player_whom_the_service_refuses),
		cmocka_unit_test(a_packet_out_of_turn_ends_the_login_and_its_question),
		cmocka_unit_test(no_login_packet_crosses_once_the_player_is_in),
		cmocka_unit_test(silence_ends_after_20_s),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
