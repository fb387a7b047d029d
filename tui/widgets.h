/* Key events, and the list view and the line editor that the tabs share. Both are ready when zeroed. */
#pragma once

#include "tui/screen.h"

/* A key is a character, or one of these. Where no text is being typed, j k h l g G come as the arrows, Home
 * and End. */
enum {
	HG_KEY_UP = 0x110000,
	HG_KEY_DOWN,
	HG_KEY_LEFT,
	HG_KEY_RIGHT,
	HG_KEY_PAGE_UP,
	HG_KEY_PAGE_DOWN,
	HG_KEY_HOME,
	HG_KEY_END,
	HG_KEY_ENTER,
	HG_KEY_ESCAPE,
	HG_KEY_TAB,
	HG_KEY_BACK_TAB,
	HG_KEY_BACKSPACE,
	HG_KEY_DELETE,
	HG_KEY_CLICK,
	HG_KEY_WHEEL_UP,
	HG_KEY_WHEEL_DOWN,
};

struct hg_key_event {
	int code;
	int y, x; /* on the screen, for the mouse */
};

struct hg_table_column {
	const char *title;
	int cells, most_cells; /* it grows to most_cells, if that is more and there is room */
	int need;              /* in a narrow area the columns with the highest number go first; 0 stays */
	bool is_number;        /* aligned to the right */
};

struct hg_table_rows {
	const struct hg_table_column *columns;
	size_t column_count, count;
	/* Appends the text of a visible cell, and returns its style. */
	unsigned (*cell)(void *user, size_t row, size_t column, struct hg_buf *out);
	void *user;
};

struct hg_list_view {
	size_t cursor, top;
	/* For a list that grows at its end: the cursor keeps to the last row until a key moves it off, and
	 * again once one moves it there. */
	bool is_tail, is_held;
	/* For a list that its owner sorts: s and S, or a click on a title, change these, and the title has an
	 * arrow. */
	bool is_sortable, descending;
	size_t sorted_by;

	/* private, from the latest drawing */
	struct hg_area area;
	size_t count, column_count;
	int ends[16];
};

/* A row of titles, then the rows. At most 16 columns. */
void hg_list_view_draw(struct hg_list_view *list, struct hg_area area, const struct hg_table_rows *rows,
		       bool has_focus);
/* Returns whether the list used the key: up, down, the pages, Home, End, sorting, or the mouse within it. */
bool hg_list_view_key(struct hg_list_view *list, struct hg_key_event key);

struct hg_line_editor {
	char text[512];
	size_t cursor; /* in bytes */
};

/* One row, scrolled so that the cursor shows. Returns the x of the text's first byte, which may be negative.
 */
int hg_line_editor_draw(const struct hg_line_editor *input, struct hg_area area, const char *prompt,
			bool has_focus);
/* Returns whether the editor used the key: characters, left, right, Home, End, Backspace, Delete, Ctrl-U or
 * Ctrl-W. */
bool hg_line_editor_key(struct hg_line_editor *input, struct hg_key_event key);
