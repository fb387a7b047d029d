#include "sim/bots/login.h"

#include "base/alloc.h"
#include "base/digest.h"
#include "decoders/password.h"

#define BODY "Default.01"

void hg_bot_login_put_skin(const struct hg_bot_login *login, struct hg_value *packet)
{
	hg_put_text(packet, "skin.bodyCharacteristic", BODY);
	hg_put_text(packet, "skin.haircut", login->account.name);
}

static void put_identity_token(const struct hg_bot_login *login, struct hg_value *connect)
{
	json_t *parts = json_pack("{ss ss}", "bodyCharacteristic", BODY, "haircut", login->account.name);
	char *skin = json_dumps(parts, JSON_COMPACT);
	char *token = hg_issuer_identity(login->issuer, &login->account, HG_SCOPE_CLIENT, skin);

	hg_put_text(connect, "identityToken", token);
	free(token);
	free(skin);
	json_decref(parts);
}

static void send_identity(const struct hg_bot_login *login, struct hg_endpoint *endpoint,
			  struct hg_value *packet)
{
	hg_put_bytes(packet, "uuid", hg_span(login->account.uuid, HG_UUID_BYTES));
	hg_put_text(packet, "username", login->account.name);
	hg_bot_login_put_skin(login, packet);
	hg_endpoint_send(endpoint);
}

void hg_bot_login_start(const struct hg_bot_login *login, struct hg_endpoint *endpoint)
{
	struct hg_value *connect = hg_endpoint_begin(endpoint, "Connect");

	hg_put_int(connect, "protocolCrc", endpoint->schema->crc);
	hg_put_int(connect, "protocolBuildNumber", endpoint->schema->build);
	hg_put_text(connect, "clientVersion", "hygate-bot");
	hg_put_text(connect, "clientType", "Game");
	hg_put_text(connect, "language", "en-US");
	if (login->issuer)
		put_identity_token(login, connect);
	send_identity(login, endpoint, connect);
}

static enum hg_bot_step answer(struct hg_bot_login *login, struct hg_endpoint *endpoint,
			       struct hg_view challenge, struct hg_error *err)
{
	uint8_t hash[HG_PASSWORD_ANSWER_BYTES];

	if (!hg_view_present(challenge))
		return HG_BOT_GOES_ON;
	if (!login->password) {
		hg_error_set(err, "the server asks for a password, and the bot has none");
		return HG_BOT_GIVES_UP;
	}
	login->challenged = true;
	hg_password_answer(hg_view_bytes(challenge), login->password, hash);
	hg_put_bytes(hg_endpoint_begin(endpoint, "PasswordResponse"), "hash", hg_span(hash, sizeof hash));
	hg_endpoint_send(endpoint);
	return HG_BOT_GOES_ON;
}

static enum hg_bot_step take_insecure(struct hg_bot_login *login, struct hg_endpoint *endpoint,
				      const struct hg_arrival *in, struct hg_error *err)
{
	switch (in->packet->role) {
	case HG_ROLE_REQUEST_INSECURE_OPTIONS:
		send_identity(login, endpoint, hg_endpoint_begin(endpoint, "InsecurePlayerOptions"));
		return HG_BOT_GOES_ON;
	case HG_ROLE_CONNECT_ACCEPT:
		return answer(login, endpoint, hg_view_get(in->view, "passwordChallenge"), err);
	case HG_ROLE_WORLD_SETTINGS:
		return HG_BOT_GOES_ON;
	default:
		hg_error_set(err, "the server sent %s, but the bot has no account", in->packet->name);
		return HG_BOT_GIVES_UP;
	}
}

/* The bot's uuid is the audience that it has the server prove itself to. */
static enum hg_bot_step take_grant(struct hg_bot_login *login, struct hg_endpoint *endpoint,
				   struct hg_view packet, struct hg_error *err)
{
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
		struct hg_value *reply = hg_endpoint_begin(endpoint, "AuthToken");

		hg_put_text(reply, "accessToken", access);
		hg_put_text(reply, "serverAuthorizationGrant", grant);
		hg_endpoint_send(endpoint);
		login->trust = HG_BOT_AWAITS_PROOF;
	} else {
		hg_error_set(err, "the %s in AuthGrant is not valid", access ? "server's identity" : "grant");
	}
	free(access);
	free(grant);
	return ok ? HG_BOT_GOES_ON : HG_BOT_OBJECTS;
}

static enum hg_bot_step take_proof(struct hg_bot_login *login, struct hg_endpoint *endpoint,
				   struct hg_view packet, struct hg_error *err)
{
	char fingerprint[HG_FINGERPRINT_TEXT_BYTES], audience[HG_UUID_TEXT_BYTES];

	hg_fingerprint(hg_link_peer_certificate(endpoint->link), fingerprint);
	hg_uuid_format(login->account.uuid, audience);
	if (!hg_issuer_is_access(login->issuer, hg_view_bytes(hg_view_get(packet, "serverAccessToken")),
				 audience, fingerprint)) {
		hg_error_set(err, "ServerAuthToken is not bound to this player and the server's certificate");
		return HG_BOT_OBJECTS;
	}
	login->trust = HG_BOT_TRUSTS;
	return answer(login, endpoint, hg_view_get(packet, "passwordChallenge"), err);
}

enum hg_bot_step hg_bot_login_take(struct hg_bot_login *login, struct hg_endpoint *endpoint,
				   const struct hg_arrival *in, struct hg_error *err)
{
	enum hg_role role = in->packet->role;

	if (role == HG_ROLE_PASSWORD_REJECTED && login->challenged)
		return answer(login, endpoint, hg_view_get(in->view, "newChallenge"), err);
	if (role == HG_ROLE_PASSWORD_ACCEPTED && login->challenged)
		return HG_BOT_GOES_ON;
	if (!login->issuer)
		return take_insecure(login, endpoint, in, err);
	if (role == HG_ROLE_AUTH_GRANT && login->trust == HG_BOT_AWAITS_GRANT)
		return take_grant(login, endpoint, in->view, err);
	if (role == HG_ROLE_SERVER_AUTH_TOKEN && login->trust == HG_BOT_AWAITS_PROOF)
		return take_proof(login, endpoint, in->view, err);
	if (role == HG_ROLE_WORLD_SETTINGS && login->trust == HG_BOT_TRUSTS)
		return HG_BOT_GOES_ON;
	hg_error_set(err, "%s has no place at this step of an authenticated login", in->packet->name);
	return HG_BOT_OBJECTS;
}
