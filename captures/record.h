/* The record stream: what a gateway saw and did, as a sequence of records. A recording is these in pcapng,
 * and needs no keys. docs/contribute/formats.md gives the format, which has a version; readers skip kinds and
 * JSON keys that they do not know. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "decoders/schema/schema.h"

enum {
	HG_RECORD_VERSION = 1,
	HG_RECORD_LINK_TYPE = 147, /* LINKTYPE_USER0 */
	HG_RECORD_HEAD_BYTES = 16,
	HG_RECORD_BYTES = 80 << 20,
};

enum hg_record_kind {
	/* JSON: build, crc, player, uuid, ip (the last three where known), and "snapshot": true if what
	 * follows starts in mid-game, with the packets that rebuild the store. It comes before a connection's
	 * first packet in every file, and again whenever one of these changes. */
	HG_RECORD_OPEN = 1,
	HG_RECORD_CLOSE = 2, /* no body */
	HG_RECORD_PACKET = 3,
	/* JSON: lost, how many records. With conn 0 it concerns all. */
	HG_RECORD_GAP = 4,
	/* The text of a layout file that is not bundled, before the first connection that uses it in every
	   file. */
	HG_RECORD_SCHEMA = 5,
	/* Only in the dashboard's feed, once a second for each connection. JSON: packets and bytes ([in,
	 * out]), rule_hits and findings, all since it began; ping_us, by the kinds' names; muted; recorded;
	 * found, the findings that are new. */
	HG_RECORD_STATISTICS = 6,
	/* JSON: what the store knows beyond the snapshot's packets, which it follows. See store/history.h. */
	HG_RECORD_HISTORY = 7,
};

enum hg_record_verdict { HG_RECORD_PASS, HG_RECORD_EDIT, HG_RECORD_DROP, HG_RECORD_KICK };

/* It borrows its bytes. */
struct hg_record {
	enum hg_record_kind kind;
	uint64_t conn;
	int64_t time_us;
	struct hg_span body; /* of any but a packet */

	/* Of a packet. Frames have their headers, and no secrets. */
	enum hg_dir dir;
	uint32_t stream;
	enum hg_record_verdict verdict;
	bool injected, snapshot;
	struct hg_span rule;  /* cut at 255 bytes */
	struct hg_span frame; /* as it came */
	struct hg_span out;   /* what left, if it was edited */
};

/* Appends what a recording starts with. */
void hg_record_stream_begin(struct hg_buf *out);
/* Appends the record's pcapng blocks: one, or several for one that is larger than pcapng's readers take. */
void hg_record_append(struct hg_buf *out, const struct hg_record *record);

/* Puts records together from the data of those blocks. Zeroed, it is ready. */
struct hg_record_reader {
	struct hg_buf parts;
	bool is_midway;
};

void hg_record_reader_fini(struct hg_record_reader *reader);
/*   HG_OK         *out is valid until the next call, and as long as the block's data.
 *   HG_MORE       It was a part of a record, or of a kind that a later release added.
 *   HG_MALFORMED  Damaged, or no record; the next may be sound.
 *   HG_TOOBIG     Of a later version. */
enum hg_err hg_record_read(struct hg_record_reader *reader, struct hg_span data, int64_t time_us,
			   struct hg_record *out, struct hg_error *err);
