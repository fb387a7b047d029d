/* Every mistake found in what a person wrote, so that one run reports them all. Zeroed, it has none. */
#pragma once

#include "base/span.h"

enum { HG_MAX_PROBLEMS = 100 };

struct hg_problems {
	char *lines[HG_MAX_PROBLEMS];
	size_t count; /* may be more than were kept */
};

void hg_problems_fini(struct hg_problems *problems);
void hg_problem(struct hg_problems *problems, const char *format, ...) HG_PRINTF(2);
/* Logs each as an error, and forgets them. */
void hg_problems_log(struct hg_problems *problems);
