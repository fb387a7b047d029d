/* What surrounds a tab: the title row, the status row, the key bar, a replay's time bar, and the help. */
#pragma once

#include "tui/tab.h"

extern const struct hg_tab *const hg_tabs[HG_TABS];

/* The state of the bars and the help. It is ready when zeroed. */
struct hg_bars {
	bool is_searching, is_help_open;
	int help_top;

	/* private, from the latest drawing */
	struct hg_area labels[HG_TABS], track;
	int help_rows;
};

/* Returns what is left for the tab or the help. */
struct hg_area hg_bars_draw(struct hg_bars *bars, const struct hg_ui_state *ui, struct hg_area screen);

void hg_help_draw(struct hg_bars *bars, const struct hg_ui_state *ui, struct hg_area area);
/* Scrolls or closes the help. */
void hg_help_key(struct hg_bars *bars, struct hg_key_event key);

/* These two are for a replay only. */
void hg_time_bar_draw(struct hg_bars *bars, const struct hg_playback_status *playback, struct hg_area row);
/* Returns whether the key was one of the replay's, or a click on the time bar. */
bool hg_time_bar_key(const struct hg_bars *bars, struct hg_ui_state *ui, struct hg_key_event key);
