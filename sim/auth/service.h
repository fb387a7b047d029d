/* A stand-in for the game's session service, with one server's account: HTTP on a loopback port, on a
 * thread of its own. Bots go to its issuer directly. */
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
