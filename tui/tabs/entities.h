/* What the tabs that show entities share. */
#pragma once

#include "store/entities/entities.h"
#include "tui/tab.h"

/* One of the selected player's entities, valid until the next record. */
struct hg_shown_entity {
	struct hg_ref ref;
	struct hg_entity it; /* their own has the player's name */
	int32_t id;
	bool is_own;
	const char *state;      /* "" if it is not known */
	double speed, distance; /* NaN if they are not known */
};

/* By rising id. The caller frees the array. */
struct hg_shown_entity *hg_shown_entities(const struct hg_ui_state *ui, size_t *count);
/* False if the selected player has no such entity. */
bool hg_shown_entity(const struct hg_ui_state *ui, int64_t id, struct hg_shown_entity *out);
/* Its name, or else its model, or else its id. */
void hg_put_entity_label(struct hg_buf *out, const struct hg_shown_entity *entity);
/* At most 9 cells, whatever the value. */
void hg_put_coordinate(struct hg_buf *out, double value);

/* Every component, from row y on, which is negative once it is scrolled. Returns the y after them. */
int hg_entity_detail_draw(const struct hg_ui_state *ui, const struct hg_shown_entity *entity,
			  struct hg_area area, int y);
