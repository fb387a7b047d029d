#include "store/trail.h"

static struct hg_range point(const float at[3])
{
	return (struct hg_range){ { at[0], at[1], at[2] }, { at[0], at[1], at[2] } };
}

static void widen(struct hg_range *range, const float low[3], const float high[3])
{
	for (size_t i = 0; i < 3; i++) {
		range->low[i] = HG_MIN(range->low[i], low[i]);
		range->high[i] = HG_MAX(range->high[i], high[i]);
	}
}

void hg_trail_add(struct hg_trail *trail, const double value[3], int64_t now_us)
{
	const float next[3] = { (float)value[0], (float)value[1], (float)value[2] };

	if (!trail->changed_us) {
		trail->ranges[0] = trail->ranges[1] = point(next);
		trail->began_us[0] = now_us;
	} else if (next[0] == trail->last[0] && next[1] == trail->last[1] && next[2] == trail->last[2]) {
		return;
	} else if (now_us - trail->began_us[0] >= HG_IN_FLIGHT_US) {
		trail->ranges[1] = hg_trail_range(trail, now_us);
		trail->ranges[0] = point(trail->last);
		trail->began_us[1] = trail->began_us[0];
		trail->began_us[0] = now_us;
	}
	widen(&trail->ranges[0], next, next);
	memcpy(trail->last, next, sizeof next);
	trail->changed_us = now_us;
}

struct hg_range hg_trail_range(const struct hg_trail *trail, int64_t now_us)
{
	struct hg_range range = trail->ranges[0];

	if (now_us - trail->changed_us >= HG_IN_FLIGHT_US)
		return point(trail->last);
	if (now_us - trail->began_us[0] < HG_IN_FLIGHT_US)
		widen(&range, trail->ranges[1].low, trail->ranges[1].high);
	return range;
}

int64_t hg_trail_settled_us(const struct hg_trail *trail, int64_t now_us)
{
	if (now_us - trail->changed_us >= HG_IN_FLIGHT_US)
		return trail->changed_us;
	return trail->began_us[now_us - trail->began_us[0] < HG_IN_FLIGHT_US];
}
