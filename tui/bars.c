#include "tui/bars.h"

#include <inttypes.h>

enum { LEAST_NAME_CELLS = 10 };

const struct hg_tab *const hg_tabs[HG_TABS] = {
	[HG_TAB_PLAYERS] = &hg_players_tab,
	[HG_TAB_ENTITIES] = &hg_entities_tab,
	[HG_TAB_MAP] = &hg_map_tab,
	[HG_TAB_PACKETS] = &hg_packets_tab,
	[HG_TAB_CHAT] = &hg_chat_tab,
	[HG_TAB_FINDINGS] = &hg_findings_tab,
	[HG_TAB_STATISTICS] = &hg_statistics_tab,
};

static int cells_of(const char *text)
{
	return hg_text_cells(hg_span_of(text));
}

/* As room runs out the labels lose their padding, and then the other tabs their names. */
static void draw_labels(struct hg_bars *bars, enum hg_tab_id shown, struct hg_area *row)
{
	int spare = row->columns - LEAST_NAME_CELLS;

	for (int i = 0; i < HG_TABS; i++)
		spare -= cells_of(hg_tabs[i]->name) + cells_of("1 ") + 1;

	const char *pad = spare >= 4 * HG_TABS ? " " : "";

	for (int i = 0; i < HG_TABS; i++) {
		bool is_shown = i == (int)shown;
		unsigned mark = is_shown ? HG_CYAN | HG_REVERSE | HG_BOLD : HG_PLAIN;
		int x = hg_drawf(*row, 0, 0, mark | HG_CYAN | HG_BOLD, "%s%d", pad, i + 1);

		if (is_shown || spare >= 0)
			x = hg_drawf(*row, 0, x, mark, " %s%s", hg_tabs[i]->name, pad);
		bars->labels[i] = hg_area_left(row, x + 1);
	}
}

/* Draws the source's title at the right end of the row, if it fits there. */
static bool draw_source_title(const struct hg_source *source, struct hg_area row)
{
	int x = row.columns - cells_of(source->title);

	if (x >= 2)
		hg_draw(row, 0, x, HG_DIM, hg_span_of(source->title));
	return x >= 2;
}

/* Returns whether the source's title found room. */
static bool draw_title(struct hg_bars *bars, const struct hg_ui_state *ui, struct hg_area row)
{
	const struct hg_model_player *player = hg_model_player(ui->model, ui->player);

	draw_labels(bars, ui->tab, &row);
	if (player) {
		int x = hg_drawf(row, 0, 0, HG_DIM, "%s", hg_glyph("│", "|"));

		x = *player->conn->name ? hg_drawf(row, 0, x + 1, HG_BOLD, "%s", player->conn->name)
					: hg_drawf(row, 0, x + 1, HG_BOLD, "#%" PRIu64, player->id);
		if (x > row.columns)
			hg_draw(row, 0, row.columns - 1, HG_BOLD, hg_span_of(hg_glyph("…", "~")));
		hg_area_left(&row, hg_drawf(row, 0, x, HG_DIM, "%s", player->is_gone ? " (left)" : ""));
	}
	return draw_source_title(ui->source, row);
}

static int draw_totals(const struct hg_model *model, struct hg_area row, int x)
{
	uint64_t findings = model->findings.end - model->findings.first;
	size_t online = 0;

	for (size_t i = 0; i < model->player_count; i++)
		online += !model->players[i]->is_gone;
	x = hg_drawf(row, 0, x, HG_DIM, "%zu online", online);
	if (findings)
		x = hg_drawf(row, 0, x + 2, HG_YELLOW, "%" PRIu64 " finding%s", findings,
			     findings == 1 ? "" : "s");
	if (model->lost)
		x = hg_drawf(row, 0, x + 2, HG_YELLOW, "%" PRIu64 " records skipped", model->lost);
	return x;
}

static void draw_status(const struct hg_bars *bars, const struct hg_ui_state *ui, struct hg_area row,
			bool with_title)
{
	const struct hg_line_editor *search = &ui->searches[ui->tab];
	const char *warning = ui->source->warning;
	int x = 0;

	if (bars->is_searching) {
		hg_line_editor_draw(search, row, "/", true);
		return;
	}
	if (*ui->notice)
		x = hg_drawf(row, 0, x, HG_YELLOW | HG_BOLD, "%s  ", ui->notice);
	if (*search->text)
		x = hg_drawf(row, 0, x, HG_CYAN | HG_BOLD, "/%s  ", search->text);
	if (*warning)
		x = hg_drawf(row, 0, x, HG_RED | HG_BOLD, "%s", warning);
	else if (!*ui->notice)
		x = draw_totals(ui->model, row, x);
	hg_area_left(&row, x);
	if (with_title)
		draw_source_title(ui->source, row);
}

/* Adds a key and its meaning to the key bar, unless they would be cut off. */
static void offer(struct hg_area *row, const char *keys, const char *does)
{
	if (cells_of(keys) + 1 + cells_of(does) > row->columns)
		return;

	int x = hg_draw(*row, 0, 0, HG_CYAN | HG_BOLD, hg_span_of(keys));

	hg_area_left(row, hg_draw(*row, 0, x + 1, HG_PLAIN, hg_span_of(does)) + 2);
}

static void offer_tab_keys(const struct hg_ui_state *ui, struct hg_area *row)
{
	const struct hg_tab *tab = hg_tabs[ui->tab];
	const struct hg_playback_status *playback = ui->source->playback;

	if (playback)
		offer(row, "Space", playback->is_paused ? "play " : "pause");
	if (*ui->searches[ui->tab].text)
		offer(row, "Esc", "show all");
	for (const struct hg_key_binding *binding = tab->bindings; binding && binding->keys; binding++)
		if (binding->offer == HG_IN_BAR || (binding->offer == HG_IN_LIVE_BAR && ui->source->act))
			offer(row, binding->keys, binding->does);
	if (tab->is_searchable)
		offer(row, "/", "filter");
	if (playback) {
		offer(row, "b f", "seek");
		offer(row, ", .", "step");
		offer(row, "( )", "speed");
	}
	if (ui->model->player_count > 1)
		offer(row, "[ ]", "player");
	offer(row, "Tab", "next tab");
}

static void draw_keys(const struct hg_bars *bars, const struct hg_ui_state *ui, struct hg_area row)
{
	if (bars->is_help_open) {
		offer(&row, hg_glyph("↑ ↓", "j k"), "scroll");
		offer(&row, "Esc", "close");
		offer(&row, "q", "quit");
	} else if (bars->is_searching || ui->is_typing) {
		offer(&row, "Enter", "accept");
		offer(&row, "Esc", "cancel");
	} else {
		struct hg_area end = hg_area_right(&row, cells_of("? help  q quit"));

		offer(&end, "?", "help");
		offer(&end, "q", "quit");
		hg_area_right(&row, 2);
		offer_tab_keys(ui, &row);
	}
}

struct hg_area hg_bars_draw(struct hg_bars *bars, const struct hg_ui_state *ui, struct hg_area screen)
{
	bool has_title = draw_title(bars, ui, hg_area_top(&screen, 1));

	draw_keys(bars, ui, hg_area_bottom(&screen, 1));
	draw_status(bars, ui, hg_area_bottom(&screen, 1), !has_title);
	if (ui->source->playback)
		hg_time_bar_draw(bars, ui->source->playback, hg_area_bottom(&screen, 1));
	return screen;
}
