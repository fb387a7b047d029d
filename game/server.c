#include "game/server.h"

#include <math.h>
#include <stdio.h>

#include "game/close_code.h"
#include "game/message.h"
#include "game/password.h"

enum { PASSWORD_TRIES = 3 };
/* From hytale/3 on, teleport ids count on. Earlier ones start again whenever none is open. */
enum { COUNTED_TELEPORTS_VERSION = 3 };

/* The square of how far an acknowledgement may be from its target. */
static const double teleport_tolerance = 0.001;

static const uint64_t stage_limits_s[] = {
	[HG_SERVER_AWAITS_CONNECT] = 15,
	[HG_SERVER_AWAITS_OPTIONS] = 15,
	[HG_SERVER_AWAITS_PASSWORD] = 45,
	[HG_SERVER_AWAITS_ASSET_REQUEST] = 120,
	[HG_SERVER_AWAITS_END_OF_SETUP] = 120,
	[HG_SERVER_AWAITS_READY_FOR_CHUNKS] = 30,
	[HG_SERVER_AWAITS_READY_FOR_GAMEPLAY] = 10,
	[HG_SERVER_PLAYING] = 60,
};

static const struct {
	const char *type, *result;
} pongs[HG_SERVER_PONG_TYPES] = {
	{ "Raw", "lastPingValueRaw" },
	{ "Direct", "lastPingValueDirect" },
	{ "Tick", "lastPingValueTick" },
};

static struct hg_value *begin(struct hg_game_server *server, enum hg_role role)
{
	return hg_builder_begin(server->builder, server->schema->by_role[role]);
}

static void send_built(struct hg_game_server *server)
{
	if (server->builder->packet)
		server->hooks->send(server->user, server->builder);
}

static enum hg_server_result advance(struct hg_game_server *server, enum hg_server_stage stage)
{
	server->stage = stage;
	server->waited_us = 0;
	server->hooks->stage_began(server->user, stage);
	return HG_SERVER_OK;
}

static enum hg_server_result reply(struct hg_game_server *server, enum hg_role role,
				   enum hg_server_stage next)
{
	begin(server, role);
	send_built(server);
	return advance(server, next);
}

#define VIOLATION(err, ...) (hg_error_set(err, __VA_ARGS__), HG_SERVER_VIOLATION)

void hg_game_server_set_schema(struct hg_game_server *server, const struct hg_schema *schema)
{
	server->schema = schema;
	hg_motion_init(&server->motion, schema);
}

/* The login and set-up */

static enum hg_server_result challenge(struct hg_game_server *server, struct hg_value *packet,
				       const char *field)
{
	for (size_t i = 0; i < sizeof server->challenge; i++)
		server->challenge[i] = (uint8_t)server->hooks->random(server->user);
	hg_put_bytes(packet, field, hg_span(server->challenge, sizeof server->challenge));
	send_built(server);
	return advance(server, HG_SERVER_AWAITS_PASSWORD);
}

/* The packet is an InsecurePlayerOptions, or the Connect of a build that has none. */
static enum hg_server_result take_identity(struct hg_game_server *server, struct hg_view packet,
					   struct hg_error *err)
{
	struct hg_span name = hg_view_bytes(hg_view_get(packet, "username"));
	struct hg_span uuid = hg_view_bytes(hg_view_get(packet, "uuid"));

	snprintf(server->player.name, sizeof server->player.name, "%.*s", HG_SPAN_ARG(name));
	if (!*server->player.name || uuid.len != HG_UUID_BYTES)
		return VIOLATION(err, "the username is empty");
	memcpy(server->player.uuid, uuid.p, HG_UUID_BYTES);
	if (server->password)
		return challenge(server, begin(server, HG_ROLE_CONNECT_ACCEPT), "passwordChallenge");
	return reply(server, HG_ROLE_CONNECT_ACCEPT, HG_SERVER_AWAITS_ASSET_REQUEST);
}

static enum hg_server_result take_connect(struct hg_game_server *server, struct hg_view packet,
					  struct hg_error *err)
{
	if (hg_view_present(hg_view_get(packet, "referralData")) &&
	    !hg_view_bytes(hg_view_get(packet, "referralSource.host")).len)
		return VIOLATION(err, "Connect has referral data without a source");
	if (server->schema->by_role[HG_ROLE_REQUEST_INSECURE_OPTIONS])
		return reply(server, HG_ROLE_REQUEST_INSECURE_OPTIONS, HG_SERVER_AWAITS_OPTIONS);
	return take_identity(server, packet, err);
}

static enum hg_server_result take_password(struct hg_game_server *server, struct hg_view packet,
					   struct hg_error *err)
{
	uint8_t answer[HG_PASSWORD_ANSWER_BYTES];

	hg_password_answer(hg_span(server->challenge, sizeof server->challenge), server->password, answer);
	if (hg_span_equal(hg_view_bytes(hg_view_get(packet, "hash")), hg_span(answer, sizeof answer)))
		return reply(server, HG_ROLE_PASSWORD_ACCEPTED, HG_SERVER_AWAITS_ASSET_REQUEST);
	if (++server->wrong_passwords >= PASSWORD_TRIES) {
		hg_error_set(err, "Too many wrong passwords.");
		return HG_SERVER_REFUSED;
	}

	struct hg_value *rejected = begin(server, HG_ROLE_PASSWORD_REJECTED);

	hg_put_int(rejected, "attemptsRemaining", PASSWORD_TRIES - server->wrong_passwords);
	return challenge(server, rejected, "newChallenge");
}

static bool ends_setup(const struct hg_packet_type *type)
{
	return !strcmp(type->name, "PlayerOptions") || !strcmp(type->name, "SetupFinalize");
}

static enum hg_server_result take_join(struct hg_game_server *server, const struct hg_packet_type *type,
				       struct hg_view view, struct hg_error *err)
{
	enum hg_server_stage stage = server->stage;

	if (stage == HG_SERVER_AWAITS_CONNECT && type->role == HG_ROLE_CONNECT)
		return take_connect(server, view, err);
	if (stage == HG_SERVER_AWAITS_OPTIONS && type->role == HG_ROLE_INSECURE_OPTIONS)
		return take_identity(server, view, err);
	if (stage == HG_SERVER_AWAITS_PASSWORD && type->role == HG_ROLE_PASSWORD_RESPONSE)
		return take_password(server, view, err);
	if (stage == HG_SERVER_AWAITS_ASSET_REQUEST && !strcmp(type->name, "RequestAssets"))
		return advance(server, HG_SERVER_AWAITS_END_OF_SETUP);
	if (stage == HG_SERVER_AWAITS_END_OF_SETUP && !strcmp(type->name, "ViewRadius"))
		return HG_SERVER_PLAY;
	if (stage == HG_SERVER_AWAITS_END_OF_SETUP && ends_setup(type))
		return advance(server, HG_SERVER_AWAITS_READY_FOR_CHUNKS);
	return VIOLATION(err, "%s came out of its stage", type->name);
}

/* In a world */

static enum hg_server_result take_ready(struct hg_game_server *server, struct hg_view ready)
{
	if (server->stage == HG_SERVER_AWAITS_READY_FOR_CHUNKS &&
	    hg_view_bool(hg_view_get(ready, "readyForChunks")))
		advance(server, HG_SERVER_AWAITS_READY_FOR_GAMEPLAY);
	if (server->stage == HG_SERVER_AWAITS_READY_FOR_GAMEPLAY &&
	    hg_view_bool(hg_view_get(ready, "readyForGameplay")))
		advance(server, HG_SERVER_PLAYING);
	return HG_SERVER_OK;
}

uint64_t hg_game_server_open_pings(const struct hg_game_server *server)
{
	uint64_t open = 0;

	for (size_t i = 0; i < HG_SERVER_PONG_TYPES; i++)
		open = HG_MAX(open, server->pings.sent - server->pings.answered[i]);
	return open;
}

bool hg_game_server_ping(struct hg_game_server *server, uint64_t now_us, int64_t unix_s)
{
	if (hg_game_server_open_pings(server) == HG_SERVER_OPEN_PINGS)
		return false;

	size_t slot = server->pings.sent++ % HG_SERVER_OPEN_PINGS;
	struct hg_value *ping = begin(server, HG_ROLE_PING);

	server->pings.ring[slot].id = (int32_t)(server->hooks->random(server->user) % INT32_MAX);
	server->pings.ring[slot].sent_us = now_us;
	hg_put_int(ping, "id", server->pings.ring[slot].id);
	hg_put_int(ping, "time.seconds", unix_s);
	for (size_t i = 0; i < HG_SERVER_PONG_TYPES; i++)
		hg_put_int(ping, pongs[i].result, server->pings.last_us[i]);
	send_built(server);
	return true;
}

static enum hg_server_result take_pong(struct hg_game_server *server, struct hg_view pong, uint64_t now_us,
				       struct hg_error *err)
{
	const char *type = hg_view_enum(hg_view_get(pong, "type"));

	for (size_t i = 0; i < HG_SERVER_PONG_TYPES; i++) {
		size_t head = server->pings.answered[i] % HG_SERVER_OPEN_PINGS;

		if (strcmp(type, pongs[i].type) != 0)
			continue;
		if (server->pings.answered[i] == server->pings.sent ||
		    hg_view_int(hg_view_get(pong, "id")) != server->pings.ring[head].id)
			return VIOLATION(err, "a %s Pong does not answer the oldest open Ping", type);
		server->pings.answered[i]++;
		server->pings.last_us[i] =
			(int32_t)HG_MIN(now_us - server->pings.ring[head].sent_us, INT32_MAX);
	}
	return HG_SERVER_PLAY;
}

bool hg_game_server_teleport(struct hg_game_server *server, const struct hg_pose *pose)
{
	if (server->teleport.open || server->stage != HG_SERVER_PLAYING)
		return false;
	server->teleport.open = true;
	server->teleport.to = pose->at;
	if (server->schema->version >= COUNTED_TELEPORTS_VERSION)
		server->teleport.id = server->teleport.count++;

	struct hg_value *teleport = begin(server, HG_ROLE_CLIENT_TELEPORT);

	hg_put_int(teleport, "teleportId", (int8_t)server->teleport.id);
	hg_put_bool(teleport, "resetVelocity", true);
	hg_motion_put_transform(&server->motion, hg_value_get(teleport, "modelTransform"), pose);
	send_built(server);
	return true;
}

static enum hg_server_result take_movement(struct hg_game_server *server, struct hg_view movement,
					   struct hg_error *err)
{
	struct hg_view ack = hg_view_field(movement, server->motion.movement.ack);

	if (server->stage != HG_SERVER_PLAYING)
		return HG_SERVER_OK; /* The game ignores movement until play begins. */
	if (!hg_view_present(ack))
		return HG_SERVER_PLAY;

	uint8_t id = (uint8_t)hg_view_int(hg_view_get(ack, "teleportId"));
	struct hg_view position = hg_view_field(movement, server->motion.movement.absolute);
	struct hg_point at = hg_motion_position(&server->motion, position), to = server->teleport.to;
	bool is_near = pow(at.x - to.x, 2) + pow(at.y - to.y, 2) + pow(at.z - to.z, 2) <= teleport_tolerance;

	if (!server->teleport.open || id != server->teleport.id)
		return VIOLATION(err, "teleport %u was acknowledged, but is not open", id);
	if (!hg_view_present(position) || !(is_near || server->teleport.may_miss))
		return VIOLATION(err, "teleport %u was acknowledged from another place", id);
	server->teleport.open = server->teleport.may_miss = false;
	return HG_SERVER_PLAY;
}

enum hg_server_result hg_game_server_take(struct hg_game_server *server, const struct hg_packet_type *type,
					  struct hg_view view, uint64_t now_us, struct hg_error *err)
{
	if (hg_role_is_disconnect(type->role))
		return HG_SERVER_LEFT;
	if (server->stage < HG_SERVER_AWAITS_READY_FOR_CHUNKS)
		return take_join(server, type, view, err);
	if (server->stage == HG_SERVER_PLAYING)
		server->waited_us = 0;
	switch (type->role) {
	case HG_ROLE_CLIENT_MOVEMENT:
		return take_movement(server, view, err);
	case HG_ROLE_PONG:
		return take_pong(server, view, now_us, err);
	case HG_ROLE_CLIENT_READY:
		return take_ready(server, view);
	default:
		if (hg_role_is_login(type->role) || ends_setup(type))
			return VIOLATION(err, "%s came out of its stage", type->name);
		return HG_SERVER_PLAY;
	}
}

bool hg_game_server_tick(struct hg_game_server *server, uint64_t elapsed_us)
{
	server->waited_us += elapsed_us;
	if (server->waited_us < stage_limits_s[server->stage] * 1000000)
		return true;
	if (server->stage != HG_SERVER_AWAITS_READY_FOR_GAMEPLAY)
		return false;
	advance(server, HG_SERVER_PLAYING);
	return true;
}

void hg_game_server_disconnect(struct hg_game_server *server, const char *reason, struct hg_buf *phrase)
{
	if (!server->schema)
		return;

	struct hg_value *packet = begin(server, HG_ROLE_SERVER_DISCONNECT);

	hg_message_set(hg_value_get(packet ? packet : begin(server, HG_ROLE_DISCONNECT), "reason"),
		       hg_span_of(reason));
	send_built(server);
	if (server->schema->version >= HG_GAME_FORMATTED_CLOSE_VERSION)
		hg_message_encode(server->schema, hg_span_of(reason), phrase);
}

void hg_game_server_announce(struct hg_game_server *server, enum hg_server_outage outage,
			     struct hg_buf *phrase)
{
	static const struct words {
		const char *key, *text;
	} booting = { "client.general.disconnect.serverBooting",
		      "Server is booting up! Please try again in a moment. [SETUP]" },
	  to_newcomer = { "client.general.disconnect.serverShuttingDown", "Server is shutting down!" },
	  to_player = { "server.general.disconnect.stoppingServer", "Stopping server!" };
	const struct words *words =
		server->stage < HG_SERVER_AWAITS_READY_FOR_CHUNKS ? &to_newcomer : &to_player;
	struct hg_error err;

	if (outage == HG_SERVER_BOOTING)
		words = &booting;
	if (!server->schema)
		return;

	struct hg_value *packet = begin(server, HG_ROLE_SERVER_DISCONNECT);
	struct hg_value *reason = hg_value_get(packet ? packet : begin(server, HG_ROLE_DISCONNECT), "reason");

	/* Build 20 has English text where later builds have a translation's key. */
	if (!hg_value_set_text(hg_value_get(reason, "messageId"), words->key))
		hg_value_set_text(reason, words->text);
	else if (server->schema->version >= HG_GAME_FORMATTED_CLOSE_VERSION)
		hg_value_encode(reason, phrase, &err);
	send_built(server);
}
