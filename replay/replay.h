/* Plays a scenario against a server in insecure mode, on the caller's loop. */
#pragma once

#include "replay/client.h"

/* It must not move. */
struct hg_replay {
	struct hg_replay_client *clients; /* the first copy of every track, then the second... */
	size_t client_count;

	/* private */
	struct hg_replay_options options;
	struct hg_host host;
	uv_timer_t timer;
	uint64_t began_us;
	int64_t first_us;
	bool stopped;
};

/* The scenario has a track, and at most HG_REPLAY_MAX_CLIENTS with all copies. It outlives the replay, which
 * lets go of the loop when every client has gone, or when one fails before any has got in.
 * On failure there is nothing to finish. */
bool hg_replay_start(struct hg_replay *replay, uv_loop_t *loop, const struct hg_scenario *scenario,
		     const struct hg_replay_options *options, struct hg_error *err);
/* Ends it early. It may have ended already. */
void hg_replay_stop(struct hg_replay *replay);
/* Once the loop has ended. */
void hg_replay_fini(struct hg_replay *replay);

/* It did not get into the world, and its answers' ending says why. */
static inline bool hg_replay_client_has_failed(const struct hg_replay_client *client)
{
	return !client->joined && *client->answers.ending.text;
}
