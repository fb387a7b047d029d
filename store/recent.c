#include "store/recent.h"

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

void hg_recent_add(struct hg_recent *recent, const double value[3], int64_t now_us)
{
	const float next[3] = { (float)value[0], (float)value[1], (float)value[2] };

	if (!recent->changed_us) {
		recent->ranges[0] = recent->ranges[1] = point(next);
		recent->began_us[0] = now_us;
	} else if (next[0] == recent->last[0] && next[1] == recent->last[1] && next[2] == recent->last[2]) {
		return;
	} else if (now_us - recent->began_us[0] >= HG_IN_FLIGHT_US) {
		recent->ranges[1] = hg_recent_range(recent, now_us);
		recent->ranges[0] = point(recent->last);
		recent->began_us[1] = recent->began_us[0];
		recent->began_us[0] = now_us;
	}
	widen(&recent->ranges[0], next, next);
	memcpy(recent->last, next, sizeof next);
	recent->changed_us = now_us;
}

struct hg_range hg_recent_range(const struct hg_recent *recent, int64_t now_us)
{
	struct hg_range range = recent->ranges[0];

	if (now_us - recent->changed_us >= HG_IN_FLIGHT_US)
		return point(recent->last);
	if (now_us - recent->began_us[0] < HG_IN_FLIGHT_US)
		widen(&range, recent->ranges[1].low, recent->ranges[1].high);
	return range;
}

int64_t hg_recent_settled_us(const struct hg_recent *recent, int64_t now_us)
{
	if (now_us - recent->changed_us >= HG_IN_FLIGHT_US)
		return recent->changed_us;
	return recent->began_us[now_us - recent->began_us[0] < HG_IN_FLIGHT_US];
}
