/* A tape: one recording's files. Workers fill batches of records, and the disk's thread writes them.
 *
 * Records depend on those before them, so a batch belongs to a take: a stretch of one file in which nothing
 * was lost. A rotation or a loss begins a new take, in which a worker must open its connections afresh. */
#pragma once

#include "base/buf.h"
#include "gateway/config/config.h"
#include "gateway/services/record/disk.h"

struct hg_tape;

struct hg_take {
	uint64_t file, losses; /* how many of each came before it */
};

struct hg_batch {
	struct hg_buf bytes;
	size_t records, snapshot_bytes;
	struct hg_take take;

	/* private */
	struct hg_tape *tape;
	int64_t began_us;
};

/* These three wait for the disk. With may_exist, a full disk is no error, a pipe or device is written to as
 * it is, and a file at the path stays there until hg_tape_start() or the first batch rotates it away. */
struct hg_tape *hg_tape_new(struct hg_disk *disk, const struct hg_config *config, const char *path,
			    bool may_exist, struct hg_error *err);
/* The gateway has started, so the tape may take the place of an earlier run's. */
void hg_tape_start(struct hg_tape *tape);
/* Once all its batches were submitted. Finishes the file. */
void hg_tape_free(struct hg_tape *tape);

/* The rest is for any thread, and does not wait. */

/* NULL for a while after a loss; the caller's record is then counted as lost. */
struct hg_batch *hg_tape_begin(struct hg_tape *tape);
/* Takes the batch. */
void hg_tape_submit(struct hg_batch *batch);
/* Whether the disk is so far behind that a snapshot had better wait. If so, a record is counted as lost, and
 * the caller is to mark that gap. */
bool hg_tape_turns_away(struct hg_tape *tape);
/* No batch will follow. */
void hg_tape_end(struct hg_tape *tape);

struct hg_tape_status {
	const char *path;
	uint64_t bytes, lost;
	bool has_ended;
};

struct hg_tape_status hg_tape_status(struct hg_tape *tape);
