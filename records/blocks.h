/* Reads the tap's output back as records, for sinks that keep records and not bytes. */
#pragma once

#include "captures/record.h"

/* Takes the next record off the front of *blocks, which the tap made, and gives it this time. False once they
 * are used up. The record is valid until the next call. */
bool hg_blocks_next_record(struct hg_record_reader *reader, struct hg_span *blocks, int64_t time_us,
			   struct hg_record *out);
