/* The dashboard's feed: the record stream, live, for those who asked the control socket to watch
 * (docs/operate/control.md). It has a thread of its own, so neither a slow request nor a slow viewer holds it
 * up.
 *
 * A client sends {"version":1,"verb":"watch"}, and gets the bytes of a recording, with the same secrets left
 * out, in batches 40 ms apart. For the socket's group, each connection's `ip` is empty. Every connection has
 * its open, close and schema records, the chat that its player sends, and statistics once a second.
 *
 * The line {"show":12} adds a snapshot and then all packets of that connection, in place of the one shown
 * before. {"show":12,"beside":13} adds a second one, and 0 is none. Closing the sending side ends the feed.
 *
 * The backlog of a viewer that stops reading is dropped. When it reads again it gets a gap record, the closes
 * that it missed, an open for every connection, and a fresh snapshot. */
#pragma once

#include "base/error.h"

enum { HG_FEED_VIEWERS = 8 };

struct hg_feed;

/* From any thread but a worker. Serves a copy of the socket, whose client has said `early` since its request.
 * Fails if there are too many viewers. */
bool hg_feed_admit(struct hg_feed *feed, int fd, struct hg_span early, bool sees_addresses,
		   struct hg_error *err);
