#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/table.h"
#include "cli/command.h"
#include "cli/live_source.h"
#include "cli/output.h"
#include "filters/tracker.h"
#include "gateway/gateway.h"
#include "sim/scene.h"
#include "tui/dashboard.h"

#define RULE "drop ChatMessage if message contains \"" HG_SCENE_BANNED_WORD "\""

enum { BOTS_SHOWN = 8, TYPES_SHOWN = 4, USUAL_SECONDS = 5, MAX_SECONDS = 86400 };

struct count {
	char *name;
	uint64_t packets, bytes;
};

/* What the gateway's watcher saw. The gateway has one worker, and this is read once that has ended. */
struct traffic {
	struct hg_table types[2]; /* of struct count, by direction; bounded by the schemas' names */
	struct count all[2];
	uint64_t dropped;
	char *findings[HG_FINDING_KINDS]; /* the first of each kind */
};

static void note_findings(struct traffic *traffic, const struct hg_conn *conn)
{
	const struct hg_shadow *shadow = hg_conn_shadow(conn);

	for (size_t i = 0; shadow && i < shadow->findings->count; i++) {
		const struct hg_finding *finding = &shadow->findings->all[i];

		if (!traffic->findings[finding->kind])
			traffic->findings[finding->kind] = hg_strdup(finding->text);
	}
}

static void watch(void *user, const struct hg_packet *packet)
{
	struct traffic *traffic = user;
	struct hg_table *types = &traffic->types[packet->dir];
	const char *name = packet->type ? packet->type->name : "unknown";

	note_findings(traffic, packet->conn);
	if (!hg_packet_is_delivered(packet)) {
		traffic->dropped += packet->verdict == HG_DROP;
		return;
	}

	struct count *count = hg_table_get(types, hg_span_of(name));

	if (!count) {
		count = HG_NEW(struct count);
		count->name = hg_strdup(name);
		hg_table_put(types, hg_span_of(count->name), count);
	}
	count->packets++;
	count->bytes += packet->out.len;
	traffic->all[packet->dir].packets++;
	traffic->all[packet->dir].bytes += packet->out.len;
}

static void add_watcher(void *user, struct hg_chain *chain)
{
	hg_chain_register(chain, &(struct hg_adapter){
					 .watch = watch, .inbound = true, .outbound = true, .user = user });
}

static void traffic_fini(struct traffic *traffic)
{
	for (size_t dir = 0; dir < HG_COUNT(traffic->types); dir++) {
		size_t cursor = 0;

		for (struct count *count; (count = hg_table_next(&traffic->types[dir], &cursor));) {
			free(count->name);
			free(count);
		}
		hg_table_fini(&traffic->types[dir]);
	}
	for (size_t kind = 0; kind < HG_FINDING_KINDS; kind++)
		free(traffic->findings[kind]);
}

static int busiest_first(const void *left, const void *right)
{
	const struct count *a = left, *b = right;

	return a->packets == b->packets ? strcmp(a->name, b->name) : a->packets < b->packets ? 1 : -1;
}

static void print_count(const char *indent, const char *label, const struct count *count)
{
	printf("%s%-*s %8" PRIu64 " packets %10.1f KiB\n", indent, 28 - (int)strlen(indent), label,
	       count->packets, (double)count->bytes / 1024);
}

static void print_direction(const struct traffic *traffic, enum hg_dir dir, const char *label)
{
	const struct hg_table *types = &traffic->types[dir];
	struct count *sorted = hg_alloc(types->count + 1, sizeof *sorted);
	size_t cursor = 0, found = 0;

	for (const struct count *count; (count = hg_table_next(types, &cursor));)
		sorted[found++] = *count;
	qsort(sorted, found, sizeof *sorted, busiest_first);
	print_count("  ", label, &traffic->all[dir]);
	for (size_t i = 0; i < found && i < TYPES_SHOWN; i++)
		print_count("    ", sorted[i].name, &sorted[i]);
	free(sorted);
}

/* NULL if it played, or was still on its way in at an interruption. */
static const char *trouble_of(const struct hg_scene *scene, const struct hg_bot_totals *totals)
{
	if (*totals->ending.text)
		return totals->ending.text;
	if (totals->violations.count)
		return totals->violations.first.text;
	return totals->joined || scene->interrupted ? NULL : "it never got into the world";
}

static bool print_bots(const struct hg_scene *scene)
{
	size_t played = 0, troubled = 0;

	for (size_t i = 0; i < scene->bot_count; i++) {
		const struct hg_bot_totals *totals = hg_bot_totals(scene->bots[i]);
		const char *trouble = trouble_of(scene, totals);

		played += totals->joined && !trouble;
		if (trouble && troubled++ < BOTS_SHOWN)
			hg_log(HG_ERROR, "%s could not play: %s", hg_bot_name(scene->bots[i]), trouble);
	}
	printf("\n%zu of %zu bots played, in %.1f s\n", played, scene->bot_count, scene->seconds);
	for (size_t i = 0; i < scene->bot_count && i < BOTS_SHOWN; i++) {
		const struct hg_bot_totals *totals = hg_bot_totals(scene->bots[i]);

		printf("  %-8s build %-4" PRId32 " got %" PRIu64 " sections of terrain and %" PRIu64
		       " entity updates\n",
		       hg_bot_name(scene->bots[i]), hg_bot_endpoint(scene->bots[i])->schema->build,
		       totals->sections, totals->entity_updates);
	}
	if (scene->bot_count > BOTS_SHOWN)
		printf("  and %zu more\n", scene->bot_count - BOTS_SHOWN);
	return !troubled;
}

/* A bot with an account joins only after the gateway has admitted it and has proved itself. */
static void print_logins(const struct hg_scene *scene)
{
	size_t verified = 0;

	for (size_t i = 0; i < scene->bot_count; i++)
		verified += hg_bot_totals(scene->bots[i])->joined;
	printf("\n%zu of %zu players were verified, with tokens from a stand-in session service\n"
	       "  The gateway entered the server as each of them, with a password that only it knows.\n",
	       verified, scene->bot_count);
}

static bool print_chat(const struct hg_scene *scene, const struct traffic *traffic)
{
	puts("\nChat, under the rule: " RULE);
	if (!scene->clean_arrived) {
		puts("  The run ended before the bots' lines reached the server.");
		return scene->interrupted;
	}

	const char *speaker = hg_bot_name(scene->bots[0]);
	bool blocked = traffic->dropped && !scene->banned_arrived;

	printf("  passed   %s: " HG_SCENE_CLEAN_LINE "\n", speaker);
	printf("           It reached the server, and came back to %zu of %zu players.\n", scene->listeners,
	       scene->bot_count);
	printf("  %-8s %s: " HG_SCENE_BANNED_LINE "\n", blocked ? "blocked" : "MISSED", speaker);
	puts(blocked ? "           The server never got it." : "           The rule did not drop it.");
	return blocked;
}

/* Returns whether each planted fault was found. The texts hold only what the stand-ins sent. */
static bool print_findings(const struct hg_scene *scene, const struct traffic *traffic)
{
	unsigned missed = scene->faults;
	bool any = false;

	puts("\nSync findings, from what each player was told");
	for (enum hg_finding_kind kind = 0; kind < HG_FINDING_KINDS; kind++) {
		if (!traffic->findings[kind])
			continue;
		printf("  %s: %s\n", hg_finding_name(kind), traffic->findings[kind]);
		missed &= ~(1U << hg_fault_named(hg_finding_name(kind)));
		any = true;
	}
	for (enum hg_fault fault = 0; fault < HG_FAULTS; fault++)
		if (missed >> fault & 1)
			printf("  MISSED %s, which needs a run of %u s\n", hg_fault_name(fault),
			       hg_faults_seconds(scene->faults));
	if (!any && !missed)
		puts("  None.");
	return !missed || scene->interrupted;
}

static bool print_summary(const struct hg_scene *scene, const struct traffic *traffic)
{
	const struct hg_violations *violations = &hg_sim_server_totals(scene->server)->violations;
	bool played = print_bots(scene);

	print_logins(scene);
	puts("\nPassed through the gateway, with the commonest types");
	print_direction(traffic, HG_INBOUND, "to the server");
	print_direction(traffic, HG_OUTBOUND, "to the players");

	bool filtered = print_chat(scene, traffic);
	bool found = print_findings(scene, traffic);

	if (violations->count)
		hg_log(HG_ERROR, "the stand-in server found a violation: %s", violations->first.text);
	puts("\nNext\n"
	     "  hygate demo --players 100        a bigger crowd\n"
	     "  hygate demo --fault tick_stall   plant a sync fault, and see it found\n"
	     "  hygate schema show ChatMessage   the fields that a rule can test\n"
	     "  hygate run --help                put it in front of your own server");
	return played && filtered && found && !violations->count;
}

static bool configure(struct hg_config *config, const struct hg_scene *scene, struct hg_error *err)
{
	char backend[HG_URL_TEXT_BYTES];
	const char *const settings[][2] = {
		{ "gateway.backend", hg_url_format(hg_sim_server_url(scene->server), backend) },
		{ "gateway.backend_password", scene->password },
		{ "gateway.listen", "quic://127.0.0.1:0" },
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
	/* The whole crowd comes from one address. */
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
static bool play(struct show *show, const struct hg_config *config, struct traffic *traffic,
		 struct hg_error *err)
{
	const struct hg_scene *scene = show->scene;
	struct hg_gateway_extras extras = {
		.rules_text = RULE,
		.session_token = scene->service->session_token,
		.identity_token = scene->service->identity_token,
		.setup = add_watcher,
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

static void refuse_fault(const struct hg_args *args, const char *name)
{
	struct hg_buf kinds = { 0 };

	for (enum hg_fault fault = 0; fault < HG_FAULTS; fault++)
		hg_buf_printf(&kinds, "%s%s", fault ? ", " : "", hg_fault_name(fault));
	hg_bad_usage(args, "--fault: no kind is named \"%.80s\"; the kinds are %.*s", name,
		     HG_SPAN_ARG(hg_buf_span(&kinds)));
	hg_buf_fini(&kinds);
}

/* False after reporting bad usage. */
static bool read_faults(const struct hg_args *args, unsigned *faults)
{
	for (size_t i = 0; i < args->flag_count; i++) {
		const struct hg_given *given = &args->flags[i];
		if (strcmp(given->flag->name, "fault") != 0)
			continue;

		enum hg_fault fault = hg_fault_named(given->value);

		if (fault == HG_FAULTS) {
			refuse_fault(args, given->value);
			return false;
		}
		*faults |= 1U << fault;
	}
	return true;
}

static int run(const struct hg_args *args)
{
	unsigned faults = 0;

	if (!read_faults(args, &faults))
		return HG_EXIT_USAGE;

	struct hg_error err;
	struct show show = { .players = BOTS_SHOWN, .has_dashboard = hg_dashboard_has_terminal(&err) };
	int64_t seed = 1;

	if (!show.has_dashboard)
		show.seconds = HG_MAX(USUAL_SECONDS, hg_faults_seconds(faults));
	if (!hg_args_int(args, "seconds", 1, MAX_SECONDS, &show.seconds) ||
	    !hg_args_int(args, "players", 1, HG_SIM_MAX_PLAYERS, &show.players) ||
	    !hg_args_int(args, "seed", 0, INT64_MAX, &seed))
		return HG_EXIT_USAGE;

	struct hg_catalog *catalog = hg_catalog_new(NULL, &err);
	struct traffic traffic = { 0 };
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
	scene.faults = faults;
	show.scene = &scene;
	hg_config_init(&config);
	if (configure(&config, &scene, &err) && play(&show, &config, &traffic, &err))
		status = show.has_dashboard || print_summary(&scene, &traffic) ? HG_EXIT_OK : HG_EXIT_FAILURE;
	else
		status = hg_failure(&err);
	traffic_fini(&traffic);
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
