/* A stand-in for the game's session service, with one server's account: HTTP on a loopback port, on a
 * thread of its own. Bots go to its issuer directly.
 *
 * It serves the key, grants, access tokens, new and renewed sessions, and the calls of `hygate login`,
 * which it approves at once. Except for the key and OAuth, a call needs the server's session token as its
 * bearer, or gets 403. A bad token or grant in the body gets 400. Tokens live for an hour. Grants and
 * sessions are signed tokens too, so it stores nothing for a player, and a grant can be redeemed more than
 * once. */
#pragma once

#include "sim/auth/issuer.h"

/* None of this changes while it runs. */
struct hg_sim_service {
	char url[32];
	struct hg_issuer *issuer;
	char *session_token, *identity_token; /* the server's first ones */

	/* private */
	struct hg_game_profile server;
	struct MHD_Daemon *daemon;
};

#define HG_SIM_SERVICE_ORIGIN "http://127.0.0.1:"

/* On a free port, with a new key. */
struct hg_sim_service *hg_sim_service_new(struct hg_error *err);
/* On this port, with the key of hg_issuer_new_shared(). */
struct hg_sim_service *hg_sim_service_new_shared(uint16_t port, struct hg_error *err);
void hg_sim_service_free(struct hg_sim_service *service);
