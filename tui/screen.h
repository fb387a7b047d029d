/* Drawing. Everything is clipped to its area, whose size may be zero or less, and every text is treated as a
 * peer's: controls are spelt as escapes, and widths are counted in cells. Only the terminal's own files call
 * ncurses. */
#pragma once

#include "base/buf.h"

struct hg_area {
	int y, x, rows, columns;
};

/* One colour of the basic 8, and any of the rest. Never the only sign of something: there may be no colour.
 */
enum hg_style {
	HG_PLAIN,
	HG_RED,
	HG_GREEN,
	HG_YELLOW,
	HG_BLUE,
	HG_MAGENTA,
	HG_CYAN,
	HG_BOLD = 8,
	HG_DIM = 16,
	HG_REVERSE = 32,
	HG_UNDERLINE = 64,
};

/* Cut a part off *area, which keeps the rest. */
struct hg_area hg_area_top(struct hg_area *area, int rows);
struct hg_area hg_area_bottom(struct hg_area *area, int rows);
struct hg_area hg_area_left(struct hg_area *area, int columns);
struct hg_area hg_area_right(struct hg_area *area, int columns);
bool hg_area_has(struct hg_area area, int y, int x);

/* y and x count from the area's corner. These return the x after the text. */
int hg_draw(struct hg_area area, int y, int x, unsigned style, struct hg_span text);
int hg_drawf(struct hg_area area, int y, int x, unsigned style, const char *format, ...) HG_PRINTF(5);
/* Breaks at spaces and line ends. Returns the y after it. */
int hg_draw_wrapped(struct hg_area area, int y, unsigned style, struct hg_span text);
void hg_draw_fill(struct hg_area area, unsigned style);
/* Takes the area's top row for a rule with a title, bold if it has the focus. Returns the rest. */
struct hg_area hg_draw_pane(struct hg_area area, bool has_focus, const char *format, ...) HG_PRINTF(3);
/* Takes the area's left column for a rule. Returns the rest. */
struct hg_area hg_draw_divider(struct hg_area area);
/* What an empty pane says, in its middle. */
void hg_draw_hint(struct hg_area area, const char *text);
int hg_text_cells(struct hg_span text);

/* The first in a UTF-8 locale, and else the second. */
const char *hg_glyph(const char *unicode, const char *ascii);

/* These append text. */
void hg_put_bar(struct hg_buf *out, double fraction, int cells);
/* The last `cells` of the values, scaled to their largest. */
void hg_put_sparkline(struct hg_buf *out, const double *values, size_t count, int cells);
/* "1.2 MB" */
void hg_put_size(struct hg_buf *out, double bytes);
/* Local time: "14:03:22", or "14:03:22.125". */
void hg_put_clock(struct hg_buf *out, int64_t time_us, bool with_ms);
