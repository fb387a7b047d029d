/* Numbers as text: the hg_put functions of screen.h. */
#include <math.h>

#include "base/runtime/local_time.h"
#include "tui/screen.h"

/* Clamps to the range from 0 to 1, since the number may come from a peer. */
static double clamped(double fraction)
{
	return fraction > 0 ? fmin(fraction, 1) : 0;
}

void hg_put_bar(struct hg_buf *out, double fraction, int cells)
{
	long full = HG_MAX(lround(clamped(fraction) * cells), fraction > 0);

	for (int i = 0; i < cells; i++)
		hg_buf_add(out, hg_span_of(i < full ? hg_glyph("█", "#") : hg_glyph("░", ".")));
}

void hg_put_sparkline(struct hg_buf *out, const double *values, size_t count, int cells)
{
	static const char *const levels[][2] = { { " ", " " }, { "▁", "_" }, { "▂", "." },
						 { "▃", "-" }, { "▄", ":" }, { "▅", "=" },
						 { "▆", "+" }, { "▇", "*" }, { "█", "#" } };
	size_t shown = HG_MIN(count, (size_t)HG_MAX(cells, 0)), highest = HG_COUNT(levels) - 1;
	double largest = 0;

	for (size_t i = count - shown; i < count; i++)
		largest = fmax(largest, values[i]);
	hg_buf_printf(out, "%*s", HG_MAX(cells, 0) - (int)shown, "");
	for (size_t i = count - shown; i < count; i++) {
		size_t level = largest > 0 ? (size_t)ceil(clamped(values[i] / largest) * (double)highest) : 0;

		hg_buf_add(out, hg_span_of(hg_glyph(levels[level][0], levels[level][1])));
	}
}

void hg_put_size(struct hg_buf *out, double bytes)
{
	static const char *const units[] = { "B", "kB", "MB", "GB", "TB", "PB", "EB" };
	size_t unit = 0;

	for (; bytes >= 999.5 && unit + 1 < HG_COUNT(units); unit++)
		bytes /= 1000;
	hg_buf_printf(out, "%.*f %s", unit && bytes < 9.95, bytes, units[unit]);
}

void hg_put_clock(struct hg_buf *out, int64_t time_us, bool with_ms)
{
	hg_buf_printf(out, "%s", hg_local_time(time_us, with_ms ? HG_WITH_MS : 0).text);
}
