/* A worker's connections by their numbers, and what plugins keep for them. */
#include <inttypes.h>

#include "base/alloc.h"
#include "filters/plugin/internal.h"

struct datum {
	hygate_player player;
	void *data;
	hygate_release_fn *release;
};

/* Takes NULL. The datum is in no table any more, since its release function may call anything. */
static void datum_free(struct hygate *hg, struct datum *datum)
{
	if (datum && datum->release) {
		hg_plugin_enter(hg);
		datum->release(hg, datum->data);
		hg_plugin_leave(hg);
	}
	free(datum);
}

void hg_plugin_release_all(struct hygate *hg)
{
	struct hg_table all = hg->player_data;
	struct datum *datum;

	hg->player_data = (struct hg_table){ 0 };
	for (size_t cursor = 0; (datum = hg_table_next(&all, &cursor));)
		datum_free(hg, datum);
	hg_table_fini(&all);
}

static void player_free(struct hg_plugin_player *player)
{
	for (size_t i = 0; i < player->held_count; i++)
		free(player->held[i].payload);
	free(player);
}

static void on_opened(void *user, struct hg_conn *conn)
{
	struct hg_plugin_host *host = user;
	struct hg_plugin_player *player = HG_NEW(struct hg_plugin_player);

	player->conn = conn;
	hg_table_put(&host->players, hg_plugin_key(&conn->id), player);
}

static void on_closed(void *user, struct hg_conn *conn)
{
	struct hg_plugin_host *host = user;
	struct hg_span key = hg_plugin_key(&conn->id);

	player_free(hg_table_remove(&host->players, key));
	for (size_t i = 0; i < host->count; i++)
		datum_free(host->instances[i], hg_table_remove(&host->instances[i]->player_data, key));
}

static bool enters_world(void *user, const struct hg_schema *schema, const struct hg_packet_type *type,
			 enum hg_dir dir)
{
	(void)user, (void)schema, (void)dir;
	return type->role == HG_ROLE_SET_CLIENT_ID;
}

static void on_enter_world(void *user, const struct hg_packet *packet)
{
	struct hg_plugin_host *host = user;

	if (packet->conn->stage == HG_STAGE_PLAY)
		hg_plugin_send_held(hg_table_get(&host->players, hg_plugin_key(&packet->conn->id)));
}

void hg_plugin_track_players(struct hg_plugin_host *host)
{
	struct hg_adapter adapter = {
		.watch = on_enter_world,
		.opened = on_opened,
		.closed = on_closed,
		.rank = HG_RANK_PLUGINS,
		.outbound = true,
		.wants = enters_world,
		.user = host,
	};

	host->own = hg_chain_register(hg_inspector_chain(host->inspector), &adapter);
	for (struct hg_conn *conn = NULL; (conn = hg_inspector_next(host->inspector, conn));)
		on_opened(host, conn);
}

void hg_plugin_forget_players(struct hg_plugin_host *host)
{
	struct hg_plugin_player *player;

	hg_chain_deregister(hg_inspector_chain(host->inspector), host->own);
	for (size_t cursor = 0; (player = hg_table_next(&host->players, &cursor));)
		player_free(player);
	hg_table_fini(&host->players);
}

struct hg_plugin_player *hg_plugin_player(struct hygate *hg, hygate_player id)
{
	struct hg_plugin_player *player = hg_table_get(&hg->host->players, hg_plugin_key(&id));

	if (!player)
		hygate_fail(hg, "player #%" PRIu64 " has left, or is not on this worker", id);
	return player;
}

static const struct hg_conn *conn_of(struct hygate *hg, hygate_player id)
{
	const struct hg_plugin_player *player = hg_plugin_player(hg, id);

	return player ? player->conn : NULL;
}

const char *hygate_player_name(struct hygate *hg, hygate_player player)
{
	const struct hg_conn *conn = conn_of(hg, player);

	return conn ? conn->name : NULL;
}

const char *hygate_player_uuid(struct hygate *hg, hygate_player player)
{
	const struct hg_conn *conn = conn_of(hg, player);
	char text[HG_UUID_TEXT_BYTES] = "";

	if (conn && conn->name[0])
		hg_uuid_format(conn->uuid, text);
	return conn ? hg_plugin_lend(hg, hg_span_of(text), NULL) : NULL;
}

const char *hygate_player_ip(struct hygate *hg, hygate_player player)
{
	const struct hg_conn *conn = conn_of(hg, player);

	return conn ? conn->ip : NULL;
}

const char *hygate_player_backend(struct hygate *hg, hygate_player player)
{
	const struct hg_conn *conn = conn_of(hg, player);

	return conn ? conn->backend : NULL;
}

bool hygate_move(struct hygate *hg, hygate_player id, const char *backend)
{
	const struct hg_plugin_outside *outside = &hg->host->outside;
	struct hg_plugin_player *player = hg_plugin_player(hg, id);

	if (!player)
		return false;
	if (!player->conn->joined)
		return hygate_fail(hg, "player #%" PRIu64 " has not joined yet", id);
	if (!outside->move)
		return hygate_fail(hg, "there are no backends to move to");
	return outside->move(player->conn, backend ? backend : "", &hg->error);
}

int32_t hygate_player_build(struct hygate *hg, hygate_player player)
{
	const struct hg_conn *conn = conn_of(hg, player);

	if (!conn)
		return 0;
	/* The number in Connect is a claim, and the oldest build sends none. */
	return conn->schema && !conn->unknown_build ? conn->schema->build : conn->build;
}

bool hygate_player_in_world(struct hygate *hg, hygate_player player)
{
	const struct hg_conn *conn = conn_of(hg, player);

	return conn && conn->joined && !conn->over && conn->stage == HG_STAGE_PLAY;
}

static const struct hg_conn *next_player(const struct hygate *hg, const struct hg_conn *conn)
{
	do
		conn = hg_inspector_next(hg->host->inspector, conn);
	while (conn && (!conn->joined || conn->over));
	return conn;
}

hygate_player hygate_player_next(struct hygate *hg, hygate_player after)
{
	const struct hg_conn *conn = after ? conn_of(hg, after) : NULL;

	if (conn || !after)
		conn = next_player(hg, conn);
	return conn ? conn->id : 0;
}

bool hg_plugin_goes_by(const struct hg_conn *conn, const char *name_or_uuid)
{
	uint8_t uuid[HG_UUID_BYTES];

	return hg_uuid_parse(hg_span_of(name_or_uuid), uuid) ? !memcmp(conn->uuid, uuid, sizeof uuid)
							     : !strcasecmp(conn->name, name_or_uuid);
}

hygate_player hygate_player_find(struct hygate *hg, const char *name_or_uuid)
{
	for (const struct hg_conn *conn = NULL; (conn = next_player(hg, conn));)
		if (hg_plugin_goes_by(conn, name_or_uuid))
			return conn->id;
	return hygate_fail(hg, "no player on this worker is \"%.80s\"", name_or_uuid);
}

bool hygate_player_set_data(struct hygate *hg, hygate_player player, void *data, hygate_release_fn *release)
{
	if (hg->closing)
		return hygate_fail(hg, "the plugin is shutting down");
	if (!hg_plugin_player(hg, player))
		return false;

	struct datum *old = hg_table_remove(&hg->player_data, hg_plugin_key(&player));

	if (old && old->data == data)
		old->release = NULL;
	if (data) {
		struct datum *datum = HG_NEW(struct datum);

		*datum = (struct datum){ player, data, release };
		hg_table_put(&hg->player_data, hg_plugin_key(&datum->player), datum);
	}
	datum_free(hg, old);
	return true;
}

void *hygate_player_data(struct hygate *hg, hygate_player player)
{
	const struct datum *datum = hg_table_get(&hg->player_data, hg_plugin_key(&player));

	return datum ? datum->data : NULL;
}
