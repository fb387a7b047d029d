/* The dashboard on a running gateway: the source that reads its feed, and gives orders on its control socket.
 */
#pragma once

#include "gateway/gateway.h"

struct hg_live_options {
	const char *title;
	const char *path;           /* of the control socket, or NULL for */
	struct hg_gateway *gateway; /* one that was started in this process */
	int64_t seconds;            /* after which it ends, or 0 */
};

/* Blocks the dashboard's signals, so that threads that are made from now on leave them alone. */
void hg_live_reserve_signals(void);
/* Runs the dashboard. Fails if the gateway cannot be reached at first; later it reconnects. */
bool hg_live_watch(const struct hg_live_options *options, struct hg_error *err);
