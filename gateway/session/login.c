#include "gateway/session/login.h"

#include <stdio.h>

#include "base/alloc.h"
#include "decoders/password.h"
#include "gateway/session/close_reason.h"
#include "gateway/session/session.h"

enum {
	/* Some servers refuse an account that is still on, so the older connection gets time to close. */
	REPLACE_MS = 300,
};

/* What the login waits for. */
enum step {
	CONNECT,
	GRANT,
	AUTH_TOKEN,
	ADMISSION,
	ITS_TURN,
	OPTIONS_REQUEST,
	ACCEPT,
	PASSWORD_VERDICT,
	DONE
};

struct hg_login {
	struct hg_session *session;
	struct hg_conn *conn;
	enum step step;
	struct hg_auth_request *request;
	struct hg_identity identity;

	/* Until the login is done. */
	struct hg_arena arena;
	struct hg_view connect;
	struct hg_value *options; /* InsecurePlayerOptions, in the builds that have it */
};

static const char protocol_error[] = "The login failed: your game sent something unexpected.";
static const char server_trouble[] = "The server is not set up to let you in. Please tell its operator.";

void hg_login_check_support(struct hg_support *support)
{
	static const struct {
		const char *step;
		enum hg_role role;
		const char *needs;
	} steps[] = {
		{ "reading the player's Connect", HG_ROLE_CONNECT,
		  "identityToken:text clientType=Editor referralData:bytes referralSource.host:text" },
		{ "the grant", HG_ROLE_AUTH_GRANT, "authorizationGrant,serverIdentityToken:text" },
		{ "the player's token", HG_ROLE_AUTH_TOKEN, "accessToken,serverAuthorizationGrant:text" },
		{ "the gateway's token", HG_ROLE_SERVER_AUTH_TOKEN, "serverAccessToken:text" },
		{ "the server's answer", HG_ROLE_CONNECT_ACCEPT, "passwordChallenge:bytes" },
		{ "the server's password", HG_ROLE_PASSWORD_RESPONSE,
		  "hash:bytes PasswordAccepted PasswordRejected" },
	};

	for (size_t i = 0; i < HG_COUNT(steps); i++) {
		hg_support_need(support, hg_role_name(steps[i].role), steps[i].needs);
		hg_support_conclude(support, "the login (%s)", steps[i].step);
	}

	const char *options = hg_role_name(HG_ROLE_INSECURE_OPTIONS),
		   *connect = hg_role_name(HG_ROLE_CONNECT);
	const struct hg_type *first = hg_schema_type(support->schema, connect);
	bool may_name =
		(first && first->opaque) || hg_type_field(first, "username") || hg_type_field(first, "uuid");

	if (hg_schema_packet_named(support->schema, options) || !may_name)
		hg_support_need(support, options,
				"username:text uuid:uuid skin:struct RequestInsecurePlayerOptions");
	else
		hg_support_need(support, connect, "username:text uuid:uuid");
	hg_support_conclude(support, "the login (naming the player)");
}

static struct hg_gateway *gateway_of(const struct hg_login *login)
{
	return login->session->worker->gateway;
}

struct hg_login *hg_login_new(struct hg_session *session)
{
	struct hg_login *login = HG_NEW(struct hg_login);

	login->session = session;
	login->conn = session->conn;
	return login;
}

void hg_login_cancel(struct hg_login *login)
{
	if (login->request)
		hg_auth_request_cancel(login->request);
	login->request = NULL;
}

void hg_login_free(struct hg_login *login)
{
	if (!login)
		return;
	hg_arena_fini(&login->arena);
	free(login);
}

static struct hg_value *new_packet(struct hg_login *login, enum hg_role role)
{
	const struct hg_packet_type *type = login->conn->schema->by_role[role];

	return type ? hg_value_new(&login->arena, type->type) : NULL;
}

static void send_packet(struct hg_login *login, enum hg_dir dir, enum hg_role role,
			const struct hg_value *value)
{
	const struct hg_packet_type *type = login->conn->schema->by_role[role];
	struct hg_error err = { "the schema has no such packet" };

	if (!type || !hg_conn_send(login->conn, dir, type, value, &err))
		hg_conn_kick(login->conn, server_trouble, "cannot send %s: %s", hg_role_name(role), err.text);
}

static void advance(struct hg_login *login, enum step step, const char *awaited)
{
	login->step = step;
	hg_session_await(login->session, awaited, HG_LOGIN_STEP_MS);
}

/* Toward the server */

/* Builds without InsecurePlayerOptions name the player in Connect. */
static void enter_server(struct hg_session *session)
{
	struct hg_login *login = session->login;
	struct hg_value *connect = hg_value_of(&login->arena, login->connect);

	hg_value_set_absent(hg_value_get(connect, "identityToken"));
	hg_value_set_text(hg_value_get(connect, "username"), login->identity.name);
	hg_value_set_bytes(hg_value_get(connect, "uuid"), hg_span(login->identity.uuid, HG_UUID_BYTES));
	advance(login, login->options ? OPTIONS_REQUEST : ACCEPT, "answer from the server");
	hg_session_dial(session);
	send_packet(login, HG_INBOUND, HG_ROLE_CONNECT, connect);
}

static void finish(struct hg_login *login)
{
	advance(login, DONE, "WorldSettings from the server");
	hg_arena_fini(&login->arena);
	if (login->conn->unknown_build)
		hg_conn_stop_decoding(login->conn);
}

static bool server_is_private(const struct hg_login *login)
{
	struct hg_worker *worker = login->session->worker;
	const struct hg_gateway *gateway = worker->gateway;
	const struct hg_url *own[HG_CONFIG_LIST_ITEMS];

	for (size_t i = 0; i < gateway->listener_count; i++)
		own[i] = hg_gateway_url(gateway, i);
	return hg_exposure_is_private(&worker->exposure, gateway->backend.scheme,
				      hg_link_peer(login->session->relays[HG_OUTBOUND].from), own,
				      gateway->listener_count, uv_now(login->session->timer.loop));
}

static void refuse_open_server(struct hg_login *login)
{
	hg_conn_log(
		login->conn, HG_ERROR,
		"THE SERVER IS OPEN, so players are refused: %s asks for no password, and anyone who can "
		"reach "
		"it can be any player. Set Password in its config.json and the same in "
		"gateway.backend_password; "
		"or start it on this machine with --bind 127.0.0.1:PORT; or, if a firewall guards it, set "
		"auth.allow_open_backend = true",
		gateway_of(login)->config->backend);
	login->session->outcome = HG_LOGIN_SERVER_FAILED;
	hg_conn_kick(login->conn, server_trouble, "the server asks for no password");
}

static void on_accept(struct hg_login *login, struct hg_view accept)
{
	const struct hg_gateway *gateway = gateway_of(login);
	const char *password = gateway->config->backend_password;
	struct hg_view challenge = hg_view_get(accept, "passwordChallenge");
	uint8_t answer[HG_PASSWORD_ANSWER_BYTES];

	if (!hg_view_present(challenge)) {
		if (gateway->config->allow_open_backend || server_is_private(login))
			finish(login);
		else
			refuse_open_server(login);
	} else if (!password) {
		hg_conn_kick(login->conn, server_trouble,
			     "the server asks for a password; set gateway.backend_password");
	} else {
		struct hg_value *response = new_packet(login, HG_ROLE_PASSWORD_RESPONSE);

		hg_password_answer(hg_view_bytes(challenge), password, answer);
		hg_value_set_bytes(hg_value_get(response, "hash"), hg_span(answer, sizeof answer));
		advance(login, PASSWORD_VERDICT, "answer to the password");
		send_packet(login, HG_INBOUND, HG_ROLE_PASSWORD_RESPONSE, response);
	}
}

/* A server that wants a token says so in its first answer. */
static void log_refusal(const struct hg_login *login, struct hg_view disconnect)
{
	bool is_first = login->step == (login->options ? OPTIONS_REQUEST : ACCEPT);
	struct hg_buf text = { 0 };

	hg_close_reason_read(disconnect, &text);
	hg_conn_log(login->conn, HG_WARNING, "the server refused the login (%s)%s", hg_buf_text(&text),
		    is_first ? "; does it run with --auth-mode insecure?" : "");
	hg_buf_fini(&text);
}

static bool take_from_server(struct hg_login *login, const struct hg_packet *packet)
{
	enum hg_role role = hg_packet_role(packet);

	if (hg_role_is_disconnect(role) || role == HG_ROLE_CLIENT_REFERRAL) {
		if (role != HG_ROLE_CLIENT_REFERRAL)
			log_refusal(login, packet->view);
		return false;
	}
	if (login->step == OPTIONS_REQUEST && role == HG_ROLE_REQUEST_INSECURE_OPTIONS) {
		advance(login, ACCEPT, "ConnectAccept from the server");
		send_packet(login, HG_INBOUND, HG_ROLE_INSECURE_OPTIONS, login->options);
	} else if (login->step == ACCEPT && role == HG_ROLE_CONNECT_ACCEPT) {
		on_accept(login, packet->unmasked);
	} else if (login->step == PASSWORD_VERDICT && role == HG_ROLE_PASSWORD_ACCEPTED) {
		finish(login);
	} else if (role == HG_ROLE_PASSWORD_REJECTED) {
		hg_conn_kick(login->conn, server_trouble,
			     "the server does not take gateway.backend_password");
	} else {
		hg_conn_kick(
			login->conn, server_trouble,
			"the server sent %s (id %d) during the login; does it run with --auth-mode insecure?",
			hg_packet_name(packet), packet->id);
	}
	return true;
}

/* Toward the player */

/* Parts that this build does not have are left out. */
static bool set_skin(struct hg_value *options, const char *skin)
{
	json_t *parts = json_loads(skin, 0, NULL), *part;
	struct hg_value *value = hg_value_get(options, "skin");
	bool ok = json_is_object(parts);
	const char *name;

	json_object_foreach(parts, name, part) {
		const struct hg_field *field =
			json_is_null(part) ? NULL : hg_type_field(hg_value_type(value), name);

		if (field)
			ok = ok && json_is_string(part) &&
			     hg_value_set_text(hg_value_field(value, field), json_string_value(part));
	}
	json_decref(parts);
	return ok;
}

static bool agrees_with_connect(const struct hg_login *login)
{
	struct hg_view name = hg_view_get(login->connect, "username"),
		       uuid = hg_view_get(login->connect, "uuid");

	return (!hg_view_present(name) || hg_span_is(hg_view_bytes(name), login->identity.name)) &&
	       (!hg_view_present(uuid) ||
		hg_span_equal(hg_view_bytes(uuid), hg_span(login->identity.uuid, HG_UUID_BYTES)));
}

/* False if the login ends here. */
static bool take_answer(struct hg_login *login, const struct hg_auth_answer *answer)
{
	login->request = NULL;
	if (answer->reason) {
		login->session->outcome = HG_LOGIN_UNVERIFIED;
		hg_conn_kick(login->conn, answer->reason, "%s", answer->cause);
	}
	return !login->conn->over;
}

static void on_grant(void *user, const struct hg_auth_answer *answer)
{
	struct hg_login *login = user;

	if (!take_answer(login, answer))
		return;
	login->identity = answer->identity;
	login->options = new_packet(login, HG_ROLE_INSECURE_OPTIONS);
	hg_value_set_text(hg_value_get(login->options, "username"), login->identity.name);
	hg_value_set_bytes(hg_value_get(login->options, "uuid"),
			   hg_span(login->identity.uuid, HG_UUID_BYTES));

	if (!agrees_with_connect(login)) {
		hg_conn_kick(login->conn, "Your name does not match your account.",
			     "its Connect names someone else than its token, which is %s's",
			     login->identity.name);
	} else if (login->options && answer->skin && !set_skin(login->options, answer->skin)) {
		hg_conn_kick(login->conn, "Your character's look could not be read.",
			     "the skin in %s's token is not valid", login->identity.name);
	} else if (!hg_roster_has_room(gateway_of(login)->roster, login->identity.uuid)) {
		hg_session_refuse_as_full(login->session);
	} else {
		struct hg_value *grant = new_packet(login, HG_ROLE_AUTH_GRANT);

		hg_value_set_text(hg_value_get(grant, "authorizationGrant"), answer->grant);
		hg_value_set_text(hg_value_get(grant, "serverIdentityToken"), answer->server_identity_token);
		advance(login, AUTH_TOKEN, "AuthToken");
		send_packet(login, HG_OUTBOUND, HG_ROLE_AUTH_GRANT, grant);
	}
}

/* The server is dialled only after ServerAuthToken, so that nothing can overtake it. */
static void on_admission(void *user, const struct hg_auth_answer *answer)
{
	struct hg_login *login = user;
	struct hg_conn *conn = login->conn;
	struct hg_seat replaced;

	if (!take_answer(login, answer))
		return;
	snprintf(conn->name, sizeof conn->name, "%s", login->identity.name);
	memcpy(conn->uuid, login->identity.uuid, HG_UUID_BYTES);
	login->session->verified = true;
	if (hg_session_enforce_bans(login->session))
		return;
	if (!hg_roster_seat(gateway_of(login)->roster, &login->session->seat, conn->uuid, &replaced)) {
		hg_session_refuse_as_full(login->session);
		return;
	}
	if (replaced.worker)
		hg_worker_kick(replaced.worker, replaced.conn_id, "You logged in from somewhere else.",
			       "the same account has logged in again");

	struct hg_value *token = new_packet(login, HG_ROLE_SERVER_AUTH_TOKEN);

	hg_value_set_text(hg_value_get(token, "serverAccessToken"), answer->server_access_token);
	login->step = ITS_TURN;
	hg_session_after(login->session, replaced.worker ? REPLACE_MS : 0, enter_server);
	send_packet(login, HG_OUTBOUND, HG_ROLE_SERVER_AUTH_TOKEN, token);
}

static struct hg_asker asker(struct hg_login *login, hg_auth_fn *done)
{
	return (struct hg_asker){ login->session->worker->thread, done, login };
}

static void on_connect(struct hg_login *login, struct hg_view connect)
{
	struct hg_span token = hg_view_bytes(hg_view_get(connect, "identityToken"));
	bool editor = !strcmp(hg_view_enum(hg_view_get(connect, "clientType")), "Editor");

	hg_roster_hear(gateway_of(login)->roster, &login->session->seat);
	if (hg_view_present(hg_view_get(connect, "referralData")) &&
	    !hg_view_bytes(hg_view_get(connect, "referralSource.host")).len) {
		hg_conn_kick(login->conn, protocol_error, "its Connect has referral data without a source");
	} else if (!token.len) {
		login->session->outcome = HG_LOGIN_UNVERIFIED;
		hg_conn_kick(login->conn, "This server requires you to be signed in to your Hytale account.",
			     "its Connect has no identity token");
	} else {
		login->connect = connect;
		login->connect.p = (const uint8_t *)hg_arena_dup(&login->arena, hg_view_extent(connect));
		advance(login, GRANT, "grant from the session service");
		login->request = hg_auth_client_grant(gateway_of(login)->authority, token, editor,
						      asker(login, on_grant));
	}
}

static void on_auth_token(struct hg_login *login, struct hg_view token)
{
	advance(login, ADMISSION, "token from the session service");
	login->request =
		hg_auth_client_admit(gateway_of(login)->authority, &login->identity,
				     hg_view_bytes(hg_view_get(token, "accessToken")),
				     hg_view_bytes(hg_view_get(token, "serverAuthorizationGrant")),
				     hg_link_peer_certificate(login->session->relays[HG_INBOUND].from),
				     asker(login, on_admission));
}

static void give_up(struct hg_login *login, const struct hg_packet *disconnect)
{
	hg_session_note_goodbye(login->session, disconnect);
	hg_conn_kick(login->conn, "Goodbye.", "it gave up the login");
}

static void take_from_player(struct hg_login *login, const struct hg_packet *packet)
{
	enum hg_role role = hg_packet_role(packet);

	if (login->step == CONNECT && role == HG_ROLE_CONNECT)
		on_connect(login, packet->unmasked);
	else if (login->step == AUTH_TOKEN && role == HG_ROLE_AUTH_TOKEN)
		on_auth_token(login, packet->unmasked);
	else if (hg_role_is_disconnect(role))
		give_up(login, packet);
	else
		hg_conn_kick(login->conn, protocol_error, "it sent %s out of turn", hg_packet_name(packet));
}

bool hg_login_take(struct hg_login *login, const struct hg_packet *packet)
{
	/* By its type alone: the server might read one that we cannot. */
	bool of_login = packet->type && hg_role_is_login(packet->type->role);

	if (login->step == DONE && (!of_login || packet->dir == HG_OUTBOUND))
		return of_login;
	if (of_login && login->step != DONE && hg_packet_is_opaque(packet)) {
		hg_conn_kick(login->conn, server_trouble, "the login needs %s, but %s", packet->type->name,
			     packet->error);
		return true;
	}
	if (packet->dir == HG_OUTBOUND)
		return take_from_server(login, packet);
	take_from_player(login, packet);
	return true;
}
