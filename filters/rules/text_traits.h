/* What rules measure in a text, beside searching it. */
#pragma once

#include "base/span.h"

/* The share of its cased letters that are capitals, and 0 if it has none. */
double hg_text_capitals(struct hg_span text);
/* Mixes the text into the hash, so that texts which read the same give the same result: case, accents,
 * look-alikes, styled and invisible characters, spaces, and the punctuation around words make no difference.
 */
uint64_t hg_text_fold_into(uint64_t hash, struct hg_span text);
