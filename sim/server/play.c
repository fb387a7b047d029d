/* The server's side of a player in the world. */
#include "sim/server/player.h"

#include <math.h>
#include <time.h>

#include "game/message.h"
#include "sim/terrain.h"

enum { TICKS_PER_TELEPORT = 20 * HG_TICKS_PER_S, TELEPORT_BLOCKS = 128, MAX_BACKLOG_BYTES = 8 << 20 };
enum { MAX_CHAT_BYTES = 4096, MAX_HOST_BYTES = 255 };

bool hg_sim_player_owes_pong(const struct hg_sim_player *player)
{
	return hg_game_server_open_pings(&player->game);
}

void hg_sim_player_ping(struct hg_sim_player *player)
{
	if (!hg_game_server_ping(&player->game, uv_hrtime() / 1000, time(NULL)))
		hg_sim_player_kick(player, HG_GAME_TIMEOUT, "Too many pings went unanswered.");
}

void hg_sim_player_teleport(struct hg_sim_player *player, double x, double z)
{
	struct hg_pose pose = hg_pose_at_rest(player->server->options.seed, x, z);

	if (!player->entity)
		return;
	pose.yaw = player->entity->walker.pose.yaw;
	if (hg_game_server_teleport(&player->game, &pose))
		hg_sim_entity_move(player->entity, &pose);
}

static void take_movement(struct hg_sim_player *player, struct hg_view movement)
{
	const struct hg_motion *motion = hg_sim_tracker_motion(player->server->tracker, player->schema_index);
	struct hg_sim_totals *totals = &player->server->totals;
	struct hg_pose pose = player->entity->walker.pose;

	totals->movements++;
	totals->teleports_acknowledged += hg_view_present(hg_view_field(movement, motion->movement.ack));
	hg_motion_apply(motion, movement, &pose);
	if (!isfinite(pose.at.x) || !isfinite(pose.at.y) || !isfinite(pose.at.z) || !isfinite(pose.yaw))
		hg_sim_violation(player, "a movement is not finite");
	else if (!player->game.teleport.open)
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

static void take_command(struct hg_sim_player *player, struct hg_span line)
{
	struct hg_endpoint *endpoint = &player->endpoint;
	struct hg_span verb = { 0 }, host = { 0 };
	char digits[8];
	int64_t port;

	hg_text_split(&line, ' ', &verb);
	hg_text_split(&line, ' ', &host);
	hg_text_copy(digits, sizeof digits, line);
	if (hg_span_is_like(verb, "/refer") && host.len && host.len <= MAX_HOST_BYTES &&
	    hg_text_to_int(digits, 1, UINT16_MAX, &port)) {
		struct hg_value *referral = hg_endpoint_begin(endpoint, "ClientReferral");

		hg_put_bytes(referral, "hostTo.host", host);
		hg_put_int(referral, "hostTo.port", (int16_t)port);
	} else {
		hg_message_set(hg_value_get(hg_endpoint_begin(endpoint, "ServerMessage"), "message"),
			       hg_span_of("This server's only command is /refer HOST PORT."));
	}
	hg_endpoint_send(endpoint);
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
		struct line line = { hg_span_of(player->game.player.name),
				     hg_utf8_cut(text, MAX_CHAT_BYTES) };

		hg_sim_broadcast(player->server, "ServerMessage", put_line, &line);
	} else if (!player->server->options.quiet) {
		take_command(player, text);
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

static void take_view_radius(struct hg_sim_player *player, struct hg_view packet)
{
	int64_t wanted = (hg_view_int(hg_view_get(packet, "value")) + HG_SECTION_SIDE - 1) / HG_SECTION_SIDE;

	player->view_radius = (int)HG_MIN(HG_MAX(wanted, 0), player->server->options.view_radius);
}

void hg_sim_play_take(struct hg_sim_player *player, const struct hg_arrival *in)
{
	enum hg_role role = in->packet->role;

	if (role == HG_ROLE_CLIENT_MOVEMENT)
		take_movement(player, in->view);
	else if (role == HG_ROLE_PONG)
		player->server->totals.pongs++;
	else if (role == HG_ROLE_CHAT_MESSAGE)
		take_chat(player, in->view);
	else if (role == HG_ROLE_STREAM_OPEN)
		take_stream_open(player, in);
	else if (!strcmp(in->packet->name, "ViewRadius"))
		take_view_radius(player, in->view);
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
