/* A small network on a rig: two stand-in servers behind the real binary, and verified bots of every build
 * that follow referrals. The gateway has its default limits. A bot that loses its game fails the test. */
#pragma once

#include "tests/support/rig.h"

enum network_world { MAIN, SECOND, WORLDS }; /* the backends `main` and `second` */

struct network {
	struct rig *rig;
	struct hg_bot **bots;
	size_t bot_count;

	/* private */
	struct hg_url door, urls[WORLDS];
	struct hg_sim_server *servers[WORLDS]; /* NULL while it is stopped */
	size_t log_at_start[WORLDS];
	uv_loop_t loops[WORLDS]; /* A server can be freed only once its loop has ended. */
	uv_timer_t pump;
};

/* Returns once all the bots play on MAIN. */
struct network *network_start(size_t bots);
void network_stop(struct network *network);

void network_stop_server(struct network *network, enum network_world world);
void network_start_server(struct network *network, enum network_world world, unsigned boot_ms);
/* Waits until the gateway has found a server up that it had found down. */
void network_await_up(struct network *network, enum network_world world);
/* Waits until every bot plays there. */
void network_await_all(struct network *network, enum network_world world);
/* Every bot says the line, which must take it there. */
void network_move_all(struct network *network, const char *line, enum network_world world);
uint64_t network_moves(const struct network *network);
