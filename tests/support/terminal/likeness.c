#include "tests/support/terminal/likeness.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum { FIGURE_BYTES = 32, MAX_MOMENTS = 64 };

static struct {
	char shown[FIGURE_BYTES], real[FIGURE_BYTES];
} moments[MAX_MOMENTS];

/* The number, time or address that the text starts with, if any. */
static size_t take_figure(const char *text, char figure[FIGURE_BYTES])
{
	size_t len =
		isdigit((unsigned char)*text) ? HG_MIN(strspn(text, "0123456789:.-T"), FIGURE_BYTES - 1) : 0;

	while (len && !isdigit((unsigned char)text[len - 1]))
		len--;
	snprintf(figure, FIGURE_BYTES, "%.*s", (int)len, text);
	return len;
}

static bool both_are(const char *form, const char *shown, const char *real)
{
	return !fnmatch(form, shown, 0) && !fnmatch(form, real, 0);
}

static size_t slot_of(const char *shown)
{
	size_t i = 0;

	while (i + 1 < MAX_MOMENTS && *moments[i].shown && strcmp(moments[i].shown, shown) != 0)
		i++;
	return i;
}

static bool figures_agree(const char *shown, const char *real)
{
	if (!both_are("*??:??:??*", shown, real) && !both_are("2*-*-*", shown, real))
		return !strcmp(shown, real) ||
		       (both_are("*.?", shown, real) && strchr(shown, '.') == strrchr(shown, '.'));

	size_t slot = slot_of(shown);

	snprintf(moments[slot].shown, FIGURE_BYTES, "%s", shown);
	snprintf(moments[slot].real, FIGURE_BYTES, "%s", real);
	return strlen(shown) == strlen(real);
}

static bool match(const char *shown, const char *real, bool more, bool starts_line);

static bool match_after_gap(const char *shown, const char *real, bool more, bool skips_lines)
{
	while (!match(shown, real, more, skips_lines)) {
		if (!*real || (*real == '\n' && !skips_lines))
			return false;
		real += skips_lines ? strcspn(real, "\n") : 0;
		real += *real != 0;
	}
	return true;
}

static bool match(const char *shown, const char *real, bool more, bool starts_line)
{
	for (; *shown; starts_line = shown[-1] == '\n') {
		char ours[FIGURE_BYTES], theirs[FIGURE_BYTES];

		if (starts_line && !strncmp(shown, "...\n", 4))
			return match_after_gap(shown + 4, real, more, true);
		if (!strncmp(shown, "...", 3))
			return match_after_gap(shown + 3, real, more, false);
		if (*shown == ' ' && *real == ' ') {
			shown += strspn(shown, " ");
			real += strspn(real, " ");
		} else if (take_figure(shown, ours)) {
			real += take_figure(real, theirs);
			shown += strlen(ours);
			if (!figures_agree(ours, theirs))
				return false;
		} else if (*shown++ != *real++) {
			return false;
		}
	}
	return more || !*real;
}

bool is_like(const char *shown, const char *real, bool more)
{
	return match(shown, real, more, true);
}

void likeness_translate(const char *text, struct hg_buf *out)
{
	while (*text) {
		char figure[FIGURE_BYTES];
		size_t len = take_figure(text, figure), slot = slot_of(figure);

		hg_buf_add(out, len && *moments[slot].shown ? hg_span_of(moments[slot].real)
							    : hg_span(text, HG_MAX(len, 1)));
		text += HG_MAX(len, 1);
	}
}
