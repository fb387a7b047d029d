/* The demo: a session service, two servers and bots of every build on a loop of their own. The first bot says
 * a line that should be blocked and then one that should pass. After that the others take turns to change
 * worlds. */
#pragma once

#include <stdatomic.h>

#include "sim/auth/service.h"
#include "sim/faults.h"

#define HG_SCENE_BANNED_WORD "banned_word"
#define HG_SCENE_BANNED_LINE "Have you heard the " HG_SCENE_BANNED_WORD "?"
#define HG_SCENE_SECOND_WORLD "meadow"
#define HG_SCENE_CLEAN_LINE "Hello, everyone!"

struct hg_scene {
	struct hg_sim_service *service;
	struct hg_sim_server *server, *second_server;
	char password[HG_UUID_TEXT_BYTES]; /* the servers', which the bots do not know */
	size_t players;                    /* that were asked for */
	struct hg_bot **bots; /* those that have dialled, so fewer than asked for after an early end */
	size_t bot_count;

	unsigned faults; /* to plant for the first bot, a bit for each; set it before the play */

	atomic_bool interrupted; /* by SIGINT or SIGTERM, or by any thread that sets it */
	double seconds;          /* that it ran */
	bool spoken;             /* the first bot has said both lines */
	bool clean_arrived;      /* at the server */
	bool banned_arrived;     /* at the server */
	size_t listeners;        /* bots that got the clean line back */

	/* private */
	uv_loop_t loop;
	uv_timer_t timer;
	uv_signal_t signals[2];
	struct hg_bot_pool *pool;
	struct hg_sim_options world;
	struct hg_url gateway_url;
	uint64_t started_ns, limit_s;
	size_t moves_asked;
	double moved_s;
};

/* Binds the servers, and catches SIGINT and SIGTERM. A scene must not move. On failure there is nothing to
 * finish. */
bool hg_scene_init(struct hg_scene *scene, const struct hg_catalog *catalog, uint64_t seed,
		   struct hg_error *err);
/* Bots dial the gateway, play until the time is up or a signal comes, and leave. Once for a scene. */
void hg_scene_play(struct hg_scene *scene, const struct hg_url *gateway_url, size_t players,
		   uint64_t seconds);
void hg_scene_fini(struct hg_scene *scene);
