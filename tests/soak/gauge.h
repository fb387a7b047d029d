/* Samples of the gateway's resident memory and descriptors, and the judgement of whether they are flat. */
#pragma once

#include <sys/types.h>

#include "base/span.h"

enum gauge_kind {
	GAUGE_KIB,
	GAUGE_DESCRIPTORS,
	GAUGE_KINDS,
};

/* Starts zeroed. */
struct gauge {
	struct gauge_sample {
		long values[GAUGE_KINDS];
	} * samples;
	size_t count;
};

void gauge_fini(struct gauge *gauge);

long gauge_descriptors(pid_t pid);
/* At even intervals. */
void gauge_sample(struct gauge *gauge, pid_t pid);
/* Of the samples from `from` to just before `to`. */
long gauge_median(const struct gauge *gauge, enum gauge_kind kind, size_t from, size_t to);
/* The first third of the samples is the warm-up. Prints the medians of the other two, and returns whether
 * the later is at most `allowed` above the earlier. */
bool gauge_is_flat(const struct gauge *gauge, enum gauge_kind kind, long allowed);
