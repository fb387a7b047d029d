#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "tui/tabs/entities.h"

enum { ID, NAME, MODEL, X, Y, Z, SPEED, DISTANCE, HEALTH, STATE, RATE, COLUMNS };
enum { BAR_CELLS = 5, LABEL_BYTES = 256 };

static const struct hg_table_column columns[COLUMNS] = {
	[ID] = { "ID", 7, 8, 1, true },
	[NAME] = { "Name", 12, 28, 0, false },
	[MODEL] = { "Model", 12, 24, 5, false },
	[X] = { "X", 8, 9, 0, true },
	[Y] = { "Y", 6, 9, 0, true },
	[Z] = { "Z", 8, 9, 0, true },
	[SPEED] = { "Speed", 6, 0, 4, true },
	[DISTANCE] = { "Dist", 5, 7, 3, true },
	[HEALTH] = { "Health", BAR_CELLS + 4, 0, 2, false },
	[STATE] = { "State", 18, 0, 0, false },
	[RATE] = { "Upd/s", 6, 0, 6, true },
};

static bool read_entity(const struct hg_ui_state *ui, struct hg_ref ref, const double *eye,
			struct hg_shown_entity *out)
{
	const struct hg_shadow *shadow = hg_ui_shadow(ui);
	struct hg_entity it;

	if (!hg_entity_read(shadow, ref, &it))
		return false;
	*out = (struct hg_shown_entity){
		.ref = ref,
		.it = it,
		.id = it.networked->id,
		.is_own = it.networked->id == hg_entities_own_id(shadow),
		.state = it.movement ? hg_movement_state(shadow, it.movement->flags) : "",
		.speed = it.position ? hg_transform_speed(shadow, it.transform) : NAN,
		.distance = it.position && eye ? hg_distance(it.position, eye) : NAN,
	};
	if (out->is_own)
		out->it.name = hg_span_of(hg_model_player(ui->model, ui->player)->conn->name);
	return true;
}

static const double *own_position(const struct hg_shadow *shadow)
{
	struct hg_entity own;

	hg_entity_read(shadow, hg_entities_own(shadow), &own);
	return own.position;
}

bool hg_shown_entity(const struct hg_ui_state *ui, int64_t id, struct hg_shown_entity *out)
{
	const struct hg_shadow *shadow = hg_ui_shadow(ui);

	return shadow && id >= INT32_MIN && id <= INT32_MAX &&
	       read_entity(ui, hg_entities_find(shadow, (int32_t)id), own_position(shadow), out);
}

struct hg_shown_entity *hg_shown_entities(const struct hg_ui_state *ui, size_t *count)
{
	const struct hg_shadow *shadow = hg_ui_shadow(ui);
	size_t known = 0;
	struct hg_ref *refs = shadow ? hg_entities_sorted(shadow, &known) : NULL;
	const double *eye = shadow ? own_position(shadow) : NULL;
	struct hg_shown_entity *all = hg_alloc(known + 1, sizeof *all);

	*count = 0;
	for (size_t i = 0; i < known; i++)
		*count += read_entity(ui, refs[i], eye, &all[*count]);
	free(refs);
	return all;
}

static struct hg_span label_of(const struct hg_shown_entity *entity)
{
	return hg_utf8_cut(entity->it.name.len ? entity->it.name : entity->it.model, LABEL_BYTES);
}

void hg_put_entity_label(struct hg_buf *out, const struct hg_shown_entity *entity)
{
	if (label_of(entity).len)
		hg_buf_add(out, label_of(entity));
	else
		hg_buf_printf(out, "#%d", entity->id);
}

void hg_put_coordinate(struct hg_buf *out, double value)
{
	hg_buf_printf(out, fabs(value) < 1e5 ? "%.1f" : fabs(value) < 1e7 ? "%.0f" : "%.0e", value);
}

/* NaN where it is not known. */
static double number_in(const struct hg_shown_entity *entity, size_t column)
{
	switch (column) {
	case X:
	case Y:
	case Z:
		return entity->it.position ? entity->it.position[column - X] : NAN;
	case SPEED:
		return entity->speed;
	case DISTANCE:
		return entity->distance;
	case HEALTH:
		return entity->it.has_health ? entity->it.health : NAN;
	case RATE:
		return entity->it.networked->updates_per_s;
	default:
		return entity->is_own ? -INFINITY : (double)entity->id;
	}
}

static struct hg_span text_in(const struct hg_shown_entity *entity, size_t column)
{
	return column == NAME    ? label_of(entity)
	       : column == MODEL ? hg_utf8_cut(entity->it.model, LABEL_BYTES)
				 : hg_span_of(entity->state);
}

static int compare_texts(struct hg_span a, struct hg_span b)
{
	size_t common = HG_MIN(a.len, b.len);
	int order = common ? strncasecmp((const char *)a.p, (const char *)b.p, common) : 0;

	return order ? order : (a.len > b.len) - (a.len < b.len);
}

/* Unknown values sort last in both directions. */
static int compare(const void *left, const void *right, void *user)
{
	const struct hg_shown_entity *a = left, *b = right;
	const struct hg_list_view *list = user;
	size_t by = list->sorted_by;
	int order, unknown;

	if (by == NAME || by == MODEL || by == STATE) {
		unknown = !text_in(a, by).len - !text_in(b, by).len;
		order = compare_texts(text_in(a, by), text_in(b, by));
	} else {
		double m = number_in(a, by), n = number_in(b, by);

		unknown = !!isnan(m) - !!isnan(n);
		order = (m > n) - (m < n);
	}
	if (unknown)
		return unknown;
	if (order)
		return list->descending ? -order : order;
	return (a->id > b->id) - (a->id < b->id);
}

static bool is_found(const struct hg_ui_state *ui, const struct hg_shown_entity *entity)
{
	char id[16];

	/* On the first tab, the search is for players. */
	if (ui->tab != HG_TAB_ENTITIES)
		return true;
	snprintf(id, sizeof id, "%d", entity->id);
	return hg_ui_search_matches(ui, hg_span_of(id)) || hg_ui_search_matches(ui, text_in(entity, NAME)) ||
	       hg_ui_search_matches(ui, text_in(entity, MODEL)) ||
	       hg_ui_search_matches(ui, text_in(entity, STATE));
}

static struct hg_shown_entity *rows_of(struct hg_list_view *list, const struct hg_ui_state *ui, size_t *count)
{
	size_t known;
	struct hg_shown_entity *all = hg_shown_entities(ui, &known);

	*count = 0;
	for (size_t i = 0; i < known; i++)
		if (is_found(ui, &all[i]))
			all[(*count)++] = all[i];
	qsort_r(all, *count, sizeof *all, compare, list);
	return all;
}

static unsigned put_health(const struct hg_entity *it, struct hg_buf *out)
{
	double fraction = it->health / it->max_health;

	if (!it->has_health)
		return HG_PLAIN;
	if (isfinite(fraction) && isfinite(it->max_health)) {
		hg_put_bar(out, fmax(0, fmin(1, fraction)), BAR_CELLS);
		hg_buf_printf(out, " ");
	}
	hg_buf_printf(out, fabs(it->health) < 1e6 ? "%3.0f" : "%.0e", it->health);
	return fraction > 0.5 ? HG_GREEN : fraction > 0.25 ? HG_YELLOW : HG_RED;
}

static unsigned cell(void *user, size_t row, size_t column, struct hg_buf *out)
{
	const struct hg_shown_entity *entity = (const struct hg_shown_entity *)user + row;
	double number = number_in(entity, column);

	switch (column) {
	case ID:
		hg_buf_printf(out, "%d", entity->id);
		return HG_DIM;
	case NAME:
		hg_put_entity_label(out, entity);
		if (entity->is_own)
			hg_buf_printf(out, " (own)");
		return entity->is_own ? HG_CYAN | HG_BOLD : entity->it.name.len ? HG_PLAIN : HG_DIM;
	case MODEL:
	case STATE:
		hg_buf_add(out, text_in(entity, column));
		return column == STATE && entity->speed > 0 ? HG_YELLOW : HG_PLAIN;
	case HEALTH:
		return put_health(&entity->it, out);
	case X:
	case Y:
	case Z:
		if (entity->it.position)
			hg_put_coordinate(out, number);
		return isfinite(number) ? HG_PLAIN : HG_RED | HG_BOLD;
	default:
		if (!isnan(number))
			hg_put_coordinate(out, number);
		return number > 0 ? HG_PLAIN : HG_DIM;
	}
}

static const char *why_empty(const struct hg_ui_state *ui)
{
	if (!hg_model_player(ui->model, ui->player))
		return "No player is selected.";
	if (!hg_ui_shadow(ui))
		return "Nothing of this player's has been decoded.";
	if (hg_store_count(hg_entities_store(hg_ui_shadow(ui))).entities)
		return "No entity matches the search.";
	return "The server has sent this player no entities.";
}

void hg_entity_list_draw(struct hg_entity_list *entities, struct hg_ui_state *ui, struct hg_area area,
			 bool has_focus)
{
	struct hg_list_view *list = &entities->list;
	struct hg_shown_entity selected;
	size_t count, at = 0;
	struct hg_shown_entity *rows = rows_of(list, ui, &count);

	while (at < count && rows[at].id != ui->entity)
		at++;
	/* A removed entity stays selected, because that is when people ask why it has gone. */
	if (at == count && count &&
	    (ui->entity == HG_NO_ENTITY || hg_shown_entity(ui, ui->entity, &selected))) {
		at = 0;
		ui->entity = rows[0].id;
	}
	if (at < count)
		list->cursor = at;
	list->is_sortable = true;
	hg_list_view_draw(list, area, &(struct hg_table_rows){ columns, COLUMNS, count, cell, rows },
			  has_focus && at < count);
	hg_area_top(&area, 1);
	if (!count)
		hg_draw_hint(area, why_empty(ui));
	free(rows);
}

bool hg_entity_list_key(struct hg_entity_list *entities, struct hg_ui_state *ui, struct hg_key_event key)
{
	struct hg_list_view *list = &entities->list, before = *list;
	size_t count;

	if (!hg_list_view_key(list, key))
		return false;
	if (list->sorted_by != before.sorted_by || list->descending != before.descending)
		return true;

	struct hg_shown_entity *rows = rows_of(list, ui, &count);

	if (count)
		ui->entity = rows[HG_MIN(list->cursor, count - 1)].id;
	free(rows);
	return true;
}
