/* Finds QUIC connections among UDP datagrams, decrypts them, and puts their streams together. No
 * I/O. */
#pragma once

#include "base/problems.h"
#include "captures/flow.h"

struct hg_quic_tracker;

struct hg_quic_tracker *hg_quic_tracker_new(const struct hg_flow_events *events, void *user);
void hg_quic_tracker_free(struct hg_quic_tracker *tracker);

/* Whole lines of an NSS key log, at any time. Packets that waited for these keys are read now. Lines that
 * make no sense are skipped. */
void hg_quic_tracker_add_keys(struct hg_quic_tracker *tracker, struct hg_span lines);
/* Whether some connection waits for keys, so that a key log which may have grown is worth reading on. */
bool hg_quic_tracker_lacks_keys(const struct hg_quic_tracker *tracker);

/* Any whole UDP payload, which may be several datagrams that segmentation offload has merged. */
void hg_quic_tracker_feed(struct hg_quic_tracker *tracker, const struct hg_flow_end *from,
			  const struct hg_flow_end *to, struct hg_span payload, int64_t time_us);
/* As hg_capture_stop_early(). */
void hg_quic_tracker_stop_early(struct hg_quic_tracker *tracker, int64_t now_us);
/* As hg_capture_finish(), for what only QUIC knows. */
void hg_quic_tracker_finish(struct hg_quic_tracker *tracker, struct hg_problems *notes);
