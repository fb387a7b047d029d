#include "tests/support/network.h"

#include <stdio.h>

#include "base/alloc.h"
#include "tests/support/test.h"

enum { JOINING_AT_ONCE = 8, PATIENCE_S = 60 };

static const char *const names[WORLDS] = { "main", "second" };

static struct hg_url free_url(void)
{
	struct hg_url url = { .scheme = HG_QUIC, .host = "127.0.0.1" };
	struct hg_error err;
	struct hg_listener *listener = hg_listener_new(&url, 1, &err);

	assert_non_null(listener);
	url = *hg_listener_url(listener);
	hg_listener_free(listener);
	return url;
}

static void run_servers(uv_timer_t *timer)
{
	struct network *network = timer->data;

	for (enum network_world world = 0; world < WORLDS; world++)
		if (network->servers[world])
			uv_run(&network->loops[world], UV_RUN_NOWAIT);
}

/* The worlds are bare, because the stand-ins share one thread. */
void network_start_server(struct network *network, enum network_world world, unsigned boot_ms)
{
	struct hg_sim_options options = hg_sim_defaults(network->rig->catalog);
	struct hg_error err;

	options.url = network->urls[world];
	options.boot_ms = boot_ms;
	options.creatures = 0;
	options.view_radius = 1;
	assert_int_equal(uv_loop_init(&network->loops[world]), 0);
	network->log_at_start[world] = strlen(child_log(&network->rig->gateway));
	network->servers[world] = hg_sim_server_new(&network->loops[world], &options, &err);
	if (!network->servers[world])
		fail_msg("%s", err.text);
}

void network_stop_server(struct network *network, enum network_world world)
{
	struct hg_sim_server *server = network->servers[world];

	assert_string_equal(hg_sim_server_totals(server)->violations.first.text, "");
	hg_sim_server_stop(server);
	uv_run(&network->loops[world], UV_RUN_DEFAULT);
	hg_sim_server_free(server);
	assert_int_equal(uv_loop_close(&network->loops[world]), 0);
	network->servers[world] = NULL;
}

void network_await_up(struct network *network, enum network_world world)
{
	char line[64];

	snprintf(line, sizeof line, "backend %s is up", names[world]);
	RIG_UNTIL(network->rig,
		  strstr(child_log(&network->rig->gateway) + network->log_at_start[world], line));
}

static size_t count_playing(const struct network *network)
{
	size_t playing = 0;

	for (size_t i = 0; i < network->bot_count; i++) {
		const struct hg_bot *bot = network->bots[i];
		const struct hg_bot_totals *totals = hg_bot_totals(bot);

		if (!hg_bot_is_online(bot) || totals->violations.count)
			fail_msg("%s was lost: %s%s", hg_bot_name(bot), totals->ending.text,
				 totals->violations.first.text);
		playing += hg_bot_is_playing(bot);
	}
	return playing;
}

void network_await_all(struct network *network, enum network_world world)
{
	uint64_t until_ms = uv_now(&network->rig->loop) + 1000 * PATIENCE_S;

	/* A held bot plays too, so each must also have arrived. */
	while (count_playing(network) < network->bot_count ||
	       hg_sim_server_playing(network->servers[world]) < network->bot_count) {
		if (uv_now(&network->rig->loop) > until_ms)
			fail_msg("only %zu bots came to %s", hg_sim_server_playing(network->servers[world]),
				 names[world]);
		uv_run(&network->rig->loop, UV_RUN_ONCE);
	}
}

void network_move_all(struct network *network, const char *line, enum network_world world)
{
	for (size_t i = 0; i < network->bot_count; i++)
		hg_bot_say(network->bots[i], line);
	network_await_all(network, world);
}

uint64_t network_moves(const struct network *network)
{
	uint64_t moves = 0;

	for (size_t i = 0; i < network->bot_count; i++)
		moves += hg_bot_totals(network->bots[i])->moves;
	return moves;
}

static void add_bot(struct network *network)
{
	const struct rig *rig = network->rig;
	char name[32];
	struct hg_bot_options options = {
		.url = network->door,
		.schema = rig->catalog->schemas[network->bot_count % rig->catalog->count],
		.name = name,
		.issuer = rig->service->issuer,
		.quiet = true,
		.skim = true,
		.follows_referrals = true,
	};

	snprintf(name, sizeof name, "Bot%zu", network->bot_count);

	struct hg_bot *bot = hg_bot_pool_add(rig->crowd, &options);

	HG_APPEND(network->bots, network->bot_count, bot);
}

struct network *network_start(size_t bots)
{
	struct network *network = HG_NEW(struct network);
	char door[HG_URL_TEXT_BYTES], first[HG_URL_TEXT_BYTES], second[HG_URL_TEXT_BYTES];

	network->door = free_url();
	for (enum network_world world = 0; world < WORLDS; world++)
		network->urls[world] = free_url();

	char *public = hg_format("gateway.public_address=%s", hg_url_format(&network->door, door));
	char *backend = hg_format("backend.second.url=%s", hg_url_format(&network->urls[SECOND], second));

	network->rig = RIG(.auth = true, .backend_url = hg_url_format(&network->urls[MAIN], first),
			   .args = ARGS("--listen", door, "--set", public, "--set", backend));
	free(public);
	free(backend);
	for (enum network_world world = 0; world < WORLDS; world++)
		network_start_server(network, world, 0);
	uv_timer_init(&network->rig->loop, &network->pump);
	network->pump.data = network;
	uv_timer_start(&network->pump, run_servers, 1, 1);
	while (network->bot_count < bots) {
		add_bot(network);
		RIG_UNTIL(network->rig, network->bot_count - count_playing(network) < JOINING_AT_ONCE);
	}
	network_await_all(network, MAIN);
	return network;
}

void network_stop(struct network *network)
{
	rig_stop_gateway(network->rig);
	for (enum network_world world = 0; world < WORLDS; world++)
		if (network->servers[world])
			network_stop_server(network, world);
	uv_close((uv_handle_t *)&network->pump, NULL);
	rig_stop(network->rig);
	free(network->bots);
	free(network);
}
