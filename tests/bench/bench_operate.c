/* What an operator waits for, with 10 and with 1,000 players who all see the same place: the verbs of `hygate
 * ctl`, a frame of each tab of `hygate top`, and the start. A third run has 100,000 bans. The figures are CPU
 * time, of the gateway and the command together. `move` and `restart` get two stand-in servers and
 * bots that follow referrals, but 200 at most, because 1,000 take minutes to join and to move.
 *
 *   make bench T=operate
 */
#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "tests/bench/harness/trial.h"
#include "tests/support/network.h"
#include "tests/support/terminal/tmux.h"

enum { JOINING_AT_ONCE = 10, FEW_COLUMNS = 9, FRAMES = 30, MAX_ROWS = 80, MAX_BOTS = 200, POLL_US = 100000 };

static const struct size {
	size_t players;
	int bans;
} sizes[] = { { 10, 0 }, { 1000, 0 }, { 10, 100000 } };

static struct row {
	char name[48];
	double ms[HG_COUNT(sizes)];
} rows[MAX_ROWS];
static size_t row_count, column;

static void note(const char *kind, const char *name, double seconds)
{
	snprintf(rows[row_count].name, sizeof rows->name, "%s %s", kind, name);
	rows[row_count++].ms[column] = seconds * 1e3;
}

static double ended_children_cpu_s(void)
{
	struct rusage use;

	getrusage(RUSAGE_CHILDREN, &use);
	return (double)(use.ru_utime.tv_sec + use.ru_stime.tv_sec) +
	       (double)(use.ru_utime.tv_usec + use.ru_stime.tv_usec) / 1e6;
}

/* Names and addresses take turns. The gateway imports the file as it starts. */
static void write_bans(int count)
{
	struct hg_buf file = { 0 };

	hg_buf_printf(&file, "{\"format\": 1, \"sanctions\": [");
	for (int n = 0; n < count; n++) {
		hg_buf_printf(&file, "%s{\"kind\": \"ban\", \"target\": ", n ? "," : "");
		if (n % 2)
			hg_buf_printf(&file, "\"Banned%d\"}", n);
		else
			hg_buf_printf(&file, "\"10.%d.%d.%d\"}", n >> 16, n >> 8 & 255, n & 255);
	}
	hg_buf_printf(&file, "]}");
	scratch_write(".local/state/hygate/bans.json", hg_buf_text(&file));
	hg_buf_fini(&file);
}

static void time_verb(pid_t gateway, const char *line)
{
	const char *args[8] = { "ctl" };
	char *words = hg_strdup(line), *rest = words;

	for (size_t i = 1; rest && i + 1 < HG_COUNT(args); i++)
		args[i] = strsep(&rest, " ");

	double before_s = cpu_s(gateway) + ended_children_cpu_s();
	struct outcome outcome = run_hygate(args, NULL);

	if (outcome.status)
		bench_fail("ctl %s: %s", line, outcome.log);
	note("ctl", line, cpu_s(gateway) + ended_children_cpu_s() - before_s);
	free(words);
}

static void time_verbs(pid_t gateway)
{
	static const char *const lines[] = {
		"status",
		"players",
		"players --json",
		"ping",
		"findings",
		"state Player1",
		"why Player1 5",
		"why Player1 Nobody",
		"compare Player1 Player2",
		"compare Player1",
		"rules",
		"backends",
		"bans",
		"bans --json",
		"reload",
		"history Player1",
		"whois Player1",
		"say Hello",
		"tell Player1 Hello",
		"warn Player1 Careful",
		"report Player2 Rude",
		"mute Player1",
		"unmute Player1",
		"slow 10s",
		"slow off",
		"lockdown on",
		"lockdown off",
		"maintenance on",
		"maintenance off",
		"staff add Player3 helper",
		"staff list",
		"staff remove Player3",
		"record start",
		"record list",
		"record stop",
		"record dump Player1",
		"impair Player4 --delay 10ms",
		"inject Player1 ChatMessage {\"message\":\"hello\"}",
		"ban Stranger",
		"unban Stranger",
		"ban Player5",
		"unban Player5",
		"kick Player6",
		"forget Player6",
		"drain",
		"drain --within 1h",
		"resume",
	};

	for (size_t i = 0; i < HG_COUNT(lines); i++)
		time_verb(gateway, lines[i]);
}

/* The gateway's share includes the ban that raises the alert. */
static void time_events(pid_t gateway)
{
	double before_s = cpu_s(gateway);
	struct child events;

	child_start(&events, ARGS("ctl", "events"), NULL);
	while (!child_out(&events)[0]) {
		usleep(POLL_US);
		if (child_has_ended(&events) || run_hygate(ARGS("ctl", "ban", "Watched"), NULL).status)
			bench_fail("ctl events: %s", child_log(&events));
		usleep(POLL_US);
	}
	note("ctl", "events, until its first alert", cpu_s(gateway) - before_s + cpu_s(events.pid));
	child_fini(&events);
}

/* The figure includes the new process, which is no child of this one and so is stopped here. */
static void time_upgrade(pid_t gateway)
{
	double before_s = cpu_s(gateway) + ended_children_cpu_s();
	struct outcome outcome = run_hygate(ARGS("ctl", "upgrade", "--json"), NULL);
	json_t *row = json_loads(outcome.out, 0, NULL);
	pid_t successor = (pid_t)json_integer_value(json_object_get(row, "pid"));

	if (successor <= 0)
		bench_fail("ctl upgrade: %s", outcome.log);
	note("ctl", "upgrade", cpu_s(gateway) + ended_children_cpu_s() + cpu_s(successor) - before_s);
	kill(successor, SIGTERM);
	json_decref(row);
}

/* Every process of a gateway holds a lock on the state folder. */
static void await_all_stopped(void)
{
	int folder = open(scratch_path(".local/state/hygate"), O_RDONLY | O_CLOEXEC);

	flock(folder, LOCK_EX);
	close(folder);
}

static void time_move(struct network *network, const char *name, const char *const *args,
		      enum network_world goal)
{
	pid_t gateway = network->rig->gateway.pid;
	double before_s = cpu_s(gateway) + ended_children_cpu_s();
	struct child ctl;

	child_start(&ctl, args, NULL);
	RIG_UNTIL(network->rig, child_has_ended(&ctl));
	if (ctl.status)
		bench_fail("ctl %s: %s", name, child_log(&ctl));
	note("ctl", name, cpu_s(gateway) + ended_children_cpu_s() - before_s);
	network_await_all(network, goal);
	child_fini(&ctl);
}

static void time_moves(size_t players)
{
	struct network *network = network_start(HG_MIN(players, MAX_BOTS));
	const char *state = scratch_path("state");

	time_move(network, "move all, of 200 players at most",
		  ARGS("ctl", "move", "all", "second", "--state-dir", state), SECOND);
	time_move(network, "restart, with 200 players at most",
		  ARGS("ctl", "restart", "second", "--state-dir", state), MAIN);
	network_stop(network);
}

static pid_t dashboard_pid(void)
{
	struct hg_buf text = { 0 };
	struct hg_error err;
	char name[32];

	snprintf(name, sizeof name, "tmux-%zu/pid", column);
	if (!hg_file_read(scratch_path(name), 32, &text, &err))
		bench_fail("%s", err.text);

	pid_t pid = (pid_t)strtol(hg_buf_text(&text), NULL, 10);

	hg_buf_fini(&text);
	return pid;
}

/* The dashboard draws a frame for each key, and its help shows once it has taken them all. */
static void time_dashboard(pid_t gateway)
{
	double gateway_s = cpu_s(gateway);
	struct tmux *tmux = TMUX(.args = ARGS("top"));
	char keys[FRAMES + 2] = { [FRAMES] = '?' };

	tmux_resize(tmux, 200, 60);
	tmux_await(tmux, "Player[0-9]+ \\(own\\)");

	pid_t pid = dashboard_pid();

	note("top,", "opening", cpu_s(pid) + cpu_s(gateway) - gateway_s);
	for (char tab[] = "1"; tab[0] <= '7'; tab[0]++) {
		double before_s = cpu_s(pid);

		memset(keys, tab[0], FRAMES);
		tmux_type(tmux, keys);
		tmux_await(tmux, "Everywhere");
		note("top, a frame of tab", tab, (cpu_s(pid) - before_s) / FRAMES);
		tmux_type(tmux, "?");
		tmux_await_gone(tmux, "Everywhere");
	}
	tmux_quit(tmux);
}

/* Whole joins for all would take a minute. So all get the entities, but only the first get the game's tables
 * and the whole view, and the others get the first columns of it. */
static void join_all(struct trial *trial)
{
	struct traffic *traffic = traffic_get();
	size_t table_bytes = traffic->tables.len;
	struct reel view = traffic->view;

	for (size_t first = 0; first < trial->players; first += JOINING_AT_ONCE) {
		trial_join(trial, first, JOINING_AT_ONCE, &view, NULL, ENTITIES);
		traffic->tables.len = 0;
		view.bytes.len = view.ends[FEW_COLUMNS - 1];
	}
	traffic->tables.len = table_bytes;
	load_settle(&trial->load);
}

/* The generator stands still after the joins, since it takes a line from `say`, or a kick, for a fault. */
static void measure(struct size size)
{
	struct trial trial = { .contender = FULL, .players = size.players };

	if (size.bans)
		write_bans(size.bans);
	trial_init(&trial);

	pid_t gateway = trial.proxy.child.pid;

	row_count = 0;
	note("run,", "start", cpu_s(gateway));
	join_all(&trial);
	time_dashboard(gateway);
	time_verbs(gateway);
	time_events(gateway);
	time_upgrade(gateway);
	child_fini(&trial.proxy.child);
	await_all_stopped();
	load_fini(&trial.load);
}

int main(void)
{
	for (column = 0; column < HG_COUNT(sizes); column++)
		measure(sizes[column]);

	/* These come last, because their memory would add to the cost of starting each later command. */
	size_t first_move = row_count;

	for (column = 0; !sizes[column].bans; column++) {
		row_count = first_move;
		time_moves(sizes[column].players);
	}
	printf("%-50s %10s %13s %12s\n", "Operating, in ms of CPU time", "10 players", "1,000 players",
	       "100,000 bans");
	for (const struct row *row = rows; row->name[0]; row++) {
		printf("  %-48s %10.1f %13.1f", row->name, row->ms[0], row->ms[1]);
		if (row->ms[2])
			printf(" %12.1f", row->ms[2]);
		putchar('\n');
	}
	return 0;
}
