/* Whether a capture's sync findings come again in a replay: a store for each client of the first copy. */
#pragma once

#include "filters/inspector.h"
#include "replay/replay.h"

struct hg_recurrence;

/* The options are those of the inspector that reads the capture, and what they point to outlives it. */
struct hg_recurrence *hg_recurrence_new(const struct hg_inspector_options *options);
/* Takes NULL. */
void hg_recurrence_free(struct hg_recurrence *recurrence);

/* Keeps the findings of a captured connection that has ended. It has a schema and a tracker. */
void hg_recurrence_note(struct hg_recurrence *recurrence, struct hg_conn *captured);
/* Once the capture is read, and before the replay's loop runs. */
void hg_recurrence_watch(struct hg_recurrence *recurrence, struct hg_replay *replay);
static inline bool hg_recurrence_watches(const struct hg_replay_client *client)
{
	return client->tap.user;
}

/* For a client that it watches: each kind that either side has, in an array for the caller to free. */
struct hg_difference *hg_recurrence_compare(const struct hg_replay_client *client, size_t *count);
