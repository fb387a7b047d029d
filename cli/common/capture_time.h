/* A time in a capture, as --at gives it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/problems.h"

struct hg_capture_time {
	enum { HG_TIME_END, HG_TIME_UNIX, HG_TIME_AFTER_START, HG_TIME_OF_DAY } kind;
	int64_t us;
};

/* HH:MM[:SS[.fff]] in local time, the same after a date and with a Z for UTC, Unix seconds, or a time since
 * the first packet such as +90s or 2m. */
bool hg_capture_time_parse(const char *text, struct hg_capture_time *at);
/* In Unix time, or INT64_MAX for the end. A time of day is the one from 1 hour before the start on. */
int64_t hg_capture_time_resolve(const struct hg_capture_time *at, int64_t start_us);

/* The times of a capture's first and latest traffic. Zeroed, it has had none. */
struct hg_capture_span {
	int64_t first_us, last_us;
};

void hg_capture_span_add(struct hg_capture_span *span, int64_t time_us);
/* The second after the end counts as inside, since people give times in whole seconds. */
bool hg_capture_span_holds(const struct hg_capture_span *span, int64_t time_us);
/* Says that the moment of a flag is outside the span. is_whole tells whether the capture was read to its end.
 */
void hg_capture_span_explain(const struct hg_capture_span *span, bool is_whole, const char *flag,
			     int64_t time_us, struct hg_problems *problems);
