/* One recording's files. Workers fill batches of records, and the background writer writes them.
 *
 * Each batch belongs to a segment: a stretch of one file in which nothing was lost. A rotation or a loss
 * begins a new segment.
 *
 * Records reach the file within about 0.2 s. Snapshots are taken a few at a time, so after a rotation each
 * player stays in FILE.1 until their turn, and large ones can take a file over its size limit. Files that the
 * other process of an upgrade is writing are kept besides record.max_files. */
#pragma once

#include "gateway/services/record/disk.h"
#include "records/tap.h"

struct hg_recording;

struct hg_recording_segment {
	uint64_t file, losses; /* the numbers of rotations and of losses before it */
};

struct hg_recording_batch {
	struct hg_record_batch content;
	struct hg_recording_segment segment;

	/* private */
	struct hg_recording *recording;
	int64_t began_us;
};

/* These three wait for the disk. With may_exist, a full disk is no error, a pipe or device is written to as
 * it is, and a file at the path stays there until hg_recording_start() or the first batch rotates it away. */
struct hg_recording *hg_recording_new(struct hg_disk *disk, const char *path, bool may_exist,
				      struct hg_error *err);
/* Rotates an earlier file away and writes the header. Call it once the gateway has started. */
void hg_recording_start(struct hg_recording *recording);
/* Once all its batches were submitted. Finishes the file. */
void hg_recording_free(struct hg_recording *recording);

/* The rest is for any thread, and does not wait. */

/* NULL for a while after a loss; the caller's record is then counted as lost. */
struct hg_recording_batch *hg_recording_new_batch(struct hg_recording *recording);
/* A batch for the file before the latest rotation. NULL unless that rotation ended this segment, and nothing
 * has been lost since. */
struct hg_recording_batch *hg_recording_new_earlier_batch(struct hg_recording *recording,
							  struct hg_recording_segment segment);
/* Takes the batch. */
void hg_recording_submit(struct hg_recording_batch *batch);
/* Whether the disk is so far behind that a snapshot had better wait. */
bool hg_recording_is_congested(const struct hg_recording *recording);
/* The caller marks the gap. */
void hg_recording_count_lost(struct hg_recording *recording, size_t records);
/* No batch will follow. */
void hg_recording_end(struct hg_recording *recording);

struct hg_recording_status {
	const char *path;
	uint64_t bytes, lost;
	bool has_ended;
};

struct hg_recording_status hg_recording_status(struct hg_recording *recording);
