/* Decides when each packet of a track is sent, while its client is in a world. */
#include "replay/client.h"

enum {
	/* The server allows 2000 a second and 500 at once. The rest is for packets that bunch up on the way.
	 */
	PACKETS_PER_S = 1800,
	BURST_PACKETS = 100,
	MAX_QUEUED_BYTES = 16 << 10,

	LINGER_US = 500000,      /* for the answers to the last packet */
	MAX_LINGER_US = 5000000, /* while the server is still at it */
	STALL_LIMIT_US = 60000000,
	LAST_VOICE_STREAM = HG_STREAM_VOICE * HG_LINK_MAX_STREAMS / 2,
};

static bool has_come(const struct hg_replay_client *client, int64_t time_us)
{
	return (double)time_us - (double)client->track->entered_us <=
	       (double)client->played_us * client->options->speed;
}

/* A relative teleport is acknowledged from where the packets have led. */
static void follow(struct hg_replay_client *client, const struct hg_timed_packet *packet)
{
	struct hg_view view;
	struct hg_error err;

	if (!hg_codec_check(client->endpoint.builder->codec, packet->type->type,
			    hg_span_skip(packet->frame, HG_FRAME_HEADER_BYTES), &view, &err))
		hg_motion_apply(&client->game.motion, view, &client->game.pose);
}

/* Each StreamOpen takes a new stream. A track that begins in mid-game may lack the first. */
static bool find_voice_stream(struct hg_replay_client *client, bool opens)
{
	if (!hg_link_has_streams(client->endpoint.link) ||
	    (opens && client->voice_stream == LAST_VOICE_STREAM))
		return false;
	if (opens) {
		client->voice_stream += HG_STREAM_VOICE;
	} else if (!client->voice_stream) {
		client->voice_stream = HG_STREAM_VOICE;

		struct hg_value *request = hg_endpoint_begin(&client->endpoint, "StreamOpen");

		hg_put_text(request, "type", "Voice");
		hg_replay_client_send(client, client->voice_stream, client->endpoint.builder->packet,
				      request);
	}
	return true;
}

static void send_packet(struct hg_replay_client *client, const struct hg_timed_packet *packet)
{
	enum hg_role role = packet->type ? packet->type->role : HG_ROLE_NONE;

	if (packet->is_voice && !find_voice_stream(client, role == HG_ROLE_STREAM_OPEN)) {
		client->unsendable++;
		return;
	}
	if (role == HG_ROLE_CLIENT_MOVEMENT)
		follow(client, packet);
	hg_endpoint_write(&client->endpoint, packet->is_voice ? client->voice_stream : HG_STREAM_DEFAULT,
			  packet->frame);
	client->allowance--;
	client->sent++;
	client->progress_us = client->now_us;
}

/* NULL after the last. */
static const struct hg_timed_packet *next_packet(const struct hg_replay_client *client)
{
	size_t done = client->sent + client->unsendable;

	return done < client->track->packet_count ? &client->track->packets[done] : NULL;
}

static bool is_backed_up(const struct hg_replay_client *client)
{
	return hg_endpoint_queued(&client->endpoint, HG_STREAM_DEFAULT) > MAX_QUEUED_BYTES;
}

void hg_replay_client_play(struct hg_replay_client *client, uint64_t elapsed_us)
{
	const struct hg_timed_packet *packet;

	client->played_us += elapsed_us;
	client->allowance =
		HG_MIN(client->allowance + (double)elapsed_us * PACKETS_PER_S / 1e6, BURST_PACKETS);
	while ((packet = next_packet(client)) && has_come(client, packet->time_us) &&
	       client->allowance >= 1 && client->endpoint.link && !is_backed_up(client))
		send_packet(client, packet);

	uint64_t idle_us = client->now_us - client->progress_us;

	if (is_backed_up(client)) {
		client->stalled_us += elapsed_us;
		client->progress_us = client->now_us;
		if (client->stalled_us > STALL_LIMIT_US)
			hg_replay_client_give_up(client, "the server has stopped reading");
		return;
	}
	client->stalled_us = 0;
	if (hg_endpoint_queued(&client->endpoint, HG_STREAM_DEFAULT))
		client->busy_us = client->now_us;
	if (!packet && has_come(client, client->track->last_us) && idle_us >= LINGER_US &&
	    (client->now_us - client->busy_us >= LINGER_US || idle_us >= MAX_LINGER_US))
		hg_replay_client_leave(client);
}
