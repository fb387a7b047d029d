/* Failures. A call whose caller must choose what to do returns an hg_err; one that can only be
 * reported returns false or NULL. Either way the words go into the caller's hg_error. */
#pragma once

#include "base/span.h"

enum hg_err {
	HG_OK,
	HG_MORE,      /* incomplete so far */
	HG_MALFORMED, /* breaks the format */
	HG_TOOBIG,    /* past one of our limits */
};

/* Where, what, and what would fix it. May hold foreign text, so it is shown through the log. */
struct hg_error {
	char text[768];
};

void hg_error_set(struct hg_error *err, const char *format, ...) HG_PRINTF(2);
/* Puts "PREFIX: " before the text. */
void hg_error_prefix(struct hg_error *err, const char *format, ...) HG_PRINTF(2);

/* For `return hg_fail(err, ...)`. Macros, so that an analyser sees the false. */
#define hg_fail(...) (hg_error_set(__VA_ARGS__), hg_false())
#define hg_fail_in(...) (hg_error_prefix(__VA_ARGS__), hg_false())

static inline bool hg_false(void)
{
	return false;
}
