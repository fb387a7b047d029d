#include "records/writer.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "decoders/secret.h"
#include "decoders/stream.h"
#include "filters/inspector.h"
#include "filters/shown.h"
#include "filters/tracker.h"
#include "store/history.h"

enum { FAST_ZSTD_LEVEL = 1, KEEP_BYTES = 1 << 20, STALE_US = 50000 };

void hg_record_writer_init(struct hg_record_writer *writer, bool trusts_guesses)
{
	*writer = (struct hg_record_writer){ .codec = hg_codec_new(FAST_ZSTD_LEVEL),
					     .trusts_guesses = trusts_guesses };
}

void hg_record_writer_fini(struct hg_record_writer *writer)
{
	hg_codec_free(writer->codec);
	hg_buf_fini(&writer->frame);
	hg_buf_fini(&writer->out);
}

static bool distrusts(const struct hg_record_writer *writer, const struct hg_conn *conn)
{
	return conn->unknown_build && !writer->trusts_guesses;
}

/* Frames the view without the bytes that trailed it. An absent view gives a frame without a body. */
static struct hg_span reframe(struct hg_record_writer *writer, const struct hg_packet *packet,
			      struct hg_view view, struct hg_buf *into)
{
	struct hg_error err;

	hg_buf_clear(into, KEEP_BYTES);
	if (!hg_view_present(view) ||
	    !hg_codec_frame(writer->codec, packet->type, hg_view_extent(view), into, &err))
		hg_frame_write(into, packet->id, hg_span(NULL, 0));
	return hg_buf_span(into);
}

/* Whether `*view` held a secret, and has been replaced. */
static bool hide_secret(const struct hg_packet *packet, struct hg_view *view)
{
	const uint8_t *before = view->p;

	*view = hg_packet_shown(packet, *view);
	return view->p != before;
}

/* False if the packet's frames are fit to record. Otherwise gives the views that stand in for them. */
static bool mask(const struct hg_record_writer *writer, const struct hg_packet *packet, struct hg_view *came,
		 struct hg_view *left)
{
	const struct hg_conn *conn = packet->conn;
	const struct hg_packet_type *type = packet->type;

	/* Under a guessed schema any id may be that of a token or a password. */
	if (distrusts(writer, conn) || !conn->schema)
		return true;

	bool is_private = !hg_conn_has_player(conn) || (type && hg_packet_type_has_secrets(type));
	enum hg_privacy privacy = hg_packet_privacy(packet);

	if (privacy == HG_PRIVACY_VOICE && hg_inspector_options(conn->inspector)->records_voice)
		privacy = HG_PRIVACY_NONE;
	if (packet->error || !(is_private || privacy))
		return is_private || privacy;
	*came = packet->original;
	*left = packet->view;

	bool hid_came = hide_secret(packet, came), hid_left = hide_secret(packet, left);

	/* An edit may have made the line a secret command, or disguised one, and kept the arguments. */
	if (privacy == HG_PRIVACY_CHAT || privacy == HG_PRIVACY_COMMAND || privacy == HG_PRIVACY_ECHO) {
		if (hid_came && !hid_left)
			*left = *came;
		else if (hid_left && !hid_came)
			*came = *left;
	}
	/* The views of a disconnect are masked already, so its frames may hold more than they do. */
	return is_private || hid_came || hid_left || hg_role_is_disconnect(hg_packet_role(packet));
}

/* A connection's clock only moves when bytes arrive, so it may be stale for a packet that the gateway makes.
 */
static int64_t time_of(const struct hg_packet *packet)
{
	int64_t now_us = packet->injected ? hg_unix_us() : 0;

	return now_us - packet->conn->now_us > STALE_US ? now_us : packet->conn->now_us;
}

struct hg_record hg_record_of_packet(struct hg_record_writer *writer, const struct hg_packet *packet)
{
	static const enum hg_record_verdict verdicts[] = { [HG_PASS] = HG_RECORD_PASS,
							   [HG_EDIT] = HG_RECORD_EDIT,
							   [HG_DROP] = HG_RECORD_DROP,
							   [HG_KICK] = HG_RECORD_KICK };
	struct hg_view came = { 0 }, left = { 0 };
	bool is_masked = mask(writer, packet, &came, &left);
	struct hg_record record = {
		.kind = HG_RECORD_PACKET,
		.conn = packet->conn->id,
		.time_us = time_of(packet),
		.dir = packet->dir,
		.stream = (uint32_t)packet->stream,
		.verdict = verdicts[packet->verdict],
		.injected = packet->injected,
		.rule = hg_span_of(packet->rule ? packet->rule : ""),
		.frame = is_masked ? reframe(writer, packet, came, &writer->frame) : packet->frame,
	};

	if (packet->verdict == HG_EDIT)
		record.out = is_masked ? reframe(writer, packet, left, &writer->out) : packet->out;
	return record;
}

/* Takes the facts. */
static void add_json(struct hg_record record, json_t *facts, struct hg_buf *out)
{
	char *text = json_dumps(facts, JSON_COMPACT);

	record.body = hg_span_of(text);
	hg_record_append(out, &record);
	free(text);
	json_decref(facts);
}

static void add_open(const struct hg_record_writer *writer, const struct hg_conn *conn, bool with_snapshot,
		     struct hg_buf *out)
{
	int32_t crc = conn->unknown_build && writer->trusts_guesses ? conn->schema->crc : conn->crc;
	json_t *facts = json_pack("{si si ss}", "build", conn->build, "crc", crc, "ip",
				  writer->hides_addresses ? "" : conn->ip);
	bool is_carried = conn->schema && conn->schema->source.len && !distrusts(writer, conn);
	char uuid[HG_UUID_TEXT_BYTES];

	/* After a reload, connections with one CRC may differ in their schema. */
	json_object_set_new(facts, "schema", is_carried ? json_string(conn->schema->digest) : json_null());
	if (conn->name[0]) {
		hg_uuid_format(conn->uuid, uuid);
		json_object_set_new(facts, "player",
				    json_stringn(conn->name, hg_utf8_valid_bytes(hg_span_of(conn->name))));
		json_object_set_new(facts, "uuid", json_string(uuid));
	}
	if (conn->backend[0])
		json_object_set_new(facts, "backend", json_string(conn->backend));
	if (with_snapshot)
		json_object_set_new(facts, "snapshot", json_true());
	add_json((struct hg_record){ .kind = HG_RECORD_OPEN, .conn = conn->id, .time_us = conn->now_us },
		 facts, out);
}

void hg_record_write_identity(const struct hg_record_writer *writer, const struct hg_conn *conn,
			      struct hg_buf *out)
{
	add_open(writer, conn, false, out);
}

struct snapshot {
	struct hg_record_writer *writer;
	const struct hg_conn *conn;
	struct hg_buf *out;
	struct hg_shared_records *shared;
	size_t records;
};

static void add_snapshot_packet(void *user, const struct hg_packet_type *type, enum hg_dir dir,
				struct hg_span bytes, bool is_deflated, struct hg_blob *blob)
{
	struct snapshot *snapshot = user;
	struct hg_buf *frame = &snapshot->writer->frame;
	struct hg_record record = { .kind = HG_RECORD_PACKET,
				    .conn = snapshot->conn->id,
				    .time_us = snapshot->conn->now_us,
				    .dir = dir,
				    .stream = (uint32_t)hg_stream_for(type, dir),
				    .snapshot = true };
	struct hg_error err;

	if (blob && snapshot->shared) {
		HG_APPEND(snapshot->shared->p, snapshot->shared->count,
			  (struct hg_shared_record){
				  snapshot->out->len, record, { (int32_t)blob->len, type->id }, blob });
		snapshot->records++;
		return;
	}
	hg_buf_clear(frame, KEEP_BYTES);
	if (is_deflated) {
		hg_frame_write(frame, type->id, bytes);
	} else if (!hg_codec_frame(snapshot->writer->codec, type, bytes, frame, &err)) {
		hg_conn_log(snapshot->conn, HG_WARNING, "a snapshot lacks a %s: %s", type->name, err.text);
		return;
	}
	record.frame = hg_buf_span(frame);
	hg_record_append(snapshot->out, &record);
	snapshot->records++;
}

size_t hg_record_write_history(const struct hg_record_writer *writer, const struct hg_conn *conn,
			       struct hg_buf *out)
{
	const struct hg_shadow *shadow = distrusts(writer, conn) ? NULL : hg_conn_shadow(conn);

	if (!shadow)
		return 0;
	add_json((struct hg_record){ .kind = HG_RECORD_HISTORY, .conn = conn->id, .time_us = conn->now_us },
		 hg_history_save(shadow), out);
	return 1;
}

size_t hg_record_write_snapshot(struct hg_record_writer *writer, const struct hg_conn *conn,
				struct hg_buf *out, struct hg_shared_records *shared)
{
	const struct hg_shadow *shadow = distrusts(writer, conn) ? NULL : hg_conn_shadow(conn);
	struct snapshot snapshot = { writer, conn, out, shared, 1 };

	add_open(writer, conn, shadow, out);
	if (shadow)
		hg_shadow_snapshot(shadow, add_snapshot_packet, &snapshot);
	return snapshot.records + hg_record_write_history(writer, conn, out);
}

void hg_record_write_schema(const struct hg_conn *conn, struct hg_buf *out)
{
	if (conn->schema && conn->schema->source.len)
		hg_record_append(out, &(struct hg_record){ .kind = HG_RECORD_SCHEMA,
							   .time_us = conn->now_us,
							   .body = conn->schema->source });
}

void hg_record_write_close(const struct hg_conn *conn, struct hg_buf *out)
{
	hg_record_append(out, &(struct hg_record){
				      .kind = HG_RECORD_CLOSE, .conn = conn->id, .time_us = hg_unix_us() });
}

void hg_record_write_gap(uint64_t conn_id, uint64_t lost, int64_t time_us, struct hg_buf *out)
{
	add_json((struct hg_record){ .kind = HG_RECORD_GAP, .conn = conn_id, .time_us = time_us },
		 json_pack("{sI}", "lost", (json_int_t)lost), out);
}
