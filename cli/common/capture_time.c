#include "cli/common/capture_time.h"

#include <stdlib.h>
#include <time.h>

#include "base/alloc.h"
#include "base/runtime/local_time.h"
#include "base/text.h"

/* No capture of this game is from before 2001, and none is 30 years long. */
static const double least_unix_s = 1e9, most_unix_s = 1e11;

static bool parse_time_of_day(const char *text, struct hg_capture_time *at)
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
	*at = (struct hg_capture_time){
		HG_TIME_OF_DAY, (int64_t)((parts.tm_hour * 3600 + parts.tm_min * 60 + seconds) * 1e6) + 999
	};
	return true;
}

/* Parses a date and time as `hygate ctl` shows it, in local time, or as the log does, in UTC with a Z.
 * `clock` is what follows the date. */
static bool parse_date(struct tm day, const char *clock, struct hg_capture_time *at)
{
	size_t len = strlen(clock);
	bool is_utc = len && clock[len - 1] == 'Z';
	char *time_of_day = hg_span_dup(hg_span(clock, len - is_utc));
	bool ok = parse_time_of_day(time_of_day, at);

	free(time_of_day);
	if (!ok || day.tm_year < 101)
		return false;

	int seconds = (int)(at->us / 1000000);

	day.tm_hour = seconds / 3600;
	day.tm_min = seconds / 60 % 60;
	day.tm_sec = seconds % 60;
	day.tm_isdst = -1;
	*at = (struct hg_capture_time){
		HG_TIME_UNIX, (is_utc ? timegm(&day) : mktime(&day)) * INT64_C(1000000) + at->us % 1000000
	};
	return true;
}

bool hg_capture_time_parse(const char *text, struct hg_capture_time *at)
{
	char *end;
	double seconds = strtod(text, &end);
	struct tm day = { 0 };
	const char *clock = strptime(text, "%Y-%m-%d", &day);

	if (clock && (*clock == ' ' || *clock == 'T'))
		return parse_date(day, clock + 1, at);
	if (strchr(text, ':'))
		return parse_time_of_day(text, at);
	*at = (struct hg_capture_time){ .kind = HG_TIME_AFTER_START };
	if (end == text || *end)
		return hg_text_to_duration(text, &at->us);
	if (!(seconds >= 0 && seconds < most_unix_s))
		return false;
	*at = (struct hg_capture_time){ seconds < least_unix_s ? HG_TIME_AFTER_START : HG_TIME_UNIX,
					(int64_t)(seconds * 1e6 + 0.5) };
	return true;
}

int64_t hg_capture_time_resolve(const struct hg_capture_time *at, int64_t start_us)
{
	time_t earliest = start_us / 1000000 - 3600;
	struct tm day = { 0 };

	if (at->kind != HG_TIME_OF_DAY)
		return at->kind == HG_TIME_END ? INT64_MAX
					       : at->us + (at->kind == HG_TIME_UNIX ? 0 : start_us);
	localtime_r(&earliest, &day);

	int seconds = (int)(at->us / 1000000);
	struct tm wanted = { .tm_year = day.tm_year,
			     .tm_mon = day.tm_mon,
			     .tm_mday = day.tm_mday,
			     .tm_hour = seconds / 3600,
			     .tm_min = seconds / 60 % 60,
			     .tm_sec = seconds % 60,
			     .tm_isdst = -1 };

	wanted.tm_mday += seconds < day.tm_hour * 3600 + day.tm_min * 60 + day.tm_sec;
	return mktime(&wanted) * INT64_C(1000000) + at->us % 1000000;
}

void hg_capture_span_add(struct hg_capture_span *span, int64_t time_us)
{
	span->first_us = span->first_us ? HG_MIN(span->first_us, time_us) : time_us;
	span->last_us = HG_MAX(span->last_us, time_us);
}

bool hg_capture_span_holds(const struct hg_capture_span *span, int64_t time_us)
{
	return time_us >= span->first_us && time_us - 1000000 < span->last_us;
}

void hg_capture_span_explain(const struct hg_capture_span *span, bool is_whole, const char *flag,
			     int64_t time_us, struct hg_problems *problems)
{
	enum { PARTS = HG_WITH_DATE | HG_WITH_MS };
	struct hg_time_text asked = hg_local_time(time_us, PARTS),
			    first = hg_local_time(span->first_us, PARTS);

	if (is_whole)
		hg_problem(problems,
			   "%s %s is outside the capture, which runs from %s to %s local time (%.1f s)", flag,
			   asked.text, first.text, hg_local_time(span->last_us, PARTS).text,
			   (double)(span->last_us - span->first_us) / 1e6);
	else
		hg_problem(problems, "%s %s is before the capture, which starts at %s local time", flag,
			   asked.text, first.text);
}
