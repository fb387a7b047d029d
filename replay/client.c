#include "replay/client.h"

#include <inttypes.h>
#include <stdio.h>

#include "decoders/password.h"
#include "decoders/stream.h"

enum {
	VIEW_BLOCKS = 192,
	LOGIN_LIMIT_S = 20,
	JOIN_LIMIT_S = 120,
	/* A server stops waiting for readyForGameplay after 10 s. */
	OWN_ENTITY_LIMIT_S = 5,
	FORMATTED_CLOSE_VERSION = 3,
};

#define INSECURE_HINT "start it with --auth-mode insecure"

static void enter(struct hg_replay_client *client, enum hg_replay_client_stage stage)
{
	if (client->stage != HG_REPLAY_GONE)
		client->stage = stage;
	client->progress_us = client->now_us;
	/* Copies are there for load, which decoding their chunks would take from the server. */
	client->endpoint.skim = stage == HG_REPLAY_PLAYING && client->copy > 1;
}

static struct hg_value *begin(struct hg_replay_client *client, enum hg_role role)
{
	return hg_builder_begin(client->endpoint.builder, client->track->schema->by_role[role]);
}

/* Not hg_endpoint_send(), which aborts on what does not encode: a recording may bring any schema. */
void hg_replay_client_send(struct hg_replay_client *client, int64_t stream)
{
	struct hg_builder *builder = client->endpoint.builder;
	struct hg_buf frame = { 0 };
	struct hg_error err;

	if (!builder->packet || !client->endpoint.link)
		return;
	client->allowance--;
	if (hg_codec_frame_value(builder->codec, builder->packet, builder->value, &frame, &err)) {
		hg_endpoint_write(&client->endpoint, stream, hg_buf_span(&frame));
	} else {
		hg_error_set(&client->answers.ending, "cannot write a %s with this schema: %s",
			     builder->packet->name, err.text);
		hg_endpoint_close(&client->endpoint, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	}
	hg_buf_fini(&frame);
}

static void reply(struct hg_replay_client *client)
{
	hg_replay_client_send(client, HG_STREAM_DEFAULT);
}

static void borrow(struct hg_value *packet, struct hg_view from, const char *field)
{
	struct hg_view view = hg_view_get(from, field);

	if (hg_view_present(view))
		hg_value_set_view(hg_value_get(packet, field), view);
}

void hg_replay_client_leave(struct hg_replay_client *client)
{
	if (!client->endpoint.link)
		return;

	struct hg_value *goodbye = begin(client, HG_ROLE_CLIENT_DISCONNECT);

	if (!goodbye)
		goodbye = begin(client, HG_ROLE_DISCONNECT);
	client->is_leaving = true;
	hg_put_text(goodbye, "reason", "PlayerLeave");
	borrow(goodbye, client->track->goodbye, "reason");
	borrow(goodbye, client->track->goodbye, "type");
	reply(client);
	hg_endpoint_close(&client->endpoint, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
}

void hg_replay_client_give_up(struct hg_replay_client *client, const char *why)
{
	hg_error_set(&client->answers.ending, "%s", why);
	hg_replay_client_leave(client);
}

/* Sends the packet with whichever of these fields it has. */
static void introduce(struct hg_replay_client *client, struct hg_value *packet)
{
	hg_put_bytes(packet, "uuid", hg_span(client->account.uuid, HG_UUID_BYTES));
	hg_put_text(packet, "username", client->account.name);
	if (hg_view_present(client->track->skin))
		hg_value_set_view(hg_value_get(packet, "skin"), client->track->skin);
	reply(client);
}

static void answer_challenge(struct hg_replay_client *client, struct hg_view challenge)
{
	uint8_t hash[HG_PASSWORD_ANSWER_BYTES];

	if (!hg_view_present(challenge))
		return;
	if (!client->options->password) {
		hg_replay_client_give_up(client, "the server asks for a password; give --password-file");
		return;
	}
	hg_password_answer(hg_view_bytes(challenge), client->options->password, hash);
	hg_put_bytes(begin(client, HG_ROLE_PASSWORD_RESPONSE), "hash", hg_span(hash, sizeof hash));
	reply(client);
}

static void take_login(struct hg_replay_client *client, const struct hg_arrival *in)
{
	switch (in->packet->role) {
	case HG_ROLE_REQUEST_INSECURE_OPTIONS:
		introduce(client, begin(client, HG_ROLE_INSECURE_OPTIONS));
		break;
	case HG_ROLE_CONNECT_ACCEPT:
		answer_challenge(client, hg_view_get(in->view, "passwordChallenge"));
		break;
	case HG_ROLE_PASSWORD_REJECTED:
		hg_replay_client_give_up(client, "the server rejects the password");
		break;
	case HG_ROLE_AUTH_GRANT:
		hg_replay_client_give_up(client, "the server authenticates its players; " INSECURE_HINT);
		break;
	case HG_ROLE_WORLD_SETTINGS:
		enter(client, HG_REPLAY_SETTING_UP);
		/* Present and empty, since an absent list asks for every asset. */
		hg_value_get(hg_endpoint_begin(&client->endpoint, "RequestAssets"), "assets");
		reply(client);
		break;
	default:
		break;
	}
}

static void finish_setup(struct hg_replay_client *client)
{
	struct hg_value *radius = hg_endpoint_begin(&client->endpoint, "ViewRadius");

	hg_put_int(radius, "value", VIEW_BLOCKS);
	borrow(radius, client->track->view_radius, "value");
	reply(client);

	struct hg_value *last = hg_endpoint_begin(&client->endpoint, "SetupFinalize");

	introduce(client, last ? last : hg_endpoint_begin(&client->endpoint, "PlayerOptions"));
}

static void get_ready(struct hg_replay_client *client, enum hg_replay_client_stage stage)
{
	hg_put_bool(begin(client, HG_ROLE_CLIENT_READY),
		    stage == HG_REPLAY_PLAYING ? "readyForGameplay" : "readyForChunks", true);
	reply(client);
	enter(client, stage);
	client->joined |= stage == HG_REPLAY_PLAYING;
}

static void look_for_self(struct hg_replay_client *client, struct hg_view entity_updates)
{
	struct hg_view position = hg_motion_position_of(entity_updates, client->own_id);

	if (!hg_view_present(position))
		return;
	client->pose.at = hg_motion_position(&client->motion, position);
	get_ready(client, HG_REPLAY_PLAYING);
}

/* Once with each type of Pong, in the order of their numbers. */
static void answer_ping(struct hg_replay_client *client, struct hg_view ping)
{
	const struct hg_type *types = hg_schema_type(client->track->schema, "PongType");

	for (size_t i = 0; types && i < types->choice_count; i++) {
		struct hg_value *pong = begin(client, HG_ROLE_PONG);

		borrow(pong, ping, "id");
		borrow(pong, ping, "time");
		hg_put_text(pong, "type", types->choices[i].name);
		reply(client);
	}
}

/* The lowest three bits of both masks stand for x, y and z. A build without them reads as zero. */
static double teleported(struct hg_view teleport, unsigned axis, double from, double to)
{
	if ((uint64_t)hg_view_int(hg_view_get(teleport, "ignoredTransformFields")) >> axis & 1)
		return from;
	return (uint64_t)hg_view_int(hg_view_get(teleport, "relativeTransformFields")) >> axis & 1 ? from + to
												   : to;
}

static void answer_teleport(struct hg_replay_client *client, struct hg_view teleport)
{
	struct hg_view position = hg_view_get(teleport, "modelTransform.position");
	struct hg_point *at = &client->pose.at, to = hg_motion_position(&client->motion, position);
	struct hg_value *movement = begin(client, HG_ROLE_CLIENT_MOVEMENT);

	if (hg_view_present(position))
		*at = (struct hg_point){ teleported(teleport, 0, at->x, to.x),
					 teleported(teleport, 1, at->y, to.y),
					 teleported(teleport, 2, at->z, to.z) };
	hg_motion_put_position(&client->motion, hg_value_get(movement, "absolutePosition"), *at);
	borrow(hg_value_get(movement, "teleportAck"), teleport, "teleportId");
	reply(client);
}

static void take_world(struct hg_replay_client *client, const struct hg_arrival *in)
{
	switch (in->packet->role) {
	case HG_ROLE_JOIN_WORLD:
		client->has_own_id = false;
		get_ready(client, HG_REPLAY_ENTERING);
		break;
	case HG_ROLE_SET_CLIENT_ID:
		client->own_id = hg_view_int(hg_view_get(in->view, "clientId"));
		client->has_own_id = true;
		client->progress_us = client->now_us;
		break;
	case HG_ROLE_ENTITY_UPDATES:
		if (client->stage == HG_REPLAY_ENTERING && client->has_own_id)
			look_for_self(client, in->view);
		break;
	case HG_ROLE_SERVER_MESSAGE:
		client->busy_us = client->now_us;
		break;
	case HG_ROLE_PING:
		answer_ping(client, in->view);
		break;
	case HG_ROLE_CLIENT_TELEPORT:
		answer_teleport(client, in->view);
		break;
	default:
		if (in->packet == client->load_finished && client->stage == HG_REPLAY_SETTING_UP)
			finish_setup(client);
	}
}

/* A server that authenticates turns away a Connect without a token, in words of its own. */
static void hint_at_mode(struct hg_replay_client *client)
{
	struct hg_error said = client->answers.ending;

	if (client->stage == HG_REPLAY_LOGGING_IN)
		hg_error_set(&client->answers.ending,
			     "%s (if the server authenticates players, " INSECURE_HINT ")", said.text);
}

static void on_packet(void *user, const struct hg_arrival *in)
{
	struct hg_replay_client *client = user;

	/* A track that begins in mid-game has no join to compare with. */
	if (client->joined || client->track->has_login)
		hg_answers_add(&client->answers, in->fault ? NULL : in->packet, in->view);
	if (in->fault) {
		if (client->stage == HG_REPLAY_LOGGING_IN) {
			hg_replay_client_give_up(client, in->fault);
			hg_error_prefix(&client->answers.ending, "it does not answer like a game server");
		}
	} else if (hg_role_is_disconnect(in->packet->role)) {
		hg_answers_end(&client->answers, hg_view_get(in->view, "reason"));
		hint_at_mode(client);
		hg_endpoint_close(&client->endpoint, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	} else if (in->packet->role == HG_ROLE_CLIENT_REFERRAL) {
		hg_replay_client_give_up(client,
					 "referred to another server, where a replay does not follow");
	} else if (client->stage == HG_REPLAY_LOGGING_IN) {
		take_login(client, in);
	} else if (hg_endpoint_queued(&client->endpoint, HG_STREAM_DEFAULT) > HG_SCENARIO_MAX_BYTES) {
		hg_replay_client_give_up(client, "the server asks for answers that it does not read");
	} else {
		take_world(client, in);
	}
}

/* The close can overtake the disconnect packet, so from hytale/3 on it holds the same message. */
static bool take_formatted_close(struct hg_replay_client *client, const struct hg_close *close)
{
	const struct hg_schema *schema = client->track->schema;
	const struct hg_type *type = hg_schema_type(schema, "FormattedMessage");
	struct hg_view message;
	struct hg_error err;

	if (schema->version < FORMATTED_CLOSE_VERSION || !type || !close->reason.len ||
	    hg_codec_check(client->endpoint.builder->codec, type, close->reason, &message, &err))
		return false;
	hg_answers_end(&client->answers, message);
	return true;
}

static void describe_close(struct hg_replay_client *client, const struct hg_close *close)
{
	struct hg_error *ending = &client->answers.ending;
	bool is_games = close->kind == HG_CLOSE_APPLICATION;

	if (close->kind == HG_CLOSE_FAILURE) {
		hg_error_set(ending, "%.*s", HG_SPAN_ARG(close->reason));
	} else if (is_games &&
		   (close->code == HG_GAME_CLIENT_OUTDATED || close->code == HG_GAME_SERVER_OUTDATED)) {
		hg_error_set(ending, "the server runs %s game than the capture's build %" PRId32,
			     close->code == HG_GAME_CLIENT_OUTDATED ? "a newer" : "an older",
			     client->track->build);
	} else {
		if (!is_games || !take_formatted_close(client, close))
			hg_error_set(ending, "closed with %s code %" PRIu64 "%s%.*s",
				     is_games ? "application" : "transport", close->code,
				     close->reason.len ? ": " : "",
				     HG_SPAN_ARG(hg_span(close->reason.p,
							 HG_MIN(close->reason.len, HG_ANSWERS_LINE_BYTES))));
		hint_at_mode(client);
	}
}

static void on_closed(void *user, const struct hg_close *close, bool by_us)
{
	struct hg_replay_client *client = user;

	/* The endpoint also closes by itself, when the server ends stream 0. */
	if (!*client->answers.ending.text && !(by_us && client->is_leaving))
		describe_close(client, close);
	client->stage = HG_REPLAY_GONE;
}

void hg_replay_client_init(struct hg_replay_client *client, const struct hg_track *track,
			   const struct hg_replay_options *options, size_t copy)
{
	*client = (struct hg_replay_client){ .track = track,
					     .options = options,
					     .copy = copy,
					     .load_finished = hg_schema_packet_named(track->schema,
										     "WorldLoadFinished") };
	hg_answers_init(&client->answers, track->schema, copy == 1);
	hg_motion_init(&client->motion, track->schema);
}

void hg_replay_client_fini(struct hg_replay_client *client)
{
	hg_endpoint_fini(&client->endpoint);
	hg_answers_fini(&client->answers);
}

void hg_replay_client_dial(struct hg_replay_client *client, struct hg_host *host, uint64_t now_us)
{
	static const struct hg_endpoint_events events = { .packet = on_packet, .closed = on_closed };
	const struct hg_track *track = client->track;
	struct hg_endpoint *endpoint = &client->endpoint;
	char alpn[32];

	snprintf(alpn, sizeof alpn, "hytale/%" PRId32, track->schema->version);
	*endpoint = (struct hg_endpoint){
		.sends = HG_INBOUND,
		.builder = &host->builder,
		.schema = track->schema,
		.owner = { &events, client },
		.tap = client->tap,
	};
	endpoint->link =
		hg_net_dial(host->net, &client->options->url, alpn, &hg_endpoint_link_events, endpoint);
	client->now_us = now_us;
	enter(client, HG_REPLAY_LOGGING_IN);

	struct hg_value *connect = begin(client, HG_ROLE_CONNECT);

	hg_put_int(connect, "protocolCrc", track->crc);
	hg_put_int(connect, "protocolBuildNumber", track->build);
	hg_put_text(connect, "clientVersion", "hygate-replay");
	hg_put_text(connect, "clientType", "Game");
	hg_put_text(connect, "language", "en-US");
	borrow(connect, track->connect, "clientVersion");
	borrow(connect, track->connect, "language");
	introduce(client, connect);
}

void hg_replay_client_step(struct hg_replay_client *client, uint64_t now_us)
{
	uint64_t elapsed_us = now_us - client->now_us, waited_s = (now_us - client->progress_us) / 1000000;

	client->now_us = now_us;
	if (client->stage == HG_REPLAY_PLAYING)
		hg_replay_client_play(client, elapsed_us);
	else if (client->stage == HG_REPLAY_ENTERING && client->has_own_id && waited_s >= OWN_ENTITY_LIMIT_S)
		get_ready(client, HG_REPLAY_PLAYING);
	else if (client->stage == HG_REPLAY_LOGGING_IN && waited_s >= LOGIN_LIMIT_S)
		hg_replay_client_give_up(client,
					 "the server does not finish the login; is the URL's scheme right?");
	else if (client->endpoint.link && waited_s >= JOIN_LIMIT_S)
		hg_replay_client_give_up(client, "the server does not let the player into a world");
}
