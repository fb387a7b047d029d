/* A recording's records on their way into the inspector. */
#include "base/alloc.h"
#include "cli/common/reading_internal.h"
#include "records/reader.h"

static void adopt_schema(struct hg_reading *reading, struct hg_span text)
{
	struct hg_catalog *catalog = &reading->catalog;
	struct hg_error err;
	struct hg_schema *schema = hg_record_load_schema(catalog, reading->given_schemas, text, &err);

	if (!schema) {
		if (err.text[0])
			hg_problem(&reading->notes, "%s", err.text);
		return;
	}
	hg_enforcer_use(reading->enforcer, NULL);
	hg_rules_free(reading->rules);
	HG_APPEND(catalog->schemas, catalog->count, schema);
	reading->rules =
		hg_rules_load(reading->rule_paths, reading->rule_path_count, catalog, &reading->notes);
	hg_enforcer_use(reading->enforcer, reading->rules);
	if (reading->hooks->rebind)
		reading->hooks->rebind(reading->hooks->user, catalog, &reading->notes);
}

static void replay_packet(const struct hg_reading *reading, struct hg_conn *conn,
			  const struct hg_record *record)
{
	struct hg_rule_text rule;
	struct hg_recorded_verdict past = hg_record_verdict_of(record, &rule);

	/* Rules and plugins that are being tried take the place of those that ran. The login was not a rule's
	 * doing. */
	if ((reading->rule_path_count || reading->trial) && strcmp(rule.text, HG_RULE_LOGIN) != 0)
		past = (struct hg_recorded_verdict){ .injected = past.injected, .snapshot = past.snapshot };
	hg_conn_replay(conn, record->dir, record->stream, record->frame, &past, record->time_us);
}

void hg_reading_record(void *user, struct hg_flow *flow, const struct hg_record *record, const json_t *facts)
{
	struct hg_reading *reading = user;
	struct hg_conn *conn = flow ? ((struct hg_visit *)flow->user)->conn : NULL;

	if (record->kind == HG_RECORD_SCHEMA) {
		adopt_schema(reading, record->body);
	} else if (record->kind == HG_RECORD_GAP) {
		if (conn || !record->conn)
			hg_record_apply_gap(reading->inspector, conn);
	} else if (conn && hg_reading_reaches(reading, record->time_us)) {
		if (record->kind == HG_RECORD_OPEN)
			hg_record_apply_open(conn, facts, reading->assumed);
		else if (record->kind == HG_RECORD_HISTORY)
			hg_record_apply_history(conn, record->body);
		else if (conn->schema)
			replay_packet(reading, conn, record);
	}
}
