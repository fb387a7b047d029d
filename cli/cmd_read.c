#include "cli/common/output.h"
#include "cli/common/reading.h"
#include "cli/common/schemas.h"
#include "cli/read/columns.h"
#include "cli/read/compare.h"
#include "cli/read/export.h"
#include "cli/read/life.h"
#include "cli/read/listing.h"
#include "cli/read/queries.h"
#include "cli/read/reports.h"
#include "cli/read/stats.h"
#include "filters/rules/selector.h"

struct job {
	const struct hg_args *args;
	struct hg_inspector *inspector;
	const char *filter;
	struct hg_selector *selector;
	struct hg_listing listing;
	struct hg_columns columns;
	struct hg_life life;
	struct hg_read_totals totals;
	struct hg_reports reports;
	struct hg_read_query query;
	bool stats;
};

static void watch(void *user, const struct hg_packet *packet)
{
	struct job *job = user;

	if ((packet->injected && !packet->recorded) || !packet->conn->schema ||
	    !hg_selector_picks(job->selector, packet))
		return;
	if (job->stats)
		hg_read_stats_count(packet);
	else if (job->columns.count)
		hg_columns_print(&job->columns, packet);
	else
		hg_listing_print(&job->listing, packet);
}

static void setup(void *user, struct hg_inspector *inspector)
{
	struct job *job = user;

	job->inspector = inspector;
	if (job->query.kind == HG_QUERY_ENTITY)
		hg_life_watch(&job->life, inspector);
	else if (!job->query.kind)
		hg_chain_register(hg_inspector_chain(inspector),
				  &(struct hg_adapter){
					  .watch = watch, .inbound = true, .outbound = true, .user = user });
}

static void exhausted(void *user)
{
	struct job *job = user;

	hg_read_query_prepare(&job->query, job->inspector);
}

static void ended(void *user, uint64_t number, const struct hg_flow *flow, struct hg_conn *conn)
{
	struct job *job = user;
	struct hg_buf text = { 0 };

	if (job->stats)
		hg_read_stats_report(&text, number, flow, conn, job->listing.json);
	else if (conn && job->query.kind)
		hg_read_query_answer(&job->query, conn, &text);
	if (job->stats && conn && !job->listing.json)
		hg_read_totals_add(&job->totals, conn);
	hg_reports_add(&job->reports, number, &text);
}

static void rebind(void *user, const struct hg_catalog *catalog, struct hg_problems *problems)
{
	struct job *job = user;

	hg_selector_free(job->selector);
	job->selector = job->filter ? hg_selector_new(job->filter, "-Y", catalog, problems) : NULL;
	hg_columns_bind(&job->columns, job->args, catalog, problems);
}

static int finished(void *user, int status)
{
	struct job *job = user;
	struct hg_error err;

	hg_read_totals_finish(&job->totals);
	if (status || !job->life.subject || job->life.rows)
		return status;
	hg_error_set(&err, "no player was sent an entity \"%s\"; --state lists the entities",
		     job->life.subject);
	return hg_failure(&err);
}

static int read_capture(const struct hg_args *args, const struct hg_catalog *catalog,
			const struct hg_schema *assumed)
{
	struct hg_problems problems = { 0 };
	struct job job = {
		.args = args,
		.life = { .subject = hg_args_get(args, "entity"), .json = hg_args_get(args, "json") },
		.filter = hg_args_get(args, "filter"),
		.listing = { .json = hg_args_get(args, "json"),
			     .tree = hg_args_get(args, "tree"),
			     .bytes = hg_args_get(args, "bytes"),
			     .colour = hg_output_has_colour() },
		.stats = hg_args_get(args, "stats"),
	};

	if (!hg_read_query_parse(args, &job.query))
		return HG_EXIT_USAGE;
	rebind(&job, catalog, &problems);
	if (problems.count) {
		hg_problems_log(&problems);
		hg_selector_free(job.selector);
		hg_columns_fini(&job.columns);
		return HG_EXIT_USAGE;
	}

	struct hg_reading_hooks hooks = {
		.setup = setup,
		.ended = ended,
		.exhausted = exhausted,
		.rebind = rebind,
		.finished = finished,
		.needs_store = job.query.kind || hg_selector_needs_store(job.selector) ||
			       hg_columns_need_store(&job.columns),
		.prints_packets = !job.stats && (!job.query.kind || job.life.subject),
		.user = &job,
	};
	int status = hg_read_capture(args, catalog, assumed, &hooks);

	hg_selector_free(job.selector);
	hg_columns_fini(&job.columns);
	hg_listing_fini(&job.listing);
	return status;
}

static int run(const struct hg_args *args)
{
	if (hg_args_get(args, "compare"))
		return hg_with_schemas(args, hg_read_compare);
	return hg_with_schemas(args, hg_export_is_wanted(args) ? hg_export : read_capture);
}

const struct hg_command hg_cmd_read = {
	.name = "read",
	.summary = "print the packets of a capture",
	.usage = "FILE...|- [flags]",
	.about = "Reads hygate's recordings, and pcap and pcapng, plain or compressed.\n"
		 "QUIC needs the TLS secrets, which the game is "
		 "not\n"
		 "known to write: capture what passes through `hygate run --keylog FILE`.\n",
	.example = "  hygate read game.pcapng --keylog keys.log -Y 'ChatMessage.message contains \"hi\" or "
		   "Ping'\n"
		   "  hygate read game.pcapng --why Sheep --at 14:03:22\n"
		   "  tcpdump -U -w - port 5520 | hygate read - --keylog keys.log --rules hygate.rules\n",
	.flags =
		(const struct hg_flag[]){
			{ "filter", "EXPR", "only the packets for which this condition holds", 'Y' },
			{ "field", "FIELD", "print this field as a column, with tabs between; repeatable",
			  'e' },
			{ "tree", NULL, "show every field", 'V' },
			{ "bytes", NULL, "show the payload's bytes", 'x' },
			{ "json", NULL, "one JSON object a line", 0 },
			{ "stats", NULL, "count each connection's packets and bytes by type", 0 },
			{ "state", NULL, "what each client has been told: entities, inventory, pings (JSON)",
			  0 },
			{ "findings", NULL, "what looks wrong in it (JSON, unless on a terminal)", 0 },
			{ "entity", "ID|NAME", "one entity's life: a row for each change", 0 },
			{ "compare", "A,B", "where two players' worlds differ", 0 },
			{ "block", "X,Y,Z", "the block that each client has there (JSON)", 0 },
			{ "why", "WHAT",
			  "why a player sees an entity (id or name) or a block (X,Y,Z), or does not", 0 },
			{ "write", "FILE", "write a new recording, which needs no keys", 'w' },
			{ "from", "TIME", "with -w: start at this moment, with a snapshot", 0 },
			{ "player", "NAME", "with -w: only this player's connections; repeatable", 0 },
			{ "anonymize", NULL,
			  "with -w: replace names, uuids and addresses; remove chat, skins and voice", 0 },
			{ 0 },
		},
	.more_flags = hg_reading_flags,
	.max_words = SIZE_MAX,
	.run = run,
};
