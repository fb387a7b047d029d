#include "cli/common/capture_time.h"

#include <stdlib.h>
#include <time.h>

#include "base/alloc.h"
#include "base/text.h"

/* No capture of this game is from before 2001, and none is 30 years long. */
static const double least_unix_s = 1e9, most_unix_s = 1e11;

static bool parse_time_of_day(const char *text, struct hg_moment *moment)
{
	struct tm parts = { 0 };
	const char *rest = strptime(text, "%H:%M", &parts);
	double seconds = 0;
	char *end = NULL;

	if (rest && *rest == ':')
		seconds = strtod(rest + 1, &end);
	if (!rest || *(end ? end : rest) || end == rest + 1 || !(seconds >= 0 && seconds < 61))
		return false;
	/* Listings cut times to the millisecond, and a packet that is listed with this time should count. */
	*moment = (struct hg_moment){
		HG_MOMENT_OF_DAY, (int64_t)((parts.tm_hour * 3600 + parts.tm_min * 60 + seconds) * 1e6) + 999
	};
	return true;
}

/* As `hygate ctl` shows it, in local time, or the log, in UTC with a Z. `clock` is what follows the date. */
static bool parse_date(struct tm day, const char *clock, struct hg_moment *moment)
{
	size_t len = strlen(clock);
	bool is_utc = len && clock[len - 1] == 'Z';
	char *time_of_day = hg_span_dup(hg_span(clock, len - is_utc));
	bool ok = parse_time_of_day(time_of_day, moment);

	free(time_of_day);
	if (!ok || day.tm_year < 101)
		return false;

	int seconds = (int)(moment->us / 1000000);

	day.tm_hour = seconds / 3600;
	day.tm_min = seconds / 60 % 60;
	day.tm_sec = seconds % 60;
	day.tm_isdst = -1;
	*moment = (struct hg_moment){ HG_MOMENT_UNIX,
				      (is_utc ? timegm(&day) : mktime(&day)) * INT64_C(1000000) +
					      moment->us % 1000000 };
	return true;
}

bool hg_moment_parse(const char *text, struct hg_moment *moment)
{
	char *end;
	double seconds = strtod(text, &end);
	struct tm day = { 0 };
	const char *clock = strptime(text, "%Y-%m-%d", &day);

	if (clock && (*clock == ' ' || *clock == 'T'))
		return parse_date(day, clock + 1, moment);
	if (strchr(text, ':'))
		return parse_time_of_day(text, moment);
	*moment = (struct hg_moment){ .kind = HG_MOMENT_AFTER_START };
	if (end == text || *end)
		return hg_text_to_duration(text, &moment->us);
	if (!(seconds >= 0 && seconds < most_unix_s))
		return false;
	*moment = (struct hg_moment){ seconds < least_unix_s ? HG_MOMENT_AFTER_START : HG_MOMENT_UNIX,
				      (int64_t)(seconds * 1e6 + 0.5) };
	return true;
}

int64_t hg_moment_resolve(const struct hg_moment *moment, int64_t start_us)
{
	time_t earliest = start_us / 1000000 - 3600;
	struct tm day = { 0 };

	if (moment->kind != HG_MOMENT_OF_DAY)
		return moment->kind == HG_MOMENT_END
			       ? INT64_MAX
			       : moment->us + (moment->kind == HG_MOMENT_UNIX ? 0 : start_us);
	localtime_r(&earliest, &day);

	int seconds = (int)(moment->us / 1000000);
	struct tm wanted = { .tm_year = day.tm_year,
			     .tm_mon = day.tm_mon,
			     .tm_mday = day.tm_mday,
			     .tm_hour = seconds / 3600,
			     .tm_min = seconds / 60 % 60,
			     .tm_sec = seconds % 60,
			     .tm_isdst = -1 };

	wanted.tm_mday += seconds < day.tm_hour * 3600 + day.tm_min * 60 + day.tm_sec;
	return mktime(&wanted) * INT64_C(1000000) + moment->us % 1000000;
}
