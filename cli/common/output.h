/* Results on standard output. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

/* Appends it as one line of ASCII, so that no text in it can drive a terminal, and releases it. */
void hg_add_json(struct hg_buf *out, json_t *row);
/* Null for no text. */
json_t *hg_json_text(const char *text);

/* False if this or an earlier write has failed. */
bool hg_output_flush(void);
/* Flushes, and gives the reason why output was lost: NULL if none was, or if its reader has left. */
const char *hg_output_finish(void);

/* Whether standard output is a terminal that wants colour. */
bool hg_output_has_colour(void);
/* Appends foreign text, escaped, and spaces up to so many cells of a terminal. */
void hg_add_padded(struct hg_buf *out, const char *text, size_t cells);
