/* The range that a value of up to three numbers has had lately. A player who lags behind another holds a
 * value from the other's range, which tells an update that is on its way from one that never comes. */
#pragma once

#include "base/span.h"

/* How long an update may be on its way. The range reaches back at least this far, and at most three times. */
enum { HG_IN_FLIGHT_US = 1500000 };

struct hg_range {
	float low[3], high[3];
};

/* Zeroed, it has had no value. Its owner keeps an axis beside it for each of the value's numbers. */
struct hg_recent {
	int64_t changed_us;

	/* private */
	int64_t began_us[2]; /* the first change of the present period, and of the one before */
};

/* private */
struct hg_recent_axis {
	float last;
	struct hg_interval {
		float low, high;
	} periods[2];
};

void hg_recent_add(struct hg_recent *recent, struct hg_recent_axis *axes, size_t count, const double *value,
		   int64_t now_us);
/* The range is 0 beyond `count` axes. */
struct hg_range hg_recent_range(const struct hg_recent *recent, const struct hg_recent_axis *axes,
				size_t count, int64_t now_us);
/* The time of a late change that can no longer be on its way to others, or 0. */
int64_t hg_recent_settled_us(const struct hg_recent *recent, int64_t now_us);
