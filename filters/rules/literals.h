/* The literal text that every match of a pattern has in it, as trigrams.
 *
 * ASCII letters may be repeated or spaced out, as in g+\W*e+\W*m. A pattern with (?x), \Q or a named group
 * has no literals, and so runs on every packet. */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "filters/rules/trigrams.h"

#define HG_PATTERN_OPTIONS (PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF | PCRE2_AUTO_CALLOUT)

/* A text can only match if it fits one of the keys. With no keys, nothing is known and any text may match.
 * The caller frees `keys`. */
struct hg_literals {
	struct hg_trigram_key *keys;
	size_t count;
	size_t fewest_trigrams; /* of any key */
};

/* `code` is `source` compiled with HG_PATTERN_OPTIONS. */
struct hg_literals hg_literals_of_pattern(const pcre2_code *code, struct hg_span source);
/* The same for a search for just this text. */
struct hg_literals hg_literals_of_text(struct hg_span text);
