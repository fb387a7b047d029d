#include "tui/screen.h"

#include <curses.h>
#include <langinfo.h>
#include <stdarg.h>
#include <utf8proc.h>
#include <wchar.h>

#include "base/text.h"

enum { MAX_MARKS = 2, MAX_LINE_BYTES = 8192, MAX_WRAPPED_BYTES = 65536 };

/* A character with its combining marks. */
struct cell {
	wchar_t text[MAX_MARKS + 2];
	int width;
};

static int within(int wanted, int room)
{
	return HG_MAX(0, HG_MIN(wanted, room));
}

struct hg_area hg_area_top(struct hg_area *area, int rows)
{
	struct hg_area part = { area->y, area->x, within(rows, area->rows), area->columns };

	area->y += part.rows;
	area->rows -= part.rows;
	return part;
}

struct hg_area hg_area_bottom(struct hg_area *area, int rows)
{
	rows = within(rows, area->rows);
	area->rows -= rows;
	return (struct hg_area){ area->y + area->rows, area->x, rows, area->columns };
}

struct hg_area hg_area_left(struct hg_area *area, int columns)
{
	struct hg_area part = { area->y, area->x, area->rows, within(columns, area->columns) };

	area->x += part.columns;
	area->columns -= part.columns;
	return part;
}

struct hg_area hg_area_right(struct hg_area *area, int columns)
{
	columns = within(columns, area->columns);
	area->columns -= columns;
	return (struct hg_area){ area->y, area->x + area->columns, area->rows, columns };
}

bool hg_area_has(struct hg_area area, int y, int x)
{
	return y >= area.y && y - area.y < area.rows && x >= area.x && x - area.x < area.columns;
}

static bool is_utf8(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

const char *hg_glyph(const char *unicode, const char *ascii)
{
	return is_utf8() ? unicode : ascii;
}

/* Joiners, variation selectors and skin tones change a neighbour's width on some terminals and not on
 * others. */
static bool is_left_out(int32_t c)
{
	return (c >= 0xfe00 && c <= 0xfe0f) || (c >= 0x1f3fb && c <= 0x1f3ff) ||
	       utf8proc_category(c) == UTF8PROC_CATEGORY_CF;
}

/* Takes a cell off escaped text. False at its end. */
static bool next_cell(struct hg_span *text, struct cell *cell)
{
	size_t count = 0;

	*cell = (struct cell){ 0 };
	while (text->len) {
		int32_t c = text->p[0];
		ssize_t bytes = 1;
		int width = 1;

		if (c >= 0x80) {
			bytes = utf8proc_iterate(text->p, (ssize_t)text->len, &c);
			width = bytes < 0 || !is_utf8() ? -1 : is_left_out(c) ? 0 : wcwidth(c);
		}
		if (width && count)
			break;
		*text = hg_span_skip(*text, HG_MAX(bytes, 1));
		if (width) {
			cell->text[count++] = width < 0 ? '?' : c;
			cell->width = HG_MAX(width, 1);
		} else if (count && count <= MAX_MARKS && !is_left_out(c)) {
			cell->text[count++] = c;
		}
	}
	return count;
}

/* Escapes the text into `room`. Plain ASCII, which nearly all text is, is returned without a copy. */
static struct hg_span escaped(struct hg_buf *room, struct hg_span text)
{
	text = hg_utf8_cut(text, MAX_LINE_BYTES);
	for (size_t i = 0; i < text.len; i++) {
		if (text.p[i] < ' ' || text.p[i] > '~') {
			hg_text_escape(room, text);
			return hg_buf_span(room);
		}
	}
	return text;
}

static void put_cell(int y, int x, unsigned style, const wchar_t *text)
{
	attr_t attributes = (style & HG_BOLD ? A_BOLD : 0) | (style & HG_DIM ? A_DIM : 0) |
			    (style & HG_REVERSE ? A_REVERSE : 0) | (style & HG_UNDERLINE ? A_UNDERLINE : 0);
	cchar_t cell;

	if (setcchar(&cell, text, attributes, (short)(COLORS > 0 ? style % HG_BOLD : 0), NULL) == OK)
		mvadd_wch(y, x, &cell);
}

int hg_draw(struct hg_area area, int y, int x, unsigned style, struct hg_span text)
{
	struct hg_buf room = { 0 };
	int end = y >= 0 && y < area.rows ? HG_MIN(area.columns, COLS - area.x) : 0;
	struct cell cell;

	for (text = escaped(&room, text); next_cell(&text, &cell); x += cell.width) {
		if (x >= 0 && x + cell.width <= end) {
			put_cell(area.y + y, area.x + x, style, cell.text);
			continue;
		}
		/* Half of a wide character is a blank. */
		for (int half = HG_MAX(x, 0); half < HG_MIN(x + cell.width, end); half++)
			put_cell(area.y + y, area.x + half, style, L" ");
	}
	hg_buf_fini(&room);
	return x;
}

int hg_text_cells(struct hg_span text)
{
	return hg_draw((struct hg_area){ 0 }, 0, 0, HG_PLAIN, text);
}

int hg_drawf(struct hg_area area, int y, int x, unsigned style, const char *format, ...)
{
	char text[MAX_LINE_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	return hg_draw(area, y, x, style, hg_span_of(text));
}

/* Takes a row's worth off escaped text: whole words if it can, and one cell at least. */
static struct hg_span take_row(struct hg_span *text, int columns)
{
	struct hg_span rest = *text, row = hg_span(text->p, 0);
	size_t words = 0;
	struct cell cell;

	for (int x = 0; next_cell(&rest, &cell); row.len = text->len - rest.len) {
		if (cell.text[0] == ' ')
			words = row.len;
		x += cell.width;
		if (x > columns && row.len) {
			row.len = words ? words : row.len;
			*text = hg_span_skip(*text, row.len);
			while (text->len && text->p[0] == ' ')
				*text = hg_span_skip(*text, 1);
			return row;
		}
	}
	*text = rest;
	return row;
}

int hg_draw_wrapped(struct hg_area area, int y, unsigned style, struct hg_span text)
{
	struct hg_buf room = { 0 };
	struct hg_span line;

	for (text = hg_utf8_cut(text, MAX_WRAPPED_BYTES); hg_text_split(&text, '\n', &line); room.len = 0) {
		hg_text_escape(&room, line);
		line = hg_buf_span(&room);
		do
			hg_draw(area, y++, 0, style, take_row(&line, area.columns));
		while (line.len);
	}
	hg_buf_fini(&room);
	return y;
}

static void fill_with(struct hg_area area, unsigned style, const wchar_t *text)
{
	for (int y = 0; y < area.rows; y++)
		for (int x = 0; x < area.columns; x++)
			put_cell(area.y + y, area.x + x, style, text);
}

void hg_draw_fill(struct hg_area area, unsigned style)
{
	fill_with(area, style, L" ");
}

struct hg_area hg_draw_pane(struct hg_area area, bool has_focus, const char *format, ...)
{
	struct hg_area rule = hg_area_top(&area, 1);
	char title[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(title, sizeof title, format, arguments);
	va_end(arguments);
	fill_with(rule, has_focus ? HG_CYAN : HG_DIM, is_utf8() ? L"─" : L"-");
	if (*title)
		hg_drawf(rule, 0, 1, has_focus ? HG_CYAN | HG_BOLD : HG_PLAIN, " %s ", title);
	return area;
}

struct hg_area hg_draw_divider(struct hg_area area)
{
	fill_with(hg_area_left(&area, 1), HG_DIM, is_utf8() ? L"│" : L"|");
	return area;
}

void hg_draw_hint(struct hg_area area, const char *text)
{
	struct hg_span hint = hg_span_of(text);
	int spare = area.columns - hg_text_cells(hint);

	hg_area_left(&area, spare >= 0 ? spare / 2 : 1);

	int rows = hg_draw_wrapped((struct hg_area){ .columns = area.columns }, 0, HG_DIM, hint);

	hg_draw_wrapped(area, HG_MAX(0, (area.rows - rows) / 2), HG_DIM, hint);
}
