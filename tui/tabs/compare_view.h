/* Two players side by side in the Entities tab: what differs above, and each one's entities below. */
#pragma once

#include <jansson.h>

#include "tui/tab.h"

/* Zeroed, it is closed. */
struct hg_compare_view {
	bool is_open;

	/* private */
	uint64_t player, other, generation;
	int64_t began_us, compared_us;
	json_t *rows;
	struct hg_buf note;
	struct hg_list_view list;
	struct hg_entity_list sides[2];
};

/* Opens it with the selected player and the next one, or goes on to the one after that. */
void hg_compare_view_next(struct hg_compare_view *view, struct hg_ui_state *ui);
void hg_compare_view_draw(struct hg_compare_view *view, struct hg_ui_state *ui, struct hg_area area);
void hg_compare_view_key(struct hg_compare_view *view, struct hg_ui_state *ui, struct hg_key_event key);
void hg_compare_view_close(struct hg_compare_view *view);
/* Appends the nearest player who sees an entity that the selected player lacks. */
void hg_compare_view_witness(const struct hg_ui_state *ui, const char *id_or_name, struct hg_buf *out);
