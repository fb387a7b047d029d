/* An inspector that indexes what it is fed into an index, for tests and benchmarks of a replay. */
#pragma once

#include "records/indexer.h"

struct indexed {
	struct hg_record_index *index;
	struct hg_inspector *inspector;
	struct hg_tracker *tracker;
	struct hg_indexer *indexer;
};

void indexed_init(struct indexed *it, const struct hg_catalog *catalog, uint64_t max_bytes);
/* A player in mid-game. */
struct hg_conn *indexed_open(struct indexed *it, uint64_t id, const struct hg_schema *schema);
/* A frame from the server. */
void indexed_feed(struct indexed *it, struct hg_conn *conn, struct hg_span frame, int64_t time_us);
/* Frees all but the index. */
void indexed_finish(struct indexed *it);
