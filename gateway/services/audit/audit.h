/* The audit log: evidence for moderators, one JSON object a line, in files that are rotated. Entries reach it
 * through gateway/services/history/events.h. The service's state is NULL when there is no such log. */
#pragma once

#include <jansson.h>

#include "base/error.h"

struct hg_audit;

/* Appends to the file at `path`. At max_bytes that becomes PATH.1, and so on up to max_files in all. */
struct hg_audit *hg_audit_open(const char *path, size_t max_bytes, size_t max_files, struct hg_error *err);
const char *hg_audit_path(const struct hg_audit *audit);

/* The rest takes NULL. */

/* From any thread, without waiting for the disk. Past 32 MiB of backlog entries are lost, and a `lost` entry
 * counts them. */
void hg_audit_add(struct hg_audit *audit, const json_t *entry);
/* Waits until the entries so far are on the disk, so it is not for a worker. False if they cannot be written.
 */
bool hg_audit_flush(struct hg_audit *audit);
/* Writes what is queued. */
void hg_audit_close(struct hg_audit *audit);
