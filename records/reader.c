#include "records/reader.h"

#include <stdio.h>

#include "filters/tracker.h"

enum { MAX_SCHEMAS = 64, SCHEMA_BYTES = 8 << 20, HISTORY_BYTES = 16 << 20 };

static const char recorded[] = "a schema in the recording";

/* `digest` names the schema that the gateway used, is null if the recording does not carry that one, and is
 * missing from older recordings. Failing that one, the recording's come before the process's own. */
static const struct hg_schema *schema_for(const struct hg_catalog *catalog, int64_t crc, const json_t *digest)
{
	const struct hg_schema *found = NULL;

	for (size_t i = 0; i < catalog->count; i++) {
		const struct hg_schema *schema = catalog->schemas[i];

		if (schema->crc != crc || (json_is_null(digest) && !strcmp(schema->origin, recorded)))
			continue;
		if (json_is_string(digest) && !strcmp(schema->digest, json_string_value(digest)))
			return schema;
		found = schema;
	}
	return found;
}

struct hg_schema *hg_record_load_schema(const struct hg_catalog *catalog, size_t given, struct hg_span text,
					struct hg_error *err)
{
	for (size_t i = given; i < catalog->count; i++) {
		if (hg_span_equal(catalog->schemas[i]->source, text)) {
			err->text[0] = 0;
			return NULL;
		}
	}
	if (catalog->count - given >= MAX_SCHEMAS || text.len > SCHEMA_BYTES) {
		hg_error_set(err, "the recording has too many schemas, or too large a one");
		return NULL;
	}
	return hg_schema_new_carried(text, recorded, err);
}

void hg_record_apply_open(struct hg_conn *conn, const json_t *facts, const struct hg_schema *assumed)
{
	const char *name = json_string_value(json_object_get(facts, "player")),
		   *uuid = json_string_value(json_object_get(facts, "uuid")),
		   *backend = json_string_value(json_object_get(facts, "backend"));
	json_int_t crc = json_integer_value(json_object_get(facts, "crc"));
	const struct hg_schema *schema = schema_for(hg_inspector_options(conn->inspector)->catalog, crc,
						    json_object_get(facts, "schema"));

	if (name)
		snprintf(conn->name, sizeof conn->name, "%.*s",
			 HG_SPAN_ARG(hg_utf8_cut(hg_span_of(name), sizeof conn->name - 1)));
	if (backend)
		snprintf(conn->backend, sizeof conn->backend, "%.*s",
			 HG_SPAN_ARG(hg_utf8_cut(hg_span_of(backend), sizeof conn->backend - 1)));
	if (uuid)
		hg_uuid_parse(hg_span_of(uuid), conn->uuid);
	if (json_is_true(json_object_get(facts, "snapshot")))
		hg_tracker_restart(conn);
	if (conn->schema || !json_object_get(facts, "crc"))
		return;
	if (schema || assumed)
		hg_conn_assume(conn, schema ? schema : assumed);
	conn->unknown_build = !schema;
	conn->crc = (int32_t)crc;
	conn->build = (int32_t)json_integer_value(json_object_get(facts, "build"));
}

void hg_record_apply_history(struct hg_conn *conn, struct hg_span body)
{
	json_t *history =
		body.len <= HISTORY_BYTES ? json_loadb((const char *)body.p, body.len, 0, NULL) : NULL;

	if (json_is_object(history))
		hg_tracker_restore(conn, history);
	json_decref(history);
}

void hg_record_apply_gap(struct hg_inspector *inspector, struct hg_conn *conn)
{
	for (struct hg_conn *one = NULL; (one = hg_inspector_next(inspector, one));)
		if (one == conn || !conn)
			hg_tracker_gap(one);
}

struct hg_recorded_verdict hg_record_verdict_of(const struct hg_record *record, struct hg_rule_text *rule)
{
	static const enum hg_verdict verdicts[] = { [HG_RECORD_PASS] = HG_PASS,
						    [HG_RECORD_EDIT] = HG_EDIT,
						    [HG_RECORD_DROP] = HG_DROP,
						    [HG_RECORD_KICK] = HG_KICK };

	snprintf(rule->text, sizeof rule->text, "%.*s", HG_SPAN_ARG(record->rule));
	return (struct hg_recorded_verdict){ verdicts[record->verdict], rule->text[0] ? rule->text : NULL,
					     record->out, record->injected, record->snapshot };
}
