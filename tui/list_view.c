#include <assert.h>

#include "tui/widgets.h"

enum { WHEEL_ROWS = 3 };

/* Gives each column its width, 0 if it is left out. A blank follows every column but the last. */
static void share_width(const struct hg_table_rows *rows, int room, int *widths)
{
	const struct hg_table_column *columns = rows->columns;
	size_t count = rows->column_count;

	room++;
	for (size_t i = 0; i < count; i++) {
		widths[i] = HG_MAX(columns[i].cells, 1);
		room -= widths[i] + 1;
	}
	while (room < 0) {
		size_t least = count;

		for (size_t i = 0; i < count; i++)
			if (widths[i] && columns[i].need &&
			    (least == count || columns[i].need >= columns[least].need))
				least = i;
		if (least == count)
			return;
		room += widths[least] + 1;
		widths[least] = 0;
	}
	for (int before = 0; room != before;) {
		before = room;
		for (size_t i = 0; i < count && room; i++) {
			if (widths[i] && widths[i] < columns[i].most_cells) {
				widths[i]++;
				room--;
			}
		}
	}
}

static void draw_cell(struct hg_area cell, bool is_number, unsigned style, struct hg_span text)
{
	int spare = cell.columns - hg_text_cells(text);

	if (spare < 0 && cell.columns > 1)
		hg_draw(hg_area_right(&cell, 1), 0, 0, style, hg_span_of(hg_glyph("…", "~")));
	hg_draw(cell, 0, is_number ? HG_MAX(spare, 0) : 0, style, text);
}

static void draw_titles(struct hg_list_view *list, struct hg_area line, const struct hg_table_rows *rows,
			const int *widths)
{
	int left = line.x;

	for (size_t i = 0; i < rows->column_count; i++) {
		const struct hg_table_column *column = &rows->columns[i];
		struct hg_area cell = hg_area_left(&line, widths[i] ? widths[i] + 1 : 0);
		struct hg_span title = hg_span_of(column->title);
		bool is_sorted = list->is_sortable && list->sorted_by == i;
		int end = HG_MIN(widths[i], cell.columns - is_sorted);
		int x = column->is_number ? HG_MAX(end - hg_text_cells(title), 0) : 0;
		unsigned style = is_sorted ? HG_BOLD | HG_CYAN : HG_BOLD;

		x = hg_draw(cell, 0, x, style, title);
		if (is_sorted)
			hg_draw(cell, 0, HG_MIN(x, cell.columns - 1), style,
				hg_span_of(list->descending ? hg_glyph("▼", "v") : hg_glyph("▲", "^")));
		list->ends[i] = line.x - left;
	}
}

static void scroll_to_cursor(struct hg_list_view *list, size_t page)
{
	size_t last = list->count ? list->count - 1 : 0;

	if (list->cursor > last || (list->is_tail && !list->is_held))
		list->cursor = last;
	list->top = HG_MIN(list->top, list->count > page ? list->count - page : 0);
	list->top = HG_MIN(list->top, list->cursor);
	if (list->cursor - list->top >= page)
		list->top = list->cursor + 1 - page;
}

void hg_list_view_draw(struct hg_list_view *list, struct hg_area area, const struct hg_table_rows *rows,
		       bool has_focus)
{
	int widths[HG_COUNT(list->ends)];
	struct hg_buf text = { 0 };

	assert(rows->column_count <= HG_COUNT(list->ends));
	list->area = area;
	list->count = rows->count;
	list->column_count = rows->column_count;
	share_width(rows, area.columns, widths);
	draw_titles(list, hg_area_top(&area, 1), rows, widths);
	scroll_to_cursor(list, HG_MAX(area.rows, 1));
	for (size_t row = list->top; row < rows->count && area.rows > 0; row++) {
		struct hg_area line = hg_area_top(&area, 1);
		unsigned mark = row != list->cursor ? HG_PLAIN : has_focus ? HG_REVERSE : HG_UNDERLINE;

		if (mark)
			hg_draw_fill(line, mark);
		for (size_t i = 0; i < rows->column_count && line.columns > 0; i++) {
			if (!widths[i])
				continue;
			text.len = 0;

			unsigned style = rows->cell(rows->user, row, i, &text);

			/* Colours in reverse would make a patchwork of the cursor's row. */
			style = mark == HG_REVERSE ? (style & HG_BOLD) | mark : style | mark;
			draw_cell(hg_area_left(&line, widths[i]), rows->columns[i].is_number, style,
				  hg_buf_span(&text));
			hg_area_left(&line, 1);
		}
	}
	hg_buf_fini(&text);
}

static bool move_to(struct hg_list_view *list, int64_t row)
{
	int64_t last = (int64_t)list->count - 1;

	list->cursor = HG_MAX(0, HG_MIN(row, last));
	list->is_held = (int64_t)list->cursor < last;
	return true;
}

static void sort_by_next(struct hg_list_view *list)
{
	for (size_t tried = 0; tried < list->column_count; tried++) {
		size_t next = list->sorted_by = (list->sorted_by + 1) % list->column_count;

		if (list->ends[next] > (next ? list->ends[next - 1] : 0))
			return;
	}
}

static void click(struct hg_list_view *list, int y, int x)
{
	size_t column = 0;

	if (y) {
		if (list->top + y <= list->count)
			move_to(list, (int64_t)list->top + y - 1);
		return;
	}
	while (column < list->column_count && x >= list->ends[column])
		column++;
	if (list->is_sortable && column < list->column_count) {
		list->descending = column == list->sorted_by && !list->descending;
		list->sorted_by = column;
	}
}

bool hg_list_view_key(struct hg_list_view *list, struct hg_key_event key)
{
	int64_t at = (int64_t)list->cursor, page = HG_MAX(list->area.rows - 1, 1);
	bool is_inside = hg_area_has(list->area, key.y, key.x);

	switch (key.code) {
	case HG_KEY_UP:
		return move_to(list, at - 1);
	case HG_KEY_DOWN:
		return move_to(list, at + 1);
	case HG_KEY_PAGE_UP:
		return move_to(list, at - page);
	case HG_KEY_PAGE_DOWN:
		return move_to(list, at + page);
	case HG_KEY_HOME:
		return move_to(list, 0);
	case HG_KEY_END:
		return move_to(list, INT64_MAX);
	case HG_KEY_WHEEL_UP:
		return is_inside && move_to(list, at - WHEEL_ROWS);
	case HG_KEY_WHEEL_DOWN:
		return is_inside && move_to(list, at + WHEEL_ROWS);
	case HG_KEY_CLICK:
		if (is_inside)
			click(list, key.y - list->area.y, key.x - list->area.x);
		return is_inside;
	case 's':
		if (list->is_sortable)
			sort_by_next(list);
		return list->is_sortable;
	case 'S':
		if (list->is_sortable)
			list->descending = !list->descending;
		return list->is_sortable;
	default:
		return false;
	}
}
