/* Turns connections and their packets into records, as pcapng blocks. Every byte of a recording or a dump
 * is made here, and so this is where secrets are kept out. A scribe is one worker's scratch memory. */
#pragma once

#include "decoders/codec.h"
#include "filters/conn.h"

struct hg_scribe {
	struct hg_codec *codec;
	struct hg_buf frame, out;
};

/* The schemas that a stretch of records has. Zeroed, or with a count of 0, it has none. Free `schemas`. */
struct hg_schema_set {
	const struct hg_schema **schemas;
	size_t count;
};

void hg_scribe_init(struct hg_scribe *scribe);
void hg_scribe_fini(struct hg_scribe *scribe);

/* Each of these appends to `out`. */

/* From inside a watcher. */
void hg_scribe_packet(struct hg_scribe *scribe, const struct hg_packet *packet, struct hg_buf *out);
/* Who the connection is and, if its store holds anything, a snapshot of that. Returns how many records. */
size_t hg_scribe_opening(struct hg_scribe *scribe, const struct hg_conn *conn, struct hg_buf *out);
/* Only who it is. */
void hg_scribe_identity(const struct hg_conn *conn, struct hg_buf *out);
/* Nothing for a bundled schema, or none. */
void hg_scribe_schema(const struct hg_conn *conn, struct hg_buf *out);
/* The same, unless the set has it, which it then does. */
void hg_scribe_schema_once(struct hg_schema_set *written, const struct hg_conn *conn, struct hg_buf *out);
void hg_scribe_close(const struct hg_conn *conn, struct hg_buf *out);
/* conn_id 0 concerns all. */
void hg_scribe_gap(uint64_t conn_id, uint64_t lost, int64_t time_us, struct hg_buf *out);
