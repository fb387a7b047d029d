/* Routing, tickets, moves and holds. */
#include "game/message.h"
#include "gateway/session/session_internal.h"
#include "tests/fake/world.h"
#include "tests/support/test.h"

static const char *const network[] = {
	"gateway.public_address",
	"play.example.net:5520",
	"backend.arena.url",
	"127.0.0.1:3",
	"backend.arena.password",
	"sesame",
	"gateway.hold_seconds",
	"60",
	NULL,
};
static const struct hg_close refused = { .kind = HG_CLOSE_FAILURE };
static struct hg_link *player, *server;

static struct hg_link *last_link(void)
{
	return &world.links[world.link_count - 1];
}

static void reach_world(void)
{
	server = fake_server();
	fake_admit(server);
	fake_send(server, "JoinWorld", "{}");
	fake_send(server, "SetClientId", "{}");
	player->streams[0].written.len = 0;
}

static void play(void)
{
	fake_start(258, network);
	player = fake_verify();
	reach_world();
}

static void answer_probe(uint16_t port)
{
	struct hg_link *probe = fake_server();

	assert_int_equal(probe->url.port, port);
	fake_next(probe, "Connect");
	fake_send(probe, "RequestInsecurePlayerOptions", "{}");
	assert_true(probe->was_closed && !probe->streams[0].written.len);
}

/* Takes the player's referral, and gives the Connect that follows it. It lasts until the next call. */
static const char *take_referral(void)
{
	static struct hg_buf connect;
	struct hg_view referral = fake_next(player, "ClientReferral");

	assert_span_is(hg_view_bytes(hg_view_get(referral, "hostTo.host")), "play.example.net");
	connect.len = 0;
	hg_buf_printf(&connect,
		      "{'identityToken':'token','language':'fr','referralSource.host':'x','referralData':'");
	hg_hex_encode(&connect, hg_view_bytes(hg_view_get(referral, "data")));
	hg_buf_printf(&connect, "'}");
	fake_hang_up(player, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	return hg_buf_text(&connect);
}

TEST(a_backends_referral_is_a_move_whose_ticket_works_once_and_carries_its_data)
{
	play();
	fake_send(server, "ClientReferral", "{'hostTo.host':'Arena','data':'c0ffee'}");
	fake_wait(0);
	assert_false(server->was_closed);
	answer_probe(3);
	fake_wait(25);
	assert_true(server->was_closed);

	const char *connect = take_referral();

	player = fake_return(connect);
	assert_int_equal(last_link()->url.port, 3);
	assert_span_is(hg_view_bytes(hg_view_get(fake_next(last_link(), "Connect"), "referralData")),
		       "\xc0\xff\xee");
	fake_hang_up(player, &refused);
	fake_return(connect);
	assert_int_equal(last_link()->url.port, 2);
	assert_false(hg_view_present(hg_view_get(fake_next(last_link(), "Connect"), "referralData")));
	fake_stop();
}

TEST(a_login_passes_over_a_backend_that_is_booting)
{
	fake_start(258, network);
	player = fake_verify();
	fake_send(fake_server(), "ServerDisconnect",
		  "{'reason.messageId':'client.general.disconnect.serverBooting'}");
	assert_int_equal(last_link()->url.port, 3);
	fake_admit(fake_server());
	fake_next(player, "WorldSettings");
	assert_int_equal(hg_health_of(world.sessions.health, "main").state, HG_BACKEND_DOWN);
	assert_int_equal(hg_health_of(world.sessions.health, "arena").players, 1);
	fake_stop();
}

TEST(a_fail_over_inside_a_frame_leaves_no_seat_taken)
{
	fake_start(258, network);
	player = fake_verify();
	server = fake_server();
	fake_session()->relays[HG_OUTBOUND].is_inside_frame = true;
	fake_hang_up(server, &refused);
	assert_true(player->was_closed);
	assert_int_equal(hg_health_of(world.sessions.health, "main").seats, 0);
	assert_int_equal(hg_health_of(world.sessions.health, "arena").seats, 0);
	fake_stop();
}

TEST(a_gateway_that_issues_no_ticket_still_deletes_the_expired_ones)
{
	struct hg_records *records = hg_records_new();
	struct hg_tickets *tickets = hg_tickets_new(records);

	hg_records_put(records, "ticket", "used:00", json_pack("{si}", "expires", 1000));
	hg_tickets_expire(tickets, 1000);

	json_t *kept = hg_records_get(records, "ticket", "used:00");

	assert_non_null(kept);
	json_decref(kept);
	hg_tickets_expire(tickets, 2000);
	assert_null(hg_records_get(records, "ticket", "used:00"));
	hg_records_free(records);
	hg_tickets_free(tickets);
}

static void stop_both_backends(void)
{
	play();
	fake_send(server, "ServerDisconnect",
		  "{'reason.messageId':'server.general.disconnect.stoppingServer'}");
	fake_next(player, "ServerMessage");
	fake_wait(0);
	fake_hang_up(last_link(), &refused);
	assert_int_equal(hg_session_state(fake_session()), HG_SESSION_HELD);
	fake_next(player, "Ping");
}

TEST(a_held_player_returns_when_the_backend_does)
{
	stop_both_backends();
	fake_send(player, "ChatMessage", "{'message':'anyone?'}");
	hg_prober_start(&world.sessions.prober);
	fake_wait(1000);
	/* Of the two probes, that of the arena was dialled last. */
	fake_hang_up(last_link(), &refused);
	fake_send(last_link() - 1, "RequestInsecurePlayerOptions", "{}");
	player->streams[0].written.len = 0;
	fake_wait(100);
	fake_return(take_referral());
	assert_int_equal(last_link()->url.port, 2);
	fake_stop();
}

TEST(a_hold_ends_after_its_time)
{
	stop_both_backends();
	fake_wait(59000);
	assert_false(player->was_closed);
	fake_wait(1000);
	assert_true(player->was_closed);
	fake_stop();
}

TEST(a_kick_is_never_a_move)
{
	play();
	fake_send(server, "ServerDisconnect", "{'reason.rawText':'Stopping server!'}");
	fake_hang_up(server, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION, .code = 4 });
	fake_wait(1);
	answer_probe(2);
	fake_wait(10);
	fake_next(player, "ServerDisconnect");
	assert_true(player->was_closed);
	assert_int_equal(player->close_code, 4);
	assert_int_equal(hg_health_of(world.sessions.health, "main").state, HG_BACKEND_UP);
	fake_stop();
}

TEST(a_kick_stands_if_the_probe_gets_no_answer_and_no_move_overtakes_it)
{
	struct hg_error err;

	play();
	fake_send(server, "ServerDisconnect", "{'reason.rawText':'Banned'}");
	hg_health_admit(world.sessions.health, "arena");
	hg_session_move(fake_session(),
			hg_backend_named(&world.sessions.generation->backends, hg_span_of("arena")), &err);
	fake_hang_up(server, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	fake_wait(2010);
	fake_next(player, "ServerDisconnect");
	assert_true(player->was_closed);
	fake_stop();
}

TEST(a_kick_stands_if_the_probe_is_refused_by_a_close_that_overtakes_its_packet)
{
	struct hg_buf phrase = { 0 };

	play();
	fake_send(server, "ServerDisconnect", "{'reason.rawText':'Banned'}");
	fake_hang_up(server, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	fake_wait(1);
	hg_message_encode(world.schema, hg_span_of("Members only"), &phrase);
	fake_hang_up(fake_server(), &(struct hg_close){ HG_CLOSE_APPLICATION, 0, hg_buf_span(&phrase) });
	fake_wait(10);
	fake_next(player, "ServerDisconnect");
	assert_true(player->was_closed);
	assert_int_equal(hg_health_of(world.sessions.health, "main").state, HG_BACKEND_UP);
	hg_buf_fini(&phrase);
	fake_stop();
}

TEST(a_stop_with_a_text_of_its_own_holds_the_player)
{
	for (int way = 0; way < 4; way++) {
		bool close_overtakes = way & 1, has_exited = way & 2;

		play();
		if (!close_overtakes)
			fake_send(server, "ServerDisconnect", "{'reason.rawText':'Back in five'}");
		fake_hang_up(server, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
		fake_wait(1);
		if (has_exited)
			fake_hang_up(last_link(), &refused);
		else
			fake_send(fake_server(), "ServerDisconnect",
				  "{'reason.messageId':'client.general.disconnect.serverShuttingDown'}");
		fake_wait(10);
		fake_next(player, "ServerMessage");
		assert_int_equal(hg_session_state(fake_session()), HG_SESSION_HELD);
		fake_stop();
	}
}

TEST(a_new_certificate_ends_a_planned_restart_that_no_probe_has_seen)
{
	play();
	hg_health_drain(world.sessions.health, "main");
	hg_prober_start(&world.sessions.prober);
	fake_wait(1000);
	answer_probe(2);
	assert_int_equal(hg_health_of(world.sessions.health, "main").state, HG_BACKEND_DRAINING);
	fake_wait(1000);
	last_link()->address.v4.sin_port++; /* a fake link's certificate is its address */
	answer_probe(2);
	assert_int_equal(hg_health_of(world.sessions.health, "main").state, HG_BACKEND_UP);
	fake_stop();
}

TEST(a_restart_before_the_planned_one_does_not_count)
{
	struct hg_health *health = hg_health_new();

	hg_health_confirm(health, "main", NULL, hg_span_of("first"), 1);
	hg_health_drain(health, "main");
	hg_health_confirm(health, "main", NULL, hg_span_of("second"), 2);
	assert_int_equal(hg_health_of(health, "main").state, HG_BACKEND_DRAINING);
	hg_health_confirm(health, "main", NULL, hg_span_of("third"), 3);
	assert_int_equal(hg_health_of(health, "main").state, HG_BACKEND_UP);
	hg_health_free(health);
}

TEST(a_ticket_is_its_accounts_for_a_minute_and_any_change_spoils_it)
{
	static const uint8_t other[HG_UUID_BYTES] = { 2 };
	struct hg_ticket ticket = { .uuid = { 1 }, .backend = "arena" }, read;
	struct hg_buf data = { 0 };

	fake_start(258, NULL);
	hg_buf_extend(&ticket.data, HG_REFERRAL_BYTES);
	hg_ticket_issue(world.sessions.tickets, &ticket, 1000, &data);
	assert_true(data.len <= HG_REFERRAL_BYTES);
	for (size_t i = 0; i < data.len; i++) {
		data.p[i] ^= 1;
		assert_false(hg_ticket_redeem(world.sessions.tickets, hg_buf_span(&data), ticket.uuid, 1000,
					      &read));
		data.p[i] ^= 1;
	}
	assert_false(hg_ticket_redeem(world.sessions.tickets, hg_buf_span(&data), other, 1000, &read));
	assert_false(hg_ticket_redeem(world.sessions.tickets, hg_buf_span(&data), ticket.uuid, 1061, &read));
	assert_true(hg_ticket_redeem(world.sessions.tickets, hg_buf_span(&data), ticket.uuid, 1060, &read));
	assert_string_equal(read.backend, "arena");
	assert_int_equal(read.data.len, HG_REFERRAL_BYTES);
	hg_buf_fini(&read.data);
	hg_buf_fini(&ticket.data);
	hg_buf_fini(&data);
	fake_stop();
}

TEST(a_draining_gateway_moves_nobody_out_of_the_door)
{
	play();
	hg_roster_set_draining(world.sessions.roster, true);
	fake_send(server, "ClientReferral", "{'hostTo.host':'arena'}");
	fake_next(player, "ServerMessage");
	fake_wait(100);
	assert_int_equal(hg_session_state(fake_session()), HG_SESSION_PLAYING);
	fake_stop();
}

TEST(past_the_limit_on_logins_from_one_address_a_ticket_is_needed)
{
	struct hg_roster *roster = hg_roster_new();
	struct hg_config config = { .auth_mode = HG_AUTH_HYTALE,
				    .max_logins = 9,
				    .max_logins_per_address = 1 };
	union hg_address address = { .v4.sin_family = AF_INET };
	struct hg_seat first = { 0 }, second = { 0 }, evicted;
	char public_address[] = "127.0.0.1:5520";
	struct hg_error err;

	assert_true(hg_roster_enter(roster, &config, &first, &address, &evicted, &err));
	assert_false(first.needs_ticket);
	assert_false(hg_roster_enter(roster, &config, &second, &address, &evicted, &err));
	config.public_address = public_address;
	assert_true(hg_roster_enter(roster, &config, &second, &address, &evicted, &err));
	assert_true(second.needs_ticket);
	hg_roster_leave(roster, &first);
	hg_roster_leave(roster, &second);
	hg_roster_free(roster);
}

TEST(a_newcomer_cannot_take_the_seat_of_a_player_in_mid_move)
{
	struct hg_roster *roster = hg_roster_new();
	struct hg_config config = { .max_players = 1 };
	const uint8_t mover[HG_UUID_BYTES] = { 1 }, newcomer[HG_UUID_BYTES] = { 2 };
	struct hg_seat seat = { 0 }, replaced;

	assert_true(hg_roster_seat(roster, &config, &seat, mover, 0, &replaced));
	hg_roster_refer(roster, &seat);
	assert_false(hg_roster_has_room(roster, &config, newcomer, 0));
	assert_true(hg_roster_seat(roster, &config, &seat, mover, 0, &replaced));
	hg_roster_leave(roster, &seat);
	assert_true(hg_roster_has_room(roster, &config, newcomer, 0));
	hg_roster_free(roster);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_backends_referral_is_a_move_whose_ticket_works_once_and_carries_its_data),
		cmocka_unit_test(a_login_passes_over_a_backend_that_is_booting),
		cmocka_unit_test(a_fail_over_inside_a_frame_leaves_no_seat_taken),
		cmocka_unit_test(a_gateway_that_issues_no_ticket_still_deletes_the_expired_ones),
		cmocka_unit_test(a_held_player_returns_when_the_backend_does),
		cmocka_unit_test(a_hold_ends_after_its_time),
		cmocka_unit_test(a_draining_gateway_moves_nobody_out_of_the_door),
		cmocka_unit_test(past_the_limit_on_logins_from_one_address_a_ticket_is_needed),
		cmocka_unit_test(a_newcomer_cannot_take_the_seat_of_a_player_in_mid_move),
		cmocka_unit_test(a_kick_stands_if_the_probe_gets_no_answer_and_no_move_overtakes_it),
		cmocka_unit_test(a_kick_stands_if_the_probe_is_refused_by_a_close_that_overtakes_its_packet),
		cmocka_unit_test(a_stop_with_a_text_of_its_own_holds_the_player),
		cmocka_unit_test(a_new_certificate_ends_a_planned_restart_that_no_probe_has_seen),
		cmocka_unit_test(a_restart_before_the_planned_one_does_not_count),
		cmocka_unit_test(a_kick_is_never_a_move),
		cmocka_unit_test(a_ticket_is_its_accounts_for_a_minute_and_any_change_spoils_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
