/* The shadow's entities: their setup, and the packets about the world, the player's id and the tick rate. */
#include "base/alloc.h"
#include "store/entities/internal.h"

const char hg_world_changed[] = "world changed";

static void init(struct hg_shadow *shadow)
{
	struct hg_entities *entities = shadow->entities = HG_NEW(struct hg_entities);

	hg_entity_fields_init(shadow);
	entities->store = hg_store_new(entities->shared->registry, shadow);
	hg_store_on_move(entities->store, hg_entity_cache_on_move);
	entities->own_id = HG_NO_ENTITY;
	entities->ready = true;
	hg_entity_record_forget_all(entities);
}

static void fini(struct hg_shadow *shadow)
{
	struct hg_entities *entities = shadow->entities;

	hg_entity_record_forget_all(entities);
	hg_store_free(entities->store);
	free(entities->cache);
	free(entities->teleports);
	free(entities);
}

static void join_world(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_entities *entities = shadow->entities;
	struct hg_span world = hg_view_bytes(hg_view_get(packet->view, "worldUuid"));
	bool clears = hg_view_bool(hg_view_get(packet->view, "clearWorld"));
	bool stays =
		entities->in_world && hg_span_equal(world, hg_span(entities->world, sizeof entities->world));

	entities->ready = false;
	entities->named_us = shadow->now_us;
	entities->server_seen_us = 0;
	/* What was sent before the shadow began is still there, and still unknown. */
	if (stays && !clears) {
		entities->has_gaps |= !shadow->saw_join;
		return;
	}
	hg_entity_record_forget_all(entities);
	/* A shadow that began in mid-game cannot tell whether this is the world that the client already has.
	 */
	entities->has_gaps = !clears && !entities->in_world && entities->packets;
	entities->teleports_in_step |= !shadow->restoring && !entities->in_world && !entities->packets;
	entities->own_id = HG_NO_ENTITY;
	entities->own_has_had_model = false;
	entities->mount = 0;
	entities->in_world = true;
	entities->joined_us = shadow->now_us;
	memcpy(entities->world, world.p, HG_MIN(world.len, sizeof entities->world));
	if (!shadow->restoring)
		hg_store_raise(entities->store, (struct hg_ref){ 0 }, hg_world_changed, NULL);
}

static int32_t number(const struct hg_observed_packet *packet, const char *field)
{
	return (int32_t)hg_view_int(hg_view_get(packet->view, field));
}

static void set_own_id(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_entities *entities = shadow->entities;

	entities->own_id = number(packet, "clientId");
	entities->named_us = shadow->now_us;
	entities->own_has_had_model =
		hg_store_get(entities->store, hg_entities_own(shadow), entities->shared->model);
}

static void set_ready(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	shadow->entities->ready |= hg_view_bool(hg_view_get(packet->view, "readyForGameplay"));
}

static void set_radius(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	*(packet->dir == HG_INBOUND ? &shadow->entities->requested_radius : &shadow->entities->max_radius) =
		number(packet, "value");
}

static void set_rate(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	shadow->entities->ticks_per_s = number(packet, "updatesPerSecond");
}

/* DismountNPC has no such field, which makes it 0. */
static void set_mount(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	shadow->entities->mount = number(packet, "entityId");
}

static void tick(struct hg_shadow *shadow)
{
	hg_own_tick(shadow);
	hg_info_checks_tick(shadow);
}

static void missed(struct hg_shadow *shadow, const struct hg_packet_type *type)
{
	if (type->role == HG_ROLE_CLIENT_TELEPORT)
		shadow->entities->teleports_in_step = false;
	else if (type->role == HG_ROLE_CLIENT_MOVEMENT)
		hg_own_missed_move(shadow->entities);
	else if (type->role != HG_ROLE_PING)
		shadow->entities->has_gaps = true;
}

static const char updates_needs[] =
	"removed,updates:array updates.networkId:int updates.removed,updates:array "
	"ComponentUpdate=TransformUpdate,MovementStatesUpdate,EntityStatsUpdate,EntityEffectsUpdate "
	"ComponentUpdate=NameplateUpdate,ModelUpdate,MountedUpdate,EquipmentUpdate,NewSpawnUpdate "
	"TransformUpdate.transform:struct ModelTransform.position.x,y,z:number "
	"ModelTransform.bodyOrientation.yaw,pitch,roll:number "
	"ModelTransform.lookOrientation.yaw,pitch,roll:number "
	"MovementStatesUpdate.movementStates:struct MovementStates EntityStatsUpdate.entityStatUpdates:map "
	"EntityStatUpdate.op=Init,Remove,PutModifier,RemoveModifier,Add,Set,Minimize,Maximize,Reset "
	"EntityStatUpdate.value:number EntityStatUpdate.modifiers:map EntityStatUpdate.modifierKey:text "
	"EntityStatUpdate.modifier.amount:number EntityStatUpdate.modifier.target=Min,Max "
	"EntityStatUpdate.modifier.calculationType=Additive,Multiplicative "
	"EntityEffectsUpdate.entityEffectUpdates.type=Add EntityEffectsUpdate.entityEffectUpdates.id:int "
	"EntityEffectsUpdate.entityEffectUpdates.remainingTime:number "
	"EntityEffectsUpdate.entityEffectUpdates.infinite,debuff:bool "
	"NameplateUpdate.text:text ModelUpdate.entityScale:number ModelUpdate.model.assetId:text "
	"ModelUpdate.model.scale:number MountedUpdate.mountedToEntity:int";

static const struct hg_handler handlers[] = {
	{ "EntityUpdates", hg_updates_apply, hg_updates_withheld, updates_needs },
	{ "ClientMovement", hg_own_move, NULL,
	  "movementStates:struct teleportAck.teleportId:int mountedTo:int absolutePosition.x,y,z:number "
	  "relativePosition.x,y,z:number bodyOrientation.yaw,pitch,roll:number "
	  "lookOrientation.yaw,pitch,roll:number" },
	{ "ClientTeleport", hg_own_teleport, NULL,
	  "teleportId:int modelTransform.position.x,y,z:number "
	  "?ignoredTransformFields,relativeTransformFields:int" },
	{ "SetMovementStates", hg_own_set_states, NULL, "movementStates:struct" },
	{ "JoinWorld", join_world, NULL, "clearWorld:bool worldUuid:uuid" },
	{ "SetClientId", set_own_id, NULL, "clientId:int" },
	{ "ClientReady", set_ready, NULL, "readyForGameplay:bool" },
	{ "ViewRadius", set_radius, NULL, "value:int" },
	{ "SetUpdateRate", set_rate, NULL, "updatesPerSecond:int" },
	{ "MountNPC", set_mount, NULL, "entityId:int" },
	{ "MountMovement", hg_own_steer, NULL,
	  "? movementStates:struct absolutePosition.x,y,z:number bodyOrientation.yaw,pitch,roll:number" },
	{ "DismountNPC", set_mount, NULL, "" },
	{ "Ping", hg_info_checks_server_tick, NULL, "" },
	{ "NetworkTick", hg_info_checks_server_tick, NULL, "? tickDurationMicros:int" },
	{ 0 },
};

const struct hg_shadow_part hg_entities_part = { "entities",           init,  fini, handlers, tick,
						 hg_entities_snapshot, missed };
