#include "decoders/schema/role.h"

#include <string.h>

static const char *const names[HG_ROLE_COUNT] = {
	[HG_ROLE_NONE] = "",
	[HG_ROLE_CONNECT] = "Connect",
	[HG_ROLE_AUTH_GRANT] = "AuthGrant",
	[HG_ROLE_AUTH_TOKEN] = "AuthToken",
	[HG_ROLE_SERVER_AUTH_TOKEN] = "ServerAuthToken",
	[HG_ROLE_REQUEST_INSECURE_OPTIONS] = "RequestInsecurePlayerOptions",
	[HG_ROLE_INSECURE_OPTIONS] = "InsecurePlayerOptions",
	[HG_ROLE_CONNECT_ACCEPT] = "ConnectAccept",
	[HG_ROLE_PASSWORD_RESPONSE] = "PasswordResponse",
	[HG_ROLE_PASSWORD_ACCEPTED] = "PasswordAccepted",
	[HG_ROLE_PASSWORD_REJECTED] = "PasswordRejected",
	[HG_ROLE_DISCONNECT] = "Disconnect",
	[HG_ROLE_CLIENT_DISCONNECT] = "ClientDisconnect",
	[HG_ROLE_SERVER_DISCONNECT] = "ServerDisconnect",
	[HG_ROLE_CLIENT_REFERRAL] = "ClientReferral",
	[HG_ROLE_WORLD_SETTINGS] = "WorldSettings",
	[HG_ROLE_SERVER_INFO] = "ServerInfo",
	[HG_ROLE_JOIN_WORLD] = "JoinWorld",
	[HG_ROLE_SET_CLIENT_ID] = "SetClientId",
	[HG_ROLE_CLIENT_READY] = "ClientReady",
	[HG_ROLE_PING] = "Ping",
	[HG_ROLE_PONG] = "Pong",
	[HG_ROLE_CLIENT_TELEPORT] = "ClientTeleport",
	[HG_ROLE_CLIENT_MOVEMENT] = "ClientMovement",
	[HG_ROLE_CUSTOM_PAGE_EVENT] = "CustomPageEvent",
	[HG_ROLE_CHAT_MESSAGE] = "ChatMessage",
	[HG_ROLE_SERVER_MESSAGE] = "ServerMessage",
	[HG_ROLE_ENTITY_UPDATES] = "EntityUpdates",
	[HG_ROLE_SET_CHUNK] = "SetChunk",
	[HG_ROLE_SET_SERVER_ACCESS] = "SetServerAccess",
	[HG_ROLE_CONFIGURE_ICE_PEER] = "ConfigureIcePeer",
	[HG_ROLE_STREAM_OPEN] = "StreamOpen",
	[HG_ROLE_STREAM_OPEN_RESPONSE] = "StreamOpenResponse",
};

enum hg_role hg_role_of(const char *packet_name)
{
	for (enum hg_role role = HG_ROLE_CONNECT; role < HG_ROLE_COUNT; role++)
		if (!strcmp(names[role], packet_name))
			return role;
	return HG_ROLE_NONE;
}

const char *hg_role_name(enum hg_role role)
{
	return names[role];
}
