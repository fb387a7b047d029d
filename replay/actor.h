/* A live client that plays one part. It gets into the world and answers its server by itself (actor.c),
 * and sends the part's cues by a clock that runs only while it is in a world (cues.c). */
#pragma once

#include "game/motion.h"
#include "replay/script.h"
#include "sim/endpoint.h"
#include "sim/host.h"
#include "sim/issuer.h"

struct hg_replay_options {
	struct hg_url url;
	double speed;
	size_t copies;        /* of each part */
	const char *password; /* NULL for none */
};

enum hg_actor_stage {
	HG_ACTOR_WAITING,
	HG_ACTOR_LOGGING_IN,
	HG_ACTOR_SETTING_UP,
	HG_ACTOR_ENTERING,
	HG_ACTOR_PLAYING,
	HG_ACTOR_GONE,
};

/* It must not move. */
struct hg_actor {
	const struct hg_part *part;
	const struct hg_replay_options *options;
	size_t copy; /* from 1 */
	struct hg_account account;
	const struct hg_actor *earlier; /* the same player's connection before this one, or NULL */

	struct hg_listening tap; /* optional; set it before the actor dials */

	enum hg_actor_stage stage;
	bool joined;             /* it has been in the world */
	size_t sent, unsendable; /* cues; the latter are voice, where there is no stream for it */
	uint64_t played_us;
	struct hg_answers answers; /* its ending is empty if the actor left of its own accord */

	/* private */
	struct hg_endpoint endpoint;
	const struct hg_packet_type *load_finished;
	struct hg_motion motion;
	struct hg_pose pose;
	int64_t own_id, voice_stream;
	bool has_own_id, is_leaving;
	uint64_t now_us, progress_us, stalled_us;
	uint64_t busy_us; /* when the server last had packets to take, or said something in the chat */
	double allowance; /* packets that it may send at once */
};

void hg_actor_init(struct hg_actor *actor, const struct hg_part *part,
		   const struct hg_replay_options *options, size_t copy);
void hg_actor_fini(struct hg_actor *actor);
void hg_actor_dial(struct hg_actor *actor, struct hg_host *host, uint64_t now_us);
/* Call it often once it has dialled: it sends what is due, and leaves after the last of it. */
void hg_actor_step(struct hg_actor *actor, uint64_t now_us);
/* Says goodbye and closes, if it is connected. */
void hg_actor_leave(struct hg_actor *actor);

/* Between actor.c and cues.c. */
/* Sends the pen's packet. */
void hg_actor_send(struct hg_actor *actor, int64_t stream);
void hg_actor_give_up(struct hg_actor *actor, const char *why);
void hg_actor_play(struct hg_actor *actor, uint64_t elapsed_us);
