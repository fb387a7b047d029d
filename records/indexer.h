/* Writes what an inspector sees into an index, with key frames and findings, for a replay in the dashboard.
 */
#pragma once

#include "filters/tracker.h"
#include "records/index.h"

/* The inspector has a tracker, whose findings go to hg_indexer_found(). */
struct hg_indexer *hg_indexer_new(struct hg_record_index *index, struct hg_inspector *inspector);
/* Before the inspector. Connections that are open stay so in the index. */
void hg_indexer_free(struct hg_indexer *indexer);

void hg_indexer_found(struct hg_indexer *indexer, struct hg_conn *conn, const struct hg_finding *finding);
/* A recording's gap. conn is NULL if it concerns all. */
void hg_indexer_gap(struct hg_indexer *indexer, const struct hg_conn *conn, const struct hg_record *gap);
/* Adds a key frame if one is due. Call it often, and not from inside an adapter. */
void hg_indexer_tend(struct hg_indexer *indexer);
