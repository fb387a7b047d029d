#include <stdlib.h>

#include "base/text.h"
#include "filters/conn.h"
#include "tui/tabs/packets.h"

#define PROMPT "Filter: "

/* A problem reads "NAME:LINE:COLUMN: words", and its column counts characters. */
static void keep_problem(struct hg_filter_bar *bar, const char *problem)
{
	const char *text = bar->input.text;
	char *words;
	unsigned long column = strtoul(strchr(strchr(problem, ':') + 1, ':') + 1, &words, 10);

	for (; text[bar->error_at]; bar->error_at++)
		if ((text[bar->error_at] & 0xc0) != 0x80 && column-- <= 1)
			break;
	hg_error_set(&bar->error, "%s", words + strspn(words, ": "));
}

/* On failure the old selector stays. */
static bool apply(struct hg_filter_bar *bar, const struct hg_catalog *catalog)
{
	struct hg_problems problems = { 0 };
	struct hg_selector *selector = NULL;

	bar->error.text[0] = '\0';
	bar->error_at = 0;
	if (hg_text_trim(hg_span_of(bar->input.text)).len)
		selector = hg_selector_new(bar->input.text, "filter", catalog, &problems);
	if (problems.count)
		keep_problem(bar, problems.lines[0]);
	else if (hg_selector_needs_store(selector))
		hg_error_set(&bar->error, "the store of a past packet is not kept; use `hygate read -Y`");
	hg_problems_fini(&problems);
	if (bar->error.text[0]) {
		hg_selector_free(selector);
		return false;
	}
	hg_selector_free(bar->selector);
	bar->selector = selector;
	bar->applied = bar->input;
	return true;
}

void hg_filter_bar_clear(struct hg_filter_bar *bar)
{
	hg_selector_free(bar->selector);
	*bar = (struct hg_filter_bar){ 0 };
}

void hg_filter_bar_rebuild(struct hg_filter_bar *bar, const struct hg_ui_state *ui)
{
	struct hg_filter_bar fresh = { .input = bar->applied };

	if (!apply(&fresh, ui->model->catalog)) {
		bar->input = fresh.input;
		bar->error = fresh.error;
		bar->error_at = fresh.error_at;
	}
	hg_selector_free(bar->selector);
	bar->selector = fresh.selector;
	bar->applied = fresh.applied;
}

static struct hg_completion complete(const struct hg_filter_bar *bar, const struct hg_ui_state *ui)
{
	const struct hg_model_player *player = hg_model_player(ui->model, ui->player);
	const struct hg_schema *schema = player ? player->conn->schema : NULL;
	struct hg_completion completion;

	hg_completion_find(&completion, schema ? schema : hg_catalog_newest(ui->model->catalog), &bar->input);
	return completion;
}

bool hg_filter_bar_key(struct hg_filter_bar *bar, struct hg_ui_state *ui, struct hg_key_event key)
{
	if (key.code == HG_KEY_ENTER) {
		ui->is_typing = !apply(bar, ui->model->catalog);
		return !ui->is_typing;
	}
	bar->error.text[0] = '\0';
	if (key.code == HG_KEY_ESCAPE) {
		bar->input = bar->applied;
		ui->is_typing = false;
	} else if (key.code == HG_KEY_TAB) {
		struct hg_completion completion = complete(bar, ui);

		hg_completion_apply(&completion, &bar->input);
	} else {
		hg_line_editor_key(&bar->input, key);
	}
	return false;
}

static void draw_error(const struct hg_filter_bar *bar, int text_x, struct hg_area *area)
{
	struct hg_span words = hg_span_of(bar->error.text);
	int x = text_x + hg_text_cells(hg_span(bar->input.text, bar->error_at));

	x = hg_drawf(*area, 0, HG_MAX(0, HG_MIN(x, area->columns - 1)), HG_RED | HG_BOLD, "^ ");
	if (x + hg_text_cells(words) <= area->columns) {
		hg_draw(hg_area_top(area, 1), 0, x, HG_RED | HG_BOLD, words);
		return;
	}
	hg_area_top(area, hg_draw_wrapped(*area, 1, HG_RED | HG_BOLD, words));
}

static void draw_candidates(const struct hg_filter_bar *bar, const struct hg_ui_state *ui, struct hg_area row)
{
	struct hg_completion completion = complete(bar, ui);
	int x = (int)strlen(PROMPT);

	if (!completion.count)
		hg_drawf(row, 0, x, HG_DIM, "%s",
			 bar->input.text[0]
				 ? "Enter applies, Tab completes a name, Esc cancels"
				 : "Such as: not Ping, packet.size > 500, message contains \"hi\"");
	for (size_t i = 0; i < completion.count; i++) {
		if (i && x + hg_text_cells(hg_span_of(completion.names[i])) + 5 > row.columns) {
			hg_drawf(row, 0, x, HG_DIM, "...");
			break;
		}
		x = hg_drawf(row, 0, x, HG_CYAN, "%s  ", completion.names[i]);
	}
}

void hg_filter_bar_draw(const struct hg_filter_bar *bar, const struct hg_ui_state *ui, struct hg_area *area)
{
	if (!ui->is_typing && !bar->selector && !bar->error.text[0])
		return;

	int text_x = hg_line_editor_draw(&bar->input, hg_area_top(area, 1), PROMPT, ui->is_typing);

	if (bar->error.text[0])
		draw_error(bar, text_x, area);
	else if (ui->is_typing)
		draw_candidates(bar, ui, hg_area_top(area, 1));
}
