/* The range that a value of up to three numbers has had lately. A player who lags behind another holds a value
 * from the other's trail, which tells an update that is on its way from one that never comes. */
#pragma once

#include "base/span.h"

/* How long an update may be on its way. A trail reaches back at least this far, and at most three times. */
enum { HG_IN_FLIGHT_US = 1500000 };

struct hg_range {
	float low[3], high[3];
};

/* Zeroed, it has had no value. */
struct hg_trail {
	int64_t changed_us;

	/* private */
	int64_t began_us[2]; /* the first change of the present period, and of the one before */
	struct hg_range ranges[2];
	float last[3];
};

void hg_trail_add(struct hg_trail *trail, const double value[3], int64_t now_us);
struct hg_range hg_trail_range(const struct hg_trail *trail, int64_t now_us);
/* The time of a late change that can no longer be on its way to others, or 0. */
int64_t hg_trail_settled_us(const struct hg_trail *trail, int64_t now_us);
