#include <inttypes.h>
#include <math.h>

#include "tui/bars.h"

enum { SECOND_US = 1000000, MAX_SPEED = 64, MAX_SLOWDOWN = 16 };

/* The result is a double, because the difference of a capture's times could overflow an integer. */
static double since_start_us(const struct hg_playback_status *playback, int64_t time_us)
{
	return fmax((double)time_us - (double)playback->first_us, 0);
}

static int cell_at(const struct hg_playback_status *playback, int64_t time_us, int cells)
{
	double length_us = fmax(since_start_us(playback, playback->last_us), 1);

	return (int)lround(fmin(since_start_us(playback, time_us) / length_us, 1) * (cells - 1));
}

static void put_elapsed(struct hg_buf *out, const struct hg_playback_status *playback, int64_t time_us)
{
	int64_t s = (int64_t)(since_start_us(playback, time_us) / SECOND_US);

	if (since_start_us(playback, playback->last_us) >= 3600.0 * SECOND_US)
		hg_buf_printf(out, "%" PRId64 ":", s / 3600);
	hg_buf_printf(out, "%02d:%02d", (int)(s / 60 % 60), (int)(s % 60));
}

static void draw_track(const struct hg_playback_status *playback, struct hg_area track)
{
	int now = cell_at(playback, playback->at_us, track.columns), marked = -1;
	bool is_on_mark = false;

	for (int x = 0; x < track.columns; x++)
		hg_draw(track, 0, x, x < now ? HG_CYAN : HG_DIM,
			hg_span_of(x < now ? hg_glyph("━", "=") : hg_glyph("─", "-")));
	for (size_t i = 0; i < playback->mark_count; i++) {
		int x = cell_at(playback, playback->marks_us[i], track.columns);

		if (x != marked)
			hg_draw(track, 0, x, HG_RED | HG_BOLD, hg_span_of("!"));
		marked = x;
		is_on_mark |= x == now;
	}
	hg_draw(track, 0, now, HG_BOLD | (is_on_mark ? HG_RED : HG_CYAN), hg_span_of(hg_glyph("●", "O")));
}

void hg_time_bar_draw(struct hg_bars *bars, const struct hg_playback_status *playback, struct hg_area row)
{
	bool is_indexed = playback->indexed >= 1,
	     is_over = is_indexed && playback->at_us >= playback->last_us;
	const char *state = is_over ? "ended" : playback->is_paused ? "paused" : "playing";
	struct hg_buf text = { 0 };
	int x = hg_drawf(row, 0, 0, HG_BOLD | (is_over || playback->is_paused ? HG_YELLOW : HG_GREEN), "%-8s",
			 state);

	hg_put_clock(&text, playback->at_us, true);
	hg_area_left(&row, hg_draw(row, 0, x, HG_PLAIN, hg_buf_span(&text)) + 1);
	text.len = 0;
	hg_buf_printf(&text, " ");
	put_elapsed(&text, playback, playback->at_us);
	hg_buf_printf(&text, "/");
	put_elapsed(&text, playback, playback->last_us);
	if (playback->speed < 1)
		hg_buf_printf(&text, " 1/%.0fx", 1 / playback->speed);
	else
		hg_buf_printf(&text, " %2.0fx", playback->speed);
	if (playback->indexed < 0)
		hg_buf_printf(&text, " indexing");
	else if (!is_indexed)
		hg_buf_printf(&text, " indexing %2d%%", (int)(playback->indexed * 100));
	hg_draw(hg_area_right(&row, (int)text.len), 0, 0, HG_PLAIN, hg_buf_span(&text));
	hg_buf_fini(&text);
	bars->track = row;
	draw_track(playback, row);
}

static bool seek(struct hg_ui_state *ui, int64_t from_us, double by_us)
{
	int64_t to_us;

	if (fabs(by_us) < 0x1p63 && !__builtin_add_overflow(from_us, (int64_t)by_us, &to_us))
		ui->source->seek(ui->source, ui->model, to_us);
	return true;
}

static bool step(struct hg_ui_state *ui, bool by_tick, int count)
{
	ui->source->playback->is_paused = true;
	ui->source->step(ui->source, ui->model, ui->player, by_tick, count);
	return true;
}

bool hg_time_bar_key(const struct hg_bars *bars, struct hg_ui_state *ui, struct hg_key_event key)
{
	struct hg_playback_status *playback = ui->source->playback;
	struct hg_area track = bars->track;

	switch (key.code) {
	case ' ':
		playback->is_paused = !playback->is_paused;
		return true;
	case ',':
	case '.':
		return step(ui, false, key.code == '.' ? 1 : -1);
	case '<':
	case '>':
		return step(ui, true, key.code == '>' ? 1 : -1);
	case 'b':
	case 'f':
		return seek(ui, playback->at_us, (key.code == 'f' ? 10.0 : -10.0) * SECOND_US);
	case 'B':
	case 'F':
		return seek(ui, playback->at_us, (key.code == 'F' ? 60.0 : -60.0) * SECOND_US);
	case '(':
		playback->speed = fmax(playback->speed / 2, 1.0 / MAX_SLOWDOWN);
		return true;
	case ')':
		playback->speed = fmin(playback->speed * 2, MAX_SPEED);
		return true;
	case HG_KEY_CLICK:
		return hg_area_has(track, key.y, key.x) &&
		       seek(ui, playback->first_us,
			    since_start_us(playback, playback->last_us) * (key.x - track.x) /
				    HG_MAX(track.columns - 1, 1));
	default:
		return false;
	}
}
