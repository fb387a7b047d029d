#include "replay/actor.h"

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

static void enter(struct hg_actor *actor, enum hg_actor_stage stage)
{
	if (actor->stage != HG_ACTOR_GONE)
		actor->stage = stage;
	actor->progress_us = actor->now_us;
	/* Copies are there for load, which decoding their chunks would take from the server. */
	actor->endpoint.skim = stage == HG_ACTOR_PLAYING && actor->copy > 1;
}

static struct hg_value *begin(struct hg_actor *actor, enum hg_role role)
{
	return hg_pen_begin(actor->endpoint.pen, actor->part->schema->by_role[role]);
}

/* Not hg_endpoint_send(), which aborts on what does not encode: a recording may bring any schema. */
void hg_actor_send(struct hg_actor *actor, int64_t stream)
{
	struct hg_pen *pen = actor->endpoint.pen;
	struct hg_buf frame = { 0 };
	struct hg_error err;

	if (!pen->packet || !actor->endpoint.link)
		return;
	actor->allowance--;
	if (hg_codec_frame_value(pen->codec, pen->packet, pen->value, &frame, &err)) {
		hg_endpoint_write(&actor->endpoint, stream, hg_buf_span(&frame));
	} else {
		hg_error_set(&actor->answers.ending, "cannot write a %s with this schema: %s",
			     pen->packet->name, err.text);
		hg_endpoint_close(&actor->endpoint, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	}
	hg_buf_fini(&frame);
}

static void reply(struct hg_actor *actor)
{
	hg_actor_send(actor, HG_STREAM_DEFAULT);
}

static void borrow(struct hg_value *packet, struct hg_view from, const char *field)
{
	struct hg_view view = hg_view_get(from, field);

	if (hg_view_present(view))
		hg_value_set_view(hg_value_get(packet, field), view);
}

void hg_actor_leave(struct hg_actor *actor)
{
	if (!actor->endpoint.link)
		return;

	struct hg_value *goodbye = begin(actor, HG_ROLE_CLIENT_DISCONNECT);

	if (!goodbye)
		goodbye = begin(actor, HG_ROLE_DISCONNECT);
	actor->is_leaving = true;
	hg_put_text(goodbye, "reason", "PlayerLeave");
	borrow(goodbye, actor->part->goodbye, "reason");
	borrow(goodbye, actor->part->goodbye, "type");
	reply(actor);
	hg_endpoint_close(&actor->endpoint, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
}

void hg_actor_give_up(struct hg_actor *actor, const char *why)
{
	hg_error_set(&actor->answers.ending, "%s", why);
	hg_actor_leave(actor);
}

/* Sends the packet with whichever of these fields it has. */
static void introduce(struct hg_actor *actor, struct hg_value *packet)
{
	hg_put_bytes(packet, "uuid", hg_span(actor->account.uuid, HG_UUID_BYTES));
	hg_put_text(packet, "username", actor->account.name);
	if (hg_view_present(actor->part->skin))
		hg_value_set_view(hg_value_get(packet, "skin"), actor->part->skin);
	reply(actor);
}

static void answer_challenge(struct hg_actor *actor, struct hg_view challenge)
{
	uint8_t hash[HG_PASSWORD_ANSWER_BYTES];

	if (!hg_view_present(challenge))
		return;
	if (!actor->options->password) {
		hg_actor_give_up(actor, "the server asks for a password; give --password-file");
		return;
	}
	hg_password_answer(hg_view_bytes(challenge), actor->options->password, hash);
	hg_put_bytes(begin(actor, HG_ROLE_PASSWORD_RESPONSE), "hash", hg_span(hash, sizeof hash));
	reply(actor);
}

static void take_login(struct hg_actor *actor, const struct hg_arrival *in)
{
	switch (in->packet->role) {
	case HG_ROLE_REQUEST_INSECURE_OPTIONS:
		introduce(actor, begin(actor, HG_ROLE_INSECURE_OPTIONS));
		break;
	case HG_ROLE_CONNECT_ACCEPT:
		answer_challenge(actor, hg_view_get(in->view, "passwordChallenge"));
		break;
	case HG_ROLE_PASSWORD_REJECTED:
		hg_actor_give_up(actor, "the server rejects the password");
		break;
	case HG_ROLE_AUTH_GRANT:
		hg_actor_give_up(actor, "the server authenticates its players; " INSECURE_HINT);
		break;
	case HG_ROLE_WORLD_SETTINGS:
		enter(actor, HG_ACTOR_SETTING_UP);
		/* Present and empty, since an absent list asks for every asset. */
		hg_value_get(hg_endpoint_begin(&actor->endpoint, "RequestAssets"), "assets");
		reply(actor);
		break;
	default:
		break;
	}
}

static void finish_setup(struct hg_actor *actor)
{
	struct hg_value *radius = hg_endpoint_begin(&actor->endpoint, "ViewRadius");

	hg_put_int(radius, "value", VIEW_BLOCKS);
	borrow(radius, actor->part->view_radius, "value");
	reply(actor);

	struct hg_value *last = hg_endpoint_begin(&actor->endpoint, "SetupFinalize");

	introduce(actor, last ? last : hg_endpoint_begin(&actor->endpoint, "PlayerOptions"));
}

static void get_ready(struct hg_actor *actor, enum hg_actor_stage stage)
{
	hg_put_bool(begin(actor, HG_ROLE_CLIENT_READY),
		    stage == HG_ACTOR_PLAYING ? "readyForGameplay" : "readyForChunks", true);
	reply(actor);
	enter(actor, stage);
	actor->joined |= stage == HG_ACTOR_PLAYING;
}

static void look_for_self(struct hg_actor *actor, struct hg_view entity_updates)
{
	struct hg_view position = hg_motion_position_of(entity_updates, actor->own_id);

	if (!hg_view_present(position))
		return;
	actor->pose.at = hg_motion_position(&actor->motion, position);
	get_ready(actor, HG_ACTOR_PLAYING);
}

/* Once with each type of Pong, in the order of their numbers. */
static void answer_ping(struct hg_actor *actor, struct hg_view ping)
{
	const struct hg_type *types = hg_schema_type(actor->part->schema, "PongType");

	for (size_t i = 0; types && i < types->choice_count; i++) {
		struct hg_value *pong = begin(actor, HG_ROLE_PONG);

		borrow(pong, ping, "id");
		borrow(pong, ping, "time");
		hg_put_text(pong, "type", types->choices[i].name);
		reply(actor);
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

static void answer_teleport(struct hg_actor *actor, struct hg_view teleport)
{
	struct hg_view position = hg_view_get(teleport, "modelTransform.position");
	struct hg_point *at = &actor->pose.at, to = hg_motion_position(&actor->motion, position);
	struct hg_value *movement = begin(actor, HG_ROLE_CLIENT_MOVEMENT);

	if (hg_view_present(position))
		*at = (struct hg_point){ teleported(teleport, 0, at->x, to.x),
					 teleported(teleport, 1, at->y, to.y),
					 teleported(teleport, 2, at->z, to.z) };
	hg_motion_put_position(&actor->motion, hg_value_get(movement, "absolutePosition"), *at);
	borrow(hg_value_get(movement, "teleportAck"), teleport, "teleportId");
	reply(actor);
}

static void take_world(struct hg_actor *actor, const struct hg_arrival *in)
{
	switch (in->packet->role) {
	case HG_ROLE_JOIN_WORLD:
		actor->has_own_id = false;
		get_ready(actor, HG_ACTOR_ENTERING);
		break;
	case HG_ROLE_SET_CLIENT_ID:
		actor->own_id = hg_view_int(hg_view_get(in->view, "clientId"));
		actor->has_own_id = true;
		actor->progress_us = actor->now_us;
		break;
	case HG_ROLE_ENTITY_UPDATES:
		if (actor->stage == HG_ACTOR_ENTERING && actor->has_own_id)
			look_for_self(actor, in->view);
		break;
	case HG_ROLE_SERVER_MESSAGE:
		actor->busy_us = actor->now_us;
		break;
	case HG_ROLE_PING:
		answer_ping(actor, in->view);
		break;
	case HG_ROLE_CLIENT_TELEPORT:
		answer_teleport(actor, in->view);
		break;
	default:
		if (in->packet == actor->load_finished && actor->stage == HG_ACTOR_SETTING_UP)
			finish_setup(actor);
	}
}

/* A server that authenticates turns away a Connect without a token, in words of its own. */
static void hint_at_mode(struct hg_actor *actor)
{
	struct hg_error said = actor->answers.ending;

	if (actor->stage == HG_ACTOR_LOGGING_IN)
		hg_error_set(&actor->answers.ending,
			     "%s (if the server authenticates players, " INSECURE_HINT ")", said.text);
}

static void on_packet(void *user, const struct hg_arrival *in)
{
	struct hg_actor *actor = user;

	/* A part that begins in mid-game has no join to compare with. */
	if (actor->joined || actor->part->has_login)
		hg_answers_add(&actor->answers, in->fault ? NULL : in->packet, in->view);
	if (in->fault) {
		if (actor->stage == HG_ACTOR_LOGGING_IN) {
			hg_actor_give_up(actor, in->fault);
			hg_error_prefix(&actor->answers.ending, "it does not answer like a game server");
		}
	} else if (hg_role_is_disconnect(in->packet->role)) {
		hg_answers_end(&actor->answers, hg_view_get(in->view, "reason"));
		hint_at_mode(actor);
		hg_endpoint_close(&actor->endpoint, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
	} else if (in->packet->role == HG_ROLE_CLIENT_REFERRAL) {
		hg_actor_give_up(actor, "referred to another server, where a replay does not follow");
	} else if (actor->stage == HG_ACTOR_LOGGING_IN) {
		take_login(actor, in);
	} else if (hg_endpoint_queued(&actor->endpoint, HG_STREAM_DEFAULT) > HG_SCRIPT_MAX_BYTES) {
		hg_actor_give_up(actor, "the server asks for answers that it does not read");
	} else {
		take_world(actor, in);
	}
}

/* The close can overtake the disconnect packet, so from hytale/3 on it holds the same message. */
static bool take_formatted_close(struct hg_actor *actor, const struct hg_close *close)
{
	const struct hg_schema *schema = actor->part->schema;
	const struct hg_type *type = hg_schema_type(schema, "FormattedMessage");
	struct hg_view message;
	struct hg_error err;

	if (schema->version < FORMATTED_CLOSE_VERSION || !type || !close->reason.len ||
	    hg_codec_check(actor->endpoint.pen->codec, type, close->reason, &message, &err))
		return false;
	hg_answers_end(&actor->answers, message);
	return true;
}

static void describe_close(struct hg_actor *actor, const struct hg_close *close)
{
	struct hg_error *ending = &actor->answers.ending;
	bool is_games = close->kind == HG_CLOSE_APPLICATION;

	if (close->kind == HG_CLOSE_FAILURE) {
		hg_error_set(ending, "%.*s", HG_SPAN_ARG(close->reason));
	} else if (is_games &&
		   (close->code == HG_GAME_CLIENT_OUTDATED || close->code == HG_GAME_SERVER_OUTDATED)) {
		hg_error_set(ending, "the server runs %s game than the capture's build %" PRId32,
			     close->code == HG_GAME_CLIENT_OUTDATED ? "a newer" : "an older",
			     actor->part->build);
	} else {
		if (!is_games || !take_formatted_close(actor, close))
			hg_error_set(ending, "closed with %s code %" PRIu64 "%s%.*s",
				     is_games ? "application" : "transport", close->code,
				     close->reason.len ? ": " : "",
				     HG_SPAN_ARG(hg_span(close->reason.p,
							 HG_MIN(close->reason.len, HG_ANSWERS_LINE_BYTES))));
		hint_at_mode(actor);
	}
}

static void on_closed(void *user, const struct hg_close *close, bool by_us)
{
	struct hg_actor *actor = user;

	/* The endpoint also closes by itself, when the server ends stream 0. */
	if (!*actor->answers.ending.text && !(by_us && actor->is_leaving))
		describe_close(actor, close);
	actor->stage = HG_ACTOR_GONE;
}

void hg_actor_init(struct hg_actor *actor, const struct hg_part *part,
		   const struct hg_replay_options *options, size_t copy)
{
	*actor = (struct hg_actor){ .part = part,
				    .options = options,
				    .copy = copy,
				    .load_finished =
					    hg_schema_packet_named(part->schema, "WorldLoadFinished") };
	hg_answers_init(&actor->answers, part->schema, copy == 1);
	hg_motion_init(&actor->motion, part->schema);
}

void hg_actor_fini(struct hg_actor *actor)
{
	hg_endpoint_fini(&actor->endpoint);
	hg_answers_fini(&actor->answers);
}

void hg_actor_dial(struct hg_actor *actor, struct hg_host *host, uint64_t now_us)
{
	static const struct hg_endpoint_events events = { .packet = on_packet, .closed = on_closed };
	const struct hg_part *part = actor->part;
	struct hg_endpoint *endpoint = &actor->endpoint;
	char alpn[32];

	snprintf(alpn, sizeof alpn, "hytale/%" PRId32, part->schema->version);
	*endpoint = (struct hg_endpoint){
		.sends = HG_INBOUND,
		.pen = &host->pen,
		.schema = part->schema,
		.owner = { &events, actor },
		.tap = actor->tap,
	};
	endpoint->link =
		hg_net_dial(host->net, &actor->options->url, alpn, &hg_endpoint_link_events, endpoint);
	actor->now_us = now_us;
	enter(actor, HG_ACTOR_LOGGING_IN);

	struct hg_value *connect = begin(actor, HG_ROLE_CONNECT);

	hg_put_int(connect, "protocolCrc", part->crc);
	hg_put_int(connect, "protocolBuildNumber", part->build);
	hg_put_text(connect, "clientVersion", "hygate-replay");
	hg_put_text(connect, "clientType", "Game");
	hg_put_text(connect, "language", "en-US");
	borrow(connect, part->connect, "clientVersion");
	borrow(connect, part->connect, "language");
	introduce(actor, connect);
}

void hg_actor_step(struct hg_actor *actor, uint64_t now_us)
{
	uint64_t elapsed_us = now_us - actor->now_us, waited_s = (now_us - actor->progress_us) / 1000000;

	actor->now_us = now_us;
	if (actor->stage == HG_ACTOR_PLAYING)
		hg_actor_play(actor, elapsed_us);
	else if (actor->stage == HG_ACTOR_ENTERING && actor->has_own_id && waited_s >= OWN_ENTITY_LIMIT_S)
		get_ready(actor, HG_ACTOR_PLAYING);
	else if (actor->stage == HG_ACTOR_LOGGING_IN && waited_s >= LOGIN_LIMIT_S)
		hg_actor_give_up(actor, "the server does not finish the login; is the URL's scheme right?");
	else if (actor->endpoint.link && waited_s >= JOIN_LIMIT_S)
		hg_actor_give_up(actor, "the server does not let the player into a world");
}
