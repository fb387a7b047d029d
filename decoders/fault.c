#include "decoders/fault.h"

#include <stdio.h>

/* Steps are dropped from here on, so that a long path never pushes the reason out. */
enum { FULL_BYTES = 320 };

static bool add_step(struct hg_error *err, const char *mark, const char *step)
{
	struct hg_error rest = *err;

	if (strlen(rest.text) < FULL_BYTES)
		hg_error_set(err, "%s%s%s", mark, step, rest.text);
	else if (strncmp(rest.text, ".(...)", strlen(".(...)")) != 0)
		hg_error_set(err, ".(...)%s", rest.text);
	return false;
}

bool hg_fault_in_field(struct hg_error *err, const char *name)
{
	return add_step(err, ".", name);
}

bool hg_fault_in_element(struct hg_error *err, size_t index)
{
	char step[24];

	snprintf(step, sizeof step, "[%zu]", index);
	return add_step(err, "", step);
}

bool hg_fault_finish(struct hg_error *err)
{
	const char *start = err->text + strspn(err->text, ".: ");

	memmove(err->text, start, strlen(start) + 1);
	return false;
}
