/* One of the board's histories as a table that follows its end and can be searched, over a pane for the
 * selected entry. Zeroed, it is ready. */
#pragma once

#include "tui/tab.h"

struct hg_journal {
	struct hg_list list;
	/* The entries that the search found at the latest drawing. */
	uint64_t numbers[HG_BOARD_CHAT_LINES + HG_BOARD_FINDINGS];
	size_t count;
	struct hg_input search; /* that search, and where it ended */
	uint64_t searched_end;
};

struct hg_journal_kind {
	const char *title, *when_empty;
	const struct hg_column *columns;
	size_t column_count;
	/* As in hg_rows. The search looks at every cell. */
	unsigned (*cell)(const struct hg_board *board, uint64_t number, size_t column, struct hg_buf *out);
	void (*detail)(const struct hg_board *board, uint64_t number, struct hg_area area);
};

void hg_journal_draw(struct hg_journal *journal, const struct hg_journal_kind *kind,
		     const struct hg_desk *desk, struct hg_board_range range, struct hg_area area);
/* The selected entry's number, which the board may have dropped since; or UINT64_MAX. */
uint64_t hg_journal_selected(const struct hg_journal *journal);
/* Appends a player's name, or while there is none, their number. */
void hg_journal_put_player(struct hg_buf *out, const char *name, uint64_t player);
