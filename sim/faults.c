#include "sim/faults.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/alloc.h"
#include "sim/player.h"
#include "sim/tables.h"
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
struct deed {
	struct hg_sim_player *player;
	struct hg_endpoint *endpoint;
	struct hg_sim_plot *plot;
	struct hg_sim_entity forged; /* healthy, beside the player, and not sent yet */
};

static struct hg_value *begin_update(const struct deed *deed)
{
	return hg_put_element(hg_endpoint_begin(deed->endpoint, "EntityUpdates"), "updates");
}

static void send_forged(const struct deed *deed, bool first)
{
	hg_sim_entity_put(&deed->forged, &deed->plot->layout, first, false, begin_update(deed));
	hg_endpoint_send(deed->endpoint);
}

/* An update with one component, which is returned. */
static struct hg_value *begin_component(const struct deed *deed, int32_t id, const char *member)
{
	struct hg_value *update = begin_update(deed);

	hg_put_int(update, "networkId", id);
	return hg_value_choose(hg_put_element(update, "updates"), member);
}

/* Each of these returns whether it is done. Otherwise it is called again in the next tick. */

static bool lose_position(struct deed *deed)
{
	send_forged(deed, true);
	deed->forged.walker.pose.at.x = NAN;
	deed->forged.changed = HG_SIM_TRANSFORM;
	send_forged(deed, false);
	return true;
}

static bool remove_and_update(struct deed *deed)
{
	send_forged(deed, true);
	hg_sim_entity_put(&deed->forged, &deed->plot->layout, true, false, begin_update(deed));
	hg_value_set_int(hg_put_element(deed->endpoint->pen->value, "removed"), deed->forged.id);
	hg_endpoint_send(deed->endpoint);
	return true;
}

static bool remove_stranger(struct deed *deed)
{
	hg_value_set_int(hg_put_element(hg_endpoint_begin(deed->endpoint, "EntityUpdates"), "removed"),
			 deed->forged.id);
	hg_endpoint_send(deed->endpoint);
	return true;
}

static bool spawn_nowhere(struct deed *deed)
{
	hg_put_text(begin_component(deed, deed->forged.id, "NameplateUpdate"), "text", deed->forged.name);
	hg_endpoint_send(deed->endpoint);
	return true;
}

static bool send_stat(const struct deed *deed, int stat, const char *op)
{
	send_forged(deed, true);
	hg_sim_put_stat(begin_component(deed, deed->forged.id, "EntityStatsUpdate"), stat, op, 1);
	hg_endpoint_send(deed->endpoint);
	return true;
}

static bool change_unset_stat(struct deed *deed)
{
	return send_stat(deed, HG_SIM_MANA, "Add");
}

static bool set_unlisted_stat(struct deed *deed)
{
	return send_stat(deed, UNLISTED_STAT, "Init");
}

static bool cut_section_short(struct deed *deed)
{
	hg_sim_land_send_damaged(deed->player->server->land, deed->endpoint, deed->forged.walker.pose.at);
	return true;
}

static bool edit_far_away(struct deed *deed)
{
	hg_sim_land_send_edit(deed->endpoint,
			      &(struct hg_sim_edit){ FAR_BLOCK, FAR_BLOCK_Y, FAR_BLOCK, HG_SIM_PLANKS });
	return true;
}

/* With none open, the next teleport that the bot gets is this one. */
static bool teleport(const struct deed *deed, enum hg_bot_answer answer)
{
	struct hg_sim_player *player = deed->player;
	struct hg_point at = player->entity->walker.pose.at;

	if (player->teleport.open)
		return false;
	hg_bot_answer_next_teleport(deed->plot->bot, answer);
	hg_sim_player_teleport(player, at.x, at.z);
	player->teleport.may_miss = answer == HG_BOT_FROM_ELSEWHERE;
	return true;
}

static bool miss_teleport(struct deed *deed)
{
	return teleport(deed, HG_BOT_FROM_ELSEWHERE);
}

static bool sit_on_teleport(struct deed *deed)
{
	return teleport(deed, HG_BOT_LATE);
}

static bool equip_early(struct deed *deed)
{
	hg_put_text(begin_component(deed, deed->player->entity->id, "EquipmentUpdate"), "rightHandItemId",
		    HG_SIM_HELD_ITEM);
	hg_endpoint_send(deed->endpoint);
	return true;
}

static bool take_ground_away(struct deed *deed)
{
	hg_sim_land_withhold(&deed->player->holding, deed->endpoint, deed->forged.walker.pose.at);
	send_forged(deed, true);
	return true;
}

/* Straight up, since anywhere else so far away would be in an unloaded chunk too. */
static bool spawn_out_of_view(struct deed *deed)
{
	deed->forged.walker.pose.at.y += (HG_COLUMN_SECTIONS + deed->player->view_radius) * HG_SECTION_SIDE;
	send_forged(deed, true);
	return true;
}

static bool sprint_while_idle(struct deed *deed)
{
	deed->forged.walker.pose.flags |= 1U << HG_MOVE_SPRINTING;
	send_forged(deed, true);
	return true;
}

static bool flood(struct deed *deed)
{
	for (int i = 0; i < UPDATES_PER_TICK; i++)
		send_forged(deed, true);
	return false;
}

/* The ping marks the last sign of life. */
static bool stall(struct deed *deed)
{
	uint64_t now = deed->player->server->host.ticks;

	if (!deed->endpoint->stalled) {
		hg_sim_player_ping(deed->player);
		deed->plot->stall_end_tick = now + STALL_S * HG_TICKS_PER_S;
	}
	hg_endpoint_stall(deed->endpoint, now < deed->plot->stall_end_tick);
	return !deed->endpoint->stalled;
}

static const struct {
	const char *name;
	bool (*commit)(struct deed *deed);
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
	struct hg_sim_plot plot = { .bot = bot, .pending = faults };

	hg_sim_entity_layout_init(&plot.layout, hg_bot_endpoint(bot)->schema);
	HG_APPEND(server->plots, server->plot_count, plot);
}

static struct hg_sim_plot *plot_against(struct hg_sim_player *player)
{
	const struct hg_sim_server *server = player->server;

	for (size_t i = 0; i < server->plot_count; i++)
		if (!strcmp(hg_bot_name(server->plots[i].bot), player->name))
			return &server->plots[i];
	return server->options.faults ? &player->common_plot : NULL;
}

static void commit(struct hg_sim_player *player, struct hg_sim_plot *plot, enum hg_fault fault)
{
	if (!(plot->pending >> fault & 1))
		return;

	struct hg_point at = player->entity->walker.pose.at;
	struct deed deed = {
		.player = player,
		.endpoint = &player->endpoint,
		.plot = plot,
		.forged = { .id = HG_FAULT_FIRST_ID + (int32_t)fault,
			    .walker.pose = hg_pose_at_rest(player->server->options.seed, at.x + 1, at.z),
			    .model = "Sheep",
			    .health = HG_SIM_STAT_MAX },
	};

	snprintf(deed.forged.name, sizeof deed.forged.name, "Stray %u", (unsigned)fault + 1);
	if (kinds[fault].commit(&deed))
		plot->pending &= ~(1U << fault);
}

void hg_sim_faults_enter(struct hg_sim_player *player)
{
	struct hg_sim_plot *plot = plot_against(player);

	if (plot == &player->common_plot) {
		plot->pending = player->server->options.faults;
		hg_sim_entity_layout_init(&plot->layout, player->endpoint.schema);
	}
	if (plot)
		commit(player, plot, HG_FAULT_EQUIPMENT_BEFORE_MODEL);
}

bool hg_sim_faults_tick(struct hg_sim_player *player)
{
	struct hg_sim_plot *plot = plot_against(player);

	if (!plot || player->stage != HG_SIM_PLAYING ||
	    !(player->holding.complete || player->endpoint.stalled))
		return plot;
	/* A stall would interrupt those that must last, so the others wait for its end. */
	commit(player, plot, HG_FAULT_TICK_STALL);
	for (enum hg_fault fault = 0; fault < HG_FAULTS && !player->endpoint.stalled; fault++)
		commit(player, plot, fault);
	return true;
}
