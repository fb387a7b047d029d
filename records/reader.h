/* Records on their way into an observing inspector, for the model and for the commands that read a recording.
 * The catalog has `given` schemas of the process, and after them those that records brought. */
#pragma once

#include <jansson.h>

#include "captures/record.h"
#include "filters/inspector.h"

/* The schema in a record, for the caller to append to the catalog. NULL if it cannot be used, and, with an
 * empty message, if a record has brought it before. */
struct hg_schema *hg_record_load_schema(const struct hg_catalog *catalog, size_t given, struct hg_span text,
					struct hg_error *err);
/* Applies the facts of an OPEN record. assumed, which may be NULL, is for a CRC that no schema has. */
void hg_record_apply_open(struct hg_conn *conn, const json_t *facts, const struct hg_schema *assumed);
/* Applies the body of a HISTORY record. One that is too large, or no JSON object, is left out. */
void hg_record_apply_history(struct hg_conn *conn, struct hg_span body);
/* Applies a GAP record to the connection, or for NULL to all. */
void hg_record_apply_gap(struct hg_inspector *inspector, struct hg_conn *conn);

/* Room for a record's rule, as text. */
struct hg_rule_text {
	char text[UINT8_MAX + 1];
};

/* What a PACKET record says of its frame, for hg_conn_replay(). It borrows from both arguments. */
struct hg_recorded_verdict hg_record_verdict_of(const struct hg_record *record, struct hg_rule_text *rule);
