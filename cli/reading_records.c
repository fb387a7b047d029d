/* A recording's records on their way into the inspector. */
#include <stdio.h>

#include "base/alloc.h"
#include "cli/reading_internal.h"
#include "decoders/frame.h"
#include "filters/tracker.h"

enum { MAX_SCHEMAS = 64, SCHEMA_BYTES = 8 << 20 };

/* Those of the recording come first: they are what the gateway used. */
static const struct hg_schema *schema_for(const struct hg_catalog *catalog, size_t from, int64_t crc)
{
	for (size_t i = catalog->count; i-- > from;)
		if (catalog->schemas[i]->crc == crc)
			return catalog->schemas[i];
	return NULL;
}

static void adopt_schema(struct hg_reading *reading, struct hg_span text)
{
	struct hg_catalog *catalog = &reading->catalog;
	struct hg_error err = { "the recording has too many schemas, or too large a one" };
	bool fits = catalog->count - reading->given_schemas < MAX_SCHEMAS && text.len <= SCHEMA_BYTES;
	struct hg_schema *schema = fits ? hg_schema_new(text, "a schema in the recording", &err) : NULL;

	if (!schema) {
		hg_problem(&reading->notes, "%s", err.text);
		return;
	}
	if (schema_for(catalog, reading->given_schemas, schema->crc)) {
		hg_schema_free(schema);
		return;
	}
	hg_enforcer_use(reading->enforcer, NULL);
	hg_rules_free(reading->rules);
	HG_APPEND(catalog->schemas, catalog->count, schema);
	reading->rules =
		reading->rules_path ? hg_rules_load(reading->rules_path, catalog, &reading->notes) : NULL;
	hg_enforcer_use(reading->enforcer, reading->rules);
	if (reading->hooks->rebind)
		reading->hooks->rebind(reading->hooks->user, catalog, &reading->notes);
}

static void describe(struct hg_reading *reading, struct hg_conn *conn, const json_t *facts)
{
	const char *name = json_string_value(json_object_get(facts, "player")),
		   *uuid = json_string_value(json_object_get(facts, "uuid"));
	json_int_t crc = json_integer_value(json_object_get(facts, "crc"));
	const struct hg_schema *schema = schema_for(&reading->catalog, 0, crc);

	if (name)
		snprintf(conn->name, sizeof conn->name, "%.*s",
			 HG_SPAN_ARG(hg_utf8_cut(hg_span_of(name), sizeof conn->name - 1)));
	if (uuid)
		hg_uuid_parse(hg_span_of(uuid), conn->uuid);
	if (json_is_true(json_object_get(facts, "snapshot")))
		hg_tracker_restart(conn);
	if (conn->schema || !json_object_get(facts, "crc"))
		return;
	if (schema || reading->assumed)
		hg_conn_assume(conn, schema ? schema : reading->assumed);
	conn->unknown_build = !schema;
	conn->crc = (int32_t)crc;
	conn->build = (int32_t)json_integer_value(json_object_get(facts, "build"));
}

static void replay_packet(const struct hg_reading *reading, struct hg_conn *conn,
			  const struct hg_record *record)
{
	static const enum hg_verdict verdicts[] = { [HG_RECORD_PASS] = HG_PASS,
						    [HG_RECORD_EDIT] = HG_EDIT,
						    [HG_RECORD_DROP] = HG_DROP,
						    [HG_RECORD_KICK] = HG_KICK };
	char rule[UINT8_MAX + 1];
	struct hg_past past = { .injected = record->injected, .snapshot = record->snapshot };

	snprintf(rule, sizeof rule, "%.*s", HG_SPAN_ARG(record->rule));
	/* Rules that are being tried take the place of those that ran. The login was not a rule's doing. */
	if (!reading->rules_path || !strcmp(rule, HG_RULE_LOGIN)) {
		past.verdict = verdicts[record->verdict];
		past.rule = rule[0] ? rule : NULL;
		past.out = record->out;
	}
	hg_conn_replay(conn, record->dir, record->stream, record->frame, &past, record->time_us);
}

void hg_reading_record(void *user, struct hg_flow *flow, const struct hg_record *record, const json_t *facts)
{
	struct hg_reading *reading = user;
	struct hg_conn *conn = flow ? ((struct hg_visit *)flow->user)->conn : NULL;

	if (record->kind == HG_RECORD_SCHEMA) {
		adopt_schema(reading, record->body);
	} else if (record->kind == HG_RECORD_GAP) {
		for (struct hg_conn *one = NULL; (one = hg_inspector_next(reading->inspector, one));)
			if (one == conn || !record->conn)
				hg_tracker_gap(one);
	} else if (conn && hg_reading_reaches(reading, record->time_us)) {
		if (record->kind == HG_RECORD_OPEN)
			describe(reading, conn, facts);
		else if (conn->schema)
			replay_packet(reading, conn, record);
	}
}
