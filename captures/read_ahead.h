/* Runs the first half of reading a capture, up to the flows' events, on a thread of its own. The events cross
 * over in a few batches of bounded size, and are raised on the caller's thread in their order. */
#pragma once

#include "captures/flow.h"

struct hg_read_ahead;

/* Reads one record and sets *progress. False if the thread is to read no more. */
typedef bool hg_read_step_fn(void *user, double *progress);

/* What the reading raises in place of `events`, with the hg_read_ahead as their user. They lack `record`.
 * While there is no thread, they are passed on at once. */
extern const struct hg_flow_events hg_read_ahead_events;

struct hg_read_ahead *hg_read_ahead_new(const struct hg_flow_events *events, void *user);
/* Events that have not been raised are lost. */
void hg_read_ahead_free(struct hg_read_ahead *ahead);

/* For the reading: the events that follow are of a record with this comment. */
void hg_read_ahead_set_comment(struct hg_read_ahead *ahead, struct hg_span comment);
/* That of the record whose events are being raised. */
struct hg_span hg_read_ahead_comment(const struct hg_read_ahead *ahead);

/* From now on, what `step` touches is the thread's. Does nothing if no thread can be had. Call it once. */
void hg_read_ahead_start(struct hg_read_ahead *ahead, hg_read_step_fn *step, void *user);
/* Until the last batch has been taken. */
bool hg_read_ahead_is_running(const struct hg_read_ahead *ahead);
/* While it runs: waits for the next batch, and raises its events. */
void hg_read_ahead_take(struct hg_read_ahead *ahead);
/* As of the latest batch that was taken. */
double hg_read_ahead_progress(const struct hg_read_ahead *ahead);
/* Ends the thread after its current record, and raises the events of all that it has read. */
void hg_read_ahead_stop(struct hg_read_ahead *ahead);
