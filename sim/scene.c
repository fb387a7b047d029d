#include "sim/scene.h"

#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"

/* One bot dials at each step of this timer, so that handshakes do not pile up. */
enum { STEP_MS = 5, GRACE_S = 10, MOVE_EVERY_S = 3, LEAVING_MS = 2000 };

static const char *const names[] = { "Ada", "Bramble", "Cinder", "Dune", "Ember", "Fern", "Gale", "Hazel" };

static void at_server(void *user, const struct hg_arrival *in)
{
	struct hg_scene *scene = user;

	if (!in->packet || in->packet->role != HG_ROLE_CHAT_MESSAGE)
		return;

	struct hg_span line = hg_view_bytes(hg_view_get(in->view, "message"));

	scene->clean_arrived |= hg_span_is(line, HG_SCENE_CLEAN_LINE);
	scene->banned_arrived |= hg_span_is(line, HG_SCENE_BANNED_LINE);
}

static void at_bot(void *user, const struct hg_arrival *in)
{
	struct hg_scene *scene = user;

	if (in->packet && in->packet->role == HG_ROLE_SERVER_MESSAGE)
		scene->listeners += hg_span_contains(in->payload, hg_span_of(HG_SCENE_CLEAN_LINE));
}

static void on_accepted(void *user, struct hg_sim_player *player)
{
	static const struct hg_endpoint_events events = { .packet = at_server };

	hg_sim_player_endpoint(player)->tap = (struct hg_endpoint_observer){ &events, user };
}

static void add_bot(struct hg_scene *scene)
{
	static const struct hg_endpoint_events events = { .packet = at_bot };
	const struct hg_catalog *catalog = scene->world.catalog;
	size_t index = scene->bot_count, round = index / HG_COUNT(names);
	char name[32];

	/* The precision leaves the number out in the first round. */
	snprintf(name, sizeof name, "%s%.0zu", names[index % HG_COUNT(names)], round ? round + 1 : 0);

	struct hg_bot_options options = {
		.url = scene->gateway_url,
		.schema = catalog->schemas[catalog->count - 1 - index % catalog->count],
		.name = name,
		.issuer = scene->service->issuer,
		.seed = scene->world.seed,
		.follows_referrals = true,
		.skim = index >= HG_COUNT(names),
	};
	struct hg_bot *bot = hg_bot_pool_add(scene->pool, &options);

	hg_bot_endpoint(bot)->tap = (struct hg_endpoint_observer){ &events, scene };
	if (!index && scene->faults)
		hg_faults_plant(scene->server, bot, scene->faults);
	HG_APPEND(scene->bots, scene->bot_count, bot);
}

static bool everyone_is_there(const struct hg_scene *scene)
{
	for (size_t i = 0; i < scene->bot_count; i++)
		if (hg_bot_endpoint(scene->bots[i])->link && !hg_bot_totals(scene->bots[i])->joined)
			return false;
	return scene->bot_count == scene->players;
}

/* The last bot goes to the second world and back, then the one before it, and so on. The first one stays,
 * because the faults are planted for it. */
static void move_next_bot(struct hg_scene *scene)
{
	struct hg_bot *bot =
		scene->bots[scene->bot_count - 1 - scene->moves_asked / 2 % (scene->bot_count - 1)];

	if (hg_bot_is_playing(bot))
		hg_bot_say(bot,
			   hg_bot_totals(bot)->moves % 2 ? "/server main" : "/server " HG_SCENE_SECOND_WORLD);
	scene->moves_asked++;
	scene->moved_s = scene->seconds;
}

static void on_timer(uv_timer_t *timer)
{
	struct hg_scene *scene = timer->data;

	scene->seconds = (double)(uv_hrtime() - scene->started_ns) / 1e9;
	if (scene->bot_count < scene->players) {
		add_bot(scene);
	} else if (!scene->spoken && everyone_is_there(scene)) {
		/* They share a stream, so once the second has arrived the first never will. */
		hg_bot_say(scene->bots[0], HG_SCENE_BANNED_LINE);
		hg_bot_say(scene->bots[0], HG_SCENE_CLEAN_LINE);
		scene->spoken = true;
	}

	/* A short run on a slow machine may need longer to get through both lines. */
	bool through =
		scene->spoken && (scene->listeners == scene->players || !hg_bot_is_playing(scene->bots[0]));

	if (through && scene->bot_count > 1 && scene->seconds >= scene->moved_s + MOVE_EVERY_S &&
	    scene->seconds + 1 < (double)scene->limit_s)
		move_next_bot(scene);
	if (scene->interrupted || scene->seconds >= (double)(scene->limit_s + (through ? 0 : GRACE_S)))
		uv_stop(&scene->loop);
}

static void on_signal(uv_signal_t *handle, int number)
{
	struct hg_scene *scene = handle->data;

	(void)number;
	scene->interrupted = true;
	uv_stop(&scene->loop);
}

static void catch_signals(struct hg_scene *scene)
{
	static const int numbers[] = { SIGINT, SIGTERM };

	for (size_t i = 0; i < HG_COUNT(numbers); i++) {
		uv_signal_init(&scene->loop, &scene->signals[i]);
		scene->signals[i].data = scene;
		uv_signal_start(&scene->signals[i], on_signal, numbers[i]);
	}
}

/* A server that stopped while it had players would make the gateway warn of an outage. */
static void await_departures(struct hg_scene *scene)
{
	uint64_t until_ms = uv_now(&scene->loop) + LEAVING_MS;

	while (hg_sim_server_connections(scene->server) + hg_sim_server_connections(scene->second_server) &&
	       uv_now(&scene->loop) < until_ms)
		uv_run(&scene->loop, UV_RUN_ONCE);
}

static void close_down(struct hg_scene *scene)
{
	for (size_t i = 0; i < HG_COUNT(scene->signals); i++)
		uv_close((uv_handle_t *)&scene->signals[i], NULL);
	if (scene->pool) {
		hg_bot_pool_stop(scene->pool);
		await_departures(scene);
	}
	if (scene->second_server)
		hg_sim_server_stop(scene->second_server);
	if (scene->server)
		hg_sim_server_stop(scene->server);
	uv_run(&scene->loop, UV_RUN_DEFAULT);
}

static bool choose_password(struct hg_scene *scene, struct hg_error *err)
{
	uint8_t bytes[HG_UUID_BYTES];
	int failure = uv_random(NULL, NULL, bytes, sizeof bytes, 0, NULL);

	if (failure)
		return hg_fail(err, "cannot get random bytes: %s", uv_strerror(failure));
	hg_uuid_format(bytes, scene->password);
	return true;
}

bool hg_scene_init(struct hg_scene *scene, const struct hg_catalog *catalog, uint64_t seed,
		   struct hg_error *err)
{
	*scene = (struct hg_scene){ .world = hg_sim_defaults(catalog) };

	int failure = uv_loop_init(&scene->loop);

	if (failure)
		return hg_fail(err, "cannot make an event loop: %s", uv_strerror(failure));
	catch_signals(scene);
	scene->world.seed = seed;
	scene->world.accepted = on_accepted;
	scene->world.user = scene;
	scene->world.password = scene->password;
	scene->service = choose_password(scene, err) ? hg_sim_service_new(err) : NULL;
	scene->server = scene->service ? hg_sim_server_new(&scene->loop, &scene->world, err) : NULL;
	scene->world.creatures /= 4;
	scene->second_server = scene->server ? hg_sim_server_new(&scene->loop, &scene->world, err) : NULL;
	scene->pool = scene->second_server ? hg_bot_pool_new(&scene->loop, err) : NULL;
	if (scene->pool)
		return true;
	hg_scene_fini(scene);
	return false;
}

void hg_scene_play(struct hg_scene *scene, const struct hg_url *gateway_url, size_t players, uint64_t seconds)
{
	scene->gateway_url = *gateway_url;
	scene->players = players;
	scene->limit_s = seconds;
	scene->started_ns = uv_hrtime();
	uv_timer_init(&scene->loop, &scene->timer);
	scene->timer.data = scene;
	uv_timer_start(&scene->timer, on_timer, 0, STEP_MS);
	uv_run(&scene->loop, UV_RUN_DEFAULT);

	uv_close((uv_handle_t *)&scene->timer, NULL);
	close_down(scene);
}

void hg_scene_fini(struct hg_scene *scene)
{
	if (!scene->started_ns)
		close_down(scene);
	if (scene->pool)
		hg_bot_pool_free(scene->pool);
	if (scene->server)
		hg_sim_server_free(scene->server);
	if (scene->second_server)
		hg_sim_server_free(scene->second_server);
	if (scene->service)
		hg_sim_service_free(scene->service);
	free(scene->bots);
	uv_loop_close(&scene->loop);
}
