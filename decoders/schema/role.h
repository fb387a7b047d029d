/* The packets that hygate itself acts on. Each schema finds them by name, once, so that no id appears
 * in C. A build may lack any of them. */
#pragma once

#include <stdbool.h>

enum hg_role {
	HG_ROLE_NONE,

	/* The login, then the disconnects. Keep each group together: the tests below rely on it. */
	HG_ROLE_CONNECT,
	HG_ROLE_AUTH_GRANT,
	HG_ROLE_AUTH_TOKEN,
	HG_ROLE_SERVER_AUTH_TOKEN,
	HG_ROLE_REQUEST_INSECURE_OPTIONS,
	HG_ROLE_INSECURE_OPTIONS,
	HG_ROLE_CONNECT_ACCEPT,
	HG_ROLE_PASSWORD_RESPONSE,
	HG_ROLE_PASSWORD_ACCEPTED,
	HG_ROLE_PASSWORD_REJECTED,

	HG_ROLE_DISCONNECT, /* build 20 has one packet for both sides */
	HG_ROLE_CLIENT_DISCONNECT,
	HG_ROLE_SERVER_DISCONNECT,
	HG_ROLE_CLIENT_REFERRAL,
	HG_ROLE_WORLD_SETTINGS,
	HG_ROLE_SERVER_INFO,
	HG_ROLE_JOIN_WORLD,
	HG_ROLE_SET_CLIENT_ID,
	HG_ROLE_CLIENT_READY,
	HG_ROLE_PING,
	HG_ROLE_PONG,
	HG_ROLE_CLIENT_TELEPORT,
	HG_ROLE_CLIENT_MOVEMENT,
	HG_ROLE_CUSTOM_PAGE_EVENT,
	HG_ROLE_CHAT_MESSAGE,
	HG_ROLE_SERVER_MESSAGE,
	HG_ROLE_ENTITY_UPDATES,
	HG_ROLE_SET_CHUNK,
	HG_ROLE_SET_SERVER_ACCESS,
	HG_ROLE_CONFIGURE_ICE_PEER,
	HG_ROLE_STREAM_OPEN,
	HG_ROLE_STREAM_OPEN_RESPONSE,

	HG_ROLE_COUNT
};

enum hg_role hg_role_of(const char *packet_name);
const char *hg_role_name(enum hg_role role);

static inline bool hg_role_is_login(enum hg_role role)
{
	return role >= HG_ROLE_CONNECT && role <= HG_ROLE_PASSWORD_REJECTED;
}

static inline bool hg_role_is_disconnect(enum hg_role role)
{
	return role >= HG_ROLE_DISCONNECT && role <= HG_ROLE_SERVER_DISCONNECT;
}
