/* A capture's records in an unlinked temporary file, indexed for seeking. One thread appends while another
 * reads. What has been published never changes, and stays in place until the index is freed. */
#pragma once

#include "captures/record.h"
#include "filters/tracker.h"

#define HG_INDEX_BYTES (UINT64_C(16) << 30)

/* Key frames, findings and schemas past these counts are not listed in the view. */
enum { HG_INDEX_KEYS = 1 << 16, HG_INDEX_FINDINGS = 100000, HG_INDEX_SCHEMAS = 256 };

struct hg_index_entry {
	struct hg_record record;
	bool is_tick; /* an EntityUpdates */

	/* The index sets these. */
	bool is_key;         /* a part of a key frame */
	int64_t due_us;      /* the latest of the records' times so far, so it never falls */
	uint64_t begin, end; /* offsets */
};

/* A key frame: the entries that rebuild every open connection. The first is empty, at offset 0. */
struct hg_index_key {
	uint64_t begin, end;
	int64_t due_us;
};

struct hg_index_finding {
	uint64_t offset; /* it was raised by the entry that ends here */
	uint64_t conn;
	char *name; /* of the player */
	struct hg_finding finding;
};

struct hg_index_view {
	uint64_t end;
	int64_t first_us, last_us;
	const struct hg_index_key *keys;
	const struct hg_index_finding *findings;
	const int64_t *marks_us; /* one for each finding */
	const uint64_t *schemas; /* the offsets of those entries */
	size_t key_count, finding_count, schema_count;

	double progress; /* from 0 to 1, or -1 */
	bool is_finished;
	struct hg_error warning; /* why it takes no more, or empty */
	struct hg_error note;    /* once it is finished; may be empty */
};

/* In $TMPDIR, or /var/tmp. */
struct hg_record_index *hg_record_index_new(uint64_t max_bytes, struct hg_error *err);
void hg_record_index_free(struct hg_record_index *index);

/* For the writer. These copy what they are given. */

void hg_record_index_add(struct hg_record_index *index, const struct hg_record *record, bool is_tick);
void hg_record_index_add_finding(struct hg_record_index *index, const struct hg_conn *conn,
				 const struct hg_finding *finding);
/* What is added between these two is a key frame. The second returns its size in bytes. */
void hg_record_index_begin_key(struct hg_record_index *index);
uint64_t hg_record_index_end_key(struct hg_record_index *index);
/* Lets the reader see all that was added. False once the index or its disk is full. */
bool hg_record_index_publish(struct hg_record_index *index, double progress);
void hg_record_index_finish(struct hg_record_index *index, const char *note);

/* For the reader. */

void hg_record_index_view(struct hg_record_index *index, struct hg_index_view *out);
/* Waits until it has an entry or is finished, and says whether it has one. */
bool hg_record_index_await(struct hg_record_index *index);
/* The published entry that begins, or ends, at this offset. */
struct hg_index_entry hg_record_index_at(const struct hg_record_index *index, uint64_t begin);
struct hg_index_entry hg_record_index_before(const struct hg_record_index *index, uint64_t end);
