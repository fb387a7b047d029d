#include "store/recent.h"

static struct hg_interval point(float at)
{
	return (struct hg_interval){ at, at };
}

static struct hg_interval widen(struct hg_interval a, struct hg_interval b)
{
	return (struct hg_interval){ HG_MIN(a.low, b.low), HG_MAX(a.high, b.high) };
}

static struct hg_interval interval_of(const struct hg_recent *recent, const struct hg_recent_axis *axis,
				      int64_t now_us)
{
	if (now_us - recent->changed_us >= HG_IN_FLIGHT_US)
		return point(axis->last);
	if (now_us - recent->began_us[0] < HG_IN_FLIGHT_US)
		return widen(axis->periods[0], axis->periods[1]);
	return axis->periods[0];
}

void hg_recent_add(struct hg_recent *recent, struct hg_recent_axis *axes, size_t count, const double *value,
		   int64_t now_us)
{
	bool has_changed = false;

	for (size_t i = 0; i < count; i++)
		has_changed |= (float)value[i] != axes[i].last;
	if (!recent->changed_us) {
		for (size_t i = 0; i < count; i++)
			axes[i].periods[0] = axes[i].periods[1] = point((float)value[i]);
		recent->began_us[0] = now_us;
	} else if (!has_changed) {
		return;
	} else if (now_us - recent->began_us[0] >= HG_IN_FLIGHT_US) {
		for (size_t i = 0; i < count; i++) {
			axes[i].periods[1] = interval_of(recent, &axes[i], now_us);
			axes[i].periods[0] = point(axes[i].last);
		}
		recent->began_us[1] = recent->began_us[0];
		recent->began_us[0] = now_us;
	}
	for (size_t i = 0; i < count; i++) {
		axes[i].last = (float)value[i];
		axes[i].periods[0] = widen(axes[i].periods[0], point(axes[i].last));
	}
	recent->changed_us = now_us;
}

struct hg_range hg_recent_range(const struct hg_recent *recent, const struct hg_recent_axis *axes,
				size_t count, int64_t now_us)
{
	struct hg_range range = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct hg_interval interval = interval_of(recent, &axes[i], now_us);

		range.low[i] = interval.low;
		range.high[i] = interval.high;
	}
	return range;
}

int64_t hg_recent_settled_us(const struct hg_recent *recent, int64_t now_us)
{
	if (now_us - recent->changed_us >= HG_IN_FLIGHT_US)
		return recent->changed_us;
	return recent->began_us[now_us - recent->began_us[0] < HG_IN_FLIGHT_US];
}
