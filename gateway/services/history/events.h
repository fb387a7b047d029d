/* The one way for an event to reach the audit log and the history. docs/operate/logs.md has the events and
 * their keys.
 */
#pragma once

#include "gateway/state/history/import.h"
#include "gateway/worker.h"

/* From any thread, without waiting. Takes the object, and puts `time`, `id` and `event` before its keys. The
 * history finds it by `uuid`, `ip`, and `player` or `target`. A `control` event with an `action` and one of
 * `uuid`, `player` and `target` is a sanction, and is never pruned. */
void hg_event_record(struct hg_gateway *gateway, const char *event, json_t *details);
/* The same on the connection's worker, for an event that a player can cause at will. A flood of one player's
 * events with one cause, which may be NULL, is folded (floods.h). */
void hg_event_record_folded(struct hg_worker *worker, const struct hg_conn *conn, const char *cause,
			    const char *event, json_t *details);
/* Waits for an attempt to write the events so far, so it is not for a worker. */
void hg_events_flush(struct hg_gateway *gateway);

/* A new object: `player`, `uuid`, `ip`, and `backend` once one is chosen. */
json_t *hg_event_about(const struct hg_conn *conn);
/* Foreign text as a JSON string of 4 KiB at most. It is escaped if it has a zero byte or is not UTF-8. */
json_t *hg_event_text(struct hg_span text);

/* The rest is for the history service and its verbs. */

enum { HG_EVENT_TEXT_BYTES = 4096 };

/* The state of hg_history_service. */
struct hg_events {
	struct hg_gateway *gateway;
	struct hg_history history;
	struct hg_import *import; /* NULL without an audit log */
	_Atomic int64_t next_id;
};

/* The two halves of hg_event_record(), for an entry that may be held back between them. Each takes the
 * object.
 */
json_t *hg_events_stamp(struct hg_events *events, const char *event, json_t *details);
void hg_events_write(struct hg_events *events, json_t *entry, bool is_audited);
