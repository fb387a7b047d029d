/* The Chat tab: what was said, and what the filter made of it. */
#include <stdio.h>

#include "tui/tabs/history_view.h"
#include "tui/tabs/moderation.h"

struct chat {
	struct hg_history_view history;
	struct hg_question question;
	bool is_view_changed;
};

enum { TIME, WHO, WAY, TEXT, VERDICT, BECAME, RULE, LABEL_CELLS = 8 };

static const struct hg_table_column columns[] = {
	[TIME] = { .title = "Time", .cells = 8, .need = 2 },
	[WHO] = { .title = "Player", .cells = 10, .most_cells = 16 },
	[WAY] = { .title = "Way", .cells = 4, .need = 1 },
	[TEXT] = { .title = "Text", .cells = 28, .most_cells = 200 },
	[VERDICT] = { .title = "Verdict", .cells = 7 },
	[BECAME] = { .title = "Became", .cells = 16, .most_cells = 56, .need = 3 },
	[RULE] = { .title = "Rule", .cells = 14, .most_cells = 24, .need = 4 },
};

static unsigned style_of(const struct hg_model_chat *line)
{
	return line->verdict == HG_PASS ? HG_PLAIN : line->verdict == HG_EDIT ? HG_YELLOW : HG_RED;
}

static unsigned cell(const struct hg_model *model, uint64_t number, size_t column, struct hg_buf *out)
{
	const struct hg_model_chat *line = hg_model_chat(model, number);
	bool is_said = line->dir == HG_INBOUND;

	switch (column) {
	case TIME:
		hg_put_clock(out, line->time_us, false);
		return HG_DIM;
	case WHO:
		hg_history_view_put_player(out, line->name, line->player);
		return HG_CYAN;
	case WAY:
		hg_buf_add(out, hg_span_of(is_said ? "said" : "sees"));
		return is_said ? HG_GREEN : HG_DIM;
	case TEXT:
		hg_buf_add(out, hg_span_of(line->text));
		return is_said ? HG_BOLD : HG_PLAIN;
	case VERDICT:
		hg_buf_add(out, hg_span_of(hg_verdict_name(line->verdict)));
		return line->verdict == HG_PASS ? HG_DIM : style_of(line) | HG_BOLD;
	case BECAME:
		hg_buf_add(out, hg_span_of(line->became ? line->became : ""));
		return style_of(line);
	default:
		hg_buf_add(out, hg_span_of(line->rule ? line->rule : ""));
		return HG_PLAIN;
	}
}

static void detail(const struct hg_model *model, uint64_t number, struct hg_area area)
{
	const struct hg_model_chat *line = hg_model_chat(model, number);
	struct hg_buf title = { 0 };

	hg_buf_printf(&title, "%s ", line->dir == HG_INBOUND ? "From" : "To");
	hg_history_view_put_player(&title, line->name, line->player);
	hg_buf_printf(&title, " at ");
	hg_put_clock(&title, line->time_us, true);
	hg_buf_printf(&title, ": %s", hg_verdict_name(line->verdict));
	if (line->rule)
		hg_buf_printf(&title, ", by %s", line->rule);
	area = hg_draw_pane(area, false, "%s", hg_buf_text(&title));
	hg_buf_fini(&title);
	if (!line->became) {
		hg_draw_wrapped(area, 0, HG_PLAIN, hg_span_of(line->text));
		return;
	}

	/* A long message takes at most half of the rows, so that its edited form shows too. */
	struct hg_area labels = hg_area_left(&area, LABEL_CELLS), upper = area;

	upper.rows = (area.rows + 1) / 2;

	int end = hg_draw_wrapped(upper, 0, HG_PLAIN, hg_span_of(line->text));
	int y = HG_MAX(HG_MIN(end, upper.rows), 1);

	hg_drawf(labels, 0, 0, HG_DIM, "Was");
	hg_drawf(labels, y, 0, HG_DIM, "Became");
	hg_draw_wrapped(area, y, style_of(line), hg_span_of(line->became));
}

static bool is_from_player(const struct hg_model *model, uint64_t number)
{
	return hg_model_chat(model, number)->dir == HG_INBOUND;
}

static void draw(void *state, struct hg_ui_state *ui, struct hg_area area)
{
	struct chat *tab = state;
	/* The server repeats each line to every player, so a gateway's chat is listed as it was said. In a
	 * capture, the server's messages may be all that there is of the other players. */
	bool lists_server = (ui->source->playback != NULL) != tab->is_view_changed;
	struct hg_history_view_kind kind = {
		.title = lists_server ? "Chat, with the server's messages" : "Chat",
		.when_empty = ui->source->playback ? "Nothing has been said up to this moment."
						   : "No chat yet. Everyone's lines appear here.",
		.columns = columns,
		.column_count = HG_COUNT(columns),
		.cell = cell,
		.detail = detail,
		.is_listed = lists_server ? NULL : is_from_player,
	};

	hg_question_draw(&tab->question, &area);
	hg_history_view_draw(&tab->history, &kind, ui, ui->model->chat, area);
}

static void moderate(struct chat *tab, struct hg_ui_state *ui, int code)
{
	const struct hg_model_chat *line = hg_model_chat(ui->model, hg_history_view_selected(&tab->history));
	const struct hg_model_player *player = line ? hg_model_player(ui->model, line->player) : NULL;

	if (line && line->dir != HG_INBOUND)
		snprintf(ui->notice, sizeof ui->notice,
			 "The server sent that line. Select one that a player said.");
	else if (line && !player)
		snprintf(ui->notice, sizeof ui->notice, "%s has left.", line->name);
	else if (hg_can_act_on(ui, player))
		hg_question_open(&tab->question, ui, code, &player, 1);
}

static void key(void *state, struct hg_ui_state *ui, struct hg_key_event pressed)
{
	struct chat *tab = state;

	if (tab->question.is_open) {
		hg_question_key(&tab->question, ui, pressed);
	} else if (hg_key_is_any(pressed, HG_MODERATION_KEYS)) {
		moderate(tab, ui, pressed.code);
	} else if (pressed.code == 'v') {
		tab->is_view_changed = !tab->is_view_changed;
		tab->history.searched_end = 0;
	} else {
		hg_list_view_key(&tab->history.list, pressed);
	}
}

static const struct hg_key_binding bindings[] = {
	{ "m", "mute", "Mute who said the line, after asking how long; or unmute", HG_IN_LIVE_BAR },
	{ "W", "warn", "Warn them, which adds a strike", HG_IN_LIVE_BAR },
	{ "T", "tell", "Send them a line of chat", HG_IN_LIVE_BAR },
	{ "K", "kick", "Kick them, after asking for a reason", HG_IN_LIVE_BAR },
	{ "X", "ban", "Ban them, after asking how long and why", HG_IN_LIVE_BAR },
	{ "End", "latest", "Go to the latest line, and keep to it", HG_IN_BAR },
	{ "v", "server", "Show or hide the server's messages", HG_IN_BAR },
	{ 0 },
};

const struct hg_tab hg_chat_tab = {
	.name = "Chat",
	.bindings = bindings,
	.is_searchable = true,
	.state_bytes = sizeof(struct chat),
	.draw = draw,
	.key = key,
};
