#include "tests/support/captures/indexed.h"

#include <stdio.h>

#include "decoders/codec.h"
#include "tests/support/test.h"

static void on_found(void *user, struct hg_conn *conn, const struct hg_finding *finding)
{
	hg_indexer_found(((struct indexed *)user)->indexer, conn, finding);
}

void indexed_init(struct indexed *it, const struct hg_catalog *catalog, uint64_t max_bytes)
{
	struct hg_error err;

	it->index = hg_record_index_new(max_bytes, &err);
	if (!it->index)
		fail_msg("%s", err.text);
	it->inspector = hg_inspector_new(
		&(struct hg_inspector_options){ .catalog = catalog,
						.is_observer = true,
						.zstd_level = HG_DEFAULT_ZSTD_LEVEL,
						.commands = { HG_SPEECH_COMMANDS, HG_SECRET_COMMANDS } });
	it->tracker = hg_tracker_new(it->inspector, &(struct hg_shadow_limits)HG_SHADOW_LIMITS_DEFAULT,
				     on_found, it);
	it->indexer = hg_indexer_new(it->index, it->inspector);
}

static void discard(void *user, const struct hg_packet *packet)
{
	(void)user, (void)packet;
}

static void on_kick(void *user, const char *reason, const char *cause)
{
	(void)user, (void)reason;
	fail_msg("kicked: %s", cause);
}

struct hg_conn *indexed_open(struct indexed *it, uint64_t id, const struct hg_schema *schema)
{
	static const struct hg_sink sink = { .deliver = discard, .kick = on_kick };
	struct hg_conn *conn = hg_conn_new(it->inspector, id, "127.0.0.1", &sink, NULL);

	hg_conn_assume(conn, schema);
	snprintf(conn->name, sizeof conn->name, "Player%llu", (unsigned long long)id);
	return conn;
}

void indexed_feed(struct indexed *it, struct hg_conn *conn, struct hg_span frame, int64_t time_us)
{
	hg_conn_feed(conn, HG_OUTBOUND, 0, frame, time_us);
	hg_indexer_tend(it->indexer);
}

void indexed_finish(struct indexed *it)
{
	hg_indexer_free(it->indexer);
	hg_record_index_finish(it->index, "");
	for (struct hg_conn *conn; (conn = hg_inspector_next(it->inspector, NULL));)
		hg_conn_free(conn);
	hg_tracker_free(it->tracker);
	hg_inspector_free(it->inspector);
}
