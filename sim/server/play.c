/* The server's side of a player in the world. */
#include "sim/server/player.h"

#include <math.h>
#include <time.h>

#include "decoders/stream.h"
#include "sim/terrain.h"

enum { TICKS_PER_TELEPORT = 20 * HG_TICKS_PER_S, TELEPORT_BLOCKS = 128, MAX_BACKLOG_BYTES = 8 << 20 };
enum { MAX_CHAT_BYTES = 4096 };

/* The square of how far an acknowledgement may be from its target. */
static const double teleport_tolerance = 0.001;

static const struct {
	const char *type, *result;
} pongs[HG_SIM_PONG_TYPES] = {
	{ "Raw", "lastPingValueRaw" },
	{ "Direct", "lastPingValueDirect" },
	{ "Tick", "lastPingValueTick" },
};

static uint64_t open_pings(const struct hg_sim_pings *pings)
{
	uint64_t open = 0;

	for (size_t i = 0; i < HG_SIM_PONG_TYPES; i++)
		open = HG_MAX(open, pings->sent - pings->answered[i]);
	return open;
}

bool hg_sim_player_owes_pong(const struct hg_sim_player *player)
{
	return open_pings(&player->pings);
}

void hg_sim_player_ping(struct hg_sim_player *player)
{
	struct hg_sim_pings *pings = &player->pings;
	size_t slot = pings->sent % HG_SIM_OPEN_PINGS;

	if (open_pings(pings) == HG_SIM_OPEN_PINGS) {
		hg_sim_player_kick(player, HG_GAME_TIMEOUT, "Too many pings went unanswered.");
		return;
	}
	pings->sent++;
	pings->ring[slot].id = (int32_t)hg_rng_below(&player->rng, INT32_MAX);
	pings->ring[slot].sent_ns = uv_hrtime();

	struct hg_value *ping = hg_endpoint_begin(&player->endpoint, "Ping");

	hg_put_int(ping, "id", pings->ring[slot].id);
	hg_put_int(ping, "time.seconds", time(NULL));
	for (size_t i = 0; i < HG_SIM_PONG_TYPES; i++)
		hg_put_int(ping, pongs[i].result, pings->last_us[i]);
	hg_endpoint_send(&player->endpoint);
}

static void take_pong(struct hg_sim_player *player, struct hg_view pong)
{
	struct hg_sim_pings *pings = &player->pings;
	const char *type = hg_view_enum(hg_view_get(pong, "type"));

	for (size_t i = 0; i < HG_SIM_PONG_TYPES; i++) {
		size_t head = pings->answered[i] % HG_SIM_OPEN_PINGS;

		if (strcmp(type, pongs[i].type) != 0)
			continue;
		if (pings->answered[i] == pings->sent ||
		    hg_view_int(hg_view_get(pong, "id")) != pings->ring[head].id) {
			hg_sim_violation(player, "a %s Pong does not answer the oldest open Ping", type);
			return;
		}

		uint64_t took_us = (uv_hrtime() - pings->ring[head].sent_ns) / 1000;

		pings->answered[i]++;
		pings->last_us[i] = (int32_t)HG_MIN(took_us, INT32_MAX);
		player->server->totals.pongs++;
	}
}

static const struct hg_motion *motion_of(const struct hg_sim_player *player)
{
	return hg_sim_tracker_motion(player->server->tracker, player->schema_index);
}

void hg_sim_player_teleport(struct hg_sim_player *player, double x, double z)
{
	struct hg_pose pose = hg_pose_at_rest(player->server->options.seed, x, z);

	if (player->teleport.open || player->stage != HG_SIM_PLAYING)
		return;
	player->teleport.open = true;
	player->teleport.to = pose.at;
	if (player->endpoint.schema->version >= HG_SIM_MODERN_VERSION)
		player->teleport.id = player->teleport.count++;
	pose.yaw = player->entity->walker.pose.yaw;
	hg_sim_entity_move(player->entity, &pose);

	struct hg_value *teleport = hg_endpoint_begin(&player->endpoint, "ClientTeleport");

	hg_put_int(teleport, "teleportId", (int8_t)player->teleport.id);
	hg_put_bool(teleport, "resetVelocity", true);
	hg_motion_put_transform(motion_of(player), hg_value_get(teleport, "modelTransform"), &pose);
	hg_endpoint_send(&player->endpoint);
}

static void take_acknowledgement(struct hg_sim_player *player, struct hg_view movement, struct hg_point at)
{
	uint8_t id = (uint8_t)hg_view_int(hg_view_get(movement, "teleportAck.teleportId"));
	struct hg_point to = player->teleport.to;
	bool missed = pow(at.x - to.x, 2) + pow(at.y - to.y, 2) + pow(at.z - to.z, 2) > teleport_tolerance;

	if (!player->teleport.open || id != player->teleport.id) {
		hg_sim_violation(player, "teleport %u was acknowledged, but is not open", id);
	} else if (!hg_view_present(hg_view_get(movement, "absolutePosition")) ||
		   (missed && !player->teleport.may_miss)) {
		hg_sim_violation(player, "teleport %u was acknowledged from another place", id);
	} else {
		player->teleport.open = player->teleport.may_miss = false;
		player->server->totals.teleports_acknowledged++;
	}
}

static void take_movement(struct hg_sim_player *player, struct hg_view movement)
{
	const struct hg_motion *motion = motion_of(player);
	struct hg_pose pose = player->entity->walker.pose;

	player->server->totals.movements++;
	hg_motion_apply(motion, movement, &pose);
	if (!isfinite(pose.at.x) || !isfinite(pose.at.y) || !isfinite(pose.at.z) || !isfinite(pose.yaw)) {
		hg_sim_violation(player, "a movement is not finite");
		return;
	}
	if (hg_view_present(hg_view_field(movement, motion->movement.ack)))
		take_acknowledgement(player, movement, pose.at);
	if (!player->teleport.open)
		hg_sim_entity_move(player->entity, &pose);
}

struct line {
	struct hg_span username, message;
};

static void put_line(struct hg_value *packet, const void *what)
{
	const struct line *line = what;

	hg_put_text(packet, "message.messageId", "server.chat.playerMessage");
	hg_put_bytes(hg_value_choose(hg_put_named(packet, "message.params", "username"), "StringParamValue"),
		     "value", line->username);
	hg_put_bytes(hg_value_choose(hg_put_named(packet, "message.params", "message"), "StringParamValue"),
		     "value", line->message);
}

static void take_chat(struct hg_sim_player *player, struct hg_view chat)
{
	struct hg_span text = hg_view_bytes(hg_view_get(chat, "message"));

	if (!text.len) {
		hg_sim_violation(player, "a ChatMessage is empty");
		return;
	}
	player->server->totals.chat_lines++;
	if (*text.p != '/' && *text.p != '.') {
		struct line line = { hg_span_of(player->name), hg_utf8_cut(text, MAX_CHAT_BYTES) };

		hg_sim_broadcast(player->server, "ServerMessage", put_line, &line);
	} else if (!player->server->options.quiet) {
		hg_put_text(hg_endpoint_begin(&player->endpoint, "ServerMessage"), "message.rawText",
			    "This server has no commands.");
		hg_endpoint_send(&player->endpoint);
	}
}

static void take_stream_open(struct hg_sim_player *player, const struct hg_arrival *in)
{
	const char *type = hg_view_enum(hg_view_get(in->view, "type"));
	struct hg_value *response = hg_endpoint_begin(&player->endpoint, "StreamOpenResponse");

	hg_put_text(response, "type", type);
	hg_put_bool(response, "accepted", !strcmp(type, "Voice"));
	hg_endpoint_write(&player->endpoint, in->stream, hg_builder_frame(player->endpoint.builder));
}

void hg_sim_take_view_radius(struct hg_sim_player *player, struct hg_view packet)
{
	int64_t wanted = (hg_view_int(hg_view_get(packet, "value")) + HG_SECTION_SIDE - 1) / HG_SECTION_SIDE;

	player->view_radius = (int)HG_MIN(HG_MAX(wanted, 0), player->server->options.view_radius);
}

static bool is_for_setup(const struct hg_packet_type *packet)
{
	return hg_role_is_login(packet->role) || !strcmp(packet->name, "PlayerOptions") ||
	       !strcmp(packet->name, "SetupFinalize");
}

bool hg_sim_play_take(struct hg_sim_player *player, const struct hg_arrival *in)
{
	if (player->stage < HG_SIM_READY_FOR_CHUNKS)
		return false;
	if (player->stage == HG_SIM_PLAYING)
		player->stage_tick = player->server->host.ticks;
	switch (in->packet->role) {
	case HG_ROLE_CLIENT_MOVEMENT:
		if (player->stage == HG_SIM_PLAYING)
			take_movement(player, in->view);
		return true;
	case HG_ROLE_PONG:
		take_pong(player, in->view);
		return true;
	case HG_ROLE_CHAT_MESSAGE:
		take_chat(player, in->view);
		return true;
	case HG_ROLE_STREAM_OPEN:
		take_stream_open(player, in);
		return true;
	default:
		if (!strcmp(in->packet->name, "ViewRadius"))
			hg_sim_take_view_radius(player, in->view);
		return !is_for_setup(in->packet);
	}
}

void hg_sim_play_tick(struct hg_sim_player *player)
{
	struct hg_sim_server *server = player->server;
	struct hg_endpoint *endpoint = &player->endpoint;
	struct hg_sim_entity *entity = player->entity;

	if (!entity || !endpoint->link)
		return;
	/* Updates build on each other, so none can be left out for a player who lags. */
	if (hg_endpoint_queued(endpoint, HG_STREAM_DEFAULT) > MAX_BACKLOG_BYTES) {
		hg_sim_player_kick(player, HG_GAME_TIMEOUT, "Too far behind.");
		return;
	}
	hg_sim_tracker_send(server->tracker, entity, &player->visible, player->view_radius * HG_SECTION_SIDE,
			    endpoint, player->schema_index);
	hg_sim_chunks_stream(server->chunks, &player->loaded, entity->walker.pose.at, player->view_radius,
			     endpoint, player->schema_index);
	if ((server->host.ticks + entity->id) % HG_TICKS_PER_S == 0)
		hg_sim_player_ping(player);
}

void hg_sim_play_disturb(struct hg_sim_player *player)
{
	if (!player->entity || hg_sim_faults_tick(player) || hg_rng_below(&player->rng, TICKS_PER_TELEPORT))
		return;

	struct hg_point home = player->entity->walker.home;
	double x = home.x + (hg_rng_unit(&player->rng) - 0.5) * TELEPORT_BLOCKS;
	double z = home.z + (hg_rng_unit(&player->rng) - 0.5) * TELEPORT_BLOCKS;

	hg_sim_player_teleport(player, x, z);
}
