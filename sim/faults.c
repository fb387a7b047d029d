#include "sim/faults.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/alloc.h"
#include "sim/server/player.h"
#include "sim/server/tables.h"
#include "sim/terrain.h"

enum {
	JOIN_S = 2,
	STALL_S = 4,
	UNLISTED_STAT = 99,
	UPDATES_PER_TICK = 3,
	FAR_BLOCK = 1000,
	FAR_BLOCK_Y = 64
};

/* One fault, as it is being committed. */
struct injection {
	struct hg_sim_player *player;
	struct hg_endpoint *endpoint;
	struct hg_sim_fault_plan *plan;
	struct hg_sim_entity forged; /* healthy, beside the player, and not sent yet */
};

static struct hg_value *begin_update(const struct injection *injection)
{
	return hg_put_element(hg_endpoint_begin(injection->endpoint, "EntityUpdates"), "updates");
}

static void send_forged(const struct injection *injection, bool first)
{
	hg_sim_entity_put(&injection->forged, &injection->plan->layout, first, false,
			  begin_update(injection));
	hg_endpoint_send(injection->endpoint);
}

/* An update with one component, which is returned. */
static struct hg_value *begin_component(const struct injection *injection, int32_t id, const char *member)
{
	struct hg_value *update = begin_update(injection);

	hg_put_int(update, "networkId", id);
	return hg_value_choose(hg_put_element(update, "updates"), member);
}

/* Each of these returns whether it is done. Otherwise it is called again in the next tick. */

static bool lose_position(struct injection *injection)
{
	send_forged(injection, true);
	injection->forged.walker.pose.at.x = NAN;
	injection->forged.changed = HG_SIM_TRANSFORM;
	send_forged(injection, false);
	return true;
}

static bool remove_and_update(struct injection *injection)
{
	send_forged(injection, true);
	hg_sim_entity_put(&injection->forged, &injection->plan->layout, true, false, begin_update(injection));
	hg_value_set_int(hg_put_element(injection->endpoint->builder->value, "removed"),
			 injection->forged.id);
	hg_endpoint_send(injection->endpoint);
	return true;
}

static bool remove_stranger(struct injection *injection)
{
	hg_value_set_int(hg_put_element(hg_endpoint_begin(injection->endpoint, "EntityUpdates"), "removed"),
			 injection->forged.id);
	hg_endpoint_send(injection->endpoint);
	return true;
}

static bool spawn_nowhere(struct injection *injection)
{
	hg_put_text(begin_component(injection, injection->forged.id, "NameplateUpdate"), "text",
		    injection->forged.name);
	hg_endpoint_send(injection->endpoint);
	return true;
}

static bool send_stat(const struct injection *injection, int stat, const char *op)
{
	send_forged(injection, true);
	hg_sim_put_stat(begin_component(injection, injection->forged.id, "EntityStatsUpdate"), stat, op, 1);
	hg_endpoint_send(injection->endpoint);
	return true;
}

static bool change_unset_stat(struct injection *injection)
{
	return send_stat(injection, HG_SIM_MANA, "Add");
}

static bool set_unlisted_stat(struct injection *injection)
{
	return send_stat(injection, UNLISTED_STAT, "Init");
}

static bool cut_section_short(struct injection *injection)
{
	hg_sim_chunks_send_damaged(injection->player->server->chunks, injection->endpoint,
				   injection->forged.walker.pose.at);
	return true;
}

static bool edit_far_away(struct injection *injection)
{
	hg_sim_chunks_send_edit(injection->endpoint,
				&(struct hg_sim_edit){ FAR_BLOCK, FAR_BLOCK_Y, FAR_BLOCK, HG_SIM_PLANKS });
	return true;
}

/* This waits until no teleport is open, so that the next one that the bot gets is the faulty one. */
static bool teleport(const struct injection *injection, enum hg_bot_answer answer)
{
	struct hg_sim_player *player = injection->player;
	struct hg_point at = player->entity->walker.pose.at;

	if (player->game.teleport.open)
		return false;
	hg_bot_answer_next_teleport(injection->plan->bot, answer);
	hg_sim_player_teleport(player, at.x, at.z);
	player->game.teleport.may_miss = answer == HG_BOT_FROM_ELSEWHERE;
	return true;
}

static bool miss_teleport(struct injection *injection)
{
	return teleport(injection, HG_BOT_FROM_ELSEWHERE);
}

static bool sit_on_teleport(struct injection *injection)
{
	return teleport(injection, HG_BOT_LATE);
}

static bool equip_early(struct injection *injection)
{
	hg_put_text(begin_component(injection, injection->player->entity->id, "EquipmentUpdate"),
		    "rightHandItemId", HG_SIM_HELD_ITEM);
	hg_endpoint_send(injection->endpoint);
	return true;
}

static bool take_ground_away(struct injection *injection)
{
	hg_sim_chunks_withhold(&injection->player->loaded, injection->endpoint,
			       injection->forged.walker.pose.at);
	send_forged(injection, true);
	return true;
}

/* Straight up, since anywhere else so far away would be in an unloaded chunk too. */
static bool spawn_out_of_view(struct injection *injection)
{
	injection->forged.walker.pose.at.y +=
		(HG_COLUMN_SECTIONS + injection->player->view_radius) * HG_SECTION_SIDE;
	send_forged(injection, true);
	return true;
}

static bool sprint_while_idle(struct injection *injection)
{
	injection->forged.walker.pose.flags |= 1U << HG_MOVE_SPRINTING;
	send_forged(injection, true);
	return true;
}

static bool flood(struct injection *injection)
{
	for (int i = 0; i < UPDATES_PER_TICK; i++)
		send_forged(injection, true);
	return false;
}

/* The ping marks the last sign of life. */
static bool stall(struct injection *injection)
{
	uint64_t now = injection->player->server->host.ticks;

	if (!injection->endpoint->stalled) {
		hg_sim_player_ping(injection->player);
		injection->plan->stall_end_tick = now + STALL_S * HG_TICKS_PER_S;
	}
	hg_endpoint_stall(injection->endpoint, now < injection->plan->stall_end_tick);
	return !injection->endpoint->stalled;
}

static const struct {
	const char *name;
	bool (*commit)(struct injection *injection);
	unsigned found_after_s;
} kinds[HG_FAULTS] = {
	[HG_FAULT_NON_FINITE_TRANSFORM] = { "non_finite_transform", lose_position, 0 },
	[HG_FAULT_REMOVED_AND_UPDATED] = { "removed_and_updated", remove_and_update, 0 },
	[HG_FAULT_REMOVED_UNKNOWN_ENTITY] = { "removed_unknown_entity", remove_stranger, 0 },
	[HG_FAULT_SPAWN_WITHOUT_TRANSFORM] = { "spawn_without_transform", spawn_nowhere, 0 },
	[HG_FAULT_STAT_BEFORE_INIT] = { "stat_before_init", change_unset_stat, 0 },
	[HG_FAULT_UNKNOWN_TABLE_ID] = { "unknown_table_id", set_unlisted_stat, 0 },
	[HG_FAULT_BAD_CHUNK_DATA] = { "bad_chunk_data", cut_section_short, 0 },
	[HG_FAULT_EDIT_IN_UNLOADED_CHUNK] = { "edit_in_unloaded_chunk", edit_far_away, 0 },
	[HG_FAULT_TELEPORT_ACK_MISMATCH] = { "teleport_ack_mismatch", miss_teleport, 0 },
	[HG_FAULT_TELEPORT_UNACKNOWLEDGED] = { "teleport_unacknowledged", sit_on_teleport, HG_BOT_LATE_S },
	[HG_FAULT_EQUIPMENT_BEFORE_MODEL] = { "equipment_before_model", equip_early, 0 },
	[HG_FAULT_ENTITY_IN_UNLOADED_CHUNK] = { "entity_in_unloaded_chunk", take_ground_away, 19 },
	[HG_FAULT_ENTITY_BEYOND_VIEW] = { "entity_beyond_view", spawn_out_of_view, 13 },
	[HG_FAULT_CONFLICTING_MOVEMENT] = { "conflicting_movement", sprint_while_idle, 7 },
	[HG_FAULT_RAPID_UPDATES] = { "rapid_updates", flood, 8 },
	[HG_FAULT_TICK_STALL] = { "tick_stall", stall, 0 },
};

const char *hg_fault_name(enum hg_fault fault)
{
	return kinds[fault].name;
}

enum hg_fault hg_fault_named(const char *name)
{
	enum hg_fault fault = 0;

	while (fault < HG_FAULTS && strcasecmp(name, kinds[fault].name) != 0)
		fault++;
	return fault;
}

unsigned hg_faults_seconds(unsigned faults)
{
	unsigned longest_s = 0;

	for (enum hg_fault fault = 0; fault < HG_FAULTS; fault++)
		if (faults >> fault & 1)
			longest_s = HG_MAX(longest_s, kinds[fault].found_after_s);
	return JOIN_S + (faults >> HG_FAULT_TICK_STALL & 1 ? STALL_S : 0) + longest_s;
}

void hg_faults_plant(struct hg_sim_server *server, struct hg_bot *bot, unsigned faults)
{
	struct hg_sim_fault_plan plan = { .bot = bot, .pending = faults };

	hg_sim_entity_layout_init(&plan.layout, hg_bot_endpoint(bot)->schema);
	HG_APPEND(server->plans, server->plan_count, plan);
}

static struct hg_sim_fault_plan *plan_for(struct hg_sim_player *player)
{
	const struct hg_sim_server *server = player->server;

	for (size_t i = 0; i < server->plan_count; i++)
		if (!strcmp(hg_bot_name(server->plans[i].bot), player->game.player.name))
			return &server->plans[i];
	return server->options.faults ? &player->common_plan : NULL;
}

static void commit(struct hg_sim_player *player, struct hg_sim_fault_plan *plan, enum hg_fault fault)
{
	if (!(plan->pending >> fault & 1))
		return;

	struct hg_point at = player->entity->walker.pose.at;
	struct injection injection = {
		.player = player,
		.endpoint = &player->endpoint,
		.plan = plan,
		.forged = { .id = HG_FAULT_FIRST_ID + (int32_t)fault,
			    .walker.pose = hg_pose_at_rest(player->server->options.seed, at.x + 1, at.z),
			    .model = "Sheep",
			    .health = HG_SIM_STAT_MAX },
	};

	snprintf(injection.forged.name, sizeof injection.forged.name, "Stray %u", (unsigned)fault + 1);
	if (kinds[fault].commit(&injection))
		plan->pending &= ~(1U << fault);
}

void hg_sim_faults_enter(struct hg_sim_player *player)
{
	struct hg_sim_fault_plan *plan = plan_for(player);

	if (plan == &player->common_plan) {
		plan->pending = player->server->options.faults;
		hg_sim_entity_layout_init(&plan->layout, player->endpoint.schema);
	}
	if (plan)
		commit(player, plan, HG_FAULT_EQUIPMENT_BEFORE_MODEL);
}

bool hg_sim_faults_tick(struct hg_sim_player *player)
{
	struct hg_sim_fault_plan *plan = plan_for(player);

	if (!plan || player->game.stage != HG_SERVER_PLAYING ||
	    !(player->loaded.complete || player->endpoint.stalled))
		return plan;
	/* A stall would interrupt those that must last, so the others wait for its end. */
	commit(player, plan, HG_FAULT_TICK_STALL);
	for (enum hg_fault fault = 0; fault < HG_FAULTS && !player->endpoint.stalled; fault++)
		commit(player, plan, fault);
	return true;
}
