/* A live client that plays one track. It joins and answers its server through game/client (client.c), and
 * sends the track's packets by a clock that runs only while it is in a world (playback.c).
 *
 * It joins with the captured version, language, skin and view radius, requests no assets, and accepts any
 * certificate. Voice is sent only over QUIC. A player who reconnects waits for their earlier connection to
 * end, and a referral ends a connection. A track without a valid name plays as `Player` and its number. */
#pragma once

#include "game/client.h"
#include "game/io/endpoint.h"
#include "game/io/host.h"
#include "game/profile.h"
#include "replay/scenario.h"

struct hg_replay_options {
	struct hg_url url;
	double speed;
	size_t copies;        /* of each track */
	const char *password; /* NULL for none */
};

enum hg_replay_client_stage { HG_REPLAY_WAITING, HG_REPLAY_CONNECTED, HG_REPLAY_GONE };

/* It must not move. */
struct hg_replay_client {
	const struct hg_track *track;
	const struct hg_replay_options *options;
	size_t copy; /* from 1 */
	struct hg_game_profile account;
	const struct hg_replay_client *earlier; /* the same player's connection before this one, or NULL */

	struct hg_endpoint_observer tap; /* optional; set it before the client dials */

	enum hg_replay_client_stage stage;
	bool joined;             /* it has been in the world */
	size_t sent, unsendable; /* counts of packets; voice is unsendable where it has no stream */
	uint64_t played_us;
	struct hg_answers answers; /* its ending is empty if the client left of its own accord */

	/* private */
	struct hg_endpoint endpoint;
	struct hg_client game;
	int64_t voice_stream;
	bool is_leaving;
	uint64_t now_us, progress_us, stalled_us;
	uint64_t busy_us; /* when the server last had packets to take, or said something in the chat */
	double allowance; /* packets that it may send at once */
};

void hg_replay_client_init(struct hg_replay_client *client, const struct hg_track *track,
			   const struct hg_replay_options *options, size_t copy);
void hg_replay_client_fini(struct hg_replay_client *client);
void hg_replay_client_dial(struct hg_replay_client *client, struct hg_host *host, uint64_t now_us);
/* Call it often once it has dialled: it sends what is due, and leaves after the last of it. */
void hg_replay_client_step(struct hg_replay_client *client, uint64_t now_us);
/* Says goodbye and closes, if it is connected. */
void hg_replay_client_leave(struct hg_replay_client *client);

/* These are shared by client.c and playback.c. A NULL type sends nothing. */
void hg_replay_client_send(struct hg_replay_client *client, int64_t stream, const struct hg_packet_type *type,
			   const struct hg_value *value);
void hg_replay_client_give_up(struct hg_replay_client *client, const char *why);
void hg_replay_client_play(struct hg_replay_client *client, uint64_t elapsed_us);
