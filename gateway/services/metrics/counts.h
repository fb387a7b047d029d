/* The counters and histograms of old processes. An old process reports by how much each series of its own
 * page has risen, and the newest adds that to its page. They go by name, since the two may be different
 * versions. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

enum { HG_COUNTS_SERIES = 16384 };

/* Returns false if it could not be sent, and then that rise is included in a later one. */
typedef bool hg_counts_send_fn(void *user, const char *report);

/* Sends a report for each series that is higher on the page than in the object `known`, and updates that. */
void hg_counts_report(json_t *known, struct hg_span page, hg_counts_send_fn *send, void *user);
/* Adds a report to the object `rises`, which holds HG_COUNTS_SERIES at most. A malformed one is ignored. */
void hg_counts_take(json_t *rises, const char *report);
/* Appends the page with those rises added. */
void hg_counts_add_to_page(struct hg_buf *out, struct hg_span page, const json_t *rises);
