#include "captures/recorded.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/alloc.h"
#include "base/netmask.h"

enum { MAX_FLOWS = 65536, JSON_BYTES = 64 << 10 };

struct recorded_flow {
	uint64_t conn;
	struct hg_flow flow;
	uint64_t player;    /* a hash of the uuid, or 0 until that is known */
	uint64_t rotations; /* as of its opening, or its latest packet outside a snapshot */
};

void hg_recorded_fini(struct hg_recorded *recorded)
{
	size_t cursor = 0;

	for (void *one; (one = hg_table_next(&recorded->flows, &cursor));)
		free(one);
	hg_table_fini(&recorded->flows);
	hg_record_reader_fini(&recorded->reader);
}

static void note_unreadable(struct hg_recorded *recorded, const char *why)
{
	if (!recorded->unreadable++)
		hg_error_set(&recorded->trouble, "%s", why);
}

static struct recorded_flow *open_flow(struct hg_recorded *recorded, const struct hg_record *record,
				       const json_t *facts)
{
	const char *ip = json_string_value(json_object_get(facts, "ip"));
	struct recorded_flow *one = HG_NEW(struct recorded_flow);
	struct hg_netmask address;

	*one = (struct recorded_flow){
		.conn = record->conn,
		.flow = { .is_recorded = true, .log_conn = record->conn, .first_us = record->time_us },
		.rotations = recorded->rotations
	};
	if (ip && hg_netmask_parse(hg_span_of(ip), &address))
		memcpy(one->flow.client.ip, address.bytes, sizeof address.bytes);
	hg_table_put(&recorded->flows, hg_span(&one->conn, sizeof one->conn), one);
	recorded->events->opened(recorded->user, &one->flow);
	return one;
}

static void close_flow(struct hg_recorded *recorded, struct recorded_flow *one)
{
	recorded->events->closed(recorded->user, &one->flow);
	free(hg_table_remove(&recorded->flows, hg_span(&one->conn, sizeof one->conn)));
}

void hg_recorded_follow_rotation(struct hg_recorded *recorded)
{
	recorded->rotations++;
	recorded->is_unbroken = true;
}

static bool repeats_earlier_file(struct hg_recorded *recorded, struct recorded_flow *one,
				 const struct hg_record *record, const json_t *facts)
{
	if (record->kind == HG_RECORD_GAP)
		recorded->is_unbroken = false;
	if (!one || !recorded->is_unbroken || one->rotations == recorded->rotations)
		return false;
	if (record->snapshot || json_is_true(json_object_get(facts, "snapshot")))
		return true;
	if (record->kind == HG_RECORD_PACKET)
		one->rotations = recorded->rotations;
	return false;
}

static void take(struct hg_recorded *recorded, const struct hg_record *record, const json_t *facts)
{
	struct recorded_flow *one =
		hg_table_get(&recorded->flows, hg_span(&record->conn, sizeof record->conn));
	bool is_general = record->kind == HG_RECORD_SCHEMA || record->kind == HG_RECORD_GAP;
	const char *uuid = json_string_value(json_object_get(facts, "uuid"));
	uint64_t player = uuid ? hg_hash(hg_span_of(uuid)) : 0;

	/* Each run of a gateway numbers its connections from 1, and a recording may end before they close. */
	if (one && record->kind == HG_RECORD_OPEN && facts && one->player && one->player != player) {
		close_flow(recorded, one);
		one = NULL;
	}
	if (repeats_earlier_file(recorded, one, record, facts))
		return;
	if (record->kind == HG_RECORD_GAP)
		recorded->lost +=
			HG_MIN(HG_MAX(json_integer_value(json_object_get(facts, "lost")), 1), UINT32_MAX);
	if (!one && record->kind == HG_RECORD_OPEN && facts && recorded->flows.count < MAX_FLOWS)
		one = open_flow(recorded, record, facts);
	if (one && player)
		one->player = player;
	if (one && record->kind == HG_RECORD_CLOSE) {
		close_flow(recorded, one);
	} else if (one || is_general) {
		if (one && !record->snapshot && !record->injected)
			one->flow.stream_bytes += record->frame.len;
		recorded->events->record(recorded->user, one ? &one->flow : NULL, record, facts);
	} else if (record->kind != HG_RECORD_CLOSE) {
		note_unreadable(recorded, "a connection lacks its first record");
	}
}

void hg_recorded_feed(struct hg_recorded *recorded, struct hg_span data, int64_t time_us)
{
	struct hg_record record;
	struct hg_error err;
	enum hg_err result = hg_record_read(&recorded->reader, data, time_us, &record, &err);

	if (result) {
		if (result != HG_MORE)
			note_unreadable(recorded, err.text);
		return;
	}

	if (record.kind == HG_RECORD_STATISTICS ||
	    (record.kind != HG_RECORD_SCHEMA && recorded->events->skips &&
	     recorded->events->skips(recorded->user, record.time_us)))
		return;

	bool has_json = (record.kind == HG_RECORD_OPEN || record.kind == HG_RECORD_GAP) &&
			record.body.len <= JSON_BYTES;
	json_t *facts = has_json ? json_loadb((const char *)record.body.p, record.body.len, 0, NULL) : NULL;

	take(recorded, &record, facts);
	json_decref(facts);
}

void hg_recorded_finish(struct hg_recorded *recorded, struct hg_problems *notes)
{
	size_t cursor = 0;

	for (struct recorded_flow *one; (one = hg_table_next(&recorded->flows, &cursor));)
		recorded->events->closed(recorded->user, &one->flow);
	if (recorded->lost)
		hg_problem(notes,
			   "the recording has a gap: the gateway left out %" PRIu64
			   " record(s) because the disk was too slow or full",
			   recorded->lost);
	if (recorded->unreadable)
		hg_problem(notes, "%" PRIu64 " record(s) could not be read: %s", recorded->unreadable,
			   recorded->trouble.text);
}
