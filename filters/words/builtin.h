/* The word lists that are part of the binary. Their data is in filters/words/lists, and
 * docs/moderate/lists.md has their rates. */
#pragma once

#include "filters/words/words.h"

/* Whether the entry came from hg_builtin_add(), and so was not written by the operator. */
bool hg_builtin_owns(struct hg_span entry);

/* Appends the named list's entries to *listed and its own exceptions to *except, so that lists can be joined.
 * Either may be zeroed or hold entries already. The added text lives as long as the program. Letter case in
 * the name does not matter. For an unknown name nothing is added, and the error lists the names. */
bool hg_builtin_add(struct hg_span name, struct hg_entries *listed, struct hg_entries *except,
		    struct hg_error *err);
