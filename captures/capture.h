/* From a capture to the byte streams of the game connections in it. Its memory is bounded whatever the
 * length of the capture. */
#pragma once

#include "base/problems.h"
#include "captures/flow.h"
#include "decoders/schema/catalog.h"

struct hg_capture;

/* What these point to outlives the capture. */
struct hg_capture_options {
	/* pcap or pcapng, plain or compressed, in any order; "-" is standard input */
	const char *const *paths;
	size_t path_count;
	const char *interface; /* in place of paths */
	const char *keylog;    /* or NULL. Secrets in a pcapng are used as well */

	/* To tell the game's TCP from other traffic. */
	const struct hg_catalog *catalog;
	/* The build of TCP connections whose Connect was missed. Without one they are only explained. */
	const struct hg_schema *assumed;
};

/* Fails, saying what to do, for a file that is missing, empty or no capture, and for a missing key log. */
struct hg_capture *hg_capture_open(const struct hg_capture_options *options,
				   const struct hg_flow_events *events, void *user, struct hg_error *err);
void hg_capture_free(struct hg_capture *capture);

/* Reads one record, and raises the events that it leads to. False at the end, or where the file is cut or
 * damaged. On an interface it returns within a second even if nothing came. */
bool hg_capture_step(struct hg_capture *capture);
/* Before the first step. If the capture is of regular files and there is a second core, a second thread reads
 * and decrypts up to a few megabytes ahead. The events are the same, but a step raises those of many records.
 */
void hg_capture_read_ahead(struct hg_capture *capture);
/* After the last step of such a reading: ends that thread, and raises the events of what it has read. */
void hg_capture_catch_up(struct hg_capture *capture);
/* Before finishing a reading that stops short of the end: bytes that may still be on their way are no gap. */
void hg_capture_stop_early(struct hg_capture *capture);
/* Closes the flows that are still open. Then adds one line for each kind of trouble that was met: a cut file,
 * a short snap length, no keys, wrong keys, a missed handshake or Connect, a gap. Each says what to do. */
void hg_capture_finish(struct hg_capture *capture, struct hg_problems *notes);
/* For a capture in which no game was found: names the tunnels that could not be looked into. */
void hg_capture_explain_tunnels(const struct hg_capture *capture, struct hg_problems *notes);

/* From 0 to 1, or -1 where the length is not known. */
double hg_capture_progress(const struct hg_capture *capture);
/* The latest record's comment in a pcapng, or nothing. Valid until the next step. */
struct hg_span hg_capture_comment(const struct hg_capture *capture);
