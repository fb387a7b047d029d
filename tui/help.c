#include "tui/bars.h"

enum { KEY_CELLS = 19 };

static const struct hg_key_binding everywhere[] = {
	{ .keys = "1-7 Tab", .explained = "Go to a tab, or to the next. Shift-Tab goes back." },
	{ .keys = "[ ]", .explained = "Select the previous or the next player." },
	{ .keys = "arrows h j k l", .explained = "Move. So do PgUp, PgDn, Home or g, and End or G." },
	{ .keys = "/", .explained = "Filter the list. Enter keeps the filter, Esc drops it." },
	{ .keys = "mouse", .explained = "Click a tab, a row or a column's title. The wheel scrolls." },
	{ .keys = "Ctrl-L", .explained = "Draw the screen again." },
	{ .keys = "Ctrl-Z", .explained = "Suspend until `fg`; not under `run --tui`." },
	{ .keys = "?", .explained = "Show or close this help." },
	{ .keys = "q", .explained = "Quit." },
	{ 0 },
};

static const struct hg_key_binding in_a_replay[] = {
	{ .keys = "Space", .explained = "Pause or play." },
	{ .keys = ", .", .explained = "Step back or on by one of the player's packets." },
	{ .keys = "< >", .explained = "Step back or on by one server tick." },
	{ .keys = "b f", .explained = "Seek 10 seconds back or forward." },
	{ .keys = "B F", .explained = "Seek a minute back or forward." },
	{ .keys = "( )", .explained = "Halve or double the speed." },
	{ .keys = "click", .explained = "Seek to that place on the time bar, where ! is a finding." },
	{ 0 },
};

static int draw_section(struct hg_area area, int y, const char *title, const struct hg_key_binding *binding)
{
	if (!binding || !binding->keys)
		return y;
	hg_draw(area, y++, 1, HG_BOLD, hg_span_of(title));

	struct hg_area keys = hg_area_left(&area, KEY_CELLS);

	for (; binding->keys; binding++) {
		hg_draw(keys, y, 3, HG_CYAN | HG_BOLD, hg_span_of(binding->keys));
		y = hg_draw_wrapped(area, y, HG_PLAIN,
				    hg_span_of(binding->explained ? binding->explained : binding->does));
	}
	return y + 1;
}

/* Returns the y after the last line. */
static int draw_sections(const struct hg_ui_state *ui, struct hg_area area, int y)
{
	y = draw_section(area, y, hg_tabs[ui->tab]->name, hg_tabs[ui->tab]->bindings);
	if (ui->source->playback)
		y = draw_section(area, y, "Replay", in_a_replay);
	return draw_section(area, y, "Everywhere", everywhere) - 1;
}

void hg_help_draw(struct hg_bars *bars, const struct hg_ui_state *ui, struct hg_area area)
{
	int rows = draw_sections(ui, (struct hg_area){ .columns = area.columns }, 0);

	bars->help_rows = HG_MAX(area.rows - 1, 1);

	int last_top = HG_MAX(rows - bars->help_rows, 0);

	bars->help_top = HG_MAX(HG_MIN(bars->help_top, last_top), 0);
	area = hg_draw_pane(area, true, "Keys%s", bars->help_top < last_top ? " (more below)" : "");
	draw_sections(ui, area, -bars->help_top);
}

void hg_help_key(struct hg_bars *bars, struct hg_key_event key)
{
	switch (key.code) {
	case HG_KEY_UP:
	case HG_KEY_WHEEL_UP:
		bars->help_top--;
		break;
	case HG_KEY_DOWN:
	case HG_KEY_WHEEL_DOWN:
		bars->help_top++;
		break;
	case HG_KEY_PAGE_UP:
		bars->help_top -= bars->help_rows;
		break;
	case HG_KEY_PAGE_DOWN:
	case ' ':
		bars->help_top += bars->help_rows;
		break;
	case HG_KEY_HOME:
		bars->help_top = 0;
		break;
	case HG_KEY_END:
		bars->help_top = INT16_MAX;
		break;
	default:
		bars->is_help_open = false;
	}
}
