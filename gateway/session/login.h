/* The player's half of `--auth hytale`: to the player the gateway is the authenticated server. It takes the
 * login's packets, asks the session service, and says who the player has proved to be. No packet of it
 * reaches the server, so nothing that a player sends can change who the server takes them for. */
#pragma once

#include "decoders/schema/support.h"
#include "filters/conn.h"
#include "gateway/auth/auth_client.h"
#include "gateway/backends/upstream.h"

/* What a player is told when the operator has something to mend. */
#define HG_SERVER_TROUBLE "The server is not set up to let you in. Please tell its operator."

struct hg_login;

/* The login kicks the connection for a packet that is out of turn. For the rest its owner does. */
struct hg_login_events {
	/* A step has begun that should end with this. */
	void (*awaits)(void *user, const char *what);
	/* The identity token names this player, which proves nothing yet. False ends the login. */
	bool (*claims)(void *user, const struct hg_identity *identity);
	/* The player has proved it. After true they are sent the gateway's own proof, and the login is over.
	 */
	bool (*verified)(void *user, const struct hg_identity *identity);
	void (*unverified)(void *user, const char *reason, const char *cause);
};

/* What these point to lasts until the login is cancelled. */
struct hg_login_options {
	struct hg_conn *conn;
	struct hg_span certificate; /* the player's */
	struct hg_auth_client *auth;
	struct hg_thread *thread; /* the connection's */
	const struct hg_login_events *events;
	void *user;
};

struct hg_login *hg_login_new(const struct hg_login_options *options);
/* At any step: the login waits for nothing more. */
void hg_login_cancel(struct hg_login *login);
/* After that. Takes NULL. */
void hg_login_free(struct hg_login *login);

/* Takes a packet of the player's that may go no further. */
void hg_login_take(struct hg_login *login, const struct hg_packet *packet);
/* Who an upstream is to log in as, once the player is verified. It lasts as long as the login. */
const struct hg_upstream_player *hg_login_player(const struct hg_login *login);

/* Reports each step of the login, on either leg, that reads or writes what the schema lacks. */
void hg_login_check_support(struct hg_support *support);
