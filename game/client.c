#include "game/client.h"

#include "base/text.h"
#include "game/password.h"

/* A server stops waiting for readyForGameplay after 10 s, so the client sends it earlier in any case. */
enum { OWN_ENTITY_LIMIT_US = 5000000 };

/* A packet that is being written. Both fields are NULL if the schema lacks it. */
struct draft {
	const struct hg_packet_type *type;
	struct hg_value *value;
};

static struct draft draft_of(struct hg_client *client, const struct hg_packet_type *type)
{
	if (!type || type->opaque)
		return (struct draft){ 0 };
	return (struct draft){ type, hg_value_new(&client->arena, type->type) };
}

static struct draft begin(struct hg_client *client, enum hg_role role)
{
	return draft_of(client, client->options.schema->by_role[role]);
}

static struct draft begin_named(struct hg_client *client, const char *name)
{
	return draft_of(client, hg_schema_packet_named(client->options.schema, name));
}

static void send_draft(struct hg_client *client, struct draft draft)
{
	if (draft.type)
		client->options.hooks->send(client->options.user, draft.type, draft.value);
	hg_arena_fini(&client->arena);
}

static void advance(struct hg_client *client, enum hg_client_stage stage)
{
	client->stage = stage;
	client->progress_us = client->now_us;
}

/* Sends a packet that the login cannot do without, and waits for the next one. */
static enum hg_client_result reply(struct hg_client *client, struct draft draft, enum hg_client_stage next)
{
	if (!draft.type)
		return HG_CLIENT_UNSUPPORTED;
	advance(client, next);
	send_draft(client, draft);
	return HG_CLIENT_OK;
}

static void copy_field(struct hg_value *to, struct hg_view from, const char *field)
{
	struct hg_view view = hg_view_get(from, field);

	if (hg_view_present(view))
		hg_value_set_view(hg_value_get(to, field), view);
}

/* Builds differ in which packets name the player, so this sets whichever of the fields the packet has. */
static struct draft with_identity(const struct hg_client *client, struct draft draft)
{
	const struct hg_client_options *options = &client->options;

	hg_value_set_bytes(hg_value_get(draft.value, "uuid"), hg_span(options->uuid, HG_UUID_BYTES));
	hg_value_set_text(hg_value_get(draft.value, "username"), options->name);
	if (hg_view_present(options->skin))
		hg_value_set_view(hg_value_get(draft.value, "skin"), options->skin);
	return draft;
}

/* The login */

static void describe_game(const struct hg_client_options *options, struct hg_value *connect)
{
	hg_value_set_int(hg_value_get(connect, "protocolCrc"),
			 options->crc ? options->crc : options->schema->crc);
	hg_value_set_int(hg_value_get(connect, "protocolBuildNumber"),
			 options->build ? options->build : options->schema->build);
	hg_value_set_bytes(hg_value_get(connect, "clientVersion"),
			   options->version.len ? options->version : hg_span_of("hygate"));
	hg_value_set_text(hg_value_get(connect, "clientType"), "Game");
	hg_value_set_bytes(hg_value_get(connect, "language"),
			   options->language.len ? options->language : hg_span_of("en-US"));
	if (!options->referral)
		return;
	if (options->referral->data.len)
		hg_value_set_bytes(hg_value_get(connect, "referralData"), options->referral->data);
	hg_value_set_text(hg_value_get(connect, "referralSource.host"), options->referral->source_host);
	hg_value_set_int(hg_value_get(connect, "referralSource.port"),
			 (int16_t)options->referral->source_port);
}

enum hg_client_result hg_client_start(struct hg_client *client, const struct hg_client_options *options,
				      uint64_t now_us)
{
	const struct hg_schema *schema = options->schema;
	bool has_options = hg_schema_packet_named(schema, hg_role_name(HG_ROLE_INSECURE_OPTIONS));
	enum hg_client_stage next = has_options ? HG_CLIENT_AWAITS_OPTIONS_REQUEST : HG_CLIENT_AWAITS_ACCEPT;

	*client = (struct hg_client){ .options = *options,
				      .load_finished = hg_schema_packet_named(schema, "WorldLoadFinished"),
				      .now_us = now_us,
				      .progress_us = now_us };
	hg_motion_init(&client->motion, schema);

	struct draft connect = begin(client, HG_ROLE_CONNECT);

	if (!hg_view_present(options->connect))
		describe_game(options, connect.value);
	else if (connect.type)
		connect.value = hg_value_of(&client->arena, options->connect);

	struct hg_value *token = hg_value_get(connect.value, "identityToken");

	if (options->identity_token) {
		hg_value_set_text(token, options->identity_token);
		next = HG_CLIENT_AWAITS_GRANT;
	} else if (!hg_value_set_absent(token)) {
		hg_value_set_default(token);
	}
	return reply(client, with_identity(client, connect), next);
}

static enum hg_client_result answer_challenge(struct hg_client *client, struct hg_view challenge)
{
	uint8_t hash[HG_PASSWORD_ANSWER_BYTES];

	if (!hg_view_present(challenge)) {
		advance(client, HG_CLIENT_LOGGED_IN);
		return HG_CLIENT_OK;
	}
	client->was_challenged = true;
	if (!client->options.password)
		return HG_CLIENT_NEEDS_PASSWORD;

	struct draft response = begin(client, HG_ROLE_PASSWORD_RESPONSE);

	hg_password_answer(hg_view_bytes(challenge), client->options.password, hash);
	hg_value_set_bytes(hg_value_get(response.value, "hash"), hg_span(hash, sizeof hash));
	return reply(client, response, HG_CLIENT_AWAITS_PASSWORD_VERDICT);
}

static enum hg_client_result answer_grant(struct hg_client *client, struct hg_view grant)
{
	struct draft token = begin(client, HG_ROLE_AUTH_TOKEN);

	if (client->options.hooks->answer_grant(client->options.user, grant, token.value))
		return reply(client, token, HG_CLIENT_AWAITS_SERVER_TOKEN);
	hg_arena_fini(&client->arena);
	return HG_CLIENT_UNTRUSTED;
}

static enum hg_client_result take_rejection(struct hg_client *client, struct hg_view rejection)
{
	struct hg_view challenge = hg_view_get(rejection, "newChallenge");

	if (client->options.retries_password && hg_view_present(challenge))
		return answer_challenge(client, challenge);
	return HG_CLIENT_WRONG_PASSWORD;
}

static enum hg_client_result take_login(struct hg_client *client, enum hg_role role, struct hg_view view)
{
	enum hg_client_stage stage = client->stage;

	if (stage == HG_CLIENT_AWAITS_OPTIONS_REQUEST && role == HG_ROLE_REQUEST_INSECURE_OPTIONS)
		return reply(client, with_identity(client, begin(client, HG_ROLE_INSECURE_OPTIONS)),
			     HG_CLIENT_AWAITS_ACCEPT);
	if (stage == HG_CLIENT_AWAITS_GRANT && role == HG_ROLE_AUTH_GRANT)
		return answer_grant(client, view);
	if (stage <= HG_CLIENT_AWAITS_ACCEPT && role == HG_ROLE_AUTH_GRANT)
		return HG_CLIENT_NEEDS_ACCOUNT;
	if (stage == HG_CLIENT_AWAITS_SERVER_TOKEN && role == HG_ROLE_SERVER_AUTH_TOKEN)
		return client->options.hooks->verify_server(client->options.user, view)
			       ? answer_challenge(client, hg_view_get(view, "passwordChallenge"))
			       : HG_CLIENT_UNTRUSTED;
	/* A ConnectAccept that was not decoded must not pass for one without a challenge. */
	if (stage == HG_CLIENT_AWAITS_ACCEPT && role == HG_ROLE_CONNECT_ACCEPT)
		return hg_view_present(view)
			       ? answer_challenge(client, hg_view_get(view, "passwordChallenge"))
			       : HG_CLIENT_UNSUPPORTED;
	if (stage == HG_CLIENT_AWAITS_PASSWORD_VERDICT && role == HG_ROLE_PASSWORD_REJECTED)
		return take_rejection(client, view);
	if (stage != HG_CLIENT_AWAITS_PASSWORD_VERDICT || role != HG_ROLE_PASSWORD_ACCEPTED)
		return HG_CLIENT_OUT_OF_TURN;
	advance(client, HG_CLIENT_LOGGED_IN);
	return HG_CLIENT_OK;
}

/* Set-up and play */

static void request_no_assets(struct hg_client *client)
{
	struct draft request = begin_named(client, "RequestAssets");

	/* The list is made present and empty, because an absent one asks for every asset. */
	hg_value_get(request.value, "assets");
	advance(client, HG_CLIENT_SETTING_UP);
	send_draft(client, request);
}

static void finish_setup(struct hg_client *client)
{
	struct draft draft = begin_named(client, "ViewRadius");

	hg_value_set_int(hg_value_get(draft.value, "value"), client->options.view_blocks);
	send_draft(client, draft);
	draft = begin_named(client, "SetupFinalize");
	send_draft(client, with_identity(client, draft.type ? draft : begin_named(client, "PlayerOptions")));
}

static void send_ready(struct hg_client *client, enum hg_client_stage stage)
{
	struct draft ready = begin(client, HG_ROLE_CLIENT_READY);
	const char *field = stage == HG_CLIENT_PLAYING ? "readyForGameplay" : "readyForChunks";

	hg_value_set_bool(hg_value_get(ready.value, field), true);
	advance(client, stage);
	send_draft(client, ready);
}

/* The first Transform of the player's own entity says where the player is, and then play can begin. */
static void find_own_entity(struct hg_client *client, struct hg_view entity_updates)
{
	struct hg_view position = hg_motion_position_of(entity_updates, client->own_id);

	if (!hg_view_present(position))
		return;
	client->pose.at = hg_motion_position(&client->motion, position);
	send_ready(client, HG_CLIENT_PLAYING);
}

/* A Ping is answered once with each type of Pong, in the order of their numbers. */
static void answer_ping(struct hg_client *client, struct hg_view ping)
{
	const struct hg_type *types = hg_schema_type(client->options.schema, "PongType");

	for (size_t i = 0; types && i < types->choice_count; i++) {
		struct draft pong = begin(client, HG_ROLE_PONG);

		copy_field(pong.value, ping, "id");
		copy_field(pong.value, ping, "time");
		hg_value_set_text(hg_value_get(pong.value, "type"), types->choices[i].name);
		send_draft(client, pong);
	}
}

/* The lowest three bits of both masks stand for x, y and z. A build without the masks reads as zero. */
static double teleport_axis(struct hg_view teleport, unsigned axis, double from, double to)
{
	uint64_t ignored = (uint64_t)hg_view_int(hg_view_get(teleport, "ignoredTransformFields"));
	uint64_t relative = (uint64_t)hg_view_int(hg_view_get(teleport, "relativeTransformFields"));

	if (ignored >> axis & 1)
		return from;
	return relative >> axis & 1 ? from + to : to;
}

static void take_teleport(struct hg_client *client, struct hg_view teleport)
{
	struct hg_view position = hg_view_get(teleport, "modelTransform.position");
	struct hg_point at = client->pose.at, to = hg_motion_position(&client->motion, position);
	int64_t id = hg_view_int(hg_view_get(teleport, "teleportId"));

	if (hg_view_present(position))
		at = (struct hg_point){ teleport_axis(teleport, 0, at.x, to.x),
					teleport_axis(teleport, 1, at.y, to.y),
					teleport_axis(teleport, 2, at.z, to.z) };
	if (client->options.hooks->teleported)
		client->options.hooks->teleported(client->options.user, id, at);
	else
		hg_client_acknowledge_teleport(client, id, at);
}

void hg_client_acknowledge_teleport(struct hg_client *client, int64_t id, struct hg_point at)
{
	struct draft movement = begin(client, HG_ROLE_CLIENT_MOVEMENT);

	client->pose.at = at;
	hg_motion_put_position(&client->motion, hg_value_get(movement.value, "absolutePosition"), at);
	hg_value_set_int(hg_value_get(movement.value, "teleportAck.teleportId"), id);
	send_draft(client, movement);
}

static void take_game(struct hg_client *client, const struct hg_packet_type *type, struct hg_view view)
{
	switch (type->role) {
	case HG_ROLE_WORLD_SETTINGS:
		if (client->stage == HG_CLIENT_LOGGED_IN)
			request_no_assets(client);
		break;
	case HG_ROLE_JOIN_WORLD:
		client->has_own_id = false;
		send_ready(client, HG_CLIENT_ENTERING);
		break;
	case HG_ROLE_SET_CLIENT_ID:
		client->own_id = hg_view_int(hg_view_get(view, "clientId"));
		client->has_own_id = true;
		client->progress_us = client->now_us;
		break;
	case HG_ROLE_ENTITY_UPDATES:
		if (client->stage == HG_CLIENT_ENTERING && client->has_own_id)
			find_own_entity(client, view);
		break;
	case HG_ROLE_PING:
		answer_ping(client, view);
		break;
	case HG_ROLE_CLIENT_TELEPORT:
		take_teleport(client, view);
		break;
	default:
		if (type == client->load_finished && client->stage == HG_CLIENT_SETTING_UP)
			finish_setup(client);
	}
}

enum hg_client_result hg_client_take(struct hg_client *client, const struct hg_packet_type *type,
				     struct hg_view view)
{
	enum hg_role role = type ? type->role : HG_ROLE_NONE;

	if (hg_role_is_disconnect(role))
		return HG_CLIENT_DISCONNECTED;
	if (role == HG_ROLE_CLIENT_REFERRAL)
		return HG_CLIENT_REFERRED;
	if (!hg_client_is_logged_in(client))
		return hg_role_is_login(role) && type && type->opaque ? HG_CLIENT_UNSUPPORTED
								      : take_login(client, role, view);
	if (hg_role_is_login(role))
		return HG_CLIENT_OUT_OF_TURN;
	if (type)
		take_game(client, type, view);
	return HG_CLIENT_OK;
}

void hg_client_tick(struct hg_client *client, uint64_t now_us)
{
	client->now_us = now_us;
	if (client->stage == HG_CLIENT_ENTERING && client->has_own_id &&
	    now_us - client->progress_us >= OWN_ENTITY_LIMIT_US)
		send_ready(client, HG_CLIENT_PLAYING);
}

void hg_client_leave(struct hg_client *client, struct hg_view recorded)
{
	struct draft goodbye = begin(client, HG_ROLE_CLIENT_DISCONNECT);

	if (!goodbye.type)
		goodbye = begin(client, HG_ROLE_DISCONNECT);
	hg_value_set_text(hg_value_get(goodbye.value, "reason"), "PlayerLeave");
	copy_field(goodbye.value, recorded, "reason");
	copy_field(goodbye.value, recorded, "type");
	send_draft(client, goodbye);
}
