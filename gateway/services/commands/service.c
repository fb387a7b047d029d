/* The filters that give the gateway's commands their chat lines and their completion. */
#include "gateway/service.h"

#include <stdio.h>

#include "decoders/text/json.h"
#include "gateway/services/commands/command.h"

static const struct hg_game_command *const commands[] = { &hg_staff_command, &hg_server_command };

/* The `rule` of a packet that was meant for the gateway. */
#define LABEL "(command)"

/* The id under which the client asks for the values of a command's argument. */
struct type_id {
	char text[64];
};

static struct type_id type_id_of(const struct hg_game_command *command)
{
	struct type_id id;

	snprintf(id.text, sizeof id.text, "hygate:%s", command->name);
	return id;
}

static bool starts_with(const char *text, struct hg_span start)
{
	return !start.len ||
	       (strlen(text) >= start.len && !strncasecmp(text, (const char *)start.p, start.len));
}

static bool is_named(const struct hg_game_command *command, struct hg_span word)
{
	return strlen(command->name) == word.len && starts_with(command->name, word);
}

static enum hg_verdict take_line(struct hg_gateway *gateway, struct hg_packet *packet)
{
	struct hg_span rest = hg_view_bytes(hg_view_get(packet->view, "message")), word;

	if (!hg_chat_next_word(&rest, &word) || word.p[0] != '/')
		return HG_PASS;
	for (size_t i = 0; i < HG_COUNT(commands); i++) {
		if (is_named(commands[i], hg_span_skip(word, 1)) &&
		    commands[i]->is_offered(gateway, packet->conn) &&
		    commands[i]->run(gateway, packet->conn, rest)) {
			packet->rule = LABEL;
			return HG_DROP;
		}
	}
	return HG_PASS;
}

/* Takes the JSON. */
static void fill(struct hg_value *value, json_t *json)
{
	struct hg_error err;

	if (!hg_json_to_value(json, value, &err))
		hg_log(HG_DEBUG, "this build's completion has another form: %s", err.text);
	json_decref(json);
}

/* The server's entry of the same name makes way, since its lines come to the gateway first. */
static struct hg_value *place_in_tree(struct hg_packet *packet, const struct hg_game_command *command)
{
	struct hg_value *entries = hg_value_get(hg_packet_edit(packet), "commands");

	for (struct hg_iter it = hg_view_iter(hg_view_get(packet->view, "commands")); hg_iter_next(&it);)
		if (is_named(command, hg_view_bytes(hg_view_get(it.value, "name"))))
			return hg_value_at(entries, it.index);
	return hg_value_add(entries, NULL);
}

static void add_to_tree(struct hg_packet *packet, const struct hg_game_command *command)
{
	struct hg_value *entry = place_in_tree(packet, command);

	if (!hg_value_set_default(entry))
		return;
	fill(entry, json_pack("{ss ss ss s[] s[] s[] s[] s[] s[{ss ss ss si ss}]}", "name", command->name,
			      "description", command->description, "usageText", command->usage, "aliases",
			      "variants", "subcommands", "subcommandHints", "optionalArgs", "requiredArgs",
			      "name", command->argument, "argTypeId", type_id_of(command).text, "argTypeName",
			      command->argument, "valueCount", 0, "description", command->description));
}

static void send_values(struct hg_gateway *gateway, const struct hg_packet *request,
			const struct hg_game_command *command)
{
	const struct hg_packet_type *type =
		hg_schema_packet_named(request->conn->schema, "ArgValuesResponse");
	struct hg_span partial = hg_view_bytes(hg_view_get(request->view, "partial"));

	if (!type)
		return;

	json_t *all = json_array(), *values = json_array(), *continuations = json_array(), *value;
	struct hg_arena arena = { 0 };
	struct hg_value *response = hg_value_new(&arena, type->type);
	struct hg_error ignored; /* the player then just gets no suggestions */
	size_t i;

	command->list_values(gateway, request->conn, all);
	json_array_foreach(all, i, value) {
		if (starts_with(json_string_value(value), partial)) {
			json_array_append(values, value);
			json_array_append_new(continuations, json_false());
		}
	}
	fill(response, json_pack("{ss so so sb}", "argTypeId", type_id_of(command).text, "values", values,
				 "continuations", continuations, "isComplete", !partial.len));
	hg_conn_send(request->conn, HG_OUTBOUND, type, response, &ignored);
	hg_arena_fini(&arena);
	json_decref(all);
}

static enum hg_verdict take_request(struct hg_gateway *gateway, struct hg_packet *packet)
{
	struct hg_span id = hg_view_bytes(hg_view_get(packet->view, "argTypeId"));

	for (size_t i = 0; i < HG_COUNT(commands); i++) {
		if (hg_span_is(id, type_id_of(commands[i]).text) &&
		    commands[i]->is_offered(gateway, packet->conn)) {
			send_values(gateway, packet, commands[i]);
			packet->rule = LABEL;
			return HG_DROP;
		}
	}
	return HG_PASS;
}

static enum hg_verdict filter(void *gateway, struct hg_packet *packet)
{
	if (packet->type->role == HG_ROLE_CHAT_MESSAGE)
		return take_line(gateway, packet);
	if (packet->dir == HG_INBOUND)
		return take_request(gateway, packet);
	for (size_t i = 0; i < HG_COUNT(commands); i++)
		if (commands[i]->is_offered(gateway, packet->conn))
			add_to_tree(packet, commands[i]);
	return HG_PASS;
}

static bool wants(void *gateway, const struct hg_schema *schema, const struct hg_packet_type *type,
		  enum hg_dir dir)
{
	(void)gateway, (void)schema;
	if (dir == HG_OUTBOUND)
		return !strcmp(type->name, "CommandTreeSync");
	return type->role == HG_ROLE_CHAT_MESSAGE || !strcmp(type->name, "ArgValuesRequest");
}

/* These filters forbid nothing, so a packet that does not decode may pass them by. */
static bool concerns(void *gateway, const struct hg_conn *conn)
{
	(void)gateway, (void)conn;
	return false;
}

static void *attach(void *gateway, struct hg_worker *worker)
{
	struct hg_adapter adapter = { .filter = filter,
				      .rank = HG_RANK_MUTES,
				      .inbound = true,
				      .outbound = true,
				      .players_only = true,
				      .wants = wants,
				      .concerns = concerns,
				      .user = gateway };

	return hg_chain_register(hg_inspector_chain(worker->inspector), &adapter);
}

const struct hg_service hg_command_service = { .attach = attach };
