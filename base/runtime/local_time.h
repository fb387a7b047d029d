/* A time as people read it, in the local time zone. */
#pragma once

#include <stdint.h>

/* Without either, the form is "14:03:22". */
enum { HG_WITH_DATE = 1, HG_WITH_MS = 2 };

struct hg_time_text {
	char text[32];
};

/* With both parts, "2026-01-31 14:03:22.125". A time before 1970 is shown as the start of 1970. */
struct hg_time_text hg_local_time(int64_t unix_us, unsigned parts);
