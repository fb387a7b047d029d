/* The syntax of consequences: what follows `then`, and the `after` steps.
 *
 * A mute or a ban lasts ten years at most. A step looks back 30 days at most and cannot add strikes, and of
 * several equal steps the first acts. */
#pragma once

#include "filters/moderation/moderation.h"
#include "filters/rules/lexer.h"

/* Parses the effects after a rule's `then`. */
void hg_effects_parse(struct hg_lexer *lexer, struct hg_effect_set *effects);
/* Parses what follows `after`, and leaves the label alone. */
void hg_step_parse(struct hg_lexer *lexer, struct hg_step *step);
