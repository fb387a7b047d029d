/* An actor in the world: which cue leaves when. */
#include "replay/actor.h"

#include "decoders/stream.h"

enum {
	/* The server allows 2000 a second and 500 at once. The rest is for packets that bunch up on the way.
	 */
	PACKETS_PER_S = 1800,
	BURST_PACKETS = 100,
	MAX_QUEUED_BYTES = 16 << 10,

	LINGER_US = 500000,      /* for the answers to the last cue */
	MAX_LINGER_US = 5000000, /* while the server is still at it */
	STALL_LIMIT_US = 60000000,
	LAST_VOICE_STREAM = HG_STREAM_VOICE * HG_LINK_MAX_STREAMS / 2,
};

static bool has_come(const struct hg_actor *actor, int64_t time_us)
{
	return (double)time_us - (double)actor->part->entered_us <=
	       (double)actor->played_us * actor->options->speed;
}

/* A relative teleport is acknowledged from where the cues have led. */
static void follow(struct hg_actor *actor, const struct hg_cue *cue)
{
	struct hg_view view;
	struct hg_error err;

	if (!hg_codec_check(actor->endpoint.pen->codec, cue->type->type,
			    hg_span_skip(cue->frame, HG_FRAME_HEADER_BYTES), &view, &err))
		hg_motion_apply(&actor->motion, view, &actor->pose);
}

/* Each StreamOpen takes a new stream. A part that begins in mid-game may lack the first. */
static bool find_voice_stream(struct hg_actor *actor, bool opens)
{
	if (!hg_link_has_streams(actor->endpoint.link) || (opens && actor->voice_stream == LAST_VOICE_STREAM))
		return false;
	if (opens) {
		actor->voice_stream += HG_STREAM_VOICE;
	} else if (!actor->voice_stream) {
		actor->voice_stream = HG_STREAM_VOICE;
		hg_put_text(hg_endpoint_begin(&actor->endpoint, "StreamOpen"), "type", "Voice");
		hg_actor_send(actor, actor->voice_stream);
	}
	return true;
}

static void send_cue(struct hg_actor *actor, const struct hg_cue *cue)
{
	enum hg_role role = cue->type ? cue->type->role : HG_ROLE_NONE;

	if (cue->is_voice && !find_voice_stream(actor, role == HG_ROLE_STREAM_OPEN)) {
		actor->unsendable++;
		return;
	}
	if (role == HG_ROLE_CLIENT_MOVEMENT)
		follow(actor, cue);
	hg_endpoint_write(&actor->endpoint, cue->is_voice ? actor->voice_stream : HG_STREAM_DEFAULT,
			  cue->frame);
	actor->allowance--;
	actor->sent++;
	actor->progress_us = actor->now_us;
}

/* NULL after the last. */
static const struct hg_cue *next_cue(const struct hg_actor *actor)
{
	size_t done = actor->sent + actor->unsendable;

	return done < actor->part->cue_count ? &actor->part->cues[done] : NULL;
}

static bool is_backed_up(const struct hg_actor *actor)
{
	return hg_endpoint_queued(&actor->endpoint, HG_STREAM_DEFAULT) > MAX_QUEUED_BYTES;
}

void hg_actor_play(struct hg_actor *actor, uint64_t elapsed_us)
{
	const struct hg_cue *cue;

	actor->played_us += elapsed_us;
	actor->allowance = HG_MIN(actor->allowance + (double)elapsed_us * PACKETS_PER_S / 1e6, BURST_PACKETS);
	while ((cue = next_cue(actor)) && has_come(actor, cue->time_us) && actor->allowance >= 1 &&
	       actor->endpoint.link && !is_backed_up(actor))
		send_cue(actor, cue);

	uint64_t idle_us = actor->now_us - actor->progress_us;

	if (is_backed_up(actor)) {
		actor->stalled_us += elapsed_us;
		actor->progress_us = actor->now_us;
		if (actor->stalled_us > STALL_LIMIT_US)
			hg_actor_give_up(actor, "the server has stopped reading");
		return;
	}
	actor->stalled_us = 0;
	if (hg_endpoint_queued(&actor->endpoint, HG_STREAM_DEFAULT))
		actor->busy_us = actor->now_us;
	if (!cue && has_come(actor, actor->part->last_us) && idle_us >= LINGER_US &&
	    (actor->now_us - actor->busy_us >= LINGER_US || idle_us >= MAX_LINGER_US))
		hg_actor_leave(actor);
}
