/* The figures in Prometheus's text format. docs/operate/monitoring.md describes each metric. */
#pragma once

#include "gateway/services/metrics/figures.h"

/* `figures` is the sum of all workers'. The rest is read from the gateway and the process. */
void hg_expose(struct hg_buf *out, struct hg_gateway *gateway, const char *const *names,
	       const struct hg_figures *figures, size_t stuck_workers);
/* The part of that page which has the counters and histograms of `figures`. */
void hg_expose_counts(struct hg_buf *out, struct hg_gateway *gateway, const char *const *names,
		      const struct hg_figures *figures);
