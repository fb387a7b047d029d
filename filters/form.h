/* The JSON in which a player's game sends the fields of a form. */
#pragma once

#include "base/buf.h"

/* Appends the form with "***" for each field whose key names a secret. Text that is no JSON but may name one
 * becomes "***" as a whole. Returns false, and appends nothing, if there is nothing to hide. */
bool hg_form_hide_secrets(struct hg_span form, struct hg_buf *out);
/* Calls `found` with the text of each such field. */
void hg_form_find_secrets(struct hg_span form, void (*found)(void *user, struct hg_span secret), void *user);
