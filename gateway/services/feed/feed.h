/* The dashboard's feed: the record stream, live, for those who asked the control socket to watch
 * (docs/operate/control.md). It has a thread of its own, so neither a slow request nor a slow viewer holds it
 * up. */
#pragma once

#include "base/error.h"

enum { HG_FEED_VIEWERS = 8 };

struct hg_feed;

/* From any thread but a worker. Serves a copy of the socket, whose client has said `early` since its request.
 * Fails if there are too many viewers. */
bool hg_feed_admit(struct hg_feed *feed, int fd, struct hg_span early, bool sees_addresses,
		   struct hg_error *err);
