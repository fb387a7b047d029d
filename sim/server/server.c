#include "sim/server/player.h"

#include "base/alloc.h"
#include "base/version.h"

enum { PACKETS_PER_MS = 2, TICKS_PER_EDIT = 20, QUIC_PROTOCOL_VIOLATION = 0xa };

struct hg_sim_options hg_sim_defaults(const struct hg_catalog *catalog)
{
	return (struct hg_sim_options){
		.catalog = catalog,
		.url = { .scheme = HG_QUIC, .host = "127.0.0.1" },
		.seed = 1,
		.creatures = 60,
		.moving_share = 0.5,
		.view_radius = 3,
	};
}

void hg_sim_player_kick(struct hg_sim_player *player, enum hg_game_close code, const char *reason)
{
	struct hg_buf phrase = { 0 };

	hg_game_server_disconnect(&player->game, reason, &phrase);
	hg_endpoint_close(&player->endpoint,
			  &(struct hg_close){ HG_CLOSE_APPLICATION, code, hg_buf_span(&phrase) });
	hg_buf_fini(&phrase);
}

static void send_off(struct hg_sim_player *player, enum hg_server_outage outage)
{
	struct hg_buf phrase = { 0 };

	hg_game_server_announce(&player->game, outage, &phrase);
	hg_endpoint_close(&player->endpoint,
			  &(struct hg_close){ HG_CLOSE_APPLICATION, HG_GAME_NO_ERROR, hg_buf_span(&phrase) });
	hg_buf_fini(&phrase);
}

/* Returns whether the connection must end for it. */
static bool count_violation(struct hg_sim_player *player, const char *what)
{
	hg_violations_add(&player->server->totals.violations,
			  *player->game.player.name ? player->game.player.name : "a client", what);
	return !player->server->options.lenient;
}

void hg_sim_violation(struct hg_sim_player *player, const char *what)
{
	if (count_violation(player, what))
		hg_sim_player_kick(player, HG_GAME_NO_ERROR, what);
}

void hg_sim_broadcast(struct hg_sim_server *server, const char *name,
		      void (*put)(struct hg_value *packet, const void *what), const void *what)
{
	const struct hg_catalog *catalog = server->options.catalog;

	for (size_t schema_index = 0; schema_index < catalog->count && !server->options.quiet;
	     schema_index++) {
		put(hg_builder_begin_named(&server->host.builder, catalog->schemas[schema_index], name),
		    what);

		struct hg_span frame = hg_builder_frame(&server->host.builder);

		for (size_t i = 0; i < server->player_count; i++)
			if (server->players[i]->entity && !server->players[i]->muted &&
			    server->players[i]->schema_index == schema_index)
				hg_endpoint_write(&server->players[i]->endpoint, HG_STREAM_DEFAULT, frame);
	}
}

static bool refuse_build(struct hg_sim_player *player, const struct hg_frame *frame)
{
	int32_t crc, build;

	if (player->endpoint.schema || !hg_connect_peek(frame, &crc, &build))
		return false;

	bool older = build < hg_catalog_newest(player->server->options.catalog)->build;
	struct hg_close close = { HG_CLOSE_APPLICATION,
				  older ? HG_GAME_CLIENT_OUTDATED : HG_GAME_SERVER_OUTDATED,
				  hg_span_of(HG_VERSION) };

	hg_endpoint_close(&player->endpoint, &close);
	return true;
}

static bool within_rate(struct hg_sim_player *player)
{
	uint64_t now_ms = uv_now(player->server->host.timer.loop);
	uint64_t refill = (now_ms - player->bucket_ms) * PACKETS_PER_MS;

	player->bucket_ms = now_ms;
	player->bucket_packets -= HG_MIN(refill, player->bucket_packets);
	if (player->bucket_packets == HG_SIM_BURST_PACKETS)
		return false;
	player->bucket_packets++;
	return true;
}

static void adopt_schema(struct hg_sim_player *player)
{
	hg_game_server_set_schema(&player->game, player->endpoint.schema);
	while (player->server->options.catalog->schemas[player->schema_index] != player->endpoint.schema)
		player->schema_index++;
}

static void take_packet(struct hg_sim_player *player, const struct hg_arrival *in)
{
	struct hg_error err;

	switch (hg_game_server_take(&player->game, in->packet, in->view, uv_hrtime() / 1000, &err)) {
	case HG_SERVER_OK:
		break;
	case HG_SERVER_PLAY:
		hg_sim_play_take(player, in);
		break;
	case HG_SERVER_LEFT:
		hg_endpoint_close(&player->endpoint, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
		break;
	case HG_SERVER_REFUSED:
		hg_sim_player_kick(player, HG_GAME_NO_ERROR, err.text);
		break;
	case HG_SERVER_VIOLATION:
		hg_sim_violation(player, err.text);
	}
}

static void on_packet(void *user, const struct hg_arrival *in)
{
	struct hg_sim_player *player = user;
	struct hg_close close = { .kind = HG_CLOSE_APPLICATION };

	if (refuse_build(player, &in->frame))
		return;
	if (!player->game.schema && player->endpoint.schema)
		adopt_schema(player);
	if (!within_rate(player) && count_violation(player, "too many packets a second")) {
		close.code = HG_GAME_RATE_LIMITED;
		hg_endpoint_close(&player->endpoint, &close);
	} else if (in->fault) {
		close = (struct hg_close){ .kind = HG_CLOSE_TRANSPORT, .code = QUIC_PROTOCOL_VIOLATION };
		if (count_violation(player, in->fault))
			hg_endpoint_close(&player->endpoint, &close);
	} else if (uv_now(player->server->host.timer.loop) < player->server->ready_ms) {
		send_off(player, HG_SERVER_BOOTING);
	} else {
		take_packet(player, in);
	}
}

static void on_accept(void *user, struct hg_link *link)
{
	static const struct hg_endpoint_events events = { .packet = on_packet };
	struct hg_sim_server *server = user;

	if (server->player_count == HG_SIM_MAX_PLAYERS) {
		hg_link_close(link, &(struct hg_close){ .kind = HG_CLOSE_APPLICATION });
		return;
	}

	struct hg_sim_player *player = HG_NEW(struct hg_sim_player);

	player->server = server;
	player->rng.state = hg_rng_next(&server->rng);
	player->game = (struct hg_game_server){ .hooks = &hg_sim_join_hooks,
						.user = player,
						.builder = &server->host.builder,
						.password = server->options.password };
	player->view_radius = (int)server->options.view_radius;
	player->endpoint = (struct hg_endpoint){
		.link = link,
		.sends = HG_OUTBOUND,
		.builder = &server->host.builder,
		.catalog = server->options.catalog,
		.owner = { &events, player },
	};
	hg_link_set_events(link, &hg_endpoint_link_events, &player->endpoint);
	server->players[server->player_count++] = player;
	if (server->options.accepted)
		server->options.accepted(server->options.user, player);
}

/* A connection may close in the midst of any other work, so its player leaves the world only here. */
static void reap(struct hg_sim_server *server)
{
	for (size_t i = server->player_count; i--;) {
		struct hg_sim_player *player = server->players[i];

		if (player->endpoint.link)
			continue;
		server->players[i] = server->players[--server->player_count];
		hg_sim_leave(player);
		hg_endpoint_fini(&player->endpoint);
		free(player);
	}
}

/* Somebody builds or breaks a block near one of the players. */
static void edit_terrain(struct hg_sim_server *server)
{
	struct hg_sim_player *near = server->players[hg_rng_below(&server->rng, server->player_count)];
	struct hg_sim_edit edit;

	if (!near->entity ||
	    !hg_sim_chunks_edit(server->chunks, near->entity->walker.pose.at, &server->rng, &edit))
		return;
	for (size_t i = 0; i < server->player_count; i++)
		if (!server->players[i]->muted)
			hg_sim_chunks_tell(&server->players[i]->loaded, &server->players[i]->endpoint, &edit);
}

static void on_tick(void *user)
{
	struct hg_sim_server *server = user;

	reap(server);
	if (!server->options.quiet) {
		hg_sim_tracker_step(server->tracker, server->host.ticks);
		if (server->player_count && server->host.ticks % TICKS_PER_EDIT == 0)
			edit_terrain(server);
		for (size_t i = 0; i < server->player_count; i++) {
			if (server->players[i]->muted)
				continue;
			if (!hg_game_server_tick(&server->players[i]->game, HG_TICK_US))
				hg_sim_player_kick(server->players[i], HG_GAME_TIMEOUT, "Timed out.");
			hg_sim_play_disturb(server->players[i]);
		}
		for (size_t i = 0; i < server->player_count; i++)
			if (!server->players[i]->muted)
				hg_sim_play_tick(server->players[i]);
	}
	hg_sim_tracker_settle(server->tracker);
}

struct hg_sim_server *hg_sim_server_new(uv_loop_t *loop, const struct hg_sim_options *options,
					struct hg_error *err)
{
	const struct hg_catalog *catalog = options->catalog;
	struct hg_listener *listener = hg_listener_new(&options->url, 1, err);

	if (!listener)
		return NULL;

	struct hg_sim_server *server = HG_NEW(struct hg_sim_server);

	if (!hg_host_init(&server->host, loop, options->secrets, on_tick, server, err)) {
		hg_listener_free(listener);
		free(server);
		return NULL;
	}
	server->options = *options;
	server->options.creatures = HG_MIN(options->creatures, HG_SIM_MAX_CREATURES);
	server->options.view_radius = HG_MIN(options->view_radius, HG_SIM_MAX_VIEW_RADIUS);
	server->listener = listener;
	uv_update_time(loop);
	server->ready_ms = uv_now(loop) + options->boot_ms;
	server->rng.state = options->seed;
	for (size_t i = 0; i < HG_UUID_BYTES; i++)
		server->world_uuid[i] = hg_rng_next(&server->rng);
	server->tables = hg_alloc(catalog->count, sizeof *server->tables);
	server->tracker = hg_sim_tracker_new(&server->options);
	server->chunks = hg_sim_chunks_new(&server->options);
	hg_net_listen(server->host.net, listener, 0, on_accept, server);
	return server;
}

void hg_sim_server_stop(struct hg_sim_server *server)
{
	for (size_t i = 0; i < server->player_count; i++)
		send_off(server->players[i], HG_SERVER_STOPPING);
	reap(server);
	hg_host_stop(&server->host);
}

void hg_sim_server_free(struct hg_sim_server *server)
{
	for (size_t i = 0; i < server->options.catalog->count; i++)
		hg_buf_fini(&server->tables[i]);
	free(server->tables);
	free(server->plans);
	hg_sim_tracker_free(server->tracker);
	hg_sim_chunks_free(server->chunks);
	hg_listener_free(server->listener);
	hg_host_fini(&server->host);
	free(server);
}

const struct hg_url *hg_sim_server_url(const struct hg_sim_server *server)
{
	return hg_listener_url(server->listener);
}

const struct hg_sim_totals *hg_sim_server_totals(const struct hg_sim_server *server)
{
	return &server->totals;
}

size_t hg_sim_server_connections(const struct hg_sim_server *server)
{
	return server->player_count;
}

size_t hg_sim_server_playing(const struct hg_sim_server *server)
{
	size_t count = 0;

	for (size_t i = 0; i < server->player_count; i++)
		count += server->players[i]->endpoint.link && hg_sim_player_is_playing(server->players[i]);
	return count;
}

uint64_t hg_sim_server_ticks(const struct hg_sim_server *server)
{
	return server->host.ticks;
}

struct hg_endpoint *hg_sim_player_endpoint(struct hg_sim_player *player)
{
	return &player->endpoint;
}

bool hg_sim_player_is_playing(const struct hg_sim_player *player)
{
	return player->game.stage == HG_SERVER_PLAYING;
}

void hg_sim_player_mute(struct hg_sim_player *player)
{
	player->muted = true;
}
