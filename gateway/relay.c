#include "gateway/relay.h"

#include "base/alloc.h"
#include "decoders/stream.h"

/* Nothing holds back what we inject ourselves, so past this much it is left out. */
enum { INJECT_BELOW_BYTES = 8 << 20 };

void hg_relay_fini(struct hg_relay *relay)
{
	free(relay->holds);
}

static int64_t target_stream(const struct hg_relay *relay, const struct hg_packet *packet)
{
	if (!hg_link_has_streams(relay->to))
		return HG_STREAM_DEFAULT;
	if (packet->injected || hg_link_has_streams(relay->from) || !packet->type)
		return packet->stream;
	return hg_stream_for(packet->type, packet->dir);
}

static void hold(struct hg_relay *relay, int64_t from, int64_t to)
{
	for (size_t i = 0; i < relay->hold_count; i++)
		if (relay->holds[i].from == from && relay->holds[i].to == to)
			return;
	HG_APPEND(relay->holds, relay->hold_count, (struct hg_relay_hold){ from, to });
	hg_link_pause(relay->from, from, true);
}

void hg_relay_write(struct hg_relay *relay, const struct hg_packet *packet)
{
	if (!relay->to)
		return;

	int64_t stream = target_stream(relay, packet);

	if (packet->injected && hg_link_queued(relay->to, stream) > INJECT_BELOW_BYTES)
		return;
	hg_link_write(relay->to, stream, packet->out);
	if (!packet->injected && hg_link_queued(relay->to, stream) > HG_RELAY_HIGH_BYTES)
		hold(relay, packet->stream, stream);
}

/* A link without streams can be held by several streams of the other, so those that remain pause it again. */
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
