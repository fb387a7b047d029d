/* The inside of the stand-in server, shared by server.c, join.c, play.c and faults.c. */
#pragma once

#include "base/text.h"
#include "decoders/password.h"
#include "sim/server/chunks.h"
#include "sim/server/server.h"
#include "sim/server/tracker.h"

/* Named for what the server is waiting for. */
enum hg_sim_stage {
	HG_SIM_CONNECT,
	HG_SIM_OPTIONS,
	HG_SIM_PASSWORD,
	HG_SIM_ASSET_REQUEST,
	HG_SIM_END_OF_SETUP,
	HG_SIM_READY_FOR_CHUNKS,
	HG_SIM_READY_FOR_GAMEPLAY,
	HG_SIM_PLAYING,
};

/* From hytale/3 on, the reason of a close is a FormattedMessage, play begins with a teleport, and teleport
 * ids count on instead of starting again. */
enum { HG_SIM_MODERN_VERSION = 3 };

enum {
	HG_SIM_CHALLENGE_BYTES = 32,
	HG_SIM_PONG_TYPES = 3,
	HG_SIM_OPEN_PINGS = 64,
	HG_SIM_BURST_PACKETS = 500
};

struct hg_sim_pings {
	struct {
		int32_t id;
		uint64_t sent_ns;
	} ring[HG_SIM_OPEN_PINGS];
	uint64_t sent, answered[HG_SIM_PONG_TYPES];
	int32_t last_us[HG_SIM_PONG_TYPES];
};

/* The faults against one player. */
struct hg_sim_fault_plan {
	struct hg_bot *bot; /* NULL for those that everyone gets */
	unsigned pending;
	uint64_t stall_end_tick;
	struct hg_sim_entity_layout layout;
};

struct hg_sim_player {
	struct hg_sim_server *server;
	struct hg_endpoint endpoint;
	size_t schema_index; /* where its schema is in the catalog */
	char name[HG_SIM_NAME_BYTES];
	uint8_t uuid[HG_UUID_BYTES];
	struct hg_rng rng;

	enum hg_sim_stage stage;
	uint64_t stage_tick; /* when the stage began; in play, when the last packet came */
	uint8_t challenge[HG_SIM_CHALLENGE_BYTES];
	int wrong_passwords;
	uint64_t bucket_ms, bucket_packets; /* the rate limit: how much of a burst was used, and when */

	bool muted;
	int view_radius;
	struct hg_sim_entity *entity; /* NULL until it is in the world */
	struct hg_sim_visible_set visible;
	struct hg_sim_loaded_chunks loaded;
	struct hg_sim_pings pings;
	struct hg_sim_fault_plan common_plan;
	struct {
		bool open;
		bool may_miss; /* a planted fault, so no violation */
		uint8_t id, count;
		struct hg_point to;
	} teleport;
};

struct hg_sim_server {
	struct hg_sim_options options;
	struct hg_sim_totals totals;
	struct hg_host host;
	struct hg_listener *listener;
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
void hg_sim_violation(struct hg_sim_player *player, const char *format, ...) HG_PRINTF(2);
/* Writes a packet once for each build, and sends it to everyone in the world. */
void hg_sim_broadcast(struct hg_sim_server *server, const char *name,
		      void (*put)(struct hg_value *packet, const void *what), const void *what);

/* join.c. False if the packet is no step of the join at this stage. */
bool hg_sim_join_take(struct hg_sim_player *player, const struct hg_arrival *in);
void hg_sim_join_tick(struct hg_sim_player *player);
void hg_sim_leave(struct hg_sim_player *player);

/* faults.c. Just before the player is sent their own entity. */
void hg_sim_faults_enter(struct hg_sim_player *player);
/* Commits those that are due. False if none was ever planted for this player. */
bool hg_sim_faults_tick(struct hg_sim_player *player);

/* play.c. False if the packet has no place in a world. */
bool hg_sim_play_take(struct hg_sim_player *player, const struct hg_arrival *in);
/* Now and then teleports the player. This changes the world, so it comes before anyone is told of a tick. */
void hg_sim_play_disturb(struct hg_sim_player *player);
void hg_sim_play_tick(struct hg_sim_player *player);
void hg_sim_take_view_radius(struct hg_sim_player *player, struct hg_view packet);
