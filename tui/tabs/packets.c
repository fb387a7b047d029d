#include "tui/tabs/packets.h"

#include <inttypes.h>
#include <stdio.h>

#include "decoders/frame.h"
#include "decoders/text/summary.h"
#include "filters/conn.h"

enum { WIDE_COLUMNS = 160, DETAIL_COLUMNS = 77, SUMMARY_BYTES = 200, SUMMARIES = 256 };
enum { TIME, DIRECTION, STREAM, NAME, SIZE, VERDICT, RULE, SUMMARY };

static const struct hg_table_column columns[] = {
	[TIME] = { "Time", 12, .need = 1 },
	[DIRECTION] = { "Dir", 3 },
	[STREAM] = { "Stream", 6, .need = 4, .is_number = true },
	[NAME] = { "Packet", 20 },
	[SIZE] = { "Size", 6, .need = 2, .is_number = true },
	[VERDICT] = { "Verdict", 7, .need = 1 },
	[RULE] = { "Rule", 14, .need = 3 },
	[SUMMARY] = { "Summary", 24, SUMMARY_BYTES },
};

/* A row's text is cached, so that its packet is not inflated again in every frame. */
struct summary {
	bool is_made;
	uint64_t number;
	struct hg_buf text;
};

struct packets {
	struct hg_filter_bar bar;
	struct hg_matches matches;
	struct hg_list_view list;
	struct hg_packet_detail detail;
	struct hg_packet_draft draft;
	struct hg_model *model;
	uint64_t player, generation; /* the player and the model generation of the matches */
	uint64_t selected;           /* a packet number, since row numbers shift as packets come and go */
	uint64_t end;                /* the list shows only packets with lower numbers */
	bool is_paused, is_in_detail;
	struct summary
		summaries[SUMMARIES]; /* by a match's place in its ring, which it keeps as rows shift */
};

static void put_summary(struct packets *tab, const struct hg_model_packet *kept, struct hg_buf *out)
{
	const struct hg_followed *followed = &tab->matches.followed;
	struct hg_buf room = { 0 };
	struct hg_packet packet;

	if (!hg_model_decode(tab->model, kept, &packet))
		return;
	if (kept->injected)
		hg_buf_printf(out, "[by hygate] ");
	if (hg_packet_is_opaque(&packet))
		hg_buf_printf(out, "opaque: %s", packet.type->opaque);
	else if (packet.error)
		hg_buf_printf(out, "does not decode: %s", packet.error);
	if (packet.error || !packet.type)
		return;
	hg_packet_summarize(packet.type, hg_followed_part(followed, &packet, packet.original, &room),
			    SUMMARY_BYTES, out);
	if (packet.verdict == HG_EDIT) {
		hg_buf_printf(out, " => ");
		hg_packet_summarize(packet.type, hg_followed_part(followed, &packet, packet.view, &room),
				    SUMMARY_BYTES, out);
	}
	hg_buf_fini(&room);
}

static struct hg_span summary_at(struct packets *tab, size_t row)
{
	struct summary *summary = &tab->summaries[(tab->matches.head + row) % SUMMARIES];
	uint64_t number = hg_matches_at(&tab->matches, row);

	if (!summary->is_made || summary->number != number) {
		summary->is_made = true;
		summary->number = number;
		summary->text.len = 0;
		put_summary(tab, hg_model_packet(tab->model, number), &summary->text);
	}
	return hg_buf_span(&summary->text);
}

static unsigned cell(void *user, size_t row, size_t column, struct hg_buf *out)
{
	struct packets *tab = user;
	const struct hg_model_packet *kept = hg_model_packet(tab->model, hg_matches_at(&tab->matches, row));
	unsigned of_dir = kept->dir == HG_INBOUND ? HG_GREEN : HG_CYAN;
	unsigned of_verdict = kept->verdict == HG_PASS   ? HG_PLAIN
			      : kept->verdict == HG_EDIT ? HG_YELLOW
							 : HG_RED;

	switch (column) {
	case TIME:
		hg_put_clock(out, kept->time_us, true);
		return HG_DIM;
	case DIRECTION:
		hg_buf_printf(out, "%s", kept->dir == HG_INBOUND ? "in" : "out");
		return of_dir;
	case STREAM:
		hg_buf_printf(out, "%" PRIu32, kept->stream);
		return HG_DIM;
	case NAME:
		hg_put_packet_name(out, kept);
		return of_dir;
	case SIZE:
		hg_buf_printf(out, "%zu", kept->frame.len - HG_MIN(kept->frame.len, HG_FRAME_HEADER_BYTES));
		return HG_PLAIN;
	case VERDICT:
		hg_buf_printf(out, "%s", hg_verdict_name(kept->verdict));
		return kept->verdict == HG_PASS ? HG_DIM : of_verdict | HG_BOLD;
	case RULE:
		hg_buf_printf(out, "%s", kept->rule ? kept->rule : "");
		return of_verdict;
	default:
		hg_buf_add(out, summary_at(tab, row));
		return of_verdict;
	}
}

static void follow(struct packets *tab)
{
	tab->is_paused = tab->is_in_detail = tab->list.is_held = false;
}

/* For when another entity is followed, or none, which changes what each packet shows. */
static void show_anew(struct packets *tab)
{
	for (size_t i = 0; i < SUMMARIES; i++)
		tab->summaries[i].is_made = false;
	hg_packet_detail_fini(&tab->detail);
	hg_matches_restart(&tab->matches, tab->end);
}

static void drop_entity(struct packets *tab)
{
	tab->matches.followed.is_on = false;
	show_anew(tab);
}

/* True once the search is complete. */
static bool catch_up(struct packets *tab, struct hg_ui_state *ui)
{
	const struct hg_model *model = tab->model = ui->model;
	bool is_stale = tab->generation != model->generation;

	if (tab->player != ui->player && tab->matches.followed.is_on)
		drop_entity(tab);
	if (is_stale) {
		hg_filter_bar_rebuild(&tab->bar, ui);
		hg_packet_detail_fini(&tab->detail);
	}
	if (tab->player != ui->player || tab->end > model->packets.end ||
	    (is_stale && tab->end <= model->packets.first))
		follow(tab);
	if (!tab->is_paused)
		tab->end = model->packets.end;
	if (is_stale || tab->player != ui->player)
		hg_matches_restart(&tab->matches, tab->end);
	tab->generation = model->generation;
	tab->player = ui->player;
	return hg_matches_search(&tab->matches, ui, tab->bar.selector, tab->end);
}

static void keep_place(struct packets *tab)
{
	struct hg_list_view *list = &tab->list;
	size_t above = list->cursor - HG_MIN(list->top, list->cursor);

	list->is_tail = true;
	if (!list->is_held)
		return;
	list->cursor = hg_matches_row(&tab->matches, tab->selected);
	list->top = list->cursor - HG_MIN(above, list->cursor);
}

static void note_selected(struct packets *tab)
{
	if (tab->list.cursor < tab->matches.count)
		tab->selected = hg_matches_at(&tab->matches, tab->list.cursor);
}

static struct hg_area cut_detail(const struct packets *tab, struct hg_area *area)
{
	if (area->columns >= WIDE_COLUMNS)
		return hg_draw_divider(hg_area_right(area, DETAIL_COLUMNS));
	return hg_area_bottom(area, tab->is_in_detail ? area->rows * 3 / 4 : area->rows * 2 / 5);
}

static const char *pace(const struct packets *tab)
{
	if (tab->is_paused)
		return "paused; End resumes";
	return tab->list.is_held ? "held; End follows" : "following";
}

static void draw(void *state, struct hg_ui_state *ui, struct hg_area area)
{
	struct packets *tab = state;
	const struct hg_model_player *player = hg_model_player(ui->model, ui->player);
	const struct hg_followed *followed = &tab->matches.followed;
	char entity[32] = "";
	bool is_searched = catch_up(tab, ui);
	struct hg_table_rows rows = { columns, HG_COUNT(columns), tab->matches.count, cell, tab };

	ui->is_busy = !is_searched;
	if (followed->is_asking)
		hg_line_editor_draw(&followed->input, hg_area_top(&area, 1),
				    "Follow the entity with id: ", true);
	else
		hg_filter_bar_draw(&tab->bar, ui, &area);
	if (followed->is_on)
		snprintf(entity, sizeof entity, " on entity %" PRId64, followed->id);
	if (!player) {
		hg_draw_hint(area, "A player's packets show here once one has joined.");
		return;
	}
	tab->is_in_detail &= rows.count > 0;

	struct hg_area detail = rows.count ? cut_detail(tab, &area) : (struct hg_area){ 0 };
	bool has_focus = !tab->is_in_detail && !ui->is_typing;

	area = hg_draw_pane(area, has_focus, "%zu packet%s of %s%s, %s", rows.count,
			    rows.count == 1 ? "" : "s",
			    player->conn->name[0] ? player->conn->name : "a player who is logging in", entity,
			    is_searched ? pace(tab) : "searching");
	keep_place(tab);
	hg_list_view_draw(&tab->list, area, &rows, has_focus);
	if (!rows.count) {
		hg_draw_hint(area, followed->is_on     ? "No packet matches. o shows all entities again."
				   : tab->bar.selector ? "No packet matches. Esc clears the filter."
						       : "No packets yet.");
		return;
	}
	if (is_searched || !tab->list.is_held)
		note_selected(tab);
	hg_packet_detail_draw(&tab->detail, ui->model, hg_matches_at(&tab->matches, tab->list.cursor),
			      followed, detail, tab->is_in_detail);
}

static void move(struct packets *tab, struct hg_key_event key)
{
	bool is_mouse = key.code >= HG_KEY_CLICK;
	bool is_for_detail = is_mouse ? hg_area_has(tab->detail.area, key.y, key.x) : tab->is_in_detail;

	if (key.code == HG_KEY_CLICK)
		tab->is_in_detail = is_for_detail;
	if (is_for_detail) {
		tab->list.is_held = true;
		hg_packet_detail_key(&tab->detail, key);
	} else if (key.code == HG_KEY_END) {
		follow(tab);
	} else if (hg_list_view_key(&tab->list, key)) {
		note_selected(tab);
	}
}

static void take_key(void *state, struct hg_ui_state *ui, struct hg_key_event key)
{
	struct packets *tab = state;
	struct hg_followed *followed = &tab->matches.followed;

	if (followed->is_asking) {
		if (hg_followed_key(followed, ui, key))
			show_anew(tab);
	} else if (ui->is_typing) {
		if (hg_filter_bar_key(&tab->bar, ui, key))
			hg_matches_restart(&tab->matches, tab->end);
	} else if (key.code == '/') {
		ui->is_typing = true;
	} else if (key.code == 'o' && followed->is_on) {
		drop_entity(tab);
	} else if (key.code == 'o') {
		hg_followed_ask(followed, ui);
	} else if (key.code == 'e' && tab->matches.count) {
		tab->list.is_held = true;
		hg_packet_resend(&tab->draft, ui, tab->selected);
	} else if (key.code == 'p' && tab->is_paused) {
		follow(tab);
	} else if (key.code == 'p') {
		tab->is_paused = true;
	} else if (key.code == HG_KEY_ENTER || (key.code == HG_KEY_ESCAPE && tab->is_in_detail)) {
		tab->is_in_detail = !tab->is_in_detail;
		tab->list.is_held |= tab->matches.count > 0;
	} else if (key.code == HG_KEY_ESCAPE) {
		hg_filter_bar_clear(&tab->bar);
		hg_matches_restart(&tab->matches, tab->end);
	} else {
		move(tab, key);
	}
}

static void fini(void *state)
{
	struct packets *tab = state;

	hg_filter_bar_clear(&tab->bar);
	hg_matches_fini(&tab->matches);
	hg_buf_fini(&tab->draft.text);
	for (size_t i = 0; i < SUMMARIES; i++)
		hg_buf_fini(&tab->summaries[i].text);
	hg_packet_detail_fini(&tab->detail);
}

static const struct hg_key_binding bindings[] = {
	{ "/", "filter", "Filter by a rule's condition; Tab completes names", HG_IN_BAR },
	{ "Enter", "detail", "Move between the list and the packet's fields and bytes", HG_IN_BAR },
	{ "p", "pause list", "Pause the list, or resume it", HG_IN_BAR },
	{ "End", "follow", "Follow the newest packet again", HG_IN_BAR },
	{ "o", "one entity", "Follow one entity through the packets, or stop", HG_IN_BAR },
	{ "e", "edit", "Edit the packet in $EDITOR, and send it again", HG_IN_LIVE_BAR },
	{ "Esc", "clear", "Leave the detail, or clear the filter", HG_IN_HELP },
	{ 0 },
};

const struct hg_tab hg_packets_tab = {
	.name = "Packets",
	.bindings = bindings,
	.state_bytes = sizeof(struct packets),
	.draw = draw,
	.key = take_key,
	.fini = fini,
};
