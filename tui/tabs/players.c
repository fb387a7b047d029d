/* The first screen: the players, and below them the selected one's entities. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "tui/tabs/entities.h"
#include "tui/tabs/moderation.h"

enum { NAME, MARKS, BACKEND, BUILD, ADDRESS, RAW, DIRECT, TICK, DOWN, UP, HITS, FINDINGS, COLUMNS };
enum { RATE_CELLS = 7, SLOW_US = 150000, VERY_SLOW_US = 400000 };

struct players {
	struct hg_list_view list;
	struct hg_entity_list entities;
	bool is_in_entities;
	bool is_zoomed;  /* the players have the whole screen */
	bool has_marked; /* marks were set, though their players may have left since */
	struct hg_question question;
};

struct table {
	const struct hg_model_player **rows;
	size_t count;
	int spark_cells;
};

static double number_in(const struct hg_model_player *player, size_t column)
{
	switch (column) {
	case MARKS:
		return -(4 * player->is_marked + 2 * player->is_muted + player->is_recorded);
	case BUILD:
		return player->conn->build;
	case DOWN:
	case UP:
		return player->bytes_per_s[column == UP ? HG_INBOUND : HG_OUTBOUND][HG_MODEL_SECONDS - 1];
	case HITS:
		return (double)player->rule_hits;
	case FINDINGS:
		return (double)player->findings;
	default:
		return (double)player->ping_us[HG_PING_RAW + column - RAW];
	}
}

/* Numbers count by value, so that Bot2 comes before Bot10, and letter case does not count. */
static int compare_names(const struct hg_conn *a, const struct hg_conn *b)
{
	char left[sizeof a->name], right[sizeof b->name];

	for (size_t i = 0; i < sizeof left; i++) {
		left[i] = (char)tolower((unsigned char)a->name[i]);
		right[i] = (char)tolower((unsigned char)b->name[i]);
	}
	return strverscmp(left, right);
}

static int compare_column(const struct hg_model_player *a, const struct hg_model_player *b, size_t column)
{
	if (column == NAME)
		return compare_names(a->conn, b->conn);
	if (column == BACKEND)
		return strverscmp(a->conn->backend, b->conn->backend);
	if (column == ADDRESS)
		return strverscmp(a->conn->ip, b->conn->ip);
	return (number_in(a, column) > number_in(b, column)) - (number_in(a, column) < number_in(b, column));
}

/* Those who left come last in any order. */
static int compare_players(const void *left, const void *right, void *user)
{
	const struct hg_list_view *list = user;
	const struct hg_model_player *a = *(const struct hg_model_player *const *)left,
				     *b = *(const struct hg_model_player *const *)right;
	int order = compare_column(a, b, list->sorted_by);

	if (a->is_gone != b->is_gone)
		return a->is_gone - b->is_gone;
	if (!order)
		return (a->id > b->id) - (a->id < b->id);
	return list->descending ? -order : order;
}

/* The caller frees the rows. */
static struct table table_of(struct players *tab, const struct hg_ui_state *ui)
{
	struct table table = { .rows = hg_alloc(ui->model->player_count + 1, sizeof(void *)) };

	for (size_t i = 0; i < ui->model->player_count; i++) {
		const struct hg_model_player *player = ui->model->players[i];

		/* A search hides nobody whom an action would reach. */
		if (player->is_marked || hg_ui_search_matches(ui, hg_span_of(player->conn->name)) ||
		    hg_ui_search_matches(ui, hg_span_of(player->conn->ip)) ||
		    hg_ui_search_matches(ui, hg_span_of(player->conn->backend)))
			table.rows[table.count++] = player;
	}
	qsort_r((void *)table.rows, table.count, sizeof(void *), compare_players, &tab->list);
	return table;
}

static unsigned put_ping(int64_t us, struct hg_buf *out)
{
	if (us < 0) {
		hg_buf_printf(out, "-");
		return HG_DIM;
	}
	hg_buf_printf(out, us < 9950 ? "%.1f" : "%.0f", (double)us / 1000);
	return us >= VERY_SLOW_US ? HG_RED : us >= SLOW_US ? HG_YELLOW : HG_PLAIN;
}

static void put_traffic(const double *bytes_per_s, int spark_cells, struct hg_buf *out)
{
	struct hg_buf size = { 0 };

	hg_put_size(&size, bytes_per_s[HG_MODEL_SECONDS - 1]);
	hg_buf_printf(out, "%*s", RATE_CELLS, hg_buf_text(&size));
	hg_buf_printf(out, " ");
	hg_put_sparkline(out, bytes_per_s, HG_MODEL_SECONDS, spark_cells);
	hg_buf_fini(&size);
}

static unsigned put_count(uint64_t count, unsigned style, struct hg_buf *out)
{
	hg_buf_printf(out, "%" PRIu64, count);
	return count ? style : HG_DIM;
}

static unsigned put_cell(const struct table *table, const struct hg_model_player *player, size_t column,
			 struct hg_buf *out)
{
	switch (column) {
	case NAME:
		hg_buf_printf(out, "%s%s", player->is_marked ? "* " : "", hg_player_label(player));
		return player->is_marked ? HG_BOLD | HG_YELLOW : HG_BOLD;
	case MARKS:
		if (player->is_gone)
			hg_buf_printf(out, "gone");
		else
			hg_buf_printf(out, "%s%s%s", player->is_muted ? "muted" : "",
				      player->is_muted && player->is_recorded ? " " : "",
				      player->is_recorded ? "rec" : "");
		return HG_MAGENTA;
	case BUILD:
		hg_buf_printf(out, "%d%s", player->conn->build, player->conn->unknown_build ? "?" : "");
		return player->conn->unknown_build ? HG_YELLOW : HG_PLAIN;
	case BACKEND:
		hg_buf_printf(out, "%s", player->conn->backend);
		return HG_PLAIN;
	case ADDRESS:
		hg_buf_printf(out, "%s", player->conn->ip);
		return HG_PLAIN;
	case DOWN:
	case UP:
		put_traffic(player->bytes_per_s[column == UP ? HG_INBOUND : HG_OUTBOUND], table->spark_cells,
			    out);
		return column == UP ? HG_GREEN : HG_CYAN;
	case HITS:
		return put_count(player->rule_hits, HG_YELLOW, out);
	case FINDINGS:
		return put_count(player->findings, HG_RED | HG_BOLD, out);
	default:
		return put_ping(player->ping_us[HG_PING_RAW + column - RAW], out);
	}
}

static unsigned cell(void *user, size_t row, size_t column, struct hg_buf *out)
{
	const struct table *table = user;
	unsigned style = put_cell(table, table->rows[row], column, out);

	return table->rows[row]->is_gone ? HG_DIM : style;
}

/* For an ASCII column that takes only the room it needs. */
static int widest(const struct table *table, size_t column, int least)
{
	struct hg_buf text = { 0 };

	for (size_t i = 0; i < table->count; i++) {
		text.len = 0;
		put_cell(table, table->rows[i], column, &text);
		least = HG_MAX(least, (int)text.len);
	}
	hg_buf_fini(&text);
	return least;
}

/* A column that says the same of everyone is the first to go on a narrow screen. */
static bool spans_backends(const struct table *table)
{
	for (size_t i = 1; i < table->count; i++)
		if (compare_column(table->rows[0], table->rows[i], BACKEND))
			return true;
	return false;
}

static void draw_table(struct players *tab, struct table *table, struct hg_area area)
{
	table->spark_cells = HG_MAX(5, HG_MIN(30, (area.columns - 110) / 3));

	int traffic_cells = RATE_CELLS + 1 + table->spark_cells;
	const struct hg_table_column columns[COLUMNS] = {
		[NAME] = { "Player", 11, 20, 0, false },
		[MARKS] = { "", widest(table, MARKS, 1), 0, 0, false },
		[BACKEND] = { "Backend", widest(table, BACKEND, 7), 0, spans_backends(table) ? 2 : 7, false },
		[BUILD] = { "Build", 5, 0, 4, true },
		[ADDRESS] = { "Address", widest(table, ADDRESS, 7), 0, 5, false },
		[RAW] = { "Raw ms", 6, 0, 0, true },
		[DIRECT] = { "Direct", 6, 0, 3, true },
		[TICK] = { "Tick", 4, 6, 3, true },
		[DOWN] = { "To player/s", traffic_cells, 0, 1, false },
		[UP] = { "From player/s", traffic_cells, 0, 6, false },
		[HITS] = { "Hits", 4, 7, 2, true },
		[FINDINGS] = { "Findings", 8, 0, 1, true },
	};

	hg_list_view_draw(&tab->list, area,
			  &(struct hg_table_rows){ columns, COLUMNS, table->count, cell, table },
			  !tab->is_in_entities);
}

static void draw_entities(struct players *tab, struct hg_ui_state *ui, struct hg_area area)
{
	const struct hg_model_player *player = hg_model_player(ui->model, ui->player);
	const struct hg_shadow *shadow = hg_ui_shadow(ui);

	if (!player)
		return;
	area = hg_draw_pane(area, tab->is_in_entities, "Entities that %s sees: %zu", hg_player_label(player),
			    shadow ? hg_store_count(hg_entities_store(shadow)).entities : 0);
	hg_entity_list_draw(&tab->entities, ui, area, tab->is_in_entities);
}

static void draw(void *state, struct hg_ui_state *ui, struct hg_area area)
{
	struct players *tab = state;
	struct table table = table_of(tab, ui);
	size_t at = 0;

	tab->list.is_sortable = true;
	hg_question_draw(&tab->question, &area);
	while (at < table.count && table.rows[at]->id != ui->player)
		at++;
	tab->list.cursor = at < table.count ? at : 0;

	int rows = HG_MIN((int)table.count + 1, tab->is_zoomed ? area.rows : HG_MAX(2, area.rows * 2 / 5));

	draw_table(tab, &table, hg_area_top(&area, rows));
	if (!tab->is_zoomed && (int)table.count >= rows)
		hg_drawf(hg_area_top(&area, 1), 0, 0, HG_DIM,
			 "%d of %zu rows are shown. Press z to see more, or / to find a player.", rows - 1,
			 table.count);
	if (table.count) {
		hg_ui_select(ui, table.rows[tab->list.cursor]->id);
		if (!tab->is_zoomed)
			draw_entities(tab, ui, area);
	} else {
		hg_draw_hint(area, ui->model->player_count
					   ? "No player matches the search."
					   : "No players yet. They appear here as they connect.");
	}
	free(table.rows);
}

static void perform(struct players *tab, struct hg_ui_state *ui, int code, const struct table *chosen)
{
	bool are_recorded = true;

	if (code != 'r' && code != 'd') {
		hg_question_open(&tab->question, ui, code, chosen->rows, chosen->count);
		return;
	}
	for (size_t i = 0; i < chosen->count; i++)
		are_recorded &= chosen->rows[i]->is_recorded;

	enum hg_player_action recording = are_recorded ? HG_ACT_STOP_RECORDING : HG_ACT_RECORD;

	for (size_t i = 0; i < chosen->count; i++)
		ui->source->act(ui->source, code == 'd' ? HG_ACT_DUMP : recording, chosen->rows[i]->id, "");
}

/* Acts on the marked players, or without any on the selected one. */
static void act(struct players *tab, struct hg_ui_state *ui, int code)
{
	struct table table = table_of(tab, ui);
	const struct hg_model_player *selected = table.count ? hg_model_player(ui->model, ui->player) : NULL;
	size_t marked = 0;

	for (size_t i = 0; i < table.count; i++)
		if (table.rows[i]->is_marked)
			table.rows[marked++] = table.rows[i];
	table.count = HG_MAX(marked, 1);
	if (!marked)
		table.rows[0] = selected;
	if (!marked && tab->has_marked) {
		snprintf(ui->notice, sizeof ui->notice, "The marked players have left. Nothing was done.");
	} else if (hg_can_act_on(ui, table.rows[0]) && table.rows[0]) {
		if (!marked && ui->was_reselected && code != 'K' && code != 'X')
			snprintf(ui->notice, sizeof ui->notice,
				 "The selected player left. Press it again for %s.",
				 hg_player_label(table.rows[0]));
		else
			perform(tab, ui, code, &table);
	}
	tab->has_marked = marked;
	ui->was_reselected = false;
	free(table.rows);
}

/* Space turns the selected player's mark over and moves down, a marks all that are shown, and u none. */
static void mark(struct players *tab, struct hg_ui_state *ui, int code)
{
	struct table table = table_of(tab, ui);
	uint64_t selected = ui->player;

	tab->has_marked = false;
	for (size_t i = 0; i < table.count; i++) {
		struct hg_model_player *player = hg_model_player(ui->model, table.rows[i]->id);

		if (code != ' ') {
			player->is_marked = code == 'a' && !player->is_gone;
		} else if (player->id == selected) {
			player->is_marked = !player->is_marked && !player->is_gone;
			hg_ui_select(ui, table.rows[HG_MIN(i + 1, table.count - 1)]->id);
		}
		tab->has_marked |= player->is_marked;
	}
	free(table.rows);
}

static void move(struct players *tab, struct hg_ui_state *ui, struct hg_key_event key)
{
	bool is_mouse = key.code >= HG_KEY_CLICK;
	size_t cursor = tab->list.cursor;

	if ((is_mouse || !tab->is_in_entities) && hg_list_view_key(&tab->list, key)) {
		struct table table = table_of(tab, ui);

		/* A new order keeps the selected player. */
		if (table.count && tab->list.cursor != cursor)
			hg_ui_select(ui, table.rows[HG_MIN(tab->list.cursor, table.count - 1)]->id);
		free(table.rows);
		tab->is_in_entities = false;
	} else if (!tab->is_zoomed && hg_entity_list_key(&tab->entities, ui, key) && is_mouse) {
		tab->is_in_entities = true;
	}
}

static void take_key(void *state, struct hg_ui_state *ui, struct hg_key_event key)
{
	struct players *tab = state;

	if (tab->question.is_open)
		hg_question_key(&tab->question, ui, key);
	else if (hg_key_is_any(key, HG_MODERATION_KEYS "rd"))
		act(tab, ui, key.code);
	else if (hg_key_is_any(key, " au"))
		mark(tab, ui, key.code);
	else if (key.code == 'z')
		tab->is_zoomed = !tab->is_zoomed;
	else if (key.code == HG_KEY_ENTER)
		ui->tab = HG_TAB_ENTITIES;
	else if (key.code == HG_KEY_LEFT || key.code == HG_KEY_RIGHT || key.code == HG_KEY_ESCAPE)
		tab->is_in_entities = key.code == HG_KEY_RIGHT;
	else
		move(tab, ui, key);
	tab->is_in_entities &= !tab->is_zoomed;
}

static const struct hg_key_binding bindings[] = {
	{ "K", "kick", "Kick the player, after asking for a reason", HG_IN_LIVE_BAR },
	{ "m", "mute", "Mute the player, after asking how long and why; or unmute", HG_IN_LIVE_BAR },
	{ "X", "ban", "Ban the player, after asking how long and why", HG_IN_LIVE_BAR },
	{ "Space", "mark", "Mark the player; an action then applies to all marked", HG_IN_LIVE_BAR },
	{ "s", "sort", "Sort by the next column; S reverses", HG_IN_BAR },
	{ "z", "zoom", "Give the players the whole screen, or share it again", HG_IN_BAR },
	{ "W", "warn", "Warn the player, which adds a strike", HG_IN_LIVE_BAR },
	{ "T", "tell", "Send the player a line of chat", HG_IN_LIVE_BAR },
	{ "a u", "mark all", "Mark all who are shown; unmark all", HG_IN_HELP },
	{ "r", "record", "Start recording the player, or stop", HG_IN_LIVE_BAR },
	{ "d", "dump", "Write the player's recent traffic to a capture", HG_IN_HELP },
	{ "Enter", "entities", "Open the Entities tab", HG_IN_HELP },
	{ "Right Left", "focus", "Move to the entities, and back to the players", HG_IN_HELP },
	{ 0 },
};

const struct hg_tab hg_players_tab = {
	.name = "Players",
	.bindings = bindings,
	.is_searchable = true,
	.state_bytes = sizeof(struct players),
	.draw = draw,
	.key = take_key,
};
