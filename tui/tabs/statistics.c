/* The Statistics tab: what the selected player's traffic costs, their pings, and the size of their store. */
#include <inttypes.h>

#include "base/alloc.h"
#include "store/entities/entities.h"
#include "store/terrain/terrain.h"
#include "tui/tab.h"

enum {
	WIDE_COLUMNS = 140,
	WIDE_ROWS = 34,
	SIDE_COLUMNS = 66,
	STORE_COLUMNS = 21,
	KIND_CELLS = 11,
	FIGURE_CELLS = 7
};
enum { NAME, WAY, PACKETS, BYTES, AVERAGE, SHARE, BAR };

struct cost {
	const struct hg_packet_type *type;
	enum hg_dir dir;
	uint64_t packets, bytes;
};

struct costs {
	struct cost *all; /* the costliest first */
	size_t count;
	double bytes;
	int bar_cells;
};

static int costlier(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;

	if (a->bytes != b->bytes)
		return a->bytes < b->bytes ? 1 : -1;
	return a->type == b->type ? (int)a->dir - (int)b->dir : strcmp(a->type->name, b->type->name);
}

static struct costs costs_of(const struct hg_model_player *player)
{
	const struct hg_schema *schema = player->conn->schema;
	struct costs costs = { 0 };

	for (size_t i = 0; player->by_type && i < schema->packet_count; i++) {
		const struct hg_model_traffic *tally = &player->by_type[i];

		for (enum hg_dir dir = HG_INBOUND; dir <= HG_OUTBOUND; dir++) {
			if (tally->packets[dir])
				HG_APPEND(costs.all, costs.count,
					  (struct cost){ &schema->packets[i], dir, tally->packets[dir],
							 tally->bytes[dir] });
			costs.bytes += (double)tally->bytes[dir];
		}
	}
	if (costs.count)
		qsort(costs.all, costs.count, sizeof *costs.all, costlier);
	return costs;
}

static unsigned cost_cell(void *user, size_t row, size_t column, struct hg_buf *out)
{
	const struct costs *costs = user;
	const struct cost *cost = &costs->all[row];
	unsigned colour = cost->dir == HG_INBOUND ? HG_GREEN : HG_CYAN;

	switch (column) {
	case NAME:
		hg_buf_add(out, hg_span_of(cost->type->name));
		return HG_PLAIN;
	case WAY:
		hg_buf_add(out, hg_span_of(cost->dir == HG_INBOUND ? "in" : "out"));
		return colour;
	case PACKETS:
		hg_buf_printf(out, "%" PRIu64, cost->packets);
		return HG_PLAIN;
	case BYTES:
		hg_put_size(out, (double)cost->bytes);
		return HG_BOLD;
	case AVERAGE:
		hg_put_size(out, (double)cost->bytes / (double)cost->packets);
		return HG_PLAIN;
	case SHARE:
		hg_buf_printf(out, "%.1f%%", 100 * (double)cost->bytes / costs->bytes);
		return HG_PLAIN;
	default:
		hg_put_bar(out, (double)cost->bytes / (double)costs->all[0].bytes, costs->bar_cells);
		return colour;
	}
}

static void draw_costs(struct hg_list_view *list, const struct hg_ui_state *ui,
		       const struct hg_model_player *player, struct hg_area area)
{
	struct costs costs = costs_of(player);
	int name_cells = area.columns < 100 ? 22 : 34;

	costs.bar_cells = HG_MAX(area.columns - name_cells - 42, 8);

	const struct hg_table_column columns[] = {
		[NAME] = { .title = "Packet", .cells = name_cells },
		[WAY] = { .title = "Way", .cells = 3, .need = 2 },
		[PACKETS] = { .title = "Count", .cells = 8, .need = 3, .is_number = true },
		[BYTES] = { .title = "Bytes", .cells = 8, .is_number = true },
		[AVERAGE] = { .title = "Each", .cells = 8, .need = 5, .is_number = true },
		[SHARE] = { .title = "Share", .cells = 6, .need = 1, .is_number = true },
		[BAR] = { .title = "", .cells = costs.bar_cells, .need = 4 },
	};

	area = hg_draw_pane(area, true, "Costliest packets of %s%s",
			    player->conn->name[0] ? player->conn->name : "this player",
			    ui->source->playback ? "" : ", while selected");
	if (costs.count)
		hg_list_view_draw(
			list, area,
			&(struct hg_table_rows){ columns, HG_COUNT(columns), costs.count, cost_cell, &costs },
			true);
	else
		hg_draw_hint(area,
			     player->conn->unknown_build
				     ? "No schema fits this player's build, so the packets have no types."
				     : "No packets yet.");
	free(costs.all);
}

static int draw_ms(struct hg_area area, int y, int x, bool is_known, int64_t us)
{
	if (!is_known)
		return hg_drawf(area, y, x, HG_DIM, "%*s", FIGURE_CELLS, "-");
	return hg_drawf(area, y, x, HG_PLAIN, "%*.*f", FIGURE_CELLS, us < 1000000, (double)us / 1000);
}

static struct hg_ping_figures figures_of(const struct hg_shadow *shadow, enum hg_ping_kind kind,
					 size_t window)
{
	return shadow ? hg_pings_over(shadow, kind, hg_ping_windows[window].us)
		      : (struct hg_ping_figures){ 0 };
}

/* A row for each kind: each window's average, and the spread of the longest. */
static void draw_pings_briefly(const struct hg_shadow *shadow, struct hg_area area)
{
	area = hg_draw_pane(area, false, "Ping, in ms");
	hg_drawf(area, 0, KIND_CELLS, HG_BOLD, " avg 1s avg 1m avg 5m min 5m p99 5m max 5m");
	for (enum hg_ping_kind kind = 0; kind < HG_PING_KINDS; kind++) {
		struct hg_ping_figures figures = { 0 };
		int y = 1 + (int)kind, x = KIND_CELLS;

		hg_drawf(area, y, 0, HG_PLAIN, "%s", hg_ping_kind_name(kind));
		for (size_t window = 0; window < HG_PING_WINDOWS; window++) {
			figures = figures_of(shadow, kind, window);
			x = draw_ms(area, y, x, figures.count, figures.average_us);
		}
		x = draw_ms(area, y, x, figures.count, figures.min_us);
		x = draw_ms(area, y, x, figures.count, figures.p99_us);
		draw_ms(area, y, x, figures.count, figures.max_us);
	}
}

/* A row for each kind and window, beside what the kind measures. */
static void draw_pings_fully(const struct hg_shadow *shadow, struct hg_area area)
{
	static const char *const meanings[HG_PING_KINDS] = {
		[HG_PING_RAW] = "answer on receipt",        [HG_PING_DIRECT] = "after client's queue",
		[HG_PING_TICK] = "on client's tick",        [HG_PING_PLAYER_LEG] = "network to player",
		[HG_PING_SERVER_LEG] = "network to server", [HG_PING_AT_SERVER] = "server's own figure",
	};
	enum { WINDOW_X = 23 };
	int y = 1;

	area = hg_draw_pane(area, false, "Ping, in ms");
	hg_drawf(area, 0, WINDOW_X, HG_BOLD, "Over Samples    Min    Avg    p99    Max");
	for (enum hg_ping_kind kind = 0; kind < HG_PING_KINDS; kind++) {
		hg_drawf(area, y, 0, HG_BOLD, "%s", hg_ping_kind_name(kind));
		hg_drawf(area, y + 1, 1, HG_DIM, "%s", meanings[kind]);
		for (size_t window = 0; window < HG_PING_WINDOWS; window++, y++) {
			struct hg_ping_figures figures = figures_of(shadow, kind, window);
			int x = hg_drawf(area, y, WINDOW_X, HG_DIM, "%4s%8zu", hg_ping_windows[window].name,
					 figures.count);

			x = draw_ms(area, y, x, figures.count, figures.min_us);
			x = draw_ms(area, y, x, figures.count, figures.average_us);
			x = draw_ms(area, y, x, figures.count, figures.p99_us);
			draw_ms(area, y, x, figures.count, figures.max_us);
		}
	}
}

static void draw_traffic(const struct hg_model_player *player, struct hg_area area)
{
	struct hg_buf text = { 0 };

	area = hg_draw_pane(area, false, "Traffic, a second to a cell");
	for (int dir = HG_INBOUND; dir <= HG_OUTBOUND; dir++) {
		hg_buf_printf(&text, "%s  ", dir == HG_INBOUND ? "In " : "Out");
		hg_put_size(&text, player->bytes_per_s[dir][HG_MODEL_SECONDS - 1]);
		hg_buf_printf(&text, "/s; in all ");
		hg_put_size(&text, (double)player->traffic.bytes[dir]);
		hg_buf_printf(&text, " in %" PRIu64 " packets", player->traffic.packets[dir]);
		hg_draw(area, 2 * dir, 0, HG_PLAIN, hg_buf_span(&text));
		text.len = 0;
		hg_put_sparkline(&text, player->bytes_per_s[dir], HG_MODEL_SECONDS, area.columns);
		hg_draw(area, 2 * dir + 1, 0, dir == HG_INBOUND ? HG_GREEN : HG_CYAN, hg_buf_span(&text));
		text.len = 0;
	}
	hg_buf_fini(&text);
}

static void draw_store(const struct hg_shadow *shadow, struct hg_area area)
{
	area = hg_draw_pane(area, false, "Store");
	if (!shadow) {
		hg_draw_hint(area, "Nothing yet.");
		return;
	}

	struct hg_store_counts counts = hg_store_count(hg_entities_store(shadow));
	const struct {
		const char *name;
		int64_t value;
	} rows[] = {
		{ "Entities", (int64_t)counts.entities },
		{ "Archetypes", (int64_t)counts.archetypes },
		{ "ECS chunks", (int64_t)counts.chunks },
		{ "Sections", (int64_t)hg_terrain_count(shadow) },
		{ "View radius", hg_entities_view_radius(shadow) },
		{ "Client queue", hg_pings_client_queue(shadow) },
	};

	for (size_t i = 0; i < HG_COUNT(rows); i++)
		hg_drawf(area, (int)i, 0, HG_PLAIN, "%-12s %6" PRId64, rows[i].name, rows[i].value);
}

static void draw(void *state, struct hg_ui_state *ui, struct hg_area area)
{
	const struct hg_model_player *player = hg_model_player(ui->model, ui->player);
	const struct hg_shadow *shadow = hg_ui_shadow(ui);

	if (!player) {
		hg_draw_hint(area, "No player yet. Packet costs, pings and the store's size appear here.");
		return;
	}
	if (area.columns >= WIDE_COLUMNS && area.rows >= WIDE_ROWS) {
		struct hg_area side = hg_draw_divider(hg_area_right(&area, SIDE_COLUMNS));

		draw_traffic(player, hg_area_top(&side, 6));
		draw_pings_fully(shadow, hg_area_top(&side, 3 + HG_PING_KINDS * HG_PING_WINDOWS));
		draw_store(shadow, side);
	} else {
		struct hg_area below = hg_area_bottom(&area, HG_MIN(2 + HG_PING_KINDS, area.rows / 2));

		draw_store(shadow, hg_draw_divider(hg_area_right(&below, STORE_COLUMNS)));
		draw_pings_briefly(shadow, below);
	}
	draw_costs(state, ui, player, area);
}

static void key(void *state, struct hg_ui_state *ui, struct hg_key_event pressed)
{
	(void)ui;
	hg_list_view_key(state, pressed);
}

const struct hg_tab hg_statistics_tab = {
	.name = "Statistics",
	.bindings = (const struct hg_key_binding[]){ { 0 } },
	.state_bytes = sizeof(struct hg_list_view),
	.draw = draw,
	.key = key,
};
