#include "base/alloc.h"
#include "store/player/parts.h"

static void init(struct hg_shadow *shadow)
{
	shadow->player = HG_NEW(struct hg_player);
	shadow->player->game_mode = "";
	hg_inventory_init(shadow);
	hg_player_list_init(shadow);
}

static void fini(struct hg_shadow *shadow)
{
	struct hg_player *player = shadow->player;

	for (size_t i = 0; i < HG_INVENTORY_SECTIONS; i++)
		hg_buf_fini(&player->sections[i]);
	hg_player_list_fini(player);
	free(player->events);
	free(player);
}

static void set_game_mode(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	shadow->player->game_mode = hg_view_enum(hg_view_get(packet->view, "gameMode"));
}

const char *hg_player_game_mode(const struct hg_shadow *shadow)
{
	return shadow->player->game_mode;
}

static void write_snapshot(const struct hg_shadow *shadow, struct hg_snapshot *snapshot)
{
	if (shadow->player->game_mode[0])
		hg_value_set_text(hg_value_get(hg_snapshot_begin(snapshot, "SetGameMode"), "gameMode"),
				  shadow->player->game_mode);
	hg_inventory_snapshot(shadow, snapshot);
	hg_player_list_snapshot(shadow, snapshot);
}

static const struct hg_handler handlers[] = {
	{ "SetGameMode", set_game_mode, NULL, "gameMode:enum" },
	{ "UpdatePlayerInventory", hg_inventory_update, NULL,
	  "InventorySection.items:map InventorySection.items.itemId:text "
	  "InventorySection.items.quantity:int" },
	{ "AddToServerPlayerList", hg_player_list_add, NULL,
	  "players.uuid,worldUuid:uuid players.username:text players.ping:int" },
	{ "RemoveFromServerPlayerList", hg_player_list_remove, NULL, "players:array" },
	{ "UpdateServerPlayerList", hg_player_list_move, NULL, "players.uuid,worldUuid:uuid" },
	{ "UpdateServerPlayerListPing", hg_player_list_ping, NULL, "players:map" },
	{ "PlaySoundEvent2D", hg_event_sound, NULL, "soundEventIndex:int" },
	{ "PlaySoundEvent3D", hg_event_sound, NULL, "soundEventIndex:int position.x,y,z:number" },
	{ "PlaySoundEventEntity", hg_event_sound, NULL, "soundEventIndex,networkId:int" },
	{ "SpawnParticleSystem", hg_event_particles, NULL, "particleSystemId:text position.x,y,z:number" },
	{ "SpawnBlockParticleSystem", hg_event_particles, NULL, "blockId:int position.x,y,z:number" },
	{ "SpawnModelParticles", hg_event_particles, NULL, "entityId:int modelParticles.systemId:text" },
	{ "PlayAnimation", hg_event_animation, NULL, "entityId:int animationId:text" },
	{ "JoinWorld", hg_event_world, NULL, "worldUuid:uuid" },
	{ 0 },
};

const struct hg_shadow_part hg_player_part = {
	.name = "player state", .init = init, .fini = fini, .handlers = handlers, .snapshot = write_snapshot
};
