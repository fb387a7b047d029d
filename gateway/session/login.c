#include "gateway/session/login.h"

#include "base/alloc.h"

struct hg_login {
	struct hg_login_options options;
	struct hg_conn *conn;
	enum { AWAITS_CONNECT, AWAITS_GRANT, AWAITS_TOKEN, AWAITS_ADMISSION, DONE } step;
	struct hg_auth_request *request; /* or NULL */
	struct hg_identity identity;
	struct hg_upstream_player player;
	struct hg_buf connect, skin; /* the bytes of the player's two views */
	struct hg_arena arena;       /* until the login is done */
};

static const char protocol_error[] = "The login failed: your game sent something unexpected.";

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

struct hg_login *hg_login_new(const struct hg_login_options *options)
{
	struct hg_login *login = HG_NEW(struct hg_login);

	login->options = *options;
	login->conn = options->conn;
	login->player =
		(struct hg_upstream_player){ .name = login->identity.name, .uuid = login->identity.uuid };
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
	hg_buf_fini(&login->connect);
	hg_buf_fini(&login->skin);
	free(login);
}

const struct hg_upstream_player *hg_login_player(const struct hg_login *login)
{
	return &login->player;
}

static struct hg_value *new_packet(struct hg_login *login, enum hg_role role)
{
	const struct hg_packet_type *type = login->conn->schema->by_role[role];

	return type ? hg_value_new(&login->arena, type->type) : NULL;
}

static void send_packet(struct hg_login *login, enum hg_role role, const struct hg_value *value)
{
	const struct hg_packet_type *type = login->conn->schema->by_role[role];
	struct hg_error err = { "the schema has no such packet" };

	if (!type || !hg_conn_send(login->conn, HG_OUTBOUND, type, value, &err))
		hg_conn_kick(login->conn, HG_SERVER_TROUBLE, "cannot send %s: %s", hg_role_name(role),
			     err.text);
}

static void advance(struct hg_login *login, int step, const char *awaited)
{
	login->step = step;
	login->options.events->awaits(login->options.user, awaited);
}

/* Encodes the value into *bytes, and gives a view of those. */
static bool keep(const struct hg_value *value, struct hg_buf *bytes, struct hg_view *view)
{
	struct hg_error err;

	if (!hg_value_encode(value, bytes, &err))
		return false;
	*view = (struct hg_view){ hg_value_type(value), bytes->p };
	return true;
}

/* Parts that this build does not have are left out. */
static bool fill_skin(struct hg_value *value, const char *skin)
{
	json_t *parts = json_loads(skin, 0, NULL), *part;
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
	struct hg_view name = hg_view_get(login->player.connect, "username"),
		       uuid = hg_view_get(login->player.connect, "uuid");

	return (!hg_view_present(name) || hg_span_is(hg_view_bytes(name), login->identity.name)) &&
	       (!hg_view_present(uuid) ||
		hg_span_equal(hg_view_bytes(uuid), hg_span(login->identity.uuid, HG_UUID_BYTES)));
}

/* Builds without InsecurePlayerOptions take the skin from the player, later. */
static bool keep_skin(struct hg_login *login, const char *skin)
{
	struct hg_value *value = hg_value_get(new_packet(login, HG_ROLE_INSECURE_OPTIONS), "skin");

	return !value || !skin || (fill_skin(value, skin) && keep(value, &login->skin, &login->player.skin));
}

/* False if the login ends here. */
static bool take_answer(struct hg_login *login, const struct hg_auth_answer *answer)
{
	login->request = NULL;
	if (answer->reason)
		login->options.events->unverified(login->options.user, answer->reason, answer->cause);
	return !login->conn->over;
}

static void on_grant(void *user, const struct hg_auth_answer *answer)
{
	struct hg_login *login = user;

	if (!take_answer(login, answer))
		return;
	login->identity = answer->identity;
	if (!agrees_with_connect(login)) {
		hg_conn_kick(login->conn, "Your name does not match your account.",
			     "its Connect names someone else than its token, which is %s's",
			     login->identity.name);
	} else if (!keep_skin(login, answer->skin)) {
		hg_conn_kick(login->conn, "Your character's look could not be read.",
			     "the skin in %s's token is not valid", login->identity.name);
	} else if (login->options.events->claims(login->options.user, &login->identity)) {
		struct hg_value *grant = new_packet(login, HG_ROLE_AUTH_GRANT);

		hg_value_set_text(hg_value_get(grant, "authorizationGrant"), answer->grant);
		hg_value_set_text(hg_value_get(grant, "serverIdentityToken"), answer->server_identity_token);
		advance(login, AWAITS_TOKEN, "AuthToken");
		send_packet(login, HG_ROLE_AUTH_GRANT, grant);
	}
}

static void on_admission(void *user, const struct hg_auth_answer *answer)
{
	struct hg_login *login = user;

	if (!take_answer(login, answer) ||
	    !login->options.events->verified(login->options.user, &login->identity))
		return;

	struct hg_value *token = new_packet(login, HG_ROLE_SERVER_AUTH_TOKEN);

	hg_value_set_text(hg_value_get(token, "serverAccessToken"), answer->server_access_token);
	login->step = DONE;
	send_packet(login, HG_ROLE_SERVER_AUTH_TOKEN, token);
	hg_arena_fini(&login->arena);
}

static struct hg_asker asker(struct hg_login *login, hg_auth_fn *done)
{
	return (struct hg_asker){ login->options.thread, done, login };
}

static void on_connect(struct hg_login *login, struct hg_view connect)
{
	struct hg_span token = hg_view_bytes(hg_view_get(connect, "identityToken"));
	bool editor = !strcmp(hg_view_enum(hg_view_get(connect, "clientType")), "Editor");
	struct hg_value *bare = hg_value_of(&login->arena, connect);

	hg_value_set_absent(hg_value_get(bare, "identityToken"));
	if (hg_view_present(hg_view_get(connect, "referralData")) &&
	    !hg_view_bytes(hg_view_get(connect, "referralSource.host")).len) {
		hg_conn_kick(login->conn, protocol_error, "its Connect has referral data without a source");
	} else if (!token.len) {
		login->options.events->unverified(
			login->options.user,
			"This server requires you to be signed in to your Hytale account.",
			"its Connect has no identity token");
	} else if (!keep(bare, &login->connect, &login->player.connect)) {
		hg_conn_kick(login->conn, protocol_error, "its Connect cannot be written again");
	} else {
		advance(login, AWAITS_GRANT, "grant from the session service");
		login->request =
			hg_auth_client_grant(login->options.auth, token, editor, asker(login, on_grant));
	}
}

static void on_auth_token(struct hg_login *login, struct hg_view token)
{
	advance(login, AWAITS_ADMISSION, "token from the session service");
	login->request = hg_auth_client_admit(login->options.auth, &login->identity,
					      hg_view_bytes(hg_view_get(token, "accessToken")),
					      hg_view_bytes(hg_view_get(token, "serverAuthorizationGrant")),
					      login->options.certificate, asker(login, on_admission));
}

void hg_login_take(struct hg_login *login, const struct hg_packet *packet)
{
	enum hg_role role = hg_packet_role(packet);

	if (login->step != DONE && hg_packet_is_opaque(packet) && hg_role_is_login(packet->type->role))
		hg_conn_kick(login->conn, HG_SERVER_TROUBLE, "the login needs %s, but %s", packet->type->name,
			     packet->error);
	else if (login->step == AWAITS_CONNECT && role == HG_ROLE_CONNECT)
		on_connect(login, packet->unmasked);
	else if (login->step == AWAITS_TOKEN && role == HG_ROLE_AUTH_TOKEN)
		on_auth_token(login, packet->unmasked);
	else if (hg_role_is_disconnect(role))
		hg_conn_kick(login->conn, "Goodbye.", "it gave up the login");
	else
		hg_conn_kick(login->conn, protocol_error, "it sent %s out of turn", hg_packet_name(packet));
}
