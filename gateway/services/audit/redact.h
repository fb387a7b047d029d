/* Erases a player's entries from the audit log's files. */
#pragma once

#include "gateway/services/audit/audit.h"
#include "gateway/state/history/history.h"

/* Overwrites each entry about the subject with a `forgotten` entry of the same length, and counts them. That
 * needs no room on the disk, and other processes can go on appending. It waits for the disk. Takes NULL. */
bool hg_audit_redact(struct hg_audit *audit, size_t max_files, const struct hg_history_subject *subject,
		     int64_t *count, struct hg_error *err);
