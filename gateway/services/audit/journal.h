/* The audit log's files. For this folder only. */
#pragma once

#include "base/error.h"
#include "gateway/services/audit/audit.h"

/* Appends to the file at `path`. At max_bytes that becomes PATH.1, and so on up to max_files in all. */
struct hg_audit *hg_audit_open(const char *path, size_t max_bytes, size_t max_files, struct hg_error *err);
/* Writes what is queued. Takes NULL. */
void hg_audit_close(struct hg_audit *audit);

/* From any thread, without waiting for the disk. Takes the object, and puts `time` and `event` before its
 * keys. Past 32 MiB of backlog entries are lost, and a `lost` entry counts them. */
void hg_audit_add(struct hg_audit *audit, const char *event, json_t *details);

/* Puts the latest entries of one file that are about the player before those in `found`, up to max_entries in
 * all. A file that is not there has none. */
void hg_audit_search(const char *path, const char *player, size_t max_entries, json_t *found);
