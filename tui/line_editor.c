#include <utf8proc.h>

#include "tui/widgets.h"

enum { CTRL_U = 21, CTRL_W = 23 };

static bool is_continuation(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static size_t before(const char *text, size_t at)
{
	while (at && is_continuation(text[--at]))
		continue;
	return at;
}

static size_t after(const char *text, size_t at)
{
	while (text[at] && is_continuation(text[++at]))
		continue;
	return at;
}

int hg_line_editor_draw(const struct hg_line_editor *input, struct hg_area area, const char *prompt,
			bool has_focus)
{
	const char *text = input->text;
	size_t at = HG_MIN(input->cursor, strlen(text));
	struct hg_span under = text[at] ? hg_span(text + at, after(text, at) - at) : hg_span_of(" ");
	int left = hg_draw(area, 0, 0, HG_BOLD, hg_span_of(prompt));
	int cursor = hg_text_cells(hg_span(text, at));

	hg_area_left(&area, left);

	int x = has_focus ? HG_MIN(0, area.columns - cursor - hg_text_cells(under)) : 0;

	hg_draw(area, 0, x, HG_PLAIN, hg_span_of(text));
	if (has_focus)
		hg_draw(area, 0, x + cursor, HG_REVERSE, under);
	return left + x;
}

static bool move_to(struct hg_line_editor *input, size_t at)
{
	input->cursor = at;
	return true;
}

static bool cut(struct hg_line_editor *input, size_t from, size_t to)
{
	memmove(input->text + from, input->text + to, strlen(input->text + to) + 1);
	return move_to(input, from);
}

static bool insert(struct hg_line_editor *input, int c)
{
	char *at = input->text + input->cursor;
	uint8_t bytes[4];

	if (c < ' ' || !utf8proc_codepoint_valid(c))
		return false;

	size_t len = utf8proc_encode_char(c, bytes);

	if (strlen(input->text) + len < sizeof input->text) {
		memmove(at + len, at, strlen(at) + 1);
		memcpy(at, bytes, len);
		input->cursor += len;
	}
	return true;
}

static size_t word_before(const char *text, size_t at)
{
	while (at && text[at - 1] == ' ')
		at--;
	while (at && text[at - 1] != ' ')
		at--;
	return at;
}

bool hg_line_editor_key(struct hg_line_editor *input, struct hg_key_event key)
{
	const char *text = input->text;
	size_t len = strlen(text), at = HG_MIN(input->cursor, len);

	input->cursor = at;
	switch (key.code) {
	case HG_KEY_LEFT:
		return move_to(input, before(text, at));
	case HG_KEY_RIGHT:
		return move_to(input, after(text, at));
	case HG_KEY_HOME:
		return move_to(input, 0);
	case HG_KEY_END:
		return move_to(input, len);
	case HG_KEY_BACKSPACE:
		return cut(input, before(text, at), at);
	case HG_KEY_DELETE:
		return cut(input, at, after(text, at));
	case CTRL_U:
		return cut(input, 0, at);
	case CTRL_W:
		return cut(input, word_before(text, at), at);
	default:
		return insert(input, key.code);
	}
}
