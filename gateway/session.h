/* A session: one player's link, the link to the server that is dialled for it, and the inspected
 * connection between them. It lives on one worker. */
#pragma once

#include "gateway/relay.h"
#include "gateway/worker.h"

struct hg_session {
	LIST_ENTRY(hg_session) entry;
	struct hg_worker *worker;
	struct hg_conn *conn;
	struct hg_relay relays[2]; /* by direction */
	uv_timer_t deadline;
	const char *awaited; /* what the deadline is for */
	bool server_answered;
	bool announced;
	bool goodbye; /* either side has sent its disconnect packet */
};

/* An hg_accept_fn whose user is the worker. The session frees itself when either link ends, or on a kick. */
void hg_session_accept(void *worker, struct hg_link *link);
