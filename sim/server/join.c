/* What the stand-in world sends a player at each stage of the join, and when the player leaves. */
#include "sim/server/player.h"

#include <time.h>

#include "sim/server/tables.h"
#include "sim/terrain.h"

enum { HOTBAR_SLOTS = 9, STORAGE_SLOTS = 36 };

static void send_number(struct hg_sim_player *player, const char *packet, const char *field, int64_t number)
{
	hg_put_int(hg_endpoint_begin(&player->endpoint, packet), field, number);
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
}

static void send_tables(struct hg_sim_player *player)
{
	struct hg_buf *tables = &player->server->tables[player->schema_index];

	if (!tables->len)
		hg_sim_write_tables(player->endpoint.builder, player->endpoint.schema, tables);
	hg_endpoint_write(&player->endpoint, HG_STREAM_DEFAULT, hg_buf_span(tables));
}

static void send_join_world(struct hg_sim_player *player)
{
	hg_value_get(hg_endpoint_begin(&player->endpoint, "ServerTags"), "tags");
	hg_endpoint_send(&player->endpoint);

	struct hg_value *join = hg_endpoint_begin(&player->endpoint, "JoinWorld");

	hg_put_bytes(join, "worldUuid", hg_span(player->server->world_uuid, HG_UUID_BYTES));
	hg_put_int(join, "minSectionY", 0);
	hg_put_int(join, "maxSectionY", HG_COLUMN_SECTIONS - 1);
	hg_endpoint_send(&player->endpoint);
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

	hg_put_bytes(entry, "uuid", hg_span(player->game.player.uuid, HG_UUID_BYTES));
	hg_put_text(entry, "username", player->game.player.name);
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
	player->entity = hg_sim_tracker_add(server->tracker, player->game.player.name, &player->visible);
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
}

static void begin_play(struct hg_sim_player *player)
{
	struct hg_point at = player->entity->walker.pose.at;

	player->server->totals.joins++;
	if (player->endpoint.schema->version >= HG_SIM_FIRST_TELEPORT_VERSION)
		hg_sim_player_teleport(player, at.x, at.z);
}

static void on_stage(void *user, enum hg_server_stage stage)
{
	if (stage == HG_SERVER_AWAITS_ASSET_REQUEST)
		begin_setup(user);
	else if (stage == HG_SERVER_AWAITS_END_OF_SETUP)
		send_tables(user);
	else if (stage == HG_SERVER_AWAITS_READY_FOR_CHUNKS)
		send_join_world(user);
	else if (stage == HG_SERVER_AWAITS_READY_FOR_GAMEPLAY)
		enter_world(user);
	else if (stage == HG_SERVER_PLAYING)
		begin_play(user);
}

static void on_send(void *user, struct hg_builder *builder)
{
	hg_endpoint_write(hg_sim_player_endpoint(user), HG_STREAM_DEFAULT, hg_builder_frame(builder));
}

static uint64_t on_random(void *user)
{
	return hg_rng_next(&((struct hg_sim_player *)user)->rng);
}

const struct hg_server_hooks hg_sim_join_hooks = { on_send, on_stage, on_random };

void hg_sim_leave(struct hg_sim_player *player)
{
	if (!player->entity)
		return;
	hg_sim_tracker_remove(player->entity, &player->visible);
	hg_sim_broadcast(player->server, "RemoveFromServerPlayerList", put_unlisted,
			 player->game.player.uuid);
}
