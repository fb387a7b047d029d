#include "cli/indexer.h"

#include "base/alloc.h"
#include "gateway/services/record/scribe.h"

/* Work is what a seek must do again: a packet's inflated bytes, and a little for each. A key frame follows
 * KEY_WORK of it, or KEY_THRIFT times the size of the last one if that is more. */
enum { PACKET_WORK = 64, KEY_WORK = 1 << 20, KEY_THRIFT = 2, KEEP_BYTES = 1 << 20 };
/* In a pcapng's packet block. */
enum { BLOCK_LENGTH_AT = 4, DATA_LENGTH_AT = 20, DATA_AT = 28 };

struct hg_indexer {
	struct hg_record_index *index;
	struct hg_inspector *inspector;
	struct hg_registration *registration;
	struct hg_scribe scribe;
	struct hg_buf blocks;
	struct hg_record_reader reader;
	const struct hg_schema **schemas; /* those that the index has */
	size_t schema_count, open_count;
	uint64_t work, key_bytes;
};

/* A connection that the index has. */
struct known {
	char name[sizeof((struct hg_conn *)0)->name];
	bool is_in_snapshot;
};

/* The scribe writes blocks in this machine's byte order. */
static uint32_t word_at(struct hg_span block, size_t at)
{
	uint32_t word;

	memcpy(&word, block.p + at, sizeof word);
	return word;
}

/* Moves the scribe's records to the index. They get the capture's time, where the scribe asks the clock. */
static void index_blocks(struct hg_indexer *indexer, int64_t time_us, const struct hg_packet *packet)
{
	struct hg_record record;
	struct hg_error err;

	for (struct hg_span rest = hg_buf_span(&indexer->blocks); rest.len;
	     rest = hg_span_skip(rest, word_at(rest, BLOCK_LENGTH_AT))) {
		struct hg_span data = hg_span(rest.p + DATA_AT, word_at(rest, DATA_LENGTH_AT));

		if (hg_record_read(&indexer->reader, data, time_us, &record, &err) != HG_OK)
			continue;
		record.snapshot |= packet && packet->snapshot;
		hg_record_index_add(indexer->index, &record,
				    packet && hg_packet_role(packet) == HG_ROLE_ENTITY_UPDATES);
	}
	hg_buf_clear(&indexer->blocks, KEEP_BYTES);
}

/* The scribe blanks what a guessed schema has read, but --build asks to see just that. */
static struct hg_conn *as_read(struct hg_conn *conn, struct hg_conn *copy)
{
	if (!conn->unknown_build)
		return conn;
	*copy = *conn;
	copy->unknown_build = false;
	copy->crc = conn->schema->crc;
	return copy;
}

static void add_schema(struct hg_indexer *indexer, const struct hg_conn *conn)
{
	for (size_t i = 0; i < indexer->schema_count; i++)
		if (indexer->schemas[i] == conn->schema)
			return;
	HG_APPEND(indexer->schemas, indexer->schema_count, conn->schema);
	hg_scribe_schema(conn, &indexer->blocks);
}

static void introduce(struct hg_indexer *indexer, struct hg_conn *conn, bool is_snapshot)
{
	struct known *known = hg_conn_data(conn, indexer);
	bool is_new = !known;
	struct hg_conn copy;

	if (is_new) {
		known = HG_NEW(struct known);
		hg_conn_set_data(conn, indexer, known, free);
		indexer->open_count++;
		add_schema(indexer, conn);
	}
	/* A recording's snapshot has emptied the store, and must empty the model's too. */
	if (is_snapshot && !known->is_in_snapshot)
		hg_scribe_opening(&indexer->scribe, as_read(conn, &copy), &indexer->blocks);
	else if (is_new || strcmp(known->name, conn->name) != 0)
		hg_scribe_identity(as_read(conn, &copy), &indexer->blocks);
	known->is_in_snapshot = is_snapshot;
	memcpy(known->name, conn->name, sizeof known->name);
	index_blocks(indexer, conn->now_us, NULL);
}

static void watch(void *user, const struct hg_packet *packet)
{
	struct hg_indexer *indexer = user;
	struct hg_packet seen = *packet;
	struct hg_conn copy;

	if (!packet->conn->schema)
		return;
	introduce(indexer, packet->conn, packet->snapshot);
	seen.conn = as_read(packet->conn, &copy);
	hg_scribe_packet(&indexer->scribe, &seen, &indexer->blocks);
	index_blocks(indexer, packet->conn->now_us, packet);
	indexer->work += PACKET_WORK + packet->size;
}

static void on_closed(void *user, struct hg_conn *conn)
{
	struct hg_indexer *indexer = user;

	if (!hg_conn_data(conn, indexer))
		return;
	introduce(indexer, conn, false);
	hg_scribe_close(conn, &indexer->blocks);
	index_blocks(indexer, conn->now_us, NULL);
	hg_conn_set_data(conn, indexer, NULL, NULL);
	indexer->open_count--;
}

void hg_indexer_found(struct hg_indexer *indexer, struct hg_conn *conn, const struct hg_finding *finding)
{
	hg_record_index_add_finding(indexer->index, conn, finding);
}

void hg_indexer_gap(struct hg_indexer *indexer, const struct hg_conn *conn, const struct hg_record *gap)
{
	struct hg_record record = *gap;

	record.conn = conn ? conn->id : 0;
	if (indexer->open_count)
		hg_record_index_add(indexer->index, &record, false);
}

void hg_indexer_tend(struct hg_indexer *indexer)
{
	struct hg_conn copy;

	/* An empty key frame would take the last player off the screen at the end. */
	if (!indexer->open_count || indexer->work < HG_MAX(KEY_WORK, KEY_THRIFT * indexer->key_bytes))
		return;
	hg_record_index_begin_key(indexer->index);
	for (struct hg_conn *conn = NULL; (conn = hg_inspector_next(indexer->inspector, conn));) {
		if (!hg_conn_data(conn, indexer))
			continue;
		hg_scribe_opening(&indexer->scribe, as_read(conn, &copy), &indexer->blocks);
		index_blocks(indexer, conn->now_us, NULL);
	}
	indexer->key_bytes = hg_record_index_end_key(indexer->index);
	indexer->work = 0;
}

struct hg_indexer *hg_indexer_new(struct hg_record_index *index, struct hg_inspector *inspector)
{
	struct hg_indexer *indexer = HG_NEW(struct hg_indexer);
	/* Ahead of the store, so that a finding follows the packet that raised it. */
	struct hg_adapter adapter = { .watch = watch,
				      .closed = on_closed,
				      .rank = HG_RANK_RECORDS,
				      .inbound = true,
				      .outbound = true,
				      .snapshots = true,
				      .user = indexer };

	indexer->index = index;
	indexer->inspector = inspector;
	indexer->registration = hg_chain_register(hg_inspector_chain(inspector), &adapter);
	hg_scribe_init(&indexer->scribe);
	return indexer;
}

void hg_indexer_free(struct hg_indexer *indexer)
{
	hg_chain_deregister(hg_inspector_chain(indexer->inspector), indexer->registration);
	hg_scribe_fini(&indexer->scribe);
	hg_record_reader_fini(&indexer->reader);
	hg_buf_fini(&indexer->blocks);
	free(indexer->schemas);
	free(indexer);
}
