/* The Map tab: the player's view from above. */
#include "tui/tabs/map.h"

#include <math.h>

#include "base/alloc.h"
#include "store/terrain/terrain.h"

enum {
	/* A cell is 2 << zoom blocks wide. */
	NEAREST_ZOOM = -3,
	FARTHEST_ZOOM = 3,
	FOOTPRINTS = 4096,
	FOOTPRINT_EVERY_US = 200000,
	TRAIL_US = 6000000,
	/* The map ends here, so that the block coordinates of every cell fit in 32 bits. */
	WORLD_BLOCKS = 2000000000,
	LABEL_CELLS = 16,
	MOST_LABELS = 64,
	CLICK_CELLS = 4,
	/* With more entities than this on the map, their trails would hide the ground and each other. */
	MOST_TRAILS = 12,
};

struct footprint {
	int32_t entity;
	int64_t time_us;
	double x, z;
};

struct map {
	int zoom;
	bool is_panned;
	double x, z; /* the world position of the map's centre */
	struct hg_map_view view;
	struct hg_map_ground ground;

	/* The ground and the trails belong to this player and this generation of the model. */
	uint64_t player, generation;
	int64_t printed_us;
	size_t print_count; /* how many footprints were ever added */
	struct footprint prints[FOOTPRINTS];
};

static bool is_on_map(const double *position)
{
	return position && fabs(position[0]) < WORLD_BLOCKS && fabs(position[2]) < WORLD_BLOCKS;
}

/* False if it is outside the area. */
static bool find_cell(const struct hg_map_view *view, double east, double south, int *y, int *x)
{
	double column = floor(east / view->blocks) - (double)view->left;
	double row = floor(south / view->blocks / 2) - (double)view->top;

	if (!(column >= 0 && column < view->area.columns && row >= 0 && row < view->area.rows))
		return false;
	*y = (int)row;
	*x = (int)column;
	return true;
}

static bool find_entity(const struct hg_map_view *view, const struct hg_shown_entity *entity, int *y, int *x)
{
	const double *at = entity->it.position;

	return at && find_cell(view, at[0], at[2], y, x);
}

static void forget_another_past(struct map *map, const struct hg_ui_state *ui)
{
	if (map->player == ui->player && map->generation == ui->model->generation &&
	    map->printed_us <= ui->model->now_us)
		return;
	map->is_panned &= map->player == ui->player;
	map->player = ui->player;
	map->generation = ui->model->generation;
	map->printed_us = 0;
	map->print_count = 0;
	hg_map_ground_fini(&map->ground);
}

static void watch(void *state, struct hg_ui_state *ui)
{
	struct map *map = state;
	int64_t now_us = ui->model->now_us;
	size_t count;

	forget_another_past(map, ui);
	hg_map_ground_invalidate(&map->ground);
	if (now_us < FOOTPRINT_EVERY_US || now_us - FOOTPRINT_EVERY_US < map->printed_us)
		return;
	map->printed_us = now_us;

	struct hg_shown_entity *all = hg_shown_entities(ui, &count);

	for (size_t i = 0; i < count; i++)
		if (all[i].speed > 0 && is_on_map(all[i].it.position))
			map->prints[map->print_count++ % FOOTPRINTS] =
				(struct footprint){ all[i].id, now_us, all[i].it.position[0],
						    all[i].it.position[2] };
	free(all);
}

static unsigned colour_of(const struct hg_ui_state *ui, int32_t id)
{
	return id == hg_entities_own_id(hg_ui_shadow(ui)) ? HG_CYAN : id == ui->entity ? HG_YELLOW : HG_PLAIN;
}

static bool is_crowded(const struct hg_map_view *view, const struct hg_ui_state *ui)
{
	size_t count, shown = 0;
	struct hg_shown_entity *all = hg_shown_entities(ui, &count);
	int y, x;

	for (size_t i = 0; i < count; i++)
		shown += find_entity(view, &all[i], &y, &x);
	free(all);
	return shown > MOST_TRAILS;
}

/* In a crowd, only the player and the selected entity leave a trail. */
static void draw_trails(const struct map *map, const struct hg_ui_state *ui)
{
	bool shows_all = !is_crowded(&map->view, ui);
	int y, x;

	for (size_t i = 0; i < HG_MIN(map->print_count, (size_t)FOOTPRINTS); i++) {
		const struct footprint *print = &map->prints[i];

		if (ui->model->now_us - print->time_us < TRAIL_US &&
		    (shows_all || colour_of(ui, print->entity) != HG_PLAIN) &&
		    find_cell(&map->view, print->x, print->z, &y, &x))
			hg_draw(map->view.area, y, x, colour_of(ui, print->entity),
				hg_span_of(hg_glyph("•", "*")));
	}
}

static const char *arrow_of(const struct hg_transform *transform)
{
	/* A yaw of 0 faces north, and it turns to the west. */
	static const char *const unicode[] = { "↑", "↖", "←", "↙", "↓", "↘", "→", "↗" };
	static const char *const ascii[] = { "^", "<", "v", ">" };
	double yaw = transform->has_body   ? transform->body[0]
		     : transform->has_look ? transform->look[0]
					   : NAN;

	if (!isfinite(yaw))
		return "@";

	double turns = fmod(yaw, 2 * M_PI) / (2 * M_PI) + 1;

	return hg_glyph(unicode[lround(turns * 8) % 8], ascii[lround(turns * 4) % 4]);
}

enum { ARROW = 1, RESERVED };

/* The cells that arrows and labels have taken, so that no label covers another. */
struct labels {
	char *cells; /* 0, ARROW or RESERVED */
	size_t count;
};

/* Brackets tell the player and the selected entity from the rest where there is no colour. */
static const char *brackets_of(const struct hg_ui_state *ui, const struct hg_shown_entity *entity)
{
	return entity->is_own ? "[]" : entity->id == ui->entity ? "()" : NULL;
}

/* A blank at a label's far end parts it from the ground and from the next arrow. A label in brackets may
 * cover other entities' arrows, so that a crowd does not hide it. */
static void draw_label(const struct hg_map_view *view, const struct hg_ui_state *ui, struct labels *labels,
		       const struct hg_shown_entity *entity)
{
	struct hg_area area = view->area;
	const char *brackets = brackets_of(ui, entity);
	unsigned style = colour_of(ui, entity->id) | HG_BOLD;
	struct hg_buf text = { 0 };
	int y, x;

	if (labels->count == MOST_LABELS || !find_entity(view, entity, &y, &x))
		return;
	if (!brackets && labels->cells[y * area.columns + x] != ARROW)
		return;
	hg_put_entity_label(&text, entity);

	int name_cells = HG_MIN(hg_text_cells(hg_buf_span(&text)), LABEL_CELLS);
	int cells = name_cells + (brackets ? 2 : 0) + 1;
	const int starts[] = { x + 1, x - cells };

	for (size_t i = 0; i < HG_COUNT(starts); i++) {
		if (starts[i] < 0 || starts[i] + cells > area.columns)
			continue;

		char *place = &labels->cells[y * area.columns + starts[i]];
		struct hg_area label = { area.y + y, area.x + starts[i], 1, cells };
		int at = starts[i] < x;

		if (memchr(place, RESERVED, (size_t)cells) ||
		    (!brackets && memchr(place, ARROW, (size_t)cells)))
			continue;
		memset(place, RESERVED, (size_t)cells);
		hg_drawf(label, 0, 0, HG_PLAIN, "%*s", cells, "");
		if (brackets) {
			hg_drawf(label, 0, at++, style, "%c", brackets[0]);
			hg_drawf(label, 0, at + name_cells, style, "%c", brackets[1]);
		}
		hg_draw((struct hg_area){ label.y, label.x + at, 1, name_cells }, 0, 0, style,
			hg_buf_span(&text));
		labels->count++;
		break;
	}
	hg_buf_fini(&text);
}

static void draw_arrow(const struct hg_map_view *view, const struct hg_ui_state *ui, struct labels *labels,
		       const struct hg_shown_entity *entity)
{
	unsigned style = colour_of(ui, entity->id) | HG_BOLD;
	int y, x;

	if (!find_entity(view, entity, &y, &x))
		return;
	labels->cells[y * view->area.columns + x] = brackets_of(ui, entity) ? RESERVED : ARROW;
	if (brackets_of(ui, entity))
		style |= HG_REVERSE;
	hg_draw(view->area, y, x, style, hg_span_of(arrow_of(entity->it.transform)));
}

/* The player's own and the selected one get their arrows on top, and their labels first. */
static void draw_entities(const struct hg_map_view *view, const struct hg_ui_state *ui)
{
	size_t count;
	struct hg_shown_entity *all = hg_shown_entities(ui, &count);
	struct labels labels = { .cells = hg_alloc((size_t)view->area.rows, (size_t)view->area.columns) };

	for (int pass = 0; pass < 4; pass++) {
		for (size_t i = 0; i < count; i++) {
			unsigned colour = colour_of(ui, all[i].id);

			if ((colour != HG_PLAIN) != (pass == 1 || pass == 2))
				continue;
			if (pass < 2)
				draw_arrow(view, ui, &labels, &all[i]);
			else if (all[i].it.name.len || colour != HG_PLAIN)
				draw_label(view, ui, &labels, &all[i]);
		}
	}
	free(labels.cells);
	free(all);
}

static void draw_heading(const struct map *map, const struct hg_ui_state *ui,
			 const struct hg_shown_entity *followed, struct hg_area area)
{
	struct hg_buf text = { 0 };

	if (followed) {
		hg_buf_printf(&text, "Following ");
		hg_put_entity_label(&text, followed);
	} else {
		hg_buf_printf(&text, "%s", map->is_panned ? "Panned" : "Nobody to follow");
	}
	hg_draw_pane(area, true, "%s at x %.0f, z %.0f; cell %gx%g blocks; %zu sections", hg_buf_text(&text),
		     map->x, map->z, map->view.blocks, map->view.blocks * 2,
		     hg_terrain_count(hg_ui_shadow(ui)));
	hg_buf_fini(&text);
}

static void draw_legend(const struct map *map, struct hg_area *area)
{
	enum { ONE_LINE_COLUMNS = 160 };
	struct hg_area line = hg_area_bottom(area, 1);
	const char *arrow = hg_glyph("↑", "^");
	char *radius = hg_format("view radius %.0f", map->view.radius);

	if (line.columns >= ONE_LINE_COLUMNS) {
		hg_map_ground_legend(hg_area_right(&line, ONE_LINE_COLUMNS / 2));
	} else {
		hg_map_ground_legend(line);
		line = hg_area_bottom(area, 1);
	}

	int x = hg_map_legend_entry(line, 0, HG_CYAN | HG_BOLD, "[name]", "player");

	x = hg_map_legend_entry(line, x, HG_YELLOW | HG_BOLD, "(name)", "selected");
	x = hg_map_legend_entry(line, x, HG_BOLD, arrow, "entity");
	x = hg_map_legend_entry(line, x, HG_PLAIN, hg_glyph("•", "*"), "trail");
	x = hg_map_legend_entry(line, x, HG_MAGENTA, "o", radius);
	hg_map_legend_entry(line, x, HG_PLAIN, "-z", "is up");
	free(radius);
}

static bool is_placed(const struct hg_ui_state *ui, int64_t id, struct hg_shown_entity *out)
{
	return hg_shown_entity(ui, id, out) && is_on_map(out->it.position);
}

static void draw(void *state, struct hg_ui_state *ui, struct hg_area area)
{
	struct map *map = state;
	struct hg_map_view *view = &map->view, last = *view;
	const struct hg_shadow *shadow = hg_ui_shadow(ui);
	struct hg_shown_entity own, selected;

	if (!shadow) {
		hg_draw_hint(area, "There is no player whose view could be drawn.");
		return;
	}
	forget_another_past(map, ui);

	bool has_own = is_placed(ui, hg_entities_own_id(shadow), &own);
	const struct hg_shown_entity *followed = map->is_panned                         ? NULL
						 : is_placed(ui, ui->entity, &selected) ? &selected
						 : has_own                              ? &own
											: NULL;

	if (followed) {
		map->x = followed->it.position[0];
		map->z = followed->it.position[2];
	}
	*view = (struct hg_map_view){ .blocks = ldexp(2, map->zoom),
				      .radius = hg_entities_view_radius(shadow) };
	draw_heading(map, ui, followed, hg_area_top(&area, 1));
	draw_legend(map, &area);
	if (area.rows <= 0 || area.columns <= 0)
		return;
	view->area = area;
	view->left = (int64_t)floor(map->x / view->blocks) - area.columns / 2;
	view->top = (int64_t)floor(map->z / view->blocks / 2) - area.rows / 2;
	view->eye = has_own ? own.it.position : NULL;
	if (view->left != last.left || view->top != last.top || view->blocks != last.blocks ||
	    area.rows != last.area.rows || area.columns != last.area.columns)
		hg_map_ground_invalidate(&map->ground);
	/* A paused replay draws no further frame unless it is asked to. */
	ui->is_busy = !hg_map_ground_draw(&map->ground, shadow, view);
	draw_trails(map, ui);
	draw_entities(view, ui);
	view->eye = NULL;
}

static void select_nearest(const struct map *map, struct hg_ui_state *ui, struct hg_key_event click)
{
	struct hg_area area = map->view.area;
	int nearest = CLICK_CELLS + 1, y, x;
	size_t count;

	if (!hg_area_has(area, click.y, click.x))
		return;

	struct hg_shown_entity *all = hg_shown_entities(ui, &count);

	for (size_t i = 0; i < count; i++) {
		if (!find_entity(&map->view, &all[i], &y, &x))
			continue;

		int cells = abs(area.x + x - click.x) + 2 * abs(area.y + y - click.y);

		if (cells < nearest) {
			nearest = cells;
			ui->entity = all[i].id;
		}
	}
	free(all);
}

static void pan(struct map *map, int east, int south)
{
	double blocks = 8 * ldexp(2, map->zoom);

	map->is_panned = true;
	map->x = fmax(-WORLD_BLOCKS, fmin(WORLD_BLOCKS, map->x + east * blocks));
	map->z = fmax(-WORLD_BLOCKS, fmin(WORLD_BLOCKS, map->z + south * blocks));
}

static void take_key(void *state, struct hg_ui_state *ui, struct hg_key_event key)
{
	struct map *map = state;
	int code = key.code;

	if (code == '+' || code == '=' || code == HG_KEY_WHEEL_UP)
		map->zoom = HG_MAX(map->zoom - 1, NEAREST_ZOOM);
	else if (code == '-' || code == HG_KEY_WHEEL_DOWN)
		map->zoom = HG_MIN(map->zoom + 1, FARTHEST_ZOOM);
	else if (code >= HG_KEY_UP && code <= HG_KEY_RIGHT)
		pan(map, (code == HG_KEY_RIGHT) - (code == HG_KEY_LEFT),
		    (code == HG_KEY_DOWN) - (code == HG_KEY_UP));
	else if (code == 'c')
		map->is_panned = false;
	else if (code == HG_KEY_ESCAPE)
		ui->entity = HG_NO_ENTITY;
	else if (code == HG_KEY_ENTER)
		ui->tab = HG_TAB_ENTITIES;
	else if (code == HG_KEY_CLICK)
		select_nearest(map, ui, key);
}

static void fini(void *state)
{
	hg_map_ground_fini(&((struct map *)state)->ground);
}

static const struct hg_key_binding bindings[] = {
	{ "+ -", "zoom", "Zoom in and out, as the wheel does", HG_IN_BAR },
	{ "Arrows", "pan", "Move the map, and stop following", HG_IN_BAR },
	{ "c", "follow", "Follow the selected entity again", HG_IN_BAR },
	{ "Click", "select", "Select the nearest entity", HG_IN_HELP },
	{ "Esc", "player", "Select the player again", HG_IN_HELP },
	{ "Enter", "entity", "Show the selected entity in the Entities tab", HG_IN_HELP },
	{ 0 },
};

const struct hg_tab hg_map_tab = {
	.name = "Map",
	.bindings = bindings,
	.state_bytes = sizeof(struct map),
	.draw = draw,
	.key = take_key,
	.watch = watch,
	.fini = fini,
};
