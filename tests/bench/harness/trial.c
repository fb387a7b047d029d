#include "tests/bench/harness/trial.h"

#include <jansson.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "sim/auth/issuer.h"
#include "sim/terrain.h"

enum { EXAMPLE_RULES = 8, SET_RULES = 11, MAX_SECONDS = 120, METRICS_LAG_S = 5 };

const char *const contender_names[CONTENDERS] = { "direct", "nginx", "bare", "full", "other" };

bool trial_is_chosen(enum contender contender)
{
	const char *chosen = getenv("BENCH_CONTENDERS");
	bool found = !chosen;

	for (struct hg_span rest = hg_span_of(chosen ? chosen : ""), name;
	     hg_text_split(&rest, ',', &name);) {
		enum contender named = 0;

		while (named < CONTENDERS && !hg_span_equal(name, hg_span_of(contender_names[named])))
			named++;
		if (named == CONTENDERS)
			bench_fail(
				"BENCH_CONTENDERS: \"%.*s\" is none of direct, nginx, bare, full and other",
				HG_SPAN_ARG(name));
		found |= named == contender;
	}
	return found && (contender != OTHER || getenv("BENCH_OTHER"));
}

bool trial_is_named(enum contender contender)
{
	return getenv("BENCH_CONTENDERS") && trial_is_chosen(contender);
}

static int setting(const char *name, int by_default, int most)
{
	const char *text = getenv(name);
	char *end = NULL;
	long value = text ? strtol(text, &end, 10) : by_default;

	if (value < 1 || value > most || (end && *end))
		bench_fail("%s must be a whole number from 1 to %d", name, most);
	return (int)value;
}

int trial_runs(int by_default)
{
	return setting("BENCH_RUNS", by_default, BENCH_MAX_RUNS);
}

int trial_seconds(int by_default)
{
	return setting("BENCH_SECONDS", by_default, MAX_SECONDS);
}

/* The proxy */

static struct hg_span example(const char *name)
{
	static struct hg_buf text;
	struct hg_error err;
	char path[64];

	snprintf(path, sizeof path, "docs/examples/%s", name);
	if (!hg_file_read(path, 1 << 20, &text, &err))
		bench_fail("%s; use `make bench`", err.text);
	return hg_buf_span(&text);
}

static const char *write_rules(int sets)
{
	static const char *const files[] = { "family.rules", "flood-control.rules", "no-advertising.rules" };
	static const char *const more[] = { "drop ChatMessage if message ~",
					    "drop CreateUserMarker if name ~",
					    "kick RequestAssets if player.name ~" };
	struct hg_buf rules = { 0 };

	for (size_t i = 0; i < HG_COUNT(files); i++)
		hg_buf_add(&rules, example(files[i]));
	for (int i = EXAMPLE_RULES; i < sets * SET_RULES; i++)
		hg_buf_printf(&rules, "%s \"(?i)spam%d\"\n", more[i % HG_COUNT(more)], i);

	const char *path = scratch_write("bench.rules", hg_buf_text(&rules));

	hg_buf_fini(&rules);
	return path;
}

/* The bystanders fill a backend of their own, after which the route leads to the main one. Several backends
 * need a public address, but nobody is sent there. */
static void start_with_bystanders(struct trial *trial, const struct hg_url *backend)
{
	struct trial *others = trial->bystanders;
	char url[HG_URL_TEXT_BYTES];

	others->proxy.url = *load_init(&others->load, others->players);
	others->first_name = trial->players;
	trial->proxy.url = *backend;
	if (trial->contender == DIRECT)
		return;
	hg_url_format(&others->proxy.url, url);

	char *text = hg_format("[gateway]\npublic_address = 127.0.0.1:%u\nroute = others, main\n"
			       "[backend.others]\nurl = %s\nmax_players = %zu\n",
			       backend->port, url, others->players);

	proxy_start_hygate(&trial->proxy, backend, 1,
			   ARGS("--rules", write_rules(0), "--config", scratch_write("bench.conf", text)));
	others->proxy.url = trial->proxy.url;
	free(text);
}

void trial_init(struct trial *trial)
{
	fflush(stdout);
	traffic_get();

	const struct hg_url *backend = load_init(&trial->load, trial->players);

	if (trial->bystanders)
		start_with_bystanders(trial, backend);
	else if (trial->contender == DIRECT)
		trial->proxy.url = *backend;
	else if (trial->contender == NGINX)
		proxy_start_nginx(&trial->proxy, backend);
	else if (trial->contender == OTHER)
		proxy_start_command(&trial->proxy, backend, getenv("BENCH_OTHER"));
	else
		proxy_start_hygate(&trial->proxy, backend, trial->workers ? trial->workers : 1,
				   ARGS("--rules", write_rules(trial->rule_sets)));
}

static void check_metric(struct trial *trial, const char *name, size_t expected)
{
	double value;

	for (double limit = wall_s() + METRICS_LAG_S;
	     (value = proxy_metric(&trial->proxy, name)) != (double)expected;
	     load_pace(&trial->load, 1, 20, NULL, NULL))
		if (wall_s() > limit)
			bench_fail("%s: %s is %.0f, not %zu\n%s", contender_names[trial->contender], name,
				   value, expected, child_log(&trial->proxy.child));
}

void trial_fini(struct trial *trial)
{
	bool full = trial->contender == FULL;
	struct trial *others = trial->bystanders;
	size_t packets = trial->load.packets;

	if (others) {
		packets += others->load.packets;
		trial->entities += others->entities;
		trial->sections += others->sections;
	}
	if (full) {
		check_metric(trial, "hygate_packets_total", packets);
		check_metric(trial, "hygate_decode_errors_total", 0);
	}
	if (full || trial->contender == BARE) {
		check_metric(trial, "hygate_store_entities", full ? trial->entities : 0);
		check_metric(trial, "hygate_store_sections", full ? trial->sections : 0);
	}
	if (others)
		load_fini(&others->load);
	load_fini(&trial->load);
	child_fini(&trial->proxy.child);
}

/* The way in */

static const char *player_name(size_t player)
{
	static char name[32];

	snprintf(name, sizeof name, "Player%zu", player);
	return name;
}

static struct hg_span connect_frame(const struct trial *trial, size_t player)
{
	const struct hg_schema *schema = traffic_get()->world.schema;
	struct hg_value *connect = traffic_begin("Connect");
	char version[32];

	snprintf(version, sizeof version, LOAD_MARK "%zu.", player);
	hg_put_int(connect, "protocolCrc", trial->contender == BARE ? ~schema->crc : schema->crc);
	hg_put_int(connect, "protocolBuildNumber", schema->build);
	hg_put_text(connect, "clientVersion", version);
	hg_put_text(connect, "clientType", "Game");
	hg_put_text(connect, "language", "en-US");
	return traffic_frame();
}

static struct hg_span identity_frame(size_t player)
{
	struct hg_value *options = traffic_begin("InsecurePlayerOptions");
	struct hg_game_profile account;

	hg_game_profile_init(&account, player_name(player));
	hg_put_bytes(options, "uuid", hg_span(account.uuid, HG_UUID_BYTES));
	hg_put_text(options, "username", account.name);
	return traffic_frame();
}

struct group {
	struct load *load;
	size_t first, end;
};

static void send_all(struct group group, enum lane lane, struct hg_span frames)
{
	for (size_t i = group.first; i < group.end; i++)
		load_send(group.load, i, lane, frames);
}

/* Sends the packet that was begun last, and waits for all that is under way. */
static void say(struct group group, enum lane lane)
{
	send_all(group, lane, traffic_frame());
	load_settle(group.load);
}

static void log_in(struct trial *trial, struct group group)
{
	for (size_t i = group.first; i < group.end; i++) {
		load_dial(group.load, i, &trial->proxy.url, traffic_get()->world.schema);
		load_send(group.load, i, LANE_UP, connect_frame(trial, i));
	}
	load_settle(group.load);
	traffic_begin("RequestInsecurePlayerOptions");
	say(group, LANE_DOWN);
	for (size_t i = group.first; i < group.end; i++)
		load_send(group.load, i, LANE_UP, identity_frame(trial->first_name + i));
	load_settle(group.load);
	traffic_begin("ConnectAccept");
	send_all(group, LANE_DOWN, traffic_frame());
	traffic_begin("WorldSettings");
	say(group, LANE_DOWN);
}

void trial_join(struct trial *trial, size_t first, size_t count, const struct reel *view,
		const struct reel *herds, size_t entities)
{
	const struct traffic *traffic = traffic_get();
	struct group group = { &trial->load, first, first + count };

	log_in(trial, group);
	hg_value_get(traffic_begin("RequestAssets"), "assets");
	say(group, LANE_UP);
	send_all(group, LANE_DOWN, hg_buf_span(&traffic->tables));
	traffic_begin("WorldLoadFinished");
	say(group, LANE_DOWN);
	if (!traffic_begin("SetupFinalize"))
		traffic_begin("PlayerOptions");
	say(group, LANE_UP);
	hg_put_int(traffic_begin("JoinWorld"), "maxSectionY", HG_COLUMN_SECTIONS - 1);
	say(group, LANE_DOWN);
	hg_put_bool(traffic_begin("ClientReady"), "readyForChunks", true);
	say(group, LANE_UP);
	send_all(group, LANE_CHUNKS, hg_buf_span(&view->bytes));
	hg_put_int(traffic_begin("SetClientId"), "clientId", (int64_t)entities + 1);
	say(group, LANE_DOWN);
	for (size_t i = group.first; i < group.end; i++)
		load_send(group.load, i, LANE_DOWN,
			  herds ? reel_part(&herds[i], 0) : hg_buf_span(&traffic->herd));
	load_settle(group.load);
	hg_put_bool(traffic_begin("ClientReady"), "readyForGameplay", true);
	say(group, LANE_UP);
	trial->entities += count * (entities + 1);
	trial->sections += count * view->sections;
}

void trial_check_entity(struct trial *trial, size_t player, const struct hg_sim_entity *entity)
{
	if (trial->contender != FULL)
		return;

	struct outcome outcome = run_hygate(ARGS("ctl", "state", player_name(player), "--json"), NULL);
	json_t *state = json_loads(outcome.out, 0, NULL), *all = json_object_get(state, "entities");
	const struct hg_point *at = &entity->walker.pose.at;
	bool found = false;

	for (size_t i = 0; i < json_array_size(all); i++) {
		json_int_t id;
		double x, z;

		if (!json_unpack(json_array_get(all, i), "{s:I, s:{s:F, s:F}}", "id", &id, "position", "x",
				 &x, "z", &z))
			found |= id == entity->id && hypot(x - at->x, z - at->z) < 1e-3;
	}
	if (!found)
		bench_fail("the store does not have entity %d where it last moved to\n%s", entity->id,
			   outcome.log);
	json_decref(state);
}

/* Measuring */

static void read_clocks(struct trial *trial)
{
	pid_t pid = trial->proxy.child.pid;

	trial->proxy_cpu_s = (pid ? cpu_s(pid) : 0) - trial->proxy_cpu_s;
	trial->load_cpu_s = cpu_s(0) - trial->load_cpu_s;
	trial->wall_s = wall_s() - trial->wall_s;
	trial->packets = trial->load.packets - trial->packets;
	trial->bytes = trial->load.bytes - trial->bytes;
}

void trial_start_clocks(struct trial *trial)
{
	if (getenv("BENCH_DURING") && trial->proxy.child.pid) {
		char *line = hg_format("export PID=%d; exec %s", (int)trial->proxy.child.pid,
				       getenv("BENCH_DURING"));

		child_start_program(&trial->during, "sh", ARGS("-c", line), NULL);
		load_pace(&trial->load, 1, 1, NULL, NULL); /* a second for it to attach */
		free(line);
	}
	read_clocks(trial);
}

void trial_stop_clocks(struct trial *trial)
{
	load_settle(&trial->load);
	read_clocks(trial);
	if (!trial->during.pid)
		return;
	kill(trial->during.pid, SIGINT);
	child_wait(&trial->during);
	fprintf(stderr, "%s%s", child_out(&trial->during), child_log(&trial->during));
	child_fini(&trial->during);
}

void trial_print(const char *name, const struct samples *samples, int decimals, const char *unit)
{
	if (samples->count)
		printf("  %-7s %s %s\n", name, samples_text(samples, decimals), unit);
}

static void print_verdict(const struct samples *samples, double limit)
{
	if (limit)
		printf("; the target, at most %g, %s", limit,
		       samples_median(samples) <= limit ? "holds" : "is MISSED");
	putchar('\n');
}

void trial_judge_figure(const char *what, const struct samples *samples, int decimals, const char *unit,
			double limit)
{
	if (!samples->count)
		return;
	printf("  %s: %s %s", what, samples_text(samples, decimals), unit);
	print_verdict(samples, limit);
}

void trial_judge(const char *what, const struct samples *these, const struct samples *those, double limit)
{
	struct samples ratios = { 0 };

	if (!these->count || !those->count)
		return;
	for (size_t i = 0; i < these->count; i++)
		samples_add(&ratios, these->values[i] / those->values[i]);
	printf("  %s: %s", what, samples_text(&ratios, 2));
	print_verdict(&ratios, limit);
}
