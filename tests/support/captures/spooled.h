/* An inspector that indexes what it is fed into a spool, for tests and benchmarks of a replay. */
#pragma once

#include "cli/indexer.h"

struct spooled {
	struct hg_spool *spool;
	struct hg_inspector *inspector;
	struct hg_tracker *tracker;
	struct hg_indexer *indexer;
};

void spooled_init(struct spooled *it, const struct hg_catalog *catalog, uint64_t max_bytes);
/* A player in mid-game. */
struct hg_conn *spooled_open(struct spooled *it, uint64_t id, const struct hg_schema *schema);
/* A frame from the server. */
void spooled_feed(struct spooled *it, struct hg_conn *conn, struct hg_span frame, int64_t time_us);
/* Frees all but the spool. */
void spooled_finish(struct spooled *it);
