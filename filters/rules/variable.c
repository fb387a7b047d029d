#include "filters/rules/variable.h"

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

const struct hg_variable hg_variables[] = {
	{ "player.name", HG_SCALAR_TEXT, player_name, false },
	{ "player.uuid", HG_SCALAR_TEXT, player_uuid, false },
	{ "player.ip", HG_SCALAR_TEXT, player_ip, true },
	{ "player.build", HG_SCALAR_NUMBER, player_build, false },
	{ "packet.size", HG_SCALAR_NUMBER, packet_size, false },
	{ "packet.name", HG_SCALAR_TEXT, packet_name, false },
	{ "packet.category", HG_SCALAR_TEXT, packet_category, false },
	{ "packet.inbound", HG_SCALAR_BOOL, packet_inbound, false },
	{ "packet.stream", HG_SCALAR_NUMBER, packet_stream, false },
	{ 0 },
};
