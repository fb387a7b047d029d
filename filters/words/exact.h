/* Exceptions that spare only their own spelling. The trie knows no accents, so there `mono` as an exception
 * would switch the entry `moño` off. */
#pragma once

#include "base/buf.h"

struct hg_exact_exception {
	struct hg_buf spelling;
	bool open_start, open_end;
};

/* Zeroed, there are none. */
struct hg_exact_exceptions {
	struct hg_exact_exception *all;
	size_t count;
};

/* Whether two texts differ at most in case, style and punctuation. */
bool hg_spelt_alike(struct hg_span a, struct hg_span b);

void hg_exact_add(struct hg_exact_exceptions *exceptions, struct hg_span entry, bool open_start,
		  bool open_end);
bool hg_exact_spares(const struct hg_exact_exceptions *exceptions, struct hg_span match);
void hg_exact_fini(struct hg_exact_exceptions *exceptions);
