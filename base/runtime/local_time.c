#include "base/runtime/local_time.h"

#include <stdio.h>
#include <time.h>

struct hg_time_text hg_local_time(int64_t unix_us, unsigned parts)
{
	int64_t ms = unix_us > 0 ? unix_us / 1000 : 0;
	struct hg_time_text out = { "" };
	struct tm local = { 0 };

	localtime_r(&(time_t){ ms / 1000 }, &local);

	size_t len = strftime(out.text, sizeof out.text, parts & HG_WITH_DATE ? "%F %T" : "%T", &local);

	if (parts & HG_WITH_MS)
		snprintf(out.text + len, sizeof out.text - len, ".%03d", (int)(ms % 1000));
	return out;
}
