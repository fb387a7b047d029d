/* What plugins send. A broadcast travels between workers as a byte for its round, the packet's name, a NUL
 * and its JSON; a chat line has an empty name. Each worker encodes it once for each build that its players
 * have. */
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "filters/plugin/internal.h"
#include "filters/plugin/message.h"

enum { HELD_BYTES = 64 << 10 };

json_t *hg_plugin_parse(struct hg_span json, struct hg_error *err)
{
	json_error_t fault;

	if (json.len > HG_PLUGIN_JSON_BYTES) {
		hg_error_set(err, "JSON may have %d MiB", HG_PLUGIN_JSON_BYTES >> 20);
		return NULL;
	}

	json_t *parsed = json_loadb((const char *)json.p, json.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, &fault);

	if (!parsed)
		hg_error_set(err, "bad JSON at line %d, column %d: %s", fault.line, fault.column, fault.text);
	return parsed;
}

bool hg_plugin_encode(const struct hg_packet_type *type, const struct hg_value *value, struct hg_buf *out,
		      struct hg_error *err)
{
	if (!hg_value_encode(value, out, err))
		return false;

	/* The terminator gives even an empty payload an address, without which its view would be absent. */
	struct hg_view view = { type->type, (const uint8_t *)hg_buf_text(out) };

	if (out->len > type->max_bytes)
		return hg_fail(err, "%zu bytes is more than a %s may have", out->len, type->name);
	if (hg_packet_is_protected(&(struct hg_packet){ .type = type, .original = view }))
		return hg_fail(err, "the connection depends on such a %s, so hygate cannot make one",
			       type->name);
	if (type->role == HG_ROLE_CHAT_MESSAGE && !hg_view_bytes(hg_view_get(view, "message")).len)
		return hg_fail(err, "the server hangs up on an empty chat line");
	return true;
}

bool hg_plugin_no_such_packet(struct hygate *hg, struct hg_span name, bool or_category)
{
	const struct hg_catalog *catalog = hg_plugin_catalog(hg->host);
	struct hg_nearest nearest = { .wrong = name };

	for (size_t i = 0; i < catalog->count; i++) {
		for (size_t j = 0; j < catalog->schemas[i]->packet_count; j++) {
			hg_nearest_offer(&nearest, catalog->schemas[i]->packets[j].name);
			if (or_category)
				hg_nearest_offer(&nearest, catalog->schemas[i]->packets[j].category);
		}
	}
	return hygate_fail(hg, "no packet%s is named \"%.*s\"%s", or_category ? " or category" : "",
			   HG_SPAN_ARG(hg_utf8_cut(name, 80)), hg_nearest_hint(&nearest));
}

static bool check_name(struct hygate *hg, const char *name)
{
	const struct hg_catalog *catalog = hg_plugin_catalog(hg->host);

	for (size_t i = 0; i < catalog->count; i++)
		if (hg_schema_packet_named(catalog->schemas[i], name))
			return true;
	return hg_plugin_no_such_packet(hg, hg_span_of(name), false);
}

/* A packet for one build. */
struct made {
	const struct hg_packet_type *type;
	struct hg_buf payload;
};

bool hg_plugin_make(const struct hg_packet_type *type, enum hg_dir dir, json_t *fields,
		    struct hg_buf *payload, struct hg_error *err)
{
	struct hg_arena arena = { 0 };

	if (!hg_type_is_known(type->type, err))
		return hg_fail_in(err, "%s", type->name);
	if (!type->travels[dir])
		return hg_fail(err, "%s is not sent to the %s", type->name,
			       dir == HG_INBOUND ? "server" : "player");

	struct hg_value *value = hg_value_new(&arena, type->type);
	bool ok = hg_json_to_value(fields, value, err) && hg_plugin_encode(type, value, payload, err);

	hg_arena_fini(&arena);
	return ok || hg_fail_in(err, "%s", type->name);
}

static bool make(struct made *made, const struct hg_schema *schema, enum hg_dir dir, const char *name,
		 json_t *fields, struct hg_error *err)
{
	const struct hg_packet_type *type = hg_schema_packet_named(schema, name);

	if (!type)
		return hg_fail(err, "build %d has no %s", schema->build, name);
	made->type = hg_plugin_make(type, dir, fields, &made->payload, err) ? type : NULL;
	return made->type;
}

static bool send_payload(struct hg_conn *conn, enum hg_dir dir, const struct hg_packet_type *type,
			 const uint8_t *payload, struct hg_error *err)
{
	struct hg_arena arena = { 0 };
	bool ok = hg_conn_send(conn, dir, type, hg_value_of(&arena, (struct hg_view){ type->type, payload }),
			       err);

	hg_arena_fini(&arena);
	return ok;
}

static bool send_or_hold(const struct hg_plugin_host *host, struct hg_plugin_player *player, enum hg_dir dir,
			 const struct made *made, struct hg_error *err)
{
	bool ready = player->conn->stage == HG_STAGE_PLAY && player->conn != host->leaves_world;

	if (ready || made->type->role != HG_ROLE_SERVER_MESSAGE)
		return send_payload(player->conn, dir, made->type, made->payload.p, err);
	if (player->held_count == HG_HELD_NOTICES || made->payload.len > HELD_BYTES)
		return hg_fail(err, "the client is not in a world, and only %d messages of %d KiB can wait",
			       HG_HELD_NOTICES, HELD_BYTES >> 10);
	player->held[player->held_count++] =
		(struct hg_plugin_held){ made->type, (uint8_t *)hg_span_dup(hg_buf_span(&made->payload)) };
	return true;
}

void hg_plugin_send_held(struct hg_plugin_player *player)
{
	struct hg_error err;

	for (size_t i = 0; i < player->held_count; i++) {
		if (!player->conn->over)
			send_payload(player->conn, HG_OUTBOUND, player->held[i].type, player->held[i].payload,
				     &err);
		free(player->held[i].payload);
	}
	player->held_count = 0;
}

static struct hg_plugin_player *connected(struct hygate *hg, hygate_player id)
{
	struct hg_plugin_player *player = hg_plugin_player(hg, id);

	if (!player || !player->conn->over)
		return player;
	hygate_fail(hg, "player #%" PRIu64 " is disconnected", id);
	return NULL;
}

static struct hg_plugin_player *reachable(struct hygate *hg, hygate_player id)
{
	struct hg_plugin_player *player = connected(hg, id);

	if (!player || player->conn->schema)
		return player;
	hygate_fail(hg, "the build of player #%" PRIu64 " is not known", id);
	return NULL;
}

bool hygate_send(struct hygate *hg, hygate_player player, enum hygate_direction direction, const char *packet,
		 const char *json)
{
	struct hg_plugin_player *to = reachable(hg, player);
	enum hg_dir dir = direction == HYGATE_INBOUND ? HG_INBOUND : HG_OUTBOUND;
	struct made made = { 0 };

	if (!to || !check_name(hg, packet))
		return false;
	if (direction != HYGATE_INBOUND && direction != HYGATE_OUTBOUND)
		return hygate_fail(hg, "a packet is sent either inbound or outbound");
	if (!to->conn->joined)
		return hygate_fail(hg, "player #%" PRIu64 " has not joined yet", player);

	json_t *fields = hg_plugin_parse(hg_span_of(json ? json : "{}"), &hg->error);
	bool ok = fields && make(&made, to->conn->schema, dir, packet, fields, &hg->error) &&
		  send_or_hold(hg->host, to, dir, &made, &hg->error);

	hg_buf_fini(&made.payload);
	json_decref(fields);
	return ok;
}

static bool check_line(struct hygate *hg, const char *text)
{
	struct hg_span line = hg_span_of(text);

	if (!line.len)
		return hygate_fail(hg, "the chat line is empty");
	return hg_utf8_valid_bytes(line) == line.len || hygate_fail(hg, "the chat line is not UTF-8");
}

/* hg_conn_tell() would send it straight behind the JoinWorld, when the client cannot take it. */
static bool tell_in_next_world(struct hygate *hg, hygate_player player, const char *text)
{
	struct hg_span line = hg_utf8_cut(hg_span_of(text), HG_NOTICE_BYTES);
	json_t *fields = json_pack("{s{ss%}}", "message", "rawText", line.p, line.len);
	char *json = json_dumps(fields, 0);
	bool ok = hygate_send(hg, player, HYGATE_OUTBOUND, hg_role_name(HG_ROLE_SERVER_MESSAGE), json);

	free(json);
	json_decref(fields);
	return ok;
}

bool hygate_tell(struct hygate *hg, hygate_player player, const char *text)
{
	struct hg_plugin_player *to = reachable(hg, player);

	if (!to || !check_line(hg, text))
		return false;
	if (to->conn == hg->host->leaves_world && to->conn->stage == HG_STAGE_PLAY)
		return tell_in_next_world(hg, player, text);
	hg_conn_tell(to->conn, text);
	return true;
}

bool hygate_disconnect(struct hygate *hg, hygate_player player, const char *reason)
{
	struct hg_plugin_player *whom = connected(hg, player);

	if (whom)
		hg_conn_kick(whom->conn, reason, "plugin %s: %s", hygate_name(hg), reason);
	return whom;
}

/* A message starts with a packet's name, or with "" for a chat line to all, or with this and a player's name.
 */
enum { TO_ONE = '@' };

static bool post(struct hygate *hg, const char *name, struct hg_span body)
{
	const struct hg_plugin_host *host = hg->host;
	struct hg_buf message = { 0 };

	if (host->closing)
		return hygate_fail(hg, "hygate is stopping");
	if (host->watches_injected)
		return hygate_fail(hg,
				   "a watcher of an injected packet cannot broadcast: it would never end");
	/* A handler of the store hears what a broadcast changed there, and may answer with another. */
	if (host->broadcast_round >= HG_INJECTED_ROUNDS)
		return hygate_fail(hg, "%d broadcasts have each set off the next, which may never end",
				   HG_INJECTED_ROUNDS);
	*hg_buf_extend(&message, 1) = host->broadcast_round + 1;
	hg_buf_add(&message, hg_span(name, strlen(name) + 1));
	hg_buf_add(&message, body);

	bool ok = host->outside.broadcast(host->outside.user, hg_buf_span(&message));

	hg_buf_fini(&message);
	return ok || hygate_fail(hg, "too many broadcasts are under way");
}

/* The error is that of the newest build which has the packet. */
static bool fits_a_build(struct hygate *hg, const char *name, json_t *fields)
{
	const struct hg_catalog *catalog = hg_plugin_catalog(hg->host);
	struct hg_error older, *err = &hg->error;
	bool ok = false;

	for (size_t i = catalog->count; !ok && i--;) {
		struct made made = { 0 };

		if (!hg_schema_packet_named(catalog->schemas[i], name))
			continue;
		ok = make(&made, catalog->schemas[i], HG_OUTBOUND, name, fields, err);
		hg_buf_fini(&made.payload);
		err = &older;
	}
	return ok;
}

bool hygate_broadcast(struct hygate *hg, const char *packet, const char *json)
{
	struct hg_span body = hg_span_of(json ? json : "{}");
	json_t *fields = check_name(hg, packet) ? hg_plugin_parse(body, &hg->error) : NULL;
	bool ok = fields && fits_a_build(hg, packet, fields) && post(hg, packet, body);

	json_decref(fields);
	return ok;
}

bool hygate_tell_everyone(struct hygate *hg, const char *text)
{
	return check_line(hg, text) && post(hg, "", hg_utf8_cut(hg_span_of(text), HG_NOTICE_BYTES));
}

bool hygate_tell_named(struct hygate *hg, const char *name_or_uuid, const char *text)
{
	char to[128];

	snprintf(to, sizeof to, "%c%s", TO_ONE, name_or_uuid);
	return check_line(hg, text) && post(hg, to, hg_utf8_cut(hg_span_of(text), HG_NOTICE_BYTES));
}

static void send_to_build(struct hg_plugin_host *host, const struct hg_schema *schema, const char *name,
			  json_t *fields)
{
	struct made made = { 0 };
	struct hg_error err;

	for (struct hg_conn *conn = NULL; (conn = hg_inspector_next(host->inspector, conn));) {
		if (conn->schema != schema || !conn->joined || conn->over)
			continue;
		if (!made.type && !make(&made, schema, HG_OUTBOUND, name, fields, &err))
			break;
		if (conn->stage == HG_STAGE_PLAY || made.type->role == HG_ROLE_SERVER_MESSAGE)
			send_or_hold(host, hg_table_get(&host->players, hg_plugin_key(&conn->id)),
				     HG_OUTBOUND, &made, &err);
	}
	hg_buf_fini(&made.payload);
}

/* `only` is a name or a uuid, or NULL for everyone. */
static void tell_all(struct hg_plugin_host *host, const char *only, struct hg_span line)
{
	char *text = hg_span_dup(line);

	for (struct hg_conn *conn = NULL; (conn = hg_inspector_next(host->inspector, conn));)
		if (conn->joined && !conn->over && (!only || hg_plugin_goes_by(conn, only)))
			hg_conn_tell(conn, text);
	free(text);
}

static void deliver(struct hg_plugin_host *host, struct hg_span message)
{
	const struct hg_catalog *catalog = hg_plugin_catalog(host);
	const char *name = (const char *)message.p;
	struct hg_span body = hg_span_skip(message, strlen(name) + 1);
	struct hg_error err;

	if (!*name || *name == TO_ONE) {
		tell_all(host, *name ? name + 1 : NULL, body);
		return;
	}

	json_t *fields = hg_plugin_parse(body, &err);

	for (size_t i = 0; i < hg_catalog_total(catalog); i++)
		send_to_build(host, catalog->schemas[i], name, fields);
	json_decref(fields);
}

void hg_plugin_host_receive(struct hg_plugin_host *host, struct hg_span message)
{
	host->broadcast_round = message.p[0];
	deliver(host, hg_span_skip(message, 1));
	host->broadcast_round = 0;
}

const char *hg_plugin_message_addressee(struct hg_span message, struct hg_span *line)
{
	const char *name = (const char *)message.p + 1;

	*line = hg_span_skip(message, 1 + strlen(name) + 1);
	return *name == TO_ONE ? name + 1 : NULL;
}
