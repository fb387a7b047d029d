/* The stand-in server and bots on a loop of their own, with each connection tapped: a capture of a game,
 * with its secrets embedded. Logins are insecure, so it holds no token.
 *
 * It needs no privileges, because each of its up to 254 bots dials a relay on loopback (tap.h). Payloads
 * and times are real, and the IP, UDP and TCP headers are made up (reel.h): bot N is 192.0.2.N, and the
 * server is 198.51.100.1:5520. `make samples` writes a capture for each scene of
 * tests/samples/make_samples.c, and T=NAME picks one. */
#pragma once

#include "sim/bots/bot.h"
#include "sim/server/server.h"
#include "tests/support/captures/tap.h"

struct hg_studio {
	struct hg_reel reel;
	struct hg_sim_server *server;
	struct hg_bot *bots[HG_REEL_MAX_CLIENTS];
	size_t bot_count;

	/* private */
	uv_loop_t loop;
	struct hg_bot_pool *crowd;
	struct hg_wiretap *taps[HG_REEL_MAX_CLIENTS];
	uint64_t seed;
};

/* A studio must not move. On failure there is nothing to finish. */
bool hg_studio_init(struct hg_studio *studio, const struct hg_sim_options *world, FILE *capture,
		    struct hg_error *err);
/* The bots leave. False if anyone saw a violation or was cut off, or if the capture could not be written. */
bool hg_studio_fini(struct hg_studio *studio, struct hg_error *err);

/* Returns once the bot plays. The options' url and seed are filled in here. */
struct hg_bot *hg_studio_join(struct hg_studio *studio, struct hg_bot_options options, struct hg_error *err);
void hg_studio_play(struct hg_studio *studio, uint64_t ms);
