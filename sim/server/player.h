/* The inside of the stand-in server, shared by server.c, join.c, play.c and faults.c. */
#pragma once

#include "game/server.h"
#include "sim/server/chunks.h"
#include "sim/server/server.h"
#include "sim/server/tracker.h"

/* From hytale/3 on, play begins with a teleport. */
enum { HG_SIM_FIRST_TELEPORT_VERSION = 3, HG_SIM_BURST_PACKETS = 500 };

/* The faults against one player. */
struct hg_sim_fault_plan {
	struct hg_bot *bot; /* NULL in the plan that applies to every player */
	unsigned pending;
	uint64_t stall_end_tick;
	struct hg_sim_entity_layout layout;
};

struct hg_sim_player {
	struct hg_sim_server *server;
	struct hg_endpoint endpoint;
	size_t schema_index; /* where its schema is in the catalog */
	struct hg_game_server game;
	struct hg_rng rng;
	uint64_t bucket_ms, bucket_packets; /* the rate limit: how much of a burst was used, and when */

	bool muted;
	int view_radius;
	struct hg_sim_entity *entity; /* NULL until it is in the world */
	struct hg_sim_visible_set visible;
	struct hg_sim_loaded_chunks loaded;
	struct hg_sim_fault_plan common_plan;
};

struct hg_sim_server {
	struct hg_sim_options options;
	struct hg_sim_totals totals;
	struct hg_host host;
	struct hg_listener *listener;
	uint64_t ready_ms; /* the loop's time at which it has booted */
	struct hg_rng rng;
	uint8_t world_uuid[HG_UUID_BYTES];
	struct hg_buf *tables; /* by schema_index */
	struct hg_sim_tracker *tracker;
	struct hg_sim_chunks *chunks;
	struct hg_sim_player *players[HG_SIM_MAX_PLAYERS]; /* closed ones stay until the next tick */
	size_t player_count;
	struct hg_sim_fault_plan *plans; /* the faults that were asked for, by player */
	size_t plan_count;
};

/* server.c */
void hg_sim_violation(struct hg_sim_player *player, const char *what);
/* Writes a packet once for each build, and sends it to everyone in the world. */
void hg_sim_broadcast(struct hg_sim_server *server, const char *name,
		      void (*put)(struct hg_value *packet, const void *what), const void *what);

/* join.c */
extern const struct hg_server_hooks hg_sim_join_hooks;
void hg_sim_leave(struct hg_sim_player *player);

/* faults.c. Just before the player is sent their own entity. */
void hg_sim_faults_enter(struct hg_sim_player *player);
/* Commits those that are due. False if none was ever planted for this player. */
bool hg_sim_faults_tick(struct hg_sim_player *player);

/* play.c. Acts on a packet that game/server has found valid. */
void hg_sim_play_take(struct hg_sim_player *player, const struct hg_arrival *in);
/* Now and then teleports the player. This changes the world, so it comes before anyone is told of a tick. */
void hg_sim_play_disturb(struct hg_sim_player *player);
void hg_sim_play_tick(struct hg_sim_player *player);
