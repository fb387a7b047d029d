/* The course of a soak: the gateway, who comes when, reloads, the server's restarts, upgrades, and the
 * verdict. docs/contribute/benchmarks.md has the method. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "tests/soak/gauge.h"
#include "tests/soak/guests.h"
#include "tests/soak/lineage.h"
#include "tests/support/network.h"
#include "tests/support/scrape.h"
#include "tests/support/test.h"

enum { SEATS = 8, TICK_MS = 100, JOIN_EVERY_MS = 1000, RELOAD_EVERY_S = 5, OUTAGE_MS = 15000 };
enum { MAX_MINUTES = 24 * 60, JUDGED_FROM_MINUTES = 15, ALLOWED_KIB = 1024, ALLOWED_DESCRIPTORS = 0 };
/* The recording's previous file stays open, and so do a few connections to the session service. */
enum { ALLOWED_IDLE_DESCRIPTORS = 4 };

static const enum fate restarts[] = { SENT_OFF, STRANDED };

/* The third has an error, and must change nothing. */
static const char *const rule_sets[] = {
	"drop ChatMessage if message contains \"" GUESTS_BANNED_WORD "\"\n",

	"list rude = [\"" GUESTS_BANNED_WORD "\", \"another\"]\n"
	"drop ChatMessage if message has rude\n"
	"kick ChatMessage if message ~ \"(?i)never +said\"\n"
	"calm: limit ChatMessage 1000 per 10s\n"
	"drop ClientMovement if movementStates.flying\n",

	"drop ClientMovement\ndrop Nonsense\n",
};

static const char script[] = "local lines = {}\n"
			     "hygate.watch('ChatMessage', function(packet, player)\n"
			     "    lines[player.name] = packet.message\n"
			     "end)\n"
			     "hygate.on_leave(function(player) lines[player.name] = nil end)\n";

struct soak {
	struct rig *rig;
	uint16_t metrics;
	struct guests guests;
	struct gauge gauge;
	struct lossy_totals server_leg;
	struct hg_sim_server *servers[1 + HG_COUNT(restarts)];
	size_t restarts;
	bool server_is_up;
	uint64_t began_ms, joined_ms, stopped_ms, reloads, bad_reloads;
	double most_entities, most_sections;
};

static long minutes;

static uint64_t age_ms(const struct soak *soak)
{
	return uv_now(&soak->rig->loop) - soak->began_ms;
}

static void start_server(struct soak *soak)
{
	struct hg_sim_options world = hg_sim_defaults(soak->rig->catalog);
	struct hg_error err;

	world.accepted = guests_accept;
	world.user = &soak->guests;
	soak->servers[soak->restarts] = hg_sim_server_new(&soak->rig->loop, &world, &err);
	if (!soak->servers[soak->restarts])
		fail_msg("%s", err.text);
	lossy_set(soak->guests.server_leg, NULL, LOSSY_CUT);
	lossy_aim(soak->guests.server_leg, hg_sim_server_url(soak->servers[soak->restarts]));
	soak->server_is_up = true;
}

static void stop_server(struct soak *soak)
{
	enum fate fate = restarts[soak->restarts];

	printf("the server %s\n", fate == STRANDED ? "crashes" : "stops");
	guests_lose_server(&soak->guests, fate);
	if (fate == STRANDED)
		lossy_set(soak->guests.server_leg, NULL, LOSSY_CUT);
	lossy_aim(soak->guests.server_leg, NULL);
	hg_sim_server_stop(soak->servers[soak->restarts++]);
	soak->server_is_up = false;
	soak->stopped_ms = age_ms(soak);
	guests_add(&soak->guests, TURNED_AWAY);
}

/* In the middle of the second and of the last third, but not before the slow fates have had their turn. */
static bool restart_is_due(const struct soak *soak)
{
	return soak->restarts < HG_COUNT(restarts) && soak->guests.ended[FALLS_SILENT] &&
	       soak->guests.ended[VANISHES] && age_ms(soak) >= minutes * 10000 * (3 + 2 * soak->restarts);
}

static void admit(struct soak *soak)
{
	static const enum fate lots[] = { LEAVES, LEAVES, LEAVES, HANGS_UP, HANGS_UP, GIVES_UP };
	struct guests *guests = &soak->guests;

	if (age_ms(soak) - soak->joined_ms < JOIN_EVERY_MS)
		return;
	soak->joined_ms = age_ms(soak);
	if (!guests_count(guests, 1U << FALLS_SILENT))
		guests_add(guests, FALLS_SILENT);
	else if (!guests_count(guests, 1U << VANISHES))
		guests_add(guests, VANISHES);
	else if (guests_count(guests, 1U << LEAVES | 1U << HANGS_UP) < SEATS)
		guests_add(guests, lots[hg_rng_below(&guests->rng, HG_COUNT(lots))]);
}

/* False once nobody more is to come. */
static bool direct(struct soak *soak)
{
	if (!soak->server_is_up) {
		if (age_ms(soak) - soak->stopped_ms > OUTAGE_MS)
			start_server(soak);
	} else if (restart_is_due(soak) && age_ms(soak) - soak->stopped_ms > 2ULL * OUTAGE_MS) {
		if (!guests_are_joining(&soak->guests))
			stop_server(soak);
	} else if (age_ms(soak) < minutes * 60000ULL || !soak->guests.ended[STRANDED]) {
		admit(soak);
	} else {
		return false;
	}
	return true;
}

static void reload(struct soak *soak)
{
	size_t set = ++soak->reloads % HG_COUNT(rule_sets);
	struct hg_error err;

	assert_true(hg_file_write(soak->rig->rules_path, hg_span_of(rule_sets[set]), 0600, &err));
	assert_int_equal(kill(soak->rig->gateway.pid, SIGHUP), 0);
	soak->bad_reloads += set == HG_COUNT(rule_sets) - 1;
}

static uint64_t packets_checked(const struct guests *guests)
{
	uint64_t sum = 0;

	for (size_t stream = 0; stream < LEDGER_STREAMS; stream++)
		sum += guests->arrived[HG_INBOUND][stream] + guests->arrived[HG_OUTBOUND][stream];
	return sum;
}

static void report_minute(struct soak *soak)
{
	const struct gauge *gauge = &soak->gauge;
	double entities = scrape_value(soak->metrics, "hygate_store_entities");
	double sections = scrape_value(soak->metrics, "hygate_store_sections");

	if (gauge->count == 60)
		puts("minute  resident KiB  descriptors  their median  joins   packets  entities  "
		     "sections");
	printf("%6zu  %12ld  %11ld  %12ld  %5" PRIu64 "  %8" PRIu64 "  %8.0f  %8.0f\n", gauge->count / 60,
	       gauge_median(gauge, GAUGE_KIB, gauge->count - 60, gauge->count),
	       gauge_descriptors(soak->rig->gateway.pid),
	       gauge_median(gauge, GAUGE_DESCRIPTORS, gauge->count - 60, gauge->count), soak->guests.joins,
	       packets_checked(&soak->guests), entities, sections);
	soak->most_entities = HG_MAX(soak->most_entities, entities);
	soak->most_sections = HG_MAX(soak->most_sections, sections);
}

static void each_second(struct soak *soak)
{
	gauge_sample(&soak->gauge, soak->rig->gateway.pid);
	if (soak->gauge.count % RELOAD_EVERY_S == 0)
		reload(soak);
	if (soak->gauge.count % 60 == 0)
		report_minute(soak);
}

static void tick(struct soak *soak)
{
	uint64_t next_ms = (age_ms(soak) / TICK_MS + 1) * TICK_MS;

	RIG_UNTIL(soak->rig, age_ms(soak) >= next_ms);
	if (child_has_ended(&soak->rig->gateway))
		fail_msg("the gateway ended with status %d:\n%s", soak->rig->gateway.status,
			 child_log(&soak->rig->gateway));
	guests_tick(&soak->guests);
}

/* Every cache is so small that the warm-up fills it. */
static void start(struct soak *soak)
{
	struct hg_url backend;
	char url[HG_URL_TEXT_BYTES];
	int fd = lossy_socket(&backend);

	soak->rig =
		RIG(.auth = true, .backend_url = hg_url_format(&backend, url), .rules = rule_sets[0],
		    .args = ARGS("--metrics", "127.0.0.1:0", "--plugin", scratch_write("soak.lua", script),
				 "--record", scratch_path("soak.pcapng"), "--set", "record.max_megabytes=4",
				 "--set", "record.max_files=3", "--set", "record.flight_megabytes=4", "--set",
				 "gateway.recall_megabytes=4", "--set", "gateway.chunk_rate=360"));
	rig_await_log(soak->rig, "metrics at");
	soak->metrics = scrape_port(soak->rig);
	soak->guests.rig = soak->rig;
	soak->guests.server_leg = lossy_new(&soak->rig->loop, fd, NULL, &soak->server_leg);
	soak->began_ms = uv_now(&soak->rig->loop);
	start_server(soak);
}

static uint64_t occurrences(const char *text, const char *part)
{
	uint64_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

static void report_leg(const char *name, const struct lossy_totals *leg)
{
	printf("%s: %" PRIu64 " datagrams, %" PRIu64 " lost, %" PRIu64 " delayed\n", name, leg->datagrams,
	       leg->lost, leg->delayed);
	assert_true(leg->lost && leg->delayed);
}

/* A soak proves nothing about what did not happen in it. */
static void check_coverage(struct soak *soak)
{
	static const char *const fates[FATES] = {
		"left",        "hung up",  "gave up joining", "vanished",
		"fell silent", "sent off", "stranded",        "turned away"
	};
	static const struct {
		enum hg_dir dir;
		int stream;
	} streams[] = { { HG_INBOUND, HG_STREAM_DEFAULT },  { HG_INBOUND, HG_STREAM_VOICE },
			{ HG_OUTBOUND, HG_STREAM_DEFAULT }, { HG_OUTBOUND, HG_STREAM_CHUNKS },
			{ HG_OUTBOUND, HG_STREAM_VOICE },   { HG_OUTBOUND, HG_STREAM_WORLD_MAP } };
	const struct guests *guests = &soak->guests;
	const char *log = child_log(&soak->rig->gateway);

	for (size_t fate = 0; fate < FATES; fate++) {
		printf("%s %" PRIu64 "%s", fates[fate], guests->ended[fate], fate + 1 < FATES ? ", " : "\n");
		assert_true(guests->ended[fate]);
	}
	for (size_t i = 0; i < HG_COUNT(streams); i++) {
		uint64_t count = guests->arrived[streams[i].dir][streams[i].stream];

		printf("stream %d to the %s: %" PRIu64 " packets in order\n", streams[i].stream,
		       streams[i].dir == HG_INBOUND ? "server" : "player", count);
		assert_true(count);
	}
	report_leg("players' legs", &guests->player_legs);
	report_leg("server's leg", &soak->server_leg);
	printf("longest wait for a packet: %" PRIu64 " ms; for a timeout: %" PRIu64 " ms\n",
	       guests->longest_wait_ms, guests->longest_reaping_ms);
	printf("%" PRIu64 " reloads, %" PRIu64 " of them with an error; %.0f MB recorded\n", soak->reloads,
	       soak->bad_reloads, scrape_value(soak->metrics, "hygate_record_written_bytes_total") / 1e6);
	assert_int_equal(occurrences(log, "reloaded (rules"), soak->reloads - soak->bad_reloads);
	assert_int_equal(occurrences(log, "not reloaded"), soak->bad_reloads);
	assert_true(soak->most_entities > 0 && soak->most_sections > 0);
	assert_true(scrape_value(soak->metrics, "hygate_record_lost_records_total") == 0);
	assert_int_equal(access(scratch_path("soak.pcapng.2"), F_OK), 0);
	assert_int_not_equal(access(scratch_path("soak.pcapng.3"), F_OK), 0);
}

static void stop(struct soak *soak)
{
	struct hg_sim_server *last = soak->servers[soak->restarts];

	guests_fini(&soak->guests);
	hg_sim_server_stop(last);
	lossy_close(soak->guests.server_leg);
	rig_stop(soak->rig);
	for (size_t i = 0; i <= soak->restarts; i++) {
		assert_int_equal(hg_sim_server_totals(soak->servers[i])->violations.count, 0);
		hg_sim_server_free(soak->servers[i]);
	}
	gauge_fini(&soak->gauge);
}

TEST(nothing_is_lost_and_nothing_grows)
{
	struct soak soak = { 0 };

	start(&soak);

	pid_t pid = soak.rig->gateway.pid;
	long idle_descriptors = gauge_descriptors(pid);

	for (; direct(&soak); tick(&soak))
		if (age_ms(&soak) / 1000 > soak.gauge.count)
			each_second(&soak);
	while (soak.guests.count)
		tick(&soak);
	scrape_await(soak.rig, "hygate_connections", 0);
	scrape_await(soak.rig, "hygate_store_entities", 0);
	scrape_await(soak.rig, "hygate_store_sections", 0);
	check_coverage(&soak);
	printf("the gateway took %.0f CPU-seconds in %" PRIu64 " s\n",
	       scrape_value(soak.metrics, "process_cpu_seconds_total"), age_ms(&soak) / 1000);
	RIG_UNTIL(soak.rig, gauge_descriptors(pid) <= idle_descriptors + ALLOWED_IDLE_DESCRIPTORS);
	printf("descriptors without players: %ld at the start, %ld at the end\n", idle_descriptors,
	       gauge_descriptors(pid));

	bool memory_is_flat = gauge_is_flat(&soak.gauge, GAUGE_KIB, ALLOWED_KIB);
	bool descriptors_are_flat = gauge_is_flat(&soak.gauge, GAUGE_DESCRIPTORS, ALLOWED_DESCRIPTORS);

	stop(&soak);
	if (minutes < JUDGED_FROM_MINUTES)
		printf("growth is not judged: the warm-up needs a run of %d minutes\n", JUDGED_FROM_MINUTES);
	else
		assert_true(memory_is_flat && descriptors_are_flat);
}

/* Growth shows only in a process that lives long, so upgrades have a part of their own. The silent guests
 * keep each old process until after the next upgrade. */
TEST(upgrades_lose_no_player_and_no_packet)
{
	enum { MS_PER_MINUTE = 20000, LONGEST_PERIOD_MS = 60000, LEAST_UPGRADES = 3 };
	struct soak soak = { 0 };
	struct lineage lineage = { 0 };
	uint64_t length_ms = (uint64_t)minutes * MS_PER_MINUTE;
	uint64_t period_ms = HG_MIN(LONGEST_PERIOD_MS, length_ms / (LEAST_UPGRADES + 1));

	start(&soak);
	for (; age_ms(&soak) < length_ms || lineage.upgrades < LEAST_UPGRADES; tick(&soak)) {
		admit(&soak);
		if (age_ms(&soak) < (lineage.upgrades + 1) * period_ms)
			continue;
		/* This one's login meets the upgrade. */
		guests_add(&soak.guests, LEAVES);
		lineage_upgrade(&lineage, soak.rig, NULL);
	}
	while (soak.guests.count)
		tick(&soak);
	lineage_finish(&lineage, soak.rig);
	printf("%zu upgrades, with up to %zu old processes at once: %" PRIu64 " players and %" PRIu64
	       " packets, and none was lost\n",
	       lineage.upgrades, lineage.most, soak.guests.joins, packets_checked(&soak.guests));
	assert_true(lineage.most > 1 && soak.guests.ended[LEAVES] && soak.guests.ended[FALLS_SILENT]);
	stop(&soak);
}

/* Every other round stops both servers, so that everyone is held. Players may use /server only so often. */
TEST(moves_and_restarts_lose_nobody)
{
	enum { PLAYERS = 24, BOOT_MS = 1500, MS_PER_MINUTE = 10000 };
	struct network *network = network_start(PLAYERS);
	uint64_t until_ms = uv_now(&network->rig->loop) + (uint64_t)minutes * MS_PER_MINUTE;
	size_t rounds = 0, descriptors = (size_t)gauge_descriptors(network->rig->gateway.pid);

	for (; rounds < 2 || uv_now(&network->rig->loop) < until_ms; rounds++) {
		network_move_all(network, rounds ? "/refer second 5520" : "/server second", SECOND);
		network_move_all(network, "/refer main 5520", MAIN);
		if (rounds % 2)
			network_stop_server(network, SECOND);
		network_stop_server(network, MAIN);
		if (!(rounds % 2)) {
			network_await_all(network, SECOND);
			network_start_server(network, MAIN, 0);
			network_await_up(network, MAIN);
			network_move_all(network, "/refer main 5520", MAIN);
			continue;
		}
		network_start_server(network, MAIN, BOOT_MS);
		network_await_all(network, MAIN);
		network_start_server(network, SECOND, 0);
		network_await_up(network, SECOND);
	}
	printf("%d players made %" PRIu64 " moves in %zu rounds with restarts, and nobody was lost\n",
	       PLAYERS, network_moves(network), rounds);
	RIG_UNTIL(network->rig,
		  (size_t)gauge_descriptors(network->rig->gateway.pid) <= descriptors + PLAYERS / 2);
	network_stop(network);
}

/* They share one address, and are more than may log in from it at once. */
TEST(an_upgrade_with_a_deadline_moves_everyone)
{
	enum { PLAYERS = 24 };
	struct network *network = network_start(PLAYERS);
	struct lineage lineage = { 0 };

	lineage_upgrade(&lineage, network->rig, "1s");
	lineage_finish(&lineage, network->rig);
	network_await_all(network, MAIN);
	assert_int_equal(network_moves(network), PLAYERS);
	network_stop(network);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(moves_and_restarts_lose_nobody),
					    cmocka_unit_test(nothing_is_lost_and_nothing_grows),
					    cmocka_unit_test(upgrades_lose_no_player_and_no_packet),
					    cmocka_unit_test(an_upgrade_with_a_deadline_moves_everyone) };
	char *end = NULL;

	minutes = argc == 2 ? strtol(argv[1], &end, 10) : 0;
	if (minutes < 1 || minutes > MAX_MINUTES || *end) {
		fprintf(stderr, "usage: soak MINUTES, from 1 to %d\n", MAX_MINUTES);
		return 2;
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
