/* A rate limit whose whole state is one number. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

#include "base/span.h"

/* Allows `burst` events at once, and then one each interval. *busy_until starts at 0. */
static inline bool hg_rate_allows(uint64_t *busy_until, uint64_t interval_ns, uint64_t burst)
{
	uint64_t now = uv_hrtime(), next = HG_MAX(*busy_until, now) + interval_ns;

	if (next > now + burst * interval_ns)
		return false;
	*busy_until = next;
	return true;
}
