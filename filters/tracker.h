/* The watcher that gives each connection of an inspector a shadow, and feeds it what is delivered. */
#pragma once

#include <jansson.h>

#include "filters/inspector.h"
#include "store/findings.h"

struct hg_tracker;

/* Optional. Hears of each new finding. */
typedef void hg_finding_fn(void *user, struct hg_conn *conn, const struct hg_finding *finding);

/* Before the inspector has connections or plugins. It watches ahead of rules and plugins. */
struct hg_tracker *hg_tracker_new(struct hg_inspector *inspector, const struct hg_shadow_limits *limits,
				  hg_finding_fn *found, void *user);
/* Applies to the shadows that exist too. One that is over a lowered limit stops growing. */
void hg_tracker_limit(struct hg_tracker *tracker, const struct hg_shadow_limits *limits);
/* After its connections and plugins, and before the inspector. Takes NULL. */
void hg_tracker_free(struct hg_tracker *tracker);

/* NULL if the inspector has no tracker. */
struct hg_shadows *hg_tracker_shadows(const struct hg_inspector *inspector);
/* NULL until a packet has concerned it. Its user is the connection. While a filter runs, it lacks the present
 * packet. */
struct hg_shadow *hg_conn_shadow(const struct hg_conn *conn);
/* The shadow of a connection that has a schema and a tracker, made if need be, and brought up to
 * conn->now_us. Not from inside an adapter. */
struct hg_shadow *hg_tracker_catch_up(struct hg_conn *conn);

/* A recording has left packets out here, so the shadow no longer knows all that the client does. */
void hg_tracker_gap(struct hg_conn *conn);
/* A recording's snapshot follows, so the shadow forgets everything but its findings. */
void hg_tracker_restart(struct hg_conn *conn);
/* A snapshot's packets have passed, and this is its history (store/history.h). */
void hg_tracker_restore(struct hg_conn *conn, const json_t *history);
