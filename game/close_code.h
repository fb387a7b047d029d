/* The codes with which the game closes a connection. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum hg_game_close {
	HG_GAME_NO_ERROR,
	HG_GAME_RATE_LIMITED,
	HG_GAME_AUTH_FAILED,
	HG_GAME_INVALID_VERSION,
	HG_GAME_TIMEOUT,
	HG_GAME_CLIENT_OUTDATED,
	HG_GAME_SERVER_OUTDATED,
	HG_GAME_CRASH,
};

/* From this ALPN version on, the reason phrase of a close is a serialised FormattedMessage. */
enum { HG_GAME_FORMATTED_CLOSE_VERSION = 3 };

/* The game's name for a code, or NULL if it has none. */
static inline const char *hg_game_close_name(uint64_t code)
{
	static const char *const names[] = { "NoError", "RateLimited",    "AuthFailed",     "InvalidVersion",
					     "Timeout", "ClientOutdated", "ServerOutdated", "Crash" };

	return code <= HG_GAME_CRASH ? names[code] : NULL;
}
