#include "base/problems.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/error.h"
#include "base/log.h"

void hg_problems_fini(struct hg_problems *problems)
{
	for (size_t i = 0; i < HG_MIN(problems->count, HG_MAX_PROBLEMS); i++)
		free(problems->lines[i]);
	problems->count = 0;
}

void hg_problem(struct hg_problems *problems, const char *format, ...)
{
	struct hg_error line;
	va_list args;

	va_start(args, format);
	vsnprintf(line.text, sizeof line.text, format, args);
	va_end(args);
	if (problems->count < HG_MAX_PROBLEMS)
		problems->lines[problems->count] = hg_strdup(line.text);
	problems->count++;
}

void hg_problems_log(struct hg_problems *problems)
{
	for (size_t i = 0; i < HG_MIN(problems->count, HG_MAX_PROBLEMS); i++)
		hg_log(HG_ERROR, "%s", problems->lines[i]);
	if (problems->count > HG_MAX_PROBLEMS)
		hg_log(HG_ERROR, "and %zu more errors", problems->count - HG_MAX_PROBLEMS);
	hg_problems_fini(problems);
}
