#include "captures/record.h"

#include <endian.h>

#include "captures/file/pcapng.h"
#include "captures/file/writer.h"

enum { PART_BYTES = HG_PCAPNG_SNAP_BYTES - HG_RECORD_HEAD_BYTES, KEEP_BYTES = 1 << 20 };
enum { GOES_ON = 1, FOLLOWS = 2 };
enum { INJECTED = 1, SNAPSHOT = 2 };

/* Numbers are little-endian. */
struct head {
	uint8_t magic[4], version, kind, part, zero;
	uint64_t conn;
};

/* Then the rule, the frame and what left. */
struct packet_head {
	uint8_t dir, verdict, marks, rule_bytes;
	uint32_t stream, frame_bytes;
};

_Static_assert(sizeof(struct head) == HG_RECORD_HEAD_BYTES && sizeof(struct packet_head) == 12,
	       "these are on disk");

static const uint8_t magic[4] = { 'H', 'Y', 'G', 'R' };

void hg_record_stream_begin(struct hg_buf *out)
{
	hg_pcapng_begin(out, HG_RECORD_LINK_TYPE);
}

/* The body is the pieces one after the other. */
static void add_parts(struct hg_buf *out, const struct hg_record *record, struct hg_span *pieces,
		      size_t count)
{
	struct head head = { .version = HG_RECORD_VERSION,
			     .kind = record->kind,
			     .conn = htole64(record->conn) };
	size_t left = 0;

	memcpy(head.magic, magic, sizeof magic);
	for (size_t i = 0; i < count; i++)
		left += pieces[i].len;
	do {
		struct hg_span data[5] = { hg_span(&head, sizeof head) };
		size_t room = HG_MIN(left, PART_BYTES);

		left -= room;
		head.part = (head.part ? FOLLOWS : 0) | (left ? GOES_ON : 0);
		for (size_t i = 0; i < count; i++) {
			data[1 + i] = hg_span(pieces[i].p, HG_MIN(pieces[i].len, room));
			pieces[i] = hg_span_skip(pieces[i], data[1 + i].len);
			room -= data[1 + i].len;
		}
		hg_pcapng_gather(out, record->time_us, data, 1 + count, hg_span(NULL, 0));
	} while (left);
}

void hg_record_append(struct hg_buf *out, const struct hg_record *record)
{
	struct packet_head head = {
		.dir = record->dir,
		.verdict = record->verdict,
		.marks = (record->injected ? INJECTED : 0) | (record->snapshot ? SNAPSHOT : 0),
		.rule_bytes = HG_MIN(record->rule.len, UINT8_MAX),
		.stream = htole32(record->stream),
		.frame_bytes = htole32(record->frame.len),
	};
	struct hg_span pieces[] = { hg_span(&head, sizeof head), hg_span(record->rule.p, head.rule_bytes),
				    record->frame, record->out };

	if (record->kind == HG_RECORD_PACKET)
		add_parts(out, record, pieces, HG_COUNT(pieces));
	else
		add_parts(out, record, (struct hg_span[]){ record->body }, 1);
}

void hg_record_reader_fini(struct hg_record_reader *reader)
{
	hg_buf_fini(&reader->parts);
}

static bool read_packet(struct hg_record *record)
{
	struct hg_span rest = record->body;
	struct packet_head head;

	if (rest.len < sizeof head)
		return false;
	memcpy(&head, rest.p, sizeof head);
	rest = hg_span_skip(rest, sizeof head);
	if (head.dir > HG_OUTBOUND || head.verdict > HG_RECORD_KICK ||
	    (size_t)head.rule_bytes + le32toh(head.frame_bytes) > rest.len)
		return false;
	record->dir = head.dir;
	record->verdict = head.verdict;
	record->injected = head.marks & INJECTED;
	record->snapshot = head.marks & SNAPSHOT;
	record->stream = le32toh(head.stream);
	record->rule = hg_span(rest.p, head.rule_bytes);
	record->frame = hg_span(rest.p + head.rule_bytes, le32toh(head.frame_bytes));
	record->out = hg_span_skip(rest, record->rule.len + record->frame.len);
	return true;
}

static enum hg_err refuse(struct hg_error *err, const char *why)
{
	hg_error_set(err, "%s", why);
	return HG_MALFORMED;
}

enum hg_err hg_record_read(struct hg_record_reader *reader, struct hg_span data, int64_t time_us,
			   struct hg_record *out, struct hg_error *err)
{
	bool was_midway = reader->is_midway;
	struct head head;

	reader->is_midway = false;
	if (data.len < sizeof head || memcmp(data.p, magic, sizeof magic) != 0)
		return refuse(err, "a block is not one of hygate's records");
	memcpy(&head, data.p, sizeof head);
	data = hg_span_skip(data, sizeof head);
	if (head.version > HG_RECORD_VERSION) {
		hg_error_set(err,
			     "the recording has format %d, and this hygate reads up to %d; use a newer one",
			     head.version, HG_RECORD_VERSION);
		return HG_TOOBIG;
	}
	if (!(head.part & FOLLOWS))
		hg_buf_clear(&reader->parts, KEEP_BYTES);
	else if (!was_midway || reader->parts.len + data.len > HG_RECORD_BYTES)
		return refuse(err, "a record lacks its start, or is too large");
	if (head.part) {
		hg_buf_add(&reader->parts, data);
		data = hg_buf_span(&reader->parts);
	}
	reader->is_midway = head.part & GOES_ON;
	if (reader->is_midway || head.kind < HG_RECORD_OPEN || head.kind > HG_RECORD_HISTORY)
		return HG_MORE;
	*out = (struct hg_record){
		.kind = head.kind, .conn = le64toh(head.conn), .time_us = time_us, .body = data
	};
	return head.kind != HG_RECORD_PACKET || read_packet(out)
		       ? HG_OK
		       : refuse(err, "a packet's record is damaged");
}
