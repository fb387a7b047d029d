/* The server's side of the way from Connect to play, and out again. */
#include "sim/server/player.h"

#include <stdio.h>
#include <time.h>

#include "decoders/stream.h"
#include "sim/server/tables.h"
#include "sim/terrain.h"

enum { PASSWORD_TRIES = 3, HOTBAR_SLOTS = 9, STORAGE_SLOTS = 36 };

static const unsigned stage_limits_s[] = {
	[HG_SIM_CONNECT] = 15,
	[HG_SIM_OPTIONS] = 15,
	[HG_SIM_PASSWORD] = 45,
	[HG_SIM_ASSET_REQUEST] = 120,
	[HG_SIM_END_OF_SETUP] = 120,
	[HG_SIM_READY_FOR_CHUNKS] = 30,
	[HG_SIM_READY_FOR_GAMEPLAY] = 10,
	[HG_SIM_PLAYING] = 60,
};

static void enter(struct hg_sim_player *player, enum hg_sim_stage stage)
{
	player->stage = stage;
	player->stage_tick = player->server->host.ticks;
}

static void send_number(struct hg_sim_player *player, const char *packet, const char *field, int64_t number)
{
	hg_put_int(hg_endpoint_begin(&player->endpoint, packet), field, number);
	hg_endpoint_send(&player->endpoint);
}

static void send_empty(struct hg_sim_player *player, const char *packet)
{
	hg_endpoint_begin(&player->endpoint, packet);
	hg_endpoint_send(&player->endpoint);
}

static void begin_setup(struct hg_sim_player *player)
{
	send_number(player, "WorldSettings", "worldHeight", HG_COLUMN_SECTIONS * HG_SECTION_SIDE);

	struct hg_value *info = hg_endpoint_begin(&player->endpoint, "ServerInfo");

	hg_put_text(info, "serverName", "hygate stand-in");
	hg_put_text(info, "motd", "Hills, lakes and a few creatures");
	hg_put_int(info, "maxPlayers", HG_SIM_MAX_PLAYERS);
	hg_endpoint_send(&player->endpoint);
	enter(player, HG_SIM_ASSET_REQUEST);
}

static void challenge(struct hg_sim_player *player, struct hg_value *packet, const char *field)
{
	for (size_t i = 0; i < sizeof player->challenge; i++)
		player->challenge[i] = hg_rng_next(&player->rng);
	hg_put_bytes(packet, field, hg_span(player->challenge, sizeof player->challenge));
	hg_endpoint_send(&player->endpoint);
	enter(player, HG_SIM_PASSWORD);
}

/* From a Connect or an InsecurePlayerOptions. */
static void take_identity(struct hg_sim_player *player, struct hg_view packet)
{
	struct hg_span name = hg_view_bytes(hg_view_get(packet, "username"));
	struct hg_span uuid = hg_view_bytes(hg_view_get(packet, "uuid"));

	snprintf(player->name, sizeof player->name, "%.*s", HG_SPAN_ARG(name));
	if (!*player->name || uuid.len != HG_UUID_BYTES) {
		hg_sim_violation(player, "the username is empty");
		return;
	}
	memcpy(player->uuid, uuid.p, HG_UUID_BYTES);
	if (player->server->options.password) {
		challenge(player, hg_endpoint_begin(&player->endpoint, "ConnectAccept"), "passwordChallenge");
		return;
	}
	send_empty(player, "ConnectAccept");
	begin_setup(player);
}

static void take_connect(struct hg_sim_player *player, struct hg_view packet)
{
	const struct hg_schema *schema = player->endpoint.schema;

	while (player->server->options.catalog->schemas[player->schema_index] != schema)
		player->schema_index++;
	if (hg_view_present(hg_view_get(packet, "referralData")) &&
	    !hg_view_bytes(hg_view_get(packet, "referralSource.host")).len) {
		hg_sim_violation(player, "Connect has referral data without a source");
	} else if (schema->by_role[HG_ROLE_REQUEST_INSECURE_OPTIONS]) {
		send_empty(player, "RequestInsecurePlayerOptions");
		enter(player, HG_SIM_OPTIONS);
	} else {
		take_identity(player, packet);
	}
}

static void take_password(struct hg_sim_player *player, struct hg_view packet)
{
	uint8_t answer[HG_PASSWORD_ANSWER_BYTES];

	hg_password_answer(hg_span(player->challenge, sizeof player->challenge),
			   player->server->options.password, answer);
	if (hg_span_equal(hg_view_bytes(hg_view_get(packet, "hash")), hg_span(answer, sizeof answer))) {
		send_empty(player, "PasswordAccepted");
		begin_setup(player);
	} else if (++player->wrong_passwords == PASSWORD_TRIES) {
		hg_sim_player_kick(player, HG_GAME_NO_ERROR, "Too many wrong passwords.");
	} else {
		struct hg_value *rejected = hg_endpoint_begin(&player->endpoint, "PasswordRejected");

		hg_put_int(rejected, "attemptsRemaining", PASSWORD_TRIES - player->wrong_passwords);
		challenge(player, rejected, "newChallenge");
	}
}

static void take_asset_request(struct hg_sim_player *player, struct hg_view packet)
{
	struct hg_buf *tables = &player->server->tables[player->schema_index];

	(void)packet;
	if (!tables->len)
		hg_sim_write_tables(player->endpoint.builder, player->endpoint.schema, tables);
	hg_endpoint_write(&player->endpoint, HG_STREAM_DEFAULT, hg_buf_span(tables));
	enter(player, HG_SIM_END_OF_SETUP);
}

static void take_end_of_setup(struct hg_sim_player *player, struct hg_view packet)
{
	(void)packet;
	hg_value_get(hg_endpoint_begin(&player->endpoint, "ServerTags"), "tags");
	hg_endpoint_send(&player->endpoint);

	struct hg_value *join = hg_endpoint_begin(&player->endpoint, "JoinWorld");

	hg_put_bytes(join, "worldUuid", hg_span(player->server->world_uuid, HG_UUID_BYTES));
	hg_put_int(join, "minSectionY", 0);
	hg_put_int(join, "maxSectionY", HG_COLUMN_SECTIONS - 1);
	hg_endpoint_send(&player->endpoint);
	enter(player, HG_SIM_READY_FOR_CHUNKS);
}

static void send_inventory(struct hg_sim_player *player)
{
	static const struct {
		const char *id;
		int quantity;
	} items[] = { { HG_SIM_HELD_ITEM, 1 }, { "Wood_Planks", 40 }, { "Food_Bread", 5 } };
	struct hg_value *inventory = hg_endpoint_begin(&player->endpoint, "UpdatePlayerInventory");

	hg_put_int(inventory, "storage.capacity", STORAGE_SLOTS);
	hg_put_int(inventory, "hotbar.capacity", HOTBAR_SLOTS);
	for (size_t slot = 0; slot < HG_COUNT(items); slot++) {
		struct hg_value *item = hg_put_numbered(inventory, "hotbar.items", (int64_t)slot);

		hg_put_text(item, "itemId", items[slot].id);
		hg_put_int(item, "quantity", items[slot].quantity);
	}
	hg_endpoint_send(&player->endpoint);
}

static void put_listed(struct hg_value *packet, const void *what)
{
	const struct hg_sim_player *player = what;
	struct hg_value *entry = hg_put_element(packet, "players");

	hg_put_bytes(entry, "uuid", hg_span(player->uuid, HG_UUID_BYTES));
	hg_put_text(entry, "username", player->name);
	hg_put_bytes(entry, "worldUuid", hg_span(player->server->world_uuid, HG_UUID_BYTES));
}

static void put_unlisted(struct hg_value *packet, const void *what)
{
	hg_value_set_bytes(hg_put_element(packet, "players"), hg_span(what, HG_UUID_BYTES));
}

static void send_player_list(struct hg_sim_player *player)
{
	const struct hg_sim_server *server = player->server;
	struct hg_value *list = hg_endpoint_begin(&player->endpoint, "AddToServerPlayerList");

	for (size_t i = 0; i < server->player_count; i++)
		if (server->players[i]->entity)
			put_listed(list, server->players[i]);
	hg_endpoint_send(&player->endpoint);
}

static void enter_world(struct hg_sim_player *player)
{
	struct hg_sim_server *server = player->server;
	struct hg_endpoint *endpoint = &player->endpoint;

	hg_sim_broadcast(server, "AddToServerPlayerList", put_listed, player);
	player->entity = hg_sim_tracker_add(server->tracker, player->name, &player->visible);
	send_number(player, "ViewRadius", "value", server->options.view_radius * HG_SECTION_SIDE);
	send_number(player, "SetEntitySeed", "entitySeed", (int64_t)(server->options.seed & INT32_MAX));
	send_number(player, "SetClientId", "clientId", player->entity->id);
	send_number(player, "SetTimeDilation", "timeDilation", 1);
	hg_value_set_bool(
		hg_put_named(hg_endpoint_begin(endpoint, "UpdateFeatures"), "features", "SprintForce"), true);
	hg_endpoint_send(endpoint);
	send_number(player, "SetUpdateRate", "updatesPerSecond", HG_TICKS_PER_S);
	hg_sim_faults_enter(player);
	hg_sim_tracker_introduce(server->tracker, player->entity, endpoint, player->schema_index);
	send_inventory(player);
	send_number(player, "UpdateTime", "gameTime.seconds", time(NULL));
	send_player_list(player);
	if (!server->options.quiet)
		hg_sim_chunks_send_map(server->chunks, endpoint, player->entity->walker.pose.at);
	enter(player, HG_SIM_READY_FOR_GAMEPLAY);
}

static void begin_play(struct hg_sim_player *player)
{
	struct hg_point at = player->entity->walker.pose.at;

	enter(player, HG_SIM_PLAYING);
	player->server->totals.joins++;
	if (player->endpoint.schema->version >= HG_SIM_MODERN_VERSION)
		hg_sim_player_teleport(player, at.x, at.z);
}

static void take_ready(struct hg_sim_player *player, struct hg_view packet)
{
	if (player->stage == HG_SIM_READY_FOR_CHUNKS && hg_view_bool(hg_view_get(packet, "readyForChunks")))
		enter_world(player);
	if (player->stage == HG_SIM_READY_FOR_GAMEPLAY &&
	    hg_view_bool(hg_view_get(packet, "readyForGameplay")))
		begin_play(player);
}

static const struct {
	enum hg_sim_stage stage;
	const char *packet;
	void (*take)(struct hg_sim_player *player, struct hg_view packet);
} steps[] = {
	{ HG_SIM_CONNECT, "Connect", take_connect },
	{ HG_SIM_OPTIONS, "InsecurePlayerOptions", take_identity },
	{ HG_SIM_PASSWORD, "PasswordResponse", take_password },
	{ HG_SIM_ASSET_REQUEST, "RequestAssets", take_asset_request },
	{ HG_SIM_END_OF_SETUP, "ViewRadius", hg_sim_take_view_radius },
	{ HG_SIM_END_OF_SETUP, "PlayerOptions", take_end_of_setup },
	{ HG_SIM_END_OF_SETUP, "SetupFinalize", take_end_of_setup },
	{ HG_SIM_READY_FOR_CHUNKS, "ClientReady", take_ready },
	{ HG_SIM_READY_FOR_GAMEPLAY, "ClientReady", take_ready },
};

bool hg_sim_join_take(struct hg_sim_player *player, const struct hg_arrival *in)
{
	for (size_t i = 0; i < HG_COUNT(steps); i++) {
		if (steps[i].stage == player->stage && !strcmp(steps[i].packet, in->packet->name)) {
			steps[i].take(player, in->view);
			return true;
		}
	}
	return false;
}

void hg_sim_join_tick(struct hg_sim_player *player)
{
	if (player->server->host.ticks - player->stage_tick < stage_limits_s[player->stage] * HG_TICKS_PER_S)
		return;
	if (player->stage == HG_SIM_READY_FOR_GAMEPLAY)
		begin_play(player);
	else
		hg_sim_player_kick(player, HG_GAME_TIMEOUT, "Timed out.");
}

void hg_sim_leave(struct hg_sim_player *player)
{
	if (!player->entity)
		return;
	hg_sim_tracker_remove(player->entity, &player->visible);
	hg_sim_broadcast(player->server, "RemoveFromServerPlayerList", put_unlisted, player->uuid);
}
