/* /server, with which a player lists the backends or moves to one. */
#include "gateway/services/commands/command.h"

#include "filters/rules/quota.h"

/* Each move costs two calls to the session service and a whole set-up. */
enum { MOVES = 10, MOVES_PER_US = 60000000 };

static const struct hg_backend_set *backends_of(const struct hg_conn *conn)
{
	return hg_session_backends(hg_session_of(conn));
}

static bool is_offered(struct hg_gateway *gateway, const struct hg_conn *conn)
{
	(void)gateway;
	return hg_session_of(conn) && backends_of(conn)->count > 1;
}

static void list_values(struct hg_gateway *gateway, const struct hg_conn *conn, json_t *values)
{
	const struct hg_backend_set *set = backends_of(conn);

	(void)gateway;
	for (size_t i = 0; i < set->count; i++)
		if (hg_session_may_enter(hg_session_of(conn), &set->all[i]))
			json_array_append_new(values, json_string(set->all[i].name));
}

static void list_backends(struct hg_gateway *gateway, struct hg_conn *conn)
{
	const struct hg_backend_set *set = backends_of(conn);
	struct hg_buf text = { 0 };
	const char *separator = " ";

	hg_buf_printf(&text, "You are on %s. /server NAME takes you to:", conn->backend);
	for (const struct hg_backend *backend = set->all; backend < set->all + set->count; backend++) {
		struct hg_backend_status status = hg_health_of(gateway->health, backend->name);

		if (!hg_session_may_enter(hg_session_of(conn), backend))
			continue;
		if (status.state == HG_BACKEND_UP)
			hg_buf_printf(&text, "%s%s (%zu)", separator, backend->name, status.players);
		else
			hg_buf_printf(&text, "%s%s (closed)", separator, backend->name);
		separator = ", ";
	}
	hg_conn_tell(conn, hg_buf_text(&text));
	hg_buf_fini(&text);
}

/* The stock server has a /server too, so a word that names no backend goes on to it. */
static bool run(struct hg_gateway *gateway, struct hg_conn *conn, struct hg_span arguments)
{
	struct hg_session *session = hg_session_of(conn);
	const struct hg_backend *backend = hg_backend_named(backends_of(conn), hg_text_trim(arguments));
	struct hg_error err;

	if (!hg_text_trim(arguments).len)
		list_backends(gateway, conn);
	else if (!backend)
		return false;
	else if (!strcmp(backend->name, conn->backend) && hg_session_state(session) == HG_SESSION_PLAYING)
		hg_conn_tell(conn, "You are there already.");
	else if (!hg_quota_take_for_player(conn, (uintptr_t)&hg_server_command, MOVES, MOVES_PER_US))
		hg_conn_tell(conn, "You have changed servers too often. Please wait a minute.");
	else if (!hg_session_move(session, backend, &err))
		hg_conn_tell(conn, err.text);
	return true;
}

const struct hg_game_command hg_server_command = {
	.name = "server",
	.description = "List the servers, or move to one",
	.usage = "/server [NAME]",
	.argument = "name",
	.is_offered = is_offered,
	.run = run,
	.list_values = list_values,
};
