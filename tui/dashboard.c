#include "tui/dashboard.h"

#include <locale.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "tui/bars.h"
#include "tui/terminal.h"

enum { FRAME_MS = 66 };

/* These bits rank the players when the dashboard has to select one. */
enum { HAS_SHADOW = 1, HAS_NAME = 2, IS_HERE = 4 };

struct dashboard {
	struct hg_ui_state ui;
	struct hg_bars bars;
	void *states[HG_TABS];
	bool has_quit, has_warning;

	bool has_player;
	uint64_t player; /* the player whose packets the source was asked for */
	int ignored;     /* what that player already lacked when the user chose them */

	bool is_stale;     /* the terminal shows something older */
	bool needs_layout; /* a key has come since the latest drawing */
	bool has_more_keys;
	int64_t drawn_ms;
};

static int64_t now_ms(void)
{
	return hg_steady_us() / 1000;
}

static int merit_of(const struct hg_model_player *player)
{
	return (player->is_gone ? 0 : IS_HERE) | (*player->conn->name ? HAS_NAME : 0) |
	       (hg_conn_shadow(player->conn) ? HAS_SHADOW : 0);
}

/* Keeps the present one unless another is better. A replay stays with a player who has left, since a seek
 * brings them back. */
static const struct hg_model_player *best_player(const struct dashboard *d)
{
	const struct hg_model *model = d->ui.model;
	const struct hg_model_player *best = hg_model_player(model, d->ui.player);
	int merit = best ? merit_of(best) | d->ignored : -1;

	if (best && d->has_player && d->ui.source->playback && merit & HAS_NAME)
		return best;
	for (size_t i = 0; i < model->player_count && merit < (IS_HERE | HAS_NAME | HAS_SHADOW); i++) {
		if (merit_of(model->players[i]) > merit) {
			best = model->players[i];
			merit = merit_of(best);
		}
	}
	return best;
}

static void settle_player(struct dashboard *d)
{
	struct hg_ui_state *ui = &d->ui;
	const struct hg_model_player *chosen = hg_model_player(ui->model, ui->player);

	if (d->has_player && ui->player != d->player) {
		d->ignored = chosen ? ~merit_of(chosen) & (IS_HERE | HAS_NAME | HAS_SHADOW) : 0;
		ui->was_reselected = false;
	}

	const struct hg_model_player *best = best_player(d);

	if (!best)
		return;
	if (best != chosen) {
		d->ignored = 0;
		ui->was_reselected |= d->has_player && (!chosen || chosen->is_gone);
	}
	hg_ui_select(ui, best->id);
	if (d->has_player && d->player == best->id)
		return;
	d->has_player = d->is_stale = true;
	d->player = best->id;
	if (ui->source->show)
		ui->source->show(ui->source, best->id);
}

static void next_player(struct hg_ui_state *ui, bool is_back)
{
	size_t count = ui->model->player_count;

	for (size_t i = 0; i < count; i++) {
		if (ui->model->players[i]->id == ui->player) {
			hg_ui_select(ui, ui->model->players[(i + (is_back ? count - 1 : 1)) % count]->id);
			return;
		}
	}
}

static void model_changed(struct dashboard *d)
{
	d->is_stale = true;
	settle_player(d);
	for (int i = 0; i < HG_TABS; i++)
		if (hg_tabs[i]->watch)
			hg_tabs[i]->watch(d->states[i], &d->ui);
}

static void pump(struct dashboard *d)
{
	struct hg_source *source = d->ui.source;

	if (source->pump(source, d->ui.model))
		model_changed(d);
	if (d->has_warning != !!*source->warning) {
		d->has_warning = !d->has_warning;
		d->is_stale = true;
		/* A new warning clears the notice, which would otherwise hide it. */
		if (d->has_warning)
			*d->ui.notice = '\0';
	}
	if (*source->notice) {
		snprintf(d->ui.notice, sizeof d->ui.notice, "%s", source->notice);
		*source->notice = '\0';
		d->is_stale = true;
	}
}

static void draw(struct dashboard *d)
{
	struct hg_area area = hg_bars_draw(&d->bars, &d->ui, hg_terminal_begin());

	d->is_stale = d->needs_layout = d->ui.is_busy = false;
	if (d->bars.is_help_open)
		hg_help_draw(&d->bars, &d->ui, area);
	else
		hg_tabs[d->ui.tab]->draw(d->states[d->ui.tab], &d->ui, area);
	d->is_stale |= d->ui.is_busy;
	settle_player(d);
}

static int without_vi(int code)
{
	static const int keys[][2] = { { 'j', HG_KEY_DOWN },  { 'k', HG_KEY_UP },   { 'h', HG_KEY_LEFT },
				       { 'l', HG_KEY_RIGHT }, { 'g', HG_KEY_HOME }, { 'G', HG_KEY_END } };

	for (size_t i = 0; i < HG_COUNT(keys); i++)
		if (keys[i][0] == code)
			return keys[i][1];
	return code;
}

/* The tab that a key goes to, or -1. */
static int tab_of(const struct dashboard *d, struct hg_key_event key)
{
	if (key.code == HG_KEY_TAB || key.code == HG_KEY_BACK_TAB)
		return ((int)d->ui.tab + (key.code == HG_KEY_TAB ? 1 : HG_TABS - 1)) % HG_TABS;
	for (int i = 0; i < HG_TABS; i++)
		if (key.code == '1' + i ||
		    (key.code == HG_KEY_CLICK && hg_area_has(d->bars.labels[i], key.y, key.x)))
			return i;
	return -1;
}

/* Returns whether the search used the key. The keys that move through a list still do so while a search is
 * typed. */
static bool search_key(struct dashboard *d, struct hg_key_event key)
{
	struct hg_line_editor *search = &d->ui.searches[d->ui.tab];

	if (key.code == HG_KEY_ESCAPE && (d->bars.is_searching || *search->text)) {
		*search = (struct hg_line_editor){ 0 };
		d->bars.is_searching = false;
		return true;
	}
	if (!d->bars.is_searching) {
		d->bars.is_searching = key.code == '/' && hg_tabs[d->ui.tab]->is_searchable;
		return d->bars.is_searching;
	}
	if (key.code == HG_KEY_ENTER || key.code == HG_KEY_CLICK || tab_of(d, key) >= 0)
		d->bars.is_searching = key.code < HG_KEY_UP;
	return key.code == HG_KEY_ENTER || hg_line_editor_key(search, key);
}

/* Returns whether the dashboard used the key itself, so that no tab gets it. */
static bool own_key(struct dashboard *d, struct hg_key_event *key)
{
	if (!d->bars.is_help_open && search_key(d, *key))
		return true;

	int tab = tab_of(d, *key);

	key->code = without_vi(key->code);
	if (key->code == 'q') {
		d->has_quit = true;
	} else if (tab >= 0) {
		d->ui.tab = tab;
		d->bars.help_top = 0;
	} else if (d->bars.is_help_open) {
		hg_help_key(&d->bars, *key);
	} else if (key->code == '?') {
		d->bars.is_help_open = true;
		d->bars.help_top = 0;
	} else if (key->code == '[' || key->code == ']') {
		next_player(&d->ui, key->code == '[');
	} else if (d->ui.source->playback && hg_time_bar_key(&d->bars, &d->ui, *key)) {
		model_changed(d);
	} else {
		return false;
	}
	return true;
}

/* Handles keys for one frame's time at most, so that a held key cannot stop the screen from updating. */
static void take_keys(struct dashboard *d)
{
	int64_t until_ms = now_ms() + FRAME_MS;
	struct hg_key_event key;

	d->has_more_keys = false;
	while (!d->has_quit && !d->has_more_keys && hg_terminal_key(&key)) {
		/* A tab interprets a key by the layout that it last drew, so it is drawn again between
		 * keys. */
		if (d->needs_layout)
			draw(d);
		*d->ui.notice = '\0';
		if (d->ui.is_typing || !own_key(d, &key))
			hg_tabs[d->ui.tab]->key(d->states[d->ui.tab], &d->ui, key);
		settle_player(d);
		d->is_stale = d->needs_layout = true;
		d->has_more_keys = now_ms() >= until_ms;
	}
}

static int wait_ms(const struct dashboard *d)
{
	int source_ms = d->has_more_keys ? 0 : d->ui.source->wait_ms;
	int64_t frame_ms = d->drawn_ms + FRAME_MS - now_ms();

	if (d->is_stale && (source_ms < 0 || frame_ms < source_ms))
		return (int)HG_MAX(frame_ms, 0);
	return source_ms;
}

static void run(struct dashboard *d)
{
	for (pump(d); !d->has_quit && !d->ui.source->has_ended; pump(d)) {
		if (d->is_stale && now_ms() - d->drawn_ms >= FRAME_MS) {
			d->drawn_ms = now_ms();
			draw(d);
			hg_terminal_show();
		}

		enum hg_terminal_event event = hg_terminal_wait(d->ui.source->fd, wait_ms(d));

		if (event == HG_TERMINAL_ENDED)
			return;
		d->is_stale |= event == HG_TERMINAL_STALE;
		take_keys(d);
	}
}

bool hg_dashboard_init(struct hg_error *err)
{
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)) {
		setlocale(LC_CTYPE, "");
		return true;
	}
	return hg_fail(err,
		       "the dashboard needs a terminal, and standard %s is not one; in a script, use `hygate "
		       "ctl` for a running gateway or `hygate read` for a capture",
		       isatty(STDOUT_FILENO) ? "input" : "output");
}

bool hg_dashboard_run(struct hg_source *source, const struct hg_catalog *catalog, struct hg_error *err)
{
	if (!hg_terminal_open(err))
		return false;

	struct dashboard d = {
		.ui = { .model = hg_model_new(catalog), .source = source, .entity = HG_NO_ENTITY },
		.is_stale = true,
	};

	for (int i = 0; i < HG_TABS; i++)
		d.states[i] = hg_alloc(1, HG_MAX(hg_tabs[i]->state_bytes, 1));
	run(&d);
	hg_terminal_close();
	for (int i = 0; i < HG_TABS; i++) {
		if (hg_tabs[i]->fini)
			hg_tabs[i]->fini(d.states[i]);
		free(d.states[i]);
	}
	hg_model_free(d.ui.model);
	return true;
}
