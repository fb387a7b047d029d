/* The audit log: evidence for moderators, one JSON object a line, rotated and never thinned. It has each chat
 * line that was filtered, each join and leave, and each control action. These two wait for the disk, so they
 * are not for a worker. Both take NULL, which is the service's state when there is no such log. */
#pragma once

#include <jansson.h>

struct hg_audit;

/* Takes the object, which has `action`, `by`, and as they apply `player`, `uuid`, `target`, `reason` and
 * more. Adds `time` and `event`, and returns once it is written. */
void hg_audit_action(struct hg_audit *audit, json_t *entry);
/* A new array of the latest entries about this name or uuid, in any letter case, oldest first. */
json_t *hg_audit_history(struct hg_audit *audit, const char *player, size_t max_entries);
