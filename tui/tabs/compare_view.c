#include "tui/tabs/compare_view.h"

#include <stdio.h>

#include "store/compare/compare.h"

enum { REFRESH_US = 500000, SNAPSHOT_US = 1000000, TEXT_ROWS = 4 };
enum { KIND, WHAT, OURS, THEIRS };

/* Its shadow is NULL for a player who is gone or has none. */
static struct hg_compared compared(const struct hg_ui_state *ui, uint64_t id)
{
	const struct hg_model_player *player = hg_model_player(ui->model, id);

	if (!player || player->is_gone)
		return (struct hg_compared){ .name = player ? player->conn->name : "" };
	return (struct hg_compared){ hg_conn_shadow(player->conn), player->conn->name, "",
				     ui->model->now_us };
}

static void follow(const struct hg_ui_state *ui, uint64_t player)
{
	if (ui->source->show_beside)
		ui->source->show_beside(ui->source, player);
}

void hg_compare_view_next(struct hg_compare_view *view, struct hg_ui_state *ui)
{
	uint64_t after = view->is_open ? view->other : ui->player, next = 0;

	for (size_t i = 0; i < ui->model->player_count && next <= after; i++) {
		uint64_t id = ui->model->players[i]->id;

		if (id != ui->player && !ui->model->players[i]->is_gone && (!next || id > after))
			next = id;
	}
	hg_compare_view_close(view);
	view->other = next;
	view->is_open = next;
	follow(ui, next);
	if (!next)
		snprintf(ui->notice, sizeof ui->notice, "There is no other player to compare with.");
}

static void refresh(struct hg_compare_view *view, const struct hg_ui_state *ui)
{
	struct hg_compared ours = compared(ui, ui->player), theirs = compared(ui, view->other);
	int64_t age_us = ui->model->now_us - view->compared_us;

	if (view->rows && view->player == ui->player && view->generation == ui->model->generation &&
	    age_us >= 0 && age_us < REFRESH_US)
		return;
	json_decref(view->rows);
	view->note.len = 0;
	if (view->player != ui->player)
		view->began_us = ui->model->now_us;
	/* A live store is stale until its snapshot has come. */
	if (!ui->source->playback && ui->model->now_us - view->began_us < SNAPSHOT_US)
		ours.shadow = NULL;
	view->player = ui->player;
	view->generation = ui->model->generation;
	view->compared_us = ui->model->now_us;
	view->rows = ours.shadow && theirs.shadow ? hg_compare_pair(ours, theirs, &view->note) : json_array();
	if (!ours.shadow || !theirs.shadow)
		hg_buf_printf(&view->note, "Waiting for both players' worlds.");
}

static struct hg_span text_of(const json_t *string)
{
	return hg_span_of(json_is_string(string) ? json_string_value(string) : "");
}

static unsigned cell(void *rows, size_t index, size_t column, struct hg_buf *out)
{
	json_t *row = json_array_get(rows, index);
	int x, y, z;

	if (column == KIND)
		hg_buf_add(out, text_of(json_object_get(row, "kind")));
	else if (column != WHAT)
		hg_buf_add(out, text_of(json_array_get(json_object_get(row, "has"), column - OURS)));
	else if (!json_unpack(row, "{s:{s:i, s:i, s:i}}", "block", "x", &x, "y", &y, "z", &z))
		hg_buf_printf(out, "%d,%d,%d", x, y, z);
	else
		hg_buf_printf(out, "%d", (int)json_integer_value(json_object_get(row, "entity")));
	return column == KIND ? HG_YELLOW : HG_PLAIN;
}

static void draw_differences(struct hg_compare_view *view, const struct hg_ui_state *ui, struct hg_area area)
{
	const struct hg_table_column columns[] = {
		[KIND] = { .title = "Kind", .cells = 14 },
		[WHAT] = { .title = "Of", .cells = 8, .most_cells = 18 },
		[OURS] = { .title = compared(ui, ui->player).name, .cells = 22, .most_cells = 40 },
		[THEIRS] = { .title = compared(ui, view->other).name, .cells = 22, .most_cells = 40 },
	};
	struct hg_table_rows rows = { columns, HG_COUNT(columns), json_array_size(view->rows), cell,
				      view->rows };

	area = hg_draw_pane(area, true, "Differences of %s and %s: %zu%s (Esc closes)", columns[OURS].title,
			    columns[THEIRS].title, rows.count,
			    rows.count && view->note.len ? " or more" : "");
	if (!rows.count) {
		hg_draw_hint(area, hg_buf_text(&view->note));
		return;
	}

	struct hg_area below = hg_area_bottom(&area, TEXT_ROWS);

	hg_list_view_draw(&view->list, area, &rows, true);
	hg_draw_wrapped(below, 1, HG_PLAIN,
			text_of(json_object_get(json_array_get(view->rows, view->list.cursor), "text")));
}

void hg_compare_view_draw(struct hg_compare_view *view, struct hg_ui_state *ui, struct hg_area area)
{
	if (view->other == ui->player)
		hg_compare_view_next(view, ui);
	if (!view->is_open)
		return;
	refresh(view, ui);
	draw_differences(view, ui, hg_area_top(&area, area.rows / 2));

	struct hg_area right = hg_draw_divider(hg_area_right(&area, area.columns / 2));
	const json_t *entity = json_object_get(json_array_get(view->rows, view->list.cursor), "entity");

	/* Each list gets a copy of the state, since it follows the selection and sets it. */
	for (size_t i = 0; i < 2; i++) {
		struct hg_ui_state side = *ui;

		side.player = i ? view->other : ui->player;
		side.entity = entity ? json_integer_value(entity) : HG_NO_ENTITY;
		hg_entity_list_draw(&view->sides[i], &side, i ? right : area, false);
	}
}

void hg_compare_view_key(struct hg_compare_view *view, struct hg_ui_state *ui, struct hg_key_event key)
{
	const json_t *entity = json_object_get(json_array_get(view->rows, view->list.cursor), "entity");

	if (key.code == HG_KEY_ENTER && entity)
		ui->entity = json_integer_value(entity);
	if (key.code == HG_KEY_ENTER || key.code == HG_KEY_ESCAPE) {
		hg_compare_view_close(view);
		follow(ui, 0);
	} else {
		hg_list_view_key(&view->list, key);
	}
}

void hg_compare_view_close(struct hg_compare_view *view)
{
	json_decref(view->rows);
	hg_buf_fini(&view->note);
	*view = (struct hg_compare_view){ 0 };
}

void hg_compare_view_witness(const struct hg_ui_state *ui, const char *id_or_name, struct hg_buf *out)
{
	struct hg_compared subject = compared(ui, ui->player);

	/* A live source keeps only the shown players' stores up to date. */
	if (!subject.shadow || !ui->source->playback)
		return;

	struct hg_comparison *comparison = hg_comparison_new(subject, HG_COMPARE_WITNESS);

	for (size_t i = 0; i < ui->model->player_count; i++) {
		struct hg_compared other = compared(ui, ui->model->players[i]->id);

		if (other.shadow && other.shadow != subject.shadow)
			hg_comparison_add(comparison, other);
	}
	hg_comparison_witness(comparison, id_or_name, out);
	hg_comparison_free(comparison);
}
