/* A bot's credentials and its game client. With an issuer it logs in as a release client does, and plays only
 * on a server that has proved itself. Without one, it needs a server in insecure mode. */
#pragma once

#include "game/client.h"
#include "game/io/endpoint.h"
#include "sim/auth/issuer.h"

/* Set the public fields and zero the rest. It must not move once it has started. */
struct hg_bot_login {
	struct hg_game_profile account;
	const char *password;               /* or NULL */
	const struct hg_issuer *issuer;     /* or NULL */
	struct hg_span certificate;         /* the bot's own */
	const struct hg_referral *referral; /* or NULL; read during hg_bot_login_start() only */
	/* Optional; see hg_client_hooks. Its `user` is this struct. */
	void (*teleported)(void *user, int64_t id, struct hg_point to);

	struct hg_client client;
	struct hg_error distrust; /* the reason for HG_CLIENT_UNTRUSTED */

	/* private */
	struct hg_endpoint *endpoint;
	struct hg_client_hooks hooks;
	uint8_t skin[256];
};

/* Sends Connect. The server's packets then go to hg_client_take(). */
void hg_bot_login_start(struct hg_bot_login *login, struct hg_endpoint *endpoint, uint64_t now_us);
