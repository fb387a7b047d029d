/* Finds the game's connections among TCP segments, and puts their streams together. No I/O.
 *
 * It follows 4,096 game connections and remembers 16,384 others; past that, the longest silent makes way. A
 * hole in a stream is waited for until 8 MiB lie behind it, or for 30 s, or for 1 s once the receiver has
 * acknowledged the missing bytes. All connections together hold 64 MiB. */
#pragma once

#include "captures/layers.h"
#include "decoders/schema/catalog.h"

struct hg_tcp_tracker;

/* `assumed` is as in hg_capture_options. */
struct hg_tcp_tracker *hg_tcp_tracker_new(const struct hg_catalog *catalog, const struct hg_schema *assumed,
					  const struct hg_flow_events *events, void *user);
/* Raises no events. */
void hg_tcp_tracker_free(struct hg_tcp_tracker *tracker);

/* Sets the clock, and ends the waits that have run out. Call it before each segment, and while none come. */
void hg_tcp_tracker_tick(struct hg_tcp_tracker *tracker, int64_t time_us);
void hg_tcp_tracker_feed(struct hg_tcp_tracker *tracker, const struct hg_segment *segment);
/* As hg_capture_stop_early(). */
void hg_tcp_tracker_stop_early(struct hg_tcp_tracker *tracker);
/* Closes what is open, and tells of gaps and missed Connects, unless the snap length caused them. */
void hg_tcp_tracker_finish(struct hg_tcp_tracker *tracker, struct hg_problems *notes);
