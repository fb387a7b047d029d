#include "gateway/session/relay.h"

#include "base/alloc.h"
#include "base/blob.h"
#include "decoders/frame.h"
#include "decoders/stream.h"
#include "gateway/session/pacer.h"

enum {
	/* Nothing holds back what we inject ourselves, so past this much it is left out. */
	INJECT_BELOW_BYTES = 8 << 20,
	GIANT_BYTES = 4 << 20,
	SHARE_FROM_BYTES = 32 << 10,
	PACE_MS = 25,
	BACKLOG_MS = 250,
	/* In a hold, these stand for the pacer's queue, the budget, and the end of a frame that goes in
	   parts. */
	PACER = -1,
	ROOM = -2,
	FRAME_END = -3,
	/* This, less a stream's id, stands for the decoding that the stream waits for. */
	DECODING = -4,
};

struct hg_pacing {
	struct hg_timers *timers;
	struct hg_timer timer;
	struct hg_pacer pacer;
	bool finished; /* the stream ends after what is held */
};

void hg_relay_fini(struct hg_relay *relay)
{
	if (relay->pacing) {
		hg_pacer_fini(&relay->pacing->pacer);
		hg_timer_stop(&relay->pacing->timer);
		free(relay->pacing);
	}
	free(relay->holds);
	hg_buf_fini(&relay->deferred);
	*relay = (struct hg_relay){ 0 };
}

void hg_relay_pace(struct hg_relay *relay, struct hg_timers *timers, int64_t sections_per_s)
{
	relay->pacing = HG_NEW(struct hg_pacing);
	hg_pacer_init(&relay->pacing->pacer, sections_per_s, hg_timers_now_ms(timers));
	relay->pacing->timers = timers;
}

bool hg_relay_forget_source(struct hg_relay *relay)
{
	if (relay->from)
		relay->from_had_streams = hg_link_has_streams(relay->from);
	relay->from = NULL;
	relay->hold_count = 0;
	return !relay->is_inside_frame;
}

void hg_relay_forget_target(struct hg_relay *relay)
{
	for (size_t i = 0; i < relay->hold_count; i++)
		hg_link_pause(relay->from, relay->holds[i].from, false);
	relay->hold_count = 0;
	relay->to = NULL;
}

static bool source_has_streams(const struct hg_relay *relay)
{
	return relay->from ? hg_link_has_streams(relay->from) : relay->from_had_streams;
}

static int64_t target_stream(const struct hg_relay *relay, const struct hg_packet *packet)
{
	if (!hg_link_has_streams(relay->to))
		return HG_STREAM_DEFAULT;
	if (packet->injected || source_has_streams(relay) || !packet->type)
		return packet->stream;
	return hg_stream_for(packet->type, packet->dir);
}

static void hold(struct hg_relay *relay, int64_t from, int64_t to)
{
	if (!relay->from)
		return;
	for (size_t i = 0; i < relay->hold_count; i++)
		if (relay->holds[i].from == from && relay->holds[i].to == to)
			return;
	HG_APPEND(relay->holds, relay->hold_count, (struct hg_relay_hold){ from, to });
	hg_link_pause(relay->from, from, true);
}

static size_t high_bytes(const struct hg_relay *relay)
{
	return *relay->is_tight ? HG_LINK_LOW_BYTES : HG_RELAY_HIGH_BYTES;
}

static bool must_defer(const struct hg_relay *relay, int64_t to)
{
	return relay->is_inside_frame && to == HG_STREAM_DEFAULT;
}

/* `body` is NULL, or a blob that has the frame's body. */
static void put(struct hg_relay *relay, int64_t to, struct hg_span frame, struct hg_blob *body)
{
	if (must_defer(relay, to)) {
		hg_buf_add(&relay->deferred, frame);
	} else if (body) {
		hg_link_write(relay->to, to, hg_span(frame.p, HG_FRAME_HEADER_BYTES));
		hg_link_write_blob(relay->to, to, body);
	} else {
		hg_link_write(relay->to, to, frame);
	}
}

static void forward(struct hg_relay *relay, int64_t from, int64_t to, struct hg_span frame,
		    struct hg_blob *body)
{
	put(relay, to, frame, body);
	if (must_defer(relay, to) && from != HG_STREAM_DEFAULT)
		hold(relay, from, FRAME_END);
	else if (hg_link_queued(relay->to, to) > high_bytes(relay))
		hold(relay, from, to);
}

void hg_relay_write_part(struct hg_relay *relay, struct hg_span bytes, bool is_last)
{
	if (!relay->to)
		return;
	relay->is_inside_frame = !is_last;
	hg_link_write(relay->to, HG_STREAM_DEFAULT, bytes);
	if (is_last) {
		hg_link_write(relay->to, HG_STREAM_DEFAULT, hg_buf_span(&relay->deferred));
		hg_buf_fini(&relay->deferred);
		hg_relay_drained(relay, FRAME_END);
	}
	if (hg_link_queued(relay->to, HG_STREAM_DEFAULT) > HG_LINK_LOW_BYTES)
		hold(relay, HG_STREAM_DEFAULT, HG_STREAM_DEFAULT);
}

void hg_relay_await_room(struct hg_relay *relay, int64_t stream)
{
	hold(relay, stream, ROOM);
}

void hg_relay_has_room(struct hg_relay *relay)
{
	hg_relay_drained(relay, ROOM);
}

void hg_relay_await_decoding(struct hg_relay *relay, int64_t stream, bool is_waiting)
{
	if (is_waiting)
		hold(relay, stream, DECODING - stream);
	else
		hg_relay_drained(relay, DECODING - stream);
}

static int64_t chunk_stream(const struct hg_link *link)
{
	return !link || hg_link_has_streams(link) ? HG_STREAM_CHUNKS : HG_STREAM_DEFAULT;
}

static void forward_chunks(void *user, struct hg_span frame)
{
	struct hg_relay *relay = user;

	forward(relay, chunk_stream(relay->from), chunk_stream(relay->to), frame, NULL);
}

/* A block's change waits behind the sections, so the server is to feel the pace early. Without streams that
 * would hold back its Pings too. */
static bool is_behind(const struct hg_relay *relay)
{
	const struct hg_pacer *pacer = &relay->pacing->pacer;

	return relay->from && hg_link_has_streams(relay->from) &&
	       (double)pacer->sections > pacer->per_s * BACKLOG_MS / 1000;
}

static void on_pace(void *user)
{
	struct hg_relay *relay = user;
	struct hg_pacer *pacer = &relay->pacing->pacer;

	hg_pacer_release(pacer, hg_timers_now_ms(relay->pacing->timers), forward_chunks, relay);
	if (pacer->bytes < HG_LINK_LOW_BYTES && !is_behind(relay))
		hg_relay_drained(relay, PACER);
	if (pacer->bytes)
		hg_timer_start(&relay->pacing->timer, relay->pacing->timers, PACE_MS, on_pace, relay);
	else if (relay->pacing->finished)
		hg_link_finish(relay->to, HG_STREAM_CHUNKS);
}

/* True if the pacer has kept the packet. */
static bool pace(struct hg_relay *relay, const struct hg_packet *packet)
{
	struct hg_pacing *pacing = relay->pacing;
	bool of_chunks = source_has_streams(relay)
				 ? packet->stream == HG_STREAM_CHUNKS
				 : packet->type && packet->type->channel == HG_CHANNEL_CHUNKS;
	bool is_section = packet->type && packet->type->role == HG_ROLE_SET_CHUNK;

	if (!of_chunks ||
	    !hg_pacer_hold(&pacing->pacer, packet->out, is_section, hg_timers_now_ms(pacing->timers)))
		return false;
	if (!hg_timer_is_running(&pacing->timer))
		hg_timer_start(&pacing->timer, pacing->timers, PACE_MS, on_pace, relay);
	if (pacing->pacer.bytes > high_bytes(relay) || is_behind(relay))
		hold(relay, packet->stream, PACER);
	return true;
}

/* The tables of a join would otherwise be copied into a megabyte of fresh pages for each player. */
static struct hg_blob *shared_body(const struct hg_packet *packet)
{
	return packet->shareable && packet->out.len >= SHARE_FROM_BYTES && packet->out.p == packet->frame.p
		       ? packet->shareable->blob
		       : NULL;
}

void hg_relay_write(struct hg_relay *relay, const struct hg_packet *packet)
{
	if (!relay->to)
		return;

	int64_t stream = target_stream(relay, packet);

	if (packet->out.len > GIANT_BYTES)
		relay->giant_bytes += packet->out.len;
	if (packet->injected) {
		if (hg_link_queued(relay->to, stream) + relay->deferred.len < INJECT_BELOW_BYTES)
			put(relay, stream, packet->out, NULL);
	} else if (!relay->pacing || !pace(relay, packet)) {
		forward(relay, packet->stream, stream, packet->out, shared_body(packet));
	}
}

size_t hg_relay_queued(const struct hg_relay *relay)
{
	return (relay->to ? hg_link_queued_in_all(relay->to) : 0) + relay->deferred.len +
	       (relay->pacing ? relay->pacing->pacer.bytes : 0);
}

size_t hg_relay_backlog(struct hg_relay *relay)
{
	size_t bytes = hg_relay_queued(relay);

	relay->giant_bytes = HG_MIN(relay->giant_bytes, bytes);
	return bytes - relay->giant_bytes;
}

/* One source can be held for several reasons, so those that remain pause it again. */
void hg_relay_drained(struct hg_relay *relay, int64_t stream)
{
	size_t kept = 0;

	for (size_t i = 0; i < relay->hold_count; i++) {
		if (relay->holds[i].to == stream)
			hg_link_pause(relay->from, relay->holds[i].from, false);
		else
			relay->holds[kept++] = relay->holds[i];
	}
	relay->hold_count = kept;
	for (size_t i = 0; i < kept; i++)
		hg_link_pause(relay->from, relay->holds[i].from, true);
}

void hg_relay_ended(struct hg_relay *relay, int64_t stream, bool reset, uint64_t code)
{
	if (!relay->to)
		return;
	if (reset)
		hg_link_reset(relay->to, stream, code);
	else if (stream == HG_STREAM_CHUNKS && relay->pacing && relay->pacing->pacer.bytes)
		relay->pacing->finished = true;
	else
		hg_link_finish(relay->to, stream);
}

void hg_relay_stopped(struct hg_relay *relay, int64_t stream, uint64_t code)
{
	if (relay->from)
		hg_link_stop(relay->from, stream, code);
	hg_relay_drained(relay, stream);
}
