/* How long a ban or a mute lasts, and why it is given, from what a moderator typed after its target. */
#pragma once

#include "base/error.h"

struct hg_term {
	int64_t duration_us; /* or 0 for no end */
	const char *reason;  /* the rest of the text, or NULL */
};

/* The text may be NULL, and may start with a duration. It fails where a duration seems meant but none can be
 * read, so that no sanction is permanent by mistake. */
bool hg_term_parse(const char *text, struct hg_term *term, struct hg_error *err);
