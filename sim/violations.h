/* The protocol violations that a stand-in found in what its peers sent. */
#pragma once

#include "base/error.h"

struct hg_violations {
	uint64_t count;
	struct hg_error first;
};

static inline void hg_violations_add(struct hg_violations *violations, const char *player, const char *what)
{
	if (!violations->count++)
		hg_error_set(&violations->first, "%s: %s", player, what);
}
