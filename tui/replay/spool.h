/* A capture's records in an unlinked temporary file, with an index. One thread appends while another reads.
 * What has been published never changes, and stays in place until the spool is freed. */
#pragma once

#include "tui/model/model.h"

#define HG_SPOOL_BYTES (UINT64_C(16) << 30)

/* Further ones are left out of the index. */
enum { HG_SPOOL_KEYS = 1 << 16, HG_SPOOL_FINDINGS = 100000, HG_SPOOL_SCHEMAS = 256 };

struct hg_spool_entry {
	struct hg_record record;
	bool is_tick; /* an EntityUpdates */

	/* The spool sets these. */
	bool is_key;         /* a part of a key frame */
	int64_t due_us;      /* the latest of the records' times so far, so it never falls */
	uint64_t begin, end; /* offsets */
};

/* A key frame: the entries that rebuild every open connection. The first is empty, at offset 0. */
struct hg_spool_key {
	uint64_t begin, end;
	int64_t due_us;
};

struct hg_spool_finding {
	uint64_t offset; /* it was raised by the entry that ends here */
	struct hg_model_finding found;
};

struct hg_spool_index {
	uint64_t end;
	int64_t first_us, last_us;
	const struct hg_spool_key *keys;
	const struct hg_spool_finding *findings;
	const int64_t *marks_us; /* one for each finding */
	const uint64_t *schemas; /* the offsets of those entries */
	size_t key_count, finding_count, schema_count;

	double progress; /* from 0 to 1, or -1 */
	bool is_finished;
	struct hg_error warning; /* why it takes no more, or empty */
	struct hg_error note;    /* once it is finished; may be empty */
};

/* In $TMPDIR, or /var/tmp. */
struct hg_spool *hg_spool_new(uint64_t max_bytes, struct hg_error *err);
void hg_spool_free(struct hg_spool *spool);

/* For the writer. These copy what they are given. */

void hg_spool_add(struct hg_spool *spool, const struct hg_record *record, bool is_tick);
void hg_spool_add_finding(struct hg_spool *spool, const struct hg_model_finding *finding);
/* What is added between these two is a key frame. The second returns its size in bytes. */
void hg_spool_begin_key(struct hg_spool *spool);
uint64_t hg_spool_end_key(struct hg_spool *spool);
/* Lets the reader see all that was added. False once the spool or its disk is full. */
bool hg_spool_publish(struct hg_spool *spool, double progress);
void hg_spool_finish(struct hg_spool *spool, const char *note);

/* For the reader. */

void hg_spool_look(struct hg_spool *spool, struct hg_spool_index *out);
/* Waits until it has an entry or is finished, and says whether it has one. */
bool hg_spool_await(struct hg_spool *spool);
/* The published entry that begins, or ends, at this offset. */
struct hg_spool_entry hg_spool_at(const struct hg_spool *spool, uint64_t begin);
struct hg_spool_entry hg_spool_before(const struct hg_spool *spool, uint64_t end);
