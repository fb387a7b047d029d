#include "gateway/services/metrics/exposition.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/version.h"
#include "gateway/service.h"
#include "gateway/services/record/recorder.h"

/* The text so far, and the metric that samples now go to. */
struct page {
	struct hg_buf *out;
	const char *name;
};

/* Name, value, ... */
#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const char *const outcome_names[] = {
	[HG_LOGIN_JOINED] = "joined",
	[HG_LOGIN_ABANDONED] = "abandoned",
	[HG_LOGIN_UNVERIFIED] = "unverified",
	[HG_LOGIN_BANNED] = "banned",
	[HG_LOGIN_FULL] = "full",
	[HG_LOGIN_TIMED_OUT] = "timed_out",
	[HG_LOGIN_UNKNOWN_BUILD] = "unknown_build",
	[HG_LOGIN_SERVER_FAILED] = "server_failed",
	[HG_LOGIN_REFUSED] = "refused",
};
_Static_assert(HG_COUNT(outcome_names) == HG_LOGIN_OUTCOMES, "each outcome needs a name");

static void declare(struct page *page, const char *name, const char *type, const char *help)
{
	page->name = name;
	hg_buf_printf(page->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* A rule's label may hold a file's name, and so any byte. Those that the format lacks are spelt \xNN. */
static void add_label_value(struct hg_buf *out, struct hg_span value)
{
	size_t valid_bytes = hg_utf8_valid_bytes(value);

	for (size_t i = 0; i < value.len; i++) {
		uint8_t byte = value.p[i];

		if (byte == '"' || byte == '\\')
			hg_buf_printf(out, "\\%c", byte);
		else if (byte < ' ' || (i >= valid_bytes && byte > '~'))
			hg_buf_printf(out, "\\\\x%02x", byte);
		else
			hg_buf_add(out, hg_span(&byte, 1));
	}
}

/* A label whose value is NULL is left out. */
static void begin_sample(struct page *page, const char *suffix, const char *const *labels)
{
	bool any = false;

	hg_buf_printf(page->out, "%s%s", page->name, suffix);
	for (; labels && labels[0]; labels += 2) {
		if (!labels[1])
			continue;
		hg_buf_printf(page->out, "%c%s=\"", any ? ',' : '{', labels[0]);
		add_label_value(page->out, hg_span_of(labels[1]));
		hg_buf_printf(page->out, "\"");
		any = true;
	}
	hg_buf_printf(page->out, "%s ", any ? "}" : "");
}

static void sample(struct page *page, const char *const *labels, uint64_t value)
{
	begin_sample(page, "", labels);
	hg_buf_printf(page->out, "%" PRIu64 "\n", value);
}

static void end_with_seconds(struct page *page, uint64_t us)
{
	hg_buf_printf(page->out, "%" PRIu64 ".%06" PRIu64 "\n", us / 1000000, us % 1000000);
}

static void single(struct page *page, const char *name, const char *type, const char *help, uint64_t value)
{
	declare(page, name, type, help);
	sample(page, NULL, value);
}

static void by_direction(struct page *page, const char *name, const char *type, const char *help,
			 const uint64_t values[2])
{
	declare(page, name, type, help);
	for (enum hg_dir dir = 0; dir < 2; dir++)
		sample(page, LABELS("direction", hg_dir_name(dir)), values[dir]);
}

/* kind may be NULL. */
static void histogram(struct page *page, const char *kind, const struct hg_histogram *values)
{
	uint64_t count = 0;

	for (size_t i = 0; i < HG_BUCKETS; i++) {
		char bound[32] = "+Inf";

		if (i < HG_COUNT(hg_bucket_bounds_us))
			snprintf(bound, sizeof bound, "%g", (double)hg_bucket_bounds_us[i] / 1e6);
		count += values->buckets[i];
		begin_sample(page, "_bucket", LABELS("kind", kind, "le", bound));
		hg_buf_printf(page->out, "%" PRIu64 "\n", count);
	}
	begin_sample(page, "_sum", LABELS("kind", kind));
	end_with_seconds(page, values->sum_us);
	begin_sample(page, "_count", LABELS("kind", kind));
	hg_buf_printf(page->out, "%" PRIu64 "\n", count);
}

static void expose_backends(struct page *page, struct hg_gateway *gateway)
{
	struct hg_generation *generation = hg_gateway_hold_generation(gateway);
	size_t count;
	struct hg_backend_report *all = hg_health_list(gateway->health, &generation->backends, &count);

	hg_generation_release(generation);
	declare(page, "hygate_backend_players", "gauge", "Players on each backend.");
	for (size_t i = 0; i < count; i++)
		sample(page, LABELS("backend", all[i].name),
		       all[i].status.players + hg_peers_count_on_siblings(gateway->peers, all[i].name));
	declare(page, "hygate_backend_state", "gauge", "1 for the state that the backend is in.");
	for (size_t i = 0; i < count; i++)
		for (enum hg_backend_state state = HG_BACKEND_UP; state <= HG_BACKEND_DRAINING; state++)
			sample(page, LABELS("backend", all[i].name, "state", hg_backend_state_name(state)),
			       all[i].status.state == state);
	free(all);
}

static void expose_gateway(struct page *page, struct hg_gateway *gateway, size_t stuck_workers)
{
	expose_backends(page, gateway);
	declare(page, "hygate_build_info", "gauge", "Always 1; the label has the version.");
	sample(page, LABELS("version", HG_VERSION), 1);
	single(page, "hygate_draining", "gauge", "1 while nobody new is admitted.",
	       hg_roster_is_draining(gateway->roster));
	single(page, "hygate_workers", "gauge", "Worker threads.", gateway->worker_count);
	single(page, "hygate_stuck_workers", "gauge", "Workers whose loop has stopped coming round.",
	       stuck_workers);
}

static void expose_connections(struct page *page, struct hg_peers *peers, const struct hg_totals *totals)
{
	size_t old_processes, old_players = hg_peers_count_on_siblings(peers, NULL);

	free(hg_peers_list_siblings(peers, &old_processes));
	single(page, "hygate_old_processes", "gauge", "Processes that an upgrade has replaced.",
	       old_processes);
	single(page, "hygate_old_process_players", "gauge", "Players of those processes.", old_players);
	single(page, "hygate_connections", "gauge", "Open connections, logins included.",
	       totals->connections + old_players);
	single(page, "hygate_players", "gauge", "Connections that have joined.",
	       totals->players + old_players);
	single(page, "hygate_connections_accepted_total", "counter", "Connections accepted.",
	       totals->accepted);
	declare(page, "hygate_logins_total", "counter", "Logins that have ended, by how.");
	for (size_t i = 0; i < HG_LOGIN_OUTCOMES; i++)
		sample(page, LABELS("outcome", outcome_names[i]), totals->logins[i]);
	by_direction(page, "hygate_queued_bytes", "gauge", "Bytes written that the peers have not taken yet.",
		     totals->queued_bytes);
}

/* Only the types that have been seen: there are hundreds. */
static void traffic(struct page *page, const char *const *names, const struct hg_figures *figures,
		    bool in_bytes)
{
	for (enum hg_dir dir = 0; dir < 2; dir++) {
		for (size_t slot = 0; slot < figures->slot_count; slot++) {
			const struct hg_traffic *one = &figures->traffic[slot];

			if (one->packets[dir])
				sample(page, LABELS("direction", hg_dir_name(dir), "packet", names[slot]),
				       in_bytes ? one->bytes[dir] : one->packets[dir]);
		}
	}
}

static void expose_packets(struct page *page, const char *const *names, const struct hg_figures *figures)
{
	declare(page, "hygate_packets_total", "counter", "Packets received, whatever their verdict.");
	traffic(page, names, figures, false);
	declare(page, "hygate_packet_bytes_total", "counter", "Bytes of their frames, as they came.");
	traffic(page, names, figures, true);
	by_direction(page, "hygate_injected_packets_total", "counter", "Packets that the gateway made.",
		     figures->totals.injected);
	by_direction(page, "hygate_decode_errors_total", "counter", "Packets that did not decode.",
		     figures->totals.decode_errors);
	declare(page, "hygate_verdicts_total", "counter", "Packets that a rule or a plugin decided on.");
	for (size_t i = 0; i < figures->rule_count; i++) {
		const struct hg_rule_tally *rule = figures->rules[i];

		for (enum hg_verdict verdict = 0; verdict <= HG_KICK; verdict++)
			if (rule->verdicts[verdict])
				sample(page, LABELS("rule", rule->label, "verdict", hg_verdict_name(verdict)),
				       rule->verdicts[verdict]);
	}
}

static void expose_delays(struct page *page, const struct hg_totals *totals)
{
	declare(page, "hygate_ping_seconds", "histogram", "Each player's latest round trips, at each Ping.");
	for (enum hg_ping_kind kind = 0; kind < HG_PING_KINDS; kind++)
		histogram(page, hg_ping_kind_name(kind), &totals->pings[kind]);
	declare(page, "hygate_loop_delay_seconds", "histogram", "How late the workers' timers fire.");
	histogram(page, NULL, &totals->loop_delay);
}

static void expose_store(struct page *page, const struct hg_totals *totals)
{
	declare(page, "hygate_findings_total", "counter", "Findings, without their repeats.");
	for (enum hg_finding_kind kind = 0; kind < HG_FINDING_KINDS; kind++)
		sample(page,
		       LABELS("kind", hg_finding_name(kind), "severity",
			      hg_finding_is_warning(kind) ? "warning" : "info"),
		       totals->findings[kind]);
	single(page, "hygate_store_entities", "gauge", "Entities known, summed over players.",
	       totals->entities);
	single(page, "hygate_store_sections", "gauge", "Chunk sections loaded, summed over players.",
	       totals->sections);
	single(page, "hygate_store_shared_bytes", "gauge",
	       "Memory of the sections and tables that players share.", totals->shared_bytes);
}

static void expose_recorder(struct page *page, struct hg_recorder *recorder)
{
	struct hg_recorder_figures figures = hg_recorder_figures(recorder);

	single(page, "hygate_record_written_bytes_total", "counter", "Bytes written to recordings.",
	       figures.written_bytes);
	single(page, "hygate_record_lost_records_total", "counter", "Records that a slow or full disk cost.",
	       figures.lost_records);
	single(page, "hygate_record_queued_bytes", "gauge", "Bytes that wait for the disk.",
	       figures.queued_bytes);
	single(page, "hygate_record_flight_bytes", "gauge", "Memory of the flight recorder.",
	       figures.flight_bytes);
}

static uint64_t in_us(struct timeval time)
{
	return (uint64_t)time.tv_sec * 1000000 + time.tv_usec;
}

static void expose_process(struct page *page, struct hg_gateway *gateway)
{
	struct rusage usage;
	size_t resident_bytes;

	single(page, "process_start_time_seconds", "gauge", "When the gateway started, in Unix time.",
	       gateway->started_s);
	if (!uv_resident_set_memory(&resident_bytes))
		single(page, "process_resident_memory_bytes", "gauge", "Resident memory.", resident_bytes);
	getrusage(RUSAGE_SELF, &usage);
	declare(page, "process_cpu_seconds_total", "counter", "Processor time, user and system.");
	begin_sample(page, "", NULL);
	end_with_seconds(page, in_us(usage.ru_utime) + in_us(usage.ru_stime));
}

void hg_expose_counts(struct hg_buf *out, struct hg_gateway *gateway, const char *const *names,
		      const struct hg_figures *figures)
{
	struct page page = { .out = out };

	expose_connections(&page, gateway->peers, &figures->totals);
	expose_packets(&page, names, figures);
	expose_delays(&page, &figures->totals);
	expose_store(&page, &figures->totals);
}

void hg_expose(struct hg_buf *out, struct hg_gateway *gateway, const char *const *names,
	       const struct hg_figures *figures, size_t stuck_workers)
{
	struct page page = { .out = out };

	expose_gateway(&page, gateway, stuck_workers);
	hg_expose_counts(out, gateway, names, figures);
	expose_recorder(&page, hg_service_state(gateway, &hg_record_service));
	expose_process(&page, gateway);
}
