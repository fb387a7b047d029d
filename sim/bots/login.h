/* A bot's login, from Connect until set-up begins. With an issuer it is that of a release client, which
 * plays only on a server that has proved itself. Without one, it is for a server in insecure mode. */
#pragma once

#include "game/io/endpoint.h"
#include "sim/auth/issuer.h"

struct hg_bot_login {
	struct hg_game_profile account;
	const char *password;           /* or NULL */
	const struct hg_issuer *issuer; /* or NULL */
	struct hg_span certificate;     /* the bot's own */

	/* private */
	enum { HG_BOT_AWAITS_GRANT, HG_BOT_AWAITS_PROOF, HG_BOT_TRUSTS } trust;
	bool challenged;
};

enum hg_bot_step {
	HG_BOT_GOES_ON,
	HG_BOT_GIVES_UP,
	HG_BOT_OBJECTS, /* it gives up, and the server is at fault */
};

void hg_bot_login_start(const struct hg_bot_login *login, struct hg_endpoint *endpoint);
/* Takes a packet whose role is part of the login, or the WorldSettings that ends it. */
enum hg_bot_step hg_bot_login_take(struct hg_bot_login *login, struct hg_endpoint *endpoint,
				   const struct hg_arrival *in, struct hg_error *err);
/* Sets the packet's `skin`, if it has one. A bot's haircut is its name, so that skins can be told apart. */
void hg_bot_login_put_skin(const struct hg_bot_login *login, struct hg_value *packet);
