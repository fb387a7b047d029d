#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"
#include "cli/common/fault_flag.h"
#include "cli/common/output.h"
#include "cli/configure.h"
#include "sim/auth/service.h"
#include "sim/bots/chat_bot.h"
#include "sim/faults.h"

enum { NAME_BYTES = 16, MAX_BOOT_S = 3600 };

/* What the stand-ins take from a gateway's configuration, and the loop that they run on. */
struct practice {
	const struct hg_config *config;
	struct hg_url door;
	struct hg_backend backend;
	bool is_first; /* the stand-in for the first backend also serves the services */
	int64_t boot_s;
	uint16_t service_port; /* 0 with --auth none */
	struct hg_catalog *catalog;
	uv_loop_t loop;
	uv_signal_t signals[2];
};

static bool check_url(const char *key, const struct hg_url *url, struct hg_error *err)
{
	char text[HG_URL_TEXT_BYTES];

	return hg_bot_may_dial(url) ||
	       hg_fail(err, "%s is %s, but the stand-ins need a fixed port on loopback, such as 127.0.0.1:%u",
		       key, hg_url_format(url, text), url->port ? url->port : HG_DEFAULT_PORT);
}

static bool take_url(const char *key, const char *text, struct hg_url *url, struct hg_error *err)
{
	if (!text)
		return hg_fail(err, "%s is not set; give the gateway's configuration with -c FILE", key);
	return hg_url_parse(text, url, err) && check_url(key, url, err);
}

/* The backend of that name, or with NULL the first. */
static bool take_backend(struct practice *practice, const char *name, struct hg_error *err)
{
	const struct hg_config *config = practice->config;
	struct hg_backend main = { .name = "main", .password = config->backend_password };
	bool has_main = config->backend || !config->backend_count;
	char key[HG_BACKEND_NAME_BYTES + sizeof "backend..url"];

	if (has_main && !take_url("gateway.backend", config->backend, &main.url, err))
		return false;
	for (size_t i = 0; i < config->backend_count + has_main; i++) {
		const struct hg_backend *backend = has_main && !i ? &main : &config->backends[i - has_main];

		snprintf(key, sizeof key, "backend.%s.url", backend->name);
		if (!check_url(key, &backend->url, err))
			return false;
		if (name ? hg_span_is_like(hg_span_of(name), backend->name) : !i) {
			practice->backend = *backend;
			practice->is_first = !i;
		}
	}
	return practice->backend.name || hg_fail(err, "the configuration has no [backend.%s]", name);
}

static bool has_own_state(const struct hg_config *config)
{
	struct hg_config usual;

	hg_config_init(&usual);

	bool is_own =
		!usual.state_dir || !config->state_dir || strcmp(usual.state_dir, config->state_dir) != 0;

	hg_config_fini(&usual);
	return is_own;
}

/* All three addresses, so that the gateway can ask no real service. */
static bool take_service(struct practice *practice, struct hg_error *err)
{
	const struct hg_config *config = practice->config;
	const char *urls[] = { config->session_url, config->oauth_url, config->account_url };
	size_t origin = strlen(HG_SIM_SERVICE_ORIGIN);
	int64_t port = 0;

	for (size_t i = 0; i < HG_COUNT(urls); i++)
		if (!urls[i] || strcmp(urls[i], urls[0]) != 0 ||
		    strncmp(urls[i], HG_SIM_SERVICE_ORIGIN, origin) != 0 ||
		    !hg_text_to_int(urls[i] + origin, 1, UINT16_MAX, &port))
			return hg_fail(
				err,
				"the stand-ins have no Hytale account: set auth.session_url, auth.oauth_url "
				"and auth.account_url all to " HG_SIM_SERVICE_ORIGIN
				"5522, or auth.mode to none");
	practice->service_port = (uint16_t)port;
	return has_own_state(config) ||
	       hg_fail(err, "set gateway.state_dir to a folder for practice, so that the stand-in's login "
			    "cannot replace a real one");
}

static bool take_config(struct practice *practice, const char *backend, struct hg_error *err)
{
	const struct hg_config *config = practice->config;

	if (!take_backend(practice, backend, err))
		return false;
	for (size_t i = HG_MAX(config->listen.count, 1); i--;)
		if (!take_url("gateway.listen", config->listen.items[i], &practice->door, err))
			return false;
	return config->auth_mode == HG_AUTH_NONE || take_service(practice, err);
}

static void on_signal(uv_signal_t *handle, int number)
{
	(void)number;
	uv_stop(handle->loop);
}

static bool open_loop(struct practice *practice, struct hg_error *err)
{
	static const int numbers[] = { SIGINT, SIGTERM };
	int failure = uv_loop_init(&practice->loop);

	if (failure)
		return hg_fail(err, "cannot make an event loop: %s", uv_strerror(failure));
	signal(SIGPIPE, SIG_IGN);
	for (size_t i = 0; i < HG_COUNT(numbers); i++) {
		uv_signal_init(&practice->loop, &practice->signals[i]);
		uv_signal_start_oneshot(&practice->signals[i], on_signal, numbers[i]);
		uv_unref((uv_handle_t *)&practice->signals[i]);
	}
	return true;
}

static void close_loop(struct practice *practice)
{
	for (size_t i = 0; i < HG_COUNT(practice->signals); i++)
		uv_close((uv_handle_t *)&practice->signals[i], NULL);
	uv_run(&practice->loop, UV_RUN_DEFAULT);
	uv_loop_close(&practice->loop);
}

static bool serve(struct practice *practice, unsigned faults, struct hg_error *err)
{
	struct hg_sim_options world = hg_sim_defaults(practice->catalog);
	struct hg_sim_service *service = NULL;
	char url[HG_URL_TEXT_BYTES];

	if (practice->service_port && practice->is_first &&
	    !(service = hg_sim_service_new_shared(practice->service_port, err)))
		return false;
	world.url = practice->backend.url;
	world.boot_ms = (unsigned)practice->boot_s * 1000;
	world.password = practice->backend.password;
	world.faults = faults;

	struct hg_sim_server *server = hg_sim_server_new(&practice->loop, &world, err);
	bool started = server;

	if (started) {
		printf("A stand-in server is on %s.\n", hg_url_format(&world.url, url));
		if (service)
			printf("Stand-ins for Hytale's services are on %s. They approve every login at "
			       "once.\n",
			       service->url);
		hg_output_flush();
		uv_run(&practice->loop, UV_RUN_DEFAULT);
		hg_sim_server_stop(server);
		uv_run(&practice->loop, UV_RUN_DEFAULT);
		hg_sim_server_free(server);
	}
	if (service)
		hg_sim_service_free(service);
	return started;
}

static void tell(enum hg_chat_bot_event news, struct hg_span text)
{
	struct hg_buf line = { 0 };

	hg_text_escape(&line, text);
	if (news == HG_CHAT_BOT_UNANSWERED)
		printf("(no answer in %d s)\n", HG_CHAT_BOT_ANSWER_S);
	else
		printf("%s%s%s\n", news == HG_CHAT_BOT_SAID ? "> " : "", hg_buf_text(&line),
		       news == HG_CHAT_BOT_JOINED ? " is in the world." : "");
	hg_output_flush();
	hg_buf_fini(&line);
}

static bool visit(struct practice *practice, struct hg_chat_bot *guest, const struct hg_bot_options *options,
		  struct hg_error *err)
{
	char url[HG_URL_TEXT_BYTES];
	struct hg_error why;

	if (!hg_chat_bot_start(guest, &practice->loop, *options, err))
		return false;
	uv_run(&practice->loop, UV_RUN_DEFAULT);

	bool ok = hg_chat_bot_stop(guest, &why);

	uv_run(&practice->loop, UV_RUN_DEFAULT);
	hg_chat_bot_fini(guest);
	return ok ||
	       hg_fail(err, "%s, at %s: %s", options->name, hg_url_format(&options->url, url), why.text);
}

static bool play(struct practice *practice, const struct hg_args *args, struct hg_error *err)
{
	struct hg_issuer *issuer = NULL;

	if (practice->service_port && !(issuer = hg_issuer_new_shared(practice->config->session_url, err)))
		return false;

	struct hg_chat_bot guest = { .tell = tell };
	struct hg_bot_options options = {
		.url = practice->door,
		.schema = hg_catalog_newest(practice->catalog),
		.name = args->words[1],
		.password = issuer ? NULL : practice->backend.password,
		.issuer = issuer,
		.seed = hg_sim_defaults(practice->catalog).seed,
	};

	for (size_t i = 0; i < args->flag_count; i++)
		if (!strcmp(args->flags[i].flag->name, "say"))
			HG_APPEND(guest.lines, guest.line_count, args->flags[i].value);

	bool ok = visit(practice, &guest, &options, err);

	free(guest.lines);
	if (issuer)
		hg_issuer_free(issuer);
	return ok;
}

static int stand_in(const struct hg_args *args, struct hg_config *config, struct hg_problems *problems)
{
	struct practice practice = { .config = config };
	bool is_server = !strcmp(args->words[0], "server");
	unsigned faults = 0;
	struct hg_error err;

	if (!hg_args_faults(args, &faults) || !hg_args_int(args, "booting", 0, MAX_BOOT_S, &practice.boot_s))
		return HG_EXIT_USAGE;
	if (faults & HG_FAULTS_OF_BOTS)
		return hg_bad_usage(
			args, "--fault: a teleport's faults are the client's; `hygate demo` plants them");
	if (problems->count)
		return HG_EXIT_FAILURE;
	if (!take_config(&practice, is_server && args->word_count == 2 ? args->words[1] : NULL, &err) ||
	    !open_loop(&practice, &err))
		return hg_failure(&err);
	practice.catalog = hg_catalog_new(NULL, &err);

	bool ok = practice.catalog &&
		  (is_server ? serve(&practice, faults, &err) : play(&practice, args, &err));

	close_loop(&practice);
	if (practice.catalog)
		hg_catalog_free(practice.catalog);
	return ok ? HG_EXIT_OK : hg_failure(&err);
}

static bool is_name(const char *text)
{
	size_t len = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");

	return len && len <= NAME_BYTES && !text[len];
}

static bool is_line(const char *text)
{
	return *text && strlen(text) <= HG_CHAT_BOT_LINE_BYTES &&
	       hg_utf8_valid_bytes(hg_span_of(text)) == strlen(text);
}

static int run(const struct hg_args *args)
{
	bool is_server = args->word_count && !strcmp(args->words[0], "server");

	if (!is_server && (args->word_count != 2 || strcmp(args->words[0], "player") != 0))
		return hg_bad_usage(args, "give `server [BACKEND]`, or `player NAME`");
	if (hg_args_get(args, is_server ? "say" : "fault") || (!is_server && hg_args_get(args, "booting")))
		return hg_bad_usage(args, "--fault and --booting are for the server, and --say for a player");
	if (!is_server && !is_name(args->words[1]))
		return hg_bad_usage(args, "a name is up to %d letters, digits and underscores, not \"%s\"",
				    NAME_BYTES, args->words[1]);
	for (size_t i = 0; i < args->flag_count; i++)
		if (!strcmp(args->flags[i].flag->name, "say") && !is_line(args->flags[i].value))
			return hg_bad_usage(args, "--say takes 1 to %d bytes of UTF-8",
					    HG_CHAT_BOT_LINE_BYTES);
	return hg_with_config(args, HG_NEED_NOTHING, stand_in);
}

static bool describe(size_t index, struct hg_verb_help *out)
{
	static const struct hg_verb_help verbs[] = {
		{ "server", "[BACKEND]", "a game server, and Hytale's services",
		  "It listens at that backend's address, or the first one's, until Ctrl-C.\n"
		  "The first backend's stand-in also serves auth.session_url.\n",
		  "-c hygate.conf --fault spawn_without_transform", "config set fault booting" },
		{ "player", "NAME", "a bot that joins and prints the chat",
		  "It joins at gateway.listen, and without --say stays until Ctrl-C.\n",
		  "Ann -c hygate.conf --say Hello", "config set say" },
	};

	if (index == HG_COUNT(verbs))
		return false;
	*out = verbs[index];
	return true;
}

static const struct hg_flag flags[] = {
	{ "fault", "KIND", "server: plants this sync fault for every player; may be repeated", 0 },
	{ "booting", "SECONDS", "server: refuses everyone as booting for so long (0)", 0 },
	{ "say", "TEXT", "player: says this, awaits the answer, and leaves; may be repeated", 0 },
	{ 0 },
};

const struct hg_command hg_cmd_sim = {
	.name = "sim",
	.summary = "stand in for the server or a player, to try a set-up without the game",
	.usage = "VERB [-c FILE] [flags]",
	.about = "Both take the gateway's configuration, which must keep to loopback.\n",
	.example = "  hygate sim server -c hygate.conf --fault spawn_without_transform\n"
		   "  hygate sim player Ann -c hygate.conf --say 'Hello!'\n",
	.flags = flags,
	.more_flags = hg_config_flags,
	.shown_flags = "config set fault booting say",
	.verb = describe,
	.max_words = 2,
	.run = run,
};
