#include "replay/client.h"

#include <inttypes.h>
#include <stdio.h>

#include "game/message.h"

enum {
	VIEW_BLOCKS = 192,
	LOGIN_LIMIT_S = 20,
	JOIN_LIMIT_S = 120,
};

#define INSECURE_HINT "start it with --auth-mode insecure"

static bool is_logging_in(const struct hg_replay_client *client)
{
	return client->game.stage < HG_CLIENT_SETTING_UP;
}

void hg_replay_client_send(struct hg_replay_client *client, int64_t stream, const struct hg_packet_type *type,
			   const struct hg_value *value)
{
	struct hg_error err;

	if (!type || !client->endpoint.link)
		return;
	client->allowance--;
	if (hg_endpoint_send_value(&client->endpoint, stream, type, value, &err))
		return;
	hg_error_set(&client->answers.ending, "cannot write a %s with this schema: %s", type->name, err.text);
	hg_endpoint_close(&client->endpoint, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
}

static void on_send(void *user, const struct hg_packet_type *type, const struct hg_value *value)
{
	hg_replay_client_send(user, HG_STREAM_DEFAULT, type, value);
}

void hg_replay_client_leave(struct hg_replay_client *client)
{
	if (!client->endpoint.link)
		return;
	client->is_leaving = true;
	hg_client_leave(&client->game, client->track->goodbye);
	hg_endpoint_close(&client->endpoint, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
}

void hg_replay_client_give_up(struct hg_replay_client *client, const char *why)
{
	hg_error_set(&client->answers.ending, "%s", why);
	hg_replay_client_leave(client);
}

/* Follows the game client into play and out of it. */
static void follow_stage(struct hg_replay_client *client)
{
	bool is_playing = client->game.stage == HG_CLIENT_PLAYING;

	client->joined |= is_playing;
	client->progress_us = HG_MAX(client->progress_us, client->game.progress_us);
	/* Copies are there to load the server, so they spend no time on decoding its chunks. */
	client->endpoint.skim = is_playing && client->copy > 1;
}

/* A server that authenticates turns away a Connect without a token, in words of its own. */
static void hint_at_mode(struct hg_replay_client *client)
{
	struct hg_error said = client->answers.ending;

	if (is_logging_in(client))
		hg_error_set(&client->answers.ending,
			     "%s (if the server authenticates players, " INSECURE_HINT ")", said.text);
}

static void act_on(struct hg_replay_client *client, enum hg_client_result result, struct hg_view packet)
{
	switch (result) {
	case HG_CLIENT_NEEDS_PASSWORD:
		hg_replay_client_give_up(client, "the server asks for a password; give --password-file");
		break;
	case HG_CLIENT_WRONG_PASSWORD:
		hg_replay_client_give_up(client, "the server rejects the password");
		break;
	case HG_CLIENT_NEEDS_ACCOUNT:
		hg_replay_client_give_up(client, "the server authenticates its players; " INSECURE_HINT);
		break;
	case HG_CLIENT_REFERRED:
		hg_replay_client_give_up(client,
					 "referred to another server, where a replay does not follow");
		break;
	case HG_CLIENT_UNSUPPORTED:
		hg_replay_client_give_up(client, "this schema lacks a packet that the login needs");
		break;
	case HG_CLIENT_DISCONNECTED:
		hg_answers_end(&client->answers, hg_view_get(packet, "reason"));
		hint_at_mode(client);
		hg_endpoint_close(&client->endpoint, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
		break;
	default:
		follow_stage(client);
	}
}

static void on_packet(void *user, const struct hg_arrival *in)
{
	struct hg_replay_client *client = user;

	/* A track that begins in mid-game has no join to compare with. */
	if (client->joined || client->track->has_login)
		hg_answers_add(&client->answers, in->fault ? NULL : in->packet, in->view);
	if (in->fault) {
		if (is_logging_in(client)) {
			hg_replay_client_give_up(client, in->fault);
			hg_error_prefix(&client->answers.ending, "it does not answer like a game server");
		}
	} else if (hg_endpoint_queued(&client->endpoint, HG_STREAM_DEFAULT) > HG_SCENARIO_MAX_BYTES) {
		hg_replay_client_give_up(client, "the server asks for answers that it does not read");
	} else {
		if (in->packet->role == HG_ROLE_SERVER_MESSAGE)
			client->busy_us = client->now_us;
		act_on(client, hg_client_take(&client->game, in->packet, in->view), in->view);
	}
}

/* The close can overtake the disconnect packet, so from hytale/3 on it holds the same message. */
static bool take_formatted_close(struct hg_replay_client *client, const struct hg_close *close)
{
	const struct hg_schema *schema = client->track->schema;
	struct hg_view message = hg_message_decode(client->endpoint.builder->codec, schema, close->reason);

	if (schema->version < HG_GAME_FORMATTED_CLOSE_VERSION || !hg_view_present(message))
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
	*client = (struct hg_replay_client){ .track = track, .options = options, .copy = copy };
	hg_answers_init(&client->answers, track->schema, copy == 1);
}

void hg_replay_client_fini(struct hg_replay_client *client)
{
	hg_endpoint_fini(&client->endpoint);
	hg_answers_fini(&client->answers);
}

void hg_replay_client_dial(struct hg_replay_client *client, struct hg_host *host, uint64_t now_us)
{
	static const struct hg_endpoint_events events = { .packet = on_packet, .closed = on_closed };
	static const struct hg_client_hooks hooks = { .send = on_send };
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
	client->progress_us = now_us;
	client->stage = HG_REPLAY_CONNECTED;

	struct hg_view version = hg_view_get(track->connect, "clientVersion");
	struct hg_view radius = hg_view_get(track->view_radius, "value");
	struct hg_client_options options = {
		.schema = track->schema,
		.hooks = &hooks,
		.user = client,
		.name = client->account.name,
		.uuid = client->account.uuid,
		.skin = track->skin,
		.password = client->options->password,
		.crc = track->crc,
		.build = track->build,
		.version = hg_view_present(version) ? hg_view_bytes(version) : hg_span_of("hygate-replay"),
		.language = hg_view_bytes(hg_view_get(track->connect, "language")),
		.view_blocks = hg_view_present(radius) ? hg_view_int(radius) : VIEW_BLOCKS,
	};

	act_on(client, hg_client_start(&client->game, &options, now_us), (struct hg_view){ 0 });
}

void hg_replay_client_step(struct hg_replay_client *client, uint64_t now_us)
{
	uint64_t elapsed_us = now_us - client->now_us;

	if (!client->endpoint.link)
		return;
	client->now_us = now_us;
	hg_client_tick(&client->game, now_us);
	follow_stage(client);

	uint64_t waited_s = (now_us - client->progress_us) / 1000000;

	if (client->game.stage == HG_CLIENT_PLAYING)
		hg_replay_client_play(client, elapsed_us);
	else if (is_logging_in(client) && waited_s >= LOGIN_LIMIT_S)
		hg_replay_client_give_up(client,
					 "the server does not finish the login; is the URL's scheme right?");
	else if (waited_s >= JOIN_LIMIT_S)
		hg_replay_client_give_up(client, "the server does not let the player into a world");
}
