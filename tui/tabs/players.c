/* The first screen: the players, and below them the selected one's entities. */
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "tui/tabs/entities.h"

enum { NAME, MARKS, BUILD, ADDRESS, RAW, DIRECT, TICK, DOWN, UP, HITS, FINDINGS, COLUMNS };
enum { RATE_CELLS = 7, SLOW_US = 150000, VERY_SLOW_US = 400000 };

struct players {
	struct hg_list_view list;
	struct hg_entity_list entities;
	bool is_in_entities;

	/* The question that is open, about the player who was selected when it opened. */
	bool is_asking;
	enum hg_player_action action;
	uint64_t target;
	uint8_t target_uuid[HG_UUID_BYTES];
	char prompt[128];
	struct hg_line_editor reason;
};

struct table {
	const struct hg_model_player **rows;
	size_t count;
	int spark_cells;
};

/* The caller frees the rows. */
static struct table table_of(const struct hg_ui_state *ui)
{
	struct table table = { .rows = hg_alloc(ui->model->player_count + 1, sizeof(void *)) };

	for (size_t i = 0; i < ui->model->player_count; i++) {
		const struct hg_model_player *player = ui->model->players[i];

		if (hg_ui_search_matches(ui, hg_span_of(player->conn->name)) ||
		    hg_ui_search_matches(ui, hg_span_of(player->conn->ip)))
			table.rows[table.count++] = player;
	}
	return table;
}

static const char *name_of(const struct hg_model_player *player)
{
	return player->conn->name[0] ? player->conn->name : "(no name yet)";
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
		hg_buf_printf(out, "%s", name_of(player));
		return HG_BOLD;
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

static void draw_table(struct players *tab, struct table *table, struct hg_area area)
{
	table->spark_cells = HG_MAX(5, HG_MIN(30, (area.columns - 110) / 3));

	int traffic_cells = RATE_CELLS + 1 + table->spark_cells;
	const struct hg_table_column columns[COLUMNS] = {
		[NAME] = { "Player", 11, 20, 0, false },
		[MARKS] = { "", widest(table, MARKS, 1), 0, 0, false },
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
	area = hg_draw_pane(area, tab->is_in_entities, "Entities that %s sees: %zu", name_of(player),
			    shadow ? hg_store_count(hg_entities_store(shadow)).entities : 0);
	hg_entity_list_draw(&tab->entities, ui, area, tab->is_in_entities);
}

static void draw(void *state, struct hg_ui_state *ui, struct hg_area area)
{
	struct players *tab = state;
	struct table table = table_of(ui);
	size_t at = 0;

	if (tab->is_asking)
		hg_line_editor_draw(&tab->reason, hg_area_bottom(&area, 1), tab->prompt, true);
	while (at < table.count && table.rows[at]->id != ui->player)
		at++;
	tab->list.cursor = at < table.count ? at : 0;

	int rows = HG_MIN((int)table.count + 1, HG_MAX(2, area.rows * 2 / 5));

	draw_table(tab, &table, hg_area_top(&area, rows));
	if (table.count) {
		hg_ui_select(ui, table.rows[tab->list.cursor]->id);
		draw_entities(tab, ui, area);
	} else {
		hg_draw_hint(area, ui->model->player_count
					   ? "No player matches the search."
					   : "No players yet. They appear here as they connect.");
	}
	free(table.rows);
}

static void type(struct players *tab, struct hg_ui_state *ui, struct hg_key_event key)
{
	if (key.code != HG_KEY_ENTER && key.code != HG_KEY_ESCAPE) {
		hg_line_editor_key(&tab->reason, key);
		return;
	}
	tab->is_asking = ui->is_typing = false;
	if (key.code == HG_KEY_ESCAPE)
		return;

	const struct hg_model_player *player = hg_model_player(ui->model, tab->target);

	/* A gateway that has restarted gives the same ids to other people. */
	if (player && !player->is_gone && !memcmp(player->conn->uuid, tab->target_uuid, HG_UUID_BYTES))
		ui->source->act(ui->source, tab->action, tab->target, tab->reason.text);
	else
		snprintf(ui->notice, sizeof ui->notice, "That player has left. Nothing was done.");
}

static void ask(struct players *tab, struct hg_ui_state *ui, const struct hg_model_player *player,
		enum hg_player_action action)
{
	tab->is_asking = ui->is_typing = true;
	tab->action = action;
	tab->target = player->id;
	memcpy(tab->target_uuid, player->conn->uuid, HG_UUID_BYTES);
	tab->reason = (struct hg_line_editor){ 0 };
	if (action == HG_ACT_BAN)
		snprintf(tab->prompt, sizeof tab->prompt,
			 "Ban %s? Esc cancels. Duration (7d, or none) and reason: ", name_of(player));
	else
		snprintf(tab->prompt, sizeof tab->prompt,
			 "Kick %s? Enter does, Esc cancels. Reason: ", name_of(player));
}

static void act(struct players *tab, struct hg_ui_state *ui, int code)
{
	const struct hg_model_player *player = hg_model_player(ui->model, ui->player);
	struct hg_source *source = ui->source;
	struct table shown = table_of(ui);

	free(shown.rows);
	if (!source->act)
		snprintf(ui->notice, sizeof ui->notice,
			 "That needs a running gateway; this view only shows.");
	else if (!player || !shown.count)
		snprintf(ui->notice, sizeof ui->notice, "No player is selected.");
	else if (player->is_gone)
		snprintf(ui->notice, sizeof ui->notice, "%s has left.", name_of(player));
	else if (code == 'K' || code == 'X')
		ask(tab, ui, player, code == 'K' ? HG_ACT_KICK : HG_ACT_BAN);
	else if (ui->was_reselected)
		snprintf(ui->notice, sizeof ui->notice, "The selected player left. Press it again for %s.",
			 name_of(player));
	else if (code == 'm')
		source->act(source, player->is_muted ? HG_ACT_UNMUTE : HG_ACT_MUTE, player->id, "");
	else if (code == 'r')
		source->act(source, player->is_recorded ? HG_ACT_STOP_RECORDING : HG_ACT_RECORD, player->id,
			    "");
	else
		source->act(source, HG_ACT_DUMP, player->id, "");
	ui->was_reselected = false;
}

static void move(struct players *tab, struct hg_ui_state *ui, struct hg_key_event key)
{
	bool is_mouse = key.code >= HG_KEY_CLICK;

	if ((is_mouse || !tab->is_in_entities) && hg_list_view_key(&tab->list, key)) {
		struct table table = table_of(ui);

		if (table.count)
			hg_ui_select(ui, table.rows[HG_MIN(tab->list.cursor, table.count - 1)]->id);
		free(table.rows);
		tab->is_in_entities = false;
	} else if (hg_entity_list_key(&tab->entities, ui, key) && is_mouse) {
		tab->is_in_entities = true;
	}
}

static void take_key(void *state, struct hg_ui_state *ui, struct hg_key_event key)
{
	struct players *tab = state;

	if (tab->is_asking)
		type(tab, ui, key);
	else if (key.code > 0 && key.code < 0x80 && strchr("KXmrd", key.code))
		act(tab, ui, key.code);
	else if (key.code == HG_KEY_ENTER)
		ui->tab = HG_TAB_ENTITIES;
	else if (key.code == HG_KEY_LEFT || key.code == HG_KEY_RIGHT || key.code == HG_KEY_ESCAPE)
		tab->is_in_entities = key.code == HG_KEY_RIGHT;
	else
		move(tab, ui, key);
}

static const struct hg_key_binding bindings[] = {
	{ "K", "kick", "Kick the player, after asking for a reason", HG_IN_LIVE_BAR },
	{ "m", "mute", "Mute the player, or unmute them", HG_IN_LIVE_BAR },
	{ "X", "ban", "Ban the player, after asking how long and why", HG_IN_LIVE_BAR },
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
