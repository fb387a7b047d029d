#include "tests/interop/script.h"

#include <inttypes.h>

static void add_line(struct script *script, const char *verb, uint64_t number, struct hg_span bytes)
{
	hg_buf_printf(&script->lines, "%s %" PRIu64 " ", verb, number);
	for (size_t i = 0; i < bytes.len; i++)
		hg_buf_printf(&script->lines, "%02x", bytes.p[i]);
	hg_buf_printf(&script->lines, "\n");
}

void script_read(struct script *script, const struct hg_schema *schema, const char *name,
		 struct hg_span frame)
{
	hg_buf_printf(&script->lines, "read\n");
	if (!strcmp(name, "PasswordResponse"))
		hg_buf_add(&script->password_response, frame);
	if (!hg_role_is_login(hg_schema_packet_named(schema, name)->role))
		hg_buf_add(&script->from_client, frame);
}

void script_send(struct script *script, const struct hg_schema *schema, const char *name,
		 struct hg_span frame)
{
	const struct hg_packet_type *packet = hg_schema_packet_named(schema, name);
	int64_t stream = hg_stream_for(packet, HG_OUTBOUND);

	add_line(script, "send", (uint64_t)stream, frame);
	if (!hg_role_is_login(packet->role))
		hg_buf_add(&script->from_server[stream], frame);
}

void script_close(struct script *script, uint64_t code, struct hg_span reason)
{
	add_line(script, "close", code, reason);
}

void script_fini(struct script *script)
{
	hg_buf_fini(&script->lines);
	hg_buf_fini(&script->password_response);
	hg_buf_fini(&script->from_client);
	for (size_t i = 0; i < HG_COUNT(script->from_server); i++)
		hg_buf_fini(&script->from_server[i]);
}

/* Call it after each turn of the loop. What arrives within one turn was sent before that turn, so none of it
 * answers any other of it, and the script never waits for the answer to something that it has yet to send.
 */
static void take_down(struct script *script, struct rig_player *player)
{
	const struct hg_schema *schema = hg_bot_endpoint(player->bot)->schema;
	struct rig_end *server = &player->server, *client = &player->client;

	for (size_t i = 0; i < server->packet_count; i++)
		script_read(script, schema, server->packets[i]->name, server->packets[i]->frame);
	for (size_t i = 0; i < client->packet_count; i++)
		script_send(script, schema, client->packets[i]->name, client->packets[i]->frame);
	rig_forget(server);
	rig_forget(client);
}

struct rig_player *script_rehearse_join(struct script *script, struct rig *rig, int build, const char *name)
{
	struct rig_player *player = rig_dial(rig, build, name);
	uint64_t since_ns = uv_hrtime();

	while (!player->at_server || !hg_sim_player_is_playing(player->at_server)) {
		rig_turn(rig, since_ns, "the join");
		take_down(script, player);
	}
	hg_sim_player_ping(player->at_server);
	while (hg_sim_player_owes_pong(player->at_server)) {
		rig_turn(rig, since_ns, "the Pongs");
		take_down(script, player);
	}
	rig_assert_no_violations(rig);
	return player;
}
