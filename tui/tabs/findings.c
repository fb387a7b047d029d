/* The Findings tab: what looks wrong in what the players were sent. */
#include <inttypes.h>
#include <stdio.h>

#include "tui/tabs/history_view.h"

enum { TIME, WHO, SEVERITY, KIND, ENTITY, COUNT, TEXT };

static const struct hg_table_column columns[] = {
	[TIME] = { .title = "Time", .cells = 12, .need = 2 },
	[WHO] = { .title = "Player", .cells = 12, .most_cells = 16 },
	[SEVERITY] = { .title = "Severity", .cells = 8, .need = 3 },
	[KIND] = { .title = "Kind", .cells = 24 },
	[ENTITY] = { .title = "Entity", .cells = 8, .need = 1, .is_number = true },
	[COUNT] = { .title = "Count", .cells = 6, .need = 4, .is_number = true },
	[TEXT] = { .title = "What was seen", .cells = 24, .most_cells = 300, .need = 5 },
};

/* Prefers the shadow's copy of the finding, which counts the repeats, to the one in the history. */
static const struct hg_finding *latest_of(const struct hg_model *model, const struct hg_model_finding *kept)
{
	const struct hg_model_player *player = hg_model_player(model, kept->player);
	const struct hg_shadow *shadow = player ? hg_conn_shadow(player->conn) : NULL;

	for (size_t i = 0; shadow && i < shadow->findings->count; i++) {
		const struct hg_finding *one = &shadow->findings->all[i];

		if (one->kind == kept->finding.kind && one->entity == kept->finding.entity)
			return one;
	}
	return &kept->finding;
}

static unsigned cell(const struct hg_model *model, uint64_t number, size_t column, struct hg_buf *out)
{
	const struct hg_model_finding *kept = hg_model_finding(model, number);
	bool is_warning = hg_finding_is_warning(kept->finding.kind);

	switch (column) {
	case TIME:
		hg_put_clock(out, kept->finding.first_us, true);
		return HG_DIM;
	case WHO:
		hg_history_view_put_player(out, kept->name, kept->player);
		return HG_CYAN;
	case SEVERITY:
		hg_buf_add(out, hg_span_of(is_warning ? "warning" : "info"));
		return is_warning ? HG_YELLOW | HG_BOLD : HG_DIM;
	case KIND:
		hg_buf_add(out, hg_span_of(hg_finding_name(kept->finding.kind)));
		return is_warning ? HG_YELLOW : HG_PLAIN;
	case ENTITY:
		if (kept->finding.entity != HG_NO_ENTITY)
			hg_buf_printf(out, "%" PRId64, kept->finding.entity);
		return HG_PLAIN;
	case COUNT:
		hg_buf_printf(out, "%" PRIu64, latest_of(model, kept)->count);
		return HG_PLAIN;
	default:
		hg_buf_add(out, hg_span_of(kept->finding.text));
		return HG_PLAIN;
	}
}

static void detail(const struct hg_model *model, uint64_t number, struct hg_area area)
{
	const struct hg_model_finding *kept = hg_model_finding(model, number);
	const struct hg_finding *latest = latest_of(model, kept);
	struct hg_buf title = { 0 };

	hg_buf_printf(&title, "%s", hg_finding_name(latest->kind));
	if (latest->count > 1) {
		hg_buf_printf(&title, ": %" PRIu64 " times, last at ", latest->count);
		hg_put_clock(&title, latest->last_us, true);
	}
	hg_draw_wrapped(hg_draw_pane(area, false, "%s", hg_buf_text(&title)), 0, HG_PLAIN,
			hg_span_of(kept->finding.text));
	hg_buf_fini(&title);
}

static void draw(void *state, struct hg_ui_state *ui, struct hg_area area)
{
	struct hg_history_view_kind kind = {
		"Findings",
		ui->source->playback
			? "Nothing looks wrong up to this moment. The time bar marks later findings."
			: "Nothing looks wrong for anyone who is online.",
		columns,
		HG_COUNT(columns),
		cell,
		detail,
		NULL,
	};

	hg_history_view_draw(state, &kind, ui, ui->model->findings, area);
}

/* The finding's members are passed by value, because a seek resets the model that holds it. */
static void visit(struct hg_ui_state *ui, uint64_t player, int64_t entity, int64_t time_us)
{
	struct hg_source *source = ui->source;

	if (source->playback) {
		source->seek(source, ui->model, time_us);
		source->playback->is_paused = true;
	}
	if (!hg_model_player(ui->model, player)) {
		snprintf(ui->notice, sizeof ui->notice, "That player has left, and is no longer kept.");
		return;
	}
	ui->player = player;
	if (entity == HG_NO_ENTITY)
		snprintf(ui->notice, sizeof ui->notice,
			 "That finding is about no entity. w asks about a block: X,Y,Z");
	ui->entity = entity;
	ui->tab = HG_TAB_ENTITIES;
	ui->searches[HG_TAB_ENTITIES] = (struct hg_line_editor){ 0 };
}

static void key(void *state, struct hg_ui_state *ui, struct hg_key_event pressed)
{
	struct hg_history_view *history = state;
	const struct hg_model_finding *kept = hg_model_finding(ui->model, hg_history_view_selected(history));

	if (pressed.code == HG_KEY_ENTER && kept)
		visit(ui, kept->player, kept->finding.entity, kept->finding.first_us);
	else
		hg_list_view_key(&history->list, pressed);
}

static const struct hg_key_binding bindings[] = {
	{ "Enter", "go to it", "Show its entity, and in a replay pause at its moment", HG_IN_BAR },
	{ "End", "latest", "Go to the latest finding, and keep to it", HG_IN_HELP },
	{ 0 },
};

const struct hg_tab hg_findings_tab = {
	.name = "Findings",
	.bindings = bindings,
	.is_searchable = true,
	.state_bytes = sizeof(struct hg_history_view),
	.draw = draw,
	.key = key,
};
