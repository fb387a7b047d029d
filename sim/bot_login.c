#include "sim/bot_login.h"

#include <openssl/sha.h>
#include <stdio.h>

#include "sim/password.h"

void hg_bot_login_init(struct hg_bot_login *login, const char *name, const char *password)
{
	uint8_t digest[SHA256_DIGEST_LENGTH];

	snprintf(login->name, sizeof login->name, "%s", name);
	memcpy(login->uuid, SHA256((const uint8_t *)name, strlen(name), digest), sizeof login->uuid);
	login->password = password;
}

static void send_identity(const struct hg_bot_login *login, struct hg_endpoint *endpoint,
			  struct hg_value *packet)
{
	hg_put_bytes(packet, "uuid", hg_span(login->uuid, sizeof login->uuid));
	hg_put_text(packet, "username", login->name);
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
	send_identity(login, endpoint, connect);
}

static bool answer(const struct hg_bot_login *login, struct hg_endpoint *endpoint, struct hg_view challenge,
		   struct hg_error *err)
{
	uint8_t hash[HG_SIM_ANSWER_BYTES];

	if (!hg_view_present(challenge))
		return true;
	if (!login->password)
		return hg_fail(err, "the server asks for a password, and the bot has none");
	hg_sim_password_answer(hg_view_bytes(challenge), login->password, hash);
	hg_put_bytes(hg_endpoint_begin(endpoint, "PasswordResponse"), "hash", hg_span(hash, sizeof hash));
	hg_endpoint_send(endpoint);
	return true;
}

bool hg_bot_login_take(const struct hg_bot_login *login, struct hg_endpoint *endpoint,
		       const struct hg_arrival *in, struct hg_error *err)
{
	switch (in->packet->role) {
	case HG_ROLE_REQUEST_INSECURE_OPTIONS:
		send_identity(login, endpoint, hg_endpoint_begin(endpoint, "InsecurePlayerOptions"));
		return true;
	case HG_ROLE_CONNECT_ACCEPT:
		return answer(login, endpoint, hg_view_get(in->view, "passwordChallenge"), err);
	case HG_ROLE_PASSWORD_REJECTED:
		return answer(login, endpoint, hg_view_get(in->view, "newChallenge"), err);
	case HG_ROLE_PASSWORD_ACCEPTED:
		return true;
	default:
		return hg_fail(err, "the server sent %s, but the bot has no account", in->packet->name);
	}
}
