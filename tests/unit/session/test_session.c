/* A session's states, and its upstream coming and going. */
#include "tests/fake/world.h"
#include "tests/support/test.h"

static const char *const unverified[] = { "auth.mode", "none", NULL };

static void assert_kicked(struct hg_link *player, const char *reason)
{
	struct hg_view disconnect = fake_next(player, "ServerDisconnect");

	assert_true(hg_span_contains(hg_view_bytes(hg_view_get(disconnect, "reason.rawText")),
				     hg_span_of(reason)));
	assert_true(player->was_closed);
}

TEST(a_session_goes_from_login_through_attaching_to_play)
{
	fake_start(258, NULL);

	struct hg_link *player = fake_verify(), *server = fake_server();

	assert_int_equal(hg_session_state(fake_session()), HG_SESSION_ATTACHING);
	fake_admit(server);
	fake_next(player, "WorldSettings");
	assert_int_equal(hg_session_state(fake_session()), HG_SESSION_PLAYING);
	assert_int_equal(world.sessions.logins[HG_LOGIN_JOINED], 1);
	fake_wait(600000);
	assert_false(player->was_closed);
	fake_hang_up(server, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION, .code = 4 });
	assert_int_equal(player->close_code, 4);
	assert_null(fake_session());
	fake_stop();
}

TEST(the_upstream_is_swapped_under_a_live_session)
{
	struct hg_backend other = { .name = "other",
				    .url = { HG_QUIC, "other", 5522 },
				    .password = "another" };

	fake_start(258, NULL);

	struct hg_link *player = fake_verify(), *old = fake_server();
	struct hg_span line = fake_frame("ServerMessage", "{}");

	fake_admit(old);
	fake_next(player, "WorldSettings");
	fake_send_raw(old, 0, hg_span(line.p, line.len - 1));
	hg_session_connect(fake_session(), &other);
	assert_true(old->was_closed);
	fake_send(player, "ChatMessage", "{'message':'to nobody'}");

	struct hg_link *next = fake_server();

	assert_int_equal(next->url.port, 5522);
	fake_admit(next);
	fake_next(player, "WorldSettings");
	assert_int_equal(hg_session_state(fake_session()), HG_SESSION_PLAYING);
	fake_send(player, "ChatMessage", "{'message':'hello'}");
	assert_span_is(hg_view_bytes(hg_view_get(fake_next(next, "ChatMessage"), "message")), "hello");
	assert_false(player->was_closed);
	assert_int_equal(world.sessions.logins[HG_LOGIN_JOINED], 1);
	fake_stop();
}

TEST(a_relayed_login_is_begun_again_on_another_upstream)
{
	fake_start(258, unverified);

	struct hg_link *player = fake_accept();

	fake_send(player, "Connect", "{'language':'fr'}");
	fake_next(fake_server(), "Connect");
	hg_session_connect(fake_session(), world.sessions.generation->backends.all);
	assert_span_is(hg_view_bytes(hg_view_get(fake_next(fake_server(), "Connect"), "language")), "fr");
	fake_stop();
}

TEST(each_step_of_a_relayed_login_has_30_s)
{
	fake_start(258, unverified);

	struct hg_link *player = fake_accept();

	fake_send(player, "Connect", "{}");

	struct hg_link *server = fake_server();

	fake_wait(29000);
	fake_send(server, "RequestInsecurePlayerOptions", "{}");
	fake_next(player, "RequestInsecurePlayerOptions");
	fake_wait(29000);
	assert_false(player->was_closed);
	fake_wait(1000);
	assert_kicked(player, "too long");
	assert_true(server->was_closed);
	assert_int_equal(world.sessions.logins[HG_LOGIN_TIMED_OUT], 1);
	fake_stop();
}

TEST(a_server_that_is_silent_unreachable_or_open_is_given_up)
{
	fake_start(258, NULL);

	struct hg_link *player = fake_verify();

	fake_wait(30000);
	assert_kicked(player, "too long");

	player = fake_verify();
	fake_hang_up(&world.links[world.link_count - 1], &(struct hg_close){ .kind = HG_CLOSE_FAILURE });
	assert_kicked(player, "cannot be reached");

	player = fake_verify();

	struct hg_link *server = fake_server();

	fake_send(server, "RequestInsecurePlayerOptions", "{}");
	fake_send(server, "ConnectAccept", "{}");
	assert_kicked(player, "not set up");
	assert_int_equal(world.sessions.logins[HG_LOGIN_SERVER_FAILED], 2);
	fake_stop();
}

TEST(the_servers_refusal_reaches_the_player)
{
	fake_start(258, NULL);

	struct hg_link *player = fake_verify(), *server = fake_server();

	fake_send(server, "ServerDisconnect", "{'reason.rawText':'whitelist'}");
	fake_hang_up(server, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	assert_kicked(player, "whitelist");
	fake_stop();
}

TEST(moving_to_a_banned_address_kicks)
{
	struct hg_error err;

	fake_start(258, NULL);

	struct hg_link *player = fake_verify();

	fake_admit(fake_server());
	fake_next(player, "WorldSettings");
	assert_true(hg_sanctions_add(world.sessions.sanctions, HG_BAN,
				     &(struct hg_sanction){ .target = "192.0.2.9", .by = "test" }, &err));
	player->address.v4.sin_addr.s_addr = htonl(0xc0000208);
	player->events->moved(player->user);
	assert_string_equal(hg_session_conn(fake_session())->ip, "192.0.2.8");
	player->address.v4.sin_addr.s_addr = htonl(0xc0000209);
	player->events->moved(player->user);
	assert_kicked(player, "banned");
	fake_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_session_goes_from_login_through_attaching_to_play),
		cmocka_unit_test(the_upstream_is_swapped_under_a_live_session),
		cmocka_unit_test(a_relayed_login_is_begun_again_on_another_upstream),
		cmocka_unit_test(each_step_of_a_relayed_login_has_30_s),
		cmocka_unit_test(a_server_that_is_silent_unreachable_or_open_is_given_up),
		cmocka_unit_test(the_servers_refusal_reaches_the_player),
		cmocka_unit_test(moving_to_a_banned_address_kicks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
