/* How `has` and `censor` read a packet: which of its texts a word list is tried on, and in what pieces.
 *
 * In a message tree, `messageId`, `color` and `image` are left out, because nobody reads them. */
#pragma once

#include "filters/rules/condition.h"
#include "filters/rules/variable.h"

/* Both charge the tester for the texts at the end of the path, and stop at an overdraft. */

bool hg_search_finds(const struct hg_words *words, struct hg_tester *tester, const struct hg_field_path *path,
		     const struct hg_packet *packet);
/* Whether it masked anything. The caller commits the edit. */
bool hg_search_censor(const struct hg_words *words, struct hg_tester *tester,
		      const struct hg_field_path *path, struct hg_packet *packet);

/* `has` for the text of a variable. */
bool hg_search_variable(const struct hg_words *words, struct hg_tester *tester,
			const struct hg_variable *variable, struct hg_span text);
