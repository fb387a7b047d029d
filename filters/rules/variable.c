#include "filters/rules/variable.h"

#include <ctype.h>

#include "filters/moderation/moderation.h"
#include "filters/tracker.h"
#include "store/pings.h"
#include "store/player/player.h"

static const struct hg_scalar absent = { .kind = HG_SCALAR_ABSENT };

#define GETTER(name)                                                                                         \
	static struct hg_scalar name(const struct hg_packet *packet,                                         \
				     char room[HG_UUID_TEXT_BYTES] __attribute__((unused)))

GETTER(player_name)
{
	return hg_scalar_text(hg_span_of(packet->conn->name), true);
}

GETTER(player_uuid)
{
	hg_uuid_format(packet->conn->uuid, room);
	return hg_scalar_text(hg_span_of(room), true);
}

GETTER(player_ip)
{
	return hg_scalar_text(hg_span_of(packet->conn->ip), true);
}

GETTER(player_build)
{
	return hg_scalar_int(packet->conn->schema ? packet->conn->schema->build : packet->conn->build);
}

GETTER(player_backend)
{
	return packet->conn->backend[0] ? hg_scalar_text(hg_span_of(packet->conn->backend), true) : absent;
}

GETTER(player_language)
{
	return packet->conn->language[0] ? hg_scalar_text(hg_span_of(packet->conn->language), true) : absent;
}

GETTER(player_strikes)
{
	return hg_scalar_int(hg_conn_strikes(packet->conn));
}

GETTER(player_role)
{
	const char *role = hg_conn_role(packet->conn);

	return role ? hg_scalar_text(hg_span_of(role), true) : absent;
}

GETTER(player_age)
{
	int64_t first_us;

	return hg_conn_first_seen(packet->conn, &first_us)
		       ? hg_scalar_int(HG_MAX(packet->conn->now_us - first_us, 0) / 1000000)
		       : absent;
}

GETTER(packet_size)
{
	return hg_scalar_int((int64_t)packet->size);
}

GETTER(packet_name)
{
	return hg_scalar_text(hg_span_of(packet->type ? packet->type->name : ""), true);
}

GETTER(packet_category)
{
	return hg_scalar_text(hg_span_of(packet->type ? packet->type->category : ""), true);
}

GETTER(packet_inbound)
{
	return hg_scalar_bool(packet->dir == HG_INBOUND);
}

GETTER(packet_stream)
{
	return hg_scalar_int(packet->stream);
}

GETTER(packet_time)
{
	return hg_scalar_real((double)packet->conn->now_us / 1e6);
}

GETTER(packet_verdict)
{
	return hg_scalar_text(hg_span_of(hg_verdict_name(packet->verdict)), true);
}

GETTER(packet_rule)
{
	return packet->rule && *packet->rule ? hg_scalar_text(hg_span_of(packet->rule), false) : absent;
}

#define OWN_GETTER(getter)                                                                                   \
	static struct hg_scalar getter(const struct hg_shadow *shadow __attribute__((unused)),               \
				       const struct hg_entity *own __attribute__((unused)),                  \
				       const char *name __attribute__((unused)))

OWN_GETTER(own_id)
{
	return own->networked ? hg_scalar_int(own->networked->id) : absent;
}

OWN_GETTER(own_health)
{
	return own->has_health ? hg_scalar_real(own->health) : absent;
}

OWN_GETTER(own_max_health)
{
	return own->has_health ? hg_scalar_real(own->max_health) : absent;
}

OWN_GETTER(own_position)
{
	return own->position ? hg_scalar_real(own->position[tolower(name[strlen(name) - 1]) - 'x']) : absent;
}

OWN_GETTER(own_speed)
{
	return own->position ? hg_scalar_real(hg_transform_speed(shadow, own->transform)) : absent;
}

OWN_GETTER(own_flag)
{
	return own->movement
		       ? hg_scalar_bool(hg_movement_has(shadow, own->movement->flags, strrchr(name, '.') + 1))
		       : absent;
}

OWN_GETTER(own_state)
{
	return own->movement
		       ? hg_scalar_text(hg_span_of(hg_movement_state(shadow, own->movement->flags)), true)
		       : absent;
}

OWN_GETTER(own_model)
{
	return own->model.p ? hg_scalar_text(own->model, true) : absent;
}

OWN_GETTER(own_scale)
{
	return own->has_scale ? hg_scalar_real(own->scale) : absent;
}

OWN_GETTER(own_game_mode)
{
	return *hg_player_game_mode(shadow) ? hg_scalar_text(hg_span_of(hg_player_game_mode(shadow)), true)
					    : absent;
}

OWN_GETTER(own_ping)
{
	int64_t us = hg_pings_latest_us(shadow, HG_PING_RAW);

	return us < 0 ? absent : hg_scalar_real((double)us / 1000);
}

static const struct hg_variable variables[] = {
	{ "player.name", HG_SCALAR_TEXT, .of_packet = player_name },
	{ "player.uuid", HG_SCALAR_TEXT, .of_packet = player_uuid },
	{ "player.ip", HG_SCALAR_TEXT, .is_address = true, .of_packet = player_ip },
	{ "player.build", HG_SCALAR_NUMBER, .of_packet = player_build },
	{ "player.language", HG_SCALAR_TEXT, .of_packet = player_language },
	{ "player.backend", HG_SCALAR_TEXT, .of_packet = player_backend },
	{ "player.strikes", HG_SCALAR_NUMBER, .of_packet = player_strikes },
	{ "player.role", HG_SCALAR_TEXT, .choices = "player, helper, moderator, admin",
	  .of_packet = player_role },
	{ "player.age", HG_SCALAR_NUMBER, .of_packet = player_age },
	{ "packet.size", HG_SCALAR_NUMBER, .of_packet = packet_size },
	{ "packet.name", HG_SCALAR_TEXT, .of_packet = packet_name },
	{ "packet.category", HG_SCALAR_TEXT, .of_packet = packet_category },
	{ "packet.inbound", HG_SCALAR_BOOL, .of_packet = packet_inbound },
	{ "packet.stream", HG_SCALAR_NUMBER, .of_packet = packet_stream },
	{ "packet.time", HG_SCALAR_NUMBER, .only_selects = true, .of_packet = packet_time },
	{ "packet.verdict", HG_SCALAR_TEXT, .only_selects = true, .choices = "pass, edit, drop, kick",
	  .of_packet = packet_verdict },
	{ "packet.rule", HG_SCALAR_TEXT, .only_selects = true, .of_packet = packet_rule },
	{ "player.id", HG_SCALAR_NUMBER, .of_entity = own_id },
	{ "player.health", HG_SCALAR_NUMBER, .of_entity = own_health },
	{ "player.max_health", HG_SCALAR_NUMBER, .of_entity = own_max_health },
	{ "player.position.x", HG_SCALAR_NUMBER, .of_entity = own_position },
	{ "player.position.y", HG_SCALAR_NUMBER, .of_entity = own_position },
	{ "player.position.z", HG_SCALAR_NUMBER, .of_entity = own_position },
	{ "player.speed", HG_SCALAR_NUMBER, .of_entity = own_speed },
	{ "player.movement.", HG_SCALAR_BOOL, .of_entity = own_flag },
	{ "player.state", HG_SCALAR_TEXT, .of_entity = own_state },
	{ "player.model", HG_SCALAR_TEXT, .of_entity = own_model },
	{ "player.scale", HG_SCALAR_NUMBER, .of_entity = own_scale },
	{ "player.game_mode", HG_SCALAR_TEXT, .of_entity = own_game_mode },
	{ "player.ping", HG_SCALAR_NUMBER, .of_entity = own_ping },
};

bool hg_variable_is_flag(const struct hg_variable *variable)
{
	return variable->of_entity == own_flag;
}

const struct hg_variable *hg_variable_find(const char *name, struct hg_nearest *nearest)
{
	for (const struct hg_variable *variable = variables; variable < variables + HG_COUNT(variables);
	     variable++) {
		if (!strncasecmp(variable->name, name,
				 strlen(variable->name) + !hg_variable_is_flag(variable)))
			return variable;
		hg_nearest_offer(nearest,
				 hg_variable_is_flag(variable) ? "player.movement.flying" : variable->name);
	}
	return NULL;
}

struct hg_scalar hg_variable_get(const struct hg_variable *variable, const char *name,
				 const struct hg_packet *packet, char room[HG_UUID_TEXT_BYTES])
{
	const struct hg_shadow *shadow = hg_conn_shadow(packet->conn);
	struct hg_entity own;

	if (variable->of_packet)
		return variable->of_packet(packet, room);
	if (!shadow)
		return absent;
	hg_entity_read(shadow, hg_entities_own(shadow), &own);
	return variable->of_entity(shadow, &own, name);
}
