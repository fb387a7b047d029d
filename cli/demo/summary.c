#include "cli/demo/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/table.h"
#include "filters/tracker.h"

enum { BOTS_SHOWN = 8, TYPES_SHOWN = 4, SMOOTH_TICKS_PER_S = HG_TICKS_PER_S * 2 / 3 };

struct count {
	char *name;
	uint64_t packets, bytes;
};

struct hg_demo_traffic {
	struct hg_table types[2]; /* of struct count, by direction; bounded by the schemas' names */
	struct count all[2];
	uint64_t dropped;
	char *findings[HG_FINDING_KINDS]; /* the first of each kind */
};

static void note_findings(struct hg_demo_traffic *traffic, const struct hg_conn *conn)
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
	struct hg_demo_traffic *traffic = user;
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

void hg_demo_traffic_watch(void *user, struct hg_chain *chain)
{
	hg_chain_register(chain, &(struct hg_adapter){
					 .watch = watch, .inbound = true, .outbound = true, .user = user });
}

struct hg_demo_traffic *hg_demo_traffic_new(void)
{
	return HG_NEW(struct hg_demo_traffic);
}

void hg_demo_traffic_free(struct hg_demo_traffic *traffic)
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
	free(traffic);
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

static void print_direction(const struct hg_demo_traffic *traffic, enum hg_dir dir, const char *label)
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

void hg_demo_print_lag(const struct hg_scene *scene)
{
	uint64_t ticks = hg_sim_server_ticks(scene->server);

	if (scene->seconds < 1 || (double)ticks >= scene->seconds * SMOOTH_TICKS_PER_S)
		return;
	printf("\nThe stand-in server and its bots fell behind: their one thread ran %.0f of %d ticks a "
	       "second,\n"
	       "and started %zu of %zu bots. Give fewer --players, or use a machine that is less busy.\n",
	       (double)ticks / scene->seconds, HG_TICKS_PER_S, scene->bot_count, scene->players);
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

static void print_moves(const struct hg_scene *scene)
{
	uint64_t moves = 0;

	for (size_t i = 0; i < scene->bot_count; i++)
		moves += hg_bot_totals(scene->bots[i])->moves;
	printf("\nMoves between the worlds main and " HG_SCENE_SECOND_WORLD ", with /server: %" PRIu64 "\n",
	       moves);
}

static bool print_chat(const struct hg_scene *scene, const struct hg_demo_traffic *traffic)
{
	puts("\nChat, under the rule: " HG_DEMO_RULE);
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
static bool print_findings(const struct hg_scene *scene, const struct hg_demo_traffic *traffic)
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

bool hg_demo_print_summary(const struct hg_scene *scene, const struct hg_demo_traffic *traffic)
{
	const struct hg_violations *violations = &hg_sim_server_totals(scene->server)->violations;
	bool played = print_bots(scene);

	if (!violations->count)
		violations = &hg_sim_server_totals(scene->second_server)->violations;
	hg_demo_print_lag(scene);
	print_logins(scene);
	print_moves(scene);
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
