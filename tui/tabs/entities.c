/* The Entities tab: the table, and a pane with one entity's detail or the answer to "why?". */
#include "tui/tabs/entities.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "store/report.h"
#include "tui/tabs/compare_view.h"

enum { WIDE_COLUMNS = 150, TALL_ROWS = 30, PANE_COLUMNS = 76, WHEEL_ROWS = 3 };

struct entities {
	struct hg_entity_list table;
	struct hg_area pane; /* as it was last drawn */
	bool is_in_pane;
	int scroll, most_scroll;

	bool is_asking, is_prefilled, has_answer;
	struct hg_line_editor question;
	struct hg_buf answer;
	uint64_t answered_player;

	struct hg_compare_view compare;
};

static struct hg_area cut_pane(const struct entities *tab, struct hg_area *area)
{
	if (area->columns >= WIDE_COLUMNS)
		return hg_draw_divider(hg_area_right(area, HG_MIN(PANE_COLUMNS, area->columns * 2 / 5)));
	if (tab->is_in_pane && !tab->has_answer)
		return hg_area_bottom(area, area->rows * 4 / 5);
	if (tab->has_answer || area->rows >= TALL_ROWS)
		return hg_area_bottom(area, area->rows / 2);
	return (struct hg_area){ 0 };
}

/* Returns the y after its content. */
static int draw_content(struct entities *tab, const struct hg_ui_state *ui)
{
	struct hg_shown_entity entity;
	struct hg_buf label = { 0 };
	struct hg_area area;

	if (tab->has_answer) {
		area = hg_draw_pane(tab->pane, tab->is_in_pane, "Why %s? (Esc closes)", tab->question.text);
		return hg_draw_wrapped(area, -tab->scroll, HG_PLAIN, hg_buf_span(&tab->answer));
	}
	if (!hg_shown_entity(ui, ui->entity, &entity)) {
		hg_draw_hint(hg_draw_pane(tab->pane, tab->is_in_pane, "Detail"),
			     ui->entity == HG_NO_ENTITY ? "No entity is selected."
							: "The player does not see this entity. w asks why.");
		return -tab->scroll;
	}
	hg_put_entity_label(&label, &entity);
	area = hg_draw_pane(tab->pane, tab->is_in_pane, "Entity %d: %s", entity.id, hg_buf_text(&label));
	hg_buf_fini(&label);
	return hg_entity_detail_draw(ui, &entity, area, -tab->scroll);
}

static void draw_pane(struct entities *tab, const struct hg_ui_state *ui)
{
	int rows = draw_content(tab, ui) + tab->scroll;

	tab->most_scroll = HG_MAX(0, rows - (tab->pane.rows - 1));
	if (tab->scroll > tab->most_scroll) {
		tab->scroll = tab->most_scroll;
		hg_draw_fill(tab->pane, HG_PLAIN);
		draw_content(tab, ui);
	}
	if (tab->scroll < tab->most_scroll)
		hg_drawf(tab->pane, 0, tab->pane.columns - 12, HG_DIM, " %s %d more ", hg_glyph("↓", "v"),
			 tab->most_scroll - tab->scroll);
}

static void close_pane(struct entities *tab)
{
	if (tab->has_answer)
		tab->scroll = 0;
	tab->is_in_pane = tab->has_answer = false;
}

static void draw(void *state, struct hg_ui_state *ui, struct hg_area area)
{
	struct entities *tab = state;

	if (tab->compare.is_open) {
		hg_compare_view_draw(&tab->compare, ui, area);
		return;
	}
	if (tab->has_answer && tab->answered_player != ui->player)
		close_pane(tab);
	if (tab->is_asking)
		hg_line_editor_draw(&tab->question, hg_area_bottom(&area, 1),
				    "Why (id, name or X,Y,Z): ", true);
	tab->pane = cut_pane(tab, &area);
	hg_entity_list_draw(&tab->table, ui, area, !tab->is_in_pane);
	if (tab->pane.rows > 0)
		draw_pane(tab, ui);
}

static void ask(struct entities *tab, struct hg_ui_state *ui)
{
	close_pane(tab);
	tab->question = (struct hg_line_editor){ 0 };
	if (ui->entity != HG_NO_ENTITY)
		snprintf(tab->question.text, sizeof tab->question.text, "%" PRId64, ui->entity);
	tab->question.cursor = strlen(tab->question.text);
	tab->is_asking = tab->is_prefilled = ui->is_typing = true;
}

static void answer(struct entities *tab, struct hg_ui_state *ui)
{
	const struct hg_shadow *shadow = hg_ui_shadow(ui);
	struct hg_span subject = hg_text_trim(hg_span_of(tab->question.text));
	char text[sizeof tab->question.text];

	if (!shadow)
		snprintf(ui->notice, sizeof ui->notice, "There is no player whose view could be explained.");
	if (!shadow || !subject.len)
		return;
	snprintf(text, sizeof text, "%.*s", HG_SPAN_ARG(subject));
	tab->answer.len = 0;
	tab->scroll = 0;
	hg_report_why(shadow, text, &tab->answer);
	hg_compare_view_witness(ui, text, &tab->answer);
	tab->has_answer = tab->is_in_pane = true;
	tab->answered_player = ui->player;
}

static void type(struct entities *tab, struct hg_ui_state *ui, struct hg_key_event key)
{
	if (key.code == HG_KEY_ENTER || key.code == HG_KEY_ESCAPE) {
		tab->is_asking = ui->is_typing = false;
		if (key.code == HG_KEY_ENTER)
			answer(tab, ui);
		return;
	}
	/* The prefilled id is a suggestion, which typing replaces. */
	if (tab->is_prefilled && key.code >= ' ' && key.code < HG_KEY_UP)
		tab->question = (struct hg_line_editor){ 0 };
	tab->is_prefilled = false;
	hg_line_editor_key(&tab->question, key);
}

static void scroll_pane(struct entities *tab, int code)
{
	int page = HG_MAX(1, tab->pane.rows - 2);
	const int steps[][2] = {
		{ HG_KEY_UP, -1 },
		{ HG_KEY_DOWN, 1 },
		{ HG_KEY_WHEEL_UP, -WHEEL_ROWS },
		{ HG_KEY_WHEEL_DOWN, WHEEL_ROWS },
		{ HG_KEY_PAGE_UP, -page },
		{ HG_KEY_PAGE_DOWN, page },
		{ HG_KEY_HOME, -tab->scroll },
		{ HG_KEY_END, tab->most_scroll },
	};

	for (size_t i = 0; i < HG_COUNT(steps); i++)
		if (steps[i][0] == code)
			tab->scroll = HG_MAX(0, HG_MIN(tab->most_scroll, tab->scroll + steps[i][1]));
}

static void take_key(void *state, struct hg_ui_state *ui, struct hg_key_event key)
{
	struct entities *tab = state;
	bool is_mouse = key.code >= HG_KEY_CLICK;

	if (tab->is_asking) {
		type(tab, ui, key);
	} else if (key.code == 'c') {
		hg_compare_view_next(&tab->compare, ui);
	} else if (tab->compare.is_open) {
		hg_compare_view_key(&tab->compare, ui, key);
	} else if (key.code == 'w') {
		ask(tab, ui);
	} else if (key.code == HG_KEY_ESCAPE || key.code == HG_KEY_LEFT ||
		   (key.code == HG_KEY_ENTER && tab->is_in_pane)) {
		close_pane(tab);
	} else if (key.code == HG_KEY_ENTER || key.code == HG_KEY_RIGHT) {
		tab->is_in_pane = true;
	} else if (is_mouse ? hg_area_has(tab->pane, key.y, key.x) : tab->is_in_pane) {
		tab->is_in_pane |= key.code == HG_KEY_CLICK;
		scroll_pane(tab, key.code);
	} else if (hg_entity_list_key(&tab->table, ui, key)) {
		close_pane(tab);
		tab->scroll = 0;
	}
}

static void fini(void *state)
{
	hg_buf_fini(&((struct entities *)state)->answer);
	hg_compare_view_close(&((struct entities *)state)->compare);
}

static const struct hg_key_binding bindings[] = {
	{ "Enter", "detail", "Go to the entity's detail, to scroll it, and back", HG_IN_BAR },
	{ "w", "why", "Ask why the player does or does not see an entity or a block", HG_IN_BAR },
	{ "s S", "sort", "Sort by the next column; reverse the order", HG_IN_BAR },
	{ "c", "compare", "Show another player side by side, and then the next", HG_IN_BAR },
	{ "Esc", "back", "Leave the detail, or close the answer", HG_IN_HELP },
	{ 0 },
};

const struct hg_tab hg_entities_tab = {
	.name = "Entities",
	.bindings = bindings,
	.is_searchable = true,
	.state_bytes = sizeof(struct entities),
	.draw = draw,
	.key = take_key,
	.fini = fini,
};
