/* A plugin host on an inspected connection, with a clock that the test moves. It runs the plugin of
 * tests/plugins/probe.c, whose calls the test makes itself. */
#pragma once

#include "filters/plugin/hygate_plugin.h"
#include "filters/plugins.h"
#include "filters/tracker.h"
#include "tests/support/inspected.h"

/* The id of the inspected connection. */
enum { ALICE = 1 };

struct hosted {
	struct inspected it;
	struct hg_plugins *plugins; /* NULL if they are another's */
	struct hg_tracker *tracker;
	struct hg_plugin_host *host;
	struct hygate *hg; /* of the probe */

	uint64_t now_ms, wake_ms;
	struct hg_buf broadcast; /* the latest */
};

/* The path of something that the Makefile built, such as "tests/plugins/probe.so". Valid until exit. */
const char *built_path(const char *name);
int probe_shutdowns(void);

/* Loads the probe, and `other` behind it unless that is NULL. Alice has yet to join. */
void hosted_init(struct hosted *h, int32_t build, const char *other);
void hosted_reload(struct hosted *h, const char *other, struct hg_problems *problems);
/* A second worker with the plugins of the first, which outlives it. */
void hosted_init_beside(struct hosted *h, int32_t build, const struct hosted *first);
/* Alice goes, and a connection that has sent nothing takes her place. */
void hosted_leave(struct hosted *h);
void hosted_fini(struct hosted *h);

/* Moves the clock, and ticks if the host asked to be woken by then. */
void hosted_wait(struct hosted *h, uint64_t ms);
/* The lines of what was delivered since the latest packet was fed or this was called. */
const char *hosted_delivered(struct hosted *h);

#define assert_refused(hg, call, why)                                                                        \
	do {                                                                                                 \
		assert_false(call);                                                                          \
		assert_contains(hygate_error(hg), why);                                                      \
	} while (0)
