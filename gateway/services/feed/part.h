/* A worker's part in the feed. Without viewers it only counts each connection's packets. */
#pragma once

#include "gateway/services/feed/feed.h"
#include "gateway/services/feed/outbox.h"
#include "gateway/worker.h"

/* These two on the worker's thread; the second after the connections. */
struct hg_feed_part *hg_feed_part_new(struct hg_worker *worker, struct hg_outbox outboxes[HG_FEED_VIEWERS]);
void hg_feed_part_free(struct hg_feed_part *part);

/* From any thread, without waiting: an outbox was opened. */
void hg_feed_part_wake(struct hg_feed_part *part);
