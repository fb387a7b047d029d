/* The heartbeat that keeps a server on the official list. It runs on the auth client's thread, because it is
 * sent with the gateway's own session. */
#pragma once

#include "gateway/auth/auth_client.h"

/* The strings must outlive the heartbeat. */
struct hg_heartbeat_options {
	const char *url, *token;
	/* Called on the auth client's thread. Gives the game's version, and whether anyone could play now. */
	bool (*describe)(void *user, char *version, size_t size);
	void *user;
};

/* Sends one at once, and then one each minute. Both calls wait for the auth client's thread. */
struct hg_heartbeat *hg_heartbeat_start(struct hg_auth_client *client,
					const struct hg_heartbeat_options *options);
/* Call this before hg_auth_client_free(). It frees the heartbeat. */
void hg_heartbeat_stop(struct hg_heartbeat *heartbeat);
