#include "sim/bots/login.h"

#include "base/alloc.h"
#include "base/digest.h"

#define BODY "Default.01"

enum { VIEW_BLOCKS = 1024 }; /* This is more than a server grants, so the server's radius decides. */

/* A bot's haircut is its name, so that a test can tell skins apart. */
static struct hg_view make_skin(struct hg_bot_login *login)
{
	struct hg_builder *builder = login->endpoint->builder;
	const struct hg_type *type = hg_schema_type(login->endpoint->schema, "PlayerSkin");
	struct hg_value *skin = hg_builder_begin_struct(builder, type);

	hg_put_text(skin, "bodyCharacteristic", BODY);
	hg_put_text(skin, "haircut", login->account.name);

	struct hg_span bytes = hg_builder_payload(builder);

	if (!bytes.len || bytes.len > sizeof login->skin)
		return (struct hg_view){ 0 };
	return (struct hg_view){ type, memcpy(login->skin, bytes.p, bytes.len) };
}

/* The caller frees it. */
static char *make_identity_token(const struct hg_bot_login *login)
{
	json_t *parts = json_pack("{ss ss}", "bodyCharacteristic", BODY, "haircut", login->account.name);
	char *skin = json_dumps(parts, JSON_COMPACT);
	char *token = hg_issuer_identity(login->issuer, &login->account, HG_SCOPE_CLIENT, skin);

	free(skin);
	json_decref(parts);
	return token;
}

static void send_packet(void *user, const struct hg_packet_type *type, const struct hg_value *value)
{
	struct hg_bot_login *login = user;
	struct hg_error err;

	if (!hg_endpoint_send_value(login->endpoint, HG_STREAM_DEFAULT, type, value, &err))
		hg_endpoint_close(login->endpoint, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
}

/* The server must prove itself to an audience, and the bot's uuid serves as that. */
static bool answer_grant(void *user, struct hg_view packet, struct hg_value *reply)
{
	struct hg_bot_login *login = user;
	char fingerprint[HG_FINGERPRINT_TEXT_BYTES], audience[HG_UUID_TEXT_BYTES];

	hg_fingerprint(login->certificate, fingerprint);
	hg_uuid_format(login->account.uuid, audience);

	char *access =
		hg_issuer_redeem(login->issuer, hg_view_bytes(hg_view_get(packet, "authorizationGrant")),
				 &login->account, fingerprint);
	char *grant =
		hg_issuer_grant(login->issuer, hg_view_bytes(hg_view_get(packet, "serverIdentityToken")),
				HG_SCOPE_SERVER, audience);
	bool ok = access && grant;

	if (ok) {
		hg_put_text(reply, "accessToken", access);
		hg_put_text(reply, "serverAuthorizationGrant", grant);
	} else {
		hg_error_set(&login->distrust, "the %s in AuthGrant is not valid",
			     access ? "server's identity" : "grant");
	}
	free(access);
	free(grant);
	return ok;
}

static bool verify_server(void *user, struct hg_view packet)
{
	struct hg_bot_login *login = user;
	char fingerprint[HG_FINGERPRINT_TEXT_BYTES], audience[HG_UUID_TEXT_BYTES];

	hg_fingerprint(hg_link_peer_certificate(login->endpoint->link), fingerprint);
	hg_uuid_format(login->account.uuid, audience);
	return hg_issuer_is_access(login->issuer, hg_view_bytes(hg_view_get(packet, "serverAccessToken")),
				   audience, fingerprint) ||
	       hg_fail(&login->distrust,
		       "ServerAuthToken is not bound to this player and the server's certificate");
}

void hg_bot_login_start(struct hg_bot_login *login, struct hg_endpoint *endpoint, uint64_t now_us)
{
	char *token = login->issuer ? make_identity_token(login) : NULL;

	login->endpoint = endpoint;
	login->hooks =
		(struct hg_client_hooks){ send_packet, answer_grant, verify_server, login->teleported };

	struct hg_client_options options = {
		.schema = endpoint->schema,
		.hooks = &login->hooks,
		.user = login,
		.name = login->account.name,
		.uuid = login->account.uuid,
		.skin = make_skin(login),
		.password = login->password,
		.retries_password = true,
		.identity_token = token,
		.version = hg_span_of("hygate-bot"),
		.referral = login->referral,
		.view_blocks = VIEW_BLOCKS,
	};

	hg_client_start(&login->client, &options, now_us);
	free(token);
}
