/* Makes flows of the connections in a recording. */
#pragma once

#include "base/problems.h"
#include "base/table.h"
#include "captures/flow.h"
#include "captures/record.h"

/* Set the first two fields, and zero the rest. */
struct hg_recorded {
	const struct hg_flow_events *events;
	void *user;

	struct hg_record_reader reader;
	struct hg_table flows;
	uint64_t unreadable, lost;
	struct hg_error trouble; /* with the first that was unreadable */
	uint64_t rotations;      /* that were followed */
	bool is_unbroken;        /* there has been no gap since the latest */
};

void hg_recorded_fini(struct hg_recorded *recorded);
/* The data of one block. */
void hg_recorded_feed(struct hg_recorded *recorded, struct hg_span data, int64_t time_us);
/* As hg_capture_finish(). */
void hg_recorded_finish(struct hg_recorded *recorded, struct hg_problems *notes);
/* The next records are of the file that rotation began. Its snapshots repeat what is known, and are passed
 * over. */
void hg_recorded_follow_rotation(struct hg_recorded *recorded);
