#include "cli/read/queries.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/common/output.h"
#include "cli/common/reading.h"
#include "filters/tracker.h"
#include "store/compare/compare.h"
#include "store/phrases.h"
#include "store/report.h"

bool hg_read_query_parse(const struct hg_args *args, struct hg_read_query *query)
{
	static const char *const flags[] = { "stats", "state", "findings", "block", "why", "entity" };
	const char *asked = NULL;

	*query = (struct hg_read_query){ .json = hg_args_get(args, "json") };
	for (size_t i = 0; i < HG_COUNT(flags); i++) {
		if (!hg_args_get(args, flags[i]))
			continue;
		if (asked)
			return !hg_bad_usage(args, "give only one of --%s and --%s", asked, flags[i]);
		asked = flags[i];
		query->kind = i;
		query->subject = hg_args_get(args, asked);
	}
	if (hg_args_get(args, "field")) {
		static const char *const forms[] = { "json", "tree", "bytes" };

		for (size_t i = 0; i < HG_COUNT(forms); i++)
			asked = hg_args_get(args, forms[i]) ? forms[i] : asked;
		if (asked)
			return !hg_bad_usage(args, "give only one of -e and --%s", asked);
	}
	query->json |= query->kind == HG_QUERY_FINDINGS && !isatty(STDOUT_FILENO);
	if (query->kind && hg_args_get(args, "filter"))
		return !hg_bad_usage(
			args,
			"-Y picks packets to list, and --%s needs them all; use --rules to leave some out",
			asked);
	if (query->kind == HG_QUERY_BLOCK && !hg_place_parse(query->subject, &query->block))
		return !hg_bad_usage(args, "--block takes X,Y,Z, not \"%s\"", query->subject);
	return true;
}

/* Appends the row as a line of JSON, and releases it. */
static void add_row(struct hg_buf *out, const struct hg_conn *conn, json_t *row)
{
	json_t *whole =
		json_pack("{s:I, s:o}", "conn", (json_int_t)conn->id, "player", hg_json_text(conn->name));

	hg_reading_add_log_conn(conn, whole);
	json_object_update_new(whole, row);
	hg_add_json(out, whole);
}

static void add_heading(struct hg_buf *out, const struct hg_conn *conn)
{
	hg_buf_printf(out, "Connection %" PRIu64 ", ", conn->id);
	hg_add_padded(out, conn->name[0] ? conn->name : "no name", 0);
	hg_reading_say_log_conn(conn, out);
}

static void add_findings(const struct hg_conn *conn, const struct hg_findings *findings, struct hg_buf *out)
{
	add_heading(out, conn);
	hg_buf_printf(out, ": %zu finding%s\n", findings->count, findings->count == 1 ? "" : "s");
	for (size_t i = 0; i < findings->count; i++) {
		const struct hg_finding *finding = &findings->all[i];

		hg_buf_printf(out, "  %s %s %s", hg_say_time(finding->first_us).text,
			      hg_finding_is_warning(finding->kind) ? "warning" : "info",
			      hg_finding_name(finding->kind));
		if (finding->count > 1)
			hg_buf_printf(out, ", %" PRIu64 " times until %s", finding->count,
				      hg_say_time(finding->last_us).text);
		hg_buf_printf(out, "\n    ");
		hg_add_padded(out, finding->text, 0);
		hg_buf_printf(out, "\n");
	}
}

static const char witness_key;

static struct hg_compared compared(const struct hg_conn *conn)
{
	return (struct hg_compared){ hg_conn_shadow(conn), conn->name, conn->backend, 0 };
}

/* A line on the nearest player who sees the entity, or "". The connection keeps it. */
static const char *witness_of(const struct hg_read_query *query, struct hg_conn *conn)
{
	char *line = hg_conn_data(conn, &witness_key);
	struct hg_place block;

	if (line || !hg_conn_shadow(conn) || hg_place_parse(query->subject, &block))
		return line ? line : "";

	struct hg_comparison *comparison = hg_comparison_new(compared(conn), HG_COMPARE_WITNESS);
	struct hg_buf text = { 0 };

	for (struct hg_conn *other = NULL; (other = hg_inspector_next(conn->inspector, other));)
		if (other != conn && hg_conn_shadow(other))
			hg_comparison_add(comparison, compared(other));
	hg_comparison_witness(comparison, query->subject, &text);
	line = hg_strdup(hg_buf_text(&text));
	hg_conn_set_data(conn, &witness_key, line, free);
	hg_buf_fini(&text);
	hg_comparison_free(comparison);
	return line;
}

void hg_read_query_prepare(const struct hg_read_query *query, struct hg_inspector *inspector)
{
	for (struct hg_conn *conn = NULL;
	     query->kind == HG_QUERY_WHY && (conn = hg_inspector_next(inspector, conn));)
		witness_of(query, conn);
}

static void add_why(const struct hg_read_query *query, struct hg_conn *conn, const struct hg_shadow *shadow,
		    struct hg_buf *out)
{
	struct hg_buf answer = { 0 };
	struct hg_span rest, line;

	hg_report_why(shadow, query->subject, &answer);
	hg_buf_printf(&answer, "%s", witness_of(query, conn));
	if (query->json) {
		add_row(out, conn,
			json_pack("{s:f, s:o}", "time", (double)shadow->now_us / 1e6, "text",
				  hg_json_text(hg_buf_text(&answer))));
	} else {
		add_heading(out, conn);
		hg_buf_printf(out, ", at %s:\n", hg_say_time(shadow->now_us).text);
		for (rest = hg_buf_span(&answer); hg_text_split(&rest, '\n', &line);)
			hg_buf_printf(out, "  %.*s\n", HG_SPAN_ARG(line));
	}
	hg_buf_fini(&answer);
}

void hg_read_query_answer(const struct hg_read_query *query, struct hg_conn *conn, struct hg_buf *out)
{
	if (hg_reading_missed_moment(conn))
		return;

	const struct hg_shadow *shadow = hg_tracker_catch_up(conn);

	if (query->kind == HG_QUERY_STATE)
		add_row(out, conn, hg_report_state(shadow));
	else if (query->kind == HG_QUERY_BLOCK)
		add_row(out, conn, hg_report_block(shadow, query->block));
	else if (query->kind == HG_QUERY_WHY)
		add_why(query, conn, shadow, out);
	else if (query->kind == HG_QUERY_FINDINGS && !query->json)
		add_findings(conn, shadow->findings, out);
	for (size_t i = 0; query->kind == HG_QUERY_FINDINGS && query->json && i < shadow->findings->count;
	     i++)
		add_row(out, conn, hg_report_finding(&shadow->findings->all[i]));
}
