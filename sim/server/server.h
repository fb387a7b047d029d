/* A stand-in for a game server in insecure mode, with one seeded world that players of every build of a
 * catalog share. It lives on the caller's loop.
 *
 * It holds up to 1,024 players and 20,000 creatures. The login, the join's order, pings and teleports come
 * from game/server.h. At the join it sends the id tables, an inventory and a map tile, and then the
 * terrain of 32 by 32 columns, nearest first, 4 a tick unless the stream is backed up. At 30 ticks a
 * second it sends each entity in full as it enters the view, and then its changes, with effects for one
 * that is hurt. It pings each second, edits a block every 20 ticks and teleports each player about every
 * 20 s. The seed decides the terrain and the creatures' paths. Tables, columns and updates are encoded
 * once for each build.
 *
 * A violation is a packet that is malformed, out of its stage, on the wrong stream or in the wrong
 * direction; a Pong out of order; a wrong teleport acknowledgement; a position that is not finite; an
 * empty chat line; or more than 2,000 packets a second, with bursts of 500. The server counts them and
 * keeps the first one's text. */
#pragma once

#include "game/io/endpoint.h"
#include "game/io/host.h"
#include "sim/violations.h"

enum { HG_SIM_MAX_PLAYERS = 1024, HG_SIM_MAX_CREATURES = 20000, HG_SIM_MAX_VIEW_RADIUS = 32 };

struct hg_sim_server;
struct hg_sim_player;

/* What these point to outlives the server. */
struct hg_sim_options {
	const struct hg_catalog *catalog;
	struct hg_url url;
	uint64_t seed;
	const char *password; /* NULL for no challenge */
	unsigned creatures;
	double moving_share;  /* of the creatures, in any one tick */
	unsigned view_radius; /* the most that a player gets, in chunks */
	bool quiet;           /* sends a player nothing after the join, and times nobody out */
	bool lenient;         /* counts a violation, but keeps the connection */
	unsigned faults;      /* for every player, a bit for each; none of HG_FAULTS_OF_BOTS (sim/faults.h) */
	unsigned boot_ms;     /* for so long it refuses everyone as booting */
	struct hg_secrets secrets;

	/* Optional. Hears of each connection before its first packet, so that it can tap it. */
	void (*accepted)(void *user, struct hg_sim_player *player);
	void *user;
};

struct hg_sim_totals {
	uint64_t joins, movements, chat_lines, pongs, teleports_acknowledged;
	struct hg_violations violations;
};

/* A small, lively world on a free loopback port, over QUIC. */
struct hg_sim_options hg_sim_defaults(const struct hg_catalog *catalog);

struct hg_sim_server *hg_sim_server_new(uv_loop_t *loop, const struct hg_sim_options *options,
					struct hg_error *err);
/* Disconnects everyone as the stock server does. It lets go of the loop once they are through closing. */
void hg_sim_server_stop(struct hg_sim_server *server);
/* After it was stopped and the loop has ended. */
void hg_sim_server_free(struct hg_sim_server *server);

/* With the port that was bound. */
const struct hg_url *hg_sim_server_url(const struct hg_sim_server *server);
const struct hg_sim_totals *hg_sim_server_totals(const struct hg_sim_server *server);
/* One that has closed counts until the next tick. */
size_t hg_sim_server_connections(const struct hg_sim_server *server);
/* Those of them that have come through the whole join. */
size_t hg_sim_server_playing(const struct hg_sim_server *server);
/* So far. A busy loop leaves some out. */
uint64_t hg_sim_server_ticks(const struct hg_sim_server *server);

/* A player is valid until its endpoint closes. */
struct hg_endpoint *hg_sim_player_endpoint(struct hg_sim_player *player);
/* Whether it has come through the whole join. */
bool hg_sim_player_is_playing(const struct hg_sim_player *player);
/* From now on it is sent nothing unasked and is not timed out, as in a quiet world. */
void hg_sim_player_mute(struct hg_sim_player *player);
void hg_sim_player_ping(struct hg_sim_player *player);
/* Whether a Ping still lacks one of its three answers. */
bool hg_sim_player_owes_pong(const struct hg_sim_player *player);
/* Does nothing while an earlier teleport is unacknowledged. */
void hg_sim_player_teleport(struct hg_sim_player *player, double x, double z);
/* Sends the build's disconnect packet, and closes. */
void hg_sim_player_kick(struct hg_sim_player *player, enum hg_game_close code, const char *reason);
