/* Finds the dumps in record.dir by their player. */
#pragma once

#include "gateway/services/record/folder.h"
#include "gateway/state/history/history.h"

/* Deletes the subject's dumps, those of bans and incidents included, and counts them. It waits for the disk.
 */
bool hg_dumps_delete(struct hg_record_folder *folder, const struct hg_history_subject *subject,
		     int64_t *count, struct hg_error *err);
