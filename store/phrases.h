/* Times and durations as words, for findings and explanations. */
#pragma once

#include <stdint.h>

struct hg_phrase {
	char text[64];
};

/* "14:03:22.120", in local time. */
struct hg_phrase hg_say_time(int64_t time_us);
/* "0.4 s", "3 min 20 s", "2 h 5 min". */
struct hg_phrase hg_say_span(int64_t us);
/* "at 14:03:22.120 (0.4 s earlier)". */
struct hg_phrase hg_say_when(int64_t time_us, int64_t now_us);
