/* A time in a capture, as --at gives it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct hg_capture_time {
	enum { HG_TIME_END, HG_TIME_UNIX, HG_TIME_AFTER_START, HG_TIME_OF_DAY } kind;
	int64_t us;
};

/* HH:MM[:SS[.fff]] in local time, the same after a date and with a Z for UTC, Unix seconds, or a time since
 * the first packet such as +90s or 2m. */
bool hg_capture_time_parse(const char *text, struct hg_capture_time *at);
/* In Unix time, or INT64_MAX for the end. A time of day is the one from 1 hour before the start on. */
int64_t hg_capture_time_resolve(const struct hg_capture_time *at, int64_t start_us);
