/* What the stand-in server, a pool of bots and a replay each need on their loop: a certificate, a net, a
 * packet builder, and 30 ticks a second. */
#pragma once

#include "game/builder.h"
#include "net/net.h"

enum { HG_TICKS_PER_S = 30, HG_TICK_US = 1000000 / HG_TICKS_PER_S };

struct hg_host {
	struct hg_certificate *certificate;
	struct hg_net *net;
	struct hg_builder builder;
	uint64_t ticks; /* so far. Those that a busy loop misses are left out, not made up for */

	/* private */
	uv_timer_t timer;
	uint64_t started_ms;
	void (*tick)(void *user);
	void *user;
};

/* On failure there is nothing to stop or finish. */
bool hg_host_init(struct hg_host *host, uv_loop_t *loop, struct hg_secrets secrets, void (*tick)(void *user),
		  void *user, struct hg_error *err);
/* Once every link is closed. */
void hg_host_stop(struct hg_host *host);
/* Once the loop has ended. */
void hg_host_fini(struct hg_host *host);
