/* The order in which a text is read once its direction controls have acted, as when a word is typed backwards
 * behind a right-to-left override. It follows the explicit levels of Unicode's bidirectional algorithm, and
 * gives a space or a sign the direction of what is before it, which keeps the time linear. FriBidi is exact,
 * but its time is quadratic in a text's brackets and isolates, so one line could hold up a worker. */
#pragma once

#include "base/buf.h"

struct hg_reordered {
	struct hg_buf text;  /* without the controls */
	struct hg_buf units; /* private */
};

/* Takes any bytes. False, with nothing to finish, if no control in them can turn letters round. */
bool hg_reordered_init(struct hg_reordered *reordered, struct hg_span text);
void hg_reordered_fini(struct hg_reordered *reordered);

/* Both are arrays of struct hg_text_range. Adds to `stored` where the characters of `found`, which are rising
 * ranges of the reordered text, are in the original. */
void hg_reordered_locate(const struct hg_reordered *reordered, const struct hg_buf *found,
			 struct hg_buf *stored);
