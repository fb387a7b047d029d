#include "store/phrases.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/runtime/local_time.h"

struct hg_phrase hg_say_time(int64_t time_us)
{
	struct hg_phrase phrase;

	snprintf(phrase.text, sizeof phrase.text, "%s", hg_local_time(time_us, HG_WITH_MS).text);
	return phrase;
}

struct hg_phrase hg_say_span(int64_t us)
{
	int64_t s = us / 1000000;
	struct hg_phrase phrase;

	if (s < 60)
		snprintf(phrase.text, sizeof phrase.text, "%.1f s", (double)us / 1e6);
	else if (s < 3600)
		snprintf(phrase.text, sizeof phrase.text, "%" PRId64 " min %" PRId64 " s", s / 60, s % 60);
	else
		snprintf(phrase.text, sizeof phrase.text, "%" PRId64 " h %" PRId64 " min", s / 3600,
			 s / 60 % 60);
	return phrase;
}

struct hg_phrase hg_say_when(int64_t time_us, int64_t now_us)
{
	struct hg_phrase phrase;

	snprintf(phrase.text, sizeof phrase.text, "at %.16s (%.24s earlier)", hg_say_time(time_us).text,
		 hg_say_span(now_us > time_us ? now_us - time_us : 0).text);
	return phrase;
}
