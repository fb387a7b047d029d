#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/common/output.h"
#include "cli/common/reading_internal.h"
#include "cli/common/schemas.h"
#include "decoders/codec.h"
#include "filters/tracker.h"
#include "gateway/auth/token.h"

enum { PROGRESS_AFTER_S = 1, MEMO_BYTES = 40 << 20 };

const struct hg_flag *hg_reading_flags(void)
{
	static const struct hg_flag flags[] = {
		{ "keylog", "FILE", "TLS secrets, from `hygate run --keylog` ($SSLKEYLOGFILE)", 0 },
		{ "interface", "NAME", "capture live from this network interface, until Ctrl-C", 'i' },
		{ "rules", "FILE", "judge the packets by these rules; repeatable", 0 },
		{ "plugin", "FILE", "try this script or plugin on the packets, after the rules; repeatable",
		  0 },
		{ "at", "TIME",
		  "stop at this moment: 14:03:22.5, Unix seconds, or +90s from the first connection", 0 },
		{ "build", "N", "the game build, for a capture that missed Connect", 0 },
		{ "secret-commands", "NAMES",
		  "chat commands whose arguments are hidden, in place of the usual ones", 0 },
		{ HG_SCHEMA_DIR_FLAG },
		{ 0 },
	};

	return flags;
}

const char *hg_reading_foreign_flag(const struct hg_args *args, const char *const *own)
{
	for (size_t i = 0; i < args->flag_count; i++) {
		const char *name = args->flags[i].flag->name;
		bool fits = false;

		for (const char *const *one = own; *one; one++)
			fits |= !strcmp(name, *one);
		for (const struct hg_flag *flag = hg_reading_flags(); flag->name; flag++)
			fits |= !strcmp(name, flag->name);
		if (!fits)
			return name;
	}
	return NULL;
}

static const char visit_key;

static const struct hg_visit *visit_of(const struct hg_conn *conn)
{
	return hg_conn_data(conn, &visit_key);
}

struct hg_span hg_reading_comment(const struct hg_conn *conn)
{
	return hg_capture_comment(visit_of(conn)->reading->capture);
}

bool hg_reading_missed_moment(const struct hg_conn *conn)
{
	return visit_of(conn)->reading->misses_moment;
}

void hg_reading_add_log_conn(const struct hg_conn *conn, json_t *row)
{
	if (conn && visit_of(conn)->log_conn)
		json_object_set_new(row, "log_conn", json_integer((json_int_t)visit_of(conn)->log_conn));
}

void hg_reading_say_log_conn(const struct hg_conn *conn, struct hg_buf *out)
{
	if (conn && visit_of(conn)->log_conn)
		hg_buf_printf(out, " (#%llu in the log)", (unsigned long long)visit_of(conn)->log_conn);
}

/* From build 100 on, only the token names a player who logs in. It is not verified: this is only a label. */
static bool name_from_token(void *user, const struct hg_packet *packet)
{
	struct hg_conn *conn = ((struct hg_visit *)user)->conn;

	if (hg_packet_role(packet) != HG_ROLE_CONNECT || conn->name[0])
		return false;

	json_t *claims = hg_token_claims(hg_view_bytes(hg_view_get(packet->unmasked, "identityToken")));
	const char *name, *uuid;

	if (!json_unpack(claims, "{s:s, s:{s:s}}", "sub", &uuid, "profile", "username", &name)) {
		snprintf(conn->name, sizeof conn->name, "%.*s",
			 HG_SPAN_ARG(hg_utf8_cut(hg_span_of(name), sizeof conn->name - 1)));
		hg_uuid_parse(hg_span_of(uuid), conn->uuid);
	}
	json_decref(claims);
	return false;
}

static void ignore_packet(void *user, const struct hg_packet *packet)
{
	(void)user, (void)packet;
}

static void on_kick(void *user, const char *reason, const char *cause)
{
	struct hg_visit *visit = user;

	(void)reason;
	hg_problem(&visit->reading->notes, "connection %llu is not read to its end: %s",
		   (unsigned long long)visit->number, cause);
}

static void on_opened(void *user, struct hg_flow *flow)
{
	static const struct hg_sink sink = { .take = name_from_token,
					     .deliver = ignore_packet,
					     .kick = on_kick };
	struct hg_reading *reading = user;
	struct hg_visit *visit = flow->user = HG_NEW(struct hg_visit);
	char ip[INET6_ADDRSTRLEN];

	*visit = (struct hg_visit){ reading, ++reading->flows, flow->log_conn, NULL };
	hg_capture_span_add(&reading->span, flow->first_us);
	if (visit->number == 1 && reading->hooks->began)
		reading->hooks->began(reading->hooks->user, flow->first_us);
	if (!reading->until_us)
		reading->until_us = hg_capture_time_resolve(&reading->moment, flow->first_us);
	if (flow->is_quic && strncmp(flow->alpn, "hytale/", strlen("hytale/")) != 0)
		return;
	visit->conn =
		hg_conn_new(reading->inspector, visit->number, hg_flow_ip(&flow->client, ip), &sink, visit);
	hg_conn_set_data(visit->conn, &visit_key, visit, NULL);
	if (flow->missed_start)
		hg_conn_assume(visit->conn, reading->assumed);
}

static void on_data(void *user, struct hg_flow *flow, enum hg_dir dir, int64_t stream, struct hg_span bytes,
		    int64_t time_us)
{
	struct hg_visit *visit = flow->user;

	if (hg_reading_reaches(user, time_us) && visit->conn)
		hg_conn_feed(visit->conn, dir, stream, bytes, time_us);
}

static void on_broken(void *user, struct hg_flow *flow, enum hg_dir dir, int64_t stream)
{
	struct hg_visit *visit = flow->user;

	(void)user;
	if (visit->conn)
		hg_conn_end_stream(visit->conn, dir, stream);
}

static void on_closed(void *user, struct hg_flow *flow)
{
	struct hg_reading *reading = user;
	struct hg_visit *visit = flow->user;
	struct hg_conn *conn = visit->conn;

	if (conn && reading->is_past)
		conn->now_us = HG_MAX(conn->now_us, reading->until_us);
	if (conn && conn->unknown_build)
		hg_problem(&reading->notes,
			   "connection %llu is of build %d with CRC %d, which no schema has; %srun `%s`%s",
			   (unsigned long long)visit->number, conn->build, conn->crc,
			   conn->schema ? "it was read as --build says. For its own schema, " : "",
			   reading->import_command,
			   conn->schema ? "" : ", give --schema-dir, or try the nearest with --build");
	reading->game_flows += conn && conn->schema;
	if (reading->hooks->ended)
		reading->hooks->ended(reading->hooks->user, visit->number, flow,
				      conn && conn->schema ? conn : NULL);
	if (conn)
		hg_conn_free(conn);
	free(visit);
}

static void on_record(void *user, struct hg_flow *flow, const struct hg_record *record, const json_t *facts)
{
	const struct hg_reading_hooks *hooks = ((struct hg_reading *)user)->hooks;

	hg_reading_record(user, flow, record, facts);
	if (hooks->gap && record->kind == HG_RECORD_GAP && (flow || !record->conn))
		hooks->gap(hooks->user, flow ? ((struct hg_visit *)flow->user)->conn : NULL, record);
}

/* A recording is in the order of time only for each connection: workers write in batches, and players move to
 * the next file by turns. So it is read on for a while after the moment of --at. */
static bool skips(void *user, int64_t time_us)
{
	enum { DISORDER_US = 30000000 };
	struct hg_reading *reading = user;

	if (!reading->until_us || time_us <= reading->until_us)
		return false;
	hg_reading_reaches(reading, time_us);
	reading->may_have_more = time_us - reading->until_us < DISORDER_US;
	return true;
}

static volatile sig_atomic_t interrupted;

static void on_interrupt(int number)
{
	(void)number;
	interrupted = true;
}

bool hg_reading_was_interrupted(void)
{
	return interrupted;
}

/* A file is read on past a moment before its start, so that the error can give its end. */
static bool step(struct hg_reading *reading)
{
	if (reading->is_past && ((reading->until_us >= reading->span.first_us && !reading->may_have_more) ||
				 hg_capture_progress(reading->capture) < 0))
		return false;
	reading->is_whole = !hg_capture_step(reading->capture);
	return !reading->is_whole;
}

static void check_moment(struct hg_reading *reading)
{
	if (reading->moment.kind == HG_TIME_END || !reading->flows ||
	    !(reading->is_whole || reading->is_past))
		return;
	reading->misses_moment = !hg_capture_span_holds(&reading->span, reading->until_us);
	if (reading->misses_moment)
		hg_capture_span_explain(&reading->span, reading->is_whole, "--at", reading->until_us,
					&reading->notes);
}

static void read_records(struct hg_reading *reading, bool is_live)
{
	bool shows_progress =
		isatty(STDERR_FILENO) && !(reading->hooks->prints_packets && isatty(STDOUT_FILENO));
	time_t began = time(NULL);
	int shown = -1;

	/* The first Ctrl-C ends the reading in good order; a second ends the program. It must break off the
	 * wait for a live capture, but need not fail a write that waits for a slow reader. */
	int flags = SA_RESETHAND | (is_live ? 0 : SA_RESTART);

	sigaction(SIGINT, &(struct sigaction){ .sa_handler = on_interrupt, .sa_flags = flags }, NULL);
	signal(SIGPIPE, SIG_IGN);
	/* With --at, the flows have to end as they were at that moment. */
	if (reading->moment.kind == HG_TIME_END)
		hg_capture_read_ahead(reading->capture);
	while (!interrupted && !ferror(stdout) && step(reading)) {
		if (is_live)
			hg_output_flush();
		if (!shows_progress || time(NULL) <= began + PROGRESS_AFTER_S)
			continue;

		double progress = hg_capture_progress(reading->capture);

		if (progress >= 0 && (int)(100 * progress) != shown)
			fprintf(stderr, "reading: %d%%\r", shown = (int)(100 * progress));
	}
	hg_capture_catch_up(reading->capture);
	if (shown >= 0)
		fputs("             \r", stderr);
}

static void read_quietly(struct hg_reading *reading)
{
	const struct hg_reading_hooks *hooks = reading->hooks;

	while (step(reading))
		if (!hooks->go_on(hooks->user, hg_capture_progress(reading->capture)))
			break;
}

static int conclude(struct hg_reading *reading)
{
	if (!reading->is_whole)
		hg_capture_stop_early(reading->capture);
	hg_capture_finish(reading->capture, &reading->notes);
	if (!hg_output_flush()) {
		hg_problems_fini(&reading->notes);
		return HG_EXIT_OK; /* main reports it, unless the reader has just had enough */
	}

	/* Ctrl-C is the usual end of a live capture, but it leaves a file's answers incomplete. */
	bool is_abandoned = interrupted && !reading->is_whole && hg_capture_progress(reading->capture) >= 0;

	if (is_abandoned)
		hg_problem(&reading->notes, "interrupted, so the rest of the capture was not read");
	if (!reading->game_flows)
		hg_capture_explain_tunnels(reading->capture, &reading->notes);
	if (!reading->game_flows && !reading->notes.count)
		hg_problem(&reading->notes, "found no Hytale connection %s",
			   reading->is_past ? "up to the moment of --at"
					    : "in the capture; was it taken on the right interface?");
	if (reading->hooks->notes) {
		*reading->hooks->notes = reading->notes;
		reading->notes.count = 0;
	}
	hg_problems_log(&reading->notes);
	return reading->game_flows && !reading->misses_moment && !is_abandoned ? HG_EXIT_OK : HG_EXIT_FAILURE;
}

static int read_with(const struct hg_args *args, struct hg_reading *reading)
{
	static const struct hg_flow_events events = { on_opened, on_data,   on_broken,
						      on_closed, on_record, skips };
	const char *keylog = hg_args_get(args, "keylog"), *usual = getenv("SSLKEYLOGFILE");
	struct hg_capture_options options = {
		.paths = (const char *const *)args->words,
		.path_count = args->word_count,
		.interface = hg_args_get(args, "interface"),
		/* The variable names where a program is to write, so there may be no such file yet. */
		.keylog = keylog || !usual || access(usual, F_OK) ? keylog : usual,
		.catalog = &reading->catalog,
		.assumed = reading->assumed,
	};
	struct hg_error err;

	if (!options.path_count == !options.interface)
		return hg_bad_usage(args, "give a capture file, - for standard input, or --interface");
	if (hg_args_get(args, "at") && !hg_capture_time_parse(hg_args_get(args, "at"), &reading->moment))
		return hg_bad_usage(args,
				    "--at takes a time such as 14:03:22.5, Unix seconds, or +90s, not \"%s\"",
				    hg_args_get(args, "at"));
	reading->capture = hg_capture_open(&options, &events, reading, &err);
	if (!reading->capture)
		return hg_failure(&err);
	reading->hooks->setup(reading->hooks->user, reading->inspector);
	if (reading->hooks->go_on)
		read_quietly(reading);
	else
		read_records(reading, hg_capture_progress(reading->capture) < 0);
	check_moment(reading);
	if (reading->hooks->exhausted)
		reading->hooks->exhausted(reading->hooks->user);

	int status = conclude(reading);

	hg_capture_free(reading->capture);
	return status;
}

int hg_read_capture(const struct hg_args *args, const struct hg_catalog *catalog,
		    const struct hg_schema *assumed, const struct hg_reading_hooks *hooks)
{
	const char *secret = hg_args_get(args, "secret-commands");
	struct hg_reading reading = { .hooks = hooks,
				      .assumed = assumed,
				      .import_command = hg_import_command(args),
				      .given_schemas = catalog->count };
	struct hg_inspector_options options = {
		.catalog = &reading.catalog,
		.guess = assumed,
		.is_observer = true,
		.zstd_level = HG_DEFAULT_ZSTD_LEVEL,
		.memo_bytes = MEMO_BYTES,
		.commands = { HG_SPEECH_COMMANDS, secret ? secret : HG_SECRET_COMMANDS },
	};
	struct hg_tracker *tracker = NULL;

	for (size_t i = 0; i < catalog->count; i++)
		HG_APPEND(reading.catalog.schemas, reading.catalog.count, catalog->schemas[i]);
	for (size_t i = 0; i < args->flag_count; i++)
		if (!strcmp(args->flags[i].flag->name, "rules"))
			HG_APPEND(reading.rule_paths, reading.rule_path_count, args->flags[i].value);
	reading.rules =
		hg_rules_load(reading.rule_paths, reading.rule_path_count, &reading.catalog, &reading.notes);
	hg_rules_log_warnings(reading.rules);
	reading.inspector = hg_inspector_new(&options);
	reading.dry_run = hg_dry_run_new(reading.inspector);
	reading.enforcer = hg_enforcer_new(reading.inspector);
	hg_enforcer_use(reading.enforcer, reading.rules);
	if (hooks->needs_store || hg_args_get(args, "plugin") || hg_rules_need_store(reading.rules))
		tracker =
			hg_tracker_new(reading.inspector, &(struct hg_shadow_limits)HG_SHADOW_LIMITS_DEFAULT,
				       hooks->found, hooks->user);
	if (!reading.notes.count)
		reading.trial = hg_plugin_trial_new(args, reading.inspector, &reading.rules, &reading.notes);

	int status = reading.notes.count ? HG_EXIT_FAILURE : read_with(args, &reading);

	hg_problems_log(&reading.notes);
	if (hooks->finished)
		status = hooks->finished(hooks->user, status);
	hg_plugin_trial_free(reading.trial);
	hg_enforcer_free(reading.enforcer);
	hg_dry_run_free(reading.dry_run);
	hg_tracker_free(tracker);
	hg_inspector_free(reading.inspector);
	hg_rules_free(reading.rules);
	while (reading.catalog.count > reading.given_schemas)
		hg_schema_free(reading.catalog.schemas[--reading.catalog.count]);
	free(reading.catalog.schemas);
	free(reading.rule_paths);
	free(reading.import_command);
	return status;
}
