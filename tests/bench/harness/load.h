/* The load generator: a server and its players, all on the calling thread, so that it takes one core at most.
 * It sends frames that were made beforehand, and compares every byte that arrives with what was sent. A
 * difference, a lost connection or a stall ends the program. */
#pragma once

#include "base/buf.h"
#include "decoders/schema/schema.h"
#include "net/net.h"

/* Each Connect holds this and the player's number, by which the server's end finds its player. */
#define LOAD_MARK "bench-"

enum lane { LANE_UP, LANE_DOWN, LANE_CHUNKS, LANES };

struct load_player {
	struct load *load;
	struct hg_link *client, *server;
	struct {
		struct hg_buf sent;
		size_t arrived;
	} lanes[LANES];
};

struct load {
	struct load_player *players;
	size_t count;
	size_t packets, bytes; /* sent so far, both ways */
	/* Optional. Some bytes have arrived on this lane. */
	void (*arrived)(void *user, size_t player, enum lane lane);
	void *user;

	/* private */
	uv_loop_t loop;
	struct hg_certificate *certificate;
	struct hg_listener *listener;
	struct hg_net *server_net, *client_net;
	uv_timer_t watchdog;
	size_t under_way, arrived_at_last_look;
};

/* Starts the server, and returns where it listens. */
const struct hg_url *load_init(struct load *load, size_t players);
void load_fini(struct load *load);

void load_dial(struct load *load, size_t player, const struct hg_url *url, const struct hg_schema *schema);
/* Whole frames. The server can send once the player's Connect has arrived. */
void load_send(struct load *load, size_t player, enum lane lane, struct hg_span frames);
size_t load_under_way(const struct load *load, size_t player, enum lane lane);

/* Runs until something has happened. */
void load_turn(struct load *load);
/* Runs until everything has arrived. */
void load_settle(struct load *load);
/* Runs, and calls `step` with 0 to count - 1 at this rate; step may be NULL. Returns how many of the calls
 * were over a tick late. */
size_t load_pace(struct load *load, size_t count, double per_s, void (*step)(void *user, size_t i),
		 void *user);
