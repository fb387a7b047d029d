/* The dashboard on a running gateway: a source that reads its feed and sends requests to its control
 * socket. */
#pragma once

#include "gateway/gateway.h"

struct hg_live_options {
	const char *title;
	const char *path;           /* the control socket's path, or NULL if `gateway` is given */
	struct hg_gateway *gateway; /* a gateway that runs in this process */
	int64_t seconds;            /* how long the dashboard runs, or 0 for no limit */
};

/* Blocks the dashboard's signals, so that threads that are made from now on leave them alone. */
void hg_live_reserve_signals(void);
/* Runs the dashboard. Fails if the gateway cannot be reached at first; later it reconnects. */
bool hg_live_watch(const struct hg_live_options *options, struct hg_error *err);
