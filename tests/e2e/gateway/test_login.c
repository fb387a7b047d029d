#include <stdio.h>

#include "tests/support/rig.h"
#include "tests/support/test.h"

#define PASSWORD "only the gateway knows"
#define AUTH_RIG(...) RIG(.auth = true, .password = PASSWORD, __VA_ARGS__)
#define SET(setting) .args = ARGS("--set", setting)

static const int builds[] = { 20, 51, 100, 258 };

static size_t log_lines_with(struct rig *rig, const char *word)
{
	size_t count = 0;

	for (const char *at = child_log(&rig->gateway); at && (at = strcasestr(at, word));
	     at = strchr(at, '\n'))
		count++;
	return count;
}

static bool was_sent(const struct rig_end *end, const char *text)
{
	for (size_t i = 0; i < end->packet_count; i++)
		if (hg_span_contains(end->packets[i]->frame, hg_span_of(text)))
			return true;
	return false;
}

/* The last value that arrived in a field of this name, in whichever packet the build has it. */
static struct hg_span last_value(const struct rig_end *end, const char *path)
{
	struct hg_span value = { 0 };

	for (size_t i = 0; i < end->packet_count; i++)
		if (hg_view_present(hg_view_get(end->packets[i]->view, path)))
			value = hg_view_bytes(hg_view_get(end->packets[i]->view, path));
	return value;
}

static void assert_entered_as(const struct rig_player *player, const char *name)
{
	struct hg_game_profile account;

	hg_game_profile_init(&account, name);
	assert_span_is(last_value(&player->server, "username"), name);
	assert_true(hg_span_equal(last_value(&player->server, "uuid"), hg_span(account.uuid, HG_UUID_BYTES)));
	assert_span_is(last_value(&player->server, "skin.haircut"), name);
}

/* With the game's own disconnect packet, and before the world. Returns the reason. */
static const char *await_refusal(struct rig_player *player)
{
	struct rig_end *client = &player->client;
	const char *reason = rig_await_reason(player);

	assert_false(client->closed_here);
	assert_int_equal(rig_count(client, "Disconnect") + rig_count(client, "ServerDisconnect"), 1);
	assert_int_equal(rig_count(client, "WorldSettings"), 0);
	assert_string_not_equal(reason, "");
	return reason;
}

/* A login that goes on only when the test says so, and whose papers the test may change. */
struct by_hand {
	struct rig_player *player;
	struct hg_bot_login login;
};

static void send_connect(struct by_hand *hand, struct rig *rig, int build, const char *name,
			 const struct hg_issuer *issuer)
{
	*hand = (struct by_hand){
		.player = rig_dial_mute(rig, build),
		.login = { .issuer = issuer, .certificate = hg_bot_pool_certificate(rig->crowd) },
	};

	hg_game_profile_init(&hand->login.account, name);
	hg_bot_login_start(&hand->login, hand->player->client.endpoint, 0);
}

static struct rig_player *connect_only(struct rig *rig, int build, const char *name,
				       const struct hg_issuer *issuer)
{
	struct by_hand hand;

	send_connect(&hand, rig, build, name, issuer);
	return hand.player;
}

static void answer_grant(struct by_hand *hand)
{
	struct rig_end *client = &hand->player->client;
	struct hg_view grant = rig_await(client, "AuthGrant")->view;

	assert_non_null(client->endpoint);
	assert_int_equal(hg_client_take(&hand->login.client,
					client->endpoint->schema->by_role[HG_ROLE_AUTH_GRANT], grant),
			 HG_CLIENT_OK);
}

static void assert_kept_from_the_server(struct rig_player *player)
{
	await_refusal(player);
	assert_int_equal(rig_count(&player->client, "ServerAuthToken"), 0);
	assert_null(player->at_server);
}

TEST(every_build_enters_as_itself_and_no_token_goes_further)
{
	static const char *const names[] = { "Ann", "Bob", "Cat", "Dan" };
	static const char token_start[] = "eyJ";
	struct rig *rig = AUTH_RIG(.strict = true);

	for (size_t i = 0; i < HG_COUNT(builds); i++) {
		struct rig_player *player = rig_join(rig, builds[i], names[i]);

		assert_entered_as(player, names[i]);
		assert_contains(rig_names(&player->client), "AuthGrant ServerAuthToken WorldSettings");
		assert_int_equal(rig_count(&player->server, "PasswordResponse"), 1);
		assert_true(was_sent(&player->client, token_start));
		assert_false(was_sent(&player->server, token_start));
	}
	rig_assert_no_violations(rig);
	rig_stop_gateway(rig);
	assert_null(strstr(child_log(&rig->gateway), token_start));
	assert_int_equal(log_lines_with(rig, PASSWORD), 0);
	assert_int_equal(log_lines_with(rig, "anyone"), 0);
	rig_stop(rig);
}

TEST(a_wrong_or_missing_password_turns_the_player_away)
{
	static const char *const settings[] = { "gateway.backend_password=wrong",
						"gateway.backend_password=" };

	for (size_t i = 0; i < HG_COUNT(settings); i++) {
		struct rig *rig = AUTH_RIG(SET(settings[i]));

		await_refusal(rig_dial(rig, 20, "Ann"));
		await_refusal(rig_dial(rig, 258, "Bob"));
		rig_await_log(rig, "backend_password");
		rig_assert_no_violations(rig);
		rig_stop(rig);
	}
}

TEST(a_forged_or_missing_identity_token_is_refused)
{
	struct rig *rig = AUTH_RIG();
	struct hg_error err;
	struct hg_issuer *forger = hg_issuer_new(rig->service->url, &err);

	assert_non_null(forger);
	for (size_t i = 0; i < HG_COUNT(builds); i++) {
		assert_kept_from_the_server(connect_only(rig, builds[i], "Ann", forger));
		assert_kept_from_the_server(connect_only(rig, builds[i], "Ann", NULL));
	}
	hg_issuer_free(forger);
	rig_stop(rig);
}

TEST(an_access_token_for_another_certificate_is_refused)
{
	struct rig *rig = AUTH_RIG();

	for (size_t i = 0; i < HG_COUNT(builds); i++) {
		struct by_hand ann;

		send_connect(&ann, rig, builds[i], "Ann", rig->service->issuer);
		ann.login.certificate = hg_span_of("another certificate");
		answer_grant(&ann);
		assert_kept_from_the_server(ann.player);
	}

	struct by_hand honest;

	send_connect(&honest, rig, 258, "Ann", rig->service->issuer);
	answer_grant(&honest);
	rig_await(&honest.player->client, "ServerAuthToken");
	rig_stop(rig);
}

TEST(rules_never_see_a_name_that_is_only_claimed)
{
	struct rig *rig = AUTH_RIG(.rules = "staffchat: log ChatMessage\n");
	struct rig_player *eve = rig_dial_mute(rig, 51);
	char json[128];

	RIG_UNTIL(rig, eve->client.endpoint);
	snprintf(json, sizeof json, "{'protocolCrc':%d,'username':'Alice','identityToken':'x.y.z'}",
		 eve->client.endpoint->schema->crc);
	rig_send(&eve->client, "Connect", json);
	rig_send(&eve->client, "ChatMessage", "{'message':'trust me'}");
	assert_kept_from_the_server(eve);
	rig_stop_gateway(rig);
	assert_int_equal(log_lines_with(rig, "Alice"), 0);
	assert_int_equal(log_lines_with(rig, "trust me"), 0);
	rig_stop(rig);
}

TEST(a_player_who_ends_stream_0_in_the_login_is_not_logged_in)
{
	struct rig *rig = AUTH_RIG(0);
	struct by_hand hand;

	send_connect(&hand, rig, 258, "Ann", rig->service->issuer);
	answer_grant(&hand);
	hg_link_finish(hand.player->client.endpoint->link, 0);
	rig_await_log(rig, "stream 0 ended");
	rig_await_close(&hand.player->client);
	assert_null(hand.player->at_server);
	assert_int_equal(hand.player->server.packet_count, 0);
	rig_stop(rig);
}

static void claim_to_be_eve(struct rig_player *player, const char *packet)
{
	char json[80];

	assert_non_null(player->client.endpoint);
	if (!strcmp(packet, "Connect"))
		snprintf(json, sizeof json, "{'protocolCrc': %d, 'username': 'NotMeButEve'}",
			 player->client.endpoint->schema->crc);
	else
		snprintf(json, sizeof json, "{'username': 'NotMeButEve'}");
	rig_send(&player->client, packet, json);
}

/* The gateway may drop the packet or the player. */
TEST(a_player_cannot_say_who_they_are)
{
	static const struct {
		int build;
		const char *packet;
	} claims[] = { { 20, "Connect" },
		       { 51, "Connect" },
		       { 100, "InsecurePlayerOptions" },
		       { 258, "InsecurePlayerOptions" } };
	struct rig *rig = AUTH_RIG();

	for (size_t i = 0; i < HG_COUNT(claims); i++) {
		struct rig_player *early = rig_dial(rig, claims[i].build, "Ann");

		claim_to_be_eve(early, claims[i].packet);
		RIG_UNTIL(rig, early->client.closed || hg_bot_is_playing(early->bot));
		assert_false(was_sent(&early->server, "NotMeButEve"));

		struct rig_player *late = rig_join(rig, claims[i].build, "Bob");

		claim_to_be_eve(late, claims[i].packet);
		rig_send(&late->client, "ChatMessage", "{'message': 'after it'}");
		RIG_UNTIL(rig, late->server.closed || rig_count(&late->server, "ChatMessage"));
		assert_false(was_sent(&late->server, "NotMeButEve"));
		assert_entered_as(late, "Bob");
	}
	rig_assert_no_violations(rig);
	rig_stop(rig);
}

TEST(the_same_account_replaces_its_older_connection)
{
	struct rig *rig = AUTH_RIG();
	struct rig_player *bob = rig_join(rig, 258, "Bob"), *older = rig_join(rig, 258, "Ann");

	/* Several times, so that the two are on the same worker and on different ones. */
	for (size_t i = 0; i < HG_COUNT(builds); i++) {
		struct rig_player *newer = rig_join(rig, builds[i], "Ann");

		assert_string_not_equal(rig_await_reason(older), "");
		rig_await_close(&older->server);
		rig_sync(newer);
		older = newer;
	}
	rig_sync(bob);
	rig_stop(rig);
}

TEST(an_identity_token_alone_replaces_nobody)
{
	struct rig *rig = AUTH_RIG();
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	struct by_hand thief;

	send_connect(&thief, rig, 258, "Ann", rig->service->issuer);
	thief.login.certificate = hg_span_of("another certificate");
	answer_grant(&thief);
	assert_kept_from_the_server(thief.player);
	rig_sync(ann);
	rig_stop(rig);
}

/* The gateway learns of a departure in its own time, so this dials until there is room. */
static void await_room(struct rig *rig, const char *name)
{
	for (uint64_t since_ns = uv_hrtime();; rig_turn(rig, since_ns, "room for a player")) {
		struct rig_player *player = rig_dial(rig, 258, name);

		RIG_UNTIL(rig, player->client.closed || hg_bot_is_playing(player->bot));
		if (!player->client.closed)
			return;
	}
}

TEST(a_full_server_refuses_until_somebody_leaves)
{
	struct rig *rig = AUTH_RIG(SET("gateway.max_players=2"));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	rig_join(rig, 20, "Bob");

	struct rig_player *cat = rig_dial(rig, 100, "Cat");

	assert_contains(await_refusal(cat), "full");
	assert_null(cat->at_server);
	hg_bot_leave(ann->bot);
	await_room(rig, "Cat");
	rig_stop(rig);
}

static void refuses_a_third_login(struct rig *rig)
{
	struct rig_player *playing = rig_join(rig, 258, "Ann");
	struct rig_player *bob = connect_only(rig, 258, "Bob", rig->service->issuer);
	struct rig_player *cat = connect_only(rig, 258, "Cat", rig->service->issuer);

	rig_await(&bob->client, "AuthGrant");
	rig_await(&cat->client, "AuthGrant");

	struct rig_player *dan = rig_dial(rig, 258, "Dan");

	assert_string_not_equal(rig_await_reason(dan), "");
	assert_int_equal(rig_count(&dan->client, "AuthGrant"), 0);
	rig_sync(playing);
	hg_bot_leave(bob->bot);
	await_room(rig, "Dan");
	rig_stop(rig);
}

TEST(an_address_gets_only_so_many_logins_at_once)
{
	refuses_a_third_login(AUTH_RIG(SET("auth.max_logins_per_address=2")));
	refuses_a_third_login(AUTH_RIG(.args = ARGS("--set", "auth.max_logins_per_address=2", "--set",
						    "gateway.public_address=127.0.0.1:5520")));
}

/* A run that has no credentials, and whose services are all on loopback. */
static struct outcome run_listening_on(const char *url)
{
	static const char *const keys[] = { "session_url", "oauth_url", "account_url" };
	struct hg_error err;
	struct hg_sim_service *service = hg_sim_service_new(&err);
	char urls[HG_COUNT(keys)][64];

	assert_non_null(service);
	for (size_t i = 0; i < HG_COUNT(keys); i++)
		snprintf(urls[i], sizeof urls[i], "auth.%s=%s", keys[i], service->url);
	unsetenv("HYTALE_SERVER_SESSION_TOKEN");
	unsetenv("HYTALE_SERVER_IDENTITY_TOKEN");

	struct outcome outcome =
		run_hygate(ARGS("run", "--listen", url, "--backend", "quic://127.0.0.1:9", "--state-dir",
				scratch_path("empty"), "--set", urls[0], "--set", urls[1], "--set", urls[2]),
			   NULL);

	hg_sim_service_free(service);
	assert_int_not_equal(outcome.status, 0);
	assert_null(strstr(outcome.log, "listening on"));
	return outcome;
}

TEST(a_tcp_listener_is_refused)
{
	struct outcome outcome = run_listening_on("tcp://127.0.0.1:0");

	assert_contains(outcome.log, "tcp://");
	assert_contains(outcome.log, "certificate");
}

TEST(without_credentials_it_says_how_to_get_them)
{
	assert_contains(run_listening_on("quic://127.0.0.1:0").log, "hygate login");
}

TEST(a_referral_is_passed_on_and_logged_once)
{
	struct rig *rig = AUTH_RIG();
	struct rig_player *players[] = { rig_join(rig, 20, "Ann"), rig_join(rig, 258, "Bob") };

	for (size_t i = 0; i < 2 * HG_COUNT(players); i++) {
		struct rig_player *player = players[i % HG_COUNT(players)];

		rig_send(&player->server, "ClientReferral", "{'hostTo': {'host': '127.0.0.1', 'port': 9}}");
		rig_await(&player->client, "ClientReferral");
	}
	rig_stop_gateway(rig);
	assert_int_equal(log_lines_with(rig, "referral"), 1);
	rig_stop(rig);
}

static void send_chunks(struct rig_player *player, int count)
{
	char json[32];

	for (int x = 0; x < count; x++) {
		snprintf(json, sizeof json, "{'x': %d}", x);
		rig_send(&player->server, "SetChunk", json);
	}
}

TEST(paced_chunks_all_arrive_in_order)
{
	enum { CHUNKS = 300 };
	struct rig *rig = AUTH_RIG(SET("gateway.chunk_rate=400"));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	send_chunks(ann, CHUNKS);
	rig_sync(ann);
	for (int x = 0; x < CHUNKS; x++)
		assert_int_equal(hg_view_int(hg_view_get(rig_await(&ann->client, "SetChunk")->view, "x")), x);
	rig_assert_no_violations(rig);
	rig_stop(rig);
}

/* At this rate the chunks need far longer than the rig would wait. */
TEST(held_chunks_do_not_hold_up_the_rest)
{
	enum { CHUNKS = 1000 };
	struct rig *rig = AUTH_RIG(SET("gateway.chunk_rate=1"));
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	send_chunks(ann, CHUNKS);
	rig_await(&ann->client, "SetChunk");
	rig_sync(ann);
	rig_sync(ann);
	assert_true(rig_count(&ann->client, "SetChunk") < CHUNKS);
	rig_stop(rig);
}

TEST(the_server_feels_the_pace_long_before_a_megabyte_waits)
{
	struct rig *rig = AUTH_RIG(SET("gateway.chunk_rate=1"));
	struct rig_player *ann = rig_join(rig, 258, "Ann");
	struct hg_span frame = rig_frame(&ann->server, "SetChunk", "{}");

	for (size_t sent = 0; sent < 1 << 20; sent += frame.len)
		rig_send_raw(&ann->server, HG_STREAM_CHUNKS, frame);
	for (int i = 0; i < 50; i++)
		rig_sync(ann);
	assert_true(hg_link_queued(ann->server.endpoint->link, HG_STREAM_CHUNKS) > 1 << 19);
	rig_stop(rig);
}

TEST(a_bot_with_an_account_objects_to_an_insecure_server)
{
	struct rig *rig = RIG(.auth = true, .direct = true);

	for (size_t i = 0; i < HG_COUNT(builds); i++) {
		struct rig_player *player = rig_dial(rig, builds[i], "Ann");

		rig_await_close(&player->client);
		assert_contains(hg_bot_totals(player->bot)->violations.first.text, "authenticated login");
	}
	rig_stop(rig);
}

TEST(a_player_reaches_a_server_outside_the_rig)
{
	struct rig *outside = RIG(.direct = true, .password = PASSWORD);
	char url[HG_URL_TEXT_BYTES];
	struct rig *rig = AUTH_RIG(.backend_url = hg_url_format(&outside->url, url));
	struct rig_player *ann = rig_dial(rig, 258, "Ann");

	RIG_UNTIL(rig, (uv_run(&outside->loop, UV_RUN_NOWAIT), hg_bot_is_playing(ann->bot)));
	rig_assert_no_violations(rig);
	rig_stop_server(outside);
	RIG_UNTIL(rig, (uv_run(&outside->loop, UV_RUN_NOWAIT), ann->client.closed));
	rig_stop(rig);
	rig_stop(outside);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_build_enters_as_itself_and_no_token_goes_further),
		cmocka_unit_test(a_wrong_or_missing_password_turns_the_player_away),
		cmocka_unit_test(a_forged_or_missing_identity_token_is_refused),
		cmocka_unit_test(an_access_token_for_another_certificate_is_refused),
		cmocka_unit_test(rules_never_see_a_name_that_is_only_claimed),
		cmocka_unit_test(a_player_who_ends_stream_0_in_the_login_is_not_logged_in),
		cmocka_unit_test(a_player_cannot_say_who_they_are),
		cmocka_unit_test(the_same_account_replaces_its_older_connection),
		cmocka_unit_test(an_identity_token_alone_replaces_nobody),
		cmocka_unit_test(a_full_server_refuses_until_somebody_leaves),
		cmocka_unit_test(an_address_gets_only_so_many_logins_at_once),
		cmocka_unit_test(a_tcp_listener_is_refused),
		cmocka_unit_test(without_credentials_it_says_how_to_get_them),
		cmocka_unit_test(a_referral_is_passed_on_and_logged_once),
		cmocka_unit_test(paced_chunks_all_arrive_in_order),
		cmocka_unit_test(held_chunks_do_not_hold_up_the_rest),
		cmocka_unit_test(the_server_feels_the_pace_long_before_a_megabyte_waits),
		cmocka_unit_test(a_bot_with_an_account_objects_to_an_insecure_server),
		cmocka_unit_test(a_player_reaches_a_server_outside_the_rig),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
