/* One of the model's histories as a table that follows its end and can be searched, over a pane for the
 * selected entry. Zeroed, it is ready. */
#pragma once

#include "tui/tab.h"

struct hg_history_view {
	struct hg_list_view list;
	/* The entries that the search found at the latest drawing. */
	uint64_t numbers[HG_MODEL_CHAT_LINES + HG_MODEL_FINDINGS];
	size_t count;
	struct hg_line_editor search; /* that search, and where it ended */
	uint64_t searched_end;
};

struct hg_history_view_kind {
	const char *title, *when_empty;
	const struct hg_table_column *columns;
	size_t column_count;
	/* As in hg_table_rows. The search looks at every cell. */
	unsigned (*cell)(const struct hg_model *model, uint64_t number, size_t column, struct hg_buf *out);
	void (*detail)(const struct hg_model *model, uint64_t number, struct hg_area area);
	/* Optional. Its owner sets searched_end to 0 when it gives another. */
	bool (*is_listed)(const struct hg_model *model, uint64_t number);
};

void hg_history_view_draw(struct hg_history_view *history, const struct hg_history_view_kind *kind,
			  const struct hg_ui_state *ui, struct hg_model_range range, struct hg_area area);
/* The selected entry's number, which the model may have dropped since; or UINT64_MAX. */
uint64_t hg_history_view_selected(const struct hg_history_view *history);
/* Appends a player's name, or while there is none, their number. */
void hg_history_view_put_player(struct hg_buf *out, const char *name, uint64_t player);
