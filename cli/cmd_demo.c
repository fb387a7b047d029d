#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include "cli/common/fault_flag.h"
#include "cli/common/live_source.h"
#include "cli/common/output.h"
#include "cli/demo/summary.h"
#include "gateway/gateway.h"
#include "sim/scene.h"
#include "tui/dashboard.h"

enum { USUAL_PLAYERS = 8, USUAL_SECONDS = 5, MAX_SECONDS = 86400 };

/* Referrals name the gateway's port, so it must be known before the gateway binds it. */
static bool find_free_port(char text[HG_URL_TEXT_BYTES], struct hg_error *err)
{
	struct hg_listener *listener =
		hg_listener_new(&(struct hg_url){ .scheme = HG_QUIC, .host = "127.0.0.1" }, 1, err);

	if (!listener)
		return false;
	hg_url_format(hg_listener_url(listener), text);
	hg_listener_free(listener);
	return true;
}

static bool configure(struct hg_config *config, const struct hg_scene *scene, struct hg_error *err)
{
	char door[HG_URL_TEXT_BYTES], backend[HG_URL_TEXT_BYTES], second[HG_URL_TEXT_BYTES];

	if (!find_free_port(door, err))
		return false;

	const char *const settings[][2] = {
		{ "gateway.backend", hg_url_format(hg_sim_server_url(scene->server), backend) },
		{ "gateway.backend_password", scene->password },
		{ "backend." HG_SCENE_SECOND_WORLD ".url",
		  hg_url_format(hg_sim_server_url(scene->second_server), second) },
		{ "backend." HG_SCENE_SECOND_WORLD ".password", scene->password },
		{ "gateway.listen", door },
		{ "gateway.public_address", door },
		{ "gateway.state_dir", "" }, /* so that nothing is written */
		{ "gateway.workers", "1" },
		/* All three, so that no real service can be asked. */
		{ "auth.session_url", scene->service->url },
		{ "auth.oauth_url", scene->service->url },
		{ "auth.account_url", scene->service->url },
	};

	for (size_t i = 0; i < HG_COUNT(settings); i++)
		if (!hg_config_set(config, settings[i][0], settings[i][1], err))
			return false;
	/* All the bots come from one address. */
	config->max_logins = config->max_logins_per_address = HG_SIM_MAX_PLAYERS;
	return true;
}

struct show {
	struct hg_scene *scene;
	struct hg_gateway *gateway;
	int64_t players;
	int64_t seconds; /* in the dashboard, 0 is until q */
	bool has_dashboard;
};

static void *play_until_interrupted(void *arg)
{
	struct show *show = arg;

	hg_scene_play(show->scene, hg_gateway_url(show->gateway, 0), show->players, UINT32_MAX);
	return NULL;
}

static bool play_in_dashboard(struct show *show, struct hg_error *err)
{
	struct hg_live_options options = { .title = "demo",
					   .gateway = show->gateway,
					   .seconds = show->seconds };
	pthread_t thread;
	int failure = pthread_create(&thread, NULL, play_until_interrupted, show);

	if (failure)
		return hg_fail(err, "cannot start a thread: %s", strerror(failure));
	hg_log_hold();
	hg_log_start();

	bool ok = hg_live_watch(&options, err);

	show->scene->interrupted = true;
	pthread_join(thread, NULL);
	hg_log_stop();
	return ok;
}

static void play_plainly(const struct show *show)
{
	printf("Bots -> hygate -> a stand-in server, over QUIC on loopback, for %" PRId64
	       " s. Ctrl-C ends it sooner.\n",
	       show->seconds);
	hg_output_flush();
	hg_scene_play(show->scene, hg_gateway_url(show->gateway, 0), show->players, show->seconds);
}

/* Returns once the gateway has ended. */
static bool play(struct show *show, const struct hg_config *config, struct hg_demo_traffic *traffic,
		 struct hg_error *err)
{
	const struct hg_scene *scene = show->scene;
	struct hg_gateway_extras extras = {
		.rules_text = HG_DEMO_RULE,
		.session_token = scene->service->session_token,
		.identity_token = scene->service->identity_token,
		.setup = hg_demo_traffic_watch,
		.user = traffic,
	};
	struct hg_problems problems = { 0 };

	show->gateway = hg_gateway_new(config, &extras, &problems);

	bool ok = (show->gateway && hg_gateway_start(show->gateway, &problems)) ||
		  hg_fail(err, "the demo's gateway cannot be set up");

	hg_problems_log(&problems);
	if (ok && show->has_dashboard)
		ok = play_in_dashboard(show, err);
	else if (ok)
		play_plainly(show);
	if (show->gateway)
		hg_gateway_free(show->gateway);
	return ok;
}

static int run(const struct hg_args *args)
{
	unsigned faults = 0;

	if (!hg_args_faults(args, &faults))
		return HG_EXIT_USAGE;

	struct hg_error err;
	struct show show = { .players = USUAL_PLAYERS, .has_dashboard = hg_dashboard_init(&err) };
	int64_t seed = 1;

	if (!show.has_dashboard)
		show.seconds = HG_MAX(USUAL_SECONDS, hg_faults_seconds(faults));
	if (!hg_args_int(args, "seconds", 1, MAX_SECONDS, &show.seconds) ||
	    !hg_args_int(args, "players", 1, HG_SIM_MAX_PLAYERS, &show.players) ||
	    !hg_args_int(args, "seed", 0, INT64_MAX, &seed))
		return HG_EXIT_USAGE;

	struct hg_catalog *catalog = hg_catalog_new(NULL, &err);
	struct hg_config config;
	struct hg_scene scene;
	int status;

	if (!catalog)
		return hg_failure(&err);
	hg_log_set_level(HG_WARNING);
	signal(SIGPIPE, SIG_IGN);
	if (show.has_dashboard)
		hg_live_reserve_signals();
	if (!hg_scene_init(&scene, catalog, seed, &err)) {
		hg_catalog_free(catalog);
		return hg_failure(&err);
	}

	struct hg_demo_traffic *traffic = hg_demo_traffic_new();

	scene.faults = faults;
	show.scene = &scene;
	hg_config_init(&config);
	if (configure(&config, &scene, &err) && play(&show, &config, traffic, &err))
		status = show.has_dashboard || hg_demo_print_summary(&scene, traffic) ? HG_EXIT_OK
										      : HG_EXIT_FAILURE;
	else
		status = hg_failure(&err);
	/* Without a summary, the only thing to report is that not all bots could start. */
	if (show.has_dashboard && scene.bot_count < scene.players)
		hg_demo_print_lag(&scene);
	hg_demo_traffic_free(traffic);
	hg_config_fini(&config);
	hg_scene_fini(&scene);
	hg_catalog_free(catalog);
	return status;
}

static const struct hg_flag flags[] = {
	{ "seconds", "N", "how long it runs (until q; without a terminal 5, or what its faults need)", 0 },
	{ "players", "N", "how many bots play (8)", 0 },
	{ "seed", "N", "picks the world (1)", 0 },
	{ "fault", "KIND", "plants this sync fault for the first bot; may be repeated", 0 },
	{ 0 },
};

const struct hg_command hg_cmd_demo = {
	.name = "demo",
	.summary = "see it work: bots play on a stand-in server, through the gateway",
	.usage = "[flags]",
	.about = "Everything runs in this process, on loopback, and no file is written.\n"
		 "On a terminal it opens the dashboard; otherwise it prints a summary.\n",
	.example = "  hygate demo --players 100 --seconds 10\n"
		   "  hygate demo --fault stat_before_init --fault bad_chunk_data\n",
	.flags = flags,
	.run = run,
};
