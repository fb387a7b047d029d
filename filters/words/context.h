/* What the characters around a place in a text say about it. Each looks at a few bytes, or at one word. */
#pragma once

#include "base/span.h"

/* The length of the colour code that the text starts with, such as &c, §4 or &#ff8800; or 0. */
size_t hg_colour_code_bytes(struct hg_span text);
/* The length of the number with a unit or sign that the text starts with, such as 70ms or 700+; or 0. */
size_t hg_quantity_bytes(struct hg_span text);
/* Whether a Korean particle or verb ending can start with this letter. */
bool hg_letter_starts_korean_ending(uint32_t letter);

enum hg_name_break { HG_NAME_UNBROKEN, HG_NAME_WORD_ENDS, HG_NAME_WORD_STARTS };

/* Whether digits or capitals part two words of a name before this offset. A word that starts there also
 * ends the one before. */
enum hg_name_break hg_name_break_at(struct hg_span name, size_t at);
