#include "tui/tabs/journal.h"

#include <inttypes.h>

struct drawing {
	const struct hg_journal *journal;
	const struct hg_journal_kind *kind;
	const struct hg_desk *desk;
};

uint64_t hg_journal_selected(const struct hg_journal *journal)
{
	return journal->list.cursor < journal->count ? journal->numbers[journal->list.cursor] : UINT64_MAX;
}

void hg_journal_put_player(struct hg_buf *out, const char *name, uint64_t player)
{
	if (name && name[0])
		hg_buf_add(out, hg_span_of(name));
	else
		hg_buf_printf(out, "#%" PRIu64, player);
}

static bool is_found(const struct drawing *drawing, uint64_t number, struct hg_buf *text)
{
	if (!drawing->desk->searches[drawing->desk->tab].text[0])
		return true;
	text->len = 0;
	for (size_t column = 0; column < drawing->kind->column_count; column++) {
		drawing->kind->cell(drawing->desk->board, number, column, text);
		hg_buf_add(text, hg_span_of(" "));
	}
	return hg_desk_finds(drawing->desk, hg_buf_span(text));
}

/* The cursor stays on its entry, and in its row, while older ones make way. */
static void gather(struct hg_journal *journal, const struct drawing *drawing, struct hg_board_range range)
{
	struct hg_list *list = &journal->list;
	uint64_t selected = hg_journal_selected(journal);
	size_t row = list->cursor - HG_MIN(list->top, list->cursor);
	struct hg_buf text = { 0 };
	const struct hg_input *search = &drawing->desk->searches[drawing->desk->tab];
	uint64_t searched_end = strcmp(search->text, journal->search.text) != 0 ? 0 : journal->searched_end;
	size_t old = 0, old_count = journal->count;

	journal->search = *search;
	journal->searched_end = range.end;
	journal->count = list->cursor = 0;
	for (uint64_t number = range.first; number < range.end; number++) {
		while (number < searched_end && old < old_count && journal->numbers[old] < number)
			old++;
		if (number < searched_end ? old == old_count || journal->numbers[old] != number
					  : !is_found(drawing, number, &text))
			continue;
		if (number <= selected)
			list->cursor = journal->count;
		journal->numbers[journal->count++] = number;
	}
	list->top = list->cursor - HG_MIN(row, list->cursor);
	hg_buf_fini(&text);
}

static unsigned cell(void *user, size_t row, size_t column, struct hg_buf *out)
{
	const struct drawing *drawing = user;

	return drawing->kind->cell(drawing->desk->board, drawing->journal->numbers[row], column, out);
}

void hg_journal_draw(struct hg_journal *journal, const struct hg_journal_kind *kind,
		     const struct hg_desk *desk, struct hg_board_range range, struct hg_area area)
{
	struct drawing drawing = { journal, kind, desk };

	gather(journal, &drawing, range);
	journal->list.is_tail = true;
	if (!journal->count) {
		hg_draw_hint(hg_draw_pane(area, true, "%s", kind->title),
			     range.first == range.end ? kind->when_empty
						      : "Nothing matches. / changes the search.");
		return;
	}

	struct hg_area below = hg_area_bottom(&area, area.rows < 10 ? 0 : HG_MIN(area.rows / 3, 9));
	struct hg_rows rows = { kind->columns, kind->column_count, journal->count, cell, &drawing };
	const char *state = journal->list.is_held ? " - End follows the latest" : "";

	if (journal->count < range.end - range.first)
		area = hg_draw_pane(area, true, "%s: %zu of %" PRIu64 "%s", kind->title, journal->count,
				    range.end - range.first, state);
	else
		area = hg_draw_pane(area, true, "%s: %zu%s", kind->title, journal->count, state);
	hg_list_draw(&journal->list, area, &rows, true);
	if (hg_journal_selected(journal) != UINT64_MAX)
		kind->detail(desk->board, hg_journal_selected(journal), below);
}
