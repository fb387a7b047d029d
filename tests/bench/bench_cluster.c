/* Four gateways on one PostgreSQL: its load under 1,000 players, and the time from a ban on one gateway to
 * the kick on another. docs/operate/performance.md has the method. */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "gateway/services/control/protocol.h"
#include "tests/bench/harness/bench.h"
#include "tests/support/postgres.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

enum { GATEWAYS = 4, PLAYERS = 1000, JOINING_AT_ONCE = 32, MAX_SERVER_PROCESSES = 64 };
enum { LINES_PER_S = 20, JOINS_PER_S = 2, WARM_UP_S = 2, MEASURED_S = 15, BANS = 40, TARGET_MS = 1000 };

struct gateway {
	struct child child;
	struct hg_url url;
	struct hg_sim_server *server;
	const char *socket;
};

/* The player in seat n is on gateway n % GATEWAYS. */
struct cluster {
	struct rig *rig;
	struct postgres postgres;
	struct gateway gateways[GATEWAYS];
	struct hg_bot *seats[PLAYERS];
	size_t joins, lines;
	uv_timer_t chat, churn;
	pid_t server_pids[MAX_SERVER_PROCESSES];
};

struct counters {
	double wall_s, cpu_s, transactions, wal_bytes, bytes_in, bytes_out, rows;
};

/* Each has a server of its own, which then repeats a chat line to fewer players. */
static void start_gateway(struct cluster *cluster, size_t number, const char *database)
{
	static const char mark[] = "listening on ";
	struct gateway *gateway = &cluster->gateways[number];
	struct rig *rig = cluster->rig;
	struct hg_sim_options world = hg_sim_defaults(rig->catalog);
	char name[32], url[HG_URL_TEXT_BYTES];
	struct hg_error err;

	world.url.scheme = HG_TCP;
	world.quiet = true;
	gateway->server = hg_sim_server_new(&rig->loop, &world, &err);
	if (!gateway->server)
		bench_fail("%s", err.text);

	char *config = hg_format(
		"[gateway]\nname = g%zu\nstate_dir = g%zu\nlisten = quic://127.0.0.1:0\n"
		"workers = 1\nbackend = %s\n[state]\ndatabase = %s\n"
		"[auth]\nmax_logins_per_address = %d\nsession_url = %s\noauth_url = %s\naccount_url = %s\n",
		number, number, hg_url_format(hg_sim_server_url(gateway->server), url), database,
		JOINING_AT_ONCE, rig->service->url, rig->service->url, rig->service->url);

	snprintf(name, sizeof name, "g%zu.conf", number);
	child_start(&gateway->child, ARGS("run", "-c", scratch_write(name, config)), NULL);
	free(config);
	snprintf(name, sizeof name, "g%zu/control.sock", number);
	gateway->socket = scratch_path(name);
	RIG_UNTIL(rig, child_has_ended(&gateway->child) || strstr(child_log(&gateway->child), mark));

	const char *line = strstr(child_log(&gateway->child), mark);

	if (!line || sscanf(line + strlen(mark), "%255[^ ,\n]", url) != 1 ||
	    !hg_url_parse(url, &gateway->url, &err))
		bench_fail("a gateway did not start: %s", child_log(&gateway->child));
}

static void fill_seat(struct cluster *cluster, size_t seat)
{
	const struct rig *rig = cluster->rig;
	char name[32];
	struct hg_bot_options options = {
		.url = cluster->gateways[seat % GATEWAYS].url,
		.schema = rig->catalog->schemas[rig->catalog->count - 1],
		.name = name,
		.issuer = rig->service->issuer,
		.quiet = true,
		.skim = true,
	};

	snprintf(name, sizeof name, "Player%zu", cluster->joins++);
	cluster->seats[seat] = hg_bot_pool_add(rig->crowd, &options);
}

static size_t count_playing(const struct cluster *cluster)
{
	size_t playing = 0;

	for (struct hg_bot *const *bot = cluster->seats; bot < cluster->seats + PLAYERS && *bot; bot++) {
		if (!hg_bot_is_online(*bot))
			bench_fail("%s was lost: %s", hg_bot_name(*bot), hg_bot_totals(*bot)->ending.text);
		playing += hg_bot_is_playing(*bot);
	}
	return playing;
}

static void on_chat(uv_timer_t *timer)
{
	struct cluster *cluster = timer->data;
	struct hg_bot *bot = cluster->seats[cluster->lines++ % PLAYERS];

	if (hg_bot_is_playing(bot))
		hg_bot_say(bot, "Has anyone seen the cave north of the river?");
}

/* The last seats change hands, and the first are left for the bans. */
static void on_churn(uv_timer_t *timer)
{
	struct cluster *cluster = timer->data;
	size_t seat = PLAYERS - 1 - cluster->joins % (PLAYERS - BANS) * 7 % (PLAYERS - BANS);

	hg_bot_leave(cluster->seats[seat]);
	fill_seat(cluster, seat);
}

static void repeat(struct cluster *cluster, uv_timer_t *timer, uv_timer_cb run, unsigned per_s)
{
	uv_timer_init(&cluster->rig->loop, timer);
	timer->data = cluster;
	uv_timer_start(timer, run, 0, 1000 / per_s);
}

static void play(struct cluster *cluster, double seconds)
{
	for (double until_s = wall_s() + seconds; wall_s() < until_s;)
		uv_run(&cluster->rig->loop, UV_RUN_ONCE);
}

static double ask(struct cluster *cluster, const char *statement)
{
	return (double)postgres_number(&cluster->postgres, "hygate", statement);
}

static void find_server_processes(struct cluster *cluster)
{
	pid_t *pid = cluster->server_pids, last = 0;

	*pid++ = cluster->postgres.server.pid;
	do {
		char *statement = hg_format("SELECT min(pid) FROM pg_stat_activity WHERE pid > %d AND pid <> "
					    "pg_backend_pid() AND backend_start < now() - interval '2 s'",
					    (int)last);

		*pid++ = last = (pid_t)ask(cluster, statement);
		free(statement);
	} while (last && pid < cluster->server_pids + MAX_SERVER_PROCESSES - 1);
}

static double sum_after(const char *text, const char *label)
{
	double sum = 0;

	while ((text = strstr(text, label)))
		sum += strtod(text += strlen(label), NULL);
	return sum;
}

static struct counters read_counters(struct cluster *cluster)
{
	struct counters now = { .wall_s = wall_s() };
	char *filter = hg_format("sport = :%s", cluster->postgres.port);
	struct child sockets;

	for (const pid_t *pid = cluster->server_pids; *pid; pid++)
		now.cpu_s += cpu_s(*pid);
	child_start_program(&sockets, "ss", ARGS("-tinH", "state", "established", filter), NULL);
	if (child_wait(&sockets))
		bench_fail("ss failed: %s", child_log(&sockets));
	now.bytes_in = sum_after(child_out(&sockets), "bytes_received:");
	now.bytes_out = sum_after(child_out(&sockets), "bytes_sent:");
	child_fini(&sockets);
	free(filter);
	now.transactions = ask(cluster, "SELECT xact_commit FROM pg_stat_database WHERE datname = 'hygate'");
	now.wal_bytes = ask(cluster, "SELECT pg_current_wal_lsn() - '0/0'");
	now.rows = ask(cluster, "SELECT count(*) FROM history");
	return now;
}

static void measure_load(struct cluster *cluster)
{
	find_server_processes(cluster);
	play(cluster, WARM_UP_S);

	struct counters from = read_counters(cluster);
	size_t lines = cluster->lines, joins = cluster->joins;

	play(cluster, MEASURED_S);

	struct counters to = read_counters(cluster);
	double seconds = to.wall_s - from.wall_s;

	printf("  each second: %.1f chat lines, and %.1f players who leave and are replaced\n",
	       (double)(cluster->lines - lines) / seconds, (double)(cluster->joins - joins) / seconds);
	printf("  the database, each second: %.0f transactions, %.1f rows of history, %.0f kB in, %.0f kB "
	       "out, "
	       "%.0f kB of WAL; %.1f%% of a core\n",
	       (to.transactions - from.transactions) / seconds, (to.rows - from.rows) / seconds,
	       (to.bytes_in - from.bytes_in) / seconds / 1e3, (to.bytes_out - from.bytes_out) / seconds / 1e3,
	       (to.wal_bytes - from.wal_bytes) / seconds / 1e3, (to.cpu_s - from.cpu_s) / seconds * 100);
	if (to.rows <= from.rows)
		bench_fail("the history has not grown");
}

/* From the request until the player's connection has ended, or the answer has come if that is later. */
static double time_ban(struct cluster *cluster, size_t seat)
{
	const struct hg_bot *bot = cluster->seats[seat];
	json_t *request = json_pack("{si ss s[s]}", "version", HG_CONTROL_VERSION, "verb", "ban", "args",
				    hg_bot_name(bot));
	struct hg_error err;
	double start_s = wall_s();
	json_t *answer = hg_control_ask(cluster->gateways[(seat + 1) % GATEWAYS].socket, request, &err);

	if (!answer || json_array_size(json_object_get(answer, "errors")))
		bench_fail("the ban failed: %s", answer ? json_dumps(answer, 0) : err.text);
	RIG_UNTIL(cluster->rig, !hg_bot_is_online(bot));

	double ms = (wall_s() - start_s) * 1e3;

	if (!strstr(hg_bot_totals(bot)->ending.text, "banned"))
		bench_fail("%s left for another cause: %s", hg_bot_name(bot),
			   hg_bot_totals(bot)->ending.text);
	json_decref(answer);
	json_decref(request);
	fill_seat(cluster, seat);
	return ms;
}

static void measure_bans(struct cluster *cluster)
{
	double ms[BANS];

	for (size_t seat = 0; seat < BANS; seat++) {
		ms[seat] = time_ban(cluster, seat);
		play(cluster, 0.05);
	}

	double median = quantile(ms, BANS, 0.5);

	printf("  from a ban to the kick on another gateway, %d times: median %.0f ms (%.0f-%.0f); the "
	       "target of "
	       "%d ms %s\n",
	       BANS, median, ms[0], ms[BANS - 1], TARGET_MS,
	       ms[BANS - 1] <= TARGET_MS ? "holds" : "is MISSED");
}

static void stop(struct cluster *cluster)
{
	uv_close((uv_handle_t *)&cluster->chat, NULL);
	uv_close((uv_handle_t *)&cluster->churn, NULL);
	for (struct gateway *gateway = cluster->gateways; gateway < cluster->gateways + GATEWAYS; gateway++) {
		kill(gateway->child.pid, SIGTERM);
		RIG_UNTIL(cluster->rig, child_has_ended(&gateway->child));
		child_fini(&gateway->child);
		hg_sim_server_stop(gateway->server);
	}
	rig_stop(cluster->rig);
	for (size_t i = 0; i < GATEWAYS; i++)
		hg_sim_server_free(cluster->gateways[i].server);
	postgres_fini(&cluster->postgres);
}

int main(void)
{
	static struct cluster cluster;
	struct rlimit descriptors;

	setvbuf(stdout, NULL, _IOLBF, 0);
	getrlimit(RLIMIT_NOFILE, &descriptors);
	descriptors.rlim_cur = descriptors.rlim_max;
	setrlimit(RLIMIT_NOFILE, &descriptors);
	printf("Cluster: %d verified players on %d gateways\n", PLAYERS, GATEWAYS);
	postgres_init(&cluster.postgres);

	const char *database = postgres_create(&cluster.postgres, "hygate");

	/* The rig gives the loop, the bots and the session service, and no gateway or server. */
	cluster.rig = RIG(.auth = true, .direct = true, .backend_url = "");
	setenv("HYTALE_SERVER_SESSION_TOKEN", cluster.rig->service->session_token, 1);
	setenv("HYTALE_SERVER_IDENTITY_TOKEN", cluster.rig->service->identity_token, 1);
	for (size_t i = 0; i < GATEWAYS; i++)
		start_gateway(&cluster, i, database);
	for (size_t seat = 0; seat < PLAYERS; seat++) {
		RIG_UNTIL(cluster.rig, seat - count_playing(&cluster) < JOINING_AT_ONCE);
		fill_seat(&cluster, seat);
	}
	RIG_UNTIL(cluster.rig, count_playing(&cluster) == PLAYERS);
	repeat(&cluster, &cluster.chat, on_chat, LINES_PER_S);
	repeat(&cluster, &cluster.churn, on_churn, JOINS_PER_S);
	measure_load(&cluster);
	measure_bans(&cluster);
	RIG_UNTIL(cluster.rig, count_playing(&cluster) == PLAYERS);
	stop(&cluster);
	return 0;
}
