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
static void draw_labels(struct hg_chrome *chrome, enum hg_tab_id shown, struct hg_area *row)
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
		chrome->labels[i] = hg_area_left(row, x + 1);
	}
}

/* At the right end of the row, if it fits there. */
static bool draw_source_title(const struct hg_source *source, struct hg_area row)
{
	int x = row.columns - cells_of(source->title);

	if (x >= 2)
		hg_draw(row, 0, x, HG_DIM, hg_span_of(source->title));
	return x >= 2;
}

/* Returns whether the source's title found room. */
static bool draw_title(struct hg_chrome *chrome, const struct hg_desk *desk, struct hg_area row)
{
	const struct hg_board_player *player = hg_board_player(desk->board, desk->player);

	draw_labels(chrome, desk->tab, &row);
	if (player) {
		int x = hg_drawf(row, 0, 0, HG_DIM, "%s", hg_glyph("│", "|"));

		x = *player->conn->name ? hg_drawf(row, 0, x + 1, HG_BOLD, "%s", player->conn->name)
					: hg_drawf(row, 0, x + 1, HG_BOLD, "#%" PRIu64, player->id);
		if (x > row.columns)
			hg_draw(row, 0, row.columns - 1, HG_BOLD, hg_span_of(hg_glyph("…", "~")));
		hg_area_left(&row, hg_drawf(row, 0, x, HG_DIM, "%s", player->is_gone ? " (left)" : ""));
	}
	return draw_source_title(desk->source, row);
}

static int draw_totals(const struct hg_board *board, struct hg_area row, int x)
{
	uint64_t findings = board->findings.end - board->findings.first;
	size_t online = 0;

	for (size_t i = 0; i < board->player_count; i++)
		online += !board->players[i]->is_gone;
	x = hg_drawf(row, 0, x, HG_DIM, "%zu online", online);
	if (findings)
		x = hg_drawf(row, 0, x + 2, HG_YELLOW, "%" PRIu64 " finding%s", findings,
			     findings == 1 ? "" : "s");
	if (board->lost)
		x = hg_drawf(row, 0, x + 2, HG_YELLOW, "%" PRIu64 " records skipped", board->lost);
	return x;
}

static void draw_status(const struct hg_chrome *chrome, const struct hg_desk *desk, struct hg_area row,
			bool with_title)
{
	const struct hg_input *search = &desk->searches[desk->tab];
	const char *trouble = desk->source->trouble;
	int x = 0;

	if (chrome->is_searching) {
		hg_input_draw(search, row, "/", true);
		return;
	}
	if (*desk->notice)
		x = hg_drawf(row, 0, x, HG_YELLOW | HG_BOLD, "%s  ", desk->notice);
	if (*search->text)
		x = hg_drawf(row, 0, x, HG_CYAN | HG_BOLD, "/%s  ", search->text);
	if (*trouble)
		x = hg_drawf(row, 0, x, HG_RED | HG_BOLD, "%s", trouble);
	else if (!*desk->notice)
		x = draw_totals(desk->board, row, x);
	hg_area_left(&row, x);
	if (with_title)
		draw_source_title(desk->source, row);
}

/* Whole, or not at all. */
static void offer(struct hg_area *row, const char *keys, const char *does)
{
	if (cells_of(keys) + 1 + cells_of(does) > row->columns)
		return;

	int x = hg_draw(*row, 0, 0, HG_CYAN | HG_BOLD, hg_span_of(keys));

	hg_area_left(row, hg_draw(*row, 0, x + 1, HG_PLAIN, hg_span_of(does)) + 2);
}

static void offer_tab_keys(const struct hg_desk *desk, struct hg_area *row)
{
	const struct hg_tab *tab = hg_tabs[desk->tab];
	const struct hg_playback *playback = desk->source->playback;

	if (playback)
		offer(row, "Space", playback->is_paused ? "play " : "pause");
	if (*desk->searches[desk->tab].text)
		offer(row, "Esc", "show all");
	for (const struct hg_binding *binding = tab->bindings; binding && binding->keys; binding++)
		if (binding->offer == HG_IN_BAR || (binding->offer == HG_IN_LIVE_BAR && desk->source->act))
			offer(row, binding->keys, binding->does);
	if (tab->is_searchable)
		offer(row, "/", "filter");
	if (playback) {
		offer(row, "b f", "seek");
		offer(row, ", .", "step");
		offer(row, "( )", "speed");
	}
	if (desk->board->player_count > 1)
		offer(row, "[ ]", "player");
	offer(row, "Tab", "next tab");
}

static void draw_keys(const struct hg_chrome *chrome, const struct hg_desk *desk, struct hg_area row)
{
	if (chrome->is_helping) {
		offer(&row, hg_glyph("↑ ↓", "j k"), "scroll");
		offer(&row, "Esc", "close");
		offer(&row, "q", "quit");
	} else if (chrome->is_searching || desk->is_typing) {
		offer(&row, "Enter", "accept");
		offer(&row, "Esc", "cancel");
	} else {
		struct hg_area end = hg_area_right(&row, cells_of("? help  q quit"));

		offer(&end, "?", "help");
		offer(&end, "q", "quit");
		hg_area_right(&row, 2);
		offer_tab_keys(desk, &row);
	}
}

struct hg_area hg_chrome_draw(struct hg_chrome *chrome, const struct hg_desk *desk, struct hg_area screen)
{
	bool has_title = draw_title(chrome, desk, hg_area_top(&screen, 1));

	draw_keys(chrome, desk, hg_area_bottom(&screen, 1));
	draw_status(chrome, desk, hg_area_bottom(&screen, 1), !has_title);
	if (desk->source->playback)
		hg_time_bar_draw(chrome, desk->source->playback, hg_area_bottom(&screen, 1));
	return screen;
}
