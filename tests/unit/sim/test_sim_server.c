#include <stdio.h>

#include "sim/server/tables.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

static const int builds[] = { 20, 51, 100, 258 };

static const char *first_violation(struct rig *rig)
{
	return hg_sim_server_totals(rig->server)->violations.first.text;
}

TEST(every_build_joins_in_the_order_of_the_game_over_every_transport)
{
	for (enum hg_scheme scheme = HG_QUIC; scheme <= HG_TLS; scheme++) {
		struct rig *rig = RIG(.direct = true, .strict = true, .backend = scheme);

		for (size_t i = 0; i < HG_COUNT(builds); i++) {
			struct rig_player *ann = rig_join(rig, builds[i], "Ann");

			assert_contains(rig_names(&ann->server),
					builds[i] < 100 ? "Connect RequestAssets ViewRadius PlayerOptions "
							  "ClientReady ClientReady"
							: "Connect InsecurePlayerOptions RequestAssets "
							  "ViewRadius SetupFinalize");
			assert_contains(rig_names(&ann->client), "ConnectAccept WorldSettings ServerInfo");
			assert_contains(rig_names(&ann->client), "WorldLoadFinished ServerTags JoinWorld");
			assert_int_equal(rig_count(&ann->server, "Pong"), 3);
		}
		assert_int_equal(hg_sim_server_totals(rig->server)->teleports_acknowledged, 1);
		rig_assert_no_violations(rig);
		rig_stop(rig);
	}
}

TEST(the_right_password_gets_in_and_a_wrong_one_has_three_tries)
{
	struct rig *rig = RIG(.direct = true, .password = "sesame");

	assert_int_equal(rig_count(&rig_join(rig, 20, "Ann")->client, "PasswordAccepted"), 1);
	rig->options.password = "barley";

	struct rig_player *bob = rig_dial(rig, 258, "Bob");

	assert_string_equal(rig_await_reason(bob), "Too many wrong passwords.");
	assert_int_equal(rig_count(&bob->server, "PasswordResponse"), 3);
	rig_stop(rig);
}

TEST(an_unknown_build_is_told_which_side_is_outdated)
{
	struct rig *rig = RIG(.direct = true);
	struct rig_player *older = rig_dial_mute(rig, 258);

	rig_send(&older->client, "Connect", "{'protocolCrc': 1, 'protocolBuildNumber': 209}");
	assert_int_equal(rig_await_close(&older->client)->code, HG_GAME_CLIENT_OUTDATED);

	struct rig_player *newer = rig_dial_mute(rig, 258);

	rig_send(&newer->client, "Connect", "{'protocolCrc': 1, 'protocolBuildNumber': 277}");
	assert_int_equal(rig_await_close(&newer->client)->code, HG_GAME_SERVER_OUTDATED);
	assert_int_equal(newer->client.packet_count, 0);
	rig_stop(rig);
}

TEST(what_the_game_would_not_take_ends_the_connection)
{
	static const struct {
		const char *packet, *json, *complaint;
	} cases[] = {
		{ "Pong", "{'id': 5}", "Ann: a Raw Pong does not answer" },
		{ "ClientMovement", "{'teleportAck': {}}", "is not open" },
		{ "ClientMovement", "{'absolutePosition': {'x': 'NaN'}}", "not finite" },
		{ "ChatMessage", "{}", "is empty" },
		{ "SetupFinalize", "{}", "out of its stage" },
		{ "SetClientId", "{}", "in this direction" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		struct rig *rig = RIG(.direct = true, .strict = true);
		struct rig_player *ann = rig_join(rig, 258, "Ann");

		rig_send(&ann->client, cases[i].packet, cases[i].json);
		assert_int_not_equal(rig_await_close(&ann->client)->kind, HG_CLOSE_FAILURE);
		assert_contains(first_violation(rig), cases[i].complaint);
		rig_stop(rig);
	}
}

TEST(a_teleport_acknowledged_from_elsewhere_is_a_violation)
{
	struct rig *rig = RIG(.direct = true);
	struct rig_player *ann = rig_join(rig, 51, "Ann");

	rig_send(&ann->client, "ClientMovement", "{'teleportAck': {}, 'absolutePosition': {}}");
	hg_sim_player_teleport(ann->at_server, 50, 50);
	rig_sync(ann);
	assert_contains(first_violation(rig), "from another place");
	assert_int_equal(hg_sim_server_totals(rig->server)->teleports_acknowledged, 1);
	rig_stop(rig);
}

TEST(a_flood_is_closed_as_rate_limited)
{
	struct rig *rig = RIG(.direct = true, .strict = true);
	struct rig_player *ann = rig_join(rig, 100, "Ann");
	struct hg_span frame = rig_frame(&ann->client, "ChatMessage", "{'message': 'a'}");

	for (int i = 0; i < 20000; i++)
		rig_send_raw(&ann->client, HG_STREAM_DEFAULT, frame);
	assert_int_equal(rig_await_close(&ann->server)->code, HG_GAME_RATE_LIMITED);
	rig_stop(rig);
}

/* What one player can tell from their EntityUpdates. */
struct replica {
	bool known[256];
	double health[256];
	size_t removals, wounds, players;
};

static void apply_component(struct replica *replica, int64_t id, struct hg_view component)
{
	replica->players += !strcmp(component.type->name, "PlayerSkinUpdate");
	for (struct hg_iter stat = hg_view_iter(hg_view_get(component, "entityStatUpdates"));
	     hg_iter_next(&stat);) {
		for (struct hg_iter it = hg_view_iter(stat.value);
		     hg_view_int(stat.key) == HG_SIM_HEALTH && hg_iter_next(&it);) {
			bool init = !strcmp(hg_view_enum(hg_view_get(it.value, "op")), "Init");

			assert_int_equal(init, !replica->known[id]);
			replica->health[id] = (init ? 0 : replica->health[id]) +
					      hg_view_float(hg_view_get(it.value, "value"));
			replica->wounds += !init;
			assert_in_range(replica->health[id], 1, HG_SIM_STAT_MAX);
		}
	}
}

static void apply(struct replica *replica, struct hg_view packet, int64_t own_id)
{
	for (struct hg_iter it = hg_view_iter(hg_view_get(packet, "removed")); hg_iter_next(&it);) {
		assert_true(replica->known[(uint8_t)hg_view_int(it.value)]);
		replica->known[(uint8_t)hg_view_int(it.value)] = false;
		replica->removals++;
	}
	for (struct hg_iter entity = hg_view_iter(hg_view_get(packet, "updates")); hg_iter_next(&entity);) {
		uint8_t id = hg_view_int(hg_view_get(entity.value, "networkId"));
		bool placed = false, modelled = false;

		for (struct hg_iter it = hg_view_iter(hg_view_get(entity.value, "updates"));
		     hg_iter_next(&it);) {
			placed |= hg_view_present(hg_view_get(it.value, "transform.position"));
			modelled |= hg_view_present(hg_view_get(it.value, "model"));
			apply_component(replica, id, it.value);
		}
		assert_int_equal(modelled, !replica->known[id]);
		assert_true(replica->known[id] ? !placed || id != own_id : placed);
		replica->known[id] = true;
	}
}

static void assert_saw_a_healthy_world(struct rig_end *end)
{
	int64_t own_id = hg_view_int(hg_view_get(rig_await(end, "SetClientId")->view, "clientId"));
	struct replica replica = { 0 };

	while (!replica.removals || !replica.wounds || replica.players < 2)
		apply(&replica, rig_await(end, "EntityUpdates")->view, own_id);
	assert_int_equal(rig_await(end, "SetFluids")->stream, HG_STREAM_CHUNKS);
	assert_int_equal(rig_await(end, "UpdateWorldMap")->stream, HG_STREAM_WORLD_MAP);
	rig_await(end, end->endpoint->schema->build < 258 ? "UnloadChunk" : "UnloadChunks");
	assert_contains(rig_json(end->rig, rig_await(end, "AddToServerPlayerList")->view), "Player20");
}

static bool heard(struct rig_end *end, const char *line)
{
	const char *json = rig_json(end->rig, rig_await(end, "ServerMessage")->view);

	assert_contains(json, "server.chat.playerMessage");
	return strstr(json, line);
}

TEST(four_builds_share_a_living_world)
{
	struct rig *rig = RIG(.direct = true, .strict = true, .live = true);
	struct rig_player *players[HG_COUNT(builds)];
	char name[16];

	for (size_t i = 0; i < HG_COUNT(builds); i++) {
		snprintf(name, sizeof name, "Player%d", builds[i]);
		players[i] = rig_join(rig, builds[i], name);
	}
	hg_bot_say(players[0]->bot, "Hello, all");
	rig_await(&players[3]->client, "ServerSetBlock");
	for (size_t i = 0; i < HG_COUNT(builds); i++) {
		rig_sync(players[i]);
		hg_sim_player_teleport(players[i]->at_server, 300, -300);
	}
	for (size_t i = 0; i < HG_COUNT(builds); i++) {
		assert_saw_a_healthy_world(&players[i]->client);
		while (!heard(&players[i]->client, "Hello, all"))
			continue;
	}
	hg_bot_leave(players[0]->bot);
	rig_await(&players[1]->client, "RemoveFromServerPlayerList");
	rig_assert_no_violations(rig);
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_build_joins_in_the_order_of_the_game_over_every_transport),
		cmocka_unit_test(the_right_password_gets_in_and_a_wrong_one_has_three_tries),
		cmocka_unit_test(an_unknown_build_is_told_which_side_is_outdated),
		cmocka_unit_test(what_the_game_would_not_take_ends_the_connection),
		cmocka_unit_test(a_teleport_acknowledged_from_elsewhere_is_a_violation),
		cmocka_unit_test(a_flood_is_closed_as_rate_limited),
		cmocka_unit_test(four_builds_share_a_living_world),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
