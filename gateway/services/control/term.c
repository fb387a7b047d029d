#include "gateway/services/control/term.h"

#include <ctype.h>
#include <stdio.h>

#include "base/span.h"
#include "gateway/services/control/protocol.h"

static bool is_duration(const char *word, size_t len, int64_t *us)
{
	struct hg_error ignored;
	char copy[64];

	snprintf(copy, sizeof copy, "%.*s", (int)len, word);
	return len < sizeof copy && hg_request_read_time(copy, us, &ignored) && *us > 0;
}

/* Whether the text starts with a number and a unit of time, in any spelling. */
static bool resembles_duration(const char *text)
{
	static const char *const units[] = { "s",  "sec",  "second", "m",   "min", "minute", "h",
					     "hr", "hour", "d",      "day", "w",   "wk",     "week",
					     "mo", "mon",  "month",  "y",   "yr",  "year" };
	size_t len = 0;

	if (!isdigit((unsigned char)text[text[0] == '-' || text[0] == '+']))
		return false;
	text += strspn(text, "+-0123456789., ");
	while (isalpha((unsigned char)text[len]))
		len++;
	if (len > 1 && tolower((unsigned char)text[len - 1]) == 's')
		len--;
	for (size_t i = 0; i < HG_COUNT(units); i++)
		if (strlen(units[i]) == len && !strncasecmp(units[i], text, len))
			return true;
	return false;
}

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " ");
}

bool hg_term_parse(const char *text, struct hg_term *term, struct hg_error *err)
{
	*term = (struct hg_term){ 0 };
	if (!text)
		return true;

	const char *rest = skip_spaces(text);

	if (!strncasecmp(rest, "for ", 4) && resembles_duration(skip_spaces(rest + 4)))
		rest = skip_spaces(rest + 4);

	size_t len = strcspn(rest, " ");
	const char *last = strrchr(rest, ' ');
	int64_t us = 0;

	if (is_duration(rest, len, &us)) {
		term->duration_us = us;
		rest = skip_spaces(rest + len);
	} else if (resembles_duration(rest)) {
		return hg_fail(err,
			       "\"%.40s\" starts with no clear duration; write one such as 30m (minutes), "
			       "1h30m, 7d, 2w, 1mo (months) or 1y",
			       rest);
	} else if (last && is_duration(last + 1, strlen(last + 1), &us)) {
		return hg_fail(err,
			       "if %s is the duration, put it before the reason; if not, reword the reason",
			       last + 1);
	}
	term->reason = rest[0] ? rest : NULL;
	return true;
}
