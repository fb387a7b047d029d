/* What reading a capture and reading a recording share. */
#pragma once

#include "cli/common/capture_time.h"
#include "cli/common/plugin_trial.h"
#include "cli/common/reading.h"
#include "filters/moderation/dry_run.h"
#include "filters/rules/rules.h"

struct hg_reading {
	const struct hg_reading_hooks *hooks;
	const struct hg_schema *assumed;
	char *import_command;
	struct hg_catalog catalog; /* the command's schemas, and after them those that a recording brought */
	size_t given_schemas;
	const char **rule_paths;
	size_t rule_path_count;
	struct hg_rules *rules;
	struct hg_enforcer *enforcer;
	struct hg_dry_run *dry_run;
	struct hg_plugin_trial *trial; /* or NULL */
	struct hg_inspector *inspector;
	struct hg_capture *capture;

	uint64_t flows, game_flows;
	struct hg_problems notes;
	struct hg_capture_time moment;
	int64_t until_us; /* 0 until the first flow */
	bool is_past;
	bool may_have_more; /* records up to the moment may still follow */
	struct hg_capture_span span;
	bool is_whole, misses_moment;
};

/* A flow's user. */
struct hg_visit {
	struct hg_reading *reading;
	uint64_t number;
	uint64_t log_conn;    /* or 0 */
	struct hg_conn *conn; /* NULL for QUIC that is not the game's */
};

/* Moves on to this time of the capture, and tells whether it is up to the moment of --at. */
static inline bool hg_reading_reaches(struct hg_reading *reading, int64_t time_us)
{
	hg_capture_span_add(&reading->span, time_us);
	reading->is_past |= time_us > reading->until_us;
	if (!reading->is_past)
		hg_plugin_trial_advance(reading->trial, time_us);
	return time_us <= reading->until_us;
}

/* The `record` event. */
void hg_reading_record(void *user, struct hg_flow *flow, const struct hg_record *record, const json_t *facts);
