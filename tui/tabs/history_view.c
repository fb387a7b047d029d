#include "tui/tabs/history_view.h"

#include <inttypes.h>

struct drawing {
	const struct hg_history_view *history;
	const struct hg_history_view_kind *kind;
	const struct hg_ui_state *ui;
};

uint64_t hg_history_view_selected(const struct hg_history_view *history)
{
	return history->list.cursor < history->count ? history->numbers[history->list.cursor] : UINT64_MAX;
}

void hg_history_view_put_player(struct hg_buf *out, const char *name, uint64_t player)
{
	if (name && name[0])
		hg_buf_add(out, hg_span_of(name));
	else
		hg_buf_printf(out, "#%" PRIu64, player);
}

static bool is_found(const struct drawing *drawing, uint64_t number, struct hg_buf *text)
{
	if (drawing->kind->is_listed && !drawing->kind->is_listed(drawing->ui->model, number))
		return false;
	if (!drawing->ui->searches[drawing->ui->tab].text[0])
		return true;
	text->len = 0;
	for (size_t column = 0; column < drawing->kind->column_count; column++) {
		drawing->kind->cell(drawing->ui->model, number, column, text);
		hg_buf_add(text, hg_span_of(" "));
	}
	return hg_ui_search_matches(drawing->ui, hg_buf_span(text));
}

/* Collects the entries that match the search. The cursor keeps its entry and its row as older entries are
 * dropped. */
static void gather(struct hg_history_view *history, const struct drawing *drawing,
		   struct hg_model_range range)
{
	struct hg_list_view *list = &history->list;
	uint64_t selected = hg_history_view_selected(history);
	size_t row = list->cursor - HG_MIN(list->top, list->cursor);
	struct hg_buf text = { 0 };
	const struct hg_line_editor *search = &drawing->ui->searches[drawing->ui->tab];
	uint64_t searched_end = strcmp(search->text, history->search.text) != 0 ? 0 : history->searched_end;
	size_t old = 0, old_count = history->count;

	history->search = *search;
	history->searched_end = range.end;
	history->count = list->cursor = 0;
	for (uint64_t number = range.first; number < range.end; number++) {
		while (number < searched_end && old < old_count && history->numbers[old] < number)
			old++;
		if (number < searched_end ? old == old_count || history->numbers[old] != number
					  : !is_found(drawing, number, &text))
			continue;
		if (number <= selected)
			list->cursor = history->count;
		history->numbers[history->count++] = number;
	}
	list->top = list->cursor - HG_MIN(row, list->cursor);
	hg_buf_fini(&text);
}

static unsigned cell(void *user, size_t row, size_t column, struct hg_buf *out)
{
	const struct drawing *drawing = user;

	return drawing->kind->cell(drawing->ui->model, drawing->history->numbers[row], column, out);
}

void hg_history_view_draw(struct hg_history_view *history, const struct hg_history_view_kind *kind,
			  const struct hg_ui_state *ui, struct hg_model_range range, struct hg_area area)
{
	struct drawing drawing = { history, kind, ui };
	bool is_searched = ui->searches[ui->tab].text[0];

	gather(history, &drawing, range);
	history->list.is_tail = true;
	if (!history->count) {
		hg_draw_hint(hg_draw_pane(area, true, "%s", kind->title),
			     range.first == range.end || !is_searched
				     ? kind->when_empty
				     : "Nothing matches. / changes the search.");
		return;
	}

	struct hg_area below = hg_area_bottom(&area, area.rows < 10 ? 0 : HG_MIN(area.rows / 3, 9));
	struct hg_table_rows rows = { kind->columns, kind->column_count, history->count, cell, &drawing };
	const char *state = history->list.is_held ? " - End follows the latest" : "";

	if (is_searched && history->count < range.end - range.first)
		area = hg_draw_pane(area, true, "%s: %zu of %" PRIu64 "%s", kind->title, history->count,
				    range.end - range.first, state);
	else
		area = hg_draw_pane(area, true, "%s: %zu%s", kind->title, history->count, state);
	hg_list_view_draw(&history->list, area, &rows, true);
	if (hg_history_view_selected(history) != UINT64_MAX)
		kind->detail(ui->model, hg_history_view_selected(history), below);
}
